"""The pipeline that the default's trees split by."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ftree import split
from ftree.conventions import Floats
from ftree.criteria import Criterion, information_gain, variance_gain
from ftree.forests.many_levels import FREE_LEVELS
from ftree.split import Candidates, Stage


def binary_splits(
    rows_per_subject: float,
    in_bits: bool,
    narrowing: Sequence[Stage] = (),
    grouping: Callable[[Criterion], Stage] = split.subsets,
) -> Stage:
    """Choose among thresholds and groups of levels, charging a group for the luck of many levels.

    Each level at the node costs up to a bit, for the side that it takes.
    """
    criterion = information_gain if in_bits else variance_gain

    def price(c: Candidates) -> Floats:
        bits = np.zeros(len(c))
        if (liable := c.nominal & (c.levels > FREE_LEVELS)).any():
            c = c.where(liable)
            bits[liable] = c.distinct * (1 - FREE_LEVELS / c.levels) * rows_per_subject / c.weight
        return bits

    def affordable(c: Candidates) -> Candidates:
        return c.where(price(c) < 0.5)  # a split gains one bit at the very most

    def charge(c: Candidates) -> Candidates:
        if not (bits := price(c)).any():
            return c
        # A bit a row is worth this much of a variance, under normal noise.
        unit = 1 if in_bits else math.log(4) * c.impurity()
        score = c.score - bits * unit
        return c.with_score(score).where((bits == 0) | (score > 0))

    return split.pipeline(
        affordable,
        *narrowing,
        split.thresholds(criterion, node_best=True),
        grouping(criterion),
        split.score(criterion),
        charge,
        split.best(),
    )
