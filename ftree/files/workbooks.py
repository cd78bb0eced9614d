"""Excel workbooks, as the text of their cells."""

import datetime as dt
import io
import re
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa

from ftree.conventions import require
from ftree.data.arrow import from_strings
from ftree.data.columns import EXACT
from ftree.data.notices import listing, warn
from ftree.files.sheet import UNCOMPUTED, Sheet

SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def first_sheet(content: Any) -> Sheet:
    """Return the first visible sheet that holds anything."""
    calamine = require("python_calamine", "reading a workbook", "python-calamine")
    try:
        book = calamine.load_workbook(io.BytesIO(content))
        visible = calamine.SheetVisibleEnum.Visible
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    except calamine.CalamineError as error:
        raise ValueError(
            f"the file is no Excel workbook ({error}); unpack it, or save it as CSV"
        ) from None
    if not (sheets := [sheet for sheet in sheets if sheet.height]):
        raise ValueError("the workbook is empty; give one with a header and at least one row")
    first, *others = sheets
    if others:
        warn(
            f"read the sheet {first.name!r}, and not {listing([sheet.name for sheet in others])}; "
            "to read another, move it to the front"
        )
    uncomputed = _uncomputed_cells(content, first.name)
    corners = np.array([first.start, first.end, *uncomputed])
    grid = np.full(corners.max(axis=0) + 1, "", object)
    (top, left), (bottom, right) = first.start, first.end
    grid[top : bottom + 1, left : right + 1] = [list(map(_spell, row)) for row in first.to_python()]
    for cell in uncomputed:
        grid[cell] = UNCOMPUTED
    # A cell merged with those below it holds for all their rows.
    for (start, column), (end, _) in first.merged_cell_ranges:
        if start < grid.shape[0] and column < grid.shape[1]:
            grid[start : end + 1, column] = grid[start, column]
    top, left = corners.min(axis=0)
    columns = {str(i): from_strings(cells) for i, cells in enumerate(grid[top:, left:].T)}
    return Sheet(pa.table(columns), np.arange(top, len(grid)) + 1)


def _spell(cell: object) -> str:
    """Write a cell so that it can be read in only one way."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, dt.timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell)
    if cell.is_integer() and abs(cell) < EXACT:
        return str(int(cell))
    return re.sub(r"\.\d{3}(?!\d)", r"\g<0>0", repr(cell))  # 1.234 could be a thousand and more


def _uncomputed_cells(content: Any, sheet: str) -> list[tuple[int, int]]:
    """Locate, from 0, each formula with no stored value. calamine takes those for empty cells."""
    xml = _sheet_xml(content, sheet)
    if not re.search(rb"[<:]f[\s/>]", xml):  # most sheets have no formula, and need no parsing
        return []
    found = []
    line = 0
    for _, row in ElementTree.iterparse(io.BytesIO(xml)):
        if not row.tag.endswith("}row"):
            continue
        # A row or a cell that states no position follows the one before.
        line, column = int(row.get("r", line + 1)), 0
        for cell in row:
            column = _column_number(cell.get("r", "")) or column + 1
            if cell.find("{*}f") is not None and not _has_value(cell):
                found.append((line - 1, column - 1))
        row.clear()
    return found


def _sheet_xml(content: Any, sheet: str) -> bytes:
    """Return a sheet of an .xlsx file, and nothing for any other kind of workbook."""
    file = io.BytesIO(content)
    if not is_zipfile(file) or "xl/workbook.xml" not in (archive := ZipFile(file)).namelist():
        return b""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    entry = next(entry for entry in sheets if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(other.attrib["Target"] for other in links if other.get("Id") == link)
    return archive.read("xl/" + target.removeprefix("/").removeprefix("xl/"))


def _has_value(cell: ElementTree.Element) -> bool:
    """A formula that gave text may have given the empty text."""
    value = cell.findtext("{*}v")
    return bool(value) or (value is not None and cell.get("t") == "str")


def _column_number(reference: str) -> int:
    """Return 1 for A7, and 27 for AA7."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
