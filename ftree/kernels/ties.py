"""The highest value in each of many runs, where values within rounding error of it tie."""

import numpy as np

from ftree.conventions import TIE, Floats, Ints, Mask
from ftree.kernels.jit import F1, I1, Marks, Out, allocates_nothing, helper, kernel


def first_best_in(values: Floats, starts: Ints) -> Ints:
    """Return the position of each run's highest value, the first on a tie. No run is empty."""
    best = np.empty(len(starts) - 1, np.int64)
    _best_in(np.ascontiguousarray(values), starts, False, best)
    return best


def last_best_in(values: Floats, starts: Ints) -> Ints:
    """As `first_best_in`, but the last on a tie."""
    best = np.empty(len(starts) - 1, np.int64)
    _best_in(np.ascontiguousarray(values), starts, True, best)
    return best


def mark_first_best(values: Floats, owner: Ints) -> Mask | None:
    """Mark the best of each run of items that have one `owner`. With a NaN, return None."""
    best = np.zeros(len(owner), bool)
    return best if _mark_best(values, owner, best) else None


@helper
@allocates_nothing
def _best_between(values: F1, begin: int, end: int, last: bool) -> int:
    top = -np.inf
    best = begin
    for i in range(begin, end):
        top = max(top, values[np.uint64(i)])
    tied = min(top * (1 - TIE), top * (1 + TIE))
    for i in range(begin, end):
        at = i if last else begin + end - 1 - i
        best = at if values[np.uint64(at)] >= tied else best
    return best


@kernel
@allocates_nothing
def _best_in(values: F1, starts: I1, last: bool, best: Out[I1]) -> None:
    for run in range(len(best)):
        best[run] = _best_between(values, starts[run], starts[run + 1], last)


@kernel
@allocates_nothing
def _mark_best(values: F1, owner: I1, best: Out[Marks]) -> bool:
    begin = 0
    for end in range(1, len(owner) + 1):
        if np.isnan(values[end - 1]):
            return False
        if end == len(owner) or owner[end] != owner[begin]:
            best[_best_between(values, begin, end, False)] = True
            begin = end
    return True
