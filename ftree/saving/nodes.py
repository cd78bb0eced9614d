"""A tree's nodes as a list of records, and back."""

from itertools import accumulate
from typing import Any, assert_never

from msgspec.structs import asdict

from ftree.saving import records
from ftree.saving.records import located
from ftree.tree import (
    Leaf,
    Linear,
    MissingRoute,
    Node,
    NominalSplit,
    NominalSurrogate,
    ObjectiveRecord,
    Schema,
    Summary,
    Surrogates,
    ThresholdSplit,
    ThresholdSurrogate,
    Tree,
    columns_of,
    fold,
    with_children,
)
from ftree.tree.details import NO_DETAILS
from ftree.tree.routes import Surrogate


def node_records(tree: Tree) -> list[records.Leaf]:
    """Return a record for each node, in pre-order."""
    found: list[records.Leaf] = []

    def record(node: Node, sizes: list[int]) -> int:
        # Distances, unlike positions, stay the same when another subtree changes.
        *distances, size = accumulate(sizes, initial=1)
        found.append(_record(node, tuple(distances)))
        return size

    fold(tree, record)
    return found[::-1]


def _record(node: Node, distances: Any) -> records.Leaf:
    summary: dict[str, Any] = {
        "weight": node.summary.weight,
        "value": node.summary.value,
        "counts": node.summary.counts,
        "risk": float(node.summary.risk),  # one that was left out has a type of its own
        "shift": node.summary.shift,
        "details": tuple(node.summary.details.pairs()),
    }
    match node:
        case Leaf():
            return records.Leaf(**summary)
        case ThresholdSplit(feature, threshold, neighbours=neighbours):
            route = _route_record(node.missing)
            terms = feature.terms if isinstance(feature, Linear) else ()
            return records.ThresholdSplit(
                str(feature), threshold, neighbours, route, distances, terms, **summary
            )
        case NominalSplit(feature, groups):
            route = _route_record(node.missing)
            return records.NominalSplit(feature, groups, route, distances, **summary)
        case _:
            assert_never(node)


def _route_record(route: MissingRoute) -> records.MissingRoute:
    if not isinstance(route, Surrogates):
        return route
    tests = [
        records.NominalSurrogate(test.feature, test.groups)
        if isinstance(test, NominalSurrogate)
        else records.ThresholdSurrogate(test.feature, test.threshold, test.below, test.above)
        for test in route.tests
    ]
    return records.Surrogates(tests, route.otherwise)


def link_nodes(parsed: list[Any], where: str) -> dict[int, Node]:
    """Build the nodes from the last to the first, so that children come before their parents."""
    nodes: dict[int, Node] = {}
    parents: dict[int, int] = {}
    last = len(parsed) - 1
    for i in range(last, -1, -1):
        with located(f"{where}[{i}]"):
            record = records.read(parsed[i], _kind_of(parsed[i]))
            children = [i + distance for distance in getattr(record, "children", ())]
            for child in children:
                if child > last:
                    raise ValueError(
                        f"its child {where}[{child}] is past the last node, {where}[{last}]"
                    )
                if child in parents:
                    raise ValueError(
                        f"it shares the child {where}[{child}] with {where}[{parents[child]}]"
                    )
                parents[child] = i
            nodes[i] = _node(record, [nodes[child] for child in children])
    for i in range(1, len(parsed)):
        if i not in parents:
            raise ValueError(f"{where}[{i}]: it is no node's child, and only the first is the root")
    return nodes


def _kind_of(parsed: Any) -> type[records.Leaf]:
    if not isinstance(parsed, dict) or not parsed.keys() & {"feature", "children"}:
        return records.Leaf
    return records.NominalSplit if "groups" in parsed else records.ThresholdSplit


def _node(record: records.Leaf, children: list[Node]) -> Node:
    summary = Summary(
        record.weight,
        record.value,
        record.counts,
        record.risk,
        shift=record.shift,
        details=record.details or NO_DETAILS,
    )
    match record:
        case records.ThresholdSplit(feature, cut, neighbours, missing, terms=terms):
            left, right = children
            tested = Linear(terms) if terms else feature
            route = _route(missing)
            return ThresholdSplit(tested, cut, left, right, summary, route, neighbours=neighbours)
        case records.NominalSplit(feature, groups, missing):
            return NominalSplit(feature, groups, children, summary, _route(missing))
        case records.Leaf():
            return Leaf(summary)
        case _:
            assert_never(record)


def _route(record: records.MissingRoute) -> MissingRoute:
    if not isinstance(record, records.Surrogates):
        return record
    with located("missing.tests"):
        return Surrogates(map(_surrogate, record.tests), record.otherwise)


def _surrogate(parsed: Any) -> Surrogate:
    if isinstance(parsed, dict) and "groups" in parsed:
        return NominalSurrogate(**asdict(records.read(parsed, records.NominalSurrogate)))
    return ThresholdSurrogate(**asdict(records.read(parsed, records.ThresholdSurrogate)))


def find_misfit(
    nodes: dict[int, Node], classes: Any, schema: Schema, objective: ObjectiveRecord, where: str
) -> None:
    """Name the first node that does not fit the schema, by making a tree of each on its own."""
    features = {feature.name: feature for feature in schema.features}
    for i in range(len(nodes)):
        node = nodes[i]
        stump = with_children(node, [Leaf(node.summary)] * len(node.children))
        tested = set(objective.regressors).union(*(columns_of(q.feature) for q in node.questions))
        with located(f"{where}[{i}]" if i else f"{where}[0], 'classes' or 'targets'"):
            Tree(
                stump,
                classes,
                Schema([features[name] for name in tested & features.keys()], schema.targets),
                objective=objective,
            )
