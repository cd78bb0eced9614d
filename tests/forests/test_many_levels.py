"""Columns of many levels in a forest."""

import numpy as np

import ftree

RNG = np.random.default_rng(0)
ROWS = 1500
PLAIN = {name: RNG.normal(size=ROWS) for name in "abcd"}
LEVEL = RNG.integers(100, size=ROWS)
CODED = PLAIN | {"code": [f"c{level}" for level in LEVEL]}
SIGNAL = PLAIN["a"] + PLAIN["b"] * PLAIN["c"] + RNG.normal(size=ROWS)


def fitted(data, y):
    forest = ftree.fit(data, y, ftree.forest(trees=30))
    return forest, ftree.evaluate(forest, data, y, out_of_bag=True)


def test_a_useless_one_costs_next_to_nothing_and_ranks_low():
    forest, scores = fitted(CODED, SIGNAL > 0)
    assert scores.brier < fitted(PLAIN, SIGNAL > 0)[1].brier + 0.01
    assert ftree.importances(forest)["code"] < 0.05


def test_one_that_carries_signal_is_used():
    y = SIGNAL + 1.5 * np.random.default_rng(1).normal(size=100)[LEVEL]
    assert fitted(CODED, y)[1].r2 > fitted(PLAIN, y)[1].r2 + 0.3
