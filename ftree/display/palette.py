"""The fonts and inks that all pictures share, and the colours of a tree's classes or means."""

from functools import cache

import attrs
import numpy as np

from ftree.display.wording import per_target
from ftree.tree import Label, Summary, Tree, preorder

FONTS = "system-ui, -apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', Arial, sans-serif"
HEADING, SMALL = 14, 12  # font sizes
INK, MUTED, LINE, PATH = "#1b2430", "#4d5866", "#b9c1cb", "#e8344e"

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
HUES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
# Each in turn is the farthest from all before it, under those kinds too, and shows on any page.
_FURTHER = (
    *("#665522", "#99ee77", "#55eeee", "#990077", "#5544bb", "#ccddaa", "#225544"),
    *("#8899ff", "#ff4477", "#aa9944", "#aa2255", "#bb5544", "#eeaaaa"),
)
OTHER = "#9aa3ad"
# Along viridis, without the ends that vanish on a dark or a light page.
_RAMP = np.array([(72, 72, 160), (45, 113, 150), (31, 158, 137), (100, 196, 96), (226, 214, 40)])


@cache
def ramp(position: float) -> str:
    """Return the colour for a position from 0 to 1."""
    stops = np.linspace(0, 1, len(_RAMP))
    return "#" + bytes(round(np.interp(position, stops, part)) for part in _RAMP.T).hex()


@cache
def tint(colour: str, strength: float = 0.2) -> str:
    """Return a colour mixed with white: by default, enough for dark text to read on it."""
    parts = bytes.fromhex(colour[1:])
    return "#" + bytes(round(255 - (255 - part) * strength) for part in parts).hex()


@attrs.frozen
class Palette:
    """Colours for the first target: one for each class, or a scale from `low` to `high`.

    Only the twenty heaviest classes get a hue of their own, since no more can be told apart.
    """

    classes: dict[Label, str]
    low: float = 0.0
    high: float = 0.0

    @classmethod
    def of(cls, tree: Tree) -> "Palette":
        if not tree.classes:
            means = [float(per_target(node.summary)[0]) for node in preorder(tree.root)]
            return cls({}, min(means), max(means))
        classes, counts = tree.classes_by_target[0], _first_counts(tree.root.summary)
        heaviest = sorted(range(len(classes)), key=lambda i: -counts[i])
        in_turn = sorted(heaviest[: len(HUES)]) + heaviest[len(HUES) :]
        hues = dict(zip(in_turn, HUES + _FURTHER, strict=False))
        return cls({label: hues.get(i, OTHER) for i, label in enumerate(classes)})

    def position(self, summary: Summary) -> float:
        """Return where a node's mean lies on the scale, from 0 to 1."""
        span = self.high / 2 - self.low / 2  # halves cannot overflow
        return (float(per_target(summary)[0]) / 2 - self.low / 2) / span if span else 0.5

    def colour(self, summary: Summary) -> str:
        """Return the colour of what a node predicts."""
        if self.classes:
            return self.classes[per_target(summary)[0]]
        return ramp(round(self.position(summary), 2))

    def mixture(self, summary: Summary) -> list[tuple[str, float]]:
        """Return each colour among a node's rows with its share of them."""
        if not self.classes:
            return [(self.colour(summary), 1.0)] if summary.weight else []
        counts = _first_counts(summary)
        total = sum(counts)
        return [(c, n / total) for c, n in zip(self.classes.values(), counts, strict=True) if n]


def _first_counts(summary: Summary) -> tuple[float, ...]:
    return summary.counts[0] if isinstance(summary.value, tuple) else summary.counts
