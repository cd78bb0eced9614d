"""The stages beyond those of the presets: narrowing a search, testing a split, looking ahead."""

import itertools
import math
import pickle
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ftree
from ftree import criteria, split
from ftree.criteria import gini_gain, information_gain, variance_gain

POLICIES = ["best_side", "fractional", "surrogate"]
STAGES = [
    split.sample_columns("sqrt", seed=3),
    split.force_column("x0", path=[1]),
    split.quantile_cuts(4),
    split.equal_width_cuts(4),
    split.random_cuts(),
    split.most_significant(0.5),
    split.one_against_rest(gini_gain),
    split.mdl_stop(),
    split.max_p_value(0.05, adjust=False),
    split.lookahead(gini_gain, width=3),
]
BEFORE_THE_SEARCH = STAGES[:6]


def search(criterion=gini_gain):
    return split.pipeline(split.thresholds(criterion), split.subsets(criterion))


def fit(data, target, *stages, missing="best_side", **options):
    recipe = ftree.Recipe(split.pipeline(*stages, split.best()), missing)
    return ftree.fit(data, target, recipe, **options)


def at_root(data, target, *stages, **options):
    """Return the candidates that the stages leave at the root."""
    seen = []

    def keep(c):
        seen.append(split.pipeline(*stages)(c))
        return c.where(False)

    fit(data, target, keep, **options)
    return seen[0]


def splits(tree):
    return {path: node for path, node in ftree.walk(tree) if node.children}


def messy(seed=0, rows=150):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(rows, 2)), rng.integers(5, size=(rows, 2))])
    y = x[:, 0] + x[:, 3] % 2 + rng.normal(size=rows) / 2
    x[rng.random(x.shape) < 0.1] = np.nan
    return x, y


@pytest.mark.parametrize("stage", STAGES, ids=repr)
def test_a_stage_pickles_hashes_and_prints_as_code(stage):
    copies = pickle.loads(pickle.dumps(stage)), eval(repr(stage), vars(split) | vars(criteria))
    assert {stage, *copies} == {stage}


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("stage", STAGES, ids=repr)
def test_a_stage_ignores_row_order_and_counts_a_weight_as_copies(stage, missing):
    x, y = messy()
    copies = np.arange(len(y)) % 3 + 1
    rows = np.random.default_rng(0).permutation(np.arange(len(y)).repeat(copies))
    stages = (stage, search()) if stage in BEFORE_THE_SEARCH else (search(), stage)
    options = {"missing": missing, "nominal": ["x3"]}
    weighted = fit(x, y > 0.5, split.max_depth(3), *stages, weights=copies, **options)
    repeated = fit(x[rows], y[rows] > 0.5, split.max_depth(3), *stages, **options)
    assert splits(weighted)
    np.testing.assert_allclose(ftree.predict_proba(weighted, x), ftree.predict_proba(repeated, x))


@pytest.mark.parametrize("stage", BEFORE_THE_SEARCH, ids=repr)
def test_narrowing_a_search_after_it_is_an_error(stage):
    x, y = messy()
    with pytest.raises(ValueError, match=r"after the search on 'x0'.*move it earlier"):
        fit(x, y > 0, search(), stage)


@pytest.mark.parametrize("stage", STAGES, ids=repr)
def test_columns_that_cannot_split_give_a_leaf(stage):
    data = {"x0": [1.0] * 4, "x1": [np.nan] * 4, "x2": ["a"] * 4}
    stages = (stage, search()) if stage in BEFORE_THE_SEARCH else (search(), stage)
    assert not splits(fit(data, [0, 1, 0, 1], *stages))


@pytest.mark.parametrize(
    "call",
    [
        "sample_columns(0)",
        "sample_columns(1.5)",
        "sample_columns(True)",
        "sample_columns('half')",
        "random_cuts(seed=None)",
        "quantile_cuts(1)",
        "equal_width_cuts(2.5)",
        "force_column(0)",
        "force_column('x', path=1)",
        "force_column('x', path=(-1,))",
        "max_p_value(5)",
        "most_significant(0)",
        "lookahead(print, depth=9)",
        "lookahead(print, discount=1)",
    ],
)
def test_a_bad_setting_is_refused_by_name(call):
    with pytest.raises((TypeError, ValueError), match=f"^{call.partition('(')[0]}: .* must be"):
        eval(call, vars(split).copy())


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
        ids=repr,
    )
    def test_every_search_finds_the_best_of_the_allowed_cuts(self, criterion, weight):
        x, y = messy(rows=800)
        x, y = x[:, :2].argsort(0).argsort(0), y > 0 if criterion.task == "classification" else y
        stages = split.max_depth(1), split.thresholds(criterion, node_best=True)
        options = {"weights": np.full(800, weight)}
        binned = fit(x, y, split.quantile_cuts(8), *stages, **options).root
        coarse = fit(x // 100, y, *stages, **options).root
        assert (binned.feature, binned.threshold + 0.5) == (
            coarse.feature,
            (coarse.threshold + 0.5) * 100,
        )

    @pytest.mark.parametrize("stage", STAGES[2:5], ids=repr)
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


@pytest.mark.parametrize("missing", ["best_side", "fractional"])
@pytest.mark.parametrize("criterion", [information_gain, criteria.absolute_error], ids=repr)
@given(
    rows=st.lists(st.tuples(st.sampled_from([*"abcd", None]), st.integers(0, 2)), max_size=20),
    least=st.integers(1, 3),
)
def test_one_against_rest_finds_the_best_single_level(criterion, missing, rows, least):
    rows = [("a", 0), ("a", 1), *rows]
    placed = [row for row in rows if row[0] or missing == "best_side"]

    def worth(chosen):
        sides = [[y for x, y in placed if (x in chosen) == side] for side in (True, False)]
        if min(map(len, sides)) < least:
            return -math.inf
        if criterion is information_gain:
            return criterion([np.bincount(side, minlength=3) for side in sides])
        return criterion(np.concatenate(sides), np.ones(len(placed)))[len(sides[0]) - 1]

    choices = [{x, extra or None} for x, _ in placed for extra in (x, None)]
    expected = max(map(worth, choices)) * len(placed) / len(rows)
    x, y = map(list, zip(*rows, strict=True))
    stages = split.min_leaf(least), split.one_against_rest(criterion)
    c = at_root({"x": x}, y, *stages, missing=missing, task=criterion.task)
    assert max(c.score[c.proposed], default=-math.inf) == pytest.approx(expected)
    again = c.with_score(0).evaluate(criterion)
    assert max(again, default=-math.inf) == pytest.approx(expected)


def rows_of(table):
    branch, label = np.indices(np.shape(table)).reshape(2, -1).repeat(np.ravel(table), 1)
    return {"x": np.array(list("abc"))[branch]}, label


class TestStopping:
    @given(st.lists(st.sampled_from([0, 1, 2, 5, 12]), min_size=6, max_size=6))
    def test_mdl_stop_is_the_published_inequality(self, counts):
        table = np.reshape(counts, (2, 3)) + np.eye(2, 3, dtype=int)
        parts, n = [table.sum(0), *table], table.sum()
        k, h = np.count_nonzero(parts, 1), stats.entropy(parts, base=2, axis=1)
        delta = math.log2(3 ** k[0] - 2) - (k[0] * h[0] - k[1] * h[1] - k[2] * h[2])
        x, y = rows_of(table)
        accepted = information_gain(table) > (math.log2(n - 1) + delta) / n
        assert len(at_root(x, y.astype(str), search(), split.mdl_stop())) == accepted

    def test_mdl_stop_needs_classes_and_two_branches(self):
        with pytest.raises(ValueError, match="needs classes"):
            fit(*messy(), search(variance_gain), split.mdl_stop())
        with pytest.raises(ValueError, match="needs two branches"):
            fit(*rows_of(np.eye(3, dtype=int)), split.multiway(), split.mdl_stop())

    @staticmethod
    def check_p_value(p, data, y, *stages, adjust=False):
        for alpha in p * 1.001, p * 0.999:
            kept = at_root(data, y, *stages, split.max_p_value(alpha, adjust=adjust))
            assert len(kept) == (alpha > p)

    def test_the_p_value_for_classes_is_pearsons_and_is_adjusted_for_the_subsets(self):
        table = np.array([[20, 5, 1], [4, 9, 8], [3, 9, 9]])

        def p(table):
            test = stats.chi2_contingency(table)
            return stats.chi2.sf(test.statistic * 67 / 68, test.dof)

        self.check_p_value(p(table), *rows_of(table), split.multiway())
        self.check_p_value(
            3 * p([table[0], table[1:].sum(0)]), *rows_of(table), search(), adjust=True
        )

    def test_the_p_value_for_numbers_is_that_of_the_correlation(self):
        x, y = np.arange(30) % 2, np.random.default_rng(0).normal(size=30)
        p = stats.chi2.sf(29 * stats.pearsonr(x, y + x).statistic ** 2, 1)
        self.check_p_value(p, {"x": x}, y + x, search(variance_gain))

    def test_the_adjusted_stop_rarely_splits_noise_where_the_plain_one_mostly_does(self):
        rng, grown = np.random.default_rng(0), Counter()
        for _ in range(100):
            x, y = rng.normal(size=(100, 5)), rng.integers(2, size=100)
            for adjust in True, False:
                stop = split.max_p_value(0.05, adjust=adjust)
                grown[adjust] += len(at_root(x, y, search(), stop)) > 0
        assert grown[True] <= 5
        assert grown[False] > 50

    def test_a_p_value_says_what_to_install(self, monkeypatch):
        monkeypatch.setitem(sys.modules, "scipy.special", None)
        with pytest.raises(ImportError, match=r"most_significant\(\) needs scipy"):
            fit([[1], [2]], [0, 1], split.most_significant(), search())


class TestChoosingTheColumnFirst:
    @pytest.mark.parametrize("criterion", [gini_gain, variance_gain], ids=repr)
    def test_among_useless_columns_each_is_as_likely_whatever_its_number_of_values(self, criterion):
        rng, greedy, tested = np.random.default_rng(0), np.zeros(5), np.zeros(5)
        for _ in range(400):
            x = rng.integers([2, 4, 20, 3, 10**6], size=(200, 5))
            y = rng.integers(2, size=200) if criterion is gini_gain else rng.normal(size=200)
            c = at_root(x, y, nominal=["x0", "x1", "x2"])
            greedy[split.best()(search(criterion)(c)).column] += 1
            tested[split.most_significant()(c).column] += 1
        assert greedy[2] > 30 * greedy[0]
        assert stats.chisquare(tested).pvalue > 0.01

    def test_a_weak_real_column_beats_an_identifier(self):
        data, y = rows_of([[60, 40], [40, 60]])
        data = {"id": [f"row {i}" for i in range(200)]} | data
        assert fit(data, y, split.max_depth(1), search()).root.feature == "id"
        assert fit(data, y, split.most_significant(), search()).root.feature == "x"

    def test_columns_whose_p_values_underflow_are_still_ranked(self):
        y = np.arange(20_000) % 2
        x = y[:, None] ^ (np.random.default_rng(0).random((20_000, 3)) < [0.2, 0.1, 0.15])
        assert at_root(x, y, split.most_significant()).feature.tolist() == ["x1"]

    def test_it_sees_a_bump_and_telling_gaps(self):
        x = np.random.default_rng(0).normal(size=(200, 4))
        assert at_root(x, abs(x[:, 2]) < 0.7, split.most_significant()).column.tolist() == [2]
        x[:100, 3] = np.nan
        assert at_root(x, np.arange(200) < 100, split.most_significant()).column.tolist() == [3]

    def test_alpha_bounds_how_often_noise_is_split(self):
        rng, stage = np.random.default_rng(0), split.most_significant(0.1)
        trials = [(rng.normal(size=(100, 5)), rng.integers(2, size=100)) for _ in range(200)]
        assert 8 <= sum(len(at_root(x, y, stage)) for x, y in trials) <= 30

    def test_a_column_with_no_admissible_cut_is_passed_over(self):
        y = np.array([1] * 3 + [0] * 17)
        x = np.column_stack([y, np.arange(20) // 10])
        tree = fit(x, y, split.min_leaf(5), split.most_significant(), search())
        assert tree.root.feature == "x1"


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
        ids=repr,
    )
    def test_it_finds_xor_among_six_irrelevant_columns(self, criterion, nominal):
        samples = [np.random.default_rng(seed).integers(2, size=(100, 8)) for seed in range(4)]
        for x in bits(8), *samples:
            y, data = x[:, 5] ^ x[:, 7], x.astype(str) if nominal else x
            tree = fit(data, y, search(criterion), split.lookahead(criterion), task=criterion.task)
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

    @pytest.mark.parametrize("criterion", [gini_gain, criteria.hellinger], ids=repr)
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
