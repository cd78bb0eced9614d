"""The searches that propose a split for each entry."""

from collections.abc import Callable

import numpy as np

from ftree.arrays import ranges, starts_of
from ftree.conventions import Floats, Ints, Mask
from ftree.criteria import Criterion, by_rows
from ftree.kernels.branches import BRANCHES, KIND, MULTIWAY, NOTHING, NOWHERE, SUBSET, make_tests
from ftree.kernels.cells import Cells
from ftree.kernels.lanes import Lanes
from ftree.kernels.ties import first_best_in
from ftree.search import grouping, vectors
from ftree.search.entries import Entries
from ftree.search.scoring import Scorer, least_weight
from ftree.search.tallies import Tally, branch_for_each


def best_threshold(entries: Entries, criterion: Criterion, node_best: bool) -> Entries:
    frontier = entries.frontier
    node = entries.node
    min_weight = entries.min_weight
    which: Ints | slice = slice(None)
    if frontier.growth.any_nominal:
        (which,) = (~entries.nominal).nonzero()
        node, min_weight = node[which], min_weight[which]
    if not node.size:
        return entries
    scorer = Scorer(criterion, frontier)
    cells = entries.cells(scorer.source_for_cuts)
    spans = cells.spans if isinstance(which, slice) else cells.spans.take(which, 0)
    # An observer wants to see every column's best.
    contest = node if node_best and entries.observer is None else np.arange(node.size)
    on_a_side = frontier.growth.missing == "best_side" and frontier.has_gaps
    lanes = Lanes.of(spans, node, least_weight(min_weight), contest, on_a_side)
    best = scorer.best_cuts(entries.narrowed(cells), lanes)
    tests, scores = lanes.best_tests(cells.keys, best, frontier.totals.weight)
    return entries.propose(which, tests, scores, criterion)


def multiway(entries: Entries) -> Entries:
    for batch in entries.tallies(entries.cells(entries.frontier.growth.source)):
        branches, missing = branch_for_each(batch, entries.min_weight[batch.which])
        alone = batch.has_missing & (batch.sizes == 2)  # the test "is missing"
        kind = np.where(branches > 0, np.where(alone, SUBSET, MULTIWAY), NOTHING)
        tests = make_tests(len(kind), kind, len(entries.pool), missing, branches)
        entries = entries.propose(batch.which, tests, pool=np.zeros(int(alone.any()), np.int64))
    return entries


def best_groups(entries: Entries, criterion: Criterion, exhaustive: bool) -> Entries:
    scorer = Scorer(criterion, entries.frontier)
    cells, key = _cells_and_order(entries, scorer, exhaustive)
    for batch in entries.tallies(cells):
        least = least_weight(entries.min_weight[batch.which])
        if key is None:
            sides, scores = grouping.by_trying(scorer, batch, least)
        else:
            node = entries.node[batch.which]
            sides, scores = grouping.by_sorting(scorer, batch, key(batch.sums), node, least)
        entries = _propose_groups(entries, batch, sides, scores, criterion)
    return entries


def _cells_and_order(
    entries: Entries, scorer: Scorer, exhaustive: bool
) -> tuple[Cells, Callable[[Floats], Floats] | None]:
    """Return the cells to search, and what to sort their levels by, if that will do."""
    frontier = entries.frontier
    if isinstance(scorer.criterion, by_rows):  # which is given the order of the mean targets
        own = scorer.criterion.statistics
        members = frontier.members
        values = frontier.vectors(own) if own else frontier.growth.table.y[members.rows]
        stats = vectors.of_function(values[:, :1], members.weight)
        return entries.cells("rows")._replace(stats=stats), lambda sums: sums[:, 0] / sums[:, 1]
    source = scorer.source if scorer.traits.level_key else scorer.source_for_cuts
    key = None if exhaustive else scorer.level_key(frontier.statistics(source))
    return entries.cells(source if key else scorer.source), key


def best_level(entries: Entries, criterion: Criterion) -> Entries:
    scorer = Scorer(criterion, entries.frontier)
    for batch in entries.tallies(entries.cells(scorer.source)):
        # Try each row of the tally alone, and then each level together with the missing rows.
        trials = np.where(batch.has_missing, 2 * batch.sizes - 1, batch.sizes)
        entry = np.arange(len(trials)).repeat(trials)
        joined, place = np.divmod(ranges(np.zeros_like(trials), trials), batch.sizes[entry])
        least = least_weight(entries.min_weight[batch.which])
        scores = _single_level_scores(scorer, batch, least, entry, place, joined)
        best = first_best_in(scores, starts_of(trials))
        sides = np.zeros(len(batch.sums), bool)
        sides[batch.starts[1:] - 1] = joined[best]
        sides[batch.starts[:-1] + place[best]] = True
        entries = _propose_groups(entries, batch, sides, scores[best], criterion)
    return entries


def _single_level_scores(
    scorer: Scorer, batch: Tally, least: Floats, entry: Ints, place: Ints, joined: Ints
) -> Floats:
    """Score setting apart the level at a `place`, with the missing rows if they have `joined`."""
    last = batch.sizes[entry] - 1
    first = batch.starts[entry]
    one = batch.sums[first + place] + batch.sums[first + last] * joined[:, None]
    rest = np.add.reduceat(batch.sums, batch.starts[:-1])[entry] - one
    least = np.maximum(least, np.finfo(np.float64).tiny)[entry]
    if not isinstance(scorer.criterion, by_rows):
        return grouping.admissible_scores(scorer, one, rest, least)
    # A window onto a pool with a single 1 in it sets any one level apart.
    middle = int(last.max())
    pool = (np.arange(2 * middle + 1) == middle).astype(np.int64)
    missing = np.where(batch.has_missing[entry], joined | (place == last), NOWHERE)
    tests = make_tests(len(entry), SUBSET, middle - place, missing, 2)
    scores = np.full(len(entry), -np.inf)
    allowed = np.minimum(one[:, -1], rest[:, -1]) >= least
    scores[allowed] = scorer.of_tests(batch.cells.take(entry[allowed]), tests[allowed], pool)[0]
    return scores


def _propose_groups(
    entries: Entries, batch: Tally, sides: Mask, scores: Floats, criterion: Criterion
) -> Entries:
    """Propose splits in two, given the side of each row of a tally. A score of -inf is none."""
    begins = batch.starts[:-1]
    branch = (sides != sides[begins].repeat(batch.sizes)).astype(np.int64)  # the first level leads
    missing = np.where(batch.has_missing, branch[batch.starts[1:] - 1], NOWHERE)
    tests = make_tests(len(begins), SUBSET, len(entries.pool) + begins, missing, 2)
    share = np.add.reduceat(batch.sums[:, -1], begins) / entries.weight[batch.which]
    (failed,) = (~(scores > -np.inf)).nonzero()
    scores = scores * share
    tests[failed, KIND], tests[failed, BRANCHES] = NOTHING, 0
    scores[failed] = np.nan
    return entries.propose(batch.which, tests, scores, criterion, branch)
