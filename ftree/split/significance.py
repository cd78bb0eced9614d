"""Stages that ask whether a column or a split is better than chance."""

import math

import attrs
import numpy as np

from ftree import criteria
from ftree.conventions import NEGLIGIBLE, Floats, Ints, PrintsAsCode, Range, require
from ftree.criteria.contingency import ratio, two_branches
from ftree.engine import branches
from ftree.engine.branches import KIND, MULTIWAY, NO_POOL, NOWHERE, SUBSET, THRESHOLD, make_tests
from ftree.engine.jit import U1
from ftree.engine.ragged import first_best_in, starts_of
from ftree.search.scoring import Scorer
from ftree.split.candidates import Candidates
from ftree.split.narrowing import BINS, divisible, quantile_keys, refuse_if_late

_ALPHA = Range(0, 1, open_low=True)


@attrs.frozen(repr=False)
class mdl_stop(PrintsAsCode):
    """Keep the splits in two whose information gain pays for describing them.

    The rule of Fayyad and Irani (1993). Scores stay as they are.
    """

    def __call__(self, c: Candidates) -> Candidates:
        if c.frontier.growth.table.task == "regression":
            raise ValueError(
                f"{self} needs classes, but the task is regression; use split.max_p_value"
            )
        return c.where(c.evaluate(_bits_saved) > 0)


@criteria.declare(statistics="target")
def _bits_saved(stats: Floats) -> Floats:
    def spent(counts: Floats) -> Floats:
        shares = ratio(counts, counts.sum(-1, keepdims=True))
        return np.asarray(np.count_nonzero(counts, -1) * criteria.entropy(shares))

    parent = two_branches("mdl_stop", stats).sum(-2)
    rows, classes = parent.sum(-1), np.maximum(np.count_nonzero(parent, -1), 1)
    choices = classes * math.log2(3) + np.log2(1 - 2 * 3.0**-classes)  # log2(3**classes - 2)
    cost = np.log2(np.maximum(rows - 1, 1)) + choices - spent(parent) + spent(stats).sum(-1)
    return np.asarray(rows * criteria.information_gain(stats) - np.maximum(cost, 0))


@attrs.frozen(repr=False)
class max_p_value(PrintsAsCode):
    """Keep the splits whose branches differ significantly, by a chi-square test. Needs SciPy.

    A split was picked as the best of many, so unless `adjust` is off its p-value is multiplied by
    the ways to cut its column and by the table's columns (Bonferroni). Scores stay as they are.
    """

    alpha: float = attrs.field(validator=_ALPHA)
    adjust: bool = attrs.field(default=True, kw_only=True)

    def __call__(self, c: Candidates) -> Candidates:
        c = c.where(c.proposed)
        log_p = _log_p_values(self, c, c.keys, c.tests, c.pool)
        if self.adjust:
            log_p += _log_ways(c) + math.log(len(c.frontier.growth.nominal))
        return c.where(np.minimum(log_p, 0) <= math.log(self.alpha))


def _log_ways(c: Candidates) -> Floats:
    """Return the log of how many splits each proposal was chosen from."""
    groups, has_missing = _groups(c, c.keys)
    cuts = np.maximum(c.cuts * (1 + has_missing) + has_missing, 1)
    halvings = np.maximum(groups - 1, 1) * math.log(2)
    subsets = halvings + np.log1p(-np.exp(-halvings))  # log(2**(groups - 1) - 1)
    kind = c.tests[:, KIND]
    ways: Floats = np.select([kind == THRESHOLD, kind == SUBSET], [np.log(cuts), subsets], 0.0)
    return ways


@attrs.frozen(repr=False)
class most_significant(PrintsAsCode):
    """Keep each node's column of least p-value, before any is cut. Needs SciPy.

    Choosing by the best cut favours columns with many values, which get more tries. Here each
    column gets one chi-square test, of its levels or of `bins` quantile bins (Loh, 2002). A node
    closes if that p-value, times the number of columns tested, exceeds `alpha`.
    """

    alpha: float = attrs.field(default=1, validator=_ALPHA)
    bins: int = attrs.field(default=4, kw_only=True, validator=BINS)

    def __call__(self, c: Candidates) -> Candidates:
        refuse_if_late(self, c)
        if not len(c := c.where(divisible(c))):
            return c
        keys = quantile_keys(c, self.bins)
        groups, has_missing = _groups(c, keys)
        tests = make_tests(len(c), MULTIWAY, 0, np.where(has_missing, groups - 1, NOWHERE), groups)
        log_p = _log_p_values(self, c, keys, tests, NO_POOL)
        tested = np.unique_counts(c.node).counts
        best = first_best_in(-log_p, starts_of(tested))
        return c.take(best[np.minimum(log_p[best] + np.log(tested), 0) <= math.log(self.alpha)])


def _groups(c: Candidates, keys: U1) -> tuple[Ints, np.ndarray]:
    """Count each entry's distinct values, and mark where "missing" is one of them."""
    spans, frontier = c.spans, c.frontier
    has_missing = (spans[:, 1] < spans[:, 2]) & (frontier.growth.missing == "best_side")
    cuts = branches.count_cuts(keys, spans, frontier.members.weight, np.zeros(len(c)))
    return cuts + 1 + has_missing, has_missing


def _log_p_values(stage: object, c: Candidates, keys: U1, tests: Ints, pool: Ints) -> Floats:
    """Test that the targets do not depend on the branch, adding up the statistics of several."""
    special = require("scipy.special", str(stage))
    half, shape = (
        Scorer(measure, c.frontier).of_tests(keys, c.spans, tests, pool)[0] / 2
        for measure in (_STATISTIC, _FREEDOM)
    )
    p = np.where(shape > 0, special.gammaincc(shape, half), 1)
    log_p: Floats = np.log(np.maximum(p, 1e-300))
    # Strong columns must still be ranked, so where p underflows take the tail's leading term.
    x, a = half[tiny := p < 1e-300], shape[tiny]
    log_p[tiny] = a * np.log(x) - x - special.gammaln(a) - np.log(x + 1 - a)
    return log_p


# With n - 1 for n, each statistic has exactly the mean of its chi-square distribution over all
# permutations of the rows, however many branches there are (Strasser and Weber, 1999).


@criteria.declare(statistics="target")
def _class_statistic(counts: Floats) -> Floats:
    rows = np.maximum(counts.sum((-2, -1)), 1)
    return np.asarray(criteria.chi_square(counts) * (rows - 1) / rows)


@criteria.declare(statistics="target")
def _class_freedom(counts: Floats) -> Floats:
    return np.asarray((counts.shape[-2] - 1) * (np.count_nonzero(counts.sum(-2), -1) - 1))


@criteria.declare(statistics="target")
def _mean_statistic(sums: Floats) -> Floats:
    explained = ratio(criteria.variance_gain(sums), _variance(sums))
    return np.asarray(np.maximum(sums[..., 0].sum(-1) - 1, 0) * explained)


@criteria.declare(statistics="target")
def _mean_freedom(sums: Floats) -> Floats:
    return np.asarray((sums.shape[-2] - 1) * (_variance(sums) > 0))


def _variance(sums: Floats) -> Floats:
    weight, total, squares = sums.sum(-2).T
    spread = squares - total * (total / weight)
    return np.asarray(spread * (spread > NEGLIGIBLE * squares) / weight)


_STATISTIC = criteria.by_task(_class_statistic, _mean_statistic)
_FREEDOM = criteria.by_task(_class_freedom, _mean_freedom)
