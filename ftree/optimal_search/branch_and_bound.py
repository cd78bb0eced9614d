"""Branch and bound for the cheapest tree of a given depth.

The ideas are those of MurTree and ConTree: a special solver for depth two, a cache of solved sets
of rows, and bounds from similar sets. It recurses as deep as the tree, which the recipe limits.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ftree.optimal_search import depth_two
from ftree.optimal_search.subsets import Subset, column_of

# A step is about the work of scanning one row in one view.
_PAUSE = 30_000_000  # steps in one call of a kernel: few enough that Ctrl-C is heard
VISIT = 40_000  # steps charged for the interpreter's work on one set of rows


class Plan(NamedTuple):
    """A tree's cost and its root. Without `children`, each side has its `best_stump`."""

    cost: int
    rank: int = -1
    view: int = -1
    cut: int = -1
    children: "tuple[Plan, Plan] | None" = None

    @property
    def is_leaf(self) -> bool:
        return self.view < 0


_TWO_LEAVES = Plan(0), Plan(0)  # only a root's cost is ever read


class Search:
    """What one search has learned and spent. It often calls `report(steps, budget)`."""

    def __init__(self, budget: float, report: Callable[[int, float], None]) -> None:
        self.budget, self.report = budget, report
        self.steps = 0
        self.cut_short = False
        # For a set of rows and a depth: the cheapest tree, or a cost that none is below.
        self._known: dict[tuple[bytes, int], Plan | int] = {}

    def solve(self, rows: Subset, depth: int, limit: int) -> Plan | None:
        """Return the cheapest tree, if it costs less than `limit`.

        Once the search is `cut_short`, that is only the cheapest that was found.
        """
        price, noise = rows.table.price, rows.table.noise
        self.spend(VISIT + 20 * len(rows.members))
        leaf = Plan(rows.leaf_cost) if rows.leaf_cost < limit else None
        limit = min(limit, rows.leaf_cost - noise)
        depth = min(depth, (limit - 1) // price - 1)  # each step down takes another leaf
        if depth < 1 or _floor(rows, depth) >= limit:
            return leaf
        key = rows.digest, depth
        known = self._known.get(key, 0)
        if isinstance(known, int) and known < limit and not self._must_stop():
            self.spend(VISIT + 4 * rows.wider.rows.size)
            rival = Plan(limit + noise)  # a split beats it by costing less than the limit
            if depth == 1:
                best = best_stump(rows)
            elif depth == 2:
                best = self._two_levels(rows, rival)
            else:
                best = self._deeper(rows, depth, rival)
            known = self._known[key] = limit if best.is_leaf else best
        return known if isinstance(known, Plan) and known.cost < limit else leaf

    def spend(self, steps: int) -> None:
        self.steps += steps
        self.report(self.steps, self.budget)

    def _must_stop(self) -> bool:
        """Ask only when there is work left to do."""
        self.cut_short = self.steps >= self.budget
        return self.cut_short

    def _two_levels(self, rows: Subset, best: Plan) -> Plan:
        table = rows.table
        turns = rows.stump_errors.argsort(kind="stable")
        state = np.array([best.cost, best.rank, best.view, best.cut, 0, 0, 0])
        ends = np.empty(depth_two.STACK, np.int64)
        lefts, rights = np.empty((2, depth_two.STACK, len(turns) + 1), np.int64)
        toll = min(1 + len(rows.members) // 100_000, 8)  # so many rows outgrow the caches
        while state[depth_two.TURN] < len(turns) and not self._must_stop():
            allowance = 1 + int(min(_PAUSE, self.budget - self.steps) / toll)
            steps = depth_two.best_root(
                rows.views,
                turns,
                rows.stump_errors,
                rows.buckets,
                table.weight,
                len(rows.counts),
                rows.counts[0],
                table.price,
                table.noise,
                allowance,
                state,
                ends,
                lefts,
                rights,
            )
            self.spend(toll * steps)
        cost, rank, view, cut = state[: depth_two.TURN].tolist()
        return Plan(cost, rank, view, cut)

    def _deeper(self, rows: Subset, depth: int, best: Plan) -> Plan:
        limit = best.cost - rows.table.noise
        generous = limit + _margin(rows, limit, limit)
        shallower = self.solve(rows, depth - 1, generous)
        if shallower and shallower.cost < limit:
            best = shallower
        whole = shallower.cost if shallower else generous
        for view in rows.stump_errors.argsort(kind="stable").tolist():
            if not self.cut_short:
                best = self._try_view(rows, depth - 1, view, whole, best)
        return best

    def _try_view(self, rows: Subset, depth: int, view: int, whole: int, best: Plan) -> Plan:
        """Improve on `best` with a root in one view, and subtrees of some depth.

        Each cut has a lower bound for either side. More rows never cost less, and taking rows
        away saves at most their weight; with all the rows, a side would cost at least `whole`.
        """
        table = rows.table
        nominal = rows.views.nominal[view]
        cuts, on_left = rows.cuts(view, table.weight)
        ranks = rows.views.ranks[view] + 2 * cuts
        lefts = np.maximum(table.price, whole - (sum(rows.counts) - on_left))
        rights = np.maximum(table.price, whole - on_left)
        untried = np.ones(len(cuts), np.bool_)
        while len(cuts):
            self.spend(VISIT + 10 * len(rows.members))
            limits = depth_two.to_beat(best.cost, best.rank, ranks, table.noise)
            hopeful = untried & (lefts + rights < limits)
            first = hopeful.argmax()
            if not hopeful[first] or self._must_stop():
                break
            # Bisect the first run of cuts that may still win.
            last = first + (hopeful[first:].argmin() or len(cuts) - first) - 1
            at = (first + last) // 2
            untried[at] = False
            cut, limit = int(cuts[at]), int(limits[at])
            spread = 0 if nominal else int(on_left[last] - on_left[first])
            costs = [int(lefts[at]), int(rights[at])]
            margin = _margin(rows, limit, spread)
            left, right = self._solve_sides(rows.split(view, cut), depth, limit, margin, costs)
            if left and right and sum(costs) < limit:
                best = Plan(sum(costs), int(ranks[at]), view, cut, (left, right))
            shared = 0 if nominal else np.minimum(on_left, on_left[at])  # left at both cuts
            lefts = np.maximum(lefts, costs[0] - (on_left[at] - shared))
            rights = np.maximum(rights, costs[1] - (on_left - shared))
        return best

    def _solve_sides(
        self, sides: tuple[Subset, Subset], depth: int, limit: int, margin: int, costs: list[int]
    ) -> list[Plan | None]:
        """Solve both sides, unless together they reach the limit. Raise the bounds in `costs`."""
        price, lightest = sides[0].table.price, sides[0].table.lightest
        plans: list[Plan | None] = [None, None]
        order = (0, 1) if len(sides[0].members) <= len(sides[1].members) else (1, 0)

        def solve(side: int, bound: int) -> None:
            if bound < lightest:  # then only a whole number of leaves can be the cost
                bound = min(bound + -bound % price, lightest)
            if plans[side] is None and costs[side] < bound:
                plans[side] = plan = self.solve(sides[side], depth, bound)
                costs[side] = plan.cost if plan else bound

        # One side must cost less than half. That is quick to refute if it pays for few leaves.
        if (half := (limit + 1) // 2) <= (depth + 1) * price:
            for side in order:
                solve(side, half)
        if sum(costs) < limit:
            for side in order:
                solve(side, limit + margin - costs[1 - side])
        return plans


def best_stump(rows: Subset) -> Plan:
    """Return the cheapest tree of one or two leaves."""
    table = rows.table
    leaf = Plan(rows.leaf_cost)
    if len(rows.counts) < 2 or not len(errors := rows.stump_errors):
        return leaf
    if 2 * table.price + errors.min() >= leaf.cost - table.noise:
        return leaf
    tied = errors.min() + table.noise
    (views,) = (errors <= tied).nonzero()
    columns = column_of(rows.views.ranks[views])
    stumps = []
    for view in views[columns == columns[0]].tolist():
        left = right = np.zeros(1, np.int64)
        for place, count in enumerate(rows.counts):
            cuts, sent = rows.cuts(view, np.where(rows.buckets >> 1 == place, table.weight, 0))
            left, right = np.maximum(left, sent), np.maximum(right, count - sent)
        wrong = sum(rows.counts) - left - right
        for at in (wrong <= tied).nonzero()[0][:1]:  # none, if a twin's best is "is missing"
            cost = 2 * table.price + wrong[at]
            rank = rows.views.ranks[view] + 2 * cuts[at]
            stumps.append(Plan(int(cost), int(rank), view, int(cuts[at]), _TWO_LEAVES))
    return min(stumps, key=lambda stump: stump.rank)


def _floor(rows: Subset, depth: int) -> int:
    """Bound the cost of any split: at best, each leaf takes the whole of a class."""
    price = rows.table.price
    leaves = 1 << depth
    further = sum(min(count, price) for count in rows.counts[2:leaves])
    return 2 * price + further + sum(rows.counts[leaves:])


def _margin(rows: Subset, limit: int, spread: int) -> int:
    """Return how far past a limit to search, so that the result also rules out similar cuts.

    Where not one error can be afforded, a limit is a number of leaves, and is best kept tight.
    """
    return min(spread, limit) if limit > rows.table.lightest else 0
