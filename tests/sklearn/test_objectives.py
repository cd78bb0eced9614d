"""The regressors with objectives, which may read other columns and may pool."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import ftree
from ftree import objectives
from ftree.sklearn import ForestClassifier, ForestRegressor, TreeRegressor

RNG = np.random.default_rng(0)
X = pd.DataFrame({"flag": RNG.integers(2, size=200), "a": RNG.uniform(size=200)})
X["years"] = RNG.uniform(1, 2, 200)
Y = RNG.poisson(1 + 6 * X["a"] * (1 + X["flag"])).astype(float)
AIMS = {
    "quantiles": objectives.quantiles([0.1, 0.9]),
    "survival": objectives.survival("flag"),
    "rates": objectives.poisson("years"),
    "effects": objectives.effect("flag", 0.5),
}


@pytest.mark.parametrize("by_recipe", [False, True])
@pytest.mark.parametrize("objective", AIMS.values(), ids=AIMS)
def test_a_forest_pools_and_is_scored_by_its_loss(objective, by_recipe):
    given = {"objective": objective}
    given = {"recipe": ftree.cart(**given), "max_depth": 2} if by_recipe else given
    model = clone(ForestRegressor(**given, n_estimators=30, oob_score=True, random_state=0))
    forest = model.fit(X, Y).forest_
    assert forest.pool
    assert forest.n_leaves > 90
    assert not set(objective.reads) & set(forest.schema.by_name)
    np.testing.assert_array_equal(model.predict(X), ftree.predict(forest, X))
    np.testing.assert_array_equal(model.oob_prediction_, ftree.out_of_bag(forest, X))
    assert model.oob_score_ == -ftree.evaluate(forest, X, Y, out_of_bag=True).loss
    assert model.score(X, Y) == -ftree.evaluate(forest, X, Y).loss
    importances = dict(zip(X.columns, model.feature_importances_, strict=True))
    assert max(importances, key=importances.get) == "a"


@pytest.mark.parametrize("learner", [ftree.cart, ftree.default])
def test_a_tree_finds_its_other_columns_in_x(learner):
    recipe = learner(objective=AIMS["rates"])
    model = TreeRegressor(recipe).fit(X, Y)
    assert model.tree_ == ftree.fit(X, Y, recipe)
    assert model.score(X, Y) == -ftree.evaluate(model.tree_, X, Y).loss
    with pytest.raises(ValueError, match="'years'"):
        TreeRegressor(recipe).fit(X.to_numpy(), Y)


def test_max_samples_is_the_rows_that_each_tree_draws():
    for size in 50, 0.25:
        model = ForestClassifier(n_estimators=2, max_samples=size).fit(X, Y > 4)
        assert [tree.root.summary.weight for tree in model.forest_.trees] == [50, 50]


@pytest.mark.parametrize("other", [{"max_depth": 2}, {"recipe": ftree.cart()}])
def test_an_objective_decides_the_trees(other):
    with pytest.raises(ValueError, match=f"an objective decides {min(other)} for itself"):
        ForestRegressor(objective=AIMS["rates"], **other).fit(X, Y)
