"""A tree's tests as the attributes of ONNX's TreeEnsemble operator.

Runtimes misread some ensembles that the standard allows, so these keep to a form that all read:
- onnx's `ReferenceEvaluator` ends a set at a 0, so levels are numbered from 1. It also deals out
  the sets in preorder, true side first, so the tests are listed in that order.
- onnxruntime 1.21 and 1.22 take a root for a leaf if its two sides have the same number, even
  where one is a test and the other a leaf. With the leaves in preorder too, they never do.
- They also misread a tree that has nothing but sets, so each starts with a threshold.
"""

from collections import defaultdict
from typing import Any, NamedTuple, assert_never

import numpy as np

from ftree.tree import Cut, FlatTree, Grouping, Leaf, Surrogates, Tree, flatten

FIRST_LEVEL = 1

_AT_MOST, _MEMBER = 0, 6  # TreeEnsemble's BRANCH_LEQ and BRANCH_MEMBER


class _Place(NamedTuple):
    """A node of the flat tree, and how many of its groups have been ruled out."""

    node: int
    tried: int = 0


class _Test(NamedTuple):
    """A binary test of a threshold, or of a set if it has `members`."""

    column: int
    if_true: _Place
    if_false: _Place
    threshold: float = 0.0
    members: tuple[int, ...] = ()
    missing_is_true: bool = False


def ensemble_of(tree: Tree) -> dict[str, Any]:
    """Return the attributes of a TreeEnsemble whose answer is a leaf's number in the flat tree.

    Its input has a column for each feature, and then one for each split on a `Linear`.
    """
    if not tree.schema.features:
        raise ValueError("an ONNX tree needs a feature to take as input, got none; use to_python")
    flat = flatten(tree)
    columns = flat.column.tolist()
    for column, node in enumerate(flat.linears, start=len(tree.schema.features)):
        columns[node] = column
    root = _Place(0)
    tests: list[_Test] = []
    leaves: list[int] = []
    numbers: dict[_Place, int] = {}  # among the tests, or among the leaves
    last = _Place(len(flat.nodes) - 1, tried=1)  # a second copy of a leaf, which no row reaches
    tests.append(_Test(0, root, last, np.inf, missing_is_true=True))
    pending = [last, root]
    while pending:
        place = pending.pop()
        if (test := _test_at(place, flat, columns)) is None:
            numbers[place] = len(leaves)
            leaves.append(place.node)
        else:
            numbers[place] = len(tests)
            tests.append(test)
            pending += test.if_false, test.if_true
    links: defaultdict[str, list[int]] = defaultdict(list)
    for test in tests:
        for side, place in ("true", test.if_true), ("false", test.if_false):
            links[f"nodes_{side}leafs"].append(int(isinstance(flat.nodes[place.node], Leaf)))
            links[f"nodes_{side}nodeids"].append(numbers[place])
    members = [code for test in tests if test.members for code in (*test.members, np.nan)]
    return {
        **links,
        **({"membership_values": np.array(members, np.float64)} if members else {}),
        "nodes_featureids": [test.column for test in tests],
        "nodes_modes": np.array([_MEMBER if t.members else _AT_MOST for t in tests], np.uint8),
        "nodes_splits": np.array([test.threshold for test in tests], np.float64),
        "nodes_missing_value_tracks_true": [int(test.missing_is_true) for test in tests],
        "leaf_targetids": [0] * len(leaves),
        "leaf_weights": np.array(leaves, np.float64),
        "n_targets": 1,
        "tree_roots": [0],
    }


def _test_at(place: _Place, flat: FlatTree, columns: list[int]) -> _Test | None:
    """Return the test that a row meets at a place, or None at a leaf."""
    node, children = flat.nodes[place.node], flat.children[place.node]
    if isinstance(node, Leaf):
        return None
    if not isinstance(node.missing, int):
        how = "by surrogates" if isinstance(node.missing, Surrogates) else "fractionally"
        raise ValueError(
            f"ONNX sends a missing value down one branch, but the split on {node.feature!r} "
            f"routes it {how}; export route_missing_one_way(tree), "
            'or fit with missing="best_side"'
        )
    column = columns[place.node]
    match question := node.question:
        case Cut(threshold=threshold):
            left, right = map(_Place, children)
            return _Test(column, left, right, threshold, missing_is_true=node.missing == 0)
        case Grouping(feature):
            # What is in no other group falls through to the child that takes missing values.
            asked = place.tried if place.tried < node.missing else place.tried + 1
            is_last = place.tried == len(children) - 2
            rest = (
                _Place(children[node.missing]) if is_last else _Place(place.node, place.tried + 1)
            )
            codes = flat.schema.by_name[feature].codes
            members = tuple(FIRST_LEVEL + codes[level] for level in question.groups[asked])
            return _Test(column, _Place(children[asked]), rest, members=members)
        case _:
            assert_never(question)
