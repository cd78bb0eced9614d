import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import criteria
from ftree.lab.strategies import tables
from tests.editing.specimens import IRIS, X, Y, any_path, assert_adds_up
from tests.handmade import stump

POLICIES = st.sampled_from(["fractional", "surrogate", "best_side"])
TASKS = st.sampled_from(["classification", "regression"])


@given(st.data(), TASKS, st.sampled_from(["surrogate", "best_side"]))
def test_regrowing_a_collapsed_node_restores_it(data, task, missing):
    columns, y = data.draw(tables(task=task, missing=True))
    recipe = ftree.cart(missing=missing, task=task)
    tree = ftree.fit(columns, y, recipe)
    path = any_path(data, tree)
    assert not ftree.diff(
        tree, ftree.regrow(ftree.collapse_at(tree, path), path, columns, y, recipe)
    )


def test_regrowing_uses_every_feature_and_shares_the_other_branch():
    start = ftree.fit(X, Y, ftree.cart(max_depth=1))
    edited = ftree.regrow(start, (1,), X, Y, ftree.cart(max_depth=2))
    assert edited == IRIS
    assert edited.root.left is start.root.left


def test_regrowing_takes_the_fractions_of_rows_that_arrive():
    data = {"x": [0, 0, 0, 9, None], "z": [1, 2, 3, 4, 5], "y": list("aaaba")}
    tree = ftree.fit(data, "y", ftree.id3(max_depth=1))
    tree = ftree.refit(attrs.evolve(tree, root=stump(1).root), data)
    edited = ftree.regrow(tree, (1,), data, recipe=ftree.id3())
    assert [child.summary.counts for child in edited.root.right.children] == [(0, 1), (0.25, 0)]
    assert edited.root.summary == tree.root.summary


def test_regrowing_balances_classes_over_the_whole_table():
    data, y, recipe = X[:120], Y[:120], ftree.cart(class_weights="balanced")
    tree = ftree.fit(data, y, recipe, task="classification")
    assert not ftree.diff(tree, ftree.regrow(tree, (1,), data, y, recipe))
    assert not ftree.diff(tree, ftree.refit(tree, data, y, recipe))


def test_regrowing_learns_new_levels_but_refuses_new_classes():
    tree = ftree.fit({"k": ["p", "r", "r"], "y": [0, 1, 1]}, "y", ftree.cart())
    edited = ftree.regrow(tree, (1,), {"k": ["q", "r"], "y": [0, 1]}, recipe=ftree.cart())
    assert edited.schema.features[0].levels == ("p", "q", "r")
    assert ftree.predict(edited, [["p"], ["q"], ["r"]]).tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="also has 7; first refit"):
        ftree.regrow(tree, (1,), {"k": ["r"], "y": [7]})
    with pytest.raises(TypeError, match="'k' must hold levels like"):
        ftree.regrow(tree, (1,), {"k": [5], "y": [0]})


def test_regrowing_needs_rows_and_a_recipe_for_the_task():
    with pytest.raises(ValueError, match="no row of the data reaches"):
        ftree.regrow(IRIS, (1, 0), X[:50], Y[:50])
    with pytest.raises(ValueError, match="one for classification"):
        ftree.regrow(IRIS, (), X, Y, ftree.cart(criteria.variance_gain))


@given(st.data(), TASKS, POLICIES)
def test_refitting_on_the_training_rows_changes_nothing(data, task, missing):
    columns, y = data.draw(tables(task=task, missing=True))
    tree = ftree.fit(
        columns,
        y,
        ftree.id3(criteria.by_task(criteria.gini_gain, criteria.variance_gain), missing=missing),
        task=task,
    )
    assert not ftree.diff(tree, ftree.refit(tree, columns, y))


def test_refitted_leaves_are_the_means_of_the_other_rows():
    y = X[:, 0] + 0.01
    tree = ftree.fit(X[::2], y[::2], ftree.cart())
    honest, leaves = ftree.refit(tree, X[1::2], y[1::2]), ftree.apply(tree, X[1::2])
    assert_adds_up(honest)
    for i, path in enumerate(path for path, node in ftree.walk(honest) if not node.children):
        parent = ftree.node_at(honest, path[:-1]).summary
        expected = y[1::2][leaves == i].mean() if i in leaves else parent.value
        assert ftree.node_at(honest, path).summary.value == pytest.approx(expected)
    assert {change.aspect for change in ftree.diff(tree, honest)} <= {"value", "summary"}


def test_refitting_sorts_a_new_class_among_the_others():
    edited = ftree.refit(stump(1), {"x": [0, 0, 2], "y": ["aa", "aa", "b"]})
    assert (edited.classes, edited.root.left.summary.counts) == (("a", "aa", "b"), (0, 2, 0))
    costly = ftree.fit([[0], [2]], ["a", "b"], ftree.cart(costs=[[0, 1], [2, 0]]))
    with pytest.raises(ValueError, match="its costs do not cover"):
        ftree.refit(costly, [[0]], ["c"])


def test_a_recipes_leaf_function_reads_the_side_columns_again():
    recipe = ftree.cart(max_depth=1, leaf=lambda rows: rows["dose"].max())
    data = {"x": [0, 0, 1, 1], "dose": [1, 2, 3, 4], "y": [0.5, 0.5, 1.5, 1.5]}
    tree = ftree.fit(data, "y", recipe, ignore="dose")
    edited = ftree.refit(tree, data | {"dose": [5, 6, 8, 7]}, recipe=recipe)
    assert ftree.predict(edited, [[0], [1]]).tolist() == [6, 8]


def test_a_recipe_in_the_place_of_the_target_is_refused_with_the_remedy():
    data, target = ftree.datasets.weather()
    with pytest.raises(TypeError, match="pass it as recipe="):
        ftree.regrow(ftree.fit(data, target, ftree.id3()), (1,), data, ftree.c45())
