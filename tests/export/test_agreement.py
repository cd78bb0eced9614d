"""SQL, Python and ONNX give the answers that `predict` gives."""

import math

import numpy as np
import pytest
from hypothesis import given, settings

import ftree
from ftree import Linear
from ftree.lab.strategies import tables, trees
from tests.export.engines import (
    ENGINES,
    check,
    in_duckdb,
    in_onnx,
    in_onnx_reference,
    in_python,
    in_sqlite,
    module_of,
    onnx_outputs,
)
from tests.handmade import (
    bushy,
    chain,
    cut,
    leaf,
    stump,
    tree_of,
    wide,
)
from tests.probes import probed, rows_of

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")


@pytest.mark.parametrize("engine", ENGINES)
@given(probed(trees()))
def test_an_export_equals_predict(engine, case):
    check(engine, *case)


@pytest.mark.parametrize("engine", [*ENGINES, in_onnx, in_onnx_reference])
@settings(max_examples=30)
@given(probed(trees((1, 6), kinds=["number", "number", "nominal"], linear=True)))
def test_a_row_at_the_threshold_of_a_sum_goes_the_same_way(engine, case):
    tree, data = case
    is_onnx = engine not in ENGINES
    with np.errstate(all="ignore"):  # the reference evaluator is NumPy
        check(engine, ftree.route_missing_one_way(tree) if is_onnx else tree, data)


@pytest.mark.parametrize("engine", [*ENGINES, in_onnx])
@pytest.mark.parametrize("missing", [0, 1])
def test_infinities_that_cancel_are_missing(engine, missing):
    tree = tree_of(cut(Linear({"x": 1, "z": -2}), 0, leaf(2, 0), leaf(0, 1), missing))
    data = {"x": [math.inf, -math.inf, math.inf, 0, 1], "z": [math.inf, -math.inf, 1, 1e308, None]}
    assert engine(tree, data) == ["ab"[missing], "ab"[missing], "b", "a", "ab"[missing]]
    check(engine, tree, data)


def test_onnx_keeps_a_lone_coefficient_that_is_nearly_1():
    tree = tree_of(cut(Linear({"x": 1 + 1e-12}), 1, leaf(2, 0), leaf(0, 1), 0))
    assert in_onnx(tree, {"x": [1.0]}) == ["b"]


def test_a_forest_of_sums_exports():
    sums = Linear({"x": 1, "z": -1}), "x", Linear({"z": 0.1, "x": 3})
    features = ftree.Feature("x"), ftree.Feature("z")
    forest = ftree.Forest(tree_of(cut(s, 0, leaf(3, 1), leaf(1, 2), 0), *features) for s in sums)
    data = {"x": [1, -1, 1, -1, None], "z": [2, -2, -40, 40, 1]}
    for engine in in_python, in_onnx:
        check(engine, forest, data)


@settings(max_examples=30)
@given(probed(trees(task="classification", targets=1)))
def test_exported_probabilities_equal_predict_proba(case):
    tree, data = case
    got = list(map(module_of(tree)["predict_proba"], rows_of(data)))
    np.testing.assert_allclose(got, ftree.predict_proba(tree, data), atol=1e-12)
    tree = ftree.route_missing_one_way(tree)
    got = onnx_outputs(tree, data)["probabilities"]
    np.testing.assert_allclose(got, ftree.predict_proba(tree, data), atol=1e-12)


@pytest.mark.parametrize("missing", ["fractional", "surrogate", "best_side"])
@settings(max_examples=15)
@given(tables(missing=True))
def test_exports_of_fitted_trees_equal_predict(missing, table):
    data, target = table
    tree = ftree.fit(data, target, ftree.cart(missing=missing))
    for engine in (in_sqlite, in_python):
        check(engine, tree, data)


@pytest.mark.parametrize(
    ("engine", "missing"),
    [(in_sqlite, "fractional"), (in_python, "fractional"), (in_duckdb, 0), (in_onnx, 1)],
)
def test_a_tree_3000_deep_exports(engine, missing):
    check(engine, chain(3000, missing), {"x": [0, 1, 1500, 1500.5, 2999, 3000, None]})


@pytest.mark.parametrize("engine", ENGINES)
def test_a_bushy_tree_divides_rows_as_predict_does(engine):
    x = np.random.default_rng(0).normal(size=(20, 50))
    x[abs(x) > 1] = np.nan
    check(engine, bushy(100), {f"x{i}": column.tolist() for i, column in enumerate(x)})


def test_a_split_with_thousands_of_branches_exports():
    tree, data = wide(3000), {"town": ["t0", "t2", "t2999", "elsewhere", None]}
    check(in_sqlite, tree, data)
    check(in_onnx, ftree.route_missing_one_way(tree), data)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("missing", [0, 1, "fractional"])
@pytest.mark.parametrize("threshold", [-math.inf, 0, math.inf])
def test_nan_is_missing_and_infinities_are_not(engine, missing, threshold):
    check(engine, stump(threshold, missing), {"x": [math.nan, None, -math.inf, math.inf, 0.0]})


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("counts", [(0.1, 0.2), (0.1, 0.2, 0)])
def test_a_tie_within_rounding_goes_to_the_first_class(engine, counts):
    other = (0.3 - 1e-12, 0.2, 0)[: len(counts)]
    assert engine(tree_of(cut("x", 0, leaf(*counts), leaf(*other))), {"x": [None]}) == ["a"]


@pytest.mark.parametrize("engine", [*ENGINES, in_onnx])
def test_an_ordered_level_never_seen_goes_by_its_place(engine):
    order = {"size": ["XS", "S", "M", "L", "XL"]}
    tree = ftree.fit({"size": ["S", "L", "L"]}, list("pqq"), ftree.cart(), ordered=order)
    assert engine(tree, order) == list("pppqq")
