import datetime as dt
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ftree.data.dates import as_dates
from ftree.data.reading import read_column


def dates(*cells):
    return as_dates(read_column("born", list(cells)))


def iso(*cells):
    return dates(*cells).values.astype(str).tolist()


@pytest.mark.parametrize(
    "text",
    ["2024-01-31", "2024/1/31", "31.01.2024", "1/31/24", "Wed, 31st Jan 2024", "2024年1月31日"],
)
def test_a_date_is_read_in_any_spelling(text):
    assert iso(text) == ["2024-01-31"]


def test_gaps_among_dates_are_missing():
    column = dates("", "2024-01-02", None, "NA", " 2023-05-06", "2024-01-02")
    assert column.kind == "date"
    assert column.known.tolist() == [False, True, False, False, True, True]
    assert column.values.astype(str).tolist() == ["2024-01-02", "2023-05-06", "2024-01-02"]


@pytest.mark.parametrize(
    "cells",
    [["a"], ["", "NA"], [True], [1], ["2024"], ["1.2.10"], ["2024-02-31"], ["01/02/2024", "soon"]],
)
def test_anything_else_is_no_column_of_dates(cells):
    assert dates(*cells) is None


def test_other_text_does_not_load_pyarrow():
    script = (
        "import sys; from ftree.data import dates, reading;"
        "dates.as_dates(reading.read_column('x', ['a', 'b'])); print('pyarrow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_times_with_a_zone_are_in_utc_and_say_so():
    for text in ("2024-03-01T14:00+02:00", "1 Mar 2024 12:00 UTC"):
        column = dates(text)
        assert (column.zoned, column.values.tolist()) == (True, [dt.datetime(2024, 3, 1, 12)])
    assert not dates("2024-03-01 12:00").zoned


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "03/04/2024"], "2024-02-01 or 2024-01-02"),
        (["24-03-15", "24-11-02", "23-07-28"], "2015-03-24 or 2024-03-15"),
        (["3/14/55", "7/30/99"], "1955 or 2055"),
        (["3/14/55"], "1955 or 2055"),
        (["3/14/22", "7/30/70"], "1922 or 2022"),
        (["2024-03-01T12:00Z", "2024-03-01T12:00"], "no time zone"),
    ],
)
def test_dates_that_can_be_read_two_ways_are_refused(cells, cause):
    with pytest.raises(ValueError, match=rf"'born' .*{cause}.*convert.*nominal=\['born'\]"):
        dates(*cells)


def test_two_digit_years_must_lie_near_each_other():
    assert iso("3/14/98", "7/30/03") == ["1998-03-14", "2003-07-30"]
    with pytest.raises(ValueError, match="1924 or 2024"):
        dates("3/14/24", "7/30/71")


def test_beside_the_1900s_two_digit_years_end_with_2029():
    assert iso("3/14/98", "7/30/29") == ["1998-03-14", "2029-07-30"]
    assert iso("3/14/05", "7/30/30") == ["2005-03-14", "2030-07-30"]
    with pytest.raises(ValueError, match="1930 or 2030"):
        dates("3/14/98", "7/30/30")


@given(st.datetimes(dt.datetime(1000, 1, 1)), st.sampled_from(["hours", "minutes", "auto"]))
def test_an_iso_time_is_the_same_beside_another_spelling(time, detail):
    text = time.isoformat(timespec=detail)
    assert dates(text).values[0] == dates(text, "1 Mar 2024").values[0] == np.datetime64(text)
