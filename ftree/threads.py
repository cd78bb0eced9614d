"""Running a kernel over a range in pieces: short enough for Ctrl-C, and on several threads."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import Any

import numpy as np

from ftree.conventions import Ints, Range

PIECE = 500_000
"""Steps of work in one call. Below this, starting a thread costs more than it saves."""

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)


def check_jobs(n_jobs: int | None) -> None:
    """Refuse what joblib would not take for `n_jobs`."""
    if n_jobs is not None:
        Range(whole=True).check("n_jobs, unless None,", n_jobs)
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0; give a count, -1 for all cores, -2 for all but one")


@contextmanager
def limit(n_jobs: int | None) -> Iterator[None]:
    """Use so many threads inside the block: -1 for every core, -2 for all but one, and so on.

    None leaves it as it is.
    """
    check_jobs(n_jobs)
    token = _jobs.set(n_jobs or _jobs.get())
    try:
        yield
    finally:
        _jobs.reset(token)


def pieces(work: Ints, budget: int) -> list[tuple[int, int]]:
    """Divide items into consecutive ranges of about `budget` work, given each item's."""
    done = work.cumsum()
    if not len(work) or done[-1] <= budget:
        return [(0, len(work))] if len(work) else []
    return list(pairwise([0, *(np.flatnonzero(np.diff(done // budget)) + 1).tolist(), len(work)]))


def run(function: Callable[..., object], count: int, work: int | Ints, *arguments: Any) -> None:
    """Call `function(start, stop, *arguments)` on ranges that together cover `range(count)`.

    `work` is the number of steps in all, or for each item.
    """
    if isinstance(work, np.ndarray):
        ranges = pieces(work, PIECE)
    elif work <= PIECE:
        function(0, count, *arguments)
        return
    else:
        step = max(1, count * PIECE // work)
        ranges = [(start, min(start + step, count)) for start in range(0, count, step)]
    if len(ranges) < 2 or (threads := min(allowed(), len(ranges))) < 2:
        for start, stop in ranges:
            function(start, stop, *arguments)
        return
    waiting = deque(ranges)

    def take_turns(take: Callable[[], tuple[int, int]]) -> None:
        while True:
            try:
                start, stop = take()
            except IndexError:
                return
            function(start, stop, *arguments)

    # A pool that ends with the call leaves nothing behind for a fork or another fit to trip on.
    with ThreadPoolExecutor(threads - 1) as pool:
        try:
            # From opposite ends, since neighbouring pieces write to the same cache lines.
            others = [pool.submit(take_turns, waiting.pop) for _ in range(threads - 1)]
            take_turns(waiting.popleft)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the others start nothing more
    for other in others:
        other.result()


def allowed() -> int:
    """Return how many threads may be used here."""
    jobs = _jobs.get() or -1
    return jobs if jobs > 0 else max(1, _cores() + 1 + jobs)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
