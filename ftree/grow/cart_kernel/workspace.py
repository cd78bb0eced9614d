"""What the kernel that grows a whole tree is given, works in, and returns."""

from typing import NamedTuple

import numpy as np

from ftree.grow.cart_kernel.node_scans import Buckets, Levels, Ordered, Slots
from ftree.kernels.jit import (
    F1,
    F2,
    I1,
    I2,
    U1,
    Codes,
    Out,
    Small1,
    Small2,
    allocates_nothing,
    helper,
)
from ftree.kernels.ranking import Ranks

NUMBER, PARENT, BEGIN, END, SEED, CONSTANT = range(6)
"""A waiting node's fields. Its rows are from BEGIN to END, and CONSTANT has a bit for each of the
first 64 columns that is known not to vary in them."""

WAITING, NODES, GROUPED = range(3)
"""How far the work is: the nodes waiting, all the nodes so far, and the rows of `groups`."""

UNLEARNT = -1
_LARGE = 2**22  # counts
_BINS_A_ROW = 2  # a column with more is sorted, and not counted
_SPARE_BINS = 8


class Sample(NamedTuple):
    """Each row's weight and its class or target, and the `seed` of the root's draws.

    The array that does not apply has no columns.
    """

    weight: F1
    labels: Codes
    targets: F2
    nominal: I1
    seed: int


class Rules(NamedTuple):
    """A node must be shallower than `max_depth` and weigh `min_split`, a side must weigh `least`,
    and a score must exceed `min_score`. It tries so many `drawn` columns, or with 0 all."""

    classes: int
    by_entropy: bool
    max_depth: int
    min_split: float
    least: float
    min_score: float
    drawn: int


class Nodes(NamedTuple):
    """Each node's test, if its `width` is 2, and its totals.

    A threshold lies between its two `neighbours`. A nominal split has a row `(node, level, branch)`
    in `groups` for each of its levels.
    """

    depth: Out[U1]
    width: Out[Small1]
    column: Out[U1]
    neighbours: Out[F2]
    missing: Out[Small1]
    weight: Out[F1]
    counts: Out[F2]
    means: Out[F2]
    squares: Out[F2]
    groups: Out[Small2]


class Room(NamedTuple):
    waiting: Out[I2]
    rows: Out[U1]
    spare_rows: Out[U1]
    columns: Out[I1]
    swaps: Out[I1]
    counted: Out[U1]
    offsets: Out[U1]
    histogram: Out[F1]
    label_of_class: Out[U1]
    share: Out[F1]
    scale: Out[F1]
    left: Out[F1]
    side_of_rank: Out[U1]


class Best(NamedTuple):
    """A node's best split so far: after the rank `low`, or by so many rows of `groups`."""

    gain: float
    column: int
    low: int
    high: int
    missing: int
    grouped: int


class Workspace(NamedTuple):
    """Every array that the kernel writes, as it allocates none."""

    nodes: Nodes
    room: Room
    slots: Slots
    ordered: Ordered
    buckets: Buckets
    levels: Levels

    @classmethod
    def of(cls, ranks: Ranks, sample: Sample, rules: Rules, most_nodes: int) -> "Workspace":
        """Return one with the root waiting, which holds the rows that have weight."""
        rows = sample.weight.nonzero()[0].astype(np.uint32)
        size = len(rows)
        width = len(sample.nominal)
        targets = sample.targets.shape[1]
        capacity = min(2 * size - 1, 2 ** min(rules.max_depth + 1, 32) - 1, most_nodes)
        values = ranks.starts[1:] - ranks.starts[:-1]
        parts = max(rules.classes, targets)
        most_values = int(values.max())
        most_levels = int((values * sample.nominal).max())
        nodes = Nodes(
            depth=np.zeros(capacity, np.uint32),
            width=np.zeros(capacity, np.int32),
            column=np.zeros(capacity, np.uint32),
            neighbours=np.empty((capacity, 2)),
            missing=np.zeros(capacity, np.int32),
            weight=np.empty(capacity),
            counts=np.zeros((capacity, rules.classes)),
            means=np.empty((capacity, targets)),
            squares=np.empty((capacity, targets)),
            groups=np.empty((8 * most_levels + size if most_levels else 0, 3), np.int32),
        )
        bins = min(len(ranks.values) * max(parts, 2), (rules.drawn or width) * most_bins(size))
        room = Room(
            waiting=np.empty((min(size, rules.max_depth) + 2, CONSTANT + 1), np.int64),
            rows=rows,
            spare_rows=np.empty(size + 1, np.uint32),
            columns=np.arange(width),
            swaps=np.empty(width, np.int64),
            counted=np.empty(width, np.uint32),
            offsets=np.empty(width, np.uint32),
            histogram=np.zeros(bins),
            label_of_class=np.empty(parts, np.uint32),
            share=np.zeros(parts),
            scale=np.ones(parts),
            left=np.empty(parts),
            side_of_rank=np.empty(most_levels, np.uint32),
        )
        room.waiting[0] = 0, 0, 0, size, sample.seed, 0
        slots = Slots(
            np.empty(2 * size + 1),
            np.empty(2 * size + 1, np.uint32),
            np.empty(2 * size + 1),
        )
        ordered = Ordered.for_rows(size)
        buckets = Buckets.for_sorting(size, most_values)
        levels = Levels(
            rank=np.empty(most_levels, np.uint32),
            sums=np.empty((most_levels, parts + 1)),
            side=np.empty(most_levels, np.uint32),
            key=np.empty(most_levels),
            order=np.empty(most_levels, np.int64),
        )
        return cls(nodes, room, slots, ordered, buckets, levels)


def breadth_first(nodes: Nodes, count: int, grouped: int) -> Nodes:
    """Return the nodes that were made, which within each depth are in order already."""
    depth = nodes.depth[:count]
    order = depth.astype(np.min_scalar_type(depth.max())).argsort(kind="stable")
    groups = nodes.groups[:grouped]
    counts = nodes.counts
    if grouped:
        groups[:, 0] = order.argsort()[groups[:, 0]]
    if counts.size <= _LARGE:
        return Nodes._make([*(array.take(order, 0) for array in nodes[:-1]), groups])
    counts.resize((count, counts.shape[1]), refcheck=False)  # all in place, to save memory
    for first in range(0, counts.shape[1], 64):
        counts[:, first : first + 64] = counts[order, first : first + 64]
    return Nodes._make([*(a if a is counts else a.take(order, 0) for a in nodes[:-1]), groups])


@helper
@allocates_nothing
def most_bins(rows: int) -> int:
    return _BINS_A_ROW * rows + _SPARE_BINS
