"""The causal tree of Athey and Imbens (2016)."""

import attrs

from ftree import split
from ftree.families.effects import effect, effect_gain
from ftree.prune import Pruner, Training, cost_complexity, cross_validated, honest
from ftree.recipes.presets import cart
from ftree.recipes.recipe import Recipe
from ftree.search.growth import Policy
from ftree.split.limits import min_rows
from ftree.tree import Label, Tree


def root_unless_beaten(tree: Tree, training: Training | None = None) -> Tree:
    """Keep the subtree that cross-validates best, if it beats the root by a standard error."""
    *_, root = steps = cross_validated().table(tree, training)
    best = min(reversed(steps), key=lambda step: step.error)
    chosen = best if best.error + best.standard_error < root.error else root
    return cost_complexity(chosen.cp)(tree)


def causal_tree(
    treatment: str,
    propensity: str | float | None = None,
    *,
    treated: Label | None = None,
    min_arm: float = 20,
    min_leaf: float | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    missing: Policy = "best_side",
    prune: Pruner | None = root_unless_beaten,
    seed: int = 0,
) -> Recipe:
    """The recipe for a tree of what a treatment adds to the target (Athey and Imbens, 2016).

    The tree is grown and pruned on half of the rows, and its effects are estimated on the other
    half. That keeps the intervals of `predict_interval` valid. A leaf with fewer than two treated
    rows or controls in that half answers as its parent does.

    Args:
        treatment: The name of a column that says which rows were treated.
        propensity: The chance of being treated, if it is known: a number, or a column's name.
            Otherwise a forest estimates it from the features, as one does each row's outcome.
        treated: The level of that column that means treated, unless that is 1, True or "yes".
        min_arm: The fewest treated rows, and the fewest controls, in a leaf of the first half.
        min_leaf: The fewest rows in a leaf of the first half. It is at least twice `min_arm`.
        max_depth: The most tests on a path from the root to a leaf.
        max_leaves: The most leaves.
        missing: What a split does with a row that lacks the value. "best_side" sends it to the side
            that scores better, "fractional" shares it among the branches, and "surrogate" follows a
            similar test on another column.
        prune: The pruner for the first half, or None. The default keeps the subtree that
            cross-validates best, but only if it beats the root by a standard error.
        seed: Decides which rows fall in which half.
    """
    recipe = cart(
        effect_gain(min_arm),
        objective=effect(treatment, propensity, treated=treated, adjusted=True),
        max_depth=max_depth,
        min_leaf=0,
        max_leaves=max_leaves,
        missing=missing,
        prune=honest(prune, seed),
    )
    least = min_rows(max(2 * min_arm, min_leaf or 0))
    return attrs.evolve(recipe, split=split.pipeline(least, recipe.split))
