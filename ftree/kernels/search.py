"""The best cut of each lane under any criterion, which scores many cuts in one call.

A kernel lists the sums on both sides of each cut. Each side is added up from its own end, never by
subtraction, so an absent class is exactly 0 and a very light row is not lost. In a long lane it
first lists only some cuts. Those between two of them make a *block*, which is listed afterwards,
unless a concave loss shows that it cannot hold the best.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ftree.conventions import NEGLIGIBLE, TIE, Floats, Ints
from ftree.kernels.branches import NOWHERE
from ftree.kernels.cells import Cells, add_cells, next_value, values_between
from ftree.kernels.jit import F1, F2, F3, I1, I2, U1, Codes, Out, allocates_nothing, helper, kernel
from ftree.kernels.lanes import LEFT, RIGHT, BestCuts, Lanes, cut_range

CHUNK = 60_000
"""Numbers handed to a criterion at once: few enough that its temporaries stay in the cache."""

# glibc gives freed memory back to the system unless it has seen a larger block freed (mallopt(3)).
# Without this one, each chunk's temporaries fault their pages in anew: 1.5 times as slow on digits.
np.empty(16 * CHUNK)

SMALLEST_BLOCK = 12
_LONG = 4 * SMALLEST_BLOCK  # cuts, from which it pays to skip blocks
WORTH_SKIPPING = 8_000  # sums at a depth; fewer cost less to score than a second round does
_WHOLE = 0  # in place of a cut: both sides hold the sums of all the lane, to measure falls from
_NO_LOSSES = np.empty((2, 0))
_NO_BLOCKS = np.empty(0, np.int64)


class Judge(NamedTuple):
    """What scores cuts: a `criterion` of `sums[cut, branch, statistic]`.

    It may be known to be the fall, per unit of weight, in a `loss` of each branch's sums. Then,
    `by_loss`, only the loss is called. One that is `concave`, and never negative, lets cuts be
    skipped.
    """

    criterion: Callable[[Floats], Floats]
    loss: Callable[[Floats], Floats] | None = None
    by_loss: bool = False
    concave: bool = False


class _Chunk(NamedTuple):
    """Some `cuts`, with their lanes and their `sums[side, statistic, cut]`."""

    sums: Floats
    cuts: Ints
    lane: Ints


def best_cuts(cells: Cells, lanes: Lanes, judge: Judge) -> BestCuts:
    """Find each lane's best cut. One that cannot win its contest may come back with none."""
    return _Search(cells, lanes, judge).run()


class _Search:
    def __init__(self, cells: Cells, lanes: Lanes, judge: Judge) -> None:
        stats = cells.stats
        count = len(lanes.node)
        self.lanes = lanes
        self.judge = judge
        self.factors = stats.factors
        self.width = width = stats.width
        self.skips = judge.concave and len(cells.keys) * width > WORTH_SKIPPING
        # A cut between rows of one class never beats both its neighbours (Fayyad and Irani, 1992).
        boundaries_only: bool = judge.concave and stats.labels.shape[1] == 1
        self.listing = cells.keys, *stats[:3], boundaries_only, np.empty((3, width))
        # An odd length puts the rows of the sums on different cache sets.
        self.room = max(CHUNK // (2 * width), 3 * math.isqrt(len(stats.weight)) + _LONG + 8) | 1
        self.best = BestCuts.none(count)
        self.step = np.empty(count, np.int64)  # the cells in each of a lane's blocks
        self.whole = np.empty(count)  # each lane's loss before the cut
        self.skipped = np.empty(count)  # more than any cut gains that was skipped in the lane
        self.record = np.empty(lanes.contest[-1] + 1)  # each contest's best gain so far
        self.skipped.fill(-np.inf)
        self.record.fill(-np.inf)

    def run(self) -> BestCuts:
        lanes, best = self.lanes, self.best
        given = *lanes[:4], self.skips, self.judge.by_loss, self.step, best.weight, *self.listing
        done = 0
        while done < len(lanes.node):
            chunk = self._new_chunk()
            done, count, has_blocks = _list_lanes(done, *given, *chunk)
            self._open_blocks(chunk, self._score(chunk, count, has_blocks))
        if self.skips:  # a lane that falls short may have had its true best skipped
            best.cut[best.score * best.weight < self.skipped] = 0
        return best

    def _open_blocks(self, edges: _Chunk, blocks: Ints) -> None:
        done = 0
        while done < len(blocks):
            chunk = self._new_chunk()
            listed = blocks, *edges, self.step, *self.listing, *chunk
            done, count = _list_blocks(done, *listed)
            self._score(chunk, count, has_blocks=False)

    def _new_chunk(self) -> _Chunk:
        sums = np.empty((2, self.width, self.room))
        return _Chunk(sums, np.empty(self.room, np.int64), np.empty(self.room, np.int64))

    def _score(self, chunk: _Chunk, count: int, has_blocks: bool) -> Ints:
        """Keep the best of a chunk's cuts. Return the edges whose blocks must be searched too."""
        if not count:
            return _NO_BLOCKS
        judge, lanes, best = self.judge, self.lanes, self.best
        sums, cuts, lane = chunk
        pairs = sums[..., :count].transpose(2, 0, 1)
        if self.factors is not None:
            pairs = pairs * self.factors
        elif has_blocks and not judge.by_loss:  # a user's function might overwrite what they need
            pairs = pairs.copy("K")
        losses = _NO_LOSSES
        if judge.loss and judge.by_loss:
            losses = np.ascontiguousarray(judge.loss(pairs).T)
        elif judge.loss and self.skips and has_blocks:
            losses = np.array([judge.loss(pairs[:, side]) for side in (LEFT, RIGHT)])
        scores = np.empty(count)
        if not (judge.by_loss and _falls(losses, cuts, lane, best.weight, self.whole, scores)):
            scores = np.ascontiguousarray(judge.criterion(pairs))
        _keep_best(scores, cuts, lane, lanes.spans, lanes.contest, *best, self.record)
        if not has_blocks:
            return _NO_BLOCKS
        blocks = np.empty(count, np.int64)
        bounds = losses if self.skips else _NO_LOSSES
        given = self.step, lanes.contest, best.weight, self.record, self.skipped
        return blocks[: _hopeful_blocks(scores, bounds, cuts, lane, *given, blocks)]


@kernel
@allocates_nothing
def _list_lanes(
    done: int,
    spans: I2,
    node: I1,
    missing: I1,
    least: F1,
    skips: bool,
    with_wholes: bool,
    steps: Out[I1],
    lane_weight: Out[F1],
    keys: U1,
    weight: F1,
    labels: Codes,
    amounts: F2,
    boundaries_only: bool,
    scratch: Out[F2],
    sums: Out[F3],
    cuts: Out[I1],
    lane_of: Out[I1],
) -> tuple[int, int, bool]:
    """List the cuts of as many lanes as fit, from `done` on.

    Return the next lane, the number of cuts, and whether there are blocks between any of them.
    """
    count = 0
    has_blocks = False
    whole_of_node = -1
    for lane in range(done, len(node)):
        lowest, highest = cut_range(keys, spans[lane], missing[lane], least[lane], weight)
        if lowest > highest:
            continue
        size = highest - lowest + 1
        wanted = values_between(keys, lowest, highest + 1)
        step = 1
        if skips and wanted > _LONG:
            step = max(int(math.sqrt(size)) // 3, SMALLEST_BLOCK)
        elif wanted + 3 > len(cuts):
            step = int(math.sqrt(size))
        if count and count + min(wanted, size // step) + 3 > len(cuts):
            return lane, count, has_blocks
        steps[lane] = step
        has_blocks = has_blocks or step > 1

        begin, known, end = spans[lane, 0], spans[lane, 1], spans[lane, 2]
        leaves_out = missing[lane] == NOWHERE and known < end
        needs_whole = with_wholes and (leaves_out or node[lane] != whole_of_node)
        whole_of_node = -1 if leaves_out else node[lane]
        first = count + needs_whole
        if step > 1:
            stop = _find_edges(keys, lowest, highest, step, first, cuts)
        else:
            stop = _find_cuts(keys, lowest, highest, labels, boundaries_only, first, cuts)
            # The end of the lane is like a cut that gains nothing, and so is a neighbour too.
            has_end = boundaries_only and stop > first + 1 and missing[lane] != RIGHT
            if has_end and _has_one_label(keys, cuts[stop - 2], known, labels):
                stop -= 1
        for statistic in range(sums.shape[1]):
            scratch[LEFT, statistic] = scratch[RIGHT, statistic] = 0
        lane_weight[lane] = 0
        if missing[lane] != NOWHERE:
            side = scratch[missing[lane]]
            lane_weight[lane] = add_cells(keys, known, end, weight, labels, amounts, side)
        lane_weight[lane] += _add_up_sides(
            keys, begin, known, weight, labels, amounts, cuts, first, stop, scratch, sums
        )
        if needs_whole:
            cuts[count] = _WHOLE
            for statistic in range(sums.shape[1]):
                whole = sums[LEFT, statistic, first] + sums[RIGHT, statistic, first]
                sums[LEFT, statistic, count] = sums[RIGHT, statistic, count] = whole
        for i in range(count, stop):
            lane_of[np.uint64(i)] = lane
        count = stop
    return len(node), count, has_blocks


@kernel
@allocates_nothing
def _list_blocks(
    done: int,
    blocks: I1,
    edge_sums: F3,
    edges: I1,
    edge_lane: I1,
    steps: I1,
    keys: U1,
    weight: F1,
    labels: Codes,
    amounts: F2,
    boundaries_only: bool,
    scratch: Out[F2],
    sums: Out[F3],
    cuts: Out[I1],
    lane_of: Out[I1],
) -> tuple[int, int]:
    """The same for the cuts that lie between each of some edges and the next."""
    count = 0
    for block in range(done, len(blocks)):
        edge = blocks[block]
        begin = edges[edge]
        end = edges[edge + 1]
        lane = edge_lane[edge]
        if count + steps[lane] > len(cuts):
            return block, count
        stop = _find_cuts(keys, begin + 1, end - 1, labels, boundaries_only, count, cuts)
        if stop == count:
            continue
        for statistic in range(sums.shape[1]):
            scratch[LEFT, statistic] = edge_sums[LEFT, statistic, edge]
            scratch[RIGHT, statistic] = edge_sums[RIGHT, statistic, edge + 1]
        _add_up_sides(keys, begin, end, weight, labels, amounts, cuts, count, stop, scratch, sums)
        for i in range(count, stop):
            lane_of[np.uint64(i)] = lane
        count = stop
    return len(blocks), count


@helper
@allocates_nothing
def _find_edges(keys: U1, lowest: int, highest: int, step: int, count: int, cuts: Out[I1]) -> int:
    """Append the first cut, one in about every `step` cells, and the last. Return the new count."""
    while not keys[highest] & 1:
        highest -= 1
    at = lowest
    while at < highest:
        cuts[count] = at
        count += 1
        at = next_value(keys, at + step, highest)
    cuts[count] = highest
    return count + 1


@helper
@allocates_nothing
def _find_cuts(
    keys: U1,
    lowest: int,
    highest: int,
    labels: Codes,
    boundaries_only: bool,
    count: int,
    cuts: Out[I1],
) -> int:
    """The same for every cut. Each position is written, and then kept or not, with no jump."""
    if not boundaries_only:
        for at in range(lowest, highest + 1):
            cuts[np.uint64(count)] = at
            count += int(keys[np.uint64(at)] & 1)
        return count
    # All cells from `run` on have one label. If the last two cuts do, the later one is needless.
    run = lowest
    label = -1
    last = -1
    before_last = -1
    for at in range(lowest, highest + 1):
        key = keys[np.uint64(at)]
        is_cut = int(key & 1)
        count -= is_cut & (run <= before_last)
        cuts[np.uint64(count)] = at
        count += is_cut
        before_last, last = (last, at) if is_cut else (before_last, last)
        own = int(labels[key >> 1, 0])
        run = run if own == label else at
        label = own
    return count


@helper
@allocates_nothing
def _has_one_label(keys: U1, begin: int, end: int, labels: Codes) -> bool:
    label = labels[keys[begin] >> 1, 0]
    at = begin + 1
    while at < end and labels[keys[np.uint64(at)] >> 1, 0] == label:
        at += 1
    return at == end


@helper
@allocates_nothing
def _add_up_sides(
    keys: U1,
    begin: int,
    end: int,
    weight: F1,
    labels: Codes,
    amounts: F2,
    cuts: I1,
    first: int,
    stop: int,
    scratch: Out[F2],
    sums: Out[F3],
) -> float:
    """Set the sums of the cuts `first:stop`, which divide the cells `begin:end`, and return the
    weight of those. `scratch` holds the sums of what lies beyond them on either side."""
    left, right, part = scratch[LEFT], scratch[RIGHT], scratch[2]
    total = 0.0
    for statistic in range(len(part)):
        part[statistic] = 0
    for i in range(first, stop):
        cut = np.uint64(i)
        total += add_cells(keys, begin, cuts[cut], weight, labels, amounts, part)
        begin = cuts[cut]
        for statistic in range(len(part)):
            left[statistic] += part[statistic]
            sums[LEFT, statistic, cut] = left[statistic]
            sums[RIGHT, statistic, cut] = part[statistic]  # until the way back
            part[statistic] = 0
    total += add_cells(keys, begin, end, weight, labels, amounts, right)
    for statistic in range(len(part)):
        running = right[statistic]
        for i in range(stop - 1, first - 1, -1):
            before = sums[RIGHT, statistic, np.uint64(i)]
            sums[RIGHT, statistic, np.uint64(i)] = running
            running += before
    return total


@kernel
@allocates_nothing
def _falls(losses: F2, cuts: I1, lane_of: I1, weight: F1, whole: Out[F1], scores: Out[F1]) -> bool:
    """Score cuts by their sides' losses. Say whether all the scores are numbers."""
    latest = -1  # of the wholes, of which a chunk of blocks has none
    are_numbers = True
    for i in range(len(scores)):
        lane = np.uint64(lane_of[i])
        if cuts[i] == _WHOLE:
            latest = i
        if latest >= 0:
            whole[lane] = losses[LEFT, latest]
        fall = whole[lane] - (losses[LEFT, i] + losses[RIGHT, i])
        scores[i] = 0.0 if abs(fall) <= NEGLIGIBLE * abs(whole[lane]) else fall / weight[lane]
        are_numbers &= not np.isnan(fall)
    return are_numbers


@kernel
@allocates_nothing
def _keep_best(
    scores: F1,
    cuts: I1,
    lane_of: I1,
    spans: I2,
    contest: I1,
    cut: Out[I1],
    best: Out[F1],
    weight: Out[F1],
    record: Out[F1],
) -> None:
    """Keep each lane's highest score, and the lowest cut on a tie. A score of -inf is none."""
    for i in range(len(scores)):
        lane = np.uint64(lane_of[i])
        score = scores[i]
        low, high = best[lane] * (1 - TIE), best[lane] * (1 + TIE)
        if (cut[lane] and score < min(low, high)) or cuts[i] == _WHOLE or score == -np.inf:
            continue
        own = cuts[i] - spans[lane, 0]
        if not cut[lane] or score > max(low, high) or own < cut[lane]:
            cut[lane], best[lane] = own, score
            record[contest[lane]] = max(record[contest[lane]], score * weight[lane])


@kernel
@allocates_nothing
def _hopeful_blocks(
    scores: F1,
    losses: F2,
    cuts: I1,
    lane_of: I1,
    steps: I1,
    contest: I1,
    weight: F1,
    record: F1,
    skipped: Out[F1],
    blocks: Out[I1],
) -> int:
    """List and count the edges whose block may hold a cut as good as its contest's record.

    Rows added to a branch never lower its loss. So no cut in a block gains more than its first edge
    would, if the block's own rows cost nothing.
    """
    count = 0
    for i in range(len(scores) - 1):
        lane = lane_of[i]
        if steps[lane] == 1 or lane_of[i + 1] != lane or cuts[i] == _WHOLE:
            continue
        if losses.shape[1]:
            gain = scores[i] * weight[lane]
            rounding = 10 * TIE * (gain + losses[LEFT, i] + losses[RIGHT, i])
            needed = record[contest[lane]] - rounding
            if gain + losses[RIGHT, i] - losses[RIGHT, i + 1] < needed:
                skipped[lane] = max(skipped[lane], needed)
                continue
        blocks[count] = i
        count += 1
    return count
