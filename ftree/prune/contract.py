"""What pruners are given, and what they must return."""

from collections.abc import Callable
from typing import Protocol

import attrs
import numpy as np

from ftree.conventions import Floats, Ints, Mask, name_of
from ftree.data import Members, Table
from ftree.objectives import Objective
from ftree.objectives.recorded import check_same_objective
from ftree.tree import ObjectiveRecord, Schema, Tree, flatten
from ftree.tree.flat import needed_features
from ftree.tree.forest import check_tree
from ftree.tree.model import trusted_tree


@attrs.frozen(eq=False)
class Training:
    """The rows that a tree was grown on, as a pruner gets them. `ftree.training` makes one.

    Attributes:
        table: The encoded rows. Their weights include the recipe's class weights.
        regrow: `regrow(rows)` grows an unpruned tree on the rows at those positions. A position
            that is given twice counts twice.
        objective: The objective that those trees are grown with.
        record: What those trees keep of the objective.
        part: `part(rows)` is the `Training` of those rows alone, which knows nothing of the others.
        class_weights: The recipe's factor for each class, or None.
        is_monotonic: Whether the trees' estimates are clipped to keep an order.
    """

    table: Table
    regrow: Callable[[Ints], Tree]
    objective: Objective
    record: ObjectiveRecord
    part: "Callable[[Ints], Training]"
    class_weights: Floats | None = None
    is_monotonic: bool = attrs.field(default=False, kw_only=True)
    _listing: "Callable[[], Training] | None" = attrs.field(default=None, kw_only=True)
    _merging: Callable[[], Members] | None = attrs.field(default=None, kw_only=True)

    def root(self) -> Members:
        """Return the rows as one node, in which equal ones may share a slot."""
        return self._merging() if self._merging else Members.everyone(self.table.weight)

    def listed(self) -> "Training":
        """Return the `Training` in which a row with a count is so many rows, for folds to part."""
        return self._listing() if self._listing else self


class Pruner(Protocol):
    """Any function `pruner(tree, training=None)` that returns a `Tree`."""

    def __call__(self, tree: Tree, training: Training | None = None, /) -> Tree: ...


def run_pruner(pruner: Pruner, tree: Tree, training: Training | None) -> Tree:
    """Apply a pruner, and see that it keeps its side of the contract."""
    pruned = pruner(tree, training)
    if not isinstance(pruned, Tree):
        raise TypeError(
            f"the pruner {name_of(pruner)} must return a Tree, got {type(pruned).__name__}"
        )
    if pruned.as_grown:
        return pruned
    return trusted_tree(pruned.root, pruned.classes, pruned.schema, pruned.objective)


def required(pruner: object, tree: Tree, training: Training | None, or_else: str = "") -> Training:
    """Return the training rows, for a pruner that cannot do without them."""
    check_tree(tree)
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
    check_same_objective(tree, training.record, "the recipe of the training rows")
    return training


def required_to_regrow(
    pruner: object, tree: Tree, training: Training | None, or_else: str = ""
) -> Training:
    """The same for one that grows new trees on parts of the rows, with their counts spelt out."""
    training = required(pruner, tree, training, or_else)
    refuse_if_shrunk(pruner, tree, training)
    return training.listed()


def refuse_if_shrunk(pruner: object, tree: Tree, training: Training) -> None:
    if flatten(tree).shift.any() and not training.is_monotonic:
        raise ValueError(
            f"{pruner} estimates afresh, which would undo the shrinking; put that last, "
            f"as in prune.pipeline({type(pruner).__name__}(), shrink(10))"
        )


def _describes(table: Table, tree: Tree) -> bool:
    """Say whether a table is encoded as a tree reads it."""
    tested = {feature.name for feature in needed_features(tree).values()}

    def encoding(schema: Schema) -> list[object]:
        features = schema.with_levels_only_for(tested).features
        return [schema.targets, schema.costs, *((f.name, f.kind, f.levels) for f in features)]

    same_classes = table.classes == tree.classes_by_target
    return same_classes and encoding(table.schema) == encoding(tree.schema)


def cheapest_cuts(tree: Tree, as_leaf: Floats, slack: Floats) -> Mask:
    """Mark, from the leaves up, the splits that save no more than `slack` on being a leaf."""
    cost, spare = as_leaf.tolist(), slack.tolist()
    cut = np.zeros(len(as_leaf), bool)
    for node, children in flatten(tree).families():
        below = sum(cost[children])
        if cost[node] <= below + spare[node]:
            cut[node] = True
        else:
            cost[node] = below
    return cut
