"""A table as the search for optimal trees sees it: distinct rows, sorted, with whole weights."""

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, Mask
from ftree.optimal_search import depth_two

Unsigned: TypeAlias = NDArray[np.uint32]

_BITS = 58  # of the total weight, which leaves room in 64 to add up a few costs


class Views(NamedTuple):
    """Rows sorted by each column, as `depth_two` describes.

    A column with missing values has two views: one sends them right, and its twin sends them
    left. A split's rank, which settles ties, is `ranks[view] + 2 * cut`.
    """

    rows: Unsigned
    keys: Unsigned
    nominal: Ints
    ranks: Ints


def column_of(rank: Any) -> Any:
    return rank >> 34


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
    def slots(self) -> Unsigned:
        """For each member, twice the position of its class in `counts`."""
        place = (-self._by_label).argsort().argsort()
        slots = np.empty(len(self.table.weight), np.uint32)
        slots[self.members] = 2 * place[self.table.labels[self.members]]
        return slots

    @property
    def leaf_cost(self) -> int:
        return self.table.price + sum(self.counts[1:])

    @cached_property
    def views(self) -> Views:
        """The views that can split these rows."""
        wider = self.wider
        inside = np.zeros(len(self.table.weight), np.uint32)
        inside[self.members] = 1
        rows, keys = np.empty((2, len(wider.rows), len(self.members)), np.uint32)
        kept = np.empty(len(rows), np.int64)
        count = depth_two.narrow(wider.rows, wider.keys, wider.ranks & 1, inside, rows, keys, kept)
        kept = kept[:count]
        return Views(rows[:count], keys[:count], wider.nominal[kept], wider.ranks[kept])

    @cached_property
    def stump_errors(self) -> Ints:
        """The errors of the best stump in each view."""
        errors = np.full(len(self.views.rows), sum(self.counts))
        depth_two.stump_errors(
            self.views.rows,
            self.views.keys,
            self.views.nominal,
            self.slots,
            self.table.weight,
            len(self.counts),
            errors,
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
        rows, keys, nominal, _ = self.views
        left = np.empty(len(self.table.weight), np.bool_)
        left[rows[view]] = depth_two.goes_left(keys[view], cut, nominal[view])
        return self.divide(left[self.members])

    def cuts(self, view: int, weight: Ints) -> tuple[Ints, Ints]:
        """Return a view's cuts, and how much of `weight[row]` each sends left."""
        keys = self.views.keys[view]
        ends = np.append(np.flatnonzero(keys[1:] != keys[:-1]), len(keys) - 1)
        left = weight[self.views.rows[view]].cumsum()[ends]
        start = int(keys[0] == depth_two.ALWAYS_LEFT)
        if self.views.nominal[view]:
            left = np.diff(left, prepend=0) + start * left[0]
            return keys[ends[start:]].astype(np.int64), left[start:]
        return keys[ends[start:-1]].astype(np.int64), left[start:-1]


def prepare(
    x: Floats, nominal: Sequence[bool], labels: Ints, weight: Floats, leaf_cost: float
) -> Subset:
    """Return all the rows, with equal ones merged."""
    shift = _BITS - math.frexp(weight.sum())[1]
    scaled = np.ldexp(weight, shift)
    whole = np.rint(scaled).astype(np.int64).clip(1)
    noise = 256 + int(np.count_nonzero(scaled % 1))
    price = round(math.ldexp(min(leaf_cost, weight.sum()), shift)) + 4 * noise

    group = np.zeros(len(labels), np.int64)
    for column in x.T:
        if group.max() + 1 == len(group):
            break
        values, key = np.unique(column, return_inverse=True)
        group = np.unique(group * len(values) + key, return_inverse=True)[1]
    patterns, group = int(group.max()) + 1, group * (labels.max() + 1) + labels
    _, source, group = np.unique(group, return_index=True, return_inverse=True)
    merged = np.zeros(len(source), np.int64)
    np.add.at(merged, group, whole)
    lightest, separable = int(merged.min()), len(source) == patterns
    table = DistinctRows(source, labels[source], merged, lightest, shift, noise, price, separable)
    return Subset(table, np.arange(len(source)), _views(x, nominal, source))


def _views(x: Floats, nominal: Sequence[bool], source: Ints) -> Views:
    most = len(nominal) + sum(bool(np.isnan(column).any()) for column in x.T)
    rows, keys = np.empty((2, most, len(source)), np.uint32)
    views = Views(rows, keys, np.empty(most, np.int64), np.empty(most, np.int64))
    view = 0
    for column, is_nominal in enumerate(nominal):
        values = x[source, column]
        order = values.argsort()
        known = len(values) - int(np.isnan(values).sum())
        values = values[order]
        key = np.append(True, (values[1:] != values[:-1]) & ~np.isnan(values[:-1])).cumsum()
        # Two levels can be split in one way, as two numbers can, and that scan is quicker.
        is_nominal = is_nominal and key[known - 1] > 2
        for twin in range(1 + (known < len(values))):
            if twin:
                key[known:] = depth_two.ALWAYS_LEFT
            rows[view], keys[view] = np.roll(order, -known * twin), np.roll(key, -known * twin)
            views.nominal[view], views.ranks[view] = is_nominal, column << 34 | twin
            view += 1
    return views
