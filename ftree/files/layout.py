"""Where the table is in a sheet: below any titles, and under a header if it has one."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

from ftree.data.dates import is_date
from ftree.data.notices import listing, warn
from ftree.data.spellings import MISSING, NO_NUMBER, any_number
from ftree.files.request import Request
from ftree.files.sheet import HEAD, Sheet, is_blank, ragged

Row: TypeAlias = Sequence[str]


def find_table(sheet: Sheet, request: Request) -> tuple[Row | None, Sheet]:
    """Return the header, if there is one, and the rows of data."""
    if not len(filled := sheet.filled_rows()):
        raise ValueError("the file holds only separators; give one with at least one row")
    top = sheet.keep(filled[:HEAD])
    head = top.rows(0, HEAD)
    lines = top.lines.tolist()
    header = request.header
    position = 0 if header is False else _below_titles(head, lines)
    if header is None:
        if position and not _is_header(head[position:], request):  # so the titles may be data
            position = 0
        if (header := _is_header(head[position:], request)) is None:
            raise ValueError(
                f"line {lines[0]} may be data or a header ({listing(head[0], 5)}); "
                "pass header=False if the file has no header, or header=True if these are names"
            )
    first = filled[position]
    if header and _has_row_names(sheet, first):
        warn(
            f"left out the first column as row names, since the header on line {lines[position]} "
            "is one cell short; give every column a name to keep it"
        )
        head[position] = head[position][:-1]
        sheet = Sheet(sheet.table.remove_column(0), sheet.lines)
    for width in sheet.top_widths[first:]:  # only a title may be shorter than the rows below
        if not all(is_blank(column).all() for column in sheet.table[first:].columns[width:]):
            raise ragged(sheet.lines[len(sheet.top_widths)], sheet.table.num_columns, width)
    if not header:
        return None, sheet
    if position:
        warn(
            f"skipped line {listing(lines[:position])}, above the header on line {lines[position]}"
        )
    if first + 1 == len(sheet.lines) or (first == filled[-1] and not request.tree):
        raise ValueError(f"the file has a header ({listing(head[position])}) but no rows; add some")
    return head[position], Sheet(sheet.table[first + 1 :], sheet.lines[first + 1 :])


def _has_row_names(sheet: Sheet, header: int) -> bool:
    """R writes no name above its row names, which are distinct."""
    if not sheet.may_name_rows or list(sheet.top_widths[header:]) != [sheet.table.num_columns - 1]:
        return False
    columns = sheet.table[header + 1 :].columns
    if is_blank(columns[-1]).all():  # a trailing separator
        return False
    names = [name for name in columns[0].to_pylist() if name]
    return len(set(names)) == len(names)


def _below_titles(head: Sequence[Row], lines: Sequence[int]) -> int:
    """Pass over titles: rows at most half full, and others above an empty line or plain names."""
    width = sum(map(any, zip(*head, strict=True)))
    for i, (row, below) in enumerate(pairwise(head)):
        names = sum(map(bool, row))
        if not row[0] and row[1]:  # pandas omits the first
            names += 1
        words = all(cell[:1].isalpha() and cell not in MISSING | NO_NUMBER for cell in below)
        above_names = words and any(any_number(cell) for later in head[i + 2 :] for cell in later)
        if names >= width or (
            2 * names > width and lines[i + 1] == lines[i] + 1 and not above_names
        ):
            return i
    return 0


def _is_header(rows: Sequence[Row], request: Request) -> bool | None:
    """Tell whether the first row is unlike those below it, or return None if that is unclear."""
    row = rows[0]
    if set(map(str.casefold, row)) & set(map(str.casefold, request.known_names)):
        return True
    levels = {str(level) for feature in request.features.values() for level in feature.levels}
    below = [other for other in rows if other != row] or rows[1:]
    numbers = []
    dates = recurring = new_levels = unique_texts = 0
    for i, cell in enumerate(row):
        if cell in MISSING | NO_NUMBER:
            continue
        column = [other[i] for other in below if other[i] not in MISSING]
        usual, _ = Counter(map(_kind, column[:10] or [cell])).most_common()[0]
        if usual == _kind(cell) == "number":
            numbers.append(any_number(cell) or 0)
        elif usual == _kind(cell) == "date":
            dates += 1
        elif cell in column or cell in levels:
            recurring += 1
        elif usual != "text":
            return True
        elif 2 * len(set(column)) <= len(column) > 0:
            new_levels += 1
        else:
            unique_texts += 1
    values = len(numbers) + dates
    if not values and recurring <= new_levels + unique_texts:
        return True
    if values + recurring < 4 * new_levels or (not recurring and _is_series(numbers)):
        return None
    return False


def _kind(text: str) -> str:
    return "number" if any_number(text) is not None else "date" if is_date(text) else "text"


def _is_series(numbers: list[float]) -> bool:
    """Columns may be named by their years or positions, or by wavelengths or the like."""
    years = bool(numbers) and all(number in range(1900, 2100) for number in numbers)
    positions = len(numbers) > 1 and numbers == list(range(len(numbers)))
    rising = all(one < other for one, other in pairwise(numbers))
    return years or positions or (rising and len(numbers) >= 4)
