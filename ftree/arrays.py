"""Plain NumPy that many layers use. In an array of *runs*, run i is `starts[i]:starts[i + 1]`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints

_DECIMAL_DIGITS = 13  # a number with more was computed, not written down
_POWERS_OF_TEN = np.array([10**n for n in range(23)], np.float64)  # those that are exact


def starts_of(sizes: Ints) -> Ints:
    """Return where each run begins, and then where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=starts[1:])
    return starts


def ranges(begins: Ints, sizes: Ints) -> Ints:
    """Concatenate `range(begin, begin + size)` for each pair."""
    starts = starts_of(sizes)
    return np.asarray(np.arange(starts[-1]) + (begins - starts[:-1]).repeat(sizes))


def sums_by(owner: Ints, amounts: Floats, owners: int) -> Floats:
    return np.bincount(owner, amounts, owners).astype(np.float64, copy=False)


def places_in(owner: Ints, order: Ints) -> Ints:
    """Return each item's place, from 0, among those of its owner.

    `owner` rises, and `order` lists the items by owner first, as `np.lexsort((key, owner))` does.
    """
    places = np.empty(len(owner), np.int64)
    places[order] = np.arange(len(owner)) - owner.searchsorted(owner)
    return places


def number_rows(columns: Iterable[NDArray[Any]], count: int) -> Ints:
    """Number the distinct rows of some columns, in dictionary order."""
    number = np.zeros(count, np.int64)
    size = 1
    for cells in columns:
        values, ranks = np.unique(cells, return_inverse=True)
        number = number * len(values) + ranks
        size *= len(values)
        if size >= count:
            distinct, number = np.unique(number, return_inverse=True)
            if (size := len(distinct)) == count:
                return number
    return np.unique(number, return_inverse=True)[1]


def midpoints(low: Floats, high: Floats) -> Floats:
    """Return thresholds with `low <= threshold < high`: halfway, or `low` where that fails.

    Between two decimals, binary rounding never leaves it short of the decimal halfway, so that
    0.4 goes left of the cut between 0.1 and 0.7.
    """
    with np.errstate(all="ignore"):
        middle = low / 2 + high / 2
        places = _DECIMAL_DIGITS - np.ceil(np.log10(np.maximum(np.abs(low), np.abs(high))))
        scale = _POWERS_OF_TEN[np.fmin(np.fmax(places, 0), 22).astype(np.int64)]
        low_steps, high_steps = np.rint(low * scale), np.rint(high * scale)
        decimals = (low_steps / scale == low) & (high_steps / scale == high)
        halfway = (low_steps / 2 + high_steps / 2) / scale
    middle = np.where(decimals & (halfway > middle), halfway, middle)
    return np.where((low <= middle) & (middle < high), middle, low)
