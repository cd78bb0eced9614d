"""How well a tree predicts rows whose targets are known."""

import math
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats
from ftree.data import ColumnsOrValues, Data
from ftree.display import tables, wording
from ftree.display.wording import amount, figure, label
from ftree.objectives.recorded import check_same_objective
from ftree.objectives.usual import NO_LOSS
from ftree.prediction import predictor_of
from ftree.prediction.held_out import mean_losses, read_labelled
from ftree.recipes import Learner
from ftree.recipes.fitting import objective_for
from ftree.tree import Classes, Label, Number, Tree
from ftree.tree.model import USUAL

_WIDEST_MATRIX = 20  # classes
_LISTED_ERRORS = 15


class Outcome(NamedTuple):
    true: Label
    predicted: Label
    weight: float


@attrs.frozen
class Scores:
    """The mean `loss` on some rows under the tree's `objective`; None if that has no known loss."""

    target: str
    weight: float
    loss: float | None = attrs.field(kw_only=True)
    objective: str = attrs.field(kw_only=True, repr=False)

    def __str__(self) -> str:
        loss = self._own_loss().removeprefix(", ")
        return f"{label(self.target)}: {loss} ({wording.rows(self.weight)})"

    def _own_loss(self) -> str:
        """The usual losses only repeat the other figures."""
        return (
            ""
            if self.loss is None or self.objective == USUAL.name
            else f", loss {figure(self.loss)}"
        )


@attrs.frozen
class ClassificationScores(Scores):
    """One target's `outcomes`: each `(true, predicted, weight)` that occurred.

    `classes` are the tree's, followed by any that it never saw.
    """

    accuracy: float
    classes: tuple[Label, ...]
    outcomes: tuple[Outcome, ...]

    @property
    def confusion(self) -> tuple[tuple[float, ...], ...]:
        """The weight at `[true][predicted]`, in the order of `classes`."""
        found = {(true, predicted): weight for true, predicted, weight in self.outcomes}
        return tuple(tuple(found.get((t, p), 0.0) for p in self.classes) for t in self.classes)

    def __str__(self) -> str:
        right = sum(weight for true, predicted, weight in self.outcomes if true == predicted)
        rows = f"{amount(right)} of {wording.rows(self.weight)}"
        heading = (
            f"{label(self.target)}: accuracy {figure(self.accuracy)} ({rows}){self._own_loss()}"
        )
        if len(self.classes) <= _WIDEST_MATRIX:
            lines = [["true \\ predicted", *map(label, self.classes)]]
            for true, weights in zip(self.classes, self.confusion, strict=True):
                lines.append([label(true), *map(amount, weights)])
            return f"{heading}\n{tables.plain(lines, numbers=range(1, len(lines[0])))}"
        errors = sorted(
            (o for o in self.outcomes if o.true != o.predicted), key=lambda o: -o.weight
        )
        lines = [[f"{label(t)} → {label(p)}", amount(n)] for t, p, n in errors[:_LISTED_ERRORS]]
        if rest := errors[_LISTED_ERRORS:]:
            lines.append([f"… {len(rest):,} more", amount(sum(n for _, _, n in rest))])
        table = tables.plain([["true → predicted", "rows"], *lines], numbers=range(1, 2))
        return f"{heading}\n{table}" if errors else heading


@attrs.frozen
class RegressionScores(Scores):
    """One target's root mean squared error, mean absolute error and R².

    R² compares the tree with these rows' own mean. Where they all have one value it is 1 for
    exact answers and otherwise 0, as in scikit-learn.
    """

    rmse: float
    mae: float
    r2: float

    def __str__(self) -> str:
        errors = f"RMSE {figure(self.rmse)}, MAE {figure(self.mae)}, R² {figure(self.r2)}"
        return f"{label(self.target)}: {errors}{self._own_loss()} ({wording.rows(self.weight)})"


class _ByTarget(tuple[Scores, ...]):
    __slots__ = ()

    def __str__(self) -> str:
        return ("\n" if isinstance(self[0], RegressionScores) else "\n\n").join(map(str, self))


def evaluate(
    tree: Tree,
    data: Data,
    target: ColumnsOrValues | None = None,
    recipe: Learner | None = None,
    *,
    weights: ColumnsOrValues | None = None,
) -> Any:
    """Return `ClassificationScores` or `RegressionScores`; a tuple of those for several targets.

    Each has the objective's own `loss`, and where the tree answers with an objective's own numbers,
    plain `Scores` have only that. `target` and `weights` are as in `fit`. By default the target is
    the column of `data` that has the name of the tree's own. An objective of your own needs its
    `recipe` again.
    """
    objective = objective_for(tree, recipe)
    tree, table = read_labelled(
        tree, data, target, weights, objective, every_column=objective.loss_reads_columns
    )
    if recipe is not None:
        check_same_objective(tree, objective.record_for(table), "the recipe")
    answer, weight = tree.answer, table.weight
    losses: list[Any] = [None] * len(answer.parts)
    if objective.loss != NO_LOSS:
        losses = mean_losses(tree, objective, table, table.x).tolist()
    basics = partial(Scores, weight=float(weight.sum()), objective=tree.objective.name)
    if tree.objective.gives != "targets":
        return basics(", ".join(tree.schema.targets), loss=sum(losses))
    choices, scores = predictor_of(tree).choices(table.x), list[Scores]()
    for i, (part, name) in enumerate(zip(answer.parts, answer.names, strict=True)):
        basic, truth = basics(name, loss=losses[i]), table.y[:, i]
        match part:
            case Classes():
                scores.append(_score_classes(basic, table.classes[i], truth, choices[:, i], weight))
            case Number():
                scores.append(_score_numbers(basic, truth, choices[:, i], weight))
    return scores[0] if answer.is_bare else _ByTarget(scores)


def _score_classes(
    basic: Scores,
    classes: tuple[Label, ...],
    truth: NDArray[Any],
    answer: NDArray[Any],
    weight: Floats,
) -> ClassificationScores:
    size = len(classes)
    cells, cell = np.unique(truth.astype(np.int64) * size + answer, return_inverse=True)
    found = zip(cells.tolist(), np.bincount(cell, weight).tolist(), strict=True)
    return ClassificationScores(
        **attrs.asdict(basic),
        accuracy=float(np.average(truth == answer, weights=weight)),
        classes=classes,
        outcomes=tuple(Outcome(classes[i // size], classes[i % size], n) for i, n in found),
    )


def _score_numbers(
    basic: Scores, truth: Floats, answer: Floats, weight: Floats
) -> RegressionScores:
    def mean(values: Floats) -> float:
        return float(np.average(values, weights=weight))

    shifted = truth - truth[0]  # so that a constant target has a variance of exactly 0
    squared, variance = mean((truth - answer) ** 2), mean((shifted - mean(shifted)) ** 2)
    return RegressionScores(
        **attrs.asdict(basic),
        rmse=math.sqrt(squared),
        mae=mean(np.abs(truth - answer)),
        r2=1 - squared / variance if variance else float(not squared),
    )
