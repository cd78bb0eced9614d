"""A user's own thresholds and groups, as the search's tests."""

from collections.abc import Iterable, Sequence, Set
from typing import Any, TypeGuard

import numpy as np

from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints
from ftree.data.notices import listing
from ftree.kernels import branches
from ftree.kernels.branches import (
    BRANCHES,
    KIND,
    MISSING,
    NOTHING,
    NOWHERE,
    SUBSET,
    THRESHOLD,
    make_tests,
)
from ftree.kernels.cells import Cells
from ftree.search.entries import Entries
from ftree.search.tallies import Tally, branch_for_each
from ftree.tree import Feature, Groups, Label
from ftree.tree.routes import check_groups
from ftree.tree.schema import plain


def propose_cuts(entries: Entries, which: Ints, thresholds: Floats) -> Entries:
    some = entries.take(which)
    cells = some.cells(some.frontier.growth.source)
    if bins := some.frontier.growth.bins:
        thresholds = bins.nearest_edges(cells.column, thresholds)
    begin, known, _ = cells.spans.T
    first_above, thresholds = _past_ties(cells, _first_keys_above(cells, thresholds), thresholds)
    divides = (begin < first_above) & (first_above < known)
    up_to_cut = np.column_stack([begin, first_above, first_above])
    tests = make_tests(
        len(thresholds),
        kind=np.where(divides, THRESHOLD, NOTHING),
        cut=branches.count_values(cells._replace(spans=up_to_cut)),
        missing=NOWHERE,
        branches=np.where(divides, 2, 0),
    )
    _settle(tests, some, cells, some.pool)
    return entries.propose(which, tests, own=np.fromiter(thresholds.tolist(), object))


def _first_keys_above(cells: Cells, thresholds: Floats) -> Ints:
    """Bisect all the spans in step, for the first key whose value exceeds each threshold."""
    low, high, _ = cells.spans.T.copy()
    while len(searching := np.flatnonzero(low < high)):
        middle = (low[searching] + high[searching]) // 2
        goes_left = cells.values_at(middle, cells.column[searching]) <= thresholds[searching]
        low[searching[goes_left]] = middle[goes_left] + 1
        high[searching[~goes_left]] = middle[~goes_left]
    return np.asarray(low)


def _past_ties(cells: Cells, first_above: Ints, thresholds: Floats) -> tuple[Ints, Floats]:
    """Raise each cut that lies among sums that differ only by rounding, so that all go left."""
    known = cells.spans[:, 1]
    (some,) = (first_above < known).nonzero()
    among = some[cells.keys[first_above[some]] & 1 == 0]
    if not len(among):
        return first_above, thresholds
    new_values = np.append(np.flatnonzero(cells.keys & 1), len(cells.keys))
    after = np.minimum(new_values[new_values.searchsorted(first_above[among])], known[among])
    first_above, thresholds = first_above.copy(), thresholds.copy()
    first_above[among] = after
    thresholds[among] = cells.values_at(after - 1, cells.column[among])
    return first_above, thresholds


def propose_groups(entries: Entries, which: Ints, given: Sequence[object]) -> Entries:
    some = entries.take(which)
    cells = some.cells(some.frontier.growth.source)
    proposals = some.proposals_in(cells)
    tests = make_tests(len(given), kind=NOTHING, cut=0, missing=NOWHERE, branches=0)
    added_branches: list[int] = []
    own: list[Groups] = []
    bins = some.frontier.growth.bins
    for entry, present in proposals.levels_present(np.arange(len(given))).items():
        feature = proposals.feature(entry)
        groups = _as_tuples(given[entry])
        if bins and feature.levels and not bins.exact[cells.column[entry]]:
            raise ValueError(f"{feature.name!r} has more levels to group than bins; raise bins=")
        homes = _homes(feature, groups, present)
        branch_of = {group: branch for branch, group in enumerate(sorted(set(homes)))}
        own.append(tuple(groups[group] for group in branch_of))
        if len(branch_of) > 1:
            place = len(entries.pool) + len(added_branches)
            tests[entry] = make_tests(1, SUBSET, place, NOWHERE, branches=len(branch_of))
            added_branches += [branch_of[group] for group in homes]
    added = np.array(added_branches, np.int64)
    _settle(tests, some, cells, np.append(entries.pool, added))
    return entries.propose(which, tests, pool=added, own=np.fromiter(own, object))


def _as_tuples(groups: object) -> Any:
    """Return groups as tuples. Anything else stays as it is, for `check_groups` to name."""
    if not _is_collection(groups):
        return groups
    return tuple(_as_tuple(group) if _is_collection(group) else group for group in groups)


def _is_collection(value: object) -> TypeGuard[Iterable[Any]]:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _as_tuple(levels: Iterable[Label]) -> Any:
    return plain(sorted(levels) if isinstance(levels, Set) else list(levels))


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


def _settle(tests: Ints, entries: Entries, cells: Cells, pool: Ints) -> None:
    """Place the missing rows where they need a side, and withdraw the tests that are too light."""
    (which,) = (tests[:, KIND] != NOTHING).nonzero()
    if not len(which):
        return
    cells = cells.take(which)
    has_missing = cells.lacking & (entries.frontier.growth.missing == "best_side")

    # Add up the missing rows in a last branch of their own, to see which other they are most like.
    apart = tests[which]
    apart[:, MISSING] = np.where(has_missing, apart[:, BRANCHES], NOWHERE)
    apart[:, BRANCHES] += has_missing
    sums = branches.branch_sums(cells, apart, pool)
    tally = Tally(which, cells, starts_of(apart[:, BRANCHES]), has_missing, sums)

    branching = branch_for_each(tally, entries.min_weight[which])
    tests[which, MISSING] = branching.missing
    tests[which, BRANCHES] = branching.branches
    tests[which[branching.branches == 0], KIND] = NOTHING
