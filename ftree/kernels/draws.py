"""Random draws that follow from a node's seed alone, so that no order of work can change them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints
from ftree.kernels.jit import I1, I2, U1, U2, Out, allocates_nothing, helper, kernel
from ftree.kernels.members import Members


@helper
@allocates_nothing
def mix(seed: Any, salt: Any) -> Any:
    """Return an unrelated seed for each salt, by SplitMix64's finaliser. It takes arrays too."""
    z = seed ^ salt ^ -0x61C8864680B583EB
    z = (z ^ ((z >> 30) & (2**34 - 1))) * -0x40A7B892E31B1A47
    z = (z ^ ((z >> 27) & (2**37 - 1))) * -0x6B2FB644ECCEEE15
    return z ^ ((z >> 31) & (2**33 - 1))


def fingerprints(columns: Iterable[NDArray[Any]]) -> Ints:
    """Return a seed for each row that follows from its numbers alone."""
    seeds: Any = 0
    for column in columns:
        values = np.add(column, 0.0, dtype=np.float64)  # which makes -0.0 into 0.0
        values[np.isnan(values)] = np.nan  # there are many of those too
        seeds = mix(seeds, values.view(np.int64))
    return np.asarray(seeds)


def uniform(seeds: Ints) -> Floats:
    """Return a number in [0, 1) for each seed."""
    return np.asarray((seeds & (2**53 - 1)) / 2**53)


@helper
@allocates_nothing
def draw(seed: int, turn: int, columns: Out[I1], swaps: Out[I1]) -> None:
    """Bring to `columns[turn]` one of those not yet drawn: a step of a shuffle."""
    chance = mix(seed, (turn + 1) << 32) & (2**31 - 1)
    other = swaps[turn] = turn + (chance * (len(columns) - turn) >> 31)
    columns[turn], columns[other] = columns[other], columns[turn]


@helper
@allocates_nothing
def put_back(turns: int, columns: Out[I1], swaps: I1) -> None:
    """Undo some draws, which on a wide table is far quicker than to start afresh."""
    for turn in range(turns - 1, -1, -1):
        columns[turn], columns[swaps[turn]] = columns[swaps[turn]], columns[turn]


def draw_columns(
    ranks: U2, members: Members, nodes: Ints, seeds: Ints, columns: Ints, count: int
) -> Ints:
    """Return `[node, turn]`: so many of the `columns` for each of some nodes, as they were drawn.

    Where none of them varies, the last gives way to the next drawn that does.
    """
    drawn = np.empty((len(nodes), count), np.int64)
    swaps = np.empty(len(columns), np.int64)
    _draw_columns(ranks, members.rows, members.starts, nodes, seeds, columns.copy(), swaps, drawn)
    return drawn


@kernel
@allocates_nothing
def _draw_columns(
    ranks: U2,
    rows: U1,
    starts: I1,
    nodes: I1,
    seeds: I1,
    columns: Out[I1],
    swaps: Out[I1],
    drawn: Out[I2],
) -> None:
    for i, node in enumerate(nodes):
        turn = 0
        varies = False
        count = drawn.shape[1]
        while turn < count or (not varies and turn < len(columns)):
            draw(seeds[node], turn, columns, swaps)
            column = drawn[i, min(turn, count - 1)] = columns[turn]
            slot = starts[node] + 1
            first = ranks[rows[starts[node]], column]
            while not varies and slot < starts[node + 1]:
                varies = ranks[rows[slot], column] != first
                slot += 1
            turn += 1
        put_back(turn, columns, swaps)
