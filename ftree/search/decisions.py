"""The record of the splits made so far, from which the tree is assembled."""

from collections.abc import Iterator
from functools import cached_property

import attrs
import numpy as np

from ftree.conventions import Floats, Ints
from ftree.tree import Question
from ftree.tree.linear import Terms
from ftree.tree.routes import Surrogate


@attrs.frozen(eq=False, slots=False, kw_only=True)
class Decisions:
    """The splits made at one depth, in the table's own terms, and those made `above`.

    Split i is at `node[i]`, and has `widths[i]` children, from `children[node[i]]` onwards.
    It asks `questions[i]`, if there is one. A multiway split has `levels[i]` instead: the level of
    each child, as only levels that have rows get one. Any other cuts between `neighbours[:, i]`.
    `missing` is the branch that its missing rows took, or NOWHERE. It may have `surrogates`.
    `p_value` holds those that a stage gave the splits, if any did. A split that has `terms` cuts
    their sum, and its `column` is the first of them.
    """

    above: "Decisions | None"
    children: Ints
    node: Ints
    widths: Ints
    column: Ints
    neighbours: Floats
    questions: dict[int, Question]
    levels: dict[int, list[int]]
    missing: Ints
    surrogates: list[list[Surrogate]]
    p_value: Floats | None
    terms: Terms | None

    def upwards(self) -> Iterator["Decisions"]:
        decisions: Decisions | None = self
        while decisions is not None:
            yield decisions
            decisions = decisions.above

    @cached_property
    def split_of_child(self) -> Ints:
        return np.arange(len(self.node)).repeat(self.widths)

    @cached_property
    def parents(self) -> Ints:
        """Each child's parent, among the nodes of this depth."""
        return self.node[self.split_of_child]

    @cached_property
    def step_to_child(self) -> Ints:
        """Each child's position in the finished split, which has empty branches too."""
        eldest = self.children[self.node]
        steps = np.arange(self.children[-1]) - eldest[self.split_of_child]
        for split, levels in self.levels.items():
            steps[eldest[split] : eldest[split] + len(levels)] = levels
        return np.asarray(steps)
