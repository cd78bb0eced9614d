"""Which levels are the commonest in each branch, so that a list that is cut short can name them."""

from collections.abc import Mapping
from typing import TypeVar, cast

import attrs
import numpy as np

from ftree.conventions import Floats
from ftree.data import Table
from ftree.display.cards import fits_on_an_edge
from ftree.prediction.predictor import predictor_of
from ftree.tree import Model, Tree, flatten
from ftree.tree.model import with_census
from ftree.tree.schema import LevelOrder

Fitted = TypeVar("Fitted", bound=Model)

_MOST_SPLITS = 200  # the heaviest; far more than a picture shows


def noting_commonest(model: Fitted, table: Table) -> Fitted:
    """Return a tree that knows its commonest levels among a table's rows; a forest, unchanged."""
    if not isinstance(model, Tree) or not model.schema.has_levels:
        return model
    return cast(Fitted, with_commonest(model, level_weights(model, table)))


def level_weights(tree: Tree, table: Table) -> dict[int, Floats]:
    """Return the weight of each level at the splits with long lists, by their flat numbers.

    The splits depend on the tree alone, so the results for the parts of a table add up.
    """
    flat, splits = flatten(tree), with_long_lists(tree)
    if not splits:
        return {}
    ends, found = predictor_of(tree).last_nodes(table.x), {}
    for column in {int(flat.column[node]) for node in splits}:
        own = sorted(node for node in splits if flat.column[node] == column)
        # Count each row once, at the nearest of these splits above it, and then add upwards.
        nearest = np.full(len(flat), len(own))
        nearest[own] = np.arange(len(own))
        for nodes in flat.by_depth():
            inherited = nearest[flat.parent[nodes]]
            nearest[nodes] = np.where(nearest[nodes] < len(own), nearest[nodes], inherited)
        size = len(table.schema.features[column].levels) + 1  # the last is for missing values
        cells = nearest[ends] * size + np.fmin(table.x[:, column], size - 1).astype(np.int64)
        weights = np.bincount(cells, table.weight, (len(own) + 1) * size).reshape(-1, size)
        for i, node in reversed(list(enumerate(own))):
            found[node] = weights[i, :-1].astype(np.float64)
            weights[nearest[flat.parent[node]]] += weights[i]
    return found


def with_commonest(tree: Tree, weights: Mapping[int, Floats]) -> Tree:
    """Return the tree with the orders that the result of `level_weights` gives."""
    flat, by_frequency = flatten(tree), []
    for node in sorted(weights):
        question = flat.groupings[node]
        feature = tree.schema.by_name[question.feature]
        for child, group in enumerate(question.groups, start=flat.eldest[node]):
            if fits_on_an_edge(group):
                continue
            own = weights[node][[feature.codes[level] for level in group]]
            shares = (own / (own.sum() or 1)).round(10)  # so that rounding error breaks no tie
            levels = tuple(group[i] for i in np.argsort(-shares, kind="stable").tolist())
            by_frequency.append(LevelOrder(feature.name, float(flat.weight[child]), levels))
    return with_census(tree, attrs.evolve(tree.schema.census, by_frequency=tuple(by_frequency)))


def with_long_lists(tree: Tree) -> list[int]:
    """Return the heaviest splits that have more levels in a branch than its label can show."""
    flat, found = flatten(tree), list[int]()
    groupings, weight = flat.groupings, (flat.weight / flat.weight[0]).round(10).tolist()
    for node in sorted(groupings, key=lambda node: (-weight[node], node)):
        question = groupings[node]
        is_nominal = tree.schema.by_name[question.feature].kind == "nominal"
        if is_nominal and not all(map(fits_on_an_edge, question.groups)):
            found.append(node)
        if len(found) == _MOST_SPLITS:
            break
    return found
