"""Edits that need data."""

from collections.abc import Sequence
from itertools import islice

import attrs
import numpy as np

from ftree import prune
from ftree.auto import default
from ftree.conventions import Task
from ftree.data import ColumnsOrValues, Data, Members, Orders, Rows, Table
from ftree.data.arguments import RowOptions
from ftree.editing.grafting import replace_at
from ftree.forests import forest
from ftree.objectives import Objective
from ftree.objectives.recorded import for_forest
from ftree.objectives.usual import BY_TASK
from ftree.prediction import predictor_of
from ftree.prediction.commonest import noting_commonest
from ftree.prediction.held_out import read_labelled, refuse_new_classes
from ftree.prediction.resummary import resummarise
from ftree.recipes import Learner, Recipe, cart
from ftree.recipes.class_weights import apply_class_weights
from ftree.recipes.learner import check_one_tree, needs_of, objective_for
from ftree.recipes.monotonic import Directions, made_monotonic
from ftree.tree import Model, Tree, node_at
from ftree.tree.details import NO_DETAILS
from ftree.tree.forest import check_tree


def regrow(
    tree: Tree,
    path: Sequence[int],
    data: Data,
    target: ColumnsOrValues | None = None,
    recipe: Learner[Tree] | None = None,
    *,
    weights: ColumnsOrValues | None = None,
    counts: ColumnsOrValues | None = None,
    groups: ColumnsOrValues | None = None,
    ordered: Orders | None = None,
) -> Tree:
    """Return the tree with the node at a path grown again, on the rows of `data` that reach it.

    New intervals hold their level only if these rows had no say in the splits above the node.

    Args:
        tree: The tree to edit. It is not changed.
        path: The child positions that lead from the root to the node, as `walk` lists them.
        data: Labelled rows, with every feature of the tree's schema. They may hold new levels, but
            not new classes.
        target: A column's name, several names, or the values. By default it is the tree's own.
        recipe: How to grow the subtree. It takes the node for its root, so `max_depth` counts from
            there. With no objective of its own it gets the tree's. By default it is `default()`,
            or `cart` with cross-validated pruning for medians and for effects not adjusted.
        weights: How much each row matters, as in `fit`.
        counts: How many rows each row stands for, as in `fit`.
        groups: The rows that belong together, as in `fit`. A tree of effects that was fitted with
            groups needs them, for its intervals.
        ordered: The levels in order, by column, as for `fit`. It is needed for an ordered column
            that the tree does not test yet, unless the data carries the order.
    """
    node_at(tree, path)
    if recipe is not None:
        check_one_tree(recipe, "regrow puts one tree at the path")
    objective = objective_for(tree, recipe)
    _require_groups(tree, objective, groups)
    given = RowOptions(weights=weights, counts=counts, groups=groups)
    reader, table = read_labelled(
        tree, data, target, objective, every_column=True, ordered=ordered, **given
    )
    refuse_new_classes(tree, table, "first refit the tree on this data, or leave those rows out")
    for feature in table.schema.features:
        if feature.kind == "ordered" and not feature.levels:
            raise ValueError(
                f"the tree does not test {feature.name!r}, and so does not hold its order; "
                f"pass ordered={{{feature.name!r}: [...]}} as to fit"
            )
    recipe = _pursuing(objective, tree.task, recipe)
    if isinstance(recipe, Recipe):  # bins and class weights come from all rows, not the node's
        table, _ = recipe.weighted(table.with_bins(recipe.bins))
        recipe = attrs.evolve(recipe, class_weights=None)
    rows = _rows_at(reader, path, objective.prepare(table))
    regrown = replace_at(tree, path, noting_commonest(recipe.fit(rows), rows))
    if not (monotonic := _directions(recipe)):
        return regrown
    regrown, table = read_labelled(regrown, data, target, objective, every_column=True, **given)
    return made_monotonic(regrown, monotonic, objective, table)


def refit(
    tree: Tree,
    data: Data,
    target: ColumnsOrValues | None = None,
    recipe: Learner[Model] | None = None,
    *,
    weights: ColumnsOrValues | None = None,
    counts: ColumnsOrValues | None = None,
    groups: ColumnsOrValues | None = None,
) -> Tree:
    """Return a tree with the same tests, and every summary worked out from other rows.

    Rows that played no part in choosing the splits give honest leaves. A node that no row reaches
    predicts as its parent does.

    Args:
        tree: The tree whose tests to keep. It is not changed.
        data: The labelled rows to estimate from.
        target: A column's name, several names, or the values. By default it is the tree's own.
        recipe: Needed if the tree was fitted with your own objective, a `leaf` function or class
            weights, since a tree holds none of those. A recipe with another objective gives the
            tree that one.
        weights: How much each row matters, as in `fit`.
        counts: How many rows each row stands for, as in `fit`.
        groups: The rows that belong together, as in `fit`. A tree of effects that was fitted with
            groups needs them, for its intervals.
    """
    check_tree(tree)
    if isinstance(recipe, forest):
        recipe = recipe.member
    objective = objective_for(tree, recipe)
    every_column = objective.may_read_any_column
    every_column |= objective.regressors != tree.objective.regressors
    _require_groups(tree, objective, groups)
    given = RowOptions(weights=weights, counts=counts, groups=groups)
    reader, table = read_labelled(tree, data, target, objective, every_column=every_column, **given)
    if tree.schema.costs:
        refuse_new_classes(tree, table, "its costs do not cover that, so leave those rows out")
    if table.classes != tree.classes_by_target:
        table = _with_sorted_classes(table)
    table = attrs.evolve(table, constants=NO_DETAILS)  # those too come from the new rows
    if isinstance(recipe, Recipe):
        table, _ = recipe.weighted(table)
    elif recipe is not None:
        table, _ = apply_class_weights(table, needs_of(recipe).class_weights)
    refitted = resummarise(reader, table, objective)
    return made_monotonic(refitted, _directions(recipe), objective, table)


def _directions(recipe: Learner[Model] | None) -> Directions:
    return recipe.monotonic if isinstance(recipe, Recipe | default) else ()


def _require_groups(tree: Tree, objective: Objective, groups: ColumnsOrValues | None) -> None:
    same_objective = objective.record.name == tree.objective.name
    if groups is None and same_objective and "groups" in tree.objective.constants:
        raise ValueError(
            "the tree was fitted with groups, and without them its intervals would be too narrow; "
            "pass groups=, with a group for each row if these rows are independent"
        )


def _pursuing(objective: Objective, task: Task, recipe: Learner[Tree] | None) -> Learner[Tree]:
    """Return the recipe, or a default one, with the objective if it has none of its own."""
    if objective is BY_TASK[task]:
        return default() if recipe is None else recipe
    # The default would adjust an effect, and has no way with medians or a `leaf` function.
    suits_default = objective == for_forest(objective) and (
        objective.record.gives != "targets" or objective.record.name == "probabilities"
    )
    if recipe is None and not suits_default:
        return cart(objective=objective, prune=prune.cross_validated())
    recipe = default() if recipe is None else recipe
    if isinstance(recipe, default) and recipe.objective is None and suits_default:
        return attrs.evolve(recipe, objective=objective)
    if isinstance(recipe, Recipe) and recipe.leaf is None and recipe.objective is None:
        # Its criteria were not chosen for the objective's statistics, and would misread them.
        return attrs.evolve(recipe, objective=attrs.evolve(objective, statistics=None))
    return recipe


def _with_sorted_classes(table: Table) -> Table:
    y = table.y.copy()
    classes = tuple(tuple(sorted(labels)) for labels in table.classes)
    for target, (old, new) in enumerate(zip(table.classes, classes, strict=True)):
        position = {label: i for i, label in enumerate(new)}
        y[:, target] = np.array([position[label] for label in old])[y[:, target]]
    return attrs.evolve(table, classes=classes, y=y)


def _rows_at(tree: Tree, path: Sequence[int], table: Table) -> Table:
    """Return the rows that reach a node, each with the part of its weight that does."""
    predictor = predictor_of(tree)
    node = 0
    for step in path:
        node = predictor.flat.children[node][step]
    depths = predictor.send(table.x, Members.everyone(table.weight), as_trained=True)
    nodes, members = next(islice(depths, len(path), None))
    rows = Rows.at(table, members, node - nodes[0])
    if not len(rows):
        raise ValueError(
            "no row of the data reaches the node at that path, so nothing can grow there; "
            "give rows that do, or regrow one of its ancestors"
        )
    return attrs.evolve(table.take(rows.positions), weight=rows.weight)
