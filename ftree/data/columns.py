"""What a column is: numbers, dates or levels. Fitting and predicting both ask here."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress, count
from numbers import Integral, Number
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, Mask
from ftree.data.notices import quote
from ftree.data.spellings import parse_number
from ftree.tree.schema import Kind, Label, ReadFrom

EXACT = 2**53
"""Up to this size, float64 holds every integer."""


@attrs.frozen(eq=False)
class Column:
    """The cells that are present, and the rows that they are `known` in (None for all).

    `values` are numbers or dates in their own type, or else positions in `levels`. Dates are
    `zoned` if they came with a time zone, and are then in UTC. Levels are `declared` if they came
    as categories, and not as plain text. `read_from` is as in a `Feature`.
    """

    name: str
    kind: Kind
    values: NDArray[Any]
    known: Mask | None = None
    levels: tuple[Label, ...] = ()
    zoned: bool = False
    declared: bool = False
    read_from: ReadFrom | None = None

    def take(self, rows: Mask | Ints | None) -> "Column":
        if rows is None:
            return self
        if self.known is None:
            return attrs.evolve(self, values=self.values[rows])
        known = self.known[rows]
        places = self.known.cumsum() - 1
        values = self.values[places[rows][known]]
        return attrs.evolve(self, values=values, known=None if known.all() else known)

    def spread(self, cells: NDArray[Any], missing: Any = np.nan) -> NDArray[Any]:
        """Given an entry for each of `values`, return one for each row."""
        if self.known is None:
            return cells
        rows = np.full(len(self.known), missing)
        rows[self.known] = cells
        return rows

    @cached_property
    def distinct(self) -> tuple[NDArray[Any], Ints]:
        """The sorted distinct values, and each value's position among them."""
        values = self.values
        if values.dtype.kind in "iuf" and values.size:
            low, high = float(values.min()), float(values.max())
            if -(2**31) < low <= high < min(low + 2**16, 2**31):
                whole = values.astype(np.int64, copy=False)
                if values.dtype.kind != "f" or (whole == values).all():  # marking beats sorting
                    codes = whole - int(low) if low else whole
                    occurs = np.zeros(int(high - low) + 1, bool)
                    occurs[codes] = True
                    found = (occurs.nonzero()[0] + int(low)).astype(values.dtype)
                    return found, codes if occurs.all() else (occurs.cumsum() - 1).take(codes)
        return np.unique(values, return_inverse=True)

    def as_nominal(self) -> "Column":
        """Return the column with the values that occur, sorted, as its levels."""
        found, codes = self.distinct
        read_from = self.read_from
        if self.kind == "date":
            read_from = "zoned dates" if self.zoned else "dates"
            levels = np.datetime_as_string(found, unit="auto").tolist()
        elif self.kind != "number":
            levels = [self.levels[code] for code in found.tolist()]
        elif found.dtype.kind == "m":
            levels = _duration_labels(found)
        else:
            levels = found.tolist() if found.dtype.char not in "Og" else list(map(_label, found))
        if levels != sorted(levels):
            order = sorted(range(len(levels)), key=levels.__getitem__)
            levels, codes = [levels[i] for i in order], np.argsort(order).take(codes)
        return Column(self.name, "nominal", codes, self.known, tuple(levels), read_from=read_from)

    def holds_the_same(self, other: "Column") -> bool:
        """Tell whether two columns have equal cells in every row."""
        if len(self.values) != len(other.values) or self._some_cells() != other._some_cells():
            return False
        ours, theirs = self.as_nominal(), other.as_nominal()
        return ours.levels == theirs.levels and np.array_equal(ours.floats(), theirs.floats(), True)

    def _some_cells(self) -> list[Any]:
        cells: list[Any] = self.values[:: len(self.values) // 16 + 1].tolist()
        return [self.levels[code] for code in cells] if self.levels else cells

    def as_numbers(self, remedy: str) -> "Column":
        """Return a column of numbers; levels will do if they are numbers or booleans."""
        if self.kind == "number" or not self.values.size:
            return self
        if self.levels and not isinstance(self.levels[0], str):
            return Column(self.name, "number", np.array(self.levels)[self.values], self.known)
        raise TypeError(f"{self.name!r} must hold numbers, got {self.example()}; {remedy}")

    def example(self) -> str:
        """Describe a cell for a message, if possible one that could not be a number."""
        if self.levels:
            return quote(min(self.levels, key=looks_numeric))
        return f"the {self.kind} {self.values[0]}"

    def floats(self) -> Floats:
        """Return a number for each row: dates and durations in seconds, NaN where missing."""
        if self.values.dtype.kind in "Mm":
            return self.spread(_seconds(self.values))
        try:
            return self.spread(self.values.astype(np.float64, copy=False))
        except OverflowError:
            raise ValueError(f"{self.name!r} holds a number past 1.8e308; scale it down") from None

    def exact_floats(self) -> Floats:
        """Return `floats`, refusing to merge values that differ."""
        floats = self.floats()
        values = self.values
        if values.size and not converts_exactly(values):
            found = np.unique(values)
            rounded = Column(self.name, self.kind, found).floats()
            if (merged := np.flatnonzero(rounded[1:] == rounded[:-1])).size:
                raise ValueError(
                    f"{self.name!r} holds {found[merged[0]]} and {found[merged[0] + 1]}, which "
                    "float64 cannot tell apart; subtract an offset, round the values, or make "
                    "the column nominal"
                )
        return floats


def looks_numeric(level: Label) -> bool:
    return isinstance(level, str) and parse_number(level.strip(), ".") is not None


def converts_exactly(values: NDArray[Any]) -> bool:
    """Tell, without sorting, whether float64 is sure to keep these values apart."""
    if values.dtype.kind in "iu" and values.itemsize == 8:
        return bool(values.min() >= -EXACT and values.max() <= EXACT)
    if values.dtype.kind in "Mm":
        return np.datetime_data(values.dtype)[0] in ("Y", "M", "W", "D", "h", "m", "s", "ms")
    return values.dtype.kind in "iuf" and values.itemsize <= 8


def read_column(name: str, cells: Any) -> Column:
    """Decide what a NumPy array, a list, or a pandas, polars or Arrow series holds."""
    if isinstance(cells, np.ndarray):
        return _from_array(name, cells)
    if isinstance(cells, Sequence):
        return _from_objects(name, cells)
    if hasattr(cells, "factorize"):
        return _from_pandas(name, cells)
    return _from_series(name, cells)


def _from_array(name: str, cells: NDArray[Any], known: Mask | None = None) -> Column:
    """Read an array that has an entry for every row, meaningless where not `known`."""
    if type(cells) is not np.ndarray and isinstance(cells, np.ma.MaskedArray):
        cells, known = cells.data, ~np.ma.getmaskarray(cells)
    if cells.dtype.kind == "U":  # where NumPy has turned any NaN into text
        known = cells != "nan" if known is None else known & (cells != "nan")
    if cells.dtype.kind not in "biufMm":
        return _from_objects(
            name, (cells if known is None else np.ma.array(cells, mask=~known)).tolist()
        )
    if cells.dtype.kind in "fMm":
        known = cells == cells if known is None else known & (cells == cells)
    if known is not None:
        cells, known = (cells, None) if known.all() else (cells[known], known)
    if cells.dtype.kind == "b":
        return Column(name, "nominal", cells.astype(np.int64), known, (False, True))
    if cells.dtype.kind == "m":
        return Column(name, "number", cells, known, read_from="durations")
    return Column(name, "date" if cells.dtype.kind == "M" else "number", cells, known)


def _from_pandas(name: str, cells: Any) -> Column:
    dtype = cells.dtype
    if isinstance(dtype, np.dtype):
        return (_from_shared if dtype.kind == "O" else _from_array)(name, cells.to_numpy())
    if hasattr(dtype, "pyarrow_dtype"):
        return _from_series(name, cells.array.__arrow_array__())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        values = cells.to_numpy(dtype.numpy_dtype, na_value=0)
        return _from_array(name, values, ~np.asarray(cells.isna()))
    if dtype.name == "category":
        levels, codes = dtype.categories.tolist(), getattr(cells, "array", cells).codes
        return _as_categories(_from_codes(name, codes, levels), levels, dtype.ordered)
    if getattr(dtype, "storage", None) == "pyarrow":
        return _from_texts(name, getattr(cells, "array", cells).__arrow_array__())
    if dtype.type is str:
        codes, levels = cells.factorize()
        return _from_codes(name, codes, levels.tolist())
    if str(dtype).startswith("datetime64"):  # with a time zone, which this cast turns to UTC
        return attrs.evolve(_from_array(name, cells.to_numpy(dtype.base)), zoned=True)
    return _from_objects(name, cells.tolist())


def _from_shared(name: str, cells: NDArray[np.object_]) -> Column:
    """Read each object once, going by its address. Equal texts are mostly the same object."""
    import pandas as pd

    head = cells[:1000].tolist()
    if len(set(map(id, head))) > len(head) / 2:
        return _from_array(name, cells)
    codes, addresses = pd.factorize(np.frombuffer(cells.ravel(), np.intp), size_hint=len(head))
    last = np.empty(len(addresses), np.intp)
    last[codes] = np.arange(len(cells))
    # In the order of their first rows and then of their last, as an error's examples go by both.
    return _from_array(name, cells[np.append(last, np.sort(last))]).take(codes)


def _from_series(name: str, cells: Any) -> Column:
    import narwhals as nw

    if hasattr(cells, "dictionary_encode") and not hasattr(cells, "chunks"):  # one Arrow chunk
        import pyarrow

        cells = pyarrow.chunked_array([cells])
    if hasattr(getattr(cells, "type", None), "index_type"):
        return _from_dictionary(name, cells)
    # Wrapping a short column for narwhals takes longer than reading it.
    native = str(cells.type if hasattr(cells, "chunks") else cells.dtype).lower()
    if native in ("float64", "float32", "double", "float"):
        return _from_array(name, cells.to_numpy())
    if native == "int64" and (values := cells.to_numpy()).dtype == np.int64:  # so no nulls
        return _from_array(name, values)
    if native in ("string", "large_string", "string_view"):
        texts = cells if hasattr(cells, "chunks") else cells.to_arrow()
        return _from_texts(name, texts, blank_is_number=True)
    series = nw.from_native(cells, series_only=True)
    dtype = series.dtype
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        zoned = getattr(dtype, "time_zone", None) is not None
        return attrs.evolve(_from_array(name, series.to_numpy()), zoned=zoned)
    if dtype == nw.Boolean or (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)):
        values = series.fill_null(False if dtype == nw.Boolean else 0).to_numpy()
        return _from_array(name, values, ~series.is_null().to_numpy())
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        return _from_objects(name, series.to_list())
    order = list(dtype.categories) if isinstance(dtype, nw.Enum) else []
    column = _from_texts(name, series.cast(nw.String).to_arrow(), blank_is_number=not order)
    return column if dtype == nw.String else _as_categories(column, order, bool(order))


def _from_texts(name: str, texts: Any, *, blank_is_number: bool = False) -> Column:
    """Read Arrow's text, which is copied if it is a view, as Arrow has few functions for those."""
    texts = texts.cast("large_string") if str(texts.type) == "string_view" else texts
    coded = texts.dictionary_encode(null_encoding="encode")
    coded = coded.combine_chunks() if hasattr(coded, "chunks") else coded
    codes = np.from_dlpack(coded.indices).astype(np.int64)
    column = _from_codes(name, codes, coded.dictionary.to_pylist())
    return _from_array(name, column.floats()) if blank_is_number and not column.levels else column


def _from_dictionary(name: str, cells: Any) -> Column:
    """Read Arrow's categories, of which each chunk may have its own list."""
    positions: dict[Any, int] = {}
    parts = [np.empty(0, np.int64)]
    for chunk in cells.chunks:
        lookup = [positions.setdefault(v, len(positions)) for v in chunk.dictionary.to_pylist()]
        parts.append(np.array([*lookup, -1])[chunk.indices.cast("int64").fill_null(-1).to_numpy()])
    column = _from_codes(name, np.concatenate(parts), list(positions))
    return _as_categories(column, list(positions), cells.type.ordered)


def _as_categories(column: Column, levels: list[Any], ordered: bool) -> Column:
    if ordered:
        order = tuple(_label(level) for level in levels if not _is_missing(level))
        position = {level: i for i, level in enumerate(order)}
        places = np.array([position[level] for level in column.levels], np.int64)
        column = attrs.evolve(column, kind="ordered", values=places[column.values], levels=order)
    return attrs.evolve(column, declared=True)


def _from_codes(name: str, codes: Ints, levels: list[Any]) -> Column:
    """Read positions in `levels`, with -1 for missing."""
    written = [None if _is_missing(level) else _label(level) for level in levels]
    gap = [None] if codes.min(initial=0) < 0 else []
    labels = _from_objects(name, written + gap).as_nominal()
    column = labels.take(codes.astype(np.int64, copy=False))
    return attrs.evolve(column, read_from=_read_from(levels))


def _read_from(cells: Iterable[Any]) -> ReadFrom | None:
    """Say what levels were before `_label` made them text."""
    first = next((cell for cell in cells if not _is_missing(cell)), None)
    match _family(type(first)):
        case "date":
            return "zoned dates" if getattr(first, "tzinfo", None) else "dates"
        case "duration":
            return "durations"
        case "bytes":
            return "bytes"
    return None


def _from_objects(name: str, cells: Sequence[Any]) -> Column:
    types = set(map(type, cells))
    known = None
    if types <= {float, np.float64}:
        return _from_array(name, np.array(cells, np.float64))
    if not types <= {str, int, bool} and any(missing := list(map(_is_missing, cells))):
        known = ~np.array(missing)
        cells = list(compress(cells, known))
        types = set(map(type, cells))
    families = set(map(_family, types))
    if len(families) > 1 or None in families:
        raise TypeError(_mixture(name, cells))
    if families <= {"number"}:
        return Column(name, "number", _numbers(cells, types), known)
    if families == {"date"}:
        examples = {getattr(cell, "tzinfo", None) is not None: cell for cell in cells}
        if len(examples) > 1:
            raise ValueError(
                f"{name!r} mixes times with a zone ({examples[True]}) and without "
                f"({examples[False]}); give them all one, or none"
            )
        instants = np.array(list(map(_instant, cells)))
        return Column(name, "date", instants, known, zoned=True in examples)
    if families == {"duration"}:
        lengths = [v.to_numpy() if hasattr(v, "to_numpy") else np.timedelta64(v) for v in cells]
        return Column(name, "number", np.array(lengths), known, read_from="durations")
    positions: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(positions.__getitem__, cells), np.int64, len(cells))
    levels = tuple(map(_label, positions))
    return Column(name, "nominal", codes, known, levels, read_from=_read_from(positions))


def _is_missing(cell: Any) -> bool:
    if type(cell) is str:
        return False
    if cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(cell, (float, np.generic, Number)) and bool(cell != cell)


def _family(cell_type: type) -> str | None:
    for family, members in (
        ("text", (str,)),
        ("bytes", (bytes,)),
        ("boolean", (bool, np.bool_)),
        ("date", (dt.date, np.datetime64)),
        ("duration", (dt.timedelta, np.timedelta64)),
        (None, (complex, np.complexfloating)),
        ("number", (Number,)),
    ):
        if issubclass(cell_type, members):
            return family
    return None


def _mixture(name: str, cells: Sequence[Any]) -> str:
    examples = {_family(type(cell)): cell for cell in reversed(cells)}
    shown = [examples[None]] if None in examples else list(examples.values())[::-1]
    got = " and ".join(f"{type(cell).__name__} ({quote(cell)})" for cell in shown)
    return (
        f"{name!r} must hold one of numbers, text, booleans or dates, got {got}; "
        "convert it to one type, with None for missing cells"
    )


def _numbers(cells: Sequence[Any], types: set[type]) -> NDArray[Any]:
    """Return int64 or float64 if that loses nothing, and otherwise the objects themselves."""
    try:
        if all(issubclass(cell_type, Integral) for cell_type in types):
            return np.array(cells, np.int64)
        if (floats := np.array(cells, np.float64)).tolist() == list(cells):
            return floats
    except OverflowError:
        pass
    return np.array(cells, object)


def _label(cell: Any) -> Label:
    """Return a level in Python's own types; an interval or a date becomes its text."""
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if _family(type(cell)) == "date":
        return str(np.datetime_as_string(_instant(cell), unit="auto"))
    if _family(type(cell)) == "number":
        return int(cell) if isinstance(cell, Integral) else float(cell)
    return str(cell)


def _duration_labels(lengths: NDArray[Any]) -> list[str]:
    """Spell durations alike in every unit, and as pandas spells those among its categories."""
    days, rest = np.divmod(lengths, np.timedelta64(1, "D"))
    times = np.datetime_as_string(np.datetime64(0, "ns") + rest).tolist()
    clocks = (time[11:].removesuffix("000").removesuffix(".000000") for time in times)
    pairs = zip(days.tolist(), clocks, strict=True)
    return [f"{n} days +{clock}" if n < 0 else f"{n} days {clock}" for n, clock in pairs]


def _instant(cell: Any) -> np.datetime64:
    """Return a date as it is, or in UTC if it has a time zone."""
    if hasattr(cell, "to_datetime64"):
        cell = cell.to_datetime64()
    elif getattr(cell, "tzinfo", None):
        cell = cell.astimezone(dt.UTC).replace(tzinfo=None)
    instant: np.datetime64 = np.datetime64(cell)
    return instant


def _seconds(times: NDArray[Any]) -> Floats:
    """Add the fraction to the whole seconds, so that every unit rounds to the same float."""
    whole = times.astype(f"{times.dtype.kind}8[s]")
    seconds: Floats = whole.astype(np.int64) + (times - whole) / np.timedelta64(1, "s")
    return seconds
