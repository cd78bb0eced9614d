"""Confidence intervals, from the details that nodes of effects, of rates and of curves hold."""

from collections.abc import Sequence
from statistics import NormalDist

import attrs
import numpy as np

from ftree.conventions import TIE, Floats
from ftree.tree.details import Details
from ftree.tree.flat import cut_back, flatten
from ftree.tree.model import Tree, with_root

_LARGEST_LOG = 700  # of a float


def node_intervals(tree: Tree, level: float = 0.95) -> Floats | None:
    """Return `[node, (low, high)]` for the flat tree, unless some node lacks what that needs."""
    from scipy.special import gammaincinv, stdtrit  # slow to import

    flat = flatten(tree)
    details = flat.details
    if _are_of_effects(details):
        margin = np.array([own["standard_error"] for own in details])
        margin *= stdtrit(list(map(_freedom, details)), (1 + level) / 2)
        unshrunk = (flat.estimates - flat.shift)[:, 0]  # which the standard error belongs to
        middle = np.hstack(
            [own.get("held_out", at) for own, at in zip(details, unshrunk, strict=True)]
        )
        low, high = middle - margin, middle + margin
    elif all({"events", "exposure"} <= own.keys() for own in details):  # Garwood's (1936)
        events, exposure = np.array([_evidence(tree, own) for own in details]).T
        low = np.where(events > 0, gammaincinv(events, (1 - level) / 2), 0) / exposure
        high = gammaincinv(events + 1, (1 + level) / 2) / exposure
    else:
        return None
    # An estimate from more rows than its interval may lie outside that, which then reaches to it.
    estimates = flat.estimates[:, 0]
    return np.column_stack([np.minimum(low, estimates), np.maximum(high, estimates)])


def survival_band(details: Details, level: float = 0.95) -> tuple[Floats, Floats, Floats] | None:
    """Return the times at which a Kaplan-Meier curve falls, with its pointwise bounds after each.

    They are symmetric on the log-log scale, and so stay between 0 and 1.
    """
    known, variance = (np.ravel(details.get(name, ())) for name in ("variance_times", "variance"))
    if details.curve is None or not len(known) == len(variance) > 0:
        return None
    times, levels = details.curve
    inside = (times <= known[-1]) & (levels > 0) & (levels < 1)
    times, levels = times[inside], levels[inside]
    error = np.sqrt(np.interp(times, known, variance.clip(0))) / -np.log(levels)
    power = np.exp((NormalDist().inv_cdf((1 + level) / 2) * error).clip(max=_LARGEST_LOG))
    return (times, levels**power, levels ** (1 / power)) if len(times) else None


def with_intervals_of(tree: Tree, held_out: Tree) -> Tree:
    """Return the tree with the intervals that the same tests have on rows that were held out.

    It loses the splits that have a branch with too few of those for an interval of its own.
    """
    flat, other = flatten(tree), flatten(held_out)
    summaries = []
    for node, theirs, estimate in zip(flat.nodes, other.details, other.estimates, strict=True):
        if _are_of_effects([theirs]):
            error = theirs["standard_error"]
            taken = {"standard_error": error, "freedom": _freedom(theirs), "held_out": estimate}
        else:
            taken = {"evidence": _evidence(held_out, theirs)}
        summaries.append(attrs.evolve(node.summary, details={**node.summary.details, **taken}))
    borrows = [
        other.details[node] == other.details[other.parent[node]] for node in range(1, len(flat))
    ]
    is_cut = np.bincount(flat.parent[1:], borrows, len(flat)) > 0
    return cut_back(with_root(tree, flat.with_summaries(summaries)), is_cut)


def are_held_out(tree: Tree) -> bool:
    """Tell whether a tree's intervals come from other rows than its estimates do."""
    own = tree.root.summary.details
    if "evidence" not in own:
        return "held_out" in own
    events, exposure = own["evidence"]  # which keep the node's own rate, if they are its own
    return not np.isclose(events * own["exposure"], exposure * own["events"], TIE, 0)


def _are_of_effects(details: Sequence[Details]) -> bool:
    return all({"standard_error", "treated", "controls"} <= own.keys() for own in details)


def _freedom(details: Details) -> float:
    return float(details.get("freedom", min(details["treated"], details["controls"]) - 1))


def _evidence(tree: Tree, details: Details) -> Floats:
    """Return the events and the exposure that would be as telling, if events were independent."""
    totals = np.array([details["events"], details["exposure"]])
    return np.asarray(details.get("evidence", totals / tree.schema.census.row_weight))
