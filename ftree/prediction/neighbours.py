"""A forest as a measure of nearness: the training rows that share nodes with a row.

The idea is Meinshausen's (2006). Each tree has one vote, which its neighbours share by weight.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree import threads
from ftree.arrays import starts_of, sums_by
from ftree.conventions import Floats, Ints
from ftree.kernels.neighbours import add_upwards, gather, place_by_node
from ftree.tree import FlatTree
from ftree.tree.samples import Bagging, Pool

NOT_ASKED = -1
_SHARES_AT_ONCE = 1_000_000


class Occupancy:
    """The training rows under each node. The nodes of all trees are numbered in one sequence.

    An *item* is a row in one of the trees that drew it.
    """

    def __init__(self, trees: Sequence[FlatTree], bagging: Bagging, leaves: NDArray[Any]) -> None:
        self.roots = starts_of(np.array(list(map(len, trees))))[:-1].astype(np.int32)
        parents = (tree.parent + root for tree, root in zip(trees, self.roots, strict=True))
        self.parent = np.concatenate([own.astype(np.int32) for own in parents])
        draws = [bagging.draws_of(tree) for tree in range(len(trees))]
        drawn = [own.nonzero()[0].astype(np.uint32) for own in draws]
        self._row = np.concatenate(drawn)
        self._leaf = np.concatenate(
            [
                own[rows].astype(np.int32) + root
                for own, rows, root in zip(leaves, drawn, self.roots, strict=True)
            ]
        )
        self._weight = np.concatenate(list(map(np.take, draws, drawn)), dtype=np.float64)
        self.size = self._under_each(self._weight)
        self.total = self.size
        if bagging.weight is not None:
            self._weight *= bagging.weight[self._row]
            self.total = self._under_each(self._weight)
        self._means: dict[str, Floats] = {}
        self._stops = 0, self.parent

    def stops(self, leaves: NDArray[np.int32], least: int) -> NDArray[np.int32]:
        """Return the last node on each leaf's path that has so many rows, or else the root."""
        size, stop = self._stops
        if size != least:
            itself = np.arange(len(self.size), dtype=np.int32)
            stop = np.where(self.size >= least, itself, self.parent)
            while not np.array_equal(further := stop[stop], stop):
                stop = further
            self._stops = least, stop
        return np.where(leaves == NOT_ASKED, leaves, stop[leaves])

    def means(self, pool: Pool, outcome: str) -> Floats:
        if outcome not in self._means:
            sums = self._under_each(self._weight * pool.outcomes[outcome][self._row])
            self._means[outcome] = sums / np.where(self.total > 0, self.total, 1)
        return self._means[outcome]

    def shares(self, nodes: NDArray[np.int32], column: Ints) -> Iterator[Any]:
        """Yield `[row, column]` in blocks, for the rows that stop at `nodes[row, tree]`."""
        from scipy.sparse import csr_array

        end, count, row, weight = self._by_node
        width = int(column.max()) + 1
        given = end, count, self.total, row, weight, column.astype(np.int32)
        scratch = np.zeros(width)
        most = np.minimum(np.where(nodes == NOT_ASKED, 0, count[nodes]).sum(1), width)
        for first, last in threads.pieces(most + 1, _SHARES_AT_ONCE):
            starts = np.zeros(last - first + 1, np.int64)
            room = most[first:last].sum() + 1
            columns, shares = np.empty(room, np.int32), np.empty(room)
            gather(nodes[first:last], *given, scratch, starts, columns, shares)
            parts = shares[: starts[-1]], columns[: starts[-1]], starts.astype(np.int32)
            yield csr_array(parts, (last - first, width))

    @cached_property
    def _by_node(self) -> tuple[Ints, Ints, NDArray[np.uint32], Floats]:
        """Where each node's items end, and their number; then the items' rows and weights."""
        count = self._under_each(np.ones(len(self._row))).astype(np.int64)
        end, place = np.empty(len(count), np.int64), np.empty(len(self._row), np.int64)
        place_by_node(self.parent, count, self._leaf, end, place)
        row, weight = np.empty_like(self._row), np.empty_like(self._weight)
        row[place], weight[place] = self._row, self._weight
        return end, count, row, weight

    def _under_each(self, by_item: Floats) -> Floats:
        amounts = sums_by(self._leaf, by_item, len(self.parent))
        add_upwards(self.parent, amounts)
        return amounts


@attrs.frozen(eq=False, slots=False)
class Near:
    """The `Neighbours` of rows that reach `leaves[row, tree]`, which are nodes of the occupancy."""

    occupancy: Occupancy
    pool: Pool
    leaves: NDArray[np.int32]

    def means(self, outcome: str) -> Floats:
        return self._over_trees(self.occupancy.means(self.pool, outcome)[self._nodes])

    def sizes(self) -> Floats:
        return 1 / self._over_trees(1 / np.maximum(self.occupancy.size[self._nodes], 1))

    def shares(self, column: Ints) -> Iterator[Any]:
        return self.occupancy.shares(self._nodes, column)

    @property
    def turnout(self) -> float:
        return float((self.leaves != NOT_ASKED).mean())

    def thinned(self) -> "Near":
        is_kept = (self.leaves != NOT_ASKED).cumsum(1) % 2 == 1
        return attrs.evolve(self, leaves=np.where(is_kept, self.leaves, NOT_ASKED))

    def at_size(self, least: int) -> "Near":
        return attrs.evolve(self, pool=attrs.evolve(self.pool, least=least))

    @cached_property
    def _nodes(self) -> NDArray[np.int32]:
        return self.occupancy.stops(self.leaves, self.pool.least)

    def _over_trees(self, by_tree: Floats) -> Floats:
        return np.asarray(by_tree.mean(1, where=self.leaves != NOT_ASKED))
