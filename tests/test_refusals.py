"""Slips in a call get an error that names the cause."""

import attrs
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import ftree
from ftree import Feature, Schema, criteria, objectives, split

DATA = {"a": [1, 2, 7, 9], "kind": [*"ppqq"], "n": [0.5, 1.5, 2.5, 4.5], "y": [*"nnyy"]}
CART, BINNED = ftree.cart(), ftree.cart(bins=2)


def fit(recipe=CART, target="y", **options):
    return ftree.fit(DATA, target, recipe, **options)


def on_dask(target="y", recipe=BINNED, rows=4, **options):
    return ftree.fit(dd.from_pandas(pd.DataFrame(DATA)[:rows], 2), target, recipe, **options)


def changed(**fields):
    return attrs.evolve(fit(), **fields)


def grouping(c):
    return c.with_groups([[[1], [2, 7, 9]] if name == "a" else None for name in c.feature])


def own_sums(c):
    return split.thresholds(criteria.spread_gain)(c)


SLIPS = {
    "base must be a number above 1": lambda: criteria.entropy([0.5, 0.5], base=1),
    "cannot tell the task": lambda: criteria.by_task(criteria.gini_gain, np.sum)(np.eye(2)),
    "one value for each row": lambda: ftree.fit({"a": 3, "y": [1]}, "y"),
    "write each row as a list": lambda: ftree.fit([1, 2], [0, 1]),
    "weights must be one column": lambda: fit(weights=("a", "n")),
    "holds dates": lambda: fit(target=np.arange(4).astype("M8[D]")),
    "give one for each": lambda: ftree.evaluate(fit(), DATA, ("y", "kind")),
    "keep names 'b'": lambda: fit(ftree.default(keep=["b"])),
    "'balanced' or a dict": lambda: ftree.cart(class_weights="even"),
    "finite numbers above 0": lambda: ftree.cart(class_weights={"n": 0}),
    "a pruner takes one tree": lambda: ftree.training(DATA, "y", ftree.forest()),
    "costs choose a label": lambda: ftree.cart(objective=objectives.poisson(), costs=np.eye(2)),
    "needs one target, got 2": lambda: fit(
        ftree.cart(objective=objectives.quantiles([0.5])), ("a", "n"), task="regression"
    ),
    "which is no function": lambda: split.pipeline(3),
    "more levels to group than bins": lambda: fit(
        ftree.Recipe(grouping, bins=2), ordered={"a": [1, 2, 7, 9]}
    ),
    "text must be a str": lambda: ftree.from_json(3),
    "one or more trees": lambda: ftree.Forest([]),
    "root must be a Leaf": lambda: changed(root=3),
    "schema must be a Schema": lambda: changed(schema=3),
    "objective must be another tree's": lambda: changed(objective=3),
    "classes must be a sequence": lambda: changed(classes=3),
    "must be Feature values": lambda: Schema(["a"]),
    "but has levels": lambda: Feature("a", "number", ["p"]),
    "zoned must be None": lambda: Feature("a", zoned=True),
    "groups= needs the rows": lambda: on_dask(groups="kind"),
    "statistics of its own needs the rows": lambda: on_dask(
        recipe=ftree.Recipe(own_sums, "best_side", bins=2)
    ),
    "no row with a target": lambda: on_dask(rows=0),
    "must name its columns or be a Dask series": lambda: on_dask(np.zeros(4)),
    "no column to split on": lambda: on_dask(ignore=["a", "kind", "n"]),
    "weights must be one column, got 2": lambda: on_dask(weights=["a", "n"]),
}


@pytest.mark.parametrize("message", SLIPS)
def test_the_error_says_what_is_wrong(message):
    with pytest.raises((TypeError, ValueError), match=message):
        SLIPS[message]()
