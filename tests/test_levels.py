"""Tests reject a true null, and intervals cover, about as often as they say.

Each claim is tried unweighted, under uneven weights on two scales, and with groups. The bounds are
about three standard errors of a simulation either side of the level.
"""

import numpy as np
import pytest

import ftree
from ftree import objectives, prune, split

ROWS, SAMPLES = 400, 300
DESIGNS = "plain", "light weights", "heavy weights", "informative weights", "groups"


def draw(design, rng):
    """Return columns, noise that does not depend on them in the population, and fit's options."""
    who = np.arange(ROWS) // (8 if design == "groups" else 1)
    units = who[-1] + 1
    data = {
        "a": rng.random(units)[who],
        "b": rng.random(ROWS),
        "kind": rng.choice([*"pqrs"], units)[who],
    }
    noise = (rng.normal(size=units)[who] + rng.normal(size=ROWS)) / np.sqrt(2)
    if design == "informative weights":  # high noise at high a is sampled a third as often
        rare = (noise > 0) & (data["a"] > 0.5)
        kept = ~rare | (rng.random(ROWS) < 1 / 3)
        data = {name: cells[kept] for name, cells in data.items()}
        return data, noise[kept], {"weights": np.where(rare, 3, 1)[kept]}
    if design == "groups":
        return data, noise, {"groups": who}
    scale = {"plain": None, "light weights": 1e-3, "heavy weights": 1e3}[design]
    return data, noise, {"weights": scale and scale * rng.lognormal(size=ROWS)}


def rates(data, noise, rng):
    """Equal rates, with exposures that go with a column."""
    data["years"] = np.where(data["a"] > 0.7, 0.2, 1)
    return rng.poisson(data["years"] * (1 + 0.5 * np.tanh(noise)))


def stump(*stages):
    search = ftree.cart(max_depth=1).split
    return ftree.Recipe(split.pipeline(split.max_depth(1), *stages, search), "best_side")


def two_alike(data, noise, rng):
    return np.column_stack([noise, noise + 0.3 * rng.normal(size=len(noise))])


NULLS = {
    "numbers": (lambda data, noise, rng: noise, ftree.ctree(0.1, max_depth=1)),
    "classes": (
        lambda data, noise, rng: np.array([*"lmh"])[np.digitize(noise, [-0.5, 1])],
        ftree.ctree(0.1, max_depth=1, class_weights={"h": 5}),
    ),
    "two targets": (two_alike, ftree.ctree(0.1, max_depth=1)),
    "rates": (rates, ftree.ctree(0.1, max_depth=1, objective=objectives.poisson("years"))),
    "most_significant": (lambda data, noise, rng: noise, stump(split.most_significant(0.1))),
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("target", "recipe"), NULLS.values(), ids=NULLS)
def test_a_true_null_is_rejected_about_one_time_in_ten(target, recipe, design):
    rng, splits = np.random.default_rng(0), 0
    for _ in range(SAMPLES):
        data, noise, options = draw(design, rng)
        y = target(data, noise, rng)
        splits += ftree.fit(data, y, recipe, **options).n_leaves > 1
    # With both kinds of weight, ten rows hold most of the variance, and the level is about 0.15.
    few_rows_decide = recipe.class_weights and design == "informative weights"
    assert 0.04 <= splits / SAMPLES <= (0.2 if few_rows_decide else 0.15)


@pytest.mark.parametrize("design", DESIGNS)
def test_max_p_value_holds_its_level_for_a_split_that_nothing_chose(design):
    halves = lambda c: c.where(c.feature == "a").with_threshold(0.5)  # noqa: E731
    stages = split.pipeline(split.max_depth(1), halves, split.max_p_value(0.1, adjust=False))
    rng, splits = np.random.default_rng(0), 0
    for _ in range(SAMPLES):
        data, noise, options = draw(design, rng)
        splits += ftree.fit(data, noise, ftree.Recipe(stages), **options).n_leaves > 1
    assert 0.05 <= splits / SAMPLES <= 0.15


@pytest.mark.parametrize("design", DESIGNS)
def test_a_real_difference_is_still_found(design):
    data, noise, options = draw(design, np.random.default_rng(0))
    tree = ftree.fit(data, noise + 2 * (data["a"] > 0.5), ftree.ctree(), **options)
    assert (tree.root.feature, round(tree.root.threshold, 1)) == ("a", 0.5)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_interval_of_an_effect_covers_nine_times_in_ten(design):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(SAMPLES):
        data, noise, options = draw(design, rng)
        treated = np.isin(data.pop("kind"), ["p", "q"])  # whole groups, if there are any
        recipe = ftree.cart(objective=ftree.objectives.effect("t"), max_depth=0)
        tree = ftree.fit(data | {"t": treated}, noise + treated, recipe, **options)
        ((low, high),) = ftree.predict_interval(tree, {"a": [0]}, 0.9)
        covered += low <= 1 <= high
    assert 0.85 <= covered / SAMPLES <= 0.96


@pytest.mark.parametrize("design", DESIGNS)
def test_the_standard_error_of_a_validated_loss_is_its_spread_over_samples(design):
    rng, recipe, losses, errors = np.random.default_rng(0), ftree.cart(max_depth=0), [], []
    for _ in range(SAMPLES // 2):
        data, noise, options = draw(design, rng)
        tree = ftree.fit(data, noise, recipe, **options)
        training = ftree.training(data, noise, recipe, **options)
        (root,) = prune.cross_validated(5).table(tree, training)
        losses.append(root.error / tree.root.summary.weight)
        errors.append(root.standard_error / tree.root.summary.weight)
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(np.std(losses), rel=0.25)
