"""Tests of whether recipes differ. Scores are higher for better, with a column for each recipe."""

import math
from collections import Counter, defaultdict
from importlib import import_module
from itertools import product
from operator import add
from types import ModuleType

import numpy as np

from ftree.conventions import Floats

MOST_EXACT_DIFFERENCES = 500
MOST_EXACT_STEPS = 300_000
"""Past these, Wilcoxon's and Friedman's exact distributions take too long to work out."""


def _stats() -> ModuleType:
    return import_module("scipy.stats")  # on first use, as it is slow


def settled(values: Floats) -> Floats:
    """Round away the error in sums and differences, which would break true ties."""
    return np.array([float(f"{value:.10g}") for value in values.flat]).reshape(values.shape)


def ranks(scores: Floats) -> Floats:
    """Rank each row from 1 for the best. Ties share their ranks, and NaN comes last."""
    return np.asarray(_stats().rankdata(np.where(np.isnan(scores), np.inf, -scores), axis=1))


def corrected_t(differences: Floats, test_to_train: float) -> float:
    """Return the p-value of the corrected resampled t-test (Nadeau and Bengio, 2003).

    Folds share training rows, so the variance of their mean is more than 1/n of their own.
    """
    count = len(differences)
    if count < 2 or not differences.any():
        return 1.0
    if not np.ptp(differences):  # no spread to judge by, so the signs are the only evidence
        return 0.5 ** (count - 1)
    error = np.sqrt((1 / count + test_to_train) * differences.var(ddof=1))
    return float(2 * _stats().t.sf(abs(differences.mean()) / error, count - 1))


def wilcoxon(differences: Floats) -> float:
    """Return the two-sided p-value of Wilcoxon's signed-rank test, which leaves out the zeros.

    SciPy's own exact distribution assumes that no two differences are of one size.
    """
    differences = differences[differences != 0]
    if len(differences) > MOST_EXACT_DIFFERENCES:
        return float(_stats().wilcoxon(differences).pvalue)
    doubled = (2 * _stats().rankdata(abs(differences))).astype(int)  # shared ranks end in .5
    observed = min(doubled[differences > 0].sum(), doubled[differences < 0].sum())
    chances = np.zeros(observed + 1)  # of each sum of the positive ranks, under random signs
    chances[0] = 1
    for rank in doubled:
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def friedman(scores: Floats) -> float:
    """Return the p-value of Friedman's test that three or more recipes rank alike."""
    scores = scores[np.ptp(scores, axis=1) > 0]
    if not len(scores):
        return 1.0
    by_set = ranks(scores)
    chances = _chances_of_rank_sums(by_set)
    if chances is None:
        return float(_stats().friedmanchisquare(*scores.T).pvalue)
    observed = (by_set.sum(0) ** 2).sum()
    as_uneven = (p for sums, p in chances.items() if np.dot(sums, sums) >= observed)
    return min(1.0, math.fsum(as_uneven))


def _chances_of_rank_sums(by_set: Floats) -> dict[tuple[float, ...], float] | None:
    """Return the chance of each sorted set of sums if every row is shuffled; None if too many."""
    chances: dict[tuple[float, ...], float] = {(0.0,) * by_set.shape[1]: 1.0}
    steps = 0
    for row in by_set.tolist():
        repeats = math.prod(map(math.factorial, Counter(row).values()))
        steps += len(chances) * math.factorial(len(row)) // repeats
        if steps > MOST_EXACT_STEPS:
            return None
        orders = _distinct_orders(row)
        before, chances = chances, defaultdict(float)
        for (sums, chance), order in product(before.items(), orders):
            chances[tuple(sorted(map(add, sums, order)))] += chance / len(orders)
    return chances


def _distinct_orders(values: list[float]) -> set[tuple[float, ...]]:
    orders: set[tuple[float, ...]] = {()}
    for length, value in enumerate(values):
        orders = {(*order[:i], value, *order[i:]) for order in orders for i in range(length + 1)}
    return orders


def holm(p_values: Floats) -> Floats:
    """Adjust p-values so that they bound the chance of any false claim among them (Holm, 1979)."""
    order = p_values.argsort()
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
