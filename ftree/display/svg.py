"""A tree as a standalone picture: cards from left to right, joined by ribbons of rows.

All text lies on a card or a label of its own, so that the picture reads on any page.
"""

import math
import re
import reprlib
from collections.abc import Iterator, Sequence
from html import escape
from itertools import accumulate
from numbers import Integral
from typing import NamedTuple

import attrs

from ftree.conventions import collector_paused
from ftree.display import wording
from ftree.display.cards import Card, cards, ems, legend_keys, wrapped
from ftree.display.layout import line_up, stack
from ftree.display.outline import Depth
from ftree.display.palette import (
    FONTS,
    HEADING,
    INK,
    LINE,
    MUTED,
    OTHER,
    PATH,
    SMALL,
    Key,
    Palette,
    palette_of,
    tint,
)
from ftree.display.plots import Plots, plots_of
from ftree.display.shapes import rect, summary_bar, text_at
from ftree.tree import Path, Tree, node_at
from ftree.tree.forest import check_tree

_MARGIN, _PAD, _GAP, _NARROWEST = 10, 10, 10, 420
_CARD, _FOLD, _LABEL, _LEGEND_ROW = 54, 18, 22, 22  # heights
_NOTE, _BAR = 16, 10
_PLOT, _TIGHT_BEND = 260, 34  # widths
_FEW_PLOTS = 4  # more than these go beside their words, or the picture would outgrow a page
_BEND, _STUB, _THICKEST, _THINNEST = 44, 10, 40, 2  # of ribbons
_BOLD = 1.12  # how much wider bold text is
_LEAST_SCALE = 0.85  # at which the small text is 10 pixels high
_NOTEBOOK = 800  # the width of a cell's output on a laptop
_BETWEEN_SENTENCES = re.compile(r"(?<=\.) ")


@attrs.frozen
class _Box:
    """Where a card is: its left edge, middle and size, and the room for its edge's label."""

    x: float
    y: float
    width: float
    height: float
    label_x: float
    label_end: float


class SizedSvg(NamedTuple):
    svg: str
    width: float
    height: float


def to_svg(tree: Tree, *, highlight: Sequence[int] | None = None, max_depth: Depth = "auto") -> str:
    """Return a picture of the tree as SVG text.

    Args:
        tree: The tree to draw. For a forest, pass one of its `trees`.
        highlight: The path of a node to mark, such as `explain(tree, row).path`. It is never
            folded away.
        max_depth: The depth to draw to, or None for the whole tree. "auto" folds the lightest
            parts of a large tree, with a count of what is hidden.
    """
    check_tree(tree)
    path = None if highlight is None else _checked_path(tree, highlight)
    return picture(tree, max_depth, path).svg


def scrolling_picture(tree: Tree) -> str | None:
    """Return HTML in which a picture scrolls sideways, if a notebook would shrink it too far."""
    drawn = picture(tree, "auto")
    if drawn.width * _LEAST_SCALE <= _NOTEBOOK:
        return None
    return f'<div style="overflow-x:auto;max-width:100%" tabindex="0">{drawn.svg}</div>'


@collector_paused()
def picture(tree: Tree, max_depth: Depth, path: Path | None = None) -> SizedSvg:
    made = cards(tree, max_depth, path)
    palette = palette_of(tree)
    plots = plots_of(tree, made)
    beside = sum(not card.shown.children for card in made) > _FEW_PLOTS
    boxes = _place(made, plots, beside)
    width = max(box.x + box.width for box in boxes)
    caption = plots.caption if plots else ""
    legend, width, top = _legend(legend_keys(tree, palette, made), caption, width)
    boxes = [attrs.evolve(box, y=box.y + top) for box in boxes]
    height = max(box.y + box.height / 2 for box in boxes) + 2 * _MARGIN
    width += 2 * _MARGIN
    sizing = f"max-width:100%;min-width:{_LEAST_SCALE * width:.0f}px;height:auto"
    svg = "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
            f'viewBox="{-_MARGIN} {-_MARGIN} {width:.0f} {height:.0f}" role="img" '
            f'font-family="{FONTS}" style="{sizing}">',
            f"<title>Decision tree for {escape(wording.heading(tree))}</title>",
            legend,
            *_ribbons(made, boxes, palette, dim=path is not None),
            *(_node(*placed, palette, plots, beside) for placed in zip(made, boxes, strict=True)),
            "</svg>\n",
        ]
    )
    return SizedSvg(svg, width, height)


def _checked_path(tree: Tree, highlight: Sequence[int]) -> tuple[int, ...]:
    if not isinstance(highlight, tuple | list) or not all(
        isinstance(i, Integral) for i in highlight
    ):
        raise TypeError(
            "highlight must be a node's path, such as explain(tree, row).path, "
            f"got {reprlib.repr(highlight)}"
        )
    node_at(tree, highlight)
    return tuple(map(int, highlight))


def _place(made: list[Card], plots: Plots | None, beside: bool) -> list[_Box]:
    """Give each depth a column, as wide as its widest label and card.

    Cards with plots all go in the last column, so that their axes line up.
    """
    last = max(card.shown.depth for card in made)
    columns = [last if plots and not card.shown.children else card.shown.depth for card in made]
    sizes = [_size(card, plots, beside) for card in made]
    labels, widths = [0] * (last + 1), [0] * (last + 1)
    for card, column, (width, _) in zip(made, columns, sizes, strict=True):
        widths[column] = max(widths[column], width)
        if depth := card.shown.depth:
            labels[depth] = max(labels[depth], _label_width(card.condition) + _STUB)
    arrange = line_up if plots else stack
    middles = arrange([card.parent for card in made], [height for _, height in sizes], _GAP)
    bends = [_TIGHT_BEND] * (last + 1) if plots else _bends(made, middles)
    starts = [0, *accumulate(map(sum, zip(labels, widths, bends, strict=True)))]
    boxes = []
    for card, column, y, (_, height) in zip(made, columns, middles, sizes, strict=True):
        x, depth = starts[column] + labels[column], card.shown.depth
        label_end = starts[depth] + labels[depth] - _STUB
        boxes.append(_Box(x, y, widths[column], height, starts[depth], label_end))
    return boxes


def _bends(made: list[Card], middles: list[float]) -> list[int]:
    """Return the room after each column, which is wider where its edges have far to go."""
    bends = [_BEND] * (1 + max(card.shown.depth for card in made))
    for card, y in zip(made, middles, strict=True):
        if card.parent is not None:
            bend = min(_BEND + int(abs(y - middles[card.parent])) // 6, 3 * _BEND)
            bends[card.shown.depth - 1] = max(bends[card.shown.depth - 1], bend)
    return bends


def _size(card: Card, plots: Plots | None, beside: bool) -> tuple[int, int]:
    """Return the least width of a card, and its height."""
    small = SMALL * max(map(ems, (card.detail, card.hidden, *card.notes)))
    bold = 1 if card.shown.children else _BOLD
    width = math.ceil(max(HEADING * bold * ems(card.heading), small, 48)) + 2 * _PAD
    height = _CARD + _NOTE * len(card.notes) + (_FOLD if card.hidden else 0)
    if plots is None:
        return width, height
    height -= _BAR
    if card.shown.children:
        return width, height
    if beside:
        return width + _PLOT, max(height, plots.height + 14)
    return max(width, _PLOT + 2 * _PAD), height + plots.height + 8


def _label_width(text: str) -> int:
    return math.ceil(SMALL * ems(text)) + 14


def _ribbons(made: list[Card], boxes: list[_Box], palette: Palette, dim: bool) -> Iterator[str]:
    """Draw each edge as thick as its share of the rows, with a stripe for each class."""
    heaviest = max(card.shown.node.summary.weight for card in made) or 1
    thickness = [_THICKEST * (card.shown.node.summary.weight / heaviest) for card in made]
    leaving = [box.y - thick / 2 for box, thick in zip(boxes, thickness, strict=True)]
    for card, box, share in zip(made, boxes, thickness, strict=True):
        if card.parent is None:
            continue
        source = boxes[card.parent]
        start = leaving[card.parent] + share / 2
        leaving[card.parent] += share
        thick = max(share, _THINNEST * (2 if card.shown.on_path else 1))
        stripes = []
        offset = -thick / 2
        for colour, part in palette.mixture(card.shown.node.summary) or [(OTHER, 1.0)]:
            # Each stripe runs on under the later ones, so that no seam shows between them.
            shape = _band(source.x + source.width, start, box, offset, thick / 2)
            stripes.append(f'<path fill="{tint(colour, 0.72)}" d="{shape}"/>')
            offset += part * thick
        faded = ' opacity="0.35"' if dim and not card.shown.on_path else ""
        yield f'<g class="edge"{faded}>{"".join(stripes)}</g>'


def _band(x: float, y: float, to: _Box, upper: float, lower: float) -> str:
    """Return the outline between two offsets from the curve that joins a point to a card."""
    run, rise = to.label_x - x, to.y - y
    # On a slope the outer side must turn later than the inner one, or the band would pinch.
    lean = 4 / 3 * math.tan(math.atan2(2 * rise, run) / 2)
    a, y0, y1 = f"{x + run / 2 - lean * upper:.1f}", f"{y + upper:.1f}", f"{to.y + upper:.1f}"
    b, y3, y2 = f"{x + run / 2 - lean * lower:.1f}", f"{y + lower:.1f}", f"{to.y + lower:.1f}"
    there = f"M{x} {y0}C{a} {y0} {a} {y1} {to.label_x} {y1}H{to.x}"
    return f"{there}V{y2}H{to.label_x}C{b} {y2} {b} {y3} {x} {y3}Z"


def _node(card: Card, box: _Box, palette: Palette, plots: Plots | None, beside: bool) -> str:
    """Draw a card, and the label on the edge that leads to it."""
    summary = card.shown.node.summary
    answers = not card.shown.children
    colour = palette.colour(summary)
    top = box.y - box.height / 2
    left = box.x + _PAD
    fill = tint(colour) if answers and summary.weight else "#fff"
    stroke = colour if answers else LINE
    marked = f' stroke="{PATH}" stroke-width="2.5"' if card.shown.on_path else ""
    dashed = ' stroke-dasharray="4 3"' if card.hidden else ""
    frame = marked or f' stroke="{stroke}" stroke-width="{1.5 if answers else 1}"'
    parts = [
        f'<g class="node"><title>{escape(card.about)}</title>',
        rect(box.x, top, box.width, box.height, fill, f' rx="7" class="card"{frame}{dashed}'),
        text_at(left, top + 19, card.heading, HEADING, INK, 700 if answers else 500),
    ]
    for note in card.notes:
        parts.append(text_at(left, top + 35, note, SMALL, INK))
        top += _NOTE
    parts.append(text_at(left, top + 35, card.detail, SMALL, MUTED))
    if plots is None:
        parts.append(summary_bar(left, top + 41, box.width - 2 * _PAD, summary, palette))
        top += _BAR
    elif answers and beside:
        corner = box.x + box.width - _PAD - _PLOT, round(box.y - plots.height / 2)
        parts.append(plots.draw(*corner, _PLOT, summary, colour))
    elif answers:
        corner = left, round(box.y + box.height / 2) - 8 - plots.height
        parts.append(plots.draw(*corner, box.width - 2 * _PAD, summary, colour))
    if card.hidden:
        parts.append(text_at(left, top + 53, card.hidden, SMALL, MUTED))
    if card.parent is not None:
        width = _label_width(card.condition)
        x = box.label_end - width
        frame = marked or f' stroke="{LINE}"'
        look = f' rx="{_LABEL // 2}" class="label"{frame}'
        parts.append(rect(x, box.y - _LABEL / 2, width, _LABEL, "#fff", look))
        parts.append(text_at(x + width / 2, box.y + 4, card.condition, SMALL, INK, anchor="middle"))
    return "".join(parts) + "</g>"


def _legend(entries: list[Key], caption: str, room: float) -> tuple[str, float, int]:
    """Return the legend, with the picture's width and the height that the legend takes."""
    parts = []
    x = _PAD
    y = 4
    widest = 0
    for i, (colours, text) in enumerate(entries):
        swatch = 10 * len(colours) + 5 if colours else 0
        width = swatch + math.ceil(SMALL * ems(text))
        if i and x + width + _PAD > max(room, _NARROWEST):
            x, y = _PAD, y + _LEGEND_ROW
        parts += [rect(x + 10 * j, y + 6, 10, 10, colour) for j, colour in enumerate(colours)]
        parts.append(text_at(x + swatch, y + 15, text, SMALL, MUTED if i else INK))
        x += width + _PAD
        widest = max(widest, x)
    longest = (max(room, _NARROWEST) - 2 * _PAD - 1) / SMALL
    sentences = wrapped(_BETWEEN_SENTENCES.split(caption), " ", longest)
    for line in (line for long in sentences for line in wrapped(long.split(), " ", longest)):
        y += _FOLD
        parts.append(text_at(_PAD, y + 15, line, SMALL, MUTED))
        widest = max(widest, math.ceil(SMALL * ems(line)) + 2 * _PAD)
    height = y + _LEGEND_ROW + 4
    frame = rect(0, 0, widest, height, "#fff", f' rx="7" class="legend" stroke="{LINE}"')
    return frame + "".join(parts), max(room, widest), height + 14
