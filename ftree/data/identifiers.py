"""Columns that only name the rows. A tree that splits on one has learnt nothing."""

import re
from collections.abc import Collection

import numpy as np

from ftree.conventions import Floats
from ftree.data.notices import quote, warn
from ftree.data.table import Table
from ftree.tree import Feature, Model, flatten, trees_of

_DISTINCT_NAMES = 0.95  # of the rows; a few entered twice leave a name what it is
_FEWEST_TO_NAME = 10  # known values; in fewer, an ordinary column may well differ in each
_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|no|nr|num|number|index)\.?|row(name)?s?|#|unnamed: 0)"
    r"|.*[a-z]I[Dd]|.*[编序]号"
)


def identifies(feature: Feature, cells: Floats) -> bool:
    """The one rule: text, or whole numbers under a name such as `id`, that differ in every row.

    >>> cells = np.array([7.0, 3, 4])
    >>> identifies(Feature("order_no"), cells), identifies(Feature("age"), cells)
    (True, False)
    """
    if feature.kind == "nominal":
        suspect = len(feature.levels) > len(cells) / 2
    else:
        suspect = feature.kind == "number" and bool(_ID_NAME.fullmatch(feature.name))
    if not suspect:
        return False
    known = cells[cells == cells]
    share = _DISTINCT_NAMES if feature.kind == "nominal" else 1
    distinct = len(np.unique(known)) >= share * len(known)
    return distinct and len(known) > len(cells) / 2 and bool((known == np.rint(known)).all())


def identifiers_in(table: Table, keep: Collection[str] = ()) -> set[str]:
    """Return the names of those to leave out, which is none if no other feature would remain."""
    each = zip(table.schema.features, table.x.T, strict=True)
    names = {f.name for f, cells in each if f.name not in keep and identifies(f, cells)}
    return names if len(names | table.never_split) < len(table.schema.features) else set()


def warn_of_leaving_out(names: Collection[str], table: Table, remedy: str) -> None:
    """Only numbers are worth a warning, as they might have been of use. `remedy` takes the name."""
    for feature in table.schema.features:
        if feature.name in names and feature.kind == "number":
            name = quote(feature.name)
            warn(f"left out {name} as an identifier; to use it, {remedy.format(name)}")


def warn_if_split_on(model: Model, table: Table, keep: Collection[str]) -> None:
    """Say so if a model tests an identifier, as the textbooks' recipes will."""
    for position, feature in enumerate(model.schema.features):
        # A model keeps the levels only of the columns that it tests.
        is_suspect = feature.levels or _ID_NAME.fullmatch(feature.name)
        if not is_suspect or feature.name in keep:
            continue
        cells = table.x[:, table.schema.positions[feature.name]]
        if not identifies(feature, cells) or np.isfinite(cells).sum() < _FEWEST_TO_NAME:
            continue
        if feature.levels or any(position in flatten(t).reads()[1] for t in trees_of(model)):
            name = quote(feature.name)
            holds = ", and it now holds every value" if feature.levels else ""
            warn(
                f"the model splits on {name}, which differs in every row: that says nothing of "
                f"new rows{holds}; to leave it out, pass ignore=[{name}]"
            )
