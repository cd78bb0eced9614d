"""Several trees that answer together."""

import reprlib
from collections.abc import Callable, Iterable
from functools import cached_property, reduce
from typing import Any, TypeAlias, TypeVar

import attrs
import numpy as np

from ftree.conventions import Floats, Task
from ftree.tree.answers import Answer, Number, ObjectiveRecord
from ftree.tree.model import Tree
from ftree.tree.nodes import preorder, unchecked
from ftree.tree.samples import Bagging, Pool
from ftree.tree.schema import Label, Schema

T = TypeVar("T")


@attrs.frozen
class Mean:
    """How trees combine: what each estimates is added up, in their order, and divided evenly.

    The order is part of the meaning, so that the exports round as `predict` does.
    """

    trees: int

    def of(self, by_tree: Iterable[Floats]) -> Floats:
        """Combine an array from each tree."""
        return self.of_total(reduce(np.add, by_tree))

    def of_total(self, total: Floats, voters: Floats | None = None) -> Floats:
        """Finish a sum over all the trees, or over so many `voters`. With none it gives NaN."""
        return total / (self.trees if voters is None else np.where(voters > 0, voters, np.nan))


Combination: TypeAlias = Mean | Pool
"""Every way for trees to combine."""


def _trees(trees: Iterable[Tree]) -> tuple[Tree, ...]:
    return tuple(trees)


@attrs.frozen(repr=False)
class Forest:
    """Several trees that predict together, by the mean of their probabilities or numbers, or
    from a pool of their rows.

    It has the `classes`, `schema` and `objective` of its trees, which must all agree on them.
    It refuses trees whose leaves were given other labels than their probabilities call for.

    Attributes:
        trees: The trees, each an ordinary `Tree`.
        bagging: Which rows each tree saw, for `out_of_bag`. `fit` records it.
        pool: The training rows' outcomes, if it estimates from those and does not average.
    """

    trees: tuple[Tree, ...] = attrs.field(converter=_trees)
    bagging: Bagging | None = attrs.field(default=None, kw_only=True)
    pool: Pool | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        self._check_agreement()
        for i, tree in enumerate(self.trees):
            if _has_labels_of_its_own(tree):
                raise ValueError(
                    f"a forest decides by its trees' probabilities, so it would ignore the labels "
                    f"that leaf= or an edit gave trees[{i}]; use costs= or "
                    "class_weights= to favour a class, or combine the trees' predictions yourself"
                )

    def _check_agreement(self) -> None:
        if not self.trees or not all(isinstance(tree, Tree) for tree in self.trees):
            raise TypeError(f"a forest needs one or more trees, got {reprlib.repr(self.trees)}")
        if self.bagging and len(self.bagging.seen) != len(self.trees):
            raise ValueError(
                f"the bagging is of {len(self.bagging.seen)} trees, but there are "
                f"{len(self.trees)}; leave it out, as in ftree.Forest(trees)"
            )
        draws = self.bagging.draws if self.bagging else None
        if self.pool and (draws is None or draws.shape != self.pool.leaves.shape):
            raise ValueError(
                "a pool goes with the trees and the bagging that it was made with; "
                "leave it out, as in ftree.Forest(trees), to average the trees"
            )
        first = self.trees[0]
        schema = self.schema_of_trees
        for i, tree in enumerate(self.trees):
            tested = {feature.name for feature in tree.schema.features if feature.levels}
            fits = tree.schema is schema or tree.schema == schema.with_levels_only_for(tested)
            if not fits or (tree.classes, tree.objective) != (first.classes, first.objective):
                raise ValueError(
                    f"a forest's trees must have the same features, levels, classes and objective, "
                    f"but those of trees[{i}] differ; fit them on one table, with weights"
                )

    @cached_property
    def schema(self) -> Schema:
        schema = self.schema_of_trees
        return attrs.evolve(schema, targets=self.pool.targets) if self.pool else schema

    @cached_property
    def schema_of_trees(self) -> Schema:
        """That of its trees, with the levels of each feature that any of them tests."""
        first = self.trees[0].schema
        levelled = {f.name: f for tree in self.trees for f in tree.schema.features if f.levels}
        features = tuple(levelled.get(feature.name, feature) for feature in first.features)
        return first if features == first.features else attrs.evolve(first, features=features)

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.trees[0].classes

    @property
    def classes_by_target(self) -> tuple[tuple[Label, ...], ...]:
        return self.trees[0].classes_by_target

    @property
    def task(self) -> Task:
        return self.trees[0].task

    @property
    def objective(self) -> ObjectiveRecord:
        return self.pool.objective if self.pool else self.trees[0].objective

    @cached_property
    def answer(self) -> Answer:
        return Answer.of(self.schema, self.classes_by_target, self.objective)

    @property
    def row_answer(self) -> Answer:
        return Answer((Number(),), self.schema.targets) if self.answer.regressors else self.answer

    @property
    def n_leaves(self) -> int:
        """The number of leaves in all its trees."""
        return sum(tree.n_leaves for tree in self.trees)

    def derived(self, make: Callable[["Forest"], T]) -> T:
        """Return `make(forest)`, made once. It must be read-only, and not refer to the forest."""
        if (result := self._derived.get(make)) is None:
            result = self._derived[make] = make(self)
        return result

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def __repr__(self) -> str:
        targets = ", ".join(map(repr, self.schema.targets))
        return f"<Forest for {targets}: {len(self.trees):,} trees, {self.n_leaves:,} leaves>"


def saved_forest(
    trees: Iterable[Tree], bagging: Bagging | None, pool: Pool | None = None
) -> Forest:
    """Return a forest that was read from a file, whose leaves may have any labels."""
    forest = unchecked(Forest)(tuple(trees), bagging, pool)
    forest._check_agreement()
    return forest


def _has_labels_of_its_own(tree: Tree) -> bool:
    """Tell whether some leaf with rows has a label other than its probabilities call for."""
    answer = tree.answer
    if not answer.classes or (tree.as_grown is not None and tree.objective.name != "leaf"):
        return False
    leaves = [node.summary for node in preorder(tree.root) if not node.children]
    leaves = [leaf for leaf in leaves if leaf.weight]
    if not leaves:
        return False
    own = answer.arrays(leaves)
    estimates = answer.split(answer.estimate(own.choices, own.counts, own.shift))
    for part, shares, chosen in zip(answer.classes, estimates, own.choices.T, strict=True):
        merits = part.merits(shares)
        if not np.allclose(merits[np.arange(len(leaves)), chosen], merits.max(1)):
            return True
    return False


Model: TypeAlias = Tree | Forest


def trees_of(model: Model) -> tuple[Tree, ...]:
    """Return a forest's trees, or a tree alone, and refuse anything else."""
    if not isinstance(model, Model):
        raise TypeError(
            f"tree must be a Tree or a Forest, as fit returns, got {reprlib.repr(model)}"
        )
    return model.trees if isinstance(model, Forest) else (model,)


def combination_of(model: Model) -> Combination:
    """Return how a model's answer follows from those of its trees."""
    pool = model.pool if isinstance(model, Forest) else None
    return pool or Mean(len(trees_of(model)))


def mean_of(model: Model, use: str, remedy: str) -> Mean:
    """The same, for a `use` that can only average trees."""
    combination = combination_of(model)
    if isinstance(combination, Pool):
        own_trees = isinstance(model, Forest) and model.trees[0].objective == model.objective
        averaged = "; ftree.Forest(forest.trees) is the mean of its trees, which predicts less well"
        raise ValueError(
            f"{use} cannot take a forest that pools its rows, as one of {model.objective.name!r} "
            f"does; {remedy}{averaged if own_trees else ''}"
        )
    return combination


def check_tree(tree: object) -> None:
    if isinstance(tree, Forest):
        raise TypeError("this takes one Tree, got a Forest; pick one, such as forest.trees[0]")
    if not isinstance(tree, Tree):
        raise TypeError(f"tree must be a Tree, as fit returns, got {reprlib.repr(tree)}")
