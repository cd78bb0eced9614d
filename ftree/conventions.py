"""What every layer agrees on: array types, tolerances and the form of an error."""

import gc
import importlib
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from types import MethodType, ModuleType
from typing import Any, Literal, TypeAlias, TypeVar, cast

import attrs
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Task: TypeAlias = Literal["classification", "regression"]
Function = TypeVar("Function")

TIE = 1e-9
"""Scores, weights or probabilities this close, relative to their size, are equal."""

NEGLIGIBLE = 1e-10
"""A gain this small, relative to the parent's impurity, is rounding error."""

FEW_COLUMNS = 1 / 8
"""Of all. Up to here, it is quicker to sort them afresh at each node than to keep all in order."""


def drop_rounding_error(gains: Floats, parent: Floats) -> Floats:
    """Make exactly 0 the gains that are negligible beside the parent's impurity."""
    return np.where(np.abs(gains) <= NEGLIGIBLE * np.abs(parent), 0.0, gains)[()]


def tied_with(top: Floats) -> Floats:
    """Return the lowest values that count as equal to `top`, which may be negative or infinite."""
    return np.minimum(top * (1 - TIE), top * (1 + TIE))


def clearly_above(limit: float) -> float:
    """Return what a score must exceed to be above a limit, and not merely tied with it."""
    return max(limit * (1 + TIE), limit * (1 - TIE))


def first_best(values: Floats) -> Ints:
    """Return the position of the highest value along the last axis, the first on a tie."""
    top = values.max(-1, keepdims=True)
    position: Ints = (values >= tied_with(top)).argmax(-1)
    return position


@attrs.frozen
class Range:
    """The numbers that a setting accepts. Serves as an attrs validator."""

    low: float = -math.inf
    high: float = math.inf
    whole: bool = False
    open_low: bool = False
    open_high: bool = False

    def check(self, name: str, value: Any) -> None:
        if isinstance(value, bool) or not isinstance(value, Integral if self.whole else Real):
            raise TypeError(f"{name} must be {self}, got {value!r}")
        if float(value) not in self:
            raise ValueError(f"{name} must be {self}, got {value!r}")

    def __contains__(self, number: float) -> bool:
        above = number > self.low if self.open_low else number >= self.low
        return above and (number < self.high if self.open_high else number <= self.high)

    def __call__(self, owner: object, field: "attrs.Attribute[Any]", value: Any) -> None:
        self.check(f"{type(owner).__name__}: {field.name}", value)

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        if self.high < math.inf:
            opening = "(" if self.open_low else "["
            closing = ")" if self.open_high else "]"
            return f"{kind} in {opening}{self.low:g}, {self.high:g}{closing}"
        if self.low > -math.inf:
            return f"{kind} {'above' if self.open_low else 'of at least'} {self.low:g}"
        return kind


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a setting that is none of `choices`."""
    if value not in tuple(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def check_callable(name: str, value: object) -> None:
    """Refuse what cannot be called, or a class in place of an instance."""
    if not callable(value) or isinstance(value, type):
        hint = f"; call it, as {value.__name__}(...)" if isinstance(value, type) else ""
        raise TypeError(f"{name} must be a function, got {value!r}{hint}")


def check_function(owner: object, field: "attrs.Attribute[Any]", value: object) -> None:
    """`check_callable` as an attrs validator."""
    check_callable(f"{type(owner).__name__}: {field.name}", value)


def require(module: str, purpose: str, package: str | None = None) -> ModuleType:
    """Import an optional library, or say in one line what to install."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = package or module.partition(".")[0]
        raise ImportError(f"{purpose} needs {package}: pip install {package}") from None


@contextmanager
def collector_paused() -> Iterator[None]:
    """Hold off the cycle collector, whose passes can treble the time to make many objects."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def name_of(function: object) -> str:
    """Return what to call a user's function in a message or a printed pipeline."""
    return getattr(function, "__name__", None) or repr(function)


@attrs.frozen(repr=False)
class _Method:
    function: Callable[..., Any]
    owner: object

    def __call__(self, *arguments: Any) -> Any:
        return self.function(self.owner, *arguments)

    def __repr__(self) -> str:
        return self.function.__name__


def comparable(function: Function) -> Function:
    """Make a method of a frozen attrs value compare as that value does, and not by its identity."""
    if not isinstance(function, MethodType) or not attrs.has(kind := type(function.__self__)):
        return function
    by_value = kind.__hash__ not in (None, object.__hash__)
    return cast(Function, _Method(function.__func__, function.__self__)) if by_value else function


class PrintsAsCode:
    """A base for attrs classes that print as the call that makes them, defaults left out."""

    __slots__ = ()

    def __repr__(self: Any) -> str:
        arguments = []
        for field in attrs.fields(type(self)):
            value = getattr(self, field.name)
            default = field.default
            if getattr(default, "takes_self", False):
                default = default.factory(self)
            if default is attrs.NOTHING:
                arguments.append(name_of(value))
            elif field.repr and value is not default and value != default:
                arguments.append(f"{field.name}={name_of(value)}")
        return f"{type(self).__name__}({', '.join(arguments)})"


class OmitsUnsetOptions:
    """A base for attrs classes whose repr leaves out the keyword-only fields at their defaults."""

    __slots__ = ()

    def __repr__(self: Any) -> str:
        shown = [
            f"{field.name}={getattr(self, field.name)!r}"
            for field in attrs.fields(type(self))
            if field.repr and not (field.kw_only and getattr(self, field.name) == field.default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a view that refuses writes. The array itself, which may be a caller's, stays as is."""
    view = array.view()
    view.setflags(write=False)
    return view
