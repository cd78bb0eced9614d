"""What the workers do: bin a partition once, and then add up its rows at the nodes of a depth."""

from functools import partial, reduce
from typing import Any, NamedTuple

import attrs
import numpy as np
import toolz
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints
from ftree.data import Members, Table
from ftree.kernels import sketches
from ftree.kernels.bins import Bins, Windows, bin_counts, find_bins, sketches_of
from ftree.kernels.sketches import Sketch
from ftree.objectives.totals import Moments, Totals
from ftree.partitioned.checksums import Checked, Checksum
from ftree.partitioned.histograms import Routes, histograms, members_at
from ftree.partitioned.survey import Encoded
from ftree.prediction.commonest import level_weights, with_commonest
from ftree.search.growth import Growth
from ftree.search.vectors import powers
from ftree.tree import Tree


class Binned(NamedTuple):
    """A partition as it is kept: a byte a value if that will do, and no `weight` if all are 1."""

    bins: NDArray[Any]
    y: NDArray[Any]
    weight: Floats | None
    checksum: Checksum

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def at(self, nodes: Ints, routes: Routes) -> tuple[Members, NDArray[np.uint16]]:
        """Return the rows at some nodes, and the bins as the kernels take them."""
        bins = self.bins.astype(np.uint16, copy=False)
        return members_at(nodes, routes, bins, self.weights), bins


def with_bins(growth: Growth, count: int, rows: Checked[Encoded]) -> Growth:
    """Find the bins that the rows would have in memory, by passes that sketch their columns."""
    counts = bin_counts(growth.nominal.tolist(), count)

    def sketch(windows: Windows) -> list[Sketch]:
        def of_part(part: Encoded) -> list[Sketch]:
            return sketches_of(part.x, part.weight, counts, windows)

        return rows.add_up(of_part, _merge_sketches, "finding bins")

    bins = find_bins(sketch, counts)
    # The last bins show which columns have missing values, which the tree keeps a note of.
    highest = np.broadcast_to(bins.high[bins.starts[1:] - 1], growth.table.x.shape)
    return attrs.evolve(growth, table=attrs.evolve(growth.table, x=highest), bins=bins)


def _merge_sketches(parts: list[list[Sketch]]) -> list[Sketch]:
    return list(map(sketches.merged, zip(*parts, strict=True)))


@attrs.frozen(eq=False)
class BinnedTable:
    """The partitions that stay on the workers. Nodes are numbered as in the routes."""

    partitions: Checked[Binned]
    first_bins: Ints
    class_offsets: Ints

    @classmethod
    def of(cls, rows: Checked[Encoded], growth: Growth) -> "BinnedTable":
        assert growth.bins is not None
        binned = rows.partitions.map(partial(_bin, growth.bins, growth.class_weights)).kept()
        return cls(Checked(binned, rows.witness), growth.bins.starts, growth.table.class_offsets)

    def histograms(self, nodes: Ints, routes: Routes, means: Floats, doing: str) -> Floats:
        """Return `[node, bin, statistic]`: class counts, or powers of numbers about `means`."""
        job = partial(_histograms, nodes, routes, means, self.first_bins, self.class_offsets)
        return self.partitions.add_up(job, partial(reduce, np.add), doing)

    def moments(self, nodes: Ints, routes: Routes, doing: str) -> Totals:
        """Return the totals of numeric targets. Taken from histograms, they would lose digits."""
        job = partial(_moments, nodes, routes)
        merge = partial(reduce, Moments.pooled_with)
        found = self.partitions.add_up(job, merge, doing)
        no_counts = np.empty((len(nodes), 0))
        return Totals(found.weight[:, 0], no_counts, found.origin + found.shift, found.squares)

    def noting_commonest(self, tree: Tree, growth: Growth) -> Tree:
        """Return a tree that knows which levels are the commonest in its branches."""
        assert growth.bins is not None
        job = partial(_level_weights, tree, growth.table, growth.bins, growth.class_weights)
        merge = partial(toolz.merge_with, sum)
        weights = self.partitions.add_up(job, merge, "counting levels")
        return with_commonest(tree, weights)


def _level_weights(
    tree: Tree, digest: Table, bins: Bins, class_weights: Floats | None, part: Binned
) -> dict[int, Floats]:
    weight = part.weights if class_weights is None else part.weights / class_weights[part.y[:, 0]]
    x = bins.high[part.bins + bins.starts[:-1]]
    return level_weights(tree, attrs.evolve(digest, x=x, y=part.y, weight=weight, counts=None))


def _bin(bins: Bins, class_weights: Floats | None, rows: Encoded) -> Binned:
    numbers = bins.ranks(rows.x).of
    weight = rows.weight if class_weights is None else rows.weight * class_weights[rows.y[:, 0]]
    narrow = numbers.astype(np.min_scalar_type(numbers.max()))
    return Binned(narrow, rows.y, None if (weight == 1).all() else weight, rows.checksum)


def _histograms(
    nodes: Ints, routes: Routes, means: Floats, first_bins: Ints, class_offsets: Ints, part: Binned
) -> Floats:
    members, bins = part.at(nodes, routes)
    y = part.y.take(members.rows, 0)
    if width := int(class_offsets[-1]):
        place = y + class_offsets[:-1].astype(np.uint16)
        amount = members.weight[:, None].repeat(y.shape[1], 1)
    else:
        amount = powers(members.weight, y - means.repeat(members.sizes, 0))
        width = amount.shape[1]
        place = np.tile(np.arange(width, dtype=np.uint16), (len(y), 1))
    return histograms(members, bins, first_bins, place, amount, width)


def _moments(nodes: Ints, routes: Routes, part: Binned) -> Moments:
    members, _ = part.at(nodes, routes)
    return Moments.of(members, part.y)
