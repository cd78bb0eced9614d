"""Literals and comparisons that mean in SQLite and DuckDB just what they mean in a tree."""

import datetime as dt
import math
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from ftree.tree import Feature, Label

NEVER = "1 = 0"

_EPOCH = dt.datetime(1970, 1, 1)
_FIRST_SECOND = (dt.datetime.min - _EPOCH).total_seconds()
_END_OF_TIME = (dt.datetime.max - _EPOCH).total_seconds()
_TINY = 2.0**-600
_NUMBER_OR_DATE = re.compile(r"-?(\d[-+.:\deTZ ]*|Inf)")


def quoted(text: str, quote: str) -> str:
    if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
        raise ValueError(f"SQL cannot hold the text {text!r}; rename it, or use to_python")
    return quote + text.replace(quote, 2 * quote) + quote


def literal(value: Label) -> str:
    if isinstance(value, str):
        return quoted(value, "'")
    if isinstance(value, int):
        return str(value).upper()
    return number(value)


@lru_cache(4096)
def number(value: float) -> str:
    """Return a literal that reads back as this very double.

    Without an exponent DuckDB reads a decimal. SQLite can misround a literal that lies about
    halfway between two doubles, and the tiniest ones, so those are written another way.
    """
    if math.isinf(value):
        return "9e999" if value > 0 else "-9e999"
    if 0 < abs(value) < _TINY:
        return f"({number(value / _TINY)} * {number(_TINY)})"
    text = repr(value)
    if abs(Decimal(text) - Decimal(value)) > Decimal(math.ulp(math.nextafter(value, 0)) * 0.4):
        text = f"{value:.17e}"
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


def among(column: str, levels: Sequence[Label]) -> str:
    if len(levels) == 1:
        return f"{column} = {literal(levels[0])}"
    return f"{column} IN ({', '.join(map(literal, levels))})" if levels else NEVER


def sqlite_checks(columns: Mapping[str, Feature], names_checked: bool) -> list[str]:
    """Return conditions that never hold, but fail where SQLite would give a wrong answer.

    It reads a quoted name that matches no column as a string, and any stray text as the number 0.
    Standard SQL cannot raise an error, but an escape of several characters is one. Engines that
    check names and types themselves take '1' for 1, and so skip all this.
    """
    absent = [
        f"{column} || '' = {literal(feature.name)}"
        for column, feature in columns.items()
        if feature.name not in map(str, feature.levels)
        and not _NUMBER_OR_DATE.fullmatch(feature.name)
        and not names_checked
    ]
    malformed = [
        _is_no_date(column) if feature.kind == "date" else _is_no_number(column)
        for column, feature in columns.items()
        if not feature.is_categorical
    ]
    faults = {"a column is absent": absent, "a cell is no number or date": malformed}
    return [
        f"1 <> '1' AND TRUE IN ({', '.join(signs)})\n    AND '' LIKE '' ESCAPE '{fault}'"
        for fault, signs in faults.items()
        if signs
    ]


def _is_no_number(column: str) -> str:
    return f"CAST({column} AS DOUBLE PRECISION) <> {column}"


def _is_no_date(column: str) -> str:
    """Dates are compared as text, which holds only for ISO 8601 with no offset from UTC."""
    text = f"{column} || ''"
    has_offset = f"({text} LIKE '%:%+%' OR {text} LIKE '%:%-%') AND {text} NOT LIKE '%+00:00'"
    return f"{text} NOT LIKE '____-__-__%' OR {has_offset}"


class Sides(NamedTuple):
    """The conditions for `<= threshold`, for `> threshold`, and for either. NaN meets none."""

    below: str
    above: str
    known: str


def number_sides(column: str, threshold: float) -> Sides:
    double = f"CAST({column} AS DOUBLE PRECISION)"
    known = f"{double} <> 'NaN'"  # DuckDB puts NaN above every number
    if threshold == math.inf:
        return Sides(known, NEVER, known)
    cut = number(threshold)
    return Sides(f"{double} <= {cut}", f"{double} > {cut} AND {known}", known)


def date_sides(column: str, threshold: float) -> Sides:
    """Compare a date or a timestamp, which in SQLite is ISO 8601 text."""
    known = f"{column} IS NOT NULL"
    if not _FIRST_SECOND <= threshold < _END_OF_TIME:
        return Sides(known, NEVER, known) if threshold > 0 else Sides(NEVER, known, known)
    second = math.floor(threshold)
    micro = bisect_right(range(10**6), threshold, key=lambda micro: second + micro / 1e6) - 1
    last = _EPOCH + dt.timedelta(seconds=second, microseconds=micro)
    day, time = last.date(), f"{last:%H:%M:%S.%f}+00:00"
    # Widen the column, or DuckDB would round the literal to the column's unit.
    moment = f"COALESCE({column}, CAST(NULL AS TIMESTAMP))"
    # As text, a time after a T sorts later than any time after a space.
    with_t = f"{moment} BETWEEN '{day}T00:00' AND '{day}T{time}'"
    below = f"({moment} <= '{day} {time}' OR {with_t})"
    return Sides(below, f"NOT {below}", known)
