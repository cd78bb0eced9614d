"""Any table, seen as named columns that are fetched when asked for."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Mask
from ftree.data.columns import Column
from ftree.data.dask_frames import check_fits_in_memory, is_dask
from ftree.data.notices import counted, listing, quote, suggestion
from ftree.data.reading import read_column
from ftree.tree.schema import plain

_TABLES = "a data frame, a dict of columns, a 2-D array, or a list of rows or records"


@attrs.frozen(eq=False)
class Frame:
    """`cells(position)` gives a column as the caller holds it.

    Arrays and plain rows are not `named`: their columns are called x0, x1, and so on. `matrix`
    is the table itself, if it is an array of numbers. `index` is pandas' row labels, if any.
    """

    names: tuple[str, ...]
    rows: int
    cells: Callable[[int], Any]
    named: bool = True
    matrix: NDArray[Any] | None = None
    index: Any = None

    def column(self, position: int) -> Column:
        return read_column(self.names[position], self.cells(position))

    def copy_of(self, position: int, kept: Mask | None = None) -> NDArray[Any]:
        """Return a column as an array, whatever it holds."""
        cells = self.cells(position)
        if isinstance(cells, list | tuple):
            alike = len(types := set(map(type, cells))) == 1 or types == {int, float}
            scalars = alike and np.isscalar(cells[0])
            cells = np.array(cells) if scalars else np.fromiter(cells, object, len(cells))
        values: NDArray[Any] = np.asanyarray(cells)
        return values.copy() if kept is None else values[kept]

    def has(self, name: object) -> bool:
        return column_name(name) in self.names

    def find(self, name: object, argument: str) -> int:
        """Return the position of the column that an argument gives by name or by position."""
        if self.has(name):
            return self.names.index(column_name(name))
        width = len(self.names)
        if isinstance(name, Integral) and not isinstance(name, bool) and 0 <= int(name) < width:
            return int(name)
        raise ValueError(
            f"{argument} must name a column, got {quote(name)}{suggestion(name, self.names)}; "
            f"the columns are {listing(self.names, 20)}"
        )

    def find_all(self, names: Any, argument: str) -> set[int]:
        several = isinstance(names, Iterable) and not isinstance(names, str)
        several = several and not (isinstance(names, tuple) and self.has(names))
        return {self.find(name, argument) for name in (names if several else [names])}

    def check_aligned(self, other: "Frame", argument: str) -> None:
        """Refuse values that are not one for each row, in the rows' order."""
        if other.rows != self.rows:
            raise ValueError(
                f"{argument} has length {other.rows:,}, but the table has "
                f"{counted(self.rows, 'row')}; give one value for each row"
            )
        if not (self.index is None or other.index is None or self.index.equals(other.index)):
            raise ValueError(
                f"{argument} has another index than the table, or the same in another order; "
                "align it with .loc[table.index], or pass .to_numpy() to pair rows by position"
            )


@lru_cache(maxsize=8)
def numbered(count: int) -> tuple[str, ...]:
    return tuple(f"x{i}" for i in range(count))


def as_frame(data: Any, argument: str = "data") -> Frame:
    """Return a view of any table that ftree accepts."""
    if isinstance(data, Frame):
        return data
    if isinstance(data, np.ndarray):
        return _from_array(data, argument)
    if isinstance(data, Mapping) and not hasattr(data, "toarray"):
        return _from_columns(data)
    if isinstance(data, list | tuple):
        return _from_rows(data, argument)
    if hasattr(type(data), "columns"):
        return _from_data_frame(data, argument)
    if hasattr(data, "__array__"):
        return _from_array(np.asarray(data), argument)
    remedy = "; call .toarray() on it" if hasattr(data, "toarray") else ""
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        remedy = "; read a file with ftree.read_csv"
    raise TypeError(f"{argument} must be {_TABLES}, got {type(data).__name__}{remedy}")


def as_values(values: Any, argument: str) -> Frame:
    """Return a view of one column of values, or of a table of them. A series keeps its name."""
    if is_dask(values):
        values = values.compute()
    if isinstance(values, Mapping) or hasattr(type(values), "columns"):
        return as_frame(values, argument)
    cells = _one_column(values, argument, flat=False)
    if isinstance(cells, Sequence):
        if cells and _is_row(cells[0]):
            return _from_rows(cells, argument)
    elif isinstance(cells, np.ndarray) and (cells.ndim > 1 or cells.dtype.names):
        return _from_array(cells, argument)
    label = getattr(cells, "name", None)
    name = "" if label is None else column_name(label)
    return Frame((name,), len(cells), lambda _: cells, bool(name), index=_index(cells))


def _index(data: Any) -> Any:
    return data.index if hasattr(data, "iloc") else None


def _is_row(row: object) -> bool:
    sequence = isinstance(row, Sequence) and not isinstance(row, str | bytes)
    return sequence or getattr(row, "ndim", 0) == 1


def _one_column(cells: Any, what: str, flat: bool = True) -> Any:
    """Return something that `read_column` takes."""
    if not hasattr(cells, "factorize") and not hasattr(cells, "null_count"):
        if hasattr(cells, "__array__"):
            cells = np.asanyarray(cells)
        elif isinstance(cells, Iterable) and not isinstance(cells, str | bytes | set | Mapping):
            return cells if isinstance(cells, list | tuple) else list(cells)
        dimensions = getattr(cells, "ndim", 0)
        if dimensions == 0 or (flat and dimensions > 1):
            got = f"shape {cells.shape}" if dimensions else quote(cells)
            raise TypeError(f"{what} must be a sequence with one value for each row, got {got}")
    return cells


def column_name(label: object) -> str:
    """Return as text a column's label, which in pandas may be a number or a tuple."""
    return str(plain(label) if isinstance(label, tuple) else label)


def unique_names(labels: Iterable[Any]) -> tuple[str, ...]:
    names = tuple(map(column_name, labels))
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(
            f"column names must be unique, got {count} columns called {name!r}; "
            "rename or drop the duplicate"
        )
    return names


def _from_array(array: NDArray[Any], argument: str) -> Frame:
    if array.dtype.names:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise ValueError(
            f"{argument} must be 2-D, [row, column], got shape {array.shape}; "
            "use .reshape(-1, 1) for one column, or .reshape(1, -1) for one row"
        )
    masked = hasattr(array, "mask")
    array = array if masked else np.asarray(array)
    matrix = array if array.dtype.kind in "iuf" and not masked else None
    return Frame(numbered(array.shape[1]), len(array), lambda i: array[:, i], False, matrix)


def _from_columns(data: Mapping[Any, Any]) -> Frame:
    names = unique_names(data)
    columns = [_one_column(cells, f"the column {name!r}") for name, cells in data.items()]
    index = next((_index(cells) for cells in columns if _index(cells) is not None), None)
    frame = Frame(names, len(columns[0]) if columns else 0, columns.__getitem__, index=index)
    for name, cells in zip(names, columns, strict=True):
        if len(cells) != frame.rows or _index(cells) is not None:
            frame.check_aligned(as_values(cells, name), f"the column {name!r}")
    return frame


def _from_rows(rows: Sequence[Any], argument: str) -> Frame:
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))
        return Frame(unique_names(keys), len(rows), lambda i: [row.get(keys[i]) for row in rows])
    if rows and all(hasattr(row, "_asdict") or hasattr(row, "iloc") for row in rows):
        records = [row._asdict() if hasattr(row, "_asdict") else dict(row) for row in rows]
        return _from_rows(records, argument)
    for number, row in enumerate(rows):
        if type(row) is not list and not _is_row(row):
            raise TypeError(
                f"{argument} must be {_TABLES}, but row {number} is {quote(row)}; "
                "write each row as a list"
            )
        if len(row) != len(rows[0]):
            raise ValueError(
                f"{argument} has ragged rows: row 0 has length {len(rows[0])} and row {number} "
                f"has length {len(row)}; fill the gaps with None"
            )
    width = len(rows[0]) if rows else 0
    return Frame(numbered(width), len(rows), lambda i: [row[i] for row in rows], False)


def _from_data_frame(data: Any, argument: str) -> Frame:
    if hasattr(data, "column_names"):  # Arrow, whose record batches narwhals does not take
        return Frame(unique_names(data.column_names), len(data), data.column)
    if hasattr(data, "iloc") and hasattr(data, "to_numpy"):  # pandas, where labels are any value
        labels = data.columns.tolist()
        return Frame(unique_names(labels), len(data), lambda i: data[labels[i]], index=data.index)
    if hasattr(data, "get_columns"):  # polars, without a wrapper for each column
        return Frame(unique_names(data.columns), len(data), data.get_columns().__getitem__)
    if is_dask(data):
        check_fits_in_memory(data)
        return as_frame(data.compute(), argument)
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        return as_frame(frame.collect().to_native(), argument)
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(f"{argument} must be {_TABLES}, got {type(data).__name__}")
    names = unique_names(frame.columns)
    return Frame(names, len(frame), lambda i: frame.get_column(names[i]).to_native())
