"""The fonts and inks that all pictures share, and the colours of a tree's classes or numbers."""

from functools import cache
from typing import ClassVar, NamedTuple, TypeAlias

import attrs
import numpy as np

from ftree.conventions import Floats
from ftree.display.outcomes import Outcomes
from ftree.display.wording import label
from ftree.tree import Answer, Label, Summary, Tree, flatten
from ftree.tree.flat import FlatTree

FONTS = "system-ui, -apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', Arial, sans-serif"
HEADING, SMALL = 14, 12  # font sizes
INK, MUTED, LINE, PATH = "#1b2430", "#4d5866", "#b9c1cb", "#e8344e"

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
HUES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
# More hues, for light or dark pages. Each is the farthest from all before it, to any such viewer.
_FURTHER = (
    *("#665522", "#99ee77", "#55eeee", "#990077", "#5544bb", "#ccddaa", "#225544"),
    *("#8899ff", "#ff4477", "#aa9944", "#aa2255", "#bb5544", "#eeaaaa"),
)
OTHER = "#9aa3ad"
# Along viridis, without the ends that vanish on a dark or a light page.
_RAMP = np.array([(72, 72, 160), (45, 113, 150), (31, 158, 137), (100, 196, 96), (226, 214, 40)])
_OUTLYING = 0.01  # of the rows, at each end of a scale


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


class Key(NamedTuple):
    """An entry of a legend."""

    colours: list[str]
    text: str


@attrs.frozen
class ClassPalette:
    """A colour for each class of the first target.

    Only the twenty heaviest get a hue of their own, since no more can be told apart.
    """

    answer: Answer
    colours: dict[Label, str]
    part: ClassVar[int] = 0

    @classmethod
    def of(cls, tree: Tree) -> "ClassPalette":
        labels, counts = tree.answer.parts[0].labels, tree.answer.counts_of(tree.root.summary)[0]
        heaviest = sorted(range(len(labels)), key=lambda i: -counts[i])
        in_turn = sorted(heaviest[: len(HUES)]) + heaviest[len(HUES) :]
        hues = dict(zip(in_turn, HUES + _FURTHER, strict=False))
        return cls(tree.answer, {name: hues.get(i, OTHER) for i, name in enumerate(labels)})

    def colour(self, summary: Summary) -> str:
        """Return the colour of what a node predicts."""
        return self.colours[self.answer.unpack(summary.value)[0]]

    def mixture(self, summary: Summary) -> list[tuple[str, float]]:
        """Return each colour among a node's rows with its share of them."""
        counts = self.answer.counts_of(summary)[0]
        total = sum(counts)
        return [(c, n / total) for c, n in zip(self.colours.values(), counts, strict=True) if n]

    def extent(self, summary: Summary) -> tuple[float, float] | None:
        """Classes lie on no scale."""
        return None

    def legend(self) -> list[Key]:
        keys = [
            Key([colour], label(name)) for name, colour in self.colours.items() if colour != OTHER
        ]
        others = len(self.colours) - len(keys)
        return [*keys, Key([OTHER], f"{others:,} more")] if others else keys


@attrs.frozen
class ScalePalette:
    """A scale for one `part` of the answer: the first target or slope, or a middle entry.

    The colours run from `low` to `high`. A few rows may lie in leaves beyond those, which would
    leave all the others one colour. A bar's `axis` has room for them, and for a vector's entries.
    """

    outcomes: Outcomes
    part: int
    low: float
    high: float
    axis: tuple[float, float]

    @classmethod
    def of(cls, tree: Tree) -> "ScalePalette":
        flat = flatten(tree)
        is_vector = _spans(tree.answer)
        numbers = flat.choices
        part = numbers.shape[1] // 2 if is_vector else 1 if tree.answer.regressors else 0
        own = numbers[:, part]
        drawn = numbers if is_vector else own
        return cls(Outcomes(tree), part, *_bulk(own, flat), axis=(drawn.min(), drawn.max()))

    def colour(self, summary: Summary) -> str:
        return self.colour_of(self.outcomes.answer.unpack(summary.value)[self.part])

    def colour_of(self, value: float) -> str:
        return ramp(round(min(max(_position(value, self.low, self.high), 0), 1), 2))

    def mixture(self, summary: Summary) -> list[tuple[str, float]]:
        return [(self.colour(summary), 1.0)] if summary.weight else []

    def extent(self, summary: Summary) -> tuple[float, float] | None:
        """Return the stretch of the axis, within 0 to 1, up to a number or across a vector."""
        answer = self.outcomes.answer
        low, high = self.axis
        numbers = answer.unpack(summary.value)
        if _spans(answer):
            return _position(min(numbers), low, high), _position(max(numbers), low, high)
        return 0, _position(numbers[self.part], low, high)

    def legend(self) -> list[Key]:
        digits = self.outcomes.digits[self.part]
        low, high = (self.outcomes.number(end, digits) for end in (self.low, self.high))
        own = flatten(self.outcomes.tree).choices[:, self.part]
        low += " or less" if own.min() < self.low else ""
        high += " or more" if own.max() > self.high else ""
        return [Key([ramp(i / 5) for i in range(6)], f"{self.outcomes.noun} from {low} to {high}")]


Palette: TypeAlias = ClassPalette | ScalePalette


def palette_of(tree: Tree) -> Palette:
    return ClassPalette.of(tree) if tree.answer.classes else ScalePalette.of(tree)


def _bulk(numbers: Floats, flat: FlatTree) -> tuple[float, float]:
    """Return the range of the nodes' numbers, without the leaves of the most extreme rows."""
    weights = np.where(flat.width == 0, flat.weight, 0)
    if weights.any():
        tails = [_OUTLYING, 1 - _OUTLYING]
        low, high = np.quantile(numbers, tails, weights=weights, method="inverted_cdf")
        if low < high:
            return low, high
    return numbers.min(), numbers.max()


def _spans(answer: Answer) -> bool:
    """Tell whether an answer's entries share a scale, as quantiles do and a line's do not."""
    return answer.is_vector and not answer.regressors


def _position(value: float, low: float, high: float) -> float:
    span = high / 2 - low / 2  # halves cannot overflow
    return float((value / 2 - low / 2) / span) if span else 0.5
