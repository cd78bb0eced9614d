"""A tree's nodes as a list of records, and back."""

import reprlib
from collections.abc import Collection
from typing import Any

import attrs

from ftree.saving import fields
from ftree.saving.fields import check_fields, located, where_they_apply
from ftree.tree import (
    Leaf,
    Node,
    NominalSplit,
    NominalSurrogate,
    ObjectiveRecord,
    Question,
    Schema,
    Summary,
    Surrogates,
    ThresholdSplit,
    ThresholdSurrogate,
    Tree,
    fold,
    with_children,
)
from ftree.tree.routes import Surrogate


def node_records(tree: Tree) -> list[dict[str, Any]]:
    """Return a record for each node, in pre-order."""
    records: list[dict[str, Any]] = []

    def record(node: Node, sizes: list[int]) -> int:
        # Distances, unlike positions, stay the same when another subtree changes.
        distances = [1]
        for size in sizes:
            distances.append(distances[-1] + size)
        records.append(_record(node, distances[:-1]))
        return distances[-1]

    fold(tree, record)
    return records[::-1]


def _record(node: Node, distances: list[int]) -> dict[str, Any]:
    summary = {name: getattr(node.summary, name) for name in fields.LEAF}
    summary["risk"] = float(node.summary.risk)  # one that was left out has a type of its own
    summary = where_they_apply(summary | {"details": node.summary.details.pairs()})
    if isinstance(node, Leaf):
        return summary
    asked = _question_record(node.question, fields.SPLIT_FIELDS)
    route: Any = node.missing
    if isinstance(route, Surrogates):
        tests = [
            _question_record(test, fields.THRESHOLD_SURROGATE | fields.GROUPS)
            for test in route.tests
        ]
        route = {"tests": tests, "otherwise": route.otherwise}
    return {**asked, "missing": route, "children": distances, **summary}


def _question_record(question: Question, saved: Collection[str]) -> dict[str, Any]:
    names = attrs.fields_dict(type(question))
    return {name: getattr(question, name) for name in names if name in saved}


def link_nodes(records: Any, where: str) -> dict[int, Node]:
    """Build the nodes from the last to the first, so that children come before their parents."""
    if not isinstance(records, list):
        raise TypeError(f"{where} must be the list of a tree's nodes, got {reprlib.repr(records)}")
    if not records:
        raise ValueError(f"{where!r} must hold at least the root, got none")
    nodes: dict[int, Node] = {}
    parents: dict[int, int] = {}
    for i, record in reversed(list(enumerate(records))):
        with located(f"{where}[{i}]"):
            check_fields(record, _fields_of_node(record))
            children = []
            for distance in record.get("children", ()):
                _check_child(i, distance, len(records), parents, where)
                parents[i + distance] = i
                children.append(nodes[i + distance])
            nodes[i] = _node(record, children)
    for i in range(1, len(records)):
        if i not in parents:
            raise ValueError(f"{where}[{i}]: it is no node's child, and only the first is the root")
    return nodes


def _fields_of_node(record: Any) -> dict[str, Any]:
    if not isinstance(record, dict) or not record.keys() & {"feature", "children"}:
        return fields.LEAF
    return fields.NOMINAL_SPLIT if "groups" in record else fields.THRESHOLD_SPLIT


def _check_child(
    parent: int, distance: object, count: int, parents: dict[int, int], where: str
) -> None:
    if type(distance) is not int:
        raise TypeError(f"'children' must hold whole numbers, got {reprlib.repr(distance)}")
    child = parent + distance
    if distance < 1:
        raise ValueError(f"a child must come later, or nodes could form a cycle; got {distance}")
    if child >= count:
        raise ValueError(f"its child {where}[{child}] is past the last node, {where}[{count - 1}]")
    if child in parents:
        raise ValueError(f"it shares the child {where}[{child}] with {where}[{parents[child]}]")


def _node(record: dict[str, Any], children: list[Node]) -> Node:
    summary = Summary(**{name: record[name] for name in fields.LEAF if name in record})
    if "feature" not in record:
        return Leaf(summary)
    feature, route = record["feature"], _route(record["missing"])
    if "groups" in record:
        return NominalSplit(feature, record["groups"], children, summary, route)
    if len(children) != 2:
        raise ValueError(f"a split with a threshold needs 2 children, got {len(children)}")
    cut, neighbours, (left, right) = record["threshold"], record["neighbours"], children
    return ThresholdSplit(feature, cut, left, right, summary, route, neighbours=neighbours)


def _route(route: Any) -> Any:
    if isinstance(route, dict):
        check_fields(route, fields.SURROGATES)
        route = Surrogates(map(_surrogate, route["tests"]), route["otherwise"])
    return route


def _surrogate(record: Any) -> Surrogate:
    if isinstance(record, dict) and "groups" in record:
        return NominalSurrogate(**check_fields(record, fields.GROUPS))
    return ThresholdSurrogate(**check_fields(record, fields.THRESHOLD_SURROGATE))


def find_misfit(
    nodes: dict[int, Node], classes: Any, schema: Schema, objective: ObjectiveRecord, where: str
) -> None:
    """Name the first node that does not fit the schema, by making a tree of each on its own."""
    features = {feature.name: feature for feature in schema.features}
    for i in range(len(nodes)):
        node = nodes[i]
        stump = with_children(node, [Leaf(node.summary)] * len(node.children))
        tested = {test.feature for test in node.questions}.union(objective.regressors)
        with located(f"{where}[{i}]" if i else f"{where}[0], 'classes' or 'targets'"):
            Tree(
                stump,
                classes,
                Schema([features[name] for name in tested & features.keys()], schema.targets),
                objective=objective,
            )
