"""Choosing the splits on some rows, and estimating on the others."""

from typing import ClassVar

import attrs
import numpy as np
from attrs.validators import optional

from ftree.conventions import PrintsAsCode, Range, check_function
from ftree.data.folds import make_folds, most_folds
from ftree.prediction.resummary import resummarise
from ftree.prune.contract import Pruner, Training, refuse_if_shrunk, required_to_regrow, run_pruner
from ftree.tree import Tree


@attrs.frozen(repr=False)
class honest(PrintsAsCode):
    """Grow the tree again on a random half of the rows, and summarise it from the other half.

    The estimates then owe nothing to the luck that chose the splits (Athey and Imbens, 2016). It
    needs the training rows, and keeps each of `fit`'s `groups` in one half. A tree with no split
    owes nothing to luck, and is summarised from all the rows.

    Args:
        pruner: Prunes the new tree, and sees only the first half.
        seed: Decides which rows fall in which half.
    """

    pruner: Pruner | None = attrs.field(default=None, validator=optional(check_function))
    seed: int = attrs.field(default=0, validator=Range(0, whole=True))
    needs_rows: ClassVar[bool] = True

    def __call__(self, tree: Tree, training: Training | None = None) -> Tree:
        training = required_to_regrow(self, tree, training)
        if most_folds(training.table) < 2:
            return tree
        choosing, estimating = make_folds(training.table, 2, self.seed)[0]
        half = training.part(choosing)
        tree = half.regrow(np.arange(len(choosing)))
        if self.pruner is not None:
            tree = run_pruner(self.pruner, tree, half)
            refuse_if_shrunk(self, tree, half)
        rows = training if tree.n_leaves == 1 else training.part(estimating)
        return resummarise(tree, rows.table, training.objective)
