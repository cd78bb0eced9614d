"""A forest as weights on its training rows."""

import numpy as np
import pytest

import ftree
from ftree import objectives, prune
from ftree.tree import flatten

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(150, 4)), RNG.normal(size=(30, 4))
Y = X[:, 0] + RNG.normal(size=150)
X[::7, 1] = NEW[::5, 1] = np.nan
ROWS = {
    "even": {},
    "weights": {"weights": RNG.uniform(0, 3, 150) * (np.arange(150) % 9 > 0)},
    "counts": {"counts": np.arange(150) % 4},
    "groups": {"groups": np.arange(150) // 3},
}
FORESTS = {
    "bootstrap": ftree.forest(ftree.cart(min_leaf=6), 20),
    "subsamples": ftree.forest(ftree.cart(min_leaf=6), 20, rows=0.4),
    "honest": ftree.forest(ftree.cart(min_leaf=6, prune=prune.honest()), 20, rows=100),
    "one by one": ftree.forest(ftree.cart(prune=prune.to_size(6)), 20),
}


@pytest.mark.parametrize("rows", ROWS.values(), ids=ROWS)
@pytest.mark.parametrize("recipe", FORESTS.values(), ids=FORESTS)
def test_the_weighted_mean_of_the_targets_is_what_a_forest_of_means_predicts(recipe, rows):
    forest = ftree.fit(X, Y, recipe, **rows)
    weights, own = ftree.forest_weights(forest, X, NEW), ftree.forest_weights(forest, X)
    np.testing.assert_allclose(weights.sum(1), 1)
    np.testing.assert_allclose(weights @ Y, ftree.predict(forest, NEW))
    judged = own.sum(1) > 0
    np.testing.assert_allclose((own @ Y)[judged], ftree.out_of_bag(forest, X)[judged])
    assert judged.mean() > 0.9
    assert "counts" in rows or not own.diagonal().any()


def test_a_pool_s_weights_are_those_of_the_last_node_with_enough_rows():
    forest = ftree.fit(X, Y, ftree.forest(objective=objectives.quantiles([0.2, 0.8]), trees=10))
    expected = np.zeros((len(NEW), len(X)))
    for tree, draws in zip(forest.trees, forest.bagging.draws, strict=True):
        inside = ftree.decision_path(tree, X).toarray() * draws[:, None]
        for row, path in enumerate(ftree.decision_path(tree, NEW).toarray()):
            node = np.flatnonzero(path * (inside.sum(0) >= forest.pool.least))[-1]
            expected[row] += inside[:, node] / inside[:, node].sum() / len(forest.trees)
    assert forest.pool.least > 1
    np.testing.assert_allclose(ftree.forest_weights(forest, X, NEW).toarray(), expected)
    levels = forest.pool.calibration["levels"]
    bands = [np.quantile(Y, levels, weights=own, method="inverted_cdf") for own in expected]
    np.testing.assert_array_equal(ftree.predict(forest, NEW), bands)


def test_an_honest_tree_estimates_from_rows_that_did_not_grow_it():
    recipe = ftree.forest(ftree.cart(prune=prune.honest()), 5, rows=100)
    forest = ftree.fit(X, Y, recipe)
    for i, tree in enumerate(forest.trees):
        assert (forest.bagging.seen_by(i).sum(), forest.bagging.draws[i].sum()) == (100, 50)
        assert (flatten(tree).weight[0], tree.n_leaves) == (50, 50)


def test_other_rows_and_other_models_are_refused():
    forest = ftree.fit(X, Y, FORESTS["bootstrap"])
    with pytest.raises(ValueError, match="the 150 rows that the forest was fitted on"):
        ftree.forest_weights(forest, X[::-1], NEW)
    with pytest.raises(TypeError, match="needs a Forest"):
        ftree.forest_weights(forest.trees[0], X)
    assert ftree.forest_weights(forest, X, NEW[:0]).shape == (0, 150)
