"""The recipe that `fit` uses when given none."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ftree
from ftree import criteria, datasets, split
from ftree.data import training_table
from ftree.lab.strategies import tables
from ftree.prediction import predictor_of
from ftree.recipes.refinement import refine
from tests import oracle
from tests.oracle import shape


def noisy(rows, seed=0):
    rng = np.random.default_rng(seed)
    x, kind = rng.normal(size=(rows, 3)), rng.choice(list("abcd"), rows)
    y = x[:, 0] + x[:, 1] + (kind == "a") + 0.7 * rng.normal(size=rows) > 0
    x[rng.random(x.shape) < 0.05] = np.nan
    return {"u": x[:, 0], "v": x[:, 1], "noise": x[:, 2], "kind": kind}, y


@pytest.fixture(scope="module")
def distilled():
    return ftree.fit(*noisy(300))


@pytest.mark.parametrize("example", [datasets.weather, datasets.watermelon])
def test_a_teaching_table_shows_its_textbook_tree(example):
    tree = ftree.fit(*example())
    assert tree == ftree.fit(*example(), ftree.c45())
    assert tree.n_leaves >= 4


def test_it_is_smaller_and_more_accurate_than_a_full_tree(distilled):
    full, (data, y) = ftree.fit(*noisy(300), ftree.cart()), noisy(5000, seed=1)
    ours, theirs = ((ftree.predict(tree, data) == y).mean() for tree in (distilled, full))
    assert ours > theirs
    assert distilled.n_leaves < full.n_leaves / 2


def test_it_is_an_ordinary_tree_of_the_tables_own_rows(distilled):
    data, y = noisy(300)
    for node, rows in oracle.visits(distilled, data, np.ones(300)):
        assert node.summary.counts == tuple(np.bincount(y[list(rows)], minlength=2))
        if isinstance(node, ftree.ThresholdSplit) and node.threshold < np.inf:
            x = data[node.feature][list(rows)]
            low, high = x[x <= node.threshold].max(), x[x > node.threshold].min()
            assert node.threshold == pytest.approx((low + high) / 2)
    assert ftree.from_json(ftree.to_json(distilled)) == distilled


def test_neither_row_order_nor_weights_for_copies_change_it():
    data, y = noisy(100)
    copies = np.random.default_rng(0).integers(1, 3, 100)
    rows = np.random.default_rng(0).permutation(np.arange(100).repeat(copies))
    repeated = ftree.fit({name: cells[rows] for name, cells in data.items()}, y[rows])
    assert ftree.fit(data, y, weights=copies) == repeated


def test_a_rule_without_noise_is_found_exactly():
    x = np.arange(200.0)
    assert shape(ftree.fit({"x": x}, x > 77)) == ("x", 77.5, (False, 78), (True, 122))


@pytest.mark.parametrize("rows", [400, 12_000])
def test_a_useless_column_of_many_levels_is_not_used(rows):
    data, y = noisy(rows)
    data["postcode"] = np.random.default_rng(5).integers(0, rows // 4, rows)
    tree = ftree.fit(data, y, nominal=["postcode"])
    assert "postcode" not in {getattr(node, "feature", None) for _, node in ftree.walk(tree)}
    assert tree.n_leaves > 2


@pytest.mark.parametrize("target", ["classes", "numbers", "two classes"])
def test_the_depth_can_be_limited(target):
    data, y = noisy(200)
    y = {"classes": y, "numbers": y + np.linspace(0, 0.1, 200), "two classes": np.c_[y, ~y]}[target]
    assert ftree.fit(data, y, ftree.default(max_depth=1)).n_leaves == 2


def test_odd_columns_and_labels_that_say_nothing_still_give_a_tree():
    rng = np.random.default_rng(0)
    data = {
        "empty": [None] * 60,
        "constant": [1] * 60,
        "wild": rng.choice([-np.inf, 0, np.inf], 60),
    }
    tree = ftree.fit(data, ["a", "b"] * 29 + ["rare", "a"])
    assert tree.root.summary.counts == (30, 29, 1)


def test_regression_keeps_the_steps_and_drops_the_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 3, (600, 2))
    tree = ftree.fit(x, 5 * np.floor(x[:, 0]) + rng.normal(size=600))
    assert ftree.predict(tree, [[0.5, 1], [1.5, 1], [2.5, 1]]) == pytest.approx([0, 5, 10], abs=0.5)
    assert tree.n_leaves < 10


@settings(max_examples=30)
@given(tables(rows=(10, 30), missing=True), st.integers(0, 100))
def test_refining_never_loses_worth(columns_and_y, seed):
    table = training_table(*columns_and_y)
    worth = np.random.default_rng(seed).random((len(table), len(table.classes[0])))
    tree = ftree.cart(max_depth=3).fit(table)
    before, after = (
        np.take_along_axis(worth, predictor_of(t).choices(table.x), 1).sum()
        for t in (tree, refine(tree, table, worth))
    )
    assert after >= before - 1e-9


def test_refining_mends_a_misplaced_root():
    grid = np.indices((10, 10)).reshape(2, -1).T
    table = training_table(grid, (grid[:, 0] > 4) ^ (grid[:, 1] > 4))
    left, right = (ftree.Leaf(ftree.Summary(1, value, (1, 0))) for value in (False, True))
    summary = left.summary
    below = [
        ftree.ThresholdSplit("x1", 4.5, *p, summary, 0) for p in [(left, right), (right, left)]
    ]
    tree = ftree.Tree(
        ftree.ThresholdSplit("x0", 1.5, *below, summary, 0), [False, True], table.schema
    )
    assert refine(tree, table, np.eye(2)[table.y[:, 0]]).root.threshold == 4.5


def test_the_subset_penalty_charges_for_the_ways_to_group_levels():
    seen = {}

    def record(c):
        seen.update(zip(c.feature, c.score, strict=True))
        return c.where(False)

    data = {"two": list("aabb" * 4), "four": list("abcd" * 4), "sixteen": list("abcdefghijklmnop")}
    stages = split.subsets(criteria.information_gain), split.subset_penalty(2), record
    ftree.fit(data, list("yynn" * 4), ftree.Recipe(split.pipeline(*stages)))
    assert seen == pytest.approx({"two": 1, "four": 1 - 2 * np.log2(7) / 16})
