"""A chi-square test that holds its level under uneven weights and groups, and for any scores.

It is the usual test, with the two corrections of Rao and Scott (1984). The first replaces the
number of rows by the number of even and independent ones whose sums would vary as much. The second
allows for sums that vary more in some directions than in others.
"""

from typing import Any, NamedTuple

import numpy as np

from ftree.arrays import sums_by
from ftree.conventions import NEGLIGIBLE, Floats, Ints

_FEW_LEVELS = 8  # up to here a dense matrix is quicker


class Sample(NamedTuple):
    """Some rows' `scores[row, score]`, with their weights and groups as a table holds them.

    Targets have `one_variance` wherever they do not depend on a column. An objective's scores need
    not: that of a count grows with its exposure.
    """

    scores: Floats
    weight: Floats
    weight_each: Floats
    groups: Ints | None
    one_variance: bool

    def take(self, rows: Any) -> "Sample":
        groups = None if self.groups is None else self.groups[rows]
        return self._replace(
            scores=self.scores[rows],
            weight=self.weight[rows],
            weight_each=self.weight_each[rows],
            groups=groups,
        )


def across_levels(sample: Sample, levels: Ints) -> tuple[float, int]:
    """Return the statistic and the degrees of freedom of a test that levels have one mean score."""
    level = np.unique(levels, return_inverse=True)[1]
    root = np.sqrt(sums_by(level, sample.weight, level.max() + 1) / sample.weight.sum())
    return _test(sample, level, 1 / root[level], root, contrasts=len(root) - 1)


def along(sample: Sample, values: Floats) -> tuple[float, int]:
    """The same for a test that the scores have no linear trend."""
    x = _standardised(values[:, None], sample.weight / sample.weight.sum())
    if not x.size:
        return 0, 0
    return _test(sample, np.zeros(len(x), np.int64), x[:, 0], np.zeros(1), contrasts=1)


def _test(
    sample: Sample, level: Ints, value: Floats, mean: Floats, contrasts: int
) -> tuple[float, int]:
    """Test the scores against a vector that has each row's `value` at its `level`, and else 0."""
    from scipy import sparse

    share = sample.weight / sample.weight.sum()
    scores = _standardised(sample.scores, share)
    rows, width = scores.shape
    if not (freedom := contrasts * width):
        return 0, 0
    places = (level[:, None] * width + np.arange(width)).ravel()
    products = sparse.csr_array(
        ((value[:, None] * scores).ravel(), places, np.arange(rows + 1) * width),
        shape=(rows, len(mean) * width),
    )
    if len(mean) <= _FEW_LEVELS:
        products = products.toarray()
    if sample.groups is None:
        errors = products * np.sqrt(share * sample.weight_each / sample.weight.sum())[:, None]
    else:
        group = np.unique(sample.groups, return_inverse=True)[1]
        errors = sparse.csr_array((share, (group, np.arange(rows)))) @ products
    centre = np.asarray(np.kron(mean[:, None], np.eye(width)), np.float64)
    actual = _spread(errors, centre)
    of_one_row = _spread(products * np.sqrt(share)[:, None], centre)
    if actual.total <= NEGLIGIBLE * of_one_row.total / rows:  # the groups' errors cancel exactly
        return 0, 0
    statistic = max(of_one_row.total / actual.total - 1, 0) * ((share @ products) ** 2).sum()
    if sample.one_variance:
        directions = freedom * actual.directions / of_one_row.directions
    else:  # a level with few events shows too little spread, so none is believed to lie below par
        statistic /= max(1, of_one_row.total / freedom)
        directions = actual.directions
    return _as_chi_square(statistic, np.clip(directions, 1, freedom), freedom), freedom


def _standardised(values: Floats, share: Floats) -> Floats:
    """Return uncorrelated columns of mean 0 and variance 1, as many as the values span."""
    values = values - values[0]  # so that a constant becomes exactly 0
    values = values / np.maximum(np.abs(values).max(0), 1e-300)
    values -= share @ values
    variances, axes = np.linalg.eigh(values.T @ (values * share[:, None]))
    real = variances > NEGLIGIBLE * variances[-1]
    return np.asarray(values @ axes[:, real] / np.sqrt(variances[real]))


class _Spread(NamedTuple):
    """A covariance's `total` variance, and over how many `directions` that is spread, in effect."""

    total: float
    directions: float


def _spread(errors: Any, centre: Floats) -> _Spread:
    """Describe the covariance of the rows' sum, less its part along the columns of `centre`."""
    covariance = errors.T @ errors
    across = covariance @ centre
    within = centre.T @ across
    total = covariance.diagonal().sum() - within.trace()
    squares = (covariance * covariance).sum() - 2 * (across**2).sum() + (within**2).sum()
    return _Spread(total, total**2 / squares if squares > 0 else 1)


def _as_chi_square(statistic: float, directions: float, freedom: int) -> float:
    """Return the chi-square with `freedom` that is as rare as this is in fewer `directions`.

    The cube root of either is nearly normal (Wilson and Hilferty, 1931).
    """
    actual, wanted = 2 / (9 * directions), 2 / (9 * freedom)
    z = (np.cbrt(statistic / freedom) - 1 + actual) / np.sqrt(actual)
    return float(freedom * max(1 - wanted + z * np.sqrt(wanted), 0) ** 3)
