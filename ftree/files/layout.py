"""Where the table is in a sheet: below any titles, and under a header if it has one."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import TypeAlias

import attrs
import numpy as np

from ftree.data.dates import is_date
from ftree.data.notices import listing, warn
from ftree.data.spellings import SIGNS, parse_number
from ftree.files.cells import MISSING, NO_NUMBER
from ftree.files.delimited import ragged
from ftree.files.sheet import HEAD, Sheet, is_blank

Row: TypeAlias = Sequence[str]


@attrs.frozen
class Layout:
    """A table's rows, and its `names`: None without a header, and "" where one is blank."""

    body: Sheet
    names: Row | None


def find_table(
    sheet: Sheet, header: bool | None, known_names: Collection[str], known_levels: Collection[str]
) -> Layout:
    """Find the header, if any. What is `known` comes from the tree that the rows are for."""
    filled = sheet.filled_rows()
    if not len(filled):
        raise ValueError("the file holds only separators; give one with at least one row")
    top = int(filled[0])
    head = sheet.rows(top, top + HEAD)
    known = {name.casefold() for name in known_names}
    named = [any(cell.casefold() in known for cell in row) for row in head]
    position = 0 if header is False or named[0] else _below_titles(head)
    if header is None and not named[position]:
        verdict = _is_data(head[position], head[position + 1 :], known_levels)
        if position and verdict is not False:  # so what is above may be data too
            position, verdict = 0, _is_data(head[0], head[1:], known_levels)
        if verdict is None:
            raise ValueError(
                f"line {sheet.line_of(top)} may be data or a header ({listing(head[0], 5)}); "
                "pass header=False if the file has no header, or header=True if these are names"
            )
        header = not verdict

    first = top + position
    sheet = _without_overhang(sheet, first, _extent(head[position]))
    if header is False:
        return Layout(sheet, None)
    if titles := [sheet.line_of(top + i) for i in range(position) if any(head[i])]:
        warn(f"skipped line {listing(titles)}, above the header on line {sheet.line_of(first)}")
    body = sheet.keep(np.arange(first + 1, len(sheet)))
    return Layout(body, head[position][: len(body.columns)])


def _extent(row: Row) -> int:
    """Return the number of cells up to the last that is not empty."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1]), 0)


def _without_overhang(sheet: Sheet, first: int, extent: int) -> Sheet:
    """Cut the sheet to the width of its `first` row, which those below must share."""
    if sheet.widths is None:
        return sheet
    width = int(sheet.widths[first])
    odd = np.zeros(len(sheet), bool)
    odd[sheet.filled_rows()] = True
    odd &= sheet.widths < extent
    for column in sheet.columns[width:]:
        odd |= ~is_blank(column)
    if odd[first:].any():
        row = first + int(odd[first:].argmax())
        raise ValueError(ragged(sheet.line_of(row), int(sheet.widths[row]), width, sheet.separator))
    return attrs.evolve(sheet, columns=sheet.columns[:width])


def _below_titles(head: Sequence[Row]) -> int:
    """Pass over titles, which fill half a row at most, or else stand above a clear header."""
    extents = Counter(_extent(row) for row in head if any(row))
    width = max(extents, key=lambda extent: (extents[extent], extent))
    # pandas leaves the first column unnamed.
    named = [sum(map(bool, row)) + (not row[0] and any(row[1:2])) for row in head]
    first = next((i for i, count in enumerate(named) if 2 * count > width), 0)
    full = next((i for i, count in enumerate(named) if count >= width), first)
    if full == first:
        return first
    words = all(cell[:1].isalpha() and cell != "NA" for cell in head[full] if cell)
    numbers = any(cell[:1].isdigit() for row in head[full + 1 : full + 2] for cell in row)
    return full if not named[full - 1] or (words and numbers) else first


def _is_data(row: Row, below: Sequence[Row], known_levels: Collection[str]) -> bool | None:
    """Tell whether a row is like those below it, or return None if that is unclear."""
    below = [other for other in below if other != row] or below
    numbers, dates, recurring, new_levels, unique_texts = [], 0, 0, 0, 0
    for i, cell in enumerate(row):
        if cell in MISSING or NO_NUMBER.fullmatch(cell):
            continue
        column = [other[i] for other in below if other[i] not in MISSING]
        kind = _kind(cell)
        usual = Counter(map(_kind, column[:10]) if column else [kind]).most_common(1)[0][0]
        if usual == kind == "number":
            numbers.append(_number(cell) or 0)
        elif usual == kind == "date":
            dates += 1
        elif cell in column or cell in known_levels:
            recurring += 1
        elif usual != "text":
            return False
        elif 2 * len(set(column)) <= len(column) > 0:
            new_levels += 1
        else:
            unique_texts += 1
    values = len(numbers) + dates
    if not values and recurring <= new_levels + unique_texts:
        return False
    if values + recurring < 4 * new_levels or (not recurring and _is_series(numbers)):
        return None
    return True


def _number(text: str) -> float | None:
    text = SIGNS.sub("", text).strip()
    number = parse_number(text, ".")
    return parse_number(text, ",") if number is None else number


def _kind(text: str) -> str:
    return "number" if _number(text) is not None else "date" if is_date(text) else "text"


def _is_series(numbers: list[float]) -> bool:
    """Columns may be named by their years or positions, or by wavelengths or the like."""
    years = bool(numbers) and all(number in range(1900, 2100) for number in numbers)
    positions = len(numbers) > 1 and numbers == list(range(len(numbers)))
    rising = all(one < other for one, other in pairwise(numbers))
    return years or positions or (rising and len(numbers) >= 4)
