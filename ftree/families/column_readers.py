"""The target and the side columns as an objective needs them, or an error that names the column.

The readers are for `Rows.computed`, so that each column is read and checked once.
"""

import attrs
import numpy as np

from ftree.conventions import Floats, Range
from ftree.data import Rows
from ftree.data.columns import Column
from ftree.data.notices import listing
from ftree.data.reading import read_column

_FLAGS = {0: 0, 1: 1, "0": 0, "1": 1, "no": 0, "yes": 1, "false": 0, "true": 1}


@attrs.frozen
class Amounts:
    """Reads the numbers in a column, or with None in the target, which must be `within` a range."""

    column: str | None
    role: str
    within: Range = attrs.field(factory=Range)
    remedy: str = "correct those rows, or leave them out"

    def __call__(self, rows: Rows) -> Floats:
        if self.column is None:
            name, values = _sole_target(rows, self.role), rows.y
        else:
            column = _complete(rows, self.column, self.role)
            name, values = self.column, column.as_numbers("convert it to numbers").floats()
        for extreme in values.min().item(), values.max().item():
            if extreme not in self.within or np.isinf(extreme):
                raise ValueError(
                    f"the {self.role} {name!r} must be {self.within} in every row, "
                    f"got {extreme:g}; {self.remedy}"
                )
        return values


@attrs.frozen
class Flags:
    """Reads a column of 0 and 1, of booleans, or of yes and no. `coding` says what they mean."""

    column: str
    role: str
    coding: str

    def __call__(self, rows: Rows) -> Floats:
        column = _complete(rows, self.column, self.role).as_nominal()
        spelt = [v.strip().lower() if isinstance(v, str) else v for v in column.levels]
        if not all(level in _FLAGS for level in spelt):
            raise ValueError(
                f"the {self.role} {self.column!r} holds {listing(column.levels, 5)}; recode it as "
                f"{self.coding}"
            )
        return np.take([float(_FLAGS[level]) for level in spelt], column.values)


def _sole_target(rows: Rows, role: str) -> str:
    name, *others = rows.table.schema.targets
    if rows.table.dated:
        raise ValueError(f"the {role} {name!r} holds dates; subtract each row's start date")
    if others:
        raise ValueError(
            f"the {role} must be the one target, got {listing([name, *others])}; "
            "fit a tree for each"
        )
    return name


def _complete(rows: Rows, name: str, role: str) -> Column:
    if name in rows.table.schema.targets:
        raise ValueError(f"the {role} {name!r} is also the target; name another column for one")
    column = read_column(name, rows[name])
    if column.known is not None and (lacking := np.count_nonzero(~column.known)):
        raise ValueError(
            f"the {role} {name!r} is missing in {lacking:,} of {len(rows):,} rows; "
            "fill it in, or leave those rows out"
        )
    return column
