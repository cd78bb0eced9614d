"""The one typed table that every recipe is given."""

from collections.abc import Mapping
from typing import Any

import attrs
from numpy.typing import NDArray

from ftree.conventions import Floats, Task, read_only
from ftree.tree import Label, Schema


def _read_only_columns(columns: Mapping[str, NDArray[Any]]) -> Mapping[str, NDArray[Any]]:
    return {name: read_only(values) for name, values in columns.items()}


@attrs.frozen(eq=False)
class Table:
    """Rows with their targets and weights, encoded as numbers.

    `x[row, feature]` holds numbers, dates as seconds, and positions in `Feature.levels`; NaN is
    missing. It may be a view of the caller's array, in any layout. `y[row, target]` is
    C-contiguous, and holds uint16 positions in `classes[target]`, or float64 numbers when there
    are no classes. Every `weight` is positive. `side` holds the ignored columns, as they were
    given, for `statistics` and `leaf` functions to read. All the arrays are read-only.
    """

    schema: Schema
    classes: tuple[tuple[Label, ...], ...]
    x: Floats = attrs.field(converter=read_only)
    y: NDArray[Any] = attrs.field(converter=read_only)
    weight: Floats = attrs.field(converter=read_only)
    side: Mapping[str, NDArray[Any]] = attrs.field(factory=dict, converter=_read_only_columns)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    def take(self, rows: NDArray[Any]) -> "Table":
        """Return some rows, by position or by mask, with the same schema and classes."""
        side = {name: values[rows] for name, values in self.side.items()}
        return Table(self.schema, self.classes, self.x[rows], self.y[rows], self.weight[rows], side)
