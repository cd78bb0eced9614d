"""A tree or a forest that scikit-learn grew, as a value."""

from typing import Any

import numpy as np
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from ftree.conventions import Floats
from ftree.data.frames import numbered
from ftree.objectives.losses import Mistakes
from ftree.objectives.totals import Totals
from ftree.objectives.usual import BY_LOSS
from ftree.sklearn.inputs import target_names
from ftree.tree import (
    Answer,
    Feature,
    Forest,
    Leaf,
    Node,
    Schema,
    Summary,
    SummaryArrays,
    ThresholdSplit,
    Tree,
    Values,
)
from ftree.tree.model import USUAL
from ftree.tree.schema import plain

_RECORDS = {
    "absolute_error": BY_LOSS["absolute_error"].record,
    "poisson": BY_LOSS["poisson_deviance"].record,
}
_TREES = (DecisionTreeClassifier, DecisionTreeRegressor)
_FORESTS = (
    RandomForestClassifier,
    RandomForestRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
)


def from_sklearn(model: Any) -> Any:
    """Return a `Tree` or a `Forest` that predicts as a fitted scikit-learn model does.

    scikit-learn rounds its input to float32, so each threshold moves to the last float64 that
    would still go left. A regression's `risk` is the loss under the model's own criterion.

    Args:
        model: A fitted decision tree, extra tree, random forest or forest of extra trees, for
            classes or for numbers.
    """
    if not isinstance(model, _TREES + _FORESTS):
        raise TypeError(
            "model must be one of scikit-learn's decision trees, random forests or extra trees, "
            f"got {type(model).__name__}; of ftree's own estimators read .tree_ or .forest_"
        )
    check_is_fitted(model)
    # A forest's members know the columns and the classes only by their positions.
    names = list(map(str, getattr(model, "feature_names_in_", numbered(model.n_features_in_))))
    schema = Schema(map(Feature, names), target_names(None, model.n_outputs_, names))
    classes = getattr(model, "classes_", ())
    if isinstance(model, _TREES):
        return _tree(model, schema, classes)
    return Forest([_tree(member, schema, classes) for member in model.estimators_])


def _tree(model: Any, schema: Schema, classes: Any) -> Tree:
    if np.any(getattr(model, "is_categorical_", False)):
        raise ValueError("from_sklearn reads thresholds only, got a model with categorical splits")
    arrays = model.tree_
    several = model.n_outputs_ > 1
    record = _RECORDS.get(model.criterion, USUAL)
    answer = Answer.of(schema, plain(classes if several or not len(classes) else [classes]), record)
    summaries = _summaries(arrays, answer, scale=2 if model.criterion == "poisson" else 1)
    # Before version 1.9, "is missing" may have a threshold of NaN. No number is at most that, so
    # the numbers go right; in ftree they go left of infinity.
    mirrored = np.isnan(arrays.threshold)
    thresholds = _before_rounding(np.where(mirrored, np.inf, arrays.threshold))
    lefts = np.where(mirrored, arrays.children_right, arrays.children_left)
    rights = np.where(mirrored, arrays.children_left, arrays.children_right)
    missing_go_left = arrays.missing_go_to_left.astype(bool) ^ mirrored
    columns = arrays.feature
    built: dict[int, Node] = {}
    for i in reversed(range(arrays.node_count)):  # a child's number is above its parent's
        if lefts[i] < 0:
            built[i] = Leaf(summaries[i])
        else:
            built[i] = ThresholdSplit(
                feature=schema.features[columns[i]].name,
                threshold=thresholds[i],
                left=built.pop(lefts[i]),
                right=built.pop(rights[i]),
                summary=summaries[i],
                missing=0 if missing_go_left[i] else 1,
            )
    return Tree(built[0], classes, schema, objective=record)


def _before_rounding(thresholds: Floats) -> Floats:
    """Return the highest `x` for which `float32(x) <= threshold`."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        halfway = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        rounds_up = halfway.astype(np.float32) > thresholds
    return np.where(rounds_up, np.nextafter(halfway, -np.inf), halfway)


def _summaries(arrays: Any, answer: Answer, scale: float) -> list[Summary]:
    weight = arrays.weighted_n_node_samples
    if not answer.classes:
        risk = arrays.impurity.clip(0) * weight * len(answer.parts) * scale
        return answer.summaries(
            SummaryArrays(weight, arrays.value[:, :, 0], np.empty((len(weight), 0)), risk)
        )
    shares = [arrays.value[:, target, : part.width] for target, part in enumerate(answer.classes)]
    counts = np.hstack(shares) * weight[:, None]
    # Only the shares are stored, so whole counts come back with rounding error.
    counts = np.where(np.abs(counts - counts.round()) <= 1e-15 * counts, counts.round(), counts)
    choices = np.column_stack([own.argmax(1) for own in shares])
    none = np.empty((len(weight), 0))
    risk = Mistakes().of_totals(
        Totals(weight, counts, none, none), Values(answer, choices, np.hstack(shares))
    )
    return answer.summaries(SummaryArrays(weight, choices, counts, risk))
