"""The recipe that `fit` uses when given none. docs/default.md gives the reasons."""

import math
from typing import Any

import attrs
import numpy as np
from attrs.validators import optional

from ftree import prune
from ftree.auto.distillation import Limits, distil
from ftree.auto.subjects import Evidence, weigh_evidence
from ftree.conventions import PrintsAsCode, Range, as_names
from ftree.data import Table
from ftree.data.evidence import FEW_ROWS
from ftree.data.identifiers import identifiers_in, warn_of_leaving_out
from ftree.data.notices import listing, warn
from ftree.objectives.usual import BY_TASK
from ftree.prediction.resummary import resummarise
from ftree.recipes.class_weights import apply_class_weights, as_class_weights
from ftree.recipes.learner import Needs
from ftree.recipes.presets import c45, cart
from ftree.tree import Tree

MOST_CLASSES = 500
"""Each node of the committee holds a number for every class: 0.8 GB for these, on 10,000 rows."""


@attrs.frozen(repr=False)
class default(PrintsAsCode):
    """The recipe that `fit` uses when given none: a small tree, with nothing to tune.

    Args:
        max_depth: The most tests on a path from the root to a leaf.
        seed: Another seed gives another tree, about as good.
        max_leaves: The most leaves.
        min_leaf: The fewest rows in a leaf.
        class_weights: A factor on the rows' weights for each class, as a dict, or "balanced".
        keep: Columns to use even though they look like identifiers, which are otherwise left out.
    """

    max_depth: int | None = attrs.field(default=None, validator=optional(Range(0, whole=True)))
    seed: int = attrs.field(default=0, validator=Range(0, whole=True))
    max_leaves: int | None = attrs.field(
        default=None, kw_only=True, validator=optional(Range(1, whole=True))
    )
    min_leaf: float | None = attrs.field(default=None, kw_only=True, validator=optional(Range(0)))
    class_weights: Any = attrs.field(default=None, kw_only=True, converter=as_class_weights)
    keep: tuple[str, ...] = attrs.field(default=(), kw_only=True, converter=as_names)

    @property
    def needs(self) -> Needs:
        return Needs(class_weights=self.class_weights, keep=self.keep)

    def fit(self, table: Table) -> Tree:
        if (classes := table.class_offsets[-1]) > MOST_CLASSES:
            raise ValueError(
                f"the target {listing(table.schema.targets)} has {classes:,} classes, and the "
                f"default's limit is {MOST_CLASSES}; use a recipe such as ftree.cart(), merge rare "
                'classes, or pass task="regression" if they are amounts'
            )
        useful = self._without_identifiers(table)
        evidence = weigh_evidence(useful)
        useful, factors = apply_class_weights(useful, self.class_weights)
        if factors is not None:
            weight = evidence.weight * factors[table.y[evidence.rows, 0]]
            evidence = attrs.evolve(evidence, weight=weight)
        limits = Limits(
            max_depth=math.inf if self.max_depth is None else self.max_depth,
            max_leaves=self.max_leaves or math.inf,
            min_leaf=(self.min_leaf or 0) * useful.row_weight,
        )
        if table.classes and len(evidence) < FEW_ROWS:
            tree = self._by_the_textbook(useful, evidence, limits)
        elif evidence.subjects == 1:
            tree = cart(max_depth=0).fit(useful)
        else:
            tree = distil(useful, evidence, limits, np.random.default_rng(self.seed))
        if tree.n_leaves == 1 and limits.max_depth > 0 and limits.max_leaves > 1:
            warn(
                f"nothing was found that predicts {listing(table.schema.targets)} better than a "
                "constant, so the tree is a single leaf; more rows or other columns may help"
            )
        return table.tree(tree.root, tree.objective)

    def _without_identifiers(self, table: Table) -> Table:
        if strange := [name for name in self.keep if name not in table.schema.by_name]:
            raise ValueError(f"keep names {listing(strange)}, which is not among the features")
        names = identifiers_in(table, self.keep)
        warn_of_leaving_out(names, table, "give the default keep=[{}]")
        return table.without(names)

    def _by_the_textbook(self, table: Table, evidence: Evidence, limits: Limits) -> Tree:
        """Return C4.5's tree, for a table with too few rows to hold any out."""
        row = table.weight.sum() / len(evidence)
        listed = attrs.evolve(table.take(evidence.rows), weight=evidence.weight, counts=None)
        tree = c45(max_depth=self.max_depth, min_leaf=max(2, limits.min_leaf / row)).fit(listed)
        tree = resummarise(tree, table, BY_TASK[table.task])
        if self.max_leaves:
            tree = prune.to_size(self.max_leaves)(tree)
        return prune.shrink(4 * row / table.row_weight)(tree)
