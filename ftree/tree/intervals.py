"""Confidence intervals, from the details that nodes of effects and of rates hold."""

import numpy as np

from ftree.conventions import Floats
from ftree.tree.flat import flatten
from ftree.tree.model import Tree


def node_intervals(tree: Tree, level: float = 0.95) -> Floats | None:
    """Return `[node, (low, high)]` for the flat tree, unless some node lacks what that needs."""
    from scipy.special import gammaincinv, stdtrit  # slow to import

    flat = flatten(tree)
    details = flat.details
    if all({"standard_error", "treated", "controls"} <= own.keys() for own in details):
        error = np.array([own["standard_error"] for own in details])
        freedom = [own.get("freedom", min(own["treated"], own["controls"]) - 1) for own in details]
        margin = error * stdtrit(freedom, (1 + level) / 2)
        unshrunk = flat.estimates - flat.shift  # which is what the standard error belongs to
        return np.asarray(unshrunk + margin[:, None] * [-1, 1])
    if all({"events", "exposure"} <= own.keys() for own in details):  # Garwood's (1936)
        row = tree.schema.census.row_weight
        totals = [
            own.get("evidence", (own["events"] / row, own["exposure"] / row)) for own in details
        ]
        events, exposure = np.array(totals).T
        low = np.where(events > 0, gammaincinv(events, (1 - level) / 2), 0)
        high = gammaincinv(events + 1, (1 + level) / 2)
        return np.column_stack([low / exposure, high / exposure])
    return None
