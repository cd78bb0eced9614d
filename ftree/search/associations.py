"""Chi-square tests of whether the targets depend on a column, or on a split's branches.

With n - 1 for n, each statistic has exactly the mean of its chi-square distribution over all
permutations of the rows, however many branches there are (Strasser and Weber, 1999). That holds
for one target and rows that are even and independent. Any other case goes to `robust_tests`.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ftree import criteria
from ftree.arrays import ranges, starts_of, sums_by
from ftree.conventions import NEGLIGIBLE, Floats, Ints
from ftree.criteria.contingency import ratio
from ftree.kernels import branches, fewer_cuts
from ftree.kernels.branches import MULTIWAY, NO_POOL, NOWHERE, make_tests
from ftree.kernels.cells import Cells
from ftree.kernels.gamma import log_chi_square_tail
from ftree.search import robust_tests
from ftree.search.entries import Entries
from ftree.search.scoring import Scorer


class Association(NamedTuple):
    """Each entry's chi-square `statistic`, and its degrees of `freedom`: 0 if it has no test."""

    statistic: Floats
    freedom: Floats

    @property
    def log_p(self) -> Floats:
        """The logarithm of the p-value, which still ranks those too small for a float."""
        return log_chi_square_tail(self.statistic, self.freedom)


def of_columns(c: Entries, bins: int | None) -> Association:
    found = Association(*np.zeros((2, len(c))))
    cells = _tested_cells(c)
    (grouped,) = (c.nominal | (bins is not None) | cells.lacking).nonzero()
    if len(grouped):
        some = c.take(grouped).with_narrowing(lambda _, own: fewer_cuts.by_weight(own, bins or 1))
        binned = some.narrowed(cells.take(grouped))
        has_missing = binned.lacking & (c.frontier.growth.missing == "best_side")
        groups = branches.count_values(binned) + has_missing
        missing = np.where(has_missing, groups - 1, NOWHERE)
        tests = make_tests(len(some), MULTIWAY, 0, missing, np.maximum(groups, 1))
        found.statistic[grouped], found.freedom[grouped] = _of_tests(some, binned, tests, NO_POOL)
    if bins is not None:
        return found
    trending = ~c.nominal & (branches.count_values(cells) > 1)
    for column in np.unique(c.column[trending]):
        (entries,) = (trending & (c.column == column)).nonzero()
        c.frontier.require_rows("a test for a trend, as in ctree or association without bins,")
        trend = (_trend if _is_plain(c) else _robust_trend)(c.take(entries), column)
        found.statistic[entries] += trend.statistic
        found.freedom[entries] += trend.freedom
    return found


def of_branches(c: Entries) -> Association:
    found = Association(*np.zeros((2, len(c))))
    (which,) = c.proposed.nonzero()
    if len(which):
        c = c.take(which)
        tested = _of_tests(c, _tested_cells(c), c.tests, c.pool)
        found.statistic[which], found.freedom[which] = tested
    return found


def _tested_cells(c: Entries) -> Cells:
    if _is_plain(c):
        return c.cells("target")
    c.frontier.require_rows("a test of uneven weights, costs or several targets")
    return c.cells("rows")


def _of_tests(c: Entries, cells: Cells, tests: Ints, pool: Ints) -> Association:
    """Test that the targets do not depend on the branch, given the `_tested_cells`."""
    if not _is_plain(c):
        return _robust_branches(c, cells, tests, pool)
    explained, weight = Scorer(_EXPLAINED, c.frontier).of_tests(cells, tests, pool)
    freedom, _ = Scorer(_FREEDOM, c.frontier).of_tests(cells, tests, pool)
    return Association(np.maximum(weight / c.row_weight - 1, 0) * explained, freedom)


def _is_plain(c: Entries) -> bool:
    """Tell whether the targets' sums are all that a test needs."""
    table = c.frontier.growth.table
    one_target = table.y.shape[1] == 1 and c.frontier.growth.objective.tested_scores is None
    return one_target and table.weighs_evenly and table.groups is None and not table.schema.costs


def _sample(c: Entries) -> robust_tests.Sample:
    """Return what is tested, for every slot."""
    frontier = c.frontier
    table = frontier.growth.table
    rows = frontier.members.rows
    return robust_tests.Sample(
        scores=frontier.responses,
        weight=frontier.members.weight,
        weight_each=table.weight_each[rows],
        groups=None if table.groups is None else table.groups[rows],
        one_variance=frontier.growth.objective.tested_scores is None,
    )


def _robust_branches(c: Entries, cells: Cells, tests: Ints, pool: Ints) -> Association:
    found = Association(*np.zeros((2, len(c))))
    sample = _sample(c)
    for entry, (begin, _, end) in enumerate(cells.spans):
        branch = branches.branches_of_cells(cells.take(np.array([entry])), tests[[entry]], pool)
        if (placed := branch != NOWHERE).any():
            slots = cells.keys[begin:end][placed] >> 1
            test = robust_tests.across_levels(sample.take(slots), branch[placed])
            found.statistic[entry], found.freedom[entry] = test
    return found


def _known_values(c: Entries, column: int) -> tuple[Ints, Floats, Ints]:
    """Return the members of each entry's node that have a value in a column, those values as
    finite numbers, and how many each entry has."""
    growth, members, linears = c.frontier.growth, c.frontier.members, c.frontier.linears
    sizes = members.sizes[c.node]
    begins = sizes.cumsum() - sizes
    slots = ranges(members.starts[c.node], sizes)
    if linears is None or column < linears.first:
        rows = members.rows[slots]
        values, scale = growth.table.x[rows, column], growth.scale_of(column)[rows]
    else:
        values = linears.values(growth.table.x, members, c.node, c.column)[slots, -1]
        finite = np.where(np.isfinite(values), values, np.nan)
        low, high = (end.reduceat(finite, begins).repeat(sizes) for end in (np.fmin, np.fmax))
        scale = np.nan_to_num(values.clip(low, high)) / 2
    known = ~np.isnan(values)
    return slots[known], scale[known], np.add.reduceat(known, begins, dtype=np.int64)


def _robust_trend(c: Entries, column: int) -> Association:
    found = Association(*np.zeros((2, len(c))))
    sample = _sample(c)
    slots, x, sizes = _known_values(c, column)
    for entry, (start, stop) in enumerate(pairwise(starts_of(sizes))):
        test = robust_tests.along(sample.take(slots[start:stop]), x[start:stop])
        found.statistic[entry], found.freedom[entry] = test
    return found


def _trend(c: Entries, column: int) -> Association:
    """Return n - 1 times the share of a column's variance, by entry, that the target explains."""
    frontier = c.frontier
    table = frontier.growth.table
    slots, x, sizes = _known_values(c, column)
    rows = frontier.members.rows[slots]
    weight = frontier.members.weight[slots]
    begins = sizes.cumsum() - sizes
    total = np.add.reduceat(weight, begins)

    def standardised(values: Floats) -> Floats:
        values = values - values[begins].repeat(sizes)  # so that a constant becomes exactly 0
        values -= (np.add.reduceat(weight * values, begins) / total).repeat(sizes)
        values /= np.maximum(np.maximum.reduceat(np.abs(values), begins), 1e-300).repeat(sizes)
        return ratio(values, np.sqrt(np.add.reduceat(weight * values**2, begins)).repeat(sizes))

    x = weight * standardised(x)
    y = table.y[rows, 0]
    if table.classes:
        width = table.class_offsets[-1]
        places = np.arange(len(c)).repeat(sizes) * width + y
        counts, sums = (sums_by(places, own, len(c) * width) for own in (weight, x))
        explained = ratio(sums**2, counts).reshape(-1, width).sum(1)
        freedom = np.count_nonzero(counts.reshape(-1, width), axis=1) - 1
    else:
        y = standardised(y)
        explained = np.add.reduceat(x * y, begins) ** 2
        freedom = np.logical_or.reduceat(y != 0, begins)
    return Association(np.maximum(total / table.row_weight - 1, 0) * explained, freedom)


@criteria.declare(statistics="target")
def _class_explained(counts: Floats) -> Floats:
    return ratio(criteria.chi_square(counts), counts.sum((-2, -1)))


@criteria.declare(statistics="target")
def _class_freedom(counts: Floats) -> Floats:
    return np.asarray((counts.shape[-2] - 1) * (np.count_nonzero(counts.sum(-2), -1) - 1))


@criteria.declare(statistics="target")
def _mean_explained(sums: Floats) -> Floats:
    return ratio(criteria.variance_gain(sums), _variance(sums))


@criteria.declare(statistics="target")
def _mean_freedom(sums: Floats) -> Floats:
    return np.where(_variance(sums) > 0, sums.shape[-2] - 1.0, 0)


def _variance(sums: Floats) -> Floats:
    weight, total, squares = sums.sum(-2).T
    spread = squares - total * ratio(total, weight)
    return ratio(np.where(spread > NEGLIGIBLE * squares, spread, 0), weight)


_EXPLAINED = criteria.by_task(_class_explained, _mean_explained)
_FREEDOM = criteria.by_task(_class_freedom, _mean_freedom)
