"""From data and a recipe to a tree."""

from typing import Any, Protocol

from ftree.conventions import Task
from ftree.data import Table, training_table
from ftree.data.levels import Orders
from ftree.engine import threads
from ftree.prune import Training
from ftree.recipes.automatic import default
from ftree.recipes.recipe import Recipe
from ftree.tree import Tree


class Learner(Protocol):
    """All that `fit` asks of a recipe."""

    @property
    def task(self) -> Task | None: ...

    def fit(self, table: Table) -> Tree: ...


def fit(
    data: Any,
    target: Any,
    recipe: Learner | None = None,
    *,
    weights: Any = None,
    nominal: Any = (),
    ordered: Orders | None = None,
    ignore: Any = (),
    task: Task | None = None,
    n_jobs: int | None = None,
) -> Tree:
    """Grow a tree that predicts `target`: a column's name, several names, or the values.

    `data` is a pandas, polars or Arrow table, a dict of columns, a 2-D array, or a list of rows
    or records. A weight counts as so many copies of its row. Text, booleans and categories are
    nominal, and so are the columns named in `nominal`. `ordered` gives the levels of ordered
    columns from low to high, which ordered categories bring themselves. Large tables use every
    core unless `n_jobs` says otherwise; the tree is the same either way.

    >>> import ftree
    >>> tree = ftree.fit({"hours": [1, 2, 7, 9], "passed": ["no", "no", "yes", "yes"]}, "passed")
    >>> tree.root.feature, tree.root.threshold
    ('hours', 4.5)
    """
    recipe = default() if recipe is None else check_recipe(recipe)
    options = {"weights": weights, "nominal": nominal, "ordered": ordered, "ignore": ignore}
    table = training_table(data, target, task=task or recipe.task, **options)
    with threads.limit(n_jobs):
        return recipe.fit(table)


def training(data: Any, target: Any, recipe: Recipe, **options: Any) -> Training:
    """Return the training rows for pruning a fitted tree. The arguments are those of `fit`."""
    if not isinstance(recipe, Recipe):
        raise TypeError(f"recipe must be the Recipe that grew the tree, got {recipe!r}")
    options["task"] = options.get("task") or recipe.task
    return recipe.training(training_table(data, target, **options))


def check_recipe(recipe: Learner) -> Learner:
    if isinstance(recipe, type) or not (hasattr(recipe, "fit") and hasattr(recipe, "task")):
        raise TypeError(
            "recipe must be a value such as ftree.cart(), ftree.cart(criterion) or "
            f"ftree.Recipe(split=pipeline), got {recipe!r}"
        )
    return recipe


def check_recipe_for(task: Task, recipe: Learner) -> Learner:
    if check_recipe(recipe).task not in (None, task):
        raise ValueError(f"recipe must be one for {task}, got one for {recipe.task}: {recipe!r}")
    return recipe
