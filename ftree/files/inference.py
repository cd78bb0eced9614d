"""What a column of text means. One reading must fit all of it, or else it says why none does."""

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ftree.conventions import Mask
from ftree.data.arrow import from_numpy
from ftree.data.dates import Dates, Doubt, is_date, read_dates
from ftree.data.notices import counted, listing, quote
from ftree.data.spellings import SIGNS, parse_number, to_ascii
from ftree.files.cells import FEW_CODES, NO_NUMBER, ODD_SHARE, Cells, Dialect
from ftree.files.levels import as_levels
from ftree.files.numbers import Numbers, read_numbers, with_gaps
from ftree.tree import Feature

Values: TypeAlias = NDArray[Any] | pa.Array
Reading: TypeAlias = Numbers | Dates

_QUANTITY = re.compile(rf"[-+<>~(]?({SIGNS.pattern})? ?[.,]?\d|(?i:[-+]?inf(inity)?$)")
_PADDED = r"0\d+"


def infer(column: Cells, dialect: Dialect) -> Values:
    """Return numbers, dates or text, whichever the cells hold."""
    cells = column.without(dialect.marks)
    sample = [to_ascii(text) for text in cells.sample if not NO_NUMBER.fullmatch(text)]
    quantities = list(filter(_QUANTITY.match, sample))
    dates = sum(map(is_date, sample[:: len(sample) // 20 + 1]))
    if sample and not quantities and not dates:
        return as_levels(column, dialect)
    reading: Reading = _dates(cells, dialect) if dates else read_numbers(cells, dialect)
    if dates and not _fits(reading).all():  # perhaps a few numbers that became dates
        reading = max(reading, read_numbers(cells, dialect), key=lambda r: _fits(r).sum())
    odd = _odd(cells, dialect, reading)
    if odd.any():
        _check_mixture(cells, reading, odd, quantities)
    elif isinstance(reading, Dates) or not _are_padded_codes(cells, reading):
        return _values(cells, dialect, reading)
    return as_levels(column, dialect)


def as_codes(column: Cells, dialect: Dialect) -> Values:
    """Return a column that is declared nominal: as numbers only if they print as written."""
    cells = column.without(dialect.marks)
    numbers = {text: parse_number(text, ".") for text in cells.spellings.to_pylist()}
    if all(number is not None and str(number) == text for text, number in numbers.items()):
        return _values(cells, dialect, read_numbers(cells, Dialect(decimal=".")))
    return as_levels(column, dialect)


def as_feature(
    column: Cells, dialect: Dialect, feature: Feature, thresholds: Sequence[float] = ()
) -> Values:
    """Return the cells as what the column was in training."""
    known = [level for level in feature.levels if isinstance(level, str)]
    if feature.is_categorical and all(isinstance(level, str | bool) for level in feature.levels):
        return as_levels(column, dialect, known)
    cells = column.without(dialect.marks)
    if feature.kind == "date":
        reading: Reading = _dates(cells, dialect, thresholds)
    else:
        reading = read_numbers(cells, dialect, expected=not feature.is_categorical)
    odd = _odd(cells, dialect, reading)
    if feature.is_categorical and (odd.any() or reading.doubt):
        return as_levels(column, dialect, known)
    if odd.any():
        raise ValueError(_odd_cell(cells, reading, odd))
    return _values(cells, dialect, reading)


def _dates(cells: Cells, dialect: Dialect, near: Sequence[float] = ()) -> Dates:
    return read_dates(cells.spellings, dialect.day_first, near)


def _fits(reading: Reading) -> Mask:
    return ~np.isnan(reading.instants if isinstance(reading, Dates) else reading.floats)


def _noun(reading: Reading) -> str:
    return "dates" if isinstance(reading, Dates) else "numbers"


def _odd(cells: Cells, dialect: Dialect, reading: Reading) -> Mask:
    odd = ~_fits(reading)
    if dialect.missing is None and odd.any():
        odd &= ~cells.matching(NO_NUMBER.pattern)
    return odd


def _values(cells: Cells, dialect: Dialect, reading: Reading) -> Values:
    if reading.doubt:
        raise cells.refusal(reading.doubt)
    if isinstance(reading, Dates):
        instants = cells.spread(reading.instants, "NaT")
        if not reading.zoned:
            return instants
        return pa.array(instants, pa.timestamp("us", "UTC"), mask=np.isnat(instants))
    if reading.unit:
        cells.notices.append(
            f"read {cells.name!r} as numbers, without the unit {quote(reading.unit)}"
        )
    # A mark that is a number stands for its other spellings too, as -999 does for -999.0.
    marks = [parse_number(mark, ".") for mark in dialect.marks]
    gaps = ~_fits(reading) | np.isin(reading.floats, [mark for mark in marks if mark is not None])
    values = reading.exact()
    if values.dtype.kind == "f":
        return cells.spread(with_gaps(values, gaps), np.nan)
    return with_gaps(cells.spread(values, 0), cells.spread(gaps, True))


def _are_padded_codes(cells: Cells, numbers: Numbers) -> bool:
    """Tell postcodes and the like from numbers, such as months and minutes, that are padded."""
    if numbers.fitting == 0 or not all(
        text.isdigit() or NO_NUMBER.fullmatch(text) for text in cells.sample
    ):
        return False
    if not (padded := cells.matching(_PADDED)).any():
        return False
    digits = pc.unique(cells.spellings.filter(from_numpy(_fits(numbers))))
    lengths = set(pc.unique(pc.binary_length(digits)).to_pylist())
    merged = len(pc.unique(pc.utf8_ltrim(digits, "0"))) < len(digits)
    from_a_clock = max(lengths) == 2 and np.nanmax(numbers.floats) < 60
    if from_a_clock and not merged:
        return False
    often_padded = padded.mean() > ODD_SHARE and not from_a_clock
    if len(lengths) == 1 or len(digits) <= FEW_CODES or often_padded:
        return True
    _, text = cells.locate(padded)
    remedy = f"pass nominal=[{cells.name!r}] if these are codes, or else remove the zeros"
    raise cells.refusal(Doubt(text, "has a leading zero, unlike other numbers there", remedy))


def _check_mixture(cells: Cells, reading: Reading, odd: Mask, quantities: list[str]) -> None:
    """Refuse numbers or dates with a few odd cells, and warn of other text that holds some."""
    fits = _fits(reading)
    fitting_rows, odd_rows = cells.count(fits), cells.count(odd)
    confirm = f"nominal=[{cells.name!r}]"
    if fitting_rows < odd_rows and fits.sum() <= odd.sum():
        many = len(quantities) > max(2, (1 - ODD_SHARE) * len(cells.sample))
        if many and not cells.are_few():
            cells.notices.append(
                f"read {cells.name!r} as nominal, since {listing(quantities, 3)} are not dates or "
                f"numbers in one unit; convert them, or pass {confirm} to confirm"
            )
        return
    # Codes such as 2, 4 and "more" repeat, and ticket numbers take many forms.
    repeat = fits.sum() <= min(FEW_CODES, fitting_rows / 2)
    codes = repeat or odd.sum() > FEW_CODES or cells.matching(_PADDED).any()
    if odd_rows <= ODD_SHARE * (fitting_rows + odd_rows) or not codes:
        raise ValueError(f"{_odd_cell(cells, reading, odd)}, or {confirm} if these are codes")
    line, text = cells.locate(odd)
    cells.notices.append(
        f"read {cells.name!r} as nominal, since it mixes {_noun(reading)} with text such as "
        f"{quote(text)} on line {line}; pass {confirm} to confirm"
    )


def _odd_cell(cells: Cells, reading: Reading, odd: Mask) -> str:
    line, text = cells.locate(odd)
    others = cells.count(odd) - 1
    more = f" (and {counted(others, 'more odd cell')})" if others else ""
    return (
        f"line {line}: the column {cells.name!r} holds {_noun(reading)}, but has {quote(text)}"
        f"{more}; correct the cell or delete the line, or pass missing=[{quote(text)}] if that "
        "means no value"
    )
