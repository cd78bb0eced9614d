"""Edits that need data. Each returns a new tree that shares every subtree it left alone."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import attrs
import numpy as np

from ftree.data import Table, labelled_table
from ftree.data.levels import Orders
from ftree.data.notices import listing
from ftree.engine.members import Members
from ftree.recipes.automatic import default
from ftree.recipes.fitting import Learner, check_recipe_for
from ftree.recipes.recipe import Recipe
from ftree.routing import ROOT, plan_of, resummarise, send
from ftree.tree import Tree
from ftree.tree.edit import node_at, replace_at
from ftree.tree.model import check_tree


def regrow(
    tree: Tree,
    path: Sequence[int],
    data: Any,
    target: Any = None,
    recipe: Learner | None = None,
    *,
    weights: Any = None,
    ordered: Orders | None = None,
) -> Tree:
    """Replace the node at a path with a tree grown on the rows of `data` that reach it.

    The arguments are those of `fit`, with the tree's own target by default. The recipe takes the
    node for its root, so `max_depth` counts from there.
    """
    node_at(tree, path)
    recipe = default() if recipe is None else check_recipe_for(tree.task, recipe)
    table = _table(tree, data, target, weights, for_growing=True, ordered=ordered)
    for feature in table.schema.features:
        if feature.kind == "ordered" and not feature.levels:
            raise ValueError(
                f"the tree does not test {feature.name!r}, and so does not hold its order; "
                f"pass ordered={{{feature.name!r}: [...]}} as to fit"
            )
    _refuse_new_classes(tree, table, "first refit the tree on this data, or leave those rows out")
    if isinstance(recipe, Recipe):  # classes are balanced over all the rows, not just the node's
        table, recipe = recipe.training(table).table, attrs.evolve(recipe, class_weights=None)
    widened = attrs.evolve(tree, schema=attrs.evolve(tree.schema, features=table.schema.features))
    return replace_at(tree, path, recipe.fit(_rows_at(widened, path, table)))


def refit(
    tree: Tree, data: Any, target: Any = None, recipe: Learner | None = None, *, weights: Any = None
) -> Tree:
    """Keep a tree's tests, and work out every summary from other rows: honest leaves.

    A node that no row reaches predicts as its parent does. A tree does not record its recipe, so
    pass one whose `leaf` function or `class_weights` should apply again.
    """
    check_tree(tree)
    recipe = None if recipe is None else check_recipe_for(tree.task, recipe)
    leaf = getattr(recipe, "leaf", None)
    table = _table(tree, data, target, weights, for_growing=leaf is not None)
    if tree.schema.costs:
        _refuse_new_classes(tree, table, "its costs do not cover that, so leave those rows out")
    if table.classes != tree.classes_by_target:
        table = _with_sorted_classes(table)
    if isinstance(recipe, Recipe):
        table = recipe.training(table).table
    if table.schema.features != tree.schema.features:
        tree = attrs.evolve(tree, schema=attrs.evolve(tree.schema, features=table.schema.features))
    return resummarise(tree, table, leaf)


def _table(
    tree: Tree,
    data: Any,
    target: Any,
    weights: Any,
    *,
    for_growing: bool,
    ordered: Orders | None = None,
) -> Table:
    if hasattr(type(target), "fit"):
        raise TypeError("target must be a name or values, got a recipe; pass it as recipe=...")
    return labelled_table(
        tree, data, target, weights=weights, for_growing=for_growing, ordered=ordered
    )


def _refuse_new_classes(tree: Tree, table: Table, remedy: str) -> None:
    for known, found in zip(tree.classes_by_target, table.classes, strict=True):
        if new := found[len(known) :]:
            raise ValueError(
                f"the tree's classes are {listing(known)}, but the data also has {listing(new)}; "
                f"{remedy}"
            )


def _with_sorted_classes(table: Table) -> Table:
    y, classes = table.y.copy(), tuple(tuple(sorted(labels)) for labels in table.classes)
    for target, (old, new) in enumerate(zip(table.classes, classes, strict=True)):
        position = {label: i for i, label in enumerate(new)}
        y[:, target] = np.array([position[label] for label in old])[y[:, target]]
    return attrs.evolve(table, classes=classes, y=y)


def _rows_at(tree: Tree, path: Sequence[int], table: Table) -> Table:
    """Return the rows that reach a node, each with the part of its weight that does."""
    plan, node = plan_of(tree), 0
    for step in path:
        node = plan.eldest[node] + step
    levels = send(plan.layout, table.x, Members.everyone(table.weight), ROOT, plan.shares)
    nodes, members = next(islice(levels, len(path), None))
    begin, end = members.starts[node - nodes[0] :][:2]
    if begin == end:
        raise ValueError(
            "no row of the data reaches the node at that path, so nothing can grow there; "
            "give rows that do, or regrow one of its ancestors"
        )
    return attrs.evolve(table.take(members.rows[begin:end]), weight=members.weight[begin:end])
