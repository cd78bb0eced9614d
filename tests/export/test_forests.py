"""A forest's exports give the answers that `predict` and `predict_proba` give."""

import numpy as np
import pytest

import ftree
from tests.export.engines import check, in_onnx, in_python, module_of, onnx_outputs
from tests.forest_samples import FEATURES, KINDS, LATER, averaged, data_of, fitted, forest_of
from tests.handmade import stump
from tests.probes import rows_of

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")
ROWS = {name: LATER[name] for name in FEATURES}


@pytest.mark.parametrize("kind", KINDS)
def test_python_equals_predict(kind):
    check(in_python, forest := averaged(kind), ROWS)
    if forest.answer.classes:
        got = map(module_of(forest)["predict_proba"], rows_of(ROWS))
        expected = np.hstack(forest.answer.unpack(ftree.predict_proba(forest, ROWS)))
        np.testing.assert_allclose(list(map(np.hstack, got)), expected, atol=1e-14)


@pytest.mark.parametrize("kind", KINDS)
def test_onnx_equals_predict(kind):
    check(in_onnx, forest := ftree.route_missing_one_way(averaged(kind)), ROWS)
    if forest.answer.classes:
        got = [found for name, found in onnx_outputs(forest, ROWS).items() if "prob" in name]
        expected = forest.answer.unpack(ftree.predict_proba(forest, ROWS))
        np.testing.assert_allclose(np.hstack(got), np.hstack(expected), atol=1e-14)


@pytest.mark.parametrize("engine", [in_python, in_onnx])
@pytest.mark.parametrize(
    ("leaves", "label"),
    [
        ([(0, 1), (1, 0)], "a"),
        ([(0, 1), (1, 1e-12)], "a"),
        ([(0, 1), (1, 1e-7)], "b"),
        ([(0, 0, 1), (0, 1, 0)], "b"),
        ([(3, 2), (3, 2), (0, 1)], "b"),  # by the mean of the shares, and not by votes
    ],
)
def test_a_tie_within_rounding_goes_to_the_first_class(engine, leaves, label):
    forest, data = forest_of(*leaves), {"x": [1.0]}
    assert engine(forest, data) == ftree.predict(forest, data).tolist() == [label]


@pytest.mark.parametrize("engine", [in_python, in_onnx])
@pytest.mark.parametrize(("cost", "label"), [(3, "a"), (3 + 1e-12, "a"), (3.001, "b")])
def test_a_tie_in_costs_goes_to_the_first_class(engine, cost, label):
    recipe = ftree.cart(max_depth=0, costs=[[0, 1], [cost, 0]])
    tree = ftree.fit({"x": [1, 2, 3, 4]}, list("aaab"), recipe)
    assert engine(ftree.Forest([tree] * 3), {"x": [1.0]}) == [label]


@pytest.mark.parametrize("engine", [in_python, in_onnx])
def test_trees_that_differ_only_in_a_threshold_stay_apart(engine):
    forest = ftree.Forest([stump(0, 0), stump(1e-30, 0), stump(2e-30, 0)])
    check(engine, forest, {"x": [-1.0, 0.5e-30, 1.5e-30, 1.0, None]})


@pytest.mark.parametrize("kind", ["fractional", "surrogates"])
def test_onnx_refuses_other_routes_and_the_conversion_takes_each_tree(kind):
    with pytest.raises(ValueError, match="route_missing_one_way"):
        ftree.to_onnx(forest := fitted(kind))
    converted = ftree.route_missing_one_way(forest)
    assert converted.trees == tuple(map(ftree.route_missing_one_way, forest.trees))
    assert ftree.from_json(ftree.to_json(converted)) == converted


def test_the_conversion_keeps_the_bagging():
    converted = ftree.route_missing_one_way(forest := fitted("fractional"))
    assert converted.bagging == forest.bagging
    assert ftree.out_of_bag(converted, data_of("fractional")[0]).shape == (120, 3)
