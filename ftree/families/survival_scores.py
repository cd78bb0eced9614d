"""The Brier score of survival curves, allowing for censoring (Graf and others, 1999)."""

import numpy as np

from ftree.conventions import Floats

_TIMES = 50
_SPAN = 0.05, 0.85  # quantiles of the times; beyond them, too few rows are left to judge by


def usual_times(time: Floats, weight: Floats) -> Floats:
    """Return the times over which the score is averaged."""
    first, last = np.quantile(time, _SPAN, weights=weight, method="inverted_cdf")
    return np.linspace(float(first), float(last), _TIMES)


def brier_by_row(
    curves: Floats, times: Floats, time: Floats, event: Floats, weight: Floats
) -> Floats:
    """Return each row's mean squared error over even `times`, given `curves[row, time]`.

    A row whose fate is known stands in for those censored by then, so that the others count for 0.
    """
    steps, rank = np.unique(time, return_inverse=True)
    censored = np.bincount(rank, weight * (1 - event))
    outlasting = np.append(np.bincount(rank, weight)[:0:-1].cumsum()[::-1], 0)
    leaving = np.divide(censored, censored + outlasting, where=censored > 0, out=censored * 0)
    followed = np.append(1, (1 - leaving).cumprod())  # before each step, and after the last
    is_alive = time[:, None] > times
    at_times = np.maximum(followed[steps.searchsorted(times, "right")], np.finfo(float).tiny)
    errors = np.where(
        is_alive, (1 - curves) ** 2 / at_times, curves**2 * (event / followed[rank])[:, None]
    )
    return np.asarray(np.trapezoid(errors, axis=1) / (len(times) - 1))
