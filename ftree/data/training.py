"""From the caller's data to the table that a tree is grown on."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ftree.conventions import Task, check_choice
from ftree.data.arguments import ColumnsOrValues, Data, Labels, Orders
from ftree.data.columns import Column, converts_exactly, looks_numeric
from ftree.data.dask_frames import collected
from ftree.data.dates import as_dates
from ftree.data.frames import Frame, as_frame
from ftree.data.levels import find_orders, in_order
from ftree.data.notices import listing, warn
from ftree.data.table import Origin, Table
from ftree.data.targets import (
    Responses,
    amounts,
    check_class_count,
    counts_in,
    read_groups,
    read_responses,
    stack,
)
from ftree.data.tasks import Observed, infer_task, refuse_amounts
from ftree.tree import Feature, Label, Schema

_FEWEST_TO_RECOGNISE = 20  # rows; in fewer, numbers may equal the target by chance


def training_table(
    data: Data | Frame,
    target: ColumnsOrValues,
    *,
    weights: ColumnsOrValues | None = None,
    counts: ColumnsOrValues | None = None,
    groups: ColumnsOrValues | None = None,
    nominal: Labels = (),
    ordered: Orders | None = None,
    ignore: Labels = (),
    task: Task | None = None,
    reads: Sequence[str] = (),
    regressors: Sequence[str] = (),
    amounts_unless_codes: bool = False,
    task_is_implied: bool = False,
) -> Table:
    """Encode a table for growing, finding its schema and classes.

    An objective `reads` side columns, and may ask that numbers be amounts unless they are codes.
    Its `regressors` stay among the features even if ignored, as predicting needs them. If the
    `task_is_implied` by a recipe, and nobody asked for it, amounts are not taken for classes.

    >>> table = training_table({"sky": ["sun", "rain"], "play": [True, False]}, "play")
    >>> table.schema.features[0].levels, table.x.tolist(), table.classes
    (('rain', 'sun'), [[1.0], [0.0]], ((False, True),))
    """
    check_choice("task", task, (None, "classification", "regression"))
    data, target, weights, counts, groups = collected(data, target, weights, counts, groups)
    frame = as_frame(data)
    _refuse_reads_in_target(frame, target, reads)
    as_nominal = frame.find_all(nominal, "nominal")
    ignored = frame.find_all(ignore, "ignore") | frame.find_all(list(reads), "an objective's reads")
    never_split = ignored & frame.find_all(list(regressors), "an objective's regressors")
    ignored -= never_split
    orders = find_orders(frame, ordered)
    responses = read_responses(frame, target, weights, counts)
    targets = responses.targets
    kept = responses.kept
    group, grouped_by = (None, set()) if groups is None else read_groups(frame, groups, kept)

    declared = {frame.names[i] for i in (*as_nominal, *orders)}
    targets = [c.as_nominal() if c.name in declared else c for c in targets]
    classes: tuple[tuple[Label, ...], ...] = ()
    seen = [Observed(column, responses.weight, responses.counts) for column in targets]
    if (task or infer_task(seen, amounts_unless_codes)) == "classification":
        if task_is_implied:
            refuse_amounts(seen)
        targets = [column.as_nominal() for column in targets]
        classes = tuple(column.levels for column in targets)
        check_class_count(classes, targets)
        y = stack([column.values for column in targets], np.uint16)
    else:
        y = stack(
            [amounts(column, classes_will_do=not amounts_unless_codes) for column in targets],
            np.float64,
        )

    names = tuple(column.name for column in targets)
    left_out = ignored | responses.used | grouped_by
    if len(left_out) == len(frame.names):
        raise ValueError("data has no column to split on; give one besides the target")
    if (
        frame.matrix is not None
        and not (left_out or as_nominal or orders)
        and converts_exactly(frame.matrix)
    ):
        x = (frame.matrix if kept is None else frame.matrix[kept]).astype(np.float64, copy=False)
        schema = _numeric_schema(frame.names, names)
    else:
        positions = [i for i in range(len(frame.names)) if i not in left_out]
        x = np.empty((len(y), len(positions)), order="F")
        features: list[Feature] = []
        by_hand = not hasattr(type(data), "columns")
        for i in positions:
            column = frame.column(i).take(kept)
            has_company = bool(features) or i != positions[-1]
            if frame.named and has_company and _gives_away(column, responses, by_hand):
                continue
            column = as_feature(column, i in as_nominal, orders.get(i))
            x[:, len(features)] = column.exact_floats()
            features.append(feature_from(column))
        x = x[:, : len(features)]
        schema = Schema(features, names)
    side = {frame.names[i]: frame.copy_of(i, kept) for i in sorted(ignored)}
    return Table(
        schema,
        classes,
        x,
        y,
        responses.weight,
        side,
        group,
        origin=Origin(data, target, frame.rows, responses.rows),
        never_split=frozenset(frame.names[i] for i in never_split),
        dated=any(column.kind == "date" for column in targets),
        durations=targets[0].values.dtype.kind == "m",
        counts=counts_in(frame, responses, schema.by_name),
    )


def _refuse_reads_in_target(frame: Frame, target: Any, reads: Sequence[str]) -> None:
    """Name the remedy for a target of records, such as scikit-survival's `(event, time)`."""
    fields = target.dtype.names if isinstance(target, np.ndarray) else None
    for name in reads:
        if fields and (name in fields or not frame.has(name)):
            raise ValueError(
                f"the target has the fields {listing(fields)}, but the objective reads {name!r} "
                "from the data; make that field, such as the event, a column of the data, and "
                f"pass only the other as the target, as in y[{fields[-1]!r}]"
            )


@lru_cache(maxsize=8)
def _numeric_schema(features: tuple[str, ...], targets: tuple[str, ...]) -> Schema:
    """Cached, as building it would cost more than growing a tree on a small array."""
    return Schema(map(Feature, features), targets)


def _gives_away(column: Column, responses: Responses, by_hand: bool) -> bool:
    """Tell whether a column was passed again as the target or the weights, without its name."""
    twin = next((other for other in responses.strangers if column.holds_the_same(other)), None)
    if twin is None or (column.values == column.values[0]).all():
        return False
    is_text = bool(column.levels) and isinstance(column.levels[0], str)
    if not is_text and len(column.values) < _FEWEST_TO_RECOGNISE:
        return False
    is_target = twin.name in (target.name for target in responses.targets)
    if by_hand and is_target and not is_text and column.values.dtype.kind != "f":
        # Whoever tries out a criterion plants such a column among made-up ones, on purpose.
        warn(f"the feature {column.name!r} equals the target; if it is the target, pass its name")
        return False
    role = "target" if is_target else "weights or counts"
    warn(f"left out the column {column.name!r}, which holds the {role}")
    return True


def as_feature(column: Column, nominal: bool, order: tuple[Label, ...] | None) -> Column:
    """Return a column as what the caller declared it to be, or else as what it holds."""
    if nominal:
        return column.as_nominal()
    if order is not None:
        return in_order(column, order)
    if column.kind != "nominal":
        return column
    if column.declared:
        return column.as_nominal()
    column = column.as_nominal()
    if (dates := as_dates(column)) is not None:
        return dates
    _warn_of_numerals(column)
    return column


def feature_from(column: Column) -> Feature:
    zoned = column.zoned if column.kind == "date" else None
    return Feature(column.name, column.kind, column.levels, zoned=zoned, read_from=column.read_from)


def _warn_of_numerals(column: Column) -> None:
    sample = column.levels[:: len(column.levels) // 20 + 1]
    numerals = list(filter(looks_numeric, sample))
    unlike_codes = len(sample) > 10 or sum("." in str(level) for level in numerals) > 2
    if unlike_codes and len(numerals) >= 0.8 * len(sample):
        warn(
            f"{column.name!r} holds numbers as text, such as {column.example()}, so is nominal; "
            f"convert it to numbers, or pass nominal=[{column.name!r}] to confirm"
        )
