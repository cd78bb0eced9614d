"""Tables in files, as people save them. A file's format is told by its content."""

from collections.abc import Iterable

import attrs
import pyarrow as pa

from ftree.data.notices import warn
from ftree.files import arff, c45, delimited, unsupported, workbooks
from ftree.files.inference import Values
from ftree.files.request import Request
from ftree.files.source import Source, load, to_utf8
from ftree.files.table import read_sheet
from ftree.tree import Model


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
    numeric: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    tree: Model | None = None,
) -> dict[str, Values]:
    """Read a file as a dict of columns, which `fit` and `predict` accept.

    The file may be delimited text, an Excel workbook, Parquet, or a table of Weka or C4.5, and may
    be packed with gzip. An option left at None is worked out from the file.

    Args:
        path: A path, an open file, or "-" for standard input.
        encoding: The text's encoding, such as "cp1252".
        separator: The character between cells.
        missing: The texts that stand for a missing value, in place of the usual ones such as "?"
            and "NA". An empty cell is always missing.
        header: Whether the first line names the columns. If not, they are `x0`, `x1`, and so on.
        decimal: The decimal mark, "." or ",".
        day_first: Whether 01/02/2024 is the first of February.
        nominal: Columns to read as levels. They may mix numbers and text.
        numeric: Columns to read as numbers, even if they look like codes, as 00202 does.
        ignore: Columns to leave out, unchecked.
        tree: The tree or forest that will predict these rows. The columns that it needs are read as
            they were in training, and the others go unchecked.

    The finer rules, where no error or warning states them:

    - Columns are NumPy arrays, masked for integers with gaps. Times with a zone (in UTC), declared
      levels and Parquet's columns are Arrow arrays.
    - The encoding is chardet's choice among those in use today, for the whole file.
    - The separator is the mark that splits the most lines into equally many cells. A tab wins a
      tie, and commas that all stand between digits lose one. Runs of spaces are the last resort.
    - The decimal mark and the order of dates must fit the whole column. Failing that, the mark is
      the one that other columns use in the first 100 rows.
    - A last row is one of totals if it holds its columns' sums or means, and shows two of three
      signs: a label such as Total, two sums, or a gap where no other row has one.
    - Padded values below 60, such as 07, are numbers, unless 7 occurs too. A few repeated values
      with a unit, such as 2WD and 4WD, are levels. Accents are composed (NFC).
    - Numbers among text are codes if over a fifth of the cells are text, and the numbers are few
      and repeat, or are padded, or the texts are many.
    - Two-digit years must lie in 1969 to 2039 and within 50 years of each other, and of a `tree`'s
      thresholds. They may not fall both before 2000 and after 2029.
    - ARFF and C4.5 declare their columns, so only `encoding`, `ignore` and `missing` apply, and a
      declared level is a level, even NA. Only `ignore` applies to Parquet.
    - With `tree` and no header, the file holds the tree's features in order, and may end with its
      class. An empty line is a row only in a file of one column, and never at its end.
    - Padded quotes, line breaks in cells, uneven rows, spaces as separators, units, and times that
      are not ISO need a pass in Python, which takes several times as long.

    Examples:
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
        numeric=numeric,
        ignore=ignore,
        tree=tree,
    )
    return read_table(path, request)


def read_table(source: Source, request: Request) -> dict[str, Values]:
    source = c45.cases_of(source)
    if not (names := c45.names_beside(source, request)):
        return _read_by_content(source, request)
    if attributes := c45.attributes_in(names, request):
        return c45.read(source, attributes, request)
    passed_over = (
        f"passed over {names.name!r}, which is not just C4.5's declarations; "
        "to use any that it has, begin each of its other lines with |"
    )
    try:
        table = _read_by_content(source, request)
    except ValueError as error:
        raise ValueError(f"{error} ({passed_over})") from None
    warn(f"{passed_over}, or else pass header=False or header=True")
    return table


def _read_by_content(source: Source, request: Request) -> dict[str, Values]:
    content = load(source)
    if content[:5] == b"PAR1\x15":
        return _read_parquet(content, request)
    if content[:4] in workbooks.SIGNATURES:
        return read_sheet(workbooks.first_sheet(content), request)
    content = to_utf8(content, request.encoding)
    if arff.is_arff(content):
        return arff.read(str(content, "utf-8"), request)
    unsupported.refuse(content, request)
    separator = request.separator or delimited.find_separator(content)
    sheet = delimited.split(content, separator, predicting=request.tree is not None)
    del content  # to make room for the values
    return read_sheet(sheet, attrs.evolve(request, separator=separator))


def _read_parquet(content: object, request: Request) -> dict[str, Values]:
    """Return the columns in their own Arrow types."""
    from pyarrow.parquet import ParquetFile

    try:
        table = ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"the Parquet file is damaged ({error}); save it again") from None
    ignored = request.find("ignore", table.column_names)
    return {
        name: table.column(i)
        for i, name in enumerate(table.column_names)
        if i not in ignored and not name.startswith("__index_level_")  # pandas' row labels
    }
