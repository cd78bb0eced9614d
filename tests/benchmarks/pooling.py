"""Forests and default trees of quantiles, survival and effects, beside the specialised packages.

    python -m tests.benchmarks.pooling SUITE.py

The file has `PEERS`, their names by part, and `run(part, name)`, which prints a model's figures.
With no argument it shows how the forests' time and memory grow with the rows.
"""

import runpy
import sys
import time
import tracemalloc
import warnings

import numpy as np

import ftree
from ftree import objectives


def tables(rows):
    rng = np.random.default_rng(0)
    data = {name: rng.uniform(size=rows) for name in "abcdef"}
    flag, noise = rng.integers(2, size=rows), rng.normal(size=rows)
    yield objectives.quantiles([0.05, 0.5, 0.95]), data, 3 * data["a"] + noise
    yield objectives.survival("flag"), data | {"flag": flag}, rng.exponential(1 + data["a"])
    yield objectives.effect("flag"), data | {"flag": flag}, flag * data["a"] + noise


def scaling():
    for rows in 2_000, 20_000, 200_000:
        for objective, data, y in tables(rows):
            tracemalloc.start()
            start = time.process_time()
            forest = ftree.fit(data, y, ftree.forest(objective=objective), n_jobs=1)
            fitted = time.process_time()
            ftree.predict(forest, data, n_jobs=1)
            seconds = f"fit {fitted - start:.1f} s, predict {time.process_time() - fitted:.1f} s"
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            print(
                f"{objective.record.name}, {rows:,} rows: {seconds}, {peak / 1e6:.0f} MB",
                flush=True,
            )


def beside_the_peers(path):
    suite = runpy.run_path(path)
    for objective, data, y in tables(2000):  # load the kernels
        ftree.fit(data, y, ftree.default(objective=objective))
    for part, peers in suite["PEERS"].items():
        for name in peers[0], "forest", "default", *["causal_tree"] * (part == "causal"):
            suite["run"](part, name)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    beside_the_peers(*sys.argv[1:]) if sys.argv[1:] else scaling()
