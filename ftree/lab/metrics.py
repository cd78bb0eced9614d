"""How well a fit does on held-out rows."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, ClassVar, Protocol, TypeAlias

import attrs
import numpy as np

from ftree.conventions import Floats, Task, check_choice, name_of, require
from ftree.data import Rows, Table
from ftree.data.notices import listing, suggestion
from ftree.inspection.measures import auc, brier, log_loss
from ftree.lab import sklearn_conventions
from ftree.lab.predictions import Predictions, TreePredictions, truth_of, weighting
from ftree.objectives import Objective
from ftree.objectives.recorded import same_kind
from ftree.objectives.summaries import slot_losses
from ftree.objectives.usual import BY_TASK
from ftree.recipes import Learner, cart
from ftree.recipes.learner import needs_of
from ftree.tree import Model, ObjectiveRecord
from ftree.tree.answers import Number

MetricChoice: TypeAlias = str | Callable[..., Any] | Objective
MetricChoices: TypeAlias = MetricChoice | Sequence[MetricChoice] | Mapping[str, MetricChoice]


class Metric(Protocol):
    @property
    def higher_is_better(self) -> bool: ...

    def __call__(self, said: Predictions) -> float: ...


@attrs.frozen
class NamedMetric:
    """`function(truth, answers, weight)` scores one target, whose classes are positions."""

    name: str
    function: Callable[[Any, Any, Floats], Any]
    task: Task
    higher_is_better: bool = True
    reads_probabilities: bool = False

    def __call__(self, said: Predictions) -> float:
        if said.answer.is_vector or (self.reads_probabilities and not said.answer.classes):
            raise ValueError(
                f"{self.name} cannot score this objective's answers; use metric='loss'"
            )
        answers: Any = said.probabilities if self.reads_probabilities else said.choices.T
        targets = zip(said.rows.y.T, answers, strict=True)
        return float(np.mean([self.function(y, answer, said.rows.weight) for y, answer in targets]))


@attrs.frozen
class OwnLoss:
    """The mean loss of an objective, by which trees grown with any other can be judged too."""

    objective: Objective
    record: ObjectiveRecord
    higher_is_better: ClassVar[bool] = False

    def __call__(self, said: Predictions) -> float:
        wanted = said.rows.answer_for(self.record)
        members, values = said.grouped()
        if wanted.parts == values.answer.parts == (Number(),):  # such as a single quantile
            values = values._replace(answer=wanted)
        if (wanted.width, wanted.is_bare) != (values.answer.width, values.answer.is_bare):
            raise ValueError(f"the loss of {self.objective} cannot judge this kind of answer")
        own = said.record if same_kind(said.record, self.record) else self.record
        rows = attrs.evolve(said.rows, constants=own.constants)
        losses = slot_losses(self.objective, rows, members, values)
        return float(np.average(losses, 0, members.weight).sum())


@attrs.frozen
class Concordance:
    """Harrell's, as the `measure` of a survival objective gives it."""

    measure: Callable[[Floats, Rows], Any]
    higher_is_better: ClassVar[bool] = True

    def __call__(self, said: Predictions) -> float:
        found = self.measure(said.answer.present(said.choices), Rows.everyone(said.rows))
        if found is None:
            raise ValueError("concordance needs an event in each fold; use fewer folds")
        return float(found)


@attrs.frozen
class OwnMetric:
    """A user's `function(truth, answers)`, which sees labels as `predict` gives them."""

    function: Callable[..., Any]
    higher_is_better: bool
    reads_probabilities: bool

    def __call__(self, said: Predictions) -> float:
        rows = said.rows
        # The function gets copies, as the next metric reads the same answers.
        if not self.reads_probabilities:
            truth, predicted = truth_of(rows, said.record), said.answer.present(said.choices)
            return float(self.function(truth.copy(), predicted.copy(), **weighting(rows)))
        scores = []
        for classes, y, shares in zip(
            said.answer.classes, rows.y.T, said.probabilities, strict=True
        ):
            labels = np.array(classes.labels)
            function = sklearn_conventions.for_classes(self.function, labels)
            scores.append(function(labels[y], shares.copy(), **weighting(rows)))
        return float(np.mean(scores))


def _accuracy(y: Any, answers: Any, weight: Floats) -> Any:
    return np.average(y == answers, weights=weight)


def _balanced_accuracy(y: Any, answers: Any, weight: Floats) -> Any:
    return _accuracy(y, answers, weight / np.bincount(y, weight)[y])


def _of_shares(measure: Callable[[Floats, Floats], float | None]) -> Callable[..., float]:
    def score(y: Any, shares: Floats, weight: Floats) -> float:
        found = measure(shares, (y[:, None] == range(shares.shape[1])) * weight[:, None])
        if found is None:
            raise ValueError(f"{measure.__name__} needs two classes in each fold; use fewer folds")
        return found

    return score


def _rmse(y: Floats, answers: Any, weight: Floats) -> Any:
    return np.sqrt(np.average((y - answers) ** 2, weights=weight))


def _mae(y: Floats, answers: Floats, weight: Floats) -> Any:
    return np.average(np.abs(y - answers), weights=weight)


def _r2(y: Floats, answers: Floats, weight: Floats) -> Any:
    if not np.ptp(y):
        raise ValueError("r2 needs a target that varies in each fold; use fewer folds, or 'rmse'")
    spread = _rmse(y, np.average(y, weights=weight), weight)
    return 1 - (_rmse(y, answers, weight) / spread) ** 2


_NAMED = {
    metric.name: metric
    for metric in (
        NamedMetric("accuracy", _accuracy, "classification"),
        NamedMetric("balanced_accuracy", _balanced_accuracy, "classification"),
        NamedMetric("auc", _of_shares(auc), "classification", reads_probabilities=True),
        NamedMetric(
            "log_loss", _of_shares(log_loss), "classification", False, reads_probabilities=True
        ),
        NamedMetric("brier", _of_shares(brier), "classification", False, reads_probabilities=True),
        NamedMetric("r2", _r2, "regression"),
        NamedMetric("rmse", _rmse, "regression", False),
        NamedMetric("mae", _mae, "regression", False),
    )
}


def by_label(metric: MetricChoices | None) -> list[tuple[str | None, MetricChoice | None]]:
    """Return each of the metrics that were asked for, with any name that the caller gave it."""
    if not isinstance(metric, Mapping | Sequence) or isinstance(metric, str):
        return [(None, metric)]
    if not metric:
        raise ValueError("metric must hold at least one metric; leave it out for the default")
    if isinstance(metric, Mapping):
        return [(str(label), choice) for label, choice in metric.items()]
    return [(None, choice) for choice in metric]


def metrics_for(
    table: Table,
    recipes: Collection[Learner[Model]],
    choices: MetricChoices | None,
    higher_is_better: bool | Mapping[str, bool] | None,
) -> dict[str, Metric]:
    """Return the metrics that the arguments of `compare` stand for on one table, by name."""
    metrics = dict[str, Metric]()
    asked = by_label(choices)
    for label, choice in asked:
        if choice is None:
            usual = "accuracy" if table.task == "classification" else "r2"
            choice = "loss" if any(needs_of(recipe).objective for recipe in recipes) else usual
        label = label or _name(choice)
        if label in metrics:
            raise ValueError(f"two metrics are called {label!r}; name them in a dict")
        if isinstance(higher_is_better, Mapping):
            given = higher_is_better.get(label)
        else:  # among several metrics, it is meant for those that need it
            given = higher_is_better if len(asked) == 1 or _needs_direction(choice) else None
        metrics[label] = _metric(table, recipes, choice, given)
        _direction(label, metrics[label].higher_is_better, given)
    if isinstance(higher_is_better, Mapping) and (stray := higher_is_better.keys() - metrics):
        raise ValueError(
            f"higher_is_better names {min(stray)!r}, but the metrics are {listing(list(metrics))}"
        )
    return metrics


def _name(choice: MetricChoice) -> str:
    if isinstance(choice, Objective):
        return "loss"
    return choice if isinstance(choice, str) else name_of(sklearn_conventions.unwrapped(choice))


def _needs_direction(choice: MetricChoice) -> bool:
    if not callable(choice) or sklearn_conventions.is_scorer(choice):
        return False
    return sklearn_conventions.higher_is_better(choice) is None


def _metric(
    table: Table, recipes: Collection[Learner[Model]], choice: MetricChoice, direction: bool | None
) -> Metric:
    named = [name for name, known in _NAMED.items() if known.task == table.task]
    if choice == "loss" or isinstance(choice, Objective):
        objective = choice if isinstance(choice, Objective) else _shared_objective(table, recipes)
        return OwnLoss(objective, objective.record_for(objective.prepare(table)))
    if choice == "concordance":
        if not (measure := dict(_shared_objective(table, recipes).measures).get("concordance")):
            raise ValueError("concordance is for survival; give the recipes objectives.survival")
        return Concordance(measure)
    if isinstance(choice, str) and choice in named:
        return _NAMED[choice]
    metric: Metric
    if callable(choice) and not sklearn_conventions.is_scorer(choice):
        known = sklearn_conventions.higher_is_better(choice)
        metric = OwnMetric(
            choice,
            higher_is_better=_direction(_name(choice), known, direction),
            reads_probabilities=bool(table.classes)
            and sklearn_conventions.reads_probabilities(choice),
        )
    else:
        scorer = choice if callable(choice) else _scorer_named(choice, table.task, named)
        from ftree.lab.scorers import SklearnScorer

        metric = SklearnScorer(_name(choice), scorer, by_name=isinstance(choice, str))
    # A metric that cannot score this table says so now, and not after every fit. A user's own
    # may rightly object to this tree's answers, which are all alike.
    excused = (ArithmeticError, ValueError) if _needs_direction(choice) else ()
    given = next(filter(None, (needs_of(recipe).objective for recipe in recipes)), None)
    with warnings.catch_warnings(action="ignore"), suppress(*excused):
        metric(TreePredictions(cart(objective=given, max_depth=0).fit(table), table))
    return metric


def _scorer_named(name: object, task: Task, named: list[str]) -> Any:
    theirs = require("sklearn.metrics", "a scorer") if find_spec("sklearn") else None
    known = [n for n in theirs.get_scorer_names() if n not in _NAMED] if theirs else []
    if theirs and name in known:
        return theirs.get_scorer(name)
    named = [*named, *(["concordance"] if task == "regression" else []), "loss"]
    hint = suggestion(name, [*named, *known]) if isinstance(name, str) else ""
    raise ValueError(
        f"for {task}, a metric must be one of {', '.join(map(repr, named))}, the name of a "
        f"scorer if scikit-learn is installed, an objective or a function, got {name!r}{hint}"
    )


def _shared_objective(table: Table, recipes: Collection[Learner[Model]]) -> Objective:
    own = (needs_of(recipe).own_objectives.get(table.task) for recipe in recipes)
    first, *others = list(filter(None, own)) or [BY_TASK[table.task]]
    if rival := next((other for other in others if other.loss != first.loss), None):
        raise ValueError(
            f"the recipes' objectives {first} and {rival} have different losses; "
            "pass one of them as the metric, or another metric that can judge both"
        )
    return first


def _direction(name: str, known: bool | None, given: bool | None) -> bool:
    check_choice("higher_is_better", given, (True, False, None))
    if known is None:
        if given is None:
            raise TypeError(
                f"the metric {name} may be a score or a loss; "
                "pass higher_is_better=True or higher_is_better=False"
            )
        return bool(given)
    if given not in (None, known):
        raise ValueError(
            f"{'higher' if known else 'lower'} is better for {name}, "
            f"got higher_is_better={given}; leave it out"
        )
    return known
