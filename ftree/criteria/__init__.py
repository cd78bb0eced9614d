"""Split criteria as plain NumPy functions.

An impurity maps class shares `p[..., class]` to `[...]`. A criterion maps the sums
`stats[..., branch, statistic]` of many splits to a score for each, higher being better.
"""

from ftree.criteria.classic import (
    entropy,
    gain_ratio,
    gini,
    gini_gain,
    information_gain,
    spread_gain,
    variance_gain,
    xlogx,
)
from ftree.criteria.contingency import (
    chi_square,
    g_statistic,
    hellinger,
    kolmogorov_smirnov,
    mantaras,
    mdl,
    twoing,
)
from ftree.criteria.contract import Criterion, Impurity, by_rows, by_task, declare, gain
from ftree.criteria.impurities import dkm, misclassification, ordinal_gini, renyi, tsallis
from ftree.criteria.numeric import absolute_error, poisson_gain

__all__ = [
    "Criterion",
    "Impurity",
    "absolute_error",
    "by_rows",
    "by_task",
    "chi_square",
    "declare",
    "dkm",
    "entropy",
    "g_statistic",
    "gain",
    "gain_ratio",
    "gini",
    "gini_gain",
    "hellinger",
    "information_gain",
    "kolmogorov_smirnov",
    "mantaras",
    "mdl",
    "misclassification",
    "ordinal_gini",
    "poisson_gain",
    "renyi",
    "spread_gain",
    "tsallis",
    "twoing",
    "variance_gain",
    "xlogx",
]
