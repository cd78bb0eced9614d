import numpy as np
import pytest
from hypothesis import given
from sklearn.datasets import load_diabetes, load_wine
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import ftree
from ftree import Feature, criteria
from ftree.lab.strategies import trees
from ftree.sklearn import from_sklearn
from ftree.tree import columns_of
from tests.handmade import chain, leaf, tree_of


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize(
    ("model", "load", "impurity"),
    [
        (DecisionTreeClassifier(), load_wine, criteria.gini),
        (DecisionTreeClassifier(criterion="entropy"), load_wine, criteria.entropy),
        (DecisionTreeRegressor(max_depth=6), load_diabetes, criteria.gini),
    ],
)
def test_importances_are_scikit_learns_on_the_same_tree(model, load, impurity, outputs):
    data, y = load(return_X_y=True)
    y, weights = y if outputs == 1 else np.column_stack([y, y[::-1] % 2]), 1 + np.arange(len(y)) % 3
    model.fit(data, y, weights)
    tree = ftree.refit(from_sklearn(model), data, y, weights=weights)  # with ftree's own summaries
    found = ftree.importances(tree, impurity)
    assert list(found.values()) == pytest.approx(model.feature_importances_, abs=1e-9)


@given(trees(linear=True))
def test_importances_are_shares_of_the_features_that_split(tree):
    found = ftree.importances(tree)
    splits = [node for _, node in ftree.walk(tree) if node.children]
    used = {name for node in splits for name in columns_of(node.feature)}
    assert list(found) == [feature.name for feature in tree.schema.features]
    assert all(share >= 0 if name in used else share == 0 for name, share in found.items())
    assert round(sum(found.values()), 9) in (0, 1)


def test_a_tree_without_splits_has_no_important_feature():
    assert ftree.importances(tree_of(leaf(1, 1), Feature("x"))) == {"x": 0}
    assert ftree.importances(chain(5000)) == {"x": 1}


def test_a_gain_stands_for_its_impurity_in_importances():
    tree = ftree.fit(*ftree.datasets.weather(), ftree.id3())
    by_entropy = ftree.importances(tree, ftree.criteria.entropy)
    assert ftree.importances(tree, ftree.criteria.information_gain) == by_entropy
    assert by_entropy != ftree.importances(tree)
