"""Searching for the best two groups of levels.

Each search returns a side for every level and a score for every column, -inf if no division
leaves the `least` weight on both sides. Sums are `[level, statistic]` with the weight last.
"""

from functools import cache

import numpy as np

from ftree.arrays import ranges, sums_by
from ftree.conventions import Floats, Ints, Mask, first_best
from ftree.kernels.lanes import Lanes
from ftree.kernels.levels import DIGITS, sort_levels
from ftree.kernels.search import CHUNK
from ftree.search.scoring import Scorer
from ftree.search.tallies import Tally

MOST_LEVELS = 15
"""Up to here every subset is tried: 16,383 of them."""

_MOST_ORDERINGS = 8
_MOST_RUNS = 256  # of levels, between which an ordering that is only a guess is cut


def by_sorting(
    scorer: Scorer, batch: Tally, key: Floats, node: Ints, least: Floats
) -> tuple[Mask, Floats]:
    """Sort the levels by a key, and cut them as if they were numbers."""
    cells, before = sort_levels(batch.cells, key, batch.starts)
    lanes = Lanes.of(cells.spans, node, least, np.arange(len(node)), on_a_side=False)
    best = scorer.best_cuts(cells, lanes)
    return before >= best.cut.repeat(batch.sizes), np.where(best.cut > 0, best.score, -np.inf)


def by_trying(scorer: Scorer, batch: Tally, least: Floats) -> tuple[Mask, Floats]:
    """Try every subset of a few levels, and the likeliest orderings of more."""
    sums = batch.sums
    starts = batch.starts
    sizes = batch.sizes
    width = scorer.stats.width
    sides = np.zeros(len(sums), bool)
    scores = np.empty(len(sizes))
    level_key = scorer.level_key(scorer.stats)
    # Columns with equally many levels are searched together, as one rectangular array.
    shapes = sizes * 2 + (sizes - batch.has_missing > MOST_LEVELS)
    for shape in np.unique(shapes).tolist():
        size, too_many = divmod(shape, 2)
        (alike,) = (shapes == shape).nonzero()
        trials = size if too_many else 2 ** (size - 1)
        step = max(1, CHUNK // (trials * width))
        for some in (alike[i : i + step] for i in range(0, len(alike), step)):
            rows = ranges(starts[some], sizes[some]).reshape(-1, size)
            block = sums[rows]
            if level_key and too_many:
                found = _best_prefix(scorer, block, [level_key(block)], least[some])
            elif size > _MOST_RUNS:
                for i, own, places in zip(some, block, rows, strict=True):
                    sides[places], scores[i] = _best_of_runs(scorer, own, least[i])
                continue
            elif too_many:
                found = _best_prefix(scorer, block, _promising_keys(scorer, block), least[some])
            else:
                found = _best_subset(scorer, block, least[some])
            sides[rows], scores[some] = found
    return sides, scores


def admissible_scores(scorer: Scorer, left: Floats, right: Floats, least: Floats) -> Floats:
    """Score the pairs of sums `[..., statistic]` whose sides both weigh `least`; -inf the rest."""
    allowed = np.minimum(left[..., -1], right[..., -1]) >= least
    scores = np.full(allowed.shape, -np.inf)
    if count := np.count_nonzero(allowed):
        pairs = np.empty((2, left.shape[-1] - 1, count))
        for pair, side in zip(pairs, (left, right), strict=True):
            pair[:] = (
                np.moveaxis(side, -1, 0)[:-1].reshape(len(pair), -1).compress(allowed.ravel(), 1)
            )
        scores[allowed] = scorer(pairs.transpose(2, 0, 1))
    return scores


@cache
def _subsets(size: int) -> Floats:
    """Return `[subset, level]` in Gray-code order, which is how rpart settles ties."""
    k = np.arange(1, 2 ** (size - 1))
    return np.asarray((k ^ k >> 1)[:, None] >> np.arange(size) & 1, np.float64)


def _best_subset(scorer: Scorer, sums: Floats, least: Floats) -> tuple[Mask, Floats]:
    if scorer.ignores_absent_classes:
        absent = ~sums.any(1)
        present = absent.argsort(kind="stable")[:, : (~absent).sum(1).max()]
        present.sort()  # so that the weight stays last
        sums = np.take_along_axis(sums, present[:, None], 2)
    subsets = _subsets(sums.shape[1])
    step = max(1, CHUNK // sums.shape[2])
    by_statistic = sums.transpose(2, 0, 1)
    parts = []
    for some in (subsets[i : i + step].T for i in range(0, len(subsets), step)):
        left, right = (np.moveaxis(by_statistic @ side, 0, -1) for side in (some, 1 - some))
        parts.append(admissible_scores(scorer, left, right, least[:, None]))
    scores = np.concatenate(parts, 1)
    winner = first_best(scores)
    return subsets[winner] > 0, scores[np.arange(len(sums)), winner]


def _best_prefix(
    scorer: Scorer, sums: Floats, keys: list[Floats], least: Floats
) -> tuple[Mask, Floats]:
    """Sort the levels by each key in turn, and try every prefix."""
    columns = np.arange(len(sums))
    size = sums.shape[1]
    orders = np.stack([_stable_order(key) for key in keys])
    parts = [_prefix_scores(scorer, sums[columns[:, None], order], least) for order in orders]
    scores = np.concatenate(parts, 1)
    winner = first_best(scores)
    key, last = divmod(winner, size - 1)
    return orders[key, columns].argsort() > last[:, None], scores[columns, winner]


def _best_of_runs(scorer: Scorer, sums: Floats, least: float) -> tuple[Mask, float]:
    """For one column of very many levels: cut each ordering only between runs of like levels."""
    (level, statistic), width = sums.nonzero(), sums.shape[1]  # with many classes, most are 0
    amounts = sums[level, statistic]
    trials = []
    for (key,) in _promising_keys(scorer, sums[None]):
        distinct, rank = np.unique(_rounded(key), return_inverse=True)
        count = min(len(distinct), _MOST_RUNS)
        run = rank * count // len(distinct)
        if count == 1:  # the levels are all alike, so any order will do
            count = _MOST_RUNS
            run = np.arange(len(sums)) * _MOST_RUNS // len(sums)
        runs = sums_by(run[level] * width + statistic, amounts, count * width)
        scores = _prefix_scores(scorer, runs.reshape(1, count, width), np.array([least]))[0]
        last = first_best(scores)
        trials.append((run > last, float(scores[last])))
    return trials[int(first_best(np.array([score for _, score in trials])))]


def _prefix_scores(scorer: Scorer, ranked: Floats, least: Floats) -> Floats:
    left, right = ranked[:, :-1].cumsum(1), ranked[:, :0:-1].cumsum(1)[:, ::-1]
    return admissible_scores(scorer, left, right, least[:, None])


def _rounded(key: Floats) -> Floats:
    """Make equal the keys along the last axis that differ by rounding error alone."""
    scale = np.abs(key).max(-1, keepdims=True)
    return np.round(key / np.where(scale > 0, scale, 1), DIGITS)


def _stable_order(key: Floats) -> Ints:
    return _rounded(key).argsort(kind="stable")


def _promising_keys(scorer: Scorer, sums: Floats) -> list[Floats]:
    """Order by the first principal component of the levels' mean vectors (Coppersmith, Hong and
    Hosking, 1999), and by each of the statistics that vary most, such as one class's share."""
    weight = sums[..., -1:]
    means = scorer.stats.means(sums) - scorer.stats.means(sums.sum(1))[:, None]
    scaled = means * np.sqrt(weight)
    if scaled.shape[1] > scaled.shape[2]:  # the same axis, from a smaller matrix
        axis = np.linalg.eigh(scaled.transpose(0, 2, 1) @ scaled)[1][..., -1]
    else:
        axis = np.linalg.svd(scaled, full_matrices=False)[2][:, 0]
    axis *= np.sign(np.take_along_axis(axis, first_best(np.abs(axis))[:, None], 1))
    varied = _stable_order(-np.einsum("cls,cls->cs", scaled, scaled))[:, :_MOST_ORDERINGS]
    singles = np.take_along_axis(means, varied[:, None], 2)
    return [np.einsum("cls,cs->cl", means, axis), *np.moveaxis(singles, -1, 0)]
