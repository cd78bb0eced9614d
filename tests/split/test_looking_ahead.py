import itertools
from collections import Counter

import numpy as np
import pytest

import ftree
from ftree import criteria, split
from ftree.conventions import name_of
from ftree.criteria import gini_gain, variance_gain
from ftree.criteria.traits import Traits
from tests.split.stages import (
    at_root,
    fit,
    messy,
    rows_of,
    search,
    splits,
)


def bits(columns):
    return np.array(list(itertools.product([0, 1], repeat=columns)))


class TestLookahead:
    @pytest.mark.parametrize("nominal", [False, True])
    @pytest.mark.parametrize(
        "criterion",
        [
            gini_gain,
            criteria.gain_ratio,
            criteria.hellinger,
            criteria.twoing,
            criteria.chi_square,
            criteria.mdl,
            variance_gain,
            criteria.absolute_error,
        ],
        ids=name_of,
    )
    def test_it_finds_xor_among_six_irrelevant_columns(self, criterion, nominal):
        samples = [np.random.default_rng(seed).integers(2, size=(100, 8)) for seed in range(4)]
        for x in bits(8), *samples:
            y, data = x[:, 5] ^ x[:, 7], x.astype(str) if nominal else x
            tree = fit(
                data,
                y,
                search(criterion),
                split.lookahead(criterion),
                task=Traits.of(criterion).task,
            )
            assert len(splits(tree)) == 3
            assert (ftree.predict(tree, data) == y).all()

    def test_two_further_levels_find_the_parity_of_three(self):
        x = bits(6)
        y = x[:, 3:].sum(1) % 2
        assert len(splits(fit(x, y, search(), split.lookahead(gini_gain, depth=2)))) == 7
        assert len(splits(fit(x, y, search(), split.lookahead(gini_gain)))) > 7

    @pytest.mark.parametrize("missing", ["best_side", "fractional"])
    def test_the_score_is_the_gain_now_plus_the_discounted_gain_of_the_next_level(self, missing):
        x, y = messy()
        x, options = np.nan_to_num(x), {"missing": missing, "nominal": ["x3"]}
        stages = split.min_leaf(8), search(variance_gain)
        c = at_root(x, y, *stages, split.lookahead(variance_gain, discount=0.5), **options)
        assert len(c) == 4
        for feature, score in zip(c.feature, c.score, strict=True):
            force = split.force_column(feature)
            trees = [fit(x, y, split.max_depth(d), force, *stages, **options) for d in range(3)]
            errors = [np.mean((ftree.predict(tree, x) - y) ** 2) for tree in trees]
            assert score == pytest.approx(-np.diff(errors) @ [1, 0.5])

    @pytest.mark.parametrize("criterion", [gini_gain, criteria.hellinger], ids=name_of)
    def test_a_perfect_split_is_never_put_off(self, criterion):
        x, y = rows_of([[30, 10], [10, 30]])
        tree = fit(x | {"answer": y}, y, search(criterion), split.lookahead(criterion))
        assert tree.root.feature == "answer"

    def test_width_and_depth_bound_the_searches_and_the_most_promising_are_kept(self):
        x, calls = np.random.default_rng(0).normal(size=(300, 12)), []
        y = x.sum(1) > 0

        def counted(c):
            calls.append(c.depth[0])
            return search()(c)

        c = at_root(x, y, search(), split.lookahead(gini_gain, 2, 3, search=counted))
        assert Counter(calls) == {1: 3, 2: 9}
        assert set(c.column) == set(at_root(x, y, search()).score.argsort()[-3:])

    def test_it_counts_no_gain_beyond_the_limits_of_its_search(self):
        x = bits(4)
        y = x[:, 1] ^ x[:, 2]
        limited = split.pipeline(split.max_depth(1), search())
        assert at_root(x, y, limited, split.lookahead(gini_gain)).score.any()
        assert not at_root(x, y, limited, split.lookahead(gini_gain, search=limited)).score.any()
        assert not at_root(x, y, limited, split.lookahead(gini_gain, until_depth=0)).score.any()
