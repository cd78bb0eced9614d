"""Proposing splits on nominal columns."""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from ftree.conventions import Floats, Ints, PrintsAsCode, check_function
from ftree.criteria import Criterion, by_rows
from ftree.engine import branches, threads
from ftree.engine.branches import MULTIWAY, NO_POOL, NOWHERE, SUBSET, Statistics, make_tests
from ftree.engine.ragged import first_best_in, ranges, starts_of
from ftree.split import grouping
from ftree.split.candidates import Candidates
from ftree.split.scoring import SUMS_AT_ONCE, Scorer, least_weight


class Tally(NamedTuple):
    """The `sums` of each level present, for the entries at positions `which`.

    Entry i has the rows `starts[i]:starts[i + 1]`. Where `has_missing`, the last of them is that
    of the missing values, which then need a branch like any level.
    """

    which: Ints
    starts: Ints
    has_missing: np.ndarray
    sums: Floats

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]


def tally(c: Candidates, stats: Statistics, place_missing: bool) -> Iterator[Tally]:
    """Add up the levels of the nominal entries that have two or more, a batch at a time."""
    (which,) = c.nominal.nonzero()
    keys, spans = c.level.columns.keys, c.take(which).spans
    present = branches.count_cuts(keys, spans, stats.weight, np.zeros(len(spans)))
    present += spans[:, 0] < spans[:, 1]
    has_missing = (spans[:, 1] < spans[:, 2]) & place_missing
    sizes = present + has_missing
    tests = make_tests(len(spans), MULTIWAY, 0, np.where(has_missing, present, NOWHERE), sizes)
    (divisible,) = (sizes >= 2).nonzero()
    for start, stop in threads.pieces(sizes[divisible] * stats.width, SUMS_AT_ONCE):
        some = divisible[start:stop]
        sums = branches.branch_sums(keys, spans[some], tests[some], NO_POOL, stats)
        yield Tally(which[some], starts_of(sizes[some]), has_missing[some], sums)


def tally_for(c: Candidates, stats: Statistics) -> Iterator[Tally]:
    return tally(c, stats, place_missing=c.level.problem.missing == "best_side")


@attrs.frozen(repr=False)
class multiway(PrintsAsCode):
    """Propose a branch for each level, where at least two of them hold `min_weight`.

    Under "best_side" the missing rows join the level whose targets are most like theirs, or form
    a branch of their own beside a single level.
    """

    def __call__(self, c: Candidates) -> Candidates:
        if not c.level.problem.any_nominal:
            return c
        stats = c.level.statistics(c.level.problem.statistics)
        for batch in tally_for(c, stats):
            sizes, weight = batch.sizes, batch.sums[:, -1].copy()
            alone = batch.has_missing & (sizes == 2)
            missing = np.where(alone, 1, NOWHERE)
            (joins,) = (batch.has_missing & ~alone).nonzero()
            if len(joins):
                missing[joins], last = _most_alike(batch, joins, stats), batch.starts[joins + 1] - 1
                weight[batch.starts[joins] + missing[joins]] += weight[last]
                weight[last] = -np.inf
            heavy = weight >= least_weight(c.min_weight[batch.which]).repeat(sizes)
            found = np.add.reduceat(heavy, batch.starts[:-1], dtype=np.int64) >= 2
            sizes[joins] -= 1
            kind = np.where(alone, SUBSET, MULTIWAY) * found
            tests = make_tests(len(sizes), kind, len(c.pool), missing, sizes * found)
            c = c.propose(batch.which, tests, pool=np.zeros(int(alone.any()), np.int64))
        return c


def _most_alike(batch: Tally, entries: Ints, stats: Statistics) -> Ints:
    """Return the level whose sum of squares the missing rows would raise least (Ward's rule)."""
    sizes = batch.sizes[entries] - 1
    levels = batch.sums[ranges(batch.starts[entries], sizes)]
    lacking = batch.sums[batch.starts[entries + 1] - 1].repeat(sizes, 0)
    distance = ((stats.means(levels) - stats.means(lacking)) ** 2).sum(1)
    starts = starts_of(sizes)
    return first_best_in(-distance / (1 / levels[:, -1] + 1 / lacking[:, -1]), starts) - starts[:-1]


@attrs.frozen(repr=False)
class subsets(PrintsAsCode):
    """Propose each nominal column's best division of its levels into two groups.

    The search is exact for two classes or one numeric target with a concave criterion, and
    otherwise up to 15 levels at the node. Beyond that it tries a few orderings of the levels.
    In the first case, as in rpart, `min_weight` only rules out cuts of the sorted levels.
    """

    criterion: Criterion = attrs.field(validator=check_function)

    def __call__(self, c: Candidates) -> Candidates:
        if not c.level.problem.any_nominal:
            return c
        scorer = Scorer(self.criterion, c.level)
        for batch in tally_for(c, scorer.stats):
            least = least_weight(c.min_weight[batch.which])
            if isinstance(scorer.criterion, by_rows):
                spans = c.take(batch.which).spans
                sides, scores = grouping.by_mean(scorer, spans, batch.starts, least)
            else:
                levels = batch.sizes - batch.has_missing
                sides, scores = grouping.best(scorer, batch.sums, batch.starts, levels, least)
            c = propose_groups(c, batch, sides, scores, self.criterion)
        return c


def propose_groups(
    c: Candidates, batch: Tally, sides: np.ndarray, scores: Floats, criterion: Criterion
) -> Candidates:
    """Propose splits in two, given the side of each row of a tally. A score of -inf is none."""
    begins, found = batch.starts[:-1], scores > -np.inf
    branch = (sides != sides[begins].repeat(batch.sizes)).astype(np.int64)  # the first level leads
    missing = np.where(batch.has_missing, branch[batch.starts[1:] - 1], NOWHERE)
    tests = make_tests(len(begins), found * SUBSET, len(c.pool) + begins, missing, found * 2)
    share = np.add.reduceat(batch.sums[:, -1], begins) / c.weight[batch.which]
    return c.propose(batch.which, tests, np.where(found, scores, np.nan) * share, criterion, branch)
