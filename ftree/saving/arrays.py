"""Arrays of numbers as JSON, and checks on them that say where the first fault is."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ftree.conventions import Floats, Ints, Mask
from ftree.saving import records

Place: TypeAlias = Callable[[int], str]
"""Names an entry of an array for a message, given its position."""

_TYPES = {name: np.dtype(name).newbyteorder("<") for name in get_args(records.NumberType)}
_GLANCE = 1000  # so many numbers rule out most types, which spares converting the rest


def packed(given: ArrayLike) -> records.Array:
    """Return numbers in the narrowest type that is exact, without the zeros if those are many."""
    numbers = np.ravel(given)
    name = next(name for name, kind in _TYPES.items() if _holds(kind, numbers))
    numbers = numbers.astype(_TYPES[name], copy=False)
    nonzero = _bits(numbers) != 0
    if 4 * np.count_nonzero(nonzero) >= 3 * len(numbers):
        return records.Array(name, numbers.tobytes())
    return records.Array(name, numbers.compress(nonzero).tobytes(), np.packbits(nonzero).tobytes())


def _holds(kind: np.dtype[Any], numbers: NDArray[Any]) -> bool:
    if not len(numbers) or kind == numbers.dtype:
        return True
    if numbers.dtype.kind != "f":
        if kind.kind == "f":  # which `whole` would refuse
            return False
        return bool(np.iinfo(kind).min <= numbers.min() and numbers.max() <= np.iinfo(kind).max)
    with np.errstate(all="ignore"):
        return all(
            np.array_equal(_bits(some.astype(kind).astype(some.dtype)), _bits(some))
            for some in (numbers[:_GLANCE], numbers)
        )


def _bits(numbers: NDArray[Any]) -> NDArray[Any]:
    """Unlike the numbers themselves, these tell -0.0 from 0.0."""
    return numbers.view(f"u{numbers.itemsize}")


def floats(array: records.Array, where: str, *shape: int) -> Floats:
    with np.errstate(invalid="ignore"):  # a NaN is left for the caller to place
        return _unpacked(array, where, shape).astype(np.float64)


def whole(array: records.Array, where: str, *shape: int) -> Ints:
    return narrow_whole(array, where, *shape).astype(np.int64)


def narrow_whole(array: records.Array, where: str, *shape: int) -> NDArray[Any]:
    if _TYPES[array.type].kind == "f":
        raise ValueError(f"{where} must hold whole numbers, got the type {array.type!r}")
    return _unpacked(array, where, shape)


def _unpacked(array: records.Array, where: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """Nothing is allocated for a shape until the file is seen to have that much."""
    kind = _TYPES[array.type]
    size = listed = math.prod(shape)
    nonzero = None
    if array.nonzero is not None:
        if len(array.nonzero) != (size + 7) // 8:
            raise ValueError(f"{where}: 'nonzero' must have a bit for each of {size:,} numbers")
        nonzero = np.unpackbits(np.frombuffer(array.nonzero, np.uint8), count=size).view(bool)
        listed = int(np.count_nonzero(nonzero))
    if len(array.data) != listed * kind.itemsize:
        raise ValueError(
            f"{where}: 'data' must hold {listed:,} numbers of the type {array.type!r}, "
            f"got {len(array.data):,} bytes"
        )
    numbers = np.frombuffer(array.data, kind)
    if nonzero is None:
        return numbers.reshape(shape)
    with_zeros = np.zeros(size, kind)
    with_zeros[nonzero.nonzero()] = numbers
    return with_zeros.reshape(shape)


def require(holds: Mask, place: Place, fault: str) -> None:
    """Refuse the first entry, along the first axis, of which something does not hold."""
    if not holds.all():
        raise ValueError(f"{place(int(np.argwhere(~holds)[0, 0]))}: {fault}")


def within(numbers: NDArray[Any], low: ArrayLike, stop: ArrayLike) -> Mask:
    return np.asarray((numbers >= low) & (numbers < stop))


def lengths(array: records.Array, where: str, place: Place, count: int, least: int = 0) -> Ints:
    """Read how long some runs are. They are bounded, so that their sum cannot overflow."""
    found = whole(array, where, count)
    require(within(found, least, 2**31), place, f"{where} must be from {least} to {2**31 - 1:,}")
    return found


def of_owner(place: Place, sizes: Ints) -> Place:
    """Name an item by the run that it is in, given how long the runs are."""
    return lambda item: place(int(sizes.cumsum().searchsorted(item, "right")))
