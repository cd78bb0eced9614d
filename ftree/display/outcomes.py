"""The words for what a node answers."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ftree.conventions import TIE, first_best
from ftree.display.ticks import TimeUnit
from ftree.display.wording import DIGITS, amount, figure, label, percent, rows
from ftree.tree import Classes, Number, Summary, Tree, flatten
from ftree.tree.answers import Line
from ftree.tree.forest import check_tree
from ftree.tree.intervals import node_intervals

LEVEL = "95%"
"""That of the intervals and bands which are shown."""

_LISTED = 8  # entries of a vector
_LISTED_RATES = 3
_DOMINANT = 0.75  # of the rows
_FEWEST_ROWS = 50  # in fewer, the counts say it all
_NOUNS = {
    "usual": "mean",
    "poisson_deviance": "mean",
    "absolute_error": "median",
    "poisson": "rate",
    "survival": "restricted mean",
    "effect": "effect",
    "linear": "slope",
}
_NEED_THEIR_NOUN = ("survival", "effect", "poisson")  # as their numbers are not the target's own
_TIMES = ("median", "followed_to")  # among a curve's details
_WORDS = {"followed_to": "followed up to time"}  # or else 2024 would pass for a year
_BEHIND_AN_INTERVAL = ("standard_error", "freedom", "held_out")


class Outcomes:
    def __init__(self, tree: Tree) -> None:
        check_tree(tree)
        self.tree = tree
        self.answer = tree.answer

    @cached_property
    def digits(self) -> list[int]:
        """The digits that each part's numbers need to differ: more when they vary little."""
        digits = []
        for numbers in flatten(self.tree).choices.T:
            spread = numbers.max() / 2 - numbers.min() / 2  # halves cannot overflow
            size = math.log10(abs(numbers[0]) or spread) - math.log10(spread) if spread else 0
            digits.append(min(17, max(DIGITS, int(size) + 3)))
        return digits

    @cached_property
    def intervals(self) -> dict[Summary, tuple[float, float]]:
        """The confidence interval of each node that has one."""
        if self.tree.objective.gives != "number" or self.tree.root.summary.details.curve:
            return {}
        if (bounds := node_intervals(self.tree)) is None:
            return {}
        return {
            node.summary: (low, high)
            for node, (low, high) in zip(flatten(self.tree).nodes, bounds.tolist(), strict=True)
            if math.isfinite(high - low)
        }

    @cached_property
    def time_unit(self) -> TimeUnit:
        """What a survival tree's times are shown in."""
        constants = self.tree.objective.constants
        if self.tree.objective.name != "survival":
            return TimeUnit()
        return TimeUnit.of(constants["times"].max(initial=0), bool(constants.get("durations")))

    def number(self, value: float, digits: int = DIGITS) -> str:
        """Return a number on the answers' scale, with its unit if it is a duration."""
        name, size = self.time_unit
        return f"{figure(value / size, digits)} {name}".rstrip()

    def parts(self, value: Any) -> Iterator[str]:
        """Yield the words for each part of a summary's value."""
        for i, (part, own) in enumerate(
            zip(self.answer.parts, self.answer.unpack(value), strict=True)
        ):
            match part:
                case Classes():
                    yield label(own)
                case Number():
                    yield self.number(float(own), self.digits[i])

    def value(self, value: Any, named: bool = True) -> str:
        """Return what a node predicts. A vector's entries have their names, if it has real ones."""
        if self.answer.regressors:
            return self._equation(Line.of(value))
        texts = list(self.parts(value))
        names = self.answer.names
        if not self.answer.is_vector:
            return ", ".join(texts) if self.answer.classes else _listed(texts)
        named &= names != tuple(map(str, range(len(names))))
        if named:
            texts = [f"{label(name)} {text}" for name, text in zip(names, texts, strict=True)]
        if len(texts) > _LISTED:
            texts[_LISTED - 1 : -1] = [f"… {len(texts) - _LISTED:,} more …"]
        return _listed(texts) if named else f"[{_listed(texts)}]"

    def headline(self, value: Any, named: bool = True) -> str:
        """Return `value`, after a word for what it is if it could pass for the target's mean."""
        text = self.value(value, named)
        return f"{self.noun} {text}" if self.tree.objective.name in _NEED_THEIR_NOUN else text

    def definitions(self) -> list[str]:
        """Return what a reader must be told once, to understand the headlines."""
        if self.tree.objective.name != "survival":
            return []
        horizon = self.number(self.tree.objective.constants["horizon"], digits=6)
        return [f"{self.noun}: the mean time survived up to {horizon}"]

    def _equation(self, line: Line) -> str:
        """Terms that nearly cancel, such as those of a year, need more digits."""
        root = self.tree.root.summary
        typical = max(
            abs(line.intercept + line.when_missing.sum()), math.sqrt(root.risk / (root.weight or 1))
        )
        excess = np.abs(line.when_missing).max() / typical if typical else 1
        digits = min(15, DIGITS + int(math.log10(max(excess, 1)) + 0.5))
        text = figure(float(line.intercept), digits)
        for name, slope in zip(self.answer.regressors, line.slopes.tolist(), strict=True):
            if slope:
                text += f" {'-' if slope < 0 else '+'} {figure(abs(slope), digits)}·{label(name)}"
        return text

    def prediction(self, value: Any) -> str:
        """Return what a row is answered."""
        return figure(value) if self.answer.regressors else self.value(value)

    def remarks(self, summary: Summary) -> list[str]:
        """Return a node's interval, and its details that are single numbers."""
        remarks = []
        unsaid = ["p_value"]  # which belongs to the node's split
        if bounds := self.intervals.get(summary):
            low, high = (figure(end, self.digits[0]) for end in bounds)
            remarks.append(f"{LEVEL} CI {low} to {high}")
            unsaid += _BEHIND_AN_INTERVAL
        for name, value in summary.details.items():
            if isinstance(value, float) and name not in unsaid:
                text = self.number(value) if name in _TIMES else figure(value)
                remarks.append(f"{label(_WORDS.get(name, name.replace('_', ' ')))} {text}")
        return remarks

    def counts(self, summary: Summary) -> dict[Any, float]:
        """Return a node's weight in each class, for a single target that has classes."""
        (part, *others) = self.answer.parts
        return {} if others else dict(zip(part.labels, summary.counts, strict=True))

    def agreeing(self, summary: Summary) -> str | None:
        """Return `49 of 54`, if only so many of a node's rows have the class that it predicts."""
        total = amount(summary.weight)
        right = amount(self.counts(summary).get(summary.value, summary.weight))
        return None if right == total else f"{right} of {total}"

    def outcome(self, summary: Summary) -> str:
        """Return what a node predicts with its support, as `yes (49 of 54)`, and any notes."""
        support = self.agreeing(summary) or amount(summary.weight)
        rates = [f"{name} {rate}" for name, rate in self.rare_rates(summary)]
        notes = [*rates, *self.grounds(summary), *self.remarks(summary)]
        return ", ".join([f"{self.headline(summary.value)} ({support})", *notes])

    def grounds(self, summary: Summary) -> list[str]:
        """Return why a node's label is not the likeliest, or not its rows' commonest."""
        if not (counts := self.counts(summary)):
            return []
        chances = self._probabilities(summary)
        by_costs = self.by_costs(summary.value, list(chances.values()))
        if not by_costs and counts[summary.value] >= max(counts.values()) * (1 - TIE):
            return []
        if (by_costs or summary.shift) and summary.value not in self._rare:  # whose rate is shown
            return [f"probability {percent(chances[summary.value])}", *by_costs]
        return by_costs

    def by_costs(self, value: Any, probabilities: Sequence[float]) -> list[str]:
        """Return a note for a label that is the cheapest, and not the likeliest."""
        if self.tree.schema.costs is None:
            return []
        (classes,) = self.answer.classes
        own, chances = classes.labels.index(value), np.array(probabilities)
        is_cheapest = own == classes.choose(chances)
        return ["costs least"] if is_cheapest and own != first_best(chances) else []

    def _probabilities(self, summary: Summary) -> dict[Any, float]:
        counts = self.counts(summary)
        shift = dict(zip(counts, summary.shift, strict=False))
        total = sum(counts.values()) or 1
        return {name: count / total + shift.get(name, 0) for name, count in counts.items()}

    @cached_property
    def _rare(self) -> list[Any]:
        """The next commonest classes, if one has so many rows that labels say little."""
        root = self.tree.root.summary
        counts = self.counts(root)
        ranked = sorted(filter(counts.get, counts), key=lambda name: -counts[name])
        dominated = (
            root.weight >= _FEWEST_ROWS and ranked and counts[ranked[0]] >= _DOMINANT * root.weight
        )
        return ranked[1 : 1 + _LISTED_RATES] if dominated else []

    def rare_rates(self, summary: Summary) -> list[tuple[str, str]]:
        """Return each rare class's name, and the probability that a node gives it."""
        if not self._rare or not summary.weight:
            return []
        chances = self._probabilities(summary)
        return [(label(name), _percent(chances[name])) for name in self._rare]

    def rows(self, summary: Summary) -> str:
        """Return a node's weight, and that of each class in it."""
        counts = ", ".join(
            f"{label(name)} {amount(n)}" for name, n in self.counts(summary).items() if n
        )
        return rows(summary.weight) + (f" ({counts})" if counts else "")

    @property
    def noun(self) -> str:
        """What to call a node's number."""
        return _NOUNS.get(self.tree.objective.name, "value")


def _listed(numbers: list[str]) -> str:
    """Commas between numbers would be lost among those inside them."""
    return ("; " if any("," in text for text in numbers) else ", ").join(numbers)


def significance(summary: Summary) -> str:
    """Return the p-value of a node's split, as `p = 0.003`; nothing if it has none."""
    p = summary.details.get("p_value")
    if not isinstance(p, float):
        return ""
    return "p < 1e-300" if p < 1e-300 else f"p = {p:.2g}"


def _percent(share: float) -> str:
    if 0 < share < 0.0001:
        return "<0.01%"
    return f"{100 * share:.2g}%" if abs(share) < 0.095 else f"{share:.0%}"
