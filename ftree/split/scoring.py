"""A criterion bound to a level: the sums that it reads, and the shortcuts that it allows."""

from itertools import pairwise
from typing import Any

import numpy as np

from ftree import criteria
from ftree.conventions import TIE, Floats, Ints, name_of
from ftree.criteria.contract import checked
from ftree.engine import branches, fused, search, threads
from ftree.engine.branches import BRANCHES, Statistics
from ftree.engine.jit import U1
from ftree.engine.lanes import Lanes
from ftree.engine.ragged import ranges, starts_of
from ftree.split import row_scoring
from ftree.split.level import Level

SUMS_AT_ONCE = 2_000_000


class Scorer:
    def __init__(self, criterion: criteria.Criterion, level: Level) -> None:
        problem, task = level.problem, level.problem.table.task
        if isinstance(criterion, criteria.by_task):
            criterion = getattr(criterion, task)
        self.criterion, self.level = criterion, level
        self.vectors = getattr(criterion, "statistics", problem.statistics)
        meant_for = getattr(criterion, "task", None)
        if meant_for not in (None, task) and problem.statistics is None:
            raise ValueError(
                f"{name_of(criterion)} is a criterion for {meant_for}, but the task is {task}; "
                f"choose another criterion, or pass task={meant_for!r}"
            )

    @property
    def stats(self) -> Statistics:
        return self.level.statistics(self.vectors)

    @property
    def concave(self) -> bool:
        """Whether the criterion is known to be the fall in a concave impurity."""
        declared = isinstance(self.criterion, criteria.gain) and self.criterion.concave
        return self.vectors is None and (declared or self.criterion is criteria.variance_gain)

    @property
    def ignores_absent_classes(self) -> bool:
        """Whether the scores are known to be the same with the classes of no weight left out."""
        built_in = self.criterion in (criteria.gini_gain, criteria.information_gain)
        return built_in and self.concave and len(self.stats.offsets) == 2

    def __call__(self, sums: Floats) -> Floats:
        """Score `sums[split, branch, statistic]`, one target at a time."""
        offsets = self.stats.offsets
        if len(offsets) == 2:
            return checked(self.criterion, sums, axes=2)
        scores = [checked(self.criterion, sums[..., a:b], axes=2) for a, b in pairwise(offsets)]
        return np.asarray(sum(scores))

    def best_cuts(self, keys: U1, lanes: Lanes) -> tuple[Ints, Floats, Floats]:
        """Return each lane's best cut (0 if none), its score and the weight in its branches.

        A lane that cannot win its contest may come back with no cut.
        """
        level, problem, criterion = self.level, self.level.problem, self.criterion
        if isinstance(criterion, criteria.by_rows):
            return row_scoring.best_cuts(criterion, level, keys, lanes)
        if not self.concave or problem.table.schema.costs:
            return search.best_cuts(keys, lanes, self.stats, self)
        one_target, totals = level.targets.shape[1] == 1, level.totals
        if one_target and problem.unweighted and level.whole_rows:
            if not isinstance(criterion, criteria.gain):
                return fused.variance_cuts(keys, lanes, level.targets, totals.squares)
            if criterion.impurity in (criteria.gini, criteria.entropy):
                steps = fused.GINI if criterion.impurity is criteria.gini else problem.entropy_steps
                return fused.class_cuts(keys, lanes, level.targets, totals.counts, steps)
        bound = search.Bound(self._loss, one_target and bool(problem.table.classes))
        return search.best_cuts(keys, lanes, self.stats, self, bound)

    def of_tests(self, keys: U1, spans: Ints, tests: Ints, pool: Ints) -> tuple[Floats, Floats]:
        """Return each test's score and the weight in its branches."""
        if isinstance(self.criterion, criteria.by_rows):
            return row_scoring.of_tests(self.criterion, self.level, keys, spans, tests, pool)
        scores, weights, width = np.empty(len(tests)), np.empty(len(tests)), self.stats.width
        for start, stop in threads.pieces(tests[:, BRANCHES] * width, SUMS_AT_ONCE):
            sums = branches.branch_sums(
                keys, spans[start:stop], tests[start:stop], pool, self.stats
            )
            sizes = tests[start:stop, BRANCHES]
            starts = starts_of(sizes)
            weights[start:stop] = np.add.reduceat(sums[:, -1], starts[:-1])
            for size in np.unique(sizes).tolist():
                (alike,) = (sizes == size).nonzero()
                batch = sums[ranges(starts[alike], sizes[alike]), :-1].reshape(-1, size, width)
                scores[start + alike] = self(np.asfortranarray(batch))
        return scores, weights

    def _loss(self, sums: Floats) -> Floats:
        loss: Any = 0
        for begin, end in pairwise(self.stats.offsets):
            part = sums[:, begin:end]
            if isinstance(self.criterion, criteria.gain):
                sizes = part.sum(-1)
                loss = (
                    loss + sizes * self.criterion.of(part, sizes) - part @ self._pure(end - begin)
                )
            else:
                weight, total, squares = part.T
                loss = loss + squares - total * (total / np.where(weight > 0, weight, 1))
        return np.asarray(loss)

    def _pure(self, classes: int) -> Floats:
        """Return the impurity of each class alone. Taking it off changes no gain, and makes any
        concave impurity at least 0, which the bound on blocks needs."""
        assert isinstance(self.criterion, criteria.gain)
        return self.criterion.of(np.eye(classes), np.ones(classes))


def least_weight(min_weight: Floats) -> Floats:
    """Loosen minimum weights, as fractions that should add up to 2 often fall just short."""
    return np.asarray(min_weight * (1 - TIE) - (min_weight == 0))
