"""The default for objectives other than classes and means, and with costs and constraints."""

import warnings

import numpy as np
import pytest

import ftree
from ftree import objectives

EXPECTILE = ftree.Objective(
    estimate=lambda rows: np.average(rows.y, weights=rows.weight * (1 + (rows.y > rows.y.mean()))),
    loss=lambda value, rows: (1 + (rows.y > value)) * (rows.y - value) ** 2,
)
AIMS = {
    "quantiles": objectives.quantiles([0.05, 0.5, 0.95]),
    "survival": objectives.survival("status", seen="dead"),
    "rates": objectives.poisson("years"),
    "effects": objectives.effect("arm", treated="drug"),
    "lines": objectives.linear("c"),
    "own": EXPECTILE,
}
each_aim = pytest.mark.parametrize("aim", AIMS)


def sample(aim, rows, seed, strength=1):
    """Only whether `a` is above a half matters."""
    rng = np.random.default_rng(seed)
    data = {name: rng.uniform(size=rows) for name in "abc"}
    high, noise = strength * (data["a"] > 0.5), rng.normal(size=rows)
    if aim == "survival":
        lasted, followed = rng.exponential(1 + 3 * high), rng.uniform(1, 6, rows)
        status = np.where(lasted < followed, "dead", "alive")
        return data | {"status": status, "y": np.minimum(lasted, followed)}
    if aim == "rates":
        years = rng.uniform(0.5, 2, rows)
        return data | {"years": years, "y": rng.poisson(years * (0.5 + 1.5 * high))}
    if aim == "effects":
        treated = rng.random(rows) < 0.2 + 0.6 * data["b"]
        y = 2 * high * treated - 4 * data["b"] + noise
        return data | {"arm": np.where(treated, "drug", "placebo"), "y": y}
    return data | {"y": (5 * high * data["c"] if aim == "lines" else 2 * high) + noise}


def fit(data, aim, **options):
    return ftree.fit(data, "y", ftree.default(objective=AIMS[aim]), **options)


def part(data, rows):
    return {name: cells[rows] for name, cells in data.items()}


@each_aim
def test_it_finds_the_one_split_that_matters_and_little_else(aim):
    data, recipe = sample(aim, 600, 0), ftree.default(objective=AIMS[aim])
    tree = ftree.fit(data, "y", recipe)
    assert (tree.root.feature, tree.root.threshold) == ("a", pytest.approx(0.5, abs=0.05))
    assert tree.n_leaves <= 6
    assert tree.root.summary.weight == 600
    assert ftree.from_json(ftree.to_json(tree)) == tree
    leaf = ftree.fit(data, "y", ftree.default(max_depth=0, objective=AIMS[aim]))
    new = sample(aim, 1000, 1)
    ours, constant = (ftree.evaluate(own, new, recipe=recipe).loss for own in (tree, leaf))
    assert ours < constant
    ranks = ftree.importances(tree)
    assert max(ranks, key=ranks.get) == "a"


@pytest.mark.parametrize("aim", ["quantiles", "survival", "rates", "effects"])
def test_noise_nearly_always_gives_one_leaf(aim):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        sizes = [fit(sample(aim, 200, seed, strength=0), aim).n_leaves for seed in range(8)]
    assert len(said) == sizes.count(1) >= 7


def test_a_band_covers_new_rows():
    tree, new = fit(sample("quantiles", 1000, 0), "quantiles"), sample("quantiles", 5000, 1)
    low, _, high = ftree.evaluate(tree, new).coverage
    assert high - low == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("aim", ["survival", "rates"])
def test_a_leaf_s_events_and_curve_are_its_own_rows(aim):
    tree = fit(data := sample(aim, 500, 0), aim)
    for ours, theirs in zip(ftree.walk(tree), ftree.walk(ftree.refit(tree, data)), strict=True):
        facts = dict(theirs[1].summary.details.pairs())
        facts.pop("evidence", None)
        assert facts.items() <= dict(ours[1].summary.details.pairs()).items()


@pytest.mark.parametrize(("aim", "low", "rise"), [("rates", 0.5, 1.5), ("effects", 0, 2)])
def test_intervals_hold_each_leaf_s_true_mean(aim, low, rise):
    everyone, covered = sample(aim, 20_000, 99), []
    truth = low + rise * (everyone["a"] > 0.5)
    for seed in range(8):
        tree = fit(sample(aim, 600, seed), aim)
        leaf, bounds = ftree.apply(tree, everyone), ftree.predict_interval(tree, everyone)
        estimates = ftree.predict(tree, everyone)
        assert ((bounds[:, 0] <= estimates) & (estimates <= bounds[:, 1])).all()
        for rows in (leaf == number for number in range(tree.n_leaves)):
            covered.append(bounds[rows][0, 0] <= truth[rows].mean() <= bounds[rows][0, 1])
    assert len(covered) >= 16
    assert np.mean(covered) >= 0.85


@pytest.mark.parametrize("aim", ["quantiles", "survival", "rates"])
def test_neither_row_order_nor_counts_for_copies_change_it(aim):
    data, counts = sample(aim, 200, 0), np.arange(200) % 2 + 1
    rows = np.random.default_rng(0).permutation(np.arange(200).repeat(counts))
    counted, copied = fit(data, aim, counts=counts), fit(part(data, rows), aim)
    assert counted.n_leaves > 1
    np.testing.assert_allclose(ftree.predict(counted, data), ftree.predict(copied, data))


@each_aim
@pytest.mark.filterwarnings("ignore:nothing was found")
@pytest.mark.parametrize("rows", [12, 55])
def test_a_small_table_with_gaps_weights_and_groups_gives_a_tree(aim, rows):
    data = sample(aim, rows, 0, strength=3)
    data["b"][::3] = data["c"][::5] = np.nan
    tree = fit(data, aim, weights=np.linspace(1, 2, rows), groups=np.arange(rows) * 19 // 20)
    assert np.isfinite(ftree.predict(tree, data)).all()


@pytest.mark.filterwarnings("ignore:nothing was found")
def test_it_says_so_where_the_features_all_but_decide_the_treatment():
    data = sample("effects", 500, 0)
    data["arm"] = np.where(data["b"] > 0.5, "drug", "placebo")
    for recipe in (
        ftree.default(objective=AIMS["effects"]),
        ftree.causal_tree("arm", treated="drug"),
    ):
        with pytest.warns(UserWarning, match="hardly overlap.*'arm'"):
            ftree.fit(data, "y", recipe)


def loans(rows, seed=0):
    rng = np.random.default_rng(seed)
    data = {"debt": rng.uniform(size=rows), "age": rng.uniform(size=rows)}
    risk = 0.1 + 0.5 * data["debt"] + 0.1 * np.sin(12 * data["debt"]) + 0.2 * data["age"]
    return data, np.where(rng.random(rows) < risk, "bad", "good")


@pytest.mark.parametrize("rows", [20, 1500])
@pytest.mark.filterwarnings("ignore:nothing was found")
def test_costs_change_the_decisions_and_not_the_probabilities(rows):
    data, y = loans(rows)
    plain, careful = (ftree.fit(data, y, ftree.default(costs=own)) for own in (None, {"bad": 3}))
    chances = ftree.predict_proba(careful, data)
    assert np.allclose(chances, ftree.predict_proba(plain, data))
    assert ((ftree.predict(careful, data) == "bad") == (chances[:, 0] >= 0.25)).all()


@pytest.mark.parametrize("numbers", [False, True])
def test_a_constraint_holds_everywhere_and_the_column_is_still_used(numbers):
    data, y = loans(3000)
    y = (y == "good") + np.linspace(0, 0.01, 3000) if numbers else y
    tree = ftree.fit(data, y, ftree.default(monotonic={"debt": -1}))
    debt, age = np.meshgrid(np.linspace(0, 1, 200), np.linspace(0, 1, 20))
    grid = {"debt": debt.ravel(), "age": age.ravel()}
    good = ftree.predict(tree, grid) if numbers else ftree.predict_proba(tree, grid)[:, 1]
    assert np.diff(good.reshape(debt.shape)).max() <= 0
    assert np.ptp(good) > 0.3


def test_settings_that_do_not_go_together_are_refused():
    with pytest.raises(ValueError, match="costs choose a label"):
        ftree.default(objective=AIMS["rates"], costs={"bad": 2})
    with pytest.raises(ValueError, match="monotonic is for numbers and two classes"):
        ftree.fit(
            sample("rates", 50, 0), "y", ftree.default(objective=AIMS["rates"], monotonic={"a": 1})
        )


@pytest.mark.filterwarnings("ignore:nothing was found")
def test_on_24_rows_of_noise_it_claims_little_more_than_new_rows_bear_out():
    rng = np.random.default_rng(0)
    trees = [ftree.fit(rng.normal(size=(24, 4)), np.arange(24) % 2 == 0) for _ in range(40)]
    new = rng.normal(size=(100, 4))
    assert np.mean([ftree.predict_proba(tree, new).max(1) for tree in trees]) < 0.55


def test_trees_of_rates_expect_about_the_events_that_their_tables_have():
    ratios = []
    for seed in range(6):
        data = sample("rates", 100, seed, strength=3)
        tree = fit(data, "rates")
        assert tree.n_leaves > 1
        ratios.append(ftree.predict(tree, data) @ data["years"] / data["y"].sum())
    assert ratios == pytest.approx([1] * 6, abs=0.05)


@pytest.mark.parametrize("aim", ["quantiles", "survival", "rates", "effects"])
@pytest.mark.parametrize("recipe", [None, ftree.default()])
def test_it_is_what_regrows_a_tree_of_that_objective(aim, recipe):
    data = sample(aim, 500, 0)
    tree = fit(data, aim)
    regrown = ftree.regrow(ftree.collapse_at(tree, ()), (), data, recipe=recipe)
    assert tree.n_leaves > 1
    assert ftree.predict(regrown, data) == pytest.approx(ftree.predict(tree, data))


def test_refitting_with_it_keeps_its_constraint():
    data = sample("own", 300, 0)
    recipe = ftree.default(monotonic={"a": 1})
    refitted = ftree.refit(ftree.fit(data, "y", recipe), data | {"y": -data["y"]}, recipe=recipe)
    low, high = ftree.predict(refitted, {"a": [0.1, 0.9], "b": [0.5, 0.5], "c": [0.5, 0.5]})
    assert low <= high
