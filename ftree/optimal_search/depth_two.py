"""The inner loops of the search for optimal trees: the best trees of depth one and two.

A *view* is one way to sort the rows by a column, whose values it numbers with *codes*. A *cut* is a
code: it sends left the codes up to its own or, in a nominal view, its own alone. Weights are
integers, so that sums and bounds are exact. A tree's *cost* is the weight that it misclassifies,
plus `price` for each leaf. A *stump* is a tree of two leaves.
"""

from typing import Any, NamedTuple

import numpy as np

from ftree.kernels.jit import I1, I2, U1, U2, Out, helper, kernel

ALWAYS_LEFT = 0
"""The code of missing values in a view that sends them left. It is never a cut."""

COST, RANK, VIEW, CUT, TURN, FIRST, TOP = range(7)
"""The state of `best_root`: the best root so far, then where to resume."""

STACK = 36
"""Room for the ends of a range of 2**32 cuts, and for bisecting it."""


class Views(NamedTuple):
    """`rows[view]` lists the rows in a view's order, and `codes[view]` their codes.

    A column with missing values has two views: one sends them right, and its twin sends them
    left. A split's rank, which settles ties, is `ranks[view] + 2 * cut`. A twin's is odd.
    """

    rows: U2
    codes: U2
    nominal: I1
    ranks: I1


class _Scratch(NamedTuple):
    """The rows on the two sides of a cut. A *bucket* is 2 * class + side, the commonest first."""

    buckets: U1  # by row
    weight: I1  # by row
    signed: I2  # by row and side: its weight there, negated unless its class is the commonest
    totals: I1  # by bucket
    one: I1  # by bucket, for `_scan`
    two: I1


@helper
def goes_left(codes: Any, cut: Any, nominal: Any) -> Any:
    """Say whether a cut sends a code, or each of an array of codes, to the left."""
    return (codes == cut) | (codes == ALWAYS_LEFT) | ((codes < cut) & (nominal == 0))


@helper
def to_beat(cost: Any, rank: Any, new_rank: Any, noise: Any) -> Any:
    """Return what a split must cost less than, to replace the best. The lower rank wins a tie."""
    return cost - noise + 2 * noise * (new_rank <= rank)  # no `if`, as ranks may be an array


@kernel
def narrow(views: Views, inside: U1, new_rows: Out[U2], new_codes: Out[U2], kept: Out[I1]) -> int:
    """Copy the rows marked `inside`, in each view that can still split them. Count those views."""
    rows, codes = views.rows, views.codes
    size = np.uint64(new_rows.shape[1])
    count = 0
    for view in range(len(rows)):
        i = done = np.uint64(0)
        while done < size:
            new_rows[count, done], new_codes[count, done] = rows[view, i], codes[view, i]
            done += inside[rows[view, i]]
            i += np.uint64(1)
        lowest, highest = new_codes[count, 0], new_codes[count, -1]
        is_twin = views.ranks[view] & 1  # which with no missing values adds nothing
        if lowest != highest and (lowest == ALWAYS_LEFT or not is_twin):
            kept[count] = view
            count += 1
    return count


@helper
def _scratch(buckets: U1, weight: I1, classes: int) -> _Scratch:
    totals = np.empty(2 * classes, np.int64)
    signed = np.empty((len(weight), 2), np.int64)
    return _Scratch(buckets, weight, signed, totals, np.empty_like(totals), np.empty_like(totals))


@helper
def _divide(views: Views, view: int, nominal: int, cut: int, scratch: _Scratch) -> None:
    """Put the rows on the two sides of a cut, so that one scan can serve both."""
    rows, codes = views.rows, views.codes
    buckets, weight, signed, totals, _, _ = scratch
    for bucket in range(len(totals)):
        totals[bucket] = 0
    for i in range(rows.shape[1]):
        row = rows[view, i]
        left = goes_left(codes[view, i], cut, nominal)
        buckets[row] = new = np.uint32((buckets[row] | 1) - left)
        totals[new] += weight[row]
        amount = weight[row] if new < 2 else -weight[row]
        signed[row, 0] = amount if left else 0
        signed[row, 1] = 0 if left else amount


@helper
def _scan(views: Views, view: int, scratch: _Scratch) -> tuple[int, int, int]:
    """Return the weight that each side's best stump in a view gets right, and the steps taken."""
    rows, codes = views.rows, views.codes
    buckets, weight, signed, totals, one, two = scratch
    size = rows.shape[1]
    previous = codes[view, 0]
    left = right = 0
    for bucket in range(len(totals)):
        one[bucket] = two[bucket] = 0

    if views.nominal[view]:
        # `one` holds the weights that a level sends left, and `two` the missing ones.
        steps = 2 * size
        for i in range(size):
            row, code = rows[view, i], codes[view, i]
            one[buckets[row]] += weight[row]
            if i + 1 == size or codes[view, i + 1] != code:
                steps += 2 * len(totals)
                for side in range(2):
                    inside = outside = 0
                    for bucket in range(side, len(totals), 2):
                        inside = max(inside, one[bucket])
                        outside = max(outside, totals[bucket] - one[bucket])
                        if code == ALWAYS_LEFT:
                            two[bucket] = one[bucket]
                        one[bucket] = two[bucket]
                    if side == 0:
                        left = max(left, inside + outside)
                    else:
                        right = max(right, inside + outside)
        return left, right, steps

    if len(totals) == 4:  # two classes: cut where the first leads by most, or trails by most
        left_low = left_high = right_low = right_high = 0
        for i in range(size):
            row, code = rows[view, i], codes[view, i]
            if code != previous:
                left_low, left_high = min(left_low, left), max(left_high, left)
                right_low, right_high = min(right_low, right), max(right_high, right)
            previous = code
            left, right = left + signed[row, 0], right + signed[row, 1]
        left = max(totals[2] + left_high, totals[0] - left_low)
        right = max(totals[3] + right_high, totals[1] - right_low)
        return left, right, size

    # `one[bucket]` is what a leaf of that class gets right so far, and `two[bucket]` what a stump
    # does whose second leaf has it: that may start at the latest cut, after the best first leaf.
    # The commonest class keeps its sums in variables, which is twice as fast if it dominates.
    left_at_cut = right_at_cut = one_left = one_right = two_left = two_right = 0
    for i in range(size):
        row, code = rows[view, i], codes[view, i]
        if code != previous:
            left_at_cut, right_at_cut = max(left, one_left), max(right, one_right)
        previous = code
        bucket = buckets[row]
        if bucket < 2:
            one_left, one_right = one_left + signed[row, 0], one_right + signed[row, 1]
            two_left = max(two_left, left_at_cut) + signed[row, 0]
            two_right = max(two_right, right_at_cut) + signed[row, 1]
        else:
            on_right = -np.int64(bucket & 1)  # a mask, as a branch here would be unpredictable
            start = left_at_cut & ~on_right | right_at_cut & on_right
            two[bucket] = max(two[bucket], start) + weight[row]
            one[bucket] = alone = one[bucket] + weight[row]
            left, right = max(left, alone & ~on_right), max(right, alone & on_right)
    for bucket in range(2, len(totals), 2):
        two_left, two_right = max(two_left, two[bucket]), max(two_right, two[bucket + 1])
    return two_left, two_right, 3 * size


@kernel
def stump_errors(views: Views, buckets: Out[U1], weight: I1, classes: int, errors: Out[I1]) -> None:
    """Subtract from `errors` the weight that each view's best stump gets right."""
    scratch = _scratch(buckets, weight, classes)
    for view in range(len(errors)):
        if view == 0:
            _divide(views, view, 0, 2**32, scratch)  # all go left
        errors[view] -= _scan(views, view, scratch)[0]


@helper
def _list_cuts(views: Views, view: int, weight: I1, cuts: U1, before: I1) -> int:
    """Number a view's cuts from 1, with the weight that each sends left. Return the next number.

    0 stands for sending no row left, and the next number for sending all.
    """
    rows, codes, nominal = views.rows, views.codes, views.nominal[view]
    size = rows.shape[1]
    count = 1
    total = left = missing = before[0] = 0
    for i in range(size):
        code, w = codes[view, i], weight[rows[view, i]]
        total, left = total + w, left + w
        if code == ALWAYS_LEFT:
            missing = left
        elif nominal if i + 1 == size else codes[view, i + 1] != code:
            cuts[count], before[count] = code, left
            count += 1
            left = missing if nominal else left
    before[count] = total
    return count


@helper
def _bounds(
    lefts: I2, rights: I2, top: int, column: int, gained: int, to_gain: int
) -> tuple[int, int]:
    """Bound both sides' costs at a cut, from those at the cuts in stack places 0 and `top`.

    The cut sends left `gained` more weight than the first, and `to_gain` less than the second.
    More rows never cost less, and taking rows away saves at most their weight.
    """
    left = max(lefts[0, column], lefts[top, column] - to_gain)
    return left, max(rights[top, column], rights[0, column] - gained)


@kernel
def best_root(
    views: Views,
    turns: I1,
    errors: I1,
    buckets: Out[U1],
    weight: I1,
    classes: int,
    commonest: int,
    price: int,
    noise: int,
    allowance: int,
    state: Out[I1],
    ends: Out[I1],
    lefts: Out[I2],
    rights: Out[I2],
) -> int:
    """Improve on the root in `state`, for a tree of depth two. Return the steps taken.

    The views take `turns` as the root, and `errors` are those of their stumps. The search pauses
    after `allowance` steps, and goes on when called again with the same arrays.

    A view's cuts are settled from left to right, by bisection. Place 0 of a stack is the nearest
    cut tried on the left, and the others are those tried on the right, the nearest on top. A
    place holds the cut's number in `ends`, and lower bounds in `lefts` and `rights`: on the cost
    of that side with a stump in each view and, last, on its cost at best.
    """
    n_views, size = views.rows.shape
    nominal, ranks = views.nominal, views.ranks
    scratch = _scratch(buckets, weight, classes)
    totals = scratch.totals
    cuts, before = np.empty(size + 2, np.uint32), np.empty(size + 2, np.int64)
    first, top = state[FIRST], state[TOP]
    steps = 0
    listed = -1
    while state[TURN] < n_views and steps < allowance:
        root = turns[state[TURN]]
        if listed != root:
            count = _list_cuts(views, root, weight, cuts, before)
            listed = root
            steps += 4 * size
            if top == 0:
                first = top = 1
                ends[0], ends[1] = 0, count
                whole = price + before[count] - commonest
                for view in range(n_views):
                    lefts[0, view] = rights[1, view] = 2 * price
                    lefts[1, view] = rights[0, view] = 2 * price + errors[view]
                    whole = min(whole, 2 * price + errors[view])
                lefts[0, n_views] = rights[1, n_views] = price
                lefts[1, n_views] = rights[0, n_views] = whole

        # Close in from both ends on the cuts that may still win.
        low, high = before[ends[0]], before[ends[top]]
        last = ends[top] - 1
        for from_right in (False, True):
            while first <= last:
                at = last if from_right else first
                gaps = before[at] - low, high - before[at]
                left, right = _bounds(lefts, rights, top, n_views, *gaps)
                rank = ranks[root] + 2 * cuts[at]
                if left + right < to_beat(state[COST], state[RANK], rank, noise):
                    break
                if from_right:
                    last -= 1
                else:
                    first += 1
            if nominal[root]:  # one level's rows say nothing of another's, so take each in turn
                last = min(first, last)
        if first > last:
            ends[0] = ends[top]
            first = ends[0] + 1
            for view in range(n_views + 1):
                lefts[0, view], rights[0, view] = lefts[top, view], rights[top, view]
            top -= 1
            if top == 0:
                state[TURN] += 1
            continue

        at = (first + last) // 2
        _divide(views, root, nominal[root], cuts[at], scratch)
        steps += 4 * (size + n_views)
        on_left, on_right = before[at], before[ends[1]] - before[at]
        best_left, best_right = price + on_left, price + on_right
        for bucket in range(0, len(totals), 2):
            best_left = min(best_left, price + on_left - totals[bucket])
            best_right = min(best_right, price + on_right - totals[bucket + 1])

        # Scan a view only if it may be a side's best here, and part of a winner in this range.
        limit = to_beat(state[COST], state[RANK], ranks[root] + 2 * cuts[first], noise)
        reach = before[last] - low, high - before[first]
        least_left, least_right = _bounds(lefts, rights, top, n_views, *reach)
        floor_left, floor_right = best_left, best_right
        for view in turns:
            left, right = _bounds(lefts, rights, top, view, on_left - low, high - on_left)
            far_left, far_right = _bounds(lefts, rights, top, view, *reach)
            if (left < best_left and far_left + least_right < limit) or (
                right < best_right and far_right + least_left < limit
            ):
                left, right, taken = _scan(views, view, scratch)
                left, right = 2 * price + on_left - left, 2 * price + on_right - right
                best_left, best_right = min(best_left, left), min(best_right, right)
                steps += taken + 4 * len(totals)
            lefts[top + 1, view], rights[top + 1, view] = left, right
            floor_left, floor_right = min(floor_left, left), min(floor_right, right)
        lefts[top + 1, n_views], rights[top + 1, n_views] = floor_left, floor_right

        rank = ranks[root] + 2 * cuts[at]
        if best_left + best_right < to_beat(state[COST], state[RANK], rank, noise):
            state[COST], state[RANK] = best_left + best_right, rank
            state[VIEW], state[CUT] = root, cuts[at]
        if nominal[root]:
            first += 1
        else:
            top += 1
            ends[top] = at
    state[FIRST], state[TOP] = first, top
    return steps
