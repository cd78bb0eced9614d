"""The sums in each level or branch, and where the missing rows go when no criterion decides."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ftree import threads
from ftree.arrays import ranges, starts_of
from ftree.conventions import Floats, Ints, Mask
from ftree.kernels import branches
from ftree.kernels.branches import MULTIWAY, NO_POOL, NOWHERE, make_tests
from ftree.kernels.cells import Cells
from ftree.kernels.ties import first_best_in
from ftree.search.scoring import SUMS_AT_ONCE, least_weight


class Tally(NamedTuple):
    """The `sums` of each level present, or of each branch, for the entries at positions `which`,
    which have these `cells`.

    Entry i has the rows `starts[i]:starts[i + 1]`. Where `has_missing`, the last of them is that
    of the missing values, which then need a branch like any level.
    """

    which: Ints
    cells: Cells
    starts: Ints
    has_missing: Mask
    sums: Floats

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]


def tally_levels(which: Ints, cells: Cells, place_missing: bool) -> Iterator[Tally]:
    """Add up the levels of the entries that have two or more, a batch at a time."""
    present = branches.count_values(cells)
    has_missing = cells.lacking & place_missing
    sizes = present + has_missing
    tests = make_tests(len(which), MULTIWAY, 0, np.where(has_missing, present, NOWHERE), sizes)
    (divisible,) = (sizes >= 2).nonzero()
    for start, stop in threads.pieces(sizes[divisible] * cells.stats.width, SUMS_AT_ONCE):
        some = divisible[start:stop]
        own = cells.take(some)
        sums = branches.branch_sums(own, tests.take(some, 0), NO_POOL)
        yield Tally(which[some], own, starts_of(sizes[some]), has_missing[some], sums)


class Branching(NamedTuple):
    """Each entry's number of `branches`, 0 if it has no split, and that of its `missing` rows."""

    branches: Ints
    missing: Ints


def branch_for_each(batch: Tally, min_weight: Floats) -> Branching:
    """Make a branch of each row of a tally, where at least two of them hold `min_weight`.

    The missing rows join the branch most like them, or beside a single one keep their own.
    """
    sizes = batch.sizes
    weight = batch.sums[:, -1].copy()
    alone = batch.has_missing & (sizes == 2)
    missing = np.where(alone, 1, NOWHERE)
    (joins,) = (batch.has_missing & ~alone).nonzero()
    if len(joins):
        missing[joins] = _most_alike(batch, joins)
        last = batch.starts[joins + 1] - 1
        weight[batch.starts[joins] + missing[joins]] += weight[last]
        weight[last] = -np.inf
    heavy = weight >= least_weight(min_weight).repeat(sizes)
    found = np.add.reduceat(heavy, batch.starts[:-1], dtype=np.int64) >= 2
    sizes[joins] -= 1
    return Branching(np.where(found, sizes, 0), missing)


def _most_alike(batch: Tally, entries: Ints) -> Ints:
    """Return the branch whose sum of squares the missing rows would raise least (Ward's rule)."""
    sizes = batch.sizes[entries] - 1
    stats = batch.cells.stats
    levels = batch.sums[ranges(batch.starts[entries], sizes)]
    lacking = batch.sums[batch.starts[entries + 1] - 1].repeat(sizes, 0)
    distance = ((stats.means(levels) - stats.means(lacking)) ** 2).sum(1)
    starts = starts_of(sizes)
    return first_best_in(-distance / (1 / levels[:, -1] + 1 / lacking[:, -1]), starts) - starts[:-1]
