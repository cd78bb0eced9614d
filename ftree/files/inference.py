"""What a column of text means. One reading must fit all of it, or else it says why none does."""

import re
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ftree.conventions import Mask
from ftree.data.arrow import content, to_numpy
from ftree.data.dates import Doubt, is_date, read_dates
from ftree.data.notices import listing, quote
from ftree.data.spellings import NO_NUMBER, SIGNS, any_number, parse_number, to_ascii
from ftree.files.cells import FEW_CODES, Cells
from ftree.files.levels import as_levels
from ftree.files.numbers import read_numbers
from ftree.files.request import Request
from ftree.tree import Feature, ThresholdSplit, preorder, trees_of

Values: TypeAlias = NDArray[Any] | pa.Array

_ODD_SHARE = 0.2
"""With more odd cells than this, a column is not one of numbers or dates with a few slips."""

_QUANTITY = re.compile(rf"[-+<>~(]?({SIGNS.pattern})? ?[.,]?\d|(?i:[-+]?inf(inity)?$)")


def infer(column: Cells, request: Request) -> Values:
    """Return numbers, dates or text, whichever the cells hold."""
    gaps = request.missing or request.marks | NO_NUMBER
    sample = [to_ascii(text) for text in column.sample if text not in gaps]
    quantities = list(filter(_QUANTITY.match, sample))
    probe = sample[:: len(sample) // 20 + 1]
    dated = sum(map(is_date, probe)) > sum(any_number(text) is not None for text in probe)
    if dated or quantities or not probe:
        cells = _without_gaps(column, request)
        values, odd = _dates(cells, request) if dated else _numbers(cells, request)
        if odd.any():
            _check_mixture(cells, odd, "dates" if dated else "numbers", quantities)
        elif not _are_padded_codes(cells):
            return values
    return as_levels(column, request)


def as_codes(column: Cells, request: Request) -> Values:
    """Return a column that is declared nominal: as numbers only if they print as written."""
    cells = column.without(request.marks)
    numbers = {text: parse_number(text, ".") for text in cells.spellings.to_pylist()}
    if any(number is None or str(number) != text for text, number in numbers.items()):
        return as_levels(column, request)
    values, _ = _numbers(cells, Request(decimal="."))
    return values


def as_feature(column: Cells, request: Request, feature: Feature) -> Values:
    """Return the cells as what the column is declared to be, or was in training."""
    cells = _without_gaps(column, request)
    if feature.is_categorical:
        if not all(isinstance(level, str | bool) for level in feature.levels):
            with suppress(ValueError):  # codes in doubt are merely unseen
                values, odd = _numbers(cells, request)
                if not odd.any():
                    return values
        return as_levels(column, request, [x for x in feature.levels if isinstance(x, str)])
    dated = feature.kind == "date"
    values, odd = _dates(cells, request) if dated else _numbers(cells, request, expected=True)
    if odd.any():
        raise ValueError(_odd_cell(cells, odd, f"{feature.kind}s"))
    return values


def _without_gaps(column: Cells, request: Request) -> Cells:
    cells = column.without(request.marks)
    has_letters = content(cells.spellings).max(initial=0) >= ord("A")  # or the search is wasted
    return cells.without(NO_NUMBER) if request.missing is None and has_letters else cells


def _numbers(cells: Cells, request: Request, expected: bool = False) -> tuple[Values, Mask]:
    """Return a number for each row, and which spellings are none."""
    numbers = read_numbers(cells, request, expected)
    # A mark that is a number stands for its other spellings too, as -999 does for -999.0.
    marks = [number for mark in request.marks if (number := parse_number(mark, ".")) is not None]
    gaps = np.isin(numbers, marks)
    odd = numbers != numbers
    if numbers.dtype.kind == "f":
        return cells.spread(np.where(gaps, np.nan, numbers) if marks else numbers, np.nan), odd
    values, gaps = cells.spread(numbers, 0), cells.spread(gaps, True)
    return np.ma.MaskedArray(values, gaps) if gaps.any() else values, odd


def _dates(cells: Cells, request: Request) -> tuple[Values, Mask]:
    """Return a date for each row, and which spellings are none."""
    trees = trees_of(request.tree) if request.tree else ()
    nodes = (node for tree in trees for node in preorder(tree.root))
    cuts = [n.threshold for n in nodes if isinstance(n, ThresholdSplit) and n.feature == cells.name]
    years = [1970 + int(seconds // (365.2425 * 86400)) for seconds in cuts if np.isfinite(seconds)]
    try:
        instants, zoned = read_dates(cells.spellings, request.day_first, near=years)
    except Doubt as doubt:
        raise cells.refusal(cells.among([doubt.text]), f"{doubt.reason}; {doubt.remedy}") from None
    values = cells.spread(instants, "NaT")
    if zoned:
        values = pa.array(values, pa.timestamp("us", "UTC"), mask=np.isnat(values))
    return values, np.isnat(instants)


def _padded(cells: Cells) -> Mask:
    return to_numpy(pc.match_substring_regex(cells.spellings, r"^0\d+$"))


def _are_padded_codes(cells: Cells) -> bool:
    """Tell postcodes and the like from numbers, such as months and minutes, that are padded."""
    if not all(map(str.isdigit, cells.sample)) or not (padded := _padded(cells)).any():
        return False
    codes = set(cells.spellings.to_pylist())
    from_a_clock = all(len(code) <= 2 and int(code) < 60 for code in codes)
    if from_a_clock and len(set(map(int, codes))) == len(codes):
        return False
    often_padded = padded.mean() > _ODD_SHARE and not from_a_clock
    if len(set(map(len, codes))) == 1 or len(codes) <= FEW_CODES or often_padded:
        return True
    remedy = f"pass nominal=[{cells.name!r}] if these are codes, or else numeric=[{cells.name!r}]"
    raise cells.refusal(padded, f"has a leading zero, unlike other numbers there; {remedy}")


def _check_mixture(cells: Cells, odd: Mask, noun: str, quantities: list[str]) -> None:
    """Refuse numbers or dates with a few odd cells, and warn of other text that holds some."""
    fitting_rows, odd_rows = cells.count(~odd), cells.count(odd)
    confirm = f"nominal=[{cells.name!r}]"
    if fitting_rows < odd_rows and odd.mean() >= 0.5:
        if len(quantities) <= max(2, (1 - _ODD_SHARE) * len(cells.sample)) or cells.are_few(odd):
            return
        reason = f"{listing(quantities, 3)} are not dates or numbers in one unit"
    else:
        # Codes such as 2, 4 and "more" repeat, and ticket numbers take many forms.
        codes = cells.are_few(~odd) or odd.sum() > FEW_CODES or _padded(cells).any()
        if odd_rows <= _ODD_SHARE * (fitting_rows + odd_rows) or not codes:
            raise ValueError(f"{_odd_cell(cells, odd, noun)}, or {confirm} if these are codes")
        line, text = cells.locate(odd)
        reason = f"it mixes {noun} with text such as {quote(text)} on line {line}"
    cells.notices.append(
        f"read {cells.name!r} as nominal, since {reason}; pass {confirm} to confirm"
    )


def _odd_cell(cells: Cells, odd: Mask, noun: str) -> str:
    line, text = cells.locate(odd)
    return (
        f"line {line}: the column {cells.name!r} holds {noun}, but has {quote(text)}; correct the "
        f"cell or delete the line, or pass missing=[{quote(text)}] if that means no value"
    )
