"""Sorting afresh gives what sorting once and dealing out gives."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import split
from ftree.kernels.members import Members
from ftree.kernels.resorting import sort_entries
from ftree.kernels.sorting import presort
from ftree.split import narrowing


@given(st.integers(0, 10**6), st.sampled_from([1, 30, 3000]))
def test_the_keys_are_those_of_the_presort(seed, rows):
    rng = np.random.default_rng(seed)
    extremes = [np.inf, -np.inf, np.nan, 0.0, -0.0, 1.7e308, -1.7e308, 5e-324, 1e-323]
    normal = rng.normal(size=rows)
    x = np.column_stack([normal, normal.round(), np.exp(40 * normal), rng.choice(extremes, rows)])
    keys, spans = sort_entries(x, Members.everyone(np.ones(rows)), np.zeros(4, int), np.arange(4))
    expected = presort(x, np.arange(4))
    assert (keys.tolist(), spans.tolist()) == (expected.keys.tolist(), expected.spans[0].tolist())


@given(st.integers(0, 10**6), st.sampled_from([0, 0.9]), st.sampled_from([0, 3]))
def test_sampled_columns_give_one_tree_however_they_are_sorted(seed, zeros, min_leaf):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(60, 40)) * (rng.random((60, 40)) >= zeros), rng.integers(2, size=60)
    x[rng.random(x.shape) < 0.05] = np.nan
    assert narrowing.FEW_COLUMNS * 40 >= 3

    def grown(*first):
        stages = *first, split.min_leaf(min_leaf), split.sample_columns(3, seed), ftree.cart().split
        return ftree.fit(x, y, ftree.Recipe(split.pipeline(*stages), "best_side"))

    assert grown() == grown(lambda c: c.where(c.distinct >= 0))  # which sorts all the columns
