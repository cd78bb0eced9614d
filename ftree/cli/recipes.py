"""From the options of `fit` to a recipe."""

from argparse import Namespace
from typing import Any

import attrs

import ftree
from ftree.data import Table

# By name, so that only the subcommands that need the engine import it.
RECIPES = "id3", "c45", "cart", "optimal"
PRUNERS = "error-based", "cross-validated", "collapse", "none"


def recipe_for(name: str, options: Namespace) -> Any:
    """Return a recipe with the settings that were given, or refuse those that it lacks."""
    given = {key: getattr(options, key) for key in ("max_depth", "min_leaf", "max_leaves")}
    settings = {key: value for key, value in given.items() if value is not None}
    if name == "optimal" and (options.prune or options.class_weights or options.max_depth is None):
        raise ValueError(
            "--recipe optimal needs --max-depth, such as 3, and takes no --prune or --class-weights"
        )
    if name == "default":
        settings["keep"] = [column for column in options.keep if column not in options.target]
    elif options.max_leaves is not None:
        raise ValueError("--max-leaves is for the default recipe; leave out --recipe and --prune")
    elif options.prune:
        pruner = options.prune.replace("-", "_")
        settings["prune"] = None if pruner == "none" else getattr(ftree.prune, pruner)()
    return getattr(ftree, name)(**settings)


def for_table(recipe: Any, table: Table, options: Namespace) -> Any:
    """Settle what depends on the target: whose pruner is replaced, and which classes are meant."""
    if options.prune and not options.recipe:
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
