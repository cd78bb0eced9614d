"""Choosing a depth's splits from histograms, a batch of nodes at a time."""

from collections.abc import Iterator
from itertools import takewhile

import attrs
import numpy as np

from ftree import split
from ftree.grow.loop import choose_splits
from ftree.objectives.totals import Totals
from ftree.partitioned import histograms
from ftree.partitioned.frontier import OccupiedBins, SummedFrontier, weights_of
from ftree.partitioned.histograms import Routes
from ftree.partitioned.sums import BinnedTable
from ftree.search.entries import Entries
from ftree.search.growth import Growth
from ftree.split import Stage
from ftree.split.candidates import Candidates, entries_of
from ftree.split.pipelines import stages_in

HISTOGRAM_BYTES = 2**26
"""The most that one pass adds up for a partition. A wider depth takes several passes."""

_LIMITS = split.max_depth, split.min_split, split.min_impurity, split.min_leaf


def nodes_at_once(growth: Growth) -> int:
    """Return how many nodes' histograms fit in one pass, and refuse if not even one does."""
    assert growth.bins is not None
    table = growth.table
    bins = len(growth.bins.high)
    width = int(table.class_offsets[-1]) if table.classes else 3 * table.y.shape[1]
    if not (nodes := HISTOGRAM_BYTES // (8 * bins * width)):
        raise ValueError(
            f"one node's histogram would hold {width:,} sums in each of {bins:,} bins and levels, "
            f"and the limit is {HISTOGRAM_BYTES // 8:,} sums; lower bins=, or ignore some columns"
        )
    return nodes


def root_of(growth: Growth, table: BinnedTable) -> SummedFrontier:
    routes = Routes(histograms.leaves(0, 1), np.empty(0, np.int64), depth=0)
    root = np.zeros(1, np.int64)
    if growth.table.classes:
        sums = table.histograms(root, routes, np.empty(0), "binning the rows")
        counts = sums[:, : table.first_bins[1]].sum(1)  # over the first column's bins
        totals = Totals.of_counts(counts, len(growth.table.classes[0]))
    else:
        totals = table.moments(root, routes, "binning the rows")
    assert growth.bins is not None
    return SummedFrontier(
        growth=growth,
        totals=totals,
        root_weights=totals.weight,
        bins=growth.bins,
        table=table,
        routes=routes,
    )


def choose(start: Entries, stage: Stage) -> Entries:
    """Run a stage on a batch of nodes at a time, and return the chosen splits with their bins."""
    # The leading limits need only totals, and spare the nodes that they close a histogram.
    limits = takewhile(lambda step: isinstance(step, _LIMITS), stages_in(stage))
    wanted = entries_of(split.pipeline(*limits)(Candidates(start)))
    if not len(wanted):
        return wanted
    return _joined([_pared(choose_splits(batch, stage)) for batch in _batches(wanted)])


def _batches(c: Entries) -> Iterator[Entries]:
    """Yield the entries of a batch of nodes at a time, with the bins of all their columns."""
    frontier = _frontier_of(c)
    nodes = np.unique(c.node)
    step = nodes_at_once(frontier.growth)
    for first in range(0, len(nodes), step):
        some = nodes[first : first + step]
        doing = f"depth {frontier.depth}: {first + len(some):,} of {len(nodes):,} open nodes"
        means = frontier.totals.means[some]
        sums = frontier.table.histograms(frontier.first_node + some, frontier.routes, means, doing)
        occupied = weights_of(frontier.growth, sums) > 0
        sizes = np.add.reduceat(occupied, frontier.bins.starts[:-1], axis=1, dtype=np.int64)
        bins = occupied.nonzero()[1].astype(np.uint32)
        batch = c.where((some[0] <= c.node) & (c.node <= some[-1]))
        yield _holding(batch, OccupiedBins(batch.entry, sizes.ravel(), bins, sums[occupied]))


def _holding(c: Entries, occupied: OccupiedBins) -> Entries:
    frontier = attrs.evolve(_frontier_of(c), occupied=occupied)
    return attrs.evolve(c, frontier=frontier, narrowings=())


def _frontier_of(c: Entries) -> SummedFrontier:
    assert isinstance(c.frontier, SummedFrontier)
    return c.frontier


def _pared(chosen: Entries) -> Entries:
    """Let go of the bins of the columns that lost."""
    return _holding(chosen, _occupied(chosen).of_entries(chosen.entry))


def _occupied(c: Entries) -> OccupiedBins:
    occupied = _frontier_of(c).occupied
    assert occupied is not None
    return occupied


def _joined(batches: list[Entries]) -> Entries:
    fields = zip(*map(_occupied, batches), strict=True)
    return _holding(Entries.concatenate(batches), OccupiedBins._make(map(np.concatenate, fields)))
