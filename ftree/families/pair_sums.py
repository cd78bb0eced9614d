"""Sums over pairs of rows, in n log n."""

import numpy as np

from ftree.conventions import Floats, Ints
from ftree.kernels.jit import F2, I1, Out, kernel


def earlier_and_lower(rank: Ints, amounts: Floats) -> Floats:
    """Return for each row the sum of `amounts[row, :]` over the rows before it of lower rank."""
    sums = np.zeros(amounts.shape)
    partial = np.zeros((rank.max(initial=0) + 2, amounts.shape[1]))
    _sweep(np.ascontiguousarray(rank), np.ascontiguousarray(amounts), partial, sums)
    return sums


@kernel
def _sweep(rank: I1, amounts: F2, partial: Out[F2], sums: Out[F2]) -> None:
    """`partial` is a Fenwick tree over the ranks."""
    for row in range(len(rank)):
        at = rank[row]
        while at > 0:
            for j in range(amounts.shape[1]):
                sums[row, j] += partial[at, j]
            at -= at & -at
        at = rank[row] + 1
        while at < len(partial):
            for j in range(amounts.shape[1]):
                partial[at, j] += amounts[row, j]
            at += at & -at
