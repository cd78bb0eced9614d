"""Breiman's surrogates: the tests on other columns that best imitate a chosen split.

Finding one is an ordinary search for a split, with the chosen split's branch as the class.
"""

import numpy as np

from ftree.arrays import places_in, starts_of, sums_by
from ftree.conventions import TIE, Floats, Ints, Mask
from ftree.data import Table
from ftree.data.identifiers import identifies
from ftree.kernels import branches, search
from ftree.kernels.branches import NO_POOL, NOWHERE, SUBSET, make_tests
from ftree.kernels.cells import Cells, Statistics
from ftree.kernels.jit import Small1
from ftree.kernels.lanes import Lanes
from ftree.kernels.ties import first_best_in
from ftree.search.entries import Entries
from ftree.tree.routes import Surrogate, surrogate_of

MOST_SURROGATES = 5
MOST_BRANCHES = 256
"""A split with more gets no surrogates, as the search needs a count for each branch."""

_LEAST = 2 * (1 - TIE)  # weight on each side of a surrogate, among rows with both columns


def place_by_surrogates(chosen: Entries, branch: Small1) -> list[list[Surrogate]]:
    """Give a branch to every slot that lacks one, and return each split's surrogates, best first.

    A row that no surrogate can place goes the way of most others.
    """
    frontier = chosen.frontier
    owner = frontier.members.owners
    placed = frontier.members.weight * (branch != NOWHERE)
    children = np.zeros(len(frontier.open), np.int64)
    children[chosen.node] = chosen.branches
    starts = starts_of(children)
    child = starts[owner] + np.maximum(branch, 0)
    totals = sums_by(child, placed, starts[-1] + 1)[:-1]
    bounds = np.append(starts[chosen.node], starts[-1])
    majority = np.zeros(len(children), np.int64)
    to_beat = np.full(len(children), np.inf)
    largest = first_best_in(totals, bounds)
    majority[chosen.node] = largest - bounds[:-1]
    to_beat[chosen.node] = np.where(chosen.branches <= MOST_BRANCHES, totals[largest], np.inf)

    # rpart gives a level that is tied all round to the child with the higher mean target.
    y = frontier.growth.table.y[frontier.members.rows, 0].astype(np.float64)
    origin = y[frontier.members.starts[owner]]  # one of the node's own, for precision
    y = (y - origin) * placed
    means = sums_by(child, y, starts[-1] + 1)[:-1] / totals
    higher = np.zeros(len(children), np.int64)
    higher[chosen.node] = first_best_in(means, bounds) - bounds[:-1]

    c = Entries.starting(frontier.original or frontier)  # a surrogate is never a sum
    primary = np.full(len(children), -1)
    primary[chosen.node] = chosen.column
    c = c.where(np.isfinite(to_beat[c.node]) & (c.column != primary[c.node]))
    c = c.where(~_names_rows(frontier.growth.table)[c.column])
    if (directions := frontier.growth.directions) is not None:
        c = c.where(directions[c.column] == 0)  # or such a column would steer rows unchecked
    width = int(children[c.node].max(initial=1))
    label = np.clip(branch, 0, width - 1).astype(np.uint16)[:, None]
    stats = Statistics.of_labels(placed, label, np.array([0, width]))
    c = _imitate_with_levels(_imitate_with_thresholds(c, stats), stats, children, higher)
    c = c.where(c.score > to_beat[c.node] * (1 + TIE))

    order = np.lexsort((-np.round(c.score / to_beat[c.node], 9), c.node))
    rank = places_in(c.node, order)
    found: dict[int, list[Surrogate]] = {node: [] for node in chosen.node.tolist()}
    for place in range(min(MOST_SURROGATES, rank.max(initial=-1) + 1)):
        _apply(c.where(rank == place), stats, owner, branch, children, found)
    np.copyto(branch, majority[owner], casting="unsafe", where=branch == NOWHERE)
    return list(found.values())


def _names_rows(table: Table) -> Mask:
    """Mark the identifiers, which would imitate any split by listing every row's name."""
    each = zip(table.schema.features, table.x.T, strict=True)
    return np.array([identifies(f, cells) for f, cells in each])


def _agreement(sums: Floats) -> Floats:
    return np.asarray(sums.max(-1).sum(-1))


def _imitate_with_thresholds(c: Entries, stats: Statistics) -> Entries:
    (which,) = (~c.nominal).nonzero()
    if not (count := len(which)):
        return c
    cells = _cells(c, stats).take(which)
    lanes = Lanes.of(cells.spans, c.node[which], np.full(count, _LEAST), which, on_a_side=False)
    best = search.best_cuts(cells, lanes, search.Judge(_agreement))
    tests, _ = lanes.best_tests(cells.keys, best, c.frontier.totals.weight)
    return c.propose(which, tests, np.where(best.cut > 0, best.score, -np.inf))


def _cells(c: Entries, stats: Statistics) -> Cells:
    """Rows that are not placed have no weight, but their values still count as neighbours."""
    return c.cells("rows")._replace(stats=stats)


def _imitate_with_levels(c: Entries, stats: Statistics, children: Ints, higher: Ints) -> Entries:
    for batch in c.tallies(_cells(c, stats), place_missing=False):
        counts = batch.sums[:, :-1]
        weight = batch.sums[:, -1]
        begins = batch.starts[:-1]
        node = c.node[batch.which]
        entry = np.arange(len(begins)).repeat(batch.sizes)
        totals = np.add.reduceat(counts, begins)
        # A level goes where most of its rows went; if tied, where most of all the rows went.
        best = counts >= counts.max(1, keepdims=True) * (1 - TIE)
        appeal = totals[entry] * best
        best &= appeal >= appeal.max(1, keepdims=True) * (1 - TIE)
        preferred = higher[node][entry]
        side = np.where(best[np.arange(len(best)), preferred], preferred, best.argmax(1))
        sent = np.zeros_like(totals)
        np.add.at(sent, (entry, side), weight)
        agreement = np.add.reduceat(counts.max(1), begins) * ((sent >= _LEAST).sum(1) >= 2)
        tests = make_tests(len(node), SUBSET, len(c.pool) + begins, NOWHERE, children[node])
        c = c.propose(batch.which, tests, agreement, pool=np.where(weight > 0, side, NOWHERE))
    return c


def _apply(
    c: Entries,
    stats: Statistics,
    owner: Ints,
    branch: Small1,
    widths: Ints,
    found: dict[int, list[Surrogate]],
) -> None:
    """Record one surrogate for each of some nodes, and let it place the rows still unplaced."""
    cells = _cells(c, stats)
    (ordered,) = (~c.nominal).nonzero()
    sums = branches.branch_sums(cells.take(ordered), c.tests[ordered], NO_POOL)
    sides = np.zeros((len(c.frontier.open), 2), np.int64)
    sides[c.node[ordered]] = sums[:, :-1].argmax(1).reshape(-1, 2)
    has_threshold = np.zeros(len(sides), bool)
    has_threshold[c.node[ordered]] = True
    verdict = branches.assign(cells, c.node, c.tests, c.pool, c.frontier.members)
    (slots,) = ((branch == NOWHERE) & (verdict != NOWHERE)).nonzero()
    node, verdict = owner[slots], verdict[slots]
    branch[slots] = np.where(has_threshold[node], sides[node, np.minimum(verdict, 1)], verdict)

    for at, question in zip(c.node.tolist(), c.proposals.questions(), strict=True):
        assert question is not None
        children = sides[at].tolist() if has_threshold[at] else range(widths[at])
        found[at].append(surrogate_of(question, children, widths[at]))
