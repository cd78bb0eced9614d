"""Making the cells of ranked columns at many nodes, and joining them to those of the others.

Where a column has few values for a node's rows, those are counted into a histogram, whose parts
become the cells. Otherwise the node's slots are sorted by rank.
"""

from typing import NamedTuple

import numpy as np

from ftree import threads
from ftree.conventions import Floats, Ints
from ftree.kernels.cells import Cells, Statistics
from ftree.kernels.instructions import add_pair, fetch_row, widened
from ftree.kernels.jit import (
    F1,
    F2,
    I1,
    I2,
    I3,
    U1,
    U2,
    Codes,
    Out,
    allocates_nothing,
    helper,
    kernel,
)
from ftree.kernels.members import Members
from ftree.kernels.ranking import UNRANKED, Ranks
from ftree.kernels.sorting import Columns

BINS_FOR_EACH_ROW = 2.0
SPARE_BINS = 16
"""A histogram may be this large. A larger one costs more to read than the rows do to sort."""

_SORTED = -1  # in place of an entry's first counted cell
_NO_COUNTS = np.empty((0, 0))
_FEW_ROWS = 24  # are sorted by comparing every pair
_DIGITS = 2048  # the most in a radix sort
_AHEAD = 16  # rows that are being fetched
_COUNTS_A_STEP = 8  # of the work that `threads` divides


class _Room(NamedTuple):
    """One thread's room to work in, for one node at a time.

    It has the classes that are `present`, the `number` of each among those, the `places` of the
    columns to count, and their `offsets` in the `histogram`. The rest is for sorting.
    """

    present: Out[U1]
    number: Out[U1]
    places: Out[U1]
    offsets: Out[U1]
    histogram: Out[F1]
    pairs: Out[I2]
    tally: Out[U1]


def make_cells(
    ranks: Ranks,
    unranked: Columns,
    members: Members,
    node: Ints,
    column: Ints,
    stats: Statistics,
    counts: Floats,
    x: Floats,
) -> Cells:
    """Return some entries' cells, given each slot's `stats` and each node's class `counts`.

    Those of the `unranked` columns are in order already. Counted cells have one label, or else
    amounts. With `stats` of any other form, none are counted.
    """
    slots, ready = len(members.rows), len(unranked.keys)
    targets, width = stats.labels.shape[1], stats.amounts.shape[1]
    bin_size = 1.0 if targets == 1 else (1 + width) / 2 if width else np.inf
    spans = np.empty((len(node), 3), np.int64)
    first_cell = np.empty(len(node), np.int64)
    entries = members.starts, node, column, counts if targets == 1 else _NO_COUNTS
    in_order = ready, unranked.place, unranked.spans
    limits = bin_size, BINS_FOR_EACH_ROW, SPARE_BINS
    size, cells, most_bins, most_sorted = _plan(
        ranks.starts, ranks.place, *entries, *in_order, *limits, spans, first_cell
    )
    if slots + cells >= 2**31:
        raise MemoryError("a depth has over 2**31 rows and counts; fit a sample, or pass bins=")
    keys = np.empty(size, np.uint32)
    keys[:ready] = unranked.keys
    counted = np.empty(cells, np.uint32)
    weight, labels, amounts = _with_room(stats, cells)
    given = *ranks, members.rows, *entries, first_cell
    made = weight, labels, amounts, counted, keys, spans

    def fill(start: int, stop: int) -> None:
        lists = np.empty((4, max(counts.shape[1] + 1, len(ranks.place))), np.uint32)
        histogram = np.zeros(most_bins * (1 + width))
        pairs = np.empty((2, most_sorted), np.int64)
        tally = np.empty(_DIGITS, np.uint32)
        arguments = *given, lists, histogram, pairs, tally, *made
        _fill(start, stop, *arguments)

    work: int | Ints = slots * len(ranks.place) // _COUNTS_A_STEP
    if work > threads.PIECE:
        work = members.sizes[node] // _COUNTS_A_STEP + 1
    threads.run(fill, len(node), work)
    stats = Statistics(weight, labels, amounts, *stats[3:]) if cells else stats
    return Cells(keys, spans, column, stats, members.rows, counted, ranks, x)


def _with_room(stats: Statistics, more: int) -> tuple[Floats, Codes, Floats]:
    """Return longer copies of the slots' arrays, or if no more is wanted empty ones."""
    slots = len(stats.weight)
    size = slots + more if more else 0
    weight = np.empty(size)
    labels = np.empty((size, stats.labels.shape[1]), np.uint16)
    amounts = np.empty((size, stats.amounts.shape[1]))
    if more:
        weight[:slots], labels[:slots], amounts[:slots] = stats[:3]
    return weight, labels, amounts


@kernel
@allocates_nothing
def _plan(
    first_value: I1,
    places: I1,
    starts: I1,
    node: I1,
    column: I1,
    counts: F2,
    keys: int,
    unranked_places: I1,
    unranked_spans: I3,
    bin_size: float,
    bins_for_each_row: float,
    spare_bins: int,
    spans: Out[I2],
    first_cell: Out[I1],
) -> tuple[int, int, int, int]:
    """Say where each entry's keys and counted cells will begin, after the unranked columns' `keys`.

    Return how many of each there may be, and the most bins and the most rows to sort at one node.
    """
    cells = node_bins = most_bins = most_sorted = 0
    classes = 1
    for entry in range(len(node)):
        at = np.uint64(node[entry])
        place = places[np.uint64(column[entry])]
        if entry == 0 or node[entry] != node[entry - 1]:
            node_bins = 0
            classes = 0 if counts.shape[1] else 1
            for label in range(counts.shape[1]):
                classes += counts[at, label] > 0
        first_cell[entry] = _SORTED
        if place == UNRANKED:
            for i in range(3):
                spans[entry, i] = unranked_spans[at, unranked_places[column[entry]], i]
            continue
        rows = starts[at + np.uint64(1)] - starts[at]
        bins = (first_value[place + 1] - first_value[place]) * classes
        spans[entry, 0] = keys
        if bins * bin_size <= bins_for_each_row * rows + spare_bins:
            first_cell[entry] = cells
            cells += min(bins, rows + 1)
            keys += min(bins, rows + 1)
            node_bins += bins
            most_bins = max(most_bins, node_bins)
        else:
            most_sorted = max(most_sorted, rows)
            keys += rows
    return keys, cells, most_bins, most_sorted


@kernel
@allocates_nothing
def _fill(
    start: int,
    stop: int,
    rank_of: U2,
    distinct: F1,
    first_value: I1,
    places: I1,
    rows: U1,
    starts: I1,
    node: I1,
    column: I1,
    counts: F2,
    first_cell: I1,
    lists: Out[U2],
    histogram: Out[F1],
    pairs: Out[I2],
    tally: Out[U1],
    weight: Out[F1],
    labels: Out[Codes],
    amounts: Out[F2],
    counted: Out[U1],
    keys: Out[U1],
    spans: Out[I2],
) -> None:
    """Take a node at a time, so that its rows stay in the cache for all of its columns."""
    # Put together here, as a named tuple is much slower to pass in than its arrays.
    ranks = Ranks(rank_of, distinct, first_value, places)
    room = _Room(lists[0], lists[1], lists[2], lists[3], histogram, pairs, tally)
    first = start
    cell = -1
    while first < stop:
        at = node[first]
        last = first + 1
        while last < stop and node[last] == at:
            last += 1
        # In a histogram, a value has a weight for each class present, or else a weight and amounts.
        width = 0 if labels.shape[1] else 1 + amounts.shape[1]
        for label in range(counts.shape[1]):
            room.present[width] = label
            room.number[label] = width
            width += counts[at, label] > 0
        count = offset = 0
        for entry in range(first, last):
            if first_cell[entry] != _SORTED:
                place = ranks.place[np.uint64(column[entry])]
                room.places[count], room.offsets[count] = place, offset
                offset += (ranks.starts[place + 1] - ranks.starts[place]) * width
                count += 1

        if count:
            slots = starts[at], starts[at + 1]
            _count_slots(room, count, width, ranks.of, rows, slots, weight, labels, amounts)

        offset = 0
        for entry in range(first, last):
            place = ranks.place[np.uint64(column[entry])]
            span = spans[entry]
            if place == UNRANKED:
                continue
            values = ranks.starts[place], ranks.starts[place + 1]
            if first_cell[entry] == _SORTED:
                _sort_slots(ranks, place, rows, starts[at], starts[at + 1], room, keys, span)
                continue
            if cell < 0:  # the rest follow on, so that only as much memory is touched as is needed
                cell = len(rows) + first_cell[entry]
            made = weight, labels, amounts, counted, keys, span
            cell = _list_bins(room, offset, values, width, cell, len(rows), *made)
            offset += (values[1] - values[0]) * width
            if not np.isnan(ranks.values[values[1] - 1]):
                span[1] = span[2]
        first = last


@helper
@allocates_nothing
def _count_slots(
    room: _Room,
    count: int,
    width: int,
    rank_of: U2,
    rows: U1,
    slots: tuple[int, int],
    weight: F1,
    labels: Codes,
    amounts: F2,
) -> None:
    """Add some slots to `count` histograms. Two at a time share the cost of finding each one, and
    an odd one at the end is its own partner, with no weight."""
    histogram = room.histogram
    begin, end = slots
    for slot in range(begin, end, 2):
        fetch_row(rank_of, rows[np.uint64(min(slot + _AHEAD, len(rows) - 1))])
        fetch_row(rank_of, rows[np.uint64(min(slot + _AHEAD + 1, len(rows) - 1))])
        a, b = np.uint64(slot), np.uint64(min(slot + 1, end - 1))
        row_a, row_b = rank_of[rows[a]], rank_of[rows[b]]
        weight_a, weight_b = weight[a], weight[b] * (a != b)
        if labels.shape[1]:
            of_a = histogram[room.number[labels[a, 0]] :]
            of_b = histogram[room.number[labels[b, 0]] :]
            for i in range(count):
                at_a, at_b = _bins(room, i, width, row_a, row_b)
                of_a[at_a] += weight_a
                of_b[at_b] += weight_b
            continue
        amount_a, amount_b = amounts[a, 0], amounts[b, 0] * (a != b)
        for i in range(count):
            at_a, at_b = _bins(room, i, width, row_a, row_b)
            add_pair(histogram, at_a, weight_a, amount_a)
            add_pair(histogram, at_b, weight_b, amount_b)
        for i in range(count if width > 2 else 0):
            at_a, at_b = _bins(room, i, width, row_a, row_b)
            for statistic in range(1, width - 1):
                histogram[at_a + np.uint64(1 + statistic)] += amounts[a, statistic]
                histogram[at_b + np.uint64(1 + statistic)] += amounts[b, statistic] * (a != b)


@helper
@allocates_nothing
def _bins(room: _Room, i: int, width: int, row_a: U1, row_b: U1) -> tuple[np.uint64, np.uint64]:
    """Return where the values of two rows begin in the i-th histogram."""
    offset, place = room.offsets[i], room.places[i]
    return offset + row_a[place] * np.uint64(width), offset + row_b[place] * np.uint64(width)


@helper
@allocates_nothing
def _list_bins(
    room: _Room,
    offset: int,
    values: tuple[int, int],
    width: int,
    first_cell: int,
    slots: int,
    weight: Out[F1],
    labels: Out[Codes],
    amounts: Out[F2],
    counted: Out[U1],
    keys: Out[U1],
    span: Out[I1],
) -> int:
    """Make a cell of each bin that holds weight, and empty it. Return the next cell's number.

    `known` is left where the last value begins. Every bin writes a cell, which the next overwrites
    if it was empty: a jump would be mispredicted.
    """
    one = np.uint64(1)
    at = np.uint64(span[0])
    cell = np.uint64(first_cell)
    read = np.uint64(offset)
    histogram = room.histogram
    last_value = at
    for value in range(values[0], values[1]):
        last_value = at
        for i in range(width if labels.shape[1] else 1):
            held = weight[cell] = histogram[read]
            histogram[read] = 0
            read += one
            if labels.shape[1]:
                labels[cell, 0] = room.present[i]
            for statistic in range(amounts.shape[1]):
                amounts[cell, statistic] = histogram[read]
                histogram[read] = 0
                read += one
            keys[at] = cell << one | np.uint64(at == last_value)
            counted[cell - np.uint64(slots)] = value
            at = at + np.uint64(held > 0)
            cell = cell + np.uint64(held > 0)
    span[1], span[2] = last_value, at
    return widened(cell)


@helper
@allocates_nothing
def _sort_slots(
    ranks: Ranks,
    place: int,
    rows: U1,
    first: int,
    end: int,
    room: _Room,
    keys: Out[U1],
    span: Out[I1],
) -> None:
    """Sort pairs of a rank and a slot, which are the high and the low half of one integer."""
    size = end - first
    pairs = room.pairs
    for i in range(size):
        rank = ranks.of[rows[np.uint64(first + i)], np.uint64(place)]
        pairs[0, i] = np.int64(rank) << 32 | first + i
    if size <= _FEW_ROWS:
        side = _sort_by_comparing(pairs, size)
    else:
        values = ranks.starts[place + 1] - ranks.starts[place]
        side = _sort_by_digits(pairs, size, values, room.tally)
    begin = span[0]
    previous = -1
    for i in range(size):
        pair = pairs[side, i]
        keys[np.uint64(begin + i)] = (pair & 0x7FFFFFFF) << 1 | (pair >> 32 != previous)
        previous = pair >> 32
    known = size
    if np.isnan(ranks.values[ranks.starts[place] + previous]):
        while known and pairs[side, known - 1] >> 32 == previous:
            known -= 1
    span[1], span[2] = begin + known, begin + size


@helper
@allocates_nothing
def _sort_by_comparing(pairs: Out[I2], size: int) -> np.uint64:
    """Sort `pairs[0]`, and return the side that they end on. It has no jump to mispredict."""
    for i in range(size):
        pair = pairs[0, i]
        lower = 0
        for other in range(size):
            lower += pairs[0, other] < pair
        pairs[1, np.uint64(lower)] = pair
    return np.uint64(1)


@helper
@allocates_nothing
def _sort_by_digits(pairs: Out[I2], size: int, values: int, tally: Out[U1]) -> np.uint64:
    """The same by a radix sort, with digits that have about as many values as there are pairs."""
    bits, widest = 1, 1
    while 1 << bits < values:
        bits += 1
    while 1 << widest < min(3 * size, _DIGITS):
        widest += 1
    passes = -(-bits // widest)
    width = -(-bits // passes)
    side = np.uint64(0)
    for shift in range(32, 32 + bits, width):
        digits = 1 << width
        other = side ^ np.uint64(1)
        for digit in range(digits):
            tally[digit] = 0
        for i in range(size):
            tally[np.uint64(pairs[side, i] >> shift & digits - 1)] += 1
        before = 0
        for digit in range(digits):
            tally[digit], before = before, before + int(tally[digit])
        for i in range(size):
            own = np.uint64(pairs[side, i] >> shift & digits - 1)
            pairs[other, tally[own]] = pairs[side, i]
            tally[own] += 1
        side = other
    return side
