import csv
import datetime as dt
import io
import re
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ftree
from ftree import datasets

CLEAN = """\
town,age,pay,since,ok
Lyon,24,23152.25,2023-10-02,no
Oslo,48,33170.75,2021-03-21,no
Lyon,33,51196.5,2021-02-16,yes
Oslo,61,69754.25,2019-12-28,yes
"""
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")
DATE = r"(\d{4})-(\d\d)-(\d\d)"


@pytest.fixture
def read():
    return read_lists


def read_lists(text, **options):
    file = io.BytesIO(text) if isinstance(text, bytes) else io.StringIO(text, newline="")
    table = ftree.read_csv(file, **options)
    return {name: [None if v != v else v for v in cells.tolist()] for name, cells in table.items()}


def column(read, *cells, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["x", "y"], *([cell, "a"] for cell in cells)])
    return read(text.getvalue(), **options)["x"]


def test_a_clean_file_gives_typed_columns(read):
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
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    with warnings.catch_warnings(action="error"):
        assert read(SAME[form]) == read(CLEAN)


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("Loans, 2024\n\n" + CLEAN, "skipped line 1"),
        ("Loans,,,,\n,,,,\n" + CLEAN, "skipped line 1"),
        ("sep=;\n" + SEMICOLONS, "skipped line 1"),
        ("Loans,as of,today,,\n" + CLEAN, "skipped line 1"),
        (CLEAN + "Total,166,,,\n", "left out line 6"),
        (CLEAN + ",166,,Total,\n", "left out line 6"),
        (CLEAN + "Average,41.5,,,\n", "left out line 6"),
        (CLEAN + "Итого,166,177273.75,,\n", "left out line 6"),
    ],
)
def test_titles_and_totals_are_left_out_with_a_notice(read, text, notice):
    with pytest.warns(UserWarning, match=notice):
        assert read(text) == read(CLEAN)


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-16"])
def test_chinese_text_is_decoded(read, encoding):
    melons, _ = datasets.watermelon()
    assert read(pd.DataFrame(melons).to_csv(index=False).encode(encoding)) == melons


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
        (BODY, "line 1 looks like data"),
        ("sun,hot,no\nsun,cold,yes\nrain,hot,no\n", "line 1 looks like data"),
        ("x,x,y\n1,2,a\n", "2 columns called 'x'"),
        (HEADER, "no rows"),
        (" \n", "empty"),
        (b"PK\x03\x04" + bytes(range(32)) * 9, "does not look like text"),
        (b"PAR1\x15\x00", "Parquet file is damaged"),
    ],
)
def test_a_file_that_cannot_be_read_says_where_and_why(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_options_settle_what_a_file_leaves_open(read):
    assert column(read, "01/02/2024", day_first=True) == [dt.date(2024, 2, 1)]
    assert column(read, "01/02/2024", day_first=False) == [dt.date(2024, 1, 2)]
    assert column(read, "1,234", separator=";", decimal=",") == [1.234]
    assert column(read, "1.234", separator=";", decimal=",") == [1234]
    assert read("1,a\n2,b\n", header=False) == {"x0": [1, 2], "x1": ["a", "b"]}
    assert read("2023,2024\n5,6\n", header=True) == {"2023": [5], "2024": [6]}
    assert read("x:y\né:2\n".encode("cp437"), encoding="cp437", separator=":")["x"] == ["é"]
    assert read("x,y\n1,a\n2,b\nz,c\n", ignore="x") == {"y": ["a", "b", "c"]}


def test_other_columns_settle_the_decimal_mark_or_a_warning_states_it(read):
    assert read("a;b\n1.234;0,5\n2.500;1,25\n") == {"a": [1234, 2500], "b": [0.5, 1.25]}
    with pytest.warns(UserWarning, match="1234 or 1.234; read it as the first"):
        assert column(read, "1,234", "12") == [1234, 12]


def test_missing_marks_depend_on_the_column_and_can_be_replaced(read):
    marks = ["", "?", "NA", "n/a", "NaN", "#DIV/0!"]
    assert repr(column(read, "1", *marks)) == repr([1, *[None] * 6])
    assert column(read, "none", "?", "NA", "n/a") == ["none", None, None, "n/a"]
    assert column(read, "EU", "NA", "", missing=[]) == ["EU", "NA", None]
    assert column(read, "1.5", "-999.0", missing="-999") == [1.5, None]


def test_codes_are_nominal_but_never_silently(read):
    with pytest.warns(UserWarning, match="read 'x' as nominal.*'more' on line 4"):
        assert column(read, *["2", "4", "more"] * 2)[:3] == ["2", "4", "more"]
    assert column(read, "01", "1", nominal="x") == ["01", "1"]
    assert column(read, "10", "2", nominal="x") == [10, 2]


def test_a_shared_unit_is_dropped_and_other_amounts_are_never_silently_nominal(read):
    with pytest.warns(UserWarning, match="'x' as numbers, without the unit 'kg'"):
        assert column(read, "12 kg", "3.5kg", "?", "7 kg") == [12, 3.5, None, 7]
    for cells in (["12 kg", "500 g", "7 kg"], ["$5", "€6", "$7"], ["9:30", "10:15", "12:00"]):
        with pytest.warns(UserWarning, match="read 'x' as nominal"):
            assert column(read, *cells) == cells
    with pytest.raises(ValueError, match=r"line 4: .* has '0\.07'"):
        column(read, "5%", "0", "0.07", "9%")
    for levels in (["2WD", "4WD"], ["1st", "2nd", "3rd"] * 2, ["1x", "2x", "4x"] * 2):
        assert column(read, *levels) == levels
    tree = ftree.fit({"x": [1, 20], "y": ["a", "b"]}, "y", ftree.id3())
    with pytest.warns(UserWarning, match="without the unit 'kg'"):
        assert column(read, "12 kg", tree=tree) == [12]


def test_a_last_row_that_adds_up_by_chance_is_kept(read):
    assert column(read, 1, 2, 3, 4, 10) == [1, 2, 3, 4, 10]
    assert read("a,b\n0,1\n0,0\n1,0\n0,0\n1,1\n")["a"] == [0, 0, 1, 0, 1]
    assert read("cover,n\nsome,1\nnone,2\ntotal,7\n")["cover"][-1] == "total"


def test_an_ignored_column_does_not_hide_a_total(read):
    with pytest.warns(UserWarning, match="left out line 6"):
        assert read(CLEAN + "Total,166,1,,\n", ignore="town")["age"] == [24, 48, 33, 61]


def test_many_distinct_cells_are_judged_as_few_are(read):
    names = [f"user{i}" for i in range(5000)]
    assert column(read, *names, "?") == [*names, None]
    with pytest.raises(ValueError, match=r"line 3: .*holds numbers"):
        column(read, 0, "x", *range(5000))


def test_a_legacy_encoding_is_modern_and_is_logged(read, caplog):
    with caplog.at_level("DEBUG", "ftree"):
        assert list(read("t °C,y\n3,a\n4,b\n".encode("cp1252"))) == ["t °C", "y"]
    assert "decoded as cp1252" in caplog.text


def test_a_file_on_disk_reads_as_an_open_one(read, tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN, encoding="utf-16")
    assert ftree.read_csv(tmp_path / "t.csv")["pay"].tolist() == read(CLEAN)["pay"]


def test_line_breaks_in_quotes_survive_the_blocks_of_a_large_file():
    cell = "1,2\n" * 20 + "1,2"
    table = read_lists("n,note\n" + f'7,"{cell}"\n' * 40_000, separator=",")
    assert table == {"n": [7] * 40_000, "note": [cell] * 40_000}


def test_a_headerless_file_to_predict_is_not_shifted_by_an_extra_column(read):
    tree = ftree.fit({"u": [1, 2], "v": [3, 4], "y": ["a", "b"]}, "y", ftree.id3())
    assert read("1,3,a\n", tree=tree, header=False)["u"] == [1]
    with pytest.raises(ValueError, match="must hold 'u', 'v' in order, got 3 columns"):
        read("77,1,3\n", tree=tree, header=False)


def test_levels_that_look_alike_stay_distinct_with_a_warning(read):
    with pytest.warns(UserWarning, match="line 4: .*'Aa', 'aa'"):
        assert column(read, "Aa", "Aa", "aa") == ["Aa", "Aa", "aa"]
    assert column(read, "e\u0301", "\u00e9") == ["é", "é"]


def test_long_integers_and_times_lose_nothing(read):
    for big in (2**53, 10**20):
        assert column(read, big, big + 1, "") == [big, big + 1, None]
    times = column(read, "2024-03-01T12:00:00.5+02:00", "1 Mar 2024 12:30 AM")
    assert times == [dt.datetime(2024, 3, 1, 10, 0, 0, 500_000), dt.datetime(2024, 3, 1, 0, 30)]


def test_iso_times_are_instants_whatever_follows_them(read):
    noon = dt.datetime(2024, 3, 1, 12)
    assert column(read, "2024-03-01 12:00:00", "NA") == [noon, None]
    assert column(read, "2024-03-01T14:00+02:00", "2024-03-01T12:00Z") == [noon, noon]
    assert column(read, *["2024-03-01 12:00"] * 200, "1 Mar 2024 12:00") == [noon] * 201


def test_cells_far_below_the_first_rows_count_too(read):
    assert column(read, *range(200), 0.5, "#VALUE!")[-3:] == [199, 0.5, None]
    with pytest.raises(ValueError, match="line 202"):
        column(read, *range(200), "x")


def test_a_tree_decides_how_its_columns_are_read(read):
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


def outcome(content):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            return read_lists(content)
        except ValueError as error:
            return str(error)


PIECES = [*',,,\n\n;\t "?.-01ax\r\0é', "NA", "1e999", "2024-01-02", "1/2/24", "Total", "9" * 20]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.text() | st.binary())
def test_any_content_gives_a_table_or_a_value_error(content):
    table = outcome(content)
    assert isinstance(table, str) or len(set(map(len, table.values()))) == 1


CELLS = [
    "",
    "1",
    "-2",
    "+3",
    "1.5",
    " 7",
    "1e3",
    "0x1F",
    "nan",
    "inf",
    "a",
    '"a,b"',
    '"1,5"',
    "9" * 20,
]


@given(st.lists(st.tuples(st.sampled_from(CELLS), st.sampled_from(CELLS)), max_size=5))
def test_both_tokenisers_agree(rows):
    text = "a,b,y\n" + "1,2.5,u\n" * 101 + "".join(f"{a},{b},v\n" for a, b in rows)
    with mock.patch.object(files, "LARGE", 0):
        bulk = outcome(text)
    assert bulk == outcome(text)


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=8))
def test_floats_survive_a_file_exactly(numbers):
    assert np.array_equal(column(read_lists, *numbers, header=True), numbers)
