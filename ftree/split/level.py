"""One level of a growing tree: its rows, in the forms that the searches need."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import TIE, Floats, Ints, Mask, name_of
from ftree.data import Table
from ftree.engine.branches import Statistics
from ftree.engine.fused import entropy_steps
from ftree.engine.members import Members
from ftree.engine.sorting import Columns
from ftree.summaries import RowFunction, Rows, Totals, add_up, class_offsets, rows_by_node
from ftree.tree import Route
from ftree.tree.routes import Groups
from ftree.tree.schema import Costs

Policy: TypeAlias = Literal["fractional", "surrogate", "best_side"]


class Problem:
    """What stays the same while one tree grows.

    The table's weights include `class_weights`, the factor for each class, if there are any.
    """

    def __init__(
        self,
        table: Table,
        missing: Policy,
        statistics: RowFunction | None,
        leaf: RowFunction | None,
        class_weights: Floats | None = None,
    ) -> None:
        self.table, self.missing, self.statistics, self.leaf = table, missing, statistics, leaf
        self.offsets, self.class_weights = class_offsets(table.classes), class_weights
        self.nominal = np.array([f.kind == "nominal" for f in table.schema.features], bool)
        self.every_column = np.arange(len(self.nominal))[None]
        self.any_nominal = bool(self.nominal.any())
        self.unweighted = bool((table.weight == 1).all())

    @cached_property
    def names(self) -> NDArray[np.object_]:
        return np.array([feature.name for feature in self.table.schema.features], object)

    @cached_property
    def level_counts(self) -> Ints:
        counts = [len(feature.levels) for feature in self.table.schema.features]
        return np.where(self.nominal, counts, 0)

    @cached_property
    def one_row(self) -> Floats:
        """The weight that counts as one whole row, for each row: 1, or less for a light one."""
        factors = 1 if self.class_weights is None else self.class_weights[self.table.y[:, 0]]
        return np.asarray(np.minimum(self.table.weight, np.minimum(factors, 1)))

    @cached_property
    def entropy_steps(self) -> Floats:
        return entropy_steps(len(self.table))


class Decisions(NamedTuple):
    """The splits made at one level, in the table's own terms, and those of the level above.

    Split i is at `node[i]`, and its children are `children[node[i]]` onwards in the next level.
    A threshold lies between `neighbours[:, i]`. A nominal split has `groups[i]`, or if it is
    multiway `levels[i]`: the level of each child, as only levels that have rows get one.
    """

    above: "Decisions | None"
    totals: Totals
    children: Ints
    node: Ints
    column: Ints
    neighbours: Floats
    groups: dict[int, Groups]
    levels: dict[int, list[int]]
    missing: list[Route]


class Level:
    """All the nodes at one depth. Whatever a pipeline may never ask for is worked out on demand."""

    def __init__(
        self,
        problem: Problem,
        members: Members,
        sort: Callable[[Mask], Columns],
        parent: "Level | None" = None,
        shares_rows: bool = False,
    ) -> None:
        self.problem, self.members = problem, members
        self.totals, self.targets = add_up(problem.table, members, problem.offsets, problem.leaf)
        self.above: Decisions | None = None
        self.depth: int = parent.depth + 1 if parent else 0
        self.root_weight: float = parent.root_weight if parent else self.totals.weight[0]
        self.whole_rows: bool = not shares_rows and (parent is None or parent.whole_rows)
        self._sort = sort
        self._statistics: dict[int, Statistics] = {}
        self.open = self.impure = self._impure()
        if not self.whole_rows:
            self.open = self.impure & (self._count_rows() >= 1 - TIE)
        # While `lab.why` sets this, it collects every `Candidates` made, and no column is skipped.
        self.witnessed: list[Any] | None = None

    @cached_property
    def columns(self) -> Columns:
        columns = self._sort(self.open)
        del self._sort  # it holds the level above
        return columns

    def statistics(self, function: RowFunction | None) -> Statistics:
        """Return each slot's vector: the task's own, or what `function` makes of a node's rows."""
        if id(function) not in self._statistics:
            found = self._task_vectors() if function is None else self._own_vectors(function)
            locating = slice(-1) if function or self.problem.table.classes else slice(1, -1, 3)
            self._statistics[id(function)] = Statistics(self.members.weight, *found, locating)
        return self._statistics[id(function)]

    def _task_vectors(self) -> tuple[NDArray[np.uint16], Floats, Ints]:
        table, weight = self.problem.table, self.members.weight[:, None]
        targets = table.y.shape[1]
        if table.classes:
            if table.schema.costs:
                weight = weight * _altered_priors(table.schema.costs)[self.targets]
            amount = weight if targets == 1 else weight.repeat(targets, 1)
            return self.targets, amount, self.problem.offsets
        amount = np.empty((len(weight), targets, 3))
        amount[..., 0] = weight
        amount[..., 1] = weight * self.targets
        amount[..., 2] = amount[..., 1] * self.targets
        return _dense(amount.reshape(len(weight), -1), 3)

    def _own_vectors(self, function: RowFunction) -> tuple[NDArray[np.uint16], Floats, Ints]:
        parts: list[Floats] = []
        for rows in rows_by_node(self.problem.table, self.members):
            parts.append(_checked_vectors(function, rows, parts[0].shape[1:] if parts else ()))
        vectors, weight = np.concatenate(parts), self.members.weight[:, None]
        amount = np.ascontiguousarray(vectors.reshape(len(weight), -1) * weight)
        return _dense(amount, vectors.shape[-1])

    def _impure(self) -> Mask:
        impure: Any
        if self.problem.statistics is not None:
            stats, begins = self.statistics(self.problem.statistics), self.members.starts[:-1]
            vectors = stats.amount / stats.weight[:, None]
            low, high = np.minimum.reduceat(vectors, begins), np.maximum.reduceat(vectors, begins)
            impure = (high - low > 1e-15 * np.abs(high)).any(1)
        elif self.problem.table.classes:
            impure = np.add.reduce(np.sign(self.totals.counts), 1) > self.targets.shape[1]
        else:
            impure = self.totals.squares.any(1)
        return np.asarray(impure)

    def _count_rows(self) -> Floats:
        """Add up each node's fractions, where a whole row is at least 1 however light it is."""
        rows, weight, starts = self.members
        if self.problem.unweighted and self.problem.class_weights is None:
            return self.totals.weight
        return np.add.reduceat(weight / self.problem.one_row[rows], starts[:-1])


def _altered_priors(costs: Costs) -> Floats:
    """Return Breiman's factor for each class: what it costs to get that class wrong."""
    prices = np.array(costs).sum(1)
    # A class that is free to miss still counts a little, or a branch of it would look empty.
    return np.where(prices > 0, prices / (prices.mean() or 1), 1e-4)


def _dense(amount: Floats, width: int) -> tuple[NDArray[np.uint16], Floats, Ints]:
    place = np.tile(np.arange(amount.shape[1], dtype=np.uint16), (len(amount), 1))
    return place, amount, np.arange(0, amount.shape[1] + 1, width)


def _checked_vectors(function: RowFunction, rows: Rows, shape: tuple[int, ...]) -> Floats:
    """Return `[row, statistic]`, or `[row, target, statistic]` to have each target scored apart."""
    vectors = np.array(function(rows), np.float64)  # a copy, as the function may reuse its buffer
    fits = vectors.ndim in (2, 3) and len(vectors) == len(rows) and 0 < vectors[0].size < 2**16
    if not fits or shape not in ((), vectors.shape[1:]):
        width = ", ".join(map(str, shape))
        raise ValueError(
            f"the statistics function {name_of(function)} must return an array of shape "
            f"({len(rows)}, {width or 'statistics'}) for a node of {len(rows)} rows, as "
            f"np.column_stack makes, but returned shape {vectors.shape}"
        )
    if not np.isfinite(vectors).all():
        row = np.isfinite(vectors).reshape(len(rows), -1).all(1).argmin()
        raise ValueError(
            f"the statistics function {name_of(function)} must return finite numbers, "
            f"but returned {vectors[row].tolist()} for row {rows.index[row]}"
        )
    return vectors
