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


PRUNED = {"prune": ftree.prune.cross_validated()}


@pytest.mark.usefixtures("study")
@pytest.mark.parametrize(
    ("options", "recipe"),
    [
        ("flag.csv --event flag", ftree.default(objective=ftree.objectives.survival("flag"))),
        (
            "flag.csv --event flag=no --prune",
            ftree.cart(objective=ftree.objectives.survival("flag", seen="no"), **PRUNED),
        ),
        ("years.csv --exposure years", ftree.default(objective=ftree.objectives.poisson("years"))),
        (
            "years.csv --exposure years --recipe ctree",
            ftree.ctree(objective=ftree.objectives.poisson("years")),
        ),
        (
            "flag.csv --event flag --recipe id3",
            ftree.id3(objective=ftree.objectives.survival("flag"), **PRUNED),
        ),
        ("flag.csv --treatment flag", ftree.default(objective=ftree.objectives.effect("flag"))),
        ("flag.csv --treatment flag=no --recipe cart", ftree.causal_tree("flag", treated="no")),
        (
            "years.csv --target y --regressor years --min-leaf 10",
            ftree.default(objective=ftree.objectives.linear("years"), min_leaf=10),
        ),
        ("flag.csv --target y --recipe ctree", ftree.ctree()),
        ("flag.csv --target y --recipe cart --max-leaves 3", ftree.cart(max_leaves=3)),
        (
            "flag.csv --target y --monotonic x=up --min-leaf 10",
            ftree.default(monotonic={"x": 1}, min_leaf=10),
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
    run("fit years.csv --exposure years -o rates.json")
    assert run("predict rates.json years.csv --interval").startswith("rate,low,high\n")
    out = run("fit flag.csv --treatment flag=yes --trees 20 -o forest.json")
    assert "Out of bag" in out
    assert run("predict forest.json flag.csv --interval").startswith("effect,low,high\n")
    assert "effects and for rates" in run("predict curves.json flag.csv --interval", status=2)
    assert "level must be" in run("predict effects.json flag.csv --interval 0", status=2)


def test_keep_may_name_a_column_that_is_no_feature(run):
    assert "y (" in run("fit visits.csv --groups who --keep who")


@pytest.mark.usefixtures("study")
def test_an_ignored_regressor_is_kept_out_of_the_splits_alone(run):
    printed = run("fit flag.csv --target y --regressor x --ignore x")
    assert ("·x" in printed, "x <=" in printed) == (True, False)


@pytest.mark.usefixtures("study")
def test_quantiles_are_columns_of_the_answer(run):
    run("fit flag.csv --target y --quantiles 0.1,0.9 -o band.json")
    band = ftree.default(objective=ftree.objectives.quantiles([0.1, 0.9]))
    assert ftree.load("band.json") == ftree.fit(ftree.read_csv("flag.csv"), "y", band)
    assert run("predict band.json flag.csv").startswith("10%,90%\n")
    assert "like 0.05,0.5,0.95" in run("fit flag.csv --quantiles 5%", 2)


@pytest.mark.parametrize(
    ("cells", "option", "seen"),
    [(["<5", ">=5"], "=>=5", ">=5"), ([True, False], "=false", "false"), ([0, 1], "", None)],
)
def test_a_level_and_its_column_may_hold_an_equals_sign(run, cells, option, seen):
    columns = {"x": [1, 5, 2], "end(1=dead)": [*cells, cells[1]], "days": [3.5, 1.5, 2.5]}
    pd.DataFrame(columns).to_csv("ends.csv", index=False)
    assert "events 2" in run(f"fit ends.csv --event end(1=dead){option} -o m.json")
    assert dict(ftree.load("m.json").objective.settings).get("seen") == seen


@pytest.mark.usefixtures("study")
def test_a_level_that_is_needed_is_asked_for_in_the_commands_words(run):
    assert "as --event COL=LEVEL" in run("fit years.csv --event years", 2)


@pytest.mark.parametrize("options", ["", "--recipe c45", "--trees 3"])
def test_costs_are_kept_by_the_model(run, options):
    run(f"fit signal.csv --ignore code --costs true=4 -o m.json {options}")
    assert ftree.load("m.json").schema.costs == ((0, 1), (4, 0))
    assert "mean cost" in run("evaluate m.json signal.csv")


def test_a_saved_model_may_be_given_other_costs(run):
    run("fit signal.csv --ignore code -o m.json")
    ftree.save(ftree.with_costs(ftree.load("m.json"), {"True": 9}), "wary.json")
    for line in "show {}", "predict {} signal.csv", "evaluate {} signal.csv", "export {}":
        plain = line.format("m.json")
        assert run(f"{plain} --costs True=9") == run(line.format("wary.json")) != run(plain)


@pytest.fixture
def trial(run):
    row = np.arange(90)
    columns = {"x": row % 7, "arm": np.where(row % 3, "old", "new"), "days": 1.5 + row % 11}
    pd.DataFrame(columns | {"y": np.where(row % 2, "1_yes", "0_no")}).to_csv("t.csv", index=False)
    return "fit t.csv --target days --ignore y"


@pytest.mark.parametrize("option", ["--treatment arm=new", "--quantiles 0.5", "--regressor x"])
def test_text_where_an_objective_needs_numbers_is_to_be_recoded(run, trial, option):
    assert run(f"fit t.csv {option}", status=2).endswith("; recode it as 1 and 0\n")


def test_a_propensity_may_be_a_number(run, trial):
    run(f"{trial} --treatment arm=new --propensity 0.3 -o m.json")
    assert dict(ftree.load("m.json").objective.settings)["propensity"] == 0.3
    assert "got 1.5" in run(f"{trial} --treatment arm=new --propensity 1.5", status=2)
    assert "--propensity" in run(f"{trial} --treatment arm=new --propensity p", status=2)
    assert "--treatment" in run(f"{trial} --propensity 0", status=2)


@pytest.mark.parametrize(
    ("option", "said"),
    [("--treatment arm=new", "30 treated"), ("--event arm=old", "60 with the event")],
)
def test_the_note_counts_the_events_or_the_treated(trial, capsys, option, said):
    assert main(f"{trial} {option}".split()) == 0
    assert f"90 rows, {said}; target 'days'" in capsys.readouterr().err
