"""The logarithm of the chi-square tail, which in SciPy underflows."""

import math

import numpy as np

from ftree.conventions import Floats
from ftree.kernels.jit import F1, Out, kernel


def log_chi_square_tail(statistic: Floats, freedom: Floats) -> Floats:
    """Return the logarithm of each p-value, for whole degrees of freedom. It never underflows."""
    logs = np.zeros(len(statistic))
    _log_tail(np.ascontiguousarray(statistic), np.ascontiguousarray(freedom), logs)
    return logs


@kernel
def _log_tail(statistic: F1, freedom: F1, logs: Out[F1]) -> None:
    """With x half the statistic, each two more degrees add x^a exp(-x) / Γ(a + 1) to the tail."""
    for i in range(len(logs)):
        x = statistic[i] / 2
        degrees = round(freedom[i])
        if x <= 0 or degrees < 1:
            continue
        if degrees % 2 == 0:
            total = -x
        elif x < 700:
            total = math.log(math.erfc(math.sqrt(x)))
        else:
            total = -x - math.log(math.pi * x) / 2 + math.log1p((0.75 / x - 0.5) / x)
        for twice_a in range(2 - degrees % 2, degrees, 2):
            term = twice_a / 2 * math.log(x) - x - math.lgamma(twice_a / 2 + 1)
            total = max(total, term) + math.log1p(math.exp(-abs(total - term)))
        logs[i] = min(total, 0.0)
