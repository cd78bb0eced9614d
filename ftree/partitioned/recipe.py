"""Following a recipe with `bins` on a Dask frame, whose rows stay where they are."""

from typing import Any, get_args

import attrs

from ftree.conventions import Task
from ftree.criteria import by_rows
from ftree.criteria.contract import for_task
from ftree.criteria.traits import Traits
from ftree.data import Labels, Orders
from ftree.grow import grow
from ftree.partitioned import growing
from ftree.partitioned.checksums import Checked
from ftree.partitioned.frontier import cannot_run
from ftree.partitioned.labelled import with_roles
from ftree.partitioned.sums import BinnedTable, with_bins
from ftree.partitioned.survey import survey
from ftree.prediction.commonest import with_long_lists
from ftree.prune.contract import run_pruner
from ftree.recipes.aims import criteria_in
from ftree.recipes.plan import obstacles_on_dask
from ftree.recipes.recipe import Recipe
from ftree.tree import Tree


def fit_on_dask(
    data: Any,
    target: Any,
    recipe: object,
    *,
    weights: Any,
    counts: Any,
    groups: Any,
    nominal: Labels,
    ordered: Orders | None,
    ignore: Labels,
    task: Task | None,
) -> Tree:
    """Grow a tree, reading the frame three times: for its levels, for its bins, and to bin it."""
    if not isinstance(recipe, Recipe):
        raise cannot_run("a forest", "fit one tree")
    if groups is not None:
        raise cannot_run("groups=", "name that column in ignore=")
    _refuse_what_needs_rows(recipe)
    assert recipe.bins is not None
    source, roles = with_roles(data, target, weights, counts)
    whole, partitions = survey(source, roles, nominal, ordered, ignore, task)
    rows = Checked(partitions.map(whole.encode), whole.witness())
    growth = attrs.evolve(recipe, bins=None).growth(whole.digest)
    growth = with_bins(growth, recipe.bins, rows)
    growing.nodes_at_once(growth)  # which refuses histograms that are too large
    table = BinnedTable.of(rows, growth)
    (tree,) = grow(growing.root_of(growth, table), recipe.split, choose=growing.choose)
    tree = tree if recipe.prune is None else run_pruner(recipe.prune, tree, None)
    return table.noting_commonest(tree, growth) if with_long_lists(tree) else tree


def _refuse_what_needs_rows(recipe: Recipe) -> None:
    for obstacle in obstacles_on_dask(recipe):
        if obstacle == recipe.missing:
            raise cannot_run(f"missing={recipe.missing!r}", "pass missing='best_side'")
        if obstacle == "an objective of rows":
            raise cannot_run(f"the objective {recipe.objective}", "predict classes or means")
        raise cannot_run(f"{obstacle}=", "leave it out")
    if getattr(recipe.prune, "needs_rows", False):
        raise cannot_run(
            recipe.prune, "use cost_complexity, to_size or error_based(subtree_raising=False)"
        )
    for criterion in filter(_needs_rows, criteria_in(recipe.split)):
        raise cannot_run(criterion, "use a criterion of class counts or of moments")


def _needs_rows(criterion: Any) -> bool:
    """Tell whether a criterion, for either task, reads more than class counts or moments."""
    for task in get_args(Task):
        traits = Traits.of(for_task(criterion, task))
        own_sums = traits.statistics not in ("recipe", "target")
        if own_sums or traits.leaf or traits.loss or isinstance(for_task(criterion, task), by_rows):
            return True
    return False
