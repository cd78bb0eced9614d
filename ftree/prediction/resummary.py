"""A tree's tests, with summaries worked out from a table's rows."""

import attrs
import numpy as np

from ftree.conventions import Floats, Ints
from ftree.data import Table
from ftree.kernels.members import Members
from ftree.kernels.traversal import Layout, values_at
from ftree.objectives import Objective
from ftree.objectives.summaries import Summariser
from ftree.objectives.totals import add_up
from ftree.prediction.predictor import predictor_of
from ftree.tree import (
    Node,
    ObjectiveRecord,
    SummaryArrays,
    ThresholdSplit,
    Tree,
    flatten,
    link,
    with_summary,
)


def resummarise(tree: Tree, table: Table, objective: Objective) -> Tree:
    """Return the same tests, with every summary worked out from a table's rows.

    A node that no row reaches predicts as its parent does. Unchanged subtrees are shared.
    """
    table = objective.prepare(table)
    predictor = predictor_of(tree)
    record = objective.record_for(table)
    flat = predictor.flat
    summariser = Summariser(table, objective, record)
    gaps = []
    first_above = 0
    for nodes, members in predictor.send(table.x, Members.everyone(table.weight), as_trained=False):
        parents = flat.parent[nodes] - first_above
        summariser.add(members, add_up(table, members)[0], parents.copy)
        first_above = nodes[0]
        gaps.append(_neighbours(predictor.layout, table.x, members, nodes))
    return with_findings(tree, table, record, summariser.finish(), np.concatenate(gaps))


def with_findings(
    tree: Tree, table: Table, record: ObjectiveRecord, found: SummaryArrays, neighbours: Floats
) -> Tree:
    """Return the same tests, with the summaries and `neighbours[node]` that a table's rows gave."""
    flat = flatten(tree)
    for node in np.flatnonzero(found.weight == 0).tolist():
        found.choices[node] = found.choices[flat.parent[node]]
    if not flat.is_built:
        flat = attrs.evolve(
            flat, rows=found, neighbours=neighbours, stated=flat.threshold, questions=flat.groupings
        )
        return table.grown(flat, record)
    nodes = map(_with_neighbours, flat.nodes, *neighbours.T.tolist())
    renewed = list(map(with_summary, nodes, table.answer_for(record).summaries(found)))
    return table.tree(link(renewed, flat.children.__getitem__), record)


def _with_neighbours(node: Node, low: float, high: float) -> Node:
    gap = (low, high) if low < high else None
    if isinstance(node, ThresholdSplit) and node.neighbours != gap:
        return attrs.evolve(node, neighbours=gap)
    return node


def _neighbours(layout: Layout, x: Floats, members: Members, nodes: Ints) -> Floats:
    """Return the values nearest to each node's threshold on either side, or NaN."""
    owner = members.owners
    thresholds = layout.thresholds[nodes][owner]
    (slots,) = (thresholds == thresholds).nonzero()
    owner, thresholds = owner[slots], thresholds[slots]
    values = values_at(layout, x, members.rows[slots], nodes[owner])
    low, high = np.full((2, len(nodes)), np.nan)
    np.fmax.at(low, owner, np.where(values <= thresholds, values, np.nan))
    np.fmin.at(high, owner, np.where(values > thresholds, values, np.nan))
    return np.column_stack([low, high])
