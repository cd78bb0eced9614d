"""A tree as a Python module: the code of `standalone`, then the tree as flat tables."""

from pathlib import Path
from typing import Any

from ftree.conventions import TIE
from ftree.display.wording import per_target
from ftree.tree import (
    Leaf,
    Node,
    Split,
    ThresholdSplit,
    ThresholdSurrogate,
    Tree,
    preorder,
)
from ftree.tree.model import tested_features, tests_of
from ftree.tree.queries import child_positions, estimates, last_resort, shares
from ftree.tree.routes import Surrogate


def to_python(tree: Tree) -> str:
    """Return the source of a module, without dependencies, whose `predict(row)` equals ftree's.

    It has `predict_proba(row)` too. A row is as for `predict_one`. The source is ASCII, so any
    encoding of the file will do.
    """
    tested = tested_features(tree).values()
    features = {f.name: f.levels if f.is_categorical else f.kind for f in tested}
    zoned = {f.name: f.zoned for f in tested if f.zoned is not None}
    nodes = zip(preorder(tree.root), child_positions(tree.root), estimates(tree), strict=True)
    records = [
        (
            per_target(node.summary),
            estimate,
            [_test(test, children) for test in tests_of(node)],
            _fallback(node, children),
        )
        for node, children, estimate in nodes
    ]
    lines = [
        Path(__file__).with_name("standalone.py").read_text("ascii"),
        "",
        f"TIE = {TIE}",
        f"COLUMNS = {[feature.name for feature in tree.schema.features]!a}",
        f"TARGETS = {tree.schema.targets!a}",
        f"ZONED = {zoned!a}",
        f"FEATURES = {features!a}",
        f"CLASSES = {tree.classes_by_target!a}",
        f"COSTS = {tree.schema.costs!a}",
        "NODES = [",
        *(f"    {record!a},  # {i}" for i, record in enumerate(records)),
        "]\n",
    ]
    return "\n".join(lines)


def _test(test: Split | Surrogate, children: list[int]) -> tuple[Any, ...]:
    if isinstance(test, ThresholdSplit):
        return test.feature, test.threshold, *children
    if isinstance(test, ThresholdSurrogate):
        return test.feature, test.threshold, children[test.below], children[test.above]
    homes = zip(test.groups, children, strict=True)
    return test.feature, {level: child for group, child in homes for level in group}


def _fallback(node: Node, children: list[int]) -> int | dict[int, float] | None:
    if isinstance(node, Leaf):
        return None
    route = last_resort(node)
    if route == "fractional":
        return {child: share for child, share in zip(children, shares(node), strict=True) if share}
    return None if route is None else children[route]
