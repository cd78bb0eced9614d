"""How a criterion carries what was declared of it, through wrappers and pickles."""

import sys
from collections.abc import Callable
from functools import partial, reduce, wraps
from types import FunctionType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast

import attrs
import numpy as np

from ftree.conventions import Floats, Function, Task, name_of
from ftree.criteria.checks import tell_watcher

if TYPE_CHECKING:
    from ftree.criteria.contract import Impurity
    from ftree.data.rows import RowFunction

Vectors: TypeAlias = 'RowFunction | Literal["recipe", "target", "spread"]'
Kernel: TypeAlias = Literal["gini", "entropy", "variance", "absolute_error"]
Loss: TypeAlias = Literal["absolute_error", "poisson_deviance"]


@attrs.frozen(kw_only=True)
class Traits:
    """All that ftree knows about a criterion, besides its scores. `declare` explains the fields.

    A criterion has them as `_ftree_traits`. The last three are shortcuts, which change only speed.
    """

    task: Task | None = None
    statistics: Vectors = "recipe"
    leaf: "RowFunction | None" = None
    loss: Loss | None = None
    impurity: "Impurity | None" = None
    additive: bool = False
    branch_loss: Callable[[Floats], Floats] | None = None
    level_key: Callable[[Floats], Floats] | None = None
    kernel: Kernel | None = None

    @classmethod
    def of(cls, criterion: object) -> "Traits":
        """A `functools.partial` or a `functools.wraps` of a criterion means what that one means."""
        criterion = bare(criterion)
        own: Traits | None = getattr(criterion, "_ftree_traits", None)
        inner = getattr(
            criterion, "func" if isinstance(criterion, partial) else "__wrapped__", None
        )
        if inner is None:
            return own or cls()
        if own and own is not getattr(inner, "_ftree_traits", None):  # `wraps` copies attributes
            return own
        # The formula may now be another, for which the shortcuts would not hold.
        return attrs.evolve(cls.of(inner), branch_loss=None, level_key=None, kernel=None)


def bare(function: Function) -> Function:
    """Take off a `partial` that binds nothing."""
    if isinstance(function, partial) and not (function.args or function.keywords):
        return cast(Function, function.func)
    return function


def with_traits(function: Callable[..., Any], traits: Traits) -> Callable[..., Any]:
    """Return a new function with these traits, which pickles if the old one did."""
    declared = _Declared(function, traits)
    if not isinstance(function, FunctionType) or _is_found_by_name(function):
        return declared

    # After `@declare` this has the function's place, where pickle looks for it by name.
    @wraps(function)
    def in_its_place(*arguments: Any, **keywords: Any) -> Any:
        return declared(*arguments, **keywords)

    vars(in_its_place)["_ftree_traits"] = traits
    return in_its_place


@attrs.frozen(repr=False)
class _Declared:
    """A function with traits. It pickles as those two, so the function keeps its own name."""

    function: Callable[..., Any]
    _ftree_traits: Traits

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        tell_watcher(self, arguments)
        return self.function(*arguments, **keywords)

    def __repr__(self) -> str:
        return name_of(self.function)


def _is_found_by_name(function: FunctionType) -> bool:
    home: object = sys.modules.get(function.__module__)
    path = function.__qualname__.split(".")
    return reduce(lambda owner, name: getattr(owner, name, None), path, home) is function


@attrs.frozen
class BranchLoss:
    """A `weighted` impurity, less each pure class's. No gain changes, and no loss is below 0."""

    weighted: Callable[[Floats], Floats]
    _when_pure: dict[int, Floats | None] = attrs.field(factory=dict, init=False, eq=False)

    def __call__(self, counts: Floats) -> Floats:
        if (classes := counts.shape[-1]) not in self._when_pure:
            found = self.weighted(np.eye(classes))
            self._when_pure[classes] = found if found.any() else None
        loss, when_pure = self.weighted(counts), self._when_pure[classes]
        return loss if when_pure is None else loss - counts @ when_pure
