"""Whatever takes a recipe takes a learner of any kind, and all ways to give an objective agree."""

import attrs
import numpy as np
import pytest

import ftree
from ftree import criteria, lab, objectives, prune
from ftree.sklearn import ForestClassifier, TreeClassifier

RNG = np.random.default_rng(0)
X = RNG.random((150, 4))
Y = np.where(X[:, 0] + X[:, 1] > 1, "high", "low")
AMOUNT = 10 * (X[:, 0] > 0.5) + RNG.exponential(size=150)


@attrs.frozen
class Stump:
    task = None

    def fit(self, table):
        return ftree.cart(max_depth=1).fit(table)


each_learner = pytest.mark.parametrize(
    "learner", [ftree.default(), ftree.optimal(2), Stump()], ids=repr
)


def split_on(tree):
    return {node.feature for _, node in ftree.walk(tree) if node.children}


@each_learner
def test_a_forest_of_any_learner_learns_and_ignores_the_order_of_rows(learner):
    recipe, order = ftree.forest(learner, 5), RNG.permutation(len(Y))
    forest = ftree.fit(X, Y, recipe)
    assert len(set(forest.trees)) > 1
    assert ftree.evaluate(forest, X, Y).accuracy > 0.72
    assert ftree.from_json(ftree.to_json(forest)) == forest
    assert not any(map(ftree.diff, forest.trees, ftree.fit(X[order], Y[order], recipe).trees))


def test_a_learner_with_no_pipeline_gets_the_samples_of_one_that_has():
    ours = ftree.fit(X, Y, ftree.forest(Stump(), 4))
    assert ours == ftree.fit(X, Y, ftree.forest(ftree.cart(max_depth=1), 4, columns=None))


@each_learner
def test_a_number_of_columns_is_drawn_once_for_each_tree(learner):
    forest = ftree.fit(X[:, :2], Y, ftree.forest(learner, 8, columns=1))
    assert {frozenset(split_on(tree)) for tree in forest.trees} == {
        frozenset(["x0"]),
        frozenset(["x1"]),
    }


def test_identifiers_are_left_out_of_any_forest_unless_kept():
    data = {"name": [f"n{i}" for i in range(150)], "id": X[:, 0].argsort().argsort(), "b": X[:, 1]}
    with pytest.warns(UserWarning, match="left out 'id'"):
        forest = ftree.fit(data, Y, ftree.forest(ftree.optimal(2), 3))
    assert set().union(*map(split_on, forest.trees)) == {"b"}
    forest = ftree.fit(data, Y, ftree.forest(ftree.default(keep=["id"]), 3))
    assert set().union(*map(split_on, forest.trees)) == {"b", "id"}


@each_learner
def test_the_estimators_and_the_lab_take_any_learner(learner):
    assert TreeClassifier(learner).fit(X, Y).tree_.root == ftree.fit(X, Y, learner).root
    forest = ForestClassifier(learner, n_estimators=3, max_features=None, random_state=0)
    assert forest.set_params(class_weight="balanced_subsample").fit(X, Y).score(X, Y) > 0.7
    assert lab.stability(X, Y, learner, samples=2).root["x3"] == 0


def test_a_pruner_can_regrow_a_learner_with_no_pipeline():
    counts = np.arange(len(Y)) % 3 + 1
    tree, pruner = ftree.fit(X, Y, Stump(), counts=counts), prune.honest()
    ours = pruner(tree, ftree.training(X, Y, Stump(), counts=counts))
    expected = pruner(tree, ftree.training(X, Y, ftree.cart(max_depth=1), counts=counts))
    assert ours == expected != tree


def test_refit_applies_the_defaults_class_weights():
    tree, factors = ftree.fit(X, Y, ftree.cart(max_depth=2)), {"high": 9}
    refitted = ftree.refit(tree, X, Y, ftree.default(class_weights=factors))
    assert refitted == ftree.refit(tree, X, Y, ftree.cart(class_weights=factors)) != tree


def test_leaf_and_statistics_replace_those_of_an_objective():
    def highest(rows):
        return rows.y.max()

    def of_x3(rows):
        return rows["x3"][:, None]

    def fit(**settings):
        return ftree.fit(X, AMOUNT, ftree.cart(max_depth=2, min_leaf=10, **settings))

    rate = objectives.poisson()
    assert fit(objective=rate, leaf=highest) == fit(objective=attrs.evolve(rate, estimate=highest))
    assert fit(objective=rate, leaf=highest).root.summary.value == AMOUNT.max()
    by_x3 = attrs.evolve(rate, statistics=of_x3, criterion=criteria.spread_gain)
    assert fit(objective=rate, statistics=of_x3) == fit(objective=by_x3) != fit(objective=rate)


def test_leaf_gives_the_labels_of_an_objective_of_classes():
    recipe = ftree.cart(objective=objectives.probabilities(), leaf=lambda rows: "low", max_depth=2)
    tree = ftree.from_json(ftree.to_json(ftree.fit(X, Y, recipe)))
    assert set(ftree.predict(tree, X)) == {"low"}
    assert prune.to_size(2)(tree).n_leaves == 2
