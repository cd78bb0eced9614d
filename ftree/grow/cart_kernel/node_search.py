"""The best split of one node, among its columns, for the kernel that grows a whole tree."""

import numpy as np

from ftree.conventions import TIE
from ftree.grow.cart_kernel.node_scans import (
    Buckets,
    Levels,
    Node,
    Ordered,
    Slots,
    bar_after,
    best_cut,
    best_groups,
    count_rows,
    list_counts,
    sort_rows,
)
from ftree.grow.cart_kernel.workspace import (
    CONSTANT,
    SEED,
    UNLEARNT,
    Best,
    Room,
    Rules,
    Sample,
    most_bins,
)
from ftree.kernels.draws import draw, put_back
from ftree.kernels.instructions import widened
from ftree.kernels.jit import I1, U1, Out, Small2, allocates_nothing, helper
from ftree.kernels.ranking import Ranks


@helper
@allocates_nothing
def search_node(
    own: Out[I1],
    rows: U1,
    node: Node,
    ranks: Ranks,
    sample: Sample,
    rules: Rules,
    room: Room,
    slots: Slots,
    ordered: Ordered,
    buckets: Buckets,
    levels: Levels,
    groups: Out[Small2],
) -> Best:
    """Try a node's columns in turn. If none of those drawn varies, draw more, one at a time."""
    best = Best(-1.0, 0, 0, 0, 0, 0)
    varies = False
    tried = 0
    while not varies and tried < len(room.columns):
        stop = tried + 1 if tried else rules.drawn or len(room.columns)
        if rules.drawn:
            for turn in range(tried, stop):
                draw(own[SEED], turn, room.columns, room.swaps)
        columns = room.columns[tried:stop]
        tried = stop
        counted = 0
        with_counts = _count(columns, own[CONSTANT], rows, node, ranks, room, slots)
        for column in columns:
            values = ranks.starts[column + 1] - ranks.starts[column]
            count = 0
            if counted < with_counts and room.counted[counted] == column:
                histogram = room.histogram[room.offsets[counted] :]
                count = list_counts(histogram, values, len(rows), slots, node, ordered)
                counted += 1
            elif not _is_marked(own[CONSTANT], column):
                count = sort_rows(ranks.of, column, values, rows, buckets, ordered)
            if not count or ordered.rank[0] == ordered.rank[count - 1]:
                if column < 64:
                    own[CONSTANT] |= np.int64(1) << column
                continue
            varies = True
            known = count
            while np.isnan(ranks.values[ranks.starts[column] + ordered.rank[known - 1]]):
                known -= 1
            if sample.nominal[column]:
                sortable = rules.classes <= 2
                best = _try_groups(
                    best, column, count, known, sortable, node, slots, ordered, levels, groups
                )
            else:
                best = _try_cuts(best, column, count, known, node, slots, ordered)
    if rules.drawn:
        put_back(tried, room.columns, room.swaps)
    return best


@helper
@allocates_nothing
def _is_marked(bits: int, column: int) -> bool:
    return column < 64 and bits >> column & 1 == 1


@helper
@allocates_nothing
def _count(
    columns: I1, constant: int, rows: U1, node: Node, ranks: Ranks, room: Room, slots: Slots
) -> int:
    """Make histograms of the columns that have few values for so many rows. Return how many."""
    count = offset = 0
    for column in columns:
        bins = (ranks.starts[column + 1] - ranks.starts[column]) * max(node.width, 2)
        if bins <= most_bins(len(rows)) and not _is_marked(constant, column):
            room.counted[count], room.offsets[count] = column, offset
            count = count + 1
            offset = offset + bins
    if count:
        count_rows(ranks.of, room.counted[:count], room.offsets, rows, slots, node, room.histogram)
    return count


@helper
@allocates_nothing
def _try_cuts(
    best: Best, column: int, count: int, known: int, node: Node, slots: Slots, ordered: Ordered
) -> Best:
    """Try missing values on the right, and then on the left, where a lower cut wins a tie."""
    for lane in range(1 + (known < count)):
        leads = best.gain >= 0 and best.column == column
        bar = best.gain * (1 - TIE) - (best.gain == 0) if leads else bar_after(best.gain, node)
        cut, gain = best_cut(ordered, count, count - known if lane else 0, slots, node, bar)
        if cut < 0:
            continue
        low, high = widened(ordered.rank[cut]), widened(ordered.rank[cut + 1])
        if not leads or gain > bar_after(best.gain, node) or low < best.low:
            best = Best(gain, column, low, high, 1 - lane if known < count else UNLEARNT, 0)
    return best


@helper
@allocates_nothing
def _try_groups(
    best: Best,
    column: int,
    count: int,
    known: int,
    sortable: bool,
    node: Node,
    slots: Slots,
    ordered: Ordered,
    levels: Levels,
    groups: Out[Small2],
) -> Best:
    """Missing values are one more level, the last. The first level's group takes branch 0."""
    bar = bar_after(best.gain, node)
    size, gain = best_groups(ordered, count, slots, node, sortable, bar, levels)
    if gain < 0:
        return best
    for level in range(size):
        groups[level, 1], groups[level, 2] = (
            levels.rank[level],
            levels.side[level] != levels.side[0],
        )
    missing = widened(groups[size - 1, 2]) if known < count else UNLEARNT
    return Best(gain, column, 0, 0, missing, size - (known < count))
