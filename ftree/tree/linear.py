"""A sum of several columns, which a threshold can cut as it would one of them."""

import math
import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.arrays import ranges, starts_of
from ftree.conventions import Floats, Ints
from ftree.tree.schema import Feature, Schema, check_labels, check_name

Term: TypeAlias = tuple[str, float]

_AMBIGUOUS = re.compile(r'[+−·*,"]| - |^[-\s\d.]|\s$|^$')  # a name that could pass for arithmetic


def _as_terms(given: Mapping[str, float] | Iterable[Term]) -> tuple[Term, ...]:
    try:
        pairs = given.items() if hasattr(given, "items") else given
        terms = [(name, coefficient) for name, coefficient in pairs]
    except (TypeError, ValueError):
        terms = []
    if not terms:
        raise ValueError(
            "a Linear needs one or more columns with their coefficients, as in "
            f"Linear({{'debt': 1, 'income': -0.4}}), got {reprlib.repr(given)}"
        )
    for name, coefficient in terms:
        check_name("each column of a Linear", name)
        if isinstance(coefficient, bool) or not isinstance(coefficient, Real):
            raise TypeError(f"the coefficient of {name!r} must be a number, got {coefficient!r}")
        if coefficient == 0 or not math.isfinite(coefficient):
            raise ValueError(
                f"the coefficient of {name!r} must be finite and not 0, got {coefficient}; "
                "leave that column out"
            )
    check_labels("the columns of a Linear", tuple(name for name, _ in terms))
    return tuple((str(name), float(coefficient)) for name, coefficient in terms)


@attrs.frozen(repr=False)
class Linear:
    """A sum of numeric columns, each times a coefficient, as the `feature` of a `ThresholdSplit`.

    Each product is rounded to a double, and they are added from the first to the last, in `predict`
    and in every export. So the order of the terms counts, in equality too. The sum is missing where
    any of its columns is, and where infinities cancel. Dates and levels cannot be its columns.
    The search for a cut takes sums that differ only by that rounding for one value.

    Attributes:
        terms: Pairs of a column's name and its coefficient, which is finite and not 0. They may be
            given as a mapping.

    Examples:
        >>> burden = Linear({"debt": 1, "income": -0.4})
        >>> print(burden)
        debt − 0.4·income
        >>> burden.terms, burden.of({"debt": 20, "income": 30})
        ((('debt', 1.0), ('income', -0.4)), 8.0)
    """

    terms: tuple[Term, ...] = attrs.field(converter=_as_terms)

    def of(self, columns: Any) -> Any:
        """Return the sum for a mapping from names to numbers, or to arrays of doubles."""
        # Not the built-in sum, which makes up for rounding.
        total = 0.0
        for name, coefficient in self.terms:
            total = total + coefficient * columns[name]
        return total

    def __repr__(self) -> str:
        return f"Linear({dict(self.terms)!r})"

    def __str__(self) -> str:
        return " ".join(written_terms(self))


def written_terms(linear: Linear) -> list[str]:
    """Return each term as a person would write it, with its sign and its exact coefficient."""
    written: list[str] = []
    for name, coefficient in linear.terms:
        plus, minus = ("+ ", "− ") if written else ("", "−")
        factor = "" if abs(coefficient) == 1 else repr(abs(coefficient)).removesuffix(".0") + "·"
        column = f'"{name}"' if _AMBIGUOUS.search(name) else name
        written.append((plus if coefficient > 0 else minus) + factor + column)
    return written


Tested: TypeAlias = str | Linear
"""The `feature` of a question: a column's name, or a sum of columns."""


def columns_of(tested: Tested) -> tuple[str, ...]:
    """Return the names of the columns that are read to test it."""
    return (tested,) if isinstance(tested, str) else tuple(name for name, _ in tested.terms)


def feature_of(tested: Tested, schema: Schema) -> Feature:
    """Return the scale that it is on. That of a sum is a plain number's."""
    return schema.by_name[tested] if isinstance(tested, str) else Feature(str(tested))


class Terms(NamedTuple):
    """Many sums as arrays. Sum i has the terms `starts[i]:starts[i + 1]`, which may be none.

    The `columns` are positions in a schema.
    """

    starts: Ints
    columns: Ints
    coefficients: Floats

    @classmethod
    def of(cls, linears: Sequence[Linear | None], schema: Schema) -> "Terms":
        each = [linear.terms if linear else () for linear in linears]
        terms = [term for own in each for term in own]
        return cls(
            starts_of(np.fromiter(map(len, each), np.int64)),
            np.array([schema.positions[name] for name, _ in terms], np.int64),
            np.array([coefficient for _, coefficient in terms], np.float64),
        )

    @classmethod
    def joined(cls, parts: Sequence["Terms"]) -> "Terms":
        """Return the sums of one part after another."""
        return cls(
            starts_of(np.concatenate([part.sizes for part in parts])),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.coefficients for part in parts]),
        )

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def first_columns(self, otherwise: NDArray[Any]) -> NDArray[Any]:
        """Return the first column of each sum, and for one with no terms what is given."""
        (sums,) = self.sizes.nonzero()
        column = otherwise.copy()
        column[sums] = self.columns[self.starts[sums]]
        return column

    def take(self, sums: Ints) -> "Terms":
        """Return the sums at some positions. One that is negative gives a sum with no terms."""
        begins = self.starts[np.maximum(sums, 0)]
        sizes = self.starts[np.maximum(sums + 1, 0)] - begins
        kept = ranges(begins, sizes)
        return Terms(starts_of(sizes), self.columns[kept], self.coefficients[kept])
