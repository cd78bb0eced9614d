"""New rows, encoded as a fitted tree's schema says: columns by name and levels by value."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np

from ftree.conventions import Floats, Mask, check_choice
from ftree.data.arguments import Orders
from ftree.data.columns import Column
from ftree.data.dates import as_dates
from ftree.data.frames import Frame, as_frame
from ftree.data.levels import codes_in, find_orders, in_order, match_levels
from ftree.data.notices import counted, listing, suggestion, warn
from ftree.data.reading import read_column
from ftree.data.table import Origin, Table
from ftree.data.targets import (
    amounts,
    check_class_count,
    counts_in,
    read_groups,
    read_responses,
    stack,
)
from ftree.tree import Feature, Label, Model, Schema
from ftree.tree.flat import needed_features

Unseen: TypeAlias = Literal["missing", "error", "abstain"]


def encode(
    schema: Schema,
    data: Any,
    needed: Sequence[int],
    unseen: Unseen = "missing",
    kept: Mask | None = None,
) -> tuple[Floats, Mask | None]:
    """Return `x[row, feature]`, and which rows hold a level unseen in training (None if none).

    Only the columns at the positions `needed` are read, and only they are meaningful in `x`,
    which may be the caller's own array. An unseen level is NaN. `kept` picks some rows.
    """
    check_choice("unseen", unseen, ("missing", "error", "abstain"))
    frame = as_frame(data)
    features = schema.features
    matrix = frame.matrix
    if matrix is not None and matrix.shape[1] == len(features):
        whole = matrix.dtype == np.float64 or 4 * len(needed) >= len(features)
        if whole and all(features[i].kind == "number" for i in needed):
            return (matrix if kept is None else matrix[kept]).astype(np.float64, copy=False), None
    x = np.empty((frame.rows if kept is None else int(kept.sum()), len(features)), order="F")
    if not frame.rows:
        return x, None
    unseen_rows = np.zeros(len(x), bool)
    reports = []
    for i, position in zip(needed, columns_for(schema, frame, needed), strict=True):
        feature = features[i]
        column = read_column(feature.name, frame.cells(position)).take(kept)
        if not feature.is_categorical:
            x[:, i] = _on_scale(feature, column)
            continue
        column = column.as_nominal()
        codes = codes_in(feature, column.levels)
        x[:, i] = column.spread(codes[column.values])
        if (strange := np.isnan(codes)).any():
            unseen_rows |= column.spread(strange[column.values], False)
            reports.append((feature, [column.levels[j] for j in np.flatnonzero(strange)]))
    if reports and unseen != "abstain":
        _report_unseen(reports, int(unseen_rows.sum()), unseen)
    return x, unseen_rows if reports else None


def labelled_table(
    tree: Model,
    data: Any,
    target: Any = None,
    *,
    weights: Any = None,
    counts: Any = None,
    groups: Any = None,
    reads: Sequence[str] = (),
    every_column: bool = False,
    ordered: Orders | None = None,
) -> Table:
    """Encode rows and their targets with a tree's schema and classes.

    `target` defaults to the tree's own. Classes that the tree never saw follow its classes.
    Features that it does not need are NaN, and the columns that an objective `reads` are on the
    side. A table with `every_column` has all features, with any new levels added to its schema, and
    all other columns on the side. An ordered feature whose order is known neither to the tree, nor
    from `ordered` or the data, is on the side too.
    """
    schema = tree.schema
    frame = as_frame(data)
    if target is None:
        remedy = "add it, or pass the values as target"
        target = tuple(frame.names[i] for i in _by_name(frame, schema, schema.targets, remedy))
    responses = read_responses(frame, target, weights, counts)
    if len(responses.targets) != len(schema.targets):
        raise ValueError(
            f"the tree predicts {listing(schema.targets)}, got "
            f"{counted(len(responses.targets), 'target')}; give one for each"
        )
    classes: tuple[tuple[Label, ...], ...] = ()
    if tree.classes:
        pairs = list(map(_extend_classes, tree.classes_by_target, responses.targets))
        classes = tuple(labels for labels, _ in pairs)
        check_class_count(classes, responses.targets)
        y = stack([codes for _, codes in pairs], np.uint16)
    else:
        y = stack([amounts(column) for column in responses.targets], np.float64)

    needed = list(needed_features(tree))
    others = {i for i, name in enumerate(frame.names) if name in reads}
    if every_column:
        positions = columns_for(schema, frame, range(len(schema.features)))
        orders = find_orders(frame, ordered)
        features = [
            _with_levels_in(frame.column(i).take(responses.kept), feature, orders.get(i))
            for feature, i in zip(schema.features, positions, strict=True)
        ]
        schema = attrs.evolve(schema, features=features)
        needed = [i for i, f in enumerate(features) if f.levels or f.kind != "ordered"]
        others = set(range(len(frame.names))) - {positions[i] for i in needed}
    side = {frame.names[i]: frame.copy_of(i, responses.kept) for i in sorted(others)}
    encoded, _ = encode(schema, frame, needed, "missing", responses.kept)
    x = np.full(encoded.shape, np.nan, order="F")
    x[:, needed] = encoded[:, needed]
    return Table(
        schema,
        classes,
        x,
        y,
        responses.weight,
        side,
        groups=None if groups is None else read_groups(frame, groups, responses.kept)[0],
        origin=Origin(data, target, frame.rows, responses.rows),
        constants=tree.objective.constants,
        counts=counts_in(frame, responses, schema.by_name),
    )


def recoded(table: Table, features: Sequence[Feature]) -> Floats:
    """Return `x` as a tree with these features reads it. A level that it lacks is missing."""
    columns = {f.name: (i, f.levels) for i, f in enumerate(table.schema.features)}
    x = table.x[:, [columns[feature.name][0] for feature in features]]
    for i, feature in enumerate(features):
        if (levels := columns[feature.name][1]) != feature.levels:
            lookup = np.array([*(feature.codes.get(level, np.nan) for level in levels), np.nan])
            x[:, i] = lookup[np.nan_to_num(x[:, i], nan=-1).astype(np.int64)]
    return x


def cell_of(schema: Schema, data: Any, feature: int) -> Label:
    """Return the level that a table of one row holds for a feature, whether known or not."""
    frame = as_frame(data)
    return frame.column(columns_for(schema, frame, [feature])[0]).as_nominal().levels[0]


def _extend_classes(classes: tuple[Label, ...], target: Column) -> tuple[tuple[Label, ...], Floats]:
    target = target.as_nominal()
    codes = match_levels(target.levels, classes)
    new = [target.levels[i] for i in np.flatnonzero(np.isnan(codes))]
    if new and isinstance(new[0], str) != isinstance(classes[0], str):
        raise TypeError(
            f"the target {target.name!r} must hold classes like {listing(classes, 3)}, "
            f"got {listing(new, 3)}; convert it to the labels that the tree was fitted on"
        )
    codes[np.isnan(codes)] = len(classes) + np.arange(len(new))
    return (*classes, *new), codes[target.values]


def _with_levels_in(column: Column, feature: Feature, order: tuple[Label, ...] | None) -> Feature:
    if feature.kind == "ordered":
        column = column if order is None else in_order(column, order)
        return feature.with_levels(column.levels) if column.kind == "ordered" else feature
    if feature.kind != "nominal":
        return feature
    found = column.as_nominal().levels
    return feature.with_levels(
        [found[i] for i in np.flatnonzero(np.isnan(codes_in(feature, found)))]
    )


def _on_scale(feature: Feature, column: Column) -> Floats:
    """Return the numbers or the seconds that thresholds are compared with."""
    if feature.kind == "number" or not column.values.size:
        return column.as_numbers("convert it, with None for missing cells").floats()
    if column.levels:
        column = as_dates(column.as_nominal()) or column
    if column.kind != "date":
        raise TypeError(
            f"{feature.name!r} must hold dates, as in training, got {column.example()}; "
            "convert it to dates"
        )
    if column.values.size and feature.zoned is not None and feature.zoned != column.zoned:
        then, remedy = (
            ("a", "add the zone that they are in")
            if feature.zoned
            else ("no", "convert them to the training data's local time, and drop the zone")
        )
        raise ValueError(
            f"{feature.name!r} had {then} time zone in training, but these times have "
            f"{'one' if column.zoned else 'none'}; {remedy}"
        )
    return column.floats()


def _report_unseen(reports: list[tuple[Feature, list[Label]]], rows: int, unseen: Unseen) -> None:
    found = "; ".join(
        f"{feature.name!r} has {listing(levels, 5)}{suggestion(levels[0], feature.levels)}"
        for feature, levels in reports
    )
    message = f"levels unseen in training, in {counted(rows, 'row')}: {found}"
    if unseen == "error":
        raise ValueError(f'{message}; correct them, or pass unseen="missing"')
    warn(f"{message}; treated as missing")


def match_names(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Map each of `known` to itself among `names`, or to the one name that differs only in case."""
    names, known = set(names), set(known)
    matches = {name: name for name in known & names}
    spare, wanted = names - known, known - names
    spare_counts = Counter(name.casefold() for name in spare)
    known_counts = Counter(name.casefold() for name in known)
    unique = {name.casefold(): name for name in spare if spare_counts[name.casefold()] == 1}
    for name in wanted:
        if name.casefold() in unique and known_counts[name.casefold()] == 1:
            matches[name] = unique[name.casefold()]
    return matches


def _by_name(frame: Frame, schema: Schema, wanted: Sequence[str], remedy: str) -> list[int]:
    positions = {name: i for i, name in enumerate(frame.names)}
    if all(name in positions for name in wanted):
        return [positions[name] for name in wanted]
    known = {*schema.by_name, *schema.targets}
    matches = match_names(frame.names, known)
    if absent := [name for name in wanted if name not in matches]:
        hint = suggestion(absent[0], [name for name in frame.names if name not in known])
        raise ValueError(
            f"the tree needs the column {listing(absent)}, which is missing{hint}; "
            f"the data has {listing(frame.names, 20)}; {remedy}"
        )
    return [positions[matches[name]] for name in wanted]


def columns_for(schema: Schema, data: Any, needed: Sequence[int]) -> Sequence[int]:
    """Return where in a table the features at the positions `needed` are."""
    frame = as_frame(data)
    if not frame.named:
        if len(frame.names) == len(schema.features):
            return needed
        # An array that held the target or an ignored column in training may still hold it.
        names = [feature.name for feature in schema.features]
        intact = tuple(names) == frame.names[: len(names)] and schema.targets[0] not in frame.names
        if intact or not set(names) <= set(frame.names):
            raise ValueError(
                f"rows without names must hold the tree's {counted(len(names), 'feature')} in "
                f"order ({listing(names)}), got {counted(len(frame.names), 'column')}; "
                "give them all, or use a table with named columns"
            )
    wanted = [schema.features[i].name for i in needed]
    from_array = schema.positions.get("x0") == 0
    remedy = "pass an array to match by position" if from_array else "rename the one that holds it"
    return _by_name(frame, schema, wanted, f"add it, or {remedy}")
