"""The recipe for a greedy tree."""

import math
from collections.abc import Mapping
from functools import cache
from numbers import Real
from typing import Any

import attrs
import numpy as np
from attrs.validators import optional

from ftree.conventions import (
    Floats,
    Ints,
    PrintsAsCode,
    Task,
    check_choice,
    check_function,
    name_of,
)
from ftree.data import Table
from ftree.engine.sorting import presort
from ftree.grow import grow, root_level
from ftree.prune import Pruner, Training
from ftree.split import Stage
from ftree.split.level import Policy, Problem
from ftree.split.pipelines import check_stage
from ftree.summaries import RowFunction
from ftree.tree import Tree
from ftree.tree.model import trusted_tree
from ftree.tree.schema import check_costs, plain


def _pairs(weights: Any) -> Any:
    """Hold a mapping as pairs, so that a recipe hashes."""
    return plain(list(weights.items())) if isinstance(weights, Mapping) else plain(weights)


@attrs.frozen(repr=False)
class Recipe(PrintsAsCode):
    """How to grow a tree: a pipeline, a policy for missing values, and a pruner.

    `statistics(rows)` returns the `[row, statistic]` vectors whose weighted sums the criteria
    see, and `leaf(rows)` a node's value; each is called once a node. `class_weights` maps classes
    to factors on their rows' weights, or is "balanced". `costs[true][predicted]` is in the order
    of the sorted classes.
    """

    split: Stage
    missing: Policy = "fractional"
    prune: Pruner | None = attrs.field(default=None, validator=optional(check_function))
    task: Task | None = None
    statistics: RowFunction | None = attrs.field(default=None, validator=optional(check_function))
    leaf: RowFunction | None = attrs.field(default=None, validator=optional(check_function))
    class_weights: Any = attrs.field(default=None, converter=_pairs)
    costs: Any = attrs.field(default=None, converter=plain)

    def __attrs_post_init__(self) -> None:
        check_stage("Recipe: split", self.split)
        check_choice("missing", self.missing, ("fractional", "surrogate", "best_side"))
        check_choice("task", self.task, (None, "classification", "regression"))
        if self.class_weights not in (None, "balanced"):
            _check_class_weights(self.class_weights)

    def fit(self, table: Table) -> Tree:
        """Grow and prune a tree."""
        if self.prune is None:  # then nothing need keep the sorted columns
            return grow(root_level(self.problem(table)), self.split)
        training = self.training(table)
        pruned = self.prune(training.regrow(np.arange(len(table))), training)
        if not isinstance(pruned, Tree):
            raise TypeError(
                f"the pruner {name_of(self.prune)} must return a Tree, got {type(pruned).__name__}"
            )
        return trusted_tree(pruned.root, pruned.classes, pruned.schema)

    def training(self, table: Table) -> Training:
        """Return what a pruner needs. However often it regrows, the columns are sorted once."""
        problem = self.problem(table)
        columns = cache(lambda: presort(table.x))

        def regrow(rows: Ints) -> Tree:
            return grow(root_level(problem, columns(), rows), self.split)

        return Training(problem.table, regrow, self.leaf, problem.class_weights)

    def problem(self, table: Table) -> Problem:
        """Return what growing needs: the table, with class weights and costs applied."""
        if self.costs is not None or self.class_weights is not None:
            if len(table.classes) != 1:
                got = f"{len(table.classes)} targets" if table.classes else "a regression"
                raise ValueError(
                    f"class_weights and costs need one target with classes, got {got}; "
                    "pass weights= to fit instead"
                )
            if self.costs is not None:
                check_costs(self.costs, table.classes[0])
                table = attrs.evolve(table, schema=attrs.evolve(table.schema, costs=self.costs))
        if (factors := self._class_factors(table)) is not None:
            table = attrs.evolve(table, weight=table.weight * factors[table.y[:, 0]])
        return Problem(table, self.missing, self.statistics, self.leaf, factors)

    def _class_factors(self, table: Table) -> Floats | None:
        if self.class_weights is None:
            return None
        classes = table.classes[0]
        totals = np.bincount(table.y[:, 0], table.weight, len(classes))
        if self.class_weights == "balanced":
            return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, 1))
        given = dict(self.class_weights)
        if strange := [label for label in given if label not in classes]:
            raise ValueError(f"class_weights names {strange[0]!r}, but the classes are {classes}")
        factors = np.array([given.get(label, 1) for label in classes], np.float64)
        # As with rows' own weights, small factors must not trip the size limits.
        return np.asarray(factors / min(1, float(factors @ totals / totals.sum())))


def _check_class_weights(pairs: Any) -> None:
    if not isinstance(pairs, tuple) or not all(isinstance(p, tuple) and len(p) == 2 for p in pairs):
        raise ValueError(f"class_weights must be 'balanced' or a dict by class, got {pairs!r}")
    for label, factor in pairs:
        if not isinstance(factor, Real) or not 0 < float(factor) < math.inf:
            raise ValueError(
                f"class_weights must be finite numbers above 0, got {factor!r} for {label!r}"
            )
