import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from sklearn import metrics
from sklearn.datasets import load_diabetes, load_wine
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import ftree
from ftree import Feature, Surrogates, ThresholdSurrogate, criteria, inspection
from ftree.lab.strategies import trees
from ftree.sklearn import from_sklearn
from tests.handmade import branch, bushy, chain, cut, every_feature, leaf, stump, tree_of
from tests.probes import probed, rows_of

unseen_levels = pytest.mark.filterwarnings("ignore:levels unseen")

WEATHER = tree_of(
    branch(
        "sky",
        [("rain",), ("sun", "haze")],
        [leaf(0, 2), cut("wind", 5, leaf(4, 1), leaf(0, 1))],
    ),
    Feature("sky", "nominal", ("fog", "haze", "rain", "sun")),
    Feature("wind"),
)


@unseen_levels
@given(probed(trees()))
def test_an_explanation_agrees_with_predict_apply_and_the_picture(case):
    tree, data = case
    leaves = [path for path, node in ftree.walk(tree) if not node.children]
    for row in rows_of(data)[:6]:
        found = ftree.explain(tree, row)
        assert found.prediction == ftree.predict_one(tree, row)
        if tree.classes:
            expected = np.hstack(ftree.predict_proba(tree, [row])).ravel()
            assert np.hstack(found.probabilities).tolist() == expected.tolist()
        reached = leaves[ftree.apply(tree, [row])[0]]
        assert reached[: len(found.path)] == found.path
        assert reached == found.path or any(step.branch is None for step in found.steps)
        assert str(found).replace("\n", "").isprintable()
    assert ftree.to_svg(tree, highlight=found.path).startswith("<svg")


@given(probed(trees(task="regression", targets=1)))
def test_the_steps_account_for_the_whole_prediction(case):
    tree, data = case
    for row in rows_of(data)[:6]:
        found, nodes, total = ftree.explain(tree, row), [tree.root], 0
        for step in found.steps:
            split = nodes[step.depth]
            nodes[step.depth + 1 :] = [
                split if step.branch is None else split.children[step.branch]
            ]
            if step.branch is None or not nodes[-1].children:
                total += step.share * nodes[-1].summary.value
        assert not found.steps or total == pytest.approx(found.prediction)


def test_an_explanation_prints_the_path_beside_the_values():
    found = ftree.explain(WEATHER, {"sky": "sun", "wind": 3})
    assert str(found).splitlines() == [
        "y → a (80%)",
        "  sky in {sun, haze}: it is sun",
        "  wind <= 5: it is 3 → a (4 of 5)",
    ]
    assert found.path == (1, 0)
    assert found.steps[1] == inspection.Step(1, "wind", 3, "known", 0)
    assert len({found, ftree.explain(WEATHER, ["sun", 3.0])}) == 1


@pytest.mark.parametrize(
    ("sky", "status", "words"),
    [
        (None, "missing", "missing"),
        ("hail", "unseen", "it is hail, unseen in training"),
        ("fog", "ungrouped", "it is fog, which no branch lists"),
    ],
)
def test_an_explanation_marks_what_a_split_could_not_place(sky, status, words):
    found = ftree.explain(WEATHER, {"sky": sky, "wind": 9})
    assert [(s.value, s.status, s.share) for s in found.steps] == [
        (sky, status, 0.25),
        (sky, status, 0.75),
        (9, "known", 0.75),
    ]
    assert f"  sky = rain: {words}, so 25% goes here → b (2)" in str(found).splitlines()


def test_an_explanation_names_the_surrogate_or_says_that_the_row_stopped():
    route = Surrogates([ThresholdSurrogate("z", 7, 1, 0)], None)
    tree = tree_of(cut("x", 1, leaf(2, 0), leaf(0, 1), route))
    placed, stopped = (ftree.explain(tree, {"x": None, "z": z}) for z in (3, None))
    assert (placed.steps[0].surrogate, placed.path, stopped.path) == ("z", (1,), ())
    assert "x > 1: missing, so by the surrogate z <= 7: it is 3 → b (1)" in str(placed)
    assert "x: missing, so it stops here → a (2 of 3)" in str(stopped)


def test_a_rounded_threshold_never_contradicts_the_value_beside_it():
    tree = stump(1.234567891, neighbours=(1, 2))
    assert "x <= 1.234: it is 1 " in str(ftree.explain(tree, [1]))
    assert "x > 1.234567891: it is 1.2346 " in str(ftree.explain(tree, [1.2346]))


def test_a_date_is_explained_as_a_date():
    row = {"色泽": "青绿", "size": 0.2, "picked": dt.date(2024, 3, 1), "ripe": True}
    assert "it is 2024-03-01 →" in str(ftree.explain(every_feature(), row))


def test_a_row_may_come_from_a_data_frame():
    data = {"wind": [3, 9], "sky": ["sun", "rain"]}
    for row in pd.DataFrame(data).iloc[0], pd.DataFrame(data).head(1), pl.DataFrame(data)[0]:
        assert ftree.explain(WEATHER, row).path == (1, 0)
    with pytest.raises(ValueError, match="one row, got a table of 2"):
        ftree.explain(WEATHER, pd.DataFrame(data))


def test_a_long_explanation_is_folded_in_print_only():
    deep, shared = ftree.explain(chain(5000), [5000]), ftree.explain(bushy(500), [None] * 20)
    assert (len(deep.path), len(shared.steps)) == (5000, 998)
    assert len(str(deep).splitlines()) == len(str(shared).splitlines()) == 102
    assert "… 4,900 more steps" in str(deep)


@unseen_levels
@given(probed(trees(routes=["child"])))
def test_apply_gives_the_rule_that_answers(case):
    tree, data = case
    rules = ftree.rules(tree)
    answers = [ftree.predict_one(tree, row) for row in rows_of(data)]
    assert [rules[i].value for i in ftree.apply(tree, data)] == answers


def test_apply_follows_the_heaviest_branch_and_can_abstain():
    rows = [["rain", 0], ["sun", 9], [None, None], ["hail", 9]]
    assert ftree.apply(WEATHER, rows, unseen="abstain").tolist() == [0, 2, 1, None]
    assert ftree.apply(tree_of(leaf(1, 1), Feature("x")), [[1], [2]]).tolist() == [0, 0]


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize(
    ("model", "load", "impurity"),
    [
        (DecisionTreeClassifier(), load_wine, criteria.gini),
        (DecisionTreeClassifier(criterion="entropy"), load_wine, criteria.entropy),
        (DecisionTreeRegressor(max_depth=6), load_diabetes, criteria.gini),
    ],
)
def test_importances_are_scikit_learns_on_the_same_tree(model, load, impurity, outputs):
    data, y = load(return_X_y=True)
    y, weights = y if outputs == 1 else np.column_stack([y, y[::-1] % 2]), 1 + np.arange(len(y)) % 3
    model.fit(data, y, weights)
    tree = ftree.refit(from_sklearn(model), data, y, weights=weights)  # with ftree's own summaries
    found = ftree.importances(tree, impurity)
    assert list(found.values()) == pytest.approx(model.feature_importances_, abs=1e-9)


@given(trees())
def test_importances_are_shares_of_the_features_that_split(tree):
    found = ftree.importances(tree)
    used = {node.feature for _, node in ftree.walk(tree) if node.children}
    assert list(found) == [feature.name for feature in tree.schema.features]
    assert all(share >= 0 if name in used else share == 0 for name, share in found.items())
    assert round(sum(found.values()), 9) in (0, 1)


def test_a_tree_without_splits_has_no_important_feature():
    assert ftree.importances(tree_of(leaf(1, 1), Feature("x"))) == {"x": 0}
    assert ftree.importances(chain(5000)) == {"x": 1}


def test_classification_scores_are_scikit_learns():
    data, y = load_wine(return_X_y=True)
    tree, weights = ftree.fit(data, y, ftree.cart(max_depth=1)), np.arange(len(y)) % 4 * 1.5
    found, answers = ftree.evaluate(tree, data, y, weights=weights), ftree.predict(tree, data)
    assert found.accuracy == pytest.approx(
        metrics.accuracy_score(y, answers, sample_weight=weights)
    )
    expected = metrics.confusion_matrix(y, answers, sample_weight=weights)
    assert np.array_equal(found.confusion, expected)


def test_regression_scores_are_scikit_learns_for_each_target():
    data, y = load_diabetes(return_X_y=True)
    both, weights = np.column_stack([y, np.log(y)]), 1 + np.arange(len(y)) % 4
    tree = ftree.fit(data, both, ftree.cart(max_depth=2))
    found, answers = ftree.evaluate(tree, data, both, weights=weights), ftree.predict(tree, data)
    for name, metric in [
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("r2", metrics.r2_score),
    ]:
        expected = metric(both, answers, sample_weight=weights, multioutput="raw_values")
        assert [getattr(scores, name) for scores in found] == pytest.approx(expected)
    assert [line[:8] for line in str(found).splitlines()] == ["y0: RMSE", "y1: RMSE"]


def test_a_constant_target_has_a_finite_r2():
    tree = ftree.fit([[0], [1]], [0.1, 0.3])
    exact = ftree.fit([[0], [1]], [0.1, 0.1])
    assert [ftree.evaluate(t, [[1]] * 3, [0.1] * 3).r2 for t in (tree, exact)] == [0, 1]


def test_a_class_never_seen_in_training_counts_as_an_error():
    data = {"sky": ["rain", "sun", "sun"], "wind": [1, 1, 1], "y": ["b", "a", "好\x1b"]}
    found = ftree.evaluate(WEATHER, data)
    assert (found.classes, found.confusion[2]) == (("a", "b", "好\x1b"), (1, 0, 0))
    assert str(found).splitlines() == [
        "y: accuracy 0.6667 (2 of 3 rows)",
        "true \\ predicted  a  b  好\\x1b",
        "a                 1  0       0",
        "b                 0  1       0",
        "好\\x1b            1  0       0",
    ]


def test_each_of_several_class_targets_is_scored_with_its_own_classes():
    data = {"x": [1, 2, 3], "p": ["a", "b", "c"], "q": [True, False, False]}
    tree = ftree.fit(data, ["p", "q"], ftree.cart())
    p, q = ftree.evaluate(tree, data | {"p": ["a", "z", "c"], "q": [True, True, False]})
    assert (p.outcomes[-1], q.confusion) == (("z", "b", 1), ((1, 0), (1, 1)))


def test_many_classes_print_as_the_commonest_errors():
    data = {"x": range(40), "y": [f"c{i:02}" for i in range(40)]}
    lines = str(ftree.evaluate(ftree.fit(data, "y", ftree.cart(max_depth=0)), data)).splitlines()
    assert (lines[2].split(), lines[-1].split()) == (
        ["c01", "→", "c00", "1"],
        ["…", "24", "more", "24"],
    )
    assert len(str(ftree.evaluate(ftree.fit(data, "y", ftree.cart()), data)).splitlines()) == 1


def test_evaluating_without_the_target_names_the_column():
    with pytest.raises(ValueError, match="needs the column 'y'"):
        ftree.evaluate(WEATHER, {"sky": ["sun"], "wind": [1]})


def test_a_row_may_be_a_slice_of_an_array():
    x = np.array([[1.0, 5], [2, 5], [3, 6]])
    tree = ftree.fit(x, list("abb"), ftree.cart())
    assert ftree.explain(tree, x[1:2]) == ftree.explain(tree, x[1])


def test_a_gain_stands_for_its_impurity_in_importances():
    tree = ftree.fit(*ftree.datasets.weather(), ftree.id3())
    by_entropy = ftree.importances(tree, ftree.criteria.entropy)
    assert ftree.importances(tree, ftree.criteria.information_gain) == by_entropy
    assert by_entropy != ftree.importances(tree)
