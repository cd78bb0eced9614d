"""The row of totals or averages that a spreadsheet has below its data."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats
from ftree.data.spellings import SIGNS, parse_number, to_ascii
from ftree.files.cells import Cells, Dialect

_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|[合总總][计計]):?")
_AVERAGE = re.compile(r"(?i)(average|avg|mean|平均值?):?")
_ROUNDING = 1e-3


def is_summary(columns: Sequence[Cells | NDArray[Any]], dialect: Dialect, row: int) -> bool:
    """Tell whether a row sums up those above. Without a label, every number in it must."""
    texts = [c.spellings[c.codes[row]] for c in columns if isinstance(c, Cells)]
    total, average = (any(map(label.fullmatch, texts)) for label in (_TOTAL, _AVERAGE))
    if row < (2 if total or average else 4):
        return False
    found = (_numbers(column, dialect.decimal or ".", row) for column in columns)
    numbers = ((v[:row][v[:row] == v[:row]], v[row]) for v in found if v is not None)
    with np.errstate(all="ignore"):
        if total or average:
            return any(
                last and _close(above.sum() / (len(above) if average else 1), last)
                for above, last in numbers
            )
        sums = 0
        for above, last in numbers:
            # Small counts and signed values often add up by chance.
            if not _close(above.sum(), last):
                return False
            sums += len(set(above[above > 0].tolist())) >= 3 and above.min() >= 0
    return sums >= 2 or (sums == 1 and "" in texts)


def _close(value: float, written: float) -> bool:
    return bool(abs(value - written) <= _ROUNDING * abs(written) < np.inf)


def _numbers(column: Cells | NDArray[Any], decimal: str, row: int) -> Floats | None:
    """Return a column's numbers, with NaN for anything else, if it has one in this row."""

    def parse(text: str) -> float:
        number = parse_number(SIGNS.sub("", to_ascii(text)).strip(), decimal)
        return np.nan if number is None else float(str(number))  # a huge integer becomes inf

    if isinstance(column, Cells):
        if np.isnan(parse(column.spellings[column.codes[row]])):
            return None
        return np.array(list(map(parse, column.spellings)))[column.codes]
    if column.dtype.kind == "M":
        return None
    values: Floats = np.ma.filled(column.astype(float, copy=False), np.nan)
    return None if np.isnan(values[row]) else values
