"""Cost-complexity pruning (Breiman et al., 1984)."""

import heapq
from typing import NamedTuple

import attrs
import numpy as np

from ftree.conventions import NEGLIGIBLE, TIE, Floats, PrintsAsCode, Range
from ftree.objectives.recorded import known_risks
from ftree.prune.contract import Training
from ftree.tree import FlatTree, Tree, flatten
from ftree.tree.flat import cut_back


@attrs.frozen(repr=False)
class cost_complexity(PrintsAsCode):
    """Keep the smallest subtree that minimises risk + alpha * leaves (Breiman et al., 1984).

    Args:
        cp: The price of a leaf, as a share of the root's risk, as in rpart. So alpha is `cp` times
            the absolute value of that risk, or `cp` itself if the risk is 0.
    """

    cp: float = attrs.field(validator=Range(0))

    def __call__(self, tree: Tree, training: Training | None = None) -> Tree:
        risks = known_risks(tree)
        return cut_at_price(tree, risks, self.cp * unit_of_cp(risks))


@attrs.frozen
class PathStep:
    """One subtree on the cost-complexity path.

    Attributes:
        cp: `cost_complexity` gives this subtree from this value up to the next step's.
        leaves: Its number of leaves.
        risk: Its total loss on the training rows.
    """

    cp: float
    leaves: int
    risk: float


def cost_complexity_path(tree: Tree) -> tuple[PathStep, ...]:
    """Return the nested subtrees that pruning can give, from `cp` 0 up to the root alone.

    Args:
        tree: The `Tree` to be pruned.
    """
    return path_under(flatten(tree), known_risks(tree))


def unit_of_cp(risks: Floats) -> float:
    """Return the size of the root's risk, or 1 if that is 0, as it can be with negative losses."""
    return abs(float(risks[0])) or 1.0


def cut_at_price(tree: Tree, risks: Floats, alpha: float) -> Tree:
    return cut_back(tree, ~(breaking_points(flatten(tree), risks) > alpha * (1 + TIE)))


def path_under(flat: FlatTree, risks: Floats) -> tuple[PathStep, ...]:
    points = breaking_points(flat, risks)
    alphas = [0.0]
    for alpha in np.unique(points[points > 0]).tolist():
        if alpha > alphas[-1] * (1 + TIE):
            alphas.append(alpha)
    at = np.array(alphas)
    leaves = over_leaves(flat, points, at, np.ones(len(flat))).astype(int)
    totals = over_leaves(flat, points, at, risks)
    return tuple(map(PathStep, (at / unit_of_cp(risks)).tolist(), leaves.tolist(), totals.tolist()))


class _Cluster(NamedTuple):
    minus_alpha: float
    saved: float  # risk
    added: int  # leaves


def breaking_points(flat: FlatTree, risks: Floats) -> Floats:
    """Return the alpha from which each node is a leaf or gone, which for a leaf is 0."""
    risk = risks.tolist()
    points = [0.0] * len(flat)
    # A split stands or falls with those below it that earn more per leaf than it does alone.
    # Each heap holds such clusters, the best first.
    heaps: dict[int, list[_Cluster]] = {}
    families = flat.families()
    for node, children in families:
        heap: list[_Cluster] = []
        for child in range(children.start, children.stop):
            other = heaps.pop(child, [])
            if len(other) >= len(heap):
                heap, other = other, heap
            for cluster in other:
                heapq.heappush(heap, cluster)
        added = children.stop - children.start - 1
        saved = risk[node] - sum(risk[children])
        if abs(saved) <= NEGLIGIBLE * abs(risk[node]):
            saved = 0.0
        while heap and -heap[0].minus_alpha > saved / added:
            cluster = heapq.heappop(heap)
            saved, added = saved + cluster.saved, added + cluster.added
        points[node] = max(saved / added, 0)
        heaps[node] = heap
        if saved > 0:
            heapq.heappush(heap, _Cluster(-points[node], saved, added))
    parent = flat.parent.tolist()
    for node, _ in reversed(families):
        points[node] = min(points[node], points[parent[node]])
    return np.array(points)


def over_leaves(flat: FlatTree, points: Floats, alphas: Floats, amounts: Floats) -> Floats:
    """Add up `amounts[node]` over the leaves of the subtree for each of the rising `alphas`."""
    since = (alphas * (1 + TIE)).searchsorted(points)
    until = since[flat.parent]
    until[0] = len(alphas)
    size = len(alphas) + 1
    amounts = np.where(since < until, amounts, 0)
    sums = (np.bincount(since, amounts, size) - np.bincount(until, amounts, size)).cumsum()[:-1]
    return sums.clip(0) if (amounts >= 0).all() else sums  # rounding must not take it below 0
