"""Weighted medians, and absolute deviations from them, in n log n whatever the weights."""

import numpy as np

from ftree import threads
from ftree.conventions import NEGLIGIBLE, TIE, Floats, Ints
from ftree.kernels.jit import F1, F2, I1, I2, U1, Out, helper, kernel
from ftree.kernels.lanes import BestCuts, Lanes
from ftree.kernels.members import Members


def node_medians(members: Members, y: Floats) -> Floats:
    """Return `[node, target]`, given `y[slot, target]`. A node with no rows gets 0."""
    medians = np.zeros((y.shape[1], len(members.sizes)))
    for values, found in zip(y.T, medians, strict=True):
        order = _sorted_in_nodes(members, values)
        _medians(members.starts, values[order], members.weight[order], found)
    return np.ascontiguousarray(medians.T)


def running_deviations(y: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Return the least Σ w |y - m| over the rows up to each row, and over those from it on."""
    if y.ndim != 1 or y.shape != weight.shape or not len(y):
        raise ValueError(f"expected a weight for each target, got shapes {y.shape}, {weight.shape}")
    order = y.argsort(kind="stable")
    rank = np.empty(len(y), np.int64)
    losses = np.empty((2, len(y)))
    rank[order] = np.arange(len(y))
    _sweep_once(rank, y[order].astype(np.float64), weight[order], losses)
    return losses[0], losses[1]


def deviation_cuts(keys: U1, lanes: Lanes, members: Members, y: Floats) -> BestCuts:
    """Return each lane's best cut by the fall in mean deviation.

    The falls are added up over the targets of `y[slot, target]`.
    """
    by_target = np.ascontiguousarray(y.T, np.float64)
    grades = np.array([_grades(members, values) for values in by_target])
    count = len(lanes.node)
    sizes = lanes.spans[:, 2] - lanes.spans[:, 0]
    best = BestCuts.none(count)
    given = keys, lanes.spans, lanes.missing, lanes.least, members.weight, by_target, grades
    work = 20 * len(by_target) * sizes  # a row costs many steps of a plain scan
    threads.run(_best_cuts, count, work, *given, *best)
    return best


def _sorted_in_nodes(members: Members, values: Floats) -> Ints:
    """Return the slots by node, and then by value. Two plain sorts are quicker than `lexsort`."""
    order = values.argsort()
    count = len(values)
    return np.asarray(order[np.sort(members.owners[order] * count + np.arange(count)) % count])


def _grades(members: Members, values: Floats) -> Ints:
    """Count the distinct values below each slot's at its node, so that lanes sort by counting."""
    order = _sorted_in_nodes(members, values)
    rises = np.append(0, values[order[1:]] != values[order[:-1]]).cumsum()
    grades = np.empty(len(order), np.int64)
    grades[order] = rises - rises[members.starts[members.owners]]
    return grades


@kernel
def _medians(starts: I1, values: F1, weight: F1, medians: Out[F1]) -> None:
    """Go halfway between two sorted values that share the middle."""
    for node in range(len(medians)):
        begin, end = starts[node], starts[node + 1]
        total = below = low = 0.0
        for at in range(begin, end):
            total += weight[at]
        for at in range(begin, end):
            if at == begin or below < total * ((1 - TIE) / 2):
                low = values[at]
            below += weight[at]
            if below >= total * ((1 + TIE) / 2):
                medians[node] = low if low == values[at] else low / 2 + values[at] / 2
                break


@helper
def _sweep(count: int, rank: I1, values: F1, weight: F1, tree: F2, losses: F2) -> None:
    """Add rows one by one to a Fenwick tree over the sorted values, and descend it to the median.

    Two heaps would be simpler, but one heavy row can move all the others between them.
    """
    top = 1
    origin = values[count // 2]  # measured from the middle, little cancels
    while 2 * top <= count:
        top *= 2
    for backwards in range(2):
        total = moment = 0.0
        for at in range(count + 1):
            tree[at, 0] = tree[at, 1] = 0.0
        for i in range(count):
            row = count - 1 - i if backwards else i
            w = weight[rank[row]]
            at = rank[row] + 1
            wy = w * (values[at - 1] - origin)
            total = total + w
            moment = moment + wy
            while at <= count:
                tree[at, 0] += w
                tree[at, 1] += wy
                at += at & -at
            at = 0
            step = top
            below = 0.0
            moment_below = 0.0
            while step:
                if at + step < count and below + tree[at + step, 0] < total / 2:
                    at += step
                    below = below + tree[at, 0]
                    moment_below = moment_below + tree[at, 1]
                step //= 2
            median = values[at] - origin
            losses[backwards, row] = moment - 2 * moment_below - median * (total - 2 * below)


@kernel
def _sweep_once(rank: I1, values: F1, weight: F1, losses: Out[F2]) -> None:
    _sweep(len(rank), rank, values, weight, np.empty((len(rank) + 1, 2)), losses)


@helper
def _rank(count: int, slots: I1, grades: I1, distinct: int, cursor: I1, rank: I1) -> None:
    """Find each slot's place in a stable sort by its grade, which is below `distinct`."""
    for grade in range(distinct + 1):
        cursor[grade] = 0
    for i in range(count):
        cursor[grades[slots[i]] + 1] += 1
    for grade in range(distinct):
        cursor[grade + 1] += cursor[grade]
    for i in range(count):
        rank[i] = cursor[grades[slots[i]]]
        cursor[grades[slots[i]]] += 1


@kernel
def _best_cuts(
    start: int,
    stop: int,
    keys: U1,
    spans: I2,
    missing: I1,
    least: F1,
    weight: F1,
    y: F2,
    grades: I2,
    cuts: Out[I1],
    scores: Out[F1],
    totals: Out[F1],
) -> None:
    room = 1
    for lane in range(start, stop):
        room = max(room, spans[lane, 2] - spans[lane, 0] + 1)
    slots, rank = np.empty(room, np.int64), np.empty(room, np.int64)
    cursor = np.empty(room, np.int64)
    values, weights, gains = np.empty(room), np.empty(room), np.empty(room)
    tree = np.empty((room, 2))
    losses = np.empty((2, room))
    for lane in range(start, stop):
        begin, known, end = spans[lane, 0], spans[lane, 1], spans[lane, 2]
        count = (known if missing[lane] < 0 else end) - begin
        head = end - known if missing[lane] == 0 else 0  # missing rows that go left come first
        total = 0.0
        for i in range(count):
            slots[i] = keys[known + i if i < head else begin + i - head] >> 1
            total += weight[slots[i]]
        totals[lane] = total

        # `gains[i]` is for the cut that sends i slots left, and -inf where that is not allowed.
        left = 0.0
        any_cut = False
        for i in range(1, count):
            left += weight[slots[i - 1]]
            gains[i] = -np.inf
            if i > head and keys[begin + i - head] & 1 and min(left, total - left) >= least[lane]:
                gains[i] = 0.0
                any_cut = True
        if not any_cut:
            continue

        for target in range(len(y)):
            _rank(count, slots, grades[target], end - begin, cursor, rank)
            for i in range(count):
                values[rank[i]], weights[rank[i]] = y[target, slots[i]], weight[slots[i]]
            _sweep(count, rank, values, weights, tree, losses)
            whole = losses[0, count - 1]
            for i in range(1, count):
                fall = whole - losses[0, i - 1] - losses[1, i]
                if abs(fall) > NEGLIGIBLE * abs(whole):
                    gains[i] += fall / total

        top = -np.inf
        for i in range(1, count):
            top = max(top, gains[i])
        for i in range(1, count):
            if gains[i] >= min(top * (1 - TIE), top * (1 + TIE)):
                cuts[lane], scores[lane] = i - head, gains[i]
                break
