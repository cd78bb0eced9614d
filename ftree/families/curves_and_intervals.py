"""What the details in a tree's nodes say about new rows: survival curves, and intervals."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ftree.conventions import Floats, Range
from ftree.data import Data, Unseen, encode
from ftree.data.reading import read_column
from ftree.prediction.functions import abstaining
from ftree.prediction.predictor import predictor_of
from ftree.tree import Forest, Model, Tree, combination_of, flatten, trees_of


def predict_survival(
    tree: Model, data: Data, times: ArrayLike, *, unseen: Unseen = "missing"
) -> NDArray[Any]:
    """Return `[row, time]`: each row's chance of lasting beyond each of the `times`.

    A leaf's curve is Kaplan-Meier's as far as its rows were followed. It goes on by the table's
    baseline hazard, and stays level after the last time in training. A forest gives the mean of its
    trees' curves.

    Args:
        tree: A `Tree` or a `Forest` that was fitted with `objectives.survival`.
        data: The rows, in any form that `fit` takes. Only the columns that are tested are needed.
            They are matched by name, or by position for arrays and plain rows.
        times: Times in the target's units. If the target held durations, give durations or seconds.
        unseen: What to do with a level that training never saw. "missing" treats it as a missing
            value and warns, "error" refuses it, and "abstain" answers None for its row.
    """
    curves = list(map(_curves, trees_of(tree)))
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

    by_node = (
        np.array([np.append(1, left)[falls.searchsorted(asked, "right")] for falls, left in own])
        for own in curves
    )
    return _for_rows(tree, data, by_node, unseen)


def _curves(tree: Tree) -> list[tuple[Floats, Floats]]:
    details = flatten(tree).details
    curves = [curve for own in details if (curve := own.curve)]
    if len(curves) < len(details):
        raise ValueError(
            "predict_survival needs curves, and this tree has none; fit with objectives.survival"
        )
    return curves


def predict_interval(
    tree: Tree, data: Data, level: float = 0.95, *, unseen: Unseen = "missing"
) -> NDArray[Any]:
    """Return `[row, (low, high)]`: a confidence interval for the mean effect in each row's leaf.

    It holds only for an honest tree, such as that of `causal_tree`. A row that is shared among
    leaves gets the mean of their intervals, which is on the wide side.

    Args:
        tree: A `Tree` of treatment effects.
        data: The rows, in any form that `fit` takes. Only the columns that are tested are needed.
            They are matched by name, or by position for arrays and plain rows.
        level: The confidence level, between 0 and 1.
        unseen: What to do with a level that training never saw. "missing" treats it as a missing
            value and warns, "error" refuses it, and "abstain" answers None for its row.
    """
    from scipy.special import stdtrit  # slow to import

    if isinstance(tree, Forest):
        raise TypeError(
            "predict_interval needs one tree, got a Forest, which has no known standard error; "
            "fit ftree.causal_tree alone, or use predict for the forest's effects"
        )
    Range(0, 1, open_low=True, open_high=True).check("level", level)
    flat = flatten(tree)
    details = flat.details
    if not all({"standard_error", "treated", "controls"} <= own.keys() for own in details):
        raise ValueError(
            "predict_interval is for treatment effects, as from ftree.causal_tree, and this tree "
            "has none; for a range that holds 90% of new values, fit with "
            "objective=objectives.quantiles([0.05, 0.95]) and call predict"
        )
    error = np.array([own["standard_error"] for own in details])
    freedom = [own.get("freedom", min(own["treated"], own["controls"]) - 1) for own in details]
    margin = error * stdtrit(freedom, (1 + level) / 2)
    unshrunk = flat.estimates - flat.shift  # which is what the standard error belongs to
    return _for_rows(tree, data, [unshrunk + margin[:, None] * [-1, 1]], unseen)


def _for_rows(model: Model, data: Data, by_node: Iterable[Floats], unseen: Unseen) -> NDArray[Any]:
    """Combine the trees' `by_node[node, :]` where each row ends."""
    x, strange = encode(model.schema, data, predictor_of(model).needed, unseen)
    each = zip(trees_of(model), by_node, strict=True)
    by_tree = (predictor_of(tree).averaged(x, own) for tree, own in each)
    return abstaining(combination_of(model).of(by_tree), unseen, strange)
