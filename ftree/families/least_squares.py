"""Many small least-squares problems at once, from their sums of products."""

import numpy as np

from ftree.conventions import NEGLIGIBLE, Floats
from ftree.kernels.jit import F1, F2, Out, Strided, kernel

_TILE = 64  # problems solved side by side, so that they stay in the cache and share instructions


def squared_errors(sums: Floats, size: int) -> Floats:
    """Return the squared error left in the last of `size` terms, by a line in the others.

    `sums[..., product]` lists the upper triangle of each matrix of cross products, row by row.
    """
    problems = np.asarray(sums, np.float64).reshape(-1, sums.shape[-1], order="F")
    errors = np.empty(len(problems))
    _eliminate(problems, np.zeros((sums.shape[-1], _TILE)), np.zeros((size, _TILE)), errors)
    return np.maximum(errors, 0).reshape(sums.shape[:-1], order="F")


@kernel
def _eliminate(problems: Strided, tile: Out[F2], squares: Out[F2], errors: Out[F1]) -> None:
    """Eliminate each term in turn. One that the earlier ones explain is passed over."""
    size = len(squares)
    inverse, factor = np.zeros(tile.shape[1]), np.zeros(tile.shape[1])
    for start in range(0, len(problems), tile.shape[1]):
        count = min(tile.shape[1], len(problems) - start)
        for product in range(len(tile)):
            for at in range(count):
                tile[product, at] = problems[start + at, product]
        for i in range(size):
            for at in range(count):
                squares[i, at] = tile[i * size - i * (i - 1) // 2, at]
        pivot = 0
        for i in range(size - 1):
            for at in range(count):
                adds = tile[pivot, at] > NEGLIGIBLE * squares[i, at]
                inverse[at] = 1 / tile[pivot, at] if adds else 0.0
            product = pivot + size - i
            for j in range(1, size - i):
                for at in range(count):
                    factor[at] = tile[pivot + j, at] * inverse[at]
                for k in range(j, size - i):
                    later, row = tile[product], tile[pivot + k]
                    for at in range(count):
                        later[at] -= factor[at] * row[at]
                    product += 1
            pivot += size - i
        for at in range(count):
            errors[start + at] = tile[pivot, at]
