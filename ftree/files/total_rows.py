"""The row of totals or averages that a spreadsheet has below its data."""

import re

import numpy as np

from ftree.data.notices import warn
from ftree.data.spellings import any_number
from ftree.files.cells import Cells
from ftree.files.numbers import read_numbers
from ftree.files.request import Request
from ftree.files.sheet import Sheet, is_blank

_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|[合总總][计計]):?")
_AVERAGE = re.compile(r"(?i)(average|avg|mean|平均值?):?")


def without_totals(body: Sheet, decimal: str) -> Sheet:
    """Leave out a last row that cannot be data.

    It holds nothing but one label and the sums or means of its columns. Chance can do as much,
    so it also needs two of these: a label such as Total, two sums, and a gap where no row has one.
    """
    last = len(body.lines) - 1
    (row,) = body.rows(last, last + 1)
    label, *texts = [cell for cell in row if cell and any_number(cell) is None] or [""]
    total, average = bool(_TOTAL.fullmatch(label)), bool(_AVERAGE.fullmatch(label))
    if last < 2 or texts or not (total or average or "" in row):
        return body
    figures = 0
    hollow = False
    for cell, column in zip(row, body.table.columns, strict=True):
        cells = Cells.of("", column, body.lines)
        if not cell:
            hollow |= not is_blank(column[:last]).any()
        elif cell != label:
            numbers = read_numbers(cells, Request(decimal=decimal), expected=True)
            values = cells.spread(numbers.astype(float), np.nan)
            above = values[:last][np.isfinite(values[:last])]
            figure = above.sum() / max(len(above), 1) if average else above.sum()
            decimals = len(re.sub(r"\D", "", cell.partition(decimal)[2]))  # it may be rounded
            if not np.isclose(figure, values[last], rtol=1e-9, atol=0.5 * 10.0**-decimals):
                return body
            figures += len(np.unique(above[above > 0])) > 1  # zeros and ones add up by chance
        elif cells.count(cells.among([label])) > 1:  # a level like any other
            return body
    signs = [total or average, figures > 1 and not average, hollow]
    if figures and sum(signs) >= 2:
        warn(f"left out line {body.lines[last]}, which sums up the rows above")
        return body.keep(np.arange(last))
    if figures and total:
        warn(f"kept line {body.lines[last]}, which could be data; delete it if it holds totals")
    return body
