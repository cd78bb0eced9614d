"""The words for what a question asks of each branch, the same in text, rules and pictures."""

import math
from collections.abc import Callable, Sequence
from decimal import ROUND_FLOOR, Decimal
from typing import Literal, assert_never

import attrs

from ftree.display.wording import DIGITS, TAKES_MISSING, cut_point, label, separated
from ftree.tree import (
    Cut,
    Feature,
    Grouping,
    Label,
    MissingRoute,
    Question,
    Schema,
    Split,
    Surrogates,
    columns_of,
    feature_of,
)

_MOST_WHOLE = 9  # digits of a threshold that is printed as it is
_DAY = 86_400


@attrs.frozen
class Phrase:
    """What one branch asks of a feature: a `relation` to a `bound`, or to be among `levels`."""

    relation: Literal["<=", ">", "in", "is missing", "is not missing", "never"]
    bound: str = ""
    levels: tuple[Label, ...] = ()
    or_missing: bool = False

    def text(self, max_levels: int | None = None) -> str:
        """Return words such as `<= 2.45` or `in {a, b}`, with a count of any further levels."""
        if self.relation == "in":
            return membership(self.levels, max_levels)
        return f"{self.relation} {self.bound}".rstrip()

    def marked(self, mark: str = TAKES_MISSING, max_levels: int | None = None) -> str:
        """Return the text, and `mark` if the branch also takes the missing values."""
        return self.text(max_levels) + (f" {mark}" if self.or_missing else "")


def phrases_of(split: Split, schema: Schema) -> list[Phrase]:
    return phrases(
        split.question, feature_of(split.feature, schema), len(split.children), split.missing
    )


def printed_phrases(
    split: Split, schema: Schema, fits: Callable[[Sequence[Label]], bool]
) -> list[Phrase]:
    """Return a split's phrases for text and pictures, which leave out what training never met.

    Missing values are mentioned only if there were some. A list of levels starts with the
    commonest, unless it `fits` whole.
    """
    census = schema.census
    printed = []
    for phrase, child in zip(phrases_of(split, schema), split.children, strict=True):
        if phrase.or_missing and census.complete.issuperset(columns_of(split.feature)):
            phrase = attrs.evolve(phrase, or_missing=False)
        if not fits(phrase.levels):
            levels = census.commonest_first(str(split.feature), phrase.levels, child.summary.weight)
            phrase = attrs.evolve(phrase, levels=levels)
        printed.append(phrase)
    return printed


def phrases(
    question: Question, feature: Feature, branches: int, missing: MissingRoute | None = None
) -> list[Phrase]:
    """Return a phrase for each branch. `missing` is the route of missing values, if it has one."""
    known = Phrase("is not missing")
    found: dict[int, Phrase]
    match question:
        case Cut(threshold=math.inf, below=below, above=above) if above == missing:
            found = {below: known}
        case Cut(below=below, above=above) if below == above:
            found = {below: known}
        case Cut(below=below, above=above):
            bound = threshold(question, feature)
            found = {below: Phrase("<=", bound), above: Phrase(">", bound)}
        case Grouping(groups=groups) if sorted(map(len, groups)) == [0, len(feature.levels)]:
            found = {i: known for i, group in enumerate(groups) if group}
        case Grouping(groups=groups) if question.parts_the_order(feature):
            bound = label(groups[0][-1])
            found = {0: Phrase("<=", bound), 1: Phrase(">", bound)}
        case Grouping(groups=groups):
            found = {i: Phrase("in", levels=group) for i, group in enumerate(groups) if group}
        case _:
            assert_never(question)
    if isinstance(missing, int):
        taken = found.get(missing)
        found[missing] = attrs.evolve(taken, or_missing=True) if taken else Phrase("is missing")
    return [found.get(i) or Phrase("never") for i in range(branches)]


def membership(levels: Sequence[Label], at_most: int | None = None) -> str:
    """Return `= a` or `in {a, b}`, with a count of the levels beyond `at_most`."""
    return f"{'=' if len(levels) == 1 else 'in'} {level_set(levels, at_most)}"


def level_set(levels: Sequence[Label], at_most: int | None = None) -> str:
    if len(levels) == 1:
        return label(levels[0])
    listed = [label(level) for level in levels[:at_most]]
    if len(listed) < len(levels):
        listed.append(f"… {len(levels) - len(listed):,} more")
    return f"{{{', '.join(listed)}}}"


def surrogates(route: Surrogates, schema: Schema, branches: int) -> str:
    """Describe a route: each test with its condition for each branch, then the last resort."""
    steps = []
    for test in route.tests:
        asked = phrases(test, schema.by_name[test.feature], branches)
        steps.append(f"{label(test.feature)} {' | '.join(phrase.text() for phrase in asked)}")
    last = "stop here" if route.otherwise is None else f"branch {route.otherwise + 1}"
    return "; else ".join([*steps, last])


def threshold(question: Cut, feature: Feature) -> str:
    """Return the threshold, or a long one shortened as far as it parts the same training rows.

    It is only ever rounded down, so that the printed value itself goes left, as `<=` says.
    """
    cut = question.threshold
    below, above = question.neighbours or (cut, cut)
    if not below <= cut < above or math.isinf(cut):
        return cut_point(cut, feature)
    if feature.kind == "date":
        # A bare day must hold whether it is read as its first instant or as its last.
        days = [cut // _DAY * _DAY] if (cut // _DAY + 1) * _DAY <= above else []
        shorter = [*days, cut // 60 * 60, cut // 1, _floor(cut, -3), _floor(cut, -6)]
        return cut_point(next((t for t in shorter if below <= t), cut), feature)
    written = Decimal(repr(cut)).normalize()
    if len(written.as_tuple().digits) <= _MOST_WHOLE:
        return separated(cut)
    leading = written.adjusted()
    last_places = range(leading - DIGITS + 1, leading - 16, -1)
    roundings = (_floor(cut, min(place, 0) if leading < 16 else place) for place in last_places)
    return separated(next((t for t in roundings if below <= t > -math.inf), cut))


def _floor(value: float, place: int) -> float:
    """Round down to a multiple of 10**place."""
    return float(Decimal(repr(value)).scaleb(-place).to_integral_value(ROUND_FLOOR).scaleb(place))
