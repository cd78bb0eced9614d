"""Samples that depend on what the rows hold, and not on their order."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ftree.arrays import number_rows, starts_of
from ftree.conventions import Floats, Ints
from ftree.data.evidence import FEW_ROWS, copies_to_list, listed
from ftree.data.table import Table
from ftree.kernels.draws import fingerprints

_TOLD_APART = 0.9  # the share of the distinct rows that their features alone must account for


class Sample(NamedTuple):
    """How often each listed row `grows` a tree and `estimates` in it, and the tree's own `seed`.

    The two are the same, unless the tree is honest.
    """

    grows: NDArray[Any]
    estimates: NDArray[Any]
    seed: int


class Sampler:
    """Draws a table's listed rows evenly, or else whole groups. Each keeps its weight.

    `order` lists the rows in an order that their values alone decide, and is as good as random.
    Rows with one number in `together` are drawn as a group is, if the table has no groups.
    """

    def __init__(self, table: Table, together: Ints | None = None) -> None:
        self._group = None if together is None else together.repeat(copies_to_list(table))
        table = listed(table)
        if table.groups is not None:
            self._group = table.group_numbers
        prints = fingerprints([*table.x.T, *table.y.T])
        # Other columns only break ties, so that ignoring one is the same as dropping it.
        sides = [as_numbers(side) for side in table.side.values() if side.ndim == 1]
        side_prints = fingerprints([np.zeros(len(table)), *sides])
        has_ties_to_break = sides or not table.weighs_evenly or table.counts is not None
        if has_ties_to_break:
            self.order = np.lexsort((table.weight, side_prints, prints))
        else:
            self.order = prints.argsort()
        self._units = self.order
        if self._group is not None:
            of_groups = np.zeros((2, self._group.max() + 1), np.int64)
            of_rows = np.column_stack([side_prints, prints])
            if table.counts is not None:  # so that a group is known as if its rows were repeated
                of_rows *= table.counts.astype(of_rows.dtype)[:, None]
            np.add.at(of_groups.T, self._group, of_rows)
            self._units = np.lexsort((np.bincount(self._group, table.weight), *of_groups))

    def units_of(self, listed_rows: Ints) -> Ints:
        """Return a number for each of some rows, which those that are drawn together share."""
        return listed_rows if self._group is None else self._group[listed_rows]

    def sample(self, seeds: tuple[int, ...], share: float | None, is_honest: bool) -> Sample:
        """Draw a `share` without replacement, or with None as many as there are, with it."""
        rng = np.random.default_rng(seeds)
        seed = int(rng.integers(2**63))
        size = len(self._units)
        draws: NDArray[Any]
        if share is None:
            draws = np.bincount((rng.random(size) * size).astype(np.int64), minlength=size)
        else:
            draws = rng.permutation(size) < max(round(share * size), 1 + is_honest)
        (drawn,) = draws.nonzero()
        if not is_honest or len(drawn) < 2:
            by_row = self._by_row(draws)
            return Sample(by_row, by_row, seed)
        grows = np.zeros(size, bool)
        grows[rng.permutation(drawn)[: len(drawn) // 2]] = True
        return Sample(self._by_row(draws * grows), self._by_row(draws * ~grows), seed)

    def _by_row(self, draws: NDArray[Any]) -> NDArray[np.uint8]:
        by_unit = np.empty(len(draws), np.uint8)
        by_unit[self._units] = draws
        return by_unit if self._group is None else by_unit[self._group]


def twins_in(table: Table, others: Iterable[NDArray[Any]] = ()) -> Ints | None:
    """Number the rows by their features, if only copies of a row have the same ones.

    Out of bag, a row would be judged by its own copy, which no new row has. In a coarse table rows
    with equal features differ in their targets or in some `others`, and are fair judges.
    """
    pattern = number_rows(table.x.T, len(table))
    patterns = pattern.max() + 1
    if not FEW_ROWS <= patterns < copies_to_list(table).sum():
        return None
    distinct = number_rows([pattern, *table.y.T, *map(as_numbers, others)], len(table)).max() + 1
    return pattern if patterns >= _TOLD_APART * distinct else None


class Copies:
    """The way back from a table's listed rows to its own, where a count stands for several."""

    def __init__(self, table: Table) -> None:
        copies = copies_to_list(table)
        self._first = starts_of(copies)[:-1] if copies.max() > 1 else None
        self.row = np.arange(len(table)).repeat(copies)
        self.weight_each: Floats = table.weight / copies

    def total(self, draws: NDArray[Any]) -> NDArray[Any]:
        return draws if self._first is None else np.add.reduceat(draws, self._first, dtype=np.int64)

    def first(self, draws: NDArray[Any]) -> NDArray[Any]:
        """Any one copy is as likely to be drawn as the others, and so may speak for them."""
        return draws if self._first is None else draws[self._first]


def as_numbers(side: NDArray[Any]) -> NDArray[Any]:
    if side.dtype.kind in "biuf":
        return side
    return np.unique([str(cell) for cell in side.tolist()], return_inverse=True)[1]
