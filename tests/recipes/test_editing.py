import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

import ftree
from ftree import Feature, Leaf, Summary, ThresholdSplit, criteria
from ftree.lab.strategies import tables, trees
from tests.handmade import branch, chain, cut, leaf, stump, tree_of

X, Y = load_iris(return_X_y=True)
IRIS = ftree.fit(X, Y, ftree.cart(max_depth=3))
POLICIES = st.sampled_from(["fractional", "surrogate", "best_side"])
TASKS = st.sampled_from(["classification", "regression"])


def any_path(data, tree):
    return data.draw(st.sampled_from([path for path, _ in ftree.walk(tree)]))


def assert_adds_up(tree):
    for _, node in ftree.walk(tree):
        whole, parts = node.summary, [child.summary for child in node.children]
        if parts:
            assert whole.weight == pytest.approx(sum(part.weight for part in parts))
        if parts and tree.classes:
            assert np.hstack(whole.counts) == pytest.approx(sum(np.hstack(p.counts) for p in parts))
        elif parts:
            total = sum(np.multiply(part.value, part.weight) for part in parts)
            assert np.multiply(whole.value, whole.weight) == pytest.approx(total, abs=1e-6)


@given(trees(), st.data())
def test_putting_a_node_back_changes_nothing(tree, data):
    path = any_path(data, tree)
    node = ftree.node_at(tree, path)
    assert node is dict(ftree.walk(tree))[path]
    assert ftree.replace_at(tree, path, node).root is tree.root


@given(trees(), st.data())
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


@settings(max_examples=25)
@given(trees(), trees())
def test_a_diff_is_empty_just_when_the_trees_are_equal(one, other):
    assert str(ftree.diff(one, ftree.from_json(ftree.to_json(one)))) == "no differences"
    forward, back = ftree.diff(one, other), ftree.diff(other, one)
    assert bool(forward) == (one != other)
    assert [(c.path, c.before) for c in forward] == [(c.path, c.after) for c in back]
    assert str(forward).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("other", "lines"),
    [
        (stump(2), ["() threshold: x <= 1 ⇒ x <= 2"]),
        (stump(1, missing=1), ["() missing: fractional ⇒ x > 1"]),
        (stump(1, kind="date"), ["() schema: 'x': number ⇒ 'x': date"]),
        (ftree.collapse_at(stump(1), ()), ["() test: x <= 1 (2 leaves) ⇒ leaf a (2 of 3)"]),
        (
            ftree.replace_at(stump(1), (1,), leaf(1, 0)),
            ["() summary: a (2 of 3) ⇒ a (3)", "(1,) value: b (1) ⇒ a (1)"],
        ),
    ],
)
def test_a_diff_prints_a_line_for_each_change(other, lines):
    assert str(ftree.diff(stump(1), other)).splitlines() == lines


def test_a_diff_shows_a_change_too_small_for_the_usual_digits():
    one, other = (stump(at, neighbours=(1, 2)) for at in (1.5000000001, 1.5000000002))
    assert str(ftree.diff(one, other)) == "() threshold: 1.5000000001 ⇒ 1.5000000002"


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


def test_a_recipe_in_the_place_of_the_target_is_refused_with_the_remedy():
    data, target = ftree.datasets.weather()
    with pytest.raises(TypeError, match="pass it as recipe="):
        ftree.regrow(ftree.fit(data, target, ftree.id3()), (1,), data, ftree.c45())
