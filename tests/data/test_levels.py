"""Ordered columns, and the levels that a tree keeps."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import lab, prune
from ftree.lab.strategies import tables

ORDER = ["low", "mid", "high"]
CELLS, ZIGZAG = ORDER * 20, ["a", "b", "a"] * 20
RECIPES = [ftree.id3(), ftree.c45(), ftree.cart(), ftree.optimal(2), ftree.default()]


def categorical(cells):
    return pd.DataFrame({"x": pd.Categorical(cells, ORDER, ordered=True)})


DECLARATIONS = {
    "keyword": lambda cells: ({"x": cells}, {"ordered": {"x": ORDER}}),
    "pandas": lambda cells: (categorical(cells), {}),
    "arrow": lambda cells: (pa.Table.from_pandas(categorical(cells)), {}),
    "polars": lambda cells: (pl.DataFrame({"x": pl.Series(cells, dtype=pl.Enum(ORDER))}), {}),
}


@pytest.mark.parametrize("declare", DECLARATIONS.values(), ids=DECLARATIONS)
@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: type(recipe).__name__)
def test_an_ordered_column_is_cut_only_between_neighbours(declare, recipe):
    data, options = declare(CELLS)
    tree = ftree.fit(data, ZIGZAG, recipe, **options)
    groups = {node.groups for _, node in ftree.walk(tree) if node.children}
    assert groups == {(("low",), ("mid", "high")), (("low", "mid"), ("high",))}
    assert ftree.predict(ftree.from_json(ftree.to_json(tree)), data).tolist() == ZIGZAG
    assert "x <= low" in str(tree)
    assert ftree.fit(data, ZIGZAG, ftree.cart(), nominal="x", **options).n_leaves == 2


@given(tables(missing=True), st.sampled_from(["fractional", "surrogate", "best_side"]))
def test_ordered_levels_give_the_tree_of_their_positions(table, missing):
    columns, y = table
    order = list("cebad")
    ordered = {name: order for name, cells in columns.items() if isinstance(cells[0], str)}
    codes = {name: [cell and order.index(cell) for cell in columns[name]] for name in ordered}
    recipe = ftree.cart(missing=missing)
    of_words = ftree.fit(columns, y, recipe, ordered=ordered)
    of_codes = ftree.fit(columns | codes, y, recipe)
    assert [n.summary for _, n in ftree.walk(of_words)] == [
        n.summary for _, n in ftree.walk(of_codes)
    ]
    np.testing.assert_array_equal(
        ftree.predict_proba(of_words, columns), ftree.predict_proba(of_codes, columns | codes)
    )


def test_the_lab_and_the_readers_of_a_tree_speak_in_the_levels_words():
    data, y = categorical(CELLS), ["a", "a", "b"] * 20
    tree = ftree.fit(data, y, ftree.cart())
    assert "x > mid: it is high" in str(ftree.explain(tree, ["high"]))
    assert "≤ mid" in ftree.to_svg(tree)
    assert str(ftree.rules(tree)[1]) == "if x = high then b (20)"
    assert lab.why(data, y, ftree.cart())["x"].split == "<= mid"
    assert lab.compare({"cart": ftree.cart()}, {"set": (data, y)}).records[0]["score"] == 1


@pytest.mark.parametrize(
    ("ordered", "message"),
    [
        ({"x": ["low", "mid"]}, "'x' holds 'high', but its ordered levels"),
        ({"x": [*ORDER, "low"]}, "'low' more than once"),
        ({"x": set(ORDER)}, "a list from low to high"),
        ({"x": [*ORDER, None]}, "missing value"),
        ({"z": ORDER}, "ordered must name a column"),
        (["x"], "levels from low to high"),
    ],
)
def test_a_bad_order_is_refused(ordered, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ftree.fit({"x": CELLS}, ZIGZAG, ordered=ordered)


def test_regrowing_asks_for_an_order_that_the_tree_does_not_hold():
    data, order = {"x": CELLS, "y": ZIGZAG}, {"x": ORDER}
    root = ftree.fit(data, "y", ftree.cart(max_depth=0), ordered=order)
    with pytest.raises(ValueError, match="pass ordered="):
        ftree.regrow(root, (), data)
    regrown = ftree.regrow(root, (), data, recipe=ftree.cart(), ordered=order)
    assert regrown == ftree.fit(data, "y", ftree.cart(), ordered=order)


PEOPLE = {"x": list(range(60)), "mail": [f"person{i}@example.org" for i in range(60)]}
NEARLY = ["no"] * 29 + ["yes", "no"] + ["yes"] * 29
NEARLY[3] = "yes"


@pytest.mark.parametrize(
    "make",
    [
        lambda: ftree.fit(PEOPLE, sorted(NEARLY), ftree.cart()),
        lambda: ftree.fit(PEOPLE, NEARLY),
        lambda: ftree.fit(PEOPLE, NEARLY, ftree.optimal(1)),
        lambda: prune.to_size(1)(ftree.fit(PEOPLE, NEARLY, ftree.cart())),
        lambda: ftree.collapse_at(ftree.fit(PEOPLE, NEARLY, ftree.cart()), ()),
        lambda: ftree.refit(ftree.fit(PEOPLE, NEARLY), PEOPLE, NEARLY),
    ],
)
def test_a_tree_holds_no_value_of_a_column_that_it_does_not_test(make):
    tree = make()
    onnx = ftree.to_onnx(ftree.route_missing_one_way(tree)).SerializeToString()
    forms = [ftree.to_json(tree), ftree.to_python(tree), repr(tree), pickle.dumps(tree), onnx]
    assert not any("example.org" in str(form) for form in forms)
    assert ftree.from_json(ftree.to_json(tree)) == tree


def test_a_split_can_be_put_back_after_its_levels_were_dropped():
    tree = ftree.fit(*ftree.datasets.weather(), ftree.id3())
    smaller = ftree.collapse_at(tree, (1,))
    assert ftree.replace_at(smaller, (1,), ftree.node_at(tree, (1,))) == tree
    assert [change.aspect for change in ftree.diff(tree, smaller)] == ["test"]


def test_a_pruned_tree_can_be_pruned_again_on_its_training_rows():
    data, target = ftree.datasets.weather()
    tree = prune.to_size(3)(ftree.fit(data, target, ftree.id3()))
    assert prune.cross_validated()(tree, ftree.training(data, target, ftree.id3())).n_leaves <= 3
