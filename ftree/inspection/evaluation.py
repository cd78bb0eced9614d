"""How well a tree predicts rows whose targets are known."""

import math
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats
from ftree.data import labelled_table
from ftree.display import tables, wording
from ftree.display.wording import amount, figure, label
from ftree.prediction import predictor_of
from ftree.tree import Label, Tree

_WIDEST_MATRIX = 20  # classes
_LISTED_ERRORS = 15


@attrs.frozen
class ClassificationScores:
    """One target's `outcomes`: each `(true, predicted, weight)` that occurred.

    `classes` are the tree's, followed by any that it never saw.
    """

    target: str
    weight: float
    accuracy: float
    classes: tuple[Label, ...]
    outcomes: tuple[tuple[Label, Label, float], ...]

    @property
    def confusion(self) -> tuple[tuple[float, ...], ...]:
        """The weight at `[true][predicted]`, in the order of `classes`."""
        found = {(true, predicted): weight for true, predicted, weight in self.outcomes}
        return tuple(tuple(found.get((t, p), 0.0) for p in self.classes) for t in self.classes)

    def __str__(self) -> str:
        right = sum(weight for true, predicted, weight in self.outcomes if true == predicted)
        rows = f"{amount(right)} of {wording.rows(self.weight)}"
        heading = f"{label(self.target)}: accuracy {figure(self.accuracy)} ({rows})"
        if len(self.classes) <= _WIDEST_MATRIX:
            lines = [["true \\ predicted", *map(label, self.classes)]]
            for true, weights in zip(self.classes, self.confusion, strict=True):
                lines.append([label(true), *map(amount, weights)])
            return f"{heading}\n{tables.plain(lines, numbers=range(1, len(lines[0])))}"
        errors = sorted((o for o in self.outcomes if o[0] != o[1]), key=lambda o: -o[2])
        lines = [[f"{label(t)} → {label(p)}", amount(n)] for t, p, n in errors[:_LISTED_ERRORS]]
        if rest := errors[_LISTED_ERRORS:]:
            lines.append([f"… {len(rest):,} more", amount(sum(n for _, _, n in rest))])
        table = tables.plain([["true → predicted", "rows"], *lines], numbers=range(1, 2))
        return f"{heading}\n{table}" if errors else heading


@attrs.frozen
class RegressionScores:
    """One target's root mean squared error, mean absolute error and R².

    R² compares the tree with these rows' own mean. Where they all have one value it is 1 for
    exact answers and otherwise 0, as in scikit-learn.
    """

    target: str
    weight: float
    rmse: float
    mae: float
    r2: float

    def __str__(self) -> str:
        errors = f"RMSE {figure(self.rmse)}, MAE {figure(self.mae)}, R² {figure(self.r2)}"
        return f"{label(self.target)}: {errors} ({wording.rows(self.weight)})"


class _ByTarget(tuple[ClassificationScores | RegressionScores, ...]):
    __slots__ = ()

    def __str__(self) -> str:
        return ("\n" if isinstance(self[0], RegressionScores) else "\n\n").join(map(str, self))


def evaluate(tree: Tree, data: Any, target: Any = None, *, weights: Any = None) -> Any:
    """Return `ClassificationScores` or `RegressionScores`; a tuple of those for several targets.

    `target` and `weights` are as in `fit`. By default the target is the column of `data` that has
    the name of the tree's own.
    """
    predictor = predictor_of(tree)
    table = labelled_table(tree, data, target, weights=weights)
    answers, scores = predictor.values(table.x), list[ClassificationScores | RegressionScores]()
    for i, name in enumerate(tree.schema.targets):
        truth, answer = table.y[:, i], answers[:, i]
        if tree.classes:
            answer = answer - predictor.offsets[i]
            scores.append(_score_classes(name, table.classes[i], truth, answer, table.weight))
        else:
            scores.append(_score_numbers(name, truth, answer, table.weight))
    return scores[0] if len(scores) == 1 else _ByTarget(scores)


def _score_classes(
    name: str, classes: tuple[Label, ...], truth: NDArray[Any], answer: NDArray[Any], weight: Floats
) -> ClassificationScores:
    size = len(classes)
    cells, cell = np.unique(truth.astype(np.int64) * size + answer, return_inverse=True)
    found = zip(cells.tolist(), np.bincount(cell, weight).tolist(), strict=True)
    outcomes = tuple((classes[i // size], classes[i % size], n) for i, n in found)
    accuracy = float(np.average(truth == answer, weights=weight))
    return ClassificationScores(name, float(weight.sum()), accuracy, classes, outcomes)


def _score_numbers(name: str, truth: Floats, answer: Floats, weight: Floats) -> RegressionScores:
    def mean(values: Floats) -> float:
        return float(np.average(values, weights=weight))

    shifted = truth - truth[0]  # so that a constant target has a variance of exactly 0
    squared, variance = mean((truth - answer) ** 2), mean((shifted - mean(shifted)) ** 2)
    r2 = 1 - squared / variance if variance else float(not squared)
    rmse, mae = math.sqrt(squared), mean(np.abs(truth - answer))
    return RegressionScores(name, float(weight.sum()), rmse, mae, r2)
