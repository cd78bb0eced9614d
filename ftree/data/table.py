"""The one typed table that every recipe is given."""

from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import TIE, Floats, Ints, Task, read_only
from ftree.kernels.bins import MOST_BINS as MOST_BINS
from ftree.kernels.bins import Bins, bin_counts, bins_of
from ftree.tree import Answer, Details, FlatTree, Label, Node, ObjectiveRecord, Schema, Tree
from ftree.tree.details import NO_DETAILS
from ftree.tree.model import grown_tree, trusted_tree


def _read_only_columns(columns: Mapping[str, NDArray[Any]]) -> Mapping[str, NDArray[Any]]:
    return {name: read_only(values) for name, values in columns.items()}


class Origin(NamedTuple):
    """The caller's `data` and `target`, of `size` rows, and where a table's `rows` are in them."""

    data: object
    target: object
    size: int
    rows: Ints


@attrs.frozen(eq=False)
class Table:
    """Rows with their targets and weights, encoded as numbers.

    `x[row, feature]` holds numbers, dates as seconds, and positions in `Feature.levels`; NaN is
    missing. It may be a view of the caller's array, in any layout. `y[row, target]` is
    C-contiguous, and holds uint16 positions in `classes[target]`, or float64 numbers when there
    are no classes. Every `weight` is positive. A row may stand for several, by its `counts`, and
    its weight is then that of them all. `side` holds the ignored columns, as they were given, for
    an objective's functions to read. Rows with one number in `groups` belong together. No split
    tests the features named in `never_split`. Targets that are `dated` came as dates, and
    `durations` as those. `constants` are those of the objective, once it has taken them, and
    its nuisance is `carried`, by the function. All the arrays are read-only.
    """

    schema: Schema
    classes: tuple[tuple[Label, ...], ...]
    x: Floats = attrs.field(converter=read_only)
    y: NDArray[Any] = attrs.field(converter=read_only)
    weight: Floats = attrs.field(converter=read_only)
    side: Mapping[str, NDArray[Any]] = attrs.field(factory=dict, converter=_read_only_columns)
    groups: Ints | None = attrs.field(default=None, converter=attrs.converters.optional(read_only))
    origin: Origin | None = attrs.field(default=None, repr=False)
    never_split: frozenset[str] = frozenset()
    dated: bool = False
    constants: Details = NO_DETAILS
    bins: Mapping[int, Bins] = attrs.field(factory=dict, repr=False)
    durations: bool = attrs.field(default=False, kw_only=True)
    counts: Floats | None = attrs.field(
        default=None, kw_only=True, converter=attrs.converters.optional(read_only)
    )
    carried: Mapping[object, NDArray[Any]] = attrs.field(factory=dict, kw_only=True, repr=False)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @cached_property
    def class_offsets(self) -> Ints:
        """Where each target's classes start among those of all targets, and then their number."""
        return read_only(np.array([0, *map(len, self.classes)]).cumsum())

    @cached_property
    def weight_each(self) -> Floats:
        """The weight of each of the rows that a row stands for."""
        return self.weight if self.counts is None else read_only(self.weight / self.counts)

    @cached_property
    def weighs_evenly(self) -> bool:
        return bool(self.weight_each.min() >= self.weight_each.max() * (1 - TIE))

    @cached_property
    def row_weight(self) -> float:
        """The weight that is worth one row as evidence. It is above the mean of uneven ones."""
        if self.weighs_evenly:
            return float(self.weight_each[0])
        return float(self.weight @ self.weight_each / self.weight.sum())

    @cached_property
    def computed(self) -> dict[object, NDArray[Any]]:
        """What `Rows.computed` has worked out, by the function."""
        return dict(self.carried)

    @cached_property
    def complete(self) -> frozenset[str]:
        """The names of the features that have no missing values."""
        names = self.schema.positions
        if not np.isnan(self.x.min(initial=0)):  # much quicker than asking each column
            return frozenset(names)
        return frozenset(compress(names, np.ravel(~np.isnan(self.x).any(0))))

    @cached_property
    def _tree_schema(self) -> Schema:
        census = attrs.evolve(
            self.schema.census, complete=self.complete, row_weight=self.row_weight
        )
        return attrs.evolve(self.schema, census=census)

    @property
    def group_numbers(self) -> Ints:
        """Each row's group, counted from 0 with no gaps. Without groups, each row is its own."""
        if self.groups is None:
            return np.arange(len(self))
        return np.unique(self.groups, return_inverse=True)[1]

    def with_bins(self, count: int | None) -> "Table":
        """Return the table with `bins[count]` fixed. Any part that is taken from it keeps them."""
        if count is None or count in self.bins:
            return self
        counts = bin_counts([feature.kind == "nominal" for feature in self.schema.features], count)
        return attrs.evolve(self, bins={**self.bins, count: bins_of(self.x, self.weight, counts)})

    def targets_of(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Return a copy of `y[rows]`, in types that are safe to compute with."""
        return np.asarray(self.y[rows], np.promote_types(self.y.dtype, np.int64))

    def answer_for(self, objective: ObjectiveRecord) -> Answer:
        return Answer.of(self.schema, self.classes, objective)

    def tree(self, root: Node, objective: ObjectiveRecord) -> Tree:
        """Return the tree of a root whose tests and summaries were made from this table."""
        return trusted_tree(root, self._tree_classes, self._tree_schema, objective)

    def grown(self, flat: FlatTree, objective: ObjectiveRecord) -> Tree:
        """The same for arrays."""
        flat = attrs.evolve(flat, answer=self.answer_for(objective), schema=self._tree_schema)
        return grown_tree(flat.with_only_needed_levels(), self._tree_classes, objective)

    @property
    def _tree_classes(self) -> tuple[Any, ...]:
        return self.classes[0] if len(self.classes) == 1 else self.classes

    def without(self, names: Collection[str]) -> "Table":
        """Return the table with some features dropped."""
        if not names:
            return self
        kept = [i for name, i in self.schema.positions.items() if name not in names]
        schema = attrs.evolve(self.schema, features=[self.schema.features[i] for i in kept])
        unsplit = self.never_split.difference(names)
        return attrs.evolve(self, schema=schema, x=self.x[:, kept], never_split=unsplit, bins={})

    def take(self, rows: NDArray[Any]) -> "Table":
        """Return some rows, by position or by mask, with the same schema and classes."""
        return attrs.evolve(
            self,
            x=self.x[rows],
            y=self.y[rows],
            weight=self.weight[rows],
            counts=None if self.counts is None else self.counts[rows],
            side={name: values[rows] for name, values in self.side.items()},
            carried={function: values[rows] for function, values in self.carried.items()},
            groups=None if self.groups is None else self.groups[rows],
            origin=self.origin and self.origin._replace(rows=self.origin.rows[rows]),
        )
