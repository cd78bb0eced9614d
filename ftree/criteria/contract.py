"""The ways to make a criterion: `gain`, `by_task`, `by_rows` and `declare`.

Any function of sums is a criterion already. These make one of something else, or say more of it.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast, get_args

import attrs
import numpy as np
import toolz
from numpy.typing import ArrayLike

from ftree.conventions import (
    Floats,
    PrintsAsCode,
    Task,
    check_choice,
    check_function,
    comparable,
    drop_rounding_error,
    name_of,
)
from ftree.criteria.checks import checked, tell_watcher
from ftree.criteria.traits import BranchLoss, Kernel, Loss, Traits, Vectors, bare, with_traits

if TYPE_CHECKING:
    from ftree.data.rows import RowFunction

Impurity: TypeAlias = Callable[[Floats], ArrayLike]
"""A function from class shares `p[..., class]` to `[...]`, which is 0 for a pure node."""
Criterion: TypeAlias = Callable[..., ArrayLike]
"""A function from the sums `stats[..., branch, statistic]` to scores `[...]`; higher is better."""
Function = TypeVar("Function", bound=Callable[..., Any])


@attrs.frozen(repr=False)
class gain(PrintsAsCode):
    """Make a criterion of an impurity: the parent's, minus the weighted mean of the branches'.

    Args:
        impurity: A function from class shares `p[..., class]` to `[...]`.
        concave: Promise that the impurity is concave, so that the search skips cuts that cannot
            win. If it is not, the best cut may be missed.
        name: What the criterion prints as.

    Examples:
        >>> error = gain(lambda p: 1 - p.max(-1))
        >>> float(error([[3, 0], [0, 1]]))
        0.25
    """

    impurity: Impurity = attrs.field(validator=check_function)
    concave: bool = attrs.field(default=False, kw_only=True)
    name: str | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)

    def __call__(self, stats: ArrayLike) -> Floats:
        tell_watcher(self, [stats])
        counts = np.asarray(stats, dtype=np.float64)
        if counts.ndim < 2:
            raise ValueError(f"{self} takes counts[..., branch, class], got {counts.tolist()}")
        sizes = counts.sum(-1)
        total = sizes.sum(-1)
        parent = self.of(counts.sum(-2), total)
        weighted = sizes * self.of(counts, sizes)
        children = weighted.sum(-1) / np.where(total > 0, total, 1)
        return drop_rounding_error(np.where(total > 0, parent - children, 0), parent)

    def weighted(self, counts: Floats) -> Floats:
        """Return the impurity of `counts[..., class]`, times their weight."""
        sizes = np.add.reduce(counts, -1)
        return np.asarray(sizes * self.of(counts, sizes))

    def of(self, counts: Floats, sizes: Floats) -> Floats:
        """Return the impurity of `counts[..., class]`, which add up to `sizes`."""
        if np.count_nonzero(sizes) < sizes.size:  # an empty set has no shares, so show even ones
            counts = counts + (sizes == 0)[..., None]
            sizes = counts.sum(-1)
        return checked(self.impurity, counts / sizes[..., None], axes=1)

    @property
    def _ftree_traits(self) -> Traits:
        return Traits(
            task="classification",
            impurity=self.impurity,
            additive=True,
            branch_loss=BranchLoss(comparable(self.weighted)) if self.concave else None,
            kernel=Traits.of(self.impurity).kernel if self.concave else None,
        )

    def __repr__(self) -> str:
        return self.name or PrintsAsCode.__repr__(self)


@attrs.frozen(repr=False)
class by_task(PrintsAsCode):
    """One criterion for classes and another for numbers, whichever the target turns out to be.

    Args:
        classification: The criterion for classes.
        regression: The criterion for numbers.
    """

    classification: Criterion = attrs.field(validator=check_function)
    regression: Criterion = attrs.field(validator=check_function)

    def __call__(self, stats: ArrayLike) -> Floats:
        raise TypeError(f"{self} cannot tell the task from sums alone; call one of its criteria")


def for_task(criterion: Criterion, task: Task) -> Criterion:
    """Return the criterion that serves a task, which is another only for `by_task`."""
    criterion = bare(criterion)
    if isinstance(criterion, by_task):
        return criterion.classification if task == "classification" else criterion.regression
    return criterion


@attrs.frozen(repr=False)
class by_rows(PrintsAsCode):
    """A criterion that needs the rows themselves, and so is called once for each node and column.

    Args:
        scores: `scores(y, weight)` gets the node's n targets and weights, sorted by the column.
            Classes come as positions in `tree.classes`. It returns n - 1 scores, one for cutting
            after each row but the last. A score of -inf rules a cut out.
        task: "classification" or "regression", if it suits only one.
        statistics: A function from `Rows` to vectors that `scores` gets in place of the targets. A
            nominal column's levels are then sorted by the mean of the first entry.
        leaf: A function from `Rows` to what a node predicts.
        loss: "absolute_error" or "poisson_deviance", by which its trees are pruned and scored.
        additive: Whether the scores of successive splits add up, for `split.lookahead`.
        name: What the criterion prints as.
    """

    scores: Callable[[Any, Floats], ArrayLike] = attrs.field(validator=check_function)
    task: Task | None = attrs.field(default=None, kw_only=True)
    statistics: "RowFunction | None" = attrs.field(default=None, kw_only=True)
    leaf: "RowFunction | None" = attrs.field(default=None, kw_only=True)
    loss: Loss | None = attrs.field(default=None, kw_only=True)
    additive: bool = attrs.field(default=False, kw_only=True)
    name: str | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        for role in "statistics", "leaf":
            object.__setattr__(self, role, comparable(getattr(self, role)))

    def __repr__(self) -> str:
        return self.name or PrintsAsCode.__repr__(self)

    @property
    def _ftree_traits(self) -> Traits:
        return Traits(
            task=self.task,
            statistics=self.statistics or "recipe",
            leaf=self.leaf,
            loss=self.loss,
            additive=self.additive,
        )

    def __call__(self, y: ArrayLike, weight: ArrayLike | None = None) -> Floats:
        if weight is None:
            raise TypeError(
                f"{self} takes targets and weights, not sums; give it to the recipe unwrapped, "
                "or make a criterion of your function with criteria.by_rows"
            )
        y = np.asarray(y)
        scores = np.array(self.scores(y, np.asarray(weight, np.float64)), np.float64)
        if scores.shape != (len(y) - 1,) or np.isnan(scores).any():
            raise ValueError(
                f"{name_of(self.scores)} must return {len(y) - 1} scores, none NaN, for the "
                f"{len(y)} targets {np.array2string(y, threshold=8)}, but returned shape "
                f"{scores.shape}: {np.array2string(scores, threshold=8)}"
            )
        return scores


def declare(
    *,
    task: Task | None = None,
    statistics: "Vectors | None" = None,
    leaf: "RowFunction | None" = None,
    loss: Loss | None = None,
    impurity: Impurity | None = None,
    additive: bool | None = None,
    branch_loss: Callable[[Floats], Floats] | None = None,
    level_key: Callable[[Floats], Floats] | None = None,
    kernel: Kernel | None = None,
) -> Callable[[Function], Function]:
    """Return a decorator that tells ftree what a criterion is for, and what it reads.

    The decorator returns a new function, which keeps whatever else its argument had declared.

    `functools.partial` and `functools.wraps` keep a declaration, and any other wrapper keeps only
    the scores: `min_impurity` then goes by Gini, and `lookahead` needs `additive=`. Inside a stage
    of your own, a criterion's leaves and loss must come from `objective=` or from a preset, as in
    `attrs.evolve(ftree.cart(criterion), split=stage)`.

    Args:
        task: "classification" or "regression". `fit` takes that task, and refuses the other.
        statistics: A function from `Rows` to `[row, statistic]`, whose weighted sums the criterion
            is given. Or "recipe", the default, for the recipe's statistics if it has any; "target"
            for the target's; or "spread" for each of the recipe's as a numeric target.
        leaf: A function from `Rows` to what a node predicts, for recipes that use the criterion.
        loss: "absolute_error" or "poisson_deviance", by which its trees are pruned and scored.
        impurity: The impurity that it is based on, which `min_impurity` then uses.
        additive: Whether the scores of successive splits add up, for `split.lookahead`.
        branch_loss: A concave function of a branch's sums that is never negative, if the score is
            the fall in it per unit of weight. The search then skips cuts that cannot win.
        level_key: A function of a level's sums, if sorting the levels by it and cutting them once
            is sure to find the best two groups. `split.subsets` then tries no others.
        kernel: The name of a compiled search that gives the same scores. It is for the built-ins.
    """
    given = toolz.valfilter(lambda value: value is not None, locals())
    check_choice("declare: task", task, (None, *get_args(Task)))

    def decorate(function: Function) -> Function:
        if isinstance(function, by_rows | by_task):
            raise TypeError(
                f"declare takes one function of sums, got {function}; "
                "give by_rows its own keywords, and declare each criterion of by_task"
            )
        return cast(Function, with_traits(function, attrs.evolve(Traits.of(function), **given)))

    return decorate
