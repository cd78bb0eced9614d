import json
from importlib.resources import files

import attrs
import jsonschema
import numpy as np
import pandas as pd
import pytest

import ftree
from ftree.data import Members, training_table
from ftree.prediction import predictor_of
from ftree.prediction.commonest import level_weights
from ftree.sklearn import TreeRegressor

SCHEMA = files("ftree.saving") / "tree.schema.json"
TOWNS = np.array([f"town number {i:02}" for i in range(12)], object)


def houses(size=600, seed=0):
    """Small houses are mostly in the first towns and large ones in the last. Odd towns are dear."""
    rng = np.random.default_rng(seed)
    large, rank = rng.random(size) < 0.3, rng.geometric(0.25, size) % 12
    town = np.where(large, 11 - rank, rank)
    price = 100 * large + 10 * (town % 2) + rng.normal(size=size)
    return {"large": large * 1.0, "town": TOWNS[town], "price": price}


def branches(tree, data):
    """Yield each list of towns, with the towns of the rows that take that branch."""
    pending = [(tree.root, np.ones(len(data["town"]), bool))]
    while pending:
        node, here = pending.pop()
        for i, child in enumerate(node.children):
            taken = here & [node.question.branch(value) == i for value in data[node.feature]]
            pending.append((child, taken))
            if node.feature == "town":
                yield node.groups[i], data["town"][taken].tolist()


@pytest.mark.parametrize("recipe", [None, ftree.cart(max_depth=2), ftree.cart(max_depth=4)])
def test_a_list_that_is_cut_short_starts_with_the_commonest_level_of_its_branch(recipe):
    tree = ftree.fit(data := houses(), "price", recipe)
    labels = {
        f">{max(group, key=towns.count)} +{len(group) - 1} more<"
        for group, towns in branches(tree, data)
        if len(group) > 1
    }
    assert len(labels) >= 4
    for model in tree, ftree.from_json(ftree.to_json(tree)):
        picture = ftree.to_svg(model, max_depth=None)
        assert all(label in picture for label in labels)


def test_the_order_is_the_same_for_shuffled_rows_and_for_counts():
    data, rng = houses(), np.random.default_rng(1)
    weights = rng.integers(1, 9, 600)
    rows = rng.permutation(np.arange(600).repeat(weights))
    copied = {name: cells[rows] for name, cells in data.items()}
    one = ftree.fit(data, "price", ftree.cart(max_depth=3), counts=weights)
    other = ftree.fit(copied, "price", ftree.cart(max_depth=3))
    assert one.schema.census.by_frequency
    assert one.schema.census == other.schema.census


def test_the_weights_of_a_tables_parts_add_up():
    table = training_table(houses(), "price")
    tree, even = ftree.cart(max_depth=4).fit(table), np.arange(600) % 2 == 0
    whole, one, other = (level_weights(tree, t) for t in (table, *map(table.take, (even, ~even))))
    assert whole
    assert all((whole[node] == one[node] + other[node]).all() for node in whole)


@pytest.mark.parametrize("missing", ["best_side", "fractional", "surrogate"])
def test_the_weights_are_those_of_the_rows_that_reach_each_split(missing):
    data, rng = houses(), np.random.default_rng(2)
    data["large"][rng.random(600) < 0.2] = np.nan
    data["town"][rng.random(600) < 0.2] = None
    table = training_table(data, "price", weights=rng.uniform(1, 2, 600))
    tree = ftree.cart(max_depth=4, missing=missing).fit(table)
    found = level_weights(tree, table)
    assert len(found) > 1
    everyone = Members.everyone(table.weight)
    for nodes, members in predictor_of(tree).send(table.x, everyone, as_trained=True):
        for node, weights in found.items():
            if node in nodes:
                here = nodes[members.owners] == node
                towns, weight = table.x[members.rows[here], 1], members.weight[here]
                assert weights == pytest.approx([weight[towns == i].sum() for i in range(12)])


def test_estimators_and_edits_keep_the_order():
    data, recipe = houses(), ftree.cart(max_depth=2)
    tree, frame = ftree.fit(data, "price", recipe), pd.DataFrame(data)
    estimator = TreeRegressor(recipe=recipe).fit(frame.iloc[:, :2], frame.price)
    regrown = ftree.regrow(ftree.collapse_at(tree, ()), (), data, recipe=recipe)
    for other in estimator.tree_, regrown, ftree.refit(tree, data):
        assert ftree.to_svg(other) == ftree.to_svg(tree)


def test_levels_go_with_the_last_split_on_their_column():
    tree = ftree.fit(houses(), "price", ftree.cart(max_depth=2))
    stump = ftree.collapse_at(ftree.collapse_at(tree, (0,)), (1,))
    assert "town number" not in ftree.to_json(stump) + repr(attrs.astuple(stump.schema))


@pytest.mark.parametrize("positions", [[0, 0], [12], [-1], [True], 3, [[0]]])
def test_a_saved_order_that_does_not_fit_the_levels_is_refused(positions):
    saved = json.loads(ftree.to_json(ftree.fit(houses(), "price", ftree.cart(max_depth=2))))
    jsonschema.validate(saved, json.loads(SCHEMA.read_text("utf-8")))
    saved["features"][1]["by_frequency"][0]["positions"] = positions
    with pytest.raises(ValueError, match=r"features\[1\].*by_frequency.*positions"):
        ftree.from_json(json.dumps(saved))
