"""Stages that narrow the search to come: to some columns, or to some cuts."""

import math
from numbers import Integral
from typing import Any

import attrs
import numpy as np

from ftree.arrays import places_in
from ftree.conventions import (
    FEW_COLUMNS,
    TIE,
    Floats,
    Ints,
    Mask,
    PrintsAsCode,
    Range,
    check_choice,
)
from ftree.split.candidates import SEED, Candidates, too_late
from ftree.tree.schema import check_name, plain

BINS = Range(2, 2**31, whole=True)


def refuse_if_late(stage: object, c: Candidates) -> None:
    """Refuse to narrow a search that has already been made."""
    if c.proposed.any():
        raise too_late(stage, c.feature[c.proposed][0])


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
    seed: int = attrs.field(default=0, validator=SEED)

    def __attrs_post_init__(self) -> None:
        check_sample_size("sample_columns: size", self.size)

    def __call__(self, c: Candidates) -> Candidates:
        refuse_if_late(self, c)
        width = len(c.schema.features)
        count = sample_size(self.size, width)
        chance = c.random(self.seed)
        if count > FEW_COLUMNS * width:
            able = c.divisible
        else:
            c, chance, able = _luckiest(c, chance, count)
        able[able] = _places(c.node[able], chance[able]) < count
        return c.where(able)


def _places(node: Ints, chance: Floats) -> Ints:
    """Return each entry's place among its node's, from the lowest chance up."""
    return places_in(node, np.lexsort((chance, node)))


def _luckiest(c: Candidates, chance: Floats, count: int) -> tuple[Candidates, Floats, Mask]:
    """Look at each node's entries, lowest chance first, until `count` of them prove divisible.

    Return those entries, their chances, and which of them are divisible. Looking sorts a column.
    """
    node = c.node
    sizes = np.diff(node.searchsorted(np.arange(node.max(initial=0) + 2)))
    wanted = np.full(len(sizes), count)
    while True:
        picked = chance < ((1.3 * wanted + 10) / np.maximum(sizes, 1)).repeat(sizes)
        (likely,) = picked.nonzero()
        picked[likely] = _places(node[likely], chance[likely]) < wanted[node[likely]]
        some = c.where(picked)
        able = some.divisible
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
        if self.feature not in (names := list(c.schema.by_name)):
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
        return c.with_quantile_cuts(self.bins)


@attrs.frozen(repr=False)
class equal_width_cuts(PrintsAsCode):
    """Allow only the thresholds at the edges of equally wide bins of each node's range.

    Args:
        bins: The number of bins, at least 2.
    """

    bins: int = attrs.field(validator=BINS)

    def __call__(self, c: Candidates) -> Candidates:
        return c.with_equal_width_cuts(self.bins)


@attrs.frozen(repr=False)
class random_cuts(PrintsAsCode):
    """Allow each ordered column one threshold, drawn evenly from its range at the node.

    This is the rule of extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

    Args:
        seed: Decides which thresholds are drawn.
    """

    seed: int = attrs.field(default=0, validator=SEED)

    def __call__(self, c: Candidates) -> Candidates:
        return c.with_equal_width_cuts(1, shift=c.random(self.seed, stream=1))
