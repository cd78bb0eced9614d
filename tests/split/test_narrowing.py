import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ftree
from ftree import criteria, split
from ftree.conventions import name_of
from ftree.criteria import gini_gain, information_gain, variance_gain
from ftree.criteria.traits import Traits
from tests.split.stages import (
    BEFORE_THE_SEARCH,
    STAGES,
    at_root,
    fit,
    messy,
    search,
    splits,
)


@pytest.mark.parametrize("stage", BEFORE_THE_SEARCH, ids=name_of)
def test_narrowing_a_search_after_it_is_an_error(stage):
    x, y = messy()
    with pytest.raises(ValueError, match=r"after the search on 'x0'.*move it earlier"):
        fit(x, y > 0, search(), stage)


class TestSamplingColumns:
    x, y = np.random.default_rng(0).normal(size=(40, 16)), np.arange(40) % 2

    @pytest.mark.parametrize(
        ("size", "count"), [(1, 1), (1.0, 16), (0.5, 8), (0.01, 1), ("sqrt", 4), (99, 16)]
    )
    def test_the_size_is_a_count_a_share_or_a_rule(self, size, count):
        assert len(at_root(self.x, self.y, split.sample_columns(size))) == count

    def test_one_column_is_not_all_of_them(self):
        assert split.sample_columns(1) != split.sample_columns(1.0)

    def test_every_column_is_as_likely_and_each_node_draws_afresh(self):
        drawn = [at_root(self.x, self.y, split.sample_columns(4, s)).column for s in range(200)]
        assert stats.chisquare(np.bincount(np.concatenate(drawn))).pvalue > 0.01
        tree = fit(self.x, self.y, split.sample_columns(1), search())
        assert len({node.feature for node in splits(tree).values()}) > 5

    def test_a_constant_column_is_never_drawn(self):
        x = self.x * (np.arange(16) == 7)
        assert (ftree.predict(fit(x, self.y, split.sample_columns(1), search()), x) == self.y).all()


def allowed_cuts(values, stage, **options):
    """Return the weight to the left of each cut that the search tries."""
    tried = set()

    def spy(sums):
        tried.update(sums[:, 0].sum(-1).tolist())
        return np.zeros(len(sums))

    y = np.arange(len(values)) % 2
    at_root({"x": values}, y, stage, split.thresholds(spy), missing="fractional", **options)
    return sorted(tried)


class TestFewerCuts:
    def test_quantile_cuts_divide_the_known_weight_evenly(self):
        stage = split.quantile_cuts(4)
        assert allowed_cuts([*np.arange(100) ** 3, np.nan], stage) == [25, 50, 75]
        assert allowed_cuts([1, 2, 3, 4, 5], stage, weights=[2, 1, 1, 2, 2]) == [2, 4, 6]

    def test_a_rare_value_at_either_end_keeps_its_cut(self):
        assert allowed_cuts([0] * 99 + [1], split.quantile_cuts(2)) == [99]
        assert allowed_cuts([0] + [1] * 99, split.quantile_cuts(2)) == [1]

    @given(st.sets(st.integers(-50, 50), min_size=2), st.integers(2, 12))
    def test_equal_width_cuts_are_those_of_the_bin_edges(self, values, bins):
        values = np.array(sorted(values))
        edges = values[0] * bins + np.ptp(values) * np.arange(1, bins)
        expected = sorted({int((values * bins <= edge).sum()) for edge in edges})
        assert allowed_cuts(values / 10, split.equal_width_cuts(bins)) == expected

    def test_infinite_and_huge_values_are_binned(self):
        values = [-np.inf, -1.7e308, -1, 1e307, 1.7e308, np.inf]
        assert allowed_cuts(values, split.equal_width_cuts(2)) == [1, 3, 5]

    def test_a_random_cut_is_even_over_the_range(self):
        drawn = [allowed_cuts([0, 1, 3, 10], split.random_cuts(seed)) for seed in range(200)]
        counts = [drawn.count([cut]) for cut in (1, 2, 3)]
        assert stats.chisquare(counts, [20, 40, 140]).pvalue > 0.01

    def test_a_random_cut_is_independent_of_the_sample_of_columns(self):
        x, y = np.tile(np.arange(50.0)[:, None], 10), np.arange(50) % 2
        stages = [(split.sample_columns(1, seed), split.random_cuts(seed)) for seed in range(60)]
        cuts = [fit(x, y, split.max_depth(1), *pair, search()).root.threshold for pair in stages]
        assert 18 < np.mean(cuts) < 31

    @pytest.mark.parametrize("weight", [1, 2])
    @pytest.mark.parametrize(
        "criterion",
        [gini_gain, information_gain, criteria.twoing, variance_gain, criteria.absolute_error],
        ids=name_of,
    )
    def test_every_search_finds_the_best_of_the_allowed_cuts(self, criterion, weight):
        x, y = messy(rows=800)
        x, y = (
            x[:, :2].argsort(0).argsort(0),
            y > 0 if Traits.of(criterion).task == "classification" else y,
        )
        stages = split.max_depth(1), split.thresholds(criterion, node_best=True)
        options = {"weights": np.full(800, weight)}
        binned = fit(x, y, split.quantile_cuts(8), *stages, **options).root
        coarse = fit(x // 100, y, *stages, **options).root
        assert (binned.feature, binned.threshold + 0.5) == (
            coarse.feature,
            (coarse.threshold + 0.5) * 100,
        )

    @pytest.mark.parametrize("stage", STAGES[2:5], ids=name_of)
    def test_the_cuts_are_chosen_again_at_each_node_and_leave_levels_alone(self, stage):
        x, y = np.arange(40)[:, None], np.arange(40) % 2
        assert (ftree.predict(fit(x, y, stage, search()), x) == y).all()
        assert (
            len(
                fit(
                    x, y, stage, split.multiway(), split.score(gini_gain), nominal=["x0"]
                ).root.children
            )
            == 40
        )


class TestForcingAColumn:
    def test_only_the_node_at_the_path_is_forced(self):
        x, y = messy()
        free = splits(fit(x, y, split.max_depth(3), search(variance_gain)))
        force = split.force_column("x1", path=(1, 0))
        forced = splits(fit(x, y, split.max_depth(3), force, search(variance_gain)))
        assert [path for path in free if free[path].feature != forced[path].feature] == [(1, 0)]
        assert forced[1, 0].feature == "x1"

    def test_a_path_counts_the_empty_branches_of_a_multiway_split(self):
        rows = [r for r in itertools.product("pq", "abc", "uv", "uv") if r[:2] != ("q", "a")]
        forces = [("x0", ()), ("x1", (1,)), ("x3", (1, 2)), ("x3", (1, 0)), ("x3", (7, 7))]
        stages = *itertools.starmap(split.force_column, forces), split.multiway()
        y = [row[2] == row[3] for row in rows]
        found = splits(fit(rows, y, *stages, split.score(gini_gain)))
        assert [found[path].feature for path in [(1,), (1, 1), (1, 2)]] == ["x1", "x2", "x3"]

    def test_an_unknown_column_is_an_error(self):
        with pytest.raises(ValueError, match=r"names no feature; the features are \['age'\]"):
            fit({"age": [1, 2]}, [0, 1], split.force_column("aeg"), search())
