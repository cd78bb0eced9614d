"""How each column is held at a depth. No stage can tell, as all of them become `Cells`.

| A column that is | At a node with | Is |
|---|---|---|
| ranked | many rows for its values | counted into a histogram |
| ranked | few | sorted by rank |
| not ranked | any, if most such columns are wanted | sorted once, and dealt out from the parent |
| not ranked | any, if few are wanted | sorted afresh |
"""

from collections.abc import Callable

import numpy as np

from ftree.conventions import FEW_COLUMNS, Floats, Ints, Mask
from ftree.kernels import counting
from ftree.kernels.cells import Cells, Statistics
from ftree.kernels.jit import U1
from ftree.kernels.members import Members
from ftree.kernels.ranking import UNRANKED
from ftree.kernels.resorting import sort_entries
from ftree.kernels.sorting import Columns, presort
from ftree.search.growth import Growth

Sort = Callable[[Mask], Columns]
"""Returns the unranked columns in order, at the nodes that are marked."""

_NOT_COUNTED = np.empty(0, np.uint32)


class SortedColumns:
    """The unranked columns at the open nodes of one depth, sorted when they are first wanted."""

    def __init__(self, growth: Growth, slots: Members, sort: Sort | None) -> None:
        self._growth = growth
        self._slots = slots
        self._sort = sort
        self._columns: Columns | None = None

    @property
    def are_kept(self) -> bool:
        """Whether they are all in order, or can take that from the depth above."""
        return self._sort is not None or self._columns is not None

    def at(self, is_open: Mask) -> Columns:
        if self._columns is None:
            self._columns = (self._sort or self._sort_afresh)(is_open)
            self._sort = None  # which holds the depth above
        return self._columns

    def of_entries(self, is_open: Mask, node: Ints, column: Ints) -> tuple[U1, Ints]:
        """Return some entries' keys and spans."""
        unranked = self._growth.unranked
        if not self.are_kept and len(node) <= FEW_COLUMNS * len(unranked) * is_open.sum():
            return sort_entries(self._growth.table.x, self._slots, node, column)
        keys, spans, _ = self.at(is_open)
        place = (
            column if len(unranked) == len(self._growth.nominal) else unranked.searchsorted(column)
        )
        return keys, spans.reshape(-1, 3).take(node * len(unranked) + place, 0)

    def _sort_afresh(self, is_open: Mask) -> Columns:
        x = self._growth.table.x
        unranked = self._growth.unranked
        (nodes,) = is_open.nonzero()
        if len(is_open) == 1 and len(self._slots.rows) == len(x):
            return presort(x, unranked)
        node, column = nodes.repeat(len(unranked)), np.tile(unranked, len(nodes))
        keys, own = sort_entries(x, self._slots, node, column)
        spans = np.zeros((len(is_open), len(unranked), 3), np.int64)
        spans[nodes] = own.reshape(len(nodes), len(unranked), 3)
        return Columns(keys, spans, spare=[])


def make_cells(
    growth: Growth,
    members: Members,
    node: Ints,
    column: Ints,
    stats: Statistics,
    counts: Floats,
    sort_unranked: Callable[[Ints, Ints], tuple[U1, Ints]],
) -> Cells:
    """Return some entries' cells, given each slot's `stats` and each node's class `counts`."""
    ranks = growth.ranks
    x = growth.table.x
    if not len(ranks.values):
        return Cells(
            *sort_unranked(node, column), column, stats, members.rows, _NOT_COUNTED, ranks, x
        )
    plan = counting.plan(ranks, members, node, column, stats, counts)
    unranked = (ranks.place[column] == UNRANKED).nonzero()[0] if len(growth.unranked) else node[:0]
    if len(unranked):
        sorted_keys, spans = sort_unranked(node[unranked], column[unranked])
        keys = np.empty(plan.keys + len(sorted_keys), np.uint32)
        keys[plan.keys :] = sorted_keys
        plan.spans[unranked] = spans + plan.keys
    else:
        keys = np.empty(plan.keys, np.uint32)
    stats, counted = counting.fill(ranks, members, node, column, stats, counts, plan, keys)
    return Cells(keys, plan.spans, column, stats, members.rows, counted, ranks, x)
