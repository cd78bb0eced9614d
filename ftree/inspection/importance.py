"""How much of a tree's work each feature does."""

import numpy as np

from ftree import criteria
from ftree.arrays import sums_by
from ftree.conventions import NEGLIGIBLE, Floats, Range
from ftree.criteria import Impurity
from ftree.criteria.traits import Traits
from ftree.data import ColumnsOrValues, Data
from ftree.inspection.evaluation import read_rows
from ftree.inspection.permutation import rises_in_loss
from ftree.objectives.recorded import counts_mistakes, known_risks
from ftree.recipes.learner import Learner, objective_for
from ftree.tree import FlatTree, Forest, Model, Tree, flatten, trees_of


def importances(
    tree: Model,
    impurity: Impurity | None = None,
    *,
    data: Data | None = None,
    target: ColumnsOrValues | None = None,
    recipe: Learner[Model] | None = None,
    weights: ColumnsOrValues | None = None,
    counts: ColumnsOrValues | None = None,
    seed: int = 0,
) -> dict[str, float]:
    """Return how much each feature matters, in column order.

    With `data`, it is the rise in the mean loss when that column is shuffled, in units of the
    loss, which for classes is Brier's. A forest's own training rows are judged out of bag. A column
    that the model never reads gets 0, and one that is no help may get a little less. A table of
    under 10,000 rows is shuffled several times.

    Without `data`, it is the feature's share of the fall in loss over the training rows. The shares
    add up to 1, unless no split lowers the loss: then all are 0. Surrogates earn nothing, and a
    forest has the mean of its trees' shares. The columns of a `Linear` share its fall evenly, since
    a tree does not hold how widely each varies; pass `data` to tell them apart.

    Args:
        tree: A `Tree` or a `Forest`.
        impurity: Without `data`, what to measure classes by, such as `criteria.entropy` or a
            criterion made by `criteria.gain`. By default the loss is the objective's own, but Gini
            stands in for a count of wrong labels. A tree without classes ignores this.
        data: Rows whose targets are known, in any form that `fit` takes.
        target: The true answers, as in `evaluate`. By default they are in `data`.
        recipe: The recipe that grew the model. It is needed only for an objective of your own.
        weights: A column's name, or a weight for each row.
        counts: How many rows each row stands for, given likewise.
        seed: Decides the shuffles.
    """
    if impurity is not None and (data is not None or not callable(impurity)):
        raise TypeError(
            "importances takes either an impurity, such as criteria.entropy, or rows to shuffle; "
            "pass those alone, as data="
        )
    if data is not None:
        Range(0, whole=True).check("importances: seed", seed)
        objective = objective_for(tree, recipe)
        table = read_rows(tree, objective, recipe, data, target, weights=weights, counts=counts)
        rises = rises_in_loss(tree, objective, table, seed)
        return dict(zip(tree.schema.by_name, rises.tolist(), strict=True))
    if any(given is not None for given in (target, recipe, weights, counts)):
        raise TypeError("target, recipe, weights and counts describe rows; pass those as data=")
    shares = np.mean([_shares(own, impurity) for own in trees_of(tree)], 0)
    if isinstance(tree, Forest):
        shares /= shares.sum() or 1  # a tree that lowers no loss has no shares to count
    return dict(zip(tree.schema.by_name, shares.tolist(), strict=True))


def _shares(tree: Tree, impurity: Impurity | None) -> Floats:
    flat = flatten(tree)
    size = len(tree.schema.features)
    splits, columns = flat.reads()
    parts = falls(flat, node_losses(tree, impurity))[splits] / np.bincount(splits)[splits]
    saved = sums_by(columns, parts, size)
    return np.asarray(saved / (sum(saved.tolist()) or 1))


def node_losses(tree: Tree, impurity: Impurity | None) -> Floats:
    """Return each node's risk, or its impurity times its weight, added over targets."""
    if impurity is None and counts_mistakes(tree):
        impurity = criteria.gini
    if impurity is None or not tree.answer.classes:
        return known_risks(tree)
    gain = criteria.gain(Traits.of(impurity).impurity or impurity)
    targets = [(counts, counts.sum(1)) for counts in tree.answer.split(flatten(tree).counts)]
    return np.asarray(sum(weight * gain.of(counts, weight) for counts, weight in targets))


def falls(flat: FlatTree, losses: Floats) -> Floats:
    """Return the loss that each node's own split saves; 0 at a leaf."""
    saved = losses - np.bincount(flat.parent[1:], losses[1:], len(losses))
    return np.where((flat.width > 0) & (saved > NEGLIGIBLE * np.abs(losses)), saved, 0.0)
