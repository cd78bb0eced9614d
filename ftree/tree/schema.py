"""What a tree knows about the table it was grown on."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import attrs
import numpy as np

from ftree.conventions import OmitsUnsetOptions, Range, check_choice

Label: TypeAlias = str | int | float | bool
Kind: TypeAlias = Literal["number", "date", "nominal", "ordered"]
ReadFrom: TypeAlias = Literal["dates", "zoned dates", "bytes", "durations"]
Costs: TypeAlias = tuple[tuple[float, ...], ...]


def plain(value: Any) -> Any:
    """Return a value in Python's own types, with sequences as tuples, so that it hashes."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    return tuple(map(plain, value)) if isinstance(value, list | tuple | range) else value


def check_labels(what: str, labels: Any) -> None:
    """Refuse anything but a tuple of distinct text, numbers or booleans."""
    if not isinstance(labels, tuple):
        raise TypeError(f"{what} must be a sequence, got {labels!r}")
    for label in labels:
        if not isinstance(label, Label) or label != label:
            raise TypeError(f"{what} must be text, numbers or booleans, got {label!r}")
    if len(set(labels)) < len(labels):
        repeated = Counter(labels).most_common(1)[0][0]
        raise ValueError(f"{what} must be distinct, got {repeated!r} more than once")


def check_name(what: str, name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f"{what} must be a column's name as text, got {name!r}")


@attrs.frozen(repr=False)
class Feature(OmitsUnsetOptions):
    """A column that a tree may test.

    Attributes:
        name: The column's name.
        kind: "number", "date", "nominal" or "ordered". A date counts seconds since 1970-01-01.
        levels: A nominal column's levels, sorted, or an ordered column's from low to high. A fitted
            tree keeps them only for the columns that it tests.
        zoned: Whether a date came with a time zone, and so is in UTC. None accepts either kind.
        read_from: What the column held, if that was turned into levels or seconds. SQL needs it.
    """

    name: str
    kind: Kind = "number"
    levels: tuple[Label, ...] = attrs.field(default=(), converter=plain)
    zoned: bool | None = attrs.field(default=None, kw_only=True)
    read_from: ReadFrom | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_name("a feature's name", self.name)
        check_choice(f"the kind of {self.name!r}", self.kind, get_args(Kind))
        check_labels(f"the levels of {self.name!r}", self.levels)
        check_choice(f"read_from of {self.name!r}", self.read_from, (None, *get_args(ReadFrom)))
        if self.levels and not self.is_categorical:
            raise ValueError(f"{self.name!r} is a {self.kind} but has levels; make it 'nominal'")
        if self.zoned is not None and (self.kind != "date" or not isinstance(self.zoned, bool)):
            raise ValueError(
                f"zoned must be None, or a boolean for a date, got {self.zoned!r} for the "
                f"{self.kind} {self.name!r}"
            )

    @property
    def is_categorical(self) -> bool:
        """Whether its values are levels, be they nominal or ordered."""
        return self.kind in ("nominal", "ordered")

    @cached_property
    def codes(self) -> Mapping[Label, int]:
        """Each level's position."""
        return MappingProxyType({level: code for code, level in enumerate(self.levels)})

    @cached_property
    def code_of(self) -> Callable[[Label], int]:
        """Look a level up as `codes` does, but twice as fast."""
        return dict(self.codes).__getitem__

    def groups_at(self, cut: float) -> tuple[tuple[Label, ...], tuple[Label, ...]]:
        """Return the ordered levels whose positions are up to `cut`, and the others."""
        count = int(min(cut, len(self.levels))) + 1
        return self.levels[:count], self.levels[count:]

    def with_levels(self, more: Collection[Label]) -> "Feature":
        """Return the feature with these levels too. Nominal ones are all sorted if any is new."""
        if not (new := set(more).difference(self.levels)):
            return self
        if self.kind == "ordered" and self.levels:
            raise ValueError(
                f"{new.pop()!r} has no place in the order of {self.name!r}, {self.levels}; "
                "declare the same levels throughout"
            )
        if self.kind == "ordered":
            return attrs.evolve(self, levels=tuple(more))
        if len({isinstance(level, str) for level in (*self.levels, *new)}) > 1:
            raise TypeError(
                f"{self.name!r} must hold levels like {self.levels[:3]}, got {new.pop()!r}; "
                "convert it to the type that the tree was fitted on"
            )
        return attrs.evolve(self, levels=sorted(new.union(self.levels)))


class LevelOrder(NamedTuple):
    """The `levels` of a branch on `feature`, from the commonest in that branch to the rarest.

    The branch's `weight` tells it from others that have the same levels.
    """

    feature: str
    weight: float
    levels: tuple[Label, ...]


@attrs.frozen
class Census:
    """What printing and shrinking need to know of the training rows. An empty one claims nothing.

    The features named in `complete` had no missing values. `by_frequency` has an entry for the
    branches with long lists of levels. It names no node, so it stays right when a tree is pruned.
    `row_weight` is the weight that is worth one row as evidence.
    """

    complete: frozenset[str] = frozenset()
    by_frequency: tuple[LevelOrder, ...] = ()
    row_weight: float = attrs.field(default=1.0, validator=Range(0, open_low=True, open_high=True))

    def with_levels_only_for(self, names: Collection[str]) -> "Census":
        orders = tuple(order for order in self.by_frequency if order.feature in names)
        return attrs.evolve(self, by_frequency=orders)

    def commonest_first(
        self, feature: str, group: tuple[Label, ...], weight: float
    ) -> tuple[Label, ...]:
        """Return a branch's levels in order of frequency, or as they are if that is not known."""
        alike = self._by_group.get((feature, frozenset(group)))
        return min(alike, key=lambda order: abs(order.weight - weight)).levels if alike else group

    @cached_property
    def _by_group(self) -> dict[tuple[str, frozenset[Label]], list[LevelOrder]]:
        grouped = defaultdict(list)
        for order in self.by_frequency:
            grouped[order.feature, frozenset(order.levels)].append(order)
        return grouped


def _features(features: Iterable[Feature]) -> tuple[Feature, ...]:
    return tuple(features)


@attrs.frozen
class Schema:
    """What a tree knows about the table that it was grown on.

    Attributes:
        features: A `Feature` for each column, in order.
        targets: The targets' names.
        costs: The cost of each mistake, as `costs[true][predicted]`, or None.
        census: Facts of the training rows, for printing and `shrink`. Equality leaves them out.
    """

    features: tuple[Feature, ...] = attrs.field(converter=_features)
    targets: tuple[str, ...] = attrs.field(default=("y",), converter=plain)
    costs: Costs | None = attrs.field(default=None, converter=plain)
    census: Census = attrs.field(default=Census(), kw_only=True, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        for feature in self.features:
            if not isinstance(feature, Feature):
                raise TypeError(f"a schema's features must be Feature values, got {feature!r}")
        check_labels("the features' names", tuple(feature.name for feature in self.features))
        check_labels("the targets' names", self.targets)
        for target in self.targets:
            check_name("a target", target)
        if not self.targets:
            raise ValueError("a schema needs the name of at least one target, got none")
        if self.costs is not None:
            check_costs(self.costs)

    @cached_property
    def by_name(self) -> Mapping[str, Feature]:
        return MappingProxyType({feature.name: feature for feature in self.features})

    @cached_property
    def positions(self) -> Mapping[str, int]:
        """Each feature's position, by its name."""
        return MappingProxyType({feature.name: i for i, feature in enumerate(self.features)})

    @cached_property
    def has_levels(self) -> bool:
        return any(feature.levels for feature in self.features)

    def with_levels_only_for(self, names: Collection[str]) -> "Schema":
        """Return the schema without the levels of the other features, which are users' data."""
        if all(feature.name in names for feature in self.features if feature.levels):
            return self
        features = [
            attrs.evolve(feature, levels=())
            if feature.levels and feature.name not in names
            else feature
            for feature in self.features
        ]
        return attrs.evolve(self, features=features, census=self.census.with_levels_only_for(names))


def check_costs(costs: Any, classes: tuple[Label, ...] | None = None) -> None:
    """Refuse anything but a square matrix of costs, with a row for each of `classes` if given."""
    size = len(classes or costs) if isinstance(costs, tuple) else 0
    rows_fit = size and all(isinstance(row, tuple) and len(row) == size for row in costs)
    if not rows_fit or len(costs) != size:
        shape = f"{size} x {size}, in the order {list(classes)}" if classes else "square"
        raise ValueError(f"costs[true][predicted] must be {shape}, got {costs!r}")
    for true, row in enumerate(costs):
        numbers = all(isinstance(cost, int | float) and 0 <= cost < math.inf for cost in row)
        if not numbers or row[true] != 0:
            raise ValueError(
                f"costs must be finite, at least 0, and 0 on the diagonal, got the row {row!r}"
            )
