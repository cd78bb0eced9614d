"""The words for conditions, answers and numbers, the same in text, rules and pictures."""

import math
from collections.abc import Mapping, Sequence
from decimal import ROUND_FLOOR, Decimal
from functools import lru_cache

import numpy as np

from ftree.tree import (
    Feature,
    Label,
    NominalSplit,
    NominalSurrogate,
    Split,
    Summary,
    Surrogates,
    ThresholdSplit,
    Tree,
)
from ftree.tree.routes import Groups, Surrogate

TAKES_MISSING = "*"
"""The mark on a branch that also takes the missing values."""

_DIGITS = 4
_MOST_WHOLE = 9  # digits of a threshold that is printed as it is
_DAY = 86_400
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
def label(value: Label) -> str:
    """Return a level, class or name, in quotes if it could not be told from its surroundings."""
    text = str(value)
    if not text or text != text.strip() or text.endswith(TAKES_MISSING) or "," in text:
        text = f'"{text}"'
    return printable(text)


def exact(value: float) -> str:
    """Return the shortest text that reads back as this very number."""
    return repr(float(value)).removesuffix(".0")


def rounded(value: float, digits: int = _DIGITS) -> float:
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


def figure(value: float, digits: int = _DIGITS) -> str:
    """Return a number to so many significant digits."""
    return exact(rounded(value, digits))


def threshold(test: ThresholdSplit, feature: Feature) -> str:
    """Return the threshold, or a long one shortened as far as it parts the same training rows.

    It is only ever rounded down, so that the printed value itself goes left, as `<=` says.
    """
    cut = test.threshold
    below, above = test.neighbours or (cut, cut)
    if not below <= cut < above or math.isinf(cut):
        return cut_point(cut, feature)
    if feature.kind == "date":
        # A bare day must hold whether it is read as its first instant or as its last.
        days = [cut // _DAY * _DAY] if (cut // _DAY + 1) * _DAY <= above else []
        shorter = [*days, cut // 60 * 60, cut // 1, _floor(cut, -3), _floor(cut, -6)]
        return cut_point(next((t for t in shorter if below <= t), cut), feature)
    written = Decimal(repr(cut)).normalize()
    if len(written.as_tuple().digits) <= _MOST_WHOLE:
        return exact(cut)
    leading = written.adjusted()
    last_places = range(leading - _DIGITS + 1, leading - 16, -1)
    roundings = (_floor(cut, min(place, 0) if leading < 16 else place) for place in last_places)
    return exact(next((t for t in roundings if below <= t > -math.inf), cut))


def _floor(value: float, place: int) -> float:
    """Round down to a multiple of 10**place."""
    return float(Decimal(repr(value)).scaleb(-place).to_integral_value(ROUND_FLOOR).scaleb(place))


def cut_point(value: float, feature: Feature) -> str:
    """Return a value on a feature's scale exactly: a number, a date and time, or a level."""
    if feature.kind == "ordered":
        return label(feature.levels[int(np.clip(value, 0, len(feature.levels) - 1))])
    if feature.kind != "date" or not abs(value) < _LAST_SECOND:
        return exact(value)
    seconds = math.floor(value)
    text = str(np.datetime64(seconds, "s")).replace("T", " ")
    if value != seconds:
        return text + f"{Decimal(repr(value)) - seconds:f}".removeprefix("0")
    return text.removesuffix(":00").removesuffix(" 00:00")


def membership(levels: Sequence[Label], at_most: int | None = None) -> str:
    """Return `= a` or `in {a, b}`, with a count of the levels beyond `at_most`."""
    if len(levels) == 1:
        return f"= {label(levels[0])}"
    listed = [label(level) for level in levels[:at_most]]
    if len(listed) < len(levels):
        listed.append(f"… {len(levels) - len(listed):,} more")
    return f"in {{{', '.join(listed)}}}"


def asks_if_missing(split: Split, feature: Feature) -> bool:
    """Say whether all that a split asks is whether the value is missing."""
    if isinstance(split, ThresholdSplit):
        return split.threshold == math.inf and split.missing == 1
    return sorted(map(len, split.groups)) == [0, len(feature.levels)]


def cuts_the_order(groups: Groups, feature: Feature) -> bool:
    """Say whether the groups are the lower and the higher levels of an ordered feature."""
    return (
        feature.kind == "ordered"
        and all(groups)
        and groups == feature.groups_at(len(groups[0]) - 1)
    )


def conditions(split: Split, feature: Feature, max_levels: int | None = None) -> list[str]:
    """Return what each branch asks of the feature, such as `<= 2.45` or `is missing`."""
    if asks_if_missing(split, feature):
        return ["is missing" if i == split.missing else "is not missing" for i in range(2)]
    if isinstance(split, NominalSplit) and cuts_the_order(split.groups, feature):
        return [f"{sign} {label(split.groups[0][-1])}" for sign in ("<=", ">")]
    if isinstance(split, NominalSplit):
        return [membership(group, max_levels) if group else "is missing" for group in split.groups]
    cut = threshold(split, feature)
    return [f"<= {cut}", f"> {cut}"]


def marked_conditions(
    split: Split, feature: Feature, mark: str = TAKES_MISSING, max_levels: int | None = None
) -> list[str]:
    """Return `conditions`, with `mark` after the one whose branch also takes missing values."""
    return [
        f"{text} {mark}" if i == split.missing and text != "is missing" else text
        for i, text in enumerate(conditions(split, feature, max_levels))
    ]


def surrogates(route: Surrogates, features: Mapping[str, Feature], branches: int) -> str:
    """Describe a route: each test with its condition for each branch, then the last resort."""
    steps = [
        f"{label(test.feature)} "
        + " | ".join(surrogate_conditions(test, features[test.feature], branches))
        for test in route.tests
    ]
    last = "stop here" if route.otherwise is None else f"branch {route.otherwise + 1}"
    return "; else ".join([*steps, last])


def surrogate_conditions(test: Surrogate, feature: Feature, branches: int) -> list[str]:
    """Return what a surrogate asks of its feature to send a row down each branch."""
    if isinstance(test, NominalSurrogate):
        return [membership(group) if group else "never" for group in test.groups]
    if test.below == test.above:
        texts = {test.below: "is not missing"}
    else:
        cut = cut_point(test.threshold, feature)
        texts = {test.below: f"<= {cut}", test.above: f"> {cut}"}
    return [texts.get(i, "never") for i in range(branches)]


def mean_digits(tree: Tree) -> list[int]:
    """Return the digits that each target's means need to differ: more when they vary little."""
    root = tree.root.summary
    spread = math.sqrt(root.risk / root.weight) if root.weight else 0
    if tree.classes or not 0 < spread < math.inf:
        return [_DIGITS] * len(tree.schema.targets)
    sizes = (
        math.log10(abs(float(mean)) or spread) - math.log10(spread) for mean in per_target(root)
    )
    return [min(17, max(_DIGITS, int(size) + 3)) for size in sizes]


def per_target(summary: Summary) -> tuple[Label, ...]:
    """Return a summary's value with an entry for each target, even when there is only one."""
    return summary.value if isinstance(summary.value, tuple) else (summary.value,)


def answer(summary: Summary, digits: Sequence[int] = ()) -> str:
    """Return what a node predicts. `digits` are those of `mean_digits`."""
    values = per_target(summary)
    if summary.counts:
        return ", ".join(map(label, values))
    digits = digits or [_DIGITS] * len(values)
    return ", ".join(figure(float(v), n) for v, n in zip(values, digits, strict=True))


def support(summary: Summary, classes: tuple[Label, ...]) -> str:
    """Return a node's weight, as `49 of 54` when only so many have the class that it predicts."""
    total = amount(summary.weight)
    if not classes or isinstance(summary.value, tuple):
        return total
    right = amount(summary.counts[classes.index(summary.value)])
    return total if right == total else f"{right} of {total}"


def outcome(summary: Summary, classes: tuple[Label, ...], digits: Sequence[int]) -> str:
    """Return what a node predicts with its support, as `yes (49 of 54)`."""
    return f"{answer(summary, digits)} ({support(summary, classes)})"


def heading(tree: Tree) -> str:
    """Return the targets' names with the size of the tree."""
    size = f"{rows(tree.root.summary.weight)}, {leaves(tree.n_leaves)}"
    return f"{', '.join(map(label, tree.schema.targets))} ({size})"
