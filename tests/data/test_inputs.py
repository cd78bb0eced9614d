"""Inputs that break decision-tree libraries, through the public API and in every kind of table."""

import datetime as dt
import json
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ftree
from ftree.data import encode, labelled_table, training_table

NAN, INF = float("nan"), float("inf")
TABLES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "dict": dict,
    "numpy": lambda columns: np.array(list(columns.values())).T,
    "rows": lambda columns: list(zip(*columns.values(), strict=True)),
    "records": lambda c: [dict(zip(c, row, strict=True)) for row in zip(*c.values(), strict=True)],
}
NAMED = ["pandas", "polars", "arrow", "dict", "records"]


@pytest.fixture(params=TABLES)
def table(request):
    return lambda *columns: TABLES[request.param]({f"x{i}": c for i, c in enumerate(columns)})


def fit(data, y, recipe=None, **options):
    task = "regression" if isinstance(y[0], float) else None
    return ftree.fit(data, list(y), recipe or ftree.cart(), task=task, **options)


def predictions(tree, data, **options):
    return ftree.predict(tree, data, **options).tolist()


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([16777216, 16777216, 16777217, 16777217], "aabb"),
        ([20240311, 20240312, 20240313, 20240314], "aabb"),
        ([1710000000, 1710000010, 1710000020, 1710000030], "aabb"),
        ([1e-9, 2e-9, 8e-9, 9e-9], "aabb"),
        ([1.0, 1 + 2**-52], "ab"),
        ([1 + 2**-52, 1 + 2**-51], "ab"),
        ([1.2e308, 1.6e308], "ab"),
        ([-INF, 0.0, 5.0, INF], "abbc"),
        ([1, 2, 3, 4, 5, 6], [1e-9] * 3 + [3e-9] * 3),
        ([1, 2, 3, 4, 5, 6], [1e9] * 3 + [1e9 + 1] * 3),
        ([7.0, 7.0, NAN, NAN], "aabb"),
        (["it's", "a,b", "c:\\n", ""], "abcd"),
        ([True, False], "ab"),
        ([1, 2, 3, 4], [10, 10, 2, 2]),
        ([1, 2], [True, False]),
    ],
)
def test_the_training_rows_are_recalled_also_after_saving(table, x, y):
    text = ftree.to_json(fit(table(x), y))
    json.loads(text, parse_constant=pytest.fail)
    assert repr(predictions(ftree.from_json(text), table(x))) == repr(list(y))


def test_a_threshold_between_huge_numbers_is_finite(table):
    assert 1.2e308 <= fit(table([1.2e308, 1.6e308]), "ab").root.threshold < 1.6e308


def test_integers_that_float64_would_merge_are_refused_unless_nominal(table):
    data = table([2**53, 2**53, 2**53 + 1, 2**53 + 1])
    with pytest.raises(ValueError, match="'x0' holds 9007199254740992 and 9007199254740993"):
        fit(data, "aabb")
    assert predictions(fit(data, "aabb", nominal="x0"), data) == list("aabb")


def test_a_constant_target_is_one_leaf(table):
    assert fit(table(list(range(6))), [7.7] * 6).n_leaves == 1


def test_a_printed_threshold_separates_the_same_rows(table):
    printed = str(fit(table([0.001, 0.002, 0.004, 0.005]), "aabb"))
    assert 0.002 <= float(re.search(r"<= (\S+)", printed)[1]) < 0.004


def test_the_route_of_missing_values_is_printed_and_followed(table):
    assert "is missing" in str(fit(table([7.0, 7.0, NAN, NAN]), "aabb"))
    one, other = (fit(table([1.0, 9.0, NAN]), y) for y in ("aba", "abb"))
    assert str(one) != str(other)
    assert ftree.to_json(one) != ftree.to_json(other)
    tree = fit(table([1, 2, 9]), "aab")
    assert predictions(tree, table([NAN])) == [tree.root.children[tree.root.missing].summary.value]


@pytest.mark.parametrize("recipe", [ftree.cart(), ftree.id3()])
def test_empty_and_constant_columns_are_passed_over(table, recipe):
    assert (
        fit(table([NAN] * 4, [1.0] * 4, [1.0, 2.0, 3.0, 4.0]), "aabb", recipe).root.feature == "x2"
    )


def test_an_unseen_level_is_named_with_a_near_match(table):
    tree, new = fit(table(["red", "red", "grey"]), "aab"), table(["green", "grey"])
    with pytest.warns(UserWarning, match="'x0' has 'green' .did you mean 'grey'") as caught:
        assert predictions(tree, new) == ["a", "b"]
    assert [warning.filename for warning in caught] == [__file__]
    assert predictions(tree, new, unseen="abstain") == [None, "b"]
    with pytest.raises(ValueError, match="'green'"):
        predictions(tree, new, unseen="error")


@pytest.mark.parametrize("gap", [NAN, None, pd.NA])
def test_a_row_without_a_target_is_left_out(table, gap):
    with pytest.warns(UserWarning, match="left out 1 row"):
        tree = fit(table(["p", "p", "q", "r"]), ["a", "a", gap, "b"])
    assert tree == fit(table(["p", "p", "r"]), "aab")


CATEGORIES = {
    "pandas": lambda v: pd.Series(pd.Categorical(v, categories=list(dict.fromkeys(v)))),
    "arrow": lambda v: pa.array(v).dictionary_encode(),
    "polars": lambda v: pl.Series(list(map(str, v)), dtype=pl.Categorical),
}


@pytest.mark.parametrize("make", CATEGORIES.values(), ids=CATEGORIES)
def test_categories_have_no_order_and_match_by_value(make):
    tree = fit({"x": make([1, 2, 3, 1, 2, 3])}, "abaaba", ftree.cart(max_depth=1))
    assert predictions(tree, {"x": make([2, 3, 2])}) == list("bab")


def test_intervals_and_bytes_are_levels():
    data = {"band": pd.cut([1, 2, 8, 9], [0, 5, 10]), "raw": np.array([b"u", b"u", b"v", b"v"])}
    levels = [feature.levels for feature in training_table(data, list("aabb")).schema.features]
    assert levels == [("(0, 5]", "(5, 10]"), ("u", "v")]


@pytest.mark.parametrize("kind", NAMED)
def test_columns_match_by_name_and_only_tested_ones_are_needed(kind):
    tree = fit(TABLES[kind]({"a": [1, 1], "size": [1, 9]}), "pq")
    assert predictions(tree, TABLES[kind]({"extra": ["u"], "SIZE": [9], "a": ["dirt"]})) == ["q"]
    with pytest.raises(ValueError, match=r"needs the column 'size'.*did you mean 'sise'"):
        predictions(tree, TABLES[kind]({"sise": [9]}))
    with pytest.raises(TypeError, match="'size' must hold numbers, got 'big'"):
        predictions(tree, TABLES[kind]({"size": ["1", "big"]}))


def test_arrays_match_by_position_with_or_without_the_columns_left_out():
    rows = np.array([[0, 5, 1], [1, 5, 9]])
    tree = ftree.fit(rows, "x0", ftree.cart())
    assert predictions(tree, rows) == predictions(tree, rows[:, 1:]) == [0, 1]
    with pytest.raises(ValueError, match=r"2 features.*got 3 columns"):
        predictions(fit(rows[:, 1:], "ab"), rows)


def test_a_leaf_answers_every_row_of_any_named_table():
    assert predictions(fit({"x": [1, 2]}, "aa"), {"other": [1, 2, 3]}) == list("aaa")


@pytest.mark.parametrize(
    ("data", "y", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), ["a"], "2 columns called 'x'"),
        (pa.table([[1], [2]], names=["x", "x"]), ["a"], "2 columns called 'x'"),
        (pl.DataFrame({"x": [], "y": []}), "y", "no rows"),
        ([], [], "no rows"),
        ([[1, 2], [3]], ["a", "b"], "ragged"),
        ({"x": [1, 2], "y": ["a"]}, "y", "'y' has length 1"),
        ([[1], [2]], ["a", "b", "c"], "target has length 3"),
        (np.arange(2), ["a", "b"], "reshape"),
        ("loans.csv", "y", "read_csv"),
        ({"y": [1, 2]}, "y", "no column to split on"),
        ({"x": [1], "play": [2]}, "paly", "did you mean 'play'"),
        ([[1]] * 4, [1, 1, "1", "1"], r"int \(1\) and str \('1'\)"),
        ([[1], ["?"]], ["a", "b"], "'x0' must hold one of"),
        ([[1j]], ["a"], "complex"),
        ([[10**400]], ["a"], "past 1.8e308"),
        ([[Decimal("0.1")], [Decimal("0.1" + "0" * 20 + "1")]], ["a", "b"], "cannot tell apart"),
        ({"t": np.array([2**60, 2**60 + 1], "M8[ns]")}, ["a", "b"], "cannot tell apart"),
        (pd.DataFrame({"x": [1, 2]}), pd.Series(["a", "b"], index=[1, 0]), "another order"),
        ([[1], [2]], [None, None], "missing in every row"),
        ([[1], [2]], [0.5, INF], "must be finite"),
        ([[1], [2]], [1e-200, 2e-200], "must vary"),
        ([[1], [2]], [1.0, 5.0], "task="),
        ([[1]] * 40, range(40), "task="),
        ([[1], [2]], [["a", 0.5], ["b", 1.5]], "one task"),
        ([[1]] * 10_001, list(map(str, range(10_001))), "10,001 classes"),
    ],
)
def test_bad_tables_get_an_error_that_names_the_cause(data, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ftree.fit(data, y)


def test_a_list_as_long_as_the_table_is_values_and_a_tuple_is_names():
    data = {"x": [1, 2], "a": [0, 1], "b": [1, 0]}
    assert training_table(data, ["a", "b"]).classes == (("a", "b"),)
    assert training_table(data, ("a", "b")).schema.targets == ("a", "b")


def test_numbers_held_as_text_are_not_silently_nominal():
    with pytest.warns(UserWarning, match=r"'x' holds numbers as text, such as '\?'"):
        training_table({"x": [*map(str, range(15)), "?"]}, [0, 1] * 8)
    with pytest.warns(UserWarning, match="'x0' holds numbers as text"):
        training_table(np.array([[1.5, "a"], [2.5, "b"], [3.5, "a"]]), [0, 1, 1])


def test_nan_in_an_array_of_text_is_not_a_class():
    with pytest.warns(UserWarning, match="left out 1 row"):
        table = training_table({"x": [1, 2, 3]}, np.array(["a", NAN, "b"]))
    assert table.classes == (("a", "b"),)


def test_an_instant_is_the_same_float_in_every_unit_zone_and_library():
    moments = [
        dt.datetime(2024, 3, 1, 12, 0, 0, 123_000),
        dt.datetime(1960, 1, 1, 0, 0, 0, 7000),
        None,
    ]
    east = dt.timezone(dt.timedelta(hours=8))
    aware = [m and m.replace(tzinfo=dt.UTC).astimezone(east) for m in moments]
    columns = [moments, aware, pd.Series(aware), pd.Series(aware).tolist(), pa.array(aware)]
    for unit in ("ms", "us", "ns"):
        array = np.array(moments, f"M8[{unit}]")
        columns += [array, pd.Series(array), pl.Series(array), pa.array(array, from_pandas=True)]
    expected = [1709294400 + 0.123, -315619200 + 0.007, NAN]
    for column in columns:
        encoded = training_table({"t": column}, list("abc"))
        assert encoded.schema.features[0].kind == "date"
        np.testing.assert_array_equal(encoded.x[:, 0], expected)


def test_dates_fitted_in_seconds_are_predicted_in_nanoseconds_but_not_from_numbers():
    days = np.array(["2024-01-01", "2024-01-02", "2024-01-09"], "M8[s]")
    tree = fit({"t": days}, "aab")
    assert predictions(tree, pd.DataFrame({"t": days.astype("M8[ns]")})) == list("aab")
    with pytest.raises(TypeError, match="'t' must hold dates"):
        predictions(tree, {"t": [20240101]})


@pytest.mark.parametrize(
    "make",
    [
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
        lambda columns: pl.DataFrame(columns).lazy(),
        *(TABLES[kind] for kind in NAMED),
    ],
)
def test_nulls_are_missing(make):
    data = make(
        {"n": [1, None, 3], "b": [True, None, False], "s": ["v", None, ""], "e": [None] * 3}
    )
    encoded = training_table(data, [0, 1, 0])
    np.testing.assert_array_equal(encoded.x, [[1, 1, 1, NAN], [NAN] * 4, [3, 0, 0, NAN]])
    assert repr(encoded.schema.features[1].levels) == "(False, True)"


def test_a_weight_counts_rows(table):
    assert fit(table([0, 1, 9, 10]), "abbb", weights=[1, 0, 0, 1]) == fit(table([0, 10]), "ab")
    assert fit(table([0, 10]), "ab").root.threshold == 5
    assert fit(table([1, 2]), "ab", ftree.cart(min_leaf=2), weights=[50, 50]).n_leaves == 2


@pytest.mark.parametrize("weight", [1, 0.1, 1e-200])
def test_the_scale_of_equal_weights_does_not_move_the_cut(table, weight):
    tree = fit(table([1, 2, 3, 4, 5, 6]), "aabbaa", ftree.cart(max_depth=1), weights=[weight] * 6)
    assert tree.root.threshold == 2.5


@pytest.mark.parametrize(
    "weights", [[1, -1], [1, NAN], [0, 0], [1, INF], [1e308] * 2, [1], ["1", "2"]]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises((TypeError, ValueError), match="weights"):
        fit([[1], [2]], "ab", weights=weights)


def test_rows_of_no_weight_leave_no_level_class_or_side_value():
    data = {"x": ["p", "q", "r"], "w": [2, 0, 1], "note": [[1], "two", None], "y": [5, 6, 7]}
    encoded = training_table(data, "y", weights="w", ignore="note")
    assert encoded.schema.features == (ftree.Feature("x", "nominal", ("p", "r")),)
    assert (encoded.classes, encoded.side["note"].tolist()) == (((5, 7),), [[1], None])


def test_a_float_array_is_not_copied():
    x = np.arange(6.0).reshape(3, 2)
    encoded = training_table(x, [0, 1, 0])
    assert np.shares_memory(encoded.x, x)
    assert encode(encoded.schema, x, [1])[0] is x


def test_codes_match_the_numbers_that_a_reader_made_of_them():
    tree = fit({"code": ["01", "02", "x"]}, "abc")
    assert predictions(tree, {"code": [2, 1]}) == ["b", "a"]
    tree = fit({"code": ["01", "1", "x"]}, "abc")
    assert predictions(tree, {"code": [1]}, unseen="abstain") == [None]


def test_other_rows_take_the_tree_s_classes_and_new_ones_follow():
    tree = ftree.fit({"x": ["p", "q"], "y": ["m", "n"]}, "y", ftree.id3())
    encoded = labelled_table(tree, {"y": ["n", "a"], "x": ["q", "p"]})
    assert encoded.classes == (("m", "n", "a"),)
    assert (encoded.y.tolist(), encoded.x.tolist()) == ([[1], [2]], [[1], [0]])
    with pytest.raises(TypeError, match="classes like 'm'"):
        labelled_table(tree, {"x": ["p"]}, [0])


def test_dates_left_as_text_are_dates_unless_they_are_categories(table):
    days = ["2024-01-01", "2024-01-05", "2024-03-01"]
    tree = fit(table(days), "aab")
    assert predictions(tree, table(["2025-06-01", "2023-12-31"])) == ["b", "a"]
    assert predictions(tree, table([dt.date(2025, 6, 1)])) == ["b"]
    assert fit({"t": pd.Categorical(days)}, "aab").schema.features[0].kind == "nominal"
    assert fit({"t": days}, "aab", nominal="t").schema.features[0].kind == "nominal"


@pytest.mark.parametrize("kind", NAMED)
def test_times_with_a_zone_and_without_are_never_compared(kind):
    bare = [dt.datetime(2024, 1, 1, hour) for hour in (8, 10)]
    zoned = [time.replace(tzinfo=dt.UTC) for time in bare]
    for fitted, given in (bare, zoned), (zoned, bare):
        tree = ftree.from_json(ftree.to_json(fit(TABLES[kind]({"at": fitted}), "ab")))
        assert predictions(tree, {"at": fitted}) == ["a", "b"]
        assert len(predictions(tree, {"at": [None]})) == 1
        with pytest.raises(ValueError, match=r"'at' had (a|no) time zone in training"):
            predictions(tree, TABLES[kind]({"at": given}))
    with pytest.raises(ValueError, match="'at' mixes times with a zone"):
        fit({"at": [bare[0], zoned[1]]}, "ab")


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.String, pl.Enum(["v", "u"])])
def test_a_polars_frame_is_read_through_arrow(dtype):
    frame = pl.DataFrame({"x": pl.Series(["u", None, "v", "u"], dtype=dtype)})
    assert fit(pa.table(frame), "abca") == fit(frame, "abca")


def test_no_near_match_is_sought_among_very_many_levels():
    tree = fit({"x": [f"code{i}" for i in range(600)]}, "ab" * 300)
    with pytest.warns(UserWarning, match="'x' has 'code600'; treated as missing"):
        ftree.predict_one(tree, {"x": "code600"})
