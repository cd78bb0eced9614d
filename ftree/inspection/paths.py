"""The nodes that rows pass through."""

from typing import Any

import numpy as np

from ftree.data import Data, encode
from ftree.data.dask_frames import collected
from ftree.prediction import predictor_of
from ftree.tree import Tree, flatten


def decision_path(tree: Tree, data: Data) -> Any:
    """Return a SciPy sparse array `[row, node]`: the share of each row that reaches each node.

    The nodes are in the order of `walk`. A share is 1, unless a split divides a row that lacks its
    value among the branches. A row that stops at a split reaches none of them.

    Args:
        tree: A `Tree`. For a forest, take each of its `trees`.
        data: The rows, as in `predict`. A Dask frame is collected.
    """
    from scipy.sparse import csr_array

    flat = flatten(tree)
    predictor = predictor_of(tree)
    (data,) = collected(data)
    x, _ = encode(tree.schema, data, predictor.needed)
    in_walk = np.argsort(list(flat.preorder()))
    by_depth = [
        (members.weight, members.rows, in_walk[nodes][members.owners])
        for nodes, members in predictor.reach(x)
    ]
    shares, rows, nodes = map(np.concatenate, zip(*by_depth, strict=True))
    return csr_array((shares, (rows, nodes)), shape=(len(x), len(flat)))
