"""The searches for a threshold that the nodes at one depth need.

A *lane* is one span to search, with a fixed place for its missing rows. Where those must take a
side, the span has two lanes: missing rows on the right, and then on the left.
"""

from typing import NamedTuple

import numpy as np

from ftree.conventions import TIE, Floats, Ints
from ftree.engine.branches import BRANCHES, CUT, KIND, MISSING, NOWHERE, THRESHOLD
from ftree.engine.jit import F1, I1, I2, Out, kernel


class Lanes(NamedTuple):
    """Each lane's span and node, the branch of its missing rows, and the least weight of a side.

    Only the best lane of those in the same `contest` matters.
    """

    spans: Ints
    node: Ints
    missing: Ints
    least: Floats
    contest: Ints

    @classmethod
    def of(cls, spans: Ints, node: Ints, least: Floats, contest: Ints, on_a_side: bool) -> "Lanes":
        missing = np.empty(len(node), np.int64)
        missing.fill(NOWHERE)
        if not on_a_side or not np.count_nonzero(twice := spans[:, 1] < spans[:, 2]):
            return cls(spans, node, missing, least, contest)
        entry = np.arange(len(node)).repeat(1 + twice)
        missing = np.where(twice[entry], np.diff(entry, prepend=-1), NOWHERE)
        return cls(spans[entry], node[entry], missing, least[entry], contest[entry])

    def best_tests(
        self, cut: Ints, score: Floats, weight: Floats, node_weight: Floats
    ) -> tuple[Ints, Floats]:
        """Return each span's test, and its score scaled by the share of the node that it places."""
        tests, scores = np.zeros((len(cut), 4), np.int64), np.empty(len(cut))
        count = _best_tests(self.node, self.missing, cut, score, weight, node_weight, tests, scores)
        return tests[:count], scores[:count]


@kernel
def _best_tests(
    node: I1,
    missing: I1,
    cut: I1,
    score: F1,
    weight: F1,
    node_weight: F1,
    tests: Out[I2],
    scores: Out[F1],
) -> int:
    span = -1
    for lane in range(len(cut)):
        if missing[lane] != 0:
            span += 1
            scores[span] = np.nan
        if not cut[lane]:
            continue
        found = score[lane] * (weight[lane] / node_weight[node[lane]])
        if tests[span, CUT]:
            tied = abs(found - scores[span]) <= TIE * abs(found) or found == scores[span]
            if cut[lane] >= tests[span, CUT] if tied else found < scores[span]:
                continue
        tests[span, KIND], tests[span, BRANCHES] = THRESHOLD, 2
        tests[span, CUT], tests[span, MISSING], scores[span] = cut[lane], missing[lane], found
    return span + 1
