"""Each column's values in a few bins, at whose edges alone it may be cut."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from ftree import threads
from ftree.arrays import midpoints, starts_of
from ftree.conventions import TIE, Floats, Ints, Mask
from ftree.kernels.jit import F1, I1, U2, Out, Strided, allocates_nothing, kernel
from ftree.kernels.ranking import Ranks
from ftree.kernels.sketches import Sketch, joined, sketch_of

MOST_BINS = 2**16 - 1
"""With one more for the missing values, their numbers fit in two bytes."""

Windows: TypeAlias = Mapping[int, Sketch | None]
"""The columns to sketch, each within the patches of a coarser sketch, or else whole."""

_CELLS_A_BIN = 32  # in a sketch
_FEWEST_CELLS = 8192
_ALL_LEVELS = 2**31


class Bins(NamedTuple):
    """Each bin's lowest and highest value. Column i has the bins `starts[i]:starts[i + 1]`.

    Missing values, if the column has any, are in a last bin of NaN. In an `exact` column each
    distinct value has a bin to itself.
    """

    low: Floats
    high: Floats
    starts: Ints
    exact: Mask

    @classmethod
    def of(cls, sketches: Sequence[Sketch], counts: Ints) -> "Bins":
        """Divide each column into at most its count of bins."""
        lows, highs, exact = [], [], []
        for sketch, count in zip(sketches, counts.tolist(), strict=True):
            exact.append(len(sketch.low) <= count)
            number = np.arange(len(sketch.low)) if exact[-1] else _equally_heavy(sketch, count)
            missing = [np.nan] * sketch.has_missing
            lows.append(np.append(sketch.low[np.diff(number, prepend=-1) != 0], missing))
            highs.append(np.append(sketch.high[np.diff(number, append=-1) != 0], missing))
        starts = starts_of(np.array(list(map(len, lows))))
        return cls(np.concatenate(lows), np.concatenate(highs), starts, np.array(exact))

    def ranks(self, x: Floats) -> Ranks:
        """Return each value's bin as its rank. A bin's highest value stands for all of them."""
        numbers = np.empty(x.shape, np.uint32)
        threads.run(_find_bins, len(x), 4 * x.size, x, self.high, self.starts, numbers)
        return self.as_ranks(numbers)

    def as_ranks(self, numbers: U2) -> Ranks:
        return Ranks.frozen(numbers, self.high, self.starts, np.arange(len(self.exact)))

    def across_edges(self, column: Ints, neighbours: Floats) -> Floats:
        """Given `[2, cut]` values in different bins, return those at the middle edge between."""
        found = neighbours.copy()
        for cuts, low, high in self._binned(column, neighbours[0] < neighbours[1]):
            below, above = high.searchsorted(neighbours[:, cuts])
            middle = (below + above - 1) // 2
            found[:, cuts] = high[middle], low[middle + 1]
        return found

    def nearest_edges(self, column: Ints, thresholds: Floats) -> Floats:
        """Move each threshold that lies within its column's range to the nearest edge."""
        found = thresholds.copy()
        for cuts, low, high in self._binned(column, np.isfinite(thresholds)):
            edges = midpoints(high[:-1], low[1:])
            cuts = cuts[(low[0] <= thresholds[cuts]) & (thresholds[cuts] < high[-1])]
            found[cuts] = edges[midpoints(edges[:-1], edges[1:]).searchsorted(thresholds[cuts])]
        return found

    def _binned(self, column: Ints, wanted: Mask) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Yield the wanted cuts of each column that is not exact, and its bins of known values."""
        wanted = wanted & ~self.exact[column]
        for own in np.unique(column[wanted]).tolist():
            start, stop = self.starts[own : own + 2]
            known = slice(start, stop - np.isnan(self.high[stop - 1]))
            yield np.flatnonzero(wanted & (column == own)), self.low[known], self.high[known]


def bin_counts(nominal: Sequence[bool], bins: int) -> Ints:
    """Return the most bins for each column. Nominal levels never share one."""
    return np.where(nominal, _ALL_LEVELS, bins)


def bins_of(x: Floats, weight: Floats, counts: Ints) -> Bins:
    return find_bins(partial(sketches_of, x, weight, counts), counts)


def find_bins(sketch: Callable[[Windows], list[Sketch]], counts: Ints) -> Bins:
    """Return the bins of a table that `sketch` reads, mostly once.

    A narrow cluster among scattered values falls into one patch, and is read again by itself.
    """
    sketches = sketch(dict.fromkeys(range(len(counts))))
    while True:
        crowded = dict(enumerate(map(_crowded, sketches, counts.tolist())))
        crowded = {column: patches for column, patches in crowded.items() if patches.any()}
        if not crowded:
            return Bins.of(sketches, counts)
        finer = sketch({column: sketches[column].only(some) for column, some in crowded.items()})
        for (column, some), own in zip(crowded.items(), finer, strict=True):
            sketches[column] = joined([sketches[column].only(~some), own])


def sketches_of(x: Floats, weight: Floats, counts: Ints, windows: Windows) -> list[Sketch]:
    """Return sketches of some columns that are fine enough for their counts of bins."""
    columns = list(windows)
    found = dict[int, Sketch]()
    uneven = None if (weight == 1).all() else weight

    def sketch_some(start: int, stop: int) -> None:
        for column in columns[start:stop]:
            room = max(_CELLS_A_BIN * int(counts[column]), _FEWEST_CELLS)
            window = windows[column]
            rows = slice(None) if window is None else window.holds(x[:, column])
            found[column] = sketch_of(
                x[rows, column], None if uneven is None else uneven[rows], room
            )

    threads.run(sketch_some, len(columns), 4 * len(x) * len(columns))
    return [found[column] for column in columns]


def _crowded(sketch: Sketch, count: int) -> Mask:
    """Mark the patches that hold more than a bin's share, and could be divided."""
    divisible = sketch.low < sketch.high
    if not divisible.any():
        return divisible
    weight = _capped(sketch.weight, count)
    return np.asarray(divisible & (weight > weight.sum() / count * (1 + TIE)))


def _capped(weight: Floats, count: int) -> Floats:
    """Let a common value, such as 0 among amounts, count for two bins at most.

    That keeps it apart from its neighbours, and leaves the other bins to the other values.
    """
    for _ in range(30):
        weight = np.minimum(weight, 2 * weight.sum() / count)
    return weight


def _equally_heavy(sketch: Sketch, count: int) -> Ints:
    """Return each patch's bin, which is the one that its middle falls in."""
    weight = _capped(sketch.weight, count)
    middles = (weight.cumsum() - weight / 2) / weight.sum()
    return np.asarray(np.ceil(middles * count * (1 - TIE)), np.int64)


@kernel
@allocates_nothing
def _find_bins(start: int, stop: int, x: Strided, high: F1, starts: I1, numbers: Out[U2]) -> None:
    """Bisect for many rows in step, so that none waits for the result of its last comparison."""
    for first in range(start, stop, 64):
        found = numbers[first : min(first + 64, stop)]
        values = x[first:]
        for column in range(x.shape[1]):
            own = high[starts[column] : starts[column + 1]]
            for row in range(len(found)):
                found[row, column] = 0
            size = len(own)
            while size > 1:
                half = size // 2
                for row in range(len(found)):
                    at = np.uint64(found[row, column]) + np.uint64(half - 1)
                    found[row, column] += 0 if values[row, column] <= own[at] else half  # NaN too
                size -= half
