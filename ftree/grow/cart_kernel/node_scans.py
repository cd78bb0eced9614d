"""The best split of one column at one node, for the kernel that grows a whole tree.

A node's rows fill the first *slots* of a workspace. A column lists them as *cells* in rising order
of rank. Where it has few values, the rows are first counted into a histogram, and each part of that
becomes one cell, with a slot of its own. The scans cannot tell the two apart.

A gain here is a criterion's score times the node's weight.
"""

import math
from typing import NamedTuple

import numpy as np

from ftree.conventions import NEGLIGIBLE, TIE
from ftree.kernels.instructions import add_pair, fetch_row, lowest_bit, widened
from ftree.kernels.jit import F1, F2, I1, U1, U2, Out, allocates_nothing, helper
from ftree.kernels.levels import DIGITS, shell_sort

_Sums = tuple[float, float, float]

_FEW_ROWS = 10  # are sorted by insertion
_AHEAD = 16  # rows that are being fetched


class Slots(NamedTuple):
    """Each slot's weight, its class among the node's, and its weighted, centred target."""

    weight: Out[F1]
    label: Out[U1]
    amount: Out[F1]


class Ordered(NamedTuple):
    rank: Out[U1]
    slot: Out[U1]

    @classmethod
    def for_rows(cls, rows: int) -> "Ordered":
        return cls(np.empty(rows + 1, np.uint32), np.empty(rows + 1, np.uint32))


class Node(NamedTuple):
    """What the scans need of a node.

    It has a `width` of so many classes, each with a `share` of the `weight`, or else of one target,
    whose share is 0. `two_classes` count as one target, which is 1 for the first and has the `mean`
    of its share. `left` is room for the sums on one side. Each side must weigh `least`.
    """

    weight: float
    impurity: float
    least: float
    mean: float
    width: int
    many_classes: bool
    two_classes: bool
    by_entropy: bool
    share: F1
    scale: F1
    left: Out[F1]


class Buckets(NamedTuple):
    """For sorting by rank: each rank's `first` slot, each slot's `next`, a bit for each rank that
    is `used`, and a bit for each word of those that is `busy`. Slots count from 1 here."""

    first: Out[U1]
    next: Out[U1]
    used: Out[I1]
    busy: Out[I1]

    @classmethod
    def for_sorting(cls, rows: int, values: int) -> "Buckets":
        return cls(
            first=np.zeros(values, np.uint32),
            next=np.empty(rows, np.uint32),
            used=np.zeros((values >> 6) + 1, np.int64),
            busy=np.zeros((values >> 12) + 1, np.int64),
        )


@helper
@allocates_nothing
def sort_rows(
    ranks: U2, column: int, values: int, rows: U1, buckets: Buckets, ordered: Ordered
) -> int:
    """Make a cell of each row, in time that hardly depends on the column's number of `values`."""
    if len(rows) <= _FEW_ROWS:
        for slot in range(len(rows)):
            rank = ranks[rows[slot], column]
            at = np.uint64(slot)
            while at and ordered.rank[at - np.uint64(1)] > rank:
                below = at - np.uint64(1)
                ordered.rank[at] = ordered.rank[below]
                ordered.slot[at] = ordered.slot[below]
                at = below
            ordered.rank[at], ordered.slot[at] = rank, slot
        return len(rows)
    words = (values >> 6) + 1
    sparse = words > len(rows) >> 2  # otherwise it is quicker to look at every word
    for slot in range(len(rows)):
        rank = ranks[rows[slot], column]
        buckets.next[slot] = buckets.first[rank]
        buckets.first[rank] = slot + 1
        buckets.used[rank >> 6] |= np.int64(1) << np.int64(rank & 63)
        if sparse:
            buckets.busy[rank >> 12] |= np.int64(1) << np.int64(rank >> 6 & 63)
    count = 0
    for block in range((values >> 12) + 1):
        busy = buckets.busy[block]
        buckets.busy[block] = 0
        if not sparse:
            busy = (1 << (words - (block << 6))) - 1 if words - (block << 6) < 64 else -1
        while busy:
            word = block << 6 | lowest_bit(busy)
            busy = busy & (busy - 1)
            used = buckets.used[np.uint64(word)]
            buckets.used[np.uint64(word)] = 0
            while used:
                rank = np.uint32(word << 6 | lowest_bit(used))
                used = used & (used - 1)
                following = buckets.first[rank]
                buckets.first[rank] = 0
                while following:
                    own = np.uint32(following - 1)
                    ordered.rank[np.uint64(count)], ordered.slot[np.uint64(count)] = rank, own
                    following = buckets.next[own]
                    count = count + 1
    return count


@helper
@allocates_nothing
def count_rows(
    ranks: U2, columns: U1, offsets: U1, rows: U1, slots: Slots, node: Node, histogram: Out[F1]
) -> None:
    """Add each row to the histograms of some columns, which start at the `offsets`.

    A value has a weight for each class, or else a weight and an amount.
    """
    width = np.uint64(max(node.width, 2))
    last = np.uint64(len(rows) - 1)
    for slot in range(len(rows)):
        fetch_row(ranks, rows[min(np.uint64(slot + _AHEAD), last)])
        own = ranks[rows[slot]]
        weight = slots.weight[slot]
        if node.many_classes or node.two_classes:
            label = np.uint64(slots.label[slot])
            for i in range(len(columns)):
                histogram[offsets[i] + own[columns[i]] * width + label] += weight
        else:
            amount = slots.amount[slot]
            for i in range(len(columns)):
                add_pair(histogram, offsets[i] + own[columns[i]] * np.uint64(2), weight, amount)


@helper
@allocates_nothing
def list_counts(
    histogram: Out[F1], values: int, rows: int, slots: Slots, node: Node, ordered: Ordered
) -> int:
    """Make a cell of each part of a histogram that holds weight, and leave the histogram empty."""
    count, at = np.uint64(0), np.uint64(0)
    for rank in range(values):
        for label in range(node.width):
            slot = np.uint64(rows) + count
            weight = histogram[at]
            histogram[at] = 0
            if not node.many_classes:
                at += np.uint64(1)
                amount = histogram[at]
                histogram[at] = 0
                if node.two_classes:  # those were their weights
                    weight, amount = weight + amount, weight * (1 - node.mean) - amount * node.mean
                slots.amount[slot] = amount
            ordered.rank[count], ordered.slot[count] = rank, slot
            slots.weight[slot], slots.label[slot] = weight, label
            count = count + np.uint64(weight > 0)
            at = at + np.uint64(1)
    return widened(count)


@helper
@allocates_nothing
def bar_after(gain: float, node: Node) -> float:
    """Return what a later split must gain to beat one, or with -1 to be the first."""
    return max(gain * (1 + TIE), NEGLIGIBLE * node.impurity) if gain >= 0 else -1.0


@helper
@allocates_nothing
def _gain(below: float, node: Node, bar: float) -> float:
    """Return the gain of the split that has `node.left` on one side, or -1 if it is under the bar.

    With `scale` 1, the sum is the gain in Gini or in variance. For entropy it is chi-square, which
    is never less than the gain, and so spares most splits their logarithms.
    """
    above = node.weight - below
    gain = 0.0
    for k in range(node.width):
        gain += node.scale[k] * (node.left[k] - below * node.share[k]) ** 2
    gain *= node.weight / (below * above)
    if node.by_entropy and gain > max(bar, NEGLIGIBLE * node.impurity):
        gain = 0.0
        for k in range(max(node.width, 2)):
            if node.many_classes:
                share, left = node.share[k], node.left[k]
            else:
                share = 1 - node.mean if k else node.mean
                left = below * share + (-node.left[0] if k else node.left[0])
            right = node.weight * share - left
            if left > 0:
                gain += left * math.log2(left / (below * share))
            if right > 0:
                gain += right * math.log2(right / (above * share))
    if gain <= NEGLIGIBLE * node.impurity:
        gain = 0.0
    return gain if gain > bar else -1.0


@helper
@allocates_nothing
def best_cut(
    ordered: Ordered, count: int, ahead: int, slots: Slots, node: Node, bar: float
) -> tuple[int, float]:
    """Return the cell before the lowest best cut that gains over the bar, and its gain; or -1.

    The last so many cells, which are those of missing values, go `ahead` of the others.
    """
    best = -1
    best_gain = -1.0
    unit = 0.0
    for k in range(node.width):
        node.left[k] = 0
        unit += node.scale[k] * node.share[k] ** 2
    known = count - ahead
    sums = (0.0, 0.0, 0.0)
    at, stop = (known, count) if ahead else (0, known - 1)
    while at < stop:
        hurdle = np.inf if stop == count else bar / node.weight
        at, hopeful, sums = _advance(at, stop, sums, hurdle, unit, ordered, slots, node)
        below = sums[0]
        if hopeful and min(below, node.weight - below) >= node.least:
            gain = _gain(below, node, bar)
            if gain >= 0:
                best = at - 1
                best_gain = gain
                bar = bar_after(gain, node)
        if at == count:
            at = 0
            stop = known - 1
    return best, best_gain


@helper
@allocates_nothing
def _advance(
    start: int,
    stop: int,
    sums: _Sums,
    hurdle: float,
    unit: float,
    ordered: Ordered,
    slots: Slots,
    node: Node,
) -> tuple[int, bool, _Sums]:
    """Move cells to the left, until a cut may clear the hurdle. Say whether one did stop it.

    The sum in `_gain` is squares - 2 below cross + below² unit, which a cell changes in one step.
    These loops call nothing, so that their sums stay in registers.
    """
    (below, squares, cross) = sums
    left = node.left
    hopeful = False
    at = np.uint64(start)
    end = np.uint64(stop)
    one = np.uint64(1)
    if node.width == 1:
        running = left[0]
        hurdle = hurdle / node.scale[0]
        while at < end and not hopeful:
            below += slots.weight[ordered.slot[at]]
            running += slots.amount[ordered.slot[at]]
            hopeful = running * running > hurdle * below * (node.weight - below)
            hopeful = hopeful & (ordered.rank[at] != ordered.rank[at + one])
            at = at + one
        left[0] = running
    while at < end and not hopeful:
        slot = ordered.slot[at]
        weight = slots.weight[slot]
        below += weight
        label = slots.label[slot]
        before = left[label]
        scaled = node.scale[label] * weight
        left[label] = before + weight
        squares += scaled * (2 * before + weight)
        cross += scaled * node.share[label]
        hope = squares * (1 + 1e-12) - below * (2 * cross - below * unit)
        hopeful = hope > hurdle * below * (node.weight - below)
        hopeful = hopeful & (ordered.rank[at] != ordered.rank[at + one])
        at = at + one
    return widened(at), hopeful, (below, squares, cross)


class Levels(NamedTuple):
    """Each level present: its rank, its sums and then its weight, and its best side."""

    rank: Out[U1]
    sums: Out[F2]
    side: Out[U1]
    key: Out[F1]
    order: Out[I1]


@helper
@allocates_nothing
def best_groups(
    ordered: Ordered,
    count: int,
    slots: Slots,
    node: Node,
    sortable: bool,
    bar: float,
    levels: Levels,
) -> tuple[int, float]:
    """Return the number of levels, and the gain of their best two groups; -1 if under the bar.

    Levels are moved over one at a time: in order of their means if `sortable`, and otherwise to and
    fro in Gray-code order, which tries every subset.
    """
    size = _add_up_levels(ordered, count, slots, node, levels)
    sums = levels.sums
    width = node.width
    if sortable:
        _sort_levels(levels, size, node.mean)
    for k in range(width):
        node.left[k] = 0
    best = 0
    best_gain = -1.0
    below = 0.0
    for step in range(1, size if sortable else 1 << (size - 1)):
        level = int(levels.order[step - 1]) if sortable else lowest_bit(step)
        sign = 1.0 if sortable or (step ^ step >> 1) >> level & 1 else -1.0
        below += sign * sums[level, width]
        for k in range(width):
            node.left[k] += sign * sums[level, k]
        if min(below, node.weight - below) >= node.least:
            gain = _gain(below, node, bar)
            if gain >= 0:
                best = step
                best_gain = gain
                bar = bar_after(gain, node)
    for i in range(size):
        if sortable:
            levels.side[levels.order[i]] = i < best
        else:
            levels.side[i] = (best ^ best >> 1) >> i & 1
    return size, best_gain


@helper
@allocates_nothing
def _add_up_levels(ordered: Ordered, count: int, slots: Slots, node: Node, levels: Levels) -> int:
    level = -1
    sums = levels.sums
    for cell in range(count):
        if cell == 0 or ordered.rank[cell] != ordered.rank[cell - 1]:
            level += 1
            levels.rank[level] = ordered.rank[cell]
            for k in range(node.width + 1):
                sums[level, k] = 0
        slot = ordered.slot[cell]
        sums[level, node.width] += slots.weight[slot]
        if node.many_classes:
            sums[level, slots.label[slot]] += slots.weight[slot]
        else:
            sums[level, 0] += slots.amount[slot]
    return level + 1


@helper
@allocates_nothing
def _sort_levels(levels: Levels, size: int, mean: float) -> None:
    """Sort by the one target's mean. Means that differ by rounding alone keep their order."""
    key = levels.key
    order = levels.order
    scale = 0.0
    for level in range(size):
        key[level] = mean + levels.sums[level, 0] / levels.sums[level, 1]
        scale = max(scale, abs(key[level]))
    for level in range(size):
        key[level] = np.rint(key[level] / scale * 10.0**DIGITS) if scale else 0
        order[level] = level
    shell_sort(order, size, key)
