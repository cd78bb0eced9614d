import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import Feature, Leaf, Summary, ThresholdSplit
from ftree.lab.strategies import trees
from tests.editing.specimens import IRIS, X, Y, any_path, assert_adds_up
from tests.handmade import branch, chain, cut, leaf, stump, tree_of


@given(trees(linear=True), st.data())
def test_putting_a_node_back_changes_nothing(tree, data):
    path = any_path(data, tree)
    node = ftree.node_at(tree, path)
    assert node is dict(ftree.walk(tree))[path]
    assert ftree.replace_at(tree, path, node).root is tree.root


@given(trees(linear=True), st.data())
def test_a_replacement_adds_up_and_shares_the_rest(tree, data):
    path, new = any_path(data, tree), ftree.node_at(tree, any_path(data, tree))
    edited = ftree.replace_at(tree, path, new)
    assert ftree.node_at(edited, path) is new
    assert_adds_up(edited)
    for other, node in ftree.walk(tree):
        shorter = min(len(path), len(other))
        if path[:shorter] != other[:shorter] and node.summary.weight:
            assert ftree.node_at(edited, other) is node


@given(trees(splits=(1, 8)), st.data())
def test_collapsing_is_the_only_difference(tree, data):
    path = any_path(data, tree)
    node, edited = ftree.node_at(tree, path), ftree.collapse_at(tree, path)
    assert ftree.node_at(edited, path) == Leaf(node.summary)
    expected = [(path, "test")] if node.children else []
    assert [(change.path, change.aspect) for change in ftree.diff(tree, edited)] == expected


@pytest.mark.parametrize(
    ("y", "recipe"),
    [
        (Y, ftree.cart(max_depth=2)),
        (Y, ftree.cart(max_depth=2, costs=[[0, 1, 1], [9, 0, 1], [1, 5, 0]])),
        (np.column_stack([Y, Y > 1]), ftree.cart(max_depth=2)),
        (X[:, 0] + 0.01, ftree.cart(max_depth=2)),
        (X[:, :2] + 0.01, ftree.cart(max_depth=2)),
    ],
)
def test_ancestors_get_the_summaries_that_their_rows_would_give(y, recipe):
    tree = ftree.fit(X, y, recipe)
    weights = np.where(ftree.apply(tree, X) == tree.n_leaves - 1, 7, 1)
    expected = ftree.refit(tree, X, y, weights=weights)
    assert not ftree.diff(expected, ftree.replace_at(tree, (1, 1), ftree.node_at(expected, (1, 1))))


def test_relabelling_a_leaf_leaves_its_ancestors_alone():
    relabelled = Leaf(attrs.evolve(IRIS.root.left.summary, value=2))
    edited = ftree.replace_at(IRIS, (0,), relabelled)
    assert edited.root.summary is IRIS.root.summary
    assert ftree.predict_one(edited, X[0]) == 2


def test_an_empty_branch_follows_its_parents_new_answer():
    tree = tree_of(branch("k", [("p",), ("q",), ("r",)], [leaf(2, 0), leaf(0, 1), leaf(0, 0)]))
    assert ftree.predict_one(ftree.replace_at(tree, (1,), leaf(0, 5)), ["r"]) == "b"


def test_a_split_built_by_hand_is_made_to_add_up():
    careless = ThresholdSplit("x", 9, leaf(1, 0), leaf(0, 6), Summary(0, "a", (0, 0)))
    edited = ftree.replace_at(stump(1), (1,), careless)
    assert (edited.root.right.summary.counts, edited.root.summary.counts) == ((1, 6), (3, 6))


def test_a_tree_brings_its_features_and_is_matched_by_class():
    graft = ftree.fit({"soil": ["clay", "sand"]}, [2, 1], ftree.cart())
    edited = ftree.replace_at(IRIS, (1,), graft)
    assert edited.schema.features[-1] == Feature("soil", "nominal", ("clay", "sand"))
    assert edited.root.summary.counts == (50, 1, 1)
    assert ftree.predict_one(edited, [*X[-1], "clay"]) == 2


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (leaf(1, 1, 1), "one of the classes"),
        (cut("z", 0, leaf(1, 0), leaf(0, 1)), "'z', which is not in the schema"),
        (tree_of(leaf(1, 1, 1)), "the class 'c'"),
        (ftree.Tree(Leaf(Summary(1, 0.5))), "task"),
        (stump(0, kind="date"), "the kind of 'x'"),
        ("b", "must be a Leaf"),
    ],
)
def test_a_replacement_that_does_not_fit_is_refused(new, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ftree.replace_at(stump(1), (0,), new)


@pytest.mark.parametrize(
    ("path", "error", "message"),
    [
        ((2,), IndexError, "child 2 of the node at depth 0, which has the children 0 to 1"),
        ((-1,), IndexError, "child -1"),
        ((0, 0), IndexError, "at depth 1, which is a leaf"),
        (0, TypeError, "tuple of child positions"),
        (("left",), TypeError, "tuple of child positions"),
    ],
)
def test_a_bad_path_is_a_clear_error(path, error, message):
    for edit in (
        ftree.node_at,
        ftree.collapse_at,
        lambda tree, path: ftree.replace_at(tree, path, IRIS.root),
        lambda tree, path: ftree.regrow(tree, path, X, Y),
    ):
        with pytest.raises(error, match=message):
            edit(IRIS, path)


def test_every_edit_works_5000_deep():
    tree, path = chain(5000), (1,) * 5000
    data = {"x": [0, 5000, 5001], "y": ["a", "a", "b"]}
    assert ftree.collapse_at(tree, path[:-1]).n_leaves == 5000
    edited = ftree.regrow(tree, path, data, recipe=ftree.cart())
    assert (edited.n_leaves, edited.root.summary.weight) == (5002, 5002)
    changes = ftree.diff(tree, edited)
    assert (len(changes), changes[-1].path) == (5001, path)
    assert len(str(changes)) + len(str(changes[-1])) < 10_000
    assert ftree.node_at(ftree.refit(tree, data), path).summary.counts == (1, 1)
