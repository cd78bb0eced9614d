"""Causal trees and their objective, in seeded simulations."""

import attrs
import numpy as np
import pytest
from scipy import stats

import ftree
from ftree import lab, objectives


def trial(size, seed, effect=lambda x: 2.0 * (x > 0), chance=lambda x: np.full(len(x), 0.5)):
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, size))
    treated = rng.random(size) < chance(x)
    return {"x": x, "z": z, "w": treated, "y": x + z + effect(x) * treated + noise}


def covered(recipe, effect, make, samples=100):
    """Yield for each leaf of many trees whether its interval holds the mean effect in it."""
    everyone = trial(20_000, seed=999)
    for seed in range(samples):
        tree = ftree.fit(make(seed), "y", recipe)
        leaf, intervals = ftree.apply(tree, everyone), ftree.predict_interval(tree, everyone)
        for number in np.unique(leaf):
            low, high = intervals[leaf == number][0]
            yield low <= effect(everyone["x"][leaf == number]).mean() <= high


def test_honest_intervals_cover_as_often_as_they_claim_and_others_do_not():
    greedy = ftree.cart(objective=objectives.effect("w"), max_depth=2, min_leaf=40)
    honest = attrs.evolve(greedy, prune=ftree.prune.honest())
    rates = [
        np.mean(list(covered(recipe, np.tanh, lambda seed: trial(800, seed, np.tanh))))
        for recipe in (honest, greedy)
    ]
    assert 0.925 < rates[0] < 0.975
    assert rates[1] < 0.85


@pytest.mark.parametrize("propensity", ["p", None])
def test_a_propensity_given_or_estimated_removes_the_bias_of_who_was_treated(propensity):
    def chance(x):
        return 0.5 + 0.3 * np.tanh(x)

    def observed(seed):
        data = trial(800, seed, np.tanh, chance)
        return data | {"p": chance(data["x"])} if propensity else data

    adjusted = ftree.causal_tree("w", propensity, max_depth=1, prune=None)
    assert np.mean(list(covered(adjusted, np.tanh, observed, 20))) >= 0.85
    if not propensity:
        plain = ftree.cart(objective=objectives.effect("w"), max_depth=0)
        assert np.mean(list(covered(plain, np.tanh, observed, 20))) < 0.2


def test_an_effect_that_does_not_vary_mostly_gives_a_root():
    trees = [ftree.fit(trial(1000, s, lambda x: 5), "y", ftree.causal_tree("w")) for s in range(10)]
    assert sum(tree.n_leaves == 1 for tree in trees) >= 8


def test_it_splits_where_the_effect_varies_and_not_where_the_outcome_does():
    tree = ftree.fit(trial(3000, 0), "y", ftree.causal_tree("w"))
    assert (tree.root.feature, round(tree.root.threshold)) == ("x", 0)
    np.testing.assert_allclose(ftree.predict(tree, {"x": [-1, 1], "z": [0, 0]}), [0, 2], atol=0.4)


def test_adding_a_constant_to_the_outcome_changes_nothing():
    data = trial(2000, 1)
    data["y"] = (data["y"] * 1024).round() / 1024  # so that the sum is exact
    one, other = (
        ftree.fit(data | {"y": data["y"] + c}, "y", ftree.causal_tree("w")) for c in (0, 1e6)
    )
    assert one.n_leaves > 1
    assert not ftree.diff(one, other)


def test_a_leaf_has_welchs_standard_error_and_students_interval():
    data = trial(30, 0)
    tree = ftree.fit(data, "y", ftree.cart(objective=objectives.effect("w"), max_depth=0))
    treated, controls = data["y"][data["w"]], data["y"][~data["w"]]
    error = np.hypot(stats.sem(treated), stats.sem(controls))
    freedom = min(len(treated), len(controls)) - 1
    expected = stats.t.interval(0.9, freedom, treated.mean() - controls.mean(), error)
    np.testing.assert_allclose(ftree.predict_interval(tree, data, 0.9)[0], expected, atol=1e-4)


def test_repeats_of_a_subject_do_not_narrow_the_interval():
    once, recipe = trial(200, 0), ftree.cart(objective=objectives.effect("w"), max_depth=0)
    repeated = {name: values.repeat(9) for name, values in once.items()}
    trees = (
        ftree.fit(once, "y", recipe),
        ftree.fit(repeated, "y", recipe, groups=np.arange(200).repeat(9)),
    )
    errors = [tree.root.summary.details["standard_error"] for tree in trees]
    assert errors[1] == pytest.approx(errors[0], rel=0.02)


def test_a_leaf_that_lacks_an_arm_answers_as_its_parent():
    tree = ftree.fit(trial(2000, 0), "y", ftree.causal_tree("w", max_depth=1))
    fresh = trial(400, 1)
    root = ftree.refit(tree, fresh | {"w": fresh["w"] & (fresh["x"] < -0.5)}).root
    assert root.right.summary.value == root.summary.value != root.left.summary.value
    assert root.right.summary.details == root.summary.details


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"w": np.ones(100)}, r"treatment 'w' has 100 treated rows and 0 controls; .*both arms"),
        (
            {"w": np.arange(100) % 3},
            r"treatment 'w' holds 0, 1, 2; name the level that means treated",
        ),
        ({"p": np.linspace(0, 0.5, 100)}, r"propensity 'p' must be a number in \(0, 1\).* got 0;"),
    ],
)
def test_bad_input_is_refused_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        ftree.fit(
            trial(100, 0) | {"p": np.full(100, 0.5)} | change, "y", ftree.causal_tree("w", "p")
        )


def test_intervals_cover_when_few_groups_are_treated_whole():
    recipe, covers = ftree.cart(objective=objectives.effect("w", adjusted=True), max_depth=0), []
    for seed in range(200):
        rng, school = np.random.default_rng(seed), np.arange(16).repeat(20)
        y = rng.normal(size=16)[school] + rng.normal(size=320)
        data = {"x": rng.random(320), "w": school % 2}
        low, high = ftree.predict_interval(ftree.fit(data, y, recipe, groups=school), data)[0]
        covers.append(low <= 0 <= high)
    assert np.mean(covers) > 0.92


def test_a_rare_treatment_gives_a_root_or_names_the_column():
    data = trial(100, 0) | {"w": np.arange(100) < 6}
    for seed in range(15):
        try:
            outcome = ftree.fit(data, "y", ftree.causal_tree("w", seed=seed)).n_leaves
        except ValueError as error:
            outcome = str(error)[:17]
        assert outcome in (1, "the treatment 'w'")


def test_why_explains_the_half_that_chose_the_splits():
    data, recipe = trial(2000, 0), ftree.causal_tree("w")
    assert lab.why(data, "y", recipe).reason == "split"
    assert lab.why(data, "y", recipe, (0,)).conditions[0].startswith("x <=")


def test_in_a_trial_the_known_chance_and_the_estimated_one_give_about_one_effect():
    data = trial(400, seed=0)
    given, estimated = (
        ftree.fit(data, "y", ftree.causal_tree("w", chance, max_depth=0)).root.summary.value
        for chance in (0.5, None)
    )
    assert given == pytest.approx(estimated, abs=0.05)


def test_both_halves_keep_the_chances_that_the_whole_table_gave():
    rng = np.random.default_rng(0)
    a = rng.uniform(size=400)
    with pytest.warns(UserWarning, match="hardly overlap") as warned:
        ftree.fit({"a": a, "t": a > 0.5}, rng.normal(size=400), ftree.causal_tree("t"))
    assert len(warned) == 1


def test_a_column_that_gives_the_arm_away_is_named_and_leaves_no_false_certainty():
    data = trial(600, 0, effect=lambda x: 1)
    data["ward"] = np.where(data["w"], "east", "west")
    with pytest.warns(UserWarning, match="hardly overlap: the features, chiefly 'ward', "):
        tree = ftree.fit(data, "y", ftree.causal_tree("w", max_depth=0))
    low, high = ftree.predict_interval(tree, data)[0]
    assert low < 0 < 2 < high
    known = ftree.fit(data, "y", ftree.causal_tree("w", 0.5, max_depth=0))
    assert known.root.summary.value == pytest.approx(1, abs=0.3)
