"""Bins are fixed for the whole table, whatever the order or the division of its rows."""

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import split
from ftree.kernels import bins as binning
from ftree.kernels import sketches
from tests.grow.cart_kernel.test_fusion import by_stages, problems


def bins_of(x, count, weight=None):
    x, counts = x.reshape(len(x), -1), np.full(x[0].size, count)
    return binning.bins_of(x, np.ones(len(x)) if weight is None else weight, counts)


def thresholds(tree, feature):
    nodes = (node for _, node in ftree.walk(tree) if isinstance(node, ftree.ThresholdSplit))
    return {node.threshold for node in nodes if node.feature == feature} - {np.inf}


@given(st.lists(st.floats(), max_size=60), st.integers(2, 9), st.randoms())
def test_merged_sketches_are_the_sketch_of_the_whole(values, room, random):
    whole = sketches.sketch_of(np.array(values), None, room)
    random.shuffle(values)
    parts = np.split(np.array(values), sorted(random.randint(0, len(values)) for _ in range(3)))
    found = [sketches.sketch_of(part, np.ones(len(part)), room) for part in parts]
    np.testing.assert_equal(sketches.merged([sketches.merged(found[:2]), *found[2:]]), whole)
    assert len(whole.low) <= room


@given(st.lists(st.floats(), min_size=1, max_size=200), st.integers(2, 20))
def test_every_value_lies_in_its_bin(values, count):
    x = np.array(values)
    bins, known = bins_of(x, count), ~np.isnan(x)
    own = bins.ranks(x[:, None]).of[:, 0]
    assert ((bins.low[own] <= x) & (x <= bins.high[own]))[known].all()
    assert np.isnan(bins.high[own[~known]]).all()
    assert len(np.unique(own[known])) <= count


@pytest.mark.parametrize(
    "shape", [lambda z: z, np.exp, lambda z: 1e9 + z, lambda z: np.where(z > 0, 1e9 + z, z * 1e9)]
)
def test_bins_are_about_equally_heavy(shape):
    x = shape(np.random.default_rng(0).normal(size=200_000))
    sizes = np.bincount(bins_of(x, 256).ranks(x[:, None]).of[:, 0])
    assert len(sizes) == 256
    assert sizes.max() < 2 * sizes.mean()


def test_a_common_value_is_set_apart_and_leaves_the_bins_to_the_others():
    x = np.append(np.zeros(90_000), np.random.default_rng(0).normal(size=10_000))
    bins = bins_of(x, 64)
    assert ((bins.low == 0) & (bins.high == 0)).any()
    assert len(bins.low) >= 62


def test_a_weight_places_the_edges_as_copies_would():
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=500), rng.integers(1, 9, 500)
    np.testing.assert_equal(bins_of(x, 16, weight * 1.0), bins_of(x.repeat(weight), 16))


@given(problems())
def test_enough_bins_change_nothing(problem):
    x, y, recipe, options = problem
    binned = ftree.fit(x, y, attrs.evolve(recipe, bins=max(len(x), 2)), **options)
    assert binned == ftree.fit(x, y, recipe, **options)


@given(problems(), st.sampled_from([2, 5, 32]))
def test_a_binned_tree_is_that_of_the_bins_numbers(problem, count):
    x, y, recipe, options = problem
    binned, options = attrs.evolve(recipe, bins=count), options | {"nominal": []}
    tree = ftree.fit(x, y, binned, **options)
    assert tree == ftree.fit(x, y, by_stages(binned), **options)
    for i, column in enumerate(x.T):
        is_exact = len(np.unique(column[~np.isnan(column)])) <= count
        assert is_exact or len(thresholds(tree, f"x{i}")) < count
    weight = options["weights"] if options["weights"] is None else options["weights"] * 1.0
    numbers = np.where(np.isnan(x), np.nan, bins_of(x, count, weight).ranks(x).of)
    plain = ftree.fit(numbers, y, recipe, **options)
    assert ftree.apply(tree, x).tolist() == ftree.apply(plain, numbers).tolist()


@pytest.mark.parametrize(
    "recipe",
    [
        ftree.c45(bins=6),
        ftree.cart(missing="surrogate", bins=6),
        ftree.Recipe(split.pipeline(split.random_cuts(), ftree.cart().split), bins=6),
        ftree.Recipe(
            split.pipeline(
                lambda c: c.with_threshold(0.3 * c.depth - 0.4),
                split.score(ftree.criteria.gini_gain),
                split.best(),
            ),
            bins=6,
        ),
    ],
)
def test_any_recipe_cuts_only_at_the_edges(recipe):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2))
    y = x.sum(1) + rng.normal(size=400) / 3 > 0
    tree, bins = ftree.fit(x, y, recipe), bins_of(x[:, 0], 6)
    edges = (bins.high[:-1] + bins.low[1:]) / 2
    assert (used := thresholds(tree, "x0"))
    assert all(np.isclose(edges, threshold).any() for threshold in used)
    assert ftree.refit(tree, x, y) == tree


def test_regrowing_a_subtree_keeps_the_edges_of_the_whole_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 2))
    y, recipe = x.sum(1) + rng.normal(size=300), ftree.cart(bins=4)
    tree = ftree.fit(x, y, recipe)
    assert ftree.regrow(tree, (0,), x, y, recipe) == tree
