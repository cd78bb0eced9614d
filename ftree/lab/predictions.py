"""What a fit says of held-out rows. Metrics read this, and so can judge any kind of model."""

from functools import cached_property
from typing import Any, Protocol

import attrs
from numpy.typing import NDArray

from ftree.conventions import Floats
from ftree.data import Members, Rows, Table
from ftree.data.matching import recoded
from ftree.prediction import predictor_of
from ftree.tree import Answer, Model, ObjectiveRecord, Values
from ftree.tree.answers import Choices
from ftree.tree.model import USUAL


class Predictions(Protocol):
    """The answers for some `rows`. Each array is worked out once, however many metrics read it."""

    @property
    def rows(self) -> Table: ...

    @property
    def record(self) -> ObjectiveRecord: ...

    @property
    def leaves(self) -> int | None: ...

    @property
    def answer(self) -> Answer:
        """The kind of answer that a row gets."""

    @property
    def choices(self) -> Choices:
        """`[row, part]`: numbers, or the positions of classes."""

    @property
    def probabilities(self) -> list[Floats]:
        """`[row, class]` for each target."""

    @property
    def margins(self) -> Floats | None:
        """What an estimator's `decision_function` gives, if it has one."""

    def grouped(self) -> tuple[Members, Values]:
        """Return the rows in groups that get one answer, and those answers."""


@attrs.frozen(eq=False)
class TreePredictions:
    """The predictions of a tree or a forest."""

    model: Model
    rows: Table
    margins = None

    @property
    def record(self) -> ObjectiveRecord:
        return self.model.objective

    @property
    def leaves(self) -> int:
        return self.model.n_leaves

    @property
    def answer(self) -> Answer:
        return self.model.row_answer

    @cached_property
    def choices(self) -> Choices:
        return predictor_of(self.model).choices(self._x)

    @cached_property
    def probabilities(self) -> list[Floats]:
        return self.answer.split(predictor_of(self.model).estimates(self._x))

    def grouped(self) -> tuple[Members, Values]:
        return predictor_of(self.model).grouped(self._x, self.rows.weight)

    @cached_property
    def _x(self) -> Floats:
        return recoded(self.rows, self.model.schema.features)


def truth_of(rows: Table, record: ObjectiveRecord = USUAL) -> NDArray[Any]:
    """Return the targets as `predict` gives them, or as an objective's own functions saw them."""
    if record.gives == "targets":
        return rows.answer_for(USUAL).present(rows.y)
    return Rows.everyone(rows).y


def weighting(rows: Table, keyword: str = "sample_weight") -> dict[str, Floats]:
    """Return the keyword argument for weights, or none if every weight is 1."""
    return {} if (rows.weight == 1).all() else {keyword: rows.weight.copy()}
