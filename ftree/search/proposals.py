"""Between the engine's tests, which count keys, and questions in the table's own values."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints
from ftree.data.notices import listing
from ftree.engine import branches
from ftree.engine.branches import (
    BRANCHES,
    CUT,
    KIND,
    MISSING,
    MULTIWAY,
    NO_POOL,
    NOTHING,
    NOWHERE,
    SUBSET,
    THRESHOLD,
    make_tests,
)
from ftree.engine.ragged import starts_of
from ftree.engine.sorting import midpoints
from ftree.search.frontier import Frontier
from ftree.search.tallies import Tally, branch_for_each
from ftree.tree import Feature, Grouping, Groups, Label, Question
from ftree.tree.nodes import trusted_grouping
from ftree.tree.questions import question_at
from ftree.tree.routes import check_groups


class Proposals(NamedTuple):
    """Some entries' tests. Where a user gave the threshold or the groups, `own` holds that."""

    frontier: Frontier
    column: Ints
    spans: Ints
    tests: Ints
    pool: Ints
    own: NDArray[np.object_] | None

    def feature(self, entry: int) -> Feature:
        return self.frontier.growth.table.schema.features[int(self.column[entry])]

    def neighbours(self) -> Floats:
        """Return the values below and above each threshold. For "is missing" both are infinite."""
        frontier, values = self.frontier, np.empty((2, len(self.spans)))
        keys, rows, x = frontier.columns.keys, frontier.members.rows, frontier.growth.table.x
        branches.find_neighbours(keys, self.spans, self.tests, rows, x, self.column, values)
        return values

    def thresholds(self) -> Floats:
        """Return each threshold, on the scale of the table's `x`; NaN for any other test."""
        low, high = self.neighbours()
        found = np.where(self.tests[:, KIND] == THRESHOLD, midpoints(low, high), np.nan)
        for entry, own in self._own().items():
            found[entry] = own if isinstance(own, float) else np.nan
        return found

    def levels_present(self, entries: Ints) -> list[list[int]]:
        """Return the positions of the levels that each entry has rows of, rising."""
        frontier = self.frontier
        slots, starts = branches.first_slots(frontier.columns.keys, self.spans[entries])
        columns = self.column[entries].repeat(np.diff(starts))
        codes = (
            frontier.growth.table.x[frontier.members.rows[slots], columns].astype(np.int64).tolist()
        )
        return [codes[start:stop] for start, stop in pairwise(starts.tolist())]

    def multiway_levels(self) -> dict[int, list[int]]:
        """Return, by entry, the level of each branch of the multiway tests."""
        (entries,) = (self.tests[:, KIND] == MULTIWAY).nonzero()
        return (
            dict(zip(entries.tolist(), self.levels_present(entries), strict=True))
            if len(entries)
            else {}
        )

    def set_questions(self) -> dict[int, Question]:
        """Return, by entry, the questions that need no midpoint: subsets, and users' own."""
        found: dict[int, Question] = {}
        (entries,) = (self.tests[:, KIND] == SUBSET).nonzero()
        for entry, present in zip(
            entries.tolist(), self.levels_present(entries) if len(entries) else (), strict=True
        ):
            feature, first = self.feature(entry), self.tests[entry, CUT]
            # One list more than there are branches, for the levels whose branch is NOWHERE (-1).
            groups: list[list[Label]] = [[] for _ in range(self.tests[entry, BRANCHES] + 1)]
            for code, branch in zip(
                present, self.pool[first : first + len(present)].tolist(), strict=True
            ):
                groups[branch].append(feature.levels[code])
            found[entry] = trusted_grouping(feature.name, tuple(map(tuple, groups[:-1])))
        for entry, own in self._own().items():
            feature = self.feature(entry)
            found[entry] = (
                question_at(feature, own) if isinstance(own, float) else Grouping(feature.name, own)
            )
        return found

    def questions(self) -> list[Question | None]:
        """Return what each entry asks. A multiway split lists the levels that have rows."""
        found: dict[int, Question] = {}
        low, high = self.neighbours()
        cuts = midpoints(low, high)
        for entry in np.flatnonzero(self.tests[:, KIND] == THRESHOLD).tolist():
            found[entry] = question_at(self.feature(entry), cuts[entry], (low[entry], high[entry]))
        for entry, present in self.multiway_levels().items():
            feature = self.feature(entry)
            found[entry] = Grouping(feature.name, [(feature.levels[code],) for code in present])
        found |= self.set_questions()
        return [found.get(entry) for entry in range(len(self.tests))]

    def _own(self) -> dict[int, float | Groups]:
        return {} if self.own is None else {i: v for i, v in enumerate(self.own) if v is not None}


class Translation(NamedTuple):
    """Tests for a user's splits, what they add to the pool, and what to keep of each as its own."""

    tests: Ints
    pool: Ints
    own: list[float | Groups]


def cuts_to_tests(entries: Proposals, thresholds: Floats, min_weight: Floats) -> Translation:
    frontier, begin, known = entries.frontier, entries.spans[:, 0], entries.spans[:, 1]
    keys, rows, x = frontier.columns.keys, frontier.members.rows, frontier.growth.table.x
    low, high = begin.copy(), known.copy()
    while len(searching := np.flatnonzero(low < high)):  # bisect all the spans in step
        middle = (low[searching] + high[searching]) // 2
        left = x[rows[keys[middle] >> 1], entries.column[searching]] <= thresholds[searching]
        low[searching[left]], high[searching[~left]] = middle[left] + 1, middle[~left]
    divides = (begin < low) & (low < known)
    tests = make_tests(len(low), THRESHOLD * divides, low - begin, NOWHERE, 2 * divides)
    return Translation(
        _settled(entries, tests, entries.pool, min_weight), NO_POOL, thresholds.tolist()
    )


def groups_to_tests(
    entries: Proposals, groups: Sequence[Groups], min_weight: Floats
) -> Translation:
    tests, sides, own = np.zeros((len(groups), 4), np.int64), list[int](), list[float | Groups]()
    for entry, present in enumerate(entries.levels_present(np.arange(len(groups)))):
        feature = entries.feature(entry)
        home = _homes(feature, groups[entry], present)
        filled = {group: branch for branch, group in enumerate(sorted(set(home)))}
        if len(filled) > 1:
            tests[entry] = make_tests(
                1, SUBSET, len(entries.pool) + len(sides), NOWHERE, len(filled)
            )
            sides += map(filled.__getitem__, home)
        own.append(tuple(groups[entry][group] for group in filled))
    added = np.array(sides, np.int64)
    return Translation(
        _settled(entries, tests, np.append(entries.pool, added), min_weight), added, own
    )


def _homes(feature: Feature, groups: Groups, present: list[int]) -> list[int]:
    """Return the group of each level that is present."""
    if not feature.is_categorical:
        raise ValueError(f"{feature.name!r} has no levels to group; give with_groups None for it")
    check_groups(feature.name, groups)
    homes = {level: i for i, group in enumerate(groups) for level in group}
    if strange := [level for level in homes if level not in feature.codes]:
        raise ValueError(
            f"with_groups got {listing(strange)} for {feature.name!r}, whose levels are "
            f"{listing(feature.levels)}; name only those"
        )
    levels = [feature.levels[code] for code in present]
    if homeless := [level for level in levels if level not in homes]:
        raise ValueError(
            f"with_groups got no group for {listing(homeless)} of {feature.name!r}, which the "
            "node has rows of; put every such level in one"
        )
    return [homes[level] for level in levels]


def _settled(entries: Proposals, tests: Ints, pool: Ints, min_weight: Floats) -> Ints:
    """Place the missing rows where they need a side, and withdraw the tests that are too light."""
    (which,) = (tests[:, KIND] != NOTHING).nonzero()
    if not len(which):
        return tests
    frontier, spans, apart = entries.frontier, entries.spans[which], tests[which]
    has_missing = (spans[:, 1] < spans[:, 2]) & (frontier.growth.missing == "best_side")
    apart[:, MISSING] = np.where(has_missing, apart[:, BRANCHES], NOWHERE)
    apart[:, BRANCHES] += has_missing
    stats = frontier.statistics()
    sums = branches.branch_sums(frontier.columns.keys, spans, apart, pool, stats)
    batch = Tally(which, starts_of(apart[:, BRANCHES]), has_missing, sums)
    branching = branch_for_each(batch, stats, min_weight[which])
    tests[which, MISSING], tests[which, BRANCHES] = branching.missing, branching.branches
    tests[which, KIND] *= branching.branches > 0
    return tests
