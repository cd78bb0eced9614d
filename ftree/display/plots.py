"""The small plot on each leaf of a tree of curves, intervals or quantiles. All share one scale."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import ClassVar, TypeAlias

import attrs
import numpy as np

from ftree.conventions import NEGLIGIBLE, Floats
from ftree.display.cards import Card, ems, shorten
from ftree.display.outcomes import LEVEL, Outcomes
from ftree.display.palette import INK, LINE, MUTED, tint
from ftree.display.shapes import rect, text_at
from ftree.display.ticks import TimeUnit, ticks_around
from ftree.display.wording import amount, label, separated
from ftree.tree import Details, Summary, Tree
from ftree.tree.intervals import are_held_out, survival_band

_TEXT = 11  # font size
_PANEL, _STRIP, _ROW = 72, 20, 15  # heights: of a curve, of an interval, and of a row of numbers
_CAPTIONS = 42  # the width of the words that start the rows below a curve
_FAINT = f'stroke="{LINE}" stroke-width="0.5"'


@attrs.frozen
class _Axis:
    """The values from `low` to `high`, laid out from `left` to `right`."""

    low: float
    high: float
    left: float
    right: float

    def at(self, values: Sequence[float] | Floats) -> Floats:
        span = self.high / 2 - self.low / 2  # halves cannot overflow
        along = (np.divide(values, 2) - self.low / 2) / span if span else np.full(len(values), 0.5)
        return np.asarray(self.left + (self.right - self.left) * along.clip(0, 1))

    def frame(self, top: float, height: float, ticks: list[float]) -> str:
        """Draw a white panel, with a grid line and a mark at each tick."""
        places = self.at(ticks)
        floor = top + height
        grid = "".join(f"M{x:.1f} {top:.0f}v{height}" for x in places)
        marks = "".join(f"M{x:.1f} {floor:.0f}v3" for x in places)
        return (
            rect(self.left, top, self.right - self.left, height, "#fff", f" {_FAINT}")
            + f'<path d="{grid}" {_FAINT}/>'
            + f'<path d="M{self.left:.1f} {floor:.0f}H{self.right:.1f}{marks}" stroke="{MUTED}"/>'
        )

    def numbers(self, y: float, texts: dict[float, str], widest: float) -> str:
        """Write below as many of the ticks as have room, counting from 0 if that is one."""
        ticks = list(texts)
        places = self.at(ticks)
        apart = np.diff(places).min(initial=np.inf)
        stride = next(n for n in count(1) if n * apart >= widest + 3 or n >= len(ticks))
        first = ticks.index(0) % stride if 0 in texts else 0
        return "".join(
            text_at(places[i], y, texts[ticks[i]], _TEXT, INK, anchor="middle")
            for i in range(first, len(ticks), stride)
        )


@attrs.frozen
class _Curves:
    """Survival curves up to the time `end`, with room for numbers so many pixels wide."""

    end: float
    ticks: dict[float, str]
    unit: TimeUnit
    widest: float
    height: int
    caption: str

    @classmethod
    def of(cls, outcomes: Outcomes, tips: list[Summary]) -> "_Curves":
        tree, unit = outcomes.tree, outcomes.time_unit
        curves = [tip.details for tip in tips if tip.details.curve]
        known = [tree.objective.constants.get("times", 0), *(own["times"] for own in curves)]
        end = float(np.hstack(known).max())
        ticks = {time: separated(float(f"{time / unit.size:.15g}")) for time in unit.ticks(end)}
        at_risk = [text for own in curves for text in _at_risk(own, ticks).values()]
        marks = [f"Lines: Kaplan-Meier survival against {_name(tree.schema.targets[0])}."]
        if any(survival_band(own) for own in curves):
            marks.append(f"Bands: pointwise {LEVEL} (Greenwood, log-log), descriptive only.")
        if any(np.size(own.get("censored", ())) for own in curves):
            marks.append("Ticks: censored rows.")
        if any(_goes_on(own, end) for own in curves):
            past = "the leaf's follow-up" if at_risk else "the last event"
            marks.append(f"Dashes: extrapolated past {past}.")
        height = _PANEL + 4 + _ROW * (2 if at_risk else 1)
        return cls(end, ticks, unit, _widest([*ticks.values(), *at_risk]), height, " ".join(marks))

    def draw(self, x: float, y: float, width: float, summary: Summary, colour: str) -> str:
        details = summary.details
        if details.curve is None or not summary.weight:
            return ""
        half = self.widest / 2
        axis = _Axis(0, self.end, x + _CAPTIONS + half, x + width - half)
        top = y + 4
        parts = [axis.frame(top, _PANEL, list(self.ticks))]
        parts.append(f'<path d="M{axis.left:.1f} {_y(top, 0.5):.0f}H{axis.right:.1f}" {_FAINT}/>')
        for level in 0, 0.5, 1:
            at = axis.left - 5, float(_y(top, level)) + (4 if level else 1)
            parts.append(text_at(*at, f"{level:.0%}", _TEXT, MUTED, anchor="end"))
        parts += _curve(axis, top, details)
        rows = {self.unit.name or "time": self.ticks, "at risk": _at_risk(details, self.ticks)}
        for i, (name, texts) in enumerate(rows.items(), 1):
            if texts:
                line = top + _PANEL + _ROW * i
                parts.append(text_at(x, line, name, _TEXT, MUTED))
                parts.append(axis.numbers(line, texts, self.widest))
        return "".join(parts)


def _curve(axis: _Axis, top: float, details: Details) -> Iterator[str]:
    """Draw the band, the curve as far as its rows were followed, the rest, and the censoring."""
    times, levels = np.append(0, details["times"]), np.append(1, details["survival"])
    followed = _followed_to(details)
    seen = times.searchsorted(followed, "right")
    if band := survival_band(details):
        falls, low, high = band
        upper, lower = (_steps(axis, top, falls, side, followed) for side in (high, low))
        look = f'fill="{MUTED}" fill-opacity="0.25"'  # as a leaf's colour may vanish in grey print
        yield f'<path class="band" d="{_through(upper + lower[::-1])}Z" {look}/>'
    own = _through(_steps(axis, top, times[:seen], levels[:seen], followed))
    yield f'<path class="curve" d="{own}" fill="none" stroke="{INK}" stroke-width="1.3"/>'
    if _goes_on(details, axis.high):
        later = np.append(followed, times[seen:])
        rest = _through(_steps(axis, top, later, levels[seen - 1 :], axis.high))
        look = f'fill="none" stroke="{MUTED}" stroke-dasharray="3 2.5"'
        yield f'<path class="extrapolated" d="{rest}" {look}/>'
    if len(censored := np.ravel(details.get("censored", ()))):
        heights = _y(top, levels[times.searchsorted(censored, "right") - 1])
        places = zip(axis.at(censored), heights, strict=True)
        marks = "".join(f"M{x:.1f} {y - 3:.1f}v6" for x, y in places)
        yield f'<path class="censored" d="{marks}" stroke="{INK}" stroke-width="0.6"/>'


def _followed_to(details: Details) -> float:
    """Return the last time at which the node is known to have had a row."""
    seen = np.hstack([0, details["times"], details.get("censored", 0)])
    return float(np.max(details.get("followed_to", seen)))


def _goes_on(details: Details, end: float) -> bool:
    """Tell whether a curve has a part, before `end`, that none of its rows was there for."""
    followed = _followed_to(details)
    level = details["survival"][details["times"] <= followed].min(initial=1)
    return bool(followed < end and level > NEGLIGIBLE)


def _at_risk(details: Details, ticks: dict[float, str]) -> dict[float, str]:
    times, weights = (np.ravel(details.get(name, ())) for name in ("risk_times", "at_risk"))
    known = dict(zip(times.tolist(), weights.tolist(), strict=False))
    return {time: amount(known[time]) for time in ticks if time in known}


def _y(top: float, level: float | Floats) -> Floats:
    return np.asarray(top + _PANEL * np.subtract(1, level))


def _steps(axis: _Axis, top: float, times: Floats, levels: Floats, end: float) -> list[str]:
    """Return the corners of a step function up to `end`, with at most a step to a half pixel."""
    across = np.round(2 * axis.at(np.append(times, end))) / 2
    shows = np.diff(across) > 0
    shows[[0, -1]] = True
    xs = np.append(across[:-1][shows], across[-1]).repeat(2)[1:-1]
    return [f"{x:.1f} {y:.1f}" for x, y in zip(xs, _y(top, levels[shows]).repeat(2), strict=True)]


def _through(corners: list[str]) -> str:
    return "M" + "L".join(corners)


@attrs.frozen
class _Strips:
    """A range for each leaf, on one axis."""

    marks: Callable[[_Axis, float, Summary, str], Iterator[str]]
    ticks: dict[float, str]
    caption: str
    height: ClassVar[int] = _STRIP + _ROW

    def draw(self, x: float, y: float, width: float, summary: Summary, colour: str) -> str:
        widest = _widest(list(self.ticks.values()))
        axis = _Axis(min(self.ticks), max(self.ticks), x + widest / 2, x + width - widest / 2)
        return (
            axis.frame(y, _STRIP, list(self.ticks))
            + axis.numbers(y + self.height, self.ticks, widest)
            + "".join(self.marks(axis, y + _STRIP / 2, summary, colour))
        )


def _intervals(outcomes: Outcomes, tips: list[Summary]) -> _Strips:
    tree, intervals = outcomes.tree, outcomes.intervals
    are_effects = "standard_error" in tree.root.summary.details

    def marks(axis: _Axis, y: float, summary: Summary, colour: str) -> Iterator[str]:
        if are_effects:
            zero = f"M{axis.at([0])[0]:.1f} {y - _STRIP / 2 - 2:.0f}v{_STRIP + 2}"
            yield f'<path class="zero" d="{zero}" stroke="{INK}" stroke-dasharray="3 2"/>'
        if bounds := intervals.get(summary):
            low, high = axis.at(bounds)
            bar = f"M{low:.1f} {y:.0f}H{high:.1f}m0 -4v8M{low:.1f} {y - 4:.0f}v8"
            yield f'<path class="interval" d="{bar}" stroke="{INK}" stroke-width="1.3"/>'
        place = f'cx="{axis.at([summary.value])[0]:.1f}" cy="{y:.0f}"'
        yield f'<circle {place} r="3.2" fill="{colour}" stroke="{INK}"/>'

    settings, subject = dict(tree.objective.settings), _name(tree.schema.targets[0])
    if treatment := settings.get("treatment"):
        subject = f"{_name(treatment)} on {subject}"
    elif exposure := settings.get("exposure"):
        subject += f" per unit of {_name(exposure)}"
    source = ", from held-out rows, so a dot may be off centre" if are_held_out(tree) else ""
    caption = f"Dots: the {outcomes.noun} of {subject}. Bars: {LEVEL} confidence intervals{source}."
    caption += " Dashed line: no effect." if are_effects else ""
    ranges = [[0, tip.value, *intervals.get(tip, ())] for tip in tips]
    return _Strips(marks, _ticks(np.hstack(ranges)), caption)


def _quantiles(outcomes: Outcomes, tips: list[Summary]) -> _Strips:
    def marks(axis: _Axis, y: float, summary: Summary, colour: str) -> Iterator[str]:
        places = axis.at(summary.value)
        yield rect(places.min(), y - 5, np.ptp(places), 10, tint(colour, 0.6), ' class="band"')
        lines = "".join(f"M{x:.1f} {y - 6:.0f}v12" for x in places)
        yield f'<path d="{lines}" stroke="{INK}" stroke-width="1.3"/>'

    levels = shorten(", ".join(map(label, outcomes.answer.names)), 30)
    caption = f"Marks: the quantiles of {_name(outcomes.tree.schema.targets[0])} at {levels}."
    caption += " Bands join the outer two." if len(outcomes.answer.names) > 1 else ""
    return _Strips(marks, _ticks(np.hstack([tip.value for tip in tips])), caption)


Plots: TypeAlias = _Curves | _Strips
"""Each has a `height` and a `caption`, and can `draw` a node from a top left corner."""


def plots_of(tree: Tree, made: list[Card]) -> Plots | None:
    """Return the plots for the cards that answer, unless a bar says all that there is to say."""
    outcomes = Outcomes(tree)
    tips = [card.shown.node.summary for card in made if not card.shown.children]
    if any(tip.details.curve for tip in tips):
        return _Curves.of(outcomes, tips)
    if outcomes.intervals:
        return _intervals(outcomes, tips)
    return _quantiles(outcomes, tips) if tree.objective.name == "quantiles" else None


def _name(column: str) -> str:
    return shorten(label(column))


def _ticks(values: Floats) -> dict[float, str]:
    return {tick: separated(tick) for tick in ticks_around(values.min(), values.max())}


def _widest(texts: list[str]) -> float:
    return _TEXT * max(map(ems, texts))
