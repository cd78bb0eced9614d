"""Pruning by the risks alone, against every possible subtree and against scikit-learn."""

import itertools

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes
from sklearn.tree import DecisionTreeRegressor

import ftree
from ftree import prune
from ftree.lab.strategies import trees
from ftree.tree import flatten
from tests.oracle import leaves_and_risk, prunings
from tests.prune.specimens import small_trees


@st.composite
def with_any_risks(draw):
    """Risks may be negative or 0, and a split may raise them."""
    tree = draw(trees(splits=(0, 6), task="regression", targets=1))
    flat = flatten(tree)
    summaries = [attrs.evolve(n.summary, risk=draw(st.integers(-12, 12))) for n in flat.nodes]
    return attrs.evolve(tree, root=flat.with_summaries(summaries))


def every_subtree(tree):
    """Return the (risk, leaves) of each."""

    def combine(node, children):
        splits = (
            tuple(map(sum, zip(*choice, strict=True))) for choice in itertools.product(*children)
        )
        return {(node.summary.risk, 1), *(splits if children else ())}

    return ftree.fold(tree, combine)


def risk_and_leaves(tree):
    return sum(n.summary.risk for _, n in ftree.walk(tree) if not n.children), tree.n_leaves


@given(with_any_risks(), st.sampled_from([0, 0.125, 0.25, 0.5, 1, 4]))
def test_cost_complexity_equals_brute_force(tree, cp):
    alpha = cp * (abs(tree.root.summary.risk) or 1)
    best = min(every_subtree(tree), key=lambda found: (found[0] + alpha * found[1], found[1]))
    assert risk_and_leaves(prune.cost_complexity(cp)(tree)) == best


@given(with_any_risks())
def test_the_path_lists_what_pruning_gives(tree):
    for step in prune.cost_complexity_path(tree):
        assert risk_and_leaves(prune.cost_complexity(step.cp)(tree)) == pytest.approx(
            (step.risk, step.leaves)
        )


@given(with_any_risks(), st.integers(1, 6))
def test_to_size_equals_brute_force(tree, size):
    found = risk_and_leaves(prune.to_size(size)(tree))
    best = min(subtree for subtree in every_subtree(tree) if subtree[1] <= size)
    assert found == (best if tree.n_leaves > size else risk_and_leaves(tree))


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


def test_the_regression_path_is_scikit_learns():
    x, y = load_diabetes(return_X_y=True)
    theirs = DecisionTreeRegressor(max_depth=3).cost_complexity_pruning_path(x, y).ccp_alphas
    path = prune.cost_complexity_path(ftree.fit(x, y, ftree.cart(max_depth=3)))
    assert [step.cp * y.var() for step in path] == pytest.approx(theirs)
