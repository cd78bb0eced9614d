"""Putting a nominal column's levels in another order, so that they can be cut as numbers are."""

import numpy as np

from ftree.conventions import Floats, Ints
from ftree.kernels.cells import Cells, next_value
from ftree.kernels.jit import F1, I1, I2, U1, Out, allocates_nothing, helper, kernel

DIGITS = 11
"""Levels whose keys agree to so many digits, of the largest key, stay in their order."""


def sort_levels(cells: Cells, key: Floats, starts: Ints) -> tuple[Cells, Ints]:
    """Sort the first values of span i by `key[starts[i]:starts[i + 1]]`, which may include the
    missing value. Return the cells, and for each value how many of its span's now come before it.
    """
    keys = np.empty((cells.spans[:, 2] - cells.spans[:, 0]).sum(), np.uint32)
    spans = np.empty_like(cells.spans)
    before = np.empty(len(key), np.int64)
    _sort_levels(cells.keys, cells.spans, np.ascontiguousarray(key), starts, keys, spans, before)
    return Cells(keys, spans, *cells[2:]), before


@kernel
def _sort_levels(
    keys: U1, spans: I2, key: F1, starts: I1, new_keys: Out[U1], new_spans: Out[I2], before: Out[I1]
) -> None:
    rounded = np.empty(len(key))
    order = np.empty(len(key), np.int64)
    begins = np.empty(len(key) + 1, np.int64)
    done = 0
    for i in range(len(spans)):
        first = starts[i]
        size = starts[i + 1] - starts[i]
        end = spans[i, 2]
        begins[0] = spans[i, 0]
        largest = 0.0
        for level in range(size):
            begins[level + 1] = next_value(keys, begins[level] + 1, end)
            largest = max(largest, abs(key[first + level]))
        for level in range(size):
            rounded[level] = np.rint(key[first + level] / (largest or 1.0) * 10.0**DIGITS)
            order[level] = level
        shell_sort(order, size, rounded)

        new_spans[i, 0] = done
        for turn in range(size):
            level = order[turn]
            before[first + level] = done - new_spans[i, 0]
            for at in range(begins[level], begins[level + 1]):
                new_keys[done] = keys[at]
                done += 1
        new_spans[i, 1] = done
        for at in range(begins[size], end):
            new_keys[done] = keys[at]
            done += 1
        new_spans[i, 2] = done


@helper
@allocates_nothing
def shell_sort(order: Out[I1], size: int, key: F1) -> None:
    """Sort by the key, and then by number. Numba's own sorts take far longer to compile."""
    gap = size
    while gap > 1:
        gap = gap // 3 | 1 if gap > 12 else 1
        for i in range(gap, size):
            own = order[i]
            at = i
            while at >= gap:
                other = order[at - gap]
                if key[other] < key[own] or (key[other] == key[own] and other < own):
                    break
                order[at] = other
                at -= gap
            order[at] = own
