import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import criteria, prune
from ftree.objectives import quantiles


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 4)), min_size=1, max_size=20))
def test_the_estimate_is_numpy_s_weighted_quantile(rows):
    y, weights = np.transpose(rows)
    recipe = ftree.cart(objective=quantiles([0.125, 0.5, 0.75]), max_depth=0)
    tree = ftree.fit({"x": [0] * len(y)}, y, recipe, weights=weights)
    expected = np.quantile(y, [0.125, 0.5, 0.75], weights=weights, method="inverted_cdf")
    assert tree.root.summary.value == tuple(expected)


def test_a_band_covers_its_share_where_it_is_quiet_and_where_it_is_noisy():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (8000, 2))
    y = rng.normal(0, np.where(x[:, 0] > 0, 3, 0.3))
    recipe = ftree.cart(
        objective=quantiles([0.1, 0.9]), min_leaf=50, prune=prune.cross_validated(3)
    )
    tree = ftree.fit(x[:3000], y[:3000], recipe)
    low, high = ftree.predict(tree, x[3000:]).T
    covered, noisy = (low <= y[3000:]) & (y[3000:] <= high), x[3000:, 0] > 0
    assert (covered[noisy].mean(), covered[~noisy].mean()) == pytest.approx((0.8, 0.8), abs=0.04)


def test_once_loaded_it_needs_no_recipe():
    data = {"x": range(40), "y": np.arange(40.0) ** 2}
    tree = ftree.fit(data, "y", ftree.cart(objective=quantiles([0.5]), max_depth=2))
    loaded = ftree.from_json(ftree.to_json(tree))
    assert ftree.predict(loaded, data).shape == (40, 1)
    assert ftree.refit(loaded, data) == prune.reduced_error(data)(loaded) == tree
    errors = np.abs(ftree.predict(tree, data)[:, 0] - data["y"])
    assert ftree.evaluate(loaded, data).loss == pytest.approx(errors.mean() / 2)


def test_rows_tied_with_a_quantile_can_still_be_split():
    tree = ftree.fit(
        {"x": range(6)}, [0, 0, 5, 5, 5, 5], ftree.cart(objective=quantiles([0.5]), min_leaf=1)
    )
    assert ftree.predict(tree, {"x": [0, 5]}).tolist() == [[0], [5]]


@pytest.mark.parametrize("levels", [[], [0.5, 0.5], [0], [50], ["0.5"]])
def test_bad_levels_are_refused(levels):
    with pytest.raises((TypeError, ValueError), match="quantiles"):
        quantiles(levels)


X = {"x": np.arange(40.0)}
Y = np.where(X["x"] < 25, 0, 10) + np.sin(X["x"])
BAND = quantiles([0.1, 0.5, 0.9])


def test_regrowing_with_a_plain_recipe_splits_by_its_criterion_and_keeps_the_quantiles():
    leaf = ftree.fit(X, Y, ftree.cart(objective=BAND, max_depth=0))
    stump = ftree.cart(max_depth=1)
    assert ftree.regrow(leaf, (), X, Y, stump) == ftree.refit(
        ftree.fit(X, Y, stump), X, Y, ftree.cart(objective=BAND)
    )


@pytest.mark.parametrize("criterion", [criteria.variance_gain, criteria.gini_gain])
@pytest.mark.parametrize("levels", [[0.5], [0.1, 0.5, 0.9]])
def test_a_criterion_that_would_misread_the_statistics_is_refused(criterion, levels):
    with pytest.raises(ValueError, match="spread_gain"):
        ftree.fit(
            X, Y, ftree.cart(criterion, objective=quantiles(levels), min_leaf=1, task="regression")
        )


def test_a_band_covers_as_often_as_it_claims_in_the_quiet_and_the_noisy_part():
    def sample(seed):
        rng = np.random.default_rng(seed)
        x = rng.random((4000, 3))
        return x, rng.normal(0, np.where(x[:, 0] > 0.5, 10, 1))

    band = quantiles([0.1, 0.9])
    tree = ftree.fit(
        *sample(0), ftree.cart(objective=band, min_leaf=50, prune=prune.cross_validated())
    )
    x, y = sample(1)
    low, high = ftree.predict(tree, x).T
    for part in x[:, 0] > 0.5, x[:, 0] <= 0.5:
        assert np.mean(((low <= y) & (y <= high))[part]) == pytest.approx(0.8, abs=0.03)
