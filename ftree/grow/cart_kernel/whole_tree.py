"""Growing a whole CART tree in one kernel, depth first, so that a node's rows stay in the cache.

It makes the very decisions that the stages would, with the missing values on the better side. It is
kept only for speed: with no Python between depths, a full tree takes about half the time.
"""

import math

import numpy as np

from ftree.conventions import TIE
from ftree.grow.cart_kernel.node_scans import Buckets, Levels, Node, Ordered, Slots
from ftree.grow.cart_kernel.node_search import search_node
from ftree.grow.cart_kernel.workspace import (
    BEGIN,
    CONSTANT,
    END,
    GROUPED,
    NODES,
    NUMBER,
    PARENT,
    SEED,
    UNLEARNT,
    WAITING,
    Best,
    Nodes,
    Room,
    Rules,
    Sample,
    Workspace,
    breadth_first,
)
from ftree.kernels.draws import mix
from ftree.kernels.jit import I1, U1, Out, Small2, allocates_nothing, helper, kernel
from ftree.kernels.ranking import Ranks

_STINT = 4_000_000  # steps of work between two chances for Ctrl-C


def grow(ranks: Ranks, sample: Sample, rules: Rules, most_nodes: int) -> Nodes | None:
    """Grow a tree on the rows that have weight. Return None if it needs more than so many nodes."""
    nodes, room, slots, ordered, buckets, levels = Workspace.of(ranks, sample, rules, most_nodes)
    progress = np.array([1, 1, 0])
    while progress[WAITING]:
        if progress[GROUPED] + len(room.side_of_rank) > len(nodes.groups):
            nodes = nodes._replace(groups=np.concatenate([nodes.groups, nodes.groups]))
        if not _grow(ranks, sample, rules, nodes, room, slots, ordered, buckets, progress, levels):
            return None
    return breadth_first(nodes, *progress[NODES:])


@kernel
@allocates_nothing
def _grow(
    ranks: Ranks,
    sample: Sample,
    rules: Rules,
    nodes: Nodes,
    room: Room,
    slots: Slots,
    ordered: Ordered,
    buckets: Buckets,
    progress: Out[I1],
    levels: Levels,
) -> bool:
    """Visit nodes for a stint, or until `groups` may overflow. Say whether the nodes fitted."""
    work = 0
    while progress[WAITING] and work < _STINT:
        if progress[GROUPED] + len(room.side_of_rank) > len(nodes.groups):
            break
        progress[WAITING] -= 1
        own = room.waiting[progress[WAITING]]
        at = own[NUMBER]
        rows = room.rows[own[BEGIN] : own[END]]
        if rules.classes:
            kinds, impurity, mean = _count_classes(at, rows, sample, rules, nodes, room, slots)
        else:
            kinds = 0
            impurity = _centre(at, rows, sample, nodes, slots)
            mean = 0.0
        weight = nodes.weight[at]
        nodes.neighbours[at, 0] = nodes.neighbours[at, 1] = np.inf
        if at and at % 2 == 0 and nodes.missing[own[PARENT]] == UNLEARNT:
            nodes.missing[own[PARENT]] = weight >= nodes.weight[at - 1] * (1 - TIE)
        if impurity <= 0 or nodes.depth[at] >= rules.max_depth or weight < rules.min_split:
            continue
        node = Node(
            weight=weight,
            impurity=impurity,
            least=rules.least,
            mean=mean,
            width=kinds if kinds > 2 else 1,
            many_classes=kinds > 2,
            two_classes=kinds == 2,
            by_entropy=rules.by_entropy,
            share=room.share,
            scale=room.scale,
            left=room.left,
        )
        groups = nodes.groups[progress[GROUPED] :]
        best = search_node(
            own, rows, node, ranks, sample, rules, room, slots, ordered, buckets, levels, groups
        )
        work += len(rows) * (rules.drawn or len(room.columns))
        if best.gain < 0 or best.gain / weight <= rules.min_score:
            continue
        if progress[NODES] + 2 > len(nodes.width):
            return False
        _record(at, best, ranks, nodes, room, groups)
        middle = own[BEGIN] + _divide(rows, best, ranks, room)
        # The right child takes its parent's place, and the left one is visited first.
        left = room.waiting[progress[WAITING] + 1]
        right = own
        eldest = progress[NODES]
        left[NUMBER], left[BEGIN], left[END] = eldest, own[BEGIN], middle
        left[CONSTANT] = own[CONSTANT]
        right[NUMBER], right[PARENT], right[BEGIN] = eldest + 1, at, middle
        left[SEED], right[SEED] = mix(own[SEED], 0), mix(own[SEED], 1)
        nodes.depth[eldest] = nodes.depth[eldest + 1] = nodes.depth[at] + 1
        progress[WAITING] += 2
        progress[NODES] += 2
        progress[GROUPED] += best.grouped
    return True


@helper
@allocates_nothing
def _count_classes(
    at: int, rows: U1, sample: Sample, rules: Rules, nodes: Nodes, room: Room, slots: Slots
) -> tuple[int, float, float]:
    """Fill a node's slots and counts.

    Return how many classes it has, its total impurity, and the share of the first of them.
    """
    counts = nodes.counts[at]
    weight = 0.0
    kinds = 0
    impurity = 0.0
    first = second = 0.0
    for slot in range(len(rows)):
        label = slots.label[slot] = sample.labels[rows[slot], 0]
        slots.weight[slot] = sample.weight[rows[slot]]
        if len(counts) == 2:  # in registers, as each row would otherwise wait for the last
            second += slots.weight[slot] * label
            first += slots.weight[slot] * (1 - label)
        else:
            counts[label] += slots.weight[slot]
    if len(counts) == 2:
        counts[0], counts[1] = first, second
    for label in range(len(counts)):
        weight += counts[label]
    for label in range(len(counts)):
        if counts[label] > 0:
            share = room.share[kinds] = counts[label] / weight
            room.scale[kinds] = 1 / (share * math.log(2)) if rules.by_entropy else 1
            impurity -= counts[label] * (math.log2(share) if rules.by_entropy else share - 1)
            room.label_of_class[label] = kinds
            kinds = kinds + 1
    nodes.weight[at] = weight
    mean = room.share[0]
    if kinds > 1 and nodes.depth[at] < rules.max_depth:
        if kinds < len(counts):
            for slot in range(len(rows)):
                slots.label[slot] = room.label_of_class[slots.label[slot]]
        if kinds == 2:
            for slot in range(len(rows)):
                slots.amount[slot] = slots.weight[slot] * (1.0 - slots.label[slot] - mean)
    if kinds == 2:
        room.share[0], room.scale[0] = 0, room.scale[0] + room.scale[1]
    return kinds, impurity, mean


@helper
@allocates_nothing
def _centre(at: int, rows: U1, sample: Sample, nodes: Nodes, slots: Slots) -> float:
    """The same for numbers, with the very arithmetic of `members.centre`. Return the impurity."""
    origin = sample.targets[rows[0], 0]
    total = shift = square = 0.0
    for slot in range(len(rows)):
        weight = slots.weight[slot] = sample.weight[rows[slot]]
        slots.amount[slot] = sample.targets[rows[slot], 0] - origin
        total += weight
        shift += weight * slots.amount[slot]
    shift /= total
    for slot in range(len(rows)):
        centred = slots.amount[slot] - shift
        slots.amount[slot] = slots.weight[slot] * centred
        square += slots.amount[slot] * centred
    nodes.weight[at] = total
    nodes.means[at, 0] = origin + shift
    nodes.squares[at, 0] = square
    return square


@helper
@allocates_nothing
def _record(
    at: int, best: Best, ranks: Ranks, nodes: Nodes, room: Room, groups: Out[Small2]
) -> None:
    values = ranks.values[ranks.starts[best.column] :]
    nodes.width[at] = 2
    nodes.column[at] = best.column
    nodes.missing[at] = best.missing
    for group in groups[: best.grouped]:
        room.side_of_rank[group[1]] = group[2]
        group[0], group[1] = at, values[group[1]]
    if not best.grouped and not np.isnan(values[best.high]):  # which is the test "is missing"
        nodes.neighbours[at, 0], nodes.neighbours[at, 1] = values[best.low], values[best.high]


@helper
@allocates_nothing
def _divide(rows: Out[U1], best: Best, ranks: Ranks, room: Room) -> int:
    """Put the rows that go left first, with both sides in order. Return how many those are."""
    last = ranks.starts[best.column + 1] - ranks.starts[best.column] - 1
    highest = last - (best.missing == 0)  # that goes right at a threshold
    left = np.uint64(0)
    right = np.uint64(0)
    one = np.uint64(1)
    if best.grouped and best.missing >= 0:
        room.side_of_rank[last] = best.missing
    for row in rows:
        rank = ranks.of[row, np.uint64(best.column)]
        side = np.uint64(
            room.side_of_rank[rank] if best.grouped else (best.low < rank) & (rank <= highest)
        )
        rows[left] = room.spare_rows[right] = row
        left, right = left + one - side, right + side
    behind = rows[left:]
    for i in range(len(behind)):
        behind[i] = room.spare_rows[i]
    return len(rows) - len(behind)
