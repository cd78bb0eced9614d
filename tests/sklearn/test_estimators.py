import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris, make_classification
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from sklearn.utils.estimator_checks import check_estimator

import ftree
from ftree import criteria
from ftree.sklearn import TreeClassifier, TreeRegressor, from_sklearn
from tests.peers import skip_unless_sklearn_is_exact

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 4)).astype(np.float32).astype(np.float64)
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] + RANDOM.normal(size=300) / 2
LABELS, AMOUNTS = np.digitize(SIGNAL, [-0.7, 0.7]), np.exp(SIGNAL / 2)
WEIGHTS = RANDOM.exponential(size=300) * (RANDOM.random(300) > 0.1) / 300
HOLED = np.where(RANDOM.random(X.shape) < 0.15, np.nan, X)

FRAME = pd.DataFrame(
    {
        "sky": ["sun", "sun", "rain", "rain", "fog", None] * 5,
        "wind": [1.0, 9.0, 2.0, np.nan, 3.0, 8.0] * 5,
        "day": pd.to_datetime(["2024-01-01", "2024-06-01"] * 15),
    }
)
PLAY = pd.Series(["yes", "yes", "no", "no", "yes", "no"] * 5, name="play")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [TreeClassifier(), TreeRegressor(), TreeClassifier(ftree.c45())],
    ids=["classifier", "regressor", "c45"],
)
def test_estimators_pass_every_check_of_scikit_learn(estimator):
    results = check_estimator(estimator)
    assert sum(result["status"] == "passed" for result in results) > 50


SETTINGS = [
    {"max_depth": 3},
    {"min_samples_split": 90},
    {"min_samples_split": 0.3},
    {"min_samples_leaf": 25},
    {"min_samples_leaf": 0.1},
    {"min_weight_fraction_leaf": 0.1},
    {"max_leaf_nodes": 7},
    {"min_impurity_decrease": 0.02},
    {"ccp_alpha": 0.025},
]
PAIRS = [
    *((TreeClassifier, DecisionTreeClassifier, name, LABELS) for name in ("gini", "entropy")),
    *((TreeRegressor, DecisionTreeRegressor, n, AMOUNTS) for n in ("squared_error", "poisson")),
    (TreeRegressor, DecisionTreeRegressor, "absolute_error", AMOUNTS),
]


def assert_same_model(ours, theirs, data, weights=None):
    seen = data if weights is None else data[weights > 0]
    answer = "predict_proba" if hasattr(ours, "predict_proba") else "predict"
    np.testing.assert_allclose(getattr(ours, answer)(seen), getattr(theirs, answer)(seen))
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


def count_ties(ours, theirs, y, weights):
    """Walk both trees. Where their splits differ, scikit-learn must find them equally good."""

    def loss(rows):
        stump = clone(theirs).set_params(min_samples_split=len(X) + 1)
        return stump.fit(X[rows], y[rows], weights[rows]).tree_.impurity[0] * weights[rows].sum()

    ties, pending = 0, [(ours.tree_.root, from_sklearn(theirs).root, weights > 0)]
    while pending:
        *nodes, rows = pending.pop()
        assert len(nodes[0].children) == len(nodes[1].children)
        if nodes[0].children:
            a, b = (rows & (X[:, int(node.feature[1:])] <= node.threshold) for node in nodes)
            if nodes[0].feature == nodes[1].feature and (a == b).all():
                pending += zip(*(node.children for node in nodes), (a, rows & ~a), strict=True)
            else:
                assert loss(a) + loss(rows & ~a) == pytest.approx(loss(b) + loss(rows & ~b), 1e-9)
                ties += 1
    return ties


@pytest.mark.parametrize("weights", [np.ones(len(X)), WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair[2])
def test_familiar_parameters_grow_scikit_learns_tree_up_to_ties(pair, settings, weights):
    ours, theirs, criterion, y = pair
    skip_unless_sklearn_is_exact(criterion, weighted=weights is WEIGHTS, gaps=False)
    ours = ours(criterion=criterion, **settings).fit(X, y, weights)
    theirs = theirs(criterion=criterion, random_state=0, **settings).fit(X, y, weights)
    if not count_ties(ours, theirs, y, weights):
        assert_same_model(ours, theirs, X, weights)


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair[2])
def test_several_outputs_and_missing_values_grow_scikit_learns_tree(pair):
    ours, theirs, criterion, y = pair
    skip_unless_sklearn_is_exact(criterion, weighted=True, gaps=True)
    both = np.column_stack([y, np.roll(y, 1)])
    settings = {"criterion": criterion, "min_samples_leaf": 20, "ccp_alpha": 0.004}
    ours, theirs = (kind(**settings).fit(HOLED, both, WEIGHTS) for kind in (ours, theirs))
    assert_same_model(ours, theirs, HOLED, WEIGHTS)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.01, 2: 5}])
def test_class_weights_are_scikit_learns(class_weight):
    settings = {"class_weight": class_weight, "min_samples_leaf": 30}
    ours, theirs = (k(**settings).fit(X, LABELS) for k in (TreeClassifier, DecisionTreeClassifier))
    assert_same_model(ours, theirs, X)


def test_the_pruning_path_is_scikit_learns():
    ours = TreeRegressor(max_depth=4).cost_complexity_pruning_path(X, AMOUNTS, WEIGHTS)
    theirs = DecisionTreeRegressor(max_depth=4).cost_complexity_pruning_path(X, AMOUNTS, WEIGHTS)
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas)
    np.testing.assert_allclose(ours.impurities, theirs.impurities)


@pytest.mark.parametrize("ensemble", [AdaBoostClassifier, BaggingClassifier])
def test_ensembles_get_the_trees_that_scikit_learns_own_would_be(ensemble):
    ours, theirs = (
        ensemble(kind(max_depth=2, min_samples_leaf=30), n_estimators=12, random_state=0)
        for kind in (TreeClassifier, DecisionTreeClassifier)
    )
    whole = (X * 10).round()  # so that float32 moves no threshold
    ours, theirs = ours.fit(whole, LABELS), theirs.fit(whole, LABELS)
    np.testing.assert_allclose(ours.predict_proba(whole), theirs.predict_proba(whole))


def test_boosting_weights_do_not_trip_a_recipes_limits():
    boosted = AdaBoostClassifier(TreeClassifier(ftree.c45(max_depth=2)), n_estimators=3)
    assert boosted.fit(X, LABELS).estimators_[0].tree_ == ftree.fit(
        X, LABELS, ftree.c45(max_depth=2)
    )


def test_rows_of_weight_zero_keep_their_class():
    model = TreeClassifier().fit(FRAME, FRAME.sky.fillna("hail"), FRAME.sky != "fog")
    assert model.classes_.tolist() == list(model.tree_.classes) == ["fog", "hail", "rain", "sun"]
    with pytest.warns(UserWarning, match="levels unseen"):
        assert not model.predict_proba(FRAME)[:, 0].any()


def test_min_samples_leaf_counts_weighted_rows_in_text_columns_too():
    towns = pd.DataFrame({"town": RANDOM.choice(list("abcdefghijklmnopqrst"), 300)})
    model = TreeClassifier(min_samples_leaf=40).fit(towns, LABELS, WEIGHTS + 1e-6)
    sizes = np.bincount(model.apply(towns))
    assert len(sizes) > 3
    assert sizes.min() >= 40


def test_max_features_draws_columns_by_random_state():
    def grown(seed):
        return TreeClassifier(max_features=1, random_state=seed).fit(X, LABELS)

    assert grown(1).tree_ == grown(1).tree_
    assert len({grown(seed).tree_.root.feature for seed in range(10)}) > 1
    assert grown(0).score(X, LABELS) == 1


def test_the_default_is_an_unpruned_cart_with_the_frames_names():
    model = TreeClassifier().fit(FRAME, PLAY)
    assert model.tree_ == ftree.fit(FRAME, PLAY, ftree.cart())
    assert model.feature_names_in_.tolist() == ["sky", "wind", "day"]
    assert model.predict(FRAME).tolist() == PLAY.tolist()
    assert model.apply(FRAME).tolist() == ftree.apply(model.tree_, FRAME).tolist()
    assert pickle.loads(pickle.dumps(model)).tree_ == model.tree_


def test_text_gets_through_polars_lists_and_bagging():
    rows = [["sun", 1], ["sun", 10], ["sun", 2], ["rain", 2]] * 5
    y = [0, 1, 0, 1] * 5
    frame = pl.DataFrame(rows, schema=["sky", "wind"], orient="row")
    for data in rows, frame:
        features = TreeClassifier().fit(data, y).tree_.schema.features
        assert [feature.kind for feature in features] == ["nominal", "number"]
    bagged = BaggingClassifier(TreeClassifier(), random_state=0)
    table = pd.DataFrame(rows, columns=["sky", "wind"])
    assert bagged.fit(table, y).predict(table).tolist() == y


def test_columns_go_by_position_as_scikit_learn_has_it():
    model, frame = TreeClassifier().fit(X, LABELS), pd.DataFrame(X, columns=list("abcd"))
    with pytest.warns(UserWarning, match="fitted without feature names"):
        assert (model.predict(frame) == LABELS).all()
    with pytest.raises(ValueError, match="same order"):
        model.fit(frame, LABELS).predict(frame[list("dcba")])


def test_a_target_named_like_a_feature_stays_apart_from_it():
    frame = pd.DataFrame({"x": X[:, 0], "y": X[:, 1]})
    assert TreeRegressor(max_depth=1).fit(frame, frame.y).tree_.schema.targets == ("y_",)
    assert from_sklearn(DecisionTreeRegressor().fit(frame, AMOUNTS)).schema.targets == ("y_",)


def test_a_gap_in_the_target_is_refused_and_one_in_a_feature_is_not():
    with pytest.raises(ValueError, match="None in row 1"):
        TreeRegressor().fit([[1], [2]], [0.5, None], [1, 2])
    holed = np.array([[1], [pd.NA]], object)
    assert TreeRegressor().fit(holed, [1, 2]).predict(holed).tolist() == [1, 2]


def test_nominal_names_columns_of_codes():
    model = TreeClassifier(nominal=0).fit([[1], [2], [3]], [0, 1, 0])
    assert model.tree_.root.groups == ((1, 3), (2,))


def test_a_grid_search_chooses_among_recipes_criteria_and_depths():
    data, y = load_iris(return_X_y=True)
    grid = [
        {"treeclassifier__recipe": [ftree.id3(), ftree.c45()], "treeclassifier__max_depth": [1, 3]},
        {"treeclassifier__criterion": ["entropy", criteria.gain_ratio]},
    ]
    search = GridSearchCV(make_pipeline(TreeClassifier()), grid, cv=3, error_score="raise")
    scores = search.fit(data, y).cv_results_["mean_test_score"]
    assert scores[:2].max() < 0.7 < scores[2:].min()


def test_any_criterion_function_serves():
    def by_hand(counts):
        return criteria.information_gain(counts)

    ours = TreeClassifier(criterion=by_hand, min_samples_leaf=9).fit(X, LABELS, WEIGHTS)
    named = TreeClassifier(criterion="entropy", min_samples_leaf=9).fit(X, LABELS, WEIGHTS)
    assert ours.tree_ == named.tree_


def test_sparse_input_is_made_dense_up_to_a_limit():
    model = make_pipeline(OneHotEncoder(), TreeClassifier()).fit(FRAME[["sky"]], PLAY)
    assert model.score(FRAME[["sky"]], PLAY) == 1
    with pytest.raises(ValueError, match="at most 268,435,456 cells"):
        TreeClassifier().fit(sparse.eye(20_000, format="csr"), np.arange(20_000) % 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"criterion": "squared_error"}, "criterion, unless a function, must be one of 'gini'"),
        ({"criterion": criteria.variance_gain}, "for regression"),
        ({"max_depth": 0}, "max_depth"),
        ({"min_samples_split": 1}, "min_samples_split"),
        ({"min_samples_leaf": 1.5}, "min_samples_leaf"),
        ({"max_features": "all"}, "max_features"),
        ({"ccp_alpha": -1}, "ccp_alpha"),
        ({"recipe": ftree.c45(), "ccp_alpha": 0.1}, "decides ccp_alpha for itself"),
        ({"recipe": ftree.default(), "max_depth": 2}, "decides max_depth for itself"),
        ({"recipe": ftree.cart(criteria.variance_gain)}, "must be one for classification"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_the_estimator_unfitted(settings, message):
    model = TreeClassifier().fit(X, LABELS).set_params(**settings)
    with pytest.raises(ValueError, match=message):
        model.fit(X, LABELS)
    with pytest.raises(NotFittedError):
        model.predict(X)


def around(model, tree):
    """Return rows on and beside every threshold, before and after rounding, and missing ones."""
    cuts = [*model.tree_.threshold, *(getattr(n, "threshold", 0) for _, n in ftree.walk(tree))]
    cuts = np.array([cut for cut in cuts if np.isfinite(cut)])
    near = [np.nextafter(c, way) for c in (cuts, cuts.astype("f4")) for way in (-np.inf, np.inf)]
    values = np.concatenate([cuts, cuts.astype("f4"), *near, [np.nan]])
    draw = np.random.default_rng(0)
    return np.column_stack([draw.permutation(values.repeat(5)) for _ in tree.schema.features])


CELLS = st.floats(-(2.0**100), 2.0**100) | st.sampled_from([np.nan, 0.1, 0.3, 2**24, 2**24 + 2.0])


@given(
    st.lists(st.tuples(CELLS, CELLS, st.integers(0, 2), st.integers(0, 1)), min_size=2),
    st.sampled_from(
        [DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor]
    ),
    st.sampled_from([2, slice(2, 4)]),
    st.sampled_from([None, 5]),
)
def test_a_converted_tree_predicts_identically_on_neighbouring_floats(rows, kind, target, leaves):
    rows = np.array(rows)
    model = kind(random_state=0, max_leaf_nodes=leaves).fit(rows[:, :2], rows[:, target])
    tree = from_sklearn(model)
    probes = around(model, tree)
    np.testing.assert_array_equal(ftree.predict(tree, probes), model.predict(probes))
    if tree.classes:
        ours, theirs = ftree.predict_proba(tree, probes), model.predict_proba(probes)
        np.testing.assert_array_equal(np.hstack(ours), np.hstack(theirs))


def test_a_converted_tree_keeps_names_labels_counts_and_importances():
    iris = load_iris(as_frame=True)
    y = iris.target_names[iris.target]
    model = DecisionTreeClassifier(min_samples_leaf=3, random_state=0).fit(iris.data, y)
    tree = from_sklearn(model)
    assert ftree.predict(tree, iris.data).tolist() == model.predict(iris.data).tolist()
    assert ftree.refit(tree, iris.data, y) == tree == ftree.from_json(ftree.to_json(tree))
    expected = dict(zip(iris.data, model.feature_importances_, strict=True))
    assert ftree.importances(tree) == pytest.approx(expected)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_a_converted_regression_keeps_its_importances(criterion):
    model = DecisionTreeRegressor(criterion=criterion, max_depth=5, random_state=0)
    found = ftree.importances(from_sklearn(model.fit(*load_diabetes(return_X_y=True))))
    assert list(found.values()) == pytest.approx(model.feature_importances_)


def test_a_forests_trees_convert_one_by_one():
    data, y = make_classification(random_state=0)
    forest = RandomForestClassifier(3, class_weight="balanced", random_state=0).fit(data, y)
    votes = [ftree.predict_proba(from_sklearn(tree), data) for tree in forest.estimators_]
    np.testing.assert_allclose(np.mean(votes, axis=0), forest.predict_proba(data))
    with pytest.raises(NotFittedError):
        from_sklearn(DecisionTreeClassifier())


def test_a_very_deep_tree_converts():
    data, y = np.arange(1200.0)[:, None], np.arange(1200) % 2
    model = DecisionTreeClassifier().fit(data, y)
    assert model.get_depth() > 1000
    assert (ftree.predict(from_sklearn(model), data) == y).all()


def test_without_scikit_learn_the_import_names_it():
    code = "import sys; sys.modules['sklearn'] = None; import ftree.sklearn"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    last = run.stderr.splitlines()[-1]
    assert last == "ImportError: ftree.sklearn needs scikit-learn: pip install scikit-learn"


def test_with_none_in_training_a_missing_value_follows_most_rows_not_most_weight():
    x, y, weights = [[1], [2], [3], [9]], [0, 0, 0, 1], [1, 1, 1, 10]
    assert TreeClassifier(class_weight={1: 10}).fit(x, y).predict([[np.nan]]) == 0
    assert TreeClassifier().fit(x, y, weights).predict([[np.nan]]) == 0
    assert TreeRegressor().fit(x, y, weights).predict([[np.nan]]) == 0
    assert ftree.predict_one(ftree.fit(x, y, ftree.cart(), weights=weights), [np.nan]) == 1
    text = pd.DataFrame({"town": ["a", "a", "b", "c", None]})
    assert TreeClassifier().fit(text[:4], y, weights).predict(text[4:]) == 0


@pytest.mark.parametrize("pair", PAIRS[:4], ids=lambda pair: pair[2])
def test_a_weighted_tree_sends_missing_values_where_scikit_learns_does(pair):
    ours, theirs, criterion, y = pair
    settings = {"criterion": criterion, "min_samples_leaf": 15}
    ours, theirs = (kind(**settings).fit(X, y, WEIGHTS) for kind in (ours, theirs))
    assert_same_model(ours, theirs, HOLED, WEIGHTS)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ExtraTreeClassifier, ExtraTreeRegressor])
def test_a_split_of_missing_from_constant_values_converts(kind):
    model = kind(random_state=0).fit([[0, 0]] * 3 + [[np.nan, np.nan]], [0, 0, 1, 0])
    probes = np.array([[0, 0], [-5, 5], [np.nan, 0], [0, np.nan], [np.nan, np.nan]])
    assert ftree.predict(from_sklearn(model), probes).tolist() == model.predict(probes).tolist()


def test_importances_go_by_the_loss_of_the_recipe_s_objective():
    recipe = ftree.cart(objective=ftree.objectives.probabilities())
    model = TreeClassifier(recipe).fit(*load_iris(return_X_y=True))
    assert model.feature_importances_.tolist() == list(ftree.importances(model.tree_).values())


def test_rows_of_no_weight_leave_their_classes_but_not_their_levels():
    sky = pd.DataFrame({"sky": ["sun", "sun", "fog", "rain", "rain"]})
    weights = [1.5, 1, 0, 1, 1]
    y = pd.Series(["go", "go", "go", "stay", "stay"], name="y")
    model = TreeClassifier(recipe=ftree.id3()).fit(sky, y, sample_weight=weights)
    assert model.tree_ == ftree.fit(sky, y, ftree.id3(), weights=weights)
    model.fit(sky, ["go", "go", "ask", "stay", "stay"], sample_weight=weights)
    assert model.tree_.n_leaves == 2
    assert model.predict_proba(sky[:1]).tolist() == [[0, 1, 0]]


@pytest.mark.parametrize("recipe", [ftree.ctree(), ftree.default()], ids=["ctree", "default"])
def test_whole_weights_on_a_frequency_table_are_counts(recipe):
    cells, y = pd.DataFrame({"smokes": [0, 0, 1, 1]}), pd.Series(["ill", "well"] * 2, name="y")
    counts = [20, 180, 120, 80]
    tree = TreeClassifier(recipe).fit(cells, y, sample_weight=counts).tree_
    assert tree == ftree.fit(cells, y, recipe, counts=counts)
    assert tree.n_leaves == 2


@pytest.mark.filterwarnings("ignore:nothing was found")
@pytest.mark.parametrize("recipe", [ftree.ctree(), ftree.default()], ids=["ctree", "default"])
def test_other_weights_are_no_evidence(recipe):
    rng = np.random.default_rng(0)
    x, y = pd.DataFrame({"x": rng.normal(size=200)}), pd.Series(rng.choice(2, 200), name="y")
    weights = rng.integers(500, 1500, 200)
    tree = TreeClassifier(recipe).fit(x, y, sample_weight=weights).tree_
    assert tree == ftree.fit(x, y, recipe, weights=weights)
    assert tree.schema.census.row_weight > 500
