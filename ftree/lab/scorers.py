"""scikit-learn's scorers as metrics. Only a comparison that names one imports this."""

from collections.abc import Callable
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from ftree.lab.predictions import Predictions, truth_of, weighting


@attrs.frozen
class SklearnScorer:
    """A scorer asks an estimator for the input that it needs, and negates a loss.

    One that was given `by_name` takes the label 1 as positive. Two classes without that label are
    shown to it as 0 and 1, which makes the last one positive, as it is for other metrics.
    """

    name: str
    scorer: Callable[..., Any]
    by_name: bool
    higher_is_better: ClassVar[bool] = True

    def __call__(self, said: Predictions) -> float:
        rows = said.rows
        classes = said.answer.classes
        if said.answer.is_vector:
            raise ValueError(
                f"{self.name} cannot score this objective's answers; use metric='loss'"
            )
        labels = [np.array(own.labels) for own in classes]
        truth, predicted = truth_of(rows, said.record), said.answer.present(said.choices)
        if (
            self.by_name
            and classes
            and all(len(c.labels) == 2 and 1 not in c.labels for c in classes)
        ):
            labels = [np.arange(2)] * len(classes)
            positions = np.concatenate(labels)
            truth, predicted = (said.answer.present(y, positions) for y in (rows.y, said.choices))
        estimator = _Answered(said, labels, predicted)
        return float(self.scorer(estimator, rows.x, truth, **weighting(rows)))


class _Answered(BaseEstimator):  # type: ignore[misc]
    """An estimator that gives the answers which are already known."""

    def __init__(self, said: Predictions, labels: list[NDArray[Any]], predicted: Any) -> None:
        self.said = said
        self.labels = labels
        self.predicted = predicted

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.labels:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    @property
    def classes_(self) -> Any:
        return self.labels[0] if self.said.answer.is_bare else self.labels

    def predict(self, x: object) -> Any:
        return self.predicted

    def predict_proba(self, x: object) -> Any:
        if not self.labels:
            raise ValueError("the scorer needs the probabilities of classes, but these are numbers")
        return self.said.probabilities[0] if self.said.answer.is_bare else self.said.probabilities

    @available_if(lambda self: self.said.margins is not None)  # type: ignore[untyped-decorator]
    def decision_function(self, x: object) -> Any:
        return self.said.margins
