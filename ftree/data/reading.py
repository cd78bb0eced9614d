"""Reading the columns of NumPy, pandas, polars and Arrow, and plain lists."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import compress, count
from numbers import Integral
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Ints, Mask
from ftree.data.cell_types import family_of, instant_of, is_missing, label_of
from ftree.data.columns import Column
from ftree.data.notices import quote
from ftree.kernels.ranking import number_keys
from ftree.tree.schema import ReadFrom

_WORTH_SHARING = 500  # rows
_MOST_SHARED = 2**14 - 1  # objects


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
        return attrs.evolve(_from_codes(name, codes, levels.tolist()), all_occur=True)
    if str(dtype).startswith("datetime64"):  # with a time zone, which this cast turns to UTC
        return attrs.evolve(_from_array(name, cells.to_numpy(dtype.base)), zoned=True)
    return _from_objects(name, cells.tolist())


def _from_shared(name: str, cells: NDArray[np.object_]) -> Column:
    """Read each object once, going by its address. Equal texts are mostly the same object."""
    if len(cells) >= _WORTH_SHARING:
        addresses = np.frombuffer(cells.ravel(), np.intp).astype(np.int64, copy=False)
        if numbered := number_keys(addresses, min(len(cells) // 2, _MOST_SHARED)):
            numbers, first_rows = numbered
            with suppress(TypeError, ValueError):  # whose examples should be the whole column's
                return _repeated(_from_array(name, cells[first_rows]), numbers)
    return _from_array(name, cells)


def _repeated(column: Column, rows: Ints) -> Column:
    """Take every row of a short column, most of them many times. Its levels are sorted first."""
    if column.kind != "nominal":
        return column.take(rows)
    return attrs.evolve(column.as_nominal().take(rows), all_occur=True)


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
    column = attrs.evolve(_from_codes(name, codes, coded.dictionary.to_pylist()), all_occur=True)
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
        order = tuple(label_of(level) for level in levels if not is_missing(level))
        position = {level: i for i, level in enumerate(order)}
        places = np.array([position[level] for level in column.levels], np.int64)
        column = attrs.evolve(
            column, kind="ordered", values=places[column.values], levels=order, all_occur=False
        )
    return attrs.evolve(column, declared=True)


def _from_codes(name: str, codes: Ints, levels: list[Any]) -> Column:
    """Read positions in `levels`, with -1 for missing."""
    written = [None if is_missing(level) else label_of(level) for level in levels]
    gap = [None] if codes.min(initial=0) < 0 else []
    labels = _from_objects(name, written + gap).as_nominal()
    column = labels.take(codes.astype(np.int64, copy=False))
    return attrs.evolve(column, read_from=_read_from(levels))


def _read_from(cells: Iterable[Any]) -> ReadFrom | None:
    """Say what levels were before `label_of` made them text."""
    first = next((cell for cell in cells if not is_missing(cell)), None)
    match family_of(type(first)):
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
    if not types <= {str, int, bool} and any(missing := list(map(is_missing, cells))):
        known = ~np.array(missing)
        cells = list(compress(cells, known))
        types = set(map(type, cells))
    families = set(map(family_of, types))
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
        instants = np.array(list(map(instant_of, cells)))
        return Column(name, "date", instants, known, zoned=True in examples)
    if families == {"duration"}:
        lengths = [v.to_numpy() if hasattr(v, "to_numpy") else np.timedelta64(v) for v in cells]
        return Column(name, "number", np.array(lengths), known, read_from="durations")
    positions: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(positions.__getitem__, cells), np.int64, len(cells))
    levels = tuple(map(label_of, positions))
    return Column(name, "nominal", codes, known, levels, read_from=_read_from(positions))


def _mixture(name: str, cells: Sequence[Any]) -> str:
    examples = {family_of(type(cell)): cell for cell in reversed(cells)}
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
