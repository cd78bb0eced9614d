"""A constant's score beside each loss, and the Brier score of survival curves."""

import attrs
import numpy as np
import pytest

import ftree
from ftree import criteria, objectives

RNG = np.random.default_rng(0)
X = RNG.uniform(size=150)
DATA = {"x": X, "flag": RNG.random(150) < 0.7}
TIME = RNG.exponential(1 + 5 * X)
SURVIVAL = objectives.survival("flag")
MIDRANGE = ftree.Objective(
    lambda rows: (rows.y.min() + rows.y.max()) / 2, lambda value, rows: (rows.y - value) ** 4
)
AIMS = {
    "mean": ({}, TIME),
    "median": ({"criterion": criteria.absolute_error}, TIME),
    "costs": ({"costs": {True: 5}}, TIME > 4),
    "probabilities": ({"objective": objectives.probabilities()}, TIME > 4),
    "quantiles": ({"objective": objectives.quantiles([0.2, 0.8])}, TIME),
    "rates": ({"objective": objectives.poisson()}, TIME.round()),
    "survival": ({"objective": SURVIVAL}, TIME),
    "effects": ({"objective": objectives.effect("flag")}, TIME),
    "own": ({"objective": MIDRANGE}, TIME),
}


@pytest.mark.parametrize(("settings", "y"), AIMS.values(), ids=AIMS)
def test_the_constant_scores_as_a_single_leaf_does(settings, y):
    recipe = ftree.cart(**settings, max_depth=2)
    weights = 1 + X
    tree, leaf = (
        ftree.fit(DATA, y, own, weights=weights)
        for own in (recipe, ftree.cart(**settings, max_depth=0))
    )
    scores, alone = (ftree.evaluate(own, DATA, y, recipe, weights=weights) for own in (tree, leaf))
    assert scores.constant.loss == pytest.approx(alone.loss, abs=1e-12)
    if "costs" in settings:
        np.testing.assert_allclose(scores.constant.confusion, alone.confusion)
        assert "mean cost" in str(scores)
    elif settings:
        assert " against " in str(scores)


def test_the_constant_beside_lines_is_the_mean():
    tree = ftree.fit(DATA, TIME, ftree.cart(objective=objectives.linear(["x"])))
    assert ftree.evaluate(tree, DATA, TIME).constant.loss == pytest.approx(TIME.var())


def test_rows_that_allow_no_estimate_have_no_constant():
    tree = ftree.fit(DATA, TIME, ftree.cart(objective=objectives.effect("flag")))
    assert ftree.evaluate(tree, {"x": [0.5], "flag": [True]}, [1.0]).constant is None


def times_of(time):
    return np.linspace(*np.quantile(time, [0.05, 0.85], method="inverted_cdf"), 50)


def grafs(curves, time, event):
    def followed(until):
        left = time[~event & (time <= until)]
        return np.prod([1 - 1 / (time >= own).sum() for own in left])

    at_end = np.array(
        [followed(own) if seen else np.inf for own, seen in zip(time, event, strict=True)]
    )
    times = times_of(time)
    errors = [
        np.where(time > t, (1 - own) ** 2 / followed(t), own**2 / at_end).mean()
        for t, own in zip(times, curves.T, strict=True)
    ]
    return np.trapezoid(errors, times) / np.ptp(times)


@pytest.mark.parametrize(
    "recipe", [ftree.cart(objective=SURVIVAL), ftree.forest(objective=SURVIVAL, trees=6)]
)
def test_the_brier_score_is_that_of_the_curves(recipe):
    model = ftree.fit(DATA, TIME, recipe)
    leaf = ftree.fit(DATA, TIME, ftree.cart(objective=SURVIVAL, max_depth=0))
    scores = ftree.evaluate(model, DATA, TIME)
    for own, brier in (model, scores.brier), (leaf, scores.constant.brier):
        curves = ftree.predict_survival(own, DATA, times_of(TIME))
        assert brier == pytest.approx(grafs(curves, TIME, DATA["flag"]))


@pytest.mark.parametrize("pools", [True, False])
def test_out_of_bag_it_is_that_of_the_trees_that_did_not_see_each_row(pools):
    forest = ftree.fit(DATA, TIME, ftree.forest(ftree.cart(objective=SURVIVAL, min_leaf=10), 1))
    forest = forest if pools else attrs.evolve(forest, pool=None)
    unseen = ~np.isnan(ftree.out_of_bag(forest, DATA))
    rest = {name: column[unseen] for name, column in DATA.items()}
    scores = ftree.evaluate(forest, DATA, TIME, out_of_bag=True)
    assert scores.brier == pytest.approx(ftree.evaluate(forest, rest, TIME[unseen]).brier)
