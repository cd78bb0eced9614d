"""Why a tree answers as it does for one row."""

import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

from ftree.conventions import first_best
from ftree.data import Data, Row, encode
from ftree.data.frames import as_frame
from ftree.data.matching import cell_of
from ftree.display import wording
from ftree.display.conditions import Phrase, phrases
from ftree.display.outcomes import Outcomes
from ftree.prediction import predictor_of
from ftree.prediction.functions import one_row
from ftree.tree import (
    Cut,
    Label,
    Leaf,
    Linear,
    Node,
    Path,
    Question,
    Split,
    Surrogates,
    Tested,
    Tree,
    feature_of,
)
from ftree.tree.nodes import shares
from ftree.tree.schema import plain

Status: TypeAlias = Literal["known", "missing", "unseen", "ungrouped"]

_LONGEST = 100  # lines
_LEVELS = 10  # of one group
_DEEPEST_INDENT = 16
_DIGITS = 10  # of a sum


@attrs.frozen
class Step:
    """What happens to a row at one split.

    Attributes:
        depth: The split's depth; the root's is 0.
        feature: The column that the split tests, or its `Linear`.
        value: The row's value for it, or None if that is missing. A date is in seconds since 1970.
        status: "known"; "missing"; "unseen", for a level that training did not have; or
            "ungrouped", for a level that no branch of this split lists. With any but the first,
            the route for missing values chooses the branch.
        branch: The position of the child taken, or None if the row stops here.
        share: The part of the whole row that comes this way.
        surrogate: The feature that chose the branch in place of `feature`, if one did.
    """

    depth: int
    feature: Tested
    value: Label | None
    status: Status
    branch: int | None
    share: float = 1.0
    surrogate: str | None = None


@attrs.frozen
class Explanation:
    """A tree's answer for one row, and the way to it. It prints with a line for each step.

    Attributes:
        prediction: What `predict` gives the row.
        probabilities: What `predict_proba` gives it; empty if the tree has no classes.
        path: The child positions that lead to the node that answers. Where the row is shared out,
            the path follows the heaviest branch.
        steps: A `Step` for each branch that the row takes, in pre-order.
    """

    prediction: Any
    probabilities: tuple[Any, ...]
    path: Path
    steps: tuple[Step, ...]
    _text: str = attrs.field(default="", eq=False, repr=False)

    def __str__(self) -> str:
        return self._text


def explain(tree: Tree, row: Row | Data) -> Explanation:
    """Follow one row down a tree, and say why it takes each branch.

    Args:
        tree: A single tree. For a forest, use `shap_values`.
        row: A mapping by name, a sequence in column order, or a table of one row.

    Returns:
        An `Explanation`. Print it, or read its `prediction`, `probabilities`, `path` and `steps`.
    """
    predictor = predictor_of(tree)
    is_table = hasattr(type(row), "columns") or getattr(row, "ndim", 1) == 2
    data: Any = row if is_table else one_row(row)
    if (rows := as_frame(data).rows) != 1:
        raise ValueError(f"explain takes one row, got a table of {rows:,}; choose one of them")
    x, _ = encode(tree.schema, data, predictor.needed, "abstain")  # the steps mark what is unseen
    answer = tree.answer
    estimates = predictor.estimates(x)[0]
    prediction = plain(tree.row_answer.present(predictor.choices(x))[0])
    probabilities = plain(answer.pack(answer.by_class(estimates)))

    follower = _Follower(tree, {i: x[0, i].item() for i in predictor.needed}, data)
    steps, lines, path = follower.follow()
    if len(lines) > _LONGEST:
        hidden = len(lines) - _LONGEST
        lines[_LONGEST - 10 : -10] = [f"… {hidden:,} more steps, all listed in .steps"]
    text = "\n".join([follower.heading(prediction, probabilities), *lines])
    return Explanation(prediction, probabilities, path, tuple(steps), text)


class _Visit(NamedTuple):
    """A node that the row reaches, by a `step` that has a `line`, below so many `forks`."""

    node: Node
    step: Step | None = None
    line: str = ""
    forks: int = 0
    on_path: bool = True


class _Follower:
    """One row's values, and the words for what the tree does with them."""

    def __init__(self, tree: Tree, codes: dict[int, float], data: Any) -> None:
        self.tree = tree
        self.features = tree.schema.by_name
        self.outcomes = Outcomes(tree)
        self.values: dict[str, Label | None] = {}
        self.unseen: set[str] = set()
        for i, code in codes.items():
            feature = tree.schema.features[i]
            value = None
            if not math.isnan(code):
                value = feature.levels[int(code)] if feature.is_categorical else code
            elif encode(tree.schema, data, [i], "abstain")[1] is not None:
                value = cell_of(tree.schema, data, i)
                self.unseen.add(feature.name)
            self.values[feature.name] = value

    def follow(self) -> tuple[list[Step], list[str], Path]:
        steps = []
        lines = []
        path: list[int] = []
        pending = [_Visit(self.tree.root)]
        while pending:
            node, step, line, forks, leads = pending.pop()
            ends = isinstance(node, Leaf) or (step is not None and step.branch is None)
            if step is not None:
                steps.append(step)
                outcome = self.outcomes.outcome(node.summary)
                lines.append(f"{line} → {outcome}" if ends else line)
                path += [step.branch] if leads and step.branch is not None else []
            if isinstance(node, Leaf) or ends:
                continue
            onward = list(self.branches(node, step.depth + 1 if step else 0, step))
            heaviest = first_best(np.array([taken.share for taken, _ in onward]))
            indent = "  " * min(1 + forks, _DEEPEST_INDENT)
            for i, (taken, text) in reversed(list(enumerate(onward))):
                child = node if taken.branch is None else node.children[taken.branch]
                below = forks + (len(onward) > 1)
                pending.append(_Visit(child, taken, indent + text, below, leads and i == heaviest))
        return steps, lines, tuple(path)

    def branches(self, split: Split, depth: int, above: Step | None) -> Iterator[tuple[Step, str]]:
        """Yield each step that the row takes from a split, with its text."""
        own = split.question
        name = split.feature
        branch = self.place(own)
        value = self.value(name)
        status = self.status(split)
        step = Step(depth, name, value, status, branch, above.share if above else 1.0)
        asked = self.phrases(split)
        found = self.reading(name, status) if isinstance(name, str) else self.sum_at(name, own)
        conditions = [f"{wording.label(name)} {phrase.text(_LEVELS)}" for phrase in asked]
        if branch is not None:
            obvious = len(asked[branch].levels) == 1
            yield step, conditions[branch] + ("" if obvious else f": {found}")
            return
        for test in split.missing.tests if isinstance(split.missing, Surrogates) else ():
            if (branch := self.place(test)) is not None:
                asks = phrases(test, self.features[test.feature], len(asked))[branch].text()
                by = f"{wording.label(test.feature)} {asks}: {self.reading(test.feature)}"
                text = f"{conditions[branch]}: {found}, so by the surrogate {by}"
                yield attrs.evolve(step, branch=branch, surrogate=test.feature), text
                return
        match last := split.last_resort:
            case None:
                yield step, f"{wording.label(name)}: {found}, so it stops here"
            case int():
                text = f"{conditions[last]}: {found}, so it takes the default branch"
                yield attrs.evolve(step, branch=last), text
            case "fractional":
                for i, part in enumerate(shares(split)):
                    if part:
                        shared = attrs.evolve(step, branch=i, share=step.share * part)
                        goes = f"so {wording.percent(shared.share)} goes here"
                        yield shared, f"{conditions[i]}: {found}, {goes}"

    def value(self, tested: Tested) -> Any:
        """Return the row's level or number, or None if that is missing."""
        if isinstance(tested, str):
            return self.values[tested]
        if any(self.values[name] is None for name, _ in tested.terms):
            return None
        return None if math.isnan(total := tested.of(self.values)) else total

    def place(self, question: Question) -> int | None:
        """Return the branch that a question gives the row's own value, if any."""
        value = self.value(question.feature)
        return None if value is None or question.feature in self.unseen else question.branch(value)

    def status(self, split: Split) -> Status:
        if self.value(split.feature) is None:
            return "missing"
        if split.feature in self.unseen:
            return "unseen"
        return "ungrouped" if self.place(split.question) is None else "known"

    def phrases(self, split: Split) -> list[Phrase]:
        value = self.value(split.feature)
        question = split.question
        if isinstance(question, Cut) and question.neighbours and value is not None:
            low, high = question.neighbours
            if low < value < high:  # a rounded threshold may lie on the wrong side of it
                question = attrs.evolve(question, neighbours=None)
        feature = feature_of(split.feature, self.tree.schema)
        return phrases(question, feature, len(split.children), split.missing)

    def reading(self, name: str, status: Status = "known") -> str:
        value = self.values[name]
        feature = self.features[name]
        if value is None:
            return "missing"
        if not feature.is_categorical:
            return f"it is {wording.cut_point(float(value), feature)}"
        notes = {"unseen": ", unseen in training", "ungrouped": ", which no branch lists"}
        return f"it is {wording.label(value)}{notes.get(status, '')}"

    def sum_at(self, linear: Linear, question: Question) -> str:
        """Return a sum without its rounding error, unless that may decide the branch."""
        assert isinstance(question, Cut)
        if (total := self.value(linear)) is None:
            gaps = [wording.label(name) for name, _ in linear.terms if self.values[name] is None]
            return f"missing ({'no ' + ', '.join(gaps) if gaps else 'infinities cancel'})"
        marks = question.threshold, *(question.neighbours or ())
        is_close = any(math.isclose(total, mark, rel_tol=10 ** (1 - _DIGITS)) for mark in marks)
        return f"it is {wording.separated(total) if is_close else wording.figure(total, _DIGITS)}"

    def heading(self, prediction: Any, probabilities: tuple[Any, ...]) -> str:
        targets = ", ".join(map(wording.label, self.tree.schema.targets))
        text = f"{targets} → {self.outcomes.prediction(prediction)}"
        if probabilities and self.tree.answer.is_bare:
            chance = wording.percent(probabilities[self.tree.classes.index(prediction)])
            text += f" ({', '.join([chance, *self.outcomes.by_costs(prediction, probabilities)])})"
        return text
