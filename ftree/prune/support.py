"""What pruners are given, and the one way that they cut."""

from collections.abc import Callable
from typing import Protocol

import attrs
import numpy as np

from ftree.conventions import Floats, Ints, Mask
from ftree.data import Table
from ftree.routing import plan_of
from ftree.summaries import RowFunction
from ftree.tree import Leaf, Schema, Tree, with_children
from ftree.tree.model import tested_features, trusted_tree


@attrs.frozen(eq=False)
class Training:
    """The rows that a tree was grown on, and `regrow(rows)` to grow it, unpruned, on some of them.

    The table's weights include the recipe's `class_weights`, given here by class.
    """

    table: Table
    regrow: Callable[[Ints], Tree]
    leaf: RowFunction | None = None
    class_weights: Floats | None = None


class Pruner(Protocol):
    def __call__(self, tree: Tree, training: Training | None = None, /) -> Tree: ...


def required(pruner: object, tree: Tree, training: Training | None, or_else: str = "") -> Training:
    """Return the training rows, for a pruner that cannot do without them."""
    if not isinstance(training, Training):
        raise TypeError(
            f"{pruner} needs the training rows: put it in a recipe, or pass it "
            f"ftree.training(data, target, recipe) after the tree{or_else}"
        )
    if not _describes(training.table, tree):
        raise ValueError(
            f"{pruner} was given training rows whose columns, levels, classes or costs are not the "
            "tree's; call ftree.training with the arguments that ftree.fit had"
        )
    return training


def _describes(table: Table, tree: Tree) -> bool:
    """Say whether a table is encoded as a tree reads it."""

    def encoding(schema: Schema) -> list[object]:
        features = schema.with_levels_only_for(tested).features
        return [schema.targets, schema.costs, *((f.name, f.kind, f.levels) for f in features)]

    tested = {feature.name for feature in tested_features(tree).values()}
    return table.classes == tree.classes_by_target and encoding(table.schema) == encoding(
        tree.schema
    )


def cut_back(tree: Tree, cut: Mask) -> Tree:
    """Turn into leaves the nodes that `cut` marks, numbered as in the tree's plan."""
    plan = plan_of(tree)
    is_cut, kept, families = cut.tolist(), {0}, []
    for node, children in reversed(plan.families()):
        if node in kept:
            families.append((node, children))
            kept.update(() if is_cut[node] else range(children.start, children.stop))
    built = plan.nodes.copy()
    for node, children in reversed(families):
        old = built[node]
        built[node] = Leaf(old.summary) if is_cut[node] else with_children(old, built[children])
    return tree if built[0] is tree.root else trusted_tree(built[0], tree.classes, tree.schema)


def cheapest_cuts(tree: Tree, as_leaf: Floats, slack: Floats) -> Mask:
    """Mark, from the leaves up, the splits that save no more than `slack` on being a leaf."""
    cost, spare, cut = as_leaf.tolist(), slack.tolist(), np.zeros(len(as_leaf), bool)
    for node, children in plan_of(tree).families():
        below = sum(cost[children])
        if cost[node] <= below + spare[node]:
            cut[node] = True
        else:
            cost[node] = below
    return cut
