"""What the workers do: bin a partition once, and then add up its rows at the nodes of a depth."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np
import toolz
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints
from ftree.data import Members, Table
from ftree.kernels import sketches
from ftree.kernels.bins import Bins, Windows, sketches_of
from ftree.kernels.sketches import Sketch
from ftree.objectives.totals import Moments, Totals
from ftree.partitioned.checksums import Checksum, Witness, rows_changed
from ftree.partitioned.histograms import Routes, histograms, members_at
from ftree.partitioned.passes import Partitions
from ftree.partitioned.survey import Encoded
from ftree.prediction.commonest import level_weights, with_commonest
from ftree.search.growth import Growth
from ftree.search.vectors import powers
from ftree.tree import Tree

Result = TypeVar("Result")


class Binned(NamedTuple):
    """A partition as it is kept: a byte a cell if that will do, and no `weight` if all are 1."""

    bins: NDArray[Any]
    y: NDArray[Any]
    weight: Floats | None
    checksum: Checksum

    def at(self, nodes: Ints, routes: Routes) -> tuple[Members, NDArray[np.uint16]]:
        """Return the rows at some nodes, and the bins as the kernels take them."""
        bins = self.bins.astype(np.uint16, copy=False)
        weight = np.ones(len(bins)) if self.weight is None else self.weight
        return members_at(nodes, routes, bins, weight), bins


Rows = TypeVar("Rows", Encoded, Binned)


def _add_up(
    partitions: Partitions[Rows],
    witness: Witness,
    job: Callable[[Rows], Result],
    merge: Callable[[list[Result]], Result],
    doing: str,
) -> Result:
    """Make a pass, and refuse its result unless it saw the rows that the others did."""

    def merge_both(parts: list[tuple[Result, Checksum]]) -> tuple[Result, Checksum]:
        results, checksums = zip(*parts, strict=True)
        return merge(list(results)), Checksum.total(checksums)

    found = partitions.map(lambda part: (job(part), part.checksum)).reduce(merge_both, doing)
    if found is None:  # the survey has seen rows
        raise rows_changed()
    result, checksum = found
    witness.check(checksum)
    return result


def sketch(
    partitions: Partitions[Encoded], witness: Witness, counts: Ints, windows: Windows
) -> list[Sketch]:
    def sketch_one(rows: Encoded) -> list[Sketch]:
        return sketches_of(rows.x, rows.weight, counts, windows)

    return _add_up(partitions, witness, sketch_one, _merge_sketches, "finding bins")


def _merge_sketches(parts: list[list[Sketch]]) -> list[Sketch]:
    return list(map(sketches.merged, zip(*parts, strict=True)))


@attrs.frozen(eq=False)
class BinnedTable:
    """The partitions that stay on the workers. Nodes are numbered as in the routes."""

    partitions: Partitions[Binned]
    witness: Witness
    first_bins: Ints
    class_offsets: Ints

    @classmethod
    def of(cls, partitions: Partitions[Encoded], witness: Witness, growth: Growth) -> "BinnedTable":
        assert growth.bins is not None
        binned = partitions.map(partial(_bin, growth.bins, growth.class_weights)).kept()
        return cls(binned, witness, growth.bins.starts, growth.table.class_offsets)

    def histograms(self, nodes: Ints, routes: Routes, means: Floats, doing: str) -> Floats:
        """Return `[node, bin, statistic]`: class counts, or powers of numbers about `means`."""
        job = partial(_histograms, nodes, routes, means, self.first_bins, self.class_offsets)
        return _add_up(self.partitions, self.witness, job, partial(reduce, np.add), doing)

    def moments(self, nodes: Ints, routes: Routes, doing: str) -> Totals:
        """Return the totals of numeric targets. Taken from histograms, they would lose digits."""
        job, merge = partial(_moments, nodes, routes), partial(reduce, Moments.pooled_with)
        found = _add_up(self.partitions, self.witness, job, merge, doing)
        no_counts = np.empty((len(nodes), 0))
        return Totals(found.weight[:, 0], no_counts, found.origin + found.shift, found.squares)

    def noting_commonest(self, tree: Tree, growth: Growth) -> Tree:
        """Return a tree that knows which levels are the commonest in its branches."""
        assert growth.bins is not None
        job = partial(_level_weights, tree, growth.table, growth.bins, growth.class_weights)
        merge = partial(toolz.merge_with, sum)
        weights = _add_up(self.partitions, self.witness, job, merge, "counting levels")
        return with_commonest(tree, weights)


def _level_weights(
    tree: Tree, digest: Table, bins: Bins, class_weights: Floats | None, part: Binned
) -> dict[int, Floats]:
    weight = np.ones(len(part.y)) if part.weight is None else part.weight
    weight = weight if class_weights is None else weight / class_weights[part.y[:, 0]]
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
