import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ftree
from ftree import lab
from ftree.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.integers(0, 4, (150, 4)), columns=[*"abcd"])
    frame["w"] = rng.choice([0.5, 1, 2], 150)
    frame["y"] = np.where(frame.a + frame.b + rng.normal(0, 1.5, 150) > 3, "yes", "no")
    monkeypatch.chdir(tmp_path)
    frame.to_csv("noise.csv", index=False)

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()[bool(status)]

    return run


@pytest.mark.parametrize(
    ("options", "recipe"),
    [
        ("--recipe c45", ftree.c45()),
        ("--recipe id3 --max-leaves 4", ftree.id3(max_leaves=4)),
        (
            "--recipe cart --prune --min-leaf 5",
            ftree.cart(min_leaf=5, prune=ftree.prune.cross_validated()),
        ),
    ],
)
def test_it_explains_each_node_of_the_tree_that_was_grown(run, options, recipe):
    line = f"fit noise.csv --weights w --all {options}"
    tree_alone, output = run(line), run(f"{line} --why -o tree.json")
    assert output.startswith(tree_alone)
    nodes = list(ftree.walk(ftree.load("tree.json")))
    assert output.count("\nThe root") + output.count("\nThe node") == len(nodes)
    for path, node in nodes[:8]:
        account = lab.why(pd.read_csv("noise.csv"), "y", recipe, path, weights="w")
        assert account.node == node
        assert f"{account.verdict}\n{account.working().table}" in output


def test_a_large_tree_is_cut_short_unless_all_is_asked_for(run):
    tree_alone, output = (run(f"fit noise.csv --recipe cart {why}") for why in ("", "--why"))
    assert output.count("\n") < tree_alone.count("\n") + 310
    assert "--all prints them" in output


@pytest.mark.parametrize("options", ["", "--trees 3", "--recipe optimal --max-depth 1"])
def test_other_recipes_are_refused_with_those_that_can_be_explained(run, options):
    assert "--recipe id3, c45 or cart" in run(f"fit noise.csv --why {options}", status=2)


def test_a_teaching_table_compiles_nothing():
    code = (
        "import sys; from ftree.cli import main;"
        "main('fit --example weather --why'.split()); sys.exit('numba' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8")
    assert done.returncode == 0
    assert all(figure in done.stdout for figure in ("0.940", "0.247", "0.156"))
