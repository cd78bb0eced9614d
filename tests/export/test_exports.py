"""SQL, Python and ONNX give the answers that `predict` gives."""

import datetime as dt
import json
import math
import random
import sqlite3
import struct
import subprocess
import sys
from contextlib import closing

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings

import ftree
from ftree.export.sql_terms import number
from ftree.lab.strategies import tables, trees
from ftree.tree import Leaf, Summary, Tree
from tests.handmade import (
    branch,
    bushy,
    chain,
    cut,
    every_feature,
    leaf,
    stump,
    tree_of,
    two_means,
    wide,
)
from tests.probes import probed, rows_of

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")

DUCKDB = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def by_target(tree, run):
    answers = [run(ftree.to_sql(tree, target=target)) for target in tree.schema.targets]
    return answers[0] if len(answers) == 1 else list(zip(*answers, strict=True))


def in_sqlite(tree, data):
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in data)
    rows = [
        [str(cell) if isinstance(cell, dt.date) else cell for cell in row]
        for row in zip(*data.values(), strict=True)
    ]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE TABLE t ({names})")
        db.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(data))})", rows)
        return by_target(tree, lambda sql: [a for (a,) in db.execute(f"SELECT {sql} FROM t")])


def in_duckdb(tree, data):
    columns = {"row number": range(len(next(iter(data.values()))))}
    for feature in tree.schema.features:
        if feature.is_categorical:
            kind = ARROW_TYPES[type(feature.levels[0])]
        else:
            kind = pa.timestamp("us") if feature.kind == "date" else pa.float64()
        columns[feature.name] = pa.array(data[feature.name], kind)
    DUCKDB.register("given", pa.table(columns))
    DUCKDB.execute("CREATE OR REPLACE TABLE t AS FROM given")
    query = 'SELECT {} FROM t ORDER BY "row number"'
    return by_target(tree, lambda sql: [a for (a,) in DUCKDB.sql(query.format(sql)).fetchall()])


def module_of(tree):
    exec(ftree.to_python(tree), module := {})
    return module


def in_python(tree, data):
    return list(map(module_of(tree)["predict"], rows_of(data)))


def onnx_outputs(tree, data):
    model = ftree.to_onnx(tree)
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    results = session.run(None, {"X": ftree.onnx_input(tree, data)})
    return {output.name: r for output, r in zip(session.get_outputs(), results, strict=True)}


def in_onnx(tree, data):
    answers = [r.tolist() for name, r in onnx_outputs(tree, data).items() if "prob" not in name]
    return answers[0] if len(answers) == 1 else list(zip(*answers, strict=True))


def check(engine, tree, data):
    got, expected = engine(tree, data), ftree.predict(tree, data)
    if tree.classes:
        assert np.array(got, object).tolist() == expected.tolist()
    else:
        np.testing.assert_allclose(got, expected, rtol=1e-12, atol=1e-12)


ENGINES = [in_sqlite, in_duckdb, in_python]


@pytest.mark.parametrize("engine", ENGINES)
@given(probed(trees()))
def test_an_export_equals_predict(engine, case):
    check(engine, *case)


@given(probed(trees(routes=["child"])))
def test_onnx_equals_predict(case):
    check(in_onnx, *case)


@settings(max_examples=30)
@given(probed(trees(task="classification", targets=1)))
def test_exported_probabilities_equal_predict_proba(case):
    tree, data = case
    got = list(map(module_of(tree)["predict_proba"], rows_of(data)))
    np.testing.assert_allclose(got, ftree.predict_proba(tree, data), atol=1e-12)
    tree = ftree.route_missing_one_way(tree)
    got = onnx_outputs(tree, data)["probabilities"]
    np.testing.assert_allclose(got, ftree.predict_proba(tree, data), atol=1e-12)


@pytest.mark.parametrize("missing", ["fractional", "surrogate", "best_side"])
@settings(max_examples=15)
@given(tables(missing=True))
def test_exports_of_fitted_trees_equal_predict(missing, table):
    data, target = table
    tree = ftree.fit(data, target, ftree.cart(missing=missing))
    for engine in (in_sqlite, in_python):
        check(engine, tree, data)


@pytest.mark.parametrize(
    ("engine", "missing"),
    [(in_sqlite, "fractional"), (in_python, "fractional"), (in_duckdb, 0), (in_onnx, 1)],
)
def test_a_tree_3000_deep_exports(engine, missing):
    check(engine, chain(3000, missing), {"x": [0, 1, 1500, 1500.5, 2999, 3000, None]})


@pytest.mark.parametrize("engine", ENGINES)
def test_a_bushy_tree_divides_rows_as_predict_does(engine):
    x = np.random.default_rng(0).normal(size=(20, 50))
    x[abs(x) > 1] = np.nan
    check(engine, bushy(100), {f"x{i}": column.tolist() for i, column in enumerate(x)})


def test_a_split_with_thousands_of_branches_exports():
    tree, data = wide(3000), {"town": ["t0", "t2", "t2999", "elsewhere", None]}
    check(in_sqlite, tree, data)
    check(in_onnx, ftree.route_missing_one_way(tree), data)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("missing", [0, 1, "fractional"])
@pytest.mark.parametrize("threshold", [-math.inf, 0, math.inf])
def test_nan_is_missing_and_infinities_are_not(engine, missing, threshold):
    check(engine, stump(threshold, missing), {"x": [math.nan, None, -math.inf, math.inf, 0.0]})


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("counts", [(0.1, 0.2), (0.1, 0.2, 0)])
def test_a_tie_within_rounding_goes_to_the_first_class(engine, counts):
    other = (0.3 - 1e-12, 0.2, 0)[: len(counts)]
    assert engine(tree_of(cut("x", 0, leaf(*counts), leaf(*other))), {"x": [None]}) == ["a"]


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


def test_the_python_module_runs_with_no_packages(tmp_path):
    (tmp_path / "model.py").write_text(ftree.to_python(every_feature()), "ascii")
    code = "import model; print(model.predict(dict.fromkeys(model.FEATURES)))"
    ran = subprocess.run([sys.executable, "-S", "-c", code], cwd=tmp_path, capture_output=True)
    row = dict.fromkeys(["色泽", "size", "picked", "ripe"])
    assert ran.stdout.decode().strip() == ftree.predict_one(every_feature(), row)


def test_the_python_module_reads_cells_as_predict_does():
    noon = pd.Timestamp("2024-03-11 12:00")
    dates = [noon, noon + pd.Timedelta(500), noon.date(), noon.tz_localize("EST"), pd.NaT]
    dates += [np.datetime64("2024-03-11T13", "ns"), np.datetime64("NaT", "s")]
    cases = [
        (stump(noon.timestamp(), 1, kind="date"), "x", dates),
        (stump(0.1, 1), "x", [np.float32(0.1), np.int8(0), pd.NA, False, dt.timedelta(0)]),
        (two_means(), "code", [1, 1.0, np.int64(10), "10", "01", "one", 2, math.nan]),
    ]
    for tree, name, cells in cases:
        for cell in cells:
            check(in_python, tree, {name: [cell]})


def test_the_python_module_refuses_a_wrong_row():
    predict = module_of(stump(1))["predict"]
    with pytest.raises(TypeError, match="'x' must be a number, got 'tall'"):
        predict({"x": "tall"})
    with pytest.raises(ValueError, match="needs the column 'x'"):
        predict({"y": 1})


def test_the_python_module_takes_the_rows_that_predict_one_takes():
    frame = pd.DataFrame({0: [1, 1, 1], 1: [1, 2, 9], ("a", "b"): [5, 6, 5], "y": list("pqr")})
    tree = ftree.fit(frame, "y", ftree.cart())
    predict = module_of(tree)["predict"]
    for row in frame.iloc[1], frame.iloc[1].to_dict(), [1, 2, 6], np.array([1.0, 2, 6]):
        assert predict(row) == ftree.predict_one(tree, row) == "q"
    dated = ftree.fit({"Day": ["2024-01-01", "2024-03-01"]}, ["p", "q"], ftree.cart())
    for row in {"DAY": "2024-02-20"}, {"Day": dt.date(2024, 2, 20)}:
        assert module_of(dated)["predict"](row) == ftree.predict_one(dated, row) == "q"
    with pytest.raises(ValueError, match="'Day' must have no time zone"):
        module_of(dated)["predict"]({"Day": "2024-02-20T10:00+02:00"})


@pytest.mark.parametrize("engine", [*ENGINES, in_onnx])
def test_an_ordered_level_never_seen_goes_by_its_place(engine):
    order = {"size": ["XS", "S", "M", "L", "XL"]}
    tree = ftree.fit({"size": ["S", "L", "L"]}, list("pqq"), ftree.cart(), ordered=order)
    assert engine(tree, order) == list("pppqq")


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


def test_onnx_refuses_other_routes_and_names_the_conversion():
    with pytest.raises(ValueError, match=r"'色泽' routes it fractionally.*route_missing_one_way"):
        ftree.to_onnx(every_feature())
    model = ftree.to_onnx(ftree.route_missing_one_way(every_feature()))
    about = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert about["features"][0]["levels"] == ["", "c:\n", "it's", "青绿"]


def test_the_conversion_takes_the_heaviest_child_and_shares_what_it_leaves():
    kept = cut("y", 0, leaf(1, 0), leaf(0, 5), 0)
    root = ftree.route_missing_one_way(tree_of(cut("x", 0, leaf(2, 0), kept))).root
    assert root.missing == 1
    assert root.right is kept


def test_onnx_routes_missing_values_between_equal_leaves():
    inner = branch("x", [("q",), ("r",)], [leaf(1, 0), leaf(0, 1)], 0)
    tree = tree_of(branch("x", [("p",), ("q", "r")], [leaf(1, 0), inner], 1))
    check(in_onnx, tree, {"x": ["p", "q", "r", None]})


@pytest.mark.parametrize("engine", [*ENGINES, in_onnx])
def test_a_lone_leaf_exports(engine):
    check(engine, Tree(Leaf(Summary(1, 0.1)), (), stump(0).schema), {"x": [1.0, None]})


def test_without_onnx_one_line_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"^to_onnx needs onnx: pip install onnx$"):
        ftree.to_onnx(stump(1, 0))
