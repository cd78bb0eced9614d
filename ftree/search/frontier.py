"""The nodes at one depth of a growing tree, in the forms that the searches need."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, Mask
from ftree.criteria.contract import Criterion, Traits
from ftree.data import RowFunction, Table
from ftree.kernels.bins import Bins
from ftree.kernels.cells import Cells, Statistics
from ftree.kernels.members import Members, Weighing
from ftree.kernels.ranking import UNRANKED, Ranks, rank_columns
from ftree.objectives import Objective
from ftree.objectives.totals import Totals
from ftree.tree import ObjectiveRecord, Path, Question
from ftree.tree.routes import Surrogate

T = TypeVar("T")
Policy: TypeAlias = Literal["fractional", "surrogate", "best_side"]
Source: TypeAlias = (
    RowFunction | Literal["target", "spread", "target deviations", "spread deviations", "rows"]
)
"""What cells hold. That is a function's vectors; the "target"'s; the "spread" of the recipe's, each
as a numeric target; of those two, only the deviations from the mean; or nothing, for single "rows".
"""

FEW_COLUMNS = 1 / 8
"""Of all. Up to here, it is quicker to sort them afresh at each node than to keep all in order."""


class Draws(NamedTuple):
    """A forest's randomness: each node tries so many `columns`, or with 0 all, and the root of the
    tree has a `seed` from which those of all its nodes follow."""

    columns: int
    seed: int = 0


@attrs.frozen(eq=False, slots=False, kw_only=True)
class Growth:
    """What stays the same while one tree grows.

    The table's weights include `class_weights`, the factor for each class, if there are any.
    `directions` is 1 or -1 for each column that predictions must rise or fall along, and else 0.
    With `bins`, columns are cut only at their edges. Unless the objective was given, `weighed`
    holds the traits of the criteria from which it was settled.
    """

    table: Table
    missing: Policy
    objective: Objective
    record: ObjectiveRecord
    statistics: RowFunction | None
    class_weights: Floats | None
    max_leaves: int | None = None
    directions: Ints | None = None
    draws: Draws | None = None
    bins: Bins | None = None
    ranks_every_column: bool = False
    weighed: tuple[Traits, ...] | None = None
    _traits: dict[int, tuple[Criterion, Traits]] = attrs.field(factory=dict, init=False)
    _scales: dict[int, Floats] = attrs.field(factory=dict, init=False)
    _derived: dict[object, Any] = attrs.field(factory=dict, init=False)

    def derived(self, make: Callable[["Growth"], T]) -> T:
        """Return `make(growth)`, made once."""
        if make not in self._derived:
            self._derived[make] = make(self)
        made: T = self._derived[make]
        return made

    def traits(self, criterion: Criterion) -> Traits:
        if (key := id(criterion)) not in self._traits:  # holding it keeps its id its own
            self._traits[key] = criterion, Traits.of(criterion, self.table.task)
        _, traits = self._traits[key]
        return traits

    def overlooks(self, traits: Traits) -> bool:
        """Tell whether a criterion brings leaves or a loss that had no say in the objective."""
        if self.weighed is None or not (traits.leaf or traits.loss):
            return False
        return all((seen.leaf, seen.loss) != (traits.leaf, traits.loss) for seen in self.weighed)

    @cached_property
    def nominal(self) -> Mask:
        return np.array([feature.kind == "nominal" for feature in self.table.schema.features], bool)

    @cached_property
    def any_nominal(self) -> bool:
        return bool(self.nominal.any())

    @cached_property
    def splittable(self) -> Ints:
        """The positions of the columns that may be split on."""
        features, never = self.table.schema.features, self.table.never_split
        if not never:
            return np.arange(len(features))
        return np.array([i for i, f in enumerate(features) if f.name not in never], np.int64)

    @cached_property
    def unweighted(self) -> bool:
        return bool((self.table.weight == 1).all())

    @cached_property
    def names(self) -> NDArray[np.object_]:
        return np.array([feature.name for feature in self.table.schema.features], object)

    @cached_property
    def level_counts(self) -> Ints:
        return np.where(self.nominal, [len(f.levels) for f in self.table.schema.features], 0)

    @cached_property
    def one_row(self) -> Floats:
        """The weight that counts as one whole row, for each row: 1, or less for a light one."""
        factors = 1 if self.class_weights is None else self.class_weights[self.table.y[:, 0]]
        return np.asarray(np.minimum(self.table.weight, np.minimum(factors, 1)))

    def scale_of(self, column: int) -> Floats:
        """Return a column as finite numbers. Ordered levels count on, skipping any with no rows."""
        if column not in self._scales:
            x = self.table.x[:, column]
            if self.table.schema.features[column].kind == "ordered":
                x = np.unique(x, return_inverse=True)[1].astype(np.float64)
            finite = x[np.isfinite(x)]
            low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
            self._scales[column] = x.clip(low, high) / 2  # halves cannot overflow
        return self._scales[column]

    @property
    def source(self) -> Source:
        """What a criterion sees the sums of, unless it says otherwise."""
        return self.statistics or "target"

    @property
    def drawn(self) -> int:
        """How many columns each node draws, or 0 if it has them all."""
        return self.draws.columns if self.draws else 0

    @cached_property
    def ranks(self) -> Ranks:
        """Nodes that draw their columns cannot inherit an order, so then all are worth ranking."""
        x, every = self.table.x, self.ranks_every_column or bool(self.drawn)
        return self.bins.ranks(x) if self.bins else rank_columns(x, every)

    @cached_property
    def unranked(self) -> Ints:
        return np.flatnonzero(self.ranks.place == UNRANKED)


@attrs.frozen(eq=False, slots=False, kw_only=True)
class Decisions:
    """The splits made at one depth, in the table's own terms, and those made `above`.

    Split i is at `node[i]`, and has `widths[i]` children, from `children[node[i]]` onwards.
    It asks `questions[i]`, if there is one. A multiway split has `levels[i]` instead: the level of
    each child, as only levels that have rows get one. Any other cuts between `neighbours[:, i]`.
    `missing` is the branch that its missing rows took, or NOWHERE. It may have `surrogates`.
    `p_value` holds those that a stage gave the splits, if any did.
    """

    above: "Decisions | None"
    children: Ints
    node: Ints
    widths: Ints
    column: Ints
    neighbours: Floats
    questions: dict[int, Question]
    levels: dict[int, list[int]]
    missing: Ints
    surrogates: list[list[Surrogate]]
    p_value: Floats | None

    def upwards(self) -> Iterator["Decisions"]:
        decisions: Decisions | None = self
        while decisions is not None:
            yield decisions
            decisions = decisions.above

    @cached_property
    def split_of_child(self) -> Ints:
        return np.arange(len(self.node)).repeat(self.widths)

    @cached_property
    def parents(self) -> Ints:
        """Each child's parent, among the nodes of this depth."""
        return self.node[self.split_of_child]

    @cached_property
    def step_to_child(self) -> Ints:
        """Each child's position in the finished split, which has empty branches too."""
        eldest = self.children[self.node]
        steps = np.arange(self.children[-1]) - eldest[self.split_of_child]
        for split, levels in self.levels.items():
            steps[eldest[split] : eldest[split] + len(levels)] = levels
        return np.asarray(steps)


class Pairs(NamedTuple):
    """A node and a column for each entry."""

    node: Ints
    column: Ints


@attrs.frozen(eq=False, slots=False, kw_only=True)
class Frontier(ABC):
    """All the nodes at one depth. They may belong to several trees, of these `root_weights`.

    The `slots` hold the nodes' rows, though equal ones may share a slot. Under `draws` each node
    has one of the `seeds`, and under `directions` its estimate has `bounds`.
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
    def descend(self, chosen: Any) -> "Frontier":
        """Apply the proposed split of one candidate at each of some nodes. Return the children."""

    def require_rows(self, who: object) -> None:  # noqa: B027
        """Refuse a reader of single rows, where there are only the sums of many."""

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

    @cached_property
    def root(self) -> Ints:
        """Each node's tree."""
        if len(self.root_weights) == 1:
            return np.zeros(len(self.totals.weight), np.int64)
        nodes = np.arange(len(self.totals.weight))
        for made in self.above.upwards() if self.above else ():
            nodes = made.parents[nodes]
        return nodes

    @property
    def root_weight(self) -> Floats:
        """The weight of each node's whole tree."""
        return self.root_weights[self.root]

    def parents(self) -> Ints:
        """Return each node's parent, among the nodes of the depth above."""
        return self.above.parents if self.above else np.zeros(1, np.int64)

    @cached_property
    def paths(self) -> list[Path]:
        """Each node's path in the finished tree."""
        return self._along_paths(lambda made, child: made.step_to_child[child])

    @cached_property
    def tested_above(self) -> list[tuple[int, ...]]:
        """The columns that each node's ancestors test, from the root down."""
        return self._along_paths(lambda made, child: made.column[made.split_of_child[child]])

    def _along_paths(self, read: Callable[[Decisions, Ints], Ints]) -> list[tuple[int, ...]]:
        nodes = np.arange(len(self.open))
        found = np.empty((len(nodes), self.depth), np.int64)
        for climbed, made in enumerate(self.above.upwards() if self.above else (), start=1):
            found[:, -climbed] = read(made, nodes)
            nodes = made.parents[nodes]
        return list(map(tuple, found.tolist()))
