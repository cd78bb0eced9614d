"""Proposing thresholds on numbers and dates."""

import attrs
import numpy as np

from ftree.conventions import PrintsAsCode, check_function
from ftree.criteria import Criterion
from ftree.engine.lanes import Lanes
from ftree.split.candidates import Candidates
from ftree.split.scoring import Scorer, least_weight


@attrs.frozen(repr=False)
class thresholds(PrintsAsCode):
    """Propose each ordered column's best threshold, the lowest on a tie.

    `node_best` promises that only each node's best matters, so that a column which cannot win
    may be left with no proposal.
    """

    criterion: Criterion = attrs.field(validator=check_function)
    node_best: bool = attrs.field(default=False, kw_only=True)

    def __call__(self, everything: Candidates) -> Candidates:
        c, problem = everything, everything.level.problem
        which = (~c.nominal).nonzero()[0] if problem.any_nominal else slice(None)
        c = c if isinstance(which, slice) else c.take(which)
        if not (count := len(c)):
            return everything
        least, on_a_side = least_weight(c.min_weight), problem.missing == "best_side"
        contest = c.node if self.node_best and c.level.witnessed is None else np.arange(count)
        lanes = Lanes.of(c.spans, c.node, least, contest, on_a_side)
        found = Scorer(self.criterion, c.level).best_cuts(c.keys, lanes)
        tests, scores = lanes.best_tests(*found, c.level.totals.weight)
        return everything.propose(which, tests, scores, self.criterion)
