"""The row of totals or averages that a spreadsheet has below its data."""

import re

import numpy as np

from ftree.data.notices import warn
from ftree.data.spellings import SIGNS, parse_number, to_ascii
from ftree.files.cells import Cells, Dialect
from ftree.files.numbers import read_numbers
from ftree.files.sheet import Sheet, is_blank

_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|[合总總][计計]):?")
_AVERAGE = re.compile(r"(?i)(average|avg|mean|平均值?):?")


def without_totals(body: Sheet, dialect: Dialect) -> Sheet:
    """Leave out a last row that cannot be data.

    It holds nothing but one label and the sums or means of its columns. Chance can do as much,
    so it also needs two of these: a label such as Total, two sums, and a gap where no row has one.
    """
    last = len(body) - 1
    (row,) = body.rows(last, last + 1)
    labels = [i for i, cell in enumerate(row) if cell and not _is_number(cell)]
    total = any(_TOTAL.fullmatch(row[i]) for i in labels)
    average = any(_AVERAGE.fullmatch(row[i]) for i in labels)
    if last < 2 or len(labels) > 1 or not (total or average or "" in row):
        return body
    sums = means = 0
    hollow = False
    for i, (cell, column) in enumerate(zip(row, body.columns, strict=True)):
        if not cell:
            hollow |= not is_blank(column[:last]).any()
            continue
        cells = Cells.of("", column, body.line_of)
        if i in labels:
            if cells.count(cells.among(frozenset({cell}))) > 1:  # a level like any other
                return body
            hollow |= all(map(_is_number, set(cells.sample) - {cell} - dialect.marks))
            continue
        numbers = read_numbers(cells, dialect, expected=True)
        values = cells.spread(numbers.floats, np.nan)
        above, written = values[:last][np.isfinite(values[:last])], values[last]
        # As much as rounding to the digits shown, or adding in another order, can do.
        decimals = len(re.sub(r"\D", "", cell.partition(numbers.decimal)[2]))
        slack = 0.5 * 10.0**-decimals + 1e-9 * abs(written)
        with np.errstate(all="ignore"):
            if abs(above.sum() - written) <= slack:
                sums += len(set(above[above > 0].tolist())) > 1  # zeros and ones add up by chance
            elif (total or average) and abs(above.sum() / len(above) - written) <= slack:
                means += 1
            else:
                return body
    labelled = (total and sums > 0) or (average and means > 0)
    if labelled + (sums >= 2) + hollow >= 2:
        warn(f"left out line {body.line_of(last)}, which sums up the rows above")
        return body.keep(np.arange(last))
    if total and sums:
        warn(f"kept line {body.line_of(last)}, which could be data; delete it if it holds totals")
    return body


def _is_number(cell: str) -> bool:
    text = SIGNS.sub("", to_ascii(cell)).strip()
    return parse_number(text, ".") is not None or parse_number(text, ",") is not None
