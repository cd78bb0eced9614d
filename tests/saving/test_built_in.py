"""A damaged file of a built-in objective is refused on loading, and not when it is first used."""

import json

import numpy as np
import pytest

import ftree
from ftree import Leaf, Summary, Tree, objectives

RNG = np.random.default_rng(0)
X = RNG.uniform(size=200)
DATA = {"x": X, "flag": np.arange(200) % 2, "y": RNG.poisson(2 + 30 * (X > 0.5)) + 1.0}
SURVIVAL, EFFECT = objectives.survival("flag"), objectives.effect("flag")
LINEAR, RATE, BAND = objectives.linear("x"), objectives.poisson(), objectives.quantiles([0.1, 0.9])


def saved(objective):
    recipe = ftree.cart(objective=objective, max_depth=1, min_leaf=20)
    return json.loads(ftree.to_json(ftree.fit(DATA, "y", recipe, task="regression")))


def load(document):
    return ftree.from_json(json.dumps(document))


def entry(document, place, name):
    pairs = document["nodes"][1][place] if place == "details" else document["objective"][place]
    return next(pair for pair in pairs if pair[0] == name)


NEEDED = [
    *((SURVIVAL, "constants", name) for name in ("horizon", "times", "hazard")),
    *((SURVIVAL, "details", name) for name in ("times", "survival")),
    *((EFFECT, "constants", name) for name in ("means", "shares")),
    *((EFFECT, "details", name) for name in ("standard_error", "treated", "controls")),
    (RATE, "constants", "rate"),
]


@pytest.mark.parametrize(("objective", "place", "name"), NEEDED)
def test_an_entry_that_is_renamed_or_reshaped_is_refused(objective, place, name):
    document = saved(objective)
    load(document)
    pair = entry(document, place, name)
    value = pair[1]
    for damaged in [value[0], value[1:]] if isinstance(value, list) else [[value], -1]:
        pair[1] = damaged
        with pytest.raises(ValueError, match=f"'{name}'.* must be"):
            load(document)
    pair[:] = "other", value
    with pytest.raises(ValueError, match=f"'{name}' is missing"):
        load(document)


@pytest.mark.parametrize("objective", [SURVIVAL, EFFECT, LINEAR, RATE, BAND])
def test_a_renamed_setting_is_refused(objective):
    document = saved(objective)
    settings = document["objective"]["settings"]
    name, value = settings.popitem()
    settings["other"] = value
    with pytest.raises(ValueError, match=f"its settings must be .*'{name}'"):
        load(document)


@pytest.mark.parametrize("objective", [None, SURVIVAL, LINEAR, RATE, BAND])
def test_a_negative_risk_is_refused(objective):
    tree, forest = saved(objective), saved(objective)
    forest |= {"forest": {}, "nodes": [saved(objective)["nodes"], forest["nodes"]]}  # of format 2
    tree["nodes"][2]["risk"] = forest["nodes"][1][0]["risk"] = -1
    with pytest.raises(ValueError, match=r"nodes\[2\]: 'risk' must be at least 0"):
        load(tree)
    with pytest.raises(ValueError, match=r"nodes\[1\]\[0\]: 'risk' must be at least 0"):
        load(forest)


def test_what_could_not_be_loaded_is_not_saved():
    tree = Tree(Leaf(Summary(2, 1.5, risk=-1)))
    for model in tree, ftree.Forest([tree]):
        with pytest.raises(ValueError, match="'risk' must be at least 0"):
            ftree.to_json(model)
