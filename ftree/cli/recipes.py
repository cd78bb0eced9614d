"""From the options to a recipe, or to a saved model with its costs."""

from argparse import Namespace
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import attrs

import ftree
from ftree import saving
from ftree.data import Table
from ftree.tree import Label, Model

# By name, so that only the subcommands that need the engine import it.
RECIPES = "id3", "c45", "cart", "ctree", "optimal"
PRUNERS = "error-based", "cross-validated", "collapse", "none"

_FAMILIES = "event", "exposure", "treatment", "regressor", "quantiles"


def side_columns(options: Namespace) -> list[str]:
    """Return the columns that the options give a part other than the target's or a feature's."""
    parts = "weights", "counts", "groups", "event", "exposure", "treatment", "propensity"
    return [column for part in parts if isinstance(column := getattr(options, part, None), str)]


def part_levels(options: Namespace, columns: Collection[str]) -> None:
    """Part COL=LEVEL into the column and `options.level`. Either may itself hold an equals sign."""
    for option in "event", "treatment":
        text = getattr(options, option, None)
        if text and text not in columns and "=" in text:
            known = [name for name in columns if text.startswith(f"{name}=")]
            column = max(known, key=len, default=text.partition("=")[0])
            setattr(options, option, column)
            options.level = text[len(column) + 1 :]


def read_propensity(options: Namespace, columns: Collection[str]) -> None:
    """Take --propensity for the number that it spells, unless a column has that name."""
    if (text := getattr(options, "propensity", None)) and text not in columns:
        with suppress(ValueError):
            options.propensity = float(text)


def recipe_for(name: str | None, options: Namespace) -> Any:
    """Return the recipe with the settings that were given, or refuse those that it lacks.

    With --trees it is that of each tree, unless an objective is left to choose its own forest.
    """
    given = {key: getattr(options, key) for key in ("max_depth", "min_leaf", "max_leaves")}
    settings = {key: value for key, value in given.items() if value is not None}
    if options.prune:
        pruner = options.prune.replace("-", "_")
        settings["prune"] = None if pruner == "none" else getattr(ftree.prune, pruner)()
    if options.propensity is not None and not options.treatment:
        raise ValueError("--propensity is the chance of a treatment; name that with --treatment")
    if options.monotonic:
        settings["monotonic"] = dict(options.monotonic)
    if family := next((f"--{key}" for key in _FAMILIES if getattr(options, key)), None):
        if options.monotonic or options.class_weights or options.costs:
            raise ValueError(
                f"{family} takes no --monotonic, --class-weights or --costs; leave it out"
            )
        allowed = ("cart",) if options.treatment else ("cart", "id3", "ctree")
        if name not in (None, *allowed):
            raise ValueError(f"{family} takes no --recipe {name}; use {' or '.join(allowed)}")
        return _family_recipe(name, options, settings)
    if options.trees or (options.monotonic and options.prune):
        name = name or "cart"
    if name is None:
        settings.pop("prune", None)  # which recipe it is meant for depends on the target
        return ftree.default(**settings, keep=kept_features(options))
    if name == "optimal":
        others = settings.keys() - {"max_depth"}
        if options.max_depth is None or others or options.class_weights or options.costs:
            raise ValueError(
                "--recipe optimal needs --max-depth, such as 3, and takes no --prune, "
                "--max-leaves, --min-leaf, --monotonic, --class-weights or --costs"
            )
    return getattr(ftree, name)(**settings)


def kept_features(options: Namespace) -> list[str]:
    return [name for name in options.keep if name not in (*options.target, *side_columns(options))]


def _objective(options: Namespace) -> Any:
    if options.event:
        return ftree.objectives.survival(options.event, seen=options.level)
    if options.treatment:
        return ftree.objectives.effect(options.treatment, options.propensity, treated=options.level)
    if options.exposure:
        return ftree.objectives.poisson(options.exposure)
    if options.quantiles:
        return ftree.objectives.quantiles(options.quantiles)
    return ftree.objectives.linear(options.regressor)


def _family_recipe(name: str | None, options: Namespace, settings: dict[str, Any]) -> Any:
    objective = _objective(options)
    if name is None and options.trees and not settings:
        return ftree.forest(trees=options.trees, objective=objective)
    if name is None and not options.trees and not options.prune:
        return ftree.default(objective=objective, **settings, keep=kept_features(options))
    if options.trees:  # many trees do the work of pruning
        settings = {"prune": None, **settings}
    if options.treatment:
        return ftree.causal_tree(
            options.treatment, options.propensity, treated=options.level, **settings
        )
    if name != "ctree":  # whose tests stop it
        settings = {"prune": ftree.prune.cross_validated(), **settings}
    return getattr(ftree, name or "cart")(objective=objective, **settings)


def for_table(recipe: Any, table: Table, options: Namespace) -> Any:
    """Return the whole recipe, once the target tells whose pruner and which classes are meant."""
    if options.prune and isinstance(recipe, ftree.default):
        recipe = recipe_for("c45" if table.classes else "cart", options)
    for setting in "class_weights", "costs":
        if (given := getattr(options, setting)) is not None:
            recipe = attrs.evolve(recipe, **{setting: _by_label(given, table.classes)})
    if options.trees and not isinstance(recipe, ftree.forest):
        return ftree.forest(recipe, options.trees)
    return recipe


def load_model(options: Namespace) -> Model:
    """Return the saved model, deciding by any --costs in place of its own."""
    model: Model = saving.load(options.model)
    if options.costs is None:
        return model
    return ftree.with_costs(model, _by_label(options.costs, model.classes_by_target))


def _by_label(given: Any, classes: Sequence[Sequence[Label]]) -> Any:
    """Put for a dict's keys the classes that they spell, which may be numbers or booleans."""
    if not isinstance(given, dict):
        return given
    spelt = {str(label).casefold(): label for labels in classes for label in labels}
    spelt |= {str(label): label for labels in classes for label in labels}
    return {spelt.get(name, spelt.get(name.casefold(), name)): n for name, n in given.items()}
