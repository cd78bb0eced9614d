"""Pruners that go by the training risk and gains alone."""

import attrs
import numpy as np

from ftree.conventions import NEGLIGIBLE, Floats, Ints, PrintsAsCode, Range, first_best
from ftree.criteria import xlogx
from ftree.objectives.recorded import counts_mistakes, known_risks
from ftree.prune.contract import Training
from ftree.tree import Tree, flatten
from ftree.tree.flat import cut_back

_ROW_SLACK = 0.001  # of a row, as in J48


@attrs.frozen(repr=False)
class collapse(PrintsAsCode):
    """Remove the subtrees that lower no training risk."""

    def __call__(self, tree: Tree, training: Training | None = None) -> Tree:
        flat, risks = flatten(tree), known_risks(tree)
        below = np.where(flat.width > 0, 0.0, risks)
        for nodes in reversed(list(flat.by_depth())):
            np.add.at(below, flat.parent[nodes], below[nodes].copy())
        in_rows = counts_mistakes(tree) and not tree.schema.costs
        slack = _ROW_SLACK if in_rows else NEGLIGIBLE * np.abs(risks)
        return cut_back(tree, below >= risks - slack)


@attrs.frozen(repr=False)
class merge_leaves(PrintsAsCode):
    """From the bottom up, undo each split whose children are all leaves and which gains little.

    Args:
        min_gain: The least gain that keeps a split. For labels it is information gain in bits, and
            otherwise the fall in mean loss, such as the variance.
    """

    min_gain: float = attrs.field(validator=Range(0))

    def __call__(self, tree: Tree, training: Training | None = None) -> Tree:
        flat, risks = flatten(tree), known_risks(tree)
        loss = risks
        if counts_mistakes(tree):
            nats = len(flat.answer.parts) * xlogx(flat.weight) - xlogx(flat.counts).sum(1)
            loss = nats / np.log(2)
        is_leaf = flat.width == 0
        for node, children in flat.families():
            saved = loss[node] - loss[children].sum()
            small = max(saved, 0) < self.min_gain * flat.weight[node] or not flat.weight[node]
            is_leaf[node] = small and is_leaf[children].all()
        return cut_back(tree, is_leaf)


@attrs.frozen(repr=False)
class to_size(PrintsAsCode):
    """Keep the subtree with the least training risk among those that are small enough.

    Args:
        leaves: The most leaves that it may have.
    """

    leaves: int = attrs.field(validator=Range(1, whole=True))

    def __call__(self, tree: Tree, training: Training | None = None) -> Tree:
        flat, risks = flatten(tree), known_risks(tree)
        if (flat.width == 0).sum() <= self.leaves:
            return tree
        # least[node][k] is the least risk of the node's subtree with exactly k leaves.
        least = [np.array([np.inf, risk]) for risk in risks]
        given: dict[int, Ints] = {}
        for node, children in flat.families():
            together = np.zeros(1)
            for child in range(children.start, children.stop):
                together, given[child] = _share_out(together, least[child], self.leaves)
            together[1] = risks[node]
            least[node] = together
        leaves = np.ones(len(least), np.int64)
        leaves[0] = first_best(-least[0])
        for node, children in reversed(flat.families()):
            if (left := leaves[node]) > 1:
                for child in reversed(range(children.start, children.stop)):
                    leaves[child] = given[child][left]
                    left -= leaves[child]
        return cut_back(tree, leaves == 1)


def _share_out(first: Floats, second: Floats, most: int) -> tuple[Floats, Ints]:
    """For each total of leaves, return the least `first[i] + second[j]`, and that j."""
    risk = np.full(min(len(first) + len(second) - 1, most + 1), np.inf)
    to_second = np.zeros(len(risk), np.int64)
    short, long = sorted([first, second], key=len)
    for i, own in enumerate(short[: len(risk)]):
        trial = own + long[: len(risk) - i]
        (j,) = (trial < risk[i : i + len(trial)]).nonzero()
        risk[i + j] = trial[j]
        to_second[i + j] = i if short is second else j
    return risk, to_second
