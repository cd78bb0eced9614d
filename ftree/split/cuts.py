"""Proposing thresholds on numbers, dates and ordered levels."""

import attrs
import numpy as np

from ftree.conventions import Ints, PrintsAsCode, check_function
from ftree.criteria import Criterion
from ftree.kernels.lanes import Lanes
from ftree.search.scoring import Scorer, least_weight
from ftree.split.candidates import Candidates


@attrs.frozen(repr=False)
class thresholds(PrintsAsCode):
    """Propose the best threshold of each number, date or ordered column; the lowest on a tie.

    Args:
        criterion: What scores the thresholds.
        node_best: Promise that only each node's best split matters, so that a column which cannot
            win may get no proposal. Leave it off if a later stage rescores or filters.
    """

    criterion: Criterion = attrs.field(validator=check_function)
    node_best: bool = attrs.field(default=False, kw_only=True)

    def __call__(self, c: Candidates) -> Candidates:
        frontier, node, min_weight = c.frontier, c.node, c.min_weight
        which: Ints | slice = slice(None)
        if frontier.growth.any_nominal:
            (which,) = (~c.nominal).nonzero()
            node, min_weight = node[which], min_weight[which]
        if not len(node):
            return c
        scorer = Scorer(self.criterion, frontier)
        cells = c.cells(scorer.source_for_cuts)
        spans = cells.spans if isinstance(which, slice) else cells.spans.take(which, 0)
        # An observer wants to see every column's best.
        contest = node if self.node_best and c.observer is None else np.arange(len(node))
        on_a_side = frontier.growth.missing == "best_side"
        lanes = Lanes.of(spans, node, least_weight(min_weight), contest, on_a_side)
        best = scorer.best_cuts(c.narrowed(cells), lanes)
        tests, scores = lanes.best_tests(cells.keys, best, frontier.totals.weight)
        return c.propose(which, tests, scores, self.criterion)
