"""A criterion bound to a frontier: the sums that it reads, and the shortcuts that it allows."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ftree import threads
from ftree.arrays import ranges, starts_of
from ftree.conventions import TIE, Floats, Ints, drop_rounding_error, name_of
from ftree.criteria import Criterion, by_rows, gain, gini
from ftree.criteria.checks import checked, watching
from ftree.criteria.contract import for_task
from ftree.criteria.traits import Traits
from ftree.data import RowFunction
from ftree.kernels import branches, scans, search
from ftree.kernels.branches import BRANCHES
from ftree.kernels.cells import Cells, Statistics
from ftree.kernels.lanes import BestCuts, Lanes
from ftree.search import row_scoring
from ftree.search.frontier import Frontier
from ftree.search.growth import Source

SUMS_AT_ONCE = 2_000_000
_UNDECLARED = Traits()


class Scorer:
    """A criterion that `chooses` splits must suit the tree's leaves. One only shown need not."""

    def __init__(self, criterion: Criterion, frontier: Frontier, chooses: bool = True) -> None:
        growth = frontier.growth
        self.criterion = for_task(criterion, growth.table.task)
        self.frontier = frontier
        self.traits = traits = growth.traits(criterion)
        self._chooses = chooses
        self._check_task(self.criterion, traits)
        self._check_leaves(self.criterion, traits)
        if isinstance(self.criterion, by_rows):
            frontier.require_rows(self.criterion)
        self.source = "rows" if isinstance(self.criterion, by_rows) else self._source_for(traits)
        # What a criterion declares holds for the sums that it was written for.
        self.concave = traits.branch_loss is not None and self.source in ("target", "spread")
        if traits.kernel and callable(self.source):
            self._refuse_negative_weights(self.source)

    @property
    def stats(self) -> Statistics:
        return self.frontier.statistics(self.source)

    @property
    def ignores_absent_classes(self) -> bool:
        """Whether the scores are known to be the same with the classes of no weight left out."""
        return self.concave and self.traits.kernel in ("gini", "entropy") and self._one_target

    @property
    def source_for_cuts(self) -> Source:
        """What cells to search for cuts. A compiled scan of variance needs only deviations."""
        if self.traits.kernel == "variance" and self._may_scan:
            return "target deviations" if self.source == "target" else "spread deviations"
        return self.source

    @property
    def _may_scan(self) -> bool:
        frontier = self.frontier
        has_costs = frontier.growth.table.schema.costs is not None
        return self.concave and frontier.weighing.subtractable and not has_costs

    def level_key(self, stats: Statistics) -> Callable[[Floats], Floats] | None:
        """What to sort levels by, given sums that end with the weight, if that finds the best."""
        if declared := self.traits.level_key:
            return lambda sums: declared(sums[..., :-1])
        if self.concave and stats.on_a_line:  # a class's share, or the mean (Breiman, 1984)
            return lambda sums: sums[..., stats.locating][..., 0] / sums[..., -1]
        return None

    @property
    def _one_target(self) -> bool:
        return len(self.stats.offsets) == 2

    def __call__(self, sums: Floats) -> Floats:
        """Score `sums[split, branch, statistic]`, one target at a time."""
        if self._one_target:
            return self._of_target(sums)
        parts = (sums[..., start:stop] for start, stop in pairwise(self.stats.offsets))
        return np.asarray(sum(map(self._of_target, parts)))

    def _of_target(self, sums: Floats) -> Floats:
        if self.traits != _UNDECLARED:
            return checked(self.criterion, sums, axes=2)
        with watching(sums, self._check_wrapped):
            return checked(self.criterion, sums, axes=2)

    def best_cuts(self, cells: Cells, lanes: Lanes) -> BestCuts:
        """Find each lane's best cut. One that cannot win its contest may come back with none."""
        frontier = self.frontier
        stats = cells.stats
        kernel = self.traits.kernel
        if isinstance(self.criterion, by_rows):
            return row_scoring.best_cuts(self.criterion, frontier, cells.keys, lanes)
        of_classes = kernel in ("gini", "entropy") and stats.labels.shape[1] == 1
        if self._may_scan and (of_classes or stats.squares is not None):
            given = frontier.totals.weight, frontier.totals.counts, frontier.weighing
            return scans.best_cuts(cells, lanes, *given, by_entropy=kernel == "entropy")
        concave = self.concave and stats.factors is None
        return search.best_cuts(
            cells, lanes, search.Judge(self, self._loss, self._by_loss, concave)
        )

    def of_tests(self, cells: Cells, tests: Ints, pool: Ints) -> tuple[Floats, Floats]:
        """Return each test's score and the weight in its branches."""
        if isinstance(self.criterion, by_rows):
            return row_scoring.of_tests(self.criterion, self.frontier, cells, tests, pool)
        scores = np.empty(len(tests))
        weights = np.empty(len(tests))
        width = cells.stats.width
        for start, stop in threads.pieces(tests[:, BRANCHES] * width, SUMS_AT_ONCE):
            some = cells._replace(spans=cells.spans[start:stop])
            sums = branches.branch_sums(some, tests[start:stop], pool)
            sizes = tests[start:stop, BRANCHES]
            starts = starts_of(sizes)
            totals = np.add.reduceat(sums, starts[:-1])
            weights[start:stop] = totals[:, -1]
            if self._by_loss:  # which takes splits of any number of branches in one call
                losses = self._loss(np.asfortranarray(np.concatenate([sums, totals])[:, :-1]))
                before = losses[len(sums) :]
                after = np.add.reduceat(losses[: len(sums)], starts[:-1])
                scores[start:stop] = drop_rounding_error(before - after, before) / totals[:, -1]
                continue
            for size in np.unique(sizes).tolist():
                (alike,) = (sizes == size).nonzero()
                batch = sums[ranges(starts[alike], sizes[alike]), :-1].reshape(-1, size, width)
                scores[start + alike] = self(np.asfortranarray(batch))
        return scores, weights

    @property
    def _by_loss(self) -> bool:
        """Whether the scores are just the fall in `_loss`, per unit of weight."""
        table = self.frontier.growth.table
        of_classes = self.source == "target" and bool(table.classes) and table.schema.costs is None
        return of_classes and isinstance(self.criterion, gain)

    def _source_for(self, traits: Traits) -> Source:
        if traits.statistics == "recipe":
            return self.frontier.growth.source
        return traits.statistics

    def _check_task(self, criterion: Criterion, traits: Traits) -> None:
        growth = self.frontier.growth
        task = growth.table.task
        if traits.task not in (None, task) and growth.statistics is None:
            raise ValueError(
                f"{name_of(criterion)} is a criterion for {traits.task}, but the task is "
                f"{task}; choose another criterion, or pass task={traits.task!r}"
            )

    def _check_leaves(self, criterion: Criterion, traits: Traits) -> None:
        if self._chooses and self.frontier.growth.overlooks(traits):
            name = name_of(criterion)
            raise ValueError(
                f"{name} brings its own leaves or loss, which the recipe cannot see inside your "
                f"stage; start from a preset, as in attrs.evolve(ftree.cart({name}), split=stage), "
                "or give the recipe objective="
            )

    def _check_wrapped(self, inner: Criterion) -> None:
        """Refuse a wrapper that hands its sums to a criterion which would be treated otherwise."""
        growth = self.frontier.growth
        traits = Traits.of(inner)
        self._check_task(inner, traits)
        wanted = self._source_for(traits)
        if growth.statistics is not None:  # which the user may have written for it
            differs = wanted in ("target", "spread")
        else:
            differs = wanted != "target" or (self._chooses and growth.overlooks(traits))
        if differs or (growth.assumes_gini and traits.impurity not in (None, gini)):
            name = name_of(inner)
            raise ValueError(
                f"{name_of(self.criterion)} calls {name}, but hides the statistics, impurity, "
                f"leaves or loss that {name} declares; decorate it with functools.wraps({name}) to "
                "keep them, or state its own with criteria.declare"
            )

    def _refuse_negative_weights(self, statistics: RowFunction) -> None:
        """Gini and entropy take every statistic for a weight, and variance the first of three."""
        amounts = self.stats.amounts
        weights = amounts[:, ::3] if self.traits.kernel == "variance" else amounts
        if (weights < 0).any():
            raise ValueError(
                f"{name_of(self.criterion)} reads weights from the statistics, but "
                f"{name_of(statistics)} gives negative ones; to split by the fall in their "
                "variance, use criteria.spread_gain"
            )

    def _loss(self, sums: Floats) -> Floats:
        loss = self.traits.branch_loss
        if loss is None:
            assert isinstance(self.criterion, gain)
            loss = self.criterion.weighted
        if self._one_target:
            return loss(sums)
        parts = (sums[..., start:stop] for start, stop in pairwise(self.stats.offsets))
        return np.asarray(sum(map(loss, parts)))


def least_weight(min_weight: Floats) -> Floats:
    """Loosen minimum weights, as fractions that should add up to 2 often fall just short."""
    return min_weight * (1 - TIE)
