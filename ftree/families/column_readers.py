"""The target and the side columns as an objective needs them, or an error that names the column.

The readers are for `Rows.computed`, so that each column is read and checked once.
"""

from contextlib import suppress

import attrs
import numpy as np

from ftree.conventions import Floats, Range
from ftree.data import Rows
from ftree.data.columns import Column
from ftree.data.notices import listing
from ftree.data.reading import read_column
from ftree.tree import Label

_FLAGS: dict[Label, bool | int] = {0: 0, 1: 1, "no": 0, "yes": 1}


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


OUTCOME = Amounts(None, "outcome")


@attrs.frozen
class Flags:
    """Reads a column as 1 where it has the `level`, which the objective's `setting` names.

    With no level it must hold 0 and 1, booleans, or yes and no. `coding` says what 1 means.
    """

    column: str
    role: str
    coding: str
    setting: str
    level: Label | None = None

    def __call__(self, rows: Rows) -> Floats:
        column = _complete(rows, self.column, self.role).as_nominal()
        found = f"the {self.role} {self.column!r} holds {listing(column.levels, 5)}"
        if self.level is None:
            flags = [_FLAGS.get(_spelt(level)) for level in column.levels]
        else:
            flags = [_spelt(level) == _spelt(self.level) for level in column.levels]
            if len(flags) > 1 and not any(flags) and not rows.constants:
                raise ValueError(f"{found}, and never {self.level!r}; name one of those")
        if None in flags:
            raise ValueError(
                f"{found}; name the level that means {self.coding}, as {self.setting}=..., "
                "or recode it as 1 and 0"
            )
        return np.take(np.array(flags, np.float64), column.values)


def _spelt(level: Label) -> Label:
    """Let text match in any case, and match the number or the boolean that it spells."""
    if not isinstance(level, str):
        return level
    with suppress(ValueError):
        return float(level)
    text = level.strip().lower()
    return {"true": True, "false": False}.get(text, text)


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
