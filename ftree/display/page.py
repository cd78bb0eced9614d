"""A tree as one HTML page. The browser's own `details` opens and closes it, with no script."""

from collections.abc import Mapping
from html import escape

from ftree.display import wording
from ftree.display.cards import Card, cards, legend_keys
from ftree.display.charts import WIDTH, Distribution, chart
from ftree.display.outline import Depth, Room, outline
from ftree.display.palette import FONTS, INK, LINE, MUTED, Key, Palette, tint
from ftree.display.plots import Plots, plots_of
from ftree.display.shapes import summary_bar
from ftree.tree import Tree

_DEEPEST = 200  # a depth takes two elements, and browsers nest only about 500
_ROOM = Room(depth=_DEEPEST, tips=2000, branches=500)
_OPEN_AT_FIRST = Room(depth=3, tips=12)
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = f"""
body {{ margin: 0; padding: 20px; font: 12px/1.4 {FONTS}; color: {INK}; background: #f6f7f9 }}
h1 {{ margin: 0; font-size: 18px }}
header p {{ margin: 4px 0; color: {MUTED} }}
header span {{ display: inline-block; margin-right: 14px }}
header i {{ display: inline-block; width: 10px; height: 10px }}
main {{ width: max-content; padding: 12px 20px 0 0 }}
svg {{ display: block; margin-top: 6px; overflow: visible }}
.node {{ position: relative; display: flex; align-items: flex-start }}
.card {{ display: block; width: {WIDTH}px; margin-bottom: 10px; padding: 0 10px 8px;
  background: var(--tint, #fff); border: 1px solid var(--colour, {LINE}); border-radius: 7px;
  overflow-wrap: anywhere }}
.condition {{ display: block; margin: 0 -10px 5px; padding: 4px 10px; font-size: 13px;
  background: #1b24300f; border-radius: 6px 6px 0 0 }}
.heading {{ display: block; font-size: 15px; font-weight: 500 }}
.answer .heading {{ font-weight: 700 }}
.note, .detail {{ display: block }}
.detail, .toggle {{ color: {MUTED} }}
summary {{ cursor: pointer }}
summary::-webkit-details-marker {{ display: none }}
summary.card:hover {{ border-color: {INK} }}
summary:focus-visible {{ outline: 3px solid {INK} }}
.toggle {{ float: right; margin-left: 8px; font-size: 12px }}
.toggle::after {{ content: " +"; font-weight: 700; color: {INK} }}
[open] .toggle::after {{ content: " −" }}
details:not([open]) > .card {{ box-shadow: 3px 3px 0 #fff, 4px 4px 0 {LINE} }}
details:not([open]) + .children {{ display: none }}
.children {{ position: relative; padding-left: 18px }}
.children > .node {{ padding-left: 18px }}
.children::before, .children > .node::before, .children > .node:not(:last-child)::after {{
  content: ""; position: absolute; left: 0; top: 14px; width: 18px; height: 2px;
  background: {LINE} }}
.children > .node:not(:last-child)::after {{ width: 2px; height: 100% }}
"""


def page_cards(tree: Tree, max_depth: Depth) -> list[Card]:
    """Return a card for each node on the page, be it open or closed."""
    made = cards(tree, max_depth, room=_ROOM)
    if (depth := max(card.shown.depth for card in made)) > _DEEPEST:
        raise ValueError(
            f"a browser can show a tree only to a depth of {_DEEPEST}, and this one goes to "
            f"{depth:,}; lower max_depth, or draw it as SVG"
        )
    return made


def page(
    tree: Tree, made: list[Card], palette: Palette, distributions: Mapping[int, Distribution]
) -> str:
    """Return the page of some cards, with a chart on each whose position has a distribution."""
    title = escape(wording.heading(tree))
    _, *keys = legend_keys(tree, palette, made)
    plots = plots_of(tree, made)
    caption = f"<p>{escape(plots.caption)}</p>" if plots else ""
    hint = "Click a split, or press Tab and Enter, to open or close it."
    if distributions:
        hint += " Its chart shows the rows of the data that reach it, and a dashed line at the cut."
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            '<link rel="icon" href="data:,">',  # or a browser would ask the server for one
            f"<title>Decision tree for {title}</title>\n<style>{_STYLE}</style>\n</head>\n<body>",
            f"<header><h1>{title}</h1><p>{''.join(map(_key, keys))}</p>",
            f"{caption}<p>{hint}</p></header>",
            "<main>",
            *_nodes(tree, made, palette, plots, distributions),
            "</main>\n</body>\n</html>\n",
        ]
    )


def _nodes(
    tree: Tree,
    made: list[Card],
    palette: Palette,
    plots: Plots | None,
    distributions: Mapping[int, Distribution],
) -> list[str]:
    """Nest the cards, which come in pre-order, so that each split is followed by its children."""
    first_seen = outline(tree.root, "auto", _OPEN_AT_FIRST)
    opened = {id(shown.node) for shown in first_seen if shown.children} | {id(tree.root)}
    leaves = _leaves_below(made)
    lines = []
    next_depths = [card.shown.depth for card in made[1:]] + [0]
    for i, (card, next_depth) in enumerate(zip(made, next_depths, strict=True)):
        about = f'title="{escape(card.about)}"'
        if card.shown.children:
            toggle = f'<span class="toggle">{wording.leaves(leaves[i])}</span>'
            face = _face(card, palette, plots, toggle)
            face += chart(distributions[i]) if i in distributions else ""
            state = " open" if id(card.shown.node) in opened else ""
            lines.append(
                f'<div class="node"><details{state}><summary class="card" {about}>{face}</summary>'
                '</details><div class="children">'
            )
        else:
            colour = palette.colour(card.shown.node.summary)
            look = f'style="--colour:{colour};--tint:{tint(colour)}"'
            ends_of_splits = "</div></div>" * (card.shown.depth - next_depth)
            lines.append(
                f'<div class="node"><div class="card answer" {look} {about}>'
                f"{_face(card, palette, plots)}</div></div>{ends_of_splits}"
            )
    return lines


def _leaves_below(made: list[Card]) -> list[int]:
    leaves = [card.shown.hidden_leaves() + (not card.shown.node.children) for card in made]
    for i in reversed(range(len(made))):
        if (parent := made[i].parent) is not None:
            leaves[parent] += leaves[i]
    return leaves


def _face(card: Card, palette: Palette, plots: Plots | None, toggle: str = "") -> str:
    summary = card.shown.node.summary
    if plots and not card.shown.children:
        height, drawn = plots.height + 2, plots.draw(0, 0, WIDTH, summary, palette.colour(summary))
    else:
        height, drawn = 6, summary_bar(0, 0, WIDTH, summary, palette)
    return "".join(
        [
            _span("condition", card.condition or "all rows"),
            toggle,
            _span("heading", card.heading),
            *(_span("note", note) for note in card.notes),
            *(_span("detail", line) for line in (card.detail, card.hidden) if line),
            f'<svg width="{WIDTH}" height="{height}" aria-hidden="true">{drawn}</svg>',
        ]
    )


def _key(key: Key) -> str:
    swatch = "".join(f'<i style="background:{colour}"></i>' for colour in key.colours)
    return f"<span>{swatch} {escape(key.text)}</span>"


def _span(kind: str, text: str) -> str:
    return f'<span class="{kind}">{escape(text)}</span>'
