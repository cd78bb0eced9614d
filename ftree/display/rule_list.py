"""A tree as a rule for each leaf."""

from collections.abc import Iterator
from typing import Any, Literal, assert_never

import attrs

from ftree.display import wording
from ftree.display.conditions import membership, threshold
from ftree.display.outcomes import Outcomes
from ftree.tree import Cut, Feature, Grouping, Label, Leaf, Node, Split, Tested, Tree, feature_of
from ftree.tree.nodes import shares


@attrs.frozen
class Condition:
    """All that a path asks of one feature: `low < value <= high`, or to be one of `levels`.

    Args:
        feature: The column's name, or a `Linear`.
        low: The value must be above this. None if there is no lower bound.
        high: The value must be at most this. None if there is no upper bound.
        levels: The value must be one of these. None for a number or a date.
        missing: The share of a row that gets through if its value is missing: 0, 1, a fraction
            under fractional routing, or "surrogate" when other columns decide.
    """

    feature: Tested
    low: float | None = None
    high: float | None = None
    levels: tuple[Label, ...] | None = None
    missing: float | Literal["surrogate"] = 1.0
    _bounds: tuple[str, str] = attrs.field(default=("", ""), eq=False, repr=False)  # as printed
    _all_levels: bool = attrs.field(default=False, eq=False, repr=False)

    def __str__(self) -> str:
        name = wording.label(self.feature)
        low, high = self._bounds
        crossed = self.low is not None and self.high is not None and self.low >= self.high
        if self.levels == () or crossed or self.low == float("inf"):
            return f"{name} is missing" if self.missing else f"{name} is impossible"
        if self._all_levels or (self.low is None and self.high == float("inf")):
            text = f"{name} is not missing"
        elif self.levels:
            text = f"{name} {membership(self.levels)}"
        elif self.high is None or self.high == float("inf"):
            text = f"{name} > {low}"
        else:
            text = f"{name} <= {high}" if self.low is None else f"{low} < {name} <= {high}"
        return f"({text} or missing)" if self.missing == 1 else text


@attrs.frozen
class Rule:
    """The conditions that lead to a leaf, its answer, and its training rows.

    Args:
        conditions: A `Condition` for each feature on the path. A row must meet them all.
        value: What the leaf predicts.
        support: The weight of the training rows that reached the leaf.
        counts: Their weight in each class. Empty if the tree predicts numbers.
    """

    conditions: tuple[Condition, ...]
    value: Any
    support: float
    counts: tuple[Any, ...]
    _outcome: str = attrs.field(default="", eq=False, repr=False)  # as printed

    def __str__(self) -> str:
        text = f"if {' and '.join(map(str, self.conditions))} then" if self.conditions else "always"
        partial = [
            f"{wording.label(c.feature)} "
            + ("by surrogate" if c.missing == "surrogate" else wording.percent(c.missing))
            for c in self.conditions
            if c.missing not in (0, 1)
        ]
        return f"{text} {self._outcome}" + (f" [missing: {', '.join(partial)}]" if partial else "")


def rules(tree: Tree) -> tuple[Rule, ...]:
    """Return a rule for each leaf, in pre-order, so that `apply` gives positions in the result.

    The tests on one feature are merged into one condition, which lists only the levels that can
    reach the leaf.

    Args:
        tree: The tree to read. For a forest, pass one of its `trees`.
    """
    outcomes = Outcomes(tree)
    found = []
    pending: list[tuple[Node, dict[Tested, Condition]]] = [(tree.root, {})]
    while pending:
        node, asked = pending.pop()
        if isinstance(node, Leaf):
            s = node.summary
            outcome = outcomes.outcome(s)
            found.append(Rule(tuple(asked.values()), s.value, s.weight, s.counts, outcome))
            continue
        so_far = asked.get(node.feature) or Condition(node.feature)
        narrowed = _narrow(so_far, node, feature_of(node.feature, tree.schema))
        branches = zip(node.children, narrowed, strict=True)
        pending += [(child, asked | {c.feature: c}) for child, c in branches][::-1]
    return tuple(found)


def _narrow(so_far: Condition, split: Split, feature: Feature) -> Iterator[Condition]:
    """Yield the condition for each child of a split, given the one on the way to it."""
    missing = _missing_shares(so_far.missing, split)
    match question := split.question:
        case Cut():
            narrowed = _between(so_far, question, threshold(question, feature))
            for condition, share in zip(narrowed, missing, strict=True):
                yield attrs.evolve(condition, missing=share)
        case Grouping(groups=groups):
            homes = question.branches()
            arriving: list[list[Label]] = [[] for _ in groups]
            for level in feature.levels if so_far.levels is None else so_far.levels:
                if isinstance(home := homes.get(level, split.missing), int):
                    arriving[home].append(level)
            for levels, share in zip(arriving, missing, strict=True):
                every = len(levels) == len(feature.levels) and not share
                yield Condition(feature.name, levels=tuple(levels), missing=share, all_levels=every)
        case _:
            assert_never(question)


def _between(so_far: Condition, cut: Cut, text: str) -> tuple[Condition, Condition]:
    """Return what is left of an interval on each side of a cut."""
    left = so_far
    right = so_far
    low, high = so_far._bounds
    if so_far.high is None or cut.threshold < so_far.high:
        left = attrs.evolve(so_far, high=cut.threshold, bounds=(low, text))
    if so_far.low is None or cut.threshold > so_far.low:
        right = attrs.evolve(so_far, low=cut.threshold, bounds=(text, high))
    return left, right


def _missing_shares(so_far: float | Literal["surrogate"], split: Split) -> list[Any]:
    if len(split.questions) > 1:
        return [so_far and "surrogate"] * len(split.children)
    route = split.last_resort
    one_way = [float(i == route) for i in range(len(split.children))]
    parts = shares(split) if route == "fractional" else one_way
    return [part and so_far if so_far == "surrogate" else part * so_far for part in parts]
