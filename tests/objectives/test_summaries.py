"""Every node's value and risk are the objective's own, however the tree was made."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import criteria, objectives, prune
from ftree.lab.strategies import tables

POLICIES = st.sampled_from(["fractional", "surrogate", "best_side"])
LEVELS = np.array([0.25, 0.75])


def shares(rows):
    return np.bincount(rows.y, rows.weight, len(rows.table.classes[0])) / rows.weight.sum()


OWN_MEAN = ftree.Objective(
    estimate=lambda rows: np.average(rows.y, weights=rows.weight),
    loss=lambda mean, rows: (rows.y - mean) ** 2,
)
OWN_CLASSES = ftree.Objective(
    estimate=shares,
    loss=lambda shares, rows: rows.y != shares.argmax(),
    statistics=lambda rows: np.eye(len(rows.table.classes[0]))[rows.y],
)


def pinball(value, y):
    miss = y[:, None] - value
    return np.maximum(LEVELS * miss, (LEVELS - 1) * miss).sum(1)


def given_to_truth(tree, columns, y):
    return ftree.predict_proba(tree, columns)[np.arange(len(y)), list(map(tree.classes.index, y))]


# The settings, the task, and each row's loss under what the tree predicts for it.
CASES = {
    "labels": ({}, "classification", lambda t, c, y: ftree.predict(t, c) != y),
    "log loss": (
        {"objective": objectives.probabilities()},
        "classification",
        lambda t, c, y: -np.log(given_to_truth(t, c, y)),
    ),
    "brier": (
        {"objective": objectives.probabilities("brier")},
        "classification",
        lambda t, c, y: (ftree.predict_proba(t, c) ** 2).sum(1) - 2 * given_to_truth(t, c, y) + 1,
    ),
    "means": ({}, "regression", lambda t, c, y: (y - ftree.predict(t, c)) ** 2),
    "own": ({"objective": OWN_MEAN}, "regression", lambda t, c, y: (y - ftree.predict(t, c)) ** 2),
    "medians": (
        {"criterion": criteria.absolute_error},
        "regression",
        lambda t, c, y: np.abs(y - ftree.predict(t, c)),
    ),
    "quantiles": (
        {"objective": objectives.quantiles(LEVELS)},
        "regression",
        lambda t, c, y: pinball(ftree.predict(t, c), y),
    ),
}


def weights_for(data, rows):
    return np.array(
        data.draw(st.lists(st.sampled_from([1, 1, 2, 3.5]), min_size=rows, max_size=rows))
    )


@pytest.mark.parametrize("case", CASES)
@given(st.data(), st.sampled_from([None, prune.shrink(3)]))
def test_a_node_s_risk_is_the_weighted_loss_of_its_rows(case, data, pruner):
    settings, task, losses = CASES[case]
    columns, y = data.draw(tables(rows=(2, 16), task=task, missing=True))
    y, weights = np.array(y), weights_for(data, len(y))
    recipe = ftree.cart(max_depth=3, prune=pruner, **settings)
    tree = ftree.fit(columns, y, recipe, weights=weights, task=task)
    for path, node in ftree.walk(tree):
        cut = ftree.collapse_at(tree, path)
        leaves = [at for at, leaf in ftree.walk(cut) if not leaf.children]
        here = ftree.apply(cut, columns) == leaves.index(path)
        expected = (weights * losses(cut, columns, y))[here].sum()
        assert node.summary.risk == pytest.approx(expected, abs=1e-8)
    found = ftree.evaluate(tree, columns, y, recipe, weights=weights).loss
    assert found == pytest.approx(np.average(losses(tree, columns, y), weights=weights), abs=1e-8)


def questions_and_risks(tree):
    nodes = [node for _, node in ftree.walk(tree)]
    return [node.questions for node in nodes], [node.summary.risk for node in nodes]


@pytest.mark.parametrize(
    ("own", "task"), [(OWN_MEAN, "regression"), (OWN_CLASSES, "classification")]
)
@given(st.data(), POLICIES, st.sampled_from([None, prune.cross_validated(2)]))
def test_a_copy_of_a_built_in_objective_gives_its_tree_and_its_path(
    own, task, data, missing, pruner
):
    columns, y = data.draw(tables(task=task, missing=True))
    options = {"weights": weights_for(data, len(y)), "task": task}
    ours, theirs = (
        ftree.fit(
            columns, y, ftree.cart(objective=objective, missing=missing, prune=pruner), **options
        )
        for objective in (own, None)
    )
    (our_tests, our_risks), (their_tests, their_risks) = map(questions_and_risks, (ours, theirs))
    assert our_tests == their_tests
    assert our_risks == pytest.approx(their_risks, abs=1e-8)
    estimates = (ftree.predict_proba if theirs.classes else ftree.predict)(theirs, columns)
    np.testing.assert_allclose(ftree.predict(ours, columns), estimates, atol=1e-9)
    our_path, their_path = (
        [(s.cp, s.leaves, s.risk) for s in prune.cost_complexity_path(t)] for t in (ours, theirs)
    )
    np.testing.assert_allclose(our_path, their_path, atol=1e-8)


def test_a_built_in_s_functions_serve_in_an_objective_of_one_s_own():
    built_in = objectives.probabilities("brier")
    own = ftree.Objective(built_in.estimate, built_in.loss, criterion=built_in.criterion)
    data, target = ftree.datasets.watermelon()
    ours, theirs = (
        ftree.fit(data, target, ftree.cart(objective=o, max_depth=2)) for o in (own, built_in)
    )
    np.testing.assert_allclose(ftree.predict(ours, data), ftree.predict_proba(theirs, data))
    assert ours.root.summary.risk == pytest.approx(theirs.root.summary.risk)


OUTLIER = {"x": [0] * 5 + [1] * 5, "y": [0, 0, 0, 0, 100, 10, 10, 10, 10, 10]}


def test_a_tree_of_medians_is_pruned_refitted_and_edited_as_one():
    tree = ftree.from_json(
        ftree.to_json(ftree.fit(OUTLIER, "y", ftree.cart(criteria.absolute_error)))
    )
    assert prune.cost_complexity(0)(tree) == tree
    assert ftree.refit(tree, OUTLIER) == tree
    assert ftree.regrow(tree, (), OUTLIER, recipe=ftree.cart()) == tree
    assert ftree.evaluate(tree, OUTLIER).loss == 10
    assert (
        ftree.replace_at(tree, (0,), ftree.Leaf(ftree.Summary(5, 1))).root.summary
        == tree.root.summary
    )
    heavier = ftree.replace_at(tree, (0,), ftree.Leaf(ftree.Summary(7, 1)))
    assert (heavier.root.summary.weight, heavier.root.summary.value) == (12, 10)
    with pytest.raises(ValueError, match=r"losses are not known.*refit"):
        prune.to_size(1)(heavier)
    assert ftree.refit(heavier, OUTLIER) == tree


def test_a_criterion_brings_its_loss_into_any_pipeline():
    stages = ftree.split.pipeline(
        ftree.split.thresholds(criteria.absolute_error), ftree.split.best()
    )
    expected = ftree.fit(OUTLIER, "y", ftree.cart(criteria.absolute_error))
    for leaf in None, criteria.absolute_error.leaf:
        recipe = ftree.Recipe(stages, "best_side", task="regression", leaf=leaf)
        assert ftree.fit(OUTLIER, "y", recipe) == expected


def test_a_poisson_tree_s_risk_is_its_deviance():
    y = np.array([0, 1, 2, 9])
    tree = ftree.fit({"x": range(4)}, y, ftree.cart(criteria.poisson_gain, max_depth=0))
    assert tree.root.summary.risk == pytest.approx(2 * y[1:] @ np.log(y[1:] / 3))


@pytest.mark.parametrize(
    "needs_loss",
    [
        ftree.importances,
        prune.to_size(1),
        prune.collapse(),
        prune.merge_leaves(1),
        prune.cost_complexity_path,
        prune.reduced_error(OUTLIER),
    ],
)
def test_statistics_with_a_leaf_function_have_no_known_loss(needs_loss):
    recipe = ftree.cart(
        task="regression",
        statistics=lambda rows: rows.y[:, None] ** np.arange(3),
        leaf=lambda rows: rows.y.max(),
    )
    tree = ftree.fit(OUTLIER, "y", recipe)
    assert (tree.n_leaves, ftree.evaluate(tree, OUTLIER).loss) == (2, None)
    with pytest.raises(ValueError, match=r"has no known loss.*objective="):
        needs_loss(tree)


def test_log_loss_keeps_a_split_that_changes_no_label():
    x = np.arange(2000) % 2
    y = np.random.default_rng(0).random(2000) < np.where(x, 0.25, 0.02)
    leaves = [
        ftree.fit(
            {"x": x}, y, ftree.cart(objective=objective, prune=prune.cross_validated())
        ).n_leaves
        for objective in (None, objectives.probabilities())
    ]
    assert leaves == [1, 2]
    with pytest.raises(ValueError, match="judged by wrong labels"):
        ftree.fit(
            {"x": x}, y, ftree.cart(objective=objectives.probabilities(), prune=prune.error_based())
        )
