"""The saved form of a tree or a forest: versioned JSON, one node a line. See records.py."""

import reprlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Final

import attrs
from msgspec import UNSET
from msgspec.structs import asdict

from ftree.conventions import collector_paused
from ftree.saving import records, strict_json
from ftree.saving.built_in import check_built_in
from ftree.saving.nodes import find_misfit, link_nodes, node_records
from ftree.saving.records import located, written
from ftree.tree import Feature, Forest, Model, Node, ObjectiveRecord, Schema, Tree, trees_of
from ftree.tree.flat import joint_census, needed_features
from ftree.tree.forest import saved_forest
from ftree.tree.model import USUAL, questions_in
from ftree.tree.nodes import preorder
from ftree.tree.samples import Bagging
from ftree.tree.schema import Census, LevelOrder

VERSION: Final = 2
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
    texts = _field_texts(written(_heading(tree)))
    nodes = [_one_a_line(map(written, node_records(own))) for own in trees_of(tree)]
    if isinstance(tree, Forest):
        texts |= _field_texts({"forest": written(_forest_record(tree))})
        texts["nodes"] = f"[{', '.join(nodes)}]"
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
    parsed = strict_json.loads(text.removeprefix("\ufeff"), records.SHAPES)
    _check_format(parsed)
    if "forest" in parsed:
        return _forest(records.read(parsed, records.ForestFile))
    file = records.read(parsed, records.TreeFile)
    nodes = link_nodes(file.nodes, "nodes")
    return _tree(nodes, file.classes, _schema(file), _objective(file), "nodes")


def _field_texts(fields: dict[str, Any]) -> dict[str, str]:
    """Write each field on one line, but for the long lists, which get a line for each entry."""
    texts = {}
    for name, value in fields.items():
        if name in ("features", "seen"):
            texts[name] = _one_a_line(value)
        elif name in ("forest", "bagging"):
            texts[name] = "{" + _object_body(_field_texts(value), ", ") + "}"
        else:
            texts[name] = strict_json.dumps(value)
    return texts


def _one_a_line(entries: Iterable[Any]) -> str:
    return "[" + ",".join(f"\n  {strict_json.dumps(entry)}" for entry in entries) + "\n]"


def _object_body(texts: dict[str, str], separator: str) -> str:
    return separator.join(f'"{name}": {text}' for name, text in texts.items())


def _heading(model: Model) -> records.Heading:
    row_weight = model.schema.census.row_weight
    return records.Heading(
        format="ftree",
        version=VERSION,
        targets=model.schema.targets,
        classes=model.classes,
        costs=model.schema.costs,
        objective=UNSET if model.objective == USUAL else _objective_record(model.objective),
        row_weight=UNSET if row_weight == 1 else row_weight,
        features=list(_feature_records(model)),
    )


def _objective_record(own: ObjectiveRecord) -> records.Objective:
    constants = tuple(own.constants.pairs())
    return records.Objective(
        own.name, dict(own.settings), own.gives, own.names, own.has_risks, constants
    )


def _objective(file: records.Heading) -> ObjectiveRecord:
    if file.objective is UNSET:
        return USUAL
    with located("objective"):
        objective = ObjectiveRecord(**asdict(file.objective))
        hash(objective)  # refuses an object among the settings
    return objective


def _feature_records(model: Model) -> Iterator[records.Feature]:
    census = joint_census(trees_of(model))
    orders = defaultdict(list)
    for name, weight, levels in census.by_frequency:
        codes = model.schema.by_name[name].codes
        positions = [codes[level] for level in levels if level in codes]
        orders[name].append(records.LevelOrder(weight, positions))
    for feature in model.schema.features:
        yield records.Feature(
            **attrs.asdict(feature, recurse=False),
            complete=feature.name in census.complete,
            by_frequency=tuple(orders[feature.name]),
        )


def _schema(file: records.Heading) -> Schema:
    features = []
    by_frequency = []
    for i, own in enumerate(file.features):
        with located(f"features[{i}]"):
            features.append(
                Feature(own.name, own.kind, own.levels, zoned=own.zoned, read_from=own.read_from)
            )
            by_frequency += [_level_order(order, own) for order in own.by_frequency]
    complete = frozenset(own.name for own in file.features if own.complete)
    census = Census(complete, tuple(by_frequency), file.row_weight or 1.0)
    return Schema(features, file.targets, file.costs, census=census)


def _level_order(order: records.LevelOrder, feature: records.Feature) -> LevelOrder:
    positions = order.positions
    if max(positions, default=-1) >= len(feature.levels) or len(set(positions)) < len(positions):
        raise ValueError(
            f"by_frequency needs distinct positions in 'levels', got {reprlib.repr(positions)}"
        )
    return LevelOrder(feature.name, order.weight, tuple(feature.levels[i] for i in positions))


def _check_format(document: Any) -> None:
    if not isinstance(document, dict) or document.get("format") != "ftree":
        raise ValueError('it has no "format": "ftree", so it is not what save writes')
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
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


def _forest_record(forest: Forest) -> records.Forest:
    untested = list(map(_untested, forest.trees))
    return records.Forest(
        untested if any(untested) else UNSET,
        records.Bagging(b.rows, b.checksum, b.seen) if (b := forest.bagging) else UNSET,
    )


def _untested(tree: Tree) -> list[str]:
    """Name the features whose levels a tree holds without need, as one built by hand may."""
    needed = needed_features(tree)
    return [f.name for i, f in enumerate(tree.schema.features) if f.levels and i not in needed]


def _forest(file: records.ForestFile) -> Forest:
    schema = _schema(file)
    objective = _objective(file)
    count = len(file.nodes)
    with located("forest.bagging"):
        bagging = Bagging(**asdict(file.forest.bagging)) if file.forest.bagging else None
        if bagging and len(bagging.seen) != count:
            raise ValueError(f"'seen' has {len(bagging.seen):,} entries, for {count:,} trees")
    untested = [[]] * count if file.forest.untested is UNSET else file.forest.untested
    if len(untested) != count or not set().union(*untested) <= schema.by_name.keys():
        raise ValueError(
            f"forest.untested must hold a list of features' names for each of the {count:,} trees, "
            f"got {reprlib.repr(untested)}"
        )
    levelled = frozenset(feature.name for feature in schema.features if feature.levels)
    schema_with = cache(schema.with_levels_only_for)
    trees = []
    for i, parsed in enumerate(file.nodes):
        nodes = link_nodes(parsed, where := f"nodes[{i}]")
        names = [*untested[i], *(question.feature for question in questions_in(nodes[0]))]
        own = schema_with(levelled.intersection(names))
        trees.append(_tree(nodes, file.classes, own, objective, where))
    return saved_forest(trees, bagging)
