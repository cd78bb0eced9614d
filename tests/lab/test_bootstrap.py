from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from sklearn.datasets import load_iris

import ftree
from ftree import lab

X, Y = load_iris(return_X_y=True)


def by_hand(y, recipe, samples):
    """Return trees grown on copies of the drawn rows, and each row's answers while left out."""
    trees, answers = [], [[] for _ in y]
    for i in range(samples):
        rows = np.random.default_rng((0, i)).integers(len(y), size=len(y))
        trees.append(ftree.fit(X[rows], y[rows], recipe))
        for row, answer in enumerate(ftree.predict(trees[-1], X)):
            answers[row] += [answer] * (row not in rows)
    return trees, [some for some in answers if len(some) > 1]


def test_the_shares_thresholds_and_agreement_are_those_of_the_bootstrap_trees():
    recipe = ftree.cart(max_depth=3)
    found, (trees, answers) = lab.stability(X, Y, recipe, samples=12), by_hand(Y, recipe, 12)
    roots = Counter(tree.root.feature for tree in trees)
    assert found.root == {f"x{i}": roots[f"x{i}"] / 12 for i in range(4)}
    for name, share in found.used.items():
        splits = [[n for _, n in ftree.walk(t) if n.children and n.feature == name] for t in trees]
        assert share == sum(map(bool, splits)) / 12
        heaviest = [max(some, key=lambda n: n.summary.weight).threshold for some in splits if some]
        assert found.thresholds.get(name, ()) == tuple(heaviest)
    agree = [np.mean([a == b for a, b in combinations(some, 2)]) for some in answers]
    assert found.agreement == pytest.approx(np.mean(agree))
    assert found.agreement < 1


def test_for_regression_agreement_is_the_variance_that_the_trees_share():
    y, recipe = Y + np.random.default_rng(0).normal(size=150), ftree.cart(max_depth=2)
    _, answers = by_hand(y, recipe, 12)
    within = np.mean([np.var(some, ddof=1) for some in answers])
    total = np.mean([np.mean(np.square(some)) for some in answers])
    total -= np.mean([np.mean(some) for some in answers]) ** 2
    assert lab.stability(X, y, recipe, samples=12).agreement == pytest.approx(1 - within / total)


def test_the_seed_alone_decides_the_result():
    first, again, other = (lab.stability(X, Y, ftree.c45(), samples=4, seed=s) for s in (0, 0, 1))
    assert first == again != other


def test_trees_that_never_split_and_nominal_columns_print():
    data = {"shop": list("abab") * 10, "y": list("nyny") * 10}
    assert str(lab.stability(data, "y", samples=3)).split()[-3:] == ["shop", "100%", "100%"]
    assert lab.stability(data, "y", ftree.cart(max_depth=0), samples=3).used == {"shop": 0}
    assert lab.stability({"x": [1], "y": ["n"]}, "y", ftree.cart(), samples=2).agreement is None


def test_too_few_samples_are_refused():
    with pytest.raises(ValueError, match="samples must be a whole number of at least 2"):
        lab.stability(X, Y, samples=1)


def test_groups_are_drawn_whole():
    rows, recipe = np.arange(150).repeat(3), ftree.cart(max_depth=2)
    grouped = lab.stability(X[rows], Y[rows], recipe, samples=5, groups=rows)
    assert str(grouped) == str(lab.stability(X, Y, recipe, samples=5))
