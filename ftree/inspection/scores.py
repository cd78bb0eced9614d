"""What `evaluate` returns, and how it prints."""

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import attrs

from ftree.conventions import OmitsUnsetOptions
from ftree.display import tables, wording
from ftree.display.wording import amount, figure, label
from ftree.objectives.contract import Measured
from ftree.tree import Label
from ftree.tree.model import USUAL

Measures: TypeAlias = tuple[tuple[str, Measured], ...]

_WIDEST_MATRIX = 20  # classes
_LISTED_ERRORS = 15


class Outcome(NamedTuple):
    true: Label
    predicted: Label
    weight: float


@attrs.frozen(repr=False)
class Scores(OmitsUnsetOptions):
    """How well a model predicts one target on some rows, as `evaluate` returns it.

    Attributes:
        target: The target's name.
        weight: The rows' total weight, which without weights is their number.
        loss: The mean loss under the model's objective, or None if that has no known loss.
        objective: The objective's name.
        model: What the printed scores call the model.
        measures: The objective's own figures as `(name, value)`, such as a survival tree's
            concordance. Each is an attribute too.
        constant: The `loss`, and for survival the `brier`, of the one answer that best suits these
            very rows. It is None if they allow no estimate. On a Dask frame that is scored by
            partition, it is known only for classes, means and lines.
    """

    target: str
    weight: float
    loss: float | None = attrs.field(kw_only=True)
    objective: str = attrs.field(kw_only=True, repr=False)
    model: str = attrs.field(kw_only=True, default="tree", repr=False, eq=False)
    measures: Measures = attrs.field(kw_only=True, default=())
    constant: "Scores | None" = attrs.field(kw_only=True, default=None, repr=False, eq=False)

    if not TYPE_CHECKING:  # or a type checker would take any misspelt name for a real one

        def __getattr__(self, name):
            if name != "measures" and name in (measures := dict(self.measures)):
                return measures[name]
            raise AttributeError(f"{type(self).__name__} has no {name!r}")

    def __str__(self) -> str:
        loss = self._own_loss().removeprefix(", ")
        return f"{label(self.target)}: {loss} ({wording.rows(self.weight)})"

    def _own_loss(self) -> str:
        beside = self.constant._own_figures() if self.constant else {}
        text = ""
        for name, n in self._own_figures().items():
            text += f", {label(name)} {_in_figures(n)}"
            if name in beside:
                text += f" against a constant's {_in_figures(beside[name])}"
        return text

    def _own_figures(self) -> dict[str, float | tuple[float, ...]]:
        """The usual losses only repeat the other figures."""
        loss = None if self.objective == USUAL.name else self.loss
        return {name: n for name, n in (*self.measures, ("loss", loss)) if n is not None}


def _in_figures(measured: float | tuple[float, ...]) -> str:
    return " / ".join(map(figure, measured)) if isinstance(measured, tuple) else figure(measured)


@attrs.frozen(repr=False)
class ClassificationScores(Scores):
    """The `Scores` of a target with classes.

    Attributes:
        accuracy: The share of the rows' weight that got the right label.
        classes: The model's classes, followed by any in these rows that it never saw.
        outcomes: Each `(true, predicted, weight)` that occurred.
        auc: The area under the ROC curve, as a mean over the classes, each against the rest.
            It is None unless two classes occur.
        log_loss: The mean of minus the natural logarithm of the true class's probability.
        brier: The mean squared error of the probabilities, added up over all classes.
        constant: The scores of giving every row the class shares of these very rows.
        has_costs: Whether the model decides by costs, whose mean is then the usual `loss`.
    """

    accuracy: float
    classes: tuple[Label, ...]
    outcomes: tuple[Outcome, ...]
    auc: float | None = attrs.field(kw_only=True)
    log_loss: float = attrs.field(kw_only=True)
    brier: float = attrs.field(kw_only=True)
    constant: "ClassificationScores | None" = attrs.field(kw_only=True, default=None, repr=False)
    has_costs: bool = attrs.field(kw_only=True, default=False, repr=False)

    @property
    def recall(self) -> dict[Label, float | None]:
        """For each class, the share of its rows that were given it; None if it has no rows."""
        return self._share_right([outcome.true for outcome in self.outcomes])

    @property
    def precision(self) -> dict[Label, float | None]:
        """For each class, the share of the rows given it that have it; None if none were."""
        return self._share_right([outcome.predicted for outcome in self.outcomes])

    def _share_right(self, owners: list[Label]) -> dict[Label, float | None]:
        totals, right = dict.fromkeys(self.classes, 0.0), dict.fromkeys(self.classes, 0.0)
        for owner, (true, predicted, weight) in zip(owners, self.outcomes, strict=True):
            totals[owner] += weight
            if true == predicted:
                right[owner] += weight
        return {name: right[name] / total if total else None for name, total in totals.items()}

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
        listed = len(self.classes) <= _WIDEST_MATRIX
        mistakes = self._matrix() if listed else self._commonest_errors()
        return "\n".join(filter(None, [heading, mistakes])) + f"\n\n{self._beside_constant(listed)}"

    def _matrix(self) -> str:
        lines = [["true \\ predicted", *map(label, self.classes)]]
        for true, weights in zip(self.classes, self.confusion, strict=True):
            lines.append([label(true), *map(amount, weights)])
        return tables.plain(lines, numbers=range(1, len(lines[0])))

    def _commonest_errors(self) -> str:
        errors = sorted(
            (o for o in self.outcomes if o.true != o.predicted), key=lambda o: -o.weight
        )
        lines = [[f"{label(t)} → {label(p)}", amount(n)] for t, p, n in errors[:_LISTED_ERRORS]]
        if rest := errors[_LISTED_ERRORS:]:
            lines.append([f"… {len(rest):,} more", amount(sum(n for _, _, n in rest))])
        lines.insert(0, ["true → predicted", "rows"])
        return tables.plain(lines, numbers=range(1, 2)) if errors else ""

    def _beside_constant(self, by_class: bool) -> str:
        columns = {self.model: self._figures(by_class)}
        if self.constant:
            columns["a constant"] = self.constant._figures(by_class)
        lines = [["", *columns]]
        if self.has_costs and self.objective == USUAL.name:
            for figures_of, scores in zip(columns.values(), (self, self.constant), strict=False):
                figures_of["mean cost"] = scores.loss if scores else None
        for name in columns[self.model]:
            figures = (column[name] for column in columns.values())
            lines.append([name, *("-" if n is None else f"{n:.3f}" for n in figures)])
        return tables.plain(lines, numbers=range(1, len(lines[0])))

    def _figures(self, by_class: bool) -> dict[str, float | None]:
        figures = {
            "accuracy": self.accuracy,
            "AUC": self.auc,
            "log loss": self.log_loss,
            "Brier score": self.brier,
        }
        for measure, shares in ("recall", self.recall), ("precision", self.precision):
            if by_class:
                figures |= {f"{measure} of {label(name)}": n for name, n in shares.items()}
        return figures


@attrs.frozen(repr=False)
class RegressionScores(Scores):
    """The `Scores` of a numeric target.

    Attributes:
        rmse: The root of the mean squared error.
        mae: The mean absolute error.
        r2: R², which compares the model with these rows' own mean. Where they all have one value
            it is 1 for exact answers and otherwise 0, as in scikit-learn.
    """

    rmse: float
    mae: float
    r2: float

    def __str__(self) -> str:
        errors = f"RMSE {figure(self.rmse)}, MAE {figure(self.mae)}, R² {figure(self.r2)}"
        return f"{label(self.target)}: {errors}{self._own_loss()} ({wording.rows(self.weight)})"


class ByTarget(tuple[Scores, ...]):
    __slots__ = ()

    def __str__(self) -> str:
        return ("\n" if isinstance(self[0], RegressionScores) else "\n\n").join(map(str, self))
