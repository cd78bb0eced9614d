"""The ways to make a criterion, and the checks on what one returns."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias, TypeVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ftree.conventions import NEGLIGIBLE, Floats, PrintsAsCode, Task, check_function, name_of

Impurity: TypeAlias = Callable[[Floats], Any]
Criterion: TypeAlias = Callable[..., Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def declare(**facts: object) -> Callable[[Function], Function]:
    """Set attributes that ftree reads on a criterion: `task`, `statistics` or `leaf`."""

    def decorate(function: Function) -> Function:
        vars(function).update(facts)
        return function

    return decorate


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
    """The criterion that measures how much a split lowers an impurity.

    Declaring the impurity `concave` lets the search skip cuts that then cannot win.

    >>> error = gain(lambda p: 1 - p.max(-1))
    >>> float(error([[3, 0], [0, 1]]))
    0.25
    """

    task: ClassVar[Task] = "classification"

    impurity: Impurity = attrs.field(validator=check_function)
    concave: bool = attrs.field(default=False, kw_only=True)
    name: str | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)

    def __call__(self, stats: ArrayLike) -> Floats:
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

    def __repr__(self) -> str:
        return self.name or PrintsAsCode.__repr__(self)


@attrs.frozen(repr=False)
class by_task(PrintsAsCode):
    """One criterion for classes and another for numbers, whichever the target turns out to be."""

    classification: Criterion = attrs.field(validator=check_function)
    regression: Criterion = attrs.field(validator=check_function)

    def __call__(self, stats: ArrayLike) -> Floats:
        raise TypeError(f"{self} cannot tell the task from sums alone; call one of its criteria")


@attrs.frozen(repr=False)
class by_rows(PrintsAsCode):
    """A criterion that needs the rows themselves, and so is called once for each node and column.

    `scores(y, weight)` gets the node's n targets (numbers, or positions in `tree.classes`) and
    weights, sorted by the column. It returns n - 1 scores: for cutting after each row but the last.
    """

    scores: Callable[[Any, Floats], ArrayLike] = attrs.field(validator=check_function)
    task: Task | None = attrs.field(default=None, kw_only=True)
    leaf: Callable[..., Any] | None = attrs.field(default=None, kw_only=True)
    name: str | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)

    def __repr__(self) -> str:
        return self.name or PrintsAsCode.__repr__(self)

    def __call__(self, y: ArrayLike, weight: ArrayLike) -> Floats:
        y = np.asarray(y)
        scores = np.array(self.scores(y, np.asarray(weight, np.float64)), np.float64)
        if scores.shape != (len(y) - 1,) or np.isnan(scores).any():
            raise ValueError(
                f"{name_of(self.scores)} must return {len(y) - 1} scores, none NaN, for the "
                f"{len(y)} targets {np.array2string(y, threshold=8)}, but returned shape "
                f"{scores.shape}: {np.array2string(scores, threshold=8)}"
            )
        return scores
