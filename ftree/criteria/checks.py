"""Checks on a criterion as it runs: what it returns, and which others it calls."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from ftree.conventions import Floats, name_of

_watcher: ContextVar[tuple[Floats, Callable[[Any], None]]] = ContextVar("watcher")


def checked(function: Callable[[Floats], Any], given: Floats, axes: int) -> Floats:
    """Call a function that must reduce the last `axes` of `given` to one number, never NaN."""
    answer, shape = function(given), given.shape[:-axes]
    result = np.asarray(answer)
    if result.dtype.kind not in "fiub" or result.shape != shape:
        got = f"shape {result.shape}" if result.dtype.kind in "fiub" else type(answer).__name__
        example = given.reshape(-1, *given.shape[-axes:])[0].tolist()
        remedy = (
            "reduce over the last axis only, as in .sum(-1)"
            if axes == 1
            else "reduce over the last two axes, or if it is an impurity pass criteria.gain of it"
        )
        raise ValueError(
            f"{name_of(function)} must return numbers of shape {shape} for input of shape "
            f"{given.shape}, such as {example}, but returned {got}; {remedy}"
        )
    if np.count_nonzero(wrong := np.isnan(result)):
        raise ValueError(
            f"{name_of(function)} returned NaN for {given[wrong][0].tolist()}; a class may be "
            "absent, so guard 0/0 and log(0), for example with criteria.xlogx"
        )
    return result.astype(np.float64)  # a copy, as the function may reuse its buffer


@contextmanager
def watching(sums: Floats, notice: Callable[[Any], None]) -> Iterator[None]:
    """Call `notice` with each criterion with traits that is handed these very sums.

    A plain wrapper hides what a criterion declares, and only running it shows which one it wraps.
    """
    token = _watcher.set((sums, notice))
    try:
        yield
    finally:
        _watcher.reset(token)


def tell_watcher(criterion: object, arguments: Sequence[object]) -> None:
    if watcher := _watcher.get(None):
        sums, notice = watcher
        if any(argument is sums for argument in arguments):
            notice(criterion)
