import itertools

import numpy as np
import pytest
from sklearn.datasets import load_diabetes

import ftree
from ftree import prune
from ftree.data.folds import deal_folds
from ftree.grow import frontier, holding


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
    sorts, presort = [], holding.presort
    for module in holding, frontier:
        monkeypatch.setattr(module, "presort", lambda *given: sorts.append(1) or presort(*given))
    ftree.fit(*cancer, ftree.id3(prune=prune.cross_validated()))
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


def test_held_out_rows_count_with_the_recipes_class_weights():
    rng = np.random.default_rng(0)
    x, held = rng.normal(size=(2, 300, 2))
    y, truth = (rows[:, 0] + rng.normal(size=300) > 1 for rows in (x, held))
    by_class = ftree.cart(class_weights={True: 5}, prune=prune.reduced_error(held, truth))
    by_row = ftree.cart(prune=prune.reduced_error(held, truth, weights=1 + 4 * truth))
    assert ftree.fit(x, y, by_class) == ftree.fit(x, y, by_row, weights=1 + 4 * y)
