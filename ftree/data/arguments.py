"""The types of what callers pass as data."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypedDict

from ftree.conventions import Task


class DataFrame(Protocol):
    """A pandas, polars or Arrow table."""

    @property
    def columns(self) -> object: ...


class Array(Protocol):
    def __array__(self) -> object: ...


Data: TypeAlias = DataFrame | Array | Mapping[Any, Any] | Sequence[object]
"""A table: a data frame, a 2-D array, a dict of columns, or a list of rows or records."""

Row: TypeAlias = Array | Mapping[Any, Any] | Sequence[object]
"""One row: its values by name, or in the order of the columns."""

Labels: TypeAlias = str | int | Iterable[Hashable]
"""One or more columns, each by its label or its position."""

ColumnsOrValues: TypeAlias = str | int | Iterable[object] | Array | DataFrame
"""The labels of one or more columns, or a value for each row."""

Orders: TypeAlias = Mapping[Any, Sequence[Hashable]]
"""For each ordered column, its levels from low to high."""


class RowOptions(TypedDict, total=False):
    """The keywords that say what each row stands for."""

    weights: ColumnsOrValues | None
    counts: ColumnsOrValues | None
    groups: ColumnsOrValues | None


class TableOptions(RowOptions, total=False):
    """The keywords of `fit` that say how to read the data."""

    nominal: Labels
    ordered: Orders | None
    ignore: Labels
    task: Task | None
