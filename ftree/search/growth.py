"""What stays the same while one tree grows."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, Mask
from ftree.criteria.contract import Criterion, for_task
from ftree.criteria.traits import Traits
from ftree.data import RowFunction, Table
from ftree.kernels.bins import Bins
from ftree.kernels.ranking import UNRANKED, Ranks, rank_columns
from ftree.objectives import Objective
from ftree.tree import ObjectiveRecord
from ftree.tree.flat import linears_in
from ftree.tree.linear import Terms

T = TypeVar("T")
Policy: TypeAlias = Literal["fractional", "surrogate", "best_side"]
Source: TypeAlias = (
    RowFunction | Literal["target", "spread", "target deviations", "spread deviations", "rows"]
)
"""What cells hold. That is a function's vectors; the "target"'s; the "spread" of the recipe's, each
as a numeric target; of those two, only the deviations from the mean; or nothing, for single "rows".
"""


class Draws(NamedTuple):
    """A forest's randomness: each node tries so many `columns`, or with 0 all, and the root of the
    tree has a `seed` from which those of all its nodes follow."""

    columns: int
    seed: int = 0


@attrs.frozen(eq=False, slots=False, kw_only=True)
class Growth:
    """The table and the settings, and what follows from those alone.

    The table's weights include `class_weights`, the factor for each class, if there are any.
    `directions` is 1 or -1 for each column that predictions must rise or fall along, and else 0.
    With `bins`, columns are cut only at their edges. Unless the objective was given, `weighed`
    holds the traits of the criteria from which it was settled.
    """

    table: Table
    missing: Policy
    objective: Objective
    record: ObjectiveRecord
    class_weights: Floats | None
    max_leaves: int | None = None
    directions: Ints | None = None
    draws: Draws | None = None
    bins: Bins | None = None
    ranks_every_column: bool = False
    weighed: tuple[Traits, ...] | None = None
    assumes_gini: bool = False  # for a preset's `min_impurity`, as its criterion showed no impurity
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
            self._traits[key] = criterion, Traits.of(for_task(criterion, self.table.task))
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
        features = self.table.schema.features
        never = self.table.never_split
        if not never:
            return np.arange(len(features))
        return np.array([i for i, f in enumerate(features) if f.name not in never], np.int64)

    @cached_property
    def combinable(self) -> Ints:
        """Those of them that are plain numbers, and so may be added up."""
        features = self.table.schema.features
        return np.array([i for i in self.splittable if features[i].kind == "number"], np.int64)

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

    def tested(self, column: Ints, terms: Terms | None) -> NDArray[np.object_]:
        """Return each column's name, or the `Linear` of those that have `terms`."""
        tested = self.names.take(column, mode="clip")
        for i, linear in linears_in(terms, self.table.schema).items():
            tested[i] = linear
        return tested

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
    def statistics(self) -> RowFunction | None:
        return self.objective.statistics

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
        x = self.table.x
        every = self.ranks_every_column or bool(self.drawn)
        return self.bins.ranks(x) if self.bins else rank_columns(x, every)

    @cached_property
    def unranked(self) -> Ints:
        return np.flatnonzero(self.ranks.place == UNRANKED)
