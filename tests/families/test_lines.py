"""Trees with a line in each leaf, against NumPy's least squares."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import objectives, prune
from ftree.data import Rows, training_table

LINE = objectives.linear(["a", "b"])


def bent(size=200, seed=0):
    rng = np.random.default_rng(seed)
    a, b, z = rng.normal(size=(3, size))
    return {"a": a, "b": b, "z": z, "y": np.where(z > 0, 2 * a, b - a) + rng.normal(size=size) / 4}


def squared_error(data, rows, weight):
    root = np.sqrt(weight[rows])
    x = np.column_stack([np.ones(len(root)), data["a"][rows], data["b"][rows]]) * root[:, None]
    y = data["y"][rows] * root
    return ((y - x @ np.linalg.lstsq(x, y)[0]) ** 2).sum()


@given(st.integers(0, 10**6), st.booleans())
def test_a_stump_leaves_the_least_error_of_any_cut(seed, coarse):
    data = {name: x.round() if coarse and name != "y" else x for name, x in bent(25, seed).items()}
    weight = np.random.default_rng(seed).integers(1, 3, 25)
    tree = ftree.fit(data, "y", ftree.cart(objective=LINE, max_depth=1, min_leaf=7), weights=weight)
    cuts = [data[name] <= cut for name in "abz" for cut in data[name]]
    least = min(
        squared_error(data, left, weight) + squared_error(data, ~left, weight)
        for left in cuts
        if min(weight[left].sum(), weight[~left].sum()) >= 7
    )
    assert sum(child.summary.risk for child in tree.root.children) == pytest.approx(least)
    assert weight @ (ftree.predict(tree, data) - data["y"]) ** 2 == pytest.approx(least)


def test_a_side_needs_more_rows_than_coefficients_however_much_they_weigh():
    data, recipe = bent(60), ftree.cart(objective=LINE, min_leaf=0)
    weight = np.random.default_rng(0).lognormal(0, 1, 60) + 1
    light, heavy = (
        ftree.apply(ftree.fit(data, "y", recipe, weights=weight * scale), data)
        for scale in (1, 1000)
    )
    np.testing.assert_array_equal(light, heavy)
    assert np.bincount(heavy).min() == 4


def test_counts_are_repeated_rows():
    data, recipe = bent(60), ftree.cart(objective=LINE, max_depth=3, min_leaf=0)
    counts = np.random.default_rng(0).integers(1, 4, 60)
    counted = ftree.fit(data, "y", recipe, counts=counts)
    repeated = ftree.fit({name: x.repeat(counts) for name, x in data.items()}, "y", recipe)
    np.testing.assert_allclose(ftree.predict(counted, data), ftree.predict(repeated, data))


def test_the_scores_span_the_residual_times_each_regressor():
    data = bent()
    x = np.column_stack([np.ones(200), data["a"], data["b"]])
    expected = x * (data["y"] - x @ np.linalg.lstsq(x, data["y"])[0])[:, None]
    scores = LINE.scores(Rows.everyone(training_table(data, "y")))
    assert scores.shape == expected.shape
    np.testing.assert_allclose(scores @ np.linalg.lstsq(scores, expected)[0], expected, atol=1e-9)


def test_ctree_splits_where_the_line_changes_and_not_where_it_is_steep():
    def root(data):
        return ftree.fit(data, "y", ftree.ctree(objective=LINE)).root

    def straight(seed):
        data = bent(seed=seed)
        return data | {"y": 3 * data["a"] + np.random.default_rng([seed, 1]).normal(size=200)}

    assert np.mean([isinstance(root(straight(seed)), ftree.Leaf) for seed in range(200)]) >= 0.92
    assert root(bent()).feature == "z"


def test_a_redundant_regressor_gets_no_slope_and_changes_nothing():
    data = bent() | {"one": np.full(200, 0.1)}
    data["sum"] = data["a"] + data["b"]
    plain, padded = (
        ftree.fit(data, "y", ftree.cart(objective=line, max_depth=1, min_leaf=20))
        for line in (LINE, objectives.linear(["one", "a", "b", "sum"]))
    )
    assert str(padded) == str(plain)


def test_a_regressor_far_from_zero_keeps_its_slope():
    seconds = 1.7e9 + np.arange(50)
    tree = ftree.fit(
        {"t": seconds}, np.arange(50) / 2, ftree.cart(objective=objectives.linear("t"))
    )
    assert tree.n_leaves == 1
    assert ftree.predict_one(tree, {"t": 1.7e9 + 100}) == pytest.approx(50)


def test_a_missing_regressor_counts_as_the_leafs_mean():
    data = bent()
    data["a"] = np.where(np.arange(200) % 9 == 0, np.nan, data["a"] + 10 * (data["z"] > 0))
    recipe = ftree.cart(objective=LINE, max_depth=1, min_leaf=20)
    tree = ftree.fit(data, "y", recipe, ignore=["a", "b"])
    mean = np.nanmean(data["a"][data["z"] > tree.root.threshold])
    unknown, typical = ftree.predict(tree, {"a": [None, mean], "b": [1, 1], "z": [9, 9]})
    assert unknown == pytest.approx(typical)


def test_an_ignored_regressor_is_in_the_lines_but_not_in_the_splits():
    x = np.linspace(-1, 1, 40)
    recipe = ftree.cart(objective=objectives.linear("x"), max_depth=1)
    free, held = (
        ftree.fit({"x": x, "z": np.arange(40) // 10}, np.abs(x), recipe, ignore=ignore)
        for ignore in ([], ["x"])
    )
    assert (free.root.feature, held.root.feature) == ("x", "z")
    assert ftree.predict_one(held, {"x": -0.5, "z": 0}) == pytest.approx(0.5)


def test_cross_validation_finds_the_bend_and_scores_are_those_of_a_regression():
    recipe = ftree.cart(objective=LINE, min_leaf=15, prune=prune.cross_validated())
    tree, fresh = ftree.fit(bent(), "y", recipe), bent(seed=1)
    assert (tree.root.feature, tree.n_leaves) == ("z", 2)
    error = np.sqrt(np.mean((ftree.predict(tree, fresh) - fresh["y"]) ** 2))
    assert ftree.evaluate(tree, fresh).rmse == pytest.approx(error)


@pytest.mark.parametrize(
    ("b", "message"),
    [
        (["u", "v"], r"'b' must hold numbers, but is nominal"),
        ([1, np.inf], r"'b' holds an infinity"),
    ],
)
def test_a_regressor_must_hold_finite_numbers(b, message):
    with pytest.raises(ValueError, match=message):
        ftree.fit({"a": [1, 2], "b": b}, [0.5, 1], ftree.cart(objective=LINE))


def test_the_printed_equation_holds_where_its_terms_nearly_cancel():
    year = np.arange(1990.0, 2011)
    y = 12.3456789 * (year - 2000) + np.sin(year)
    tree = ftree.fit(
        {"year": year}, y, ftree.cart(objective=objectives.linear("year"), max_depth=0)
    )
    printed = str(tree).replace(",", "")
    intercept, slope = map(float, re.search(r"→ (\S+) \+ (\S+)·", printed).groups())
    assert intercept + slope * 2000 == pytest.approx(ftree.predict_one(tree, [2000]), abs=0.01)
