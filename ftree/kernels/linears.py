"""Sums of columns at many nodes: their values, and the spread of the columns that go into them."""

import numpy as np

from ftree import threads
from ftree.conventions import Floats, Ints
from ftree.kernels.jit import F1, F2, I1, U1, Out, Strided, allocates_nothing, kernel
from ftree.kernels.members import Members
from ftree.kernels.traversal import sum_of_terms


def values_by_slot(
    x: Floats, members: Members, node: Ints, place: Ints, terms: tuple[Ints, Ints, Floats]
) -> Floats:
    """Return `[slot, place]`, with the i-th sum of the `terms` at `place[i]` in the slots of
    `node[i]`. The rest is not set."""
    values = np.empty((place.max() + 1, len(members.rows)))
    given = x, members.rows, members.starts, node, place, *terms
    threads.run(_add_up, len(node), members.sizes[node], *given, values)
    return values.T


def deviations(x: Floats, members: Members, nodes: Ints, columns: Ints) -> Floats:
    """Return `[node, column]`: the weighted standard deviation of the finite values, or else 0."""
    found = np.zeros((len(nodes), len(columns)))
    work = members.sizes[nodes] * len(columns)
    threads.run(_deviations, len(nodes), work, x, *members, nodes, columns, found)
    return found


@kernel
@allocates_nothing
def _add_up(
    start: int,
    stop: int,
    x: Strided,
    rows: U1,
    starts: I1,
    node: I1,
    place: I1,
    first_term: I1,
    columns: I1,
    coefficients: F1,
    values: Out[F2],
) -> None:
    for i in range(start, stop):
        own = values[place[i]]
        begin, end = first_term[i], first_term[i + 1]
        for at in range(starts[node[i]], starts[node[i] + 1]):
            slot = np.uint64(at)
            own[slot] = sum_of_terms(columns, coefficients, begin, end, x, rows[slot])


@kernel
@allocates_nothing
def _deviations(
    start: int,
    stop: int,
    x: Strided,
    rows: U1,
    weight: F1,
    starts: I1,
    nodes: I1,
    columns: I1,
    found: Out[F2],
) -> None:
    for i in range(start, stop):
        for j in range(len(columns)):
            cells = x[:, columns[j]]
            origin = total = shift = square = 0.0
            for at in range(starts[nodes[i]], starts[nodes[i] + 1]):
                value, own = cells[rows[np.uint64(at)]], weight[np.uint64(at)]
                if np.isfinite(value):
                    if not total:  # from one of the values, a constant has no spread at all
                        origin = value
                    total += own
                    shift += own * (value - origin)
                    square += own * (value - origin) ** 2
            variance = square / total - (shift / total) ** 2 if total else 0.0
            if 0 < variance < np.inf:
                found[i, j] = np.sqrt(variance)
