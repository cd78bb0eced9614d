"""Regression criteria for losses other than the squared error."""

from typing import TYPE_CHECKING

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ftree.conventions import NEGLIGIBLE, Floats, drop_rounding_error
from ftree.criteria.classic import xlogx
from ftree.criteria.contingency import ratio
from ftree.criteria.contract import by_rows, declare
from ftree.kernels.medians import node_medians, running_deviations
from ftree.kernels.members import Members

if TYPE_CHECKING:
    from ftree.data.rows import Rows


def uncentred_counts(rows: "Rows") -> Floats:
    """Return `(1, y)` for each row and target."""
    y = rows.y.reshape(len(rows), -1)
    if (y < 0).any():
        target = rows.table.schema.targets[y.min(0).argmin()]
        raise ValueError(
            f"poisson_gain needs counts or rates of at least 0, but {target!r} has {y.min():g}; "
            "use variance_gain for such a target"
        )
    vectors = np.ones((*y.shape, 2))
    vectors[..., 1] = y
    return vectors


@declare(task="regression", statistics=uncentred_counts, loss="poisson_deviance", additive=True)
def poisson_gain(stats: ArrayLike) -> Floats:
    """The fall in half the mean Poisson deviance, for a target of counts or rates.

    As in scikit-learn, a split with a branch of only zeros scores -inf, because that branch would
    predict that nothing can ever happen there.

    Args:
        stats: Each branch's sums of `(w, w*y, ...)`, where w is a row's weight and y its target,
            not centred.
    """
    sums = np.asarray(stats, np.float64)
    if sums.ndim < 2 or sums.shape[-1] < 2 or (sums[..., :2] < 0).any():
        raise ValueError(
            "poisson_gain takes sums[..., branch, (w, w*y)] of at least 0, "
            f"got {np.array2string(sums, threshold=8)}"
        )
    weights, counts = sums[..., 0], sums[..., 1]
    total = weights.sum(-1, keepdims=True)
    expected = weights * ratio(counts.sum(-1, keepdims=True), total)
    rate = ratio(counts, expected)
    # The terms 1 - rate add up to nothing, but they keep the branches' terms from cancelling.
    deviance = np.where(np.abs(1 - rate) > NEGLIGIBLE, expected * (xlogx(rate) + (1 - rate)), 0)
    barren = ((counts == 0) & (weights > 0)).any(-1)
    return np.where(barren, -np.inf, ratio(deviance, total).sum(-1))[()]


@attrs.frozen(repr=False)
class Median:
    """Each target's weighted median: halfway between two values that share the middle."""

    def of_nodes(self, members: Members, y: Floats) -> Floats:
        """Return `[node, target]`, given `y[slot, target]`."""
        return node_medians(members, y)

    def __call__(self, rows: "Rows") -> Floats:
        y = rows.y.reshape(len(rows), -1).astype(np.float64)
        return self.of_nodes(Members.everyone(rows.weight), y).reshape(rows.y.shape[1:])

    def __repr__(self) -> str:
        return "median"


median = Median()


@declare(kernel="absolute_error")
def absolute_error_gains(y: Floats, weight: Floats) -> Floats:
    """Return, for each cut, the fall in mean absolute deviation from the median."""
    before, after = running_deviations(y, weight)
    gains = drop_rounding_error(before[-1] - before[:-1] - after[1:], before[-1])
    result: Floats = gains / weight.sum()
    return result


absolute_error = by_rows(
    absolute_error_gains,
    task="regression",
    leaf=median,
    loss="absolute_error",
    additive=True,
    name="absolute_error",
)
"""Least absolute deviation, with median leaves (Breiman et al., 1984)."""
