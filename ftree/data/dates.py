"""Dates written as text, in a file or in a frame. One reading must fit the whole column."""

import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.data.columns import Column
from ftree.data.notices import quote
from ftree.data.spellings import to_ascii

if TYPE_CHECKING:
    from ftree.data.arrow import Texts

Instants: TypeAlias = NDArray[np.datetime64]
_Order: TypeAlias = Literal["day", "month", "year"]

GAPS = frozenset({"", "NA"})
SHORT_YEARS = range(1969, 2040)
"""What two digits may stand for. Those in between, such as 55, are as likely past as to come."""

_LAST_BESIDE_1900S = 2029
"""Beside dates of the 1900s, a later year may well be an older birth. Excel reads 30 as 1930."""

_ORDERS: dict[bool | None, list[_Order]] = {True: ["day"], False: ["month"], None: ["day", "month"]}
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for length in (3, 4, None)
}
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<first>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/.年 ]) ?"
    r"(?P<second>\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?(?:(?P=mark) ?|月|, | )(?P<last>\d{1,4})日?"
    r"(?:(?:t|,? )(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:[.,]\d+)?)?)? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)


@attrs.define
class Doubt(Exception):
    """Why dates cannot be read safely: `text` is one that shows it."""

    text: str
    reason: str
    remedy: str


@attrs.frozen
class _Moment:
    instant: dt.datetime
    zoned: bool
    short_year: bool


def as_dates(column: Column) -> Column | None:
    """Return a column of text as dates, or None if some level is no date.

    >>> from ftree.data.reading import read_column
    >>> as_dates(read_column("due", ["31 Jan 2024", "NA", "2024-02-01"])).values.astype(str)
    array(['2024-01-31', '2024-02-01'], ...)
    """
    first = next((level for level in column.levels if level not in GAPS), None)
    if not isinstance(first, str) or not is_date(first.strip()):
        return None
    from ftree.data.arrow import from_strings

    texts = [str(level).strip() for level in column.levels]
    written = np.array([text not in GAPS for text in texts])
    try:
        instants, zoned = read_dates(from_strings(text for text in texts if text not in GAPS))
    except Doubt as doubt:
        raise ValueError(
            f"{quote(doubt.text)} in the column {column.name!r} {doubt.reason}; "
            f"convert the column to dates, or pass nominal=[{column.name!r}]"
        ) from None
    if np.isnat(instants).any():
        return None
    present = written[column.values]
    instants = instants[written.cumsum()[column.values[present]] - 1]
    known = column.spread(present, False)
    return Column(column.name, "date", instants, None if known.all() else known, zoned=zoned)


def is_date(text: str) -> bool:
    return bool(_parse(text, "day") or _parse(text, "month"))


def read_dates(
    texts: "Texts", day_first: bool | None = None, near: Sequence[int] = ()
) -> tuple[Instants, bool]:
    """Return each text's instant or NaT, and whether they have zones and so are in UTC.

    Raise `Doubt` if all are dates, but in two ways. They will be compared with the years `near`.
    """
    instants, zoned = _read_iso(texts) or _read_spelled(texts.to_pylist(), day_first, near)
    days = instants.astype("M8[D]")
    return instants if zoned or (days < instants).any() else days, zoned


def _read_iso(texts: "Texts") -> tuple[Instants, bool] | None:
    """Convert ISO dates at once. Arrow refuses them unless all have a zone, or none has."""
    import pyarrow as pa

    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            texts[:1].cast(pa.timestamp("us", zone))  # as failing on many texts is slow
            ticks = texts.cast(pa.timestamp("us", zone)).cast(pa.int64())
            return np.from_dlpack(ticks).view("M8[us]"), zone is not None
    return None


def _read_spelled(
    texts: list[str], day_first: bool | None, near: Sequence[int]
) -> tuple[Instants, bool]:
    readings = [_read_in(order, texts) for order in _ORDERS[day_first]]
    moments = max(readings, key=len)
    if len(moments) == len(set(texts)):
        if day_first is None and any(moment.short_year for moment in moments.values()):
            # 24-03-15 fits either way, but days differ more than years do.
            year_first = _read_in("year", texts)
            readings += [year_first] if _years_apart(year_first) < _years_apart(moments) else []
        _check(moments, [rival for rival in readings if len(rival) == len(moments)], near)
    instants = [moments[text].instant if text in moments else None for text in texts]
    return np.array(instants, "M8[us]"), any(moment.zoned for moment in moments.values())


def _read_in(order: _Order, texts: list[str]) -> dict[str, _Moment]:
    return {text: moment for text in dict.fromkeys(texts) if (moment := _parse(text, order))}


def _years_apart(moments: dict[str, _Moment]) -> int:
    return int(np.ptp([moment.instant.year for moment in moments.values()] or [0]))


def _check(
    moments: dict[str, _Moment], rivals: list[dict[str, _Moment]], near: Sequence[int]
) -> None:
    """Raise `Doubt` if the order of the parts, the zone or the century is unclear."""
    zoned = any(moment.zoned for moment in moments.values())
    for text, moment in moments.items():
        if others := [rival[text] for rival in rivals if rival[text] != moment]:
            reason = f"is ambiguous, {moment.instant.date()} or {others[0].instant.date()}"
            raise Doubt(text, reason, "pass day_first=True or day_first=False")
        if zoned and not moment.zoned:
            raise Doubt(text, "has no time zone, but others have", "give all a zone, or none")
    if short := {
        moment.instant.year: text for text, moment in moments.items() if moment.short_year
    }:
        year = max(short)
        earliest, latest = min([*short, *near]), max([*short, *near])
        overreaches = latest - earliest >= 50 or (earliest < 2000 and year > _LAST_BESIDE_1900S)
        if overreaches or year not in SHORT_YEARS:
            reason = f"has a two-digit year, which may be 19{year % 100:02} or 20{year % 100:02}"
            raise Doubt(short[year], reason, "write the years with four digits")


def _parse(text: str, order: _Order) -> _Moment | None:
    """Read a date, with any time. `order` says what comes first where the spelling is silent."""
    if not (match := _DATE.fullmatch(to_ascii(text).lower())):
        return None
    first, second, last = match.group("first", "second", "last")
    if first.isdigit() and (len(first) == 4 or (order == "year" and second.isdigit())):
        year, month, day = first, second, last
    elif second in _MONTHS or (order == "day" and first not in _MONTHS):
        day, month, year = first, second, last
    else:
        month, day, year = first, second, last
    named = month in _MONTHS
    # 1.2.10 is a version, and 1 2 2010 is three numbers.
    short_year = len(year) == 2 and (match["mark"] in "/-" or named or len(day + month) == 4)
    if short_year:
        year = ("19" if int(year) >= SHORT_YEARS.start % 100 else "20") + year
    if len(year) != 4 or (match["mark"] == " " and not named):
        return None
    try:
        instant = dt.datetime(int(year), _MONTHS.get(month) or int(month), int(day))
        if match["hour"]:
            instant = dt.datetime.combine(instant, _time(match)).astimezone(dt.UTC)
    except (ValueError, OverflowError):
        return None
    return _Moment(instant.replace(tzinfo=None), bool(match["zone"]), short_year)


def _time(match: re.Match[str]) -> dt.time:
    hour = int(match["hour"])
    zone = match["zone"]
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    offset = zone if zone and not zone.isalpha() else "Z"
    return dt.time.fromisoformat(f"{hour:02}{match['minutes'] or ':00'}{offset}")
