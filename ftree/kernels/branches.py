"""What a proposed split does to a span: the branch of each cell, and the sums in each branch.

A *test* is a row `(KIND, CUT, MISSING, BRANCHES)`, which counts the values present at its node. A
THRESHOLD sends the first CUT of them down branch 0. MULTIWAY gives each its own branch. A SUBSET
finds the branch of the i-th in `pool[CUT + i]`. MISSING is the branch of the missing values, or
NOWHERE.
"""

import numpy as np

from ftree import threads
from ftree.arrays import ranges, starts_of, sums_by
from ftree.conventions import Floats, Ints
from ftree.kernels.cells import (
    Cells,
    add_cells,
    after_values,
    next_value,
    rank_of,
    value_of,
    values_between,
)
from ftree.kernels.jit import (
    F1,
    F2,
    I1,
    I2,
    U1,
    Codes,
    Out,
    Small1,
    Strided,
    allocates_nothing,
    helper,
    kernel,
)
from ftree.kernels.members import Members
from ftree.kernels.ranking import Ranks

KIND, CUT, MISSING, BRANCHES = range(4)
NOTHING, THRESHOLD, MULTIWAY, SUBSET = range(4)
NOWHERE = -1
NO_POOL = np.empty(0, np.int64)


def make_tests(
    count: int, kind: int | Ints, cut: int | Ints, missing: int | Ints, branches: int | Ints
) -> Ints:
    tests = np.empty((count, 4), np.int64)
    tests[:, KIND], tests[:, CUT] = kind, cut
    tests[:, MISSING], tests[:, BRANCHES] = missing, branches
    return tests


def work_of(keys: U1, spans: Ints) -> int | Ints:
    """Return the work of a pass over the spans, in the form that `threads.run` takes."""
    return len(keys) if len(keys) <= threads.PIECE else spans[:, 2] - spans[:, 0]


def assign(cells: Cells, node: Ints, tests: Ints, pool: Ints, members: Members) -> Small1:
    """Return each slot's branch under tests at different nodes; NOWHERE if none places it."""
    slots = len(members.rows)
    branch = np.empty(slots, np.int32)
    branch.fill(NOWHERE)
    cells_are_slots = cells.rows is members.rows
    given = cells.keys, cells.spans, cells.column, cells.rows, cells.counted, cells.ranks
    asked = node, tests, pool, members.rows, members.starts, cells_are_slots
    work = slots if slots <= threads.PIECE else members.sizes[node]

    def assign_some(start: int, stop: int) -> None:
        _assign(start, stop, *given, *asked, np.empty(len(cells.ranks.values), np.int32), branch)

    threads.run(assign_some, len(node), work)
    return branch


def branches_of_cells(cells: Cells, tests: Ints, pool: Ints) -> Ints:
    """Return the branch of each cell of each span in turn."""
    branch = np.empty((cells.spans[:, 2] - cells.spans[:, 0]).sum(), np.int64)
    _branches_of_cells(cells.keys, cells.spans, tests, pool, branch)
    return branch


def branch_sums(cells: Cells, tests: Ints, pool: Ints) -> Floats:
    """Return a row for each branch of each test in turn: its summed vectors, then its weight."""
    (keys, spans) = cells[:2]
    stats = cells.stats
    starts = starts_of(tests[:, BRANCHES])
    sums = np.zeros((starts[-1], stats.width + 1))
    given = keys, spans, tests, pool, stats.weight, stats.labels, stats.amounts, starts
    threads.run(_branch_sums, len(spans), work_of(keys, spans), *given, sums)
    if stats.factors is not None:
        sums[:, :-1] *= stats.factors
    return sums


def count_values(cells: Cells) -> Ints:
    """Count the distinct known values of each span."""
    (keys, spans) = cells[:2]
    values = np.empty(len(cells.spans), np.int64)
    threads.run(_count_values, len(spans), work_of(keys, spans), keys, spans, values)
    return values


def missing_weight(cells: Cells) -> Floats:
    _, known, end = cells.spans.T
    amounts = cells.stats.weight[cells.keys[ranges(known, end - known)] >> 1]
    return sums_by(np.arange(len(known)).repeat(end - known), amounts, len(known))


def values_present(cells: Cells) -> tuple[Floats, Ints]:
    """Return the distinct known values of each span in turn, and where each span's start."""
    begin, known, _ = cells.spans.T
    positions = ranges(begin, known - begin)
    starts = starts_of(known - begin)
    (firsts,) = (cells.keys[positions] & 1).nonzero()
    starts = firsts.searchsorted(starts)
    return cells.values_at(positions[firsts], cells.column.repeat(np.diff(starts))), starts


def neighbours(cells: Cells, tests: Ints) -> Floats:
    """Return `[2, test]`: the values on either side of each threshold, or else infinity."""
    values = np.empty((2, len(tests)))
    _neighbours(cells.keys, cells.spans, cells.column, tests, *cells.value_sources, values)
    return values


@kernel
@allocates_nothing
def _neighbours(
    keys: U1,
    spans: I2,
    column: I1,
    tests: I2,
    rows: U1,
    counted: U1,
    ranks: Ranks,
    x: Strided,
    added: Strided,
    values: Out[F2],
) -> None:
    for i in range(len(spans)):
        values[0, i] = values[1, i] = np.inf
        if tests[i, KIND] == THRESHOLD:
            after = after_values(keys, spans[i, 0], spans[i, 1], tests[i, CUT])
            for side in range(2 if after < spans[i, 1] else 0):
                cell = keys[after - 1 + side] >> 1
                values[side, i] = value_of(cell, column[i], rows, counted, ranks, x, added)


@helper
@allocates_nothing
def _run_of_one_branch(
    keys: U1, at: int, value: int, span: I1, test: I1, pool: I1
) -> tuple[int, int]:
    """Return the branch of the run of cells from `at` on, whose value is the `value`-th, and its
    end. A threshold has a run for each side, and any other test one for each value."""
    begin, known, end = span[0], span[1], span[2]
    if at >= known:
        return int(test[MISSING]), end
    if test[KIND] == THRESHOLD:
        return (0, after_values(keys, begin, known, test[CUT])) if at == begin else (1, known)
    branch = value if test[KIND] == MULTIWAY else int(pool[test[CUT] + value])
    return branch, next_value(keys, at + 1, known)


@kernel
@allocates_nothing
def _assign(
    start: int,
    stop: int,
    keys: U1,
    spans: I2,
    column: I1,
    cell_rows: U1,
    counted: U1,
    ranks: Ranks,
    node: I1,
    tests: I2,
    pool: I1,
    rows: U1,
    starts: I1,
    cells_are_slots: bool,
    branch_of_rank: Out[Small1],
    branch: Out[Small1],
) -> None:
    for i in range(start, stop):
        at = spans[i, 0]
        value = 0
        directly = cells_are_slots and keys[at] >> 1 < len(rows)
        place = 0 if directly else ranks.place[column[i]]
        while at < spans[i, 2]:
            own, end = _run_of_one_branch(keys, at, value, spans[i], tests[i], pool)
            for position in range(at, end):
                cell = keys[np.uint64(position)] >> 1
                if directly:
                    branch[cell] = own
                else:
                    branch_of_rank[rank_of(cell, place, cell_rows, counted, ranks)] = own
            at = end
            value = value + 1
        if not directly:
            for slot in range(starts[node[i]], starts[node[i] + 1]):
                rank = ranks.of[rows[np.uint64(slot)], np.uint64(place)]
                branch[np.uint64(slot)] = branch_of_rank[rank]


@kernel
@allocates_nothing
def _branches_of_cells(keys: U1, spans: I2, tests: I2, pool: I1, branch: Out[I1]) -> None:
    done = 0
    for i in range(len(spans)):
        at = spans[i, 0]
        value = 0
        while at < spans[i, 2]:
            own, end = _run_of_one_branch(keys, at, value, spans[i], tests[i], pool)
            for _ in range(at, end):
                branch[done] = own
                done += 1
            at = end
            value = value + 1


@kernel
@allocates_nothing
def _branch_sums(
    start: int,
    stop: int,
    keys: U1,
    spans: I2,
    tests: I2,
    pool: I1,
    weight: F1,
    labels: Codes,
    amounts: F2,
    starts: I1,
    sums: Out[F2],
) -> None:
    last = sums.shape[1] - 1
    for i in range(start, stop):
        at = spans[i, 0]
        value = 0
        while at < spans[i, 2]:
            branch, end = _run_of_one_branch(keys, at, value, spans[i], tests[i], pool)
            if branch != NOWHERE:
                own = sums[starts[i] + branch]
                own[last] += add_cells(keys, at, end, weight, labels, amounts, own)
            at = end
            value = value + 1


@kernel
@allocates_nothing
def _count_values(start: int, stop: int, keys: U1, spans: I2, values: Out[I1]) -> None:
    for i in range(start, stop):
        values[i] = values_between(keys, spans[i, 0], spans[i, 1])
