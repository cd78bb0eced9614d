import datetime as dt
import random
import sqlite3
import struct
import sys
from contextlib import closing

import pytest

import ftree
from ftree.export.sql_terms import number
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
    assert " ".join(ftree.to_sql(tree, table="t").split()) == expected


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


def test_sqlite_reads_numbers_that_were_imported_as_text():
    assert in_sqlite(stump(1), {"x": ["0.5", "2", 2**53 + 2, None]}) == ["a", "b", "b", "a"]
