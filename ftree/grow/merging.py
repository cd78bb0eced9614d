"""Letting rows that are equal in every column and in their class share one slot."""

import math
from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from ftree.arrays import ranges, starts_of, sums_by
from ftree.conventions import Floats, Ints
from ftree.kernels.jit import U1
from ftree.kernels.members import Members
from ftree.kernels.ranking import number_equal_rows
from ftree.objectives.summaries import closed_form
from ftree.search.growth import Growth

FEWEST_ROWS = 1000
_MOST_DISTINCT = 2 / 3  # of the rows
_MOST_POSSIBLE = 1000  # rows for each real one, beyond which few will be equal


@attrs.frozen(eq=False, slots=False)
class EqualRows:
    """Each row's `number` among the distinct rows, and the `first` row that has each number."""

    number: U1
    first: U1

    def merged(self, weight: Floats) -> Floats:
        return sums_by(self._wide_number, weight, len(self.first))

    def unmerged(self, slots: Members, root: Ints, weights: Sequence[Floats]) -> Members:
        """Return the rows that some slots stand for, given the rows' weights at each `root`."""
        by_number, starts = self._copies
        number = self._wide_number[slots.rows]
        sizes = np.diff(starts)[number]
        rows = by_number[ranges(starts[number], sizes)]
        node = slots.owners.repeat(sizes)
        node, rows = np.divmod(np.sort(node * len(self.number) + rows), len(self.number))
        by_root = np.split(rows, root[node].searchsorted(np.arange(1, len(weights))))
        weight = np.concatenate([own[some] for own, some in zip(weights, by_root, strict=True)])
        sizes = np.bincount(node[weight > 0], minlength=len(root))
        return Members(rows[weight > 0].astype(np.uint32), weight[weight > 0], starts_of(sizes))

    @cached_property
    def _wide_number(self) -> Ints:
        return self.number.astype(np.int64)

    @cached_property
    def _copies(self) -> tuple[Ints, Ints]:
        return self.number.argsort(), starts_of(np.bincount(self._wide_number))


def find_equal_rows(growth: Growth) -> EqualRows | None:
    """Return them if they are many, and if equal rows are sure to stay together."""
    table = growth.table
    needs_only_counts = (
        len(table.classes) == 1
        and closed_form(growth.objective) is not None
        and growth.statistics is None
        and growth.directions is None
    )
    if not needs_only_counts or len(table) < FEWEST_ROWS or len(growth.unranked):
        return None
    ranks = growth.ranks
    # A sum of columns is missing also where infinities cancel.
    shares_rows = growth.missing == "fractional" and not np.isfinite(ranks.values).all()
    possible = np.log(np.diff(ranks.starts)).sum() + math.log(len(table.classes[0]))
    if (
        shares_rows
        or growth.missing == "surrogate"
        or possible > math.log(_MOST_POSSIBLE * len(table))
    ):
        return None
    found = number_equal_rows(ranks, table.y[:, 0], int(_MOST_DISTINCT * len(table)))
    return None if found is None else EqualRows(*found)
