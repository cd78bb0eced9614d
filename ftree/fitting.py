"""From data and a recipe to a tree."""

from collections.abc import Iterable
from typing import Unpack, overload

import attrs

from ftree import threads
from ftree.auto.recipe import default
from ftree.conventions import Ints, Task
from ftree.data import ColumnsOrValues, Data, Labels, Orders, Table, TableOptions, training_table
from ftree.data.dask_frames import is_dask
from ftree.data.evidence import listed
from ftree.data.identifiers import warn_if_split_on
from ftree.grow.frontier import weight_of_rows
from ftree.objectives.usual import BY_TASK
from ftree.partitioned.recipe import fit_on_dask
from ftree.prediction.commonest import noting_commonest
from ftree.prune import Training
from ftree.recipes import Learner, Recipe
from ftree.recipes.class_weights import apply_class_weights
from ftree.recipes.learner import Fitted, check_one_tree, needs_of
from ftree.tree import Model, Tree

__all__ = ["fit", "training"]


# The overloads tell a type checker that the recipe decides between a Tree and a Forest.
@overload
def fit(
    data: Data,
    target: ColumnsOrValues,
    recipe: Learner[Tree] | None = None,
    *,
    n_jobs: int | None = None,
    **options: Unpack[TableOptions],
) -> Tree: ...
@overload
def fit(
    data: Data,
    target: ColumnsOrValues,
    recipe: Learner[Fitted],
    *,
    n_jobs: int | None = None,
    **options: Unpack[TableOptions],
) -> Fitted: ...
def fit(
    data: Data,
    target: ColumnsOrValues,
    recipe: Learner[Model] | None = None,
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

    A column is no feature if the target or the weights are its values, or a series of its name that
    recodes it one to one. Unnamed numbers need 20 rows to be matched, as fewer could agree by
    chance. In a dict or records, integers or booleans that equal the target stay, with a warning,
    since experiments add such columns on purpose.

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
    recipe = default() if recipe is None else recipe
    needs = needs_of(recipe)
    options = TableOptions(
        weights=weights,
        counts=counts,
        groups=groups,
        nominal=nominal,
        ordered=ordered,
        ignore=ignore,
        task=task,
    )
    if needs.binned and is_dask(data):
        options["task"] = task or needs.task
        with threads.limit(n_jobs):
            return fit_on_dask(data, target, recipe, **options)
    table = table_for([recipe], data, target, **options)
    with threads.limit(n_jobs):
        model = noting_commonest(recipe.fit(table), table)
    warn_if_split_on(model, table, needs.keep)
    return model


def training(
    data: Data, target: ColumnsOrValues, recipe: Learner[Tree], **options: Unpack[TableOptions]
) -> Training:
    """Return the training rows in the form that a pruner takes, for pruning a fitted tree.

    Args:
        data: The table that `fit` was given.
        target: The target that `fit` was given.
        recipe: The recipe that grew the tree.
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
    check_one_tree(recipe, "a pruner takes one tree")
    table = table_for([recipe], data, target, **options)
    return recipe.training(table) if isinstance(recipe, Recipe) else _by_refitting(recipe, table)


def _by_refitting(recipe: Learner[Tree], table: Table) -> Training:
    """Return the training rows of a learner with no pipeline, which regrows by fitting again."""
    needs = needs_of(recipe)
    weighted, factors = apply_class_weights(table, needs.class_weights)
    objective = needs.own_objectives.get(table.task, BY_TASK[table.task])
    weighted = objective.prepare(weighted)

    def regrow(rows: Ints) -> Tree:
        weight = weight_of_rows(table, rows)
        return recipe.fit(attrs.evolve(table, weight=weight).take(weight > 0))

    return Training(
        weighted,
        regrow,
        objective,
        objective.record_for(weighted),
        part=lambda rows: _by_refitting(recipe, table.take(rows)),
        class_weights=factors,
        listing=None if table.counts is None else lambda: _by_refitting(recipe, listed(table)),
    )


def table_for(
    recipes: Iterable[Learner[Model]],
    data: Data,
    target: ColumnsOrValues,
    **options: Unpack[TableOptions],
) -> Table:
    """Read a table with the side columns that some recipes need, for the task that all declare."""
    needs = [needs_of(recipe) for recipe in recipes]
    objectives = [each.objective for each in needs if each.objective]
    tasks = {each.task for each in needs}
    asked = options.get("task") or any(each.task and not each.task_is_implied for each in needs)
    options["task"] = options.get("task") or (tasks.pop() if len(tasks) == 1 else None)
    return training_table(
        data,
        target,
        reads=[name for objective in objectives for name in objective.reads],
        regressors=[name for objective in objectives for name in objective.regressors],
        amounts_unless_codes=any(objective.task != "classification" for objective in objectives),
        task_is_implied=not asked,
        **options,
    )
