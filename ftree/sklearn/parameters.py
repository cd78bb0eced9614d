"""CART as scikit-learn's parameters describe it."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import attrs
import numpy as np
from sklearn.utils import check_random_state

from ftree import split
from ftree.conventions import TIE, Floats, Range, check_choice
from ftree.criteria import Criterion, by_rows, declare
from ftree.criteria.traits import Traits
from ftree.data import Rows, Table
from ftree.inspection.importance import node_losses
from ftree.objectives.losses import PoissonDeviance
from ftree.objectives.recorded import objective_of
from ftree.prune.complexity import cut_at_price
from ftree.recipes import Recipe, cart
from ftree.split import Candidates, Stage
from ftree.tree import Tree

FOR_ANY_PIPELINE = ("max_depth", "min_samples_split", "min_weight_fraction_leaf", "max_features")
FOR_CART = (
    "criterion",
    "min_samples_leaf",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "ccp_alpha",
    "monotonic_cst",
)


@attrs.frozen
class ParameterisedCart:
    """Sizes here count rows, whatever they weigh, and a share is one of all `rows`.

    ftree's own limits count weight, which would mean something else in each round of boosting.
    """

    rows: int
    random_state: Any
    criterion: Criterion
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    max_features: Any
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    ccp_alpha: float
    monotonic_cst: Any

    def __attrs_post_init__(self) -> None:
        for name, least in ("max_depth", 1), ("max_leaf_nodes", 2):
            if getattr(self, name) is not None:
                Range(least, whole=True).check(f"{name}, unless None,", getattr(self, name))
        _check_size("min_samples_split", self.min_samples_split, 2)
        _check_size("min_samples_leaf", self.min_samples_leaf, 1)
        if isinstance(self.max_features, str):
            check_choice("max_features, unless a number,", self.max_features, ("sqrt", "log2"))
        elif self.max_features is not None:
            _check_size("max_features", self.max_features, 1)
        Range(0, 0.5).check("min_weight_fraction_leaf", self.min_weight_fraction_leaf)
        Range(0).check("min_impurity_decrease", self.min_impurity_decrease)
        Range(0).check("ccp_alpha", self.ccp_alpha)

    def fit(self, table: Table) -> Tree:
        tree = self.limited(self._cart(table), table.weight).fit(table)
        return self._pruned(tree) if self.ccp_alpha else tree

    def for_forest(self, table: Table, recipe: Recipe | None) -> Recipe:
        """Return the recipe of a forest's trees; `max_features` is left to the forest.

        Here sizes count weight, as a sample's rows weigh what they were drawn. That takes only
        built-in stages, which grow fastest.
        """
        to_split, in_leaf = map(self._count, (self.min_samples_split, self.min_samples_leaf))
        min_leaf = max(in_leaf if in_leaf > 1 else 0, self.min_weight_fraction_leaf * self.rows)
        limits: list[Stage] = []
        if self.max_depth:
            limits.append(split.max_depth(self.max_depth))
        if to_split > 2:
            limits.append(split.min_split(to_split))
        if min_leaf:
            limits.append(split.min_leaf(min_leaf))
        recipe = recipe or cart(
            self.criterion,
            max_leaves=self.max_leaf_nodes,
            monotonic=self._monotonic(table),
            prune=self._pruned if self.ccp_alpha else None,
        )
        last = [_MinDecrease(self.min_impurity_decrease)] if self.min_impurity_decrease else []
        return attrs.evolve(recipe, split=split.pipeline(*limits, recipe.split, *last))

    def _pruned(self, tree: Tree, training: object = None) -> Tree:
        return cut_at_price(tree, impurities(tree, self.criterion), self.ccp_alpha)

    def limited(self, recipe: Recipe, weight: Floats) -> Recipe:
        """Put before a recipe's pipeline the limits that `FOR_ANY_PIPELINE` names."""
        stages: list[Stage] = []
        if self.max_depth:
            stages.append(split.max_depth(self.max_depth))
        if (rows := self._count(self.min_samples_split)) > 2:
            stages.append(_MinRowsToSplit(rows))
        if self.min_weight_fraction_leaf:
            stages.append(split.min_leaf(self.min_weight_fraction_leaf * weight.sum()))
        if self.max_features is not None:
            seed = check_random_state(self.random_state).randint(2**31 - 1)
            stages.append(split.sample_columns(self.max_features, seed))
        return attrs.evolve(recipe, split=split.pipeline(*stages, recipe.split))

    def _cart(self, table: Table) -> Recipe:
        weight = table.weight
        criterion = self.criterion
        rows = self._count(self.min_samples_leaf)
        if rows > 1 and weight.min() < weight.max():  # enough weight need not mean enough rows
            criterion = _with_min_rows(criterion, rows)
        recipe = cart(
            criterion,
            max_leaves=self.max_leaf_nodes,
            monotonic=self._monotonic(table),
            min_leaf=rows * weight.min() if rows > 1 else None,
            min_gain=None if criterion is self.criterion else -math.inf,
            objective=cart(self.criterion).needs.own_objectives.get(table.task),
        )
        stages = [recipe.split]
        if self.min_impurity_decrease:
            stages.append(_MinDecrease(self.min_impurity_decrease))
        if weight.min() < weight.max():
            stages.append(_missing_to_most_rows)
        return attrs.evolve(recipe, split=split.pipeline(*stages))

    def _monotonic(self, table: Table) -> Mapping[str, int]:
        """They come as a sign for each feature, or by name."""
        if self.monotonic_cst is None or isinstance(self.monotonic_cst, Mapping):
            return self.monotonic_cst or {}
        signs = np.asarray(self.monotonic_cst)
        names = list(table.schema.by_name)
        if signs.shape != (len(names),):
            raise ValueError(
                f"monotonic_cst must hold 1, 0 or -1 for each of the {len(names)} features, "
                f"got shape {signs.shape}"
            )
        return dict(zip(names, signs.tolist(), strict=True))

    def _count(self, size: float) -> int:
        return math.ceil(size if isinstance(size, Integral) else size * self.rows)


def impurities(tree: Tree, criterion: Criterion) -> Floats:
    """Return each node's part of the tree's mean impurity, as scikit-learn measures it."""
    losses = node_losses(tree, Traits.of(criterion).impurity)
    halved = isinstance(objective_of(tree).loss, PoissonDeviance)
    return losses / (tree.root.summary.weight * len(tree.schema.targets) * (2 if halved else 1))


def _check_size(name: str, size: object, least: int) -> None:
    if isinstance(size, Integral):
        Range(least, whole=True).check(f"{name}, unless a share,", size)
    else:
        Range(0, 1, open_low=True).check(f"{name}, unless a count,", size)


@attrs.frozen
class _MinRowsToSplit:
    """A stage that closes the nodes with fewer rows."""

    rows: int

    def __call__(self, c: Candidates) -> Candidates:
        return c.where(c.row_count >= self.rows)


@attrs.frozen
class _MinDecrease:
    """A stage that keeps the splits which lower the whole tree's mean impurity by `limit`."""

    limit: float

    def __call__(self, c: Candidates) -> Candidates:
        whole = c.root_weight * len(c.schema.targets)
        return c.where(c.score * c.weight / whole >= self.limit * (1 - TIE))


def _missing_to_most_rows(c: Candidates) -> Candidates:
    """Where a split met no missing value, give those the branch of more rows, not more weight."""
    left, right = c.branch_row_counts.reshape(-1, 2).T
    return c.with_missing_branch(np.where(right >= left, 1, 0))


def _with_min_rows(criterion: Criterion, least: int) -> Criterion:
    """Return the criterion, but with a score of -inf for splits that leave a branch fewer rows."""

    def scores(y: Floats, weight: Floats) -> Floats:
        left = np.arange(1, len(y))
        return np.where(np.minimum(left, len(y) - left) >= least, criterion(y, weight), -np.inf)

    if isinstance(criterion, by_rows):
        return attrs.evolve(criterion, scores=scores)

    own = Traits.of(criterion).statistics

    def with_count(rows: Rows) -> Floats:
        vectors = np.asarray((own if callable(own) else _usual_vectors)(rows))
        ones = np.broadcast_to(1 / rows.weight, vectors.shape[-2::-1]).T  # once they are weighted
        return np.concatenate([vectors, ones[..., None]], axis=-1)

    @declare(statistics=with_count, task=Traits.of(criterion).task)
    def counting(stats: Floats) -> Floats:
        enough = stats[..., -1].min(-1) > least - 0.5
        return np.where(enough, criterion(stats[..., :-1]), -np.inf)

    return counting


def _usual_vectors(rows: Rows) -> Floats:
    """Return `[row, target, statistic]`: the one-hot class, or powers of the centred target."""
    y = rows.y.reshape(len(rows), -1, 1)
    if rows.table.classes:
        return np.asarray(y == np.arange(max(map(len, rows.table.classes))), np.float64)
    return np.asarray((y - np.average(y, 0, rows.weight)) ** np.arange(3))
