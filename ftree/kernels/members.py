"""The rows at each node of a depth, their totals, and how they move down to the next.

A row at a node fills a *slot*. A row that a split shares out fills a slot in several children,
with part of its weight in each.
"""

from typing import NamedTuple

import numpy as np

from ftree import threads
from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints, Mask
from ftree.kernels.jit import F1, F2, I1, U1, Codes, Marks, Out, Small1, allocates_nothing, kernel

SHARED = -1
"""In place of a branch: the row goes down all of them."""


class Members(NamedTuple):
    """Each slot's row and weight. Node i has the slots `starts[i]:starts[i + 1]`."""

    rows: U1
    weight: Floats
    starts: Ints

    @classmethod
    def everyone(cls, weight: Floats) -> "Members":
        rows = np.arange(len(weight), dtype=np.uint32)
        return cls(rows, np.ascontiguousarray(weight), np.array([0, len(rows)]))

    @classmethod
    def with_weight(cls, weight: Floats) -> "Members":
        """Return one node, of the rows that have any weight."""
        if weight.all():
            return cls.everyone(weight)
        (rows,) = (weight > 0).nonzero()
        return cls(rows.astype(np.uint32), weight[rows], np.array([0, len(rows)]))

    @classmethod
    def each_alone(cls, weight: Floats) -> "Members":
        """Return as many nodes as rows, with one row in each."""
        return cls.everyone(weight)._replace(starts=np.arange(len(weight) + 1))

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @property
    def owners(self) -> Ints:
        """Each slot's node."""
        return np.arange(len(self.starts) - 1).repeat(self.sizes)


class Weighing(NamedTuple):
    """What the slots' weights allow.

    They may all be a `unit`, or `whole`. If they are `subtractable`, one side of a cut can be found
    from the other with no row lost to rounding.
    """

    unit: bool = False
    whole: bool = False
    subtractable: bool = False
    heaviest_node: float = np.inf

    @classmethod
    def of(cls, slots: Members, node_weight: Floats) -> "Weighing":
        weight = slots.weight
        node = float(node_weight.max())
        lightest, heaviest = np.minimum.reduceat(weight, slots.starts[:-1]), float(weight.max())
        if lightest.min() == heaviest == 1:
            return cls(unit=True, whole=True, subtractable=True, heaviest_node=node)
        whole = bool(lightest.min() >= 1 and (weight == np.rint(weight)).all())
        close = bool((lightest >= np.minimum(1e-3 * heaviest, 1e-6 * node_weight)).all())
        return cls(whole=whole, subtractable=close or (whole and node < 2**26), heaviest_node=node)


class Moves(NamedTuple):
    """Where slots went: an old slot's `first` new one, then each new slot's `further` copy or -1.

    Node i's children are `children[i]:children[i + 1]`, and `owner` is each new slot's node. Below
    a split in two that shared no row, `first` says it all, and the others are not set.
    """

    children: Ints
    first: Small1
    further: Small1
    owner: Small1


def spread(
    members: Members, branch: Small1, children: Ints, shares: Floats | None = None
) -> tuple[Members, Moves]:
    """Send each slot down its branch; a node with no children drops its slots.

    SHARED rows are divided in proportion to `shares[child]`, by default the weight that the
    other rows bring there.
    """
    nodes = len(children) - 1
    work = _work(members)
    sizes = np.zeros(children[-1], np.int64)
    learn = shares is None
    share = np.zeros(len(sizes)) if shares is None else shares.copy()
    given = members.starts, members.weight, branch, children
    in_two = np.zeros(nodes, bool)  # with no row shared
    threads.run(_count, nodes, work, *given, learn, share, sizes, in_two)
    starts = starts_of(sizes)
    slots = int(starts[-1])
    if slots >= 2**31:
        raise MemoryError(
            "sharing out the rows with missing values made over 2**31 fractions of rows; "
            "limit the depth, or use missing='best_side'"
        )
    below = Members(np.empty(slots, np.uint32), np.empty(slots), starts)
    first = np.empty(len(branch), np.int32)
    further = np.empty(slots, np.int32)
    moves = Moves(children, first, further, np.empty(slots, np.int32))
    outputs = starts[:-1].copy(), below.rows, below.weight, *moves[1:]
    threads.run(_fill, nodes, work, *given, members.rows, share, in_two, *outputs)
    return below, moves


def count_classes(members: Members, y: Codes, offsets: Ints) -> tuple[Floats, Floats, Codes]:
    """Return each node's weight, `counts[node, class]` and `labels[slot, target]`.

    Classes are numbered across targets: those of target t start at `offsets[t]`.
    """
    nodes = len(members.starts) - 1
    labels = np.empty((len(members.rows), y.shape[1]), np.uint16)
    found = np.zeros(nodes), np.zeros((nodes, offsets[-1])), labels
    threads.run(_count_classes, nodes, _work(members), *members, y, offsets, *found)
    return found


def have_more_classes(counts: Floats, classes: int) -> Mask:
    """Mark the nodes in which more than so many counts are positive."""
    marks = np.empty(len(counts), bool)
    _have_more_classes(np.ascontiguousarray(counts), classes, marks)
    return marks


def centre(members: Members, y: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each node's weight, means and sums of squares, and each slot's y less its mean."""
    nodes = len(members.starts) - 1
    targets = y.shape[1]
    totals = np.zeros(nodes), np.zeros((nodes, targets)), np.zeros((nodes, targets))
    centred = np.empty((len(members.rows), targets))
    threads.run(_centre, nodes, _work(members), *members, y, *totals, centred)
    return *totals, centred


def _work(members: Members) -> int | Ints:
    """Count a slot as several steps once there are many, so that the pieces come out even."""
    return len(members.rows) if len(members.rows) <= threads.PIECE else 8 * members.sizes


@kernel
@allocates_nothing
def _count(
    start: int,
    stop: int,
    starts: I1,
    weight: F1,
    branch: Small1,
    children: I1,
    learn: bool,
    share: Out[F1],
    sizes: Out[I1],
    in_two: Out[Marks],
) -> None:
    for node in range(start, stop):
        eldest, end = children[node], children[node + 1]
        if eldest == end:
            continue
        shared = right = 0
        if end - eldest == 2:
            for slot in range(starts[node], starts[node + 1]):
                shared += branch[np.uint64(slot)] == SHARED
                right += branch[np.uint64(slot)] == 1
            if not shared:
                sizes[eldest], sizes[eldest + 1] = starts[node + 1] - starts[node] - right, right
                in_two[node] = True
                continue
            shared = 0
        for slot in range(starts[node], starts[node + 1]):
            if branch[slot] == SHARED:
                shared += 1
            else:
                sizes[eldest + branch[slot]] += 1
                share[eldest + branch[slot]] += weight[slot] if learn else 0.0
        total = 0.0
        for child in range(eldest, end):
            total += share[child]
        for child in range(eldest, end):
            share[child] = share[child] / total if total > 0 else 1 / (end - eldest)
            sizes[child] += shared if share[child] > 0 else 0


@kernel
@allocates_nothing
def _fill(
    start: int,
    stop: int,
    starts: I1,
    weight: F1,
    branch: Small1,
    children: I1,
    rows: U1,
    share: F1,
    in_two: Marks,
    cursor: Out[I1],
    new_rows: Out[U1],
    new_weight: Out[F1],
    first: Out[Small1],
    further: Out[Small1],
    owner: Out[Small1],
) -> None:
    for node in range(start, stop):
        eldest, end = children[node], children[node + 1]
        if eldest == end:
            continue
        if in_two[node]:  # with both cursors in registers, and no jump: three times as quick
            left, right = np.uint64(cursor[eldest]), np.uint64(cursor[eldest + 1])
            for at in range(starts[node], starts[node + 1]):
                old = np.uint64(at)
                side = np.uint64(branch[old])
                to = right if side else left
                new_rows[to] = rows[old]
                new_weight[to] = weight[old]
                first[old] = to
                left, right = left + np.uint64(1) - side, right + side
            continue
        for slot in range(starts[node], starts[node + 1]):
            if branch[slot] != SHARED:
                child = eldest + branch[slot]
                new = cursor[child]
                cursor[child] = new + 1
                new_rows[new], new_weight[new] = rows[slot], weight[slot]
                first[slot] = new
                further[new] = -1
                owner[new] = child
                continue
            first[slot] = -1
            for child in range(eldest, end):
                if share[child] > 0:
                    new = cursor[child]
                    cursor[child] = new + 1
                    new_rows[new], new_weight[new] = rows[slot], weight[slot] * share[child]
                    further[new] = first[slot]
                    first[slot] = new
                    owner[new] = child


@kernel
@allocates_nothing
def _count_classes(
    start: int,
    stop: int,
    rows: U1,
    weight: F1,
    starts: I1,
    y: Codes,
    offsets: I1,
    totals: Out[F1],
    counts: Out[F2],
    labels: Out[Codes],
) -> None:
    if y.shape[1] == 1 and counts.shape[1] == 2:  # in registers, or each row waits for the last
        for node in range(start, stop):
            first = second = 0.0
            for at in range(starts[node], starts[node + 1]):
                slot = np.uint64(at)
                label = labels[slot, 0] = y[rows[slot], 0]
                second += weight[slot] * label
                first += weight[slot] * (1 - int(label))
            counts[node, 0], counts[node, 1] = first, second
            totals[node] = first + second
        return
    for target in range(y.shape[1]):
        for node in range(start, stop):
            for at in range(starts[node], starts[node + 1]):
                slot = np.uint64(at)
                label = y[rows[slot], target] + offsets[target]
                labels[slot, target] = label
                counts[node, np.uint64(label)] += weight[slot]
    for node in range(start, stop):
        for label in range(offsets[1]):
            totals[node] += counts[node, label]


@kernel
@allocates_nothing
def _have_more_classes(counts: F2, classes: int, marks: Out[Marks]) -> None:
    for node in range(len(counts)):
        present = 0
        for label in range(counts.shape[1]):
            present += counts[node, label] > 0
        marks[node] = present > classes


@kernel
@allocates_nothing
def _centre(
    start: int,
    stop: int,
    rows: U1,
    weight: F1,
    starts: I1,
    y: F2,
    totals: Out[F1],
    means: Out[F2],
    squares: Out[F2],
    centred: Out[F2],
) -> None:
    for node in range(start, stop):
        begin, end = starts[node], starts[node + 1]
        if begin == end:
            continue
        # Measured from one of the values, a constant target has an exact mean and no spread.
        origin = y[rows[begin]]
        if y.shape[1] == 1:  # in registers, or each row waits for the last
            total = shift = square = 0.0
            for at in range(begin, end):
                slot = np.uint64(at)
                centred[slot, 0] = own = y[rows[slot], 0] - origin[0]
                total += weight[slot]
                shift += weight[slot] * own
            shift /= total
            for at in range(begin, end):
                slot = np.uint64(at)
                centred[slot, 0] = own = centred[slot, 0] - shift
                square += weight[slot] * own * own
            totals[node], means[node, 0], squares[node, 0] = total, origin[0] + shift, square
            continue
        shifts = means[node]
        for at in range(begin, end):
            row, share = y[rows[at]], weight[at]
            totals[node] += share
            for target in range(len(row)):
                shifts[target] += share * (row[target] - origin[target])
        for target in range(len(shifts)):
            shifts[target] /= totals[node]
        for at in range(begin, end):
            row, share = y[rows[at]], weight[at]
            for target in range(len(row)):
                centred[at, target] = own = row[target] - origin[target] - shifts[target]
                squares[node, target] += share * own * own
        for target in range(len(shifts)):
            means[node, target] += origin[target]
