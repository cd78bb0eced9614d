import sys
from pathlib import Path
from typing import get_args

import pytest

import ftree
from ftree.cli import exports, main
from ftree.export.sql_dialects import DialectName
from tests.forest_samples import fitted
from tests.handmade import WEATHER, two_means

CODES = ftree.fit({"x": [1, 2]}, [0, 1], ftree.cart(), task="classification")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(model, options, status=0):
        ftree.save(model, "m.json")
        got, printed = main(["export", "m.json", *options.split()]), capsys.readouterr()
        assert got == status, printed.err
        return printed[bool(status)]

    return run


def test_the_command_offers_every_dialect():
    assert get_args(DialectName) == exports.DIALECTS


@pytest.mark.parametrize(
    ("tree", "options", "settings"),
    [
        (WEATHER, "", {}),
        (WEATHER, "--dialect spark --table t", {"dialect": "spark", "table": "t"}),
        (WEATHER, "--proba", {"output": "probabilities"}),
        (WEATHER, "--leaf", {"output": "leaf"}),
        (CODES, "--label 0", {"output": "probabilities", "label": 0}),
        (two_means(), "--target y1", {"target": "y1"}),
    ],
    ids=range(6),
)
def test_it_prints_the_librarys_sql(run, tree, options, settings):
    assert run(tree, options) == ftree.to_sql(tree, **settings) + "\n"


def test_a_files_name_chooses_the_format(run):
    forest = fitted("fractional")
    for options in "-o f.py", "-o f.onnx --missing-one-way", "-o f.txt --tree 2":
        assert run(forest, options) == ""
    assert Path("f.py").read_text() == run(forest, "--format python") == ftree.to_python(forest)
    one_way = ftree.route_missing_one_way(forest)
    assert Path("f.onnx").read_bytes() == ftree.to_onnx(one_way).SerializeToString()
    assert Path("f.txt").read_text().splitlines() == list(map(str, ftree.rules(forest.trees[1])))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--tree 1"),
        ("-o f.onnx", "add --missing-one-way"),
        ("--format onnx", "name a file"),
        ("-o f.pmml", "add --format"),
        ("-o f.py --dialect mysql", "--dialect is for SQL"),
        ("-o m.json --format python", "overwrite"),
        ("--tree 1 --label none", "label must be one of 'low'"),
    ],
)
def test_a_mistake_names_its_remedy(run, options, message):
    assert message in run(fitted("fractional"), options, 2)


def test_control_characters_do_not_reach_a_terminal(run, monkeypatch):
    tree = ftree.fit({"x": [1, 2]}, ["a", "\x1b[2J"], ftree.cart())
    assert "\x1b" in run(tree, "")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "-o FILE" in run(tree, "", 2)
    assert "\x1b" not in run(tree, "--format rules")
