"""How much of a tree's work each feature does."""

import numpy as np

from ftree import criteria
from ftree.conventions import NEGLIGIBLE, Floats
from ftree.criteria import Impurity
from ftree.criteria.traits import Traits
from ftree.objectives.recorded import counts_mistakes, known_risks
from ftree.tree import FlatTree, Forest, Model, Tree, combination_of, flatten, trees_of


def importances(tree: Model, impurity: Impurity | None = None) -> dict[str, float]:
    """Return each feature's share of the fall in loss over the training rows, in column order.

    The shares add up to 1, unless no split lowers the loss: then all are 0. Surrogates earn
    nothing.

    Args:
        tree: A tree, or a forest, which has the mean of its trees' shares.
        impurity: What to measure classes by, such as `criteria.entropy` or a criterion made by
            `criteria.gain`. By default the loss is the objective's own, but Gini stands in for
            a count of wrong labels. A tree without classes ignores this.
    """
    shares = combination_of(tree).of(_shares(own, impurity) for own in trees_of(tree))
    if isinstance(tree, Forest):
        shares /= shares.sum() or 1  # a tree that lowers no loss has no shares to count
    return dict(zip(tree.schema.by_name, shares.tolist(), strict=True))


def _shares(tree: Tree, impurity: Impurity | None) -> Floats:
    flat = flatten(tree)
    size = len(tree.schema.features)
    saved = np.bincount(flat.column, falls(flat, node_losses(tree, impurity)), size)[:size]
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
