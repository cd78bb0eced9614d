"""The nodes at one depth of a growing tree, in the forms that the searches need."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, Mask
from ftree.data import RowFunction
from ftree.kernels.cells import Cells, Statistics
from ftree.kernels.draws import mix
from ftree.kernels.members import Members, Weighing
from ftree.objectives.totals import Totals
from ftree.search.decisions import Decisions
from ftree.search.growth import Growth, Source
from ftree.search.linears import Linears
from ftree.tree import Path
from ftree.tree.linear import Tested

if TYPE_CHECKING:
    from ftree.search.entries import Entries


class Pairs(NamedTuple):
    """A node and a column for each entry."""

    node: Ints
    column: Ints


@attrs.frozen(eq=False, slots=False, kw_only=True)
class Frontier(ABC):
    """All the nodes at one depth. They may belong to several trees, of these `root_weights`.

    The `slots` hold the nodes' rows, though equal ones may share a slot. Under `draws` each node
    has one of the `seeds`, and under `directions` its estimate has `bounds`. One that a stage
    has given `linears` is a copy of the `original`, with other `entries`.
    """

    growth: Growth
    slots: Members
    totals: Totals
    weighing: Weighing
    root_weights: Floats
    depth: int = 0
    above: Decisions | None = None
    seeds: Ints | None = None
    bounds: Floats | None = None
    linears: Linears | None = None
    original: "Frontier | None" = None

    @abstractmethod
    def cells(self, entry: Ints, source: Source | None) -> Cells:
        """Return the cells of some `entries`, with the statistics of a source, or else with any."""

    @abstractmethod
    def statistics(self, source: Source | None = None) -> Statistics:
        """Return each slot's vector, by default the recipe's own or else the target's."""

    @abstractmethod
    def vectors(self, function: RowFunction) -> Floats:
        """Return each member's vector as a function gives it, for a criterion that needs rows."""

    @abstractmethod
    def descend(self, chosen: "Entries") -> "Frontier":
        """Apply the proposed split of one candidate at each of some nodes. Return the children."""

    def require_rows(self, who: object) -> None:  # noqa: B027
        """Refuse a reader of single rows, where there are only the sums of many."""

    @property
    def has_gaps(self) -> bool:
        """Whether any value may be missing. If none is, no depth need look for them."""
        return True

    @cached_property
    def members(self) -> Members:
        """The nodes' rows, each in a slot of its own."""
        return self.slots

    def holding(self, source: Source) -> Members:
        """Return the slots that a source's statistics belong to."""
        return self.members if source == "rows" or callable(source) else self.slots

    @cached_property
    def impure(self) -> Mask:
        return self.totals.vary(targets=self.growth.table.y.shape[1])

    @cached_property
    def open(self) -> Mask:
        """The nodes that may be split."""
        return self.impure

    @cached_property
    def entries(self) -> Pairs:
        """The columns that each open node starts with."""
        (nodes,) = self.open.nonzero()
        columns = self.columns_at(nodes)
        return Pairs(nodes.repeat(columns.shape[1]), columns.ravel())

    def columns_at(self, nodes: Ints) -> Ints:
        return self.growth.splittable[None].repeat(len(nodes), 0)

    def with_linears(self, linears: Linears, entries: Pairs) -> Self:
        wider = copy.copy(self)  # which shares all that has been worked out
        vars(wider).update(linears=linears, entries=entries, original=self.original or self)
        return wider

    def of_columns(self, values: NDArray[Any], column: Ints) -> NDArray[Any]:
        """Look some columns up, given a value for each of the table's. A sum has 0."""
        if self.linears is None:
            return np.asarray(values[column])
        return np.asarray(np.append(values, values.dtype.type(0)).take(column, mode="clip"))

    @property
    def column_counts(self) -> Ints:
        """How many columns each node has: the table's, and its own sums."""
        added = np.zeros(len(self.open), np.int64) if self.linears is None else self.linears.sizes
        return len(self.growth.names) + added

    @cached_property
    def responses(self) -> Floats:
        """`[member, response]`: the objective's scores, or else the numbers or one-hot classes."""
        table = self.growth.table
        rows = self.members.rows
        if (own := self.growth.objective.tested_scores) is not None:
            return self.vectors(own).reshape(len(rows), -1)
        if not table.classes:
            return np.asarray(table.y[rows])
        marks = np.zeros((len(rows), table.class_offsets[-1]))
        np.put_along_axis(marks, table.y[rows] + table.class_offsets[:-1], 1, axis=1)
        return marks

    @cached_property
    def path_seeds(self) -> Ints:
        """The `seeds`, or without any those that would follow from a root's seed of 0."""
        if self.seeds is not None:
            return self.seeds
        seeds = np.zeros(len(self.root_weights), np.int64)
        for made in list(self.above.upwards())[::-1] if self.above else ():
            seeds = mix(seeds[made.parents], made.step_to_child)
        return seeds

    @cached_property
    def root(self) -> Ints:
        """Each node's tree."""
        if len(self.root_weights) == 1:
            return np.zeros(len(self.totals.weight), np.int64)
        nodes = np.arange(len(self.totals.weight))
        for made in self.above.upwards() if self.above else ():
            nodes = made.parents[nodes]
        return nodes

    def parents(self) -> Ints:
        """Return each node's parent, among the nodes of the depth above."""
        return self.above.parents if self.above else np.zeros(1, np.int64)

    @cached_property
    def paths(self) -> list[Path]:
        """Each node's path in the finished tree."""
        return self._along_paths(lambda made, child: made.step_to_child[child])

    @cached_property
    def tested_above(self) -> list[tuple[Tested, ...]]:
        """What each node's ancestors test, from the root down."""
        tested = self.growth.tested
        return self._along_paths(
            lambda made, child: tested(made.column, made.terms)[made.split_of_child[child]]
        )

    def _along_paths(self, read: Callable[[Decisions, Ints], Any]) -> list[tuple[Any, ...]]:
        nodes = np.arange(len(self.open))
        found = np.empty((len(nodes), self.depth), object)
        for climbed, made in enumerate(self.above.upwards() if self.above else (), start=1):
            found[:, -climbed] = read(made, nodes)
            nodes = made.parents[nodes]
        return list(map(tuple, found.tolist()))
