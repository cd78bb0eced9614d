"""Tests of whether recipes differ. Scores are higher for better, with a column for each recipe."""

from typing import Any

import numpy as np

from ftree.conventions import Floats, require


def _scipy() -> Any:
    return require("scipy.stats", "ftree.lab.compare")


def settled(values: Floats) -> Floats:
    """Round away the error in sums and differences, which would break true ties."""
    return np.array([float(f"{value:.10g}") for value in values.flat]).reshape(values.shape)


def ranks(scores: Floats) -> Floats:
    """Rank each row from 1 for the best. Ties share their ranks, and NaN comes last."""
    return np.asarray(_scipy().rankdata(np.where(np.isnan(scores), np.inf, -scores), axis=1))


def corrected_t(differences: Floats, test_to_train: float) -> float:
    """Return the p-value of the corrected resampled t-test (Nadeau and Bengio, 2003).

    Folds share training rows, so the variance of their mean is more than 1/n of their own.
    """
    count = len(differences)
    if count < 2 or not differences.any():
        return 1.0
    error = np.sqrt((1 / count + test_to_train) * differences.var(ddof=1))
    return float(2 * _scipy().t.sf(abs(differences.mean()) / error, count - 1)) if error else 0.0


def friedman(scores: Floats) -> float:
    """Return the p-value of Friedman's test that three or more recipes rank alike."""
    if not np.ptp(scores, axis=1).any():
        return 1.0
    return float(_scipy().friedmanchisquare(*scores.T).pvalue)


def wilcoxon(differences: Floats) -> float:
    """Return the p-value of Wilcoxon's signed-rank test, which leaves out the ties."""
    return float(_scipy().wilcoxon(differences).pvalue) if differences.any() else 1.0


def holm(p_values: Floats) -> Floats:
    """Adjust p-values so that they bound the chance of any false claim among them (Holm, 1979)."""
    order, adjusted = p_values.argsort(), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
