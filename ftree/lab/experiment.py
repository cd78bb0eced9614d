"""Running recipes on the same folds of some data sets."""

import math
import reprlib
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, cast

import attrs
import numpy as np

from ftree.conventions import Ints, Range, Task, require
from ftree.data import Table, TableOptions
from ftree.data.folds import Folds, check_folds, make_folds
from ftree.data.frames import unique_names
from ftree.lab.comparison import Comparison, Trial
from ftree.lab.jobs import fit_part, log, run_all
from ftree.lab.metrics import AnyMetric, metric_for
from ftree.recipes import Learner
from ftree.recipes.fitting import check_recipe, table_for


def compare(
    recipes: Mapping[str, Learner],
    datasets: Mapping[str, tuple[Any, ...]],
    *,
    folds: Folds = 5,
    repeats: int = 1,
    seed: int = 0,
    metric: str | Callable[..., Any] | None = None,
    higher_is_better: bool | None = None,
    n_jobs: int | None = None,
    task: Task | None = None,
) -> Comparison:
    """Cross-validate every recipe on every data set, with the same stratified folds for all.

    A data set is `(data, target)`, or `(data, target, options)` with a dict of `fit`'s keywords.
    `folds` is a number, or a function from `(data, target)` to `(train, test)` row positions.
    `metric` is a name or a function of `(truth, predicted)`; by default accuracy, or R², or
    the loss of the recipes' objective if they are given one.
    A function that is not scikit-learn's needs `higher_is_better`.
    A fit that fails is recorded with its error, and the others go on.

    >>> import ftree
    >>> data = {"hours": range(20), "passed": [False] * 10 + [True] * 10}
    >>> recipes = {"cart": ftree.cart(), "guess": ftree.cart(max_depth=0)}
    >>> compare(recipes, {"exam": (data, "passed")}).mean_rank
    {'cart': 1.0, 'guess': 2.0}
    """
    recipes = _by_name("recipes", recipes, '{"c45": ftree.c45()}')
    datasets = _by_name("datasets", datasets, '{"golf": (data, "play")}')
    learners = list(map(check_recipe, recipes.values()))
    _check_plan(folds, repeats, seed)
    require("scipy.stats", "ftree.lab.compare")  # now, and not after an hour of fitting

    jobs, metrics = [], []
    for name, dataset in datasets.items():
        try:
            data, target, options = _unpack(dataset)
            table = table_for(learners, data, target, **TableOptions(task=task) | options)
            plan = [make_folds(table, folds, _seed_of(seed, r)) for r in range(repeats)]
            metrics.append(metric_for(table, learners, metric, higher_is_better))
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"the data set {name!r}: {error}") from error
        for repeat, splits in enumerate(plan):
            for fold, (train, test) in enumerate(splits):
                for label, recipe in recipes.items():
                    trial = Trial(name, label, repeat, fold, len(train), len(test))
                    jobs.append((partial(_attempt, trial, recipe, train, test, metrics[-1]), table))

    trials = tuple(run_all("compare", jobs, n_jobs))
    names = " or ".join(dict.fromkeys(metric.name for metric in metrics))
    result = Comparison(trials, names, all(metric.higher_is_better for metric in metrics))
    for failure in result.failures:
        log.warning("%s", failure)
    return result


def _attempt(
    trial: Trial, recipe: Learner, train: Ints, test: Ints, metric: AnyMetric, table: Table
) -> Trial:
    try:
        rows, started = table.take(train), time.perf_counter()
        tree = fit_part(recipe, rows)
        seconds = time.perf_counter() - started
        if not math.isfinite(score := metric(tree, table.take(test))):
            raise ValueError(f"the metric {metric.name} must be finite, got {score}")
    except Exception as error:
        return attrs.evolve(trial, error=f"{type(error).__name__}: {error}")
    return attrs.evolve(trial, score=score, size=tree.n_leaves, time=seconds)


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
    """Not seed + repeat, with which neighbouring seeds would share most of their repeats."""
    return int(np.random.default_rng([seed, repeat]).integers(2**63))
