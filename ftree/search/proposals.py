"""The search's tests, which count values, read as questions in the table's own values."""

from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ftree.arrays import midpoints
from ftree.conventions import Floats, Ints
from ftree.kernels import branches
from ftree.kernels.branches import BRANCHES, CUT, KIND, MULTIWAY, NOWHERE, SUBSET, THRESHOLD
from ftree.kernels.cells import Cells
from ftree.search.growth import Growth
from ftree.tree import Cut, Feature, Grouping, Groups, Label, Question
from ftree.tree.flat import linears_in
from ftree.tree.linear import Linear, Terms, feature_of
from ftree.tree.nodes import trusted_grouping
from ftree.tree.questions import question_at

OwnSplit: TypeAlias = float | Groups
"""A threshold or groups that a user gave, which the tree keeps as they are."""


class Proposals(NamedTuple):
    """Some entries' tests. `own` holds an `OwnSplit` or None for each, if any has one. Those that
    have `terms` are sums."""

    growth: Growth
    cells: Cells
    tests: Ints
    pool: Ints
    own: NDArray[np.object_] | None
    terms: Terms | None

    def feature(self, entry: int) -> Feature:
        schema = self.growth.table.schema
        if linear := self._linear(entry):
            return feature_of(linear, schema)
        return schema.features[int(self.cells.column[entry])]

    def levels_present(self, entries: Ints) -> dict[int, list[int]]:
        """Return, by entry, the positions of the levels that it has rows of, rising."""
        if not len(entries):
            return {}
        values, starts = branches.values_present(self.cells.take(entries))
        codes = values.astype(np.int64).tolist()
        each = zip(entries.tolist(), pairwise(starts.tolist()), strict=True)
        return {entry: codes[start:stop] for entry, (start, stop) in each}

    def neighbours(self) -> Floats:
        """Return the values below and above each threshold. For "is missing" both are infinite."""
        values = branches.neighbours(self.cells, self.tests)
        bins = self.growth.bins
        return bins.across_edges(self.cells.column, values) if bins else values

    def thresholds(self) -> Floats:
        """Return each threshold, on the scale of the table's `x`; NaN for any other test."""
        low, high = self.neighbours()
        found = np.where(self.tests[:, KIND] == THRESHOLD, midpoints(low, high), np.nan)
        for entry, own in self._own_splits().items():
            found[entry] = own if isinstance(own, float) else np.nan
        return found

    def multiway_levels(self) -> dict[int, list[int]]:
        """Return, by entry, the level of each branch of the multiway tests."""
        return self.levels_present(self._of_kind(MULTIWAY))

    def settled_questions(self) -> dict[int, Question]:
        """Return, by entry, the questions that are final as they are: subsets, and users' own."""
        subsets = self.levels_present(self._of_kind(SUBSET))
        found = {entry: self._subset(entry, present) for entry, present in subsets.items()}
        for entry, own in self._own_splits().items():
            if isinstance(own, float):
                found[entry] = self._cut(entry, own)
            else:
                found[entry] = Grouping(self.feature(entry).name, own)
        return found

    def questions(self) -> list[Question | None]:
        """Return what each entry asks. A multiway split lists the levels that have rows."""
        found: dict[int, Question] = {}
        low, high = self.neighbours()
        cuts = midpoints(low, high)
        for entry in self._of_kind(THRESHOLD).tolist():
            found[entry] = self._cut(entry, cuts[entry], (low[entry], high[entry]))
        for entry, present in self.multiway_levels().items():
            feature = self.feature(entry)
            found[entry] = Grouping(feature.name, [(feature.levels[code],) for code in present])
        found |= self.settled_questions()
        return [found.get(entry) for entry in range(len(self.tests))]

    def _linear(self, entry: int) -> Linear | None:
        if self.terms is None:
            return None
        return linears_in(self.terms.take(np.array([entry])), self.growth.table.schema).get(0)

    def _cut(self, entry: int, at: float, gap: tuple[float, float] | None = None) -> Question:
        if linear := self._linear(entry):
            return Cut(linear, at, neighbours=gap)
        return question_at(self.feature(entry), at, gap)

    def _of_kind(self, kind: int) -> Ints:
        found: Ints = (self.tests[:, KIND] == kind).nonzero()[0]
        return found

    def _subset(self, entry: int, present: list[int]) -> Question:
        feature = self.feature(entry)
        first = self.tests[entry, CUT]
        branch_of_each = self.pool[first : first + len(present)].tolist()
        groups: list[list[Label]] = [[] for _ in range(self.tests[entry, BRANCHES])]
        for code, branch in zip(present, branch_of_each, strict=True):
            if branch != NOWHERE:
                groups[branch].append(feature.levels[code])
        return trusted_grouping(feature.name, tuple(map(tuple, groups)))

    def _own_splits(self) -> dict[int, OwnSplit]:
        if self.own is None:
            return {}
        return {entry: own for entry, own in enumerate(self.own) if own is not None}
