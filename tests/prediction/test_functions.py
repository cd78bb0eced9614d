import gc
import pickle
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree.lab.strategies import tables
from ftree.tree import flatten
from tests import oracle

recipes = st.builds(
    lambda preset, missing: preset(missing=missing),
    st.sampled_from([ftree.id3, ftree.c45, ftree.cart]),
    st.sampled_from(["fractional", "surrogate", "best_side"]),
)


def probabilities(node, data, row, inherited=None):
    weight = node.summary.weight
    own = np.array(node.summary.counts) / weight if weight else inherited
    if not node.children:
        return own
    branch = oracle.branch_of(node, data[node.feature][row])
    if branch is None and node.missing == "fractional":
        below = [probabilities(child, data, row, own) for child in node.children]
        return np.average(below, 0, [child.summary.weight for child in node.children])
    if branch is None and isinstance(node.missing, ftree.Surrogates):
        branch = oracle.surrogate_branch(node.missing, data, row)
        branch = node.missing.otherwise if branch is None else branch
    elif branch is None:
        branch = node.missing
    return own if branch is None else probabilities(node.children[branch], data, row, own)


@given(st.data(), tables(missing=True), recipes)
def test_all_ways_to_predict_agree_with_the_oracle(data, table, recipe):
    columns, y = table
    tree = ftree.fit(columns, y, recipe)
    rows = {name: data.draw(st.permutations([*cells, None])) for name, cells in columns.items()}
    found, labels = ftree.predict_proba(tree, rows), ftree.predict(tree, rows)
    assert found.sum(1) == pytest.approx(1)
    for i, cells in enumerate(zip(*rows.values(), strict=True)):
        expected = probabilities(tree.root, rows, i)
        assert found[i] == pytest.approx(expected)
        assert labels[i] == tree.classes[np.argmax(expected > expected.max() - 1e-9)]
        assert ftree.predict_one(tree, cells) == labels[i]
        assert ftree.predict_one(tree, dict(zip(rows, cells, strict=True))) == labels[i]


@given(tables(task="regression"))
def test_apply_numbers_the_leaves_in_preorder(table):
    tree = ftree.fit(*table, ftree.cart(max_depth=3), task="regression")
    means = np.array([node.summary.value for _, node in ftree.walk(tree) if not node.children])
    assert (means[ftree.apply(tree, table[0])] == ftree.predict(tree, table[0])).all()


def test_several_targets_have_one_entry_each():
    data = {"x": [1, 2, 3, 4], "size": list("ssll"), "odd": [True, False, True, False]}
    tree = ftree.fit(data, ["size", "odd"], ftree.id3())
    assert tree.classes == (("l", "s"), (False, True))
    assert tree.root.summary.counts == ((2, 2), (2, 2))
    assert ftree.predict(tree, {"x": [1, 4]}).tolist() == [["s", True], ["l", False]]
    sizes, odds = ftree.predict_proba(tree, {"x": [1, None]})
    assert sizes.tolist() == odds.tolist() == [[0, 1], [0.5, 0.5]]
    assert ftree.predict_one(tree, {"x": 2}) == ("s", False)
    assert ftree.predict_one(tree, {"x": None}) == ("l", False)


@pytest.mark.parametrize("labels", [[10, 2], [True, False], ["a", "b\0"], [2**70, 1], [0.5, 1.5]])
def test_labels_come_back_in_their_own_type(labels):
    tree = ftree.fit([[0], [1]], labels, ftree.id3())
    assert repr(ftree.predict(tree, [[0], [1]]).tolist()) == repr(labels)
    assert repr(ftree.predict_one(tree, [0])) == repr(labels[0])


def test_an_unseen_level_is_missing_refused_or_unanswered():
    tree = ftree.fit({"hue": ["red", "red", "blue"]}, list("aab"), ftree.id3())
    rows = {"hue": ["green", "blue"]}
    with pytest.warns(UserWarning, match="'hue' has 'green'"):
        assert ftree.predict(tree, rows).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="green"):
        ftree.predict_one(tree, {"hue": "green"}, unseen="error")
    assert ftree.predict(tree, rows, unseen="abstain").tolist() == [None, "b"]
    assert ftree.predict_proba(tree, rows, unseen="abstain").tolist() == [[None, None], [0, 1]]


def test_a_single_leaf_answers_any_rows_and_no_rows_get_no_answers():
    leaf = ftree.fit([[1], [1]], [1.5, 2.5], ftree.cart())
    assert ftree.predict(leaf, {"other": [0, 0]}).tolist() == [2, 2]
    tree = ftree.fit([[1], [2]], ["a", "b"], ftree.id3())
    assert ftree.predict_proba(tree, np.empty((0, 1))).shape == (0, 2)


def test_mistakes_are_named():
    tree = ftree.fit([[1], [2]], [1.5, 2.5], ftree.cart())
    with pytest.raises(ValueError, match="regression; use predict"):
        ftree.predict_proba(tree, [[1]])
    with pytest.raises(TypeError, match="must be a Tree"):
        ftree.predict([[1]], tree)
    with pytest.raises(TypeError, match="a row must be"):
        ftree.predict_one(tree, 1)
    with pytest.raises(ValueError, match="1 feature"):
        ftree.predict_one(tree, [1, 2])


def test_a_tree_is_laid_out_once_unseen_and_no_longer_than_it_lives():
    tree = ftree.fit([[1], [2]], ["a", "b"], ftree.cart())
    before = pickle.dumps(tree)
    ftree.predict(tree, [[1]])
    plan = weakref.ref(flatten(tree))
    assert plan() is flatten(tree)
    assert pickle.dumps(tree) == before
    del tree
    gc.collect()
    assert plan() is None
