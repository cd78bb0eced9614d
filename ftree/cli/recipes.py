"""From the options of `fit` to a recipe."""

from argparse import Namespace
from typing import Any

import attrs

import ftree
from ftree.data import Table

# By name, so that only the subcommands that need the engine import it.
RECIPES = "id3", "c45", "cart", "ctree", "optimal"
PRUNERS = "error-based", "cross-validated", "collapse", "none"

_FAMILIES = "event", "exposure", "treatment", "regressor"
_ROWS_FOR_EACH_ESTIMATE = 10  # in a leaf of a rate, a curve or a line, unless --min-leaf is given


def side_columns(options: Namespace) -> list[str]:
    """Return the columns that the options give a part other than the target's or a feature's."""
    parts = "weights", "counts", "groups", "event", "exposure", "treatment", "propensity"
    return [column for part in parts if (column := getattr(options, part, None))]


def recipe_for(name: str | None, options: Namespace) -> Any:
    """Return a tree's recipe with the settings that were given, or refuse those that it lacks."""
    if options.trees:
        name = name or "cart"
    given = {key: getattr(options, key) for key in ("max_depth", "min_leaf", "max_leaves")}
    settings = {key: value for key, value in given.items() if value is not None}
    if options.prune:
        pruner = options.prune.replace("-", "_")
        settings["prune"] = None if pruner == "none" else getattr(ftree.prune, pruner)()
    if options.propensity and not options.treatment:
        raise ValueError("--propensity is the chance of a treatment; name that with --treatment")
    if options.monotonic:
        settings["monotonic"] = dict(options.monotonic)
    if family := next((f"--{key}" for key in _FAMILIES if getattr(options, key)), None):
        if options.monotonic or options.class_weights:
            raise ValueError(f"{family} takes no --monotonic or --class-weights; leave it out")
        allowed = ("cart",) if options.treatment else ("cart", "id3", "ctree")
        if name not in (None, *allowed):
            raise ValueError(f"{family} takes no --recipe {name}; use {' or '.join(allowed)}")
        return _family_recipe(name or "cart", options, settings)
    if options.monotonic and name is None:
        return ftree.cart(**{"prune": ftree.prune.cross_validated(), **settings})
    if name is None:
        settings.pop("prune", None)  # which recipe it is meant for depends on the target
        return ftree.default(**settings, keep=kept_features(options))
    if name == "optimal":
        others = settings.keys() - {"max_depth"}
        if options.max_depth is None or others or options.class_weights:
            raise ValueError(
                "--recipe optimal needs --max-depth, such as 3, and takes no --prune, "
                "--max-leaves, --min-leaf, --monotonic or --class-weights"
            )
    return getattr(ftree, name)(**settings)


def kept_features(options: Namespace) -> list[str]:
    return [name for name in options.keep if name not in (*options.target, *side_columns(options))]


def _family_recipe(name: str, options: Namespace, settings: dict[str, Any]) -> Any:
    if options.trees:  # the mean of many trees does the work of pruning
        settings = {"prune": None, **settings}
    if options.treatment:
        return ftree.causal_tree(options.treatment, options.propensity, **settings)
    if options.event:
        objective = ftree.objectives.survival(options.event)
    elif options.exposure:
        objective = ftree.objectives.poisson(options.exposure)
    else:
        objective = ftree.objectives.linear(options.regressor)
    usual: dict[str, Any] = {"min_leaf": _ROWS_FOR_EACH_ESTIMATE * (1 + len(options.regressor))}
    if name != "ctree":  # whose tests stop it
        usual["prune"] = ftree.prune.cross_validated()
    return getattr(ftree, name)(objective=objective, **(usual | settings))


def for_table(recipe: Any, table: Table, options: Namespace) -> Any:
    """Settle what depends on the target: whose pruner is replaced, and which classes are meant."""
    if options.prune and isinstance(recipe, ftree.default):
        recipe = recipe_for("c45" if table.classes else "cart", options)
    if (factors := options.class_weights) is None:
        return recipe
    if isinstance(factors, dict):
        spelt = {str(label).casefold(): label for labels in table.classes for label in labels}
        spelt |= {str(label): label for labels in table.classes for label in labels}
        factors = {
            spelt.get(name, spelt.get(name.casefold(), name)): n for name, n in factors.items()
        }
    return attrs.evolve(recipe, class_weights=factors)
