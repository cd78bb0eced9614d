"""The nodes at one depth of a growing tree, in the forms that the searches need."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import TIE, Floats, Ints, Mask
from ftree.criteria.contract import Criterion, Traits
from ftree.data import RowFunction, Table
from ftree.engine.bins import Bins
from ftree.engine.branches import Statistics
from ftree.engine.fused import entropy_steps
from ftree.engine.members import Members
from ftree.engine.ranking import Ranks, rank_columns
from ftree.engine.resorting import sort_entries
from ftree.engine.sorting import Columns, presort
from ftree.objectives import Objective
from ftree.objectives.totals import Totals, add_up
from ftree.search import vectors
from ftree.tree import ObjectiveRecord, Path, Question
from ftree.tree.routes import Surrogate

Policy: TypeAlias = Literal["fractional", "surrogate", "best_side"]
Source: TypeAlias = RowFunction | Literal["target", "spread"]


class Draws(NamedTuple):
    """A forest's randomness: each node tries so many `columns`, or with 0 all, and the root of the
    tree has a `seed` from which those of all its nodes follow."""

    columns: int
    seed: int = 0


@attrs.frozen(eq=False, slots=False, kw_only=True)
class Growth:
    """What stays the same while one tree grows.

    The table's weights include `class_weights`, the factor for each class, if there are any.
    `descend(chosen)` applies a split at each of some nodes, and returns their children.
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
    descend: "Callable[[Any], Frontier]"
    max_leaves: int | None = None
    directions: Ints | None = None
    draws: Draws | None = None
    bins: Bins | None = None
    weighed: tuple[Traits, ...] | None = None
    _traits: dict[int, tuple[Criterion, Traits]] = attrs.field(factory=dict, init=False)
    _scales: dict[int, Floats] = attrs.field(factory=dict, init=False)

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

    @cached_property
    def ranks(self) -> Ranks:
        return self.bins.ranks(self.table.x) if self.bins else rank_columns(self.table.x)

    @cached_property
    def x(self) -> Floats:
        """The table as the searches see it, in which the values of a bin are all one."""
        if self.bins is None:
            return self.table.x
        return np.asarray(self.ranks.values[self.ranks.of + self.ranks.starts[:-1]])

    @cached_property
    def entropy_steps(self) -> Floats:
        return entropy_steps(len(self.table))


@attrs.define(eq=False, slots=False, kw_only=True)
class Decisions:
    """The splits made at one depth, in the table's own terms, and those made `above`.

    Split i is at `node[i]`, and its children are `children[node[i]]` onwards at the next depth.
    It asks `questions[i]`, if there is one. A multiway split has `levels[i]` instead: the level of
    each child, as only levels that have rows get one. Any other cuts between `neighbours[:, i]`.
    `missing` is its last resort, as in a flat tree, after any `surrogates`.
    `p_value` holds those that a stage gave the splits, if any did.
    """

    above: "Decisions | None"
    children: Ints
    node: Ints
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
        return np.arange(len(self.node)).repeat(np.diff(self.children)[self.node])

    @cached_property
    def step_to_child(self) -> Ints:
        """Each child's position in the finished split, which has empty branches too."""
        eldest = self.children[self.node]
        steps = np.arange(self.children[-1]) - eldest[self.split_of_child]
        for split, levels in self.levels.items():
            steps[eldest[split] : eldest[split] + len(levels)] = levels
        return np.asarray(steps)


class Frontier:
    """All the nodes at one depth. Whatever a pipeline may never ask for is worked out on demand.

    `targets` holds each slot's classes or centred numbers. The `open` nodes may be split. They may
    belong to several trees, whose roots made up the first frontier. `sort(open)` returns the sorted
    columns, if there is a quicker way to them than to sort afresh.
    """

    def __init__(
        self,
        growth: Growth,
        members: Members,
        sort: Callable[[Mask], Columns] | None = None,
        parent: "Frontier | None" = None,
        shares_rows: bool = False,
    ) -> None:
        self.growth, self.members = growth, members
        self.totals, self.targets = self._add_up()
        self.above: Decisions | None = None
        self.bounds: Floats | None = None  # on each node's estimate, under `directions`
        self.seeds: Ints | None = None  # each node's, under `draws`
        self.depth: int = parent.depth + 1 if parent else 0
        self._root_weights: Floats = parent._root_weights if parent else self.totals.weight
        self.unit_weights: bool = not shares_rows and (
            parent.unit_weights if parent else bool((members.weight == 1).all())
        )
        self.whole_rows: bool = not shares_rows and (parent is None or parent.whole_rows)
        self._sort = sort
        self._statistics: dict[int, Statistics] = {}
        self._vectors: dict[int, Floats] = {}
        self.open = self.impure = self._impure()
        if not self.whole_rows:
            self.open = self.impure & (self._count_rows() >= 1 - TIE)

    def _add_up(self) -> tuple[Totals, NDArray[Any]]:
        return add_up(self.growth.table, self.members)

    @property
    def x(self) -> Floats:
        """The values `[row, column]` of the rows that the slots refer to."""
        return self.growth.x

    def require_rows(self, who: object) -> None:
        """Refuse a reader of single rows, where a slot holds only the sums of many."""

    @cached_property
    def columns(self) -> Columns:
        sort, self._sort = self._sort or self._sort_afresh, None  # it holds the frontier above
        return sort(self.open)

    @property
    def is_sorted(self) -> bool:
        """Whether it has all its `columns` in order, or can take that from above."""
        return self._sort is not None or "columns" in vars(self)

    def _sort_afresh(self, wanted: Mask) -> Columns:
        x, (nodes,) = self.x, wanted.nonzero()
        if len(wanted) == 1 and len(self.members.rows) == len(x):
            return presort(x)
        spans = np.zeros((len(wanted), x.shape[1], 3), np.int64)
        node, column = nodes.repeat(x.shape[1]), np.tile(np.arange(x.shape[1]), len(nodes))
        keys, spans[node, column] = sort_entries(x, self.members, node, column)
        return Columns(keys, spans, spare=[])

    @cached_property
    def root_weight(self) -> Floats:
        """The weight of each node's whole tree."""
        roots = np.zeros(len(self.open), np.int64)
        if len(self._root_weights) > 1:
            roots = np.arange(len(self.open))
            for made in self.above.upwards() if self.above else ():
                roots = made.node[made.split_of_child[roots]]
        return self._root_weights[roots]

    def statistics(self, source: Source | None = None) -> Statistics:
        """Return each slot's vector, by default the recipe's own or else the target's."""
        growth = self.growth
        source = source or growth.statistics or "target"
        if (key := id(source)) not in self._statistics:
            if source == "target":
                found = vectors.of_target(growth.table, self.members, self.targets)
            elif source == "spread":
                found = vectors.spread_of(self.statistics(), self.members)
            else:
                found = vectors.of_function(self._unweighted(source), self.members.weight)
            self._statistics[key] = found
        return self._statistics[key]

    def vectors(self, function: RowFunction) -> Floats:
        """Return each slot's vector as a function gives it, for a criterion that needs rows."""
        if (key := id(function)) not in self._vectors:
            self._vectors[key] = self._unweighted(function)
        return self._vectors[key]

    def _unweighted(self, function: RowFunction) -> Floats:
        return vectors.unweighted(function, self.growth.table, self.members)

    def parents(self) -> Ints:
        """Return each node's parent, among the nodes of the depth above."""
        return self.above.node[self.above.split_of_child] if self.above else np.zeros(1, np.int64)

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
            nodes = made.node[made.split_of_child[nodes]]
        return list(map(tuple, found.tolist()))

    def _impure(self) -> Mask:
        if self.growth.statistics is not None:
            stats, begins = self.statistics(), self.members.starts[:-1]
            each = stats.amount / stats.weight[:, None]
            low, high = np.minimum.reduceat(each, begins), np.maximum.reduceat(each, begins)
            return np.asarray((high - low > 1e-15 * np.abs(high)).any(1))
        return self.totals.vary(targets=self.targets.shape[1])

    def _count_rows(self) -> Floats:
        """Add up each node's fractions, where a whole row is at least 1 however light it is."""
        growth, members = self.growth, self.members
        if growth.unweighted and growth.class_weights is None:
            return self.totals.weight
        return np.add.reduceat(members.weight / growth.one_row[members.rows], members.starts[:-1])
