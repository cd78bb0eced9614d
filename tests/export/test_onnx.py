import json
import sys

import numpy as np
import pytest
from hypothesis import given

import ftree
from ftree.lab.strategies import trees
from ftree.tree import Leaf, Summary, Tree
from tests.export.engines import ENGINES, check, in_onnx, in_onnx_reference
from tests.handmade import (
    branch,
    cut,
    every_feature,
    leaf,
    stump,
    tree_of,
)
from tests.probes import probed

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")


@pytest.mark.parametrize("engine", [in_onnx, in_onnx_reference])
@given(probed(trees(routes=["child"])))
def test_onnx_equals_predict(engine, case):
    check(engine, *case)


@pytest.mark.parametrize("engine", [in_onnx, in_onnx_reference])
@pytest.mark.parametrize("recipe", [ftree.cart(), ftree.id3(), ftree.forest(trees=3)], ids=range(3))
@pytest.mark.parametrize("rows", [6, 20, 80])
def test_a_tree_of_levels_alone_equals_predict(engine, recipe, rows):
    rng = np.random.default_rng(rows)
    data = {name: rng.choice(list("pqrs"), rows).tolist() for name in ("soil", "seed", "field")}
    model = ftree.fit(data, rng.choice(["poor", "rich"], rows), recipe)
    later = {name: [*cells, None, "new"] for name, cells in data.items()}
    check(engine, ftree.route_missing_one_way(model), later)


def test_onnx_refuses_other_routes_and_names_the_conversion():
    with pytest.raises(ValueError, match=r"'色泽' routes it fractionally.*route_missing_one_way"):
        ftree.to_onnx(every_feature())
    model = ftree.to_onnx(ftree.route_missing_one_way(every_feature()))
    about = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert about["features"][0]["levels"] == ["", "c:\n", "it's", "青绿"]


def test_the_conversion_takes_the_heaviest_child_and_shares_what_it_leaves():
    kept = cut("y", 0, leaf(1, 0), leaf(0, 5), 0)
    root = ftree.route_missing_one_way(tree_of(cut("x", 0, leaf(2, 0), kept))).root
    assert root.missing == 1
    assert root.right is kept


def test_onnx_routes_missing_values_between_equal_leaves():
    inner = branch("x", [("q",), ("r",)], [leaf(1, 0), leaf(0, 1)], 0)
    tree = tree_of(branch("x", [("p",), ("q", "r")], [leaf(1, 0), inner], 1))
    check(in_onnx, tree, {"x": ["p", "q", "r", None]})


@pytest.mark.parametrize("engine", [*ENGINES, in_onnx])
def test_a_lone_leaf_exports(engine):
    check(engine, Tree(Leaf(Summary(1, 0.1)), (), stump(0).schema), {"x": [1.0, None]})


def test_without_onnx_one_line_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"^to_onnx needs onnx: pip install onnx$"):
        ftree.to_onnx(stump(1, 0))
