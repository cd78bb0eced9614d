"""Decision trees (ID3, C4.5, CART) as immutable values."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ftree import criteria, datasets, prune, split
    from ftree import lab as lab
    from ftree import sklearn as sklearn
    from ftree.display import Condition, Rule, rules, to_dict, to_dot, to_svg, to_text
    from ftree.export import onnx_input, route_missing_one_way, to_onnx, to_python, to_sql
    from ftree.files import read_csv
    from ftree.inspection import diff, evaluate, explain, importances
    from ftree.optimal_search import optimal
    from ftree.prediction import apply, predict, predict_one, predict_proba
    from ftree.recipes import Recipe, c45, cart, default, fit, id3, refit, regrow, training
    from ftree.saving import from_json, load, save, to_json
    from ftree.summaries import Rows
    from ftree.tree import (
        Feature,
        Leaf,
        Node,
        NominalSplit,
        NominalSurrogate,
        Schema,
        Summary,
        Surrogates,
        ThresholdSplit,
        ThresholdSurrogate,
        Tree,
        walk,
    )
    from ftree.tree.edit import collapse_at, node_at, replace_at

__all__ = [
    "Condition",
    "Feature",
    "Leaf",
    "Node",
    "NominalSplit",
    "NominalSurrogate",
    "Recipe",
    "Rows",
    "Rule",
    "Schema",
    "Summary",
    "Surrogates",
    "ThresholdSplit",
    "ThresholdSurrogate",
    "Tree",
    "apply",
    "c45",
    "cart",
    "collapse_at",
    "criteria",
    "datasets",
    "default",
    "diff",
    "evaluate",
    "explain",
    "fit",
    "from_json",
    "id3",
    "importances",
    "load",
    "node_at",
    "onnx_input",
    "optimal",
    "predict",
    "predict_one",
    "predict_proba",
    "prune",
    "read_csv",
    "refit",
    "regrow",
    "replace_at",
    "route_missing_one_way",
    "rules",
    "save",
    "split",
    "to_dict",
    "to_dot",
    "to_json",
    "to_onnx",
    "to_python",
    "to_sql",
    "to_svg",
    "to_text",
    "training",
    "walk",
]

_MODULES = "criteria", "datasets", "lab", "prune", "sklearn", "split"
_HOMES = (
    "tree",
    "tree.edit",
    "summaries",
    "saving",
    "display",
    "export",
    "prediction",
    "recipes",
    "optimal_search",
    "inspection",
)


def __getattr__(name: str) -> Any:
    """Import each name on first use, so that a program loads only the layers that it needs."""
    if name in _MODULES:
        return import_module(f"ftree.{name}")
    homes = ("files",) if name == "read_csv" else _HOMES  # apart, as it loads pyarrow
    for home in homes if name in __all__ else ():
        if hasattr(module := import_module(f"ftree.{home}"), name):
            globals()[name] = getattr(module, name)
            return globals()[name]
    raise AttributeError(f"module 'ftree' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_MODULES})
