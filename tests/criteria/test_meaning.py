"""What a criterion or a stage means does not depend on how it is wrapped."""

import functools
import pickle
import re

import attrs
import cloudpickle
import numpy as np
import pytest

import ftree
from ftree import criteria, lab, prune, split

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


def mixed_table(task):
    rng = np.random.default_rng(0)
    a, kind = rng.random(120), rng.choice([*"pqrs"], 120)
    amount = 3 * (a > 0.5) + 2 * (kind == "p") + rng.exponential(size=120)
    y = amount if task == "regression" else np.where(amount > 3, "high", "low")
    return {"a": a, "b": np.where(rng.random(120) < 0.1, np.nan, amount), "kind": kind, "y": y}


MAKERS = {"Criterion", "Impurity", "by_rows", "by_task", "declare", "gain", "xlogx"}
IMPURITIES = {
    **{name: getattr(criteria, name) for name in ("dkm", "entropy", "gini", "misclassification")},
    "ordinal_gini": criteria.ordinal_gini,
    "renyi": criteria.renyi(2),
    "tsallis": criteria.tsallis(1.5),
}


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    "preset", [ftree.cart, ftree.id3, functools.partial(ftree.cart, min_impurity=0.3)]
)
@pytest.mark.parametrize("name", sorted(set(criteria.__all__) - MAKERS))
def test_any_wrapped_criterion_gives_the_same_tree_or_names_a_remedy(name, preset, task):
    criterion = criteria.gain(IMPURITIES[name]) if name in IMPURITIES else getattr(criteria, name)

    def outcome(used):
        try:
            return ftree.fit(mixed_table(task), "y", preset(used, max_depth=3), task=task)
        except (TypeError, ValueError) as error:
            return str(error)

    wrapped = outcome(lambda *given: criterion(*given))
    if wrapped != outcome(criterion):
        assert isinstance(wrapped, str)
        assert re.search(r"functools\.wraps|criteria\.by_rows|task=", wrapped)


PRUNERS = {
    "collapse": prune.collapse(),
    "cost_complexity": prune.cost_complexity(0.05),
    "cross_validated": prune.cross_validated(3),
    "error_based": prune.error_based(),
    "honest": prune.honest(),
    "merge_leaves": prune.merge_leaves(0.2),
    "pipeline": prune.pipeline(prune.cross_validated(3), prune.shrink(5)),
    "reduced_error": prune.reduced_error(),
    "shrink": prune.shrink(5),
    "to_size": prune.to_size(3),
}


@pytest.mark.parametrize(
    "name", [name for name in prune.__all__ if name.islower() and not name.endswith("_path")]
)
def test_any_wrapped_pruner_gives_the_same_tree(name):
    pruner, data = PRUNERS[name], mixed_table("classification")
    wrapped = ftree.cart(prune=lambda tree, training: pruner(tree, training))
    assert fit(wrapped, data) == fit(ftree.cart(prune=pruner), data)
