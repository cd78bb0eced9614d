"""The conditional inference tree of Hothorn, Hornik and Zeileis (2006)."""

import math
from typing import Unpack

import attrs
import numpy as np

from ftree import criteria, split
from ftree.arrays import places_in
from ftree.conventions import Floats, PrintsAsCode, Range
from ftree.criteria import Criterion
from ftree.objectives import Objective
from ftree.prune import Pruner
from ftree.recipes.presets import Settings, rows_needed, suiting
from ftree.recipes.recipe import Recipe
from ftree.search.growth import Policy
from ftree.split import Candidates, Stage
from ftree.split.limits import min_rows

_LEAF = 7
_OVERWHELMING = math.log(1.5e-154)


def ctree(
    alpha: float = 0.05,
    *,
    max_depth: int | None = None,
    min_split: float = 20,
    min_leaf: float | None = None,
    min_share: float = 0.01,
    missing: Policy = "best_side",
    prune: Pruner | None = None,
    objective: Objective | None = None,
    **settings: Unpack[Settings],
) -> Recipe:
    """The recipe for a conditional inference tree (Hothorn, Hornik and Zeileis, 2006).

    A significance test chooses each node's column, and growth stops where no column passes, so the
    tree needs no pruning. Its defaults are those of R's partykit.

    The p-value is kept as `summary.details["p_value"]`. If the best column has no split that is
    large enough, the second is tried. For survival the test is on the log-rank scores, and for
    lines on each residual times each regressor.

    Args:
        alpha: The significance level, which the p-value must be under after it is adjusted for the
            number of columns.
        max_depth: The most tests on a path from the root to a leaf.
        min_split: The fewest rows that a node needs to be tested.
        min_leaf: The fewest rows on each side of a split: 7, unless the `objective` needs more.
        min_share: The least share of the node's weight on each side of a split.
        missing: What a split does with a row that lacks the value. "best_side" sends it to the side
            that scores better, "fractional" shares it among the branches, and "surrogate" follows a
            similar test on another column.
        prune: A pruner from `ftree.prune`, or None to keep the whole tree.
        objective: What the nodes predict, if not the likeliest class or the mean. The tests then
            look at its `scores`.
        **settings: Any of the following, which are passed on to `Recipe`.

    Keyword Args:
        task: "classification" or "regression". By default the criterion, the objective or the
            target decides.
        max_leaves: The most leaves. The tree then grows best first: the next split is the one whose
            score times its node's weight is highest.
        monotonic: By feature, 1 if the prediction must never fall as the feature rises, or -1 if it
            must never rise. For two classes it applies to the second's probability.
        bins: Allow only thresholds at the edges of so many bins a column, fixed once for the whole
            table. A Dask frame is then fitted where it lies, and never collected.
        statistics: A function from a node's `Rows` to `[row, statistic]`. The criterion sees the
            weighted sums of these in place of the target's.
        leaf: A function from a node's `Rows` to the label or number that it predicts.
        class_weights: A factor on the rows' weights for each class, as a dict, or "balanced".
        costs: The cost of each mistake, as `costs[true][predicted]` in the order of the sorted
            classes. Each node then predicts its cheapest label.
    """
    criterion: Criterion = criteria.by_task(chi_square_per_row, criteria.variance_gain)
    if isinstance(objective, Objective) and objective.statistics:
        criterion = suiting(objective, settings, criterion)
    search = split.pipeline(
        min_rows(max(_LEAF, rows_needed(objective) or 0) if min_leaf is None else min_leaf),
        min_node_share(min_share),
        split.thresholds(criterion),
        split.subsets(criterion, exhaustive=True),
        split.score(criterion),
        split.min_score(0),
    )
    limits = [] if max_depth is None else [split.max_depth(max_depth)]
    stages = split.pipeline(*limits, min_rows(0, min_split), significant_column(alpha, search))
    return Recipe(stages, missing, prune, objective=objective, **settings)


@criteria.declare(task="classification")
def chi_square_per_row(counts: Floats) -> Floats:
    return np.asarray(criteria.chi_square(counts) / counts.sum((-2, -1)))


@attrs.frozen(repr=False)
class min_node_share(PrintsAsCode):
    """Require this share of the node's weight in both branches."""

    share: float = attrs.field(validator=Range(0, 0.5))

    def __call__(self, c: Candidates) -> Candidates:
        return c.with_min_weight(self.share * c.weight)


@attrs.frozen(repr=False)
class significant_column(PrintsAsCode):
    """Keep the split that `search` finds for each node's most significant column, or its second."""

    alpha: float = attrs.field(validator=Range(0, 1, open_low=True))
    search: Stage

    def __call__(self, c: Candidates) -> Candidates:
        tests = c.association()
        tested = np.bincount(c.node, tests.freedom > 0)[c.node]
        log_p = _adjusted(tests.log_p, np.maximum(tested, 1))
        # As in partykit, the statistic ranks overwhelming columns, and the last wins a tie.
        weakness = np.where(log_p < _OVERWHELMING, _OVERWHELMING - tests.statistic, log_p)
        place = places_in(c.node, np.lexsort((-c.column, _rounded(weakness), c.node)))
        tried = (log_p < math.log(self.alpha)) & (place < 2)

        found = self.search(c.with_p_value(np.exp(log_p)).where(tried))
        found = found.where(found.proposed)
        first_choice = np.full(c.node.max() + 1, -1)
        first_choice[c.node[place == 0]] = c.column[place == 0]
        alone = np.bincount(found.node)[found.node] == 1
        return found.where(alone | (found.column == first_choice[found.node]))


def _adjusted(log_p: Floats, tests: Floats) -> Floats:
    """Return the logarithm of 1 - (1 - p)^tests, which for a tiny p is p times the tests."""
    with np.errstate(divide="ignore"):
        exact = np.log(-np.expm1(tests * np.log1p(-np.exp(log_p))))
    return np.where(log_p < -100, log_p + np.log(tests), exact)


def _rounded(values: Floats) -> Floats:
    """Make equal the values that differ by rounding error alone."""
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(fraction.round(11), exponent))
