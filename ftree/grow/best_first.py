"""Growing best first, up to a number of leaves, while still taking a whole depth at a time.

Best-first growth always makes the waiting split that gains most. What is found deeper can only
push a split further back in that order. So one that is not reached among those known so far never
will be, and is not made; and one that is made and then overtaken is undone at the end.
"""

import heapq

import numpy as np

from ftree.conventions import Ints, Mask
from ftree.kernels.branches import KIND, MULTIWAY
from ftree.search.entries import Entries
from ftree.split import Candidates
from ftree.split.choice import scored
from ftree.tree import Tree, flatten
from ftree.tree.flat import cut_back


class LeafBudget:
    """The splits proposed so far, numbered breadth first. A gain is a score times its weight."""

    def __init__(self, leaves: int) -> None:
        self._spare = leaves - 1
        self._gain: list[float] = []
        self._added: list[int] = []  # leaves
        self._below: list[list[int]] = []
        self._made: list[Ints] = []  # at each depth

    def admit(self, chosen: Entries) -> Entries:
        """Return those of a depth's splits that may yet be among the best."""
        scored("max_leaves", Candidates(chosen))
        numbers = len(self._gain) + np.arange(len(chosen))
        if (above := chosen.frontier.above) is not None:
            parents = self._made[-1][above.split_of_child[chosen.node]]
            for parent, number in zip(parents.tolist(), numbers.tolist(), strict=True):
                self._below[parent].append(number)
        # Rounded, so that row order does not settle a tie.
        self._gain += [float(f"{gain:.10g}") for gain in (chosen.score * chosen.weight).tolist()]
        widths = np.where(chosen.tests[:, KIND] == MULTIWAY, chosen.levels, chosen.branches)
        self._added += (widths - 1).tolist()
        self._below += [[] for _ in numbers]
        admitted = self._reached()[numbers]
        self._made.append(numbers[admitted])
        return chosen.where(admitted)

    def settle(self, tree: Tree) -> Tree:
        """Undo the splits of the grown tree that were overtaken."""
        flat = flatten(tree)
        cut = np.zeros(len(flat), bool)
        cut[flat.width > 0] = ~self._reached()[np.concatenate(self._made)]
        return cut_back(tree, cut)

    def _reached(self) -> Mask:
        """Mark the splits that are made before the first that does not fit."""
        reached = np.zeros(len(self._gain), bool)
        spare = self._spare
        waiting = [(0.0, 0)] if self._gain else []
        while waiting:
            _, split = heapq.heappop(waiting)
            if (spare := spare - self._added[split]) < 0:
                break
            reached[split] = True
            for child in self._below[split]:
                heapq.heappush(waiting, (-self._gain[child], child))
        return reached
