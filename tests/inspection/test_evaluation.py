import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_diabetes, load_wine

import ftree
from tests.forest_samples import KINDS, ROWS, data_of, fitted, recipe_of
from tests.handmade import WEATHER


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
    assert str(found).splitlines()[:5] == [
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
    assert (lines[2].split(), lines[17].split()) == (
        ["c01", "→", "c00", "1"],
        ["…", "24", "more", "24"],
    )
    assert "→" not in str(ftree.evaluate(ftree.fit(data, "y", ftree.cart()), data))


def test_evaluating_without_the_target_names_the_column():
    with pytest.raises(ValueError, match="needs the column 'y'"):
        ftree.evaluate(WEATHER, {"sky": ["sun"], "wind": [1]})


@pytest.mark.parametrize("kind", KINDS)
def test_a_forest_of_any_objective_is_scored_out_of_bag_and_other_rows_are_refused(kind):
    forest, (data, _), recipe = fitted(kind), data_of(kind), recipe_of(kind)
    scores = ftree.evaluate(forest, data, recipe=recipe, out_of_bag=True)
    unseen = ~np.all([forest.bagging.seen_by(i) for i in range(4)], 0)
    for own in scores if isinstance(scores, tuple) else [scores]:
        assert own.weight == unseen.sum()
        assert np.isfinite(own.loss)
    backwards = {name: cells[::-1] for name, cells in data.items()}
    with pytest.raises(ValueError, match="rows that the forest was fitted on"):
        ftree.evaluate(forest, backwards, recipe=recipe, out_of_bag=True)
    with pytest.raises(TypeError, match="needs a Forest"):
        ftree.evaluate(forest.trees[0], data, recipe=KINDS[kind][1], out_of_bag=True)


@pytest.mark.parametrize("role", ["weights", "counts"])
def test_scores_out_of_bag_are_those_of_its_answers(role):
    data, target = data_of("means")
    amounts = np.arange(ROWS) % 4  # so that some rows are left out
    forest = ftree.fit(data, target, ftree.forest(trees=5), **{role: amounts})
    errors = ftree.out_of_bag(forest, data) - data[target]
    known = ~np.isnan(errors)
    scores = ftree.evaluate(forest, data, out_of_bag=True, **{role: amounts})
    assert scores.mae == pytest.approx(np.average(abs(errors[known]), weights=amounts[known]))


def test_coverage_is_the_share_of_rows_at_or_below_each_quantile():
    band = ftree.cart(objective=ftree.objectives.quantiles([0.1, 0.9]), max_depth=0)
    tree = ftree.fit({"x": range(20)}, range(20), band)  # from 1 to 17
    rows = {"x": [0] * 4, "y": [1, 5, 17, 30]}
    assert ftree.evaluate(tree, rows, weights=[1, 1, 2, 4]).coverage == (0.125, 0.5)
    assert str(ftree.evaluate(tree, rows)).startswith("y: coverage 0.25 / 0.75, loss ")
