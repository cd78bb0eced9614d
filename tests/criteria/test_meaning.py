"""What a criterion or a stage means does not depend on how it is wrapped."""

import functools
import pickle

import attrs
import cloudpickle
import numpy as np
import pytest

import ftree
from ftree import criteria, lab, split

SKEWED = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "y": [2.5, 2, 2, 70, 40, 41, 40, 800]}
CLASSES = {"x": [1, 2, 3, 4, 5, 6], "y": list("aabbcc")}


@criteria.declare(task="regression", leaf=lambda rows: rows.y.max())
def with_highest(sums):
    return criteria.variance_gain(sums)


def fit(recipe, data=SKEWED):
    return ftree.fit(data, "y", recipe)


def stump(stage):
    return split.pipeline(split.max_depth(1), stage, split.best())


BRINGING = [criteria.absolute_error, criteria.poisson_gain, with_highest]


@pytest.mark.parametrize("criterion", BRINGING)
def test_a_wrapped_stage_is_refused_and_the_remedy_gives_the_same_tree(criterion):
    stage = split.thresholds(criterion)
    wrapped = stump(lambda c: stage(c))
    with pytest.raises(ValueError, match=r"attrs.evolve\(ftree.cart\("):
        fit(ftree.Recipe(wrapped, "best_side"))
    expected = fit(ftree.Recipe(stump(stage), "best_side"))
    assert expected.objective != fit(ftree.cart()).objective
    assert fit(attrs.evolve(ftree.cart(criterion), split=wrapped)) == expected


def test_a_wrapped_stage_needs_nothing_if_the_objective_is_given_or_usual():
    stage, usual = split.thresholds(criteria.absolute_error), split.thresholds(criteria.gini_gain)
    band = ftree.objectives.quantiles([0.5])
    assert fit(ftree.Recipe(stump(lambda c: stage(c)), objective=band)) == fit(
        ftree.Recipe(stump(stage), objective=band)
    )
    wrapped, bare = ftree.Recipe(stump(lambda c: usual(c))), ftree.Recipe(stump(usual))
    assert fit(wrapped, CLASSES) == fit(bare, CLASSES)


def test_any_criterion_can_be_plotted_beside_a_trees_own():
    assert "absolute_error" in lab.why(SKEWED, "y", ftree.cart()).plot(criteria.absolute_error)


@pytest.mark.parametrize(
    ("criterion", "data", "remedy"),
    [
        (criteria.poisson_gain, SKEWED, r"functools.wraps\(poisson_gain\)"),
        (criteria.poisson_gain, CLASSES, "task='regression'"),
        (with_highest, SKEWED, r"functools.wraps\(with_highest\)"),
        (criteria.absolute_error, SKEWED, "criteria.by_rows"),
        (criteria.gini_gain, SKEWED, "task='classification'"),
        (criteria.gain_ratio, SKEWED, "task='classification'"),
        (criteria.variance_gain, CLASSES, "task='regression'"),
        (criteria.spread_gain, SKEWED, r"functools.wraps\(spread_gain\)"),
    ],
)
def test_a_wrapper_that_would_change_the_meaning_is_refused(criterion, data, remedy):
    with pytest.raises((ValueError, TypeError), match=remedy):
        fit(ftree.cart(lambda sums: criterion(sums)), data)


@pytest.mark.parametrize(
    ("criterion", "data"),
    [
        (criteria.gain_ratio, CLASSES),
        (criteria.gini_gain, CLASSES),
        (criteria.variance_gain, SKEWED),
    ],
)
def test_a_wrapper_that_hides_nothing_gives_the_same_tree(criterion, data):
    assert fit(ftree.cart(lambda sums: criterion(sums)), data) == fit(ftree.cart(criterion), data)


@pytest.mark.parametrize("criterion", [criteria.poisson_gain, with_highest])
def test_wraps_keeps_the_meaning(criterion):
    wrapped = functools.wraps(criterion)(lambda sums: criterion(sums))
    assert fit(ftree.cart(wrapped, max_depth=1)) == fit(ftree.cart(criterion, max_depth=1))


@pytest.mark.parametrize(
    "criterion", [*BRINGING, criteria.by_task(criteria.gini_gain, criteria.poisson_gain)]
)
def test_a_partial_keeps_the_meaning(criterion):
    wrapped = functools.partial(criterion)
    assert fit(ftree.cart(wrapped, max_depth=1)) == fit(ftree.cart(criterion, max_depth=1))


def test_a_partial_with_arguments_is_scored_by_its_own_formula():
    in_nats = criteria.gain(functools.partial(criteria.entropy, base=np.e), concave=True)
    halves = {"x": [1, 2, 3, 4], "y": list("aabb")}  # a gain of 1 bit, or 0.69 nats
    assert fit(ftree.cart(in_nats, min_gain=0.8), halves).n_leaves == 1
    assert fit(ftree.cart(in_nats, min_gain=0.6), halves).n_leaves == 2


@pytest.mark.parametrize(
    "fields", [{"loss": "gini"}, {"leaf": 5}, {"task": "homework"}, {"statistics": [1]}]
)
def test_the_fields_of_a_callable_mean_nothing(fields):
    def own(counts):
        return criteria.gini_gain(counts)

    vars(own).update(fields)
    assert fit(ftree.cart(own), CLASSES) == fit(ftree.cart(), CLASSES)


def test_the_fields_of_a_stage_mean_nothing():
    def idle(c):
        return c

    idle.criterion = criteria.absolute_error
    recipe = ftree.Recipe(split.pipeline(idle, ftree.cart(max_depth=1).split), "best_side")
    assert fit(recipe) == fit(ftree.cart(max_depth=1))


def test_declare_leaves_its_argument_as_it_was():
    for_numbers = criteria.declare(task="regression")(criteria.gain_ratio)
    assert ftree.cart(for_numbers).task == "regression"
    assert ftree.cart(criteria.gain_ratio).task == "classification"
    assert for_numbers([[2, 0], [1, 2]]) == criteria.gain_ratio([[2, 0], [1, 2]])


def test_declare_refuses_what_is_no_function_of_sums():
    with pytest.raises(TypeError, match="give by_rows its own keywords"):
        criteria.declare(additive=True)(criteria.absolute_error)


def test_declared_criteria_pickle():
    assert pickle.loads(pickle.dumps(with_highest)) is with_highest
    again = criteria.declare(additive=False)(criteria.poisson_gain)
    assert fit(ftree.cart(pickle.loads(pickle.dumps(again)))) == fit(ftree.cart(again))
    local = criteria.declare(leaf=lambda rows: 7)(lambda sums: criteria.variance_gain(sums))
    assert fit(ftree.cart(pickle.loads(cloudpickle.dumps(local)))).root.summary.value == 7
