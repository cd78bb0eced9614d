import datetime as dt
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ftree
from tests.export.engines import (
    check,
    in_python,
    module_of,
)
from tests.handmade import (
    every_feature,
    stump,
    two_means,
)

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")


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


TIMES = ["2024-03-10", "2024-03-10 10:00", "2024-03-10 10:00:30", "2024-03-10 10:00:00.25"]
MOMENTS = pd.to_datetime([*TIMES, "2024-03-10 00:00:00.000000001"], format="ISO8601")


@pytest.mark.parametrize(
    ("cells", "nominal"),
    [
        (list(MOMENTS), ["x"]),
        (list(MOMENTS.to_numpy()), ["x"]),
        (list(MOMENTS[:4].tz_localize("Asia/Tokyo").to_pydatetime()), ["x"]),
        ([dt.date(2024, 3, 10), dt.date(2024, 3, 20)], ["x"]),
        ([b"oak", b"\xff", "é".encode()], []),
        (list(np.array([1, 2, 10**9], "m8[ns]")), []),
        (list(pd.to_timedelta([1, 2, 10**9])), []),
        (list(np.array([1, 2000, -(10**9), 10**14], "m8[ns]")), ["x"]),
        (list(np.array([0, 30, -3], "m8[h]")), ["x"]),
        (list(pd.to_timedelta([1, 10**6, -(10**9), 10**14])), ["x"]),
        ([dt.timedelta(hours=30), dt.timedelta(-2, 5, 7), dt.timedelta(0)], ["x"]),
    ],
    ids=[
        *("pandas", "numpy", "zoned", "days", "bytes", "numpy durations", "pandas durations"),
        *("nanosecond levels", "hour levels", "pandas levels", "timedelta levels"),
    ],
)
def test_the_python_module_reads_dates_as_levels_and_bytes_and_durations(cells, nominal):
    labels = list("pqrst")[: len(cells)]
    tree = ftree.fit({"x": cells}, labels, ftree.cart(), nominal=nominal)
    assert in_python(tree, {"x": cells}) == labels
