"""Sorting some unranked columns at some nodes afresh, for when each node looks at only a few."""

from typing import Any

import numpy as np

from ftree import threads
from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints
from ftree.kernels.jit import (
    F1,
    F2,
    I1,
    I2,
    U1,
    U2,
    Out,
    Strided,
    allocates_nothing,
    helper,
    kernel,
)
from ftree.kernels.members import Members

_FEW = 20  # values, which insertion puts in order
_MOST_BUCKETS = 2048


def sort_entries(x: Floats, members: Members, node: Ints, column: Ints) -> tuple[U1, Ints]:
    """Return the keys of each pair of a node and a column, whose cells are slots, and its span."""
    sizes = members.sizes[node]
    starts = starts_of(sizes)
    keys, spans = np.empty(starts[-1], np.uint32), np.empty((len(node), 3), np.int64)
    spans[:, 0], spans[:, 2] = starts[:-1], starts[1:]

    def sort(start: int, stop: int) -> None:
        most = sizes[start:stop].max()
        given = (members.rows, members.starts, node, column)
        room = np.empty((2, most)), np.empty((2, most), np.uint32)
        runs = np.empty((most // _FEW + 1, 2), np.int64)
        counts = np.empty(_MOST_BUCKETS + 1, np.uint32)
        _sort(start, stop, x, *given, *room, runs, counts, keys, spans)

    threads.run(sort, len(node), 4 * sizes)
    return keys, spans


@kernel
@allocates_nothing
def _sort(
    start: int,
    stop: int,
    x: Strided,
    rows: U1,
    starts: I1,
    node: I1,
    column: I1,
    value_room: Out[F2],
    slot_room: Out[U2],
    runs: Out[I2],
    counts: Out[U1],
    keys: Out[U1],
    spans: Out[I2],
) -> None:
    values = value_room[0]
    slots = slot_room[0]
    spare_slots = slot_room[1]
    for entry in range(start, stop):
        cells = x[:, column[entry]]
        own = keys[spans[entry, 0] : spans[entry, 2]]
        first = starts[node[entry]]
        known = np.uint64(0)
        for i, row in enumerate(rows[first : first + len(own)]):
            value = values[known] = cells[row]
            slots[known] = spare_slots[np.uint64(i) - known] = first + i
            known += np.uint64(value == value)
        count = np.int64(known)
        for i in range(count, len(own)):
            own[i] = spare_slots[i - count] << 1 | (i == count)
        spans[entry, 1] = spans[entry, 0] + count
        waiting = int(count > _FEW)
        runs[0, 0] = 0
        runs[0, 1] = count
        while waiting:
            waiting = _deal(waiting - 1, runs, value_room, slot_room, counts)
        _insert(values[:count], slots)
        previous = np.nan
        for i in range(count):
            own[i] = slots[i] << 1 | (values[i] != previous)
            previous = values[i]


@helper
@allocates_nothing
def _deal(
    waiting: int, runs: Out[I2], value_room: Out[F2], slot_room: Out[U2], counts: Out[U1]
) -> int:
    """Deal the last waiting run into buckets of equal width. Each large one then waits in turn."""
    begin, end = runs[waiting, 0], runs[waiting, 1]
    values, slots = value_room[0, begin:end], slot_room[0, begin:end]
    low = high = values[0]
    for i in range(len(values)):
        value_room[1, i], slot_room[1, i] = values[i], slots[i]
        low, high = min(low, values[i]), max(high, values[i])
    if low == high:
        return waiting
    buckets = min(len(values), _MOST_BUCKETS)
    scale = (buckets - 1) / (high - low)
    for bucket in range(buckets + 1):
        counts[bucket] = 0
    for value in values:
        counts[_bucket(value, low, high, scale) + np.uint64(1)] += 1
    for bucket in range(buckets):
        if counts[bucket + 1] > _FEW:
            runs[waiting, 0] = begin + counts[bucket]
            runs[waiting, 1] = runs[waiting, 0] + counts[bucket + 1]
            waiting = waiting + 1
        counts[bucket + 1] += counts[bucket]
    for i in range(len(values)):
        own = _bucket(value_room[1, i], low, high, scale)
        values[counts[own]], slots[counts[own]] = value_room[1, i], slot_room[1, i]
        counts[own] += 1
    return waiting


@helper
@allocates_nothing
def _bucket(value: float, low: float, high: float, scale: float) -> Any:
    if 0 < scale < np.inf:
        return np.uint64(np.int64((value - low) * scale))
    return np.uint64(int(value > low) + int(value == high))  # a range that no float can hold


@helper
@allocates_nothing
def _insert(values: Out[F1], slots: Out[U1]) -> None:
    for i in range(1, len(values)):
        at = np.uint64(i)
        value = values[i]
        slot = slots[i]
        while at and values[at - np.uint64(1)] > value:
            below = at - np.uint64(1)
            values[at] = values[below]
            slots[at] = slots[below]
            at = below
        values[at], slots[at] = value, slot
