"""Small forests of every kind, on one table with levels, dates and gaps."""

import datetime as dt
from functools import cache

import numpy as np

import ftree
from ftree import criteria, objectives, prune
from tests.handmade import cut, leaf, tree_of

ROWS = 120


def _columns(seed, towns):
    rng = np.random.default_rng(seed)
    x, z, town = rng.normal(size=ROWS), rng.normal(size=ROWS), rng.choice(towns, ROWS)
    signal = x + (town == "Oslo") + rng.normal(size=ROWS) / 2
    return {
        "x": np.where(rng.random(ROWS) < 0.15, np.nan, x).tolist(),
        "z": (z + x).tolist(),
        "town": [None if rng.random() < 0.1 else name for name in town.tolist()],
        "day": [dt.date(2024, 1, 1) + dt.timedelta(int(n)) for n in rng.integers(300, size=ROWS)],
        "kind": np.array(["low", "mid", "top"])[np.digitize(signal, [0, 1])].tolist(),
        "sign": np.where(z > 0, "plus", "minus").tolist(),
        "amount": np.exp(signal / 2).tolist(),
        "other": (z + signal).tolist(),
        "count": rng.poisson(np.exp(signal / 2)).tolist(),
        "flag": rng.integers(2, size=ROWS).tolist(),
        "span": rng.uniform(1, 2, ROWS).tolist(),
    }


TRAINING = _columns(0, ["Lyon", "Oslo", "Pisa"])
LATER = _columns(1, ["Bonn", "Lyon", "Oslo", "Pisa"])  # a new level, which sorts first
FEATURES = "x", "z", "town", "day"

OWN = ftree.Objective(
    estimate=lambda rows: np.average(rows.y, weights=rows.weight),
    loss=lambda value, rows: np.abs(rows.y - value),
)
KINDS = {
    "classes": ("kind", ftree.cart()),
    "costs": ("kind", ftree.cart(max_depth=3, costs=[[0, 1, 4], [2, 0, 1], [5, 3, 0]])),
    "fractional": ("kind", ftree.c45()),
    "surrogates": ("kind", ftree.cart(max_depth=3, missing="surrogate")),
    "shrunk": ("amount", ftree.cart(max_depth=3, prune=prune.shrink(5))),
    "two labels": (["kind", "sign"], ftree.cart(max_depth=3)),
    "means": ("amount", ftree.cart(max_depth=4, missing="fractional")),
    "two means": (["amount", "other"], ftree.cart(max_depth=3)),
    "medians": ("amount", ftree.cart(criteria.absolute_error, max_depth=2)),
    "quantiles": ("amount", ftree.cart(objective=objectives.quantiles([0.2, 0.8]), min_leaf=15)),
    "lines": ("amount", ftree.cart(objective=objectives.linear("x"), min_leaf=25)),
    "survival": ("amount", ftree.cart(objective=objectives.survival("flag"), min_leaf=20)),
    "rates": ("count", ftree.cart(objective=objectives.poisson("span"), min_leaf=20)),
    "effects": ("amount", ftree.causal_tree("flag", min_arm=5, prune=None)),
    "own": ("amount", ftree.cart(objective=OWN, max_depth=3)),
}


def recipe_of(kind):
    return ftree.forest(KINDS[kind][1], trees=4, columns=2)


def data_of(kind, table=TRAINING):
    target, recipe = KINDS[kind]
    side = recipe.objective.reads if recipe.objective else ()
    names = *FEATURES, *side, *([target] if isinstance(target, str) else target)
    return {name: table[name] for name in names}, target


@cache
def fitted(kind):
    return ftree.fit(*data_of(kind), recipe_of(kind))


@cache
def averaged(kind):
    """The same trees, for what refuses a forest that pools."""
    forest = fitted(kind)
    return ftree.Forest(forest.trees) if forest.pool else forest


def forest_of(*leaves):
    """Return a forest of stumps that give every row these counts."""
    return ftree.Forest(tree_of(cut("x", 0, leaf(*own), leaf(*own), 0)) for own in leaves)
