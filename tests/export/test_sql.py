import datetime as dt
import random
import sqlite3
import struct
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ftree
from ftree.export.sql_dialects import number
from tests.export import databases
from tests.export.engines import (
    DUCKDB,
    check,
    in_sqlite,
)
from tests.handmade import (
    branch,
    cut,
    every_feature,
    leaf,
    stump,
    tree_of,
    two_means,
)

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")


def test_sql_numbers_read_back_exactly():
    draw = random.Random(0)
    values = [x for (x,) in struct.iter_unpack("d", draw.randbytes(8 * 5000)) if x == x]
    values += [round(draw.random(), 6) for _ in range(15_000)] + [5e-324, sys.float_info.max]
    with closing(sqlite3.connect(":memory:")) as db:
        assert [db.execute(f"SELECT {number(x)}").fetchone()[0] for x in values] == values
    listed = ", ".join(map(number, values[4000:6000]))
    assert DUCKDB.sql(f"SELECT [{listed}]").fetchall()[0][0] == values[4000:6000]


@pytest.mark.parametrize("form", ["{} {}", "{}T{}", "{} {}.000000", "{}T{}+00:00"])
def test_sqlite_dates_may_be_spelled_in_any_iso_form(form):
    noon = stump(dt.datetime(2024, 3, 11, 12, tzinfo=dt.UTC).timestamp(), kind="date")
    moments = [("10", "23:00:00"), ("11", "12:00:00"), ("11", "12:00:01"), ("12", "00:00:00")]
    texts = [form.format(f"2024-03-{day}", time) for day, time in moments]
    assert in_sqlite(noon, {"x": [*texts, "2024-03-11", "2024-03-12"]}) == list("aabbab")


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP_S", "TIMESTAMP_NS", "TIMESTAMPTZ"])
def test_duckdb_dates_may_have_any_unit(kind):
    sql = ftree.to_sql(stump(86_399.75, kind="date"))
    days = f"SELECT CAST(unnest(['1970-01-01 00:00:00Z', '1970-01-02 00:00:00Z']) AS {kind}) AS x"
    assert DUCKDB.sql(f"SELECT {sql} FROM ({days})").fetchall() == [("a",), ("b",)]


@pytest.mark.parametrize("absent", ["色泽", "size", "picked", "ripe"])
def test_an_absent_column_is_an_error_even_in_sqlite(absent):
    data = {name: [None] for name in ("色泽", "size", "picked", "ripe") if name != absent}
    with pytest.raises(sqlite3.OperationalError, match="ESCAPE"):
        in_sqlite(every_feature(), data)


def test_a_column_may_be_named_as_one_of_its_values():
    inner = branch("red", [("red",), ("blue",)], [leaf(1, 0), leaf(0, 1)])
    data = {"1": [1, 1, 0], "red": ["red", "blue", "red"]}
    check(in_sqlite, tree_of(cut("1", 0, leaf(0, 1), inner)), data)


def test_sql_for_whole_rows_is_one_case():
    tree = tree_of(branch("R&D", [("it's",), ("b", "c")], [leaf(1, 0), leaf(0, 1)], 1))
    expected = """CASE WHEN "t"."R&D" = 'it''s' THEN 'a' ELSE 'b' END"""
    assert " ".join(ftree.to_sql(tree, dialect="duckdb", table="t").split()) == expected


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (two_means(), "target must be one of 'y0', 'y1'"),
        (tree_of(cut("a", 0, leaf(1), cut("A", 0, leaf(1), leaf(1)))), "'a' and 'A'.*rename"),
        (tree_of(cut("", 0, leaf(1), leaf(1))), "rename"),
        (tree_of(cut("a\0", 0, leaf(1), leaf(1))), "rename"),
    ],
    ids=range(4),
)
def test_sql_refuses_what_it_cannot_say(tree, message):
    with pytest.raises(ValueError, match=message):
        ftree.to_sql(tree)


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("number", ""),
        ("number", "NA"),
        ("number", "1,5"),
        ("date", ""),
        ("date", "3/4/2024"),
        ("date", "2024-03-04 10:00+02:00"),
    ],
)
def test_sqlite_refuses_text_that_it_would_misread(kind, cell):
    with pytest.raises(sqlite3.OperationalError):
        in_sqlite(stump(1, kind=kind), {"x": [cell]})


@pytest.mark.parametrize("missing", [0, 1, "fractional"])
@pytest.mark.parametrize(
    ("kind", "cells"),
    [("number", ["0.5", "20"]), ("date", ["1970-01-01T02:00:01+02:00", "1970-01-01 00:00:04Z"])],
)
def test_the_sqlite_dialect_reads_text_and_takes_stray_text_for_missing(kind, cells, missing):
    tree = stump(3, missing, kind=kind)
    with databases.sqlite() as database:
        database.load({"x": [*cells, None, "", "NA"]}, {"x": "text"})
        low, high, null, *stray = database.select(
            ftree.to_sql(tree, dialect="sqlite", output="probabilities", label="b")
        )
    assert (low, high, stray) == ((0,), (1,), [null, null])


@pytest.mark.parametrize(
    ("tree", "settings", "message"),
    [
        (stump(0), {"dialect": "oracle"}, "dialect must be one of None, 'sqlite'"),
        (stump(0), {"output": "proba"}, "output must be one of 'prediction'"),
        (stump(0), {"label": "a"}, 'add output="probabilities"'),
        (stump(0), {"output": "probabilities", "label": "z"}, "label must be one of 'a', 'b'"),
        (two_means(), {"output": "probabilities", "target": "y0"}, "need a tree with classes"),
        (stump(0), {"dialect": "spark", "table": "${t}"}, "variable; rename"),
    ],
    ids=range(6),
)
def test_a_bad_setting_is_refused_with_the_choices(tree, settings, message):
    with pytest.raises(ValueError, match=message):
        ftree.to_sql(tree, **settings)


def test_sqlite_reads_numbers_that_were_imported_as_text():
    assert in_sqlite(stump(1), {"x": ["0.5", "2", 2**53 + 2, None]}) == ["a", "b", "b", "a"]


WAITS = [dt.timedelta(minutes=5), dt.timedelta(hours=2)]
DAYS = [dt.date(2024, 3, 10), dt.date(2024, 3, 11)]


@pytest.mark.parametrize(
    "column",
    [
        list,
        np.array,
        pd.Series,
        pl.Series,
        pa.array,
        pd.Categorical,
        lambda cells: pd.Categorical(cells, ordered=True),
        lambda cells: pa.array(cells).dictionary_encode(),
    ],
    ids=range(8),
)
@pytest.mark.parametrize(
    ("cells", "nominal", "message"),
    [
        (WAITS, [], "'x' held durations.*convert it to numbers"),
        ([b"oak", b"elm"], [], "'x' held bytes.*convert it to text"),
        (DAYS, ["x"], "levels of 'x' are dates.*dialect="),
    ],
    ids=["durations", "bytes", "dates"],
)
def test_what_databases_store_differently_is_refused(column, cells, nominal, message):
    tree = ftree.fit({"x": column(cells)}, ["p", "q"], ftree.cart(), nominal=nominal)
    with pytest.raises(ValueError, match=message):
        ftree.to_sql(ftree.from_json(ftree.to_json(tree)))


def test_durations_that_no_split_tests_are_no_obstacle():
    tree = ftree.fit({"wait": WAITS[:1] * 2, "x": [1, 2]}, ["p", "q"], ftree.cart())
    assert in_sqlite(tree, {"x": [1, 2]}) == ["p", "q"]


@pytest.mark.parametrize(("dialect", "unit"), [("sqlite", "us"), ("postgres", "ns")])
def test_levels_finer_than_a_databases_clock_are_refused(dialect, unit):
    tree = ftree.fit({"x": np.array([1, 2], f"M8[{unit}]")}, ["p", "q"], ftree.cart(), nominal="x")
    with pytest.raises(ValueError, match=r"of 'x' is no date that .* round the dates"):
        ftree.to_sql(tree, dialect=dialect)


@pytest.mark.parametrize(
    "recipe",
    [
        *(ftree.cart(missing=route) for route in ("best_side", "surrogate", "fractional")),
        ftree.id3(),
    ],
    ids=["best_side", "surrogate", "fractional", "id3"],
)
def test_sql_on_many_levels_grows_about_as_the_tree_does(recipe):
    def size(levels):
        rng = np.random.default_rng(0)
        data = {"shop": [f"shop {i}" for i in range(levels)] * 5, "x": rng.random(5 * levels)}
        return len(ftree.to_sql(ftree.fit(data, rng.choice(["p", "q"], 5 * levels), recipe)))

    assert size(800) < 16 * size(100)  # the square would be 64 times
