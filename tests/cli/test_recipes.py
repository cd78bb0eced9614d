"""The options that shape and score a recipe, and those that carry columns through."""

import re

import numpy as np
import pandas as pd
import pytest

import ftree
from ftree.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    who = np.arange(80).repeat(5)
    x = rng.random(80)[who] + rng.normal(0, 1e-4, 400)
    columns = {"code": [f"{i:04}" for i in range(400)], "x": x, "late": x + rng.random(400) > 1.3}
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(columns).to_csv("signal.csv", index=False)
    noise = {"x": x, "y": rng.choice([*"ab"], 80)[who]}
    pd.DataFrame(noise | {"who": who}).to_csv("visits.csv", index=False)
    pd.DataFrame(noise | {"x": rng.random(80)[who]}).to_csv("copies.csv", index=False)

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()[bool(status)]

    return run


@pytest.mark.parametrize(
    ("options", "low", "high"),
    [
        ("visits.csv --ignore who", 0.9, 1),
        ("visits.csv --groups who", 0, 0.65),
        ("copies.csv", 0, 0.65),
    ],
)
def test_cv_holds_out_whole_subjects(run, options, low, high):
    output = run(f"fit {options} --recipe cart --cv 5")
    assert low <= float(re.search(r"in 5 folds:\ny: accuracy ([\d.]+)", output)[1]) <= high


def test_cv_scores_the_recipe_with_its_limits(run):
    assert re.search(r"AUC +0\.[89]", run("fit signal.csv --cv 3"))
    assert re.search(r"AUC +0\.[45]", run("fit signal.csv --cv 3 --max-depth 0"))


@pytest.mark.parametrize(
    ("options", "recipe"),
    [
        ("--max-leaves 2", ftree.default(max_leaves=2)),
        (
            "--min-leaf 90 --class-weights balanced",
            ftree.default(min_leaf=90, class_weights="balanced"),
        ),
        (
            "--recipe cart --min-leaf 90 --class-weights True=4",
            ftree.cart(min_leaf=90, class_weights={"True": 4}),
        ),
    ],
)
def test_the_options_are_the_recipes_own(run, options, recipe):
    run(f"fit signal.csv -o m.json {options}")
    data = ftree.read_csv("signal.csv", ignore="code")
    assert ftree.load("m.json") == ftree.fit(data, "late", recipe)


def test_an_id_comes_through_as_it_was_written(run):
    run("fit signal.csv --recipe cart -o m.json")
    lines = run("predict m.json signal.csv --id code").splitlines()
    assert [line.split(",")[0] for line in lines] == ["code", *(f"{i:04}" for i in range(400))]
    assert "'kode'" in run("predict m.json signal.csv --id kode", 2)


def test_compare_has_the_default_and_takes_a_metric(run):
    output = run("compare signal.csv --folds 2 --metric auc")
    assert "Mean auc" in output
    assert "default" in output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cv 1", "--cv"),
        ("--class-weights yes", "like yes=5"),
        ("--class-weights maybe=2", "names 'maybe'"),
        ("--recipe optimal --max-depth 2 --max-leaves 3", "takes no --prune, --max-leaves"),
        ("--recipe optimal --max-depth 2 --min-leaf 3", "--max-leaves, --min-leaf"),
        ("--groups whom", "'whom'"),
    ],
)
def test_a_mistake_is_named(run, options, message):
    assert message in run(f"fit signal.csv {options}", 2)


@pytest.fixture
def study(run):
    rng = np.random.default_rng(0)
    x, flag, years = rng.random(600).round(3), rng.integers(2, size=600), rng.integers(1, 4, 600)
    frame = pd.DataFrame(
        {"idle": 0.5, "x": x, "y": rng.poisson(years * (1 + 5 * flag * (x > 0.5))) + 0.5}
    )
    for name, column in ("flag", np.where(flag, "yes", "no")), ("years", years):
        frame.assign(**{name: column}).to_csv(f"{name}.csv", index=False)


PRUNED = {"prune": ftree.prune.cross_validated(), "min_leaf": 10}


@pytest.mark.usefixtures("study")
@pytest.mark.parametrize(
    ("options", "recipe"),
    [
        (
            "flag.csv --event flag",
            ftree.cart(objective=ftree.objectives.survival("flag"), **PRUNED),
        ),
        (
            "years.csv --exposure years",
            ftree.cart(objective=ftree.objectives.poisson("years"), **PRUNED),
        ),
        (
            "years.csv --exposure years --recipe ctree",
            ftree.ctree(objective=ftree.objectives.poisson("years"), min_leaf=10),
        ),
        (
            "flag.csv --event flag --recipe id3",
            ftree.id3(objective=ftree.objectives.survival("flag"), **PRUNED),
        ),
        ("flag.csv --treatment flag", ftree.causal_tree("flag")),
        (
            "years.csv --target y --regressor years --min-leaf 10",
            ftree.cart(objective=ftree.objectives.linear("years"), **PRUNED),
        ),
        ("flag.csv --target y --recipe ctree", ftree.ctree()),
        ("flag.csv --target y --recipe cart --max-leaves 3", ftree.cart(max_leaves=3)),
        (
            "flag.csv --target y --monotonic x=up --min-leaf 10",
            ftree.cart(monotonic={"x": 1}, **PRUNED),
        ),
    ],
)
def test_a_family_is_fitted_by_naming_its_column(run, options, recipe):
    file = options.split()[0]
    assert "On held-out rows" in run(f"fit {options} --cv 2 -o tree.json")
    tree = ftree.load("tree.json")
    assert tree == ftree.fit(ftree.read_csv(file), "y", recipe)
    assert run(f"evaluate tree.json {file}") == f"{ftree.evaluate(tree, ftree.read_csv(file))}\n"
    assert run(f"predict tree.json {file}").splitlines()[0] == "y"


@pytest.mark.usefixtures("study")
def test_predict_gives_curves_and_intervals(run):
    run("fit flag.csv --event flag -o curves.json")
    assert run("predict curves.json flag.csv --times 0,5").startswith("survival at 0,survival at 5")
    run("fit flag.csv --treatment flag -o effects.json")
    header, row = run("predict effects.json flag.csv --interval").splitlines()[:2]
    effect, low, high = map(float, row.split(","))
    assert (header, low < effect < high) == ("effect,low,high", True)
    assert "from ftree.causal_tree" in run("predict curves.json flag.csv --interval", status=2)
    assert "level must be" in run("predict effects.json flag.csv --interval 0", status=2)


def test_keep_may_name_a_column_that_is_no_feature(run):
    assert "y (" in run("fit visits.csv --groups who --keep who")


@pytest.mark.usefixtures("study")
def test_an_ignored_regressor_is_kept_out_of_the_splits_alone(run):
    printed = run("fit flag.csv --target y --regressor x --ignore x")
    assert ("·x" in printed, "x <=" in printed) == (True, False)
