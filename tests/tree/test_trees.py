"""Trees as values."""

import copy
import inspect
import pickle
import tracemalloc

import attrs
import numpy as np
import pytest

import ftree
from ftree import Leaf, NominalSplit, Summary, ThresholdSplit, Tree, prune
from tests.handmade import cut, leaf, stump, tree_of

NO, YES = Leaf(Summary(3, "no", (3, 0))), Leaf(Summary(2, "yes", (0, 2)))
BOTH = Summary(5, "no", (3, 2), risk=2)
SPLIT = ThresholdSplit("x", 1.5, NO, YES, BOTH)


def chain(depth, last=YES):
    for i in range(depth):
        last = ThresholdSplit("x", -i, NO, last, BOTH)
    return Tree(last, ("no", "yes"))


def test_a_tree_built_by_hand_predicts_matches_and_evolves():
    tree = Tree(NominalSplit("hue", [["red"], ["blue"]], [SPLIT, YES], BOTH), ["no", "yes"])
    assert ftree.predict(tree, {"hue": ["red", "blue"], "x": [0, 0]}).tolist() == ["no", "yes"]
    assert [path for path, _ in ftree.walk(tree)] == [(), (0,), (0, 0), (0, 1), (1,)]
    match tree.root:
        case NominalSplit("hue", _, (ThresholdSplit(threshold=found), Leaf())):
            assert attrs.evolve(SPLIT, threshold=2) != SPLIT == attrs.evolve(SPLIT, threshold=found)
        case _:
            pytest.fail("no match")
    assert eval(repr(tree), dict(inspect.getmembers(ftree))) == tree
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        SPLIT.threshold = 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Summary(-1, "no"), "at least 0"),
        (lambda: Leaf("no"), "must be a Summary"),
        (lambda: ThresholdSplit("x", float("nan"), NO, YES, BOTH), "got nan"),
        (lambda: ThresholdSplit(0, 1, NO, YES, BOTH), "name as text"),
        (lambda: ThresholdSplit("x", 1, NO, None, BOTH), "must be nodes"),
        (lambda: ThresholdSplit("x", 1, NO, YES, BOTH, missing=2), "child from 0 to 1"),
        (lambda: NominalSplit("x", ["a", "b"], [NO, YES], BOTH), "a tuple of levels for each"),
        (lambda: NominalSplit("x", [["a"], ["a"]], [NO, YES], BOTH), "more than once"),
        (lambda: NominalSplit("x", [["a"]], [NO, YES], BOTH), "a group for each"),
        (lambda: NominalSplit("x", [["a"], []], [NO, YES], BOTH), "empty group"),
        (lambda: Tree(SPLIT), "pass classes="),
        (lambda: Tree(SPLIT, ["no", "yes", "maybe"]), "a count for each"),
        (lambda: Tree(SPLIT, ["no", "yes"], ftree.Schema([])), "not in the schema"),
    ],
)
def test_a_malformed_value_is_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_a_route_may_be_a_numpy_integer():
    assert attrs.evolve(SPLIT, missing=np.int64(1)) == attrs.evolve(SPLIT, missing=1)


def test_walk_refuses_what_is_no_tree():
    with pytest.raises(TypeError, match="must be a Tree"):
        list(ftree.walk(ftree.cart()))


def test_value_semantics_hold_at_depth_5000():
    tree = chain(5000)
    twins = chain(5000), copy.deepcopy(tree), pickle.loads(pickle.dumps(tree))
    assert {tree, *twins, ftree.from_json(ftree.to_json(tree))} == {tree}
    assert tree != chain(5000, last=NO)
    assert len(repr(tree)) < 1000
    assert "hidden" in str(tree)
    assert max(len(path) for path, _ in ftree.walk(tree)) == 5000
    assert ftree.predict_one(tree, [1]) == ftree.predict(tree, [[1]])[0] == "yes"


def test_a_tree_2999_deep_grows_and_prunes():
    x, y = np.arange(3000.0)[:, None], np.arange(3000) % 2
    tree = ftree.fit(x, y, ftree.cart())
    assert max(len(path) for path, _ in ftree.walk(tree)) == 2999
    assert (ftree.predict(tree, x) == y).all()
    assert ftree.predict_proba(tree, [[np.nan]]).sum() == 1
    for keeps in prune.collapse(), prune.cost_complexity(0), prune.reduced_error(x, y):
        assert keeps(tree) == tree
    assert prune.to_size(10)(tree).n_leaves <= 10
    assert prune.merge_leaves(2)(tree).n_leaves == 1
    assert prune.error_based()(tree, ftree.training(x, y, ftree.cart())).n_leaves < 10


@pytest.mark.parametrize("neighbours", [(1,), (1, 2, 3), ("1", "2"), 1, (0, float("nan"))])
def test_neighbours_must_be_two_numbers(neighbours):
    with pytest.raises(ValueError, match="neighbours must be two numbers"):
        stump(1.5, neighbours=neighbours)


def test_walking_and_comparing_take_memory_in_proportion_to_the_depth():
    def left_chain(depth, missing):
        node = leaf(1, 0)
        for x in range(depth):
            node = cut("x", x, node, leaf(0, 1), missing)
        return tree_of(node)

    one, other = left_chain(3000, 0), left_chain(3000, 1)
    tracemalloc.start()
    deepest = max(len(path) for path, _ in ftree.walk(one))
    changes = ftree.diff(one, other)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (deepest, len(changes), changes[-1].path) == (3000, 3000, (0,) * 2999)
    assert peak < 3000 * 1500  # all the paths at once would take 12,000 bytes a level
