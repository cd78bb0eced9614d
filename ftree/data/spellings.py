"""The ways that people write numbers and gaps."""

import re
from collections.abc import Iterable, Sequence

MISSING = frozenset({"", "?", "NA"})
_NO_NUMBER = "na n/a NaN -NaN NaT null #N/A #DIV/0! #NAME? #NULL! #NUM! #REF! #VALUE!"
NO_NUMBER = frozenset(f"{_NO_NUMBER} {_NO_NUMBER.lower()} {_NO_NUMBER.upper()}".split())
"""Missing among numbers and dates, and ordinary levels elsewhere."""

_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u2212\u00a0\u2009\u202f\u2019", "-   '"
)


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:,\d\d)*(?:[{thousands} ']\d{{3}})+"  # 1,234 and India's 1,23,456
    digits = rf"(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    return re.compile(rf"(?i:[-+]?(?:{digits}|inf|infinity))", re.ASCII)


THOUSANDS = {".": ",", ",": "."}
NUMBER = {mark: _number_pattern(mark, other) for mark, other in THOUSANDS.items()}
"""The numbers that have each decimal mark, in patterns that Arrow's RE2 reads too."""

_TO_PLAIN = {mark: str.maketrans(mark, ".", f"{other} '") for mark, other in THOUSANDS.items()}
SIGNS = re.compile(r"[A-Z]{0,2}\$|[€£¥￥₹₩₽₺₪%]")
_UNIT = re.compile(r"(?m)^[-+]?[\d.,' ]*\d ?((?:[^\W\d]|[°‰℃℉])(?:[^\W\d]|[/°]){0,11})$")


def to_ascii(text: str) -> str:
    """Replace full-width characters, and typographic signs and spaces."""
    return text if text.isascii() else text.translate(_TO_ASCII)


def parse_number(text: str, decimal: str) -> int | float | None:
    """Read a number with this decimal mark, and perhaps marks between the thousands.

    >>> parse_number("1.234,5", ","), parse_number("1,234", "."), parse_number("1,5", ".")
    (1234.5, 1234, None)
    """
    if len(text) > 400 or not NUMBER[decimal].fullmatch(text):
        return None
    plain = text.translate(_TO_PLAIN[decimal])
    return int(plain) if plain[-1].isdigit() and plain.lstrip("+-").isdigit() else float(plain)


def any_number(text: str) -> float | None:
    """Read a number with either decimal mark, and perhaps a currency or percent sign."""
    text = SIGNS.sub("", to_ascii(text)).strip()
    return number if (number := parse_number(text, ".")) is not None else parse_number(text, ",")


def find_unit(texts: Sequence[str]) -> str | None:
    """Return the currency, percent sign or unit of some numbers, if there is only one.

    >>> find_unit(["$5", "6"]), find_unit(["5 kg", "6kg"]), find_unit(["5 kg", "6 lb"])
    ('$', 'kg', None)
    """
    lines = "\n".join(texts)
    units = set(SIGNS.findall(lines) or _UNIT.findall(lines))
    return units.pop() if len(units) == 1 else None


def decimal_mark(columns: Iterable[Iterable[str]]) -> str | None:
    """Return the decimal mark of the columns that can be read in only one way, if they agree."""
    marks = set()
    for column in columns:
        numerals = {cell for cell in column if cell[-1:].isdigit() and not cell.isdigit()}
        fits = [mark for mark, number in NUMBER.items() if all(map(number.fullmatch, numerals))]
        if len(fits) == 1:
            marks.update(fits)
    return marks.pop() if len(marks) == 1 else None
