"""Proposing splits on nominal columns."""

from collections.abc import Callable

import attrs
import numpy as np

from ftree.conventions import Floats, PrintsAsCode, check_function
from ftree.criteria import Criterion, by_rows
from ftree.kernels.branches import MULTIWAY, NOWHERE, SUBSET, make_tests
from ftree.kernels.cells import Cells
from ftree.search import grouping, vectors
from ftree.search.scoring import Scorer, least_weight
from ftree.search.tallies import Tally, branch_for_each
from ftree.split.candidates import Candidates


@attrs.frozen(repr=False)
class multiway(PrintsAsCode):
    """Propose a branch for each level of a nominal column. Follow it with `score`.

    At least two branches must hold `min_weight`. Under "best_side" the missing rows join the level
    whose targets are most like theirs, or get their own branch if there is only one level.
    """

    def __call__(self, c: Candidates) -> Candidates:
        if not c.frontier.growth.any_nominal:
            return c
        for batch in c.tallies(c.cells(c.frontier.growth.source)):
            branches, missing = branch_for_each(batch, c.min_weight[batch.which])
            alone = batch.has_missing & (batch.sizes == 2)  # the test "is missing"
            kind = np.where(alone, SUBSET, MULTIWAY) * (branches > 0)
            tests = make_tests(len(kind), kind, len(c.pool), missing, branches)
            c = c.propose(batch.which, tests, pool=np.zeros(int(alone.any()), np.int64))
        return c


@attrs.frozen(repr=False)
class subsets(PrintsAsCode):
    """Propose each nominal column's best division of its levels into two groups.

    With a concave criterion, and two classes or one numeric target, it sorts the levels and cuts
    them once. That is exact for any number of levels, but as in rpart it may miss the best division
    that `min_leaf` allows. In other cases it tries every division of up to 15 levels, and a few
    orderings of more.

    Args:
        criterion: What scores the divisions.
        exhaustive: Try every division of up to 15 levels, even where sorting would do.
    """

    criterion: Criterion = attrs.field(validator=check_function)
    exhaustive: bool = attrs.field(default=False, kw_only=True)

    def __call__(self, c: Candidates) -> Candidates:
        if not c.frontier.growth.any_nominal:
            return c
        scorer = Scorer(self.criterion, c.frontier)
        cells, key = self._cells_and_key(c, scorer)
        for batch in c.tallies(cells):
            node, least = c.node[batch.which], least_weight(c.min_weight[batch.which])
            if key is None:
                sides, scores = grouping.by_trying(scorer, batch, least)
            else:
                sides, scores = grouping.by_sorting(scorer, batch, key(batch.sums), node, least)
            c = propose_groups(c, batch, sides, scores, self.criterion)
        return c

    def _cells_and_key(
        self, c: Candidates, scorer: Scorer
    ) -> tuple[Cells, Callable[[Floats], Floats] | None]:
        """Return the cells to search, and what to sort their levels by, if that will do."""
        if isinstance(scorer.criterion, by_rows):  # which is given the order of the mean targets
            frontier, own = c.frontier, scorer.criterion.statistics
            members = frontier.members
            values = frontier.vectors(own) if own else frontier.growth.table.y[members.rows]
            stats = vectors.of_function(values[:, :1], members.weight)
            return c.cells("rows")._replace(stats=stats), lambda sums: sums[:, 0] / sums[:, 1]
        source = scorer.source if scorer.traits.level_key else scorer.source_for_cuts
        key = None if self.exhaustive else scorer.level_key(c.frontier.statistics(source))
        return c.cells(source if key else scorer.source), key


def propose_groups(
    c: Candidates, batch: Tally, sides: np.ndarray, scores: Floats, criterion: Criterion
) -> Candidates:
    """Propose splits in two, given the side of each row of a tally. A score of -inf is none."""
    begins, found = batch.starts[:-1], scores > -np.inf
    branch = (sides != sides[begins].repeat(batch.sizes)).astype(np.int64)  # the first level leads
    missing = np.where(batch.has_missing, branch[batch.starts[1:] - 1], NOWHERE)
    tests = make_tests(len(begins), found * SUBSET, len(c.pool) + begins, missing, found * 2)
    share = np.add.reduceat(batch.sums[:, -1], begins) / c.weight[batch.which]
    return c.propose(batch.which, tests, np.where(found, scores, np.nan) * share, criterion, branch)
