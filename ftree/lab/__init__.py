"""Tools for experiments: check a criterion, ask why a node is as it is, and compare recipes."""

from importlib import import_module
from types import ModuleType

from ftree.lab.bootstrap import Stability, stability
from ftree.lab.checks import Report, check_criterion, check_impurity
from ftree.lab.comparison import Comparison
from ftree.lab.experiment import compare
from ftree.lab.reasons import Account
from ftree.lab.replay import why

__all__ = [
    "Account",
    "Comparison",
    "Report",
    "Stability",
    "check_criterion",
    "check_impurity",
    "compare",
    "stability",
    "why",
]


def __getattr__(name: str) -> ModuleType:
    if name == "strategies":  # it imports hypothesis
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
