"""Running recipes on the same folds of some data sets."""

import math
import os
import reprlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

import attrs
import numpy as np

from ftree.conventions import Range, Task, require
from ftree.data import Table, TableOptions
from ftree.data.evidence import listed
from ftree.data.folds import Fold, Folds, check_folds, make_folds
from ftree.data.frames import unique_names
from ftree.data.identifiers import identifiers_in
from ftree.data.notices import listing, quote
from ftree.display.wording import printable
from ftree.fitting import table_for
from ftree.lab.checkpoints import Checkpoint, Identity, Outcome, contents, fingerprint_of
from ftree.lab.comparison import Comparison, Trial
from ftree.lab.jobs import fit_part, log, progress_in_view, run_all
from ftree.lab.metrics import Metric, MetricChoices, by_label, metrics_for
from ftree.lab.predictions import Predictions, TreePredictions
from ftree.lab.sklearn_conventions import is_estimator
from ftree.objectives import Objective
from ftree.recipes import cart
from ftree.recipes.learner import Learner, needs_of
from ftree.tree import Model

if TYPE_CHECKING:
    from ftree.lab.baselines import Baseline


def compare(
    recipes: Mapping[str, Any],
    datasets: Mapping[str, tuple[Any, ...]],
    *,
    folds: Folds = 5,
    repeats: int = 1,
    seed: int = 0,
    metric: MetricChoices | None = None,
    higher_is_better: bool | Mapping[str, bool] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    task: Task | None = None,
) -> Comparison:
    """Cross-validate every recipe on every data set, with the same stratified folds for all.

    A fit that fails is recorded with its error, and the others go on. Identifiers are left out for
    every recipe and baseline, unless one of the recipes names them, as in `default(keep=...)`.

    Args:
        recipes: By name, the recipes, and any scikit-learn classifiers or regressors as baselines.
        datasets: By name, `(data, target)`, or `(data, target, options)` with a dict of the
            keywords of `fit`, such as `weights`, `counts`, `groups` or `ignore`.
        folds: The number of folds, or a function from `(data, target)` to `(train, test)` pairs
            of row positions.
        repeats: How many times the folds are drawn.
        seed: Decides the folds, and stands in for a baseline's `random_state` if that is None.
        metric: "accuracy", "balanced_accuracy", "auc", "log_loss", "brier", "r2", "rmse" or "mae";
            "concordance" for survival; "loss" for that of the recipes' objective; an objective, for
            its loss; a scikit-learn scorer or its name; or a function of `(truth, predicted)` or
            `(truth, y_proba)`. A list or a dict of these scores each fit by all of them. The
            default is "loss" if a recipe is given an objective, and otherwise "accuracy" or "r2".
        higher_is_better: The direction of your own metric functions: one for all, or a dict by
            name. Every other metric knows its own.
        checkpoint: A file that keeps each fit's scores as soon as it ends. A later call reuses
            them where the recipe, the table, the fold and the metrics are unchanged.
        n_jobs: The number of processes, as in joblib: -1 is one for each core.
        task: "classification" or "regression". By default it is what the baselines, or else all
            the recipes, are for; failing that, what each target looks like.

    Returns:
        The scores, ranks and tests by the first metric. Its `by_metric` gives the others.

    >>> import ftree
    >>> data = {"hours": range(20), "passed": [False] * 10 + [True] * 10}
    >>> recipes = {"cart": ftree.cart(), "guess": ftree.cart(max_depth=0)}
    >>> compare(recipes, {"exam": (data, "passed")}).mean_rank
    {'cart': 1.0, 'guess': 2.0}
    """
    recipes = _by_name("recipes", recipes, '{"c45": ftree.c45()}')
    datasets = _by_name("datasets", datasets, '{"golf": (data, "play")}')
    _check_plan(folds, repeats, seed)
    baselines = {name: _baseline(r, seed) for name, r in recipes.items() if is_estimator(r)}
    learners = [recipe for name, recipe in recipes.items() if name not in baselines]
    for learner in learners:
        needs_of(learner)  # which refuses what is no recipe
    entrants: dict[str, _Entrant] = {
        name: baselines[name].fit if name in baselines else partial(_grow, recipe)
        for name, recipe in recipes.items()
    }
    # An objective that only judges may still need side columns.
    judges = [cart(objective=m) for _, m in by_label(metric) if isinstance(m, Objective)]
    if task is None and len(tasks := {baseline.task for baseline in baselines.values()}) == 1:
        task = tasks.pop()

    with progress_in_view():
        fits = []
        for name, dataset in datasets.items():
            try:
                data, target, options = _unpack(dataset)
                options = TableOptions(task=task) | options
                table = table_for([*learners, *judges], data, target, **options)
                table = listed(_without_identifiers(name, table, [*learners, *judges]))
                plan = [make_folds(table, folds, _seed_of(seed, r)) for r in range(repeats)]
                metrics = metrics_for(table, learners, metric, higher_is_better)
                _admit(baselines, name, table)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"the data set {name!r}: {error}") from error
            for repeat, splits in enumerate(plan):
                for number, fold in enumerate(splits):
                    for label, entrant in entrants.items():
                        trial = Trial(name, label, repeat, number, len(fold.train), len(fold.test))
                        fits.append(_Fit(trial, entrant, table, fold, metrics))
        result = _comparison(fits, _outcomes(fits, checkpoint, n_jobs))
    for failure in dict.fromkeys(f for m in result.metrics for f in result.by_metric(m).failures):
        log.warning("%s", failure)
    return result


_Entrant: TypeAlias = Callable[[Table], Callable[[Table], Predictions]]
"""Fits some rows, and returns a function that predicts others."""


class _Fit(NamedTuple):
    """One fit to do. Its `trial` has no result yet."""

    trial: Trial
    entrant: _Entrant
    table: Table
    fold: Fold
    metrics: dict[str, Metric]


def _grow(recipe: Learner[Model], rows: Table) -> Callable[[Table], Predictions]:
    return partial(TreePredictions, fit_part(recipe, rows))


def _baseline(estimator: object, seed: int) -> "Baseline":
    require("sklearn", "a baseline", "scikit-learn")
    from ftree.lab.baselines import Baseline

    return Baseline.of(estimator, seed)


def _without_identifiers(dataset: str, table: Table, recipes: Sequence[Learner[Model]]) -> Table:
    """Some recipes would drop them and others split on them, which is no fair comparison."""
    names = identifiers_in(table, {name for recipe in recipes for name in _named_by(recipe)})
    if found := sorted(names):
        said = (
            f"compare: on {dataset}, left out {listing(found)} for every recipe, as "
            f"{'identifiers' if found[1:] else 'an identifier'}; "
            f"a default with keep=[{quote(found[0])}] brings it back"
        )
        log.info("%s", printable(said))
    return table.without(names)


def _named_by(recipe: Learner[Model]) -> list[str]:
    """Return the features that a recipe cannot do without."""
    needs = needs_of(recipe)
    monotonic = getattr(getattr(recipe, "member", recipe), "monotonic", None) or ()
    return [*needs.keep, *dict(monotonic), *(needs.objective.regressors if needs.objective else ())]


def _admit(baselines: Mapping[str, "Baseline"], dataset: str, table: Table) -> None:
    for name, baseline in baselines.items():
        baseline.check(table)
        if changes := " and ".join(baseline.changes_to(table)):
            log.info("%s", printable(f"compare: on {dataset}, {name} gets {changes}"))


def _outcomes(
    fits: Sequence[_Fit], path: str | os.PathLike[str] | None, n_jobs: int | None
) -> list[Outcome]:
    """Do the fits that a checkpoint lacks, and add each to it as soon as it ends."""
    identities = [] if path is None else list(_identities(fits))
    checkpoint = None if path is None else Checkpoint(path)
    done = {}
    if checkpoint:
        done = {i: kept for i, kept in enumerate(map(checkpoint.find, identities)) if kept}
        log.info("compare: %d of %d fits are in the checkpoint", len(done), len(fits))
    jobs = [
        (partial(_attempt, i, fit.entrant, fit.fold, list(fit.metrics.values())), fit.table)
        for i, fit in enumerate(fits)
        if i not in done
    ]
    for i, outcome in run_all("compare", jobs, n_jobs, promptly=bool(checkpoint)):
        if checkpoint:
            checkpoint.keep(identities[i], outcome)
        done[i] = outcome
    return [done[i] for i in range(len(fits))]


def _identities(fits: Sequence[_Fit]) -> Iterator[Identity]:
    """Fingerprint each recipe, and each table with its metrics, once."""
    entrants = dict[str, str]()
    tables = dict[str, str]()
    metrics = dict[str, list[str]]()
    for fit in fits:
        recipe, dataset = fit.trial.recipe, fit.trial.dataset
        if recipe not in entrants:
            entrants[recipe] = fingerprint_of(f"the recipe {recipe!r}", fit.entrant)
        if dataset not in tables:
            tables[dataset] = fingerprint_of(f"the data set {dataset!r}", contents(fit.table))
            metrics[dataset] = [
                fingerprint_of(f"the metric {n!r}", m) for n, m in fit.metrics.items()
            ]
        yield Identity(
            fingerprint_of("a fold", (entrants[recipe], tables[dataset], *fit.fold)),
            metrics[dataset],
        )


def _attempt(
    number: int, entrant: _Entrant, fold: Fold, metrics: Sequence[Metric], table: Table
) -> tuple[int, Outcome]:
    try:
        rows = table.take(fold.train)
        started = time.perf_counter()
        fitted = entrant(rows)
        seconds = time.perf_counter() - started
        said = fitted(table.take(fold.test))
    except Exception as error:
        return number, Outcome((_described(error),) * len(metrics))
    return number, Outcome(tuple(_score(metric, said) for metric in metrics), said.leaves, seconds)


def _score(metric: Metric, said: Predictions) -> float | str:
    try:
        if not math.isfinite(score := metric(said)):
            raise ValueError(f"the metric must be finite, got {score}")
    except Exception as error:
        return _described(error)
    return score


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _comparison(fits: Sequence[_Fit], outcomes: Sequence[Outcome]) -> Comparison:
    """Return the comparison by the first metric, holding those by the others."""
    each = []
    for i, metric in enumerate(fits[0].metrics.values()):
        trials = tuple(
            attrs.evolve(fit.trial, error=score)
            if isinstance(score := outcome.scores[i], str)
            else attrs.evolve(fit.trial, score=score, size=outcome.size, time=outcome.time)
            for fit, outcome in zip(fits, outcomes, strict=True)
        )
        names = dict.fromkeys(list(fit.metrics)[i] for fit in fits)  # the default follows the task
        each.append(Comparison(trials, " or ".join(names), metric.higher_is_better))
    return attrs.evolve(each[0], others=tuple(each[1:]))


def _by_name(argument: str, given: object, example: str) -> dict[str, Any]:
    if not isinstance(given, Mapping) or not given:
        kind = ValueError if isinstance(given, Mapping) else TypeError
        raise kind(
            f"{argument} must be a dict with an entry for each name, such as {example}, "
            f"got {reprlib.repr(given)}"
        )
    return dict(zip(unique_names(given), given.values(), strict=True))


def _check_plan(folds: Folds, repeats: int, seed: int) -> None:
    Range(1, whole=True).check("repeats", repeats)
    Range(0, whole=True).check("seed", seed)
    check_folds("folds", folds)
    if callable(folds) and repeats != 1:
        raise ValueError(
            f"repeats must be 1 when folds is a function, got {repeats}; "
            "let the function return the folds of every repeat"
        )


def _unpack(dataset: object) -> tuple[Any, Any, TableOptions]:
    match dataset:
        case (data, target):
            return data, target, {}
        case (data, target, Mapping() as options):
            return data, target, cast(TableOptions, dict(options))
    raise TypeError(
        f"expected (data, target) or (data, target, options), got a {type(dataset).__name__}"
    )


def _seed_of(seed: int, repeat: int) -> int:
    """Mix the two. With seed + repeat, neighbouring seeds would share most of their folds."""
    return int(np.random.default_rng([seed, repeat]).integers(2**63))
