"""Named numbers that a tree keeps besides its answers."""

import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ftree.conventions import Floats
from ftree.tree.schema import check_name

_FLOAT = "<f8"


@attrs.frozen(init=False, repr=False)
class Details(Mapping[str, Any]):
    """A mapping from names to finite numbers and read-only vectors, which compares and hashes.

    >>> details = Details({"events": 2, "times": [3, 8]})
    >>> details["events"], details["times"]
    (2.0, array([3., 8.]))
    """

    _entries: tuple[tuple[str, float | bytes], ...]  # as bytes, a long curve takes little room

    def __init__(
        self, given: Mapping[str, ArrayLike] | Iterable[tuple[str, ArrayLike]] = ()
    ) -> None:
        entries = tuple((name, _packed(name, value)) for name, value in dict(given).items())
        self.__attrs_init__(entries)

    def __getitem__(self, name: str) -> Any:
        value = dict(self._entries)[name]
        return np.frombuffer(value, _FLOAT) if isinstance(value, bytes) else value

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"Details({dict(self.pairs())})"

    @property
    def curve(self) -> tuple[Floats, Floats] | None:
        """The times at which a survival curve falls and its level after each, if there is one."""
        times = self.get("times", 0)
        levels = self.get("survival", 0)
        is_curve = np.ndim(times) == 1 and np.shape(times) == np.shape(levels)
        return (times, levels) if is_curve else None

    def pairs(self) -> list[tuple[str, Any]]:
        """Return the entries in Python's own types."""
        return [(name, np.asarray(value).tolist()) for name, value in self.items()]


def _packed(name: str, value: ArrayLike) -> float | bytes:
    check_name("the name of a detail", name)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "fiu" or numbers.ndim > 1 or not np.isfinite(numbers).all():
        raise ValueError(
            f"{name!r} must be a finite number or a vector of them, got {reprlib.repr(value)}"
        )
    return numbers.astype(_FLOAT).tobytes() if numbers.ndim else float(numbers)


NO_DETAILS = Details()


def as_details(given: Mapping[str, ArrayLike] | Iterable[tuple[str, ArrayLike]]) -> Details:
    return given if isinstance(given, Details) else Details(given)
