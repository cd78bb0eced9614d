"""Forests that estimate once, from a row's neighbours."""

import pickle

import attrs
import numpy as np
import pytest

import ftree
from ftree import objectives, prune

BAND = objectives.quantiles([0.05, 0.95])
AIMS = {
    "quantiles": BAND,
    "survival": objectives.survival("flag"),
    "rates": objectives.poisson("years"),
    "effects": objectives.effect("flag"),
}
each_aim = pytest.mark.parametrize("objective", AIMS.values(), ids=AIMS)
both_ways = pytest.mark.parametrize(
    "forest_of",
    [
        lambda objective: ftree.forest(objective=objective, trees=40),
        lambda objective: ftree.forest(ftree.cart(objective=objective, min_leaf=5), 16),
    ],
    ids=["objective", "recipe"],
)


def features(rng, rows):
    return {name: rng.uniform(size=rows) for name in "abc"}


def table(objective, rows=200, seed=0):
    rng = np.random.default_rng(seed)
    data = features(rng, rows) | {"town": rng.choice(["Lyon", "Oslo", None], rows)}
    side = {"flag": rng.integers(2, size=rows), "years": rng.uniform(1, 2, rows)}
    data |= {name: side[name] for name in objective.reads}
    return data | {"y": rng.poisson(1 + 9 * data["a"] * (1 + side["flag"])) + 1.0}


def part(data, rows):
    return {name: cells[rows] for name, cells in data.items()}


@pytest.mark.parametrize(
    "recipe",
    [ftree.forest(objective=BAND), ftree.forest(ftree.cart(objective=BAND), 12)],
    ids=["objective", "recipe"],
)
def test_a_band_covers_new_rows_where_they_vary_little_and_where_they_vary_much(recipe):
    rng = np.random.default_rng(0)
    data = features(rng, 5000)
    data["y"] = 3 * data["a"] + rng.normal(size=5000) * np.where(data["b"] > 0.5, 3, 1)
    forest = ftree.fit(part(data, slice(800)), "y", recipe)
    new = part(data, slice(800, None))
    low, high = ftree.predict(forest, new).T
    inside, is_wide = (low <= new["y"]) & (new["y"] <= high), new["b"] > 0.5
    assert inside.mean() == pytest.approx(0.9, abs=0.03)
    assert min(inside[is_wide].mean(), inside[~is_wide].mean()) > 0.82
    assert (high - low)[is_wide].mean() > 1.6 * (high - low)[~is_wide].mean()


def test_a_band_of_a_target_that_is_mostly_0_is_not_thrown_by_the_ties():
    rng = np.random.default_rng(0)
    data = features(rng, 1000)
    y = rng.exponential(size=1000) * (rng.random(1000) < 0.3)
    forest = ftree.fit(data, y, ftree.forest(objective=objectives.quantiles([0.5, 0.9])))
    middle, high = ftree.predict(forest, features(rng, 500)).mean(0)
    assert (middle, high) == (pytest.approx(0, abs=0.01), pytest.approx(np.log(3), abs=0.2))


@both_ways
def test_a_forest_of_rare_events_expects_as_many_as_there_are(forest_of):
    rng = np.random.default_rng(0)
    data = features(rng, 1500) | {"years": rng.uniform(0.2, 2, 1500)}
    events = rng.poisson(0.6 * data["a"] * data["years"])
    forest = ftree.fit(data, events, forest_of(AIMS["rates"]))
    rates = ftree.predict(forest, new := features(rng, 4000))
    assert rates.mean() == pytest.approx(events.sum() / data["years"].sum(), rel=0.05)
    assert rates.min() > 0
    assert np.corrcoef(rates, new["a"])[0, 1] > 0.75


def test_the_curve_of_one_neighbourhood_is_kaplan_and_meier_s():
    data = table(AIMS["survival"], 1000) | {
        name: np.zeros(1000) for name in ("a", "b", "c", "town")
    }
    forest = ftree.fit(data, "y", ftree.forest(objective=AIMS["survival"], trees=2, rows=1.0))
    root = ftree.fit(data, "y", ftree.cart(objective=AIMS["survival"]))
    one, times = part(data, [0]), np.arange(0, 20, 0.5)
    curves = (ftree.predict_survival(model, one, times) for model in (forest, root))
    np.testing.assert_allclose(*curves, atol=0.001)
    assert ftree.predict(forest, one) == pytest.approx(ftree.predict(root, one), rel=0.002)


def test_a_group_that_was_followed_for_less_long_does_not_seem_to_last_longer():
    rng = np.random.default_rng(0)
    data = features(rng, 1500)
    is_sick = data["a"] > 0.5
    lasted, followed = rng.exponential(np.where(is_sick, 25, 75)), np.where(is_sick, 12, 120)
    data["flag"] = lasted < followed
    forest = ftree.fit(data, np.minimum(lasted, followed), ftree.forest(objective=AIMS["survival"]))
    new = features(rng, 200)
    means = [ftree.predict(forest, new | {"a": np.full(200, a)}).mean() for a in (0.25, 0.75)]
    assert means == pytest.approx([75 * (1 - np.exp(-1.6)), 25], rel=0.25)


def observed(rng, rows):
    """The sick are treated, so that a treatment which helps by 1 seems to harm."""
    data = features(rng, rows)
    data["flag"] = rng.random(rows) < 0.1 + 0.8 * data["a"]
    return data | {"y": data["flag"] - 6 * data["a"] + rng.normal(size=rows)}


@both_ways
def test_an_effect_is_not_confounded_by_who_is_treated(forest_of):
    data = observed(np.random.default_rng(0), 1500)
    forest = ftree.fit(data, "y", forest_of(AIMS["effects"]))
    assert ftree.predict(forest, data).mean() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("design", ["plain", "weights", "groups", "counts"])
def test_the_intervals_of_effects_hold_their_level(design):
    covered, widths = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        data = features(rng, 600) | {"flag": rng.integers(2, size=600)}
        data["y"] = data["b"] + data["flag"] * 2 * data["a"] + rng.normal(size=600)
        rows = {}
        if design == "weights":
            rows = {"weights": rng.lognormal(size=600)}
        elif design == "groups":  # four entries of each subject say no more than one
            rows = {"groups": np.arange(600).repeat(4)}
            data = part(data, rows["groups"])
        elif design == "counts":
            data = {name: (cells * 2).round() / 2 for name, cells in data.items()}
            data["y"] = (data["flag"] * 2 * data["a"] + rng.normal(size=600)).round()
            cells, counts = np.unique(np.column_stack([*data.values()]), axis=0, return_counts=True)
            data, rows = dict(zip(data, cells.T, strict=True)), {"counts": counts}
        forest = ftree.fit(data, "y", ftree.forest(objective=AIMS["effects"]), **rows)
        low, high = ftree.predict_interval(forest, data).T
        covered.append(np.mean((low <= 2 * data["a"]) & (2 * data["a"] <= high)))
        widths.append(np.mean(high - low))
    assert np.mean(covered) > 0.88
    assert np.mean(widths) < 2  # which is the whole range of the effects


@each_aim
def test_it_is_the_same_in_any_order_with_scaled_weights_and_with_counts_for_copies(objective):
    data, recipe = table(objective), ftree.forest(objective=objective, trees=12)
    rng = np.random.default_rng(1)
    weights, counts, order = rng.uniform(1, 3, 200), np.arange(200) % 3, rng.permutation(200)

    def predictions(rows, **options):
        return ftree.predict(ftree.fit(part(data, rows), "y", recipe, **options), data)

    usual = predictions(slice(None), weights=weights)
    np.testing.assert_allclose(predictions(order, weights=weights[order] * 1024), usual, atol=1e-9)
    counted = predictions(slice(None), counts=counts)
    copied = predictions(np.arange(200).repeat(counts))
    np.testing.assert_allclose(counted, copied, atol=1e-9)


@each_aim
@both_ways
def test_it_is_a_value_that_predicts_the_same_once_saved(forest_of, objective):
    data = table(objective, 120)
    data["y"][:5] = np.nan
    with pytest.warns(UserWarning, match="5"):
        forest = ftree.fit(data, "y", forest_of(objective))
    for again in ftree.from_json(ftree.to_json(forest)), pickle.loads(pickle.dumps(forest)):
        assert (again, hash(again)) == (forest, hash(forest))
        np.testing.assert_array_equal(ftree.predict(again, data), ftree.predict(forest, data))
        np.testing.assert_array_equal(ftree.out_of_bag(again, data), ftree.out_of_bag(forest, data))
    assert (forest.schema.targets, forest.objective.name) == (("y",), objective.record.name)
    assert len(ftree.predict(forest, part(data, slice(0)))) == 0


@each_aim
def test_it_is_scored_and_ranks_its_columns(objective):
    data = table(objective, 400)
    recipe = ftree.forest(objective=objective, trees=30)
    forest = ftree.fit(data, "y", recipe)
    honest = ftree.evaluate(forest, data, recipe=recipe, out_of_bag=True)
    assert honest.loss > ftree.evaluate(forest, data).loss
    for ranks in ftree.importances(forest), ftree.importances(forest, data=data):
        assert max(ranks, key=ranks.get) == "a"


@each_aim
@pytest.mark.parametrize("settings", [{}, {"trees": 1}, {"rows": 1.0}, {"rows": 1}])
def test_a_tiny_table_gets_finite_answers(objective, settings):
    data = table(objective, 9, seed=1)
    forest = ftree.fit(data, "y", ftree.forest(objective=objective, **settings))
    assert np.isfinite(ftree.predict(forest, data)).all()


def test_trees_whose_estimates_are_shrunk_are_averaged():
    data = table(AIMS["rates"])
    member = ftree.cart(objective=AIMS["rates"], min_leaf=20, prune=prune.shrink(5))
    forest = ftree.fit(data, "y", ftree.forest(member, 3))
    mean = np.mean([ftree.predict(tree, data) for tree in forest.trees], 0)
    np.testing.assert_allclose(ftree.predict(forest, data), mean)


def test_an_objective_of_your_own_is_averaged_with_leaves_that_suit_it():
    own = ftree.Objective(
        lambda rows: np.average(rows.y, weights=rows.weight),
        lambda mean, rows: (rows.y - mean) ** 2,
    )
    rng = np.random.default_rng(0)
    data = features(rng, 250)
    recipe = ftree.forest(objective=own, trees=15)
    noisy, exact = (ftree.fit(data, data["a"] + rng.normal(0, sd, 250), recipe) for sd in (2, 0.01))
    assert (noisy.pool, exact.pool) == (None, None)
    assert 5 * noisy.n_leaves < exact.n_leaves


def test_what_can_only_average_refuses_it_by_name():
    data = table(BAND)
    forest = ftree.fit(data, "y", ftree.forest(ftree.cart(objective=BAND, min_leaf=20), 3))
    for use in ftree.shap_base, lambda model: ftree.shap_values(model, data):
        with pytest.raises(ValueError, match=r"pools its rows.*ftree.Forest\(forest.trees\)"):
            use(forest)
        use(ftree.Forest(forest.trees))
    with pytest.raises(ValueError, match="a pool goes with the trees"):
        attrs.evolve(forest, bagging=None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recipe": ftree.c45(), "objective": BAND}, "a recipe or an objective, not both"),
        ({"rows": 0}, "forest: rows"),
        ({"rows": 1.5}, "forest: rows"),
        ({"rows": 201}, "at most the table's 200"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        ftree.fit(table(BAND), "y", ftree.forest(**settings), task="regression")


def test_a_band_covers_new_rows_although_each_training_row_has_copies():
    rng, recipe, covered = np.random.default_rng(0), ftree.forest(objective=BAND, trees=40), []
    for _ in range(6):
        data = features(rng, 1400)
        data["y"] = 4 * data["a"] + rng.normal(size=1400)
        forest = ftree.fit(part(data, slice(400)), "y", recipe, counts=rng.integers(1, 6, 400))
        low, high = ftree.evaluate(forest, part(data, slice(400, None))).coverage
        covered.append(high - low)
    assert np.mean(covered) == pytest.approx(0.9, abs=0.025)


@pytest.mark.filterwarnings("error")
def test_copies_of_a_row_do_not_give_away_its_treatment_or_its_effect():
    rng = np.random.default_rng(0)
    data = features(rng, 400)
    data["flag"] = rng.random(400) < 0.2 + 0.6 * data["a"]
    data["y"] = data["flag"] - 3 * data["a"] + rng.normal(size=400)
    copied = part(data, np.arange(400).repeat(3))
    forest = ftree.fit(copied, "y", ftree.forest(objective=AIMS["effects"], trees=40))
    assert np.abs(ftree.predict(forest, data) - 1).mean() < 0.3


def test_rows_of_a_coarse_table_that_agree_by_chance_are_still_judged_by_each_other():
    rng = np.random.default_rng(0)
    site, rate = rng.integers(40, size=2000), rng.choice([0.2, 3], 40)
    recipe = ftree.forest(objective=objectives.poisson(), trees=20)
    forest = ftree.fit({"site": site}, rng.poisson(rate[site]), recipe)
    assert np.abs(ftree.predict(forest, {"site": np.arange(40)}) - rate).mean() < 0.2


def test_shrunk_trees_are_averaged_and_so_keep_the_rows_that_a_band_needs():
    recipe = ftree.forest(ftree.cart(objective=BAND, prune=prune.shrink(5)), 3, columns=None)
    forest = ftree.fit(table(BAND, 500), "y", recipe)
    low, high = ftree.evaluate(forest, table(BAND, 1000, seed=1)).coverage
    assert forest.pool is None
    assert high - low > 0.8


@each_aim
def test_a_forest_of_default_trees_serves_each_objective(objective):
    data = table(objective)
    forest = ftree.fit(data, "y", ftree.forest(ftree.default(objective=objective), 2))
    each = [ftree.predict(tree, data) for tree in forest.trees]
    assert ftree.predict(forest, data) == pytest.approx(np.mean(each, 0))


@pytest.mark.parametrize("name", ["events", "exposure"])
def test_a_file_whose_pool_has_negative_amounts_is_refused(name):
    forest = ftree.fit(table(AIMS["rates"]), "y", ftree.forest(objective=AIMS["rates"], trees=2))
    outcomes = {**forest.pool.outcomes, name: -forest.pool.outcomes[name]}
    damaged = attrs.evolve(forest, pool=attrs.evolve(forest.pool, outcomes=outcomes))
    with pytest.raises(ValueError, match=f"'{name}' must be at least 0"):
        ftree.from_json(ftree.to_json(damaged))


def test_thinning_many_targets_moves_a_band_little_and_keeps_a_common_value(monkeypatch):
    rng = np.random.default_rng(0)
    data = features(rng, 1000)
    y = rng.normal(3 * data["a"]) * (rng.random(1000) < 0.7)
    forest = ftree.fit(data, y, ftree.forest(objective=objectives.quantiles([0.2, 0.9]), trees=20))
    exact = ftree.predict(forest, data)
    monkeypatch.setattr("ftree.families.quantile._MOST_STEPS", 200)
    thinned = ftree.predict(forest, data)
    assert 0 < np.abs(thinned - exact).mean() < 0.03
    assert (exact == 0).sum() > 500
    assert (thinned[exact == 0] == 0).all()
