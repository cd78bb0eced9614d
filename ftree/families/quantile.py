"""A band of quantiles in each node."""

from collections.abc import Iterable
from numbers import Real

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ftree.conventions import Floats, Ints, Range
from ftree.data import Rows
from ftree.forests.ratios import expected
from ftree.objectives.contract import Objective
from ftree.objectives.pooling import Digest, Guide, Judged, Neighbours, Pooling
from ftree.tree import Details, ObjectiveRecord

_ROUNDING = 1e-12  # by which a sum of weights may fall short of the level that it reaches
_SUMMING = 1e-9  # the same, for a running sum over many rows' neighbours
_FEWEST, _BEYOND = 20, 3  # rows in a leaf, and beyond each of its quantiles
_MOST_STEPS = 3000
_AMONG_TIES = (np.arange(50) + 0.5) / 50


def quantiles(levels: Iterable[float]) -> Objective:
    """The target's quantiles, judged by pinball loss. `predict` gives `[row, level]`.

    Splits go by which side of each of the node's quantiles a row lies on (Athey, Tibshirani and
    Wager, 2019), so they find changes in spread as well as in the middle.

    Args:
        levels: Distinct shares between 0 and 1, such as `[0.1, 0.5, 0.9]`.

    Examples:
        >>> import ftree
        >>> band = ftree.cart(objective=quantiles([0.1, 0.9]), max_depth=0)
        >>> print(ftree.fit({"x": range(20)}, range(20), band))
        y (20 rows, 1 leaf) → 10% 1, 90% 17 (20)
    """
    given = (levels,) if isinstance(levels, Real) else tuple(levels)
    for level in given:
        Range(0, 1, open_low=True, open_high=True).check("quantiles: each level", level)
    if not given or len(set(given)) < len(given):
        raise ValueError(f"quantiles needs distinct levels, such as [0.1, 0.5, 0.9], got {given}")
    shares = tuple(map(float, given))
    band = _Band(shares)
    return Objective(
        band.estimate,
        band.pinball,
        statistics=band.sides,
        measures={"coverage": _coverage},
        names=[f"{100 * level:.12g}%" for level in shares],
        min_leaf=max(_FEWEST, *(round(_BEYOND / min(level, 1 - level)) for level in shares)),
        task="regression",
        separable=True,
        pooling=_PooledBand(shares),
        # Fitting makes "number" into "vector", once it has seen the estimate's shape.
        record=ObjectiveRecord("quantiles", [("levels", shares)], gives="number"),
    )


def _coverage(predictions: Floats, rows: Rows) -> tuple[float, ...]:
    """Return, for each level, the share of the rows that are at or below its quantile."""
    covered = rows.y[:, None] <= predictions.reshape(len(rows), -1)
    return tuple(np.average(covered, 0, rows.weight).tolist())


@attrs.frozen
class _Band:
    levels: tuple[float, ...]

    def estimate(self, rows: Rows) -> Floats:
        """Return the least value that at least each level's share of the weight does not exceed."""
        if (y := rows.y).ndim > 1:
            raise ValueError(f"quantiles needs one target, got {y.shape[1]}; fit a tree for each")
        order = y.argsort()
        below = rows.weight[order].cumsum()
        wanted = np.multiply(self.levels, below[-1] * (1 - _ROUNDING))
        return np.asarray(y[order[below.searchsorted(wanted)]])

    def pinball(self, value: Floats, rows: Rows) -> Floats:
        return _pinball(self.levels, rows.y, value)

    def sides(self, rows: Rows) -> Floats:
        """Return -1, 0 or 1, so that rows tied with a quantile differ from those on either side."""
        return np.asarray(np.sign(rows.y[:, None] - self.estimate(rows)))


@attrs.frozen
class _PooledBand(Pooling):
    """The neighbours' quantiles (Meinshausen, 2006), at the levels that hold out of bag."""

    levels: tuple[float, ...]

    sizes = (1, 2, 4, 8, 16, 32, 64)
    most_judged = 5000

    def outcomes(self, rows: Rows) -> dict[str, Floats]:
        return {"target": rows.y}

    def guides(self, rows: Rows, outcomes: Details) -> list[Guide]:
        """Return each row's score moved up and down by its residual, to find changes in spread too.

        Normal scores keep a few far values from deciding the splits.
        """
        from scipy.special import ndtri

        rank = np.unique(rows.y, return_inverse=True)[1]
        share = np.bincount(rank, rows.weight) / rows.weight.sum()
        score = ndtri((share.cumsum() - share / 2).clip(_SUMMING, 1 - _SUMMING))[rank]
        miss = np.abs(score - expected(rows.table, score))
        return [Guide(score + miss), Guide(score - miss)]

    def estimate(self, near: Neighbours) -> Floats:
        levels = near.pool.calibration.get("levels", self.levels)
        values, rank = _steps(near)
        found = [np.empty((0, len(levels)))]
        for shares in near.shares(rank):
            shares = shares.tocsc().tocsr()  # which sorts each row, and far sooner than sorting
            below = shares.data.cumsum()
            first, last = shares.indptr[:-1, None], shares.indptr[1:, None] - 1
            wanted = below[first] - shares.data[first] + levels - _SUMMING
            found.append(values[shares.indices[below.searchsorted(wanted).clip(first, last)]])
        return np.concatenate(found)

    def digest(self, near: Neighbours) -> Digest:
        from scipy.sparse import vstack

        levels = np.asarray(near.pool.calibration.get("levels", self.levels)) - _SUMMING
        values, rank = _steps(near)
        return Digest("quantiles", vstack(list(near.shares(rank))), (values, levels))

    def losses(self, judged: Judged) -> Floats:
        return _pinball(self.levels, judged.outcome("target"), self.estimate(judged.near))

    def calibration(self, judged: Judged) -> dict[str, Floats]:
        """Return the levels that hold the right shares of the rows out of bag.

        Few trees judge a row there, and their sparser neighbours miss more. Halving those trees
        again shows by how much, and so what all the trees will do (Richardson's extrapolation).
        """
        levels = np.array(self.levels)
        weight = judged.weight.repeat(len(_AMONG_TIES)) / judged.weight.sum() / len(_AMONG_TIES)
        places, sparser = (
            _places(near, judged.places) for near in (judged.near, judged.near.thinned())
        )

        def holding(shares: Floats) -> Floats:
            return np.quantile(places, shares, weights=weight, method="inverted_cdf")

        excess = [weight @ (sparser <= at) - weight @ (places <= at) for at in holding(levels)]
        wanted = levels + (1 - judged.near.turnout) * np.array(excess)
        found = np.empty(len(wanted))
        found[levels.argsort()] = holding(np.sort(wanted.clip(0, 1)))  # so that none cross
        return {"levels": found}


def _steps(near: Neighbours) -> tuple[Floats, Ints]:
    """Return the values that a quantile may take, and each training row's place among them.

    Many distinct targets are thinned evenly, which bounds the work for each row.
    """
    target = near.pool.outcomes["target"]
    values, rank, ties = np.unique(target, return_inverse=True, return_counts=True)
    if len(values) <= _MOST_STEPS:
        return values, rank
    step = np.unique((ties.cumsum() - ties) * _MOST_STEPS // len(target), return_inverse=True)[1]
    sizes = np.bincount(step[rank])
    return values.repeat(ties)[sizes.cumsum() - (sizes + 1) // 2], step[rank]


def _places(near: Neighbours, rows: Ints) -> Floats:
    """Return the share of each row's neighbours below it, for each of its places among ties."""
    rank = _steps(near)[1]
    own = rank[rows]
    below, tied = [], []
    for shares in near.shares(rank):
        count = shares.shape[0]
        row = np.arange(count).repeat(np.diff(shares.indptr))
        above = shares.indices - own[row]
        below.append(np.bincount(row, shares.data * (above < 0), count))
        tied.append(np.bincount(row, shares.data * (above == 0), count))
        own = own[count:]
    places = np.concatenate(below)[:, None] + np.concatenate(tied)[:, None] * _AMONG_TIES
    return np.asarray(places.ravel().round(9))  # so that all of the neighbours make exactly 1


def _pinball(levels: ArrayLike, y: Floats, value: Floats) -> Floats:
    miss = y[:, None] - value
    return np.asarray((np.multiply(levels, miss) - np.minimum(miss, 0)).sum(1))
