"""From data and a recipe to a tree."""

from collections.abc import Collection, Iterable
from typing import Protocol, TypeAlias, TypeVar, Unpack, overload

import numpy as np

from ftree import threads
from ftree.auto.recipe import default
from ftree.conventions import Task
from ftree.data import ColumnsOrValues, Data, Labels, Orders, Table, TableOptions, training_table
from ftree.data.dask_frames import is_dask
from ftree.data.identifiers import identifies
from ftree.data.notices import quote, warn
from ftree.forests.recipe import forest
from ftree.objectives import Objective
from ftree.objectives.recorded import objective_of
from ftree.partitioned.recipe import fit_on_dask
from ftree.prediction.commonest import noting_commonest
from ftree.prune import Training
from ftree.recipes.recipe import Recipe
from ftree.tree import Model, Tree, trees_of

__all__ = ["fit", "training"]

Fitted = TypeVar("Fitted", bound=Model, covariant=True)

_FEWEST_TO_NAME = 10  # known values; in fewer, an ordinary column may well differ in each


class Fits(Protocol[Fitted]):
    """All that `fit` asks of a recipe. It may have an `objective` too."""

    @property
    def task(self) -> Task | None: ...

    def fit(self, table: Table) -> Fitted: ...


Learner: TypeAlias = Fits[Model]


# The overloads tell a type checker that the recipe decides between a Tree and a Forest.
@overload
def fit(
    data: Data,
    target: ColumnsOrValues,
    recipe: Fits[Tree] | None = None,
    *,
    n_jobs: int | None = None,
    **options: Unpack[TableOptions],
) -> Tree: ...
@overload
def fit(
    data: Data,
    target: ColumnsOrValues,
    recipe: Fits[Fitted],
    *,
    n_jobs: int | None = None,
    **options: Unpack[TableOptions],
) -> Fitted: ...
def fit(
    data: Data,
    target: ColumnsOrValues,
    recipe: Learner | None = None,
    *,
    weights: ColumnsOrValues | None = None,
    counts: ColumnsOrValues | None = None,
    groups: ColumnsOrValues | None = None,
    nominal: Labels = (),
    ordered: Orders | None = None,
    ignore: Labels = (),
    task: Task | None = None,
    n_jobs: int | None = None,
) -> Model:
    """Grow a tree or a forest that predicts a target from the other columns of a table.

    Args:
        data: A pandas, polars or Arrow table, a dict of columns, a 2-D array, or a list of rows or
            records. It is never modified.
        target: What to predict: a column's name, several names, or a value for each row.
        recipe: How to grow it: `default()` if left out; `id3()`, `c45()`, `cart()`, `ctree()`,
            `causal_tree(...)`, `optimal(...)` or `forest()`; or a `Recipe` of your own.
        weights: How much each row matters: a column's name, or a number for each row. Weights are
            no evidence, unless they are the whole numbers of a frequency table.
        counts: How many rows each row stands for, given likewise. It is as if they were repeated.
        groups: A column's name, or a value for each row, marking rows that belong together, such as
            one patient's. Tests, intervals, samples and folds take each group as one.
        nominal: Columns to treat as unordered levels, as text, booleans and categories are anyway.
        ordered: The levels of ordered columns from low to high, by column. Ordered categories bring
            their own order.
        ignore: Columns that are not to be features.
        task: "classification" or "regression". By default the recipe decides, or else the target.
        n_jobs: The number of threads. By default large tables use every core, and -2 leaves one
            free. The result is the same for any number.

    Returns:
        A `Tree`, or a `Forest` if the recipe is `forest()`.

    Examples:
        >>> import ftree
        >>> marks = {"hours": [1, 2, 7, 9], "passed": ["no", "no", "yes", "yes"]}
        >>> tree = ftree.fit(marks, "passed")
        >>> tree.root.feature, tree.root.threshold
        ('hours', 4.5)
    """
    recipe = default() if recipe is None else check_recipe(recipe)
    options = TableOptions(
        weights=weights,
        counts=counts,
        groups=groups,
        nominal=nominal,
        ordered=ordered,
        ignore=ignore,
        task=task,
    )
    if is_dask(data) and getattr(for_one_tree(recipe), "bins", None):
        options["task"] = task or task_of(recipe)
        with threads.limit(n_jobs):
            return fit_on_dask(data, target, recipe, **options)
    table = table_for([recipe], data, target, **options)
    with threads.limit(n_jobs):
        model = noting_commonest(recipe.fit(table), table)
    _warn_of_identifiers(model, table, kept=recipe.keep if isinstance(recipe, default) else ())
    return model


def _warn_of_identifiers(model: Model, table: Table, kept: Collection[str]) -> None:
    """Say so if a model tests names, as the textbooks' recipes will, since it then holds them."""
    if not isinstance(model, Model) or not table.schema.has_levels:
        return
    for feature in model.schema.features:
        if feature.kind == "nominal" and feature.levels and feature.name not in kept:
            name, cells = quote(feature.name), table.x[:, table.schema.positions[feature.name]]
            if identifies(feature, cells) and np.isfinite(cells).sum() >= _FEWEST_TO_NAME:
                warn(
                    f"the model splits on {name}, which differs in every row: that says nothing of "
                    f"new rows, and it now holds every value; to leave it out, pass ignore=[{name}]"
                )


def training(
    data: Data, target: ColumnsOrValues, recipe: Recipe, **options: Unpack[TableOptions]
) -> Training:
    """Return the training rows in the form that a pruner takes, for pruning a fitted tree.

    Args:
        data: The table that `fit` was given.
        target: The target that `fit` was given.
        recipe: The `Recipe` that grew the tree.
        **options: Whichever of the following `fit` was given.

    Keyword Args:
        weights: How much each row matters: a column's name, or a number for each row. Weights are
            no evidence, unless they are the whole numbers of a frequency table.
        counts: How many rows each row stands for, given likewise. It is as if they were repeated.
        groups: A column's name, or a value for each row, marking rows that belong together, such as
            one patient's. Tests, intervals, samples and folds take each group as one.
        nominal: Columns to treat as unordered levels, as text, booleans and categories are anyway.
        ordered: The levels of ordered columns from low to high, by column. Ordered categories bring
            their own order.
        ignore: Columns that are not to be features.
        task: "classification" or "regression". By default the recipe decides, or else the target.
    """
    if not isinstance(recipe, Recipe):
        raise TypeError(f"recipe must be the Recipe that grew the tree, got {recipe!r}")
    return recipe.training(table_for([recipe], data, target, **options))


def table_for(
    recipes: Iterable[Learner], data: Data, target: ColumnsOrValues, **options: Unpack[TableOptions]
) -> Table:
    """Read a table with the side columns that some recipes need, for the task that all declare."""
    recipes = list(recipes)
    objectives = [objective for recipe in recipes if (objective := given_objective(recipe))]
    tasks = set(map(task_of, recipes))
    asked = options.get("task") or any(map(_asks_for_task, recipes))
    options["task"] = options.get("task") or (tasks.pop() if len(tasks) == 1 else None)
    sees_positions = any(objective.task != "classification" for objective in objectives)
    reads = [name for objective in objectives for name in objective.reads]
    regressors = [name for objective in objectives for name in objective.regressors]
    return training_table(
        data,
        target,
        reads=reads,
        regressors=regressors,
        amounts_unless_codes=sees_positions,
        task_is_implied=not asked,
        **options,
    )


def _asks_for_task(recipe: Learner) -> bool:
    member = for_one_tree(recipe)
    return isinstance(member, Recipe) and member.asks_for_task


def given_objective(recipe: Learner) -> Objective | None:
    return getattr(recipe, "objective", None)


def for_one_tree(recipe: Learner) -> Learner:
    return recipe.recipe if isinstance(recipe, forest) else recipe


def task_of(recipe: Learner) -> Task | None:
    objective = given_objective(recipe)
    return recipe.task or (objective.task if objective else None)


def check_recipe(recipe: Learner) -> Learner:
    if isinstance(recipe, type) or not (hasattr(recipe, "fit") and hasattr(recipe, "task")):
        raise TypeError(
            "recipe must be a value such as ftree.cart(), ftree.cart(criterion) or "
            f"ftree.Recipe(split=pipeline), got {recipe!r}"
        )
    return recipe


def check_recipe_for(task: Task, recipe: Learner) -> Learner:
    if (meant_for := task_of(check_recipe(recipe))) not in (None, task):
        raise ValueError(f"recipe must be one for {task}, got one for {meant_for}: {recipe!r}")
    return recipe


def objective_for(tree: Model, recipe: Learner | None) -> Objective:
    """Return the objective that a recipe brings, if any, and otherwise the tree's own."""
    trees_of(tree)
    if recipe is not None:
        recipe = for_one_tree(check_recipe_for(tree.task, recipe))
    own = recipe.own_objective(tree.task) if isinstance(recipe, Recipe) else None
    return own or objective_of(tree)
