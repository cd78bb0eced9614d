"""Which route a fit takes."""

import logging
import weakref

import attrs
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import ftree
from ftree import prune, split

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"a": RNG.random(60), "b": RNG.random(60), "y": RNG.choice([*"pq"], 60)})
KERNEL, ALONE = "the CART kernel", "the stages, a tree at a time"
TOGETHER = "the stages, on many roots at once"


@attrs.frozen(repr=False)
class Extended(ftree.Recipe):
    novelty: int | None = None


def first_route(caplog, recipe, data=DATA):
    with caplog.at_level(logging.DEBUG, "ftree"):
        ftree.fit(data, "y", recipe)
    return next(m.removeprefix("route: ") for m in caplog.messages if m.startswith("route: "))


@pytest.mark.parametrize(
    ("recipe", "route", "reason"),
    [
        (ftree.cart(), KERNEL, ""),
        (ftree.cart(prune=prune.to_size(3), class_weights="balanced", bins=8), KERNEL, ""),
        (ftree.cart(max_leaves=3), ALONE, "max_leaves"),
        (ftree.cart(missing="surrogate"), ALONE, "surrogate"),
        (ftree.cart(costs={"p": 3}), ALONE, "costs"),
        (ftree.Recipe(split.pipeline(lambda c: c, ftree.cart().split)), ALONE, "fractional"),
        (ftree.id3(missing="best_side"), ALONE, "this pipeline"),
        (ftree.forest(trees=2), KERNEL, ""),
        (ftree.forest(ftree.id3(), 2), TOGETHER, ""),
        (ftree.forest(ftree.c45(), 2), ALONE, "prune"),
        (Extended(ftree.cart().split, "best_side"), KERNEL, ""),
        (Extended(ftree.cart().split, "best_side", novelty=1), ALONE, "novelty"),
        (ftree.forest(Extended(ftree.cart().split, novelty=1), 2), ALONE, "novelty"),
    ],
)
def test_the_route_is_logged_with_what_ruled_out_a_quicker_one(caplog, recipe, route, reason):
    taken, _, why = first_route(caplog, recipe).partition("; ")
    assert taken == route
    assert reason in why


def test_dask_has_its_route_and_refuses_a_field_that_it_does_not_know(caplog):
    frame = dd.from_pandas(DATA, npartitions=2)
    assert "Dask" in first_route(caplog, ftree.cart(max_depth=1, bins=8), frame)
    with pytest.raises(ValueError, match="novelty= needs the rows"):
        ftree.fit(frame, "y", Extended(ftree.cart().split, "best_side", novelty=1, bins=8))


def test_the_depths_above_are_freed_while_a_tree_grows():
    seen = []
    alive_above = []

    def watch(c):
        alive_above.append(sum(frontier() is not None for frontier in seen))
        seen.append(weakref.ref(c._entries.frontier))
        return c

    x, y = np.random.default_rng(0).normal(size=(2, 300))
    stages = split.pipeline(watch, ftree.cart(max_depth=4).split)
    ftree.fit({"x": x}, y, ftree.Recipe(stages))
    assert alive_above == [0] * 5
