"""What follows from summaries that were written or changed by hand, and what does not."""

import pickle

import attrs
import numpy as np
import pytest

import ftree
from ftree import Leaf, Summary, ThresholdSplit, Tree, prune
from ftree.tree.forest import saved_forest


def stump(root, left, right):
    return ThresholdSplit("x", 2.5, Leaf(left), Leaf(right), root)


NUMBERS = stump(Summary(4, 15), Summary(2, 10), Summary(2, 20))
LABELS = stump(Summary(9, "a", (5, 4)), Summary(5, "a", (4, 1)), Summary(4, "b", (1, 3)))
ROWS = {"x": [1, 2, 3, 4], "y": [10.0, 10.0, 19.0, 21.0]}


@pytest.mark.parametrize(
    "use", [prune.collapse(), prune.to_size(1), prune.cost_complexity(0.01), ftree.importances]
)
def test_a_regression_with_no_risks_is_refused_by_what_needs_them(use):
    tree = Tree(NUMBERS)
    again = Tree(pickle.loads(pickle.dumps(tree.root)))
    for same in tree, again, ftree.from_json(ftree.to_json(tree)):
        with pytest.raises(ValueError, match="give each Summary its risk"):
            use(same)


def test_risks_are_known_once_given_or_refitted():
    given = Tree(stump(Summary(4, 15, risk=102), Summary(2, 10, risk=0), Summary(2, 20, risk=2)))
    refitted = attrs.evolve(ftree.refit(Tree(NUMBERS), ROWS))
    for tree in given, refitted:
        assert prune.collapse()(tree).n_leaves == 2
        assert ftree.importances(tree) == {"x": 1}


def test_a_graft_with_no_risk_makes_the_risks_unknown():
    fitted = ftree.fit(ROWS, "y", ftree.cart(max_depth=1), task="regression")
    assert not ftree.replace_at(fitted, [1], Leaf(Summary(2, 25))).objective.has_risks
    assert ftree.replace_at(fitted, [1], Leaf(Summary(2, 25, risk=3))).objective.has_risks


def test_risks_follow_from_counts_and_costs():
    tree = Tree(LABELS, ["a", "b"])
    assert [node.summary.risk for _, node in ftree.walk(tree)] == [4, 1, 1]
    assert prune.collapse()(tree).n_leaves == 2
    costly = Tree(LABELS, ["a", "b"], attrs.evolve(tree.schema, costs=((0, 2), (1.5, 0))))
    assert [node.summary.risk for _, node in ftree.walk(costly)] == [6, 1.5, 2]


def test_a_forest_refuses_labels_that_it_would_ignore():
    x, y = {"x": np.arange(30)}, np.arange(30) // 10
    with pytest.raises(ValueError, match="would ignore the labels"):
        ftree.fit(x, y, ftree.forest(ftree.cart(leaf=lambda rows: 2), trees=3))
    tree = Tree(LABELS, ["a", "b"])
    relabelled = ftree.replace_at(tree, [0], Leaf(Summary(5, "b", (4, 1))))
    with pytest.raises(ValueError, match=r"gave trees\[1\]"):
        ftree.Forest([tree, relabelled])


def test_a_forest_takes_either_label_of_a_tie():
    tied = Tree(Leaf(Summary(2, "b", (1, 1))), ["a", "b"])
    assert ftree.Forest([tied]).trees == (tied,)


def test_a_saved_forest_opens_whatever_its_labels():
    tree = ftree.from_json(ftree.to_json(Tree(LABELS, ["a", "b"])).replace('e": "b"', 'e": "a"'))
    forest = ftree.from_json(ftree.to_json(saved_forest([tree], None)))
    assert forest.trees[0].root.right.summary.value == "a"
    assert ftree.predict(forest, {"x": [4]}).tolist() == ["b"]
