"""What a column of text means. One reading must fit all of it, or else it says why none does."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Ints, Mask
from ftree.data.columns import read_column
from ftree.data.notices import counted, listing, quote, warn
from ftree.data.spellings import SIGNS, find_unit, parse_date, parse_number, to_ascii
from ftree.files.sheets import Sheet, clean
from ftree.tree import Feature

MISSING = frozenset({"", "?", "NA"})
NO_NUMBER = re.compile(r"(?i)n/?a|-?nan|nat|null|#n/?[a-z]|#\S+[!?]|err:\d+")
"""Missing among numbers and dates, and ordinary levels elsewhere."""

FEW_CODES = 12
ODD_SHARE = 0.2
SAMPLE = 2000
"""Spellings enough to show what a column with many more is not."""

_QUANTITY = re.compile(rf"[-+<>~(]?({SIGNS.pattern})? ?[.,]?\d")


@attrs.frozen
class Dialect:
    """How a file writes its values, as far as is known. `missing` is None for the usual marks."""

    missing: frozenset[str] | None
    decimal: str | None
    day_first: bool | None

    @property
    def marks(self) -> frozenset[str]:
        return MISSING if self.missing is None else self.missing

    @property
    def sentinels(self) -> set[float]:
        """The marks that are numbers, so that -999 stands for -999.0 too."""
        return {number for mark in self.marks if (number := parse_number(mark, ".")) is not None}

    def points_are_plain(self, sheet: Sheet) -> bool:
        """Tell whether 1.234 can be trusted. Semicolons are a sign of decimal commas."""
        return self.decimal == "." or (self.decimal is None and sheet.separator != ";")


@attrs.frozen(eq=False)
class Cells:
    """A column of a sheet: each row holds `spellings[codes[row]]`."""

    sheet: Sheet
    name: str
    spellings: list[str]
    codes: Ints

    def locate(self, among: Mask) -> tuple[int, str]:
        """Return the line and the text of the first cell that has one of these spellings."""
        row = int(among[self.codes].argmax())
        return self.sheet.line_of(row), self.spellings[self.codes[row]]

    def are_few(self) -> bool:
        """Tell whether the spellings are few and repeat, as codes do."""
        return len(self.spellings) <= min(FEW_CODES, len(self.codes) / 2)

    def without(self, row: int) -> "Cells":
        """Return the column with this row's cell emptied."""
        codes = self.codes.copy()
        codes[row] = len(self.spellings)
        used, codes = np.unique(codes, return_inverse=True)
        spellings = [*self.spellings, ""]
        return Cells(self.sheet, self.name, [spellings[i] for i in used.tolist()], codes)

    def text(self, marks: frozenset[str], known: Sequence[str] = ()) -> NDArray[Any]:
        """Return the cells as levels, spelled as the `known` ones where they look the same."""
        levels = dict.fromkeys(marks) | {clean(v): v for v in known} | {v: v for v in known}
        return np.fromiter(map(levels.get, self.spellings, self.spellings), object)[self.codes]


@attrs.frozen(eq=False)
class Reading:
    """A value for each spelling, with None for those that are missing or `odd`."""

    kind: str
    values: list[Any]
    odd: Mask

    def column(self, cells: Cells) -> NDArray[Any]:
        if self.kind == "date":
            dates = np.array(self.values, "M8[us]")
            days = dates.astype("M8[D]")
            return (days if np.array_equal(days, dates, equal_nan=True) else dates)[cells.codes]
        numbers = read_column(cells.name, self.values)
        if numbers.known is None or numbers.values.dtype.kind == "f" or not numbers.values.size:
            values = numbers.values if numbers.known is None else numbers.floats()
            return values[cells.codes]
        whole = np.zeros(len(self.values), numbers.values.dtype)
        whole[numbers.known] = numbers.values
        return np.ma.MaskedArray(whole[cells.codes], ~numbers.known[cells.codes])


def infer(cells: Cells, dialect: Dialect) -> NDArray[Any]:
    """Return numbers, dates or text, whichever the cells hold."""
    sample = [text for text in _sample(cells.spellings) if text not in dialect.marks]
    quantities = [text for text in sample if _QUANTITY.match(to_ascii(text))]
    # A million names need not each be tried as a number and as a date.
    words = len(sample) > SAMPLE / 2 and not (
        quantities or any(parse_date(t, False) for t in sample)
    )
    for read in () if words else (_numbers, _dates):
        reading = read(cells, dialect)
        if not reading.odd.any():
            return reading.column(cells)
        if reading.values.count(None) == len(reading.values):
            continue
        fits = np.array([value not in (None, np.inf) for value in reading.values])
        counts = np.bincount(cells.codes, minlength=len(cells.spellings))
        fitting, odd = int(counts[fits].sum()), int(counts[reading.odd].sum())
        if fitting < odd and fits.sum() <= reading.odd.sum():
            continue
        # Codes such as 2, 4 and "more" repeat, and ticket numbers take many forms.
        codes = fits.sum() <= min(FEW_CODES, fitting / 2) or _zero_padded(cells)
        if odd <= ODD_SHARE * (fitting + odd) or not (codes or reading.odd.sum() > FEW_CODES):
            raise ValueError(
                f"{_odd_cell(cells, reading)}, or nominal=[{cells.name!r}] if these are codes"
            )
        line, text = cells.locate(reading.odd)
        warn(
            f"read {cells.name!r} as nominal, since it mixes {reading.kind}s with text such as "
            f"{quote(text)} on line {line}; pass nominal=[{cells.name!r}] to confirm"
        )
        break
    else:
        if len(quantities) > max(2, (1 - ODD_SHARE) * len(sample)) and not cells.are_few():
            warn(
                f"read {cells.name!r} as nominal, since {listing(quantities, 3)} are not dates or "
                f"numbers in one unit; convert them, or pass nominal=[{cells.name!r}] to confirm"
            )
    _warn_of_lookalikes(cells, dialect.marks)
    return cells.text(dialect.marks)


def as_codes(cells: Cells, dialect: Dialect) -> NDArray[Any]:
    """Return a column that is declared nominal: as numbers only if they print as written."""
    values = [
        None if text in dialect.marks else parse_number(text, ".") for text in cells.spellings
    ]
    written = zip(cells.spellings, values, strict=True)
    if all(text in dialect.marks or (v is not None and text == str(v)) for text, v in written):
        return Reading("number", values, np.zeros(len(values), bool)).column(cells)
    _warn_of_lookalikes(cells, dialect.marks)
    return cells.text(dialect.marks)


def as_feature(cells: Cells, dialect: Dialect, feature: Feature) -> NDArray[Any]:
    """Return the cells as what the column was in training."""
    if feature.kind == "nominal" and all(isinstance(v, str | bool) for v in feature.levels):
        return cells.text(dialect.marks, [v for v in feature.levels if isinstance(v, str)])
    if feature.kind == "date":
        reading = _dates(cells, dialect)
    else:
        reading = _numbers(cells, dialect, feature.kind == "number")
    if not reading.odd.any():
        return reading.column(cells)
    if feature.kind == "nominal":
        return cells.text(dialect.marks)
    raise ValueError(_odd_cell(cells, reading))


def _odd_cell(cells: Cells, reading: Reading) -> str:
    line, text = cells.locate(reading.odd)
    others = int(reading.odd[cells.codes].sum()) - 1
    more = f" (and {counted(others, 'more odd cell')})" if others else ""
    return (
        f"line {line}: the column {cells.name!r} holds {reading.kind}s, but has {quote(text)}"
        f"{more}; correct the cell or delete the line, or pass missing=[{quote(text)}] if that "
        "means no value"
    )


def _sample(texts: list[str]) -> list[str]:
    return texts[:: len(texts) // SAMPLE + 1]


def _zero_padded(cells: Cells) -> bool:
    return any(re.fullmatch(r"0\d+", text) for text in cells.spellings)


def _without_unit(cells: Cells, dialect: Dialect, numeric: bool) -> list[str]:
    """Return the spellings less the unit that they share. `numeric` says that they are numbers."""
    texts = list(map(to_ascii, cells.spellings))
    if not (unit := find_unit(_sample(texts))):
        return texts
    stripped = [text.replace(unit, "", 1).strip() for text in texts]
    if SIGNS.fullmatch(unit) and unit != "%":
        return stripped
    # 0.5 among percentages or kilograms may be on another scale, so the fewer kind is odd.
    bare = [unit not in text and parse_number(text.replace(",", "."), ".") for text in texts]
    marked = sum(unit in text and text[:1] in "+-.0123456789" for text in texts)
    if marked <= sum(map(bool, bare)):
        return texts
    if unit != "%":
        levels = marked < max(3, len(texts) / 2) or cells.are_few()  # such as 2WD and 4WD
        if levels and not numeric:
            return texts
        warn(f"read {cells.name!r} as numbers, without the unit {quote(unit)}")
    return ["" if odd else text for text, odd in zip(stripped, bare, strict=True)]


def _numbers(cells: Cells, dialect: Dialect, numeric: bool = False) -> Reading:
    texts = _without_unit(cells, dialect, numeric)
    point = _read("number", cells, dialect, texts, lambda text: parse_number(text, "."))
    if dialect.points_are_plain(cells.sheet) and not point.odd.any() and "," not in "".join(texts):
        return point
    comma = _read("number", cells, dialect, texts, lambda text: parse_number(text, ","))
    if (chosen := _better(point, comma)) or dialect.decimal:
        return chosen or (point if dialect.decimal == "." else comma)
    text, doubt = _doubt(cells, point, comma)
    if "," in text and cells.sheet.separator != ",":
        raise ValueError(f'{doubt}; pass decimal="," or decimal="."')
    warn(f'{doubt}; read it as the first, but pass decimal="," for the second')
    return point


def _dates(cells: Cells, dialect: Dialect) -> Reading:
    texts = list(map(to_ascii, cells.spellings))
    days = _read("date", cells, dialect, texts, lambda text: parse_date(text, True))
    if dialect.day_first or all(text[:4].isdigit() or not text for text in texts):
        return days
    months = _read("date", cells, dialect, texts, lambda text: parse_date(text, False))
    if chosen := months if dialect.day_first is False else _better(days, months):
        return chosen
    _, doubt = _doubt(cells, days, months)
    raise ValueError(f"{doubt}; pass day_first=True or day_first=False")


def _read(
    kind: str, cells: Cells, dialect: Dialect, texts: list[str], parse: Callable[[str], Any]
) -> Reading:
    marks, sentinels, values = dialect.marks, dialect.sentinels, list(map(parse, texts))
    odd = np.zeros(len(values), bool)
    for i, text in enumerate(cells.spellings):
        if text in marks or values[i] in sentinels:
            values[i] = None
        elif values[i] is None:
            odd[i] = dialect.missing is not None or not NO_NUMBER.fullmatch(text)
    return Reading(kind, values, odd)


def _better(one: Reading, other: Reading) -> Reading | None:
    """Return the reading that fits more, or None if both fit the whole column and disagree."""
    if one.odd.any() or other.odd.any() or one.values == other.values:
        return min(one, other, key=lambda reading: int(reading.odd.sum()))
    return None


def _doubt(cells: Cells, one: Reading, other: Reading) -> tuple[str, str]:
    """Return the first cell that two readings disagree on, and a message about it."""
    differ = np.array([a != b for a, b in zip(one.values, other.values, strict=True)])
    line, text = cells.locate(differ)
    i = cells.spellings.index(text)
    either = f"{one.values[i]} or {other.values[i]}".replace(" 00:00:00", "")
    return text, f"line {line}: {quote(text)} in the column {cells.name!r} is ambiguous, {either}"


def _warn_of_lookalikes(cells: Cells, marks: frozenset[str]) -> None:
    texts = (
        cells.spellings if "".join(cells.spellings).isascii() else map(to_ascii, cells.spellings)
    )
    keys = [text.casefold().rstrip(".。") for text in texts]
    if len(set(keys)) == len(keys):
        return
    groups = defaultdict(set)
    for key, text in zip(keys, cells.spellings, strict=True):
        if text not in marks:
            groups[key].add(text)
    if alike := sorted(sorted(group) for group in groups.values() if len(group) > 1):
        rarest = min(alike[0], key=lambda text: (cells.codes == cells.spellings.index(text)).sum())
        line, _ = cells.locate(np.array([text == rarest for text in cells.spellings]))
        more = f" (and {counted(len(alike) - 1, 'more such group')})" if alike[1:] else ""
        warn(
            f"line {line}: the column {cells.name!r} has the levels {listing(alike[0])}{more}, "
            "which differ only in letter case, width or a final stop; they stay distinct"
        )
