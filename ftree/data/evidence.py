"""The one rule on evidence: a count is so many rows, and a weight says how much each matters.

A table's `weight` is the product of the two, and is all that growing needs. What measures evidence
takes the rows from here: tests, intervals and shrinkage as `effective_rows`, and samples and folds
as the `listed` table. Neither changes when the weights are scaled.
"""

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.arrays import number_rows
from ftree.conventions import Floats, Ints
from ftree.data.table import Table

FEW_ROWS = 25
"""In fewer rows than this, nothing can be told from how often values recur."""

MOST_LISTED = 1_000_000
"""The most rows that counts are spelt out into. Beyond that, each stands for several."""

ROOM = 3
"""Possible rows for each one seen, beyond which rows do not agree by chance."""


def effective_rows(weight: Floats, weight_each: Floats, starts: Ints) -> Floats:
    """Return how many equal rows would say as much as each run of rows does (Kish, 1965)."""
    return np.asarray(
        np.add.reduceat(weight, starts) ** 2 / np.add.reduceat(weight * weight_each, starts)
    )


def copies_to_list(table: Table) -> Ints:
    """Return how often `listed` repeats each row."""
    if table.counts is None or table.groups is not None:  # a group's rows are never parted
        return np.ones(len(table), np.int64)
    return at_most_listed(table.counts, len(table))


def at_most_listed(counts: Floats, rows: int) -> Ints:
    """Return the counts, scaled down to about `MOST_LISTED` or so many `rows`, if that is more."""
    scale = min(1, max(MOST_LISTED, rows) / counts.sum())
    return np.asarray(np.rint(counts * scale).clip(1), np.int64)


def listed(table: Table) -> Table:
    """Return the table with its counts spelt out as rows, so that they can be drawn or parted."""
    if table.counts is None or table.groups is not None:
        return table
    copies = copies_to_list(table)
    counts = (table.counts / copies).repeat(copies)
    return attrs.evolve(
        table.take(np.arange(len(table)).repeat(copies)),
        weight=(table.weight / copies).repeat(copies),
        counts=None if (counts == 1).all() else counts,
    )


def could_be_counts(weight: Floats) -> bool:
    return bool(weight.max() > 1 and (weight == np.rint(weight)).all())


def is_frequency_table(
    weight: Floats, targets: list[Floats], features: Iterable[Floats], others: Iterable[Floats]
) -> bool:
    """Tell whether a table has coarse columns and lists each row once, so that weights are counts.

    The `others` are no features. They can tell rows apart, and may be fine, as row names are.
    """
    rows = len(weight)
    columns = []
    agreement = 1.0
    few = rows < FEW_ROWS

    def is_coarse(cells: Floats) -> bool:
        if few:  # weights that start from 1 look like counts, and fractions like measurements
            return bool(weight.min() == 1 or not (cells > np.floor(cells)).any())
        return len(np.unique(cells)) <= 0.75 * rows

    if not all(map(is_coarse, targets)):
        return False
    for cells in features:
        agreement *= chance_of_agreeing(cells)
        if not is_coarse(cells) or (agreement * ROOM * rows < 1 and not few):
            return False
        columns.append(cells)
    for cells in filter(is_coarse, others):
        agreement *= chance_of_agreeing(cells)
        columns.append(cells)
    is_full = few or agreement * ROOM * rows >= 1
    return bool(is_full and number_rows([*columns, *targets], rows).max() + 1 == rows)


def chance_of_agreeing(cells: NDArray[Any]) -> float:
    """Return the chance that two rows, drawn at random, have the same value."""
    return float(((np.unique(cells, return_counts=True)[1] / len(cells)) ** 2).sum())
