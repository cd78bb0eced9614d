"""The best cuts by Gini, entropy or variance, found inside one pass over the cells.

A *gain* here is the score times the lane's weight. A quick bound on it is kept up to date cell by
cell, and the gain itself is worked out only where that clears the best so far. The right side is
found by subtraction, so the weights must not differ by many orders of magnitude.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ftree import threads
from ftree.conventions import NEGLIGIBLE, TIE, Floats
from ftree.kernels.branches import NOWHERE, work_of
from ftree.kernels.cells import Cells, add_cells
from ftree.kernels.jit import (
    F1,
    F2,
    I1,
    I2,
    U1,
    Codes,
    Out,
    adds_in_any_order,
    allocates_nothing,
    helper,
    kernel,
)
from ftree.kernels.lanes import LEFT, BestCuts, Lanes, cut_range
from ftree.kernels.members import Weighing

_LONGEST_TABLE = 2**22
_NO_TABLE = np.empty(0)
_PADDING = 16  # after a thread's sums, so that it shares no cache line
_DRIFT = 1e-11  # more than a running sum can be out by, relative to its terms


def best_cuts(
    cells: Cells, lanes: Lanes, weight: Floats, counts: Floats, weighing: Weighing, by_entropy: bool
) -> BestCuts:
    """Scan classes, given each node's `weight` and `counts`, or else deviations from its mean."""
    stats = cells.stats
    best = BestCuts.none(len(lanes.node))
    table = _NO_TABLE
    if by_entropy and weighing.whole and weighing.heaviest_node < _LONGEST_TABLE:
        table = _n_log_n(1 << int(weighing.heaviest_node).bit_length())
    squares = _NO_TABLE if stats.squares is None else stats.squares
    unit_cells = len(cells.rows) if weighing.unit else 0
    if len(table):
        advance = _by_table
    elif stats.labels.size:
        advance = _along_a_line if stats.width == 2 else _by_squares
    else:
        advance = _along_a_line if stats.width == 1 else _by_distance
    given = cells.keys, *lanes, stats.weight, stats.labels, stats.amounts, unit_cells
    of_nodes = (weight, counts, squares, by_entropy, table)
    scan = _scan_with(advance)

    def scan_some(start: int, stop: int) -> None:
        room = stats.width + _PADDING
        scratch = np.empty((3, room)), np.empty((room, 2), np.int64)
        scan(start, stop, *given, *of_nodes, *scratch, *best)

    threads.run(scan_some, len(lanes.node), work_of(cells.keys, lanes.spans))
    return best


@cache
def _n_log_n(size: int) -> Floats:
    n = np.arange(float(size))
    return np.asarray(n * np.log2(np.maximum(n, 1)))


@helper
@allocates_nothing
def _xlogx(x: float, table: F1) -> float:
    """Look whole numbers up, if there is a table."""
    if len(table):
        return float(table[np.uint64(np.int64(x))])
    return x * math.log2(x) if x > 0 else 0.0


class _Sweep(NamedTuple):
    """The cells and the criterion, a lane's `total` sums, and those now on its `left`.

    `scale` and `sides` are room to work in.
    """

    keys: U1
    weight: F1
    labels: Codes
    amounts: F2
    by_entropy: bool
    table: F1
    left: Out[F1]
    total: F1
    scale: Out[F1]
    sides: Out[I2]


@cache
def _scan_with(advance: Callable[..., tuple[int, float]]) -> Callable[..., None]:
    """Return the kernel for one way to advance, so that a first fit compiles only what it uses."""

    @kernel
    @allocates_nothing
    def scan(
        start: int,
        stop: int,
        keys: U1,
        spans: I2,
        node: I1,
        missing: I1,
        least: F1,
        contest: I1,
        weight: F1,
        labels: Codes,
        amounts: F2,
        unit_cells: int,
        node_weight: F1,
        counts: F2,
        squares: F1,
        by_entropy: bool,
        table: F1,
        scratch: Out[F2],
        whole_counts: Out[I2],
        cut: Out[I1],
        score: Out[F1],
        lane_weight: Out[F1],
    ) -> None:
        has_classes = labels.shape[1] > 0
        width = counts.shape[1] if has_classes else amounts.shape[1]
        left, total = scratch[0, :width], scratch[1, :width]
        sweep = _Sweep(
            keys, weight, labels, amounts, by_entropy, table, left, total, scratch[2], whole_counts
        )
        last_node = last_contest = -1
        impurity = record = 0.0
        for lane in range(start, stop):
            is_settled = contest[lane] == last_contest and record >= impurity * (1 - NEGLIGIBLE)
            if is_settled and missing[lane] != LEFT:  # an earlier column has left no impurity
                continue
            first, highest = cut_range(keys, spans[lane], missing[lane], least[lane], weight)
            if first > highest:
                continue
            begin = spans[lane, 0]
            known = spans[lane, 1]
            end = spans[lane, 2]
            at = node[lane]
            whole = node_weight[at]
            if at != last_node:
                impurity = (
                    _impurity(counts[at], whole, by_entropy, table) if has_classes else squares[at]
                )
            if contest[lane] != last_contest:
                record = 0.0
            last_node = at
            last_contest = contest[lane]

            leaves_out = missing[lane] == NOWHERE and known < end
            for k in range(width):
                left[k] = 0
                total[k] = counts[at, k] if has_classes and not leaves_out else 0
            if leaves_out:
                whole = add_cells(keys, begin, known, weight, labels, amounts, total)
            below = add_cells(keys, begin, first, weight, labels, amounts, left)
            if missing[lane] == LEFT:
                below += add_cells(keys, known, end, weight, labels, amounts, left)

            # Starting from the contest's record spares the scan most of its unpredictable jumps.
            bar = record * (1 - 10 * TIE) - TIE * impurity
            best, best_gain = (0 if bar > NEGLIGIBLE * impurity else first), 0.0
            bar = max(bar, NEGLIGIBLE * impurity)
            position = first
            is_unit = keys[begin] >> 1 < unit_cells
            while position <= highest:
                gain = _gain(left, total, below, whole, by_entropy, table)
                if gain > bar:
                    best = position
                    best_gain = gain
                    bar = gain * (1 + TIE)
                if position == highest:
                    break
                position, below = advance(
                    sweep, position, highest, is_unit, below, whole, gain, bar
                )
            if best:
                cut[lane] = best - begin
                score[lane] = best_gain / whole
                lane_weight[lane] = whole
                record = max(record, best_gain)

    return scan


@helper
@allocates_nothing
def _impurity(counts: F1, whole: float, by_entropy: bool, table: F1) -> float:
    impurity = _xlogx(whole, table) if by_entropy else whole
    for count in counts:
        impurity -= _xlogx(count, table) if by_entropy else count * (count / whole)
    return impurity


@helper
@allocates_nothing
def _gain(left: F1, total: F1, below: float, whole: float, by_entropy: bool, table: F1) -> float:
    """Gini's impurity is the variance of one-hot classes, so those two have one formula."""
    above = whole - below
    gain = 0.0
    if by_entropy:
        for k in range(len(left)):
            sides = _xlogx(left[k], table) + _xlogx(total[k] - left[k], table)
            gain += sides - _xlogx(total[k], table)
        return gain - (_xlogx(below, table) + _xlogx(above, table) - _xlogx(whole, table))
    share = below / whole
    for k in range(len(left)):
        gain += (left[k] - share * total[k]) ** 2
    return gain / (share * above)


# Each of these moves cells to the `left`, up to the next cut that may gain more than the `bar`, and
# returns it with the weight then on the left. If there is none, it returns `highest + 1`. Their
# loops call nothing, so that the sums stay in registers.


@helper
@allocates_nothing
def _along_a_line(
    sweep: _Sweep,
    position: int,
    highest: int,
    is_unit: bool,
    below: float,
    whole: float,
    gain: float,
    bar: float,
) -> tuple[int, float]:
    """For two classes or one target. The bound on a gain in entropy is chi-square."""
    keys, weight, labels, amounts, by_entropy, _, left, total, _, _ = sweep
    last = len(left) - 1
    has_classes = len(left) == 2
    running = left[last]
    mean = total[last] / whole
    hurdle = bar / whole
    if has_classes:
        hurdle *= mean * (1 - mean) * math.log(2) if by_entropy else 0.5
    for at in range(position + 1, highest + 1):
        cell = keys[np.uint64(at - 1)] >> 1
        own = 1.0 if is_unit else weight[cell]
        below += own
        running += own * labels[cell, 0] if has_classes else amounts[cell, 0]
        excess = running - below * mean
        if (excess * excess > hurdle * below * (whole - below)) & keys[np.uint64(at)]:
            left[0] = below - running
            left[last] = running
            return at, below
    return highest + 1, below


@helper
@allocates_nothing
def _by_squares(
    sweep: _Sweep,
    position: int,
    highest: int,
    is_unit: bool,
    below: float,
    whole: float,
    gain: float,
    bar: float,
) -> tuple[int, float]:
    """For more classes. With each side's sum of squared counts, Gini's gain is
    L / below + R / above, less the parent's. With a `scale` for each class it is chi-square."""
    keys, weight, labels, _, by_entropy, _, left, total, scale, _ = sweep
    on_left = on_right = parent = 0.0
    for k in range(len(left)):
        scale[k] = whole / (total[k] * math.log(2)) if by_entropy and total[k] else 1.0
        on_left += scale[k] * left[k] * left[k]
        on_right += scale[k] * (total[k] - left[k]) * (total[k] - left[k])
        parent += scale[k] * total[k] * total[k]
    on_right += _DRIFT * parent
    hurdle = bar + parent / whole
    label = labels[keys[np.uint64(position)] >> 1, 0]
    for at in range(position + 1, highest + 1):
        own = 1.0 if is_unit else weight[keys[np.uint64(at - 1)] >> 1]
        key = keys[np.uint64(at)]
        before = left[label]
        following = labels[key >> 1, 0]  # read a step early, or it waits for the count below
        left[label] = before + own
        scaled = own * scale[label] if by_entropy else own
        on_left += scaled * (2 * before + own)
        on_right -= scaled * (2 * (total[label] - before) - own)
        below += own
        above = whole - below
        label = following
        if (on_left * above + on_right * below > hurdle * below * above) & key:
            return at, below
    return highest + 1, below


@helper
@allocates_nothing
def _by_table(
    sweep: _Sweep,
    position: int,
    highest: int,
    is_unit: bool,
    below: float,
    whole: float,
    gain: float,
    bar: float,
) -> tuple[int, float]:
    """For entropy and whole weights, whose gain a few entries of the table keep up to date."""
    keys, weight, labels, _, _, table, left, total, _, sides = sweep
    for k in range(len(left)):
        sides[k, 0], sides[k, 1] = left[k], total[k] - left[k]
    lower, upper = np.uint64(np.int64(below)), np.uint64(np.int64(whole - below))
    hurdle = bar - _DRIFT * (_xlogx(whole, table) + whole)
    running = gain + table[lower] + table[upper]
    label = labels[keys[np.uint64(position)] >> 1, 0]
    for at in range(position + 1, highest + 1):
        own = np.uint64(1 if is_unit else np.int64(weight[keys[np.uint64(at - 1)] >> 1]))
        key = keys[np.uint64(at)]
        before = np.uint64(sides[label, 0])
        rest = np.uint64(sides[label, 1])
        following = labels[key >> 1, 0]
        sides[label, 0], sides[label, 1] = before + own, rest - own
        running += (table[before + own] - table[before]) - (table[rest] - table[rest - own])
        lower = lower + own
        upper = upper - own
        label = following
        if (running - table[lower] - table[upper] > hurdle) & key:
            for k in range(len(left)):
                left[k] = sides[k, 0]
            return at, float(lower)
    return highest + 1, below


@helper
@allocates_nothing
@adds_in_any_order
def _by_distance(
    sweep: _Sweep,
    position: int,
    highest: int,
    is_unit: bool,
    below: float,
    whole: float,
    gain: float,
    bar: float,
) -> tuple[int, float]:
    """For several targets. The bound is the gain itself, added up in whatever order is quickest."""
    keys, weight, _, amounts, _, _, left, total, _, _ = sweep
    hurdle = bar * (1 - TIE)
    for at in range(position + 1, highest + 1):
        cell = keys[np.uint64(at - 1)] >> 1
        below += 1.0 if is_unit else weight[cell]
        share = below / whole
        distance = 0.0
        for k in range(len(left)):
            left[k] += amounts[cell, k]
            distance += (left[k] - share * total[k]) ** 2
        if (distance > hurdle * share * (whole - below)) & keys[np.uint64(at)]:
            return at, below
    return highest + 1, below
