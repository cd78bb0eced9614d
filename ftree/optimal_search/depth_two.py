"""The inner loops of the search for optimal trees: the best trees of depth one and two.

A *view* is one way to sort the rows by a column. `rows[view]` lists them in that order, and
`keys[view]` their ranks. A *cut* is a key: it sends left the keys up to its own or, in a nominal
view, its own alone. Weights are integers, so that sums and bounds are exact. A tree's *cost* is
the weight that it misclassifies, plus `price` for each leaf. A *stump* is a tree of two leaves.
"""

from typing import Any, TypeAlias

import numpy as np

from ftree.kernels.jit import I1, I2, U1, U2, Out, helper, kernel

ALWAYS_LEFT = 0
"""The key of missing values in a view that sends them left. It is never a cut."""

COST, RANK, VIEW, CUT, TURN, FIRST, TOP = range(7)
"""The state of `best_root`: the best root so far, then where to resume."""

Scratch: TypeAlias = tuple[U1, I1, I2, I1, I1, I1]
"""Each row's slot; its weight; the same on each side, negated unless its class is the commonest;
each slot's weight; and two sums a slot. A *slot* is 2 * class + side, the commonest class first."""

STACK = 36
"""Room for the ends of a range of 2**32 cuts, and for bisecting it."""


@helper
def goes_left(keys: Any, cut: Any, nominal: Any) -> Any:
    """Say whether a cut sends a key, or each of an array of keys, to the left."""
    return (keys == cut) | (keys == ALWAYS_LEFT) | ((keys < cut) & (nominal == 0))


@helper
def to_beat(cost: Any, rank: Any, new_rank: Any, noise: Any) -> Any:
    """Return what a split must cost less than, to replace the best. The lower rank wins a tie."""
    return cost - noise + 2 * noise * (new_rank <= rank)


@kernel
def narrow(
    rows: U2, keys: U2, twin: I1, inside: U1, new_rows: Out[U2], new_keys: Out[U2], kept: Out[I1]
) -> int:
    """Copy the rows marked `inside`, in each view that can still split them. Count those views.

    A `twin` differs from another view only in sending missing values left, so it needs some.
    """
    count, size = 0, np.uint64(new_rows.shape[1])
    for view in range(len(rows)):
        i = done = np.uint64(0)
        while done < size:
            new_rows[count, done], new_keys[count, done] = rows[view, i], keys[view, i]
            done += inside[rows[view, i]]
            i += np.uint64(1)
        lowest, highest = new_keys[count, 0], new_keys[count, -1]
        if lowest != highest and (lowest == ALWAYS_LEFT or not twin[view]):
            kept[count] = view
            count += 1
    return count


@helper
def _scratch(slots: U1, weight: I1, classes: int) -> Scratch:
    totals = np.empty(2 * classes, np.int64)
    signed = np.empty((len(weight), 2), np.int64)
    return slots, weight, signed, totals, np.empty_like(totals), np.empty_like(totals)


@helper
def _divide(rows: U2, keys: U2, view: int, nominal: int, cut: int, scratch: Scratch) -> None:
    """Put the rows on the two sides of a cut, so that one scan can serve both."""
    slots, weight, signed, totals, _, _ = scratch
    for slot in range(len(totals)):
        totals[slot] = 0
    for i in range(rows.shape[1]):
        row, left = rows[view, i], goes_left(keys[view, i], cut, nominal)
        slots[row] = new = np.uint32((slots[row] | 1) - left)
        totals[new] += weight[row]
        amount = weight[row] if new < 2 else -weight[row]
        signed[row, 0], signed[row, 1] = amount * left, amount * (1 - left)


@helper
def _scan(rows: U2, keys: U2, view: int, nominal: int, scratch: Scratch) -> tuple[int, int, int]:
    """Return the weight that each side's best stump in a view gets right, and the steps taken."""
    slots, weight, signed, totals, one, two = scratch
    size, previous = rows.shape[1], keys[view, 0]
    left = right = 0
    for slot in range(len(totals)):
        one[slot] = two[slot] = 0

    if nominal:  # `one` holds the weights that a level sends left, and `two` the missing ones
        steps = 2 * size
        for i in range(size):
            row, key = rows[view, i], keys[view, i]
            one[slots[row]] += weight[row]
            if i + 1 == size or keys[view, i + 1] != key:
                steps += 2 * len(totals)
                for side in range(2):
                    inside = outside = 0
                    for slot in range(side, len(totals), 2):
                        inside = max(inside, one[slot])
                        outside = max(outside, totals[slot] - one[slot])
                        one[slot] = two[slot] = one[slot] if key == ALWAYS_LEFT else two[slot]
                    both = inside + outside
                    left, right = max(left, both * (1 - side)), max(right, both * side)
        return left, right, steps

    if len(totals) == 4:  # two classes: cut where the first leads by most, or trails by most
        left_low = left_high = right_low = right_high = 0
        for i in range(size):
            row, key = rows[view, i], keys[view, i]
            if key != previous:
                left_low, left_high = min(left_low, left), max(left_high, left)
                right_low, right_high = min(right_low, right), max(right_high, right)
            previous = key
            left, right = left + signed[row, 0], right + signed[row, 1]
        left = max(totals[2] + left_high, totals[0] - left_low)
        return left, max(totals[3] + right_high, totals[1] - right_low), size

    # `one[slot]` is what a leaf of that class gets right so far, and `two[slot]` what a stump does
    # whose second leaf has it: that leaf may start at the latest cut, after the best first leaf.
    # The commonest class keeps its sums in variables, which is twice as fast if it dominates.
    left_at_cut = right_at_cut = one_left = one_right = two_left = two_right = 0
    for i in range(size):
        row, key = rows[view, i], keys[view, i]
        if key != previous:
            left_at_cut, right_at_cut = max(left, one_left), max(right, one_right)
        previous, slot = key, slots[row]
        if slot < 2:
            one_left, one_right = one_left + signed[row, 0], one_right + signed[row, 1]
            two_left = max(two_left, left_at_cut) + signed[row, 0]
            two_right = max(two_right, right_at_cut) + signed[row, 1]
        else:
            on_right = -np.int64(slot & 1)  # a mask, as a branch here would be unpredictable
            start = left_at_cut & ~on_right | right_at_cut & on_right
            two[slot] = max(two[slot], start) + weight[row]
            one[slot] = alone = one[slot] + weight[row]
            left, right = max(left, alone & ~on_right), max(right, alone & on_right)
    for slot in range(2, len(totals), 2):
        two_left, two_right = max(two_left, two[slot]), max(two_right, two[slot + 1])
    return two_left, two_right, 3 * size


@kernel
def stump_errors(
    rows: U2, keys: U2, nominal: I1, slots: Out[U1], weight: I1, classes: int, errors: Out[I1]
) -> None:
    """Subtract from `errors` the weight that each view's best stump gets right."""
    scratch = _scratch(slots, weight, classes)
    for view in range(len(rows)):
        if view == 0:
            _divide(rows, keys, view, 0, 2**32, scratch)
        errors[view] -= _scan(rows, keys, view, nominal[view], scratch)[0]


@helper
def _list_cuts(
    rows: U2, keys: U2, view: int, nominal: int, weight: I1, cuts: U1, before: I1
) -> int:
    """Number a view's cuts from 1, with the weight that each sends left. Return the next number.

    0 stands for sending no row left, and the next number for sending all.
    """
    count, size = 1, rows.shape[1]
    total = left = missing = before[0] = 0
    for i in range(size):
        key, w = keys[view, i], weight[rows[view, i]]
        total, left = total + w, left + w
        if key == ALWAYS_LEFT:
            missing = left
        elif nominal if i + 1 == size else keys[view, i + 1] != key:
            cuts[count], before[count] = key, left
            count += 1
            left = missing if nominal else left
    before[count] = total
    return count


@helper
def _bounds(
    lefts: I2, rights: I2, top: int, column: int, gained: int, to_gain: int
) -> tuple[int, int]:
    """Bound both sides' costs at a cut, from those at the cuts in stack entries 0 and `top`.

    The cut sends left `gained` more weight than the first, and `to_gain` less than the second.
    More rows never cost less, and taking rows away saves at most their weight.
    """
    left = max(lefts[0, column], lefts[top, column] - to_gain)
    return left, max(rights[top, column], rights[0, column] - gained)


@kernel
def best_root(
    rows: U2,
    keys: U2,
    nominal: I1,
    ranks: I1,
    turns: I1,
    errors: I1,
    slots: Out[U1],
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

    A view's cuts are settled from left to right, by bisection. Entry 0 of a stack is the nearest
    cut tried on the left, and the others are those tried on the right, the nearest on top. An
    entry holds the cut's number in `ends`, and lower bounds in `lefts` and `rights`: on the cost
    of that side with a stump in each view and, last, on its cost at best.
    """
    views, size = rows.shape
    scratch = _scratch(slots, weight, classes)
    totals = scratch[3]
    cuts, before = np.empty(size + 2, np.uint32), np.empty(size + 2, np.int64)
    first, top = state[FIRST], state[TOP]
    steps, listed = 0, -1
    while state[TURN] < views and steps < allowance:
        root = turns[state[TURN]]
        if listed != root:
            count = _list_cuts(rows, keys, root, nominal[root], weight, cuts, before)
            listed, steps = root, steps + 4 * size
            if top == 0:
                first, top, ends[0], ends[1] = 1, 1, 0, count
                whole = price + before[count] - commonest
                for view in range(views):
                    lefts[0, view] = rights[1, view] = 2 * price
                    lefts[1, view] = rights[0, view] = 2 * price + errors[view]
                    whole = min(whole, 2 * price + errors[view])
                lefts[0, views] = rights[1, views] = price
                lefts[1, views] = rights[0, views] = whole

        # Close in from both ends on the cuts that may still win.
        low, high, last = before[ends[0]], before[ends[top]], ends[top] - 1
        for end in range(2):
            while first <= last:
                at = last if end else first
                gaps = before[at] - low, high - before[at]
                left, right = _bounds(lefts, rights, top, views, *gaps)
                rank = ranks[root] + 2 * cuts[at]
                if left + right < to_beat(state[COST], state[RANK], rank, noise):
                    break
                first, last = first + 1 - end, last - end
            if nominal[root]:  # one level's rows say nothing of another's, so take each in turn
                last = min(first, last)
        if first > last:
            first, ends[0] = ends[top] + 1, ends[top]
            for view in range(views + 1):
                lefts[0, view], rights[0, view] = lefts[top, view], rights[top, view]
            top -= 1
            state[TURN] += top == 0
            continue

        at = (first + last) // 2
        _divide(rows, keys, root, nominal[root], cuts[at], scratch)
        steps += 4 * (size + views)
        on_left, on_right = before[at], before[ends[1]] - before[at]
        best_left, best_right = price + on_left, price + on_right
        for slot in range(0, len(totals), 2):
            best_left = min(best_left, price + on_left - totals[slot])
            best_right = min(best_right, price + on_right - totals[slot + 1])

        # Scan a view only if it may be a side's best here, and part of a winner in this range.
        limit = to_beat(state[COST], state[RANK], ranks[root] + 2 * cuts[first], noise)
        reach = before[last] - low, high - before[first]
        least_left, least_right = _bounds(lefts, rights, top, views, *reach)
        floor_left, floor_right = best_left, best_right
        for view in turns:
            left, right = _bounds(lefts, rights, top, view, on_left - low, high - on_left)
            far_left, far_right = _bounds(lefts, rights, top, view, *reach)
            if (left < best_left and far_left + least_right < limit) or (
                right < best_right and far_right + least_left < limit
            ):
                left, right, taken = _scan(rows, keys, view, nominal[view], scratch)
                left, right = 2 * price + on_left - left, 2 * price + on_right - right
                best_left, best_right = min(best_left, left), min(best_right, right)
                steps += taken + 4 * len(totals)
            lefts[top + 1, view], rights[top + 1, view] = left, right
            floor_left, floor_right = min(floor_left, left), min(floor_right, right)
        lefts[top + 1, views], rights[top + 1, views] = floor_left, floor_right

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
