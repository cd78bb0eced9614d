"""What a node predicts, and what being wrong costs."""

from importlib import import_module
from typing import TYPE_CHECKING

from ftree.objectives.contract import Objective
from ftree.objectives.usual import probabilities

if TYPE_CHECKING:
    from ftree.families import effect, linear, poisson, quantiles, survival

__all__ = ["Objective", "effect", "linear", "poisson", "probabilities", "quantiles", "survival"]


def _import_on_use(name: str) -> object:
    """The families are built on this package, which only lends them its name."""
    if name not in __all__:
        raise AttributeError(f"module 'ftree.objectives' has no attribute {name!r}")
    return getattr(import_module("ftree.families"), name)


if not TYPE_CHECKING:  # or a type checker would take any misspelt name for a real one
    __getattr__ = _import_on_use


def __dir__() -> list[str]:
    return __all__
