"""What a column is: numbers, dates or levels. Fitting and predicting both ask here."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, Mask
from ftree.data.cell_types import duration_labels, label_of
from ftree.data.notices import quote
from ftree.data.spellings import parse_number
from ftree.tree.schema import Kind, Label, ReadFrom

EXACT = 2**53
"""Up to this size, float64 holds every integer."""


@attrs.frozen(eq=False)
class Column:
    """The cells that are present, and the rows that they are `known` in (None for all).

    `values` are numbers or dates in their own type, or else positions in `levels`. Dates are
    `zoned` if they came with a time zone, and are then in UTC. Levels are `declared` if they came
    as categories, and not as plain text. `read_from` is as in a `Feature`. If the levels are known
    to `all_occur`, no pass over the rows need find those that do.
    """

    name: str
    kind: Kind
    values: NDArray[Any]
    known: Mask | None = None
    levels: tuple[Label, ...] = ()
    zoned: bool = False
    declared: bool = False
    read_from: ReadFrom | None = None
    all_occur: bool = False

    def take(self, rows: Mask | Ints | None) -> "Column":
        if rows is None:
            return self
        if self.known is None:
            return attrs.evolve(self, values=self.values[rows], all_occur=False)
        known = self.known[rows]
        places = self.known.cumsum() - 1
        values = self.values[places[rows][known]]
        return attrs.evolve(
            self, values=values, known=None if known.all() else known, all_occur=False
        )

    def spread(self, cells: NDArray[Any], missing: Any = np.nan) -> NDArray[Any]:
        """Given an entry for each of `values`, return one for each row."""
        if self.known is None:
            return cells
        rows = np.full(len(self.known), missing)
        rows[self.known] = cells
        return rows

    @cached_property
    def distinct(self) -> tuple[NDArray[Any], Ints]:
        """The sorted distinct values, and each value's position among them."""
        values = self.values
        if self.all_occur:
            return np.arange(len(self.levels)), values
        if values.dtype.kind in "iuf" and values.size:
            low, high = float(values.min()), float(values.max())
            if -(2**31) < low <= high < min(low + 2**16, 2**31):
                whole = values.astype(np.int64, copy=False)
                if values.dtype.kind != "f" or (whole == values).all():  # marking beats sorting
                    codes = whole - int(low) if low else whole
                    occurs = np.zeros(int(high - low) + 1, bool)
                    occurs[codes] = True
                    found = (occurs.nonzero()[0] + int(low)).astype(values.dtype)
                    return found, codes if occurs.all() else (occurs.cumsum() - 1).take(codes)
        return np.unique(values, return_inverse=True)

    def as_nominal(self) -> "Column":
        """Return the column with the values that occur, sorted, as its levels."""
        found, codes = self.distinct
        read_from = self.read_from
        if self.kind == "date":
            read_from = "zoned dates" if self.zoned else "dates"
            levels = np.datetime_as_string(found, unit="auto").tolist()
        elif self.kind != "number":
            levels = [self.levels[code] for code in found.tolist()]
        elif found.dtype.kind == "m":
            levels = duration_labels(found)
        else:
            levels = found.tolist() if found.dtype.char not in "Og" else list(map(label_of, found))
        if levels != sorted(levels):
            order = sorted(range(len(levels)), key=levels.__getitem__)
            levels, codes = [levels[i] for i in order], np.argsort(order).take(codes)
        return Column(
            self.name,
            "nominal",
            codes,
            self.known,
            tuple(levels),
            read_from=read_from,
            all_occur=True,
        )

    def holds_the_same(self, other: "Column") -> bool:
        """Tell whether two columns have equal cells in every row."""
        if len(self.values) != len(other.values) or self._some_cells() != other._some_cells():
            return False
        ours, theirs = self.as_nominal(), other.as_nominal()
        return ours.levels == theirs.levels and np.array_equal(ours.floats(), theirs.floats(), True)

    def _some_cells(self) -> list[Any]:
        cells: list[Any] = self.values[:: len(self.values) // 16 + 1].tolist()
        return [self.levels[code] for code in cells] if self.levels else cells

    def as_numbers(self, remedy: str) -> "Column":
        """Return a column of numbers; levels will do if they are numbers or booleans."""
        if self.kind == "number" or not self.values.size:
            return self
        if self.levels and not isinstance(self.levels[0], str):
            return Column(self.name, "number", np.array(self.levels)[self.values], self.known)
        raise TypeError(f"{self.name!r} must hold numbers, got {self.example()}; {remedy}")

    def example(self) -> str:
        """Describe a cell for a message, if possible one that could not be a number."""
        if self.levels:
            return quote(min(self.levels, key=looks_numeric))
        return f"the {self.kind} {self.values[0]}"

    def floats(self) -> Floats:
        """Return a number for each row: dates and durations in seconds, NaN where missing."""
        if self.values.dtype.kind in "Mm":
            return self.spread(_seconds(self.values))
        try:
            return self.spread(self.values.astype(np.float64, copy=False))
        except OverflowError:
            raise ValueError(f"{self.name!r} holds a number past 1.8e308; scale it down") from None

    def exact_floats(self) -> Floats:
        """Return `floats`, refusing to merge values that differ."""
        floats = self.floats()
        values = self.values
        if values.size and not self.levels and not converts_exactly(values):
            found = np.unique(values)
            rounded = Column(self.name, self.kind, found).floats()
            if (merged := np.flatnonzero(rounded[1:] == rounded[:-1])).size:
                raise ValueError(
                    f"{self.name!r} holds {found[merged[0]]} and {found[merged[0] + 1]}, which "
                    "float64 cannot tell apart; subtract an offset, round the values, or make "
                    "the column nominal"
                )
        return floats


def looks_numeric(level: Label) -> bool:
    return isinstance(level, str) and parse_number(level.strip(), ".") is not None


def converts_exactly(values: NDArray[Any]) -> bool:
    """Tell, without sorting, whether float64 is sure to keep these values apart."""
    if values.dtype.kind in "iu" and values.itemsize == 8:
        return bool(values.min() >= -EXACT and values.max() <= EXACT)
    if values.dtype.kind in "Mm":
        return np.datetime_data(values.dtype)[0] in ("Y", "M", "W", "D", "h", "m", "s", "ms")
    return values.dtype.kind in "iuf" and values.itemsize <= 8


def _seconds(times: NDArray[Any]) -> Floats:
    """Add the fraction to the whole seconds, so that every unit rounds to the same float."""
    whole = times.astype(f"{times.dtype.kind}8[s]")
    seconds: Floats = whole.astype(np.int64) + (times - whole) / np.timedelta64(1, "s")
    return seconds
