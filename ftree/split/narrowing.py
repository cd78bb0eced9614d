"""Stages that narrow the search to come: to some columns, or to some cuts."""

import math
from numbers import Integral
from typing import Any

import attrs
import numpy as np

from ftree.arrays import places_in
from ftree.conventions import TIE, Floats, Ints, Mask, PrintsAsCode, Range, check_choice
from ftree.kernels import fewer_cuts
from ftree.kernels.cells import Cells
from ftree.kernels.draws import mix, uniform
from ftree.kernels.jit import U1
from ftree.kernels.lanes import count_cuts
from ftree.search.frontier import FEW_COLUMNS
from ftree.search.scoring import least_weight
from ftree.split.candidates import Candidates
from ftree.tree.schema import check_name, plain

BINS = Range(2, 2**31, whole=True)
_SEED = Range(0, whole=True)


def refuse_if_late(stage: object, c: Candidates) -> None:
    """Refuse to narrow a search that has already been made."""
    if c.proposed.any():
        raise ValueError(
            f"{stage} comes after the search on {c.feature[c.proposed][0]!r} that it should "
            "limit; move it earlier in the pipeline"
        )


def divisible(c: Candidates) -> Mask:
    """Mark the entries whose column may yet yield a split."""
    cells = c.narrowed(c.cells())
    least = least_weight(np.where(c.levels <= 2, c.min_weight, 0))  # more can pool in any order
    partly_missing = (cells.spans[:, 0] < cells.spans[:, 1]) & cells.lacking
    by_missing = partly_missing & (c.frontier.growth.missing == "best_side")
    return np.asarray((count_cuts(cells, least) > 0) | by_missing)


def _draw(c: Candidates, seed: int, stream: int) -> Floats:
    """Return a number in [0, 1) for each entry, whichever other entries are still there.

    Each stage has a `stream` of its own, so that two with one seed are independent.
    """
    if (seeds := c.frontier.seeds) is not None:
        own = mix(seeds, (2 + stream) << 8 ^ seed % 2**31 << 32)
        return uniform(mix(own[c.node], c.column))
    generator = np.random.default_rng([stream, c.frontier.depth, seed])
    width = len(c.frontier.growth.nominal)
    return generator.random(len(c.frontier.open) * width).take(c.node * width + c.column)


def check_sample_size(name: str, size: Any) -> None:
    if isinstance(size, str):
        check_choice(f"{name}, unless a number,", size, ("sqrt", "log2"))
    elif isinstance(size, Integral):
        Range(1, whole=True).check(name, size)
    else:
        Range(0, 1, open_low=True).check(f"{name}, unless a count,", size)


def sample_size(size: int | float | str, columns: int) -> int:
    """Return the number of columns that a count, a share, "sqrt" or "log2" stands for."""
    if isinstance(size, str):
        return max(1, int(getattr(math, size)(columns)))
    return max(1, int(size if isinstance(size, Integral) else size * columns * (1 + TIE)))


def count_or_share(size: object) -> tuple[object, bool]:
    """Return a key for comparing sizes, under which 1 (one column) is not 1.0 (all of them)."""
    return size, isinstance(size, Integral)


@attrs.frozen(repr=False)
class sample_columns(PrintsAsCode):
    """Keep a random sample of each node's columns, as a random forest does.

    Columns that cannot split the node are not drawn.

    Args:
        size: A count, a share such as 0.5, or "sqrt" or "log2" of the table's number of columns.
        seed: Decides which columns are drawn.
    """

    size: int | float | str = attrs.field(eq=count_or_share)
    seed: int = attrs.field(default=0, validator=_SEED)

    def __attrs_post_init__(self) -> None:
        check_sample_size("sample_columns: size", self.size)

    def __call__(self, c: Candidates) -> Candidates:
        refuse_if_late(self, c)
        width = len(c.frontier.growth.nominal)
        count, chance = sample_size(self.size, width), _draw(c, self.seed, stream=0)
        if count > FEW_COLUMNS * width:
            able = divisible(c)
        else:
            c, chance, able = _sort_luckiest(c, chance, count)
        (kept,) = able.nonzero()
        return c.take(kept[_places(c.node[kept], chance[kept]) < count])


def _places(node: Ints, chance: Floats) -> Ints:
    """Return each entry's place among its node's, from the lowest chance up."""
    return places_in(node, np.lexsort((chance, node)))


def _sort_luckiest(c: Candidates, chance: Floats, count: int) -> tuple[Candidates, Floats, Mask]:
    """Sort each node's entries, lowest chance first, until `count` of them prove divisible.

    Return those entries, their chances, and which of them are divisible.
    """
    sizes = np.diff(c.node.searchsorted(np.arange(len(c.frontier.open) + 1)))
    wanted = np.full(len(sizes), count)
    while True:
        (likely,) = (chance < ((1.3 * wanted + 10) / np.maximum(sizes, 1)).repeat(sizes)).nonzero()
        node = c.node[likely]
        picked = likely[_places(node, chance[likely]) < wanted[node]]
        some = c.take(picked)
        able = divisible(some)
        short = (np.bincount(some.node, able, len(sizes)) < count) & (wanted < sizes)
        if not short.any():
            return some, chance[picked], able
        wanted[short] *= 3


@attrs.frozen(repr=False)
class force_column(PrintsAsCode):
    """Allow only one column at one node, which becomes a leaf if that column cannot split it.

    Args:
        feature: The column's name.
        path: The node's path, as `ftree.walk` gives it; by default the root's.
    """

    feature: str
    path: tuple[int, ...] = attrs.field(default=(), converter=plain)

    def __attrs_post_init__(self) -> None:
        check_name("force_column: feature", self.feature)
        if not isinstance(self.path, tuple):
            raise TypeError(f"force_column: path must be a tuple such as (0, 1), got {self.path!r}")
        for position in self.path:
            Range(0, whole=True).check("force_column: each step of path", position)

    def __call__(self, c: Candidates) -> Candidates:
        refuse_if_late(self, c)
        if self.feature not in (names := c.frontier.growth.names.tolist()):
            raise ValueError(f"{self} names no feature; the features are {names}")
        return c.where(~c.at(self.path) | (c.feature == self.feature))


@attrs.frozen(repr=False)
class quantile_cuts(PrintsAsCode):
    """Allow only the thresholds nearest to the edges of equally heavy bins of each node's rows.

    Args:
        bins: The number of bins, at least 2.
    """

    bins: int = attrs.field(validator=BINS)

    def __call__(self, c: Candidates) -> Candidates:
        refuse_if_late(self, c.where(~c.nominal))
        return in_quantile_bins(c, self.bins)


def in_quantile_bins(c: Candidates, bins: int) -> Candidates:
    return c.with_narrowing(lambda _, cells: fewer_cuts.by_weight(cells, bins))


@attrs.frozen(repr=False)
class equal_width_cuts(PrintsAsCode):
    """Allow only the thresholds at the edges of equally wide bins of each node's range.

    Args:
        bins: The number of bins, at least 2.
    """

    bins: int = attrs.field(validator=BINS)

    def __call__(self, c: Candidates) -> Candidates:
        return _cut_by_width(self, c, self.bins, np.zeros(len(c)))


@attrs.frozen(repr=False)
class random_cuts(PrintsAsCode):
    """Allow each ordered column one threshold, drawn evenly from its range at the node.

    This is the rule of extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

    Args:
        seed: Decides which thresholds are drawn.
    """

    seed: int = attrs.field(default=0, validator=_SEED)

    def __call__(self, c: Candidates) -> Candidates:
        return _cut_by_width(self, c, 1, _draw(c, self.seed, stream=1))


def _cut_by_width(stage: object, c: Candidates, bins: int, shift: Floats) -> Candidates:
    refuse_if_late(stage, c.where(~c.nominal))

    def narrowing(entry: Ints, cells: Cells) -> U1:
        return fewer_cuts.by_width(cells, bins, shift[c.entry.searchsorted(entry)])

    return c.with_narrowing(narrowing)
