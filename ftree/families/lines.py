"""A least-squares line in each node: a model tree (Karalič, 1992)."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import attrs
import numpy as np

from ftree.conventions import NEGLIGIBLE, Floats, Ints, drop_rounding_error
from ftree.criteria import declare
from ftree.data import Rows
from ftree.families.column_readers import OUTCOME
from ftree.families.least_squares import squared_errors
from ftree.objectives.contract import Objective, column_names
from ftree.tree import ObjectiveRecord
from ftree.tree.answers import Line

MOST_REGRESSORS = 50
"""The search holds a product of each pair for every row, and solves for them all at every cut."""

_ROWS_A_COEFFICIENT = 10
_ROUNDING = 1e-13  # of a number


def linear(regressors: str | Iterable[str]) -> Objective:
    """A least-squares line in each node. `predict` gives its value at each row.

    Splits go by the squared error left by a line on each side, so each side needs more rows than
    the line has coefficients.

    A node's `summary.value` is the intercept, the slopes, and then what each regressor adds where
    it is missing.

    Args:
        regressors: The names of 1 to 50 numeric features. One that the earlier ones explain at a
            node has a slope of 0 there, and a missing value counts as the node's mean.

    Examples:
        >>> import ftree
        >>> data = {"x": range(8), "y": [1, 3, 5, 7, 6, 5, 4, 3]}
        >>> print(ftree.fit(data, "y", ftree.cart(objective=linear(["x"]), min_leaf=1)))
        y (8 rows, 2 leaves)
        ├─ x <= 2.5 → 1 + 2·x (3)
        └─ x > 2.5 → 10 - 1·x (5)
    """
    line = _Line(column_names(regressors))
    if not 0 < len(line.regressors) <= MOST_REGRESSORS:
        raise ValueError(
            f"linear needs the names of 1 to {MOST_REGRESSORS} regressors, got "
            f"{len(line.regressors)}; the other columns can still be split on"
        )
    return Objective(
        line.estimate,
        line.squared_error,
        statistics=line.statistics,
        scores=line.scores,
        criterion=line_gain,
        regressors=line.regressors,
        min_leaf=_ROWS_A_COEFFICIENT * (1 + len(line.regressors)),
        task="regression",
        separable=True,
        record=ObjectiveRecord("linear", [("regressors", line.regressors)], gives="number"),
    )


class _Fit(NamedTuple):
    """A line, what it leaves, and uncorrelated columns that span its regressors."""

    intercept: float
    slopes: Floats
    means: Floats
    residuals: Floats
    basis: Floats


@attrs.frozen
class _Line:
    regressors: tuple[str, ...]

    def x(self, rows: Rows) -> Floats:
        return np.column_stack([rows[name] for name in self.regressors])

    def fit(self, rows: Rows) -> _Fit:
        x, y = self.x(rows), rows.computed(OUTCOME)
        known = ~np.isnan(x)
        share = rows.weight / rows.weight.sum()
        root = np.sqrt(share)
        means = share @ np.where(known, x, 0) / np.maximum(share @ known, np.finfo(float).tiny)
        centred, outcome = np.where(known, x - means, 0), y - share @ y
        kept, basis = _independent(centred * root[:, None], means)
        slopes = np.zeros(len(means))
        slopes[kept] = np.linalg.solve(basis * root @ centred[:, kept], basis @ (root * outcome))
        intercept = share @ y - means @ slopes
        return _Fit(intercept, slopes, means, outcome - centred @ slopes, (basis / root).T)

    def estimate(self, rows: Rows) -> Floats:
        fit = self.fit(rows)
        return np.concatenate([[fit.intercept], fit.slopes, fit.slopes * fit.means])

    def squared_error(self, line: Floats, rows: Rows) -> Floats:
        return np.asarray((rows.computed(OUTCOME) - Line.of(line).at(self.x(rows))) ** 2)

    def terms(self, rows: Rows) -> Floats:
        """Return `(1, regressors, target)`, or zeros where the line is exact.

        The node's basis and residuals stand for those. They leave the same errors on each side,
        and lose no digits.
        """
        fit = self.fit(rows)
        terms = np.zeros((len(rows), len(self.regressors) + 2))
        if np.ptp(fit.residuals) > max(
            NEGLIGIBLE * np.ptp(rows.y), _ROUNDING * np.abs(rows.y).max()
        ):
            terms[:, 0] = 1
            terms[:, 1 : 1 + fit.basis.shape[1]] = fit.basis
            terms[:, -1] = fit.residuals
        return terms

    def scores(self, rows: Rows) -> Floats:
        """Return how each row pulls at each coefficient (Zeileis, Hothorn and Hornik, 2008)."""
        terms = self.terms(rows)
        return np.asarray(terms[:, :-1] * terms[:, -1:])

    def statistics(self, rows: Rows) -> Floats:
        """Return what adds up to the number of rows, and then the product of each pair of terms."""
        terms = self.terms(rows)
        first, second = np.triu_indices(terms.shape[1])
        counting = terms[:, 0] / rows.weight_each
        return np.column_stack([counting, terms[:, first] * terms[:, second]])


def _independent(centred: Floats, means: Floats) -> tuple[Ints, Floats]:
    """Return which columns add to those before them, and an orthonormal row for each of those.

    As in R, a column adds nothing if under 1e-7 of its length remains. But it is not dropped
    merely for lying far from 0, as a time in seconds does.
    """
    kept, basis = list[int](), np.empty((0, len(centred)))
    for i, column in enumerate(centred.T):
        spread = float(np.linalg.norm(column))
        length = math.hypot(spread, means[i])
        rest = column
        for _ in range(2):  # the second pass removes what rounding left in the first
            rest = rest - basis @ rest @ basis
        remains = float(np.linalg.norm(rest))
        if remains > max(min(1e-7 * length, 1e-4 * spread), _ROUNDING * length):
            kept, basis = [*kept, i], np.vstack([basis, rest / remains])
    return np.array(kept, np.int64), basis


@declare(additive=True)
def line_gain(sums: Floats) -> Floats:
    """The fall in mean squared error, from the rows' number and their sums of products."""
    count, products = sums[..., 0], sums[..., 1:]
    size = (math.isqrt(8 * products.shape[-1] + 1) - 1) // 2
    whole = products.sum(-2)
    fall = squared_errors(whole, size) - squared_errors(products, size).sum(-1)
    enough = np.count_nonzero(count >= size * (1 - NEGLIGIBLE), -1) >= 2
    return np.where(enough, drop_rounding_error(fall, whole[..., -1]) / whole[..., 0], -np.inf)
