"""Formulas with no stored value, which calamine cannot tell from empty cells."""

import io
import re
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile


def uncomputed_cells(content: Any, sheet: str) -> list[tuple[int, int]]:
    """Return the row and the column of each such cell, from 0."""
    xml = _sheet_xml(content, sheet)
    if not re.search(rb"[<:]f[\s/>]", xml):  # most sheets have no formula, and need no parsing
        return []
    found, line = [], 0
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
