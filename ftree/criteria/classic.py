"""The criteria of ID3, C4.5 and CART."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ftree.conventions import NEGLIGIBLE, Floats, drop_rounding_error
from ftree.criteria.contract import declare, gain

_TINY = np.finfo(np.float64).tiny


def xlogx(x: ArrayLike) -> Floats:
    """Return x ln x, with 0 ln 0 = 0.

    Args:
        x: Numbers of at least 0, in any shape.
    """
    values = np.asarray(x, dtype=np.float64)
    result: Floats = values * np.log(np.maximum(values, _TINY))
    return result


@declare(kernel="entropy")
def entropy(p: ArrayLike, base: float = 2) -> Floats:
    """Shannon's entropy, -Σ p log p.

    Args:
        p: Class shares `[..., class]`, which add up to 1.
        base: The logarithm's base: 2 for bits, or `math.e` for nats.

    Examples:
        >>> float(entropy([0.5, 0.5]))
        1.0
    """
    if not base > 1:
        raise ValueError(f"entropy: base must be a number above 1, got {base!r}")
    result: Floats = 0 - xlogx(p).sum(-1) / math.log(base)  # "0 -" never gives -0.0
    return result


@declare(kernel="gini")
def gini(p: ArrayLike) -> Floats:
    """The chance that two rows drawn at random differ in class.

    Args:
        p: Class shares `[..., class]`, which add up to 1.
    """
    shares = np.asarray(p, dtype=np.float64)
    result: Floats = (shares * (1 - shares)).sum(-1)
    return result


information_gain = gain(entropy, concave=True, name="information_gain")
"""The fall in `entropy`, in bits, from `counts[..., branch, class]` (Quinlan, 1986)."""
gini_gain = gain(gini, concave=True, name="gini_gain")
"""The fall in `gini`, from `counts[..., branch, class]` (Breiman et al., 1984)."""


@declare(task="classification", impurity=entropy)
def gain_ratio(stats: ArrayLike) -> Floats:
    """Information gain over the entropy of the branch sizes (Quinlan, 1986).

    Args:
        stats: Weighted class counts `[..., branch, class]`.
    """
    gains = information_gain(stats)
    sizes = np.asarray(stats, dtype=np.float64).sum(-1)
    split_information = entropy(sizes / np.maximum(sizes.sum(-1, keepdims=True), _TINY))
    result: Floats = gains / np.maximum(split_information, _TINY)
    return result


def _squared_error(sums: Floats) -> Floats:
    weight, total, squares = sums.T
    return np.asarray(squares - total * (total / np.where(weight > 0, weight, 1)))


@declare(task="regression", additive=True, branch_loss=_squared_error, kernel="variance")
def variance_gain(stats: ArrayLike) -> Floats:
    """The fall in the variance of a numeric target (Morgan and Sonquist, 1963).

    Args:
        stats: Each branch's sums of `(w, w*y, w*y*y)`, as `[..., branch, 3]`, where w is a row's
            weight and y its target.

    Examples:
        >>> float(variance_gain([[2, -2, 2], [2, 2, 2]]))
        1.0
    """
    given = np.asarray(stats, dtype=np.float64)
    if given.ndim < 2 or given.shape[-1] != 3:
        raise ValueError(
            f"variance_gain takes sums[..., branch, (w, w*y, w*y*y)], got shape {given.shape}; "
            "for the variance of other statistics, use spread_gain"
        )
    weights, sums, squares = np.moveaxis(given, -1, 0)
    total = np.maximum(weights.sum(-1), _TINY)
    mean, mean_square = sums.sum(-1) / total, squares.sum(-1) / total
    offsets = sums / np.maximum(weights, _TINY) - mean[..., None]
    # For constant y the variance is itself rounding error, and may even come out negative.
    variance = np.maximum(mean_square - mean**2, NEGLIGIBLE * mean_square)
    return drop_rounding_error((weights * offsets**2).sum(-1) / total, variance)


@declare(statistics="spread", additive=True, branch_loss=_squared_error, kernel="variance")
def spread_gain(stats: ArrayLike) -> Floats:
    """The fall in the variance of an objective's or a recipe's statistics, added over them.

    Args:
        stats: The sums that `variance_gain` takes, for one statistic at a time.
    """
    return variance_gain(stats)
