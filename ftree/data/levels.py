"""Matching the levels in a column with levels that are known already."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set

import numpy as np

from ftree.conventions import Floats
from ftree.data.arguments import Orders
from ftree.data.columns import Column
from ftree.data.frames import Frame
from ftree.data.notices import listing, quote, suggestion
from ftree.data.reading import read_column
from ftree.tree import Feature, Label
from ftree.tree.schema import check_labels


def find_orders(frame: Frame, ordered: Orders | None) -> dict[int, tuple[Label, ...]]:
    """Return the declared levels by the column's position."""
    if not isinstance(ordered, Mapping | None):
        raise TypeError(
            "ordered must give each column's levels from low to high, such as "
            f'{{"size": ["S", "M", "L"]}}, got {quote(ordered)}'
        )
    orders = {}
    for name, levels in (ordered or {}).items():
        what = f"the ordered levels of {name!r}"
        if isinstance(levels, str | Set) or not hasattr(levels, "__len__") or not len(levels):
            raise TypeError(f"{what} must be a list from low to high, got {quote(levels)}")
        column = read_column(str(name), list(levels)).as_nominal()
        if column.known is not None:
            raise ValueError(f"{what} hold a missing value, which has no place; leave it out")
        orders[frame.find(name, "ordered")] = order = tuple(column.levels[i] for i in column.values)
        check_labels(what, order)
    return orders


def in_order(column: Column, order: tuple[Label, ...]) -> Column:
    """Return a column as positions among ordered levels, which must cover it."""
    column = column.as_nominal()
    places = match_levels(column.levels, order)
    if strange := [column.levels[i] for i in np.flatnonzero(np.isnan(places))]:
        raise ValueError(
            f"{column.name!r} holds {listing(strange, 5)}{suggestion(strange[0], order)}, but its "
            f"ordered levels are {listing(order)}; correct the cells, or add the level in its place"
        )
    codes = places.astype(np.int64)[column.values]
    return Column(column.name, "ordered", codes, column.known, order, read_from=column.read_from)


def codes_in(feature: Feature, found: Sequence[Label]) -> Floats:
    """Do as `match_levels`, without a pass over the feature's levels where the types agree."""
    if _differ_in_type(found, feature.levels):
        return match_levels(found, feature.levels)
    return np.array([feature.codes.get(level, np.nan) for level in found], np.float64)


def match_levels(found: Sequence[Label], known: Sequence[Label]) -> Floats:
    """Return the position in `known` of each of `found`, or NaN.

    Readers of files turn the codes "01" and "02" into numbers when no "x" is among them. So text
    also matches the number or boolean that it spells, if no other level spells the same.
    """
    positions: dict[object, int] = {level: i for i, level in enumerate(known)}
    if _differ_in_type(found, known):
        found = list(map(_meaning, found))
        meanings = list(map(_meaning, known))
        counts = Counter(meanings)
        positions = {meaning: i for i, meaning in enumerate(meanings) if counts[meaning] == 1}
    return np.array([positions.get(level, np.nan) for level in found], np.float64)


def _differ_in_type(found: Sequence[Label], known: Sequence[Label]) -> bool:
    return bool(found and known) and isinstance(found[0], str) != isinstance(known[0], str)


def _meaning(level: Label) -> Label:
    if not isinstance(level, str):
        return level
    if re.fullmatch(r"[-+]?[0-9]{1,99}(\.[0-9]*)?", level):
        return float(level) if "." in level else int(level)
    return {"true": True, "false": False}.get(level.lower(), level)
