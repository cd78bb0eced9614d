from functools import partial
from statistics import NormalDist

import attrs
import numpy as np
import pytest

import ftree
from ftree import prune
from ftree.kernels import raising
from ftree.kernels.pessimism import extra_errors
from ftree.tree.nodes import preorder, with_children
from tests.oracle import shape

Z = NormalDist().inv_cdf(0.75)


@pytest.mark.parametrize(
    ("weight", "errors", "estimate"),
    [(6, 0, 1.237797), (1, 0, 0.75), (16, 1, 2.475715), (2.5, 0.5, 1.503868), (0, 0, 0)],
)
def test_estimated_errors_are_j48s(weight, errors, estimate):
    extra = extra_errors(weight, errors, 0.25, Z)
    assert errors + extra == pytest.approx(estimate, abs=1e-6)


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
    visits, count = [], raising._count
    monkeypatch.setattr(raising, "_work", raising._work.__wrapped__)  # as Python, to be watched
    monkeypatch.setattr(raising, "_count", lambda *given: visits.append(1) or count(*given))
    x = np.arange(200)
    tree = ftree.fit({"x": x}, x % 2, ftree.cart(prune=prune.error_based()), weights=x * 0 + 10)
    assert tree.n_leaves == 200
    assert len(visits) < 10 * 200


def noisy(seed, rows):
    rng = np.random.default_rng(seed)
    data = {"a": rng.normal(size=rows).round(1), "b": rng.integers(0, 5, rows) * 1.0}
    data["c"] = rng.choice(list("pqrstu"), rows)
    y = (data["a"] > 0) ^ (data["c"] < "r") ^ (rng.random(rows) < 0.25)
    data["b"][rng.random(rows) < 0.1 * (seed % 2)] = np.nan
    return data, y.astype(int), rng.uniform(0.5, 2, rows)


def dealt(split, data, weight):
    """Return every row's weight in each child."""
    values = data[split.feature].tolist()
    branch = np.array([split.question.branch(v) if v == v else None for v in values])
    known = np.array([weight * (branch == child) for child in range(len(split.children))])
    shares = known.sum(1) / known.sum() if known.any() else np.full(len(known), 1 / len(known))
    return known + np.outer(shares, weight - known.sum(0))


def estimate(node, data, y, weight):
    if node and node.children:
        each = zip(node.children, dealt(node, data, weight), strict=True)
        return sum(estimate(child, data, y, own) for child, own in each)
    errors = weight.sum() - np.bincount(y, weight).max()
    return errors + extra_errors(weight.sum(), errors, 0.25, Z)


def slowly_pruned(node, data, y, weight):
    if not node.children:
        return node
    weights = dealt(node, data, weight)
    children = [
        slowly_pruned(c, data, y, own) for c, own in zip(node.children, weights, strict=True)
    ]
    node, heaviest = with_children(node, children), children[::-1][weights.sum(1)[::-1].argmax()]
    as_leaf, as_tree, as_branch = (estimate(n, data, y, weight) for n in (None, node, heaviest))
    if as_leaf <= min(as_tree, as_branch) + 0.1:
        return ftree.Leaf(node.summary)
    return slowly_pruned(heaviest, data, y, weight) if as_branch <= as_tree + 0.1 else node


def described(tree):
    return [(node, getattr(node, "neighbours", None)) for node in preorder(tree.root)]


@pytest.mark.parametrize("preset", [ftree.c45, ftree.cart])
@pytest.mark.parametrize(("seed", "rows"), list(enumerate([20, 30, *[200] * 6])))
def test_raising_agrees_with_the_plain_recursion(preset, seed, rows, monkeypatch):
    monkeypatch.setattr(raising, "_STINT", 500)
    data, y, weight = noisy(seed, rows)
    fit = partial(ftree.fit, data, y, weights=weight, task="classification")
    collapsed = fit(preset(missing="fractional", prune=prune.collapse()))
    expected = attrs.evolve(collapsed, root=slowly_pruned(collapsed.root, data, y, weight))
    expected = ftree.refit(expected, data, y, weights=weight)
    found = fit(preset(missing="fractional", prune=prune.error_based()))
    assert described(found) == described(expected)


@pytest.mark.parametrize("pruner", [prune.error_based(), prune.to_size(20), prune.collapse()])
def test_pruning_builds_no_node_and_shares_those_that_are_built(pruner):
    data, y, _ = noisy(1, 300)
    recipe = ftree.c45(prune=None, task="classification")
    tree, training = ftree.fit(data, y, recipe), ftree.training(data, y, recipe)
    from_arrays = pruner(tree, training)
    assert from_arrays.n_leaves < tree.n_leaves
    assert not tree.as_grown.is_built
    assert not from_arrays.as_grown.is_built
    built = set(map(id, preorder(tree.root)))
    from_nodes = pruner(tree, training)
    assert from_nodes == from_arrays
    assert described(from_nodes) == described(from_arrays)
    assert built & set(map(id, preorder(from_nodes.root)))
