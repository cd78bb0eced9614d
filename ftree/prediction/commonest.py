"""Which levels are the commonest in each branch, so that a list that is cut short can name them."""

from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from typing import TypeVar, cast

import attrs
import numpy as np

from ftree.arrays import starts_of
from ftree.conventions import Floats
from ftree.data import Table
from ftree.kernels.level_weights import weigh_levels
from ftree.prediction.predictor import predictor_of
from ftree.tree import Label, Model, Tree, flatten
from ftree.tree.flat import breadth_first, rearranged
from ftree.tree.model import with_census
from ftree.tree.schema import LevelOrder

Fitted = TypeVar("Fitted", bound=Model)

_MOST_SPLITS = 200  # the heaviest
_FEW_LEVELS, _FEW_BYTES = 8, 27  # a list within both is read at a glance


def noting_commonest(model: Fitted, table: Table) -> Fitted:
    """Return a tree that knows its commonest levels among a table's rows; a forest, unchanged."""
    if not isinstance(model, Tree) or not model.schema.has_levels:
        return model
    return cast(Fitted, with_commonest(model, level_weights(model, table)))


def level_weights(tree: Tree, table: Table) -> dict[int, Floats]:
    """Return the weight of each level at the splits with long lists, by their flat numbers.

    The splits depend on the tree alone, so the results for the parts of a table add up.
    """
    flat = flatten(tree)
    splits = set(with_long_lists(tree))
    if not splits:
        return {}
    # Long lists are mostly near the root, and no row need go further than the way to them.
    width = np.zeros(len(flat), np.int64)
    for node in splits:
        while node and not width[node := flat.parent[node]]:
            width[node] = flat.width[node]
    source = breadth_first(flat.eldest, width)
    top = predictor_of(rearranged(tree, source, width[source]))
    features = table.schema.features
    column = flat.column[source].astype(np.int64)
    each = zip(source.tolist(), column.tolist(), strict=True)
    starts = starts_of(np.array([len(features[i].levels) if n in splits else 0 for n, i in each]))
    weights = weigh_levels(top.layout, top.flat.shares, table.x, table.weight, column, starts)
    spans = zip(source.tolist(), pairwise(starts.tolist()), strict=True)
    return {node: weights[start:stop] for node, (start, stop) in spans if node in splits}


def with_commonest(tree: Tree, weights: Mapping[int, Floats]) -> Tree:
    """Return the tree with the orders that the result of `level_weights` gives."""
    flat = flatten(tree)
    by_frequency = []
    for node in sorted(weights):
        question = flat.groupings[node]
        feature = tree.schema.by_name[question.feature]
        each = zip(question.groups, question.codes(feature), strict=True)
        for child, (group, codes) in enumerate(each, start=flat.eldest[node]):
            if not _is_long(group):
                continue
            own = weights[node][codes]
            shares = (own / (own.sum() or 1)).round(10)  # so that rounding error breaks no tie
            levels = tuple(group[i] for i in np.argsort(-shares, kind="stable").tolist())
            by_frequency.append(LevelOrder(feature.name, float(flat.weight[child]), levels))
    return with_census(tree, attrs.evolve(tree.schema.census, by_frequency=tuple(by_frequency)))


def with_long_lists(tree: Tree) -> list[int]:
    """Return the heaviest splits that have a long list of nominal levels in some branch."""
    flat = flatten(tree)
    features = tree.schema.by_name
    is_long = cache(_is_long)  # a large tree has the same few lists over and over
    splits = [
        node
        for node, question in flat.groupings.items()
        if features[question.feature].kind == "nominal" and any(map(is_long, question.groups))
    ]
    splits.sort(key=lambda node: (-round(flat.weight.item(node) / flat.weight.item(0), 10), node))
    return splits[:_MOST_SPLITS]


def _is_long(levels: tuple[Label, ...]) -> bool:
    if len(levels) > _FEW_LEVELS:
        return True
    text = ", ".join(map(str, levels))
    return len(levels) > 1 and len(text.encode(errors="replace")) > _FEW_BYTES
