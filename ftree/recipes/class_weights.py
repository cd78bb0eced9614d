"""Factors on the weights of each class's rows."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np

from ftree.conventions import Floats
from ftree.data import Table
from ftree.data.tasks import sole_classes
from ftree.tree import Label
from ftree.tree.schema import plain

ClassWeights: TypeAlias = Mapping[Any, float] | Sequence[tuple[Label, float]] | Literal["balanced"]


def as_class_weights(given: ClassWeights | None) -> Any:
    """Check them, and hold a mapping as pairs, so that a recipe hashes."""
    pairs = plain(list(given.items()) if isinstance(given, Mapping) else given)
    if pairs in (None, "balanced"):
        return pairs
    if not isinstance(pairs, tuple) or not all(isinstance(p, tuple) and len(p) == 2 for p in pairs):
        raise ValueError(f"class_weights must be 'balanced' or a dict by class, got {pairs!r}")
    for label, factor in pairs:
        if not isinstance(factor, Real) or not 0 < float(factor) < math.inf:
            raise ValueError(
                f"class_weights must be finite numbers above 0, got {factor!r} for {label!r}"
            )
    return pairs


def apply_class_weights(table: Table, class_weights: Any) -> tuple[Table, Floats | None]:
    """Return the table with the weights applied, and the factor for each class."""
    if class_weights is None:
        return table, None
    classes = sole_classes(table, "class_weights need", "pass weights= to fit instead")
    factors = _factors(table, classes, class_weights)
    return attrs.evolve(table, weight=table.weight * factors[table.y[:, 0]]), factors


def _factors(table: Table, classes: tuple[Label, ...], class_weights: Any) -> Floats:
    totals = np.bincount(table.y[:, 0], table.weight, len(classes))
    if class_weights == "balanced":
        return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, 1))
    given = dict(class_weights)
    if strange := [label for label in given if label not in classes]:
        raise ValueError(f"class_weights names {strange[0]!r}, but the classes are {classes}")
    factors = np.array([given.get(label, 1) for label in classes], np.float64)
    # As with rows' own weights, small factors must not trip the size limits.
    return np.asarray(factors / min(1, float(factors @ totals / totals.sum())))
