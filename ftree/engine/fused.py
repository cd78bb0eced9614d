"""Gini, entropy and variance computed inside the scan, in constant time a row.

For one target and rows of weight 1, where counts are exact. The results are those of
`search.best_cuts`: the keys left of each lane's best cut (0 if none), its score, and its weight.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import NEGLIGIBLE, TIE, Floats, Ints
from ftree.engine import threads
from ftree.engine.branches import work_of
from ftree.engine.jit import F1, F2, I1, I2, U1, Codes, Codes1, Out, helper, kernel
from ftree.engine.lanes import Lanes

_Extent = tuple[int, int, int, int]

GINI = np.empty(0)
"""In place of `entropy_steps`, to scan for Gini."""


def entropy_steps(rows: int) -> Floats:
    """Return how much n log2 n grows from each n below `rows` to the next."""
    n = np.arange(1.0, rows)
    return np.append(0.0, (np.log(n + 1) + n * np.log1p(1 / n)) / math.log(2))


def class_cuts(
    keys: U1, lanes: Lanes, labels: Codes, counts: Floats, steps: Floats
) -> tuple[Ints, Floats, Floats]:
    best_cut = _entropy if len(steps) else _gini_of_two if counts.shape[1] == 2 else _gini
    return _scan(_class_scan(best_cut), keys, lanes, labels.ravel(), counts, steps)


def variance_cuts(
    keys: U1, lanes: Lanes, centred: Floats, squares: Floats
) -> tuple[Ints, Floats, Floats]:
    return _scan(_scan_variance, keys, lanes, centred.ravel(), squares)


def _scan(
    scan: Callable[..., None], keys: U1, lanes: Lanes, *given: NDArray[Any]
) -> tuple[Ints, Floats, Floats]:
    count = len(lanes.node)
    found = np.zeros(count, np.int64), np.empty(count), np.empty(count)
    threads.run(scan, count, work_of(keys, lanes.spans), keys, *lanes, *given, *found)
    return found


@helper
def _extent(span: I1, missing: int, least: float) -> _Extent:
    """Return the rows in the lane, those that start on the left, and its lowest and highest cut."""
    known, absent = span[1] - span[0], span[2] - span[1]
    rows = known + absent * (missing >= 0)
    head = absent * (missing == 0)
    fewest = max(1, math.ceil(min(least, rows)))
    return rows, head, max(1, fewest - head), min(known, rows - head - fewest)


@helper
def _first_bar(record: float, impurity: float) -> float:
    """Return what a gain must exceed to matter, given the best of the lanes before in its contest.

    Starting high spares the scan most of its unpredictable jumps.
    """
    return record * (1 - 10 * TIE) - TIE * impurity if record > 0 else -1.0 - impurity


@helper
def _accept(gain: float, impurity: float) -> tuple[float, float]:
    """Return a gain less rounding error, and what the next must exceed."""
    if gain <= NEGLIGIBLE * impurity:
        return 0.0, NEGLIGIBLE * impurity
    return gain, gain * (1 + TIE)


@cache
def _class_scan(best_cut: Callable[..., tuple[int, float]]) -> Callable[..., None]:
    """Return the kernel for one impurity, so that a first fit compiles only what it uses."""

    @kernel
    def scan(
        start: int,
        stop: int,
        keys: U1,
        spans: I2,
        node: I1,
        missing: I1,
        least: F1,
        contest: I1,
        label: Codes1,
        counts: F2,
        steps: F1,
        cut: Out[I1],
        score: Out[F1],
        weight: Out[F1],
    ) -> None:
        classes, record = counts.shape[1], 0.0
        # Padded, so that threads share no cache line.
        scratch = np.empty(2 * classes + 32, np.int64)
        left, total = scratch[16:], scratch[16 + classes :]
        for lane in range(start, stop):
            rows, head, lowest, highest = _extent(spans[lane], missing[lane], least[lane])
            record *= lane > start and contest[lane] == contest[lane - 1]
            weight[lane] = rows
            if lowest > highest:
                continue
            for c in range(classes):
                left[c], total[c] = 0, counts[node[lane], c]
            for at in range(spans[lane, 1], spans[lane, 2]):
                left[label[keys[at] >> 1]] += missing[lane] == 0
                total[label[keys[at] >> 1]] -= missing[lane] < 0
            ours = keys[spans[lane, 0] : spans[lane, 2]]
            extent = rows, head, lowest, highest
            cut[lane], gain = best_cut(ours, label, left, total[:classes], extent, record, steps)
            score[lane], record = gain / rows, max(record, gain)

    return scan


@helper
def _gini(
    keys: U1, label: Codes1, left: Out[I1], total: I1, extent: _Extent, record: float, _: F1
) -> tuple[int, float]:
    rows, head, lowest, highest = extent
    # With sums of squared counts L and R, rows * gain = L / n_left + R / n_right - parent.
    squares_left = squares_right = squares = 0
    for c in range(len(total)):
        squares_left += left[c] * left[c]
        squares_right += (total[c] - left[c]) * (total[c] - left[c])
        squares += total[c] * total[c]
    parent = squares / rows
    best, gain, bar = 0, 0.0, parent + _first_bar(record, rows - parent)
    n_left, n_right = float(head), float(rows - head)
    ahead = label[keys[0] >> 1]  # read a step early, or each read waits for the last count
    for i in range(highest):
        c, ahead = ahead, label[keys[i + 1] >> 1]
        before = left[c]
        left[c] = before + 1
        squares_left += 2 * before + 1
        squares_right -= 2 * (total[c] - before) - 1
        n_left, n_right = n_left + 1, n_right - 1
        purity = squares_left * n_right + squares_right * n_left
        if purity > bar * n_left * n_right and keys[i + 1] & 1 and i + 1 >= lowest:
            gain, bar = _accept(purity / (n_left * n_right) - parent, rows - parent)
            best, bar = i + 1, bar + parent * (1 + 1e-15)
    return best, gain


@helper
def _gini_of_two(
    keys: U1, label: Codes1, left: I1, total: I1, extent: _Extent, record: float, _: F1
) -> tuple[int, float]:
    """Two classes need just one running number, the left's excess of ones, kept in a register."""
    rows, head, lowest, highest = extent
    ones = total[1]
    impurity, excess = 2 * ones * (rows - ones) / rows, left[1] * rows - head * ones
    best, gain, bar = 0, 0.0, _first_bar(record, impurity) * rows / 2
    n_left, n_right = float(head), float(rows - head)
    for i in range(highest):
        excess += int(label[keys[i] >> 1]) * rows - ones
        n_left, n_right, square = n_left + 1, n_right - 1, float(excess) * float(excess)
        if square > bar * n_left * n_right and keys[i + 1] & 1 and i + 1 >= lowest:
            gain, bar = _accept(2 * square / (n_left * n_right * rows), impurity)
            best, bar = i + 1, bar * rows / 2
    return best, gain


@helper
def _entropy(
    keys: U1,
    label: Codes1,
    left: Out[I1],
    total: I1,
    extent: _Extent,
    record: float,
    steps: F1,
) -> tuple[int, float]:
    rows, head, lowest, highest = extent
    running, impurity = 0.0, rows * math.log2(rows)
    moved = 0
    for c in range(len(total)):
        impurity -= total[c] * math.log2(max(total[c], 1))
        for before in range(left[c]):
            running += steps[before] - steps[total[c] - before - 1]
            running -= steps[moved] - steps[rows - moved - 1]
            moved += 1
    best, gain, bar = 0, 0.0, _first_bar(record, impurity)
    ahead = label[keys[0] >> 1]
    for i in range(highest):
        c, ahead = ahead, label[keys[i + 1] >> 1]
        before = left[c]
        left[c] = before + 1
        of_class = steps[np.uint64(before)] - steps[np.uint64(total[c] - before - 1)]
        running += of_class - (steps[np.uint64(head + i)] - steps[np.uint64(rows - head - i - 1)])
        if running > bar and keys[i + 1] & 1 and i + 1 >= lowest:
            gain, bar = _accept(running, max(impurity, 1.0))
            best = i + 1
    return best, gain


@kernel
def _scan_variance(
    start: int,
    stop: int,
    keys: U1,
    spans: I2,
    node: I1,
    missing: I1,
    least: F1,
    contest: I1,
    y: F1,
    squares: F2,
    cut: Out[I1],
    score: Out[F1],
    weight: Out[F1],
) -> None:
    record = 0.0
    for lane in range(start, stop):
        rows, head, lowest, highest = _extent(spans[lane], missing[lane], least[lane])
        record *= lane > start and contest[lane] == contest[lane - 1]
        weight[lane] = rows
        if lowest > highest:
            continue
        ours = keys[spans[lane, 0] : spans[lane, 2]]
        mean, impurity, running = 0.0, squares[node[lane], 0], 0.0
        if rows < len(ours):  # without the missing rows, y is no longer centred
            impurity = 0.0
            for i in range(rows):
                mean += y[ours[i] >> 1]
                impurity += y[ours[i] >> 1] * y[ours[i] >> 1]
            mean /= rows
            impurity = max(impurity - rows * mean * mean, NEGLIGIBLE * impurity)
        for i in range(len(ours) - head, len(ours)):
            running += y[ours[i] >> 1]
        best, gain, bar = 0, 0.0, _first_bar(record, impurity) / rows
        n_left, n_right = float(head), float(rows - head)
        for i in range(highest):
            running += y[ours[i] >> 1] - mean
            n_left, n_right = n_left + 1, n_right - 1
            if running * running > bar * n_left * n_right and ours[i + 1] & 1 and i + 1 >= lowest:
                gain, bar = _accept(running * running / (n_left * n_right), impurity / rows)
                best = i + 1
        cut[lane], score[lane], record = best, gain, max(record, gain * rows)
