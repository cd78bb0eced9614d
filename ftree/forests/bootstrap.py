"""Bootstrap samples that depend on what the rows hold, and not on their order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats
from ftree.data.table import Table
from ftree.kernels.draws import fingerprints


class Bootstrap:
    """Draws as many rows as a table has, or else whole groups, evenly. Each keeps its weight.

    `order` lists the rows in an order that their values alone decide.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        prints = fingerprints([*table.x.T, *table.y.T])
        # Other columns only break ties, so that ignoring one is the same as dropping it.
        sides = [_as_numbers(side) for side in table.side.values() if side.ndim == 1]
        side_prints = fingerprints([np.zeros(len(table)), *sides])
        has_ties_to_break = sides or not table.weighs_evenly or table.counts is not None
        if has_ties_to_break:
            self.order = np.lexsort((table.weight, side_prints, prints))
        else:
            self.order = prints.argsort()
        self._units = self.order
        if table.groups is not None:
            self._group = table.group_numbers
            of_groups = np.zeros((2, self._group.max() + 1), np.int64)
            np.add.at(of_groups.T, self._group, np.column_stack([side_prints, prints]))
            self._units = np.lexsort((np.bincount(self._group, table.weight), *of_groups))

    def sample(self, rng: np.random.Generator) -> Floats:
        """Return each row's weight in a sample."""
        size = len(self._units)
        draws = np.empty(size)
        draws[self._units] = np.bincount((rng.random(size) * size).astype(np.int64), minlength=size)
        return (draws if self._table.groups is None else draws[self._group]) * self._table.weight


def _as_numbers(side: NDArray[Any]) -> NDArray[Any]:
    if side.dtype.kind in "biuf":
        return side
    return np.unique([str(cell) for cell in side.tolist()], return_inverse=True)[1]
