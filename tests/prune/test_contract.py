import pickle

import numpy as np
import pytest
import toolz
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import prune
from ftree.lab.strategies import tables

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


def test_pruners_compose_and_share_untouched_subtrees(cancer):
    tree = ftree.fit(*cancer, ftree.cart())
    before, same = dict(ftree.walk(tree)), 0
    pruned = toolz.pipe(tree, prune.collapse(), prune.to_size(tree.n_leaves - 1))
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
    with pytest.raises(ValueError, match=r"folds must be at most 3"):
        ftree.fit([[1], [2], [3]], list("aab"), ftree.cart(prune=prune.cross_validated(4)))
    with pytest.raises(ValueError, match=r"folds must be at most 3"):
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
