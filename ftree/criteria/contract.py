"""The ways to make a criterion, and the checks on what one returns."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, reduce, wraps
from types import FunctionType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, TypeVar, Unpack, cast

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ftree.conventions import (
    NEGLIGIBLE,
    Floats,
    PrintsAsCode,
    Task,
    check_choice,
    check_function,
    name_of,
)

if TYPE_CHECKING:
    from ftree.data.rows import RowFunction

Impurity: TypeAlias = Callable[[Floats], ArrayLike]
"""A function from class shares `p[..., class]` to `[...]`, which is 0 for a pure node."""
Criterion: TypeAlias = Callable[..., ArrayLike]
"""A function from the sums `stats[..., branch, statistic]` to scores `[...]`; higher is better."""
Function = TypeVar("Function", bound=Callable[..., Any])

Vectors: TypeAlias = 'RowFunction | Literal["recipe", "target", "spread"]'
Kernel: TypeAlias = Literal["gini", "entropy", "variance", "absolute_error"]
Loss: TypeAlias = Literal["absolute_error", "poisson_deviance"]


@attrs.frozen(kw_only=True)
class Traits:
    """All that ftree knows about a criterion, besides its scores. It has them as `_ftree_traits`.

    - `task`: the one that it is for.
    - `statistics`: what it reads the sums of. That is a function of a node's rows; the "recipe"'s
      statistics, or else the target's; always the "target"'s; or the "spread" of the recipe's,
      each as a numeric target of its own.
    - `leaf` and `loss`: what the nodes of its trees answer, and how that is judged.
    - `impurity`: the one that it is based on, which `min_impurity` and importances use.
    - `additive`: the scores of successive splits add up.
    - `branch_loss`: it is the fall, per unit of weight, in this function of a branch's sums, which
      is concave and never negative. The search then skips cuts that cannot win.
    - `level_key`: a function of each level's sums. The best two groups of levels are known to lie
      on either side of some value of it, so no others are tried.
    - `kernel`: the compiled scan that gives the same scores. For `by_rows`, it is its function's.
    """

    task: Task | None = None
    statistics: Vectors = "recipe"
    leaf: "RowFunction | None" = None
    loss: Loss | None = None
    impurity: Impurity | None = None
    additive: bool = False
    branch_loss: Callable[[Floats], Floats] | None = None
    level_key: Callable[[Floats], Floats] | None = None
    kernel: Kernel | None = None

    @classmethod
    def of(cls, criterion: object, task: Task | None = None) -> "Traits":
        """Return those of a criterion, or given a task, of its form for that task.

        A `functools.partial` or a `functools.wraps` of a criterion means what that one means.
        """
        criterion = for_task(criterion, task) if task else criterion
        is_partial = isinstance(criterion, partial)
        inner = getattr(criterion, "func" if is_partial else "__wrapped__", None)
        own: Traits | None = getattr(criterion, "_ftree_traits", None)
        if inner is None:
            return own or cls()
        if own and own is not getattr(inner, "_ftree_traits", None):  # `wraps` copies attributes
            return own
        if _binds_nothing(criterion):
            return cls.of(inner)
        # The formula may now be another, for which the shortcuts would not hold.
        return attrs.evolve(cls.of(inner), branch_loss=None, level_key=None, kernel=None)


_TRAITS = tuple(attrs.fields_dict(Traits))


class _Declared(TypedDict, total=False):
    task: Task | None
    statistics: Vectors
    leaf: "RowFunction"
    loss: Loss
    impurity: Impurity
    additive: bool
    branch_loss: Callable[[Floats], Floats]
    level_key: Callable[[Floats], Floats]
    kernel: Kernel


def declare(**traits: Unpack[_Declared]) -> Callable[[Function], Function]:
    """Return a decorator that tells ftree what a criterion is for, and what it reads.

    The decorator returns a new function, and leaves its argument as it was.

    Args:
        **traits: Any of the following.

    Keyword Args:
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
    for name in traits:
        check_choice("declare: each keyword", name, _TRAITS)
    check_choice("declare: task", traits.get("task"), (None, "classification", "regression"))

    def decorate(function: Function) -> Function:
        if isinstance(function, by_rows | by_task):
            raise TypeError(
                f"declare takes one function of sums, got {function}; "
                "give by_rows its own keywords, and declare each criterion of by_task"
            )
        declared = _Declaration(function, attrs.evolve(Traits.of(function), **traits))
        if not isinstance(function, FunctionType) or _is_found_by_name(function):
            return cast(Function, declared)

        # After `@declare` this has the function's place, where pickle looks for it by name.
        @wraps(function)
        def in_its_place(*arguments: Any, **keywords: Any) -> Any:
            return declared(*arguments, **keywords)

        vars(in_its_place)["_ftree_traits"] = declared._ftree_traits
        return cast(Function, in_its_place)

    return decorate


@attrs.frozen(repr=False)
class _Declaration:
    """A function with traits. It pickles as those two, so the function keeps its own name."""

    function: Callable[..., Any]
    _ftree_traits: Traits

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        _tell_watcher(self, arguments)
        return self.function(*arguments, **keywords)

    def __repr__(self) -> str:
        return name_of(self.function)


def _is_found_by_name(function: FunctionType) -> bool:
    home: object = sys.modules.get(function.__module__)
    path = function.__qualname__.split(".")
    return reduce(lambda owner, name: getattr(owner, name, None), path, home) is function


def _binds_nothing(function: object) -> bool:
    return isinstance(function, partial) and not (function.args or function.keywords)


def for_task(criterion: Any, task: Task) -> Criterion:
    """Return the criterion that serves a task, which is another only for `by_task`."""
    if _binds_nothing(criterion):
        criterion = criterion.func
    chosen: Criterion = getattr(criterion, task) if isinstance(criterion, by_task) else criterion
    return chosen


_watcher: ContextVar[tuple[Floats, Callable[[Criterion], None]]] = ContextVar("watcher")


@contextmanager
def watching(sums: Floats, notice: Callable[[Criterion], None]) -> Iterator[None]:
    """Call `notice` with each criterion with traits that is handed these very sums.

    A plain wrapper hides what a criterion declares, and only running it shows which one it wraps.
    """
    token = _watcher.set((sums, notice))
    try:
        yield
    finally:
        _watcher.reset(token)


def _tell_watcher(criterion: Criterion, arguments: Sequence[object]) -> None:
    if watcher := _watcher.get(None):
        sums, notice = watcher
        if any(argument is sums for argument in arguments):
            notice(criterion)


def checked(function: Callable[[Floats], Any], given: Floats, axes: int) -> Floats:
    """Call a function that must reduce the last `axes` of `given` to one number, never NaN."""
    answer, shape = function(given), given.shape[:-axes]
    result = np.asarray(answer)
    if result.dtype.kind not in "fiub" or result.shape != shape:
        got = f"shape {result.shape}" if result.dtype.kind in "fiub" else type(answer).__name__
        example = given.reshape(-1, *given.shape[-axes:])[0].tolist()
        remedy = (
            "reduce over the last axis only, as in .sum(-1)"
            if axes == 1
            else "reduce over the last two axes, or if it is an impurity pass criteria.gain of it"
        )
        raise ValueError(
            f"{name_of(function)} must return numbers of shape {shape} for input of shape "
            f"{given.shape}, such as {example}, but returned {got}; {remedy}"
        )
    if (wrong := np.isnan(result)).any():
        raise ValueError(
            f"{name_of(function)} returned NaN for {given[wrong][0].tolist()}; a class may be "
            "absent, so guard 0/0 and log(0), for example with criteria.xlogx"
        )
    return result.astype(np.float64)  # a copy, as the function may reuse its buffer


def drop_rounding_error(gains: Floats, parent: Floats) -> Floats:
    """Make exactly 0 the gains that are negligible beside the parent's impurity."""
    return np.where(np.abs(gains) <= NEGLIGIBLE * np.abs(parent), 0.0, gains)[()]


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
        _tell_watcher(self, [stats])
        counts = np.asarray(stats, dtype=np.float64)
        if counts.ndim < 2:
            raise ValueError(f"{self} takes counts[..., branch, class], got {counts.tolist()}")
        sizes = counts.sum(-1)
        total = sizes.sum(-1)
        parent = self.of(counts.sum(-2), total)
        children = (sizes * self.of(counts, sizes)).sum(-1) / np.where(total > 0, total, 1)
        return drop_rounding_error(np.where(total > 0, parent - children, 0), parent)

    def of(self, counts: Floats, sizes: Floats) -> Floats:
        """Return the impurity of `counts[..., class]`, which add up to `sizes`."""
        if not sizes.all():  # an empty set has no shares, so show the impurity even ones
            counts = counts + (sizes == 0)[..., None]
            sizes = counts.sum(-1)
        return checked(self.impurity, counts / sizes[..., None], axes=1)

    @property
    def _ftree_traits(self) -> Traits:
        return Traits(
            task="classification",
            impurity=self.impurity,
            additive=True,
            branch_loss=_Loss(self) if self.concave else None,
            kernel=Traits.of(self.impurity).kernel if self.concave else None,
        )

    def weighted(self, counts: Floats) -> Floats:
        """Return the impurity of `counts[..., class]`, times their weight."""
        sizes = counts.sum(-1)
        return np.asarray(sizes * self.of(counts, sizes))

    def __repr__(self) -> str:
        return self.name or PrintsAsCode.__repr__(self)


@attrs.frozen
class _Loss:
    """A weighted impurity, less each pure class's. No gain changes, and no loss is below 0."""

    criterion: gain
    _when_pure: dict[int, Floats | None] = attrs.field(factory=dict, init=False, eq=False)

    def __call__(self, counts: Floats) -> Floats:
        if (classes := counts.shape[-1]) not in self._when_pure:
            found = self.criterion.weighted(np.eye(classes))
            self._when_pure[classes] = found if found.any() else None
        loss, when_pure = self.criterion.weighted(counts), self._when_pure[classes]
        return loss if when_pure is None else loss - counts @ when_pure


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
