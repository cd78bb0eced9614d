"""On a real database, each dialect gives what `predict`, `predict_proba` and `apply` give."""

import datetime as dt
import math
import random
import re
import sqlite3
import struct
from contextlib import contextmanager
from decimal import Decimal
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings

import ftree
from ftree.export.sql_dialects import number
from ftree.lab.strategies import trees
from ftree.tree import Feature, Linear, NominalSurrogate, Surrogates, ThresholdSurrogate
from tests.export import databases
from tests.forest_samples import FEATURES, KINDS, LATER, data_of
from tests.handmade import branch, bushy, chain, cut, leaf, stump, tree_of, wide
from tests.probes import probed, rows_of, value_of

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")

LEVELS = ["Aa", "aa", "aa ", "", " ", "é", "e", "ß", "ss", "😀", "😁", "it's", "its", '"', "`", "0"]
LEVELS += [
    "c:\\new",
    "c:\new",
    "\\",
    "\\'",
    "\\u0041",
    "a\r\nb",
    "%_",
    "${x}",
    "--",
    "/*",
    "?",
    "NaN",
]
PORTABLE = ("sqlite", "duckdb", "postgres")
FEATURE_KINDS = {"x": "float", "z": "float", "town": "text", "day": "date"}
OTHER_SETTINGS = {
    "postgres": ("SET standard_conforming_strings = off", "RESET standard_conforming_strings"),
    "mysql": ("SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'", "SET sql_mode = DEFAULT"),
    "spark": ("SET spark.sql.ansi.enabled = false", "RESET spark.sql.ansi.enabled"),
}
OTHER_ZONE = {
    "duckdb": ("SET TimeZone = 'Asia/Tokyo'", "RESET TimeZone"),
    "postgres": ("SET TIME ZONE 9", "RESET TIME ZONE"),
    "mysql": ("SET time_zone = '+09:00'", "SET time_zone = DEFAULT"),
    "spark": ("SET TIME ZONE '+09:00'", "SET TIME ZONE 'UTC'"),
}


@pytest.fixture(scope="module", params=databases.NAMES)
def database(request):
    with databases.START[request.param]() as started:
        yield started


@contextmanager
def changed(database, statements):
    change, undo = statements.get(database.dialect, ("SELECT 1", "SELECT 1"))
    database.run(change)
    try:
        yield
    finally:
        database.run(undo)


def load(database, tree, data, **kinds):
    for feature in tree.schema.features:
        level = type(next(iter(feature.levels), "")).__name__.replace("str", "text")
        kinds.setdefault(feature.name, {"number": "float", "date": "time"}.get(feature.kind, level))
    database.load(data, kinds)


def check(database, tree, data, *, portable=False):
    """Hold every output of a tree against the library's, for the rows that were loaded."""
    answer, dialect = tree.row_answer, None if portable else database.dialect
    predicted = ftree.predict(tree, data).reshape(-1, len(answer.names)).T
    for i, target in enumerate(answer.names):
        got = [
            cell for (cell,) in database.select(ftree.to_sql(tree, dialect=dialect, target=target))
        ]
        if answer.classes:
            assert got == predicted[i].tolist()
            sql = ftree.to_sql(tree, dialect=dialect, target=target, output="probabilities")
            shares = answer.unpack(ftree.predict_proba(tree, data))[i]
            np.testing.assert_allclose(database.select(sql), shares, rtol=0, atol=1e-12)
        else:
            np.testing.assert_allclose(got, predicted[i], rtol=1e-12, atol=1e-12)
    leaves = database.select(ftree.to_sql(tree, dialect=dialect, output="leaf"))
    assert [cell for (cell,) in leaves] == ftree.apply(tree, data).tolist()


def storable(database, cell):
    if database.dialect == "mysql" and cell in (math.inf, -math.inf):
        return None
    if database.dialect == "sqlite" and isinstance(cell, dt.datetime):  # it reads milliseconds
        return cell.replace(microsecond=cell.microsecond // 1000 * 1000)
    return cell


@settings(max_examples=15)
@given(probed(trees(awkward=False)))
def test_any_tree_gives_the_librarys_answers(database, case):
    tree, data = case
    data = {name: [storable(database, cell) for cell in cells] for name, cells in data.items()}
    load(database, tree, data)
    check(database, tree, data)


@pytest.mark.parametrize("missing", [0, "fractional"])
def test_a_row_at_the_threshold_of_a_sum_goes_the_same_way(database, missing):
    draw = random.Random(0)
    kinds = {"x": "float", "n": "int", 'it\'s "s" `': "float32", "d": "decimal"}
    cells = [
        [draw.gauss(0, 1) for _ in range(20)] + [math.nan, 1.0],
        [draw.randint(-9, 9) for _ in range(21)] + [None],
        [float(np.float32(draw.gauss(0, 1))) for _ in range(22)],
        [draw.randint(-999, 999) / 100 for _ in range(22)],
    ]
    database.load(data := dict(zip(kinds, cells, strict=True)), kinds)
    linear = Linear(zip(kinds, [-0.4, 1, 1 / 3, -0.07], strict=True))
    # Each row's sum has a leaf of its own, which no other double reaches.
    sums = [value_of(linear, row) for row in rows_of(data)[:20]]
    node = leaf(1, 0)
    for total in sorted(sums, reverse=True):
        node = cut(linear, total, leaf(0, 1), node, missing)
        node = cut(linear, math.nextafter(total, -math.inf), leaf(1, 0), node, missing)
    tree = tree_of(node)
    assert ftree.predict(tree, data)[:20].tolist() == ["b"] * 20
    check(database, tree, data)
    if database.dialect in PORTABLE:
        check(database, tree, data, portable=True)


def test_sqlite_takes_text_in_a_sum_as_it_does_in_a_column():
    tree = tree_of(cut(Linear({"x": 1, "z": -1}), 0, leaf(2, 0), leaf(0, 1), 1))
    with databases.sqlite() as database:
        database.load({"x": ["", "0.5", "n/a"], "z": [1, 1, 1]}, {"x": "text", "z": "int"})
        assert database.select(ftree.to_sql(tree, dialect="sqlite")) == [("b",), ("a",), ("b",)]


@pytest.mark.parametrize("kind", KINDS)
def test_every_family_gives_the_librarys_answers(database, kind):
    tree = ftree.fit(*data_of(kind), KINDS[kind][1])
    database.load(data := {name: LATER[name] for name in FEATURES}, FEATURE_KINDS)
    check(database, tree, data)
    if database.dialect == "postgres":  # test_agreement.py has SQLite and DuckDB
        check(database, tree, data, portable=True)


@pytest.mark.parametrize("missing", [0, 1, "fractional"])
@pytest.mark.parametrize("threshold", [-math.inf, -1, 0, math.inf])
def test_nan_is_missing_and_zero_and_infinities_are_not(database, missing, threshold):
    data = {"x": [storable(database, x) for x in (math.nan, None, -math.inf, math.inf, 0.0, -2.0)]}
    load(database, tree := stump(threshold, missing), data)
    check(database, tree, data)
    if database.dialect in PORTABLE:
        check(database, tree, data, portable=True)


def test_an_infinity_may_be_a_level_or_a_class(database):
    data = {"x": [-math.inf, 0.5, math.inf]}
    tree = ftree.fit(data, data["x"][::-1], ftree.cart(task="classification"), nominal="x")
    if database.dialect == "mysql":
        with pytest.raises(ValueError, match=r"MySQL cannot hold .*inf"):
            ftree.to_sql(tree, dialect="mysql")
        return
    load(database, tree, data)
    check(database, tree, data)
    check(database, tree, data, portable=database.dialect in PORTABLE)


@pytest.mark.parametrize("statements", [{}, OTHER_SETTINGS], ids=["usual", "other settings"])
def test_levels_and_labels_are_exact_text(database, statements):
    tree = ftree.fit({"x": LEVELS}, LEVELS, ftree.id3())
    grouped = tree_of(branch("x", [LEVELS[::2], LEVELS[1::2]], [leaf(1, 0), leaf(0, 1)], 0))
    load(database, tree, data := {"x": [*LEVELS, "AA", "aa  ", "É"]})
    with changed(database, statements):
        got = database.select(ftree.to_sql(tree, dialect=database.dialect))
        assert [label for (label,) in got[: len(LEVELS)]] == LEVELS
        check(database, grouped, data)


def test_a_columns_character_set_and_collation_do_not_matter(database):
    loose = {"sqlite": "TEXT COLLATE NOCASE", "mysql": "VARCHAR(9) CHARACTER SET latin1"}
    if database.dialect not in loose:
        pytest.skip("a declared collation is obeyed")
    tree = tree_of(branch("x", [("é", "a"), ("e", "A")], [leaf(1, 0), leaf(0, 1)], 1))
    load(database, tree, data := {"x": ["é", "e", "a", "A"]}, x=loose[database.dialect])
    check(database, tree, data)
    if database.dialect == "sqlite":
        with pytest.raises(sqlite3.OperationalError, match="ESCAPE"):
            database.select(ftree.to_sql(tree))


@pytest.mark.parametrize(
    "name", ['a"b', "a`b", "it's", "a\\", "a.b", "select", "色 泽", "1", "n" * 63]
)
def test_a_name_is_a_column_or_an_error(database, name):
    tree = tree_of(cut(name, 0.5, leaf(2, 0, 1), leaf(0, 1, 3)))
    load(database, tree, data := {name: [0.0, 1.0, None]})
    check(database, tree, data)
    database.load({"other": [0.0]}, {"other": "float"})
    with pytest.raises(database.error):
        database.select(ftree.to_sql(tree, dialect=database.dialect))


def test_numbers_read_back_exactly(database):
    draw = random.Random(0)
    values = [x for (x,) in struct.iter_unpack("d", draw.randbytes(8 * 300)) if x == x]
    values += [round(draw.random(), 6) for _ in range(300)] + [5e-324, 1.7976931348623157e308]
    assert list(map(float, database.run(f"SELECT {', '.join(map(number, values))}")[0])) == values


@pytest.mark.parametrize(
    ("kind", "threshold", "cells"),
    [
        ("float32", 0.1, np.float32([0.1, 0.099999994]).tolist()),
        ("float32", 16_777_219.0, [16_777_218.0, 16_777_220.0]),
        ("int", 2.5, [2, 3]),
        ("int", 2.0**53, [2**53 + 1, 2**53 + 2]),
        ("decimal", 0.3, [Decimal("0.3"), Decimal("0.30001")]),
    ],
)
def test_a_column_of_any_type_is_compared_as_a_double(database, kind, threshold, cells):
    doubles = list(map(float, cells))
    stored = doubles if (kind, database.dialect) == ("decimal", "sqlite") else cells
    load(database, tree := stump(threshold), {"x": stored}, x=kind)
    check(database, tree, {"x": doubles})


@pytest.mark.parametrize("kind", ["date", "time", "zoned"])
def test_dates_do_not_depend_on_the_sessions_zone(database, kind):
    noon = dt.datetime(2024, 3, 11, 12, tzinfo=dt.UTC)
    moments = [noon + dt.timedelta(seconds=s) for s in (-86_400, -1, 0, 0.001, 3600, 86_400)]
    cells = {
        "date": [moment.date() for moment in moments],
        "time": [moment.replace(tzinfo=None) for moment in moments],
        "zoned": [moment.astimezone(dt.timezone(dt.timedelta(hours=-5))) for moment in moments],
    }
    tree = tree_of(stump(noon.timestamp()).root, Feature("x", "date", zoned=kind == "zoned"))
    load(database, tree, data := {"x": [*cells[kind], None]}, x=kind)
    with changed(database, OTHER_ZONE):
        check(database, tree, data)


@pytest.mark.parametrize("counts", [(0.1, 0.2), (0.1, 0.2, 0)])
def test_a_tie_within_rounding_goes_to_the_first_class(database, counts):
    tree = tree_of(cut("x", 0, leaf(*counts), leaf(*(0.3 - 1e-12, 0.2, 0)[: len(counts)])))
    load(database, tree, {"x": [None]})
    assert database.select(ftree.to_sql(tree, dialect=database.dialect)) == [("a",)]


@pytest.mark.parametrize(
    ("tree", "data"),
    [
        (chain(1100, 0), {"x": [0.0, 1.0, 1000.5, 1100.0, None]}),
        (chain(70), {"x": [0.0, 1.0, 35.5, 70.0, None]}),
        (wide(300), {"town": ["t0", "t299", "elsewhere", None]}),
        (bushy(20, features=2), {"x0": [0.1, None, None, -1.0], "x1": [None, 0.3, None, 1.0]}),
    ],
    ids=["deep", "deep and fractional", "wide", "bushy"],
)
def test_large_trees_run(database, tree, data):
    load(database, tree, data)
    check(database, tree, data)


@pytest.mark.parametrize("table", [None, "t"])
@pytest.mark.parametrize(
    ("tree", "cells"),
    [
        (tree_of(branch("x", [("x", "Aa", "\\n"), ("aa",)], [leaf(1, 0), leaf(0, 1)], 1)), None),
        (stump(-1, 0), [0.0, -2.0, math.nan, None]),
    ],
    ids=["text", "numbers"],
)
def test_with_no_dialect_the_text_is_right_or_an_error(database, tree, cells, table):
    load(database, tree, data := {"x": cells or ["Aa", "aa", "Aa ", "\\n", "\n", None]})
    sql = ftree.to_sql(tree, table=table)
    if database.dialect not in ("mysql", "spark"):
        assert [label for (label,) in database.select(sql)] == ftree.predict(tree, data).tolist()
        return
    for statements in {}, OTHER_SETTINGS:
        with changed(database, statements), pytest.raises(database.error, match="TEXT"):
            database.select(sql)


@pytest.mark.parametrize("declared", ["nominal", "ordered"])
@pytest.mark.parametrize("kind", ["date", "time", "zoned"])
def test_dates_that_are_levels_match_however_they_are_spelled(database, kind, declared):
    first = dt.datetime(2024, 3, 11)
    moments = [first + dt.timedelta(seconds=s) for s in (0, 0.25, 1, 3600, 86_400)]
    cells = {
        "date": [first.date() + dt.timedelta(days) for days in range(5)],
        "time": moments,
        "zoned": [moment.replace(tzinfo=dt.timezone(dt.timedelta(hours=-5))) for moment in moments],
    }[kind]
    how = {"nominal": "x"} if declared == "nominal" else {"ordered": {"x": cells[:4]}}
    tree = ftree.fit({"x": cells[:4]}, list("pqrs"), ftree.cart(), **how)
    load(database, tree, data := {"x": [*cells, None]}, x=kind)
    with changed(database, OTHER_ZONE):
        check(database, tree, data)


@pytest.mark.parametrize(
    "twins", [("A", "a"), ("é" * 40 + "1", "é" * 40 + "2")], ids=["case", "long"]
)
def test_each_class_has_a_column_of_its_own(database, twins):
    tree = ftree.fit(data := {"x": [0.0, 1.0, 2.0]}, [*twins, "z"], ftree.cart())
    load(database, tree, data)
    sql = ftree.to_sql(tree, dialect=database.dialect, output="probabilities")
    names = ", ".join(re.findall(r" AS ([\"`]p\d*_\w+[\"`])", sql))
    got = database.run(f"SELECT {names} FROM (SELECT place, {sql} FROM t) AS shares ORDER BY place")
    assert list(map(list, got)) == ftree.predict_proba(tree, data).tolist()


@pytest.mark.parametrize("missing", ["best_side", "surrogate", "fractional"])
def test_a_full_tree_on_many_levels_gives_the_librarys_answers(database, missing):
    rng = np.random.default_rng(0)
    shops = [f"the shop at number {i} of the high street" for i in range(60)]
    data = {"shop": shops * 2, "x": rng.random(120).tolist()}
    tree = ftree.fit(data, rng.normal(size=120), ftree.cart(missing=missing))
    data = {"shop": [*shops, None, None, "new"], "x": [*data["x"][:61], None, 0.5]}
    load(database, tree, data)
    check(database, tree, data)


@pytest.mark.parametrize("route", ["fractional", 3, "surrogates", "surrogates or else"])
def test_a_wide_split_with_subtrees_gives_the_librarys_answers(database, route):
    towns, codes = ([f"{name}{i}" for i in range(70)] for name in "tc")
    if str(route).startswith("surrogates"):
        by_code = NominalSurrogate("code", [(code,) for code in codes[::-1]])
        tests = [by_code, ThresholdSurrogate("z", 0, 65, 2)]
        route = Surrogates(tests, None if route == "surrogates" else 40)
    children = [cut("x", i % 3, leaf(1 + i, 20), leaf(30, 1 + i)) for i in range(70)]
    tree = tree_of(branch("town", [(town,) for town in towns], children, route))
    cells = [*towns[::23], None], [*codes[3::30], None], [-1.0, 1.0, None], [0.5, None]
    columns = map(list, zip(*product(*cells), strict=True))
    data = dict(zip(["town", "code", "z", "x"], columns, strict=True))
    data = {name: data[name] for name in tree.schema.by_name}
    load(database, tree, data)
    check(database, tree, data)
