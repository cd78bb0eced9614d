"""The saved form of a tree or a forest: versioned JSON, one node a line. See tree.schema.json."""

import base64
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import attrs

from ftree.conventions import collector_paused
from ftree.saving import fields, strict_json
from ftree.saving.built_in import check_built_in
from ftree.saving.fields import check_fields, located, where_they_apply
from ftree.saving.nodes import find_misfit, link_nodes, node_records
from ftree.tree import Feature, Forest, Model, Node, ObjectiveRecord, Schema, Tree, trees_of
from ftree.tree.flat import joint_census, needed_features
from ftree.tree.forest import Bagging, saved_forest
from ftree.tree.model import USUAL, questions_in
from ftree.tree.nodes import preorder
from ftree.tree.schema import Census, LevelOrder

VERSION = 2
"""Format 1 is this one without the optional fields and the kind "ordered", so it reads as is."""


def to_json(tree: Model) -> str:
    """Return a whole tree or forest as strict JSON, from which `from_json` makes an equal one.

    The text holds data only. Some of it comes from the training rows: the levels of the columns
    that are tested, the two values next to each threshold, and each node's counts or mean.

    Args:
        tree: A `Tree` or a `Forest`.
    """
    for own in trees_of(tree):
        with located("cannot save what could not be loaded"):
            check_built_in(own, enumerate(preorder(own.root)), "nodes")
    nodes = [_one_a_line(node_records(own)) for own in trees_of(tree)]
    row_weight = tree.schema.census.row_weight
    texts = {
        "format": '"ftree"',
        "version": str(VERSION),
        "targets": strict_json.dumps(tree.schema.targets),
        "classes": strict_json.dumps(tree.classes),
        "costs": strict_json.dumps(tree.schema.costs),
        **({} if tree.objective == USUAL else {"objective": _objective_text(tree.objective)}),
        **({} if row_weight == 1 else {"row_weight": strict_json.dumps(row_weight)}),
        "features": _one_a_line(_feature_records(tree)),
    }
    if isinstance(tree, Forest):
        texts |= {"forest": _forest_text(tree), "nodes": f"[{', '.join(nodes)}]"}
    else:
        (texts["nodes"],) = nodes
    return "{\n" + _object_body(texts, ",\n") + "\n}\n"


def from_json(text: str) -> Any:
    """Return the `Tree` or `Forest` that `to_json` wrote. No code from the text runs.

    Args:
        text: The JSON itself, from this version of ftree or an earlier one. `load` reads a file.

    Raises:
        ValueError: If the text is not a saved model. The message says where the fault is.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, got {reprlib.repr(text)}; load reads a file")
    with located("cannot read the JSON as a tree"):
        return parse(text)


@collector_paused()
def parse(text: str) -> Model:
    """Do the work of `from_json`, leaving the caller to name the source in an error."""
    document = strict_json.loads(text.removeprefix("\ufeff"), fields.REPEATED)
    _check_format(document)
    check_fields(document, fields.DOCUMENT)
    schema = _schema(document)
    with located("'objective'"):
        objective = _objective(document["objective"]) if "objective" in document else USUAL
    if "forest" in document:
        return _forest(document, schema, objective)
    nodes = link_nodes(document["nodes"], "nodes")
    return _tree(nodes, document["classes"], schema, objective, "nodes")


def _one_a_line(records: Iterable[Any]) -> str:
    return "[" + ",".join(f"\n  {strict_json.dumps(record)}" for record in records) + "\n]"


def _object_body(texts: dict[str, str], separator: str = ", ") -> str:
    return separator.join(f'"{name}": {text}' for name, text in texts.items())


def _objective_text(objective: ObjectiveRecord) -> str:
    record = attrs.asdict(objective, recurse=False)
    record |= {"settings": dict(objective.settings), "constants": objective.constants.pairs()}
    return strict_json.dumps(where_they_apply(record))


def _objective(record: dict[str, Any]) -> ObjectiveRecord:
    objective = ObjectiveRecord(**check_fields(record, fields.OBJECTIVE))
    hash(objective)  # refuses an object among the settings
    return objective


def _feature_records(model: Model) -> Iterator[dict[str, Any]]:
    census = joint_census(trees_of(model))
    orders = defaultdict(list)
    for name, weight, levels in census.by_frequency:
        codes = model.schema.by_name[name].codes
        positions = [codes[level] for level in levels if level in codes]
        orders[name].append({"weight": weight, "positions": positions})
    for feature in model.schema.features:
        record = attrs.asdict(feature, filter=lambda _, value: value is not None)
        facts = {"complete": feature.name in census.complete, "by_frequency": orders[feature.name]}
        yield record | where_they_apply(facts)


def _schema(document: dict[str, Any]) -> Schema:
    features, complete, by_frequency = [], set(), []
    for i, record in enumerate(document["features"]):
        with located(f"features[{i}]"):
            own = check_fields(record, fields.FEATURE).keys() - fields.CENSUS.keys()
            features.append(feature := Feature(**{name: record[name] for name in own}))
            if record.get("complete"):
                complete.add(feature.name)
            with located("'by_frequency'"):
                by_frequency += [_level_order(o, feature) for o in record.get("by_frequency", ())]
    census = Census(frozenset(complete), tuple(by_frequency), document.get("row_weight", 1.0))
    return Schema(features, document["targets"], document["costs"], census=census)


def _level_order(record: Any, feature: Feature) -> LevelOrder:
    positions = check_fields(record, fields.LEVEL_ORDER)["positions"]
    in_range = all(type(i) is int and 0 <= i < len(feature.levels) for i in positions)
    if not in_range or len(set(positions)) < len(positions):
        raise ValueError(
            f"'positions' must be distinct places in 'levels', got {reprlib.repr(positions)}"
        )
    return LevelOrder(feature.name, record["weight"], tuple(feature.levels[i] for i in positions))


def _check_format(document: Any) -> None:
    if not isinstance(document, dict) or document.get("format") != "ftree":
        raise ValueError('it has no "format": "ftree", so it is not what save writes')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f'"version" must be a whole number from 1, got {reprlib.repr(version)}')
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, newer than the version {VERSION} that this "
            "ftree reads; upgrade ftree"
        )


def _tree(
    nodes: dict[int, Node], classes: Any, schema: Schema, objective: ObjectiveRecord, where: str
) -> Tree:
    try:
        tree = Tree(nodes[0], classes, schema, objective=objective)
    except (TypeError, ValueError):
        find_misfit(nodes, classes, schema, objective, where)
        raise
    check_built_in(tree, nodes.items(), where)
    return tree


def _forest_text(forest: Forest) -> str:
    texts = {}
    if any(untested := list(map(_untested, forest.trees))):
        texts["untested"] = strict_json.dumps(untested)
    if bagging := forest.bagging:
        seen = _one_a_line(base64.b64encode(bits).decode() for bits in bagging.seen)
        own = {"rows": str(bagging.rows), "checksum": str(bagging.checksum), "seen": seen}
        texts["bagging"] = "{" + _object_body(own) + "}"
    return "{" + _object_body(texts) + "}"


def _untested(tree: Tree) -> list[str]:
    """Name the features whose levels a tree holds without need, as one built by hand may."""
    needed = needed_features(tree)
    return [f.name for i, f in enumerate(tree.schema.features) if f.levels and i not in needed]


def _forest(document: dict[str, Any], schema: Schema, objective: ObjectiveRecord) -> Forest:
    if not (count := len(document["nodes"])):
        raise ValueError("a forest's 'nodes' must hold a list for each tree, got none")
    with located("'forest'"):
        record = check_fields(document["forest"], fields.FOREST)
        bagging = _bagging(record["bagging"], count) if "bagging" in record else None
        untested = record.get("untested", [[]] * count)
        _check_untested(untested, count, schema)
    levelled = frozenset(feature.name for feature in schema.features if feature.levels)
    schema_with, trees = cache(schema.with_levels_only_for), []
    for i, records in enumerate(document["nodes"]):
        nodes = link_nodes(records, where := f"nodes[{i}]")
        names = [*untested[i], *(question.feature for question in questions_in(nodes[0]))]
        own = schema_with(levelled.intersection(names))
        trees.append(_tree(nodes, document["classes"], own, objective, where))
    return saved_forest(trees, bagging)


def _check_untested(untested: list[Any], trees: int, schema: Schema) -> None:
    def are_features(names: Any) -> bool:
        return isinstance(names, list) and all(
            isinstance(name, str) and name in schema.by_name for name in names
        )

    if len(untested) != trees or not all(map(are_features, untested)):
        raise ValueError(
            f"'untested' must hold a list of features' names for each of the {trees:,} trees, "
            f"got {reprlib.repr(untested)}"
        )


def _bagging(record: dict[str, Any], trees: int) -> Bagging:
    texts, seen = check_fields(record, fields.BAGGING)["seen"], []
    if len(texts) != trees:
        raise ValueError(f"'seen' has {len(texts):,} entries, but 'nodes' has {trees:,} trees")
    for i, text in enumerate(texts):
        with located(f"seen[{i}] must be text in base64"):
            seen.append(base64.b64decode(text, validate=True))
    return Bagging(record["rows"], record["checksum"], tuple(seen))
