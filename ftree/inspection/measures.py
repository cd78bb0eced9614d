"""Measures of class probabilities, `shares[group, class]`, given to groups of rows.

`counts[group, class]` is the weight of each true class in each group.
"""

import numpy as np

from ftree.conventions import Floats

_LEAST = np.finfo(np.float64).eps  # as in scikit-learn


def log_loss(shares: Floats, counts: Floats) -> float:
    return float((counts * (0 - np.log(shares.clip(_LEAST)))).sum() / counts.sum())


def brier(shares: Floats, counts: Floats) -> float:
    """Return the mean squared distance from certainty of the true class, over all classes."""
    losses = (shares**2).sum(1, keepdims=True) - 2 * shares + 1
    return float((counts * losses).sum() / counts.sum())


def auc(shares: Floats, counts: Floats) -> float | None:
    """Return the chance that a row of a class gets more of it than a row of another does.

    It is a mean over the classes that occur, and None unless two do.
    """
    present = np.flatnonzero(counts.any(0))
    totals = counts.sum(1)
    if len(present) < 2:
        return None
    areas = []
    for k in present:
        rank = np.unique(shares[:, k], return_inverse=True)[1]
        own, others = np.bincount(rank, counts[:, k]), np.bincount(rank, totals - counts[:, k])
        areas.append(own @ (others.cumsum() - others / 2) / own.sum() / others.sum())
    return float(np.mean(areas))
