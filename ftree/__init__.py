"""Decision trees (ID3, C4.5, CART) as immutable values."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ftree import criteria, datasets, objectives, prune, split
    from ftree import lab as lab
    from ftree import sklearn as sklearn
    from ftree.auto import default
    from ftree.data import Rows
    from ftree.display import Condition, Rule, rules, to_dict, to_dot, to_svg, to_text
    from ftree.editing import collapse_at, refit, regrow, replace_at
    from ftree.export import onnx_input, route_missing_one_way, to_onnx, to_python, to_sql
    from ftree.families import causal_tree, ctree, predict_interval, predict_survival
    from ftree.files import read_csv
    from ftree.fitting import fit, training
    from ftree.forests import forest, forest_weights, out_of_bag
    from ftree.inspection import (
        decision_path,
        diff,
        evaluate,
        explain,
        importances,
        partial_dependence,
        shap_base,
        shap_values,
        to_html,
    )
    from ftree.objectives import Objective
    from ftree.optimal_search import optimal
    from ftree.prediction import apply, predict, predict_one, predict_proba
    from ftree.recipes import Recipe, c45, cart, id3, with_costs
    from ftree.saving import from_json, load, save, to_json
    from ftree.tree import (
        Feature,
        Forest,
        Leaf,
        Linear,
        Node,
        NominalSplit,
        NominalSurrogate,
        Schema,
        Summary,
        Surrogates,
        ThresholdSplit,
        ThresholdSurrogate,
        Tree,
        fold,
        node_at,
        walk,
    )

__all__ = [
    "Condition",
    "Feature",
    "Forest",
    "Leaf",
    "Linear",
    "Node",
    "NominalSplit",
    "NominalSurrogate",
    "Objective",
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
    "causal_tree",
    "collapse_at",
    "criteria",
    "ctree",
    "datasets",
    "decision_path",
    "default",
    "diff",
    "evaluate",
    "explain",
    "fit",
    "fold",
    "forest",
    "forest_weights",
    "from_json",
    "id3",
    "importances",
    "load",
    "node_at",
    "objectives",
    "onnx_input",
    "optimal",
    "out_of_bag",
    "partial_dependence",
    "predict",
    "predict_interval",
    "predict_one",
    "predict_proba",
    "predict_survival",
    "prune",
    "read_csv",
    "refit",
    "regrow",
    "replace_at",
    "route_missing_one_way",
    "rules",
    "save",
    "shap_base",
    "shap_values",
    "split",
    "to_dict",
    "to_dot",
    "to_html",
    "to_json",
    "to_onnx",
    "to_python",
    "to_sql",
    "to_svg",
    "to_text",
    "training",
    "walk",
    "with_costs",
]

_MODULES = "criteria", "datasets", "lab", "objectives", "prune", "sklearn", "split"
# The lightest first, as each is imported until one has the name.
_HOMES = (
    "tree",
    "saving",
    "display",
    "data",
    "export",
    "objectives",
    "prediction",
    "recipes",
    "forests",
    "families",
    "auto",
    "fitting",
    "editing",
    "optimal_search",
    "inspection",
)


def _import_on_use(name: str) -> object:
    """Import each name on first use, so that a program loads only the layers that it needs."""
    if name in _MODULES:
        return import_module(f"ftree.{name}")
    homes = ("files",) if name == "read_csv" else _HOMES  # apart, as it loads pyarrow
    for home in homes if name in __all__ else ():
        if name in (module := import_module(f"ftree.{home}")).__all__:
            globals()[name] = getattr(module, name)
            return globals()[name]
    raise AttributeError(f"module 'ftree' has no attribute {name!r}")


if not TYPE_CHECKING:  # or a type checker would take any misspelt name for a real one
    __getattr__ = _import_on_use


def __dir__() -> list[str]:
    return sorted({*__all__, *_MODULES})
