"""Bootstrap samples that depend on what the rows hold, and not on their order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints
from ftree.data.table import Table
from ftree.engine.draws import fingerprints

_ROWS_AT_ONCE = 4096


class Bootstrap:
    """Draws as many rows as a table has, or else whole groups, evenly. Each keeps its weight.

    `order` lists the rows in an order that their values alone decide.
    """

    def __init__(self, table: Table) -> None:
        self._table, self._keys = table, fingerprints([*table.x.T, *table.y.T])
        # Other columns only break ties, so that ignoring one is the same as dropping it.
        sides = [_as_numbers(side) for side in table.side.values() if side.ndim == 1]
        side_keys = fingerprints([np.zeros(len(table)), *sides])
        self.order = self._units = np.lexsort((table.weight, side_keys, self._keys))
        if table.groups is not None:
            self._group = table.group_numbers
            keys = np.zeros((2, self._group.max() + 1), np.int64)
            np.add.at(keys.T, self._group, np.column_stack([side_keys, self._keys]))
            self._units = np.lexsort((np.bincount(self._group, table.weight), *keys))

    def sample(self, rng: np.random.Generator) -> Floats:
        """Return each row's weight in a sample."""
        size = len(self._units)
        draws = np.empty(size)
        draws[self._units] = np.bincount((rng.random(size) * size).astype(np.int64), minlength=size)
        return (draws if self._table.groups is None else draws[self._group]) * self._table.weight

    def first_copies(self) -> Ints | None:
        """Return for each row the one that stands for all that equal it, if any rows repeat."""
        table, order = self._table, self.order
        (later,) = (np.diff(self._keys[order]) == 0).nonzero()
        for start in range(0, len(later), _ROWS_AT_ONCE):
            some = later[start : start + _ROWS_AT_ONCE]
            for cells in table.x, table.y:
                ours, theirs = cells[order[some]], cells[order[some + 1]]
                if ((ours != theirs) & ((ours == ours) | (theirs == theirs))).any():
                    return None  # two fingerprints agree by chance
        if not len(later):
            return None
        place = np.arange(len(order))
        place[later + 1] = 0
        first = np.empty(len(order), np.int64)
        first[order] = order[np.maximum.accumulate(place)]
        return first


def _as_numbers(side: NDArray[Any]) -> NDArray[Any]:
    if side.dtype.kind in "biuf":
        return side
    return np.unique([str(cell) for cell in side.tolist()], return_inverse=True)[1]
