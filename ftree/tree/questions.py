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


Question: TypeAlias = Cut | Grouping


def question_at(
    feature: Feature, threshold: float, neighbours: tuple[float, float] | None = None
) -> Question:
    """Return the question that cuts a feature's scale, on which ordered levels are positions."""
    if feature.kind == "ordered":
        return Grouping(feature.name, feature.groups_at(threshold))
    return Cut(feature.name, threshold, neighbours=neighbours)
