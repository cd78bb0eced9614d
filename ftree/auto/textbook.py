"""The default for classes in a table with too few rows to hold any out."""

import attrs
import numpy as np

from ftree import prune
from ftree.auto.distillation import Limits
from ftree.auto.subjects import Evidence
from ftree.conventions import Floats
from ftree.data import Table
from ftree.objectives import Objective
from ftree.prediction.resummary import resummarise
from ftree.prune.shrinkage import shrunk_estimates, with_estimates
from ftree.recipes import Recipe, c45
from ftree.tree import Tree, flatten

_STRENGTH = 4  # of the shrinkage, in rows
_IMPLAUSIBLE = 0.02
_LEAD = 0.01  # that a leaf's label keeps over the other classes


def textbook_recipe(table: Table, evidence: Evidence, limits: Limits) -> tuple[Recipe, Table]:
    """Return C4.5 under the default's limits, and the rows to give it."""
    least = max(2, limits.min_leaf * len(evidence))
    depth = None if limits.max_depth == np.inf else int(limits.max_depth)
    recipe = c45(max_depth=depth, min_leaf=least, monotonic=dict(limits.monotonic))
    return recipe, attrs.evolve(evidence.as_table(table), groups=None)


def by_the_textbook(objective: Objective, table: Table, evidence: Evidence, limits: Limits) -> Tree:
    """Return C4.5's tree, with probabilities that allow for its being luck."""
    recipe, listed = textbook_recipe(table, evidence, limits)
    tree = recipe.fit(listed)
    if limits.max_leaves < np.inf:
        tree = prune.to_size(int(limits.max_leaves))(tree)
    chance = _chance_of_being_real(tree)
    if chance < _IMPLAUSIBLE and flatten(tree).risk[flatten(tree).width == 0].any():
        tree = prune.to_size(1)(tree)
    tree = resummarise(tree, table, objective)
    flat = flatten(tree)
    strength = _STRENGTH * table.weight.sum() / len(evidence)
    shrunk = shrunk_estimates(flat.estimates, flat.parent, flat.weight, strength)
    each = (_doubted(own, chance) for own in tree.answer.split(shrunk))
    return with_estimates(tree, np.hstack(list(each)))


def _chance_of_being_real(tree: Tree) -> float:
    """Weigh the tree against a single leaf by Bayes' rule, with Jeffreys' prior in each leaf.

    The tree shares its prior with all those that could have had other columns and thresholds.
    """
    from scipy.special import expit, gammaln

    flat = flatten(tree)
    fit = np.zeros(len(flat))  # the logarithm of the chance of each node's labels
    for counts in tree.answer.split(flat.counts):
        prior = counts.shape[1] / 2
        fit += (gammaln(counts + 0.5) - gammaln(0.5)).sum(1)
        fit -= gammaln(counts.sum(1) + prior) - gammaln(prior)
    cuts = np.where(np.isnan(flat.threshold), 1, np.maximum(flat.weight - 1, 1))
    choices = np.log(len(tree.schema.features) * cuts[flat.width > 0]).sum()
    return float(expit(fit[flat.width == 0].sum() - choices - fit[0]))


def _doubted(shares: Floats, chance: float) -> Floats:
    """Pull `[node, class]` towards the root's, but never so far that another class leads."""
    label = shares.argmax(1)[:, None]
    lead = np.take_along_axis(shares, label, 1) - shares
    lead_at_root = shares[0][label] - shares[0]
    is_at_stake = (lead_at_root < _LEAD) & (lead > lead_at_root)
    needed = np.divide(
        _LEAD - lead_at_root, lead - lead_at_root, np.zeros(lead.shape), where=is_at_stake
    )
    kept = needed.max(1, keepdims=True).clip(chance, 1)
    return np.asarray(shares[0] + kept * (shares - shares[0]))
