"""With no `min_leaf`, a preset keeps in each leaf the rows that its objective needs."""

import attrs
import numpy as np
import pytest

import ftree
from ftree import objectives

BUILT_IN = {
    "quantiles": objectives.quantiles([0.05, 0.95]),
    "survival": objectives.survival("flag"),
    "rates": objectives.poisson(),
    "lines": objectives.linear(["a"]),
    "effects": objectives.effect("flag"),
}


def noise(rows, seed):
    rng = np.random.default_rng(seed)
    data = {"a": rng.uniform(size=rows), "b": rng.uniform(size=rows)}
    return data | {"flag": rng.random(rows) < 0.6}, rng


def lightest(tree):
    return min(rule.support for rule in ftree.rules(tree))


@pytest.mark.parametrize("preset", [ftree.cart, ftree.id3, ftree.ctree])
@pytest.mark.parametrize("objective", BUILT_IN.values(), ids=BUILT_IN)
def test_the_limit_is_in_rows_whatever_they_weigh_and_the_users_own_comes_first(objective, preset):
    data, rng = noise(200, 0)
    y = rng.poisson(np.where(data["a"] > 0.93, 60 * (1 + data["flag"]), 3))
    settings = {"objective": objective, "max_depth": 2} | (
        {"alpha": 1} if preset is ftree.ctree else {}
    )
    for weight in 1, 12.5:
        tree = ftree.fit(data, y, preset(**settings), weights=np.full(200, weight))
        assert tree.n_leaves > 1
        assert lightest(tree) >= objective.min_leaf * weight
    assert lightest(ftree.fit(data, y, preset(**settings, min_leaf=3))) < objective.min_leaf


def test_an_objective_of_ones_own_may_bring_a_limit():
    mean = ftree.Objective(lambda rows: rows.y.mean(), lambda value, rows: (rows.y - value) ** 2)
    data, rng = noise(60, 0)
    y = rng.normal(size=60)
    assert lightest(ftree.fit(data, y, ftree.cart(objective=mean))) == 1
    assert lightest(ftree.fit(data, y, ftree.cart(objective=attrs.evolve(mean, min_leaf=9)))) >= 9


def test_a_plain_band_on_noise_has_its_width():
    (data, rng), (new, _) = noise(1500, 0), noise(2000, 1)
    tree = ftree.fit(data, rng.normal(size=1500), ftree.cart(objective=BUILT_IN["quantiles"]))
    assert np.diff(ftree.predict(tree, new)).mean() == pytest.approx(3.29, abs=0.25)


@pytest.mark.parametrize("kind", ["survival", "rates"])
def test_a_plain_tree_on_noise_is_not_much_worse_than_none(kind):
    (data, rng), (new, _) = noise(1000, 0), noise(3000, 1)
    y = rng.poisson(0.3, 4000) if kind == "rates" else rng.exponential(size=4000)
    tree = ftree.fit(data, y[:1000], ftree.cart(objective=BUILT_IN[kind]))
    scores = ftree.evaluate(tree, new, y[1000:])
    assert scores.loss < 1.15 * scores.constant.loss


def test_a_forest_that_pools_still_grows_fine_leaves():
    data, rng = noise(100, 0)
    recipes = [ftree.cart(objective=BUILT_IN["rates"], min_leaf=least) for least in (None, 0)]
    y = rng.poisson(3, 100)
    plain, fine = (ftree.fit(data, y, ftree.forest(recipe, 3)) for recipe in recipes)
    assert plain == fine
