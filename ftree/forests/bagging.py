"""What a forest says of its training rows, by the trees that did not see them."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ftree.conventions import TIE, Floats, Ints
from ftree.data import Data, Table, encode
from ftree.forests.sampling import Copies, Sample
from ftree.prediction.predictor import predictor_of
from ftree.tree import Forest
from ftree.tree.flat import needed_features
from ftree.tree.samples import Bagging


def out_of_bag(forest: Forest, data: Data) -> Floats | Any:
    """Return each training row's estimate from the trees that did not see it.

    Args:
        forest: A `Forest` that `fit` returned, or one that was saved and loaded.
        data: The table that it was fitted on, in the same order.

    Returns:
        What `predict_proba` gives for classes, and otherwise what `predict` gives. A row that every
        tree saw gets NaN.
    """
    x = training_rows(forest, data)
    predictor = predictor_of(forest)
    answer = forest.answer
    estimates = unseen_estimates(forest, x, np.arange(len(x)))
    if answer.classes:
        return answer.pack(answer.split(estimates))
    return forest.row_answer.present(predictor.members[0].for_rows(estimates, x))


def training_rows(forest: Forest, data: Any) -> Floats:
    """Encode the table that a forest was fitted on, and refuse any other."""
    bagging = _bagging(forest)
    x, _ = encode(forest.schema, data, predictor_of(forest).needed, "abstain")
    if not _matches(forest, x):
        raise ValueError(
            f"data must be the {bagging.rows:,} rows that the forest was fitted on, in their "
            f"order, got {len(x):,} that differ; only those can be in or out of bag"
        )
    return x


def are_training_rows(forest: Forest, data: Any) -> bool:
    x, _ = encode(forest.schema, data, predictor_of(forest).needed, "abstain")
    return forest.bagging is not None and _matches(forest, x)


def _matches(forest: Forest, x: Floats) -> bool:
    bagging = _bagging(forest)
    return len(x) == bagging.rows and _checksum(forest, x[bagging.seen_by(0)]) == bagging.checksum


def unseen_estimates(forest: Forest, x: Floats, places: Ints) -> Floats:
    """Return `[row, entry]` for the training rows that had these `places` in the caller's data."""
    unseen = _bagging(forest).unseen(places)
    return predictor_of(forest).estimates_by_some(x, unseen)


def _bagging(forest: Forest) -> Bagging:
    if not isinstance(forest, Forest):
        raise TypeError(
            f"this needs a Forest, got a {type(forest).__name__}; fit with ftree.forest(recipe)"
        )
    if forest.bagging is None:
        raise ValueError(
            "this needs to know which rows each tree saw, and this forest has no bagging; "
            "pass the one that fit returned"
        )
    return forest.bagging


def places_of(table: Table) -> tuple[Ints, int]:
    """Return the places of a table's rows in the caller's data, and the number of those."""
    origin = table.origin
    return (origin.rows, origin.size) if origin else (np.arange(len(table)), len(table))


def by_place(table: Table, values: Floats, otherwise: float = 0) -> Floats:
    places, size = places_of(table)
    placed = np.full(size, float(otherwise))
    placed[places] = values
    return placed


def bagging_of(forest: Forest, table: Table, samples: Sequence[Sample]) -> Bagging:
    """Record which of a table's rows each tree has drawn, by their places in the caller's data."""
    places, size = places_of(table)
    copies = Copies(table)
    marks = np.zeros(size, bool)
    packed = list[bytes]()
    draws = []
    checksum = 0
    for sample in samples:
        seen = copies.first(sample.grows | sample.estimates) > 0
        if not packed:
            checksum = _checksum(forest, table.x[np.flatnonzero(seen)[places[seen].argsort()]])
        marks[places] = seen
        packed.append(np.packbits(marks).tobytes())
        own = np.bincount(places, copies.total(sample.estimates), size)
        draws.append(own.astype(np.min_scalar_type(int(own.max()))))
    weight = copies.weight_each / copies.weight_each.max()
    uneven = by_place(table, weight, 1) if weight.min() < 1 - TIE else None
    return Bagging(size, checksum, tuple(packed), np.array(draws), uneven)


def _checksum(forest: Forest, x: Floats) -> int:
    cells = x[:, list(needed_features(forest))] + 0.0  # which makes -0.0 into 0.0
    return zlib.crc32(np.where(np.isnan(cells), np.nan, cells).astype("<f8").tobytes())
