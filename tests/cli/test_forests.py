from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ftree
from ftree import objectives
from ftree.cli import main
from tests.forest_samples import data_of


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for kind in "classes", "means", "survival":
        pd.DataFrame(data_of(kind)[0]).to_csv(f"{kind}.csv", index=False)

    def run(line, status=0):
        got, printed = main(line.split()), capsys.readouterr()
        assert got == status, printed.err
        return printed[bool(status)]

    return run


@pytest.mark.parametrize(
    ("file", "options", "member"),
    [
        ("classes", "", ftree.cart()),
        ("classes", "--recipe c45 --max-depth 2", ftree.c45(max_depth=2)),
        ("classes", "--recipe optimal --max-depth 2", ftree.optimal(2)),
        ("classes", "--class-weights balanced", ftree.cart(class_weights="balanced")),
        ("means", "--monotonic z=up", ftree.cart(monotonic={"z": 1})),
        ("means", "--regressor x", objectives.linear("x")),
        ("means", "--quantiles 0.1,0.9", objectives.quantiles([0.1, 0.9])),
        ("survival", "--event flag", objectives.survival("flag")),
        (
            "survival",
            "--event flag --min-leaf 10",
            ftree.cart(objective=objectives.survival("flag"), min_leaf=10),
        ),
        ("survival", "--treatment flag", objectives.effect("flag")),
        ("survival", "--treatment flag --recipe cart", ftree.causal_tree("flag", prune=None)),
    ],
)
def test_the_command_grows_the_librarys_forest(run, file, options, member):
    out = run(f"fit {file}.csv --trees 3 -o m.json {options}")
    data = ftree.read_csv(f"{file}.csv")
    given = {"objective" if isinstance(member, ftree.Objective) else "recipe": member}
    assert ftree.load("m.json") == ftree.fit(data, list(data)[-1], ftree.forest(**given, trees=3))
    assert out.splitlines()[0] == run("show m.json").splitlines()[0]
    assert "\nOut of bag" in out
    rises = ftree.importances(ftree.load("m.json"), data=data)
    printed = {
        name: float(rise) for name, rise in map(str.split, out.splitlines()[2:][: len(rises)])
    }
    assert printed == pytest.approx(rises, abs=max(map(abs, rises.values())) / 100)
    assert run(f"evaluate m.json {file}.csv") == f"{ftree.evaluate(ftree.load('m.json'), data)}\n"


def test_the_summary_has_importances_and_scores(run):
    out = run("fit classes.csv --trees 3 --cv 2 -o m.json")
    forest, data = ftree.load("m.json"), ftree.read_csv("classes.csv")
    name, share = max(ftree.importances(forest).items(), key=lambda pair: pair[1])
    assert out.splitlines()[0] == f"kind (3 trees, {forest.n_leaves} leaves)"
    assert out.splitlines()[1].endswith("permutation importance, out of bag")
    _, heading, first, *_ = run("show m.json").splitlines()
    assert heading.endswith("importance by impurity")
    assert first.split() == [name, f"{share:.3f}"]
    shares = ftree.out_of_bag(forest, data)
    known = ~np.isnan(shares[:, 0])
    right = (np.array(forest.classes)[shares.argmax(1)] == data["kind"])[known]
    assert f"({right.sum()} of {known.sum()} rows)" in out.partition("On held-out rows")[0]
    assert "of 120 rows)" in out.partition("On held-out rows")[2]


@pytest.mark.parametrize("option", ["weights", "counts"])
def test_heavy_rows_are_scored_out_of_bag_too(run, option):
    rare = np.arange(200) < 10
    rows = {"x": np.arange(200) / 7, "w": np.where(rare, 19, 1), "y": np.where(rare, "ill", "well")}
    pd.DataFrame(rows).to_csv("rare.csv", index=False)
    assert "of 380 rows)" in run(f"fit rare.csv --{option} w --trees 40").partition("Out of bag")[2]


def test_a_saved_forest_predicts_and_shows_one_tree(run):
    run("fit classes.csv --trees 3 -o m.json")
    forest, data = ftree.load("m.json"), ftree.read_csv("classes.csv")
    assert run("predict m.json classes.csv").split()[1:] == ftree.predict(forest, data).tolist()
    run("show m.json --tree 3 -o tree.svg")
    assert Path("tree.svg").read_text("utf-8") == ftree.to_svg(forest.trees[2])


def test_a_long_list_of_features_is_folded_and_their_names_stay_text(run):
    data = {f"\x1b{i}": column for i, column in enumerate(np.eye(25))}
    ftree.save(ftree.fit(data, np.arange(25) % 2, ftree.forest(trees=2)), "m.json")
    assert "… 5 more" in run("show m.json")
    assert run("show m.json --all").count("\\x1b") == 25


def test_compare_adds_a_forest_if_asked(run):
    assert "forest vs" in run("compare means.csv --folds 2 --trees 2").replace(
        "vs forest", "forest vs"
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit classes.csv --trees 0", "--trees: must be a whole number from 1"),
        ("fit classes.csv --trees 2 --plot t.svg", "--tree 1 -o tree.svg"),
        ("show m.json -o t.svg", "as with --tree 1"),
        ("show m.json --max-depth 1", "as with --tree 1"),
        ("show m.json --tree 3", "from 1 to 2"),
        ("predict m.json means.csv --interval", "a forest that pools effects"),
    ],
)
def test_what_a_forest_cannot_do_is_refused(run, line, message):
    run("fit means.csv --trees 2 --max-depth 1 -o m.json")
    assert message in run(line, status=2)


def test_noise_has_no_importance_on_a_sample_of_a_large_table(run):
    rng = np.random.default_rng(0)
    real = rng.integers(2, size=6000)
    rows = {"noise": rng.random(6000), "real": real, "y": real + rng.normal(size=6000) > 0.5}
    pd.DataFrame(rows).to_csv("large.csv", index=False)
    _, heading, first, second, *_ = run("fit large.csv --trees 10 --min-leaf 20").splitlines()
    assert heading.endswith("out of bag, on 5,000 rows")
    assert first.startswith("real")
    assert abs(float(second.split()[1])) < float(first.split()[1]) / 5
