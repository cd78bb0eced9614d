"""What the estimators share: those of trees with those of forests, and those of one task."""

import inspect
from collections.abc import Collection, Iterable
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from ftree import criteria, prediction, threads
from ftree.conventions import Floats, Task, check_choice
from ftree.criteria import Criterion
from ftree.criteria.contract import for_task
from ftree.criteria.traits import Traits
from ftree.data import Table, encode, training_table
from ftree.data.dask_frames import collected
from ftree.data.frames import as_frame
from ftree.inspection import evaluate, importances
from ftree.objectives import Objective
from ftree.objectives.recorded import counts_mistakes
from ftree.prediction.commonest import noting_commonest
from ftree.recipes import Learner, Recipe, cart
from ftree.recipes.learner import needs_of
from ftree.sklearn.inputs import by_position, checked_features, checked_targets, target_names
from ftree.sklearn.parameters import FOR_ANY_PIPELINE, FOR_CART, ParameterisedCart
from ftree.tree import Model, Tree


class Estimator(MultiOutputMixin, BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[Task]
    _criteria: ClassVar[dict[str, Criterion]]
    _attribute: ClassVar[str]  # the name of the fitted value

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's class or value; `[row, output]` for several outputs."""
        data = self._data(X)
        return prediction.predict(self._model, data, n_jobs=self.n_jobs)

    def apply(self, X: Any) -> NDArray[Any]:
        """Return each row's leaf, as its position in `ftree.rules`; `[row, tree]` for a forest."""
        data = self._data(X)
        return prediction.apply(self._model, data, n_jobs=self.n_jobs)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in the objective's loss or the criterion's impurity."""
        check_is_fitted(self)
        impurity = Traits.of(self._criterion()).impurity if counts_mistakes(self._model) else None
        shares = importances(self._model, impurity)
        if len(shares) < len(self._columns):  # an objective's other columns are no features
            return np.array([shares.get(name, 0.0) for name in self._columns])
        return np.array(list(shares.values()))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._attribute)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @property
    def _model(self) -> Model:
        model: Model = getattr(self, self._attribute)
        return model

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> NDArray[Any]:
        """Fit, and return the targets as `[row, output]`."""
        self.__dict__.pop(self._attribute, None)  # if this fit fails, the last must not answer
        self._criterion()  # a wrong one is refused before any work
        X, y, sample_weight = collected(X, y, sample_weight)
        values = checked_targets(self, y)
        X = checked_features(self, X, reset=True)
        check_consistent_length(X, values)
        weights = self._weights(values, sample_weight)
        objective = self._objective()
        reads = objective.reads if objective else ()
        features = attrs.evolve(as_frame(X), named=False)  # so none is taken for the target's own
        table = training_table(
            features, values, weights=weights, nominal=self.nominal, task=self._task, reads=reads
        )
        names = target_names(y, values.shape[1], [f.name for f in table.schema.features])
        table = attrs.evolve(table, schema=attrs.evolve(table.schema, targets=names))
        if table.classes and len(table) < len(values):
            table = _with_every_class(table, values)
        with threads.limit(self.n_jobs):
            model = noting_commonest(self._grow(table, len(values)), table)
        setattr(self, self._attribute, model)
        self.n_outputs_ = values.shape[1]
        self._columns = features.names
        return values

    def _objective(self) -> Objective | None:
        return None if self.recipe is None else needs_of(self.recipe).objective

    def _predicts_targets(self) -> bool:
        """Quantiles, rates, times that were censored and effects cannot be held against `y`."""
        objective = self._objective()
        return not (objective and (objective.reads or self._model.row_answer.is_vector))

    def _less_loss(self, X: Any, targets: NDArray[Any], **options: Any) -> float:
        recipe = cart(objective=self._objective())
        return -float(evaluate(self._model, self._data(X), targets, recipe, **options).loss)

    def _weights(self, y: NDArray[Any], sample_weight: Any) -> Any:
        if sample_weight is None:
            return None
        weights = np.asarray(sample_weight, np.float64)
        if weights.shape not in ((), y.shape[:1]):
            raise ValueError(
                f"sample_weight must have shape {y.shape[:1]}, one a row, got {weights.shape}"
            )
        if not weights.any():
            raise ValueError("sample_weight is all zero; give at least one row a positive weight")
        return np.broadcast_to(weights, len(y))

    def _data(self, X: Any) -> Any:
        check_is_fitted(self)
        return by_position(checked_features(self, X, reset=False), self._columns)

    def _criterion(self) -> Criterion:
        if callable(self.criterion):
            return for_task(self.criterion, self._task)
        check_choice("criterion, unless a function,", self.criterion, self._criteria)
        return self._criteria[self.criterion]

    def _grow(self, table: Table, rows: int) -> Model:
        """Fit a table, which had so many `rows` before those of weight 0 were dropped."""
        raise NotImplementedError

    def _cart(self, rows: int) -> ParameterisedCart:
        settings = {name: getattr(self, name) for name in (*FOR_ANY_PIPELINE, *FOR_CART)}
        given: dict[str, Any] = settings | {"criterion": self._criterion()}
        return ParameterisedCart(rows, self.random_state, **given)

    def _checked_recipe(self, applied_anyway: Collection[str] = ()) -> Learner[Tree]:
        """Return the recipe, unless it is for another task or some parameter is at odds with it."""
        recipe: Learner[Tree] = self.recipe
        objective = needs_of(recipe, self._task).objective
        if objective and self._task == "classification" and objective.record.gives != "targets":
            raise ValueError(
                f"a classifier needs labels, which {objective} does not give; use ftree.fit"
            )
        decided = FOR_CART if isinstance(recipe, Recipe) else FOR_ANY_PIPELINE + FOR_CART
        self._refuse_if_set(name for name in decided if name not in applied_anyway)
        return recipe

    def _refuse_if_set(
        self,
        names: Iterable[str],
        decider: str = "this recipe",
        example: str = "ftree.c45(min_leaf=5)",
    ) -> None:
        defaults = inspect.signature(type(self)).parameters
        for name in names:
            if not np.array_equal(value := getattr(self, name), defaults[name].default):
                raise ValueError(
                    f"{decider} decides {name} for itself, so leave it out, got "
                    f"{value!r}; put settings in the recipe, as in {example}"
                )


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    _task = "classification"
    _criteria: ClassVar = {
        "gini": criteria.gini_gain,
        "entropy": criteria.information_gain,
        "log_loss": criteria.information_gain,
    }

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's class, typed as `y` was; `[row, output]` for several outputs."""
        data = self._data(X)
        predictor = prediction.predictor_of(self._model)
        with threads.limit(self.n_jobs):
            positions = predictor.choices(encode(self._model.schema, data, predictor.needed)[0])
        return self._labels(positions)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy."""
        return float(super().score(*collected(X, y, sample_weight)))

    def _labels(self, positions: NDArray[Any]) -> NDArray[Any]:
        answer = self._model.answer
        return answer.present(positions, labels=np.concatenate(answer.unpack(self.classes_)))

    def predict_proba(self, X: Any) -> Any:
        """Return `[row, class]` in the order of `classes_`; a list of those for several outputs."""
        return self._by_output(self._probabilities(X))

    def predict_log_proba(self, X: Any) -> Any:
        """Return the natural logarithm of `predict_proba`."""
        found = self._probabilities(X)
        with np.errstate(divide="ignore"):
            return self._by_output(list(map(np.log, found)))

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> NDArray[Any]:
        targets = super()._fit(X, y, sample_weight)
        classes = [np.unique(output) for output in targets.T]
        self.classes_: Any = self._by_output(classes)
        self.n_classes_ = self._by_output(np.array(list(map(len, classes))))
        return targets

    def _probabilities(self, X: Any) -> list[Floats]:
        data = self._data(X)
        found = prediction.predict_proba(self._model, data, n_jobs=self.n_jobs)
        return list(self._model.answer.unpack(found))

    def _by_output(self, each: Any) -> Any:
        """Return the only output's entry bare, as scikit-learn does."""
        return each if self.n_outputs_ > 1 else each[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _weights(self, y: NDArray[Any], sample_weight: Any) -> Any:
        check_classification_targets(y)
        weights = super()._weights(y, sample_weight)
        if (by_class := self._class_weight()) is None:
            return weights
        return compute_sample_weight(by_class, y) * (1 if weights is None else weights)

    def _class_weight(self) -> Any:
        """Return what is to be multiplied into the rows' weights."""
        return self.class_weight


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    _task = "regression"
    _criteria: ClassVar = {
        "squared_error": criteria.variance_gain,
        "friedman_mse": criteria.variance_gain,
        "absolute_error": criteria.absolute_error,
        "poisson": criteria.poisson_gain,
    }

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², or minus the mean loss if the objective gives a vector or reads columns."""
        check_is_fitted(self)
        X, y, sample_weight = collected(X, y, sample_weight)
        if self._predicts_targets():
            return float(super().score(X, y, sample_weight))
        return self._less_loss(X, np.asarray(y), weights=sample_weight)


def _with_every_class(table: Table, y: NDArray[Any]) -> Table:
    """Give back the classes that only rows of weight 0 have, as `classes_` lists those too."""
    whole = training_table(np.zeros((len(y), 1)), y, task="classification")
    assert table.origin is not None
    return attrs.evolve(table, classes=whole.classes, y=whole.y[table.origin.rows])


def store(self: Any, **parameters: Any) -> None:
    """Keep each parameter as it came: scikit-learn reads their names from the signature."""
    vars(self).update(parameters)
