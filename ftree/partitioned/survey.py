"""The levels and classes of all partitions together, and each partition encoded by them."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple, get_args

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import TIE, Floats, Task, check_choice
from ftree.data import Labels, Orders, Table, encode
from ftree.data.columns import Column
from ftree.data.dask_frames import joined
from ftree.data.frames import as_frame, column_name
from ftree.data.levels import find_orders, match_levels
from ftree.data.reading import read_column
from ftree.data.table import MOST_BINS
from ftree.data.targets import (
    MAX_CLASSES,
    amounts,
    check_class_count,
    counts_in,
    read_responses,
    stack,
)
from ftree.data.tasks import Observed, infer_task
from ftree.data.training import as_feature, feature_from
from ftree.partitioned.checksums import Checksum, Witness, rows_changed
from ftree.partitioned.labelled import Inputs, Roles, WeightTotals
from ftree.partitioned.passes import Partitions
from ftree.tree import Feature, Label, Schema

FREQUENCY_TABLE_CELLS = 5_000_000
"""The largest frame that is collected to see whether its weights are a frequency table's."""


class Encoded(NamedTuple):
    """A partition's rows, as a `Table` holds them."""

    x: Floats
    y: NDArray[Any]
    weight: Floats
    checksum: Checksum


@attrs.frozen(eq=False)
class Survey:
    """What is known of the whole frame.

    The `digest` is a table of a few rows that has its schema and classes, and that weighs as it
    does: by class, and as evidence. A row's own weight is divided by `unit`.
    """

    digest: Table
    roles: Roles
    unit: float

    def witness(self) -> Witness:
        digest = self.digest
        return Witness(self._checksum(digest.x, digest.y, digest.weight).weight)

    def encode(self, partition: Any) -> Encoded | None:
        some = self.roles.counted(partition)
        if not len(rows := some.rows):
            return None
        schema, classes = self.digest.schema, self.digest.classes
        targets = [read_column(column_name(label), rows[label]) for label in self.roles.targets]
        if classes:
            y = stack(list(map(_class_numbers, targets, classes)), np.uint16)
        else:
            y = stack(list(map(amounts, targets)), np.float64)
        for label, dtype in rows.dtypes.items():
            feature = schema.by_name.get(column_name(label))
            if feature and not feature.is_categorical and dtype.kind != "f":
                read_column(feature.name, rows[label]).exact_floats()  # which refuses to merge any
        x, unseen = encode(schema, rows, range(len(schema.features)), unseen="abstain")
        if unseen is not None:
            raise rows_changed()
        weight = some.weight_each / self.unit * some.counts
        return Encoded(x, y, weight, self._checksum(x, y, weight))

    def _checksum(self, x: Floats, y: NDArray[Any], weight: Floats) -> Checksum:
        classes = self.digest.classes
        return Checksum.of(x, y, weight, len(classes[0]) if classes else 0)


class _Overview(NamedTuple):
    """The counts and weights of the rows in some partitions.

    `values` has, for some columns, a pandas frame of the rows, weight and squares of each distinct
    value. `squares` are sums of squared weights, over the heaviest so that they do not vanish.
    """

    values: dict[Hashable, Any]
    totals: WeightTotals
    squares: float


def survey(
    source: Inputs,
    roles: Roles,
    nominal: Labels,
    ordered: Orders | None,
    ignore: Labels,
    task: Task | None,
) -> tuple[Survey, Partitions[Any]]:
    """Find the levels and classes in one pass. Also return the partitions of the columns in use."""
    check_choice("task", task, (None, *get_args(Task)))
    empty = source.outline
    outline = as_frame(empty)
    labels, dtypes = list(empty.columns), dict(empty.dtypes)
    as_nominal = {labels[i] for i in outline.find_all(nominal, "nominal")}
    orders = {labels[i]: order for i, order in find_orders(outline, ordered).items()}
    declared = as_nominal | set(orders)
    left_out = {labels[i] for i in outline.find_all(ignore, "ignore")} | set(roles.labels)
    if not (used := [label for label in labels if label not in left_out]):
        raise ValueError("data has no column to split on; give one besides the target")
    if twins := [label for label in roles.namesakes if label in used]:
        raise ValueError(
            f"a series has the name of the feature {twins[0]!r}; if it was made from that column "
            f"pass ignore=[{twins[0]!r}], and otherwise rename the series"
        )
    for label in set(used) - declared:
        _check_order_is_known(source.frame[label])

    limits = {c: MOST_BINS for c in used if c in declared or dtypes[c].kind not in "iufMm"}
    limits |= dict.fromkeys(roles.targets, 0 if task == "regression" else MAX_CLASSES)
    overview = _overview(source, roles, limits)

    def observed(label: Hashable) -> Observed:
        return _observed(label, overview.values[label], dtypes[label])

    features = []
    for label in used:
        column = observed(label).column if label in limits else outline.column(labels.index(label))
        features.append(_feature(column, label in as_nominal, orders.get(label)))
    targets = list(map(observed, roles.targets))
    if not declared.isdisjoint(roles.targets):
        task = task or "classification"
    digest = _digest(features, targets, task or infer_task(targets, False))
    digest = _weighed(digest, overview, roles)
    if _is_frequency_table(source, roles, overview.totals, digest.schema):
        digest = attrs.evolve(digest, counts=digest.weight)
    return Survey(digest, roles, overview.totals.unit), source.partitions([*used, *roles.labels])


def _check_order_is_known(series: Any) -> None:
    if getattr(series.dtype, "ordered", False) and not series.cat.known:
        raise ValueError(
            f"{series.name!r} has ordered categories that Dask does not know, and which may differ "
            f"between partitions; give them as ordered={{{series.name!r}: [...]}}"
        )


def _overview_of_partition(
    roles: Roles, limits: Mapping[Hashable, int], partition: Any
) -> _Overview:
    import pandas as pd

    some = roles.counted(partition)
    totals = WeightTotals.of(some)
    squares = some.weight * (some.weight_each / totals.heaviest)
    each_row = pd.DataFrame({"rows": some.counts, "weight": some.weight, "squares": squares})
    values = {
        label: _by_value(each_row.set_axis(some.rows[label].array), most)
        for label, most in limits.items()
    }
    return _Overview(values, totals, squares.sum())


def _merge(limits: Mapping[Hashable, int], parts: list[_Overview]) -> _Overview:
    import pandas as pd

    totals = WeightTotals.total([part.totals for part in parts])

    def rescaled(part: _Overview, squares: Any) -> Any:
        return squares * (part.totals.heaviest / (totals.heaviest or 1))

    def together(label: Hashable) -> Any:
        tallies = [
            part.values[label].assign(squares=rescaled(part, part.values[label].squares))
            for part in parts
        ]
        return pd.concat([tally for tally in tallies if len(tally)] or tallies[:1])

    values = {label: _by_value(together(label), most) for label, most in limits.items()}
    return _Overview(values, totals, sum(rescaled(part, part.squares) for part in parts))


def _by_value(tally: Any, most: int) -> Any:
    """Add up equal values. One more than the `most` is enough to show that there are too many."""
    return tally.groupby(level=0, sort=False, observed=True).sum().iloc[: most + 1].copy()


def _overview(source: Inputs, roles: Roles, limits: Mapping[Hashable, int]) -> _Overview:
    """Read only the columns that have `limits` on their distinct values, and the responses."""
    read = source.partitions([*limits, *roles.labels])
    parts = read.map(partial(_overview_of_partition, roles, limits))
    overview = parts.reduce(partial(_merge, limits), "gathering levels and classes")
    assert overview is not None
    overview.totals.check(roles)
    return overview


def _observed(label: Hashable, tally: Any, dtype: Any) -> Observed:
    values = tally.index.to_series()
    if dtype.name == "category":  # which joining partitions with other categories has undone
        values = values.astype(dtype if dtype.ordered and values.dtype == dtype else "category")
    column = read_column(column_name(label), values)
    return Observed(column, tally["weight"].to_numpy(), tally["rows"].to_numpy())


def _feature(column: Column, nominal: bool, order: tuple[Label, ...] | None) -> Feature:
    feature = feature_from(as_feature(column, nominal, order))
    if len(feature.levels) > MOST_BINS:
        raise ValueError(
            f"{feature.name!r} has over {MOST_BINS:,} levels, which is the limit on a Dask frame; "
            f"merge the rare ones, or pass ignore=[{feature.name!r}]"
        )
    return feature


def _digest(features: list[Feature], targets: list[Observed], task: Task) -> Table:
    """Return a table with a row for each value of the first target, or for numbers with one."""
    columns = [target.column for target in targets]
    schema = Schema(features, tuple(column.name for column in columns))
    classes: tuple[tuple[Label, ...], ...] = ()
    y: NDArray[Any] = np.zeros((1, len(columns)))
    if task == "classification":
        columns = [column.as_nominal() for column in columns]
        classes = tuple(column.levels for column in columns)
        check_class_count(classes, columns)
        y = np.zeros((len(columns[0].values), len(columns)), np.uint16)
        y[:, 0] = columns[0].values
    x = np.broadcast_to(np.nan, (len(y), len(features)))
    dated = any(column.kind == "date" for column in columns)
    return Table(schema, classes, x, y, np.ones(len(y)), dated=dated)


def _weighed(digest: Table, overview: _Overview, roles: Roles) -> Table:
    """Give each row of a digest the weight and the evidence of all those that it stands for."""
    whole = overview.totals
    weight, squares = np.array([whole.weight]), np.array([overview.squares])
    if digest.classes:
        weight, squares = overview.values[roles.targets[0]][["weight", "squares"]].to_numpy().T
    each = np.full(len(weight), whole.heaviest / whole.unit)
    if whole.lightest < whole.heaviest * (1 - TIE):
        # A light half and a heavy half keep the row weight, and show that weights are uneven.
        each = np.outer(each * (squares / weight).clip(TIE**2), [0.5, 1.5]).ravel()
        weight = weight.repeat(2) / 2
        digest = digest.take(np.arange(len(digest)).repeat(2))
    weight = weight / whole.unit
    return attrs.evolve(digest, weight=weight, counts=weight / each)


def _is_frequency_table(source: Inputs, roles: Roles, whole: WeightTotals, schema: Schema) -> bool:
    """Tell whether the weights are counts, by the rule that holds in memory."""
    labels = list(source.outline.columns)
    could_be = whole.whole and whole.heaviest > 1 and not roles.counts
    if not could_be or whole.lines * len(labels) > FREQUENCY_TABLE_CELLS:
        return False
    parts = source.partitions(labels).map(lambda partition: roles.counted(partition).rows)
    frame = as_frame(parts.reduce(joined, "looking for a frequency table"))
    targets = tuple(map(column_name, roles.targets))
    responses = read_responses(frame, targets, column_name(roles.weights[0]))
    return counts_in(frame, responses, schema.by_name) is not None


def _class_numbers(target: Column, classes: tuple[Label, ...]) -> Floats:
    target = target.as_nominal()
    numbers = match_levels(target.levels, classes)
    if np.isnan(numbers).any():
        raise rows_changed()
    return np.asarray(numbers[target.values])
