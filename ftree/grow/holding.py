"""How each column is held at a depth. No stage can tell, as all of them become `Cells`.

| A column that is | At a node with | Is |
|---|---|---|
| ranked | many rows for its values | counted into a histogram |
| ranked | few | sorted by rank |
| not ranked | any, if most such columns are wanted | sorted once, and dealt out from the parent |
| not ranked | any, if few are wanted | sorted afresh |
| a sum of others | any | added up for each slot, and sorted afresh |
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
from ftree.kernels.sorting import Columns, places_of, presort
from ftree.search.growth import Growth
from ftree.search.linears import Linears

Sort = Callable[[Mask], Columns]
"""Returns the unranked columns in order, at the nodes that are marked."""

_NOT_COUNTED = np.empty(0, np.uint32)
_NONE = Columns(np.empty(0, np.uint32), np.empty((0, 0, 3), np.int64), np.empty(0, np.int64), [])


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

    def holding(self, is_open: Mask, node: Ints, column: Ints) -> Columns:
        """Return columns in which at least these entries, if they are unranked, are in order."""
        growth = self._growth
        if not len(growth.unranked):
            return _NONE
        if not self.are_kept:
            (own,) = (growth.ranks.place[column] == UNRANKED).nonzero()
            if len(own) <= FEW_COLUMNS * len(growth.unranked) * np.count_nonzero(is_open):
                return self._sort_some(node[own], column[own])
        return self.at(is_open)

    def _sort_afresh(self, is_open: Mask) -> Columns:
        x = self._growth.table.x
        unranked = self._growth.unranked
        if len(is_open) == 1 and len(self._slots.rows) == len(x):
            return presort(x, unranked)
        (nodes,) = is_open.nonzero()
        return self._sort_some(nodes.repeat(len(unranked)), np.tile(unranked, len(nodes)))

    def _sort_some(self, node: Ints, column: Ints) -> Columns:
        x = self._growth.table.x
        unranked = self._growth.unranked
        if not len(node):
            return _NONE
        place = places_of(unranked, x.shape[1])
        spans = np.zeros((len(self._slots.starts) - 1, len(unranked), 3), np.int64)
        keys, spans[node, place[column]] = sort_entries(x, self._slots, node, column)
        return Columns(keys, spans, place, spare=[])


def make_cells(
    growth: Growth,
    unranked: Columns,
    members: Members,
    node: Ints,
    column: Ints,
    stats: Statistics,
    counts: Floats,
) -> Cells:
    """Return some entries' cells, given each slot's `stats` and each node's class `counts`."""
    ranks = growth.ranks
    x = growth.table.x
    if len(ranks.values):
        return counting.make_cells(ranks, unranked, members, node, column, stats, counts, x)
    spans = unranked.spans.reshape(-1, 3).take(node * x.shape[1] + column, 0)
    return Cells(unranked.keys, spans, column, stats, members.rows, _NOT_COUNTED, ranks, x)


def with_sums(cells: Cells, linears: Linears, members: Members, node: Ints, column: Ints) -> Cells:
    """Return the cells of some entries, given the `cells` of those that are no sums."""
    is_sum = column >= linears.first
    if not is_sum.any():
        return cells
    sums = cells.x, members, node[is_sum], column[is_sum]
    added, place = linears.values(*sums), column[is_sum] - linears.first
    slots = members._replace(rows=np.arange(len(added), dtype=np.uint32))
    keys, own = sort_entries(added, slots, node[is_sum], place)
    keys[_rounded_apart(keys, own, place, added, linears.errors(*sums))] &= ~np.uint32(1)
    spans = np.empty((len(node), 3), np.int64)
    spans[~is_sum], spans[is_sum] = cells.spans, own + len(cells.keys)
    return cells._replace(keys=np.append(cells.keys, keys), spans=spans, column=column, added=added)


def _rounded_apart(keys: U1, spans: Ints, place: Ints, added: Floats, errors: Floats) -> Mask:
    """Mark the keys whose sum is the one before but for rounding, as 0.1 + 0.2 is 0.3."""
    begin, end = spans[:, 0], spans[:, 2]
    at = (place * len(added)).repeat(end - begin) + (keys >> 1)
    value, error = added.T.take(at), errors.T.take(at)
    is_tie = np.zeros(len(keys), bool)
    with np.errstate(invalid="ignore", over="ignore"):
        # Strictly, so that no error reaches an infinite value.
        is_tie[1:] = np.diff(value) < error[1:] + error[:-1]
    is_tie[begin[begin < end]] = False
    return is_tie
