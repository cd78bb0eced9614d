"""Files in memory, read to plain lists."""

import csv
import io

import ftree

CLEAN = """\
town,age,pay,since,ok
Lyon,24,23152.25,2023-10-02,no
Oslo,48,33170.75,2021-03-21,no
Lyon,33,51196.5,2021-02-16,yes
Oslo,61,69754.25,2019-12-28,yes
"""
HEADER, BODY = CLEAN.split("\n", 1)


def read(source, **options):
    if isinstance(source, str | bytes):
        source = (
            io.BytesIO(source) if isinstance(source, bytes) else io.StringIO(source, newline="")
        )
    table = ftree.read_csv(source, **options)
    return {name: [None if v != v else v for v in cells.tolist()] for name, cells in table.items()}


def column(*cells, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["x", "y"], *([cell, "a"] for cell in cells)])
    return read(text.getvalue(), **options)["x"]


def kinds(source):
    """Return what `fit` takes each feature for, with the last column as the target."""
    table = ftree.read_csv(io.StringIO(source) if isinstance(source, str) else source)
    tree = ftree.fit(table, list(table)[-1], ftree.id3())
    return {feature.name: feature.kind for feature in tree.schema.features}
