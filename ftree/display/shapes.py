"""The small pieces of SVG that a picture and a page share."""

from html import escape

import numpy as np

from ftree.conventions import Floats
from ftree.display.palette import INK, LINE, Palette
from ftree.tree import Summary

CURVE = 48
"""The height that a survival curve takes, with the gap below it."""


def rect(x: float, y: float, width: float, height: float, fill: str, look: str = "") -> str:
    size = f'width="{width:.1f}" height="{height:.0f}"'
    return f'<rect x="{x:.1f}" y="{y:.0f}" {size} fill="{fill}"{look}/>'


def text_at(
    x: float, y: float, text: str, size: int, fill: str, weight: int = 400, anchor: str = ""
) -> str:
    look = f'font-size="{size}" font-weight="{weight}" fill="{fill}"'
    look += f' text-anchor="{anchor}"' if anchor else ""
    return f'<text x="{x:.1f}" y="{y:.0f}" {look}>{escape(text, quote=False)}</text>'


def survival_curve(
    x: float, y: float, width: float, times: Floats, levels: Floats, end: float
) -> str:
    """Draw a survival curve from 1 at the top to 0, with a step for each half pixel at most."""
    height = CURVE - 6
    across = np.round(2 * width * times / (end or 1)) / 2
    last = np.diff(across, append=np.inf) > 0
    steps = zip(
        (x + across[last]).tolist(), (y + height * (1 - levels[last])).tolist(), strict=True
    )
    shape = f"M{x:.1f} {y:.0f}{''.join(f'H{h:.1f}V{v:.1f}' for h, v in steps)}H{x + width:.1f}"
    faint = f' stroke="{LINE}" stroke-width="0.5"'
    return (
        rect(x, y, width, height, "#fff", faint)
        + f'<path d="M{x:.1f} {y + height / 2:.0f}h{width:.1f}"{faint}/>'
        + f'<path class="curve" d="{shape}" fill="none" stroke="{INK}" stroke-width="1.3"/>'
    )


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
