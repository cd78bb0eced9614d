"""Rows walking down a tree that has been laid out as arrays.

Nodes are numbered breadth first, so siblings are adjacent. Row i of `tests` describes node i, and
surrogate tests follow the nodes. A test with a threshold sends a row to branch BELOW or ABOVE. One
without (NaN) finds its level among `levels[FROM:TO]`, which are sorted pairs of level and branch.
A test whose COLUMN is SUM cuts the sum of the terms FROM:TO of `columns` and `coefficients`.
A row that a test cannot place tries the test NEXT, if any, and then the node's OTHERWISE.
"""

from typing import Any, NamedTuple

import numpy as np

from ftree import threads
from ftree.arrays import ranges, starts_of
from ftree.conventions import Floats, Ints, read_only
from ftree.kernels.jit import (
    F1,
    F2,
    I1,
    I2,
    U1,
    Out,
    Small1,
    Strided,
    allocates_nothing,
    helper,
    kernel,
)
from ftree.kernels.members import SHARED, Members, spread

COLUMN, ELDEST, WIDTH, OTHERWISE, NEXT, BELOW, ABOVE, FROM, TO = range(9)
STOP = -2
"""In place of a branch: the row goes no further."""
SUM = -1

_TOGETHER = 128  # rows
_STEPS = 4  # taken before the rows that have arrived are set aside


class Layout(NamedTuple):
    tests: I2
    thresholds: F1
    levels: I2
    columns: I1
    coefficients: F1


class Track(NamedTuple):
    """What most steps need to know, packed to fit the cache. A leaf leads to itself.

    The `limit` is NaN where the layout must be asked.
    """

    column: U1
    limit: Floats
    eldest: U1
    otherwise: Small1


NO_LAYOUT = Layout(
    tests=read_only(np.empty((0, TO + 1), np.int64)),
    thresholds=read_only(np.empty(0)),
    levels=read_only(np.empty((0, 2), np.int64)),
    columns=read_only(np.empty(0, np.int64)),
    coefficients=read_only(np.empty(0)),
)
"""Does for a tree that only cuts columns, with no surrogates. Its track says everything."""


def last_nodes(layout: Layout, track: Track, x: Floats) -> Ints:
    """Return the node where each row ends, stops or is to be shared."""
    nodes = np.zeros(len(x), np.int64)
    if track.eldest[0]:  # or the root is a leaf
        threads.run(_last_nodes, len(x), 8 * len(x), *layout, *track, x, nodes)
    return nodes


@kernel
def add_estimates(nodes: I1, amounts: F2, divisors: F1, total: Out[F2]) -> None:
    """Add to each row's total the amounts of its node, over its divisor if there are any."""
    for row, node in enumerate(nodes):
        divisor = divisors[np.uint64(node)] if len(divisors) else 1.0
        for j in range(amounts.shape[1]):
            total[row, j] += amounts[np.uint64(node), j] / divisor


def blend(
    layout: Layout, x: Floats, rows: Ints, nodes: Ints, shares: Floats, answers: Floats
) -> Floats:
    """Take rows on from their nodes, and add up `answers[node]` over where their shares end."""
    blended = np.zeros((len(rows), answers.shape[1]))
    given = layout, x, rows, nodes, shares, answers
    threads.run(_blend, len(rows), len(rows) * min(len(shares), 1000), *given, blended)
    return blended


def branches_of(layout: Layout, x: Floats, members: Members, nodes: Ints) -> Small1:
    """Return each slot's branch at its node, or SHARED. A row that would stop takes the first."""
    branch = np.empty(len(members.rows), np.int32)
    given = layout, x, members.rows, members.starts, nodes
    threads.run(_follow, len(nodes), members.sizes, *given, branch)
    return branch


def values_at(layout: Layout, x: Floats, rows: U1, nodes: Ints) -> Floats:
    """Return what the split `nodes[i]` reads of the row `rows[i]`."""
    if not len(layout.columns):
        return np.asarray(x[rows, layout.tests[nodes, COLUMN]])
    values = np.empty(len(rows))
    threads.run(_read, len(rows), len(rows), layout, x, rows, nodes, values)
    return values


def step_down(
    layout: Layout,
    x: Floats,
    members: Members,
    nodes: Ints,
    widths: Ints,
    shares: Floats | None = None,
) -> tuple[Ints, Members]:
    """Return the children of `nodes`, and the rows at them. A node given width 0 has none.

    A row is shared out by `shares[node]`, by default as the other rows at the split divide.
    """
    children = ranges(layout.tests[nodes, ELDEST], widths)
    if len(children):
        branch = branches_of(layout, x, members, nodes)
        given = None if shares is None else shares[children]
        members, _ = spread(members, branch, starts_of(widths), given)
    return children, members


@helper
@allocates_nothing
def sum_of_terms(
    columns: I1, coefficients: F1, begin: int, end: int, x: Strided, row: int
) -> float:
    """Add up a row's terms `begin:end`. Whatever kernel needs a `Linear`'s value calls this.

    Without fastmath the compiler neither reorders the sum nor fuses a product into it.
    """
    total = 0.0
    for term in range(np.uint64(begin), np.uint64(end)):
        total += coefficients[term] * x[row, np.uint64(columns[term])]
    return total


@helper
@allocates_nothing
def value_at(layout: Layout, x: Strided, row: int, test: Any) -> float:
    """Return what a test reads of a row."""
    column = layout.tests[test, COLUMN]
    if column > SUM:
        return float(x[row, column])
    begin, end = layout.tests[test, FROM], layout.tests[test, TO]
    return sum_of_terms(layout.columns, layout.coefficients, begin, end, x, row)


@helper
@allocates_nothing
def branch_at(layout: Layout, x: Strided, row: int, node: Any) -> int:
    tests, thresholds, levels = layout.tests, layout.thresholds, layout.levels
    test = node
    while test >= 0:
        value = value_at(layout, x, row, test)
        if not np.isnan(value):
            if not np.isnan(thresholds[test]):  # with no jump to mispredict
                return int(tests[test, BELOW + (value > thresholds[test])])
            low, high = tests[test, FROM], tests[test, TO]
            while low < high:
                middle = (low + high) >> 1
                level, branch = levels[np.uint64(middle), 0], levels[np.uint64(middle), 1]
                if level == value:
                    return int(branch)
                if level < value:
                    low = middle + 1
                else:
                    high = middle
        test = tests[test, NEXT]
    return int(tests[node, OTHERWISE])


@kernel
def _last_nodes(
    start: int,
    stop: int,
    tests: I2,
    thresholds: F1,
    levels: I2,
    columns: I1,
    coefficients: F1,
    column: U1,
    limit: F1,
    eldest: U1,
    otherwise: Small1,
    x: Strided,
    nodes: Out[I1],
) -> float:
    layout = Layout(tests, thresholds, levels, columns, coefficients)  # quicker to pass apart
    # Many rows take one step each in turn, so that none waits for its own memory reads.
    rows, at = np.empty(_TOGETHER, np.uint32), np.empty(_TOGETHER, np.uint32)
    # Reading short rows through first, in order, lets the processor fetch them ahead of need.
    # The sum is returned only so that the compiler keeps those reads.
    fetched = 0.0
    width = x.shape[1] if x.strides[1] == 8 and x.shape[1] <= 64 else 0
    for first in range(start, stop, _TOGETHER):
        ours = x[first : min(first + _TOGETHER, stop)]
        ends = nodes[first:]
        count = len(ours)
        for i in range(count):
            rows[i], at[i] = i, ends[i]
            for j in range(0, width, 8):
                fetched += ours[i, j]
        while count:
            for _ in range(_STEPS):
                for i in range(count):
                    node = at[i]
                    value = ours[rows[i], column[node]]
                    threshold = limit[node]
                    if not (np.isnan(value) | np.isnan(threshold)):
                        at[i] = eldest[node] + (value > threshold)
                    elif eldest[node] != node:
                        branch = int(otherwise[node])
                        row = rows[i]
                        if len(tests):
                            branch = branch_at(layout, ours, row, np.int64(node))
                        at[i] = node if branch < 0 else eldest[node] + branch
            walking = 0
            for i in range(count):
                row, node = rows[i], at[i]
                moving = (eldest[node] != node) & (ends[row] != node)
                rows[walking] = row
                at[walking] = node
                ends[row] = node
                walking += moving
            count = walking
    return fetched


@kernel
def _blend(
    start: int,
    stop: int,
    layout: Layout,
    x: Strided,
    rows: I1,
    nodes: I1,
    shares: F1,
    answers: F2,
    blended: Out[F2],
) -> None:
    pending = np.empty(len(shares), np.int64)
    amounts = np.empty(len(shares), np.float64)
    for i in range(start, stop):
        pending[0] = nodes[i]
        amounts[0] = 1.0
        count = 1
        while count:
            count -= 1
            node, amount = pending[count], amounts[count]
            eldest, width = layout.tests[node, ELDEST], layout.tests[node, WIDTH]
            branch = branch_at(layout, x, rows[i], node) if width else STOP
            if branch == STOP:
                for j in range(answers.shape[1]):
                    blended[i, j] += amount * answers[node, j]
            elif branch == SHARED:
                for child in range(eldest + width - 1, eldest - 1, -1):
                    pending[count], amounts[count] = child, amount * shares[child]
                    count += shares[child] > 0
            else:
                pending[count] = eldest + branch
                count += 1


@kernel
def _follow(
    start: int,
    stop: int,
    layout: Layout,
    x: Strided,
    rows: U1,
    starts: I1,
    nodes: I1,
    branch: Out[Small1],
) -> None:
    for i in range(start, stop):
        if layout.tests[nodes[i], WIDTH]:
            for slot in range(starts[i], starts[i + 1]):
                found = branch_at(layout, x, rows[slot], nodes[i])
                branch[slot] = 0 if found == STOP else found


@kernel
def _read(
    start: int, stop: int, layout: Layout, x: Strided, rows: U1, nodes: I1, values: Out[F1]
) -> None:
    for i in range(start, stop):
        values[i] = value_at(layout, x, rows[i], nodes[i])
