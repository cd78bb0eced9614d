"""A table as the search for optimal trees sees it: distinct rows, sorted, with whole weights."""

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.arrays import number_rows
from ftree.conventions import Floats, Ints, Mask, read_only
from ftree.optimal_search import depth_two
from ftree.optimal_search.depth_two import Views

_BITS = 58  # of the total weight, which leaves room in 64 to add up a few costs
_COLUMN_SHIFT = 34  # in a split's rank, above the bits of its cut and of its twin


def column_of(rank: Any) -> Any:
    return rank >> _COLUMN_SHIFT


@attrs.frozen(eq=False)
class DistinctRows:
    """The distinct rows of a table, and the cost of a tree on them.

    `source` is each row's position in the table. A weight of 1 there is 2**`shift` here.
    Costs within `noise` of each other differ only by rounding. The `price` of a leaf is always
    more than that, so that of two equally good trees the smaller costs less. The rows are
    `separable` if no two differ in their class alone.
    """

    source: Ints
    labels: Ints
    weight: Ints
    lightest: int
    shift: int
    noise: int
    price: int
    separable: bool


@attrs.frozen(eq=False, slots=False)
class Subset:
    """Some of the distinct rows, in rising order, and the views of a set that includes them."""

    table: DistinctRows
    members: Ints
    wider: Views

    @cached_property
    def digest(self) -> bytes:
        """A short name for this set of rows."""
        return hashlib.blake2b(self.members.data, digest_size=16).digest()

    @cached_property
    def _by_label(self) -> Ints:
        labels = self.table.labels[self.members]
        counts = np.zeros(labels.max() + 1, np.int64)
        np.add.at(counts, labels, self.table.weight[self.members])
        return counts

    @cached_property
    def counts(self) -> list[int]:
        """The weight of each class that is present, the commonest first."""
        return sorted(filter(None, self._by_label.tolist()), reverse=True)

    @cached_property
    def buckets(self) -> NDArray[np.uint32]:
        """For each member, twice the position of its class in `counts`."""
        place = (-self._by_label).argsort().argsort()
        buckets = np.empty(len(self.table.weight), np.uint32)
        buckets[self.members] = 2 * place[self.table.labels[self.members]]
        return buckets

    @property
    def leaf_cost(self) -> int:
        return self.table.price + sum(self.counts[1:])

    @cached_property
    def views(self) -> Views:
        """The views that can split these rows."""
        wider = self.wider
        inside = np.zeros(len(self.table.weight), np.uint32)
        inside[self.members] = 1
        rows, codes = np.empty((2, len(wider.rows), len(self.members)), np.uint32)
        kept = np.empty(len(rows), np.int64)
        count = depth_two.narrow(wider, inside, rows, codes, kept)
        kept = kept[:count]
        return _frozen_views(rows[:count], codes[:count], wider.nominal[kept], wider.ranks[kept])

    @cached_property
    def stump_errors(self) -> Ints:
        """The errors of the best stump in each view."""
        errors = np.full(len(self.views.rows), sum(self.counts))
        depth_two.stump_errors(
            self.views, self.buckets, self.table.weight, len(self.counts), errors
        )
        return errors

    def divide(self, left: Mask) -> tuple["Subset", "Subset"]:
        """Return the members that a mask marks, and the others."""
        return (
            Subset(self.table, self.members[left], self.views),
            Subset(self.table, self.members[~left], self.views),
        )

    def split(self, view: int, cut: int) -> tuple["Subset", "Subset"]:
        """Return the rows that a cut sends left, and the others."""
        rows, codes, nominal, _ = self.views
        left = np.empty(len(self.table.weight), np.bool_)
        left[rows[view]] = depth_two.goes_left(codes[view], cut, nominal[view])
        return self.divide(left[self.members])

    def cuts(self, view: int, weight: Ints) -> tuple[Ints, Ints]:
        """Return a view's cuts, and how much of `weight[row]` each sends left."""
        codes = self.views.codes[view]
        ends = np.append(np.flatnonzero(codes[1:] != codes[:-1]), len(codes) - 1)
        left = weight[self.views.rows[view]].cumsum()[ends]
        cuts = codes[ends].astype(np.int64)
        missing = 0
        if cuts[0] == depth_two.ALWAYS_LEFT:
            missing = left[0]
            cuts, left = cuts[1:], left[1:]
        if self.views.nominal[view]:
            return cuts, np.diff(left, prepend=missing) + missing
        return cuts[:-1], left[:-1]


def prepare(
    x: Floats, nominal: Sequence[bool], labels: Ints, weight: Floats, leaf_cost: float
) -> Subset:
    """Return all the rows, with equal ones merged."""
    shift = _BITS - math.frexp(weight.sum())[1]
    scaled = np.ldexp(weight, shift)
    whole = np.rint(scaled).astype(np.int64).clip(1)
    noise = 256 + int(np.count_nonzero(scaled % 1))
    price = round(math.ldexp(min(leaf_cost, weight.sum()), shift)) + 4 * noise

    pattern = number_rows(x.T, len(x))
    distinct = number_rows([pattern, labels], len(x))
    _, source = np.unique(distinct, return_index=True)
    merged = np.zeros(len(source), np.int64)
    np.add.at(merged, distinct, whole)
    lightest = int(merged.min())
    separable = len(source) == int(pattern.max()) + 1
    table = DistinctRows(source, labels[source], merged, lightest, shift, noise, price, separable)
    return Subset(table, np.arange(len(source)), _views(x, nominal, source))


def _views(x: Floats, nominal: Sequence[bool], source: Ints) -> Views:
    views = []
    for column, is_nominal in enumerate(nominal):
        values = x[source, column]
        rows = values.argsort().astype(np.uint32)
        distinct, counts = np.unique(values, return_counts=True)  # all NaNs are one, and last
        codes = np.arange(1, len(distinct) + 1, dtype=np.uint32).repeat(counts)
        # Two levels can be split in one way, as two numbers can, and that scan is quicker.
        by_level = int(is_nominal and np.count_nonzero(~np.isnan(distinct)) > 2)
        views.append((rows, codes, by_level, column << _COLUMN_SHIFT))
        if missing := np.count_nonzero(np.isnan(values)):
            rows, codes = np.roll(rows, missing), np.roll(codes, missing)
            codes[:missing] = depth_two.ALWAYS_LEFT
            views.append((rows, codes, by_level, column << _COLUMN_SHIFT | 1))
    return _frozen_views(*map(np.array, zip(*views, strict=True)))


def _frozen_views(*fields: NDArray[Any]) -> Views:
    """The kernels take the fields of a tuple only if they are read-only."""
    return Views(*map(read_only, fields))
