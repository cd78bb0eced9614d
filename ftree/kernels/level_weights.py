"""The weight in each level of a column at some of a tree's nodes, in one pass over the rows."""

import numpy as np

from ftree import threads
from ftree.conventions import Floats, Ints
from ftree.kernels.jit import F1, I1, Out, Strided, allocates_nothing, kernel
from ftree.kernels.members import SHARED
from ftree.kernels.traversal import ELDEST, WIDTH, Layout, branch_at

_ROWS_AT_ONCE = threads.PIECE // 8  # between two chances for Ctrl-C


def weigh_levels(
    layout: Layout, shares: Floats, x: Floats, weight: Floats, column: Ints, starts: Ints
) -> Floats:
    """Return the weights of the levels of `column[i]` at node i, from `starts[i]` to the next.

    A row is shared out by `shares[node]`, and one that would stop takes the first branch.
    """
    totals = np.zeros(starts[-1])
    nodes, amounts = np.empty(len(shares), np.int64), np.empty(len(shares))
    for top in range(0, len(x), _ROWS_AT_ONCE):
        rows = slice(top, top + _ROWS_AT_ONCE)
        given = layout, shares, x[rows], np.ascontiguousarray(weight[rows]), column, starts
        _weigh(*given, nodes, amounts, totals)
    return totals


@kernel
@allocates_nothing
def _weigh(
    layout: Layout,
    shares: F1,
    x: Strided,
    weight: F1,
    column: I1,
    starts: I1,
    nodes: Out[I1],
    amounts: Out[F1],
    totals: Out[F1],
) -> None:
    tests = layout.tests
    for row in range(len(x)):
        node, amount, waiting = 0, weight[row], 0
        while True:
            if starts[node] < starts[node + 1]:
                code = x[row, column[node]]
                if not np.isnan(code):
                    totals[starts[node] + int(code)] += amount
            if tests[node, WIDTH]:
                eldest = tests[node, ELDEST]
                branch = branch_at(layout, x, row, node)
                if branch != SHARED:
                    node = eldest + max(branch, 0)
                    continue
                for child in range(eldest, eldest + tests[node, WIDTH]):
                    nodes[waiting], amounts[waiting] = child, amount * shares[child]
                    waiting += shares[child] > 0
            if not waiting:
                break
            waiting -= 1
            node, amount = nodes[waiting], amounts[waiting]
