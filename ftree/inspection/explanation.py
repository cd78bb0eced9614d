"""Why a tree answers as it does for one row."""

import math
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np

from ftree.conventions import first_best
from ftree.data import encode
from ftree.data.frames import as_frame
from ftree.data.matching import cell_of
from ftree.display import wording
from ftree.prediction import one_row, predictor_of
from ftree.tree import Label, Leaf, Node, Path, Split, Summary, Surrogates, Tree
from ftree.tree.nodes import NominalSplit, ThresholdSplit
from ftree.tree.queries import features_of, last_resort, shares
from ftree.tree.routes import NominalSurrogate, Surrogate

Status: TypeAlias = Literal["known", "missing", "unseen", "ungrouped"]

_LONGEST = 100  # lines
_LEVELS = 10  # of one group
_DEEPEST_INDENT = 16


@attrs.frozen
class Step:
    """A branch that a row takes from a split at `depth`, or None if the split itself answers.

    `value` is the row's for `feature`, with a date in seconds. Unless its `status` is "known" (it
    is missing, a level unseen in training, or one in no group of this split), the route for missing
    values chose, perhaps by the feature `surrogate`. `share` of the row comes this way.
    """

    depth: int
    feature: str
    value: Label | None
    status: Status
    branch: int | None
    share: float = 1.0
    surrogate: str | None = None


@attrs.frozen
class Explanation:
    """What `predict` and `predict_proba` say of a row, and its `steps` in pre-order.

    `path` leads to the node that answers, along the heaviest branch where the row is shared out.
    """

    prediction: Any
    probabilities: tuple[Any, ...]
    path: Path
    steps: tuple[Step, ...]
    _text: str = attrs.field(default="", eq=False, repr=False)

    def __str__(self) -> str:
        return self._text


def explain(tree: Tree, row: Any) -> Explanation:
    """Follow one row: a mapping by name, a sequence in column order, or a table of one row."""
    predictor = predictor_of(tree)
    is_table = hasattr(type(row), "columns") or getattr(row, "ndim", 1) == 2
    data = row if is_table else one_row(row)
    if (rows := as_frame(data).rows) != 1:
        raise ValueError(f"explain takes one row, got a table of {rows:,}; choose one of them")
    x, _ = encode(tree.schema, data, predictor.needed, "abstain")  # the steps mark what is unseen
    values = predictor.labels[predictor.values(x)] if tree.classes else predictor.values(x)
    parts = np.split(predictor.estimates(x)[0], predictor.offsets[1:-1]) if tree.classes else []
    answer = Summary(0, _single(values[0].tolist()), _single(parts))

    follower = _Follower(tree, {i: x[0, i].item() for i in predictor.needed}, data)
    steps, lines, path = follower.follow()
    if len(lines) > _LONGEST:
        hidden = len(lines) - _LONGEST
        lines[_LONGEST - 10 : -10] = [f"… {hidden:,} more steps, all listed in .steps"]
    text = "\n".join([follower.heading(answer), *lines])
    return Explanation(answer.value, answer.counts, path, tuple(steps), text)


def _single(per_target: list[Any]) -> Any:
    return per_target[0] if len(per_target) == 1 else per_target


class _Follower:
    """One row's values, and the words for what the tree does with them."""

    def __init__(self, tree: Tree, codes: dict[int, float], data: Any) -> None:
        self.tree, self.features, self.digits = tree, features_of(tree), wording.mean_digits(tree)
        self.values: dict[str, Label | None] = {}
        self.unseen: set[str] = set()
        for i, code in codes.items():
            feature, value = tree.schema.features[i], None
            if not math.isnan(code):
                value = feature.levels[int(code)] if feature.is_categorical else code
            elif encode(tree.schema, data, [i], "abstain")[1] is not None:
                value = cell_of(tree.schema, data, i)
                self.unseen.add(feature.name)
            self.values[feature.name] = value

    def follow(self) -> tuple[list[Step], list[str], Path]:
        steps, lines, path = [], [], list[int]()
        # For each node: the step to it and its line, itself, the forks above, and if it is on path.
        pending: list[tuple[Step | None, str, Node, int, bool]]
        pending = [(None, "", self.tree.root, 0, True)]
        while pending:
            step, line, node, forks, leads = pending.pop()
            ends = isinstance(node, Leaf) or (step is not None and step.branch is None)
            if step is not None:
                steps.append(step)
                outcome = wording.outcome(node.summary, self.tree.classes, self.digits)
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
                pending.append((taken, indent + text, child, below, leads and i == heaviest))
        return steps, lines, tuple(path)

    def branches(self, split: Split, depth: int, above: Step | None) -> Iterator[tuple[Step, str]]:
        """Yield each step that the row takes from a split, with its text."""
        name, route, branch = split.feature, split.missing, self.place(split)
        value, status = self.values[name], self.status(split)
        step = Step(depth, name, value, status, branch, above.share if above else 1.0)
        conditions, found = self.conditions(split), self.reading(name, status)
        if branch is not None:
            obvious = (
                isinstance(split, NominalSplit)
                and self.features[name].kind == "nominal"
                and len(split.groups[branch]) == 1
            )
            yield step, conditions[branch] + ("" if obvious else f": {found}")
        elif route == "fractional":
            for i, part in enumerate(shares(split)):
                if part:
                    shared = attrs.evolve(step, branch=i, share=step.share * part)
                    goes = f"so {wording.percent(shared.share)} goes here"
                    yield shared, f"{conditions[i]}: {found}, {goes}"
        else:
            for test in route.tests if isinstance(route, Surrogates) else ():
                if (branch := self.place(test)) is not None:
                    feature = self.features[test.feature]
                    asks = wording.surrogate_conditions(test, feature, len(conditions))[branch]
                    by = f"{wording.label(feature.name)} {asks}: {self.reading(feature.name)}"
                    text = f"{conditions[branch]}: {found}, so by the surrogate {by}"
                    yield attrs.evolve(step, branch=branch, surrogate=feature.name), text
                    return
            if not isinstance(last := last_resort(split), int):
                yield step, f"{wording.label(name)}: {found}, so it stops here"
            else:
                text = f"{conditions[last]}: {found}, so it takes the default branch"
                yield attrs.evolve(step, branch=last), text

    def place(self, test: Split | Surrogate) -> int | None:
        """Return the branch that a test gives the row's own value, if any."""
        value: Any = self.values[test.feature]
        if value is None or test.feature in self.unseen:
            return None
        if isinstance(test, NominalSplit | NominalSurrogate):
            return next((i for i, group in enumerate(test.groups) if value in group), None)
        below, above = (0, 1) if isinstance(test, ThresholdSplit) else (test.below, test.above)
        return below if value <= test.threshold else above

    def status(self, split: Split) -> Status:
        if self.values[split.feature] is None:
            return "missing"
        if split.feature in self.unseen:
            return "unseen"
        return "ungrouped" if self.place(split) is None else "known"

    def conditions(self, split: Split) -> list[str]:
        value: Any = self.values[split.feature]
        if isinstance(split, ThresholdSplit) and split.neighbours and value is not None:
            low, high = split.neighbours
            # A rounded threshold may lie on the wrong side of a value between its neighbours.
            split = attrs.evolve(split, neighbours=None) if low < value < high else split
        texts = wording.conditions(split, self.features[split.feature], _LEVELS)
        return [f"{wording.label(split.feature)} {text}" for text in texts]

    def reading(self, name: str, status: Status = "known") -> str:
        value, feature = self.values[name], self.features[name]
        if value is None:
            return "missing"
        if not feature.is_categorical:
            return f"it is {wording.cut_point(float(value), feature)}"
        notes = {"unseen": ", unseen in training", "ungrouped": ", which no branch lists"}
        return f"it is {wording.label(value)}{notes.get(status, '')}"

    def heading(self, answer: Summary) -> str:
        """Return the prediction, given a summary whose counts are the probabilities."""
        tree = self.tree
        text = f"{', '.join(map(wording.label, tree.schema.targets))} → "
        text += wording.answer(answer, self.digits)
        if len(tree.classes_by_target) == 1:
            text += f" ({wording.percent(answer.counts[tree.classes.index(answer.value)])})"
        return text
