"""An objective that the library has never heard of gets everything that the built-in ones do."""

import pickle
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import attrs
import numpy as np
import onnxruntime
import pandas as pd
import pytest

import ftree
from ftree import lab, prune


def estimate(rows):
    """The log of the dose-adjusted response is normal: here are its centre and its spread."""
    z = np.log(rows.y / rows["dose"])
    centre = np.average(z, weights=rows.weight)
    return centre, np.sqrt((rows.weight @ (z - centre) ** 2 + 0.01) / rows.weight.sum())


def loss(value, rows):
    centre, spread = value
    return np.log(spread) + ((np.log(rows.y / rows["dose"]) - centre) / spread) ** 2 / 2


def scores(rows):
    centre, spread = estimate(rows)
    z = (np.log(rows.y / rows["dose"]) - centre) / spread
    return np.column_stack([z, z**2 / 2**0.5])


LOGNORMAL = ftree.Objective(
    estimate, loss, statistics=scores, names=("centre", "spread"), reads=["dose"]
)


def trial(seed, rows=900):
    """Age moves the centre, the site widens the spread, and the noise column does nothing."""
    rng = np.random.default_rng(seed)
    age, site = rng.uniform(20, 80, rows), rng.choice(["north", "east", "south"], rows)
    dose = rng.uniform(1, 50, rows)
    z = rng.normal(0.6 * (age > 50), np.where(site == "south", 0.4, 0.1))
    return {
        "age": np.where(rng.random(rows) < 0.04, np.nan, age),
        "site": np.where(rng.random(rows) < 0.04, None, site),
        "noise": rng.normal(size=rows),
        "dose": dose,
        "w": rng.choice([0.5, 1, 2.5], rows),
        "response": dose * np.exp(z),
    }


def features_of(data):
    return {name: data[name] for name in ("age", "site", "noise")}


def mean_loss(tree, data):
    centre, spread = ftree.predict(tree, data).T
    z = np.log(data["response"] / data["dose"])
    return np.average(np.log(spread) + ((z - centre) / spread) ** 2 / 2, weights=data["w"])


DATA, FRESH = trial(0), trial(1)


@pytest.fixture(scope="module", params=["fractional", "surrogate", "best_side"])
def recipe(request):
    pruner = prune.cross_validated(5, one_se=True)
    return ftree.cart(objective=LOGNORMAL, min_leaf=15, missing=request.param, prune=pruner)


@pytest.fixture(scope="module")
def tree(recipe):
    return ftree.fit(DATA, "response", recipe, weights="w")


def test_it_finds_the_centre_and_the_spread_and_needs_no_side_column_to_predict(tree):
    assert [feature.name for feature in tree.schema.features] == ["age", "site", "noise"]
    found = ftree.predict(
        tree, {"age": [30, 30, 70], "site": ["north", "south", "east"], "noise": [0] * 3}
    )
    np.testing.assert_allclose(found, [[0, 0.1], [0, 0.4], [0.6, 0.1]], atol=0.09)
    assert ftree.predict_one(tree, [30, "north", 0]) == tuple(found[0])


def test_cross_validation_prunes_by_its_own_loss_which_is_negative(tree, recipe):
    full = ftree.fit(DATA, "response", attrs.evolve(recipe, prune=None), weights="w")
    assert tree.root.summary.risk < 0
    assert 4 <= tree.n_leaves < full.n_leaves / 3
    assert mean_loss(tree, FRESH) < mean_loss(full, FRESH)


def test_it_is_scored_by_its_own_loss(tree, recipe):
    scores = ftree.evaluate(tree, FRESH, recipe=recipe, weights="w")
    assert scores.loss == pytest.approx(mean_loss(tree, FRESH))
    assert str(scores).startswith("response: loss -")


def test_it_is_refitted_and_regrown_with_its_own_estimate(tree, recipe):
    assert not ftree.diff(tree, ftree.refit(tree, DATA, recipe=recipe, weights="w"))
    z = np.log(FRESH["response"] / FRESH["dose"])
    centre, _ = ftree.refit(tree, FRESH, recipe=recipe, weights="w").root.summary.value
    assert centre == pytest.approx(np.average(z, weights=FRESH["w"]))
    assert ftree.regrow(ftree.collapse_at(tree, ()), (), DATA, recipe=recipe, weights="w") == tree


def test_importances_see_a_column_that_moves_only_the_spread(tree):
    shares = ftree.importances(tree)
    assert min(shares["age"], shares["site"]) > 0.2 > 0.05 > shares["noise"]


def test_it_prints_draws_and_explains(tree):
    assert "→ centre " in str(tree)
    assert ", spread 0." in str(ftree.rules(tree)[0])
    assert "colours show spread" in "".join(ElementTree.fromstring(ftree.to_svg(tree)).itertext())
    assert "centre" in ftree.to_dot(tree)
    row = {"age": None, "site": "south", "noise": 0}
    assert ftree.explain(tree, row).prediction == pytest.approx(ftree.predict_one(tree, row))


def test_the_lab_compares_by_its_own_loss_and_says_why(recipe):
    recipes = {"pruned": recipe, "root": ftree.cart(objective=LOGNORMAL, max_depth=0)}
    result = lab.compare(recipes, {"trial": (DATA, "response", {"weights": "w"})}, folds=2)
    assert (result.metric, result.higher_is_better) == ("loss", False)
    assert result.mean_rank == {"pruned": 1, "root": 2}
    assert lab.why(DATA, "response", recipe, weights="w").reason == "split"


def test_saved_it_is_data_that_predicts_and_prunes_alike(tree, tmp_path):
    ftree.save(tree, tmp_path / "tree.json")
    loaded = ftree.load(tmp_path / "tree.json")
    assert loaded == tree == pickle.loads(pickle.dumps(tree))
    np.testing.assert_array_equal(ftree.predict(loaded, FRESH), ftree.predict(tree, FRESH))
    assert prune.to_size(3)(loaded).n_leaves == 3


@pytest.mark.parametrize(
    "needs_code",
    [
        lambda tree: ftree.evaluate(tree, FRESH),
        lambda tree: ftree.refit(tree, FRESH),
        lambda tree: ftree.refit(tree, FRESH, recipe=ftree.cart()),
        lambda tree: ftree.regrow(tree, (), FRESH),
        lambda tree: prune.reduced_error(FRESH)(tree),
        lambda tree: prune.cross_validated()(
            tree, ftree.training(DATA, "response", ftree.cart(), ignore=["dose", "w"])
        ),
    ],
)
def test_without_the_recipe_nothing_falls_back_on_squared_error(tree, needs_code):
    with pytest.raises(ValueError, match="the recipe that grew it"):
        needs_code(tree)


def test_it_runs_as_python_sql_and_onnx(tree):
    rows = {name: cells[:60].tolist() for name, cells in features_of(FRESH).items()}
    records, expected = list(zip(*rows.values(), strict=True)), ftree.predict(tree, rows)
    exec(ftree.to_python(tree), module := {})
    np.testing.assert_allclose(list(map(module["predict"], records)), expected)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE t (age, site, noise)")
        db.executemany("INSERT INTO t VALUES (?, ?, ?)", records)
        query = (
            f"SELECT {ftree.to_sql(tree, target='centre')}, {ftree.to_sql(tree, target='spread')}"
        )
        np.testing.assert_allclose(db.execute(f"{query} FROM t").fetchall(), expected)
    with pytest.raises(ValueError, match=r"one entry of a vector.*'centre', 'spread'"):
        ftree.to_sql(tree)
    one_way = ftree.route_missing_one_way(tree)
    session = onnxruntime.InferenceSession(ftree.to_onnx(one_way).SerializeToString())
    (found,) = session.run(["value"], {"X": ftree.onnx_input(one_way, rows)})
    np.testing.assert_array_equal(found, ftree.predict(one_way, rows))


def middle(rows):
    return np.median(rows.y)


def distance(value, rows):
    return np.abs(rows.y - value)


SMALL = {"x": [1, 2, 3, 4], "y": [10, 10, 70, 70]}


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (ftree.Objective(lambda rows: np.nan, distance), "<lambda> must return a finite number"),
        (ftree.Objective(lambda rows: "yes", distance), "a class as its position"),
        (ftree.Objective(lambda rows: rows.y, distance), "must return 4 finite numbers"),
        (ftree.Objective(middle, lambda value, rows: 1.0), "a number for each of 4 rows"),
        (ftree.Objective(middle, lambda value, rows: rows.y * np.inf), "returned inf for row 0"),
        (ftree.Objective(middle, distance, names=("a", "b")), "has 2 names"),
        (ftree.Objective(middle, distance, reads="dose"), "reads must name a column, got 'dose'"),
        (ftree.objectives.quantiles, "must be an ftree.Objective"),
    ],
)
def test_a_faulty_objective_is_named(objective, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ftree.fit(SMALL, "y", ftree.cart(objective=objective))


def test_its_functions_see_a_numeric_target_as_it_is():
    for make in ftree.cart, ftree.id3:
        tree = ftree.fit(SMALL, "y", make(objective=ftree.Objective(middle, distance)))
        assert ftree.predict(tree, SMALL).tolist() == SMALL["y"]


def test_a_side_column_is_asked_for_by_name(tree, recipe):
    with pytest.raises(ValueError, match="reads the column 'dose', which is missing"):
        ftree.evaluate(tree, features_of(FRESH), FRESH["response"], recipe)


@pytest.mark.parametrize(("as_data", "column"), [(np.array, "x1"), (pd.DataFrame, 1)])
def test_a_side_column_without_a_text_name_is_read_again_after_fitting(as_data, column):
    data, y = as_data([[0.0, 1.0], [0.0, 2.0], [1.0, 3.0], [1.0, 4.0]]), [1.5, 2.5, 5.0, 6.0]
    above_offset = ftree.Objective(
        estimate=lambda rows: np.mean(rows.y - rows[column]),
        loss=lambda value, rows: (rows.y - rows[column] - value) ** 2,
        reads=[column],
    )
    recipe = ftree.cart(objective=above_offset)
    tree = ftree.fit(data, y, recipe)
    assert [child.summary.value for child in tree.root.children] == [0.5, 2.0]
    assert ftree.evaluate(tree, data, y, recipe).loss == 0
    assert ftree.refit(tree, data, y, recipe) == tree
