"""The estimators that grow a forest."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import attrs
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state

from ftree import threads
from ftree.conventions import Floats, Range, check_choice
from ftree.criteria import Criterion
from ftree.data import Table
from ftree.data.notices import counted, warn
from ftree.forests import forest, out_of_bag
from ftree.objectives import Objective
from ftree.recipes import Learner, Recipe
from ftree.recipes.class_weights import apply_class_weights
from ftree.recipes.learner import check_one_tree
from ftree.sklearn.base import Classifier, Estimator, Regressor, store
from ftree.sklearn.parameters import FOR_ANY_PIPELINE, FOR_CART
from ftree.tree import Forest, Tree


class _ManyTrees(Estimator):
    _attribute = "forest_"
    _oob_attribute: ClassVar[str]
    forest_: Forest

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow `forest_`. `X` may hold text, categories, dates and missing values."""
        for name in "oob_score_", self._oob_attribute:
            self.__dict__.pop(name, None)
        Range(1, whole=True).check("n_estimators", self.n_estimators)
        if not callable(self.oob_score):
            check_choice("oob_score, unless a function,", self.oob_score, (True, False))
        targets = self._fit(X, y, sample_weight)
        if self.oob_score:
            self._score_out_of_bag(X, targets)
        return self

    def _grow(self, table: Table, rows: int) -> Forest:
        table = attrs.evolve(
            table, weight=table.weight / np.average(table.weight_each, weights=table.counts)
        )
        if getattr(self, "class_weight", None) == "balanced_subsample":
            if len(table.classes) > 1:
                raise ValueError(
                    'class_weight="balanced_subsample" needs one output; use "balanced"'
                )
            table, _ = apply_class_weights(table, "balanced")
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        draws = {"columns": self.max_features, "rows": self.max_samples, "seed": seed}
        if (objective := getattr(self, "objective", None)) is None:
            return forest(self._member(table), self.n_estimators, **draws).fit(table)
        decided = (name for name in (*FOR_ANY_PIPELINE, *FOR_CART) if name != "max_features")
        self._refuse_if_set(["recipe", *decided], "an objective", "ftree.cart(objective=...)")
        return forest(trees=self.n_estimators, objective=objective, **draws).fit(table)

    def _member(self, table: Table) -> Learner[Tree]:
        cart = self._cart(rows=round(table.weight.sum()))
        if self.recipe is None:
            return cart.for_forest(table, None)
        check_one_tree(
            self.recipe,
            why=f"{type(self).__name__} takes the recipe of each of the trees",
            remedy="pass that, such as ftree.c45(), and their number as n_estimators",
        )
        recipe = self._checked_recipe(applied_anyway=["max_features"])
        return cart.for_forest(table, recipe) if isinstance(recipe, Recipe) else recipe

    def _score_out_of_bag(self, X: Any, targets: NDArray[Any]) -> None:
        with threads.limit(self.n_jobs):
            found = out_of_bag(self.forest_, self._data(X))
        setattr(self, self._oob_attribute, list(found) if isinstance(found, tuple) else found)
        estimates = np.hstack(found) if isinstance(found, tuple) else found.reshape(len(found), -1)
        scored = ~np.isnan(estimates[:, 0])
        if left_out := int((~scored).sum()):
            warn(
                f"oob_score_ leaves out {counted(left_out, 'row')} that every tree saw; "
                "raise n_estimators"
            )
        self.oob_score_ = np.nan
        if scored.any() and not callable(self.oob_score) and not self._predicts_targets():
            self.oob_score_ = self._less_loss(X, targets, out_of_bag=True)
        elif scored.any():
            truth = targets[scored] if self.n_outputs_ > 1 else targets[scored, 0]
            metric = self.oob_score if callable(self.oob_score) else self._usual_score
            self.oob_score_ = metric(truth, self._predictions(estimates[scored]))


class ForestClassifier(Classifier, _ManyTrees):
    """A random forest for classes. The fitted value is `forest_`.

    Sizes count weight, scaled to a mean of 1, and a row that was drawn twice counts twice.

    A `recipe` takes the place of `criterion`, `min_samples_leaf`, `max_leaf_nodes`,
    `min_impurity_decrease`, `ccp_alpha` and `monotonic_cst`, which must then be left out.

    Args:
        recipe: That of each tree, which may be any recipe for one; by default an unpruned CART.
        n_estimators: The number of trees.
        oob_score: Set `oob_score_` from the trees that did not see each row. True gives the usual
            score, and a function of `(truth, predicted)` gives its own.
        criterion: "gini", "entropy", "log_loss", or any ftree criterion.
        class_weight: A dict of a factor for each class, or "balanced". "balanced_subsample" also
            balances the whole table once, and not each tree's sample.
        max_depth: The most tests on a path from the root to a leaf.
        min_samples_split: The fewest rows that a node needs to be split, or a share of all rows.
        min_samples_leaf: The fewest rows in a leaf, or a share of all rows.
        min_weight_fraction_leaf: The least share of the total weight in a leaf.
        max_features: The columns drawn at each node: a count, a share, "sqrt", "log2" or None
            (all).
        max_samples: The rows that each tree draws, without replacement: a count or a share. With
            None it draws a bootstrap sample.
        random_state: The seed of the random draws.
        max_leaf_nodes: The most leaves. The tree then grows best first.
        min_impurity_decrease: The least that a split must lower the whole tree's mean impurity.
        ccp_alpha: The price of a leaf in cost-complexity pruning, in units of mean impurity.
        monotonic_cst: 1 (rising), -1 (falling) or 0 for each feature, or a dict of those by name.
        nominal: Columns of numbers to treat as unordered levels.
        n_jobs: The number of threads. By default large tables use every core.
    """

    _oob_attribute = "oob_decision_function_"

    def __init__(
        self,
        recipe: Learner[Tree] | None = None,
        *,
        n_estimators: int = 100,
        criterion: str | Criterion = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        oob_score: bool | Callable[..., float] = False,
        max_samples: float | None = None,
        nominal: Any = (),
        n_jobs: int | None = None,
    ) -> None:
        store(**locals())

    def _class_weight(self) -> Any:
        return None if self.class_weight == "balanced_subsample" else self.class_weight

    def _predictions(self, estimates: Floats) -> NDArray[Any]:
        return self._labels(self.forest_.answer.choose(estimates))

    def _usual_score(self, truth: NDArray[Any], predicted: NDArray[Any]) -> float:
        """The share of the rows that are right in every output."""
        return float((truth == predicted).reshape(len(truth), -1).all(1).mean())


class ForestRegressor(Regressor, _ManyTrees):
    """A random forest for numbers. The fitted value is `forest_`.

    Sizes count weight, scaled to a mean of 1, and a row that was drawn twice counts twice.

    A `recipe` takes the place of `criterion`, `min_samples_leaf`, `max_leaf_nodes`,
    `min_impurity_decrease`, `ccp_alpha` and `monotonic_cst`, which must then be left out.

    Args:
        recipe: That of each tree, which may be any recipe for one; by default an unpruned CART.
        n_estimators: The number of trees.
        oob_score: Set `oob_score_` from the trees that did not see each row. True gives the usual
            score, and a function of `(truth, predicted)` gives its own.
        objective: What to predict, as for `ftree.forest`, in place of a `recipe` and of all limits
            on the trees. Any columns that it reads are taken from `X`, by name.
        criterion: "squared_error", "friedman_mse", "absolute_error", "poisson", or any ftree
            criterion.
        max_depth: The most tests on a path from the root to a leaf.
        min_samples_split: The fewest rows that a node needs to be split, or a share of all rows.
        min_samples_leaf: The fewest rows in a leaf, or a share of all rows.
        min_weight_fraction_leaf: The least share of the total weight in a leaf.
        max_features: The columns drawn at each node: a count, a share, "sqrt", "log2" or None
            (all).
        max_samples: The rows that each tree draws, without replacement: a count or a share. With
            None it draws a bootstrap sample.
        random_state: The seed of the random draws.
        max_leaf_nodes: The most leaves. The tree then grows best first.
        min_impurity_decrease: The least that a split must lower the whole tree's mean impurity.
        ccp_alpha: The price of a leaf in cost-complexity pruning, in units of mean impurity.
        monotonic_cst: 1 (rising), -1 (falling) or 0 for each feature, or a dict of those by name.
        nominal: Columns of numbers to treat as unordered levels.
        n_jobs: The number of threads. By default large tables use every core.
    """

    _oob_attribute = "oob_prediction_"

    def __init__(
        self,
        recipe: Learner[Tree] | None = None,
        *,
        n_estimators: int = 100,
        objective: Objective | None = None,
        criterion: str | Criterion = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        oob_score: bool | Callable[..., float] = False,
        max_samples: float | None = None,
        nominal: Any = (),
        n_jobs: int | None = None,
    ) -> None:
        store(**locals())

    def _objective(self) -> Objective | None:
        if self.objective is None:
            return super()._objective()
        return forest(objective=self.objective).needs.objective

    def _predictions(self, estimates: Floats) -> NDArray[Any]:
        return self.forest_.row_answer.present(estimates)

    def _usual_score(self, truth: NDArray[Any], predicted: NDArray[Any]) -> float:
        return float(r2_score(truth, predicted))
