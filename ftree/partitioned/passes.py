"""One map over the partitions, and one reduce. Dask schedules, spills and retries them."""

import logging
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

import attrs
import toolz

from ftree import threads

Part = TypeVar("Part")
Result = TypeVar("Result")

_log = logging.getLogger("ftree")
_FAN_IN = 4
_LONG = 10.0  # seconds


@attrs.frozen(eq=False)
class Partitions(Generic[Part]):
    """Delayed parts, of which an empty one may be None.

    Every function that is applied to them must be pure, so that the work of a lost worker can be
    done again. The order of a reduce is fixed, and so is its rounding.
    """

    parts: Sequence[Any]
    began: float = attrs.field(factory=time.monotonic)

    def map(self, function: Callable[[Part], Result | None]) -> "Partitions[Result]":
        from dask import delayed

        job = delayed([function], traverse=False)  # as one value, it goes to each worker once
        return Partitions([delayed(_apply)(job, part) for part in self.parts], self.began)

    def kept(self) -> "Partitions[Part]":
        """Work the parts out once, and leave them on the workers."""
        from dask import persist

        return Partitions(persist(*self.parts), self.began)

    def reduce(self, merge: Callable[[list[Part]], Part], doing: str) -> Part | None:
        """Return all the parts merged, or None if all are empty."""
        from dask import delayed

        self._report(doing)
        join = delayed(partial(_join, merge), name="merge")
        parts = list(self.parts)
        while len(parts) > 1:
            parts = [join(*some) for some in toolz.partition_all(_FAN_IN, parts)]
        result: Part | None = parts[0].compute()
        return result

    def _report(self, doing: str) -> None:
        """A program that has set up no logging sees the progress of a long job all the same."""
        seconds = time.monotonic() - self.began
        message = f"{doing}, in {len(self.parts):,} partitions ({seconds:,.0f} s so far)"
        if _log.hasHandlers():
            _log.info("%s", message)
        elif seconds > _LONG:
            print(f"ftree: {message}", file=sys.stderr, flush=True)


def _apply(job: list[Callable[[Any], Any]], part: Any) -> Any:
    (function,) = job
    with threads.limit(1):  # Dask runs a task on each core already
        return None if part is None else function(part)


def _join(merge: Callable[[list[Any]], Any], *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return merge(present) if present else None
