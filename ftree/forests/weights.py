"""A forest as weights on its training rows, from which any local estimate can be made."""

from typing import Any

import numpy as np

from ftree.data import Data, Unseen, encode
from ftree.forests.bagging import training_rows
from ftree.prediction.neighbours import Occupancy
from ftree.prediction.predictor import predictor_of
from ftree.tree import Forest


def forest_weights(
    forest: Forest, data: Data, new: Data | None = None, *, unseen: Unseen = "missing"
) -> Any:
    """Return how much each training row counts among each new row's neighbours.

    Each tree has one vote. The training rows in a row's leaf share it by their weight and by how
    often they were drawn. In a forest that pools, that leaf is the node that its size of
    neighbourhood calls for. A row that a split would share out follows the heaviest branch.

    Args:
        forest: A `Forest` that `fit` returned, or one that was saved and loaded.
        data: The table that it was fitted on, in the same order.
        new: The rows to weigh them for. With None, those are the training rows, and each is placed
            only by the trees that did not see it. A row that every tree saw then has no weights.
        unseen: What to do with a level of `new` that training never saw. "missing" treats it as a
            missing value and warns, and "error" refuses it.

    Returns:
        A `scipy.sparse.csr_array` of `[new row, training row]`, whose rows add up to 1.
    """
    from scipy.sparse import csr_array, vstack

    if unseen == "abstain":
        raise ValueError('weights cannot abstain; pass unseen="missing" or "error"')
    x = training_rows(forest, data)
    bagging = forest.bagging
    assert bagging is not None
    predictor = predictor_of(forest)
    members = predictor.members
    leaves = np.array([tree.leaf_nodes(x).astype(np.int32) for tree in members])
    occupancy = Occupancy([tree.flat for tree in members], bagging, leaves)
    asked = None
    if new is None:
        asked = bagging.unseen()
    else:
        x, _ = encode(forest.schema, new, predictor.needed, unseen)
    reached = predictor.nodes_reached(x, occupancy, asked)
    nodes = occupancy.stops(reached, forest.pool.least if forest.pool else 1)
    blocks = occupancy.shares(nodes, np.arange(bagging.rows))
    weights = vstack([csr_array((0, bagging.rows)), *blocks], format="csr")
    weights.sort_indices()
    return weights
