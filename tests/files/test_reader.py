import datetime as dt
import io
import re
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ftree
from ftree.data.arrow import from_strings
from ftree.data.spellings import parse_number
from ftree.files.cells import Cells
from ftree.files.numbers import read_numbers
from ftree.files.request import Request
from tests.files.reading import BODY, CLEAN, HEADER, column, read

SEMICOLONS = CLEAN.replace(",", ";")
DATE = r"(\d{4})-(\d\d)-(\d\d)"


def test_a_clean_file_gives_typed_columns():
    table = read(CLEAN)
    assert list(table) == HEADER.split(",")
    first = [cells[0] for cells in table.values()]
    assert repr(first) == repr(["Lyon", 24, 23152.25, dt.date(2023, 10, 2), "no"])


SAME = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines": "\n" + CLEAN.replace("no\n", "no\n  \n\n,,,,\n") + ",,,,\n",
    "padding": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",no", ', "no"'),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "aligned by spaces": CLEAN.replace(",", "   "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": re.sub(r"(\d{3})\.", r".\1,", SEMICOLONS),
    "thousands spaces": re.sub(r"(\d{3})\.", "\u00a0\\1,", SEMICOLONS),
    "dollars": re.sub(r"(\d\d)(\d{3}\.\d+)", r'"$\1,\2"', CLEAN),
    "exponent": CLEAN.replace("23152.25", "2.315225E+04"),
    "full-width digits": CLEAN.replace("24", "２４"),
    "day first": re.sub(DATE, r"\3.\2.\1", CLEAN),
    "month first": re.sub(DATE, r"\2/\3/\1", CLEAN),
    "month names": re.sub(DATE, lambda m: f"{dt.date.fromisoformat(m[0]):%d %b %Y}", CLEAN),
    "chinese dates": re.sub(DATE, r"\1年\2月\3日", CLEAN),
    "weekdays": re.sub(DATE, lambda m: f"{dt.date.fromisoformat(m[0]):%a %d %b %Y}", CLEAN),
    "percentages": CLEAN.replace("5,2", "5 %,2"),
    "reais": re.sub(r"(\d{5}\.)", r"R$ \1", CLEAN),
    "utf-16": CLEAN.encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_reads_as_the_clean_one(form):
    with warnings.catch_warnings(action="error"):
        assert read(SAME[form]) == read(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("48", "about 48"), "line 3: the column 'age' holds numbers.*'about 48'"),
        (CLEAN.replace("\nOslo,48", "\n\nOslo,4 8"), "line 4: the column 'age'"),
        (CLEAN.replace("Lyon,24", '"Ly\non",24').replace("48", "x"), "line 4: the column 'age'"),
        (CLEAN.replace("03-21", "02-31"), "line 3: the column 'since' holds dates"),
        (f"{HEADER}\n,years,EUR,,\n{BODY}", "line 2: .*'years'"),
        (CLEAN.replace("48,", ""), "line 3 has 4 cells"),
        (CLEAN.replace("48,", "48,1,"), "line 3 has 6 cells"),
        (CLEAN.replace("21,no", '21,"no'), "line 3 .* open quote"),
        ("d,y\n01/02/2024,a\n03/04/2024,b\n", "line 2: .*2024-02-01 or 2024-01-02.*day_first"),
        ("x;y\n1,234;a\n5,678;b\n", "line 2: .*1234 or 1.234.*decimal"),
        ("x,y\n5,a\n-,b\n-,b\n-,a\n7,a\n", "line 3: the column 'x' holds numbers"),
        ('x,y\n"1,234",a\n12,b\n', "line 2: .*1234 or 1.234.*decimal"),
        ("x;y\n1.234;a\n5.678;b\n", "line 2: .*1.234 or 1234.*decimal"),
        ("d,y\n3/14/55,a\n7/30/99,b\n", "line 2: '3/14/55' in the column 'd' .*1955 or 2055"),
        ("t,y\n2024-03-01T12:00Z,a\n2024-03-01T12:00,b\n", "line 3: .*'t' has no time zone"),
        ("a;b,c\n1;x,3\n", "separated by any of ';', ','"),
        ("x,x,y\n1,2,a\n", "2 columns called 'x'"),
        (HEADER, "no rows"),
        (" \n", "empty"),
        (bytes(range(32)) * 9, "neither text nor"),
        (b"PAR1\x15\x00", "Parquet file is damaged"),
    ],
)
def test_a_file_that_cannot_be_read_says_where_and_why(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_options_settle_what_a_file_leaves_open():
    assert column("01/02/2024", day_first=True) == [dt.date(2024, 2, 1)]
    assert column("01/02/2024", day_first=False) == [dt.date(2024, 1, 2)]
    assert column("1,234", separator=";", decimal=",") == [1.234]
    assert column("1.234", separator=";", decimal=",") == [1234]
    assert read("1,a\n2,b\n", header=False) == {"x0": [1, 2], "x1": ["a", "b"]}
    assert read("2023,2024\n5,6\n", header=True) == {"2023": [5], "2024": [6]}
    assert read("x:y\né:2\n".encode("cp437"), encoding="cp437", separator=":")["x"] == ["é"]
    assert read("x,y\n1,a\n2,b\nz,c\n", ignore="x") == {"y": ["a", "b", "c"]}


def test_other_columns_settle_the_decimal_mark():
    assert read("a;b\n1.234;0,5\n2.500;1,25\n") == {"a": [1234, 2500], "b": [0.5, 1.25]}
    assert read('a,b\n"1,234",0.5\n12,1.25\n') == {"a": [1234, 12], "b": [0.5, 1.25]}


def test_missing_marks_depend_on_the_column_and_can_be_replaced():
    marks = ["", "?", "NA", "n/a", "NaN", "#DIV/0!"]
    assert repr(column("1", *marks)) == repr([1, *[None] * 6])
    assert column("none", "?", "NA", "n/a") == ["none", None, None, "n/a"]
    assert column("EU", "NA", "", missing=[]) == ["EU", "NA", None]
    assert column("1.5", "-999.0", missing="-999") == [1.5, None]


def test_codes_are_nominal_but_never_silently():
    with pytest.warns(UserWarning, match="read 'x' as nominal.*'more' on line 4"):
        assert column(*["2", "4", "more"] * 2)[:3] == ["2", "4", "more"]
    assert column("01", "1", nominal="x") == ["01", "1"]
    assert column("10", "2", nominal="x") == [10, 2]


@pytest.mark.parametrize(
    "codes",
    [
        ["02134", "00501", "10001"],
        ["01", "1", "001"],
        ["01", "1"],
        ["01", "75", "92"],
        ["0730", "12"],
    ],
)
def test_codes_keep_their_zeros(codes):
    assert column(*codes, "?") == [*codes, None]
    assert read("x,y\n" + "".join(f"a,{code}\n" for code in codes))["y"] == codes


def test_padded_months_and_hours_are_numbers():
    assert column(*(f"{hour:02}" for hour in range(24))) == list(range(24))
    assert column("01.5", "02") == [1.5, 2]


def test_one_padded_cell_does_not_make_numbers_nominal():
    with pytest.raises(ValueError, match=r"line 202: '007' .* leading zero.*nominal.*numeric"):
        column(*range(200), "007")


def test_a_padded_quantity_is_a_number_when_named():
    assert column("00310", "?", "01200", numeric="x") == [310, None, 1200]
    assert column(*range(200), "007", numeric=["x"])[-1] == 7
    with pytest.raises(ValueError, match="line 3: the column 'x' holds numbers, but has 'few'"):
        column("00310", "few", numeric="x")
    with pytest.raises(ValueError, match="'x' cannot be both numeric and levels"):
        column("00310", numeric="x", nominal="x")
    with pytest.raises(ValueError, match=r"numeric.*'z'"):
        column("00310", numeric="z")


def test_na_among_abbreviations_is_a_level():
    with pytest.warns(UserWarning, match=r"'NA' in the column 'x' as a level.*missing=\['NA'\]"):
        assert column(*["NA"] * 200, "EMEA", "APAC")[-3:] == ["NA", "EMEA", "APAC"]
    assert column("NA", "EMEA", missing="NA") == [None, "EMEA"]


@pytest.mark.parametrize("others", [["red", "blue"], ["M", "F"], ["TRUE", "FALSE"]])
def test_na_among_other_text_is_a_gap(others):
    with warnings.catch_warnings(action="error"):
        assert column("NA", *others) == [None, *others]


def test_a_gap_elsewhere_does_not_cost_a_region_its_name():
    with pytest.warns(UserWarning, match="'NA' in the column 'x' as a level"):
        assert read("x,n\nEU,NA\nNA,2\n") == {"x": ["EU", "NA"], "n": [None, 2]}


def test_two_digit_years_to_predict_stay_in_the_century_of_training():
    born = np.array(["1930-01-01", "1950-01-01"], "M8[D]")
    tree = ftree.fit({"x": born, "y": ["a", "b"]}, "y", ftree.id3())
    assert column("3/14/75", tree=tree) == [dt.date(1975, 3, 14)]
    with pytest.raises(ValueError, match="1925 or 2025"):
        column("3/14/25", tree=tree)


def test_the_columns_can_be_written_to():
    assert all(cells.flags.writeable for cells in ftree.read_csv(io.StringIO(CLEAN)).values())


@settings(max_examples=300)
@given(st.text("0123456789+-.eE", min_size=1, max_size=6))
def test_arrow_takes_a_plain_numeral_only_as_the_pattern_does(text):
    numbers = read_numbers(
        Cells("x", np.array([2]), from_strings([text]), np.array([0])), Request(decimal=".")
    )
    expected = [parse_number(text, "."), parse_number(text, ","), np.nan]
    assert np.array_equal(numbers, [next(n for n in expected if n is not None)], True)


def test_a_shared_unit_is_dropped_and_other_amounts_are_never_silently_nominal():
    with pytest.warns(UserWarning, match="'x' as numbers, without the unit 'kg'"):
        assert column("12 kg", "3.5kg", "?", "7 kg") == [12, 3.5, None, 7]
    for cells in (["12 kg", "500 g", "7 kg"], ["$5", "€6", "$7"], ["9:30", "10:15", "12:00"]):
        with pytest.warns(UserWarning, match="read 'x' as nominal"):
            assert column(*cells) == cells
    with pytest.raises(ValueError, match=r"line 4: .* has '0\.07'"):
        column("5%", "0", "0.07", "9%")
    for levels in (["2WD", "4WD"], ["1st", "2nd", "3rd"] * 2, ["1x", "2x", "4x"] * 2):
        assert column(*levels) == levels
    tree = ftree.fit({"x": [1, 20], "y": ["a", "b"]}, "y", ftree.id3())
    with pytest.warns(UserWarning, match="without the unit 'kg'"):
        assert column("12 kg", tree=tree) == [12]


def test_many_distinct_cells_are_judged_as_few_are():
    names = [f"user{i}" for i in range(5000)]
    assert column(*names, "?") == [*names, None]
    with pytest.raises(ValueError, match=r"line 3: .*holds numbers"):
        column(0, "x", *range(5000))


def test_a_file_on_disk_reads_as_an_open_one(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN, encoding="utf-16")
    assert ftree.read_csv(tmp_path / "t.csv")["pay"].tolist() == read(CLEAN)["pay"]


def test_levels_that_look_alike_stay_distinct_with_a_warning():
    with pytest.warns(UserWarning, match="line 4: .*'Aa', 'aa'"):
        assert column("Aa", "Aa", "aa") == ["Aa", "Aa", "aa"]
    assert column("e\u0301", "\u00e9") == ["é", "é"]


def test_long_integers_and_times_lose_nothing():
    for big in (2**53, 10**20):
        assert column(big, big + 1, "") == [big, big + 1, None]
    times = column("2024-03-01T12:00:00.5", "1 Mar 2024 12:30 AM")
    assert times == [dt.datetime(2024, 3, 1, 12, 0, 0, 500_000), dt.datetime(2024, 3, 1, 0, 30)]


def test_iso_times_are_instants_whatever_follows_them():
    noon = dt.datetime(2024, 3, 1, 12)
    assert column("2024-03-01 12:00:00", "NA") == [noon, None]
    assert column("2024-03-01T14:00+02:00", "?") == [noon.replace(tzinfo=dt.UTC), None]
    assert column(*["2024-03-01 12:00"] * 200, "1 Mar 2024 12:00") == [noon] * 201


def test_cells_far_below_the_first_rows_count_too():
    assert column(*range(200), 0.5, "#VALUE!")[-3:] == [199, 0.5, None]
    with pytest.raises(ValueError, match="line 202"):
        column(*range(200), "x")


def test_a_tree_decides_how_its_columns_are_read():
    tree = ftree.fit(
        {"a code": ["01", "1", "NA"], "n": [1, 1, 1], "y": [0, 1, 2]}, "y", ftree.id3()
    )
    assert read("a code\n01\nNA\n", tree=tree) == {"a code": ["01", "NA"]}
    table = read("A Code,n,y\n1,1,0\n,,\n01,dirt,dirt\n", tree=tree)
    assert table["a code"] == ["1", None, "01"]
    tree = ftree.fit({"n": [1, 2], "y": ["a", "b"]}, "y", ftree.id3())
    assert read("n\n1\n\n2\nNA\n", tree=tree) == {"n": [1, None, 2, None]}
    with pytest.raises(ValueError, match="line 2: the column 'n' holds numbers"):
        read("n\nmany\n", tree=tree)


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame({"x": ["1", "2", "1"], "y": [True, False, True]}, index=[7, 3, 9])
    frame.to_parquet(tmp_path / "t.parquet")
    table = ftree.read_csv(tmp_path / "t.parquet")
    assert ftree.fit(table, "y", ftree.id3()) == ftree.fit(frame, "y", ftree.id3())


def test_only_reading_loads_pyarrow():
    script = "import sys, ftree; ftree.fit, ftree.evaluate; print('pyarrow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def outcome(content):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            return read(content)
        except ValueError as error:
            return str(error)


PIECES = [*',,,\n\n;\t "?.-01ax\r\0é', "NA", "1e999", "2024-01-02", "1/2/24", "Total", "9" * 20]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.text() | st.binary())
def test_any_content_gives_a_table_or_a_value_error(content):
    table = outcome(content)
    assert isinstance(table, str) or len(set(map(len, table.values()))) == 1


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=8))
def test_floats_survive_a_file_exactly(numbers):
    assert np.array_equal(column(*numbers, header=True), numbers)
