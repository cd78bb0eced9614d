"""How some rows are spread over the feature that a split tests, as a small SVG chart."""

from collections.abc import Iterator
from html import escape
from typing import NamedTuple, TypeAlias

from ftree.display import wording
from ftree.display.cards import ems, shorten
from ftree.display.palette import INK, LINE, MUTED, PATH
from ftree.display.shapes import rect, text_at

WIDTH = 224
"""That of a chart, and of all else on a page's card."""

_TEXT = 11  # font size
_ABOVE, _TALLEST, _BELOW = 16, 64, 15  # heights in a histogram
_ROW, _NAMES = 15, 104  # a level's height, and the width of its name


class Bar(NamedTuple):
    """Some rows: what they have in common, and their weight in each colour."""

    name: str
    stripes: list[tuple[str, float]]

    @property
    def weight(self) -> float:
        return sum(weight for _, weight in self.stripes)


class Histogram(NamedTuple):
    """Bins of one width from `low` to `high`. The `cut` follows the first `below` of them."""

    bars: list[Bar]
    low: str
    high: str
    cut: str | None
    below: int


class LevelBars(NamedTuple):
    """A bar for each of some levels, in a list for each branch."""

    branches: list[list[Bar]]


class Distribution(NamedTuple):
    """The `weight` of the rows at a split, that of those `missing` its feature, and the others."""

    weight: float
    missing: float
    known: Histogram | LevelBars | None


Drawing: TypeAlias = tuple[list[str], int]
"""Pieces of SVG, and the height that they take."""


def chart(distribution: Distribution) -> str:
    parts, height = list[str](), 0
    match distribution.known:
        case Histogram() as histogram:
            parts, height = _histogram(histogram)
        case LevelBars() as levels:
            parts, height = _level_bars(levels)
    caption = f"data: {wording.rows(distribution.weight)}"
    if distribution.missing:
        caption += f", {wording.amount(distribution.missing)} missing"
    parts.append(text_at(0, height + _TEXT + 2, caption, _TEXT, MUTED))
    size = f'width="{WIDTH}" height="{height + _TEXT + 5}"'
    return f'<svg class="chart" {size}>{"".join(parts)}</svg>'


def _histogram(histogram: Histogram) -> Drawing:
    bars = histogram.bars
    floor = _ABOVE + _TALLEST
    width = WIDTH / len(bars)
    scale = _TALLEST / max(bar.weight for bar in bars)
    parts = []
    for i, bar in enumerate(bars):
        stripes = [
            rect(i * width + 0.5, floor - start - size, width - 1, size, colour)
            for colour, start, size in _stacked(bar, scale)
        ]
        parts.append(_with_tooltip(bar, stripes))
    parts += [
        f'<path d="M0 {floor + 0.5}h{WIDTH}" stroke="{LINE}"/>',
        text_at(0, floor + 12, histogram.low, _TEXT, MUTED),
        text_at(WIDTH, floor + 12, histogram.high, _TEXT, MUTED, anchor="end"),
    ]
    if histogram.cut is not None:
        x = histogram.below * width
        half = _TEXT * ems(histogram.cut) / 2
        middle = min(max(x, half), WIDTH - half)
        parts.append(_cut_mark(f"M{x:.1f} {_ABOVE - 2}V{floor + 3}"))
        parts.append(text_at(middle, _TEXT, histogram.cut, _TEXT, INK, 700, anchor="middle"))
    return parts, floor + _BELOW


def _level_bars(levels: LevelBars) -> Drawing:
    scale = (WIDTH - _NAMES) / max(bar.weight for bars in levels.branches for bar in bars)
    parts = []
    y = 2
    for i, bars in enumerate(levels.branches):
        if i:
            parts.append(_cut_mark(f"M0 {y + 3}h{WIDTH}"))
            y += 7
        for bar in bars:
            name = text_at(0, y + _TEXT, shorten(bar.name, _NAMES / _TEXT), _TEXT, INK)
            stripes = [
                rect(_NAMES + start, y + 2, size, _ROW - 4, colour)
                for colour, start, size in _stacked(bar, scale)
            ]
            parts.append(_with_tooltip(bar, [name, *stripes]))
            y += _ROW
    return parts, y


def _stacked(bar: Bar, scale: float) -> Iterator[tuple[str, int, int]]:
    """Yield each stripe's colour, start and size in whole pixels. Even one row gets a pixel."""
    start = 0
    so_far = 0.0
    for colour, weight in bar.stripes:
        so_far += weight
        end = max(round(so_far * scale), 1)
        if end > start:
            yield colour, start, end - start
        start = end


def _with_tooltip(bar: Bar, parts: list[str]) -> str:
    about = escape(f"{bar.name}: {wording.rows(bar.weight)}")
    return f'<g class="bar"><title>{about}</title>{"".join(parts)}</g>' if parts else ""


def _cut_mark(shape: str) -> str:
    look = f'stroke="{PATH}" stroke-width="1.5" stroke-dasharray="4 2"'
    return f'<path class="cut" d="{shape}" {look}/>'
