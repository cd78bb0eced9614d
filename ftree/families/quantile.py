"""A band of quantiles in each node."""

from collections.abc import Iterable
from numbers import Real

import attrs
import numpy as np

from ftree.conventions import Floats, Range
from ftree.data import Rows
from ftree.objectives.contract import Objective
from ftree.tree import ObjectiveRecord

_ROUNDING = 1e-12  # by which a sum of weights may fall short of the level that it reaches


def quantiles(levels: Iterable[float]) -> Objective:
    """The target's quantiles, judged by pinball loss. `predict` gives `[row, level]`.

    Splits go by which side of each of the node's quantiles a row lies on (Athey, Tibshirani and
    Wager, 2019), so they find changes in spread as well as in the middle.

    Args:
        levels: Distinct shares between 0 and 1, such as `[0.1, 0.5, 0.9]`.

    Examples:
        >>> import ftree
        >>> band = ftree.cart(objective=quantiles([0.1, 0.9]), max_depth=0)
        >>> print(ftree.fit({"x": range(20)}, range(20), band))
        y (20 rows, 1 leaf) → 10% 1, 90% 17 (20)
    """
    given = (levels,) if isinstance(levels, Real) else tuple(levels)
    for level in given:
        Range(0, 1, open_low=True, open_high=True).check("quantiles: each level", level)
    if not given or len(set(given)) < len(given):
        raise ValueError(f"quantiles needs distinct levels, such as [0.1, 0.5, 0.9], got {given}")
    shares = tuple(map(float, given))
    band = _Band(shares)
    return Objective(
        band.estimate,
        band.pinball,
        statistics=band.sides,
        measures={"coverage": _coverage},
        names=[f"{100 * level:.12g}%" for level in shares],
        task="regression",
        separable=True,
        # Fitting makes "number" into "vector", once it has seen the estimate's shape.
        record=ObjectiveRecord("quantiles", [("levels", shares)], gives="number"),
    )


def _coverage(predictions: Floats, rows: Rows) -> tuple[float, ...]:
    """Return, for each level, the share of the rows that are at or below its quantile."""
    covered = rows.y[:, None] <= predictions.reshape(len(rows), -1)
    return tuple(np.average(covered, 0, rows.weight).tolist())


@attrs.frozen
class _Band:
    levels: tuple[float, ...]

    def estimate(self, rows: Rows) -> Floats:
        """Return the least value that at least each level's share of the weight does not exceed."""
        if (y := rows.y).ndim > 1:
            raise ValueError(f"quantiles needs one target, got {y.shape[1]}; fit a tree for each")
        order = y.argsort()
        below = rows.weight[order].cumsum()
        wanted = np.multiply(self.levels, below[-1] * (1 - _ROUNDING))
        return np.asarray(y[order[below.searchsorted(wanted)]])

    def pinball(self, value: Floats, rows: Rows) -> Floats:
        levels = np.array(self.levels)
        miss = rows.y[:, None] - value
        return np.asarray(np.maximum(levels * miss, (levels - 1) * miss).sum(1))

    def sides(self, rows: Rows) -> Floats:
        """Return -1, 0 or 1, so that rows tied with a quantile differ from those on either side."""
        return np.asarray(np.sign(rows.y[:, None] - self.estimate(rows)))
