"""What the details in a tree's nodes say about new rows: survival curves, and intervals."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ftree.conventions import Floats, Mask, Range
from ftree.data import Data, Unseen, encode
from ftree.data.reading import read_column
from ftree.families.effect_forest import PooledEffect
from ftree.families.survival_forest import PooledSurvival
from ftree.objectives.pooling import Neighbours, Pooling
from ftree.objectives.recorded import objective_of
from ftree.prediction.functions import abstaining
from ftree.prediction.predictor import PoolPredictor, predictor_of
from ftree.tree import Forest, Model, Tree, combination_of, flatten, trees_of
from ftree.tree.forest import Mean
from ftree.tree.intervals import node_intervals
from ftree.tree.samples import Pool

_FOR_VALUES = (
    "for a range that holds 90% of new values, fit with "
    "objective=objectives.quantiles([0.05, 0.95]) and call predict"
)


def predict_survival(
    tree: Model, data: Data, times: ArrayLike, *, unseen: Unseen = "missing"
) -> NDArray[Any]:
    """Return `[row, time]`: each row's chance of lasting beyond each of the `times`.

    A leaf's curve is Kaplan-Meier's as far as its rows were followed. It goes on by the table's
    baseline hazard, and stays level after the last time in training. A forest makes one such curve
    from the rows at risk and the events among a row's neighbours.

    Args:
        tree: A `Tree` or a `Forest` that was fitted with `objectives.survival`.
        data: The rows, in any form that `fit` takes. Only the columns that are tested are needed.
            They are matched by name, or by position for arrays and plain rows.
        times: Times in the target's units. If the target held durations, give durations or seconds.
        unseen: What to do with a level that training never saw. "missing" treats it as a missing
            value and warns, "error" refuses it, and "abstain" answers None for its row.
    """
    if not isinstance(_pooling(tree), PooledSurvival):
        _curves(trees_of(tree)[0])  # refuses other trees, before any complaint about the rows
    given = times if np.ndim(times) else [times]
    column = read_column("times", given).as_numbers("give numbers or durations")
    # A tree that does not say what its target held takes either.
    if column.values.dtype.kind == "m" and tree.objective.constants.get("durations") == 0:
        raise ValueError(
            "times holds durations, but the tree was fitted on plain numbers, whose unit it does "
            "not know; give times as numbers in that unit"
        )
    asked = column.floats()
    if np.isnan(asked).any():
        raise ValueError(f"times must not be missing, got {times!r}")
    x, strange = encode(tree.schema, data, predictor_of(tree).needed, unseen)
    return abstaining(survival_at(tree, x, asked), unseen, strange)


def survival_at(model: Model, x: Floats, times: Floats, asked: list[Mask] | None = None) -> Floats:
    """The same for encoded rows. Each tree may answer only for those that it is `asked` about."""
    predictor = predictor_of(model)
    if isinstance(pooling := _pooling(model), PooledSurvival):
        assert isinstance(predictor, PoolPredictor)
        if asked is None:
            return predictor.from_neighbours(x, partial(pooling.survival_at, times))
        return pooling.survival_at(times, predictor.neighbours(x, asked))
    trees = trees_of(model)
    total = np.zeros((len(x), len(times)))
    for i, tree in enumerate(trees):
        by_node = np.array([curve_at(curve, times) for curve in _curves(tree)])
        rows = slice(None) if asked is None else asked[i]
        total[rows] += predictor_of(tree).averaged(x[rows], by_node)
    return Mean(len(trees)).of_total(total, None if asked is None else np.sum(asked, 0)[:, None])


def curve_at(curve: tuple[Floats, Floats], times: Floats) -> Floats:
    falls, left = curve
    return np.asarray(np.append(1, left)[falls.searchsorted(times, "right")])


def _curves(tree: Tree) -> list[tuple[Floats, Floats]]:
    details = flatten(tree).details
    curves = [curve for own in details if (curve := own.curve)]
    if len(curves) < len(details):
        raise ValueError(
            "predict_survival needs curves, and this tree has none; fit with objectives.survival"
        )
    return curves


def predict_interval(
    tree: Model, data: Data, level: float = 0.95, *, unseen: Unseen = "missing"
) -> NDArray[Any]:
    """Return `[row, (low, high)]`: a confidence interval for each row's effect, or for its rate.

    A tree's is for the mean in the row's leaf. It holds if other rows chose the splits, as in
    `default` and `causal_tree`, or after `prune.honest` or `refit`. A row that is shared among
    leaves gets the mean of their intervals, which is on the wide side. A forest's is for the row's
    own effect. It holds on average over the rows, and less often where the effect changes sharply.

    Args:
        tree: A `Tree` of effects or of rates, or a `Forest` of effects.
        data: The rows, in any form that `fit` takes. Only the columns that are tested are needed.
            They are matched by name, or by position for arrays and plain rows.
        level: The confidence level, between 0 and 1.
        unseen: What to do with a level that training never saw. "missing" treats it as a missing
            value and warns, "error" refuses it, and "abstain" answers None for its row.
    """
    Range(0, 1, open_low=True, open_high=True).check("level", level)
    if isinstance(pooling := _pooling(tree), PooledEffect):
        return _from_neighbours(tree, data, partial(pooling.interval, level), unseen)
    if isinstance(tree, Forest):
        raise TypeError(
            "predict_interval needs a forest that pools effects, and this one has no standard "
            f"error; fit ftree.forest(objective=objectives.effect(...)), or {_FOR_VALUES}"
        )
    if (bounds := node_intervals(tree, level)) is None:
        raise ValueError(
            "predict_interval is for treatment effects and for rates, and this tree has neither; "
            f"{_FOR_VALUES}"
        )
    predictor = predictor_of(tree)
    x, strange = encode(tree.schema, data, predictor.needed, unseen)
    return abstaining(predictor.averaged(x, bounds), unseen, strange)


def _pooling(model: Model) -> Pooling | None:
    return objective_of(model).pooling if isinstance(combination_of(model), Pool) else None


def _from_neighbours(
    forest: Model, data: Data, answer: Callable[[Neighbours], Floats], unseen: Unseen
) -> NDArray[Any]:
    predictor = predictor_of(forest)
    assert isinstance(predictor, PoolPredictor)
    x, strange = encode(forest.schema, data, predictor.needed, unseen)
    return abstaining(predictor.from_neighbours(x, answer), unseen, strange)
