import csv
import io
import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest

import ftree
from ftree import datasets
from ftree.cli import main

LOANS = "row,city,income,approved\n" + "".join(
    f"{i + 1},{('Lyon', 'Oslo')[i % 2]},{1000 * (7 * i % 12)},{'yes' if 7 * i % 12 > 5 else 'no'}\n"
    for i in range(12)
)
COMMAND = [sys.executable, "-m", "ftree"]
ENV = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("loans.csv").write_text(LOANS)

    def run(line, text=None, status=0):
        if text is not None:
            Path("t.csv").write_text(text, "utf-8")
        got = main(line.split())
        out, err = capsys.readouterr()
        assert got == status, err
        return out, err

    return run


def test_standard_output_holds_only_the_tree(run):
    out, err = run("fit loans.csv -o m.json --plot m.svg")
    assert out == f"{ftree.load('m.json')}\n" == run("show m.json")[0]
    assert "numeric: 'income'" in err
    assert "nominal: 'city'" in err
    run("show m.json -o again.svg")
    assert Path("again.svg").read_bytes() == Path("m.svg").read_bytes()


@pytest.mark.parametrize(
    ("options", "recipe"),
    [
        ("", ftree.default()),
        ("--max-depth 1", ftree.default(max_depth=1)),
        ("--prune none", ftree.c45(prune=None)),
        ("--recipe id3", ftree.id3()),
        ("--recipe cart --prune", ftree.cart(prune=ftree.prune.cross_validated())),
        ("--recipe id3 --prune error_based", ftree.id3(prune=ftree.prune.error_based())),
        ("--recipe optimal --max-depth 2", ftree.optimal(2)),
    ],
)
def test_the_command_grows_the_library_s_tree(run, options, recipe):
    run(f"fit --example watermelon -o m.json {options}")
    assert ftree.load("m.json") == ftree.fit(*datasets.watermelon(), recipe)


def test_the_fish_example_gives_the_textbook_tree(run):
    run("fit --example fish --recipe id3 -o m.json")
    expected = {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}
    assert ftree.to_dict(ftree.load("m.json")) == expected


def features(run, line, text=None):
    run(f"{line} -o m.json", text)
    return {feature.name: feature.kind for feature in ftree.load("m.json").schema.features}


def test_the_command_finds_the_librarys_identifiers_in_any_column(run):
    text = "t,x,customer_id,y\n" + "".join(
        f"{i},{i % 3},{7 * i},{'ab'[i % 2]}\n" for i in range(40)
    )
    assert list(features(run, "fit t.csv --recipe cart", text)) == ["x"]


def test_identifiers_are_left_out_unless_kept_or_alone(run):
    assert "left out 'row'" in run("fit loans.csv")[1]
    assert list(features(run, "fit loans.csv --keep row")) == ["row", "city", "income"]
    text = "ID,name,x,y\n17,Al,1,a\n4,Bo,1,b\n9,Cy,2,b\n"
    assert list(features(run, "fit t.csv", text)) == ["x"]
    assert list(features(run, "fit t.csv", "x,y\n1,a\n2,b\n3,b\n")) == ["x"]
    assert "year" in features(run, "fit t.csv", "year,x,y\n2001,1,a\n2002,1,b\n2003,2,b\n")


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("case", range(101, 113)), ("case", range(12, 0, -1)), ("", [40, 7, 19, 3])],
)
def test_rows_may_be_numbered_from_anywhere_and_in_any_order(run, name, numbers):
    text = f"{name},x,y\n" + "".join(f"{n},{n % 3},{'ab'[n % 2]}\n" for n in numbers)
    assert list(features(run, "fit t.csv", text)) == ["x"]


def test_column_options_choose_the_features(run):
    line = "fit loans.csv --target city --ignore approved --nominal income"
    assert features(run, line) == {"income": "nominal"}
    assert features(run, "fit t.csv --weights w", "x,y,w\n5,a,3\n2,b,4\n") == {"x": "number"}
    assert ftree.load("m.json").root.summary.weight == 7


def test_a_padded_quantity_is_fitted_and_predicted_as_a_number(run):
    text = "grams,y\n0010,a\n0020,a\n0310,b\n0420,b\n"
    assert features(run, "fit t.csv --numeric grams", text) == {"grams": "number"}
    assert run("predict m.json t.csv", "grams\n0015\n0999\n")[0] == "y\na\nb\n"


@pytest.mark.parametrize("line", ["fit t.csv", "fit t.csv --recipe id3", "compare t.csv"])
def test_dates_are_no_target_by_default(run, line):
    text = "x,y,seen\n5,a,2024-03-01\n2,b,2024-03-09\n"
    _, err = run(line, text, status=2)
    assert "'seen', holds dates; name the column to predict with --target" in err
    assert run("fit t.csv --task classification")[0].startswith("seen")


def test_predict_prints_csv(run):
    run("fit loans.csv -o m.json")
    assert run("predict m.json t.csv", "INCOME\n9000\n")[0] == "approved\nyes\n"
    ((no, yes),) = ftree.predict_proba(ftree.load("m.json"), {"income": [9000]}).tolist()
    assert run("predict m.json t.csv --proba")[0] == f"no,yes\n{no},{yes}\n"
    run("predict m.json t.csv -o out.csv")
    assert Path("out.csv").read_text() == "approved\nyes\n"


def test_several_targets_get_a_column_each(run):
    run("fit t.csv --recipe cart --target a --target b -o m.json", "x,a,b\n5,p,r\n2,q,s\n")
    assert run("predict m.json t.csv")[0] == "a,b\np,r\nq,s\n"
    assert run("predict m.json t.csv --proba")[0].startswith("a=p,a=q,b=r,b=s\n1.0,0.0,1.0,0.0\n")


def test_a_new_file_is_read_as_the_training_file_was(run):
    run("fit t.csv --recipe id3 --nominal code -o m.json", "code,y\n01,a\n1,b\nx,c\n")
    assert run("predict m.json t.csv", "code\n1\n01\n") == ("y\nb\na\n", "")
    assert run("predict m.json t.csv --unseen abstain", "code\n7\n")[0] == 'y\n""\n'


def test_a_headerless_file_is_read_with_a_notice(run):
    _, err = run("fit t.csv --recipe cart -o m.json", "1.5,a\n2.5,a\n7.5,b\n8.5,b\n")
    assert "x0 to x1; pass --no-header" in err
    assert run("predict m.json t.csv", "9\n")[0] == "x1\nb\n"


def test_every_row_to_predict_gets_an_answer(run):
    text = "state,year,area,sold\nGood,2006,90,yes\nPoor,2008,40,no\nGood,2009,120,yes\n"
    assert "4 rows" in run("fit t.csv --recipe id3 -o m.json", text + "Average,2007,55,no\n")[1]
    assert run("predict m.json t.csv")[0] == "sold\nyes\nno\nyes\nno\n"


def test_missing_cells_are_counted(run):
    _, err = run("fit t.csv", "a,b,c,y\nNA,4,1,p\nred,?,1,q\n,5,2,q\n")
    assert "missing cells: 'a' 2, 'b' 1\n" in err


def test_a_last_column_with_one_value_is_no_target(run):
    _, err = run("fit t.csv", "y,x,source\na,5,web\nb,2,web\n", status=2)
    assert "'source', holds only 'web'" in err
    assert "--target" in err
    assert "2 classes" in run("fit t.csv --target y")[1]


def test_an_ordered_column_is_cut_between_neighbours(run, capsys):
    Path("t.csv").write_text('size,x,y\nS,1,a\nNA,1,a\n"L,XL",1,b\n')
    order = ["--ordered", 'size=S, NA, M, "L,XL"']
    assert main(["fit", "t.csv", "--recipe", "cart", "-o", "m.json", *order]) == 0
    size = ftree.load("m.json").schema.features[0]
    assert (size.kind, size.levels) == ("ordered", ("S", "NA", "M", "L,XL"))
    assert "ordered: 'size'" in capsys.readouterr().err
    assert run("predict m.json t.csv")[0] == "y\na\na\nb\n"


def test_compare_takes_ordered_columns(run):
    assert "c45" in run("compare loans.csv --folds 2 --ordered city=Oslo,Lyon")[0]
    assert "'Lyon'" in run("compare loans.csv --ordered city=Oslo,Rome", status=2)[1]


def test_labels_cannot_run_as_formulas_or_move_the_cursor(run):
    labels = ["=1+1", "@A1", "-2+3", "-2.5", "a;=b", 'q"', "\x1b[2J"]
    ftree.save(ftree.fit({"x": range(7), "+y": labels}, "+y", ftree.cart()), "m.json")
    out, _ = run("predict m.json t.csv", "x\n0\n1\n2\n3\n4\n5\n6\n")
    cells = [cell for (cell,) in csv.reader(io.StringIO(out))]
    assert cells == ["'+y", "'=1+1", "'@A1", "'-2+3", "-2.5", "a;=b", 'q"', r"\x1b[2J"]
    assert '"a;=b"' in out
    assert "\x1b" not in "".join(run("fit t.csv --encoding utf-8", "\x1b[2J,y\n5,a\n2,b\n"))


def test_evaluate_and_compare_print_the_library_s_reports(run):
    run("fit loans.csv -o m.json")
    report = ftree.evaluate(ftree.load("m.json"), ftree.read_csv("loans.csv"))
    assert run("evaluate m.json loans.csv")[0] == f"{report}\n"
    header = next(line for line in run("compare loans.csv --folds 2")[0].split("\n") if "|" in line)
    assert header.replace("|", " ").split()[-3:] == ["id3", "c45", "cart"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit", "FILE"),
        ("fit absent.csv", "absent.csv: No such file"),
        ("fit .", "directory"),
        ("fit loans.csv --target aproved", "did you mean 'approved'"),
        ("fit loans.csv --ignore nope", "'nope'"),
        ("fit loans.csv --target city --ignore city", "'city'"),
        ("fit loans.csv --ordered city", "size=S,M,L"),
        ("fit loans.csv --ordered cty=Lyon,Oslo", "did you mean 'city'"),
        ("fit loans.csv --ordered city=Lyon,Oslo --ignore city", "'city'"),
        ("fit loans.csv --recipe c5", "invalid choice"),
        ("fit loans.csv --recipe optimal", "--max-depth"),
        ("fit loans.csv --max-depth -1", "-1"),
        ("fit loans.csv --target city --task regression", "--task classification"),
        ("fit loans.csv --encoding klingon", "klingon"),
        ("fit loans.csv --encoding hex", "hex"),
        ("fit loans.csv -o absent/m.json", "folder"),
        ("fit loans.csv --plot tree.gif", ".svg"),
        ("fit loans.csv -o ./loans.csv", "overwrite"),
        ("fit loans.csv -o link.csv", "overwrite"),
        ("fit loans.csv -o m.svg --plot m.svg", "overwrite"),
        ("show loans.csv", "cannot load"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(run, line, cause):
    os.link("loans.csv", "link.csv")
    out, err = run(line, status=2)
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert sorted(os.listdir()) == ["link.csv", "loans.csv"]
    assert Path("loans.csv").read_text() == LOANS


def test_progress_is_shown_at_once_and_ctrl_c_is_quiet(run, monkeypatch):
    def interrupted(self, table):
        logging.getLogger("ftree").info("depth 3")
        raise KeyboardInterrupt

    monkeypatch.setattr(ftree.Recipe, "fit", interrupted)
    _, err = run("fit loans.csv --recipe id3", status=130)
    assert "12 rows" in err
    assert err.endswith("ftree: depth 3\n")


def test_a_pipe_gets_utf_8_whatever_the_locale():
    done = subprocess.run(
        [*COMMAND, "fit", "-", "--recipe", "id3"],
        input="密度,y\n5,a\n2,b\n".encode("utf-16"),
        capture_output=True,
        env=ENV | {"PYTHONIOENCODING": "ascii"},
        check=True,
    )
    assert "├─ 密度 <= 3.5 → b" in done.stdout.decode()


def test_a_terminal_gets_what_it_lacks_spelled_out(run, monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii")
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdout", terminal)
    run("fit t.csv --recipe id3", "密度,y\n5,a\n2,b\n")
    assert rb"|- \u5bc6\u5ea6 <= 3.5 -> b" in terminal.buffer.getvalue()


def test_a_closed_pipe_is_quiet(run):
    run("fit loans.csv -o m.json")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*COMMAND, "show", "m.json"], stdout=writer, stderr=subprocess.PIPE, env=ENV
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
