import itertools
import pickle

import numpy as np
import pytest
import toolz
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.tree import DecisionTreeRegressor

import ftree
from ftree import prune
from ftree.grow import loop
from ftree.lab.strategies import tables
from ftree.prune import pessimistic
from ftree.prune.pessimistic import extra_errors
from ftree.prune.validated import deal_folds
from ftree.recipes import recipe as recipe_module
from tests.oracle import leaves_and_risk, prunings, shape

PRUNERS = [
    prune.error_based(),
    prune.error_based(0.01, subtree_raising=False),
    prune.cost_complexity(cp=0.1),
    prune.cross_validated(),
    prune.cross_validated(2, one_se=True),
    prune.collapse(),
    prune.merge_leaves(0.5),
    prune.to_size(3),
]


@st.composite
def small_trees(draw):
    task = draw(st.sampled_from(["classification", "regression"]))
    multiway = task == "classification" and draw(st.booleans())
    recipe = ftree.id3(max_depth=2) if multiway else ftree.cart(max_depth=4)
    return ftree.fit(*draw(tables(task=task, missing=True)), recipe, task=task)


@pytest.fixture(scope="module")
def cancer():
    return load_breast_cancer(return_X_y=True)


@given(
    tables(missing=True),
    st.sampled_from(PRUNERS),
    st.sampled_from([ftree.id3, ftree.cart]),
    st.sampled_from(["fractional", "surrogate", "best_side"]),
)
def test_pruning_and_raising_add_no_leaf_and_lose_no_row(table, pruner, preset, missing):
    recipe = preset(missing=missing)
    tree = ftree.fit(*table, recipe)
    pruned = pruner(tree, ftree.training(*table, recipe))
    assert pruned.n_leaves <= tree.n_leaves
    assert pruned == ftree.fit(*table, preset(missing=missing, prune=pruner))
    leaves = [node.summary.counts for _, node in ftree.walk(pruned) if not node.children]
    assert np.sum(leaves, 0) == pytest.approx(tree.root.summary.counts)


@given(small_trees(), st.floats(0, 0.6))
def test_cost_complexity_equals_the_oracle(tree, cp):
    alpha = cp * tree.root.summary.risk
    costs = [(risk + alpha * leaves, leaves) for leaves, risk in prunings(tree.root)]
    least = min(costs)[0]
    fewest = min(leaves for cost, leaves in costs if cost <= least * (1 + 1e-10) + 1e-12)
    leaves, risk = leaves_and_risk(prune.cost_complexity(cp)(tree))
    assert risk + alpha * leaves == pytest.approx(least)
    assert leaves == fewest or 0 < alpha < 1e-6


@given(small_trees())
def test_the_path_rises_strictly_through_nested_subtrees(tree):
    path = prune.cost_complexity_path(tree)
    assert (path[0].cp, path[-1].leaves) == (0, 1)
    subtrees = [prune.cost_complexity(step.cp)(tree) for step in path]
    for step, subtree in zip(path, subtrees, strict=True):
        assert leaves_and_risk(subtree) == pytest.approx((step.leaves, step.risk), abs=1e-8)
    assert all(a.cp < b.cp for a, b in itertools.pairwise(path))
    for larger, smaller in itertools.pairwise(subtrees):
        assert dict(ftree.walk(smaller)).keys() < dict(ftree.walk(larger)).keys()


@given(small_trees(), st.integers(1, 8))
def test_to_size_equals_the_oracle(tree, most):
    leaves, risk = leaves_and_risk(prune.to_size(most)(tree))
    assert leaves <= most
    assert risk == pytest.approx(min(r for n, r in prunings(tree.root) if n <= most))


def test_the_regression_path_is_scikit_learns():
    x, y = load_diabetes(return_X_y=True)
    theirs = DecisionTreeRegressor(max_depth=3).cost_complexity_pruning_path(x, y).ccp_alphas
    path = prune.cost_complexity_path(ftree.fit(x, y, ftree.cart(max_depth=3)))
    assert [step.cp * y.var() for step in path] == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("weight", "errors", "estimate"),
    [(6, 0, 1.237797), (1, 0, 0.75), (16, 1, 2.475715), (2.5, 0.5, 1.503868), (0, 0, 0)],
)
def test_estimated_errors_are_j48s(weight, errors, estimate):
    extra = extra_errors(np.array([weight]), np.array([errors]), 0.25)
    assert errors + extra[0] == pytest.approx(estimate, abs=1e-6)


def test_raising_puts_the_largest_branch_in_its_parents_place():
    data = {"noise": [0] * 18 + [1] * 2, "signal": [0, 1] * 10}
    y = data["signal"]
    noise_first = ftree.split.pipeline(
        lambda c: c.where((c.feature == "noise") | (c.depth > 0)), ftree.cart().split
    )
    kept = ftree.fit(data, y, ftree.Recipe(noise_first, prune=prune.error_based(0.25, False)))
    raised = ftree.fit(data, y, ftree.Recipe(noise_first, prune=prune.error_based(0.25)))
    assert kept.root.feature == "noise"
    assert shape(raised) == ("signal", 0.5, (0, 10), (1, 10))


def test_raising_sends_rows_no_further_than_they_change_anything(monkeypatch):
    steps, step_down = [], pessimistic.step_down
    monkeypatch.setattr(pessimistic, "step_down", lambda *a: steps.append(1) or step_down(*a))
    x = np.arange(200)
    tree = ftree.fit({"x": x}, x % 2, ftree.cart(prune=prune.error_based()), weights=x * 0 + 10)
    assert tree.n_leaves == 200
    assert len(steps) < 5 * 200


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [2.0**-330, 2.0**330])
@pytest.mark.parametrize("pruner", [prune.cross_validated(one_se=True), prune.reduced_error()])
def test_held_out_pruning_ignores_the_scale_of_the_target(pruner, scale):
    x, y = load_diabetes(return_X_y=True)
    recipe = ftree.cart(max_depth=4, prune=pruner, task="regression")
    scaled, plain = (ftree.predict(ftree.fit(x, y * s, recipe), x) / s for s in (scale, 1))
    assert scaled == pytest.approx(plain)


def test_cross_validation_equals_fitting_each_fold_afresh(cancer):
    x, y = cancer
    tree, training = ftree.fit(x, y, ftree.cart()), ftree.training(x, y, ftree.cart())
    steps, fold = prune.cross_validated(4).table(tree, training), deal_folds(training.table, 4, 0)
    grown = [ftree.fit(x[fold != k], y[fold != k], ftree.cart()) for k in range(4)]
    for step, after in itertools.pairwise(steps):
        alpha, wrong = np.sqrt(step.cp * after.cp) * tree.root.summary.risk, 0
        for k, other in enumerate(grown):
            cp = alpha * np.mean(fold != k) / other.root.summary.risk
            answers = ftree.predict(prune.cost_complexity(cp)(other), x[fold == k])
            wrong += (answers != y[fold == k]).sum()
        assert step.error == wrong
        assert step.standard_error == pytest.approx(np.sqrt(wrong * (1 - wrong / len(y))))
    best = min(reversed(steps), key=lambda step: step.error)
    within = [step.leaves for step in steps if step.error <= best.error + best.standard_error]
    assert prune.cross_validated(4)(tree, training).n_leaves == best.leaves
    assert prune.cross_validated(4, one_se=True)(tree, training).n_leaves == min(within)


def test_cross_validation_sorts_once(cancer, monkeypatch):
    sorts, presort = [], loop.presort
    for module in loop, recipe_module:
        monkeypatch.setattr(module, "presort", lambda x: sorts.append(1) or presort(x))
    ftree.fit(*cancer, ftree.cart(prune=prune.cross_validated()))
    assert sorts == [1]


@pytest.mark.parametrize("y", ["a", "ab", "aab", "aaaaaaaaaaab"])
@pytest.mark.parametrize("pruner", [prune.cross_validated(), prune.reduced_error()])
def test_tiny_tables_and_rare_classes_break_no_folds(y, pruner):
    tree = ftree.fit({"x": range(len(y))}, list(y), ftree.cart(prune=pruner))
    assert tree.classes == tuple(sorted(set(y)))


def test_reduced_error_finds_the_best_pruning_for_the_held_out_rows(cancer):
    x, y = cancer
    tree = ftree.fit(x[::2], y[::2], ftree.cart())
    pruned = prune.reduced_error(x[1::2], y[1::2])(tree)
    rivals = [prune.to_size(leaves)(tree) for leaves in range(1, tree.n_leaves + 1)]
    errors = [(ftree.predict(t, x[1::2]) != y[1::2]).sum() for t in (pruned, *rivals)]
    assert errors[0] == min(errors) < errors[-1]


def test_merge_leaves_works_up_from_the_bottom():
    tree = ftree.fit({"x": range(8)}, list("aaaabbab"), ftree.id3())
    sizes = [prune.merge_leaves(gain)(tree).n_leaves for gain in (0, 0.99, 1.01)]
    assert sizes == [4, 4, 1]  # the lowest split gains 1 bit, and shields those above


def test_pruners_compose_and_share_untouched_subtrees(cancer):
    tree = ftree.fit(*cancer, ftree.cart())
    pruned = toolz.pipe(tree, prune.collapse(), prune.to_size(tree.n_leaves - 1))
    before, same = dict(ftree.walk(tree)), 0
    for path, node in ftree.walk(pruned):
        assert (node is before[path]) == (node == before[path])
        same += node is before[path] and bool(node.children)
    assert same
    assert prune.collapse()(tree) is tree


@pytest.mark.parametrize("pruner", [*PRUNERS, prune.reduced_error()])
def test_pruners_are_values(pruner):
    assert eval(repr(pruner), vars(prune)) == pruner == pickle.loads(pickle.dumps(pruner))


@pytest.mark.parametrize(
    "pruner", [prune.error_based(), prune.cross_validated(), prune.reduced_error()]
)
def test_a_pruner_says_when_it_needs_the_training_rows(pruner, cancer):
    tree = ftree.fit(*cancer, ftree.cart(max_depth=1))
    with pytest.raises(TypeError, match=r"needs the training rows.*ftree\.training"):
        pruner(tree)
    with pytest.raises(ValueError, match="not the tree's"):
        pruner(tree, ftree.training(cancer[0][:, :2], cancer[1], ftree.cart()))


def test_bad_settings_give_the_allowed_range():
    for confidence in 0, 0.6, float("nan"):
        with pytest.raises(ValueError, match=r"confidence must be a number in \(0, 0.5\]"):
            prune.error_based(confidence)
    with pytest.raises(ValueError, match=r"folds must be a whole number in \[2, 3\]"):
        ftree.fit([[1], [2], [3]], list("aab"), ftree.cart(prune=prune.cross_validated(4)))
    with pytest.raises(ValueError, match=r"folds must be a whole number in \[2, 3\]"):
        ftree.fit([[1], [2], [3]], list("aab"), ftree.cart(prune=prune.reduced_error(folds=4)))
    with pytest.raises(TypeError, match="pass the rows as data"):
        prune.reduced_error(target="y")
    with pytest.raises(ValueError, match="needs classes"):
        ftree.fit([[1], [2]], [0.5, 1.5], ftree.cart(prune=prune.error_based()))
    with pytest.raises(TypeError, match=r"call it, as collapse\(...\)"):
        ftree.cart(prune=prune.collapse)


def test_a_row_named_thrice_counts_thrice_in_regrowing():
    data, y = {"x": [1, 2, 3, 4]}, ["a", "a", "b", "b"]
    grown = ftree.training(data, y, ftree.cart()).regrow([0, 0, 0, 3])
    assert grown == ftree.fit(data, y, ftree.cart(), weights=[3, 0, 0, 1])
