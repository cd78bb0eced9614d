"""Large files, split by pyarrow, which also converts the columns of plain numbers or times."""

import codecs
import re
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from ftree.conventions import Ints
from ftree.data.columns import EXACT
from ftree.files.cells import NO_NUMBER, Dialect
from ftree.files.sheets import Sheet, clean, open_source
from ftree.tree.schema import Kind

Spelled: TypeAlias = tuple[list[str], Ints]

_TEXT, _FLOAT, _LONG = pa.dictionary(pa.int32(), pa.string()), pa.float64(), pa.int64()
_ISO = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_TIMES = {_ISO: pa.timestamp("us"), _ISO + r"(Z|[-+]\d\d:?\d\d)": pa.timestamp("us", "UTC")}
_PLAIN = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")
_WHOLE = re.compile(r"[-+]?\d+")
_USUAL_NULLS = ("n/a", "N/A", "nan", "NaN", "null", "NULL", "#N/A", "#DIV/0!", "#VALUE!", "#REF!")

# The default pool asks for huge pages, which a virtual machine is slow to supply.
_JEMALLOC = "jemalloc" in pa.supported_memory_backends()
_POOL = pa.jemalloc_memory_pool() if _JEMALLOC else pa.default_memory_pool()


def split(
    sheet: Sheet, head: Sequence[Sequence[str]], dialect: Dialect, kinds: Sequence[Kind | None]
) -> list[Spelled | NDArray[Any]] | None:
    """Return each column as values, or as distinct cells with each row's position among them.

    `kinds` says what each column must be, if that is known. None means that the csv module must
    split the file.
    """
    nulls = set(dialect.marks)
    if dialect.missing is None:
        nulls.update(_USUAL_NULLS, (c for row in head for c in row if NO_NUMBER.fullmatch(c)))
    samples = [set(cells) - nulls for cells in zip(*head, strict=True)]
    types = [_type_of(cells, kind, dialect) for cells, kind in zip(samples, kinds, strict=True)]

    def convert(i: int) -> None:
        """Replace a column in place, which frees each as the next is made."""
        if columns[i].type == _TEXT:
            columns[i] = _spelled(columns[i])
        else:
            values = _array(columns[i], all(map(_WHOLE.fullmatch, samples[i])))
            columns[i] = values if _trusted(values, sheet, dialect) else None

    try:
        columns = _read_any(sheet, dialect, nulls, types)
        with ThreadPoolExecutor(2) as pool:
            deque(pool.map(convert, range(len(columns))), 0)
        if doubted := {i: _TEXT for i, column in enumerate(columns) if column is None}:
            for i, column in zip(doubted, _read(sheet, dialect, nulls, doubted), strict=True):
                columns[i] = _spelled(column)
    except (pa.ArrowInvalid, UnicodeError):
        deque(sheet.rows(), 0)  # raises an error that names the line, if there is one
        return None
    text = "\0".join("\0".join(["", *c[0]]) for c in columns if isinstance(c, tuple))
    if '\0 "' in text:  # a quote after a space, unknown to pyarrow
        return None
    if "\n" in text or "\r" in text:
        deque(sheet.rows(), 0)  # pyarrow lets an open quote swallow the rest of the file
    return columns


def _type_of(cells: set[str], kind: Kind | None, dialect: Dialect) -> Any:
    """Short integers are read as floats, since a fraction may follow far below."""
    thousands = "." if dialect.decimal == "," else ","
    if kind in (None, "number") and all(_PLAIN.fullmatch(c) and thousands not in c for c in cells):
        long = all(map(_WHOLE.fullmatch, cells)) and any(len(cell) > 15 for cell in cells)
        return _LONG if long else _FLOAT
    for pattern, time in _TIMES.items():
        if kind in (None, "date") and cells and all(re.fullmatch(pattern, c) for c in cells):
            return time
    return _TEXT


def _read_any(sheet: Sheet, dialect: Dialect, nulls: set[str], types: list[Any]) -> list[Any]:
    """Read with the types that the first rows suggest, or as text where they prove wrong."""
    wanted = dict(enumerate(types))
    for tidy in (True, False):
        with suppress(pa.ArrowInvalid):
            columns = _read(sheet, dialect, nulls, wanted, tidy)
            if not (tidy and any(map(_has_line_breaks, columns))):
                return columns
    inferred = _read(
        sheet, dialect, nulls, {i: _TEXT if t == _TEXT else None for i, t in wanted.items()}
    )
    odd = [i for i, column in enumerate(inferred) if column.type not in (_LONG, wanted[i])]
    del inferred
    return _read(sheet, dialect, nulls, wanted | dict.fromkeys(odd, _TEXT))


def _has_line_breaks(column: Any) -> bool:
    """A tidy read may have cut such a cell in two."""
    texts = (bytes(chunk.dictionary.buffers()[2] or b"") for chunk in column.chunks)
    return column.type == _TEXT and any(b"\n" in text or b"\r" in text for text in texts)


def _read(
    sheet: Sheet, dialect: Dialect, nulls: set[str], types: dict[int, Any], tidy: bool = False
) -> list[Any]:
    """Return the columns in `types`, where None lets pyarrow infer one.

    A `tidy` file has one row on each line, so threads can split it and never call Python.
    """

    def skip_if_blank(row: Any) -> str:
        return "error" if clean(row.text.replace(sheet.separator, "")) else "skip"

    source = sheet.source
    if codecs.lookup(sheet.encoding).name not in ("ascii", "utf-8", "utf-8-sig"):
        with open_source(source) as file:
            source = file.read().decode(sheet.encoding).encode()
    with pa.BufferReader(source) if isinstance(source, bytes) else pa.OSFile(str(source)) as stream:
        table = pyarrow.csv.read_csv(
            stream,
            pyarrow.csv.ReadOptions(
                column_names=[str(i) for i in range(len(sheet.names))],
                skip_rows=sheet.start,
                block_size=max(2**20, 2**11 * len(sheet.names)),
                use_threads=tidy,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=sheet.separator,
                newlines_in_values=not tidy,
                ignore_empty_lines=len(sheet.names) > 1,
                invalid_row_handler=None if tidy else skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=list(map(str, types)),
                column_types={str(i): given for i, given in types.items() if given is not None},
                null_values=[pad + null for null in nulls for pad in ("", " ")],
                decimal_point=dialect.decimal or ".",
            ),
            _POOL,
        )
    return list(table.columns)


def _trusted(values: NDArray[Any], sheet: Sheet, dialect: Dialect) -> bool:
    """Tell whether the rules for text would give these values."""
    if values.dtype.kind == "M":
        return True
    if dialect.sentinels and np.isin(values, list(dialect.sentinels)).any():
        return False
    if values.dtype.kind == "i":
        return True
    # Larger numbers may be integers that float64 has merged.
    large = np.fmax.reduce(values) >= EXACT or np.fmin.reduce(values) <= -EXACT
    return not large and (dialect.decimal is not None or dialect.points_are_plain(sheet))


def _spelled(column: Any) -> Spelled:
    array = pa.concat_arrays(column.chunks, _POOL)
    return array.dictionary.to_pylist(), _view(array.indices, "int32")


def _array(column: Any, whole: bool) -> NDArray[Any]:
    """Return times, floats, or masked integers if a column that began `whole` stays so."""
    array = pa.concat_arrays(column.chunks, _POOL)
    is_time = pa.types.is_timestamp(array.type)
    values = _view(array, "M8[us]" if is_time else str(array.type))
    absent: Any = np.ma.nomask
    if array.null_count:
        bits = ~np.frombuffer(array.buffers()[0], np.uint8)
        absent = np.unpackbits(bits, count=len(array), bitorder="little").view(bool)
        values[absent] = 0
    if whole and array.null_count < len(array) and -EXACT < values.min() <= values.max() < EXACT:
        integers = values.astype(np.int64)
        values = integers if (integers == values).all() else values
    if values.dtype.kind == "i":
        return np.ma.MaskedArray(values, absent)
    values[absent] = "NaT" if is_time else np.nan
    return values


def _view(array: Any, dtype: str) -> NDArray[Any]:
    """View an array's values, nulls and all. Its own `to_numpy` would import pandas."""
    offset = array.offset * np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, len(array), offset)
