"""A depth of the tree as the client sees it: with no rows, but only cells that the workers counted.

The stages search those as they search any others, and cannot tell the difference.
"""

from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from ftree.arrays import ranges, starts_of
from ftree.conventions import Floats, Ints, name_of
from ftree.data import Members, RowFunction
from ftree.grow.descent import children_of, decisions
from ftree.kernels import branches
from ftree.kernels.bins import Bins
from ftree.kernels.branches import CUT, KIND, MISSING, THRESHOLD
from ftree.kernels.cells import Cells, Statistics
from ftree.kernels.jit import U1
from ftree.kernels.members import Weighing
from ftree.objectives.totals import Totals
from ftree.partitioned import histograms
from ftree.partitioned.histograms import Routes
from ftree.partitioned.sums import BinnedTable
from ftree.search import vectors
from ftree.search.entries import Entries
from ftree.search.frontier import Frontier
from ftree.search.growth import Growth, Source

_NOBODY = Members(np.empty(0, np.uint32), np.empty(0), np.zeros(1, np.int64))


class OccupiedBins(NamedTuple):
    """The bins that have rows, for one `entry` after another.

    The i-th entry has `sizes[i]` of them. Each is the number of a `bin`, with its `sums`.
    """

    entry: Ints
    sizes: Ints
    bin: U1
    sums: Floats

    def of_entries(self, entry: Ints) -> "OccupiedBins":
        places = self.entry.searchsorted(entry)
        kept = ranges(starts_of(self.sizes)[places], self.sizes[places])
        return OccupiedBins(entry, self.sizes[places], self.bin[kept], self.sums[kept])


def cannot_run(who: object, remedy: str) -> ValueError:
    return ValueError(
        f"{who if isinstance(who, str) else name_of(who)} needs the rows, but a Dask frame with "
        f"bins= is fitted from sums alone; {remedy}, or collect a sample with .compute()"
    )


def weights_of(growth: Growth, sums: Floats) -> Floats:
    """Return the rows' weight, from the first target's class counts or its sum of 0th powers."""
    classes = growth.table.classes
    return np.asarray(sums[..., : len(classes[0]) if classes else 1].sum(-1))


@attrs.frozen(eq=False, slots=False, kw_only=True)
class SummedFrontier(Frontier):
    """A depth's nodes, with the `routes` to them, and the `occupied` bins of some entries."""

    bins: Bins
    table: BinnedTable
    routes: Routes
    occupied: OccupiedBins | None = None
    slots: Members = _NOBODY
    weighing: Weighing = Weighing()  # noqa: RUF009

    @property
    def first_node(self) -> int:
        """The number of its first node among the routes."""
        return len(self.routes.tests) - len(self.open)

    def require_rows(self, who: object) -> None:
        raise cannot_run(who, "do without it")

    def vectors(self, function: RowFunction) -> Floats:
        raise cannot_run(function, "do without it")

    def statistics(self, source: Source | None = None) -> Statistics:
        if source not in (None, "target"):
            self.require_rows("a criterion with statistics of its own")
        return self._all_cells.stats

    def cells(self, entry: Ints, source: Source | None) -> Cells:
        self.statistics(source)
        assert self.occupied is not None
        return self._all_cells.take(self.occupied.entry.searchsorted(entry))

    @cached_property
    def _all_cells(self) -> Cells:
        """The bins are in order already, and no two have the same value."""
        assert self.occupied is not None
        growth = self.growth
        entry, sizes, bins, sums = self.occupied
        begin, end = starts_of(sizes)[:-1], sizes.cumsum()
        known = end - np.isnan(self.bins.high[bins[end - 1]])
        return Cells(
            keys=np.arange(1, 2 * len(bins), 2, dtype=np.uint32),
            spans=np.column_stack([begin, known, end]),
            column=self.entries.column[entry],
            stats=vectors.of_sums(growth.table, weights_of(growth, sums), sums),
            rows=_NOBODY.rows,
            counted=bins,
            ranks=self.bins.as_ranks(np.empty((0, 0), np.uint32)),
            x=growth.table.x,
        )

    def descend(self, chosen: Entries) -> "SummedFrontier":
        """Add some splits to the routes, and return their children."""
        growth = self.growth
        cells = chosen.cells()
        children = children_of(chosen)
        count = int(children[-1])
        placed = _place(chosen, cells)
        routes = self._extended(chosen, cells, children, placed)
        if growth.table.classes:
            counts = np.zeros((count, cells.stats.width))
            child = starts_of(chosen.branches)[placed.split] + placed.branch
            np.add.at(counts, child, cells.stats.amounts[placed.cell])
            totals = Totals.of_counts(counts, len(growth.table.classes[0]))
        else:
            numbers = len(self.routes.tests) + np.arange(count)
            totals = self.table.moments(numbers, routes, f"depth {routes.depth}: the nodes' means")
        made = decisions(chosen, cells, children, surrogates=[])
        return attrs.evolve(
            self, routes=routes, totals=totals, depth=self.depth + 1, above=made, occupied=None
        )

    def _extended(self, chosen: Entries, cells: Cells, children: Ints, placed: "_Placed") -> Routes:
        """Return the routes with the chosen splits in place, and their children as new leaves."""
        old, bins = self.routes, self.bins
        first_bin, sizes = bins.starts[chosen.column], np.diff(bins.starts)[chosen.column]
        is_cut = chosen.tests[:, KIND] == THRESHOLD
        last_left = cells.counted[cells.spans[:, 0] + np.where(is_cut, chosen.tests[:, CUT] - 1, 0)]
        lookups = starts_of(np.where(is_cut, 0, sizes))
        looked_up = ~is_cut[placed.split]
        branch = np.zeros(lookups[-1], np.int64)
        own_bin = cells.counted[placed.cell] - first_bin[placed.split]
        branch[(lookups[placed.split] + own_bin)[looked_up]] = placed.branch[looked_up]

        tests = np.concatenate([old.tests, histograms.leaves(len(old.tests), children[-1])])
        at = self.first_node + chosen.node
        tests[at, histograms.COLUMN] = chosen.column
        tests[at, histograms.ELDEST] = len(old.tests) + children[chosen.node]
        tests[at, histograms.LAST_LEFT] = last_left - first_bin
        has_missing = np.isnan(bins.high[first_bin + sizes - 1])
        tests[at, histograms.MISSING_BIN] = np.where(has_missing, sizes - 1, histograms.NONE)
        tests[at, histograms.MISSING_BRANCH] = chosen.tests[:, MISSING]
        tests[at, histograms.LOOKUP] = np.where(
            is_cut, histograms.NONE, len(old.branches) + lookups[:-1]
        )
        return Routes(tests, np.append(old.branches, branch), old.depth + 1)


class _Placed(NamedTuple):
    """Some splits' cells, each with its split and its branch."""

    cell: Ints
    split: Ints
    branch: Ints


def _place(chosen: Entries, cells: Cells) -> _Placed:
    begin, _, end = cells.spans.T
    branch = branches.branches_of_cells(cells, chosen.tests, chosen.pool)
    return _Placed(ranges(begin, end - begin), np.arange(len(chosen)).repeat(end - begin), branch)
