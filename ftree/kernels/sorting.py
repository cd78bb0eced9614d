"""Columns sorted once, and kept sorted within each node as the rows move down the tree.

Their cells are the slots, with keys and spans as in `cells`.
"""

import weakref
from typing import NamedTuple

import numpy as np

from ftree import threads
from ftree.conventions import Floats, Ints, Mask
from ftree.kernels.instructions import lowest_bit
from ftree.kernels.jit import I1, I3, U1, U2, Marks, Out, Small1, allocates_nothing, helper, kernel
from ftree.kernels.members import Moves

_MISSING = np.iinfo(np.int64).max
_WORTH_REUSING = 2**20  # keys
_BLOCK = 62  # keys whose sides fit the bits of a positive integer


class Columns(NamedTuple):
    """Every key of a depth, and their `spans[node, place]`, given each column's `place`.

    `spare` is memory that the depths above are done with.
    """

    keys: U1
    spans: Ints
    place: Ints
    spare: list[U1]


def places_of(columns: Ints, width: int) -> Ints:
    """Return each of a table's columns' place among some of them."""
    place = np.zeros(width, np.int64)
    place[columns] = np.arange(len(columns))
    return place


def _allocate(count: int, spare: list[U1]) -> U1:
    """Return room for keys. A large array goes back to `spare` when nothing refers to it any more,
    because new memory costs as much to map as to fill, and threads cannot share that work."""
    if count < _WORTH_REUSING:
        return np.empty(count, np.uint32)
    memory = spare.pop() if spare else None
    if memory is None or len(memory) < count:
        memory = np.empty(count, np.uint32)
    keys = np.frombuffer(memory.data, np.uint32, count)  # views of it keep it, not `memory`, alive
    weakref.finalize(keys, spare.append, memory)
    return keys


def presort(x: Floats, columns: Ints) -> Columns:
    """Sort some columns of `x[row, column]` for the root, whose slots are the rows."""
    rows, width = len(x), len(columns)
    spare: list[U1] = []
    keys, spans = _allocate(rows * width, spare), np.empty((1, width, 3), np.int64)
    spans[0] = (np.arange(width) * rows)[:, None] + (0, rows, rows)
    # Several times the work of a scan, and small pieces keep the temporaries in the cache.
    threads.run(_sort, width, 8 * len(keys), x, columns, keys.reshape(width, rows), spans[0, :, 1])
    return Columns(keys, spans, places_of(columns, x.shape[1]), spare)


def _sort(start: int, stop: int, x: Floats, columns: Ints, keys: U2, known: Ints) -> None:
    rows = len(x)
    values = np.ascontiguousarray(x.T[columns[start:stop]])
    values += 0.0  # which makes -0.0 into 0.0
    missing = np.isnan(values)
    ranks = values.view(np.int64)
    packed = ranks >> 63
    packed &= _MISSING
    ranks ^= packed  # now the integers are in the order of the floats
    if missing.any():
        ranks[missing] = _MISSING
        known[start:stop] -= missing.sum(1)
    # With the key in place of the lowest bits, a plain sort does the work of an argsort in a third
    # of the time. That leaves neighbours whose other bits agree, which may be equal or swapped.
    bits = rows.bit_length() + 1
    np.bitwise_and(ranks, -1 << bits, out=packed)
    packed |= np.arange(1, 2 * rows, 2, dtype=np.uint32)
    packed.sort()
    np.bitwise_and(packed, (1 << bits) - 1, out=keys[start:stop], casting="unsafe")
    packed >>= bits
    is_unsure = np.zeros(packed.shape, bool)
    is_unsure[:, 1:] = packed[:, 1:] == packed[:, :-1]
    is_unsure[:, :-1] |= is_unsure[:, 1:]
    if len(places := np.flatnonzero(is_unsure)):
        column = places // rows
        ours = keys[start:stop].ravel()
        found = ours[places]
        exact = ranks.take(column * rows + (found >> 1))
        in_one_column = column[1:] == column[:-1]
        if ((exact[1:] < exact[:-1]) & in_one_column).any():
            order = np.lexsort((exact, column))
            found, exact = found[order], exact[order]
        found[1:] ^= (exact[1:] == exact[:-1]) & in_one_column
        ours[places] = found


def partition(columns: Columns, moves: Moves, starts: Ints, wanted: Mask) -> Columns:
    """Deal the keys out to the `wanted` children, whose slots begin at `starts`, in order."""
    width = columns.spans.shape[1]
    keys = _allocate(int(starts[-1]) * width, columns.spare)
    spans = np.zeros((len(wanted), width, 3), np.int64)
    work: int | Ints = len(columns.keys)
    if len(columns.keys) > threads.PIECE:
        work = (columns.spans[..., 2] - columns.spans[..., 0]).ravel()
    given = columns.keys, columns.spans, *moves, starts, wanted
    threads.run(_partition, len(columns.spans) * width, work, *given, keys, spans)
    return Columns(keys, spans, columns.place, columns.spare)


@kernel
def _partition(
    start: int,
    stop: int,
    keys: U1,
    spans: I3,
    children: I1,
    first: Small1,
    further: Small1,
    owner: Small1,
    starts: I1,
    wanted: Marks,
    new_keys: Out[U1],
    new_spans: Out[I3],
) -> None:
    block = np.empty(2 * _BLOCK, np.int64)
    width = spans.shape[1]
    for span in range(start, stop):
        node, place = span // width, span % width
        eldest, end = children[node], children[node + 1]
        is_needed = False
        for child in range(eldest, end):
            at = starts[child] * width + (starts[child + 1] - starts[child]) * place
            new_spans[child, place, 0] = new_spans[child, place, 2] = at
            new_spans[child, place, 1] = -1
            is_needed |= wanted[child]
        if not is_needed:
            continue
        ours = keys[spans[node, place, 0] : spans[node, place, 2]]
        known = spans[node, place, 1] - spans[node, place, 0]
        if end - eldest == 2 and starts[end] - starts[eldest] == len(ours):
            left, right = new_spans[eldest, place], new_spans[end - 1, place]
            sides = wanted[eldest], wanted[end - 1]
            _deal_two(ours, known, first, starts[end - 1], sides, left, right, block, new_keys)
            continue
        # While dealing, a span's `known` holds the number of the last value that it was given.
        value = 0
        for i in range(len(ours)):
            value += int(ours[i] & 1)
            slot = first[ours[i] >> 1]
            while slot >= 0:
                child = owner[slot]
                if wanted[child]:
                    is_new = new_spans[child, place, 1] != value
                    new_keys[new_spans[child, place, 2]] = slot << 1 | is_new
                    new_spans[child, place, 1] = value
                    new_spans[child, place, 2] += 1
                slot = further[slot]
        for child in range(eldest, end):
            at = new_spans[child, place, 2]
            if known < len(ours) and new_spans[child, place, 1] == value:  # it ends with gaps
                at -= 1
                while not new_keys[at] & 1:
                    at -= 1
            new_spans[child, place, 1] = at


@helper
@allocates_nothing
def _deal_two(
    keys: U1,
    known: int,
    first: Small1,
    middle: int,
    wanted: tuple[bool, bool],
    left: Out[I1],
    right: Out[I1],
    block: Out[I1],
    new_keys: Out[U1],
) -> None:
    """Deal to two children that share no row; the right one's slots start at `middle`.

    A block's sides go into the bits of one integer first. Then no jump and no address that is
    written to depends on a read, either of which would stall the processor at every key.
    """
    at_left = left[0]
    at_right = right[0]
    value = 0
    last_left = -1
    last_right = -1
    for part in range(2):
        some = keys[known:] if part else keys[:known]
        for begin in range(0, len(some), _BLOCK):
            ours = some[begin : begin + _BLOCK]
            goes_left = 0
            for i in range(len(ours)):
                slot = first[ours[i] >> 1]
                value += int(ours[i] & 1)
                block[i], block[_BLOCK + i] = slot << 1, value
                goes_left |= (slot < middle) << i
            goes_right = goes_left ^ ((1 << len(ours)) - 1)
            if wanted[0]:
                at_left, last_left = _copy(block, goes_left, at_left, last_left, new_keys)
            if wanted[1]:
                at_right, last_right = _copy(block, goes_right, at_right, last_right, new_keys)
        left[1 + part], right[1 + part] = at_left, at_right


@helper
@allocates_nothing
def _copy(block: I1, bits: int, at: int, last: int, new_keys: Out[U1]) -> tuple[int, int]:
    while bits:
        i = lowest_bit(bits)
        new_keys[np.uint64(at)] = block[i] | (block[_BLOCK + i] != last)
        bits = bits & (bits - 1)
        at = at + 1
        last = block[_BLOCK + i]
    return at, last
