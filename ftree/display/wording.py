"""The words for names and numbers, the same in text, rules and pictures."""

import math
from decimal import Decimal
from functools import lru_cache

import numpy as np

from ftree.tree import Feature, Label, Linear, Tree

TAKES_MISSING = "*"
"""The mark on a branch that also takes the missing values."""

DIGITS = 4
_LAST_SECOND = 2.0**62  # NumPy's calendar ends not far beyond
# Indic and Persian spelling needs the joiners, and Chinese and French their own spaces.
_HARMLESS = "\u200c\u200d\u3000\xa0\u202f"


def printable(text: str) -> str:
    r"""Spell out the characters that could move a terminal's cursor or reorder its line.

    >>> print(printable("好瓜\x1b[2J\n"))
    好瓜\x1b[2J\n
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _HARMLESS else ascii(c)[1:-1] for c in text)


@lru_cache(4096, typed=True)
def label(value: Label | Linear) -> str:
    """Return a level, class or name, in quotes if it could not be told from its surroundings."""
    text = str(value)
    if isinstance(value, Linear):  # which quotes each of its names that needs it
        return printable(text)
    if not text or text != text.strip() or text.endswith(TAKES_MISSING) or "," in text:
        text = f'"{text}"'
    return printable(text)


def exact(value: float) -> str:
    """Return the shortest text that reads back as this very number."""
    return repr(float(value)).removesuffix(".0")


def separated(value: float) -> str:
    """Return a number exactly, with separators from five digits on, so that a year has none.

    >>> separated(1985.5), separated(-180921.0)
    ('1985.5', '-180,921')
    """
    return f"{float(value):,}".removesuffix(".0") if abs(value) >= 10_000 else exact(value)


def rounded(value: float, digits: int = DIGITS) -> float:
    """Round to significant digits, but keep the whole part of a number that prints in full."""
    if 10**digits <= abs(value) < 1e16:
        return round(value, 0)
    return float(f"{value:.{digits}g}")


@lru_cache(4096)
def amount(weight: float) -> str:
    """Return a weight or a count of rows."""
    return f"{weight:,.0f}" if 999.5 <= weight < 1e16 else figure(weight, 3)


def rows(weight: float) -> str:
    return f"{amount(weight)} {'row' if weight == 1 else 'rows'}"


def leaves(count: int) -> str:
    return f"{count:,} {'leaf' if count == 1 else 'leaves'}"


def percent(share: float) -> str:
    return f"{amount(100 * share)}%"


def figure(value: float, digits: int = DIGITS) -> str:
    """Return a number to so many significant digits."""
    return separated(rounded(value, digits))


def cut_point(value: float, feature: Feature) -> str:
    """Return a value on a feature's scale exactly: a number, a date and time, or a level."""
    if feature.kind == "ordered":
        return label(feature.levels[int(np.clip(value, 0, len(feature.levels) - 1))])
    if feature.kind != "date" or not abs(value) < _LAST_SECOND:
        return separated(value)
    seconds = math.floor(value)
    text = str(np.datetime64(seconds, "s")).replace("T", " ")
    if value != seconds:
        return text + f"{Decimal(repr(value)) - seconds:f}".removeprefix("0")
    return text.removesuffix(":00").removesuffix(" 00:00")


def heading(tree: Tree) -> str:
    """Return the targets' names with the size of the tree."""
    size = f"{rows(tree.root.summary.weight)}, {leaves(tree.n_leaves)}"
    return f"{', '.join(map(label, tree.schema.targets))} ({size})"
