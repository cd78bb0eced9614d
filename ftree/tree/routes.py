"""Where a split sends a row whose value is missing, or is a level in none of its groups."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, assert_never

import attrs

from ftree.tree.linear import Linear, Tested
from ftree.tree.questions import Cut, Grouping, Question
from ftree.tree.schema import Label, check_labels, check_name


def check_threshold(feature: Tested, threshold: float) -> None:
    if not isinstance(feature, Linear):
        check_name("a split's feature", feature)
    if math.isnan(threshold):
        raise ValueError(f"the threshold on {feature!r} must be a number, got nan")


def check_groups(feature: str, groups: Any) -> None:
    check_name("a split's feature", feature)
    if not isinstance(groups, tuple) or not all(isinstance(group, tuple) for group in groups):
        raise TypeError(
            f"the groups of {feature!r} must hold a tuple of levels for each child, "
            f"such as (('a',), ('b', 'c')), got {groups!r}"
        )
    check_labels(f"the levels in the groups of {feature!r}", tuple(chain.from_iterable(groups)))


@attrs.frozen(repr=False)
class ThresholdSurrogate(Cut):
    """A threshold on another column, which stands in for a split whose own value is missing.

    Attributes:
        feature: The name of the other column.
        threshold: The greatest value that goes to `below`.
        below: The position of the child for values up to the threshold.
        above: The position of the child for the other values.
        neighbours: The training values on either side of the threshold, if known.
    """

    if TYPE_CHECKING:

        @property
        def feature(self) -> str: ...

    def __attrs_post_init__(self) -> None:
        check_name("a surrogate's feature", self.feature)
        check_threshold(self.feature, self.threshold)


@attrs.frozen
class NominalSurrogate(Grouping):
    """Groups of another column's levels, which stand in for a split whose value is missing.

    Attributes:
        feature: The name of the other column.
        groups: A tuple of levels for each of the split's children. It may be empty.
    """

    def __attrs_post_init__(self) -> None:
        check_groups(self.feature, self.groups)


Surrogate: TypeAlias = ThresholdSurrogate | NominalSurrogate


def surrogate_of(question: Question, branches: Sequence[int], width: int) -> Surrogate:
    """Return a surrogate that sends a question's branch i to the child `branches[i]`."""
    match question:
        case Cut(feature, threshold, below, above):
            return ThresholdSurrogate(feature, threshold, branches[below], branches[above])
        case Grouping(feature, groups):
            sent: list[tuple[Label, ...]] = [()] * width
            for child, group in zip(branches, groups, strict=True):
                sent[child] += group
            return NominalSurrogate(feature, sent)
        case _:
            assert_never(question)


def _tests(tests: Iterable[Surrogate]) -> tuple[Surrogate, ...]:
    return tuple(tests)


@attrs.frozen
class Surrogates:
    """The tests that a split falls back on when its own value is missing.

    Attributes:
        tests: The surrogates in order. A row follows the first that can place it.
        otherwise: The position of the child for a row that none can place. With None the row goes
            no further, and the split's own summary answers.
    """

    tests: tuple[Surrogate, ...] = attrs.field(converter=_tests)
    otherwise: int | None


MissingRoute: TypeAlias = int | Literal["fractional"] | Surrogates
"""A child's position; every child, in proportion to its weight; or surrogate tests."""


def check_route(feature: Tested, route: object, children: int) -> None:
    """Refuse a route that does not fit a split with so many children."""
    positions: list[object] = [] if route == "fractional" else [route]
    if isinstance(route, Surrogates):
        positions = [] if route.otherwise is None else [route.otherwise]
        for test in route.tests:
            if isinstance(test, ThresholdSurrogate):
                positions += [test.below, test.above]
            elif not isinstance(test, NominalSurrogate) or len(test.groups) != children:
                raise ValueError(
                    f"a surrogate for {feature!r} must be a ThresholdSurrogate, or a "
                    f"NominalSurrogate with {children} groups, got {test!r}"
                )
    for position in positions:
        if type(position) is not int or not 0 <= position < children:
            raise ValueError(
                f"missing values of {feature!r} must go to a child from 0 to {children - 1}, "
                f"be 'fractional', or follow Surrogates, got {position!r}"
            )
