"""Stages that ask whether a column or a split is better than chance."""

import math

import attrs
import numpy as np

from ftree import criteria
from ftree.conventions import Floats, PrintsAsCode, Range
from ftree.criteria.contingency import ratio, two_branches
from ftree.split.candidates import Association, Candidates
from ftree.split.narrowing import BINS, refuse_if_late

_ALPHA = Range(0, 1, open_low=True)


@attrs.frozen(repr=False)
class mdl_stop(PrintsAsCode):
    """Keep the splits in two whose information gain pays for describing them.

    The rule of Fayyad and Irani (1993). Scores stay as they are.
    """

    def __call__(self, c: Candidates) -> Candidates:
        if not c.classes:
            raise ValueError(
                f"{self} needs classes, but the task is regression; use split.max_p_value"
            )
        c = c.where(c.proposed)
        placed = np.add.reduceat(c.branch_weights, c.branches.cumsum() - c.branches)
        rows = placed / c.row_weight
        unscaled = c.weight / placed  # `evaluate` scales by the share of the node that is placed
        cost = np.log2(np.maximum(rows - 1, 1)) + c.evaluate(_code_bits) * unscaled
        return c.where(rows * c.evaluate(_gain) * unscaled > np.maximum(cost, 0))


@criteria.declare(statistics="target")
def _gain(stats: Floats) -> Floats:
    return criteria.information_gain(stats)


@criteria.declare(statistics="target")
def _code_bits(stats: Floats) -> Floats:
    """Return what it takes to say which classes each branch has, and their codes."""

    def spent(counts: Floats) -> Floats:
        shares = ratio(counts, counts.sum(-1, keepdims=True))
        return np.asarray(np.count_nonzero(counts, -1) * criteria.entropy(shares))

    parent = two_branches("mdl_stop", stats).sum(-2)
    classes = np.maximum(np.count_nonzero(parent, -1), 1)
    choices = classes * math.log2(3) + np.log2(1 - 2 * 3.0**-classes)  # log2(3**classes - 2)
    return np.asarray(choices - spent(parent) + spent(stats).sum(-1))


@attrs.frozen(repr=False)
class max_p_value(PrintsAsCode):
    """Keep the splits whose branches differ significantly, by a chi-square test.

    Scores stay as they are.

    Args:
        alpha: The highest p-value that passes.
        adjust: Multiply the p-value by the number of columns and by the ways to split this one
            (Bonferroni), because the best of many splits looks significant even on noise.
    """

    alpha: float = attrs.field(validator=_ALPHA)
    adjust: bool = attrs.field(default=True, kw_only=True)

    def __call__(self, c: Candidates) -> Candidates:
        c = c.where(c.proposed)
        log_p = c.branch_association().log_p
        if self.adjust:
            log_p += _log_ways(c) + np.log(c.column_count)
        return c.where(np.minimum(log_p, 0) <= math.log(self.alpha))


def _log_ways(c: Candidates) -> Floats:
    """Return the log of how many splits each proposal was chosen from."""
    has_missing = c.places_missing
    cuts = c.cuts
    groups = c.distinct + has_missing
    cuts = np.where(has_missing, 2 * cuts + 1, np.maximum(cuts, 1))  # on either side, or alone
    halvings = np.maximum(groups - 1, 1) * math.log(2)
    subsets = halvings + np.log1p(-np.exp(-halvings))  # log(2**(groups - 1) - 1)
    kind = c.kind
    ways: Floats = np.select([kind == "threshold", kind == "groups"], [np.log(cuts), subsets], 0.0)
    return ways


@attrs.frozen(repr=False)
class most_significant(PrintsAsCode):
    """Keep only each node's most significant column, before any cut is chosen (Loh, 2002).

    Choosing by the best cut favours columns with many values, which get more tries. Here each
    column gets one chi-square test.

    Args:
        alpha: A node becomes a leaf if the p-value, times the number of columns tested, is higher.
        bins: The number of quantile bins across which a column is tested, unless it is nominal.
    """

    alpha: float = attrs.field(default=1, validator=_ALPHA)
    bins: int = attrs.field(default=4, kw_only=True, validator=BINS)

    def __call__(self, c: Candidates) -> Candidates:
        refuse_if_late(self, c)
        if not len(c := c.where(c.divisible)):
            return c
        log_p = c.association(self.bins).log_p
        tested = np.bincount(c.node)[c.node]
        passes = np.minimum(log_p + np.log(tested), 0) <= math.log(self.alpha)
        return c.where(c.is_best(-log_p) & passes)


def association(c: Candidates, bins: int | None = None) -> Association:
    """Return `c.association(bins)`: a test of whether the target depends on each entry's column.

    Args:
        c: The `Candidates` that a stage was given.
        bins: As for `Candidates.association`.
    """
    return c.association(bins)
