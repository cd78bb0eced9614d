"""Whether a target holds classes or numbers, where nobody has said."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ftree.conventions import Floats, Ints, Task
from ftree.data.columns import Column
from ftree.data.notices import listing
from ftree.data.table import Table
from ftree.tree import Label

MOST_CODES = 10
"""Up to this many integers can pass for the codes of classes, as the ten digits do."""

MANY = 32
"""More distinct integers than this are amounts, unless they count up from 0 or 1."""

_FEWEST_ROWS = 10  # in which to judge that values seldom repeat
_CHOOSE = 'pass task="classification" or task="regression"'


class Observed(NamedTuple):
    """A column, the `weight` of each of its cells, and how many `rows` each is, if not one."""

    column: Column
    weight: Floats
    rows: Floats | Ints | None = None


def infer_task(targets: Sequence[Observed], amounts_unless_codes: bool) -> Task:
    """Return the task that all the targets call for, or ask the caller to choose.

    An objective's functions see classes as their positions. So for them, numbers may be classes
    only if they are codes from 0, which are their own positions.
    """
    tasks = {_task_of(target, amounts_unless_codes): target.column.name for target in targets}
    if len(tasks) > 1:
        raise ValueError(
            f"the target {tasks['classification']!r} looks like classes and "
            f"{tasks['regression']!r} like numbers, but a tree has one task; {_CHOOSE}"
        )
    return next(iter(tasks))


def refuse_amounts(targets: Sequence[Observed]) -> None:
    """Refuse numbers that are plainly amounts, where only the recipe says that they are classes."""
    for column, _, stands_for in targets:
        if column.levels or column.kind == "date" or column.values.dtype.kind == "m":
            continue
        found = np.unique(Column(column.name, "number", column.distinct[0]).floats())
        rows = len(column.values) if stands_for is None else stands_for.sum()
        many = len(found) > MANY
        seldom_repeat = len(found) > rows / 2 >= _FEWEST_ROWS / 2
        if (found != np.floor(found)).any():
            are_amounts = many or seldom_repeat
        else:
            are_amounts = many and seldom_repeat
        if are_amounts:
            raise ValueError(
                f"the recipe is for classes, but the target {column.name!r} holds {len(found):,} "
                f"different numbers ({listing(found.tolist(), 4)}); to predict amounts use cart() "
                'with its own criterion, or if they are classes pass task="classification"'
            )


def sole_classes(table: Table, who_needs: str, remedy: str) -> tuple[Label, ...]:
    """Return the classes of a table's one target, and refuse any other table."""
    if len(table.classes) != 1:
        got = f"{len(table.classes)} targets" if table.classes else "a regression"
        raise ValueError(f"{who_needs} one target with classes, got {got}; {remedy}")
    return table.classes[0]


def _task_of(target: Observed, amounts_unless_codes: bool) -> Task:
    column = target.column
    values = column.values
    if column.levels:
        return "classification"
    if column.kind == "date":
        raise ValueError(f"the target {column.name!r} holds dates; {_CHOOSE}")
    if values.dtype.kind == "m":
        return "regression"
    integers = values.dtype.kind in "iu" or all(isinstance(value, int) for value in values)
    if not integers:
        values = column.floats()
        if (values != np.floor(values)).any() or np.isinf(values).any():
            return "regression"
    found, codes = column.distinct
    count = len(found)
    lowest = int(found[0])
    highest = int(found[-1])
    rows = np.bincount(codes, target.rows)
    consecutive = highest - lowest == count - 1
    if amounts_unless_codes and not (integers and consecutive and lowest == 0):
        return "regression"
    if count <= 2 and (integers or consecutive or (lowest, highest) == (-1, 1)):
        return "classification"
    if consecutive and lowest in (0, 1):
        # Ratings run from 1 to 4 or more, so from 1 only three values can pass for codes.
        few = count <= (MOST_CODES if lowest == 0 else 3)
        if few and _are_even(rows.tolist(), np.bincount(codes, target.weight).tolist()):
            return "classification"
    elif count > MANY or count > rows.sum() / 2 >= _FEWEST_ROWS / 2:
        return "regression"
    if amounts_unless_codes:
        return "regression"
    raise ValueError(
        f"the target {column.name!r} holds {count:,} whole numbers "
        f"({listing(found.tolist(), 4)}), which may be classes or amounts; {_CHOOSE}"
    )


def _are_even(rows: list[float], weights: list[float]) -> bool:
    """Tell whether values are about equally common. Counts and scores have a peak and a tail."""
    count, total = len(rows), sum(rows)
    unevenness = count * sum(n * n for n in rows) / total**2 - 1  # chi-square, per row
    by_chance = min((count - 1) / total, 0.08)
    has_tail = rows[-1] < total / count / 2 or weights[-1] < sum(weights) / count / 10
    return unevenness <= 0.05 + by_chance and not has_tail
