"""What the command prints in place of a forest's trees."""

from typing import Any

import attrs
import numpy as np

import ftree
from ftree.data import Table
from ftree.data.notices import counted
from ftree.display import tables, wording
from ftree.tree import Forest, Model, Tree

_MOST_FEATURES = 20
_MOST_ROWS = 5_000  # to shuffle, as each is predicted again for every feature


def summary(forest: Forest, *, every_feature: bool = False) -> str:
    """Return a forest's size, and its features by the impurity that they remove."""
    from ftree.objectives.recorded import counts_mistakes  # a tree is shown without the engine

    if not (forest.objective.has_risks or counts_mistakes(forest)):  # nothing to rank them by
        return _size(forest)
    return _size(forest) + _ranking(
        "importance by impurity", ftree.importances(forest), 3, every_feature
    )


def report(forest: Forest, table: Table, recipe: Any) -> str:
    """Return a forest's size, and what its training rows say out of bag, if any row is."""
    from ftree.inspection.evaluation import score_out_of_bag
    from ftree.inspection.permutation import rises_in_loss
    from ftree.recipes.learner import objective_for

    if not (scores := score_out_of_bag(forest, table, recipe)):
        return summary(forest)
    title = "permutation importance, out of bag"
    table = attrs.evolve(table, constants=forest.objective.constants)
    if len(table) > _MOST_ROWS:
        table = table.take(np.random.default_rng(0).choice(len(table), _MOST_ROWS, replace=False))
        title += f", on {_MOST_ROWS:,} rows"
    rises = rises_in_loss(forest, objective_for(forest, recipe), table, seed=0)
    largest = np.abs(rises[np.isfinite(rises)]).max(initial=0) or 1
    decimals = max(2 - int(np.floor(np.log10(largest))), 0)  # which gives it three digits
    ranking = _ranking(title, dict(zip(forest.schema.by_name, rises, strict=True)), decimals)
    return (
        f"{_size(forest)}{ranking}\nOut of bag, by the trees that did not see each row:\n{scores}\n"
    )


def _size(forest: Forest) -> str:
    targets = ", ".join(map(wording.label, forest.schema.targets))
    return f"{targets} ({counted(len(forest.trees), 'tree')}, {wording.leaves(forest.n_leaves)})\n"


def _ranking(
    title: str, importances: dict[str, float], decimals: int, every_feature: bool = False
) -> str:
    ranked = sorted(importances.items(), key=lambda pair: -pair[1])
    if not every_feature and (rest := [value for _, value in ranked[_MOST_FEATURES:]]):
        ranked[_MOST_FEATURES:] = [(f"… {len(rest):,} more", sum(rest))]
    lines = [[wording.label(name), f"{value:z,.{decimals}f}"] for name, value in ranked]
    return f"{tables.plain([['feature', title], *lines], numbers=range(1, 2))}\n"


def member(model: Model, number: int) -> Tree:
    """Return the tree that --tree asks for."""
    if not isinstance(model, Forest):
        raise ValueError("--tree picks one of a forest's trees, got a single tree; leave it out")
    if number > len(model.trees):
        raise ValueError(f"--tree must be from 1 to {len(model.trees)}, got {number}")
    return model.trees[number - 1]
