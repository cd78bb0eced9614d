"""The recipe for an optimal tree."""

import logging
import math
import time
from typing import ClassVar, assert_never

import attrs
import numpy as np
from attrs.validators import optional

from ftree.arrays import midpoints
from ftree.conventions import Floats, Mask, PrintsAsCode, Range
from ftree.data import Table
from ftree.data.notices import warn
from ftree.data.tasks import sole_classes
from ftree.objectives.usual import BY_TASK
from ftree.optimal_search.branch_and_bound import Plan, Search, best_stump
from ftree.optimal_search.error_free import ErrorFree
from ftree.optimal_search.subsets import Subset, column_of, prepare
from ftree.prediction.resummary import resummarise
from ftree.recipes import Needs, cart
from ftree.tree import (
    Cut,
    Grouping,
    Leaf,
    Node,
    NominalSplit,
    Schema,
    Split,
    Summary,
    Tree,
    preorder,
    split_on,
    with_children,
)
from ftree.tree.questions import question_at

DEEPEST = 20
"""The highest `max_depth`. It bounds every recursion of the search."""

_USUAL_BUDGET = 3e10
_LEAST_FOR_SIZE = 1e8  # steps, which are enough to prove the fewest leaves on a small table

_log = logging.getLogger("ftree")
_QUIET, _BETWEEN_REPORTS = 2.0, 1.0  # seconds


@attrs.frozen(repr=False)
class optimal(PrintsAsCode):
    """The recipe for the binary tree with the fewest training errors, and then the fewest leaves.

    It needs one target, with classes, and counts errors by weight. A split is a threshold, or one
    level against the rest, with missing values on either side.

    Ties go to the first column and then the lowest cut or first level, from the root down. Costs
    within about 1e-14 of the total weight are equal, or with many fractional weights 1e-17 for
    each. The budget counts steps, each about the work of reading one cell, so the same call gives
    the same tree on any machine. With no `leaf_cost`, up to a third of it goes first on looking for
    any tree with no errors. The search uses one core, and logs its progress at `INFO` on "ftree".

    Args:
        max_depth: The most tests on a path, from 0 to 20. The work grows exponentially with it.
        leaf_cost: Each leaf counts as this many further errors, which favours smaller trees.
        budget: The steps of work after which the search warns and returns its best tree, which is
            no worse than `cart`'s. `math.inf` is no limit. The default is 3e10 steps, but far fewer
            once a tree has no errors and only its size is in doubt.

    Examples:
        >>> import ftree
        >>> xor = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}
        >>> [ftree.fit(xor, "y", optimal(3, leaf_cost=cost)).n_leaves for cost in (0, 1)]
        [4, 1]
    """

    max_depth: int = attrs.field(validator=Range(0, DEEPEST, whole=True))
    leaf_cost: float = attrs.field(
        default=0, kw_only=True, validator=Range(0, math.inf, open_high=True)
    )
    budget: float | None = attrs.field(
        default=None, kw_only=True, validator=optional(Range(0, open_low=True))
    )
    needs: ClassVar[Needs] = Needs("classification", task_is_implied=True)

    def fit(self, table: Table) -> Tree:
        """Search for the tree."""
        classes = sole_classes(table, "optimal needs", "use cart instead")
        depth = int(self.max_depth)
        progress = _Progress(self)
        nominal = [feature.kind == "nominal" for feature in table.schema.features]
        labels = table.y[:, 0].astype(np.int64)
        rows = prepare(table.x, nominal, labels, table.weight, float(self.leaf_cost))
        search = Search(self.budget or _USUAL_BUDGET, progress.report)
        builder = _Builder(table, search)

        cost, root = rows.leaf_cost, cart(max_depth=depth).fit(table).root
        mended = None
        # Any tree with no errors has the fewest. Up to depth 2, its size is no extra work to prove.
        if rows.table.separable and not self.leaf_cost and depth > 2:
            progress.height = depth
            progress.cost = math.ldexp(rows.table.lightest, -rows.table.shift)
            mended = builder.mend(root, rows, depth, ErrorFree(search, search.budget / 3))
        if mended:
            cost, root = 0, mended
            if self.budget is None:
                for_size = max(search.steps, _LEAST_FOR_SIZE)
                search.budget = min(search.budget, search.steps + for_size)

        # Improving ever taller subtrees keeps a good tree in hand, whenever the budget ends.
        for height in range(1, depth + 1):
            progress.height, progress.cost = height, math.ldexp(cost, -rows.table.shift)
            if not search.cut_short:
                cost, root = builder.improve(root, rows, depth, height)
        # What is left of CART's tree may owe its lead to a split that this recipe does not allow.
        if any(_has_subsets(node, table.schema) for node in preorder(root)):
            plan = search.solve(rows, depth, rows.leaf_cost + 1)
            if plan and not search.cut_short:
                root = builder.build(plan, rows)
        if search.cut_short:
            warn(_unproven(search.budget, error_free=cost < rows.table.lightest))
        return resummarise(Tree(root, classes, table.schema), table, BY_TASK[table.task])


def _unproven(budget: float, error_free: bool) -> str:
    found, remedy = "the best tree that it found", "raise budget or lower max_depth"
    if error_free:
        found = "a tree with no errors, though one with fewer leaves may exist"
        remedy = "for the full proof, pass budget=math.inf"
    return (
        f"the tree is not proven optimal: the search used its budget of {budget:.3g} steps, "
        f"and returns {found}; {remedy}"
    )


def _between(low: Floats, high: Floats) -> float:
    return midpoints(np.nanmax(low, keepdims=True), np.nanmin(high, keepdims=True)).item()


def _has_subsets(node: Node, schema: Schema) -> bool:
    if not isinstance(node, NominalSplit) or schema.by_name[node.feature].kind != "nominal":
        return False
    return min(map(len, node.groups)) > 1


@attrs.define
class _Progress:
    recipe: optimal
    height: int = 0
    cost: float = math.inf
    due: float = attrs.field(factory=lambda: time.monotonic() + _QUIET)

    def report(self, steps: int, budget: float) -> None:
        if (now := time.monotonic()) >= self.due:
            self.due = now + _BETWEEN_REPORTS
            _log.info(
                "%s: searching depth %d for a cost below %g, after %.2g of %g steps",
                self.recipe,
                self.height,
                round(self.cost, 3),
                steps,
                budget,
            )


@attrs.frozen
class _Builder:
    """Makes nodes of what a search finds. Their summaries are blank."""

    table: Table
    search: Search

    @property
    def blank(self) -> Summary:
        classes = self.table.classes[0]
        return Summary(0, classes[0], (0,) * len(classes))

    def mend(self, node: Node, rows: Subset, depth: int, finder: ErrorFree) -> Node | None:
        """Return a tree with no errors, if one is found, that keeps what splits it can."""
        if not isinstance(node, Leaf) and not _has_subsets(node, self.table.schema):
            sides = rows.divide(self._goes_left(node, rows))
            left = self.mend(node.children[0], sides[0], depth - 1, finder)
            right = left and self.mend(node.children[1], sides[1], depth - 1, finder)
            if left and right:
                return with_children(node, (left, right))
        plan = finder.find(rows, depth)
        return self.build(plan, rows) if plan else None

    def improve(self, node: Node, rows: Subset, depth: int, height: int) -> tuple[int, Node]:
        """From the leaves up, put an optimal tree of some height wherever that is no worse.

        Return the cost too. The node's subtree may be `depth` deep.
        """
        noise = rows.table.noise
        best: tuple[int, Node] = rows.leaf_cost, Leaf(self.blank)
        if not isinstance(node, Leaf):
            sides = rows.divide(self._goes_left(node, rows))
            (left_cost, left), (right_cost, right) = (
                self.improve(child, side, depth - 1, height)
                for child, side in zip(node.children, sides, strict=True)
            )
            if left_cost + right_cost < rows.leaf_cost - noise:
                best = left_cost + right_cost, with_children(node, (left, right))
        plan = self.search.solve(rows, min(depth, height), best[0] + noise)
        return (plan.cost, self.build(plan, rows)) if plan else best

    def build(self, plan: Plan, rows: Subset) -> Node:
        if plan.is_leaf:
            return Leaf(self.blank)
        sides = rows.split(plan.view, plan.cut)
        left, right = map(self.build, plan.children or map(best_stump, sides), sides)
        column = column_of(plan.rank)
        feature = self.table.schema.features[column]
        low, high = (self._values(column, side) for side in sides)
        if np.isnan(low).all():  # "is missing" has the missing values second
            low, high, left, right = high, low, right, left
        if np.isnan(low).any() or np.isnan(high).any():
            missing = int(np.isnan(high).any())
        else:
            missing = int(sum(sides[1].counts) > sum(sides[0].counts) + rows.table.noise)
        is_missing = np.isnan(high).all()
        if feature.kind == "nominal":
            first = feature.levels if is_missing else (feature.levels[int(np.nanmin(low))],)
            chosen = set(first)
            rest = [level for level in feature.levels if level not in chosen]
            return split_on(
                Grouping(feature.name, (first, rest)), (left, right), self.blank, missing
            )
        threshold = math.inf if is_missing else _between(low, high)
        return split_on(question_at(feature, threshold), (left, right), self.blank, missing)

    def _values(self, column: int, rows: Subset) -> Floats:
        return np.asarray(self.table.x[rows.table.source[rows.members], column])

    def _goes_left(self, split: Split, rows: Subset) -> Mask:
        schema = self.table.schema
        values = self._values(schema.positions[str(split.feature)], rows)
        match question := split.question:
            case Cut(threshold=threshold):
                left = values <= threshold
            case Grouping(feature, groups):
                left = np.isin(values, [schema.by_name[feature].codes[v] for v in groups[0]])
            case _:
                assert_never(question)
        return np.where(np.isnan(values), split.missing == 0, left)
