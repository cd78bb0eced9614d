"""Threads, memory, growth with the number of rows, Ctrl-C, and starting up."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import ftree
from tests.benchmarks.speed import seconds, synthetic

A_SMALL_TABLE = "import ftree, numpy as np; x = np.random.default_rng(0).random((3000, 5)).round(3)"


def depth_8(rows, n_jobs=1):
    return partial(ftree.fit, *synthetic(rows, 2), ftree.cart(max_depth=8), n_jobs=n_jobs)


def two_sorts():
    """Return what a second core gives to perfectly parallel work on this machine."""
    values = np.random.default_rng(0).random(50_000)

    def sort_on(threads):
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda _: [np.sort(values)[0] for _ in range(1000)], range(2)))

    one, two = seconds(partial(sort_on, 1), partial(sort_on, 2))
    return one / two


def peak_bytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def wait_after_ctrl_c(function, delay):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
    sent = time.perf_counter() + delay
    try:
        while True:
            function()
    except KeyboardInterrupt:
        return time.perf_counter() - sent


def run(*arguments, **environment):
    command, start = [sys.executable, *arguments], time.perf_counter()
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - start


def first_and_later(*arguments):
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (run(*arguments, NUMBA_CACHE_DIR=cache) for _ in range(3))
    return f"{first:.1f} s the first time, then {min(later):.2f} s"


def figures():
    x, y = synthetic(1_000_000, 2)
    small, one, two = seconds(depth_8(100_000), depth_8(1_000_000), depth_8(1_000_000, 2))
    yield "Two threads against one, 1,000,000 rows", f"{one / two:.2f} times as fast"
    yield "The same for NumPy's sort, as a yardstick", f"{two_sorts():.2f} times as fast"
    yield "Time, from 100,000 to 1,000,000 rows", f"{one / small:.1f} times"
    tree = depth_8(100_000)()
    one, two = seconds(*(partial(ftree.predict, tree, x, n_jobs=n) for n in (1, 2)))
    yield "Two threads against one, `predict`", f"{one / two:.2f} times as fast"
    small, large = peak_bytes(depth_8(100_000)), peak_bytes(depth_8(1_000_000))
    yield "Peak memory beyond the input, 1,000,000 rows", f"{large / x.nbytes:.2f} times the input"
    yield "Memory, from 100,000 to 1,000,000 rows", f"{large / small:.1f} times"
    full = partial(ftree.fit, x, y, ftree.cart())
    wait = max(wait_after_ctrl_c(full, delay) for delay in (0.1, 0.5, 1.1, 1.7, 2.3))
    yield "Longest wait after Ctrl-C, of five", f"{wait:.2f} s"
    yield (
        "`import ftree`, with Python's own start",
        f"{min(run('-c', 'import ftree') for _ in range(5)):.2f} s",
    )
    command = "-m", "ftree", "fit", "--example", "watermelon"
    yield "`ftree fit --example watermelon`", first_and_later(*command)
    for recipe in "cart()", "c45()":
        script = f"{A_SMALL_TABLE}; ftree.fit(x, x.sum(1) > 2.5, ftree.{recipe})"
        yield f"A script that fits `{recipe}` to 3,000 rows", first_and_later("-c", script)


def main():
    print("| Measure | Result |\n|---|---|")
    for name, result in figures():
        print(f"| {name} | {result} |", flush=True)


if __name__ == "__main__":
    main()
