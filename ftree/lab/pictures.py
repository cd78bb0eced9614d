"""The lab's pictures, as standalone SVG on a white ground, so that they read on any page."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from xml.etree import ElementTree

import numpy as np

from ftree.conventions import Floats, first_best
from ftree.display import wording
from ftree.display.cards import ems, shorten
from ftree.display.palette import FONTS, HEADING, HUES, INK, LINE, MUTED, SMALL
from ftree.tree import Feature

_MARGIN = 16
_ROW = 22
_PANEL = 84
_AXIS = 480  # at the least


class Picture(str):
    """SVG text that a notebook shows as a picture."""

    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)


class _Canvas:
    def __init__(self, title: str) -> None:
        self.title = title
        self.root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        self.add("title").text = title
        self.add("rect", width="100%", height="100%", rx=7, fill="#fff")
        self.text(_MARGIN, _MARGIN + 12, title, font_size=HEADING, font_weight=600)

    def add(self, tag: str, **look: object) -> ElementTree.Element:
        return ElementTree.SubElement(self.root, tag, _attributes(look))

    def line(self, *points: tuple[float, float], stroke: str = LINE, **look: object) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.add("polyline", points=path, fill="none", stroke=stroke, **look)

    def text(self, x: float, y: float, text: str, anchor: str = "start", **look: object) -> None:
        self.add("text", x=x, y=y, text_anchor=anchor, **look).text = text

    def finish(self, width: float, height: float) -> Picture:
        width = math.ceil(max(width, HEADING * 1.1 * ems(self.title) + 2 * _MARGIN))
        size = {"width": width, "height": height, "viewBox": f"0 0 {width} {height}"}
        look = {"font_family": FONTS, "font_size": SMALL, "fill": INK}
        self.root.attrib |= _attributes({**size, **look, "style": "max-width:100%;height:auto"})
        return Picture(ElementTree.tostring(self.root, "unicode") + "\n")


def _attributes(look: Mapping[str, object]) -> dict[str, str]:
    return {
        name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
        for name, value in look.items()
    }


def critical_difference(
    ranks: Mapping[str, float],
    alike: Collection[tuple[str, str]],
    failed: Collection[str],
    title: str,
    note: str,
) -> Picture:
    """Hang each name from its rank on an axis (Demšar, 2006). `alike` has the better name first."""
    names = sorted(ranks, key=ranks.__getitem__)
    canvas = _Canvas(title)
    notes = {name: ", failed" if name in failed else "" for name in names}
    labels = [f"{shorten(wording.printable(n))} ({ranks[n]:.2f}{notes[n]})" for n in names]
    half = (len(names) + 1) // 2
    last = max(len(names), 2)
    sides = labels[:half], labels[half:]
    left_room, right_room = (SMALL * max(map(ems, side), default=0) for side in sides)
    left, top = _MARGIN + left_room + 24, 68
    right = left + max(_AXIS, 24 * last)

    def place(rank: float) -> float:
        return left + (right - left) * (rank - 1) / (last - 1)

    canvas.line((left, top), (right, top), stroke=INK)
    for rank in range(1, last + 1):
        canvas.line((place(rank), top - 6), (place(rank), top), stroke=INK)
        canvas.text(place(rank), top - 11, str(rank), "middle")
    bars = runs_alike([name for name in names if name not in failed], alike)
    first_row = top + 22 + 10 * len(bars)
    for i, (name, label) in enumerate(zip(names, labels, strict=True)):
        # The outermost names hang highest, so that no two lines cross.
        row, end, away = (i, left - 16, -1) if i < half else (len(names) - 1 - i, right + 16, 1)
        x, y = place(ranks[name]), first_row + _ROW * row
        canvas.line((x, top), (x, y), (end, y), stroke=MUTED)
        canvas.text(end + 6 * away, y + 4, label, "end" if i < half else "start")
    for i, run in enumerate(bars):
        y = top + 14 + 10 * i
        ends = (place(ranks[run[0]]) - 3, y), (place(ranks[run[-1]]) + 3, y)
        canvas.line(*ends, stroke=HUES[0], stroke_width=5, stroke_linecap="round")
    bottom = first_row + _ROW * half + 10
    canvas.text(_MARGIN, bottom, note, fill=MUTED)
    return canvas.finish(right + 24 + right_room + _MARGIN, bottom + _MARGIN)


def runs_alike(names: Sequence[str], alike: Collection[tuple[str, str]]) -> list[Sequence[str]]:
    """Return the longest runs of neighbours in which every pair is alike."""
    runs = []
    reached = 0
    for start in range(len(names)):
        end = max(reached, start + 1)
        while end < len(names) and all(p in alike for p in combinations(names[start : end + 1], 2)):
            end += 1
        if end > max(reached, start + 1):
            runs.append(names[start:end])
        reached = end
    return runs


def score_curves(
    title: str, feature: Feature, cuts: Floats, curves: Sequence[tuple[str, Floats]]
) -> Picture:
    """Draw a panel for each criterion, since their scales differ, over one axis of thresholds."""
    canvas = _Canvas(title)
    left = 90
    right = 170 + _AXIS
    xs = left + 8 + (right - left - 16) * _along(cuts, *_extent(cuts))
    ticks = _ticks(*_extent(cuts), feature)
    tick_xs = left + 8 + (right - left - 16) * _along(np.array(list(ticks)), *_extent(cuts))
    base = 36
    for i, (name, scores) in enumerate(curves):
        top = base + 30
        base = top + _PANEL
        colour = HUES[i % (len(HUES) - 1)]  # the last is too pale
        best = int(first_best(scores))
        low, high = min(_extent(scores)[0], 0), _extent(scores)[1]
        ys = base - _PANEL * _along(scores, low, high)
        for value, y in (low, base), (high, top):
            canvas.line((left, y), (right, y))
            canvas.text(left - 6, y + 4, f"{value:.3g}", "end", fill=MUTED)
        for x in tick_xs:
            canvas.line((x, top), (x, base + 4), stroke_opacity=0.5)
        shown = _outline(xs, ys)
        canvas.line(*zip(xs[shown], ys[shown], strict=True), stroke=colour, stroke_width=1.8)
        for j in shown if len(cuts) <= 60 else ():
            canvas.add("circle", cx=xs[j], cy=ys[j], r=2.2, fill=colour)
        canvas.add("circle", cx=xs[best], cy=ys[best], r=5, fill=colour, stroke="#fff")
        canvas.text(left, top - 9, shorten(wording.printable(name), 22), font_weight=600)
        peak = f"best {scores[best]:.4g} at {_cut_text(cuts, best, feature)}"
        canvas.text(right, top - 9, peak, "end", fill=MUTED)
    for x, text in zip(tick_xs, ticks.values(), strict=True):
        canvas.text(x, base + 18, text, "middle", fill=MUTED)
    canvas.text((left + right) / 2, base + 38, shorten(wording.label(feature.name), 40), "middle")
    return canvas.finish(right + 3 * _MARGIN, base + 38 + _MARGIN)


def _extent(values: Floats) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if len(finite) else (0, 0)


def _along(values: Floats, low: float, high: float) -> Floats:
    """Return positions from 0 to 1, with infinities at the ends."""
    length = high / 2 - low / 2  # halves cannot overflow
    return ((values / 2 - low / 2) / length).clip(0, 1) if length else np.full(len(values), 0.5)


def _outline(xs: Floats, ys: Floats) -> list[int]:
    """Return the points that show: the highest and the lowest in each column of pixels."""
    order = np.lexsort((ys, xs.round()))
    firsts = np.unique(xs.round()[order], return_index=True)[1]
    return sorted({*order[firsts].tolist(), *order[firsts - 1].tolist()})


def _ticks(low: float, high: float, feature: Feature) -> dict[float, str]:
    """Return a few round values in a range, with their labels."""
    least = high / 9 - low / 9
    values = [low]
    if least > 1e-300:
        unit = 1
        if feature.kind == "date":
            unit = max(u for u in (1, 60, 86_400) if u <= least or u < 2)
            least *= 2  # dates are long
        power = unit * 10.0 ** math.floor(math.log10(least / unit))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= least)
        multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
        values = [float(f"{n * step:.15g}") for n in multiples]
    return {value: wording.cut_point(value, feature) for value in values}


def _cut_text(cuts: Floats, i: int, feature: Feature) -> str:
    """Return a threshold with enough digits to tell it from the others."""
    roundings = (wording.rounded(float(cuts[i]), digits) for digits in range(4, 18))
    cut = next((r for r in roundings if np.abs(cuts - r).argmin() == i), float(cuts[i]))
    return wording.cut_point(cut, feature)
