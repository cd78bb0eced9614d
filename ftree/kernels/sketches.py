"""A summary of a column's values that is the same for any order and any division of the rows.

Values that agree in their leading bits share a *patch*. A sketch ignores the fewest trailing bits
that bring its patches down to a limit.

Part of a column never needs to drop more bits than the whole does, so merging the sketches of its
parts gives exactly the sketch of the whole.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ftree.conventions import Floats, Mask


class Sketch(NamedTuple):
    """Each patch's lowest and highest value and its weight, rising. At most `room` of them."""

    low: Floats
    high: Floats
    weight: Floats
    dropped_bits: int
    has_missing: bool
    room: int

    def only(self, kept: Mask) -> "Sketch":
        return self._replace(low=self.low[kept], high=self.high[kept], weight=self.weight[kept])

    def holds(self, values: Floats) -> Mask:
        patch = self.high[:-1].searchsorted(values)
        return np.asarray((self.low[patch] <= values) & (values <= self.high[patch]))


def sketch_of(values: Floats, weight: Floats | None, room: int) -> Sketch:
    values = values + 0.0  # a copy, in which -0.0 is 0.0
    if weight is None:
        values.sort()
        weight = np.ones(len(values))
    else:
        order = values.argsort()
        values, weight = values[order], weight[order]
    known = values[: values.searchsorted(np.nan)]
    return _coarsened(Sketch(known, known, weight[: len(known)], 0, len(known) < len(values), room))


def merged(sketches: Sequence[Sketch]) -> Sketch:
    return _coarsened(joined(sketches))


def joined(sketches: Sequence[Sketch]) -> Sketch:
    """Return all the patches in order, as they are."""
    low = np.concatenate([sketch.low for sketch in sketches])
    order = low.argsort(kind="stable")
    return Sketch(
        low=low[order],
        high=np.concatenate([sketch.high for sketch in sketches])[order],
        weight=np.concatenate([sketch.weight for sketch in sketches])[order],
        dropped_bits=max(sketch.dropped_bits for sketch in sketches),
        has_missing=any(sketch.has_missing for sketch in sketches),
        room=sketches[0].room,
    )


def _coarsened(fine: Sketch) -> Sketch:
    """Join the patches that agree in the bits that are kept, dropping more if they are too many."""
    if not len(fine.low):
        return fine
    bits = fine.low.view(np.uint64)
    dropped = fine.dropped_bits
    differences = bits[1:] ^ bits[:-1]
    if np.count_nonzero(differences) >= fine.room:
        one_too_many = np.partition(differences, -fine.room)[-fine.room]
        dropped = max(dropped, int(one_too_many).bit_length())
    begins = np.append(0, np.flatnonzero(differences >= np.uint64(1 << dropped)) + 1)
    return fine._replace(
        low=fine.low[begins],
        high=np.maximum.reduceat(fine.high, begins),
        weight=np.add.reduceat(fine.weight, begins),
        dropped_bits=dropped,
    )
