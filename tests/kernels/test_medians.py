"""The compiled medians and their scan, against one plain call for each node and column."""

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ftree
from ftree import criteria
from ftree.kernels import medians

seeds = st.integers(0, 2**32)


def plain_median(rows):
    """The middle of the values at which the weighted absolute error is least."""
    found = []
    for y in rows.y.reshape(len(rows), -1).T:
        losses = np.abs(y[:, None] - y) @ rows.weight
        best = y[losses <= losses.min() * (1 + 1e-12)]
        found.append(best.min() / 2 + best.max() / 2)
    return np.reshape(found, rows.y.shape[1:])


def plain_gains(y, weight):
    return criteria.absolute_error(y, weight)


@settings(max_examples=60)
@given(seeds, st.sampled_from(["best_side", "fractional", "surrogate"]), st.sampled_from([None, 3]))
def test_trees_of_medians_equal_those_of_the_plain_search(seed, missing, min_leaf):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 50)
    x = rng.normal(size=(size, 3)).round(rng.integers(3))
    x[1:][rng.random((size - 1, 3)) < rng.choice([0, 0.2])] = np.nan
    y = rng.normal(size=(size, rng.integers(1, 3))).round(rng.integers(3))
    weights = [np.ones(size), rng.integers(1, 4, size), rng.random(size) + 0.1][rng.integers(3)]
    plain = attrs.evolve(criteria.absolute_error, scores=plain_gains, leaf=plain_median)
    recipes = (
        ftree.cart(criterion, missing=missing, min_leaf=min_leaf)
        for criterion in (criteria.absolute_error, plain)
    )
    ours, theirs = (ftree.fit(x, y, recipe, weights=weights) for recipe in recipes)
    assert ours.root == theirs.root


def test_only_the_declared_function_takes_the_compiled_scan(monkeypatch):
    monkeypatch.setattr(medians, "deviation_cuts", lambda *_: 1 / 0)
    data = {"x": [1, 2, 3]}, [0.5, 1.5, 4.0]
    ftree.fit(*data, ftree.cart(attrs.evolve(criteria.absolute_error, scores=plain_gains)))
    with pytest.raises(ZeroDivisionError):
        ftree.fit(*data, ftree.cart(criteria.absolute_error))
