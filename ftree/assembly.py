"""Freezing the decisions of a finished growth into a tree."""

from functools import cache
from typing import Any

import attrs
import numpy as np

from ftree.conventions import collector_paused
from ftree.engine.sorting import midpoints
from ftree.split.level import Decisions, Level
from ftree.summaries import Totals, summarise, tree_for
from ftree.tree import (
    Leaf,
    Node,
    NominalSplit,
    NominalSurrogate,
    Route,
    Summary,
    Surrogates,
    ThresholdSplit,
    Tree,
)
from ftree.tree.nodes import unchecked
from ftree.tree.routes import Groups, Surrogate


@collector_paused()
def assemble(last: Level) -> Tree:
    """Build the nodes of every level, from the last one up."""
    table, steps, step = last.problem.table, list[Decisions](), last.above
    while step is not None:
        steps.append(step)
        step = step.above
    totals = Totals.concatenate([last.totals, *(step.totals for step in steps)])
    summaries = summarise(table, totals)
    low, high = np.concatenate([np.empty((2, 0)), *(step.neighbours for step in steps)], axis=1)
    cuts = zip(midpoints(low, high).tolist(), low.tolist(), high.tolist(), strict=True)
    features = table.schema.features
    one_level_each = cache(lambda column: tuple((level,) for level in features[column].levels))
    leaf = unchecked(Leaf)
    threshold_split, nominal_split = unchecked(ThresholdSplit), unchecked(NominalSplit)

    done = len(last.totals.weight)
    below: list[Any] = list(map(leaf, summaries[:done]))
    for step in steps:
        here, children = summaries[done : done + len(step.totals.weight)], step.children.tolist()
        nodes: list[Any] = [None] * len(here)
        splits = zip(step.node.tolist(), step.column.tolist(), step.missing, cuts, strict=False)
        for i, (at, column, route, (cut, u, v)) in enumerate(splits):
            name, summary = features[column].name, here[at]
            family = below[children[at] : children[at + 1]]
            if i in step.groups:
                nodes[at] = nominal_split(name, step.groups[i], tuple(family), summary, route)
            elif i in step.levels:
                groups, levels = one_level_each(column), step.levels[i]
                every = _with_empty_branches(family, levels, groups, summary)
                route = _renumber(route, levels, groups)
                nodes[at] = nominal_split(name, groups, every, summary, route)
            elif features[column].kind == "ordered":
                groups = features[column].groups_at(cut)
                nodes[at] = nominal_split(name, groups, tuple(family), summary, route)
            else:
                gap = (u, v) if u < v else None
                nodes[at] = threshold_split(name, cut, *family, summary, route, gap)
        below = [node or leaf(summary) for node, summary in zip(nodes, here, strict=True)]
        done += len(here)
    return tree_for(table, below[0])


def _with_empty_branches(
    family: list[Node], levels: list[int], groups: Groups, parent: Summary
) -> tuple[Node, ...]:
    """Give a multiway split a leaf of weight 0 for each level that has no rows."""
    zeros = tuple((0.0,) * len(n) if isinstance(n, tuple) else 0.0 for n in parent.counts)
    children: list[Node] = [Leaf(unchecked(Summary)(0.0, parent.value, zeros, 0.0))] * len(groups)
    for level, child in zip(levels, family, strict=True):
        children[level] = child
    return tuple(children)


def _renumber(route: Route, levels: list[int], groups: Groups) -> Route:
    """Restate a multiway split's route, now that the empty branches are among its children."""
    if not isinstance(route, Surrogates):
        return levels[route] if isinstance(route, int) else route
    tests: list[Surrogate] = []
    for test in route.tests:
        if isinstance(test, NominalSurrogate):
            sent = dict(zip(levels, test.groups, strict=True))
            tests.append(attrs.evolve(test, groups=[sent.get(i, ()) for i in range(len(groups))]))
        else:
            tests.append(attrs.evolve(test, below=levels[test.below], above=levels[test.above]))
    return Surrogates(tests, None if route.otherwise is None else levels[route.otherwise])
