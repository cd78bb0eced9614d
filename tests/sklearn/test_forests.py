import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import f1_score, r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import ftree
from ftree import criteria
from ftree.sklearn import ForestClassifier, ForestRegressor, TreeClassifier
from tests.forest_samples import FEATURES, TRAINING

X = pd.DataFrame({name: TRAINING[name] for name in FEATURES})
KIND, AMOUNT = (pd.Series(TRAINING[name], name=name) for name in ("kind", "amount"))
SEED = np.random.RandomState(0).randint(2**31 - 1)  # what random_state=0 draws


@parametrize_with_checks([ForestClassifier(n_estimators=5), ForestRegressor(n_estimators=5)])
def test_forests_pass_every_check_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(ForestClassifier, RandomForestClassifier), (ForestRegressor, RandomForestRegressor)],
)
def test_the_defaults_are_scikit_learns(ours, theirs):
    ours, theirs = ours().get_params(), theirs().get_params()
    differing = {name for name in ours if ours[name] != theirs.get(name, ...)}
    assert differing - {"objective"} == {"recipe", "nominal"}


@pytest.mark.parametrize(
    ("settings", "member"),
    [
        ({}, ftree.cart()),
        ({"criterion": "entropy"}, ftree.cart(criteria.information_gain)),
        ({"max_depth": 2, "min_samples_split": 70}, ftree.cart(max_depth=2, min_split=70)),
        ({"min_samples_leaf": 0.1}, ftree.cart(min_leaf=12)),
        ({"min_weight_fraction_leaf": 0.25}, ftree.cart(min_leaf=30)),
        ({"max_leaf_nodes": 4}, ftree.cart(max_leaves=4)),
        ({"class_weight": "balanced_subsample"}, ftree.cart(class_weights="balanced")),
        ({"recipe": ftree.c45(), "max_depth": 2}, ftree.c45(max_depth=2)),
    ],
)
def test_parameters_grow_the_librarys_forest(settings, member):
    model = ForestClassifier(n_estimators=3, random_state=0, **settings).fit(X, KIND)
    assert model.forest_ == ftree.fit(X, KIND, ftree.forest(member, 3, seed=SEED))
    assert model.predict(X).tolist() == ftree.predict(model.forest_, X).tolist()
    assert model.apply(X).shape == (120, 3)


def test_importances_go_by_the_criterion():
    model = ForestClassifier(n_estimators=3, criterion="entropy").fit(X, KIND)
    expected = ftree.importances(model.forest_, criteria.entropy)
    assert model.feature_importances_.tolist() == list(expected.values())


def test_class_weights_are_weights_of_rows():
    one = ForestClassifier(
        n_estimators=3, random_state=0, class_weight={"low": 3, "mid": 1, "top": 1}
    )
    other = ForestClassifier(n_estimators=3, random_state=0)
    assert one.fit(X, KIND).forest_ == other.fit(X, KIND, np.where(KIND == "low", 3, 1)).forest_


@pytest.mark.parametrize("setting", ["ccp_alpha", "min_impurity_decrease"])
def test_a_price_on_splits_makes_smaller_trees(setting):
    full, cut = (
        ForestRegressor(n_estimators=3, random_state=0, **{setting: price}).fit(X, AMOUNT).forest_
        for price in (0.0, 0.01)
    )
    assert 3 < cut.n_leaves < full.n_leaves / 2


def test_a_constraint_holds_for_the_whole_forest():
    model = ForestRegressor(n_estimators=3, random_state=0, monotonic_cst=[0, 1, 0, 0]).fit(
        X, AMOUNT
    )
    answers = [model.predict(X.assign(z=z)) for z in np.linspace(-3, 3, 7)]
    assert (np.diff(answers, axis=0) >= -1e-12).all()


@pytest.mark.filterwarnings("ignore:oob_score_ leaves out")
def test_the_out_of_bag_score_is_accuracy_or_a_function():
    def macro(truth, predicted):
        return f1_score(truth, predicted, average="macro")

    model = ForestClassifier(n_estimators=8, random_state=0, oob_score=True).fit(X, KIND)
    shares = ftree.out_of_bag(model.forest_, X)
    np.testing.assert_array_equal(model.oob_decision_function_, shares)
    known = ~np.isnan(shares[:, 0])
    labels = model.classes_[shares[known].argmax(1)]
    assert model.oob_score_ == pytest.approx(np.mean(labels == KIND[known]))
    assert model.set_params(oob_score=macro).fit(X, KIND).oob_score_ == macro(KIND[known], labels)
    assert not hasattr(model.set_params(oob_score=False).fit(X, KIND), "oob_score_")


@pytest.mark.parametrize("y", [AMOUNT, np.column_stack([AMOUNT, TRAINING["other"]])])
def test_the_out_of_bag_r2_leaves_out_rows_that_every_tree_saw(y):
    model = ForestRegressor(n_estimators=2, random_state=0, oob_score=True)
    with pytest.warns(UserWarning, match="every tree saw; raise n_estimators"):
        model.fit(X, y, sample_weight=np.arange(120) % 3)
    known = ~np.isnan(model.oob_prediction_.reshape(120, -1)[:, 0])
    assert model.oob_score_ == pytest.approx(r2_score(y[known], model.oob_prediction_[known]))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (TreeClassifier(ftree.forest()), "use ftree.sklearn.ForestClassifier"),
        (ForestClassifier(ftree.forest()), "each of the trees.*n_estimators"),
        (ForestClassifier(ftree.c45(), min_samples_leaf=3), "decides min_samples_leaf"),
        (ForestClassifier(n_estimators=0), "n_estimators must be"),
        (ForestClassifier(max_features="half"), "max_features"),
        (ForestClassifier(oob_score="yes"), "oob_score"),
    ],
)
def test_a_wrong_parameter_is_named(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X, KIND)


def test_each_sample_is_balanced_only_for_one_output():
    with pytest.raises(ValueError, match='needs one output; use "balanced"'):
        ForestClassifier(class_weight="balanced_subsample").fit(X, np.column_stack([KIND, KIND]))


def test_weights_leave_every_row_a_score_out_of_bag():
    x = np.random.default_rng(0).random((300, 3))
    rare = ForestClassifier(
        n_estimators=40, class_weight="balanced", oob_score=True, random_state=0
    )
    assert not np.isnan(rare.fit(x, x[:, 0] > 0.95).oob_decision_function_).any()
    survey = np.random.default_rng(1).uniform(500, 1500, 300)
    heavy, light = (
        ForestRegressor(n_estimators=40, oob_score=True, random_state=0).fit(x, x.sum(1), weights)
        for weights in (survey, survey / 1024)
    )
    np.testing.assert_allclose(heavy.oob_prediction_, light.oob_prediction_)
    assert heavy.oob_score_ > 0.8
