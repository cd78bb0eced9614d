"""The built-in losses of a label, of class shares, and of a number."""

from abc import abstractmethod
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints
from ftree.criteria import xlogx
from ftree.objectives.totals import RowLoss, Totals, TotalsLoss
from ftree.tree import Classes, Values

LEAST_SHARE = 1e-6
"""Log loss takes a smaller probability for this one, so that one row cannot make it infinite."""

_TINY = np.finfo(np.float64).tiny


class ClassLoss(TotalsLoss):
    """A loss for which it matters only what class a row has."""

    @abstractmethod
    def by_class(self, classes: Classes, choices: Ints, shares: Floats) -> Floats:
        """Return `[node, class]`: the loss of a row of each class, then of one never seen."""

    def _by_target(self, values: Values) -> list[Floats]:
        answer = values.answer
        return list(
            map(self.by_class, answer.classes, values.choices.T, answer.split(values.estimates))
        )

    def of_rows(self, y: NDArray[Any], owner: Ints, values: Values) -> Floats:
        each = zip(self._by_target(values), y.T, strict=True)
        return np.column_stack([loss[owner, own.clip(max=loss.shape[1] - 1)] for loss, own in each])

    def of_totals(self, totals: Totals, values: Values) -> Floats:
        each = zip(self._by_target(values), values.answer.split(totals.counts), strict=True)
        return np.asarray(sum((counts * loss[:, :-1]).sum(1) for loss, counts in each))


@attrs.frozen
class Mistakes(ClassLoss):
    """1 for a wrong label, or else its cost."""

    def by_class(self, classes: Classes, choices: Ints, shares: Floats) -> Floats:
        if classes.prices is None:
            return np.asarray(np.arange(classes.width + 1) != choices[:, None], np.float64)
        unseen = np.full(classes.width, classes.prices.max())  # any answer is as wrong
        return np.asarray(np.vstack([classes.prices, unseen]).T[choices])


@attrs.frozen
class LogLoss(ClassLoss):
    """-ln of the probability given to the row's class."""

    def by_class(self, classes: Classes, choices: Ints, shares: Floats) -> Floats:
        return np.asarray(0 - np.log(_with_unseen(shares).clip(LEAST_SHARE)))


@attrs.frozen
class Brier(ClassLoss):
    """The squared distance from the probabilities to certainty of the row's class."""

    def by_class(self, classes: Classes, choices: Ints, shares: Floats) -> Floats:
        return np.asarray((shares**2).sum(1, keepdims=True) - 2 * _with_unseen(shares) + 1)


def _with_unseen(shares: Floats) -> Floats:
    return np.pad(shares, [(0, 0), (0, 1)])


@attrs.frozen
class SquaredError(TotalsLoss):
    def of_rows(self, y: NDArray[Any], owner: Ints, values: Values) -> Floats:
        return np.asarray((y - values.choices[owner]) ** 2)

    def of_totals(self, totals: Totals, values: Values) -> Floats:
        bias = totals.weight[:, None] * (values.choices - totals.means) ** 2
        return np.asarray((totals.squares + bias).sum(1))


@attrs.frozen
class AbsoluteError(RowLoss):
    def of_rows(self, y: NDArray[Any], owner: Ints, values: Values) -> Floats:
        return np.asarray(np.abs(y - values.choices[owner]))


@attrs.frozen
class PoissonDeviance(RowLoss):
    """2 (y ln(y / mean) - y + mean)."""

    def of_rows(self, y: NDArray[Any], owner: Ints, values: Values) -> Floats:
        if (y < 0).any():
            raise ValueError(
                f"the Poisson deviance needs targets of at least 0, got {y.min():g}; "
                "use variance_gain for such a target"
            )
        # A mean of 0 says that nothing can happen. It gets a large loss, and not an infinite one.
        mean = np.maximum(values.choices[owner], np.maximum(y * 1e-100, _TINY))
        ratio = y / mean
        deviance = (2 * mean * (xlogx(ratio) + (1 - ratio))).clip(0)
        return np.where(y == values.choices[owner], 0.0, deviance)
