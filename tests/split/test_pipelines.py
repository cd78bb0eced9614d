"""The contract of criteria, stages and recipes."""

import math
import pickle

import numpy as np
import pytest
import toolz
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy as scipy_entropy

import ftree
from ftree import criteria, prune, split
from ftree.criteria import gini_gain, information_gain
from ftree.lab.strategies import counts
from tests.oracle import shape

DATA = {
    "age": [20, 30, 40, 50, 60, 70, math.nan, 25],
    "hue": ["r", "r", "g", "g", "b", "b", "b", None],
}
Y = list("aaabbbba")


def fit(*stages, **settings):
    return ftree.fit(DATA, Y, ftree.Recipe(split.pipeline(*stages), **settings))


def after(*stages):
    """Return the root's candidates as these stages leave them."""
    seen = []
    fit(*stages, lambda c: seen.append(c) or c.where(False))
    return seen[0]


@given(counts(branches=(2, 4)))
def test_gain_lies_between_zero_and_an_entropy_of_at_most_log_k(table):
    totals = np.sum(table, 0)
    parent = criteria.entropy(totals / totals.sum())
    assert parent == pytest.approx(scipy_entropy(totals, base=2))
    assert 0 <= parent <= math.log2(len(totals)) + 1e-12
    assert 0 <= information_gain(table) <= parent + 1e-12


@pytest.mark.parametrize("base", [2, math.e, 10])
def test_entropy_takes_any_base(base):
    assert criteria.entropy([0.1] * 10, base) == pytest.approx(math.log(10, base))


@given(st.lists(st.floats(-9, 9), min_size=2, max_size=9), st.data())
def test_variance_gain_is_the_fall_in_variance(y, data):
    parts = np.split(np.array(y), [data.draw(st.integers(1, len(y) - 1))])
    stats = [[len(part), part.sum(), (part**2).sum()] for part in parts]
    fall = np.var(y) - sum(len(part) * part.var() for part in parts) / len(y)
    assert criteria.variance_gain(stats) == pytest.approx(fall, abs=1e-8)


def test_rounding_error_is_no_gain_and_empty_branches_are_harmless():
    assert criteria.gain(lambda p: 1 - p.max(-1))([[8, 0], [4, 3]]) == 0
    assert information_gain([[1, 1], [0, 0]]) == criteria.gain_ratio([[1, 1], [0, 0]]) == 0
    assert criteria.xlogx([0, 1, math.e]).tolist() == [0, 0, math.e]


def test_candidates_describe_each_column_at_each_node():
    c = after(split.min_leaf(2))
    assert c.feature.tolist() == ["age", "hue"]
    assert (c.node.tolist(), c.depth.tolist(), c.weight.tolist()) == ([0, 0], [0, 0], [8, 8])
    assert (c.known.tolist(), c.levels.tolist(), c.cuts.tolist()) == ([7, 7], [0, 3], [4, 0])
    assert c.min_weight.tolist() == [2, 2]
    with pytest.raises(ValueError, match="read-only"):
        c.score[0] = 1


def test_scores_are_scaled_by_the_known_share():
    c = after(split.thresholds(gini_gain), split.multiway())
    expected = information_gain([[4, 0], [0, 3]]), information_gain([[0, 3], [1, 1], [2, 0]])
    assert c.evaluate(information_gain) == pytest.approx(np.array(expected) * 7 / 8)


def test_an_entry_with_no_proposal_drops_out_at_scoring():
    assert after(split.multiway(), split.score(gini_gain)).feature.tolist() == ["hue"]


def test_a_users_stage_filters_before_or_after_the_search():
    def not_age_first(c):
        return c.where((c.feature != "age") | (c.depth > 0))

    search = split.thresholds(gini_gain), split.multiway(), split.score(gini_gain)
    tree = fit(not_age_first, *search, split.best())
    assert tree.root.feature == "hue"
    assert tree == fit(*search, not_age_first, split.best())


def test_pipelines_nest_and_equal_their_stages_composed():
    stages = ftree.c45().split.stages
    nested = split.pipeline(split.pipeline(*stages[:3]), split.pipeline(*stages[3:]))
    trees = {ftree.fit(DATA, Y, ftree.Recipe(s)) for s in (nested, toolz.compose_left(*stages))}
    assert trees == {ftree.fit(DATA, Y, ftree.c45(prune=None))}


@pytest.mark.parametrize("preset", [ftree.id3, ftree.c45, ftree.cart])
def test_recipes_print_as_code_compare_hash_and_pickle(preset):
    recipe = preset(max_depth=3, min_split=4, min_impurity=0.1, class_weights={"a": 2})
    names = {"Recipe": ftree.Recipe} | vars(prune) | vars(split) | vars(criteria)
    assert {eval(repr(recipe), names), pickle.loads(pickle.dumps(recipe))} == {recipe}


@pytest.mark.parametrize(
    ("limit", "leaves"),
    [
        ({"max_depth": 0}, 1),
        ({"max_depth": 1}, 2),
        ({"min_split": 4}, 3),
        ({"min_split": 4.5}, 2),
        ({"min_impurity": 0.85}, 2),
        ({"min_gain": 0.4}, 2),
        ({"min_leaf": 2}, 3),
        ({}, 4),
    ],
)
def test_limits_stop_growth(limit, leaves):
    assert ftree.fit({"x": range(8)}, list("aaaabbab"), ftree.id3(**limit)).n_leaves == leaves


def test_a_criterion_sees_no_empty_branch_and_may_rule_out_a_split():
    def lopsided(stats):
        sizes = stats.sum(-1)
        assert sizes.min() > 0
        return np.where(sizes.min(-1) < 2, -np.inf, -sizes.min(-1))

    tree = ftree.fit(DATA, Y, ftree.cart(lopsided, max_depth=1))
    assert min(child.summary.weight for child in tree.root.children) == 2
    assert ftree.fit(DATA, Y, ftree.id3(lopsided)).n_leaves == 1


def nan_at_zero(p):
    with np.errstate(all="ignore"):
        return -(p * np.log(p)).sum(-1)


def all_at_once(stats):
    return stats.sum()


def forgets_to_return(c):
    c.where(c.depth < 2)


@pytest.mark.parametrize(
    ("stages", "error", "message"),
    [
        ([split.thresholds(criteria.gain(nan_at_zero))], ValueError, r"nan_at_zero.*NaN for \[1"),
        ([split.thresholds(all_at_once)], ValueError, r"all_at_once.*\[\[1.0, 0.0\].*shape \(\)"),
        ([split.subsets(criteria.gain(all_at_once))], ValueError, "all_at_once"),
        ([split.thresholds(criteria.variance_gain)], ValueError, "criterion for regression"),
        ([forgets_to_return], TypeError, "forgets_to_return.*2 entries.*NoneType"),
        ([split.thresholds(gini_gain), split.multiway()], ValueError, r"'age', 'hue'.*best\(\)"),
        ([split.thresholds(gini_gain), split.min_leaf(2)], ValueError, "move it earlier"),
        ([split.multiway(), split.best()], ValueError, r"best\(\) needs scores"),
        ([lambda c: c.where([0, 1])], ValueError, "a boolean for each"),
        ([split.multiway(), lambda c: c.with_score([1])], ValueError, "a number for each"),
        ([split.multiway(), lambda c: c.with_score(c.score)], ValueError, "NaN for 'hue'"),
        ([split.thresholds(criteria.gini)], ValueError, r"gini must.*impurity pass criteria\.gain"),
        ([gini_gain], TypeError, "must be a stage, got gini_gain; give a criterion to"),
        ([[split.best()]], TypeError, r"join stages with split\.pipeline"),
        ([split.best], TypeError, r"call it, as best\(...\)"),
    ],
)
def test_a_broken_function_is_named(stages, error, message):
    with pytest.raises(error, match=message):
        fit(*stages)


def test_variance_gain_refuses_other_sums():
    with pytest.raises(ValueError, match=r"variance_gain takes .* shape \(2, 2\)"):
        criteria.variance_gain([[2, 0], [1, 2]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("other", [1, -np.inf])
def test_an_infinite_score_is_above_average(other):
    propose = split.thresholds(gini_gain), split.multiway()
    c = after(*propose, lambda c: c.with_score([other, np.inf]), split.above_average())
    assert c.feature.tolist() == ["hue"]


def test_a_list_filters_even_when_no_entry_is_left():
    assert len(after().where(False).where([])) == 0


def test_a_bad_recipe_is_refused():
    with pytest.raises(TypeError, match=r"such as ftree\.cart\(\)"):
        ftree.fit(DATA, Y, ftree.cart)
    with pytest.raises(ValueError, match="'fractional', 'surrogate', 'best_side'"):
        ftree.cart(missing="mean")
    with pytest.raises(ValueError, match="whole number of at least 0, got -1"):
        ftree.cart(max_depth=-1)
    with pytest.raises(ValueError, match=r"2 x 2, in the order \['a', 'b'\]"):
        ftree.fit(DATA, Y, ftree.cart(costs=[[0, 1, 1]] * 3))
    with pytest.raises(TypeError, match="split must be a stage, got gini_gain"):
        ftree.Recipe(gini_gain)
    with pytest.raises(TypeError, match=r"no setting 'min_samples_leaf'.* min_leaf,"):
        ftree.cart(min_samples_leaf=2)
    with pytest.raises(ValueError, match="names 'c'"):
        ftree.fit(DATA, Y, ftree.cart(class_weights={"c": 2}))


@pytest.fixture
def rare():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2))
    return x, np.where(x[:, 0] + rng.normal(size=400) > 1.8, "ill", "well")


@pytest.mark.parametrize("pruner", [None, prune.error_based(), prune.cross_validated()])
def test_class_weights_are_row_weights_by_class(rare, pruner):
    x, y = rare
    tree = ftree.fit(x, y, ftree.cart(prune=pruner, class_weights={"ill": 5}))
    assert tree == ftree.fit(x, y, ftree.cart(prune=pruner), weights=np.where(y == "ill", 5, 1))
    balanced = ftree.fit(x, y, ftree.cart(prune=pruner, class_weights="balanced"))
    assert balanced.root.summary.counts == pytest.approx((200, 200))


@pytest.mark.parametrize("pruner", [None, prune.cost_complexity(0.02), prune.cross_validated()])
def test_costs_split_label_and_prune_as_the_matching_weights_do(rare, pruner):
    x, y = rare
    costly = ftree.fit(x, y, ftree.cart(max_depth=3, prune=pruner, costs=[[0, 7], [1, 0]]))
    weighted = ftree.fit(x, y, ftree.cart(max_depth=3, prune=pruner, class_weights={"ill": 7}))
    assert (ftree.predict(costly, x) == ftree.predict(weighted, x)).all()
    assert costly.root.summary.risk == weighted.root.summary.risk
    assert costly.root.summary.weight == 400
    assert shape(costly) != shape(ftree.fit(x, y, ftree.cart(max_depth=3, prune=pruner)))


@pytest.mark.parametrize("class_weights", ["balanced", {"well": 0.3}])
def test_a_weight_equals_copies_under_class_weights(rare, class_weights):
    rng = np.random.default_rng(1)
    x, y = np.where(rng.random((400, 2)) < 0.4, np.nan, rare[0]), rare[1]
    copies, recipe = rng.integers(1, 5, 400), ftree.id3(class_weights=class_weights)
    weighted = ftree.fit(x, y, recipe, weights=copies)
    copied = ftree.fit(x.repeat(copies, 0), y.repeat(copies), recipe)
    assert weighted.root.summary.weight == pytest.approx(copied.root.summary.weight)
    assert shape(weighted) == shape(copied)


@pytest.mark.filterwarnings("error")
def test_a_class_that_costs_nothing_to_miss_leaves_no_branch_empty():
    def purity(counts):
        return (counts.max(-1) / counts.sum(-1)).sum(-1)

    for criterion in gini_gain, purity:
        tree = ftree.fit(DATA, Y, ftree.cart(criterion, costs=[[0, 0], [1, 0]]))
        assert tree.root.summary.value == "b"


def test_costs_decide_a_shared_rows_label_and_survive_error_based_pruning():
    data, y = {"x": range(40)}, ["ill"] * 10 + ["well"] * 30
    tree = ftree.fit(data, y, ftree.c45(costs=[[0, 10], [1, 0]]))
    assert ftree.predict(tree, {"x": [None, 39]}).tolist() == ["ill", "well"]
