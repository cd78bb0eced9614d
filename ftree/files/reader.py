"""Tables in files, as people save them. A file's format is told by its content."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from ftree.files import arff, c45, delimited, orange, parquet, records, workbooks
from ftree.files.inference import Values
from ftree.files.request import Request
from ftree.files.source import Content, Source, load, to_utf8
from ftree.files.table import read_sheet
from ftree.tree import Tree


def read_csv(
    path: Source,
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
) -> dict[str, Values]:
    """Read a file as a dict of columns, which `fit` and `predict` accept.

    It may be delimited text, a workbook, Parquet, JSON records, or a table of Weka, C4.5 or
    Orange, and may be compressed. `path` may be an open file, or "-" for standard input.

    An option left at None is worked out from the file. `missing` replaces the usual marks, though
    an empty cell is always missing. `nominal` columns may mix numbers and text, and `ignore`
    leaves columns out. Given a `tree`, the columns that it needs are read as they were in
    training, and the others go unchecked.

    >>> from io import StringIO
    >>> read_csv(StringIO("height;sold\\n1,5;yes\\n?;no\\n"))
    {'height': array([1.5, nan]), 'sold': array(['yes', 'no'], dtype=object)}
    """
    request = Request(
        encoding=encoding,
        separator=separator,
        missing=missing,
        header=header,
        decimal=decimal,
        day_first=day_first,
        nominal=nominal,
        ignore=ignore,
        tree=tree,
    )
    return read_table(path, request)


def read_table(source: Source, request: Request) -> dict[str, Values]:
    path = Path(source).expanduser() if isinstance(source, str | PathLike) else None
    if path and path.suffix.lower() == ".names":
        source = path = c45.cases_beside(path)
    content = load(source)
    text: Content
    if isinstance(content, str):
        text = content.removeprefix("\ufeff").encode(errors="backslashreplace")
    elif content[:5] == parquet.SIGNATURE:
        return parquet.read(bytes(content), request)
    elif content[:4] in workbooks.SIGNATURES:
        return read_sheet(workbooks.first_sheet(bytes(content)), request)
    else:
        text = to_utf8(content, request.encoding)

    if arff.is_arff(text):
        return arff.read(str(text, "utf-8"), request)
    if records.OPENING.match(text):
        return records.read(str(text, "utf-8"), request)
    plain = request.header is not None or request.separator is not None
    if path and not plain and (attributes := c45.attributes_beside(path, request.encoding)):
        return c45.read(str(text, "utf-8"), attributes, request)
    sheet = delimited.split(text, request.separator or _lone_column(text, request))
    if orange.is_declared(sheet, path):
        return orange.read(sheet, request)
    return read_sheet(sheet, request)


def _lone_column(text: Content, request: Request) -> str | None:
    """The name "petal length" is not two, if a tree knows it."""
    first_line = b"".join(text[:1000].splitlines()[:1]).decode(errors="ignore").strip()
    known = first_line.casefold() in map(str.casefold, [*request.known_names, *request.levels])
    return delimited.UNIT_SEPARATOR if known else None
