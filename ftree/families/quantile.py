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
    return Objective(
        estimate=_Quantiles(shares),
        loss=_Pinball(shares),
        statistics=_Sides(shares),
        names=[f"{100 * level:.12g}%" for level in shares],
        task="regression",
        record=ObjectiveRecord("quantiles", [("levels", shares)], gives="number"),
    )


@attrs.frozen
class _Quantiles:
    """The least value that at least each level's share of the weight does not exceed."""

    levels: tuple[float, ...]

    def __call__(self, rows: Rows) -> Floats:
        if (y := rows.y).ndim > 1:
            raise ValueError(f"quantiles needs one target, got {y.shape[1]}; fit a tree for each")
        order = y.argsort()
        below = rows.weight[order].cumsum()
        return np.asarray(
            y[order[below.searchsorted(np.multiply(self.levels, below[-1] * (1 - _ROUNDING)))]]
        )


@attrs.frozen
class _Pinball:
    levels: tuple[float, ...]

    def __call__(self, value: Floats, rows: Rows) -> Floats:
        miss, levels = rows.y[:, None] - value, np.array(self.levels)
        return np.asarray(np.maximum(levels * miss, (levels - 1) * miss).sum(1))


@attrs.frozen
class _Sides:
    """-1, 0 or 1, so that rows tied with a quantile differ from those on either side."""

    levels: tuple[float, ...]

    def __call__(self, rows: Rows) -> Floats:
        at = _Quantiles(self.levels)(rows)
        return np.asarray(np.sign(rows.y[:, None] - at))
