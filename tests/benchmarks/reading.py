"""`ftree.read_csv` against `pandas.read_csv` on 1,000,000 x 20, each in a fresh process.

On both sides the time covers the call, from a path to columns, and not the import of the reader.
pandas is told the separator and the marks, and leaves dates as text.
Memory is the peak of the whole process, which for ftree counts the file, as it is mapped.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

ROWS, COLUMNS, RUNS = 1_000_000, 20, 3

# How polars writes a file, and what pandas must be told to read it.
PLAIN = {}, {}
SAVED = (
    {"separator": ";", "quote_style": "non_numeric", "null_value": "?", "line_terminator": "\r\n"},
    {"sep": ";", "na_values": "?"},
)
GERMAN = {"separator": ";", "decimal_comma": True, "null_value": "NA"}, {"sep": ";", "decimal": ","}

# VmHWM, unlike ru_maxrss, does not inherit the parent's peak. It needs Linux.
MEASURE = """
import json, re, sys, time
from {library} import read_csv
start, cpu = time.perf_counter(), time.process_time()
table = read_csv(sys.argv[1], **{options})
seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
peak = re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([seconds, cpu, int(peak) / 1024]))
"""


def tables(rng):
    def table(make):
        return pl.DataFrame({f"c{i}": make(i) for i in range(COLUMNS)})

    def mixed(i):
        if i % 4 == 0:
            return pl.Series(["red", "green", "blue", "none"])[rng.integers(4, size=ROWS)]
        if i == 1:
            return np.datetime64("2020-01-01") + rng.integers(2000, size=ROWS)
        if i % 4 == 1:
            return rng.integers(1000, size=ROWS)
        numbers = np.where(rng.random(ROWS) < 0.05, np.nan, rng.normal(size=ROWS).round(4))
        return pl.Series(numbers, nan_to_null=True)

    yield "floats, 17 digits", table(lambda _: rng.normal(size=ROWS)), PLAIN
    yield "floats, 4 decimals", table(lambda _: rng.normal(size=ROWS).round(4)), PLAIN
    yield "small integers", table(lambda _: rng.integers(100, size=ROWS)), PLAIN
    yield "numbers, text, dates and gaps", (frame := table(mixed)), PLAIN
    yield "the same, with semicolons, quotes, ? and CRLF", frame, SAVED
    yield "the same, with decimal commas and NA", frame, GERMAN
    times = np.datetime64("2020-01-01", "ms") + rng.integers(10**11, size=ROWS)
    names = pl.format("user{}", pl.int_range(ROWS))
    yield "the same, with distinct names and times", frame.with_columns(c0=names, c1=times), PLAIN


def measure(library, path, options):
    command = [sys.executable, "-c", MEASURE.format(library=library, options=options), path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def main():
    times = "ftree, s | pandas, s | Time ratio | CPU time ratio"
    print(f"| Table | {times} | ftree, MB | pandas, MB | Memory ratio |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table, (form, options) in tables(np.random.default_rng(0)):
            table.write_csv(path, **form)
            runs = [
                [measure("ftree", path, {}), measure("pandas", path, options)] for _ in range(RUNS)
            ]
            (time, cpu, memory), (their_time, their_cpu, their_memory) = np.min(runs, axis=0)
            print(
                f"| {name} | {time:.2f} | {their_time:.2f} | {time / their_time:.1f} "
                f"| {cpu / their_cpu:.1f} "
                f"| {memory:.0f} | {their_memory:.0f} | {memory / their_memory:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
