"""The engine against a brute-force search, and the invariances that it promises."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import ftree
from ftree import criteria
from ftree.criteria.traits import Traits
from ftree.lab.strategies import tables
from tests import oracle
from tests.oracle import shape
from tests.peers import skip_unless_sklearn_is_exact

POLICIES = ["fractional", "surrogate", "best_side"]
policies = st.sampled_from(POLICIES)
presets = st.sampled_from([ftree.id3, ftree.c45, ftree.cart])


def tsallis(p):
    return (1 - (p**1.5).sum(-1)) / 0.5


def weights_for(data, y):
    choices = data.draw(st.sampled_from([[1.0], [1.0, 2.0, 3.0], [1.0, 1.25, 7.5]]))
    return data.draw(st.lists(st.sampled_from(choices), min_size=len(y), max_size=len(y)))


@pytest.mark.parametrize(
    "criterion",
    [
        criteria.gini_gain,
        criteria.information_gain,
        criteria.variance_gain,
        criteria.gain_ratio,
        criteria.gain(tsallis),
        criteria.gain(tsallis, concave=True),
    ],
)
@given(st.data(), policies, st.sampled_from([0, 0, 2, 3]))
def test_every_split_is_the_one_that_brute_force_finds(criterion, data, missing, min_leaf):
    # Sorting levels is exact only without a size limit, so nominal columns go without one.
    columns, y = data.draw(
        tables(task=Traits.of(criterion).task, missing=True, nominal=not min_leaf)
    )
    weights = weights_for(data, y)
    recipe = ftree.cart(criterion, missing=missing, min_leaf=min_leaf)
    tree = ftree.fit(columns, y, recipe, weights=weights)
    for node, rows in oracle.visits(tree, columns, weights):
        limits = missing == "best_side", min_leaf
        best = oracle.best_binary_split(criterion, columns, y, tree.classes, rows, *limits)
        if len({y[r] for r in rows}) == 1 or sum(rows.values()) < 1 - 1e-9 or best is None:
            assert not node.children
            continue
        assert node.feature == best[1]
        placed = {r: rows[r] for part in best[2] for r in part}
        parts = [list(part) for part in oracle.divide(node, columns, placed)]
        found = oracle.score(criterion, parts, rows, y, tree.classes)
        assert found == pytest.approx(best[0], rel=1e-8, abs=1e-12)
        if isinstance(node, ftree.ThresholdSplit):
            assert sorted(parts[0]) == sorted(best[2][0])


@given(st.data(), tables(missing=True), presets, policies)
def test_children_divide_their_parents_rows_and_add_up_to_it(data, table, preset, missing):
    columns, y = table
    weights = weights_for(data, y)
    tree = ftree.fit(columns, y, preset(missing=missing, prune=None), weights=weights)
    for node, rows in oracle.visits(tree, columns, weights):
        counts = [sum(w for r, w in rows.items() if y[r] == c) for c in tree.classes]
        assert node.summary.counts == pytest.approx(counts)
        assert node.summary.weight == pytest.approx(sum(counts))
        assert node.summary.risk == pytest.approx(sum(counts) - max(counts))
        if node.children:
            below = np.sum([child.summary.counts for child in node.children], 0)
            assert below == pytest.approx(counts)


@given(tables(missing=True), presets, policies)
def test_a_fitted_tree_passes_the_constructors_checks_and_round_trips(table, preset, missing):
    tree = ftree.fit(*table, preset(missing=missing))
    assert ftree.from_json(ftree.to_json(tree)) == tree
    assert pickle.loads(pickle.dumps(tree)) == tree


@given(tables(missing=True), policies)
def test_a_users_copy_of_a_criterion_grows_the_same_tree(table, missing):
    own = criteria.gain(lambda p: 1 - (p * p).sum(-1))
    trees = [ftree.fit(*table, ftree.cart(c, missing=missing)) for c in (own, None)]
    if len(trees[0].classes) > 2 or not any(f.levels for f in trees[0].schema.features):
        assert trees[0] == trees[1]
    else:  # sorted levels and all subsets may settle a tie within a column differently
        assert getattr(trees[0].root, "feature", None) == getattr(trees[1].root, "feature", None)


@given(st.data(), st.sampled_from(["classification", "regression"]))
def test_a_full_cart_recalls_distinct_rows(data, task):
    columns, y = data.draw(tables(task=task, missing=True))
    distinct = {repr(row): i for i, row in enumerate(zip(*columns.values(), strict=True))}.values()
    columns = {name: [cells[i] for i in distinct] for name, cells in columns.items()}
    y = [y[i] for i in distinct]
    assert ftree.predict(ftree.fit(columns, y, ftree.cart(), task=task), columns).tolist() == y


@given(st.data(), tables(missing=True), presets, policies)
def test_row_order_changes_no_split(data, table, preset, missing):
    columns, y = table
    order = data.draw(st.permutations(range(len(y))))
    shuffled = {name: [cells[i] for i in order] for name, cells in columns.items()}
    recipe = preset(missing=missing)
    other = ftree.fit(shuffled, [y[i] for i in order], recipe)
    assert shape(other) == shape(ftree.fit(columns, y, recipe))


@given(tables(missing=True, nominal=False), presets)
def test_a_rising_transform_changes_no_partition(table, preset):
    columns, y = table
    bent = {name: np.array(cells) ** 3 + 5 for name, cells in columns.items()}
    trees = [ftree.fit(data, y, preset(prune=None)) for data in (columns, bent)]
    before, after = ([(p, n.summary) for p, n in ftree.walk(tree)] for tree in trees)
    assert before == after


@given(st.data(), tables(missing=True), presets, policies)
def test_a_weight_equals_so_many_copies(data, table, preset, missing):
    columns, y = table
    copies = [1, *data.draw(st.lists(st.integers(0, 3), min_size=len(y) - 1, max_size=len(y) - 1))]
    rows = np.arange(len(y)).repeat(copies)
    repeated = {name: [cells[i] for i in rows] for name, cells in columns.items()}
    recipe = preset(missing=missing)
    weighted = ftree.fit(columns, y, recipe, weights=copies)
    assert shape(weighted) == shape(ftree.fit(repeated, [y[i] for i in rows], recipe))


@given(tables(missing=True))
def test_fit_leaves_its_input_untouched(table):
    x = np.random.default_rng(0).normal(size=(len(table[1]), 3))
    before = repr(copy.deepcopy(table)), x.copy()
    ftree.fit(*table, ftree.c45())
    ftree.fit(x, table[1], ftree.cart())
    assert repr(table) == before[0]
    assert (x == before[1]).all()
    assert x.flags.writeable


@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("targets", [1, 3])
@pytest.mark.parametrize("model", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_cart_predicts_what_scikit_learn_does(model, targets, weighted, gaps):
    skip_unless_sklearn_is_exact(model().criterion, weighted=weighted, gaps=gaps)
    rng = np.random.default_rng(targets)
    x = rng.normal(size=(3000, 4)).astype(np.float32).astype(float)
    y = x @ rng.normal(size=(4, targets)) + rng.normal(size=(3000, targets))
    y = np.digitize(y, [-1, 1]) if model is DecisionTreeClassifier else y
    y = y[:, 0] if targets == 1 else y
    x[rng.random(x.shape) < gaps] = np.nan
    weights = rng.uniform(1, 3, 2000) if weighted else None
    theirs = model(max_depth=3, random_state=0).fit(x[:2000], y[:2000], sample_weight=weights)
    ours = ftree.fit(x[:2000], y[:2000], ftree.cart(max_depth=3), weights=weights)
    assert ftree.predict(ours, x) == pytest.approx(theirs.predict(x))


def test_a_row_far_lighter_than_the_rest_is_still_split_off():
    tree = ftree.fit({"x": [1, 2, 3]}, list("aab"), ftree.cart(), weights=[5, 5, 1e-20])
    assert ftree.predict(tree, {"x": [1, 2, 3]}).tolist() == list("aab")


def test_values_that_differ_only_in_their_last_bits_are_sorted():
    steps = np.random.default_rng(0).permutation(500)
    tree = ftree.fit({"x": 1 + steps * 2.0**-52}, steps >= 123, ftree.cart())
    assert tree.n_leaves == 2
    assert tree.root.threshold == 1 + 122 * 2.0**-52


def test_zero_and_minus_zero_are_one_value():
    assert ftree.fit({"x": [0.0, -0.0]}, ["a", "b"], ftree.cart()).n_leaves == 1


def test_a_node_of_less_than_one_row_is_a_leaf():
    rng = np.random.default_rng(0)
    x = np.where(rng.random((60, 6)) < 0.5, np.nan, rng.normal(size=(60, 6)))
    tree = ftree.fit(x, rng.integers(0, 2, 60), ftree.id3())
    weights = [(node.summary.weight, bool(node.children)) for _, node in ftree.walk(tree)]
    assert min(weight for weight, is_split in weights if is_split) >= 1 - 1e-9
    assert min(weight for weight, _ in weights) < 1


@pytest.mark.parametrize(("levels", "classes"), [(50, 6), (100_000, 2), (100_000, 3)])
def test_many_levels_are_divided_by_their_classes(levels, classes):
    codes = np.arange(2 * levels) % levels
    y = np.random.default_rng(0).integers(0, classes, levels)[codes]
    tree = ftree.fit({"code": codes}, y, ftree.cart(), nominal=["code"], task="classification")
    assert tree.n_leaves == classes
    assert (ftree.predict(tree, {"code": codes}) == y).all()


def test_thousands_of_levels_with_many_classes_are_divided_by_their_classes():
    level = np.arange(2000)
    y = np.where(level % 3, level % 40, 40)
    tree = ftree.fit({"c": level}, y, ftree.cart(), nominal=["c"], task="classification")
    assert tree.root.groups[0] == tuple(range(0, 2000, 3))
    assert (tree.n_leaves, ftree.predict(tree, {"c": level}).tolist()) == (41, y.tolist())


def test_many_levels_that_are_all_alike_are_still_divided():
    data = {"c": np.arange(300).repeat(3)}
    tree = ftree.fit(data, list("abc") * 300, ftree.cart(max_depth=1, min_leaf=300), nominal=["c"])
    assert min(child.summary.weight for child in tree.root.children) >= 300


def test_leaving_absent_classes_out_of_the_search_changes_no_subset():
    rng = np.random.default_rng(0)
    x = rng.integers(8, size=(200, 2))
    y, options = (
        x.sum(1) + rng.integers(3, size=200),
        {"nominal": ["x0", "x1"], "task": "classification"},
    )
    in_full = ftree.cart(lambda counts: criteria.gini_gain(counts))
    assert ftree.fit(x, y, ftree.cart(), **options) == ftree.fit(x, y, in_full, **options)


@pytest.mark.parametrize("unit", [1, 0.01, 1e6])
def test_the_level_most_like_the_missing_rows_is_the_same_in_any_unit(unit):
    data = {"x": ["a", "a", "b", "b", None, None]}
    y = np.array([10, -10, 8, 8, 0, 0]) * unit
    recipe = ftree.id3(criteria.variance_gain, missing="best_side")
    assert ftree.fit(data, y, recipe).root.missing == 0


def test_many_levels_are_divided_alike_in_any_unit():
    rng = np.random.default_rng(3)
    data = {"x": rng.integers(40, size=400).astype(str)}
    y = rng.normal(size=(400, 2)) * rng.uniform(0, 9, 40)[data["x"].astype(int), None]
    trees = [
        ftree.fit(data, y * unit, ftree.cart(max_depth=1), nominal="x") for unit in (1e-3, 1e3)
    ]
    assert trees[0].root.groups == trees[1].root.groups


def test_multiway_sends_missing_rows_to_the_level_most_like_them():
    data = {"x": ["a", "a", "a", "b", "c", "c", None, None]}
    tree = ftree.fit(data, list("pppqrrqq"), ftree.id3(missing="best_side"))
    assert tree.root.missing == 1
    alone = ftree.fit({"x": ["a", "a", None]}, list("ppq"), ftree.id3(missing="best_side"))
    assert (alone.root.groups, alone.root.missing) == ((("a",), ()), 1)


def test_surrogates_place_rows_in_training_and_prediction():
    x = np.arange(12.0)
    data = {"x": np.where(x == 10, np.nan, x), "mirror": -x, "band": ["lo"] * 5 + ["hi"] * 7}
    data["mirror"][[0, 1, 11]] = -11, -10, 0
    tree = ftree.fit(data, x > 5, ftree.cart(missing="surrogate", max_depth=1))
    assert tree.root.missing == ftree.Surrogates(
        [
            ftree.NominalSurrogate("band", [["lo"], ["hi"]]),
            ftree.ThresholdSurrogate("mirror", -5.5, below=1, above=0),
        ],
        otherwise=None,
    )
    rows = {"x": [None] * 3, "mirror": [0, 0, None], "band": ["hi", None, None]}
    assert ftree.predict_proba(tree, rows).tolist() == [[0, 1], [1, 0], [0.5, 0.5]]
