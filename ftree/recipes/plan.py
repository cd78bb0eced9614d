"""The one place that chooses a route to a tree. All routes give the same tree.

The stages, run on one tree's rows, are the definition. Each other route lists what it accepts, so
a new field of `Recipe` or `Growth` takes the stages until it is added to a list.
"""

import logging
from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

import attrs
import numpy as np

from ftree.conventions import Ints
from ftree.grow import grow, root_frontier
from ftree.grow.cart_kernel.fusion import Fused, fuse
from ftree.grow.frontier import shared_columns, weight_of_rows
from ftree.objectives.summaries import closed_form
from ftree.search.growth import Growth
from ftree.tree import Tree

if TYPE_CHECKING:
    from ftree.recipes.recipe import Recipe

Grower: TypeAlias = Callable[[Ints | None], Tree]
"""Grows an unpruned tree on the rows at some positions, or with None on all."""

_log = logging.getLogger("ftree")


class Route(Enum):
    STAGES = "the stages, a tree at a time"
    CART_KERNEL = "the CART kernel"
    MANY_ROOTS = "the stages, on many roots at once"
    DASK = "the stages, on a Dask frame's histograms"


# A name is a field that is not at its default. A phrase is a fact that `_asked_of` adds.
_BY_ALL = {
    *("split", "missing", "task", "objective", "class_weights", "bins", "_preset"),
    *("table", "record", "weighed", "assumes_gini"),
}
ACCEPTS = {
    Route.CART_KERNEL: _BY_ALL | {"prune", "draws"},
    Route.MANY_ROOTS: _BY_ALL
    | {"costs", "draws", "leaf", "statistics"}
    | {"fractional", "surrogate", "an objective of rows", "several targets", "unsplit columns"},
    Route.DASK: _BY_ALL | {"prune", "costs", "max_leaves"},
}


def grower(recipe: "Recipe", growth: Growth) -> Grower:
    """Return how to grow a tree: by the CART kernel, or else by the stages."""
    table = growth.table
    obstacles = _obstacles(Route.CART_KERNEL, recipe, growth)
    kernel = None if obstacles else fuse(growth, recipe.split)
    if kernel:
        _report(Route.CART_KERNEL)
    else:
        _report(Route.STAGES, Route.CART_KERNEL, obstacles or ["this pipeline on these columns"])
    columns = cache(lambda: shared_columns(growth))  # however many samples are grown

    def grow_on(rows: Ints | None) -> Tree:
        if kernel:
            weight = table.weight if rows is None else weight_of_rows(table, rows)
            return kernel.grow(weight, growth.draws.seed if growth.draws else 0)
        shared = None if rows is None else columns()
        # The root has no name here, so that its sorted columns are freed once it has been split.
        (tree,) = grow(root_frontier(growth, shared, rows), recipe.split)
        return tree

    return grow_on


def kernel_for_forest(recipe: "Recipe", growth: Growth) -> Fused | None:
    """Return the CART kernel, if it can make a forest's finished trees."""
    if recipe.prune is not None or _obstacles(Route.CART_KERNEL, recipe, growth):
        return None
    if kernel := fuse(growth, recipe.split):
        _report(Route.CART_KERNEL)
    return kernel


def grows_together(recipe: "Recipe", growth: Growth) -> bool:
    """Tell whether a forest's trees can be one frontier, or must be fitted one by one."""
    obstacles = _obstacles(Route.MANY_ROOTS, recipe, growth)
    if growth.missing == "fractional" and not np.isfinite(growth.table.x).all():
        obstacles.append("rows in several branches")
    if obstacles:
        _report(Route.STAGES, Route.MANY_ROOTS, obstacles)
    else:
        _report(Route.MANY_ROOTS)
    return not obstacles


def obstacles_on_dask(recipe: "Recipe") -> list[str]:
    """Return what a Dask frame's histograms cannot serve. There is no route to fall back on."""
    obstacles = _obstacles(Route.DASK, recipe)
    if not obstacles:
        _report(Route.DASK)
    return obstacles


def _obstacles(route: Route, recipe: "Recipe", growth: Growth | None = None) -> list[str]:
    return [asked for asked in _asked_of(recipe, growth) if asked not in ACCEPTS[route]]


def _asked_of(recipe: "Recipe", growth: Growth | None) -> list[str]:
    """Return all that a route would have to honour."""
    asked = _fields_set(recipe)
    if recipe.missing != "best_side":
        asked.append(recipe.missing)
    objective = growth.objective if growth else recipe.objective
    if objective and (objective.statistics or not closed_form(objective)):
        asked.append("an objective of rows")
    if growth:
        asked += _fields_set(growth)
        if growth.table.y.shape[1] > 1:
            asked.append("several targets")
        if growth.table.never_split:
            asked.append("unsplit columns")
        if growth.table.schema.costs is not None:
            asked.append("costs")
    return asked


def _fields_set(value: Any) -> list[str]:
    return [
        field.name
        for field in attrs.fields(type(value))
        if field.init and getattr(value, field.name) is not field.default
    ]


def _report(route: Route, passed_over: Route | None = None, obstacles: object = None) -> None:
    if passed_over is None:
        _log.debug("route: %s", route.value)
    else:
        _log.debug("route: %s; %s does not take %s", route.value, passed_over.value, obstacles)
