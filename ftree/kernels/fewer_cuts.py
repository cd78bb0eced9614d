"""Ruling out the cuts inside bins, by clearing the bit that marks a key's value as new."""

import numpy as np

from ftree import threads
from ftree.conventions import TIE, Floats
from ftree.kernels.branches import work_of
from ftree.kernels.cells import Cells, value_of
from ftree.kernels.jit import F1, I1, I2, U1, Out, Strided, allocates_nothing, kernel
from ftree.kernels.ranking import Ranks


def by_weight(cells: Cells, bins: int) -> U1:
    """Keep in each span the cuts nearest to the edges of `bins` bins of equal weight."""
    kept = cells.keys.copy()
    spans = cells.spans
    threads.run(_by_weight, len(spans), work_of(kept, spans), spans, cells.stats.weight, bins, kept)
    return kept


def by_width(cells: Cells, bins: int, shift: Floats) -> U1:
    """Keep the cuts at the edges of `bins` bins across each span's range of finite values.

    The edges of span i lie `shift[i]` of a bin lower. Each infinity is a bin of its own.
    """
    kept = cells.keys.copy()
    spans = cells.spans
    given = spans, cells.column, *cells.value_sources, bins, shift
    threads.run(_by_width, len(spans), work_of(kept, spans), *given, kept)
    return kept


@kernel
def _by_weight(start: int, stop: int, spans: I2, weight: F1, bins: int, keys: Out[U1]) -> None:
    for i in range(start, stop):
        at = spans[i, 0]
        known = spans[i, 1]
        total = 0.0
        for key in keys[at:known]:
            total += weight[key >> 1]
        below = 0.0
        previous = -1.0
        while at < known:
            first = at
            own = 0.0
            while at < known and (at == first or not keys[at] & 1):
                own += weight[keys[at] >> 1]
                at += 1
            # Equal values stay together, in the bin where their middle falls.
            current = max(np.ceil((below + own / 2) / total * bins - TIE), 1.0)
            if current == previous:
                keys[first] &= ~np.uint32(1)
            below = below + own
            previous = current


@kernel
@allocates_nothing
def _by_width(
    start: int,
    stop: int,
    spans: I2,
    column: I1,
    rows: U1,
    counted: U1,
    ranks: Ranks,
    x: Strided,
    added: Strided,
    bins: int,
    shift: F1,
    keys: Out[U1],
) -> None:
    for i in range(start, stop):
        first = spans[i, 0]
        last = spans[i, 1] - 1
        where = (column[i], rows, counted, ranks, x, added)
        while first < last and np.isinf(value_of(keys[first] >> 1, *where)):
            first += 1
        while first < last and np.isinf(value_of(keys[last] >> 1, *where)):
            last -= 1
        if first >= last:
            continue
        low = value_of(keys[first] >> 1, *where) / 2  # in halves, no range overflows
        width = value_of(keys[last] >> 1, *where) / 2 - low
        previous = 1.0
        for at in range(first + 1, last + 1):
            if keys[at] & 1:
                place = (value_of(keys[at] >> 1, *where) / 2 - low) / width
                current = max(np.ceil(place * bins + shift[i] - TIE), 1.0)
                if current == previous:
                    keys[at] &= ~np.uint32(1)
                previous = current
