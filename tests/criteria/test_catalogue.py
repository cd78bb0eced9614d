import functools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import spatial, stats
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.metrics import mean_absolute_error, mean_poisson_deviance
from sklearn.tree import DecisionTreeRegressor

import ftree
from ftree import criteria
from ftree.conventions import name_of
from ftree.criteria import absolute_error, gain, poisson_gain, renyi, tsallis
from tests.peers import skip_unless_sklearn_is_exact

IMPURITIES = [
    tsallis(0.5),
    tsallis(1.5),
    renyi(0.5),
    renyi(3),
    criteria.dkm,
    criteria.misclassification,
    criteria.ordinal_gini,
]
FOR_CLASSES = [
    *map(gain, IMPURITIES),
    criteria.hellinger,
    criteria.twoing,
    criteria.kolmogorov_smirnov,
    criteria.chi_square,
    criteria.g_statistic,
    criteria.mantaras,
    criteria.mdl,
]


def tables(branches=(2, 4), classes=(2, 4), least=1):
    shapes = st.tuples(st.integers(*branches), st.integers(*classes))
    return arrays(np.int64, shapes, elements=st.integers(least, 30), fill=st.nothing())


def close(value):
    return pytest.approx(value, abs=1e-8)


@given(tables(least=0))
def test_tsallis_and_renyi_pass_through_gini_and_entropy(table):
    counts = table[0] + (table[0].sum() == 0)
    p = counts / counts.sum()
    assert tsallis(2)(p) == close(criteria.gini(p))
    assert tsallis(0.3)(p) == close((1 - (p**0.3).sum()) / -0.7)
    assert tsallis(1)(p) == close(stats.entropy(p)) == tsallis(1 + 1e-12)(p)
    assert renyi(1)(p) == close(stats.entropy(p, base=2))
    assert renyi(3, base=10)(p) == close(np.log10((p**3).sum()) / -2)
    assert renyi(math.inf)(p) == close(-np.log2(p.max())) == renyi(1e12)(p)


def test_impurities_match_hand_computations():
    assert criteria.dkm([0.2, 0.8]) == close(0.8)
    assert criteria.misclassification([0.2, 0.5, 0.3]) == close(0.5)
    assert criteria.ordinal_gini([0.5, 0.5, 0]) == close(0.25)
    assert criteria.ordinal_gini([0.5, 0, 0.5]) == close(0.5)
    assert gain(renyi(3))([[0, 5], [1, 3]]) == pytest.approx(-0.0116, abs=5e-5)
    assert gain(criteria.misclassification)([[8, 0], [4, 3]]) == 0


@pytest.mark.parametrize("impurity", IMPURITIES, ids=name_of)
def test_an_impurity_is_zero_when_pure(impurity):
    assert impurity([[1, 0], [0, 1]]).tolist() == [0, 0]
    assert impurity([1]) == 0


@given(tables())
def test_the_test_statistics_match_scipy(table):
    for ours, kind in (criteria.chi_square, "pearson"), (criteria.g_statistic, "log-likelihood"):
        assert ours(table) == close(stats.chi2_contingency(table, False, kind).statistic)
        assert ours(np.pad(table, (0, 1))) == close(ours(table))


@given(tables(classes=(2, 2)))
def test_hellinger_is_a_distance_that_ranks_like_dkm_and_ignores_imbalance(table):
    roots, parent = np.sqrt(table / table.sum(0)), criteria.dkm(table.sum(0) / table.sum())
    distance = criteria.hellinger(table)
    assert distance == close(spatial.distance.euclidean(*roots.T))
    assert distance**2 == close(2 * gain(criteria.dkm)(table) / parent)
    assert distance == close(criteria.hellinger(table * [1, 1000]))


@given(tables((2, 2), (2, 2)))
def test_kolmogorov_smirnov_matches_scipy_and_twoing_is_half_the_gini_gain(table):
    samples = (np.repeat([0, 1], counts) for counts in table.T)
    expected = stats.ks_2samp(*samples, method="asymp").statistic
    assert criteria.kolmogorov_smirnov(table) == close(expected)
    assert criteria.twoing(table) == close(criteria.gini_gain(table) / 2)


def test_twoing_matches_a_hand_computation_on_three_classes():
    assert criteria.twoing([[2, 2, 0], [0, 3, 3]]) == close(0.4 * 0.6 / 4 * (0.5 + 0 + 0.5) ** 2)


@given(tables())
def test_mantaras_is_one_less_the_normalised_distance(table):
    joint, branch, label = map(stats.entropy, (table.ravel(), table.sum(1), table.sum(0)))
    assert criteria.mantaras(table) == close(1 - ((joint - branch) + (joint - label)) / joint)


@given(tables(least=0).filter(np.any))
def test_mdl_matches_exact_counting(table):
    def bits(counts):
        n, k = sum(counts), len(counts)
        orders = math.factorial(n) // math.prod(map(math.factorial, counts))
        return math.log2(orders * math.comb(n + k - 1, k - 1))

    saved = bits(table.sum(0).tolist()) - sum(map(bits, table.tolist()))
    assert criteria.mdl(table) == close(saved / table.sum())


@pytest.mark.parametrize("criterion", FOR_CLASSES, ids=name_of)
class TestEveryCriterionForClasses:
    def test_a_batch_in_any_layout_equals_lists_one_at_a_time_and_is_finite(self, criterion):
        batch = np.indices((3,) * 4).reshape(2, 2, -1).transpose(2, 0, 1) * 1.5
        with np.errstate(all="raise"):
            scores = criterion(batch)
        assert np.isfinite(scores).all()
        assert scores == close([criterion(table) for table in batch.tolist()])
        assert scores == close(criterion(np.asfortranarray(batch[:, ::-1])))

    def test_a_useless_split_scores_no_more_than_zero(self, criterion):
        assert criterion([[0.1, 0.7], [0.3, 2.1]]) <= 0
        assert criterion([[3, 0], [5, 0]]) <= 0

    def test_it_survives_pickling_inside_a_recipe_that_prints_as_code(self, criterion):
        recipe = ftree.cart(criterion)
        assert pickle.loads(pickle.dumps(recipe)) == recipe
        assert (
            eval(repr(recipe), vars(criteria) | vars(ftree.split) | {"Recipe": ftree.Recipe})
            == recipe
        )

    @pytest.mark.parametrize("missing", ["best_side", "fractional", "surrogate"])
    def test_it_fits_a_binary_problem_with_gaps_and_levels(self, criterion, missing):
        x, y = load_breast_cancer(return_X_y=True)
        x = np.column_stack([x[:, 20:24], np.arange(len(x)) % 5])
        x[np.random.default_rng(0).random(x.shape) < 0.05] = np.nan
        recipe = ftree.cart(criterion, max_depth=5, missing=missing)
        assert (ftree.predict(ftree.fit(x, y, recipe, nominal=["x4"]), x) == y).mean() > 0.9

    def test_it_refuses_a_regression(self, criterion):
        with pytest.raises(ValueError, match="criterion for classification"):
            ftree.fit([[1], [2]], [0.5, 1.5], ftree.cart(criterion), task="regression")


@pytest.mark.parametrize(
    "criterion", [gain(criteria.dkm), criteria.hellinger, criteria.kolmogorov_smirnov], ids=name_of
)
def test_a_measure_for_two_classes_says_so(criterion):
    with pytest.raises(ValueError, match="needs two classes, got 3"):
        ftree.fit(*load_iris(return_X_y=True), ftree.cart(criterion))


@pytest.mark.parametrize("criterion", [criteria.twoing, criteria.kolmogorov_smirnov])
def test_a_measure_for_two_branches_says_so(criterion):
    with pytest.raises(ValueError, match="needs two branches, got 3"):
        ftree.fit({"x": list("abc")}, [0, 1, 0], ftree.id3(criterion))


@pytest.mark.parametrize("family", [tsallis, renyi])
@pytest.mark.parametrize("order", [0, -1, math.nan, "2"])
def test_an_order_must_be_a_positive_number(family, order):
    with pytest.raises((ValueError, TypeError), match="must be a number above 0"):
        family(order)


def test_poisson_gain_is_the_fall_in_half_the_mean_deviance():
    y, means = [0, 1, 2, 5, 9], [1, 1, 1, 7, 7]
    fall = mean_poisson_deviance(y, [3.4] * 5) - mean_poisson_deviance(y, means)
    assert poisson_gain([[3, 3], [2, 14]]) == close(fall / 2)
    assert poisson_gain([[3, 3, 5], [2, 14, 106], [0, 0, 0]]) == close(fall / 2)
    assert poisson_gain([[3, 0.3], [7, 0.7]]) == 0
    assert poisson_gain([[3, 0], [2, 14]]) == -math.inf


def test_poisson_gain_refuses_negative_targets():
    with pytest.raises(ValueError, match="at least 0, but 'claims' has -1"):
        ftree.fit({"x": [1, 2, 3], "claims": [4, -1, 2]}, "claims", ftree.cart(poisson_gain))
    with pytest.raises(ValueError, match="at least 0"):
        poisson_gain([[3, -3], [2, 3]])


@pytest.mark.parametrize("targets", [1, 2])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("criterion", "name"), [(poisson_gain, "poisson"), (absolute_error, "absolute_error")]
)
def test_regression_trees_match_scikit_learn(criterion, name, weighted, targets):
    skip_unless_sklearn_is_exact(name, weighted=weighted, gaps=False)
    rng = np.random.default_rng(1)
    x = rng.normal(size=(400, 3)).astype(np.float32)
    y = rng.poisson(np.exp(x[:, :targets])).squeeze() * 1.0
    y *= rng.uniform(0.9, 1.1, y.shape)  # keeps the zeros, and breaks ties
    weights = rng.uniform(1, 9, 400) if weighted else None
    ours = ftree.fit(x, y, ftree.cart(criterion, max_depth=3), weights=weights)
    theirs = DecisionTreeRegressor(criterion=name, max_depth=3, random_state=0).fit(x, y, weights)
    assert ftree.predict(ours, x) == close(theirs.predict(x))


def deviation(y, weight):
    return min(weight @ np.abs(y - centre) for centre in y)


@given(st.lists(st.tuples(st.integers(-9, 9), st.sampled_from([0.1, 1, 3, 1000])), min_size=1))
def test_absolute_error_matches_trying_every_median_at_every_cut(rows):
    y, w = np.array(rows, float).T
    left = [deviation(y[:i], w[:i]) + deviation(y[i:], w[i:]) for i in range(1, len(y))]
    assert absolute_error(y + 1e12, w) == close((deviation(y, w) - np.array(left)) / w.sum())


def test_a_weight_counts_as_copies_in_median_trees():
    rng = np.random.default_rng(0)
    x, y, copies = rng.integers(9, size=(60, 2)), rng.normal(size=60), rng.integers(1, 4, 60)
    recipe = ftree.cart(absolute_error, max_depth=3)
    weighted = ftree.fit(x, y, recipe, weights=copies)
    repeated = ftree.fit(x.repeat(copies, 0), y.repeat(copies), recipe)
    assert ftree.predict(weighted, x).tolist() == ftree.predict(repeated, x).tolist()


@pytest.mark.parametrize("criterion", [poisson_gain, absolute_error])
def test_regression_criteria_pickle_print_and_split_levels(criterion):
    recipe = ftree.cart(criterion, max_depth=1)
    assert pickle.loads(pickle.dumps(recipe)) == recipe
    assert eval(repr(recipe.split), vars(criteria) | vars(ftree.split)) == recipe.split
    tree = ftree.fit({"x": ["a", "b", "c", None] * 2}, [1, 20, 2, 21, 1, 22, 3, 20], recipe)
    assert (tree.root.groups, tree.root.missing) == ((("a", "c"), ("b",)), 1)


@pytest.mark.parametrize(
    ("criterion", "name"), [(poisson_gain, "poisson"), (absolute_error, "absolute_error")]
)
def test_each_split_of_a_full_tree_is_as_good_as_scikit_learns(criterion, name):
    """Small nodes are full of ties, which scikit-learn breaks at random, so compare the losses."""
    rng = np.random.default_rng(0)
    x = rng.integers(30, size=(80, 3))
    y, recipe = rng.poisson(x[:, 0] / 8) * 1.0, ftree.cart(criterion, max_depth=1)
    theirs = DecisionTreeRegressor(criterion=name, random_state=0).fit(x, y)
    loss = mean_poisson_deviance if name == "poisson" else mean_absolute_error
    for node, rows in enumerate(theirs.decision_path(x).toarray().T > 0):
        stump = DecisionTreeRegressor(criterion=name, max_depth=1).fit(x[rows], y[rows])
        ours = ftree.predict(ftree.fit(x[rows], y[rows], recipe), x[rows])
        assert loss(y[rows], ours) == close(loss(y[rows], stump.predict(x[rows]))), node


def test_a_misspelt_declaration_is_refused():
    with pytest.raises(TypeError, match="'tsk'"):
        ftree.criteria.declare(tsk="regression")


def test_a_decorated_built_in_is_scored_by_its_own_formula():
    @functools.wraps(ftree.criteria.variance_gain)
    def worst(sums):
        return -ftree.criteria.variance_gain(sums)

    tree = ftree.fit({"x": range(4)}, [0, 0.5, 9, 9.5], ftree.cart(worst, max_depth=1))
    assert tree.root.threshold == 0.5
