"""Noticing that Dask gave other rows in one pass than in another."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats
from ftree.partitioned.passes import Partitions, Result

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class Checksum(NamedTuple):
    """The sum of some rows' hashes, and the `weight` of each class, or else of them all.

    Neither depends on the order of the rows, nor on their partitions.
    """

    hashes: int
    weight: Floats

    @classmethod
    def of(cls, x: Floats, y: NDArray[Any], weight: Floats, classes: int) -> "Checksum":
        hashes = np.zeros(len(x), np.uint64)
        for column in weight, *y.T, *x.T:
            hashes ^= column.astype(np.float64, copy=False).view(np.uint64)
            hashes ^= hashes >> _HALF
            hashes *= _ODD
        totals = np.bincount(y[:, 0], weight, classes) if classes else weight.sum(keepdims=True)
        return cls(int(hashes.sum()), totals.astype(np.float64))

    @classmethod
    def total(cls, parts: Iterable["Checksum"]) -> "Checksum":
        hashes, weights = zip(*parts, strict=True)
        return cls(sum(hashes) % 2**64, np.sum(weights, 0))


class Witness:
    """Holds each pass to the `weight` that the survey found, and to the rows of the last."""

    def __init__(self, weight: Floats) -> None:
        self._weight = weight
        self._hashes: int | None = None

    def check(self, found: Checksum) -> None:
        same_weight = np.allclose(found.weight, self._weight, rtol=1e-9, atol=0)
        if not same_weight or self._hashes not in (None, found.hashes):
            raise rows_changed()
        self._hashes = found.hashes


class _HasChecksum(Protocol):
    @property
    def checksum(self) -> Checksum: ...


Part = TypeVar("Part", bound=_HasChecksum)


@attrs.frozen(eq=False)
class Checked(Generic[Part]):
    """Partitions that must give the same rows in every pass."""

    partitions: Partitions[Part]
    witness: Witness

    def add_up(
        self, job: Callable[[Part], Result], merge: Callable[[list[Result]], Result], doing: str
    ) -> Result:
        """Make a pass, and refuse its result unless it saw the rows that the others did."""

        def merge_both(parts: list[tuple[Result, Checksum]]) -> tuple[Result, Checksum]:
            results, checksums = zip(*parts, strict=True)
            return merge(list(results)), Checksum.total(checksums)

        both = self.partitions.map(lambda part: (job(part), part.checksum))
        if (found := both.reduce(merge_both, doing)) is None:  # the survey has seen rows
            raise rows_changed()
        result, checksum = found
        self.witness.check(checksum)
        return result


def rows_changed() -> ValueError:
    return ValueError(
        "the Dask frame gave other rows when it was read again, as a sample or a random_split of "
        "a merge does; call .persist() on it, or write it to files, and fit that"
    )
