"""The saved form of a tree or a forest: versioned JSON, of nodes or of columns. See records.py."""

import reprlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Final

import attrs
import msgspec
from msgspec import UNSET
from msgspec.structs import asdict

from ftree.conventions import collector_paused
from ftree.saving import records, strict_json
from ftree.saving.built_in import check_nodes, check_objective, objective_record, read_objective
from ftree.saving.columns import nodes_record, read_trees
from ftree.saving.nodes import find_misfit, link_nodes, node_records
from ftree.saving.questions import splits_record
from ftree.saving.records import located, written
from ftree.saving.samples import bagging_record, pool_record, read_bagging, read_pool
from ftree.tree import Feature, Forest, Model, Node, ObjectiveRecord, Schema, Tree, trees_of
from ftree.tree.flat import flatten, joint_census
from ftree.tree.forest import saved_forest
from ftree.tree.model import USUAL, grown_tree, levels_asked, rootless_tree
from ftree.tree.nodes import preorder
from ftree.tree.schema import Census, LevelOrder

TREE_VERSION: Final = 2
"""Format 1 is this one without the optional fields and the kind "ordered", so it reads as is."""
FOREST_VERSION: Final = 3


@collector_paused()
def to_json(tree: Model) -> str:
    """Return a whole tree or forest as strict JSON, from which `from_json` makes an equal one.

    The text holds data only. Some of it comes from the training rows: the levels of the columns
    that are tested, the two values next to each threshold, and each node's counts or mean. A
    forest that pools also holds each training row's outcome.

    Args:
        tree: A `Tree` or a `Forest`.
    """
    objective = trees_of(tree)[0].objective
    with located("cannot save what could not be loaded"):
        check_objective(objective)
        file = _forest_file(tree) if isinstance(tree, Forest) else _tree_file(tree)
    return "".join([*_lines(file, ""), "\n"])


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
    if "forest" in parsed and parsed.get("version") == FOREST_VERSION:
        return _forest_of_columns(records.read(parsed, records.ColumnsFile))
    if "forest" in parsed:
        return _forest_of_nodes(records.read(parsed, records.ForestFile))
    file = records.read(parsed, records.TreeFile)
    nodes = link_nodes(file.nodes, "nodes")
    return _tree(nodes, file.classes, _schema(file), _objective(file), "nodes")


def _lines(record: records.Record, indent: str) -> Iterator[str]:
    """Yield a record's text in pieces, with a line for each field and each entry of a long list."""
    fields = records.given_fields(record)
    for i, (name, value) in enumerate(fields.items()):
        yield f'{"," if i else "{"}\n{indent}"{name}": '
        if isinstance(value, records.Array):  # which needs no escapes, and may be very long
            yield msgspec.json.encode(value).decode()
        elif isinstance(value, records.Record) and not isinstance(value, records.Objective):
            yield from _lines(value, indent + "  ")
        elif name in ("features", "nodes", "seen"):
            lines = (f"\n{indent}  {strict_json.dumps(entry)}" for entry in written(value))
            yield f"[{','.join(lines)}\n{indent}]"
        else:
            yield strict_json.dumps(written(value))
    yield f"\n{indent[2:]}}}" if fields else "{}"


def _heading(trees: Sequence[Tree], schema: Schema) -> records.Heading:
    objective = trees[0].objective
    row_weight = schema.census.row_weight
    return records.Heading(
        format="ftree",
        version=TREE_VERSION,
        targets=schema.targets,
        classes=trees[0].classes,
        costs=schema.costs,
        objective=UNSET if objective == USUAL else objective_record(objective),
        row_weight=UNSET if row_weight == 1 else row_weight,
        features=list(_feature_records(schema, joint_census(trees))),
    )


def _objective(file: records.Heading) -> ObjectiveRecord:
    return USUAL if file.objective is UNSET else read_objective(file.objective)


def _feature_records(schema: Schema, census: Census) -> Iterator[records.Feature]:
    orders = defaultdict(list)
    for name, weight, levels in census.by_frequency:
        codes = schema.by_name[name].codes
        positions = [codes[level] for level in levels if level in codes]
        orders[name].append(records.LevelOrder(weight, positions))
    for feature in schema.features:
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
    if isinstance(version, int) and version > FOREST_VERSION:
        raise ValueError(
            f"it has format version {version}, newer than the version {FOREST_VERSION} that this "
            "ftree reads; upgrade ftree"
        )


def _tree_file(tree: Tree) -> records.TreeFile:
    check_nodes(tree.objective, preorder(tree.root), "nodes")
    return records.TreeFile(**asdict(_heading([tree], tree.schema)), nodes=node_records(tree))


def _tree(
    nodes: dict[int, Node], classes: Any, schema: Schema, objective: ObjectiveRecord, where: str
) -> Tree:
    try:
        tree = Tree(nodes[0], classes, schema, objective=objective)
    except (TypeError, ValueError):
        find_misfit(nodes, classes, schema, objective, where)
        raise
    check_nodes(objective, reversed(nodes.values()), where)
    return tree


def _forest_file(forest: Forest) -> records.ColumnsFile:
    trees, schema = forest.trees, forest.schema_of_trees
    untested = list(map(_untested, trees))
    heading: dict[str, Any] = {**asdict(_heading(trees, schema)), "version": FOREST_VERSION}
    return records.ColumnsFile(
        **heading,
        forest=records.Forest(
            untested if any(untested) else UNSET,
            bagging_record(forest.bagging) if forest.bagging else UNSET,
        ),
        nodes=nodes_record(trees),
        splits=splits_record(trees, schema),
        pool=pool_record(forest.pool) if forest.pool else None,
    )


def _untested(tree: Tree) -> list[str]:
    """Name the features whose levels a tree holds without need, as one built by hand may."""
    needed = set(flatten(tree).needed)
    return [f.name for i, f in enumerate(tree.schema.features) if f.levels and i not in needed]


def _schemas(
    forest: records.Forest, schema: Schema, count: int
) -> Callable[[int, Iterable[str]], Schema]:
    """Return what gives one of `count` trees its schema, by its number and what it tests."""
    untested = [[]] * count if forest.untested is UNSET else forest.untested
    if len(untested) != count or not set().union(*untested) <= schema.by_name.keys():
        raise ValueError(
            f"forest.untested must hold a list of features' names for each of the {count:,} trees, "
            f"got {reprlib.repr(untested)}"
        )
    levelled = frozenset(feature.name for feature in schema.features if feature.levels)
    schema_with = cache(schema.with_levels_only_for)
    return lambda tree, tested: schema_with(levelled.intersection([*untested[tree], *tested]))


def _forest_of_columns(file: records.ColumnsFile) -> Forest:
    schema, objective = _schema(file), _objective(file)
    sizes = file.nodes.sizes
    bagging = read_bagging(file.forest.bagging, len(sizes)) if file.forest.bagging else None
    schema_of = _schemas(file.forest, schema, len(sizes))
    with located("'classes', 'targets' or 'objective'"):
        like = rootless_tree(file.classes, schema, objective)
    trees = []
    for i, flat in enumerate(read_trees(file.nodes, file.splits, like)):
        own = schema_of(i, (schema.features[column].name for column in flat.needed))
        with_own = flat if own is schema else attrs.evolve(flat, schema=own)
        trees.append(grown_tree(with_own, file.classes, objective))
    return saved_forest(trees, bagging, read_pool(file.pool, bagging, sizes) if file.pool else None)


def _forest_of_nodes(file: records.ForestFile) -> Forest:
    schema, objective = _schema(file), _objective(file)
    count = len(file.nodes)
    bagging = read_bagging(file.forest.bagging, count) if file.forest.bagging else None
    schema_of = _schemas(file.forest, schema, count)
    trees = []
    for i, parsed in enumerate(file.nodes):
        nodes = link_nodes(parsed, where := f"nodes[{i}]")
        own = schema_of(i, levels_asked(nodes[0]))
        trees.append(_tree(nodes, file.classes, own, objective, where))
    return saved_forest(trees, bagging)
