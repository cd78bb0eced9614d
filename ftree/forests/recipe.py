"""Forests of any learner of one tree (Breiman, 2001)."""

from functools import cached_property
from numbers import Integral
from typing import Any

import attrs

from ftree.conventions import PrintsAsCode, Range
from ftree.data import Table
from ftree.data.identifiers import identifiers_in, warn_of_leaving_out
from ftree.forests.bagging import bagging_of
from ftree.forests.growing import Columns, estimated_honestly, grow_trees
from ftree.forests.leaf_size import TRIAL_TREES, with_best_leaves
from ftree.forests.many_levels import guarded
from ftree.forests.pooling import SUITED_COLUMNS, Pooler
from ftree.forests.sampling import Sample, Sampler, twins_in
from ftree.objectives import Objective
from ftree.objectives.pooling import Pooling
from ftree.objectives.recorded import for_forest
from ftree.prune import honest
from ftree.recipes import Learner, Needs, Recipe, cart
from ftree.recipes.learner import check_one_tree, needs_of
from ftree.recipes.presets import without_rows_needed
from ftree.split.narrowing import check_sample_size, count_or_share
from ftree.tree import Forest, Tree, flatten

_CART = cart()
_HONEST_SHARE = 0.5


def _member(recipe: Learner[Tree] | None) -> Learner[Tree]:
    if recipe is None:
        return _CART
    if isinstance(recipe, int):
        raise TypeError(
            f"a forest's recipe is that of each tree, such as ftree.cart(), got {recipe}; "
            "give the number of trees as trees="
        )
    check_one_tree(recipe, "a forest is made of single trees")
    return recipe


def _check_rows(_: object, __: object, rows: Any) -> None:
    if isinstance(rows, Integral):
        Range(1, whole=True).check("forest: rows", rows)
    elif rows is not None:
        Range(0, 1, open_low=True).check("forest: rows, unless a count,", rows)


@attrs.frozen(repr=False)
class forest(PrintsAsCode):
    """The recipe for a random forest (Breiman, 2001): many trees, each on a sample of the rows.

    Like the default, it leaves out columns that only name the rows.

    Args:
        recipe: How to grow each tree: `cart()` by default, or any other recipe for one tree.
        trees: How many trees to grow.
        objective: What to predict, such as `objectives.quantiles([0.05, 0.95])`, in place of a
            `recipe`. The trees, the samples and the size of the leaves are then chosen to suit it.
        columns: How many columns are drawn at each node for it to choose from: a count, a share
            such as 1/3, "sqrt" or "log2" of their number, or None for all. `default()` and
            `optimal()` choose a whole tree at once. For them a count or a share is drawn once for
            each tree, and "sqrt" and "log2", which are rules for nodes, leave them all. By default
            it is "sqrt", or with `objective` a half.
        rows: How many rows each tree draws, without replacement: a count or a share. With None it
            draws a bootstrap sample, or for effects half of the rows.
        seed: Decides which rows and columns are drawn.
    """

    recipe: Learner[Tree] = attrs.field(default=_CART, converter=_member)
    trees: int = attrs.field(default=100, validator=Range(1, whole=True))
    objective: Objective | None = attrs.field(default=None, kw_only=True)
    columns: Columns = attrs.field(kw_only=True, eq=count_or_share)
    rows: int | float | None = attrs.field(
        default=None, kw_only=True, eq=count_or_share, validator=_check_rows
    )
    seed: int = attrs.field(default=0, kw_only=True, validator=Range(0, whole=True))

    def __attrs_post_init__(self) -> None:
        if self.columns is not None:
            check_sample_size("forest: columns", self.columns)
        if self.objective is not None:
            if self.recipe != _CART:
                raise ValueError(
                    "a forest takes a recipe or an objective, not both; give the objective to the "
                    "recipe, as in ftree.forest(ftree.cart(objective=...))"
                )
            cart(objective=self.objective)  # refuses what is no objective

    @columns.default
    def _usual_columns(self) -> Columns:
        return "sqrt" if self.objective is None else SUITED_COLUMNS

    @cached_property
    def member(self) -> Learner[Tree]:
        """The recipe of one tree, with the objective as a forest pursues it."""
        recipe = self.recipe if self.objective is None else cart(objective=self.objective)
        if isinstance(recipe, Recipe) and recipe.objective:
            # A pool makes up for small leaves, but a pruner may shrink them, and then they average.
            pruner = recipe.prune.pruner if isinstance(recipe.prune, honest) else recipe.prune
            will_pool = recipe.objective.pooling and pruner is None
            stages = without_rows_needed(recipe.split) if will_pool else recipe.split
            return attrs.evolve(recipe, split=stages, objective=for_forest(recipe.objective))
        return recipe

    @property
    def needs(self) -> Needs:
        return needs_of(self.member)._replace(one_tree=False)

    def fit(self, table: Table) -> Forest:
        if identifiers := identifiers_in(table, self.needs.keep):
            warn_of_leaving_out(identifiers, table, "rename it")
            table = attrs.evolve(table, never_split=table.never_split | identifiers)
        return self.grow(table)

    def grow(self, table: Table) -> Forest:
        """Fit it on all of a table's features."""
        recipe = self.member
        if not isinstance(recipe, Recipe):
            return self._of_learner(recipe, table)
        if self.objective is None:
            return self._of_recipe(recipe, table)
        growth = recipe.growth(table)
        if pooling := growth.objective.pooling:
            sampler = _sampler_for_tuning(table, growth.objective)
            samples = self._samples(table, sampler, pooling)
            pooler = Pooler(growth.table, samples, sampler, pooling, growth.record)
            return pooler.trimmed(pooler.forest(pooler.grow_on_guides(self.columns)))
        trial = attrs.evolve(self, trees=min(self.trees, TRIAL_TREES))
        table = growth.table
        recipe = with_best_leaves(growth.objective, table, lambda one: trial._of_recipe(one, table))
        return self._of_recipe(recipe, table)

    def _of_learner(self, learner: Learner[Tree], table: Table) -> Forest:
        """Average the trees of a learner that has no stages."""
        if objective := needs_of(learner).own_objectives.get(table.task):
            table = objective.prepare(table)  # so that all the trees have the same constants
        sampler = Sampler(table)
        samples = self._samples(table, sampler, None)
        trees = grow_trees(learner, table, self.columns, samples, sampler.order)
        return Forest(trees, bagging=bagging_of(Forest(trees), table, samples))

    def _of_recipe(self, recipe: Recipe, table: Table) -> Forest:
        """Grow the recipe's own trees. They pool if its objective does, unless they are shrunk."""
        objective = needs_of(recipe).own_objectives.get(table.task)
        pooling = objective.pooling if objective else None
        if objective and pooling:
            table = objective.prepare(table)
        recipe, has_halves = _without_halving(recipe, pooling)
        is_tuned = pooling or self.objective
        sampler = (
            _sampler_for_tuning(table, objective) if objective and is_tuned else Sampler(table)
        )
        samples = self._samples(table, sampler, pooling, has_halves)
        member = guarded(recipe, table, samples[0])
        trees = grow_trees(member, table, self.columns, samples, sampler.order)
        if has_halves:
            trees = estimated_honestly(trees, recipe.growth(table), samples)
        if pooling and not any(flatten(tree).shift.any() for tree in trees):
            return Pooler(table, samples, sampler, pooling, trees[0].objective).forest(trees)
        weighted, _ = recipe.weighted(table)
        return Forest(trees, bagging=bagging_of(Forest(trees), weighted, samples))

    def _samples(
        self, table: Table, sampler: Sampler, pooling: Pooling | None, has_halves: bool = False
    ) -> list[Sample]:
        share = self.rows
        must_be_honest = pooling is not None and pooling.is_honest
        if isinstance(share, Integral):
            rows = len(table) if table.counts is None else int(table.counts.sum())
            if share > rows:
                raise ValueError(
                    f"forest: rows must be at most the table's {rows:,}, got {share:,}"
                )
            share = share / rows
        elif share is None and must_be_honest:
            share = _HONEST_SHARE
        is_honest = has_halves or must_be_honest
        return [sampler.sample((self.seed, i), share, is_honest) for i in range(self.trees)]


def _sampler_for_tuning(table: Table, objective: Objective) -> Sampler:
    """Keep a row's copies together, as what is chosen out of bag must serve new rows."""
    return Sampler(table, twins_in(table, [table.side[name] for name in objective.reads]))


def _without_halving(recipe: Recipe, pooling: Pooling | None) -> tuple[Recipe, bool]:
    """Take over from `prune.honest`, as halves drawn beforehand let the trees grow together."""
    halving = recipe.prune  # a monotonic tree must be made so after it, and is left alone
    if isinstance(halving, honest) and not recipe.monotonic and (pooling or not halving.pruner):
        return attrs.evolve(recipe, prune=halving.pruner), True
    return recipe, False
