"""How much each feature adds to each row's answer."""

from typing import Any

import numpy as np

from ftree import threads
from ftree.conventions import Floats, read_only
from ftree.data import Data, Unseen, encode
from ftree.data.notices import listing
from ftree.inspection import shapley
from ftree.prediction import predictor_of
from ftree.prediction.functions import abstaining
from ftree.tree import Answer, Model, Tree, flatten, mean_of, trees_of
from ftree.tree.forest import Mean


def shap_values(
    model: Model, data: Data, *, unseen: Unseen = "missing", n_jobs: int | None = None
) -> Floats | Any:
    """Return what each feature adds to each row's answer, by exact path-dependent TreeSHAP.

    A row's values and `shap_base(model)` add up to what `predict_proba` gives it, or for numbers
    to what `predict` does. They are the Shapley values of this game: at a split on a known
    feature the row goes where `predict` sends it, and at any other it is shared out as the training
    rows were. So what the route for missing values does is credited to the split's own feature,
    and surrogates earn nothing. On a model from `from_sklearn`, the values equal those of
    `shap.TreeExplainer` with no background data.

    Args:
        model: A tree, or a forest that does not pool. Lines in leaves and a `Linear` are refused.
        data: The rows to explain, in any form that `predict` takes.
        unseen: What a level never seen in training does. It counts as "missing", with a warning;
            or it is an "error"; or with "abstain" its row's values are None.
        n_jobs: How many threads to use. By default there is one for each core.

    Returns:
        `[row, feature]` for a number, with the features in the order of `model.schema.features`.
        Classes, the entries of a vector or several numeric targets are a third axis. Several
        targets with classes give a tuple, with a `[row, feature, class]` for each.

    >>> import ftree
    >>> flats = {"rooms": [1, 1, 3, 3], "lift": ["no", "yes"] * 2, "rent": [500, 600, 900, 1000]}
    >>> tree = ftree.fit(flats, "rent", ftree.cart(), task="regression")
    >>> ftree.shap_base(tree), ftree.shap_values(tree, {"rooms": [3], "lift": ["no"]}).round()
    (750.0, array([[200., -50.]]))
    """
    games = [tree.derived(_game_of) for tree in _explainable(model)]
    x, strange = encode(model.schema, data, predictor_of(model).needed, unseen)
    values = np.zeros((len(x), len(model.schema.features), model.answer.width))
    with threads.limit(n_jobs):
        shapley.add_values(games, x, values)
    values = _mean(model).of_total(values)
    return _as_predicted(model.answer, abstaining(values, unseen, strange))


def shap_base(model: Model) -> float | Floats | Any:
    """Return the answer when no feature is known, from which `shap_values` start.

    It is the mean of the leaves' estimates, weighted by their training rows.

    Args:
        model: A tree, or a forest that does not pool. Lines in leaves and a `Linear` are refused.

    Returns:
        What `predict_proba` gives for one row, or for numbers what `predict` does: a number, an
        array, or for several targets with classes a tuple of arrays.
    """
    base = _mean(model).of(tree.derived(_mean_of_leaves) for tree in _explainable(model))
    shaped = _as_predicted(model.answer, base)
    return float(shaped) if model.answer.is_bare and not model.classes else shaped


def _mean(model: Model) -> Mean:
    return mean_of(model, "SHAP", "use importances(forest, data=...) and partial_dependence")


def _explainable(model: Model) -> tuple[Tree, ...]:
    trees = trees_of(model)
    _mean(model)  # which refuses a forest that pools
    if regressors := model.answer.regressors:
        raise ValueError(
            f"SHAP values need leaves that hold constants, got lines in {listing(regressors)}; "
            "read a row's line with explain, or fit without objectives.linear"
        )
    for flat in map(flatten, trees):
        if linear := next(iter(flat.linears.values()), None):
            raise ValueError(
                f"SHAP values need splits on single columns, got one on {linear!r}; "
                "use importances(model, data=...) or explain"
            )
    return trees


def _mean_of_leaves(tree: Tree) -> Floats:
    """This is not the root's own estimate if the leaves hold medians, or have been shrunk."""
    flat = flatten(tree)
    reach = np.ones(len(flat))
    for nodes in flat.by_depth():
        reach[nodes] = reach[flat.parent[nodes]] * flat.shares[nodes]
    root = flat.estimates[0]
    leaves = flat.width == 0
    return read_only(root + reach[leaves] @ (flat.estimates[leaves] - root))


def _game_of(tree: Tree) -> shapley.Game:
    flat = flatten(tree)
    depth = sum(1 for _ in flat.by_depth())
    # From the root, a large constant in a number costs no digits. From 0, absent classes no time.
    origin = np.zeros(tree.answer.width) if tree.classes else flat.estimates[0].copy()
    return shapley.Game(
        **predictor_of(tree).layout._asdict(),
        shares=flat.shares,
        estimates=read_only(np.ascontiguousarray(flat.estimates)),
        origin=read_only(origin),
        depth=depth,
        features=min(depth, len(flat.needed)),
    )


def _as_predicted(answer: Answer, entries: Floats) -> Any:
    """Give the last axis the form that it has in `predict_proba`, or else in `predict`."""
    if answer.classes:
        return answer.pack(answer.split(entries))
    return entries[..., 0] if answer.is_bare else entries
