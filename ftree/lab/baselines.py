"""A scikit-learn estimator among the recipes. Only a comparison that has one imports this."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils import get_tags

from ftree.conventions import Floats, Task, require
from ftree.data import Members, Table
from ftree.data.frames import as_frame
from ftree.data.notices import listing
from ftree.lab.predictions import truth_of, weighting
from ftree.lab.sklearn_conventions import is_estimator
from ftree.tree import Answer, Values
from ftree.tree.answers import Choices
from ftree.tree.model import USUAL

Form: TypeAlias = Literal["as given", "categories", "numbers"]

MOST_INDICATORS = 100
"""For one nominal column, so that a column of identifiers cannot fill the memory."""


@attrs.frozen(eq=False)
class Baseline:
    """An unfitted estimator, and the `form` in which it takes the columns."""

    estimator: Any
    task: Task
    form: Form

    @classmethod
    def of(cls, estimator: Any, seed: int) -> "Baseline":
        """Copy an estimator, and give the seed to each of its parts that has none."""
        if not (is_classifier(estimator) or is_regressor(estimator)):
            raise TypeError(f"a baseline must be a classifier or a regressor, got {estimator!r}")
        estimator = clone(estimator)
        for part in _parts(estimator):
            if part.get_params(deep=False).get("random_state", seed) is None:
                part.set_params(random_state=seed % 2**31)
        task: Task = "classification" if is_classifier(estimator) else "regression"
        return cls(estimator, task, _form_for(estimator))

    def check(self, table: Table) -> None:
        """Refuse a table whose weights the estimator cannot take."""
        if weighting(table):
            _weight_keyword(self.estimator)

    def changes_to(self, table: Table) -> list[str]:
        """Say what is done to a table so that the estimator can read it."""
        names = np.array([feature.name for feature in table.schema.features], object)
        encoded, filled = (names[columns].tolist() for columns in self._to_change(table))
        changes = {"one-hot columns for": encoded, "training medians in the gaps of": filled}
        return [f"{change} {listing(columns)}" for change, columns in changes.items() if columns]

    def fit(self, rows: Table) -> Callable[[Table], "BaselinePredictions"]:
        """Fit a copy of the estimator, and return a function that predicts other rows."""
        if self.task != rows.task:
            raise ValueError(f"the estimator is for {self.task}, but the task is {rows.task}")
        encoder = self._encoder(rows)
        estimator = clone(self.estimator)
        weights = weighting(rows, _weight_keyword(estimator)) if weighting(rows) else {}
        truth = np.array(truth_of(rows))
        estimator.fit(encoder.fit_transform(_columns(rows, self.form)), truth, **weights)
        return lambda new: BaselinePredictions(
            estimator, encoder.transform(_columns(new, self.form)), new
        )

    def _to_change(self, table: Table) -> tuple[list[int], list[int]]:
        """Return the columns to encode, and the others that have gaps to fill."""
        if self.form != "numbers":
            return [], []
        nominal = [i for i, f in enumerate(table.schema.features) if f.kind == "nominal"]
        gaps = np.flatnonzero(np.isnan(table.x).any(0) & (not _takes_gaps(self.estimator)))
        return nominal, [i for i in gaps.tolist() if i not in nominal]

    def _encoder(self, rows: Table) -> Any:
        steps = []
        if nominal := self._to_change(rows)[0]:
            one_hot = OneHotEncoder(
                handle_unknown="ignore", max_categories=MOST_INDICATORS, sparse_output=False
            )
            steps.append(make_column_transformer((one_hot, nominal), remainder="passthrough"))
        # Held-out rows may have gaps even if these have none.
        if self.form == "numbers" and not _takes_gaps(self.estimator):
            steps.append(SimpleImputer(strategy="median", keep_empty_features=True))
        return make_pipeline(*steps, FunctionTransformer())


@attrs.frozen(eq=False)
class BaselinePredictions:
    """The predictions of an estimator, with its classes put in the table's order."""

    estimator: Any
    x: Any
    rows: Table
    record = USUAL
    leaves = None

    @cached_property
    def answer(self) -> Answer:
        return self.rows.answer_for(USUAL)

    @cached_property
    def choices(self) -> Choices:
        predicted = np.reshape(self._ask("predict"), self.rows.y.shape)
        each = zip(self.answer.parts, predicted.T, strict=True)
        return np.column_stack([part.encode(own.tolist()) for part, own in each])

    @cached_property
    def probabilities(self) -> list[Floats]:
        if not hasattr(self.estimator, "predict_proba"):
            raise ValueError(
                "the estimator gives no probabilities; wrap it in CalibratedClassifierCV, "
                "or use a metric of labels or the scorer 'roc_auc'"
            )
        given, known = self._ask("predict_proba"), self.estimator.classes_
        if self.answer.is_bare:
            given, known = [given], [known]
        probabilities = [np.zeros((len(self.rows), part.width)) for part in self.answer.classes]
        for i, classes in enumerate(self.answer.classes):  # the training rows may lack a class
            probabilities[i][:, classes.encode(known[i].tolist())] = given[i]
        return probabilities

    @cached_property
    def margins(self) -> Floats | None:
        if not (self.answer.is_bare and hasattr(self.estimator, "decision_function")):
            return None
        if self.estimator.classes_.tolist() != list(self.rows.classes[0]):
            return None
        return np.asarray(self._ask("decision_function"))

    def grouped(self) -> tuple[Members, Values]:
        estimates = np.hstack(self.probabilities) if self.answer.classes else self.choices
        return Members.each_alone(self.rows.weight), Values(self.answer, self.choices, estimates)

    def _ask(self, method: str) -> Any:
        return getattr(self.estimator, method)(self.x.copy())  # a step may work in place


def _parts(estimator: Any) -> list[Any]:
    inner = estimator.get_params(deep=True).values()
    return [p for p in (estimator, *inner) if is_estimator(p) and hasattr(p, "fit")]


def _form_for(estimator: Any) -> Form:
    """Choose the caller's own columns, pandas categories, or one-hot and filled-in numbers."""
    parts = _parts(estimator)
    if any(map(_prepares_columns, parts)):
        return "as given"
    if any(hasattr(part, "transform") for part in parts):
        return "numbers"
    knows_levels = (hasattr(p, "categorical_features") or _is_from("ftree", p) for p in parts)
    return "categories" if any(knows_levels) else "numbers"


def _prepares_columns(part: Any) -> bool:
    """Tell whether a step may pick columns by name, or read text."""
    if not hasattr(part, "transform"):
        return False
    if isinstance(part, ColumnTransformer | FunctionTransformer) or not _is_from("sklearn", part):
        return True
    return bool(get_tags(part).input_tags.categorical or get_tags(part).input_tags.string)


def _takes_gaps(estimator: Any) -> bool:
    parts = [part for part in _parts(estimator) if not isinstance(part, Pipeline)]
    has_imputer = any(_is_from("sklearn.impute", part) for part in parts)
    return has_imputer or all(get_tags(part).input_tags.allow_nan for part in parts)


def _is_from(package: str, part: object) -> bool:
    return f"{type(part).__module__}.".startswith(f"{package}.")


def _weight_keyword(estimator: Any) -> str:
    """Return the keyword of `fit` by which weights reach the final estimator."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    parameters = inspect.signature(estimator.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    passes_on = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    if passes_on and _is_from("sklearn", estimator):
        inner = getattr(estimator, "estimator", None)
        return "sample_weight" if inner is None else _weight_keyword(inner)
    raise TypeError(
        f"{type(estimator).__name__} takes no sample_weight, but the rows have weights; "
        "leave those out, or choose another baseline"
    )


def _columns(rows: Table, form: Form) -> Any:
    """Return the features of some rows, and no target, weight, group or ignored column."""
    features = rows.schema.features
    origin = rows.origin
    if form == "numbers" or origin is None:
        return rows.x.copy()
    frame = as_frame(origin.data)
    if not frame.named and all(feature.kind == "number" for feature in features):
        return rows.x.copy()
    pandas = require("pandas", "a baseline that reads columns by name")
    if form == "categories":
        columns = dict(zip((feature.name for feature in features), rows.x.T, strict=True))
        for f in filter(lambda feature: feature.is_categorical, features):
            codes = np.nan_to_num(columns[f.name], nan=-1).astype(int)
            columns[f.name] = pandas.Categorical.from_codes(codes, f.levels, f.kind == "ordered")
        return pandas.DataFrame(columns)
    positions = [frame.names.index(feature.name) for feature in features]
    if isinstance(origin.data, pandas.DataFrame):
        return origin.data.iloc[origin.rows, positions]
    cells = {frame.names[i]: frame.copy_of(i)[origin.rows] for i in positions}
    return pandas.DataFrame(cells).infer_objects()
