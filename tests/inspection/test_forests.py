import numpy as np
import pytest
from sklearn import metrics

import ftree
from ftree import criteria, lab, prune
from ftree.fitting import table_for
from ftree.inspection.evaluation import score_out_of_bag
from tests.forest_samples import KINDS, LATER, TRAINING, data_of, fitted, recipe_of

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")


def test_class_scores_are_those_of_the_forests_predictions():
    forest, (data, target) = fitted("costs"), data_of("costs", LATER)
    scores, truth = ftree.evaluate(forest, data), data[target]
    shares = ftree.predict_proba(forest, data)
    assert scores.accuracy == pytest.approx(np.mean(ftree.predict(forest, data) == truth))
    assert scores.log_loss == pytest.approx(metrics.log_loss(truth, shares))
    assert "forest  a constant" in str(scores)


@pytest.mark.parametrize("kind", ["means", "medians", "lines"])
def test_errors_are_those_of_the_forests_predictions(kind):
    forest, (data, target) = fitted(kind), data_of(kind, LATER)
    expected = metrics.r2_score(data[target], ftree.predict(forest, data))
    assert ftree.evaluate(forest, data).r2 == pytest.approx(expected)


def test_ones_own_loss_needs_the_recipe_and_may_meet_new_levels():
    forest, (data, target) = fitted("own"), data_of("own", LATER)
    expected = np.abs(ftree.predict(forest, data) - data[target]).mean()
    for recipe in recipe_of("own"), recipe_of("own").recipe:
        assert ftree.evaluate(forest, data, recipe=recipe).loss == pytest.approx(expected)
    with pytest.raises(ValueError, match="pass the recipe"):
        ftree.evaluate(forest, data)


def test_effects_are_judged_row_by_row_against_the_whole_tables():
    stump = ftree.cart(objective=ftree.objectives.effect("flag"), max_depth=1)
    forest = ftree.Forest([ftree.fit(*data_of("effects"), stump)])
    data, target = data_of("effects", LATER)
    means, shares = (forest.objective.constants[name] for name in ("means", "shares"))
    arm, excess = np.array(data["flag"]), ftree.predict(forest, data) - (means[1] - means[0])
    seen = (2 * arm - 1) * (data[target] - means[arm]) / shares[arm]
    assert ftree.evaluate(forest, data).loss == pytest.approx(np.mean(excess * (excess - 2 * seen)))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "effects"])
def test_copies_of_a_tree_score_as_it_does(kind):
    tree, (data, _) = fitted(kind).trees[0], data_of(kind, LATER)
    one, two = (
        ftree.evaluate(model, data, recipe=recipe_of(kind))
        for model in (tree, ftree.Forest([tree, tree]))
    )
    assert str(two).replace("forest", "tree").split() == str(one).split()


def test_out_of_bag_scores_leave_out_rows_of_no_weight_and_those_that_every_tree_saw():
    (data, target), recipe = data_of("means"), recipe_of("means")
    weights = np.arange(120) % 3
    forest = recipe.fit(table := table_for([recipe], data, target, weights=weights))
    errors = np.abs(ftree.out_of_bag(forest, data) - data[target])
    known = ~np.isnan(errors)
    expected = np.average(errors[known], weights=weights[known])
    assert score_out_of_bag(forest, table, recipe).mae == pytest.approx(expected)


@pytest.mark.parametrize("impurity", [None, criteria.entropy])
def test_importances_are_the_mean_over_the_trees_that_split(impurity):
    trees = fitted("classes").trees
    each = [list(ftree.importances(tree, impurity).values()) for tree in trees]
    got = ftree.importances(ftree.Forest([*trees, ftree.collapse_at(trees[0], ())]), impurity)
    assert list(got) == ["x", "z", "town", "day"]
    assert list(got.values()) == pytest.approx(np.mean(each, axis=0))


def test_a_forest_of_leaves_has_no_importances():
    forest = ftree.fit(*data_of("classes"), ftree.forest(ftree.cart(max_depth=0), 2))
    assert set(ftree.importances(forest).values()) == {0}


DATA, TARGET = data_of("classes")
FOR_ONE_TREE = {
    **{name: getattr(ftree, name) for name in ("to_sql", "to_text", "to_svg", "to_dot", "rules")},
    "to_dict": ftree.to_dict,
    "explain": lambda f: ftree.explain(f, [0, 0, "Oslo", TRAINING["day"][0]]),
    "diff": lambda f: ftree.diff(f.trees[0], f),
    "collapse_at": lambda f: ftree.collapse_at(f, ()),
    "replace_at": lambda f: ftree.replace_at(f.trees[0], (), f),
    "refit": lambda f: ftree.refit(f, DATA),
    "regrow": lambda f: ftree.regrow(f, (), DATA),
    "error_based": prune.error_based(),
    "held out": prune.reduced_error(DATA),
    "reduced_error": lambda f: prune.reduced_error()(f, ftree.training(DATA, TARGET, ftree.cart())),
    "honest": lambda f: prune.honest()(f, ftree.training(DATA, TARGET, ftree.cart())),
}


@pytest.mark.parametrize("name", FOR_ONE_TREE)
def test_what_takes_one_tree_refuses_a_forest_with_the_remedy(name):
    with pytest.raises(TypeError, match=r"Forest.*forest\.trees\[0\]"):
        FOR_ONE_TREE[name](fitted("classes"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: ftree.predict_interval(fitted("rates"), DATA), "a forest that pools effects"),
        (lambda f: ftree.regrow(f.trees[0], (), DATA, recipe=ftree.forest()), "be a forest, got"),
        (lambda f: lab.stability(DATA, TARGET, ftree.forest()), "be a forest, got"),
        (lambda f: lab.why(DATA, TARGET, ftree.forest()), r"got forest\(\); pass ftree.cart"),
        (lambda f: lab.why(f, TARGET, ftree.cart()), "not a tree or a forest"),
        (lambda f: ftree.out_of_bag(f.trees[0], DATA), "got a Tree; fit with ftree.forest"),
    ],
)
def test_other_refusals_name_their_remedy(call, message):
    with pytest.raises(TypeError, match=message):
        call(fitted("classes"))


def test_a_member_is_refitted_by_its_forests_recipe():
    tree, (data, _), recipe = fitted("own").trees[0], data_of("own"), recipe_of("own")
    assert ftree.refit(tree, data, recipe=recipe) == ftree.refit(tree, data, recipe=recipe.recipe)
