"""Improving each split of a tree, given the subtrees below it.

This is one pass of tree alternating optimisation (Carreira-Perpiñán and Tavallali, 2018). Greedy
growth chose each split before knowing what would follow; now that is known.
"""

import attrs
import numpy as np

from ftree import criteria
from ftree.conventions import TIE, Floats, Ints
from ftree.data import Table
from ftree.prediction import predictor_of
from ftree.recipes.presets import cart
from ftree.tree import Tree, link

_STUMP = cart(criteria.gain(criteria.misclassification, concave=True), max_depth=1)


def refine(tree: Tree, table: Table, worth: Floats) -> Tree:
    """Return a binary tree with better tests, and summaries that are out of date.

    `worth[row, class]` is what it earns to give that row of the table that class.
    """
    predictor = predictor_of(tree)
    flat, built = predictor.flat, list(predictor.flat.nodes)
    rows_at: dict[int, Ints] = {0: np.arange(len(table))}
    order: dict[int, list[int]] = {}
    for node, children in reversed(flat.families()):
        rows, order[node] = rows_at.pop(node), [children.start, children.start + 1]
        x = table.x[rows]
        now, left, right = (
            worth[rows, flat.choices[predictor.last_nodes(x, start), 0]]
            for start in (node, *order[node])
        )
        stump = _best_stump(table, x, right - left, to_beat=(np.maximum(left, right) - now).sum())
        if stump is None:
            side = predictor.branches(x, node)
        else:
            built[node] = attrs.evolve(stump.root, summary=built[node].summary)
            side = predictor_of(stump).branches(x, 0)
            order[node] = [order[node][child.summary.value] for child in stump.root.children]
        rows_at.update((child, rows[side == i]) for i, child in enumerate(order[node]))
    return table.tree(link(built, lambda node: order.get(node, ())), tree.objective)


def _best_stump(table: Table, x: Floats, advantage: Floats, to_beat: float) -> Tree | None:
    """Return the test that best sends each row to the subtree that serves it better, 0 or 1."""
    cares = advantage != 0
    if to_beat <= 0:
        return None
    prefers = (advantage[cares] > 0).astype(np.uint16)[:, None]
    stump = _STUMP.fit(Table(table.schema, ((0, 1),), x[cares], prefers, np.abs(advantage[cares])))
    leaves = [leaf.summary for leaf in stump.root.children]
    uses_both = len({leaf.value for leaf in leaves}) == 2
    return stump if uses_both and sum(leaf.risk for leaf in leaves) < to_beat * (1 - TIE) else None
