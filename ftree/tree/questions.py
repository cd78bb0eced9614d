"""What a split or a surrogate asks of a row."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, TypeAlias

import attrs

from ftree.conventions import OmitsUnsetOptions
from ftree.tree.schema import Feature, Label, plain

Groups: TypeAlias = tuple[tuple[Label, ...], ...]


@attrs.frozen(repr=False)
class Cut(OmitsUnsetOptions):
    """Is `feature <= threshold`? If so, take the branch `below`, and otherwise `above`.

    `neighbours` are the training values on either side, where they are known.
    """

    feature: str
    threshold: float = attrs.field(converter=float)
    below: int = 0
    above: int = 1
    neighbours: tuple[float, float] | None = attrs.field(default=None, kw_only=True, eq=False)

    def branch(self, value: Any) -> int | None:
        """Return the branch for a number, or a date in seconds."""
        return self.below if value <= self.threshold else self.above

    def levels(self) -> Iterator[Label]:
        return iter(())


@attrs.frozen
class Grouping:
    """Which of the `groups` holds the level of `feature`? Take the branch at its position."""

    feature: str
    groups: Groups = attrs.field(converter=plain)

    def branch(self, value: Any) -> int | None:
        """Return the branch for a level, or None if it is in no group."""
        for i, group in enumerate(self.groups):
            if value in group:
                return i
        return None

    def levels(self) -> Iterator[Label]:
        return chain.from_iterable(self.groups)

    def branches(self) -> dict[Label, int]:
        """Return the branch for each level that is in a group."""
        return {level: i for i, group in enumerate(self.groups) for level in group}

    def codes(self, feature: Feature) -> list[list[int]]:
        """Return the groups with each level as a table holds it: its position in the feature."""
        return [[feature.codes[level] for level in group] for group in self.groups]

    def parts_the_order(self, feature: Feature) -> bool:
        """Tell whether the groups are the lower and the higher levels of an ordered feature."""
        lower_and_higher = feature.groups_at(len(self.groups[0]) - 1)
        return feature.kind == "ordered" and all(self.groups) and self.groups == lower_and_higher


Question: TypeAlias = Cut | Grouping
"""Each has a `feature`, a `branch` and `levels`. A match on the kinds ends in `assert_never`."""


def question_at(
    feature: Feature, threshold: float, neighbours: tuple[float, float] | None = None
) -> Question:
    """Return the question that cuts a feature's scale, on which ordered levels are positions."""
    if feature.kind == "ordered":
        return Grouping(feature.name, feature.groups_at(threshold))
    return Cut(feature.name, threshold, neighbours=neighbours)
