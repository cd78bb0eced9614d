import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import datasets, ensemble
from sklearn import tree as sklearn_trees

import ftree
from ftree import Leaf, Summary, ThresholdSplit, Tree, threads
from ftree.inspection import shapley
from ftree.lab import strategies
from ftree.sklearn import from_sklearn
from ftree.tree import Cut, flatten, preorder
from ftree.tree.nodes import shares
from tests import forest_samples, handmade


def side_by_side(answers):
    """Return an answer, or one for each target, with all entries on the last axis."""
    return np.concatenate(answers, axis=-1) if isinstance(answers, tuple) else answers


def estimates(model, data):
    return side_by_side((ftree.predict_proba if model.classes else ftree.predict)(model, data))


def assert_adds_up(model, data, tolerance=1e-12):
    values, base = side_by_side(ftree.shap_values(model, data)), ftree.shap_base(model)
    assert_allclose(
        values.sum(1) + side_by_side(base), estimates(model, data), atol=tolerance, rtol=0
    )


def own_estimate(tree, node, inherited):
    if not tree.classes:
        return np.array(node.summary.value, ndmin=1)
    counts = tree.answer.counts_of(node.summary)
    if node.summary.weight:
        return np.concatenate([np.divide(own, sum(own)) for own in counts])
    if inherited is None:
        return np.concatenate([np.full(len(own), 1 / len(own)) for own in counts])
    return inherited


def route(split, row):
    for question in split.questions:
        value = row[question.feature]
        if value is not None and (branch := question.branch(value)) is not None:
            return branch
    return split.last_resort


def worth(tree, node, row, known, inherited=None):
    """Return the tree's answer when only some features are known."""
    own = own_estimate(tree, node, inherited)
    if not node.children:
        return own
    below = [worth(tree, child, row, known, own) for child in node.children]
    branch = route(node, row) if node.feature in known else "fractional"
    if branch == "fractional":
        return np.dot(shares(node), below)
    return own if branch is None else below[branch]


def by_definition(tree, row):
    def value_of(name):
        others = [other for other in row if other != name]
        return sum(
            (worth(tree, tree.root, row, {*known, name}) - worth(tree, tree.root, row, known))
            / (len(row) * math.comb(len(others), size))
            for size in range(len(row))
            for known in combinations(others, size)
        )

    return np.array([value_of(name) for name in row])


def rows_for(tree):
    questions = [question for node in preorder(tree.root) for question in node.questions]
    cuts = [question.threshold for question in questions if isinstance(question, Cut)]
    cells = {
        f.name: st.sampled_from([None, *(f.levels or [*cuts, -7.0, 7.0])])
        for f in tree.schema.features
    }
    return st.lists(st.fixed_dictionaries(cells), min_size=3, max_size=3)


@settings(max_examples=150)
@given(strategies.trees((0, 9), kinds=("number", "nominal", "ordered"), awkward=False), st.data())
def test_values_are_those_of_shapleys_definition(tree, data):
    names = list(tree.schema.by_name)
    rows = [{name: row[name] for name in names} for row in data.draw(rows_for(tree))]
    values = np.atleast_3d(side_by_side(ftree.shap_values(tree, rows)))
    close = 1e-12 * max(1, np.abs(flatten(tree).estimates).max())
    assert_allclose(values, [by_definition(tree, row) for row in rows], atol=close)
    nothing_known = worth(tree, tree.root, rows[0], ())
    assert_allclose(side_by_side(ftree.shap_base(tree)), nothing_known, atol=close)
    assert_adds_up(tree, rows, close)


@pytest.mark.parametrize(
    ("peer", "load"),
    [
        (sklearn_trees.DecisionTreeClassifier(), datasets.load_digits),
        (sklearn_trees.DecisionTreeRegressor(), datasets.load_diabetes),
        (sklearn_trees.DecisionTreeRegressor(), datasets.load_linnerud),
        (ensemble.RandomForestClassifier(5), datasets.load_breast_cancer),
        (ensemble.ExtraTreesRegressor(5), datasets.load_diabetes),
    ],
)
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_values_and_base_are_those_of_the_shap_package(peer, load, gaps):
    shap, rng = pytest.importorskip("shap"), np.random.default_rng(0)
    x, y = load(return_X_y=True)
    x = np.where(rng.random(x.shape) < gaps, np.nan, x)
    peer.set_params(random_state=0).fit(x, y, sample_weight=rng.uniform(1, 2, len(y)))
    members = getattr(peer, "estimators_", None)
    model = ftree.Forest(map(from_sklearn, members)) if members else from_sklearn(peer)
    explainer = shap.TreeExplainer(peer)
    assert_allclose(ftree.shap_values(model, x[:150]), explainer.shap_values(x[:150]), atol=1e-10)
    assert_allclose(ftree.shap_base(model), explainer.expected_value)


@pytest.mark.filterwarnings("ignore:.*Bonn")
@pytest.mark.parametrize("kind", [kind for kind in forest_samples.KINDS if kind != "lines"])
def test_values_and_base_add_up_to_every_kind_of_answer(kind):
    forest, (data, _) = (
        forest_samples.averaged(kind),
        forest_samples.data_of(kind, forest_samples.LATER),
    )
    assert_adds_up(forest, data)
    assert_adds_up(forest.trees[0], data)


@pytest.mark.parametrize("kind", ["classes", "means"])
def test_they_add_up_for_the_default_whose_estimates_are_shrunk(kind):
    data, target = forest_samples.data_of(kind)
    tree = ftree.fit(data, target)
    assert tree.n_leaves > 1
    assert_adds_up(tree, data)


@pytest.mark.parametrize(
    ("kind", "entries"),
    [("means", ()), ("classes", (3,)), ("two means", (2,)), ("quantiles", (2,))],
)
def test_the_last_axis_is_that_of_a_prediction(kind, entries):
    model, data = forest_samples.averaged(kind), pd.DataFrame(forest_samples.TRAINING)
    assert ftree.shap_values(model, data).shape == (forest_samples.ROWS, 4, *entries)
    assert ftree.shap_values(model, data[:0]).shape == (0, 4, *entries)
    assert np.shape(ftree.shap_base(model)) == entries


def test_several_targets_with_classes_have_an_array_each():
    model = forest_samples.fitted("two labels")
    values = ftree.shap_values(model, forest_samples.TRAINING)
    assert [own.shape for own in values] == [
        (forest_samples.ROWS, 4, 3),
        (forest_samples.ROWS, 4, 2),
    ]
    assert [own.shape for own in ftree.shap_base(model)] == [(3,), (2,)]


def test_a_surrogates_work_is_credited_to_the_feature_that_it_stands_in_for():
    by_z = ftree.Surrogates([ftree.ThresholdSurrogate("z", 0)], otherwise=None)
    low, high = Leaf(Summary(3, 0.0)), Leaf(Summary(1, 8.0))
    tree = Tree(ThresholdSplit("x", 0, low, high, Summary(4, 3.0), by_z))
    values = ftree.shap_values(tree, {"x": [None] * 3, "z": [-1, 1, None]})
    assert ftree.shap_base(tree) == 2
    assert_allclose(values, [[-2, 0], [6, 0], [1, 0]])


def test_a_value_that_is_shared_out_earns_nothing():
    values = ftree.shap_values(handmade.WEATHER, {"sky": ["sun"], "wind": [None]})
    assert values[0, 0].all()
    assert_allclose(values[0, 1], 0, atol=1e-15)


def test_lines_are_refused_by_name():
    model = forest_samples.fitted("lines")
    with pytest.raises(ValueError, match=r"lines in 'x'.*objectives\.linear"):
        ftree.shap_values(model, forest_samples.TRAINING)
    with pytest.raises(ValueError, match="lines in 'x'"):
        ftree.shap_base(model.trees[0])
    with pytest.raises(TypeError, match="a Tree or a Forest"):
        ftree.shap_values(ftree.cart(), forest_samples.TRAINING)


def test_an_unseen_level_may_be_refused_or_left_unexplained():
    rows = {"sky": ["hail", "sun"], "wind": [1, 1]}
    with pytest.raises(ValueError, match="hail"):
        ftree.shap_values(handmade.WEATHER, rows, unseen="error")
    values = ftree.shap_values(handmade.WEATHER, rows, unseen="abstain")
    assert [None in row for row in values] == [True, False]


def all_high(features, share, offset=0.0):
    """Return a chain that adds 1 to the offset if every feature is above 0, as a `share` is."""
    node, weight = Leaf(Summary(1, offset + 1)), 1.0
    for i in reversed(range(features)):
        low, weight = Leaf(Summary(weight / share - weight, offset)), weight / share
        node = ThresholdSplit(f"x{i}", 0, low, node, Summary(weight, offset), 0)
    return Tree(node)


@pytest.mark.parametrize("offset", [0, 1e12])
@pytest.mark.parametrize(("features", "share"), [(60, 0.5), (400, 0.99), (1000, 0.5)])
def test_a_long_path_of_equal_features_divides_its_answer_equally(features, share, offset):
    values = ftree.shap_values(all_high(features, share, offset), np.ones((1, features)))
    assert_allclose(values, (1 - share**features) / features, rtol=1e-9)


def test_no_depth_overflows_the_stack():
    assert_adds_up(handmade.chain(5000), {"x": [0, 2500, 4999, 5000, None]}, tolerance=1e-11)


def test_neither_threads_nor_batches_nor_blocks_change_a_digit(monkeypatch):
    forest, data = forest_samples.fitted("fractional"), forest_samples.TRAINING
    whole = ftree.shap_values(forest, data, n_jobs=1)
    monkeypatch.setattr(threads, "PIECE", 1)
    monkeypatch.setattr(shapley, "_BATCH", 1)
    monkeypatch.setattr(shapley, "_TOGETHER", 7)
    assert np.array_equal(ftree.shap_values(forest, data, n_jobs=3), whole)
