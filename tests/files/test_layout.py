import warnings

import pytest

import ftree
from tests.files.reading import BODY, CLEAN, read


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("Loans, 2024\n\n" + CLEAN, "skipped line 1"),
        ("Loans,,,,\n,,,,\n" + CLEAN, "skipped line 1"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "skipped line 1"),
        ("Loans,as of,today,,\n" + CLEAN, "skipped line 1"),
        (CLEAN + "Total,166,,,\n", "left out line 6"),
        (CLEAN + ",166,,Total,\n", "left out line 6"),
        (CLEAN + "Average,41.5,44318.44,,\n", "left out line 6"),
        (CLEAN + "Итого,166,177273.75,,\n", "left out line 6"),
    ],
)
def test_titles_and_totals_are_left_out_with_a_notice(text, notice):
    with pytest.warns(UserWarning, match=notice):
        assert read(text) == read(CLEAN)


def test_an_ignored_column_does_not_hide_a_total():
    with pytest.warns(UserWarning, match="left out line 6"):
        assert read(CLEAN + "Total,166,,,\n", ignore="town")["age"] == [24, 48, 33, 61]


@pytest.mark.parametrize(
    "text",
    [
        "state,year,area,sold\nGood,2006,90,yes\nPoor,2008,40,no\nGood,2009,120,yes\n"
        "Average,2007,55,no\n",
        "state,year,area\nGood,2006,50\nPoor,2008,60\nAverage,2007,55\n",
        "state,year,area,note\nGood,2006,50,a\nPoor,2008,60,b\nAverage,2007,99,\n",
        "cover,n,m,y\nsome,1,2,a\nnone,2,3,b\ntotal,3,5,a\n",
        "x,y\n1,a\n2,a\n3,a\n4,a\n10,\n",
        "a,b,c\n0,1,u\n1,0,v\n0,0,u\n1,1,\n",
    ],
)
def test_a_last_row_that_can_be_data_is_kept(text):
    with warnings.catch_warnings(action="error"):
        assert {len(cells) for cells in read(text).values()} == {text.count("\n") - 1}


def test_a_total_that_can_be_data_is_kept_with_a_notice():
    with pytest.warns(UserWarning, match="kept line 4"):
        assert read("cover,n\nsome,1\nnone,2\ntotal,3\n")["n"] == [1, 2, 3]


def test_empty_lines_get_no_answer_and_keep_the_lines_numbered():
    tree = ftree.fit({"age": [20, 60], "ok": ["no", "yes"]}, "ok", ftree.id3())
    assert read("age,n\n1,a\n\n2,b\n\n", tree=tree)["age"] == [1, 2]
    with pytest.raises(ValueError, match="line 4: the column 'age'"):
        read("age,n\n1,a\n\nold,b\n", tree=tree)


def test_a_file_to_predict_keeps_every_row():
    tree = ftree.fit({"age": [20, 60], "ok": ["no", "yes"]}, "ok", ftree.id3())
    table = read(CLEAN + "Total,166,,,\n\n,,,,\n\n", tree=tree)
    assert table["age"] == [24, 48, 33, 61, 166, None]


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "5.1,3.5,1.4,0.2,setosa\n4.9,3.0,1.4,0.2,setosa\n",
        "high,high,2,small,bad\nhigh,high,2,big,bad\nhigh,low,5more,small,good\nlow,low,2,big,bad\n",
        "low,low,5more,bad\nlow,big,2,bad\nbig,low,3,bad\nbig,big,4,good\nlow,big,5more,good\n",
        "1  1  1  3\n2  1  2  2\n3  2  1  3\n",
        "sun,hot,no\nsun,cold,yes\nrain,hot,no\n",
        "7,,,\n2,3,4,1\n5,1,2,2\n",
    ],
)
def test_a_first_line_that_is_plainly_data_is_a_row(text):
    with pytest.warns(UserWarning, match="line 1 is data, so the columns are called x0"):
        table = read(text, nominal=["x2"])
    assert len(table["x0"]) == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020\nPeru,1.5,2.5\nChad,3.5,4.5\n",
        "0,1,2\n5,3,1\n2,2,7\n",
        "400,410,420,430\n0.5,0.1,0.7,0.2\n",
        "sex,10\nm,1\nm,5\nf,2\nf,7\n",
    ],
)
def test_a_first_line_that_may_be_names_is_asked_about(text):
    with pytest.raises(ValueError, match=r"line 1 may be data or a header.*header=False"):
        read(text)


@pytest.mark.parametrize("text", ["Loans\n1,2,a\n3,4,b\n", "1,2,a\n3,4\n5,6,b\n", "x\n1,5\n2,5\n"])
def test_a_short_line_among_data_is_neither_skipped_nor_padded(text):
    with pytest.raises(ValueError, match=r"line 2 has \d cells"):
        read(text)


def test_a_headerless_file_to_predict_is_not_shifted_by_an_extra_column():
    tree = ftree.fit({"u": [1, 2], "v": [3, 4], "y": ["a", "b"]}, "y", ftree.id3())
    assert read("1,3,a\n", tree=tree, header=False)["u"] == [1]
    with pytest.raises(ValueError, match="must hold 'u', 'v' in order, got 3 columns"):
        read("77,1,3\n", tree=tree, header=False)
    with pytest.raises(ValueError, match=r"names none of the tree's columns.*header=False"):
        read("1,3\n", tree=tree)


def test_one_headerless_row_of_known_levels_is_predicted():
    tree = ftree.fit([["sun"], ["rain"]], ["a", "b"], ftree.id3())
    with pytest.warns(UserWarning, match="line 1 is data"):
        assert read("rain\n", tree=tree) == {"x0": ["rain"]}


@pytest.mark.parametrize(
    "text",
    [
        *(f'"kg"{s}"ok"\n"7"{s}1.5{s}"u"\n"8"{s}NA{s}"v"\n"9"{s}3{s}"v"\n' for s in " \t;,"),
        "kg ok\nAl 1.5 u\nBo NA v\n\nCy 3 v\n",
    ],
)
def test_a_header_one_cell_short_stands_over_row_names(text):
    with pytest.warns(UserWarning, match="left out the first column as row names"):
        assert read(text) == {"kg": [1.5, None, 3], "ok": ["u", "v", "v"]}


@pytest.mark.parametrize(
    "text", ["a;b\n1;2;u\n1;3;v\n", "kg,ok\n1,5,u\n2,5,v\n", "4;7\n1;2;3\n2;5;1\n"]
)
def test_repeats_decimal_commas_and_short_data_make_no_row_names(text):
    with pytest.raises(ValueError, match="line 2 has 3 cells"):
        read(text)


def test_trailing_separators_make_no_row_names():
    assert read("a;b\n1;u;\n2;v;\n") == {"a": [1, 2], "b": ["u", "v"]}
