"""Keeping a forest from splitting by luck on a column of many levels.

Many levels can be grouped to fit almost anything, so such a column would win most nodes.
"""

import attrs
import numpy as np

from ftree import split
from ftree.conventions import PrintsAsCode
from ftree.data import Table
from ftree.forests.sampling import Sample
from ftree.recipes import Recipe
from ftree.split import Candidates

FREE_LEVELS = 10
"""Grouping this many levels gains about as much by luck as a threshold does."""


def guarded(recipe: Recipe, table: Table, sample: Sample) -> Recipe:
    """Return the recipe with that guard before its stages, if the table has such a column."""
    if not any(
        feature.kind == "nominal" and len(feature.levels) > FREE_LEVELS
        for feature in table.schema.features
        if feature.name not in table.never_split
    ):
        return recipe
    draws = sample.grows.astype(np.float64)
    guard = levels_that_predict(repeats=float(draws @ draws / draws.sum()))
    return attrs.evolve(recipe, split=split.pipeline(guard, recipe.split))


@attrs.frozen(repr=False)
class levels_that_predict(PrintsAsCode):
    """Keep a column of many levels only where their own estimates would beat the node's.

    By Akaike's rule, its chi-square must be twice its degrees of freedom. A bootstrap sample that
    `repeats` its rows so many times makes the chi-square as many times too large.
    """

    repeats: float

    def __call__(self, c: Candidates) -> Candidates:
        has_rivals = np.bincount(c.node)[c.node] > 1
        liable = c.nominal & (c.levels > FREE_LEVELS) & has_rivals
        if not liable.any():
            return c
        suspects = c.where(liable)
        test = suspects.association()
        bar = 2 * self.repeats * test.freedom * (1 - FREE_LEVELS / suspects.levels)
        passes = ~liable
        passes[liable] = test.statistic > bar
        return c.where(passes)
