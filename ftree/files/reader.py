"""Tables in files, as people save them."""

import sys
from collections.abc import Iterable
from functools import reduce
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Ints, Mask, check_choice
from ftree.data.frames import Frame, unique_names
from ftree.data.levels import match_levels
from ftree.data.matching import match_names
from ftree.data.notices import counted, listing, warn
from ftree.data.spellings import decimal_mark, parse_date, parse_number
from ftree.files.cells import MISSING, Cells, Dialect, as_codes, as_feature, infer
from ftree.files.sheets import HEAD, Sheet, clean, clean_all, open_sheet, open_source
from ftree.files.totals import is_summary
from ftree.tree import Feature, Tree
from ftree.tree.model import tested_features
from ftree.tree.schema import Kind

LARGE = 2**20
"""From this many bytes, importing pyarrow pays for itself."""


def read_csv(
    path: str | PathLike[str] | IO[Any],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    missing: str | Iterable[str] | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    nominal: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    tree: Tree | None = None,
) -> dict[str, Any]:
    """Read a text or Parquet file as a dict of columns, which `fit` and `predict` accept.

    `path` may be an open file, or "-" for standard input. An option left at None is worked out
    from the file. `missing` replaces the usual marks, though an empty cell is always missing.
    `nominal` columns may mix numbers and text, and `ignore` leaves columns out. Given a `tree`,
    the columns that it needs are read as they were in training, and the others go unchecked.

    >>> from io import StringIO
    >>> read_csv(StringIO("height;sold\\n1,5;yes\\n?;no\\n"))
    {'height': array([1.5, nan]), 'sold': array(['yes', 'no'], dtype=object)}
    """
    _check_options(encoding, separator, header, decimal, day_first)
    source = _source(path)
    if isinstance(source, str):
        source, encoding = source.encode(errors="backslashreplace"), "utf-8"
    with open_source(source) as file:
        if (magic := file.read(5)) == b"PAR1\x15":
            return _read_parquet(magic + file.read(), ignore)
    features = _needed(tree) if tree else {}
    sheet = open_sheet(source, encoding, separator, header is not False, list(features))
    head = [list(map(clean, cells)) for _, cells in islice(sheet.rows(), HEAD)]
    if not head:
        raise ValueError(f"the file has a header ({listing(sheet.names)}) but no rows; add some")
    if missing is not None:
        missing = frozenset(map(str, [missing] if isinstance(missing, str) else missing)) | {""}
    dialect = Dialect(missing, decimal or decimal_mark(zip(*head, strict=True)), day_first)
    names = _column_names(sheet, head, tree, header)
    if header is None and features.keys().isdisjoint(names):
        _check_header(sheet, head, dialect)
    frame = Frame(unique_names(names), 0, names.__getitem__)
    declared, ignored = frame.find_all(nominal, "nominal"), frame.find_all(ignore, "ignore")

    def interpret(position: int, cells: Cells) -> NDArray[Any]:
        if tree:
            return as_feature(cells, dialect, features.get(cells.name, Feature("", "nominal")))
        return (as_codes if position in declared else infer)(cells, dialect)

    kinds = ["nominal" if i in declared else _kind(features.get(n)) for i, n in enumerate(names)]
    columns = _columns(sheet, names, head, dialect, kinds)
    empty = [_empty(column) for column in columns]
    kept = _filled_rows(sheet, reduce(np.logical_and, empty), keep_gaps=tree is not None)
    if is_summary(columns, dialect, last := int(np.flatnonzero(kept)[-1])):
        warn(f"left out line {sheet.line_of(last)}, which holds the totals of the rows above")
        kept[last] = False
        columns = [c.without(last) if isinstance(c, Cells) else c for c in columns]

    table = {}
    for i, column in enumerate(columns):
        if i not in ignored and (sheet.names[i] or header is False or not empty[i].all()):
            values = interpret(i, column) if isinstance(column, Cells) else column
            values = values if kept.all() else values[kept]
            table[names[i]] = values if np.ma.is_masked(values) else np.asarray(values)
    return table


def _check_options(
    encoding: str | None, separator: str | None, header: Any, decimal: Any, day_first: Any
) -> None:
    check_choice("decimal", decimal, (None, ".", ","))
    check_choice("day_first", day_first, (None, True, False))
    if header is not None and not isinstance(header, bool):
        raise TypeError(f"header must be True, False or None, got {header!r}")
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise ValueError(f"separator must be one character, such as ';', got {separator!r}")
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"encoding must be a name such as 'utf-8', got {encoding!r}") from None


def _source(path: Any) -> Path | bytes | str:
    """Return a file's path, or the content of what can be read only once."""
    if path == "-":
        path = getattr(sys.stdin, "buffer", sys.stdin)
    if hasattr(path, "read"):
        content: bytes | str = path.read()
        return content
    file = Path(path).expanduser()
    return file if file.is_file() else file.read_bytes()


def _read_parquet(content: bytes, ignore: Any) -> dict[str, Any]:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)).read()
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"the Parquet file is damaged ({error}); save it again") from None
    frame = Frame(unique_names(table.column_names), len(table), table.column)
    ignored = frame.find_all(ignore, "ignore")
    return {
        name: frame.cells(i)
        for i, name in enumerate(frame.names)
        if i not in ignored and not name.startswith("__index_level_")  # pandas' row labels
    }


def _needed(tree: Tree) -> dict[str, Feature]:
    """Describe the columns that a tree tests or predicts."""
    features = list(tested_features(tree).values())
    # A target that is read as nominal gives numbers if it can, and never stops a prediction.
    classes = tree.classes_by_target or [(0,)] * len(tree.schema.targets)
    for name, labels in zip(tree.schema.targets, classes, strict=True):
        features.append(Feature(name, "nominal", labels))
    return {feature.name: feature for feature in features[::-1]}


def _kind(feature: Feature | None) -> Kind | None:
    """Return how a feature is written in a file, where levels may be numbers."""
    if feature is None or feature.kind != "nominal":
        return feature.kind if feature else None
    return "nominal" if any(isinstance(v, str | bool) for v in feature.levels) else "number"


def _column_names(
    sheet: Sheet, head: list[list[str]], tree: Tree | None, header: bool | None
) -> list[str]:
    names = [name or f"x{i}" for i, name in enumerate(sheet.names)]
    if tree is None:
        return names
    features = [feature.name for feature in tree.schema.features]
    known = [*features, *tree.schema.targets]
    if header is False and (len(names) == len(features) or not set(features) <= set(names)):
        if len(names) != len(features) and not (
            len(names) == len(known) and _ends_in_target(head, tree)
        ):
            raise ValueError(
                f"a file without a header must hold {listing(features)} in order, "
                f"got {counted(len(names), 'column')}; add a header"
            )
        return known[: len(names)]
    renamed = {found: name for name, found in match_names(names, known).items()}
    return [renamed.get(name, name) for name in names]


def _ends_in_target(head: list[list[str]], tree: Tree) -> bool:
    """An extra column may as well be an identifier in front, which would shift all the others."""
    if not tree.classes:
        warn(f"took the last column for {tree.schema.targets[-1]!r}; a header would confirm it")
        return True
    cells = sorted({row[-1] for row in head} - MISSING)
    return not np.isnan(match_levels(cells, tree.classes_by_target[-1])).all() or not cells


def _check_header(sheet: Sheet, head: list[list[str]], dialect: Dialect) -> None:
    """Refuse a first line that is no different from the rows below it."""

    def is_value(text: str) -> bool:
        parsed = (parse_number(text, "."), parse_number(text, ","), parse_date(text, True))
        return any(value is not None for value in parsed) or parse_date(text, False) is not None

    values = levels = 0
    for name, *column in zip(sheet.names, *head, strict=True):
        cells = [cell for cell in column if cell not in dialect.marks]
        if name in dialect.marks or not cells:
            continue
        if 2 * sum(map(is_value, cells[:10])) <= len(cells[:10]):
            levels += 1 if name in cells else -1
        elif is_value(name):
            values += 1
        else:
            return
    if values or levels > 0:
        raise ValueError(
            f"line {sheet.start} looks like data and not a header ({listing(sheet.names, 5)}); "
            "pass header=False if the file has no header, or header=True if these are names"
        )


def _columns(
    sheet: Sheet, names: list[str], head: list[list[str]], dialect: Dialect, kinds: list[Any]
) -> list[Cells | NDArray[Any]]:
    """Return each column, as text or already as values."""
    columns: Iterable[Any] | None = None
    size = len(sheet.source) if isinstance(sheet.source, bytes) else sheet.source.stat().st_size
    if size >= LARGE and sheet.separator != " " and sheet.separator.isascii():
        from ftree.files import bulk

        columns = bulk.split(sheet, head, dialect, kinds)
    if columns is None:
        columns = map(_spelled, zip(*(row for _, row in sheet.rows()), strict=True))
    return [
        Cells(sheet, name, clean_all(c[0]), c[1]) if isinstance(c, tuple) else c
        for name, c in zip(names, columns, strict=True)
    ]


def _spelled(cells: tuple[str, ...]) -> tuple[list[str], Ints]:
    positions = {text: i for i, text in enumerate(dict.fromkeys(cells))}
    return list(positions), np.fromiter(map(positions.__getitem__, cells), np.int64)


def _empty(column: Cells | NDArray[Any]) -> Mask:
    if not isinstance(column, Cells):
        return np.ma.getmaskarray(column) if column.dtype.kind == "i" else np.isnan(column)
    if all(column.spellings):
        return np.zeros(len(column.codes), bool)
    return np.array([not text for text in column.spellings])[column.codes]


def _filled_rows(sheet: Sheet, blank: Mask, keep_gaps: bool) -> Mask:
    """Leave out empty rows. But a prediction needs its row even if it is empty."""
    if blank.any():  # a column that came as numbers cannot tell an empty cell from NA
        blank = np.array([not clean("".join(cells)) for _, cells in sheet.rows()])
    if blank.all():
        raise ValueError(f"the file has a header ({listing(sheet.names)}) but no rows; add some")
    kept = ~blank
    if keep_gaps:
        kept[: np.flatnonzero(kept)[-1]] = True
        if not kept.all():
            warn(f"left out {counted(int((~kept).sum()), 'empty row')} at the end of the file")
    return kept
