import datetime as dt
import io
import json
import re
import sys
from zipfile import ZipFile

import openpyxl
import pytest

import ftree
from tests.files.reading import CLEAN, kinds, read

ARFF = r"""% A comment, with a comma
@RELATION 'days out'

@attribute 'wind speed' NUMERIC % knots
@attribute grade{1, 2,3}
@attribute region {NA,'Far, East','it\'s', '?'}
@attribute note string
@attribute day date "dd.MM.yyyy"
@attribute sail {0,1}
@data
3.5,1,NA,"50% off",01.02.2024,0
% another
?, 3, 'Far, East', 2024-01-01, ?, 1
{0 7, 2 '?', 3 x, 4 02.02.2024}
1e2 2 'it\'s' ? 03.02.2024 1
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_arff_is_read_dense_or_sparse(line_end):
    assert read(ARFF.replace("\n", line_end)) == {
        "wind speed": [3.5, None, 7, 100],
        "grade": ["1", "3", "1", "2"],
        "region": ["NA", "Far, East", "?", "it's"],
        "note": ["50% off", "2024-01-01", "x", None],
        "day": [dt.datetime(2024, 2, 1), None, dt.datetime(2024, 2, 2), dt.datetime(2024, 2, 3)],
        "sail": ["0", "1", "0", "1"],
    }


def test_declared_kinds_reach_the_tree():
    assert list(kinds(ARFF).values()) == ["number", "nominal", "nominal", "nominal", "date"]


def test_arff_takes_the_options_that_apply():
    table = read(ARFF, ignore=["note"], missing=["NA", "7"])
    assert "note" not in table
    assert (table["region"][0], table["wind speed"][2]) == (None, None)


def test_arff_times_keep_their_zone():
    text = "@relation r\n@attribute t date \"yyyy-MM-dd'T'HH:mmZ\"\n@data\n2024-03-01T14:00+0200\n"
    assert read(text) == {"t": [dt.datetime(2024, 3, 1, 12, tzinfo=dt.UTC)]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3.5,1,", "3.5,4,", "line 11: 'grade' is declared to hold '1', '2', '3', but has '4'"),
        ("3.5,1,", "calm,1,", "line 11: 'wind speed' is declared to hold numbers"),
        ("3.5,1,", "3.5,", "line 11 has 5 values, but 6 attributes"),
        ("2024,0", "2024,0,{2}", "line 11 gives its row a weight"),
        ("{0 7", "{9 7", "line 14 must pair positions"),
        ("note string", "note relational", "line 7: the ARFF attribute 'note'"),
        ("yyyy", "yy", "line 8: the date format"),
        ("@data", "@outputs grade\n@data", "line 10 is no ARFF attribute"),
        ("@data", "", "no rows"),
    ],
)
def test_a_faulty_arff_file_names_the_line(old, new, message):
    with pytest.raises(ValueError, match=message):
        read(ARFF.replace(old, new))


NAMES = r"""| Whether to sail
Sail, Don't Sail.  | the classes

id: ignore.
grade: 1, 2,
       3.
wind speed: continuous.
port: discrete 20.
region: NA, Far\, East
"""
CASES = "7, 1, 3.5, Oslo, NA, Sail\n8, 3, ?, St. Malo, Far\\, East, Don't Sail. | late\n"


@pytest.mark.parametrize("suffix", [".names", ".data", ".test"])
def test_any_of_c45_s_files_may_be_named(suffix, tmp_path):
    for other, text in ((".names", NAMES), (".data", CASES), (".test", "|1x3\n" + CASES)):
        (tmp_path / f"days{other}").write_text(text)
    path = tmp_path / f"days{suffix}"
    assert read(path) == {
        "grade": ["1", "3"],
        "wind speed": [3.5, None],
        "port": ["Oslo", "St. Malo"],
        "region": ["NA", "Far, East"],
        "class": ["Sail", "Don't Sail"],
    }
    assert kinds(path)["grade"] == "nominal"


@pytest.mark.parametrize(
    "prose", ["1. Title: Plants\n\n2. Sources:\n  (a) Café, 1988\n", "Plants\nDonor: Ann Lee\n", ""]
)
def test_a_names_file_of_prose_is_passed_over(prose, tmp_path):
    (tmp_path / "t.names").write_text(prose, "cp1252")
    (tmp_path / "t.data").write_text("5.1,3.5,a\n4.9,3.0,a\n")
    with (
        pytest.warns(UserWarning, match="line 1 is data"),
        pytest.warns(UserWarning, match=r"passed over 't\.names'"),
    ):
        assert read(tmp_path / "t.data")["x0"] == [5.1, 4.9]


def test_prose_before_declarations_is_named_with_its_remedy(tmp_path):
    prose, declarations = "Boats, by Ann Lee\n", "a, b.\nsize: 1, 2, big.\n"
    (tmp_path / "t.data").write_text("1,a\n2,b\nbig,a\n")
    (tmp_path / "t.names").write_text(prose + declarations)
    with (
        pytest.warns(UserWarning, match="line 1 is data"),
        pytest.raises(ValueError, match=r"passed over 't\.names'.*other lines with \|"),
    ):
        read(tmp_path / "t.data")
    (tmp_path / "t.names").write_text("|" + prose + declarations)
    assert read(tmp_path / "t.data") == {"size": ["1", "2", "big"], "class": ["a", "b", "a"]}


def test_cases_must_fit_their_names_or_do_without(tmp_path):
    (tmp_path / "t.names").write_text("a, b.\nx: continuous.\n")
    with pytest.raises(ValueError, match=r"put 't\.data' beside it"):
        read(tmp_path / "t.names")
    (tmp_path / "t.data").write_text("a,1\n")
    with pytest.raises(ValueError, match=r"line 1: 'x' is declared .*header=False"):
        read(tmp_path / "t.data")
    assert read(tmp_path / "t.data", header=False) == {"x0": ["a"], "x1": [1]}


@pytest.mark.parametrize(
    "roles", ["\t\tclass", "class", "", "\t\t", "m\t\tc", "meta\tignore\tclass"]
)
def test_orange_s_types_and_roles_are_named(roles):
    with pytest.raises(ValueError, match="lines 2 and 3 give Orange's types"):
        read(f"a\tb\tc\nd\tcontinuous\tp q\n{roles}\n1\t2.5\tp\n2\t?\tq\n")


def test_orange_s_lines_may_have_spaces_and_other_letters_are_data():
    with pytest.raises(ValueError, match="lines 2 and 3 give Orange's types"):
        read("x y\nd d\nclass\n1 p\n")
    assert read("u\tv\nd\tc\nc\tm\nd\tm\n") == {"u": ["d", "c", "d"], "v": ["c", "m", "m"]}


RECORDS = [{"n": 1, "ok": True}, {"n": None, "ok": False}]


@pytest.mark.parametrize(
    "text",
    [json.dumps(RECORDS, indent=1), "\n".join(map(json.dumps, RECORDS)), "[[1, 2]]", "[]"],
)
def test_json_is_refused_by_name(text):
    with pytest.raises(ValueError, match="the file is JSON"):
        read(text)


@pytest.mark.parametrize("header", [None, False])
@pytest.mark.parametrize(
    "text",
    [
        "-1 1:3 2:0.5\n+1 1:7 2:2\n",
        "# made by hand\n2.5 0:1e-3 9:4 \r\n0\r\n",
        "1,3 qid:2 4:1 # first\n2 qid:2 1:1 7:-2\n",
    ],
)
def test_libsvm_is_refused_by_name(text, header):
    with pytest.raises(ValueError, match="LIBSVM's format"):
        read(text, header=header)


@pytest.mark.filterwarnings("ignore:read 'x1' as nominal")
def test_cells_with_colons_need_only_a_header_or_a_separator():
    assert read("n score\n1 2:1\n2 0:3\n")["score"] == ["2:1", "0:3"]
    assert read("1 2:1\n2 0:3\n", separator=" ", header=False)["x1"] == ["2:1", "0:3"]


def workbook(*rows, edit=lambda book: None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    edit(book)
    book.save(file)
    return file.getvalue()


def test_a_workbook_reads_as_the_same_table_in_text():
    table = read(CLEAN)
    rows = [[], ["Loans"], list(table), *zip(*table.values(), strict=True), ["Total", 166]]
    with pytest.warns(UserWarning, match="skipped line 2|left out line 8"):
        assert repr(read(workbook(*rows))) == repr(table)


def test_a_workbook_s_numbers_are_never_in_doubt():
    content = workbook(["x", "y", "zip"], [1.234, "0,5", "02134"], [2.345, "1,5", "10001"])
    assert read(content) == {"x": [1.234, 2.345], "y": [0.5, 1.5], "zip": ["02134", "10001"]}


def test_a_merged_cell_holds_for_its_rows_and_other_sheets_are_named():
    def edit(book):
        book.active.merge_cells("A2:A3")
        book.create_sheet("Notes").append(["none"])

    with pytest.warns(UserWarning, match="not 'Notes'"):
        table = read(workbook(["town", "n"], ["Oslo", 1], [None, 5], edit=edit))
    assert table["town"] == ["Oslo", "Oslo"]


@pytest.mark.parametrize(
    ("rows", "where"),
    [
        ([["n", "twice"], [1, 2], [2, "=2*A3"]], "line 3: the column 'twice'"),
        ([[], [None, "n"], [None, "=1+1"]], "line 3: the column 'n'"),
        ([["n", *[None] * 26, "far"], [1, *[None] * 26, "=A2"]], "line 2: the column 'far'"),
        ([["n", '="a"&"b"'], [1, 2]], "the header"),
    ],
)
def test_a_formula_with_no_stored_value_is_no_gap(rows, where):
    with pytest.raises(ValueError, match=f"{where} has a formula with no stored value"):
        read(workbook(*rows))


def test_formulas_matter_only_in_the_columns_that_are_used():
    content = workbook(["n", "twice"], [1, "=2*A2"], [2, "=2*A3"])
    tree = ftree.fit({"n": [1, 2], "y": ["a", "b"]}, "y", ftree.id3())
    assert read(content, ignore="twice") == {"n": [1, 2]}
    assert read(content, tree=tree) == {"n": [1, 2], "twice": [None, None]}


def test_a_formula_s_stored_value_is_read_even_if_empty():
    stored = {"B2": '<c r="B2"><f>1</f><v>7</v></c>', "B3": '<c r="B3" t="str"><f>""</f><v/></c>'}
    written, saved = io.BytesIO(workbook(["n", "f"], [1, "=1"], [2, "=1"])), io.BytesIO()
    with ZipFile(written) as old, ZipFile(saved, "w") as new:
        for name in old.namelist():
            xml = old.read(name).decode()
            new.writestr(name, re.sub(r'<c r="(B[23])".*?</c>', lambda c: stored[c[1]], xml))
    assert read(saved.getvalue())["f"] == [7, None]


def test_a_workbook_names_its_library_when_absent(monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ImportError, match="pip install python-calamine"):
        ftree.read_csv(io.BytesIO(workbook(["x"], [1])))
