"""Scoring by a `by_rows` criterion: one call for each node and column, unless it has a kernel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, first_best, name_of
from ftree.criteria import by_rows
from ftree.criteria.traits import Traits
from ftree.kernels import branches, medians
from ftree.kernels.cells import Cells
from ftree.kernels.jit import U1
from ftree.kernels.lanes import BestCuts, Lanes
from ftree.search.frontier import Frontier


def cut_scores(criterion: by_rows, frontier: Frontier, slots: NDArray[Any]) -> Floats:
    """Score every cut of these slots, taken in this order."""
    table = frontier.growth.table
    weight = frontier.members.weight[slots]
    if criterion.statistics:
        return criterion(frontier.vectors(criterion.statistics)[slots], weight)
    y = table.targets_of(frontier.members.rows[slots])
    return np.asarray(sum(criterion(target, weight) for target in y.T))


def _best_cut(
    criterion: by_rows, frontier: Frontier, slots: NDArray[Any], cuts: Ints, least: float
) -> tuple[int, float]:
    """Return which of `cuts` is best and its score, or -1 if none is allowed and leaves `least`."""
    running = frontier.members.weight[slots].cumsum()
    (allowed,) = (np.minimum(running, running[-1] - running)[cuts - 1] >= least).nonzero()
    if not len(allowed):
        return -1, -np.inf
    scores = cut_scores(criterion, frontier, slots)[cuts[allowed] - 1]
    best = first_best(scores)
    return int(allowed[best]) if scores[best] > -np.inf else -1, float(scores[best])


def best_cuts(criterion: by_rows, frontier: Frontier, keys: U1, lanes: Lanes) -> BestCuts:
    if Traits.of(criterion.scores).kernel == "absolute_error" and not criterion.statistics:
        y = frontier.growth.table.targets_of(frontier.members.rows)
        return medians.deviation_cuts(keys, lanes, frontier.members, y)
    cut, score, weight = BestCuts.none(len(lanes.node))
    for i, (begin, known, end) in enumerate(lanes.spans):
        missing = lanes.missing[i]
        ours = keys[begin : known if missing < 0 else end]
        cuts = (keys[begin + 1 : end if missing == 1 else known] & 1).nonzero()[0] + 1
        head = end - known if missing == 0 else 0
        slots = np.roll(ours, head) >> 1
        weight[i] = frontier.members.weight[slots].sum()
        if len(cuts):
            best, score[i] = _best_cut(criterion, frontier, slots, cuts + head, lanes.least[i])
            cut[i] = cuts[best] if best >= 0 else 0
    return BestCuts(cut, score, weight)


def of_tests(
    criterion: by_rows, frontier: Frontier, cells: Cells, tests: Ints, pool: Ints
) -> tuple[Floats, Floats]:
    if (tests[:, branches.BRANCHES] > 2).any():
        raise ValueError(
            f"{name_of(criterion)} scores cuts into two branches, but a multiway split has more; "
            "propose nominal splits with split.subsets"
        )
    score, weight = np.empty((2, len(tests)))
    for i, (begin, _, end) in enumerate(cells.spans):
        branch = branches.branches_of_cells(cells.take(np.array([i])), tests[[i]], pool)
        slots = cells.keys[begin:end] >> 1
        left, right = slots[branch == 0], slots[branch == 1]
        slots = np.concatenate([left, right])
        score[i] = cut_scores(criterion, frontier, slots)[len(left) - 1]
        weight[i] = frontier.members.weight[slots].sum()
    return score, weight
