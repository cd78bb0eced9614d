"""The recipe that `fit` uses when given none. docs/default.md gives the reasons."""

import math
from typing import Any

import attrs
import numpy as np
from attrs.validators import optional

from ftree.auto.distillation import Limits, distil
from ftree.auto.subjects import Evidence, weigh_evidence
from ftree.auto.textbook import by_the_textbook, textbook_recipe
from ftree.conventions import PrintsAsCode, Range, as_names
from ftree.data import Table
from ftree.data.evidence import FEW_ROWS
from ftree.data.identifiers import identifiers_in, warn_of_leaving_out
from ftree.data.notices import listing, warn
from ftree.display.outcomes import Outcomes
from ftree.objectives import Objective
from ftree.objectives.contract import TooFewRows
from ftree.objectives.recorded import for_forest
from ftree.prediction.resummary import resummarise
from ftree.prune.shrinkage import with_risks
from ftree.recipes import Needs, Recipe, cart
from ftree.recipes.class_weights import as_class_weights
from ftree.recipes.costs import CostsOfMisses, as_costs, with_costs
from ftree.recipes.monotonic import Directions, as_directions, made_monotonic
from ftree.search.growth import Growth
from ftree.tree import Tree
from ftree.tree.intervals import node_intervals, with_intervals_of
from ftree.tree.schema import Costs

HELD_OUT = 0.25
"""The share of the subjects that is kept for intervals, if the objective has them."""

ROWS, ROWS_FOR_A_CURVE = 10, 25
"""The fewest in a leaf, except of classes and means. An interval needs as many as a curve."""

MOST_CLASSES = 500
"""Each node of the committee holds a number for every class: 0.8 GB for these, on 10,000 rows."""


@attrs.frozen(repr=False)
class default(PrintsAsCode):
    """The recipe that `fit` uses when given none: a small tree, with nothing to tune.

    Args:
        max_depth: The most tests on a path from the root to a leaf.
        seed: Another seed gives another tree, about as good.
        max_leaves: The most leaves.
        min_leaf: The fewest rows in a leaf. For rates and effects it binds, in proportion, the rows
            that choose the splits, so a leaf may have slightly fewer.
        class_weights: A factor on the rows' weights for each class, as a dict, or "balanced".
        objective: What the nodes predict, if not the likeliest class or the mean: an `Objective`,
            such as one from `ftree.objectives`.
        costs: What it costs to miss each class, as a dict, or else `costs[true][predicted]` in the
            order of the sorted classes. Each node then predicts its cheapest label.
        monotonic: By feature, 1 if the prediction must never fall as the feature rises, or -1 if it
            must never rise. For two classes it applies to the second's probability.
        keep: Columns to use even though they look like identifiers, which are otherwise left out.
    """

    max_depth: int | None = attrs.field(default=None, validator=optional(Range(0, whole=True)))
    seed: int = attrs.field(default=0, validator=Range(0, whole=True))
    max_leaves: int | None = attrs.field(
        default=None, kw_only=True, validator=optional(Range(1, whole=True))
    )
    min_leaf: float | None = attrs.field(default=None, kw_only=True, validator=optional(Range(0)))
    class_weights: Any = attrs.field(default=None, kw_only=True, converter=as_class_weights)
    objective: Objective | None = attrs.field(default=None, kw_only=True)
    costs: Costs | CostsOfMisses | None = attrs.field(
        default=None, kw_only=True, converter=as_costs
    )
    monotonic: Directions = attrs.field(default=(), kw_only=True, converter=as_directions)
    keep: tuple[str, ...] = attrs.field(default=(), kw_only=True, converter=as_names)

    def __attrs_post_init__(self) -> None:
        self._root()  # refuses settings that do not go together

    @property
    def needs(self) -> Needs:
        return self._root().needs._replace(keep=self.keep)

    def fit(self, table: Table) -> Tree:
        if (classes := table.class_offsets[-1]) > MOST_CLASSES:
            raise ValueError(
                f"the target {listing(table.schema.targets)} has {classes:,} classes, and the "
                f"default's limit is {MOST_CLASSES}; use a recipe such as ftree.cart(), merge rare "
                'classes, or pass task="regression" if they are amounts'
            )
        growth, useful, evidence = self._prepare(table)
        objective = growth.objective
        is_usual = objective.record.gives == "targets"
        grow = self._of_targets if is_usual else self._of_estimates
        tree = grow(objective, useful, evidence)
        if tree.n_leaves == 1 and self.max_depth != 0 and self.max_leaves != 1:
            rival = "a constant" if is_usual else f"one {Outcomes(tree).noun} for all rows"
            warn(
                f"nothing was found that predicts {listing(table.schema.targets)} better than "
                f"{rival}, so the tree is a single leaf; more rows or other columns may help"
            )
        tree = made_monotonic(tree, self.monotonic, objective, useful)
        if not tree.objective.has_risks and growth.record.has_risks:
            tree = with_risks(tree, objective, useful, np.arange(len(useful)))
        return with_costs(table.tree(tree.root, tree.objective), growth.table.schema.costs)

    def _prepare(self, table: Table) -> tuple[Growth, Table, Evidence]:
        """Return the settings, the table that chooses the splits, and its independent rows."""
        useful = self._without_identifiers(table)
        growth = self._root().growth(useful)
        evidence = weigh_evidence(useful, growth.objective.reads)
        if (factors := growth.class_weights) is not None:
            weight = evidence.weight * factors[table.y[evidence.rows, 0]]
            evidence = attrs.evolve(evidence, weight=weight)
        useful = attrs.evolve(growth.table, schema=useful.schema)  # costs have no say in splits
        return growth, useful, evidence

    def _root(self) -> Recipe:
        """Return the recipe for a single leaf, which settles all that does not concern splits."""
        objective = self.objective
        if isinstance(objective, Objective):
            objective = for_forest(objective)
        leaf = cart(max_depth=0, objective=objective, class_weights=self.class_weights)
        return attrs.evolve(leaf, costs=self.costs, monotonic=self.monotonic)

    def _limits(self, table: Table, least_rows: float) -> Limits:
        return Limits(
            max_depth=math.inf if self.max_depth is None else self.max_depth,
            max_leaves=self.max_leaves or math.inf,
            min_leaf=(self.min_leaf or least_rows) * table.row_weight / table.weight.sum(),
            monotonic=self.monotonic,
        )

    def _of_targets(self, objective: Objective, table: Table, evidence: Evidence) -> Tree:
        """Grow a tree of classes or means."""
        limits = self._limits(table, 0)
        if _is_for_the_textbook(table, evidence):
            return by_the_textbook(objective, table, evidence, limits)
        if evidence.subjects == 1:
            return cart(max_depth=0, objective=objective).fit(table)
        return distil(objective, table, evidence, table, limits, np.random.default_rng(self.seed))

    def _of_estimates(self, objective: Objective, table: Table, evidence: Evidence) -> Tree:
        """Grow a tree of anything else."""
        root = cart(max_depth=0, objective=objective).fit(table)
        has_intervals = node_intervals(root) is not None
        if has_intervals or root.root.summary.details.curve:
            least: float = ROWS_FOR_A_CURVE
        else:  # a pool's neighbours make up for a leaf's own rows
            least = ROWS if objective.pooling else max(objective.min_leaf, ROWS)
        if evidence.subjects < 2 * least:
            return root
        limits, rng = self._limits(table, least), np.random.default_rng(self.seed)
        if not has_intervals:
            return distil(objective, table, evidence, table, limits, rng)
        # An interval must not come from the rows that chose the splits.
        subjects = evidence.subjects
        is_held = (rng.permutation(subjects) < HELD_OUT * subjects)[evidence.subject]
        choosing, held = evidence.take(~is_held), evidence.take(is_held)
        try:
            tree = distil(objective, table, choosing, choosing.as_table(table), limits, rng)
            tree = with_intervals_of(tree, resummarise(tree, held.as_table(table), objective))
        except TooFewRows:  # one of the parts lacks an arm
            return root
        return root if tree.n_leaves == 1 else tree

    def _without_identifiers(self, table: Table) -> Table:
        if strange := [name for name in self.keep if name not in table.schema.by_name]:
            raise ValueError(f"keep names {listing(strange)}, which is not among the features")
        regressors = self.objective.regressors if self.objective else ()
        names = identifiers_in(table, [*self.keep, *dict(self.monotonic), *regressors])
        warn_of_leaving_out(names, table, "give the default keep=[{}]")
        return table.without(names)


def textbook_case(recipe: default, table: Table) -> tuple[Recipe, Table] | None:
    """Return the C4.5 that chooses the default's splits on a table, and its rows, if one does."""
    growth, useful, evidence = recipe._prepare(table)
    if growth.objective.record.gives == "targets" and _is_for_the_textbook(useful, evidence):
        return textbook_recipe(useful, evidence, recipe._limits(useful, 0))
    return None


def _is_for_the_textbook(table: Table, evidence: Evidence) -> bool:
    return bool(table.classes) and len(evidence) < FEW_ROWS
