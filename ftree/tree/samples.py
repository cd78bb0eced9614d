"""What a forest keeps of its training rows. A row is known by its place in the caller's data."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from attrs.converters import optional
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, Mask, Range, read_only
from ftree.tree.answers import ObjectiveRecord
from ftree.tree.details import NO_DETAILS, Details, as_details


def _narrow(whole: NDArray[Any]) -> NDArray[Any]:
    """Use the smallest type that holds them, which also makes equal arrays equal as bytes."""
    if whole.ndim != 2 or whole.dtype.kind not in "iu" or whole.min(initial=0) < 0:
        raise ValueError("each tree must have a whole number of at least 0 for each row")
    return read_only(np.ascontiguousarray(whole, np.min_scalar_type(whole.max(initial=0))))


def _as_bytes(array: NDArray[Any] | None) -> object:
    return None if array is None else (array.shape, array.tobytes())


@attrs.frozen(repr=False)
class Bagging:
    """Which of a table's `rows` each tree of a forest has `seen`, as a bit for each row.

    Attributes:
        checksum: Covers the cells of the first tree's rows, so that others are not taken for them.
        draws: `[tree, row]`, how often the row counts in the tree's estimates. That is 0 for one
            that only chose an honest tree's splits. A file of format 2 does not say.
        weight: That of one draw of each row, unless all are alike.
    """

    rows: int = attrs.field(validator=Range(1, whole=True))
    checksum: int = attrs.field(validator=Range(0, 2**32, whole=True))
    seen: tuple[bytes, ...]
    draws: NDArray[Any] | None = attrs.field(
        default=None, converter=optional(_narrow), eq=_as_bytes
    )
    weight: Floats | None = attrs.field(default=None, converter=optional(read_only), eq=_as_bytes)

    def __attrs_post_init__(self) -> None:
        if any(len(bits) != (self.rows + 7) // 8 for bits in self.seen):
            raise ValueError(f"each tree must have a bit for each of the {self.rows:,} rows")
        if self.draws is not None and (
            self.draws.shape != (len(self.seen), self.rows) or not self.draws.any(1).all()
        ):
            raise ValueError(f"each tree must have drawn some of the {self.rows:,} rows")
        if self.weight is not None and (
            self.weight.shape != (self.rows,)
            or not (np.isfinite(self.weight) & (self.weight > 0)).all()
        ):
            raise ValueError(f"each of the {self.rows:,} rows must have a finite weight above 0")

    def seen_by(self, tree: int) -> Mask:
        return np.unpackbits(np.frombuffer(self.seen[tree], np.uint8), count=self.rows).view(bool)

    def unseen(self, places: Ints | slice = slice(None)) -> Iterator[Mask]:
        """Mark for each tree in turn which of the rows at some `places` are out of its bag."""
        return (~self.seen_by(tree)[places] for tree in range(len(self.seen)))

    def draws_of(self, tree: int) -> NDArray[Any]:
        return self.seen_by(tree).view(np.uint8) if self.draws is None else self.draws[tree]


@attrs.frozen(repr=False)
class Pool:
    """How trees combine: each names some training rows as a row's neighbours, and the objective
    estimates once from them all.

    Attributes:
        objective: The forest's. Its trees may have been grown on a score that stands in for it.
        targets: The forest's, likewise.
        outcomes: By name, what the objective needs of each training row. It holds no features.
        leaves: `[tree, row]`, the leaf of each row that the tree drew, as a node of its flat form.
        least: A row's neighbours in a tree are those at the last node on its path with so many.
        calibration: What the objective learnt of its own errors, out of bag.
    """

    objective: ObjectiveRecord
    targets: tuple[str, ...]
    outcomes: Details = attrs.field(converter=as_details)
    leaves: NDArray[Any] = attrs.field(converter=_narrow, eq=_as_bytes)
    least: int = attrs.field(validator=Range(1, whole=True))
    calibration: Details = attrs.field(default=NO_DETAILS, converter=as_details)

    def __attrs_post_init__(self) -> None:
        rows = self.leaves.shape[1]
        if any(np.shape(values) != (rows,) for values in self.outcomes.values()):
            raise ValueError(f"each outcome must have a number for each of the {rows:,} rows")
