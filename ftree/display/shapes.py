"""The small pieces of SVG that a picture and a page share."""

from html import escape

from ftree.display.palette import INK, Palette
from ftree.tree import Summary


def rect(x: float, y: float, width: float, height: float, fill: str, look: str = "") -> str:
    size = f'width="{width:.1f}" height="{height:.0f}"'
    return f'<rect x="{x:.1f}" y="{y:.0f}" {size} fill="{fill}"{look}/>'


def text_at(
    x: float, y: float, text: str, size: int, fill: str, weight: int = 400, anchor: str = ""
) -> str:
    look = f'font-size="{size}" font-weight="{weight}" fill="{fill}"'
    look += f' text-anchor="{anchor}"' if anchor else ""
    return f'<text x="{x:.1f}" y="{y:.0f}" {look}>{escape(text, quote=False)}</text>'


def summary_bar(x: float, y: float, width: float, summary: Summary, palette: Palette) -> str:
    """Draw the share of each class, or where on the scale the node's value lies."""
    mixture = palette.mixture(summary)
    extent = palette.extent(summary)
    parts = [rect(x, y, width, 6, INK, ' opacity="0.1"')] if extent or not mixture else []
    if extent:
        start, end = extent
        x, width = x + (width - 3) * start, 3 + (width - 3) * (end - start)
    for i, (colour, share) in enumerate(mixture):
        gap = min(1, share * width / 3) if i else 0
        parts.append(rect(x + gap, y, share * width - gap, 6, colour))
        x += share * width
    return "".join(parts)
