"""Published criteria that judge a split's whole table of `counts[..., branch, class]`."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ftree.conventions import Floats, drop_rounding_error
from ftree.criteria.classic import entropy, information_gain
from ftree.criteria.contract import declare
from ftree.criteria.impurities import two_classes


@declare(task="classification")
def hellinger(stats: ArrayLike) -> Floats:
    """The distance between how two classes spread over the branches (Cieslak and Chawla, 2008).

    √Σ (√a - √b)², where a and b are a branch's shares of each class. It ignores class imbalance.

    Args:
        stats: Weighted class counts `[..., branch, class]`.
    """
    a, b = _spreads("hellinger", _counts("hellinger", stats))
    return _distance(np.sqrt(((np.sqrt(a) - np.sqrt(b)) ** 2).sum(-1)))


@declare(task="classification")
def kolmogorov_smirnov(stats: ArrayLike) -> Floats:
    """The gap between the shares of two classes that go left (Friedman, 1977).

    Args:
        stats: Weighted class counts `[..., branch, class]`.
    """
    a, b = _spreads("kolmogorov_smirnov", two_branches("kolmogorov_smirnov", stats))
    return _distance(np.abs(a - b)[..., 0])


@declare(task="classification")
def twoing(stats: ArrayLike) -> Floats:
    """(w_left w_right / 4) (Σ |p_left - p_right|)², for two branches (Breiman et al., 1984).

    Args:
        stats: Weighted class counts `[..., branch, class]`.

    Examples:
        >>> float(twoing([[2, 0], [0, 2]]))
        0.25
    """
    counts = two_branches("twoing", stats)
    p = _shares(counts)
    w = _shares(counts.sum(-1))
    result: Floats = w.prod(-1) / 4 * _distance(np.abs(p[..., 0, :] - p[..., -1, :]).sum(-1)) ** 2
    return result


@declare(task="classification")
def chi_square(stats: ArrayLike) -> Floats:
    """Pearson's Σ (observed - expected)² / expected, with no continuity correction (Kass, 1980).

    Args:
        stats: Weighted class counts `[..., branch, class]`.
    """
    counts = _counts("chi_square", stats)
    expected = counts.sum(-1, keepdims=True) * _shares(counts.sum(-2))[..., None, :]
    excess = drop_rounding_error(counts - expected, expected)
    result: Floats = (excess * ratio(excess, expected)).sum((-2, -1))
    return result


@declare(task="classification", impurity=entropy)
def g_statistic(stats: ArrayLike) -> Floats:
    """The likelihood-ratio statistic 2 Σ observed ln(observed / expected) (Mingers, 1987).

    Args:
        stats: Weighted class counts `[..., branch, class]`.
    """
    counts = _counts("g_statistic", stats)
    result: Floats = 2 * math.log(2) * counts.sum((-2, -1)) * information_gain(counts)
    return result


@declare(task="classification", impurity=entropy)
def mantaras(stats: ArrayLike) -> Floats:
    """Information gain over the joint entropy of branch and class.

    That is 1 minus the distance of López de Mántaras (1991), so that higher is better.

    Args:
        stats: Weighted class counts `[..., branch, class]`.
    """
    counts = _counts("mantaras", stats)
    joint = entropy(ratio(counts, counts.sum((-2, -1), keepdims=True))).sum(-1)
    return ratio(information_gain(counts), joint)


@declare(task="classification", impurity=entropy, additive=True)
def mdl(stats: ArrayLike) -> Floats:
    """The bits per row that a split saves in describing the classes (Kononenko, 1995).

    Describing n rows of K classes costs log2 multinomial(n; counts) + log2 C(n + K - 1, K - 1). The
    score is negative if describing the branches costs more than describing their parent.

    Args:
        stats: Weighted class counts `[..., branch, class]`.
    """
    counts = _counts("mdl", stats)
    before, after = _code_length(counts.sum(-2)), _code_length(counts).sum(-1)
    return ratio(drop_rounding_error(before - after, before), counts.sum((-2, -1)))


def _code_length(counts: Floats) -> Floats:
    from scipy.special import gammaln  # slow to import

    classes = counts.shape[-1]
    nats = gammaln(counts.sum(-1) + classes) - gammaln(classes) - gammaln(counts + 1).sum(-1)
    result: Floats = nats / math.log(2)
    return result


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Divide, taking 0 / 0 as 0."""
    result: Floats = top / np.where(bottom > 0, bottom, np.inf)
    return result


def two_branches(name: str, stats: ArrayLike) -> Floats:
    """Return the counts as an array, refusing a third branch."""
    counts = _counts(name, stats)
    if counts.shape[-2] > 2:
        raise ValueError(
            f"{name} needs two branches, got {counts.shape[-2]}; "
            "split nominal columns with split.subsets, as cart does"
        )
    return counts


def _counts(name: str, stats: ArrayLike) -> Floats:
    counts = np.asarray(stats, np.float64)
    if counts.ndim < 2:
        raise ValueError(f"{name} takes counts[..., branch, class], got {counts.tolist()}")
    return counts


def _shares(counts: Floats) -> Floats:
    return ratio(counts, counts.sum(-1, keepdims=True))


def _spreads(name: str, counts: Floats) -> tuple[Floats, Floats]:
    """Return each branch's share of the two classes. With one absent there is no contrast."""
    a, b = map(_shares, two_classes(name, counts))
    both = a.any(-1, keepdims=True) & b.any(-1, keepdims=True)
    return np.where(both, a, 0), np.where(both, b, 0)


def _distance(between_shares: Floats) -> Floats:
    """Make exactly 0 what is only rounding error, so that `min_score(0)` can refuse it."""
    return drop_rounding_error(between_shares, np.ones(()))
