"""A column at a node, as cells in rising order of value. Every search reads this one form.

A *cell* is a slot, or the sum of the node's slots that have one value and one class. A *key* is a
cell's number shifted left by one. Its low bit is set when the value differs from the one before,
which is all that a search needs to know of the values. A *span* `(begin, known, end)` locates one
entry's keys: those of known values up to `known`, and then those of the missing values.
"""

from typing import Any, NamedTuple

import numpy as np

from ftree.conventions import Floats, Ints
from ftree.kernels.jit import F1, F2, I1, U1, Codes, Out, Strided, allocates_nothing, helper, kernel
from ftree.kernels.ranking import UNRANKED, Ranks


class Statistics(NamedTuple):
    """Each cell's weight, and the vector whose sums a criterion sees.

    The vector is `amounts[cell]`. Or, if that has no columns, it holds the cell's weight at each of
    its `labels[cell]`. Sums are multiplied by the `factors`, if there are any.

    Target t has the entries `offsets[t]:offsets[t + 1]`. Those in `locating` say where the targets
    lie, and if they lie `on_a_line`, the first of them is enough to sort levels by. Vectors that
    are deviations from their node's mean come with each node's sum of `squares`.
    """

    weight: Floats
    labels: Codes
    amounts: Floats
    offsets: Ints
    locating: slice = slice(-1)
    on_a_line: bool = False
    factors: Floats | None = None
    squares: Floats | None = None

    @classmethod
    def of_labels(cls, weight: Floats, labels: Codes, offsets: Ints, **more: Any) -> "Statistics":
        return cls(weight, labels, np.empty((len(weight), 0)), offsets, **more)

    @classmethod
    def of_amounts(cls, weight: Floats, amounts: Floats, each: int, **more: Any) -> "Statistics":
        """Take so many amounts for `each` target."""
        offsets = np.arange(0, amounts.shape[1] + 1, each)
        return cls(weight, np.empty((len(weight), 0), np.uint16), amounts, offsets, **more)

    @classmethod
    def of_weights(cls, weight: Floats) -> "Statistics":
        return cls.of_amounts(weight, np.empty((len(weight), 0)), each=1)

    @property
    def width(self) -> int:
        return int(self.offsets[-1])

    def of_cells(self, cells: Ints) -> "Statistics":
        return Statistics(self.weight[cells], self.labels[cells], self.amounts[cells], *self[3:])

    def vectors(self) -> Floats:
        """Return `[cell, statistic]` in full."""
        vectors = self.amounts
        if self.labels.size:
            vectors = np.zeros((len(self.weight), self.width))
            np.put_along_axis(vectors, self.labels, self.weight[:, None], axis=1)
        return vectors if self.factors is None else vectors * self.factors

    def means(self, sums: Floats) -> Floats:
        """Return where the targets lie on average, from sums that end with the weight."""
        return sums[..., self.locating] / sums[..., -1:]


class Cells(NamedTuple):
    """Some entries' `spans` of `keys`, each in its `column` of the table `x` or of its `ranks`.

    The first cells are the slots, which hold these `rows`. The others were counted, and have the
    values at the positions `counted` in `ranks.values`. Any columns beyond the table's are
    `added[slot]`, and are never counted.
    """

    keys: U1
    spans: Ints
    column: Ints
    stats: Statistics
    rows: U1
    counted: U1
    ranks: Ranks
    x: Floats
    added: Floats = np.empty((0, 0))

    def take(self, kept: Ints) -> "Cells":
        return Cells(self.keys, self.spans.take(kept, 0), self.column[kept], *self[3:])

    @property
    def lacking(self) -> np.ndarray:
        """Mark the entries that have missing values."""
        return np.asarray(self.spans[:, 1] < self.spans[:, 2])

    @property
    def value_sources(self) -> tuple[U1, U1, Ranks, Floats, Floats]:
        """What `value_of` needs, after the cell and its column."""
        return self.rows, self.counted, self.ranks, self.x, self.added

    def values_at(self, positions: Ints, columns: Ints) -> Floats:
        """Return the values of the cells at some positions among the keys."""
        values = np.empty(len(positions))
        _values_at(self.keys, positions, columns, *self.value_sources, values)
        return values


@helper
@allocates_nothing
def rank_of(cell: int, place: int, rows: U1, counted: U1, ranks: Ranks) -> int:
    if cell < len(rows):
        return int(ranks.of[rows[cell], place])
    return int(counted[cell - len(rows)] - ranks.starts[place])


@helper
@allocates_nothing
def value_of(
    cell: int, column: int, rows: U1, counted: U1, ranks: Ranks, x: Strided, added: Strided
) -> float:
    if column >= len(ranks.place):
        return float(added[cell, column - len(ranks.place)])
    place = ranks.place[column]
    if place == UNRANKED:
        return float(x[rows[cell], column])
    return float(ranks.values[ranks.starts[place] + rank_of(cell, place, rows, counted, ranks)])


@kernel
@allocates_nothing
def _values_at(
    keys: U1,
    positions: I1,
    columns: I1,
    rows: U1,
    counted: U1,
    ranks: Ranks,
    x: Strided,
    added: Strided,
    values: Out[F1],
) -> None:
    for i in range(len(positions)):
        values[i] = value_of(keys[positions[i]] >> 1, columns[i], rows, counted, ranks, x, added)


@helper
@allocates_nothing
def add_cells(
    keys: U1, begin: int, end: int, weight: F1, labels: Codes, amounts: F2, sums: Out[F1]
) -> float:
    """Add to `sums` the vectors of the cells from `begin` to `end`, and return their weight."""
    total = 0.0
    if labels.shape[1] == 1:  # by far the commonest, and twice as quick without the inner loops
        for at in range(begin, end):
            cell = keys[np.uint64(at)] >> 1
            total += weight[cell]
            sums[labels[cell, 0]] += weight[cell]
        return total
    for at in range(begin, end):
        cell = keys[np.uint64(at)] >> 1
        total += weight[cell]
        for target in range(labels.shape[1]):
            sums[labels[cell, target]] += weight[cell]
        for statistic in range(amounts.shape[1]):
            sums[statistic] += amounts[cell, statistic]
    return total


@helper
@allocates_nothing
def next_value(keys: U1, at: int, end: int) -> int:
    """Return the first position from `at` on where a value begins, or else `end`."""
    while at < end and not keys[np.uint64(at)] & 1:
        at += 1
    return at


@helper
@allocates_nothing
def values_between(keys: U1, begin: int, end: int) -> int:
    """Count the values that begin from `begin` to `end`."""
    count = 0
    for at in range(begin, end):
        count += int(keys[np.uint64(at)] & 1)
    return count


@helper
@allocates_nothing
def after_values(keys: U1, begin: int, end: int, count: int) -> int:
    """Return the position that follows the first so many values, or else `end`."""
    at = begin
    while at < end:
        count -= int(keys[np.uint64(at)] & 1)
        if count < 0:
            break
        at += 1
    return at
