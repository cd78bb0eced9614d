"""Parting a table's rows into some to train on and others to test on."""

import reprlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ftree.arrays import ranges, starts_of
from ftree.conventions import Ints, Range
from ftree.data.table import Table

FoldFunction: TypeAlias = Callable[[Any, Any], Iterable[tuple[Any, Any]]]
"""From `(data, target)`, as `fit` was given them, to `(train, test)` pairs of row positions."""

Folds: TypeAlias = int | FoldFunction


class Fold(NamedTuple):
    train: Ints
    test: Ints


def check_folds(name: str, folds: object) -> None:
    if not callable(folds):
        Range(2, whole=True).check(f"{name}, unless a function,", folds)


def most_folds(table: Table) -> int:
    return int(table.group_numbers.max()) + 1


def make_folds(table: Table, folds: Folds, seed: int) -> list[Fold]:
    """Deal so many folds, or ask a function for them."""
    if callable(folds):
        return _given_folds(table, folds)
    if folds > (most := most_folds(table)):
        unit = "rows" if table.groups is None else "groups"
        raise ValueError(f"folds must be at most {most}, the number of {unit}, got {folds}")
    fold = deal_folds(table, folds, seed)
    return [Fold(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]


def deal_folds(table: Table, folds: int, seed: int) -> Ints:
    """Give each row a fold at random, with every class spread evenly and no group parted."""
    group = table.group_numbers
    order = np.random.default_rng(seed).permutation(group.max() + 1)
    if table.classes:
        counts = np.ones(len(table)) if table.counts is None else table.counts
        mean_class = np.bincount(group, table.y[:, 0] * counts) / np.bincount(group, counts)
        order = order[mean_class[order].argsort(kind="stable")]
    fold = np.empty(len(order), np.int64)
    fold[order] = np.arange(len(order)) % folds
    return fold[group]


def _given_folds(table: Table, function: FoldFunction) -> list[Fold]:
    """Restate a function's folds in those of the caller's rows that the table has."""
    if (origin := table.origin) is None:
        raise ValueError("a function for folds needs the caller's data; fit with ftree.fit")
    order = origin.rows.argsort(kind="stable")
    copies = np.bincount(origin.rows, minlength=origin.size)  # as a row with a count has
    starts = starts_of(copies)
    folds = []
    for k, pair in enumerate(function(origin.data, origin.target)):
        try:
            train, test = (np.arange(origin.size)[np.asarray(part)] for part in pair)
        except (IndexError, TypeError, ValueError):
            raise ValueError(
                f"folds must return (train, test) pairs of positions among {origin.size} rows, "
                f"got {reprlib.repr(pair)}"
            ) from None
        shared = np.intersect1d(train, test)
        if len(shared) or not len(train) or not len(test):
            raise ValueError(
                f"fold {k} needs rows to train on and other rows to test on, "
                f"got {len(train)} and {len(test)}, with {len(shared)} in both"
            )
        fold = Fold(*(order[ranges(starts[rows], copies[rows])] for rows in (train, test)))
        if len(fold.train) and len(fold.test):  # an outer validation may have taken them all
            folds.append(fold)
    if not folds:
        raise ValueError(
            "folds must return at least one (train, test) pair of the fitted rows, got none"
        )
    return folds
