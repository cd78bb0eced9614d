"""The estimators that grow one tree."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from ftree.criteria import Criterion
from ftree.data import Table
from ftree.prune.complexity import path_under, unit_of_cp
from ftree.recipes import Learner, Recipe
from ftree.recipes.learner import check_one_tree
from ftree.sklearn.base import Classifier, Estimator, Regressor, store
from ftree.sklearn.parameters import impurities
from ftree.tree import Model, Tree, flatten, fold


class _OneTree(Estimator):
    _attribute = "tree_"
    tree_: Tree

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow `tree_`. `X` may hold text, categories, dates and missing values."""
        self._fit(X, y, sample_weight)
        return self

    def get_depth(self) -> int:
        """Return the most tests on any path of the fitted tree."""
        check_is_fitted(self)
        return fold(self.tree_, lambda _, depths: 1 + max(depths, default=-1))

    def get_n_leaves(self) -> int:
        """Return the fitted tree's number of leaves."""
        check_is_fitted(self)
        return self.tree_.n_leaves

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Return the `ccp_alphas` at which the tree shrinks, and the `impurities` of its leaves."""
        full = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        losses = impurities(full.tree_, self._criterion())
        steps = path_under(flatten(full.tree_), losses)
        cps, totals = np.array([(step.cp, step.risk) for step in steps]).T
        return Bunch(ccp_alphas=cps * unit_of_cp(losses), impurities=totals)

    def _grow(self, table: Table, rows: int) -> Model:
        cart = self._cart(rows)
        if self.recipe is None:
            return cart.fit(table)
        other = "ForestClassifier" if self._task == "classification" else "ForestRegressor"
        check_one_tree(
            self.recipe,
            why=f"{type(self).__name__} grows one tree",
            remedy=f"use ftree.sklearn.{other}, with the trees' recipe and n_estimators",
        )
        recipe = self._checked_recipe()
        limited = cart.limited(recipe, table.weight) if isinstance(recipe, Recipe) else recipe
        return limited.fit(table)


class TreeClassifier(Classifier, _OneTree):
    """A classification tree, by default an unpruned CART. The fitted value is `tree_`.

    A `recipe` takes the place of `criterion`, `min_samples_leaf`, `max_leaf_nodes`,
    `min_impurity_decrease`, `ccp_alpha` and `monotonic_cst`, which must then be left out. The other
    limits apply before its pipeline, so `default()` and `optimal()`, which have none, refuse them.

    A criterion of your own gives its scores to `min_impurity_decrease` and `max_leaf_nodes`.
    Importances and `ccp_alpha` use its impurity if `criteria.gain` made it, and otherwise Gini. A
    missing value that a split never met goes to the child with more rows, or under `recipe=cart()`
    to the one with more weight.

    Args:
        recipe: Any recipe for one tree, such as `ftree.c45()`.
        criterion: "gini", "entropy", "log_loss", or any ftree criterion.
        class_weight: A factor on the rows' weights for each class, as a dict, or "balanced".
        max_depth: The most tests on a path from the root to a leaf.
        min_samples_split: The fewest rows that a node needs to be split, or a share of all rows.
        min_samples_leaf: The fewest rows in a leaf, or a share of all rows.
        min_weight_fraction_leaf: The least share of the total weight in a leaf.
        max_features: The columns drawn at each node: a count, a share, "sqrt", "log2" or None
            (all).
        random_state: The seed of the random draws.
        max_leaf_nodes: The most leaves. The tree then grows best first.
        min_impurity_decrease: The least that a split must lower the whole tree's mean impurity.
        ccp_alpha: The price of a leaf in cost-complexity pruning, in units of mean impurity.
        monotonic_cst: 1 (rising), -1 (falling) or 0 for each feature, or a dict of those by name.
        nominal: Columns of numbers to treat as unordered levels.
        n_jobs: The number of threads. By default large tables use every core.
    """

    def __init__(
        self,
        recipe: Learner[Tree] | None = None,
        *,
        criterion: str | Criterion = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        nominal: Any = (),
        n_jobs: int | None = None,
    ) -> None:
        store(**locals())


class TreeRegressor(Regressor, _OneTree):
    """A regression tree, by default an unpruned CART. The fitted value is `tree_`.

    A `recipe` takes the place of `criterion`, `min_samples_leaf`, `max_leaf_nodes`,
    `min_impurity_decrease`, `ccp_alpha` and `monotonic_cst`, which must then be left out. The other
    limits apply before its pipeline, so `default()` and `optimal()`, which have none, refuse them.

    Args:
        recipe: Any recipe for one tree, such as `ftree.cart(min_leaf=5)`.
        criterion: "squared_error", "friedman_mse", "absolute_error", "poisson", or any ftree
            criterion.
        max_depth: The most tests on a path from the root to a leaf.
        min_samples_split: The fewest rows that a node needs to be split, or a share of all rows.
        min_samples_leaf: The fewest rows in a leaf, or a share of all rows.
        min_weight_fraction_leaf: The least share of the total weight in a leaf.
        max_features: The columns drawn at each node: a count, a share, "sqrt", "log2" or None
            (all).
        random_state: The seed of the random draws.
        max_leaf_nodes: The most leaves. The tree then grows best first.
        min_impurity_decrease: The least that a split must lower the whole tree's mean impurity.
        ccp_alpha: The price of a leaf in cost-complexity pruning, in units of mean impurity.
        monotonic_cst: 1 (rising), -1 (falling) or 0 for each feature, or a dict of those by name.
        nominal: Columns of numbers to treat as unordered levels.
        n_jobs: The number of threads. By default large tables use every core.
    """

    def __init__(
        self,
        recipe: Learner[Tree] | None = None,
        *,
        criterion: str | Criterion = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        nominal: Any = (),
        n_jobs: int | None = None,
    ) -> None:
        store(**locals())
