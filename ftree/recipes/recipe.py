"""The recipe for a greedy tree."""

from functools import cached_property
from typing import Any, NamedTuple, get_args

import attrs
import numpy as np
from attrs.validators import optional

from ftree.conventions import (
    Floats,
    Ints,
    PrintsAsCode,
    Range,
    Task,
    check_choice,
    check_function,
    name_of,
)
from ftree.criteria import Criterion
from ftree.data import RowFunction, Table
from ftree.data.evidence import listed
from ftree.data.table import MOST_BINS
from ftree.data.tasks import sole_classes
from ftree.grow import root_frontier
from ftree.objectives import Objective
from ftree.prune import Pruner, Training
from ftree.prune.contract import run_pruner
from ftree.recipes import plan
from ftree.recipes.aims import Aim, criteria_in, settle
from ftree.recipes.class_weights import apply_class_weights, as_class_weights
from ftree.recipes.costs import CostsOfMisses, as_costs, cost_matrix
from ftree.recipes.learner import Needs
from ftree.recipes.monotonic import Directions, as_directions, directions_in, made_monotonic
from ftree.search.growth import Draws, Growth, Policy
from ftree.split import Stage
from ftree.split.pipelines import check_stage
from ftree.tree import Tree
from ftree.tree.schema import Costs


class Preset(NamedTuple):
    """What a preset settled when it was called, which outlasts any wrapping of its stages.

    Its `criterion` may bring leaves and a loss. If it `implies_task`, the caller asked for none.
    It `assumes_gini` for `min_impurity` if the criterion showed no impurity of its own.
    """

    criterion: Criterion
    implies_task: bool
    assumes_gini: bool


@attrs.frozen(repr=False)
class Recipe(PrintsAsCode):
    """How to grow a greedy tree. `id3`, `c45` and `cart` each return one.

    Args:
        split: The stage that chooses each node's split, usually a `split.pipeline`.
        missing: What a split does with a row that lacks the value. "best_side" sends it to the side
            that scores better, "fractional" shares it among the branches, and "surrogate" follows a
            similar test on another column.
        prune: A pruner from `ftree.prune`, or None to keep the whole tree.
        objective: What the nodes predict, if not the likeliest class or the mean: an `Objective`,
            such as one from `ftree.objectives`.
        task: "classification" or "regression". By default the criterion, the objective or the
            target decides.
        max_leaves: The most leaves. The tree then grows best first: the next split is the one whose
            score times its node's weight is highest.
        monotonic: By feature, 1 if the prediction must never fall as the feature rises, or -1 if it
            must never rise. For two classes it applies to the second's probability.
        bins: Allow only thresholds at the edges of so many bins a column, fixed once for the whole
            table. A Dask frame is then fitted where it lies, and never collected.
        statistics: A function from a node's `Rows` to `[row, statistic]`. The criterion sees the
            weighted sums of these in place of the target's.
        leaf: A function from a node's `Rows` to the label or number that it predicts.
        class_weights: A factor on the rows' weights for each class, as a dict, or "balanced".
        costs: What it costs to miss each class, as a dict, or else `costs[true][predicted]` in the
            order of the sorted classes. Each node then predicts its cheapest label.
    """

    split: Stage
    missing: Policy = "fractional"
    prune: Pruner | None = attrs.field(default=None, validator=optional(check_function))
    task: Task | None = None
    statistics: RowFunction | None = attrs.field(default=None, validator=optional(check_function))
    leaf: RowFunction | None = attrs.field(default=None, validator=optional(check_function))
    class_weights: Any = attrs.field(default=None, converter=as_class_weights)
    costs: Costs | CostsOfMisses | None = attrs.field(default=None, converter=as_costs)
    objective: Objective | None = attrs.field(default=None, kw_only=True)
    max_leaves: int | None = attrs.field(
        default=None, kw_only=True, validator=optional(Range(1, whole=True))
    )
    monotonic: Directions = attrs.field(default=(), kw_only=True, converter=as_directions)
    bins: int | None = attrs.field(
        default=None, kw_only=True, validator=optional(Range(2, MOST_BINS, whole=True))
    )
    _preset: Preset | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        check_stage("Recipe: split", self.split)
        check_choice("missing", self.missing, get_args(Policy))
        check_choice("task", self.task, (None, *get_args(Task)))
        if self.objective is not None:
            _check_objective(self, self.objective)

    def fit(self, table: Table, draws: Draws | None = None) -> Tree:
        """Grow and prune a tree. A forest gives each of its own the `draws`."""
        growth = self.growth(table, draws)
        if self.prune is None:
            tree = plan.grower(self, growth)(None)
        else:
            training = self._training(table, growth)
            tree = run_pruner(self.prune, training.regrow(np.arange(len(table))), training)
        return made_monotonic(tree, self.monotonic, growth.objective, growth.table)

    @cached_property
    def needs(self) -> Needs:
        """What `fit` must know to read a table for it."""
        return Needs(
            task=self.task or (self.objective.task if self.objective else None),
            task_is_implied=self.task is None or bool(self._preset and self._preset.implies_task),
            objective=self.objective,
            own_objectives={t: aim.objective for t, aim in self._aims.items() if not aim.is_usual},
            class_weights=self.class_weights,
            binned=self.bins is not None,
        )

    @cached_property
    def _aims(self) -> dict[Task, Aim]:
        """Its objective for each task, as only the table may tell which that is."""
        used = criteria_in(self.split) + ([self._preset.criterion] if self._preset else [])
        criteria = {id(criterion): criterion for criterion in used}.values()
        return {
            task: settle(task, self.objective, criteria, self.leaf, self.statistics)
            for task in get_args(Task)
        }

    def growth(self, table: Table, draws: Draws | None = None) -> Growth:
        """Return what growing needs: the table with class weights and costs, and the objective."""
        objective, _, weighed = self._aims[table.task]
        if objective.task not in (None, table.task):
            raise ValueError(
                f"{objective} is for {objective.task}, but the task is {table.task}; "
                f"choose another, or pass task={objective.task!r}"
            )
        table, factors = self.weighted(table.with_bins(self.bins))
        table = objective.prepare(table)
        return Growth(
            table=table,
            missing=self.missing,
            objective=objective,
            record=objective.record_for(table),
            class_weights=factors,
            max_leaves=self.max_leaves,
            draws=draws,
            bins=None if self.bins is None else table.bins[self.bins],
            directions=directions_in(table, objective, self.monotonic),
            weighed=weighed,
            assumes_gini=bool(self._preset and self._preset.assumes_gini),
        )

    def weighted(self, table: Table) -> tuple[Table, Floats | None]:
        """Return the table with costs and class weights applied, and the latter by class."""
        if self.costs is not None:
            costs = cost_matrix(self.costs, sole_classes(table, "costs need", "leave them out"))
            table = attrs.evolve(table, schema=attrs.evolve(table.schema, costs=costs))
        return apply_class_weights(table, self.class_weights)

    def training(self, table: Table) -> Training:
        """Return what a pruner needs."""
        return self._training(table, self.growth(table))

    def _training(self, table: Table, growth: Growth) -> Training:
        grow = plan.grower(self, growth)
        table = attrs.evolve(table, carried=growth.table.carried)  # a part keeps the nuisance

        def regrow(rows: Ints) -> Tree:
            return made_monotonic(grow(rows), self.monotonic, growth.objective, growth.table, rows)

        def of_other(rows: Table) -> Training:
            binned = attrs.evolve(rows, bins=growth.table.bins)
            return self._training(binned, self.growth(binned, growth.draws))

        # In a forest the counts are draws of one row, which folds must not part.
        can_be_listed = table.counts is not None and growth.draws is None
        return Training(
            growth.table,
            regrow,
            growth.objective,
            growth.record,
            part=lambda rows: of_other(table.take(rows)),
            class_weights=growth.class_weights,
            is_monotonic=bool(self.monotonic),
            merging=lambda: root_frontier(growth).slots,
            listing=(lambda: of_other(listed(table))) if can_be_listed else None,
        )


def _check_objective(recipe: Recipe, objective: object) -> None:
    if not isinstance(objective, Objective):
        raise TypeError(
            "objective must be an ftree.Objective, or what a function of ftree.objectives returns, "
            f"got {name_of(objective)}"
        )
    if recipe.costs is not None and objective.record.gives != "targets":
        raise ValueError(
            f"costs choose a label, which {objective} does not give; put them in its loss"
        )
