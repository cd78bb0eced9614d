"""Rows whose values are bins: finding their nodes, and adding them up by node and bin."""

from typing import NamedTuple

import numpy as np

from ftree.conventions import Floats, Ints
from ftree.data import Members
from ftree.kernels.jit import F2, F3, I1, I2, U1, Codes, Out, Small1, allocates_nothing, kernel
from ftree.kernels.members import spread

COLUMN, ELDEST, LAST_LEFT, MISSING_BIN, MISSING_BRANCH, LOOKUP = range(6)
NONE = -1

_TOGETHER = 256  # rows


class Routes(NamedTuple):
    """The splits down to some `depth`, as a row of `tests` for each node, breadth first.

    A row goes on to the node ELDEST plus its branch. A threshold's branch is 0 up to the bin
    LAST_LEFT, except that MISSING_BIN takes MISSING_BRANCH. Other splits find a bin's branch at
    `branches[LOOKUP + bin]`. A leaf is its own ELDEST, and all bins are on its left.
    """

    tests: Ints
    branches: Ints
    depth: int


def leaves(first: int, count: int) -> Ints:
    """Return the tests of `count` new leaves, numbered from `first`."""
    tests = np.full((count, LOOKUP + 1), NONE)
    tests[:, COLUMN] = 0
    tests[:, ELDEST] = first + np.arange(count)
    tests[:, LAST_LEFT] = 2**16
    return tests


def members_at(nodes: Ints, routes: Routes, bins: Codes, weight: Floats) -> Members:
    """Return the rows that reach each of some nodes."""
    reached = np.zeros(len(bins), np.int32)
    _route(routes.tests, routes.branches, routes.depth, bins, reached)
    place = np.full(len(routes.tests), len(nodes), np.int32)  # all others go in one last heap
    place[nodes] = np.arange(len(nodes))
    members, _ = spread(Members.everyone(weight), place[reached], np.array([0, len(nodes) + 1]))
    starts = members.starts[:-1]
    return Members(members.rows[: starts[-1]], members.weight[: starts[-1]], starts)


def histograms(
    members: Members, bins: Codes, first_bins: Ints, place: Codes, amount: Floats, width: int
) -> Floats:
    """Return `[node, bin, statistic]`, given each slot's vector in sparse form."""
    sums = np.zeros((len(members.sizes), first_bins[-1], width))
    in_order = bins.take(members.rows, 0)  # at once, so that the cache misses overlap
    _add_up(members.starts, in_order, first_bins.astype(np.uint32), place, amount, sums)
    return sums


@kernel
@allocates_nothing
def _route(tests: I2, branches: I1, depth: int, bins: Codes, reached: Out[Small1]) -> None:
    """Many rows take each step together, so that none waits for its own last one."""
    for first in range(0, len(bins), _TOGETHER):
        nodes, rows = reached[first : first + _TOGETHER], bins[first:]
        for _ in range(depth):
            for row in range(len(nodes)):
                test = tests[np.uint64(nodes[row])]
                own = np.int64(rows[row, np.uint64(test[COLUMN])])
                if test[LOOKUP] != NONE:
                    branch = branches[test[LOOKUP] + own]
                elif own == test[MISSING_BIN]:
                    branch = test[MISSING_BRANCH]
                else:
                    branch = np.int64(own > test[LAST_LEFT])
                nodes[row] = test[ELDEST] + branch


@kernel
@allocates_nothing
def _add_up(
    starts: I1, bins: Codes, first_bins: U1, place: Codes, amount: F2, sums: Out[F3]
) -> None:
    for node in range(len(sums)):
        own = sums[node]
        for slot in range(starts[node], starts[node + 1]):
            row = bins[slot]
            for j in range(place.shape[1]):
                statistic, added = place[slot, j], amount[slot, j]
                for column in range(len(row)):
                    own[first_bins[column] + row[column], statistic] += added
