"""C4.5's estimate of the errors that a leaf will make (Quinlan, 1993)."""

import math
from typing import NamedTuple

import numpy as np

from ftree.conventions import TIE
from ftree.kernels.jit import F1, F2, I1, Out, allocates_nothing, helper, kernel

SLACK = 0.1 + 1e-6  # estimated errors by which the smaller tree is favoured, as in J48


class Pessimism(NamedTuple):
    """How to estimate errors. `z` is the normal deviate of the `confidence`.

    The classes of target t start at `offsets[t]`. `prices[true, predicted]` may be empty.
    """

    confidence: float
    z: float
    offsets: I1
    prices: F2


@kernel
def estimate_errors(counts: F2, rule: Pessimism, errors: Out[F1]) -> None:
    """Fill in the estimated errors of leaves with these counts."""
    for node in range(len(counts)):
        errors[node] = leaf_errors(counts[node], rule)


@helper
@allocates_nothing
def extra_errors(weight: float, errors: float, confidence: float, z: float) -> float:
    """Return what the upper confidence limit of a binomial adds to the errors seen."""
    if weight < 1e-6:
        return 0.0
    n = weight
    e = max(errors, 1.0)
    normal = max(n - e, 0.0)
    if e + 0.5 < n:
        f = (e + 0.5) / n
        margin = z * math.sqrt(f * (1 - f) / n + z * z / (4 * n * n))
        normal = n * (f + z * z / (2 * n) + margin) / (1 + z * z / n) - e
    if errors >= 1:
        return normal
    # The limit is exact for no errors, and interpolated from there to one error.
    exact = n * (1 - math.pow(confidence, 1 / n))
    return exact + errors * (normal - exact)


@helper
@allocates_nothing
def leaf_errors(counts: F1, rule: Pessimism) -> float:
    total = 0.0
    prices = rule.prices
    for target in range(len(rule.offsets) - 1):
        first, stop = rule.offsets[target], rule.offsets[target + 1]
        weight = 0.0
        least = np.inf
        label = first
        for true in range(first, stop):
            weight += counts[true]
        for answer in range(first, stop):
            cost = 0.0 if len(prices) else weight - counts[answer]
            for true in range(len(prices)):
                cost += counts[true] * prices[true, answer]
            if cost < least * (1 - TIE):
                least = cost
                label = answer
        typical = 0.0 if len(prices) else 1.0  # the price of a mistake that was not seen
        for true in range(len(prices)):
            typical += prices[true, label] / max(len(prices) - 1, 1)
        errors = weight - counts[label]
        total += least + typical * extra_errors(weight, errors, rule.confidence, rule.z)
    return total
