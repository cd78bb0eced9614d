"""More rows for a committee to label than the table has."""

import math

import numpy as np

from ftree.auto.subjects import Evidence
from ftree.conventions import Floats
from ftree.data import Table

INVENTED_ROWS = 10_000
WIDE = 100
"""Beyond this many classes or columns, fewer rows are invented."""

_REAL_ROWS_SHRINK = 0.4  # as this power of a table's largeness


def thrift(width: int) -> float:
    """Return the share of the usual effort to spend, given so many classes or columns."""
    return math.sqrt(WIDE / max(WIDE, width))


def rows_to_label(table: Table, evidence: Evidence, rng: np.random.Generator) -> tuple[Floats, int]:
    """Return real rows and then invented ones, and the number of the first."""
    count = math.ceil(len(evidence) / evidence.largeness**_REAL_ROWS_SHRINK)
    real = table.x[evidence.draw(count, rng)]
    more = int(INVENTED_ROWS * thrift(table.class_offsets[-1]) * thrift(table.x.shape[1]))
    return np.asfortranarray(np.vstack([real, _invent_rows(table, real, more, rng)])), count


def _invent_rows(table: Table, real: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return rows near the real ones: half with every cell moved a little, half with a few far.

    A cell moves in rank, so that it keeps to the values that its column really has.
    """
    x = real[rng.integers(len(real), size=count)]
    slightly = np.arange(count) % 2 == 0
    for cells, column, feature in zip(x.T, real.T, table.schema.features, strict=True):
        moved = rng.random(count) < np.where(slightly, 0.1, 0.25)
        if feature.kind == "nominal":
            cells[moved] = rng.choice(column, moved.sum())
        elif len(known := np.sort(column[column == column])):
            rank = rng.uniform(known.searchsorted(cells), known.searchsorted(cells, "right"))
            far = (rng.uniform(0, len(known), count) - rank) * rng.random(count) * moved
            rank += np.where(slightly, rng.normal(0, 0.06 * len(known), count), far)
            rank = len(known) - np.abs(len(known) - np.abs(rank))  # rebound from both ends
            np.copyto(cells, known.take(rank.astype(int), mode="clip"), where=cells == cells)
    return x
