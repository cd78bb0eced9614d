"""What a split or a surrogate asks of a row."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from ftree.conventions import Ints, OmitsUnsetOptions
from ftree.tree.linear import Tested
from ftree.tree.schema import Feature, Label, Schema, plain

Groups: TypeAlias = tuple[tuple[Label, ...], ...]


@attrs.frozen(repr=False)
class Cut(OmitsUnsetOptions):
    """Is `feature <= threshold`? If so, take the branch `below`, and otherwise `above`.

    `neighbours` are the training values on either side, where they are known.
    """

    feature: Tested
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


class CodedGroups(NamedTuple):
    """Each grouping's `width` in groups, each group's `size`, and all their levels' `codes`."""

    width: Ints
    size: Ints
    codes: Ints


def coded_groups(groupings: Sequence[Grouping], schema: Schema) -> CodedGroups:
    """Return many groupings as arrays. It runs no Python for each level, as a forest has many."""
    names = [own.feature for own in groupings]
    code_of = {name: schema.by_name[name].code_of for name in set(names)}
    by_grouping = [own.groups for own in groupings]
    codes = map(map, map(code_of.__getitem__, names), map(chain.from_iterable, by_grouping))
    return CodedGroups(
        width=np.fromiter(map(len, by_grouping), np.int64),
        size=np.fromiter(map(len, chain.from_iterable(by_grouping)), np.int64),
        codes=np.fromiter(chain.from_iterable(codes), np.int64),
    )


def question_at(
    feature: Feature, threshold: float, neighbours: tuple[float, float] | None = None
) -> Question:
    """Return the question that cuts a feature's scale, on which ordered levels are positions."""
    if feature.kind == "ordered":
        return Grouping(feature.name, feature.groups_at(threshold))
    return Cut(feature.name, threshold, neighbours=neighbours)
