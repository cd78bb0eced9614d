"""What a single cell is, and the level that it makes."""

import datetime as dt
from numbers import Integral, Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree.tree.schema import Label


def is_missing(cell: Any) -> bool:
    if type(cell) is str:
        return False
    if cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(cell, (float, np.generic, Number)) and bool(cell != cell)


def family_of(cell_type: type) -> str | None:
    for family, members in (
        ("text", (str,)),
        ("bytes", (bytes,)),
        ("boolean", (bool, np.bool_)),
        ("date", (dt.date, np.datetime64)),
        ("duration", (dt.timedelta, np.timedelta64)),
        (None, (complex, np.complexfloating)),
        ("number", (Number,)),
    ):
        if issubclass(cell_type, members):
            return family
    return None


def label_of(cell: Any) -> Label:
    """Return a level in Python's own types; an interval or a date becomes its text."""
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if family_of(type(cell)) == "date":
        return str(np.datetime_as_string(instant_of(cell), unit="auto"))
    if family_of(type(cell)) == "number":
        return int(cell) if isinstance(cell, Integral) else float(cell)
    return str(cell)


def duration_labels(lengths: NDArray[Any]) -> list[str]:
    """Spell durations alike in every unit, and as pandas spells those among its categories."""
    days, rest = np.divmod(lengths, np.timedelta64(1, "D"))
    times = np.datetime_as_string(np.datetime64(0, "ns") + rest).tolist()
    clocks = (time[11:].removesuffix("000").removesuffix(".000000") for time in times)
    pairs = zip(days.tolist(), clocks, strict=True)
    return [f"{n} days +{clock}" if n < 0 else f"{n} days {clock}" for n, clock in pairs]


def instant_of(cell: Any) -> np.datetime64:
    """Return a date as it is, or in UTC if it has a time zone."""
    if hasattr(cell, "to_datetime64"):
        cell = cell.to_datetime64()
    elif getattr(cell, "tzinfo", None):
        cell = cell.astimezone(dt.UTC).replace(tzinfo=None)
    instant: np.datetime64 = np.datetime64(cell)
    return instant
