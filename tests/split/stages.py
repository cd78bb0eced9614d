"""Stages to test, and short ways to run them."""

import attrs
import numpy as np

import ftree
from ftree import split
from ftree.criteria import gini_gain


def tilted(rows, rng):
    return [ftree.Linear({"x0": 1, "x1": rng.normal()})]


BEFORE_THE_SEARCH = [
    split.sample_columns("sqrt", seed=3),
    split.force_column("x0", path=[1]),
    split.quantile_cuts(4),
    split.equal_width_cuts(4),
    split.random_cuts(),
    split.most_significant(0.5),
    split.combinations(tilted, seed=1),
    split.discriminants(),
    split.random_projections(3),
]
AFTER_THE_SEARCH = [
    split.one_against_rest(gini_gain),
    split.mdl_stop(),
    split.max_p_value(0.05, adjust=False),
    split.lookahead(gini_gain, width=3),
]
STAGES = BEFORE_THE_SEARCH + AFTER_THE_SEARCH


def search(criterion=gini_gain):
    return split.pipeline(split.thresholds(criterion), split.subsets(criterion))


def fit(data, target, *stages, missing="best_side", criterion=None, **options):
    stage = split.pipeline(*stages, split.best())
    recipe = attrs.evolve(ftree.cart(criterion, missing=missing), split=stage)
    return ftree.fit(data, target, recipe, **options)


def at_root(data, target, *stages, **options):
    """Return the candidates that the stages leave at the root."""
    seen = []

    def keep(c):
        seen.append(split.pipeline(*stages)(c))
        return c.where(False)

    fit(data, target, keep, **options)
    return seen[0]


def splits(tree):
    return {path: node for path, node in ftree.walk(tree) if node.children}


def messy(seed=0, rows=150):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(rows, 2)), rng.integers(5, size=(rows, 2))])
    y = x[:, 0] + x[:, 3] % 2 + rng.normal(size=rows) / 2
    x[rng.random(x.shape) < 0.1] = np.nan
    return x, y


def rows_of(table):
    branch, label = np.indices(np.shape(table)).reshape(2, -1).repeat(np.ravel(table), 1)
    return {"x": np.array(list("abc"))[branch]}, label
