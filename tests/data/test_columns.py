"""A column reads the same however it is held."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ftree
from ftree.data.reading import read_column


def cells_of(column):
    column = column.as_nominal()
    return [None if np.isnan(code) else column.levels[int(code)] for code in column.floats()]


@pytest.mark.parametrize(
    "hold",
    [
        lambda cells: pd.Series(cells, dtype=object),
        lambda cells: pd.Series(np.array(cells, object).repeat(2), dtype=object)[::2],
        lambda cells: pd.Series(cells, dtype="string[pyarrow]"),
        lambda cells: pd.array(cells, dtype="string[pyarrow]"),
        pl.Series,
        lambda cells: pl.Series(cells, dtype=pl.Categorical),
        lambda cells: pa.chunked_array([cells[:1], [], cells[1:]], pa.string()),
        lambda cells: pa.array(["cut", *cells], pa.string_view())[1:],
    ],
)
def test_text_keeps_every_cell_and_gap(hold):
    copy = "".join(["s", "un"])  # equal to "sun", but another object
    cells = ["sun", None, "", "a\0b", "a\0c", copy, "é"] * 200 + ["late"]
    column = read_column("sky", hold(cells))
    assert cells_of(column) == cells
    assert column.as_nominal().levels == ("", "a\0b", "a\0c", "late", "sun", "é")


def test_recurring_objects_that_are_equal_but_of_two_types_are_refused_as_in_a_list():
    cells, messages = [1, True, 1] * 200, set()
    for held in cells, pd.Series(cells, dtype=object):
        with pytest.raises(TypeError, match="must hold one of") as refusal:
            read_column("flag", held)
        messages.add(str(refusal.value))
    assert len(messages) == 1


@pytest.mark.parametrize("unit", ["h", "s", "ms", "us", "ns"])
def test_durations_are_the_same_levels_in_every_unit(unit):
    waits, y = np.array([240, 48, -1, 30], "m8[h]"), [*"abcd"]
    tree = ftree.fit({"wait": waits.astype(f"m8[{unit}]")}, y, ftree.id3(), nominal="wait")
    levels = ("-1 days +23:00:00", "1 days 06:00:00", "10 days 00:00:00", "2 days 00:00:00")
    assert tree.schema.features[0].levels == levels
    for held in waits, waits.tolist(), pd.Categorical(waits.astype("m8[s]")):
        assert list(ftree.predict(tree, {"wait": held})) == y


def test_durations_a_nanosecond_apart_are_different_levels():
    waits = pd.Series(np.array([0, 1, 1000, 10**6, 10**9], "m8[ns]") + np.timedelta64(9999, "D"))
    assert cells_of(read_column("wait", waits)) == list(map(str, waits))


def test_a_target_that_is_a_column_of_durations_in_days_leaves_that_column_out():
    frame = pd.DataFrame({"wait": pd.to_timedelta([2, 10, 3, 100], "D"), "age": [1, 2, 3, 4]})
    with pytest.warns(UserWarning, match="that column recoded"):
        tree = ftree.fit(frame, frame["wait"].dt.days, task="regression")
    assert [feature.name for feature in tree.schema.features] == ["age"]


@pytest.mark.parametrize(
    "empty", [pd.Series(dtype="str"), pl.Series(dtype=pl.String), pa.chunked_array([], pa.string())]
)
def test_text_may_have_no_rows(empty):
    assert cells_of(read_column("sky", empty)) == []
