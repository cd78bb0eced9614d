"""Recipes, objectives, pruners and weights, crossed, and handed to everything that takes a model.

Each combination keeps its invariants, or is refused by an error that names one of its parts. A new
feature adds a line to one of the tables, or a function to `CONSUMERS`.
"""

import itertools
import re
import warnings
from typing import NamedTuple

import attrs
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import ftree
from ftree import criteria, objectives, prune, split
from tests.export import engines

ROWS = 240


def table():
    rng = np.random.default_rng(0)
    a, kind, treated = rng.random(ROWS), rng.choice([*"pqr"], ROWS), rng.integers(2, size=ROWS)
    signal = 2 * (a > 0.5) * (1 + treated) + (kind == "p")
    amount, years = signal + rng.normal(size=ROWS), rng.uniform(0.5, 2, ROWS)
    lasted = rng.exponential(4 / (1 + signal))
    return pd.DataFrame(
        {
            "a": a,
            "gappy": np.where(rng.random(ROWS) < 0.15, np.nan, signal + rng.normal(size=ROWS)),
            "kind": kind,
            "treated": treated,
            "years": years,
            "died": lasted < years,
            "label": np.where(amount > 2.5, "high", "low"),
            "amount": amount,
            "events": rng.poisson(years * (1 + signal)),
            "time": np.minimum(lasted, years),
            "w": 1000 * rng.lognormal(sigma=0.7, size=ROWS),
            "n": rng.integers(1, 4, ROWS),
            "who": np.arange(ROWS) // 3,
        }
    )


TABLE, FEATURES = table(), ["a", "gappy", "kind"]


class Aim(NamedTuple):
    target: str
    objective: ftree.Objective | None = None
    reads: tuple[str, ...] = ()


AIMS = {
    "classes": Aim("label"),
    "means": Aim("amount"),
    "quantiles": Aim("amount", objectives.quantiles([0.1, 0.9])),
    "poisson": Aim("events", objectives.poisson("years"), ("years",)),
    "survival": Aim("time", objectives.survival("died"), ("died",)),
    "linear": Aim("amount", objectives.linear(["a"])),
    "effect": Aim("amount", objectives.effect("treated"), ("treated",)),
}
SMALL = {"max_depth": 3, "min_leaf": 20}
BY_TASK = criteria.by_task(criteria.information_gain, criteria.variance_gain)


def after(stage, recipe):
    return attrs.evolve(recipe, split=split.pipeline(stage, recipe.split))


def blend(rows, rng):
    return [ftree.Linear({"gappy": 1, "a": 2.5})]


RECIPES = {
    "cart": lambda **given: ftree.cart(**SMALL, **given),
    "surrogate": lambda **given: ftree.cart(**SMALL, missing="surrogate", **given),
    "id3": lambda objective, prune: ftree.id3(
        None if objective else BY_TASK, **SMALL, objective=objective, prune=prune
    ),
    "max_leaves": lambda **given: ftree.cart(min_leaf=20, max_leaves=4, **given),
    "bins": lambda **given: ftree.cart(**SMALL, bins=16, **given),
    "monotonic": lambda **given: ftree.cart(**SMALL, monotonic={"a": 1}, **given),
    "ctree": lambda **given: ftree.ctree(**SMALL, **given),
    "forest": lambda **given: ftree.forest(ftree.cart(**SMALL, **given), 3),
    "combinations": lambda **given: after(
        split.combinations(blend), ftree.cart(**SMALL, missing="surrogate", **given)
    ),
    "discriminants": lambda **given: after(split.discriminants(), ftree.cart(**SMALL, **given)),
    "projections": lambda **given: ftree.forest(
        after(split.random_projections(), ftree.cart(**SMALL, **given)), 3
    ),
}
PRUNERS = {
    "unpruned": None,
    "cross_validated": prune.cross_validated(3),
    "reduced_error": prune.reduced_error(),
    "error_based": prune.error_based(),
    "to_size": prune.to_size(3),
    "honest": prune.honest(),
    "shrink": prune.shrink(20),
}
WEIGHTS = {
    "even": {},
    "weights": {"weights": "w"},
    "counts": {"counts": "n"},
    "groups": {"groups": "who", "weights": "w"},
}


class Case(NamedTuple):
    recipe: str
    aim: str
    pruner: str
    weights: str

    def made(self):
        return RECIPES[self.recipe](objective=AIMS[self.aim].objective, prune=PRUNERS[self.pruner])

    def given(self, *arguments):
        """Return the table, with only the columns that some of the arguments need."""
        aim, named = AIMS[self.aim], WEIGHTS[self.weights]
        options = {name: named[name] for name in arguments or named if name in named}
        return TABLE[[*FEATURES, aim.target, *aim.reads, *options.values()]], aim.target, options

    def fit(self, wrapped=lambda frame: frame):
        data, target, options = self.given()
        task = "classification" if self.aim == "classes" else "regression"
        return ftree.fit(wrapped(data), target, self.made(), task=task, **options)


def cases():
    """Every aim with every recipe and pruner in turn, until each pair of parts has been met."""
    every = [Case(*parts) for parts in itertools.product(RECIPES, AIMS, PRUNERS, WEIGHTS)]
    met = set()
    for number in np.random.default_rng(0).permutation(len(every)):
        if pairs := set(itertools.combinations(every[number], 2)) - met:
            met |= pairs
            yield every[number]


def numbers(model):
    return (ftree.predict_proba if model.classes else ftree.predict)(model, TABLE)


def saving(case, model):
    loaded = ftree.from_json(ftree.to_json(model))
    assert loaded == model
    np.testing.assert_allclose(numbers(loaded), numbers(model), rtol=1e-12)


def scoring(case, model):
    assert np.isfinite(numbers(model)).all()
    data, target, options = case.given("weights", "counts")
    assert "nan" not in str(ftree.evaluate(model, data, target, **options))
    assert all(0 <= share <= 1 for share in ftree.importances(model).values())


def one_row(case, model):
    rows = TABLE[FEATURES][:20]
    answers = [ftree.predict_one(model, row) for row in rows.to_dict("records")]
    expected = ftree.predict(model, rows)
    assert answers == list(expected) if model.classes else np.allclose(answers, expected)


def interval(case, model):
    if case.aim == "effect":
        low, high = ftree.predict_interval(model, TABLE).T
        assert ((low <= numbers(model)) & (numbers(model) <= high) & (low < high)).all()
    if case.aim == "quantiles":
        assert (np.diff(numbers(model)) >= 0).all()


def curve(case, model):
    if case.aim == "survival":
        times = np.linspace(0, TABLE["time"].max(), 4001)
        area = np.trapezoid(ftree.predict_survival(model, TABLE, times), times)
        # On a curve of steps, the trapezoids are out by up to half of their width.
        np.testing.assert_allclose(area, numbers(model), rtol=5e-3, atol=times[1] / 2)


def shap(case, model):
    values = ftree.shap_values(model, TABLE[:20])
    np.testing.assert_allclose(
        values.sum(1) + ftree.shap_base(model), numbers(model)[:20], atol=1e-9
    )


def exported(engine):
    def export(case, model):
        columns = {name: TABLE[name].astype(object) for name in FEATURES}
        data = {name: cells.where(cells.notna(), None).tolist() for name, cells in columns.items()}
        got, expected = engine(model, data), ftree.predict(model, data)
        if model.classes:
            assert got == expected.tolist()
        else:
            np.testing.assert_allclose(np.reshape(got, expected.shape), expected, atol=1e-9)

    return export


def picture(case, model):
    assert ftree.to_svg(model).startswith("<svg")


def on_dask(case, model):
    if case.recipe == "bins":
        spread = case.fit(lambda frame: dd.from_pandas(frame, npartitions=3))
        np.testing.assert_allclose(numbers(spread), numbers(model), atol=1e-9)


CONSUMERS = [saving, scoring, one_row, interval, curve, shap, picture, on_dask]
CONSUMERS += map(exported, (engines.in_sqlite, engines.in_python, engines.in_onnx))

# What an error may call each part that can be refused.
NAMES = (
    "Forest|pools|Dask|monotonic|error_based|shrink|multiway|fractional|surrogate|linear|lines|"
    "scores|SHAP"
)


def unless_refused(function, *arguments):
    try:
        return function(*arguments)
    except (TypeError, ValueError) as error:
        names_a_part, gives_a_remedy = re.search(NAMES, str(error)), ";" in str(error)
        if names_a_part and gives_a_remedy:
            return None
        raise


@pytest.mark.parametrize("case", list(cases()), ids="-".join)
def test_a_combination_is_right_or_refused_by_name(case):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "levels unseen")
        model = unless_refused(case.fit)
        if model is None:
            assert case.recipe in ("monotonic", "id3") or case.pruner in ("error_based", "shrink")
        for consumer in CONSUMERS if model is not None else ():
            unless_refused(consumer, case, model)


WHOLE_TREE_LEARNERS = {
    "default": (ftree.default(max_leaves=4), "means"),
    "balanced": (ftree.default(max_leaves=4, class_weights="balanced"), "classes"),
    "optimal": (ftree.optimal(2), "classes"),
}


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("learner", WHOLE_TREE_LEARNERS)
def test_a_forest_of_a_learner_with_no_pipeline_goes_with_the_rest(learner, weights):
    member, aim = WHOLE_TREE_LEARNERS[learner]
    case = Case("forest", aim, "unpruned", weights)
    data, target, options = case.given()
    model = ftree.fit(data, target, ftree.forest(member, 2, columns=2), **options)
    for consumer in CONSUMERS:
        unless_refused(consumer, case, model)


@pytest.mark.filterwarnings("ignore:nothing was found", "ignore:treated and untreated")
@pytest.mark.parametrize("weights", ["counts", "groups"])
@pytest.mark.parametrize("aim", [name for name, aim in AIMS.items() if aim.objective])
def test_the_default_and_the_forest_of_an_objective_go_with_the_rest(aim, weights):
    case, objective = Case("cart", aim, "unpruned", weights), AIMS[aim].objective
    data, target, options = case.given()
    for recipe in ftree.default(objective=objective), ftree.forest(objective=objective, trees=6):
        model = ftree.fit(data, target, recipe, task="regression", **options)
        for consumer in CONSUMERS:
            unless_refused(consumer, case, model)


@pytest.mark.parametrize("aim", [name for name, aim in AIMS.items() if aim.objective])
def test_any_objective_can_be_split_by_other_statistics(aim):
    case = Case("cart", aim, "unpruned", "weights")
    data, target, options = case.given()
    recipe = attrs.evolve(
        ftree.cart(criteria.spread_gain, **SMALL),
        objective=AIMS[aim].objective,
        statistics=lambda rows: rows.y[:, None],
    )
    model = ftree.fit(data, target, recipe, task="regression", **options)
    assert model.n_leaves > 1
    for consumer in CONSUMERS:
        unless_refused(consumer, case, model)
