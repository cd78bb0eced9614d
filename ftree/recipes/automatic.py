"""The recipe that `fit` uses when given none. docs/default.md gives the reasons."""

from typing import ClassVar

import attrs
import numpy as np
from attrs.validators import optional

from ftree import prune, split
from ftree.conventions import PrintsAsCode, Range
from ftree.criteria import information_gain
from ftree.data import Table
from ftree.recipes.distillation import centre_thresholds, distil
from ftree.recipes.presets import c45, cart
from ftree.recipes.recipe import Recipe
from ftree.tree import Tree, preorder

FEW_ROWS = 50
MANY_ROWS = 10_000
MANY_COLUMNS_OR_CLASSES = 100


@attrs.frozen(repr=False)
class default(PrintsAsCode):
    """A small, accurate tree with nothing to tune."""

    task: ClassVar[None] = None

    max_depth: int | None = attrs.field(default=None, validator=optional(Range(0, whole=True)))
    seed: int = attrs.field(default=0, validator=Range(0, whole=True))

    def fit(self, table: Table) -> Tree:
        if table.task == "regression":
            return self._regression(table)
        rows = table.weight.sum()
        if rows < FEW_ROWS:
            return c45(max_depth=self.max_depth).fit(table)
        depth = [] if self.max_depth is None else [split.max_depth(self.max_depth)]
        limits = split.pipeline(*depth)
        training = _penalised_entropy(limits).training(table)
        greedy = training.regrow(np.arange(len(table)))
        widest = max(table.x.shape[1], len(table.classes[0]))
        if rows > MANY_ROWS or widest > MANY_COLUMNS_OR_CLASSES or len(table.classes) > 1:
            return prune.error_based(0.04, subtree_raising=False)(greedy)
        greedy = prune.error_based()(greedy, training)
        if not any(node.summary.risk for node in preorder(greedy.root) if not node.children):
            return greedy  # there is no noise for a committee to average out
        distilled = distil(table, greedy, limits, self.seed)
        return centre_thresholds(prune.error_based()(distilled, training))

    def _regression(self, table: Table) -> Tree:
        """Cross-validate CART's pruning, with and without a floor on the size of a leaf."""
        large = len(table) > 5 * MANY_ROWS
        pruner, options = prune.cross_validated(3 if large else None, self.seed), []
        for min_leaf in (7,) if large else (None, 7):
            training = cart(max_depth=self.max_depth, min_leaf=min_leaf).training(table)
            tree = training.regrow(np.arange(len(table)))
            options += [(step, tree) for step in pruner.table(tree, training)]
        step, tree = min(options, key=lambda option: (option[0].error, option[0].leaves))
        return prune.cost_complexity(step.cp)(tree)


def _penalised_entropy(limits: split.Stage) -> Recipe:
    """CART's binary splits, with each column charged for its freedom of choice as in C4.5."""
    stages = split.pipeline(
        limits,
        split.min_leaf(2),
        split.min_cut_share(0.1, 25),
        split.thresholds(information_gain),
        split.subsets(information_gain),
        split.score(information_gain),
        split.threshold_penalty(),
        split.subset_penalty(),
        split.best(),
    )
    return Recipe(stages, "best_side")
