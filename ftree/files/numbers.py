"""The numbers in a column of text, with their decimal mark and without their unit."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ftree.conventions import Floats
from ftree.data.arrow import Texts, content, from_strings, is_ascii, replaced, to_numpy
from ftree.data.columns import EXACT, read_column
from ftree.data.dates import Doubt
from ftree.data.spellings import NUMBER, SIGNS, THOUSANDS, find_unit, parse_number, to_ascii
from ftree.files.cells import Cells, Dialect


@attrs.frozen(eq=False)
class Numbers:
    """The value of each of `texts`, or NaN. `unit` is any word that was taken off them."""

    texts: Texts
    decimal: str
    floats: Floats
    whole: bool
    unit: str | None = None
    doubt: Doubt | None = None

    @property
    def fitting(self) -> int:
        return int(np.count_nonzero(self.floats == self.floats))

    def exact(self) -> NDArray[Any]:
        """Return integers if all are written so, and never round one."""
        low, high = np.fmin.reduce(self.floats, initial=0), np.fmax.reduce(self.floats, initial=0)
        if max(-low, high) >= EXACT:
            numbers = [parse_number(text, self.decimal) or 0 for text in self.texts.to_pylist()]
            return read_column("", numbers).values
        whole = self.whole and self.fitting
        return np.nan_to_num(self.floats).astype(np.int64) if whole else self.floats


def read_numbers(cells: Cells, dialect: Dialect, expected: bool = False) -> Numbers:
    """Read with the decimal mark that fits the most. A tree may say that numbers are `expected`."""
    texts = cells.spellings
    if not is_ascii(texts):
        texts = from_strings(map(to_ascii, texts.to_pylist()))
    texts, unit = _without_unit(cells, texts, expected)
    marks = _marks(texts)
    numbers = _read(texts, marks, dialect.decimal or ".", unit)
    # Where semicolons make room for decimal commas, even 1.234 is in doubt.
    doubted = not dialect.decimal and ("," in marks or ("." in marks and dialect.separator == ";"))
    if not marks & {".", ","} or (numbers.fitting == len(texts) and not doubted):
        return numbers
    rival = _read(texts, marks, THOUSANDS[numbers.decimal], unit)
    if rival.fitting > numbers.fitting:
        return rival
    differ = np.flatnonzero((numbers.floats < rival.floats) | (numbers.floats > rival.floats))
    if not doubted or rival.fitting < numbers.fitting or not differ.size:
        return numbers
    i = differ[0]
    reason = f"is ambiguous, {numbers.floats[i]:.15g} or {rival.floats[i]:.15g}"
    remedy = 'pass decimal="." for the first, or decimal="," for the second'
    return attrs.evolve(numbers, doubt=Doubt(cells.spellings[i].as_py(), reason, remedy))


def _marks(texts: Texts) -> set[str]:
    """Return the characters other than digits and signs, sought in pieces that stay in cache."""
    marks: set[int] = set()
    data = content(texts)
    for start in range(0, len(data), 2**16):
        piece = data[start : start + 2**16].tobytes()
        marks.update(piece.translate(None, b"0123456789+-" + bytes(marks)))
    return set(map(chr, marks))


def _read(texts: Texts, marks: set[str], decimal: str, unit: str | None) -> Numbers:
    # Within these characters, Arrow takes exactly what the pattern does, and far sooner.
    if marks <= {decimal, "e", "E"}:
        with suppress(pa.ArrowInvalid):
            return Numbers(texts, decimal, _floats(texts, decimal), not marks, unit)
    fits = pc.match_substring_regex(texts, f"^{NUMBER[decimal].pattern}$")
    plain = pc.replace_substring_regex(texts.filter(fits), f"[{THOUSANDS[decimal]} ']", "")
    floats = np.full(len(texts), np.nan)
    floats[to_numpy(fits)] = _floats(plain, decimal)
    return Numbers(texts, decimal, floats, not _marks(plain), unit)


def _floats(plain: Texts, decimal: str) -> Floats:
    if decimal == ",":
        plain = replaced(plain, b",", b".")
    return to_numpy(plain.cast(pa.float64()))


def _without_unit(cells: Cells, texts: Texts, expected: bool) -> tuple[Texts, str | None]:
    """Take off the unit that the texts share, and return it if it is a word."""
    if not (unit := find_unit(list(map(to_ascii, cells.sample)))):
        return texts, None
    written = texts.to_pylist()
    stripped = [text.replace(unit, "", 1).strip() for text in written]
    if SIGNS.fullmatch(unit) and unit != "%":
        return from_strings(stripped), None
    # 0.5 among percentages or kilograms may be on another scale, so the fewer kind is odd.
    bare = [unit not in text and parse_number(text.replace(",", "."), ".") for text in written]
    marked = sum(unit in text and text[:1] in "+-.0123456789" for text in written)
    levels = marked < max(3, len(written) / 2) or cells.are_few()  # such as 2WD and 4WD
    if marked <= sum(map(bool, bare)) or (levels and unit != "%" and not expected):
        return texts, None
    amounts = ("" if odd else text for text, odd in zip(stripped, bare, strict=True))
    return from_strings(amounts), None if unit == "%" else unit


def with_gaps(values: NDArray[Any], gaps: NDArray[np.bool_]) -> NDArray[Any]:
    """Mark missing numbers: by NaN among floats, and by a mask among integers."""
    if not gaps.any():
        return values
    if values.dtype.kind == "f":
        return np.where(gaps, np.nan, values)
    return np.ma.MaskedArray(values, gaps)


def number_array(name: str, numbers: Sequence[float | None]) -> NDArray[Any]:
    gaps = np.array([number is None or number != number for number in numbers], bool)
    filled = [0 if gap else number for number, gap in zip(numbers, gaps, strict=True)]
    return with_gaps(read_column(name, filled).values, gaps)
