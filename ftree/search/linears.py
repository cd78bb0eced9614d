"""The sums of columns that stages have added at one depth.

The k-th sum of every node is one more column, which follows the table's own and has its values by
slot. So the searches need not know of sums.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ftree.arrays import ranges, starts_of
from ftree.conventions import Floats, Ints
from ftree.kernels.linears import values_by_slot
from ftree.kernels.members import Members
from ftree.search.growth import Growth
from ftree.tree import Schema
from ftree.tree.linear import Terms

_ROUNDING = np.finfo(np.float64).eps / 2  # the most that one rounding changes a number, relatively


class Linears(NamedTuple):
    """Node i has the sums `starts[i]:starts[i + 1]` of the `terms`, as columns from `first` on."""

    first: int
    starts: Ints
    terms: Terms

    @classmethod
    def none(cls, schema: Schema, nodes: int) -> "Linears":
        return cls(len(schema.features), np.zeros(nodes + 1, np.int64), Terms.of([], schema))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def extended(self, node: Ints, terms: Terms) -> tuple["Linears", Ints]:
        """Return them with more sums, whose `node` must rise, and the column that each becomes."""
        had = self.sizes
        more = np.bincount(node, minlength=len(had))
        if self.starts[-1]:
            owner = np.append(np.arange(len(had)).repeat(had), node)
            terms = Terms.joined([self.terms, terms]).take(owner.argsort(kind="stable"))
        return Linears(self.first, starts_of(had + more), terms), ranges(self.first + had, more)

    def terms_of(self, node: Ints, column: Ints) -> Terms:
        """Return the terms of some entries. A column of the table has none."""
        place = column - self.first
        return self.terms.take(np.where(place < 0, -1, self.starts[node] + place))

    def values(self, x: Floats, members: Members, node: Ints, column: Ints) -> Floats:
        """Return `[slot, column - first]`, set only for these entries, which must be sums."""
        return values_by_slot(x, members, node, column - self.first, self.terms_of(node, column))

    def errors(self, x: Floats, members: Members, node: Ints, column: Ints) -> Floats:
        """Return, laid out as the `values`, the most that rounding can have moved each."""
        terms = self.terms_of(node, column)
        # A term's cell, coefficient and product are rounded, and so is each addition.
        roundings = (terms.sizes + 2).repeat(terms.sizes)
        terms = terms._replace(coefficients=np.abs(terms.coefficients) * _ROUNDING * roundings)
        return values_by_slot(np.abs(x), members, node, column - self.first, terms)


def checked_terms(
    growth: Growth, node: Ints, columns: ArrayLike, coefficients: ArrayLike
) -> tuple[Ints, Terms]:
    """Return by rising node the sums that have a coefficient other than 0, without those of 0."""
    position, factor = np.asarray(columns), np.asarray(coefficients, np.float64)
    is_whole = position.dtype.kind in "iu" or not position.size
    if not is_whole or factor.shape != position.shape or factor.shape[:-1] != node.shape:
        raise ValueError(
            f"with_combinations needs whole columns and their coefficients as [sum, term], for "
            f"each of the {len(node)} nodes given, got {position.dtype} of shape {position.shape} "
            f"and shape {factor.shape}"
        )
    if not np.isfinite(factor).all():
        raise ValueError("with_combinations needs finite coefficients; give 0 to leave a term out")
    order = node.argsort(kind="stable")
    position, factor = position.astype(np.int64).take(order, 0), factor.take(order, 0)
    used = factor != 0
    sizes = np.count_nonzero(used, axis=1)
    terms = Terms(starts_of(sizes[sizes > 0]), position[used], factor[used])
    _check_columns(growth, terms)
    return node[order][sizes > 0], terms


def _check_columns(growth: Growth, terms: Terms) -> None:
    names = growth.names
    if len(wrong := terms.columns[~np.isin(terms.columns, growth.combinable)]):
        raise ValueError(
            f"with_combinations got the column {wrong[0]}, which is no feature of numbers; "
            "choose among c.combinable"
        )
    pairs = np.arange(len(terms.sizes)).repeat(terms.sizes) * len(names) + terms.columns
    pairs.sort(kind="stable")  # which is quick, as they are nearly in order
    if len(twice := pairs[1:][pairs[1:] == pairs[:-1]]):
        raise ValueError(
            f"with_combinations got {names[twice[0] % len(names)]!r} twice in one sum; "
            "add up its coefficients"
        )
    directions = growth.directions
    if directions is not None and len(bound := terms.columns[directions[terms.columns] != 0]):
        raise ValueError(
            f"monotonic cannot keep an order along {names[bound[0]]!r}, which a stage adds to "
            "other columns; leave it out of one of the two"
        )
