"""Columns that only name the rows. A tree that splits on one has learnt nothing.

There are two rules. The command's, `find_identifiers`, reads a file's columns and may trust their
order: a first column that counts the rows is one under any name. The default recipe's,
`without_identifiers`, has an encoded table and pays no heed to the order of its columns, so it
drops a column of numbers only if that is named like an identifier.
"""

import re
from collections.abc import Collection
from typing import Any

import attrs
import numpy as np

from ftree.conventions import Floats
from ftree.data.columns import Column
from ftree.data.frames import as_frame
from ftree.data.notices import quote, warn
from ftree.data.table import Table
from ftree.tree import Feature

_DISTINCT_NAMES = 0.95  # of the rows; a few entered twice leave a name what it is
_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|no|nr|num|number|index)\.?|row(name)?s?|#|unnamed: 0)"
    r"|.*[a-z]I[Dd]|.*[编序]号"
)


def find_identifiers(data: Any, exempt: Collection[str] = ()) -> dict[str, str]:
    """Return each identifier column's name, with the reason to think it one.

    >>> find_identifiers({"row": [1, 2, 3], "who": ["Al", "Bo", "Cy"], "age": [30, 40, 30]})
    {'row': 'it only numbers the rows', 'who': 'its text differs in every row'}
    """
    frame, found = as_frame(data), {}
    for position, name in enumerate(frame.names):
        if name in exempt or frame.rows < 3:
            continue
        column = frame.column(position)
        text = column.levels and isinstance(column.levels[0], str)
        # pandas writes its row labels without a name, and the reader calls them x0.
        if position == 0 and _numbers_rows(column, name == "x0" and "x1" not in frame.names):
            found[name] = "it only numbers the rows"
        elif text and frame.rows / 2 < len(column.values) == len(column.as_nominal().levels):
            found[name] = "its text differs in every row"
    return found


def identifiers_in(table: Table, keep: Collection[str] = ()) -> list[Feature]:
    """Return the features that differ in every row, and are nominal or named as identifiers."""
    each = zip(table.schema.features, table.x.T, strict=True)
    return [f for f, cells in each if f.name not in keep and identifies(f, cells)]


def without_identifiers(table: Table, keep: Collection[str] = ()) -> Table:
    """Drop the identifiers, unless there is no other feature."""
    features, names = table.schema.features, {f.name for f in identifiers_in(table, keep)}
    kept = [i for i, feature in enumerate(features) if feature.name not in names]
    if len(kept) in (0, len(features)):
        return table
    schema = attrs.evolve(table.schema, features=[features[i] for i in kept])
    return attrs.evolve(table, schema=schema, x=table.x[:, kept])


def never_splitting_identifiers(table: Table) -> Table:
    """Do the same, but leave them in the schema. Warn of numeric ones, which might be of use."""
    found = identifiers_in(table)
    never_split = table.never_split | {feature.name for feature in found}
    if not found or len(never_split) == len(table.schema.features):
        return table
    for feature in found:
        if feature.kind == "number":
            warn(f"left out {quote(feature.name)} as an identifier; to use it, rename it")
    return attrs.evolve(table, never_split=never_split)


def identifies(feature: Feature, cells: Floats) -> bool:
    """Tell whether a column that could name the rows has a value of its own for most of them."""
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


def _numbers_rows(column: Column, unnamed: bool) -> bool:
    """Tell whether a column only numbers the rows.

    It does if it counts up in ones, unless it starts where ages or years might. Any other distinct
    integers do if the column is `unnamed`, or is named like an identifier.
    """
    if column.kind != "number" or column.known is not None or column.values.dtype.kind == "m":
        return False
    values, ordered = column.values, np.sort(column.values)
    start = ordered[0]
    counts = (ordered[1:] == ordered[:-1] + 1).all() and (
        len(values) >= 10 or (values == ordered).all()
    )
    if counts and (start in (0, 1) or (start >= 100 and not 1500 < start < 2100)):
        return True
    named = values.dtype.kind != "f" and (unnamed or bool(_ID_NAME.fullmatch(column.name)))
    return named and bool((ordered[1:] != ordered[:-1]).all())
