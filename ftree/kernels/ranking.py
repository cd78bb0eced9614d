"""Columns as ranks among their distinct values, which can be counted and sort quickly."""

from typing import NamedTuple

import numpy as np

from ftree import threads
from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints, read_only
from ftree.kernels.jit import (
    F1,
    I1,
    I2,
    U1,
    U2,
    Codes,
    Codes1,
    Out,
    Strided,
    allocates_nothing,
    helper,
    kernel,
)
from ftree.kernels.sorting import presort

UNRANKED = -1
FEWEST_VALUES = 24
MOST_VALUES = 2048
ROWS_FOR_EACH_VALUE = 16
"""A column is coarse if it has few values for its rows. The limit on them stays in this range."""

# So much of a table stays in the cache, whatever its layout.
_COLUMNS_AT_ONCE = 16
_ROWS_AT_ONCE = 256
_GOLDEN = -0x61C8864680B583EB  # 2**64 over the golden ratio
_NAN = 0x7FF8 << 48  # of the many that there are


class Ranks(NamedTuple):
    """The ranked columns of a table. A column has a `place` among them, or is UNRANKED.

    `of[row, place]` is a position among the column's `values`, which rise from `starts[place]` on.
    Missing values share the last rank, whose value is NaN.
    """

    of: U2
    values: F1
    starts: I1
    place: I1

    @classmethod
    def frozen(cls, of: U2, values: Floats, starts: Ints, place: Ints) -> "Ranks":
        return cls(read_only(of), read_only(values), read_only(starts), read_only(place))


def rank_columns(x: Floats, every: bool) -> Ranks:
    """Rank the coarse columns, which needs no sort of their rows, or else `every` one."""
    rows, width = x.shape
    most = min(max(rows // ROWS_FOR_EACH_VALUE, FEWEST_VALUES), MOST_VALUES)
    numbers = np.empty((width, rows), np.uint16)
    found = np.empty((width, most))
    counts = np.zeros(width, np.int64)
    batches = -(-width // _COLUMNS_AT_ONCE)
    threads.run(_number_values, batches, x.size, x, found.view(np.int64), counts, numbers)
    is_coarse = counts <= most
    (coarse,) = is_coarse.nonzero()
    (fine,) = (~is_coarse & every).nonzero()
    if len(fine):
        keys = presort(x, fine).keys.reshape(len(fine), rows)
        counts[fine] = (keys & 1).sum(1)

    is_ranked = is_coarse | every
    place = np.where(is_ranked, is_ranked.cumsum() - 1, UNRANKED)
    starts = starts_of(counts[is_ranked])
    of = np.empty((rows, len(starts) - 1), np.uint32)
    values = np.empty(starts[-1])
    if len(coarse):
        unsorted = np.where(np.arange(most) < counts[coarse, None], found[coarse], np.nan)
        order = unsorted[:, : counts[coarse].max()].argsort(kind="stable")  # a real NaN comes first
        _rank_numbered(coarse, place, starts, found, order, numbers, of, values)
    if len(fine):
        _rank_sorted(fine, starts, x, keys, of, values)
    return Ranks.frozen(of, values, starts, place)


def number_equal_rows(ranks: Ranks, labels: Codes1, most: int) -> tuple[U1, U1] | None:
    """Number the distinct rows as they come. Return each row's number, and each number's first row.

    Give up beyond `most` of them. The rows' ranks and labels must fit one integer together.
    """
    numbers = np.empty(len(labels), np.uint32)
    first_rows = np.empty(most, np.uint32)
    table = np.zeros(2 << most.bit_length(), np.uint32)
    keys = np.empty(most, np.int64)
    count = _number_rows(ranks.of, np.diff(ranks.starts), labels, table, keys, numbers, first_rows)
    return None if count > most else (numbers, first_rows[:count])


def number_keys(keys: Ints, most: int) -> tuple[Ints, Ints] | None:
    """Do as `number_equal_rows` does, for single integers."""
    numbers = np.empty(len(keys), np.int64)
    first_rows = np.empty(most, np.int64)
    table = np.zeros(2 << most.bit_length(), np.uint32)
    count = _number_keys(keys, table, np.empty(most, np.int64), numbers, first_rows)
    return None if count > most else (numbers, first_rows[:count])


@helper
@allocates_nothing
def _look_up(key: int, table: U1 | Codes1, found: I1) -> np.uint64:
    """Return a key's place in a hash table of 2**n numbers, which count from 1 among the keys
    `found`. If the key is new, its place holds 0."""
    last = np.uint64(len(table) - 1)
    at = np.uint64((np.int64(key ^ (key >> 32)) * _GOLDEN) >> 32 & (len(table) - 1))
    while table[at] and found[table[at] - np.uint64(1)] != key:
        at = (at + np.uint64(1)) & last
    return at


@kernel
def _number_values(
    start: int, stop: int, x: Strided, found: Out[I2], counts: Out[I1], numbers: Out[Codes]
) -> None:
    """Number each column's values as they come, until there are more than `found` has room for."""
    most = found.shape[1]
    size = 1024
    while size < 4 * most:
        size *= 2
    tables = np.empty((_COLUMNS_AT_ONCE, size), np.uint16)  # of numbers from 1, by a value's hash
    for batch in range(start, stop):
        first = batch * _COLUMNS_AT_ONCE
        columns = range(first, min(first + _COLUMNS_AT_ONCE, x.shape[1]))
        for column in columns:
            for at in range(size):
                tables[column - first, at] = 0
        for top in range(0, len(x), _ROWS_AT_ONCE):
            for column in columns:
                if counts[column] <= most:
                    counts[column] = _number_some(
                        x[top : top + _ROWS_AT_ONCE, column],
                        tables[column - first],
                        found[column],
                        counts[column],
                        numbers[column, top:],
                    )


@helper
@allocates_nothing
def _number_some(
    values: F1, table: Out[Codes1], found: Out[I1], count: int, numbers: Out[Codes1]
) -> int:
    for row in range(len(values)):
        value = values[row] + 0.0  # which makes -0.0 into 0.0
        bits = np.float64(value).view(np.int64) if value == value else _NAN
        at = _look_up(bits, table, found)  # type: ignore[arg-type]
        if not table[at]:
            if count == len(found):
                return count + 1
            found[count] = bits
            count += 1
            table[at] = count
        numbers[row] = table[at] - 1
    return count


@kernel
def _rank_numbered(
    columns: I1,
    place: I1,
    starts: I1,
    found: Strided,
    order: I2,
    numbers: Codes,
    of: Out[U2],
    values: Out[F1],
) -> None:
    rank_of_number = np.empty(order.shape, np.uint32)
    for i, column in enumerate(columns):
        first = starts[place[column]]
        for rank in range(starts[place[column] + 1] - first):
            values[first + rank] = found[column, order[i, rank]]
            rank_of_number[i, order[i, rank]] = rank
    for top in range(0, len(of), _ROWS_AT_ONCE):
        for i, column in enumerate(columns):
            at = np.uint64(place[column])
            for row in range(top, min(top + _ROWS_AT_ONCE, len(of))):
                number = numbers[np.uint64(column), np.uint64(row)]
                of[np.uint64(row), at] = rank_of_number[i, number]


@kernel
@allocates_nothing
def _rank_sorted(
    columns: I1, starts: I1, x: Strided, keys: U2, of: Out[U2], values: Out[F1]
) -> None:
    for i, column in enumerate(columns):
        rank = -1
        for key in keys[i]:
            rank += int(key & 1)
            of[key >> 1, column] = rank
            values[starts[column] + rank] = x[key >> 1, column] + 0.0


@kernel
@allocates_nothing
def _number_rows(
    of: U2,
    sizes: I1,
    labels: Codes1,
    table: Out[U1],
    keys: Out[I1],
    numbers: Out[U1],
    first_rows: Out[U1],
) -> int:
    count = 0
    for row in range(len(of)):
        key = np.int64(labels[row])
        for place in range(len(sizes)):
            key = key * sizes[place] + of[row, place]
        at = _look_up(key, table, keys)  # type: ignore[arg-type]
        if not table[at]:
            if count == len(keys):
                return count + 1
            keys[count], first_rows[count] = key, row
            count += 1
            table[at] = count
        numbers[row] = table[at] - 1
    return count


@kernel
@allocates_nothing
def _number_keys(
    keys: I1, table: Out[U1], found: Out[I1], numbers: Out[I1], first_rows: Out[I1]
) -> int:
    count = 0
    for row in range(len(keys)):
        at = _look_up(keys[row], table, found)
        if not table[at]:
            if count == len(found):
                return count + 1
            found[count], first_rows[count] = keys[row], row
            count += 1
            table[at] = count
        numbers[row] = table[at] - 1
    return count
