import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ftree.files.delimited import split
from tests.files.reading import column, read

SIZES = pytest.mark.parametrize("rows", [3, 150_000], ids=["small", "large"])


def after(rows, cell, last):
    """Return a file of distinct cells with one more at its end."""
    return "x,y\n" + "".join(f"{cell(i)},filler\n" for i in range(rows)) + f"{last},z\n"


@SIZES
def test_a_line_break_in_quotes_is_the_same_at_any_edge_of_a_block(rows):
    table = read("n,note\r\n" + '7,"a\r\n\r\n1,2\r\nb"\r\n' * rows)
    assert table == {"n": [7] * rows, "note": ["a\n\n1,2\nb"] * rows}


@SIZES
@pytest.mark.parametrize("cell", ['"big" one', '"open', ' "a"b"'])
def test_a_stray_quote_is_never_dropped(rows, cell):
    with pytest.raises(ValueError, match=f"line {rows + 2} has an open quote"):
        read(after(rows, "name{}".format, cell))


@SIZES
def test_hexadecimal_is_no_number(rows):
    with pytest.raises(ValueError, match=f"line {rows + 2}: .*holds numbers, but has '0x1F'"):
        read(after(rows, lambda i: 10**17 + i, "0x1F"))


@SIZES
def test_nan_is_an_odd_cell_once_the_marks_are_replaced(rows):
    text = after(rows, lambda i: i + 0.5, "NaN")
    assert read(text)["x"][-2:] == [rows - 0.5, None]
    with pytest.raises(ValueError, match=f"line {rows + 2}: .*'NaN'"):
        read(text, missing=["-"])


@SIZES
def test_a_late_point_makes_a_column_of_floats(rows):
    assert repr(read(after(rows, lambda i: i % 3, "50.0"))["x"][-2:]) == "[2.0, 50.0]"


@SIZES
def test_a_late_ragged_row_is_named(rows):
    with pytest.raises(ValueError, match=f"line {rows + 2} has 3 cells"):
        read(after(rows, str, "1,2"))


def test_an_empty_first_cell_may_stand_before_a_padded_quote():
    assert read('x,y\n, ","\n') == {"x": [None], "y": [","]}


def test_a_quote_inside_a_cell_is_text():
    assert read('x,y\n5" nail,a\nsay "no",b\n')["x"] == ['5" nail', 'say "no"']


def test_a_cell_may_be_longer_than_a_block():
    assert column("a" * 2**22, "b") == ["a" * 2**22, "b"]


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("y\na b\nc d\n", {"y": ["a b", "c d"]}),
        ("full name,n\nAl B,1\n", {"full name": ["Al B"], "n": [1]}),
        ('x y\n "a b"\t 1,5 \nc 2\n', {"x": ["a b", "c"], "y": [1.5, 2]}),
        ('"a,b";"c,d"\n"e,f";"g,h"\n', {"a,b": ["e,f"], "c,d": ["g,h"]}),
        ("x,tags\n1,a;b\n2,c;d\n", {"x": [1, 2], "tags": ["a;b", "c;d"]}),
        ("name, first\tn\nLi, Al\t1\n", {"name, first": ["Li, Al"], "n": [1]}),
        ("x,y\nC:\\,a|b\nD:\\,c|d\n", {"x": ["C:\\", "D:\\"], "y": ["a|b", "c|d"]}),
        ("petal length\n1.5\n", {"petal length": [1.5]}),
    ],
)
def test_the_separator_must_split_the_header_as_it_does_the_rows(text, table):
    assert read(text) == table


def test_decimal_commas_do_not_separate():
    assert read("1,5;2,5\n3,5;4,5\n", header=False) == {"x0": [1.5, 3.5], "x1": [2.5, 4.5]}
    assert read('x，y\n"a，b"，1\n', separator="，") == {"x": ["a，b"], "y": [1]}


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ('3.5  4  90.\t"red van"\n2.5  ?  75.\t"old bus"\n', ["red van", "old bus"]),
        ("3.5 4 90\tvan\n2.5 6\t75 bus\n", ["van", "bus"]),
        ("3,5 4,5 9,5 1,5\n2,5 6,5 7,5 0,5\n", [1.5, 0.5]),
    ],
)
def test_spaces_between_numbers_rival_another_mark(text, last):
    with pytest.raises(ValueError, match=r'by spaces or by .*pass separator=" "'):
        read(text)
    table = read(text, separator=" ", header=False)
    assert (table["x0"], table["x3"]) == ([3.5, 2.5], last)


def test_spaces_inside_cells_are_no_rival():
    assert read("pay\tn\n1 234\t1\n5 678\t2\n")["pay"] == [1234, 5678]
    assert read("full name\tn\nAl B\t1\n")["full name"] == ["Al B"]
    assert read('x\tn\n"a 1 2 b"\t1\n')["x"] == ["a 1 2 b"]


def test_a_cell_may_hold_a_control_character_beside_a_line_break():
    table = read(b'x,y\na\x1f"b,"c\nd"\n"e\x1ff",\n')
    assert table == {"x": ['a\x1f"b', "e\x1ff"], "y": ["c\nd", None]}


CELLS = st.text('ab ,;"\n\té\x1f', max_size=4)


@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_comes_back(rows, separator, quoting):
    rows, text = [("x", "y"), *rows], io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    sheet = split(text.getvalue().encode(), separator)
    assert list(zip(*(cells.to_pylist() for cells in sheet.table.columns), strict=True)) == rows
