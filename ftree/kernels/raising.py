"""C4.5's pruning with subtree raising, depth first on a tree's layout (see `traversal`).

Each pending node has a job, and a run of slots on a stack. A split sends its rows to its children,
and once those are pruned it tries its rows on the heaviest. If that one rises, it starts again.
"""

import math
from typing import NamedTuple

import numpy as np

from ftree.conventions import TIE, Floats
from ftree.kernels.jit import (
    F1,
    F2,
    I1,
    U1,
    Codes,
    Out,
    Small1,
    Strided,
    allocates_nothing,
    helper,
    kernel,
)
from ftree.kernels.members import SHARED, Members
from ftree.kernels.pessimism import SLACK, Pessimism, leaf_errors
from ftree.kernels.traversal import ELDEST, STOP, WIDTH, Layout, branch_at, value_at

_STINT = 4_000_000  # slots between two chances for Ctrl-C

# A trial changes no node. It takes all of a split's rows, or only those that a branch would gain.
_SEND, _TRY_ALL, _TRY_GAINED, _START_TRIAL, _DECIDE = range(5)


class Nodes(NamedTuple):
    """By place in the layout. Each node has the test and the children of its `source`, or no width.

    Its `cost` is that of a leaf until it is decided. `low` and `high` are the values nearest to its
    threshold, or NaN.
    """

    source: Out[I1]
    width: Out[I1]
    counts: Out[F2]
    weight: Out[F1]
    cost: Out[F1]
    low: Out[F1]
    high: Out[F1]
    share: Out[F1]
    job: Out[I1]
    begin: Out[I1]
    end: Out[I1]
    free: Out[I1]  # the first slot that its children may use
    only_gained: Out[I1]  # no row was shared out on the way, so equal weight means equal rows
    shares_rows: Out[I1]  # it, or a split below it


class Slots(NamedTuple):
    """The stack of rows and weights, and each `branch` and `value` at the split in hand."""

    rows: Out[U1]
    weight: Out[F1]
    branch: Out[Small1]
    value: Out[F1]


def prune(layout: Layout, size: int, x: Floats, y: Codes, root: Members, rule: Pessimism) -> Nodes:
    """Return the first `size` rows of a layout as they are after pruning with the `root`'s rows."""
    held = len(root.rows)
    nodes = Nodes(
        np.arange(size),
        layout.tests[:size, WIDTH].copy(),
        np.zeros((size, rule.offsets[-1])),
        *np.full((5, size), np.nan),
        *np.zeros((6, size), np.int64),
    )
    room = 8 * held
    slots = Slots(
        np.empty(room, np.uint32), np.empty(room), np.empty(held, np.int32), np.empty(held)
    )
    slots.rows[:held], slots.weight[:held] = root.rows, root.weight
    nodes.end[0] = nodes.free[0] = held
    pending = np.zeros(size, np.int64)
    tally = np.zeros(rule.offsets[-1])
    height = 1
    as_branch = 0.0
    while height:
        given = layout, x, y, rule, nodes, slots, pending, tally, _STINT
        height, as_branch, room = _work(*given, height, as_branch)
        if room > len(slots.rows):
            rows = np.resize(slots.rows, 2 * room)
            weight = np.resize(slots.weight, 2 * room)
            slots = slots._replace(rows=rows, weight=weight)
    return nodes


@kernel
@allocates_nothing
def _work(
    layout: Layout,
    x: Strided,
    y: Codes,
    rule: Pessimism,
    nodes: Nodes,
    slots: Slots,
    pending: Out[I1],
    tally: Out[F1],
    stint: int,
    height: int,
    as_branch: float,
) -> tuple[int, float, int]:
    """Do jobs for a stint. Return where it has got to, and the slots that it needs to go on."""
    done = 0
    while height and done < stint:
        node = pending[height - 1]
        job = nodes.job[node]
        size = nodes.end[node] - nodes.begin[node]
        eldest = layout.tests[nodes.source[node], ELDEST]
        stop = eldest + nodes.width[node]
        done += size + len(tally)

        if job >= _START_TRIAL:
            as_tree, heaviest = _look_at_children(nodes, node, eldest)
            if job == _START_TRIAL:
                _start_trial(nodes, slots, node, heaviest)
                pending[height] = heaviest
                as_branch = 0.0
                height += 1
            elif nodes.cost[node] < min(as_tree, as_branch) + SLACK:
                nodes.width[node] = 0
                height -= 1
            elif as_branch < as_tree + SLACK:
                nodes.source[node] = nodes.source[heaviest]
                nodes.width[node] = nodes.width[heaviest]
                nodes.job[node] = _SEND
                nodes.weight[node] = np.nan
                nodes.only_gained[node] = 1
            else:
                nodes.cost[node] = as_tree
                height -= 1
            continue

        weight = _count(y, rule.offsets, nodes, slots, node, tally)
        # Stopping where nothing changes keeps the work from growing with the cube of the depth.
        if weight == nodes.weight[node] and nodes.only_gained[node]:
            as_branch += nodes.cost[node]
            height -= 1
            continue

        shared = 0
        low = np.nan
        high = np.nan
        if stop > eldest:
            shared, low, high = _ask(layout, x, nodes, slots, node)
            if shared and job == _TRY_GAINED:  # the shares depend on all the rows, so try those
                while nodes.job[pending[height - 1]] != _DECIDE:
                    height -= 1
                nodes.job[pending[height - 1]] = _START_TRIAL
                nodes.shares_rows[pending[height - 1]] = 1
                continue
            room = nodes.free[node] + size + shared * (stop - eldest)
            if room > len(slots.rows):
                return height, as_branch, room
            _deal(nodes, slots, node, eldest, shared)

        if job == _SEND or stop == eldest:
            as_leaf = leaf_errors(tally, rule)
            as_branch += as_leaf
        if job == _SEND:
            for label in range(len(tally)):
                nodes.counts[node, label] = tally[label]
            nodes.weight[node], nodes.cost[node] = weight, as_leaf
            nodes.low[node], nodes.high[node] = low, high
            nodes.job[node], nodes.shares_rows[node] = _START_TRIAL, shared > 0
        if job != _SEND or stop == eldest:
            height -= 1
        for child in range(eldest, stop):
            pending[height] = child
            nodes.job[child] = job
            height += 1
    return height, as_branch, 0


@helper
@allocates_nothing
def _count(y: Codes, offsets: I1, nodes: Nodes, slots: Slots, node: int, tally: F1) -> float:
    """Tally the classes that a node has in its job, and return their total."""
    for label in range(len(tally)):
        tally[label] = nodes.counts[node, label] if nodes.job[node] == _TRY_GAINED else 0.0
    for target in range(y.shape[1]):
        offset = np.uint64(offsets[target])
        for slot in range(np.uint64(nodes.begin[node]), np.uint64(nodes.end[node])):
            tally[offset + y[slots.rows[slot], target]] += slots.weight[slot]
    total = 0.0
    for label in range(len(tally)):
        total += tally[label]
    return total


@helper
@allocates_nothing
def _look_at_children(nodes: Nodes, node: int, eldest: int) -> tuple[float, int]:
    """Note whether they share rows. Return their cost, and the last of the heaviest."""
    cost = 0.0
    most = 0.0
    heaviest = eldest
    for child in range(eldest, eldest + nodes.width[node]):
        cost += nodes.cost[child]
        nodes.shares_rows[node] |= nodes.shares_rows[child]
        most = max(most, nodes.weight[child])
        if nodes.weight[child] >= most * (1 - TIE):
            heaviest = child
    return cost, heaviest


@helper
@allocates_nothing
def _start_trial(nodes: Nodes, slots: Slots, node: int, heaviest: int) -> None:
    """Give a split's heaviest child all of its rows, or if that will do, those of the others."""
    job = _TRY_ALL
    begin = nodes.begin[node]
    end = nodes.end[node]
    if not nodes.shares_rows[node]:
        job = _TRY_GAINED
        begin = nodes.free[node]
        end = nodes.begin[heaviest]
        for slot in range(nodes.end[heaviest], nodes.free[heaviest]):
            slots.rows[end], slots.weight[end] = slots.rows[slot], slots.weight[slot]
            end += 1
    nodes.job[node] = _DECIDE
    nodes.job[heaviest] = job
    nodes.only_gained[heaviest] = 1
    nodes.begin[heaviest], nodes.end[heaviest] = begin, end


@helper
@allocates_nothing
def _ask(
    layout: Layout, x: Strided, nodes: Nodes, slots: Slots, node: int
) -> tuple[int, float, float]:
    """Find the branch of a node's slots. Return how many are shared, and the `low` and `high`."""
    test, begin = nodes.source[node], nodes.begin[node]
    eldest = layout.tests[test, ELDEST]
    threshold = layout.thresholds[test]
    for child in range(eldest, eldest + nodes.width[node]):
        nodes.end[child], nodes.share[child] = 0, 0.0
    shared = 0
    low = np.nan
    high = np.nan
    for i in range(nodes.end[node] - begin):  # apart, so that many reads are under way at once
        slots.value[i] = value_at(layout, x, slots.rows[np.uint64(begin + i)], np.uint64(test))
    for i in range(nodes.end[node] - begin):
        slot = np.uint64(begin + i)
        value = slots.value[i]
        branch = 1 if value > threshold else 0
        below, above = value if value <= threshold else low, value if value > threshold else high
        low, high = low if low > below else below, high if high < above else above  # NaN gives way
        if math.isnan(value) | math.isnan(threshold):
            branch = branch_at(layout, x, slots.rows[slot], test)
            branch = 0 if branch == STOP else branch
        slots.branch[i] = branch
        if branch == SHARED:
            shared += 1
        else:
            nodes.end[np.uint64(eldest + branch)] += 1
            nodes.share[np.uint64(eldest + branch)] += slots.weight[slot]
    return shared, low, high


@helper
@allocates_nothing
def _deal(nodes: Nodes, slots: Slots, node: int, eldest: int, shared: int) -> None:
    """Deal a node's slots out, given the number (`end`) and weight (`share`) of each child's."""
    stop = eldest + nodes.width[node]
    free = nodes.free[node]
    total = 0.0
    for child in range(eldest, stop):
        total += nodes.share[child]
    for child in range(eldest, stop):
        nodes.share[child] = nodes.share[child] / total if total > 0 else 1 / (stop - eldest)
        size = nodes.end[child] + (shared if nodes.share[child] > 0 else 0)
        nodes.begin[child] = nodes.end[child] = free
        free += size
    for child in range(eldest, stop):
        nodes.free[child] = free
        nodes.only_gained[child] = 0 if shared else nodes.only_gained[node]
    begin = nodes.begin[node]
    for i in range(nodes.end[node] - begin):
        slot = np.uint64(begin + i)
        row = slots.rows[slot]
        weight = slots.weight[slot]
        branch = slots.branch[i]
        if branch != SHARED:
            new = np.uint64(nodes.end[np.uint64(eldest + branch)])
            slots.rows[new], slots.weight[new] = row, weight
            nodes.end[np.uint64(eldest + branch)] += 1
            continue
        for child in range(eldest, stop):
            if nodes.share[child] > 0:
                new = np.uint64(nodes.end[child])
                slots.rows[new], slots.weight[new] = row, weight * nodes.share[child]
                nodes.end[child] += 1
