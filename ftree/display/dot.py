"""A tree in Graphviz's language."""

from ftree.display import wording
from ftree.display.cards import cards, footnotes, shorten
from ftree.display.outline import Depth
from ftree.display.palette import palette_of, tint
from ftree.tree import Tree
from ftree.tree.forest import check_tree

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})  # labels may hold entities


def to_dot(tree: Tree, *, max_depth: Depth = None) -> str:
    """Return the tree as DOT text, for Graphviz to draw.

    Args:
        tree: The tree to draw. For a forest, pass one of its `trees`.
        max_depth: The depth to draw to, or None for the whole tree. "auto" folds a large tree as
            `to_svg` does.
    """
    check_tree(tree)
    made = cards(tree, max_depth)
    palette = palette_of(tree)
    total = max(card.shown.node.summary.weight for card in made) or 1
    caption = _label(shorten(wording.heading(tree), 60), *footnotes(tree, made))
    lines = [
        "digraph tree {",
        f'  graph [rankdir=LR, ordering=out, labelloc=t, fontname="Helvetica", label={caption}];',
        '  node [shape=box, style="rounded,filled", fillcolor=white, fontname="Helvetica"];',
        '  edge [arrowhead=none, color="#c9cfd6", fontname="Helvetica", fontsize=12];',
    ]
    for i, card in enumerate(made):
        summary = card.shown.node.summary
        look = f", tooltip={_tooltip(card.about)}"
        if not card.shown.children:
            colour = palette.colour(summary)
            look += f', color="{colour}", fillcolor="{tint(colour)}", fontname="Helvetica-Bold"'
        lines.append(
            f"  {i} [label={_label(card.heading, *card.notes, card.detail, card.hidden)}{look}];"
        )
        if card.parent is not None:
            width = f"penwidth={1 + 7 * (summary.weight / total):.2f}"
            lines.append(f"  {card.parent} -> {i} [label={_label(card.condition)}, {width}];")
    return "\n".join([*lines, "}\n"])


def _label(*lines: str) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines if line) + '"'


def _tooltip(text: str) -> str:
    """Graphviz reads a tooltip's backslashes twice: for line breaks, then for names such as \\N."""
    return _label(*(shorten(line, 200).replace("\\", "\\\\") for line in text.splitlines()))
