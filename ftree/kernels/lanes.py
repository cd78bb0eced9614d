"""The searches for a threshold that the nodes at one depth need.

A *lane* is one span to search, with a fixed place for its missing rows. Where those must take a
side, the span has two lanes: missing rows on the right, and then on the left. A *cut* is the
position of the first key on the right.
"""

from typing import NamedTuple

import numpy as np

from ftree import threads
from ftree.conventions import TIE, Floats, Ints
from ftree.kernels.branches import BRANCHES, CUT, KIND, MISSING, NOWHERE, THRESHOLD, work_of
from ftree.kernels.cells import Cells, next_value, values_between
from ftree.kernels.jit import F1, I1, I2, U1, Out, allocates_nothing, helper, kernel

LEFT, RIGHT = 0, 1


class BestCuts(NamedTuple):
    """For each lane, the keys left of its best cut (0 if none), its score, and its weight."""

    cut: Ints
    score: Floats
    weight: Floats

    @classmethod
    def none(cls, lanes: int) -> "BestCuts":
        return cls(np.zeros(lanes, np.int64), np.zeros(lanes), np.zeros(lanes))


class Lanes(NamedTuple):
    """Each lane's span and node, the side of its missing rows, and the least weight of a side.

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
        entry = np.arange(len(node)).repeat(np.where(twice, 2, 1))
        missing = missing[entry]
        (paired,) = twice[entry].nonzero()
        missing[paired[0::2]] = RIGHT
        missing[paired[1::2]] = LEFT
        return cls(spans.take(entry, 0), node[entry], missing, least[entry], contest[entry])

    def best_tests(self, keys: U1, best: BestCuts, node_weight: Floats) -> tuple[Ints, Floats]:
        """Return each span's test, and its score scaled by the share of the node that it places."""
        tests = np.zeros((len(self.node), 4), np.int64)
        scores = np.empty(len(self.node))
        given = keys, self.spans, self.node, self.missing, *best, node_weight
        count = _best_tests(*given, tests, scores)
        return tests[:count], scores[:count]


def count_cuts(cells: Cells, least: Floats) -> Ints:
    """Count the places between distinct values that leave `least` known weight on both sides."""
    (keys, spans) = cells[:2]
    cuts = np.empty(len(least), np.int64)
    given = keys, spans, cells.stats.weight, least
    threads.run(_count_cuts, len(spans), work_of(keys, spans), *given, cuts)
    return cuts


@helper
@allocates_nothing
def cut_range(keys: U1, span: I1, missing: int, least: float, weight: F1) -> tuple[int, int]:
    """Return a lane's first cut that leaves `least` on both sides, and a position that no such cut
    is beyond. If there is none, the first is the greater."""
    begin, known, end = span[0], span[1], span[2]
    lowest, highest = begin + 1, known if missing == RIGHT and known < end else known - 1
    if least > 0 and lowest <= highest:
        lacking = 0.0
        for at in range(known, known if missing == NOWHERE else end):
            lacking += weight[keys[at] >> 1]
        below = weight[keys[begin] >> 1] + (lacking if missing == LEFT else 0.0)
        while below < least and lowest <= highest:
            below += weight[keys[lowest] >> 1]
            lowest += 1
        above = lacking if missing == RIGHT else 0.0
        if highest < known:
            above += weight[keys[highest] >> 1]
        while above < least and lowest <= highest:
            highest -= 1
            above += weight[keys[highest] >> 1]
    return next_value(keys, lowest, highest + 1), highest


@kernel
@allocates_nothing
def _count_cuts(
    start: int, stop: int, keys: U1, spans: I2, weight: F1, least: F1, cuts: Out[I1]
) -> None:
    for i in range(start, stop):
        lowest, highest = cut_range(keys, spans[i], NOWHERE, least[i], weight)
        cuts[i] = values_between(keys, lowest, highest + 1)


@kernel
@allocates_nothing
def _best_tests(
    keys: U1,
    spans: I2,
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
        if missing[lane] != LEFT:
            span += 1
            scores[span] = np.nan
        if not cut[lane]:
            continue
        found = score[lane] * (weight[lane] / node_weight[node[lane]])
        values = values_between(keys, spans[lane, 0], spans[lane, 0] + cut[lane])
        if tests[span, CUT]:
            tied = abs(found - scores[span]) <= TIE * abs(found) or found == scores[span]
            if values >= tests[span, CUT] if tied else found < scores[span]:
                continue
        tests[span, KIND], tests[span, BRANCHES] = THRESHOLD, 2
        tests[span, CUT] = values
        tests[span, MISSING] = missing[lane]
        scores[span] = found
    return span + 1
