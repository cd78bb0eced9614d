"""Survival trees, against the textbook's loops."""

import itertools
import tracemalloc
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import objectives, prune
from ftree.data import Rows, training_table
from ftree.families.survival_times import log_rank
from ftree.tree import Details
from ftree.tree.intervals import survival_band

SURVIVAL = objectives.survival("event")
cases = st.lists(st.tuples(st.integers(0, 6), st.booleans(), st.integers(1, 3)), min_size=2).filter(
    lambda rows: any(event for _, event, _ in rows)
)


def copies(rows):
    return [(time, event) for time, event, weight in rows for _ in range(weight)]


def chi_square(left, right):
    excess = variance = 0
    for t in {time for time, event in left + right if event}:
        at_risk, on_left = (sum(time >= t for time, _ in side) for side in (left + right, left))
        events, share = (left + right).count((t, True)), on_left / at_risk
        excess += left.count((t, True)) - events * share
        if at_risk > 1:
            variance += events * share * (1 - share) * (at_risk - events) / (at_risk - 1)
    return excess**2 / variance if variance else -np.inf


def kaplan_meier(rows, until):
    times = {time for time, event in rows if event and time <= until}
    return np.prod([1 - rows.count((t, True)) / sum(u >= t for u, _ in rows) for t in times])


def trial(size, seed=0, effect=1.0):
    rng = np.random.default_rng(seed)
    x, noise = rng.random((2, size))
    time, end = rng.weibull(1.5, size) / np.exp(effect * (x > 0.5)), rng.uniform(0, 2, size)
    return {"x": x, "noise": noise, "event": time < end, "time": np.minimum(time, end)}


@given(cases)
def test_each_cut_scores_the_log_rank_statistic(rows):
    time, event, weight = np.array(rows, float).T
    rank = np.unique(time, return_inverse=True)[1]
    expected = [chi_square(copies(rows[:i]), copies(rows[i:])) for i in range(1, len(rows))]
    found = (
        log_rank(np.column_stack([rank, rank, event, np.ones(len(rows))]), weight) * weight.sum()
    )
    np.testing.assert_allclose(found, expected, atol=1e-8)


@given(cases)
def test_a_leaf_holds_the_kaplan_meier_curve_and_predicts_the_area_under_it(rows):
    time, event, weight = map(list, zip(*rows, strict=True))
    data = {"x": [0] * len(rows), "event": event, "time": time, "weight": weight}
    tree = ftree.fit(data, "time", ftree.cart(objective=SURVIVAL), weights="weight")
    curve = [kaplan_meier(copies(rows), until) for until in range(-1, 8)]
    np.testing.assert_allclose(ftree.predict_survival(tree, data, range(-1, 8))[0], curve)
    assert ftree.predict(tree, data)[0] == pytest.approx(sum(curve[1 : 1 + max(time)]))
    assert ("median" in tree.root.summary.details) == (curve[-1] <= 0.5 + 1e-9)


@given(cases, st.randoms(use_true_random=False))
def test_concordance_counts_the_pairs_that_can_be_compared(rows, random):
    tree = ftree.fit(trial(200), "time", ftree.cart(objective=SURVIVAL, max_depth=2, min_leaf=20))
    time, event, weight = np.array(rows).T
    x = [random.random() for _ in rows]
    data = {"x": x, "noise": x, "event": event, "time": time}
    mean, credits, weights = ftree.predict(tree, data), [], []
    for i, j in itertools.permutations(range(len(rows)), 2):
        if event[i] and (time[i] < time[j] or (time[i] == time[j] and not event[j])):
            credits.append((1 + np.sign(mean[j] - mean[i])) / 2)
            weights.append(weight[i] * weight[j])
    expected = pytest.approx(np.average(credits, weights=weights)) if credits else None
    assert ftree.evaluate(tree, data, weights=weight).concordance == expected


@pytest.mark.parametrize(("effect", "leaves"), [(0, 1), (1, 2)])
def test_cross_validation_keeps_the_real_splits(effect, leaves):
    recipe = ftree.cart(objective=SURVIVAL, min_leaf=30, prune=prune.cross_validated())
    sizes = [ftree.fit(trial(400, seed, effect), "time", recipe).n_leaves for seed in range(5)]
    assert np.median(sizes) == leaves


def test_levels_are_grouped_by_hazard_and_not_by_how_long_they_were_followed():
    rng = np.random.default_rng(0)
    level = rng.integers(4, size=2000)
    time = rng.exponential(np.array([1, 3, 1, 3])[level])
    end = np.array([9, 0.5, 0.5, 9])[level]
    data = {"site": np.array([*"abcd"])[level], "event": time < end}
    tree = ftree.fit(data, np.minimum(time, end), ftree.cart(objective=SURVIVAL, max_depth=1))
    assert tree.root.groups == (("a", "c"), ("b", "d"))


def wards(lives, ends, seed=0, shape=1.0, size=600):
    """Each ward has its own scale of life, and its own end of follow-up."""
    rng = np.random.default_rng(seed)
    ward = np.arange(len(lives)).repeat(size)
    time, end = rng.weibull(shape, len(ward)) * np.take(lives, ward), np.take(ends, ward)
    noise = rng.random(len(ward))
    return {"ward": ward, "noise": noise, "event": time < end, "time": np.minimum(time, end)}


@pytest.mark.parametrize("shape", [0.7, 1, 2])
@pytest.mark.parametrize(
    ("lives", "ends"),
    [((80, 30), (150, 20)), ((30, 60), (150, 25)), ((30, 45, 200), (150, 25, 60))],
)
def test_a_ward_that_was_followed_briefly_gets_its_true_curve_and_mean(lives, ends, shape):
    data, new = wards(lives, ends, shape=shape, size=3000), {"ward": range(len(lives))}
    tree = ftree.fit(data, "time", ftree.cart(objective=SURVIVAL), ignore="noise")
    times = np.linspace(0, data["time"].max(), 300)
    truth = np.exp(-((times / np.array(lives)[:, None]) ** shape))
    np.testing.assert_allclose(ftree.predict_survival(tree, new, times), truth, atol=0.07)
    np.testing.assert_allclose(ftree.predict(tree, new), np.trapezoid(truth, times), rtol=0.1)


def test_the_pruner_goes_by_the_hazard_and_not_by_the_follow_up():
    recipe = ftree.cart(objective=SURVIVAL, max_depth=1, prune=prune.cross_validated(5))

    def share_split(lives):
        samples = (wards(lives, (150, 20), seed) for seed in range(60))
        trees = (ftree.fit(data, "time", recipe, ignore="noise") for data in samples)
        return np.mean([tree.n_leaves == 2 for tree in trees])

    assert share_split((80, 35)) >= 0.95
    assert share_split((50, 50)) <= 0.3  # on any noise, cross-validation keeps one split in six


def test_ctree_tests_the_hazard_and_not_the_follow_up():
    def share_split(lives):
        samples = (wards(lives, (150, 20), seed, size=200) for seed in range(200))
        trees = (ftree.fit(data, "time", ftree.ctree(objective=SURVIVAL)) for data in samples)
        return np.mean([tree.n_leaves > 1 for tree in trees])

    assert share_split((50, 50)) <= 0.08
    assert share_split((80, 35)) >= 0.85


def test_a_curve_is_its_own_rows_as_far_as_they_were_followed_and_says_how_far():
    data = wards((80, 30), (150, 20), size=60)
    tree = ftree.fit(data, "time", ftree.cart(objective=SURVIVAL), ignore="noise")
    own = list(zip(data["time"][60:], data["event"][60:], strict=True))
    expected = [kaplan_meier(own, until) for until in range(21)]
    *followed, later = ftree.predict_survival(tree, {"ward": [1]}, [*range(21), 60])[0]
    np.testing.assert_allclose(followed, expected)
    assert later < 0.5 < followed[-1]
    whole, brief = (child.summary.details for child in tree.root.children)
    assert brief["followed_to"] == 20
    assert "median" not in brief
    assert "followed_to" not in whole


@pytest.mark.parametrize("horizon", [None, 10, 70, 400])
def test_every_mean_is_the_area_under_its_curve(horizon):
    data = wards((80, 30, 500), (150, 20, 3), size=50)
    recipe = ftree.cart(objective=objectives.survival("event", horizon=horizon), min_leaf=5)
    end = horizon or data["time"].max()
    for model in ftree.fit(data, "time", recipe), ftree.fit(data, "time", ftree.forest(recipe, 3)):
        curves = ftree.predict_survival(model, data, np.linspace(0, end, 5000))
        assert (np.diff(curves) <= 0).all()
        area = curves.mean(1) * end
        np.testing.assert_allclose(ftree.predict(model, data), area, atol=end / 4000)


def tied_wards():
    data = wards((80, 30), (150, 20), size=80)
    return data | {"time": np.ceil(data["time"] / 10)}


def assert_same_answers(one, other, data):
    np.testing.assert_array_equal(ftree.apply(one, data), ftree.apply(other, data))
    curves = [ftree.predict_survival(tree, data, range(16)) for tree in (one, other)]
    np.testing.assert_allclose(*curves, atol=1e-12)
    assert ftree.evaluate(one, data).loss == pytest.approx(ftree.evaluate(other, data).loss)


@pytest.mark.parametrize("spread", [0, 1])
def test_scaling_the_weights_changes_nothing(spread):
    data, recipe = tied_wards(), ftree.cart(objective=SURVIVAL, max_depth=4)
    weight = np.random.default_rng(0).lognormal(0, spread, 160)
    trees = [ftree.fit(data, "time", recipe, weights=weight * scale) for scale in (1, 1000.5)]
    assert_same_answers(*trees, data)


def test_counts_are_repeated_rows():
    data, recipe = tied_wards(), ftree.cart(objective=SURVIVAL, max_depth=4)
    counts = np.random.default_rng(0).integers(1, 5, 160)
    repeated = {name: cells.repeat(counts) for name, cells in data.items()}
    counted = ftree.fit(data, "time", recipe, counts=counts)
    assert_same_answers(counted, ftree.fit(repeated, "time", recipe), data)


def test_the_scores_are_each_event_less_the_hazard_so_far():
    table = training_table(
        {"x": [0] * 3, "event": [1, 0, 1]}, [1, 2, 3], reads=["event"], task="regression"
    )
    scores = SURVIVAL.scores(Rows.everyone(table))
    np.testing.assert_allclose(scores[:, 0], [1 - 1 / 3, -1 / 3, 1 - 4 / 3])


def test_a_shared_row_gets_the_mean_of_the_curves():
    tree = ftree.fit(
        trial(300), "time", ftree.cart(objective=SURVIVAL, max_depth=1, missing="fractional")
    )
    low, high, unknown = ftree.predict_survival(tree, {"x": [0, 1, None]}, [0.2, 0.6])
    weights = [child.summary.weight for child in tree.root.children]
    np.testing.assert_allclose(unknown, np.average([low, high], 0, weights))


def test_a_regrown_subtree_keeps_the_trees_horizon():
    data, stump = trial(300), ftree.cart(objective=SURVIVAL, max_depth=1, min_leaf=20)
    regrown = ftree.regrow(ftree.fit(data, "time", stump), (1,), data, recipe=stump)
    whole = ftree.fit(data, "time", ftree.cart(objective=SURVIVAL, max_depth=2, min_leaf=20))
    assert regrown.root.right == whole.root.right
    with pytest.raises(ValueError, match=r"horizon.* of other rows"):
        ftree.replace_at(whole, (1,), ftree.fit(trial(100), "time", stump))


def test_memory_is_linear_in_the_rows_though_every_time_is_distinct():
    recipe, peaks = ftree.cart(objective=SURVIVAL, max_depth=2, min_leaf=20), []
    for size in 100, 4000, 16_000:
        data = trial(size)
        tracemalloc.start()
        ftree.fit(data, "time", recipe)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 5 * peaks[1]


@pytest.mark.parametrize("event", [[True, False, True], ["yes", "No", "YES"], [1.0, 0.0, 1.0]])
def test_an_event_may_be_a_boolean_or_a_word_for_one(event):
    def fit(event):
        return ftree.fit(
            {"x": [1, 2, 3], "event": event}, [4, 2, 9], ftree.cart(objective=SURVIVAL)
        )

    assert fit(event) == fit([1, 0, 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": [3, -1, 2]}, r"time 'time' must be a number of at least 0.* got -1; measure"),
        ({"event": [1, 2, 2]}, r"event 'event' holds 1, 2; name the level that means"),
        (
            {"event": ["dead", "alive", "dead"]},
            r"event 'event' holds 'alive', 'dead'; name the level",
        ),
        ({"event": [1, None, 0]}, r"event 'event' is missing in 1 of 3 rows; fill"),
        ({"event": [0, 0, 0]}, r"event 'event' is 0 in every row"),
    ],
)
def test_bad_input_is_refused_by_name(change, message):
    data = {"x": [1, 2, 3], "event": [1, 0, 1], "time": [3, 1, 2]} | change
    with pytest.raises(ValueError, match=message):
        ftree.fit(data, "time", ftree.cart(objective=SURVIVAL))


def test_only_a_survival_tree_has_curves():
    with pytest.raises(ValueError, match=r"fit with objectives\.survival"):
        ftree.predict_survival(ftree.fit([[1], [2]], [0.5, 1], ftree.cart()), [[1]], [1])


def test_a_duration_is_refused_where_the_times_were_plain_numbers():
    data, month = trial(50), timedelta(days=30)
    recipe = ftree.cart(objective=SURVIVAL, max_depth=1)
    for model in ftree.fit(data, "time", recipe), ftree.fit(data, "time", ftree.forest(recipe, 2)):
        with pytest.raises(ValueError, match=r"fitted on plain numbers.*give times as numbers"):
            ftree.predict_survival(ftree.from_json(ftree.to_json(model)), data, [month])
    with pytest.raises(ValueError, match="horizon is a duration, but the time 'time' holds plain"):
        ftree.fit(data, "time", ftree.cart(objective=objectives.survival("event", horizon=month)))


@pytest.mark.parametrize("field", ["event", "Status"])
def test_a_target_of_records_is_told_to_make_the_event_a_column(field):
    y = np.array([(True, 3.0), (False, 5.0)], [(field, bool), ("days", float)])
    with pytest.raises(ValueError, match=r"the event, a column of the data.*y\['days'\]"):
        ftree.fit(np.eye(2), y, ftree.cart(objective=SURVIVAL))


def test_durations_are_times_but_dates_are_not():
    data, days = {"x": [0] * 4, "event": [1] * 4}, np.array([3, 5, 9, 20], "timedelta64[D]")
    recipe = ftree.cart(objective=objectives.survival("event", horizon=timedelta(days=3)))
    tree = ftree.fit(data, days, recipe)
    assert ftree.predict_survival(tree, data, [timedelta(days=6)])[0] == [0.5]
    assert tree.root.summary.value == 3 * 86_400
    with pytest.raises(ValueError, match="holds dates; subtract each row's start date"):
        ftree.fit(data, np.datetime64("2020-01-01") + days, recipe)
    with pytest.raises(ValueError, match="'event' is also the target"):
        ftree.fit(data, "event", recipe)


def root_details(time, event, **options):
    data = {"x": np.zeros(len(time)), "event": np.array(event, int)}
    recipe = ftree.cart(objective=SURVIVAL, max_depth=0)
    return ftree.fit(data, time, recipe, task="regression", **options).root.summary.details


def greenwood(rows, until):
    times = {time for time, event in rows if event and time <= until}
    sets = [(rows.count((t, True)), sum(u >= t for u, _ in rows)) for t in times]
    return sum(events / (at_risk * (at_risk - events)) for events, at_risk in sets)


@given(cases)
def test_a_node_keeps_its_rows_at_risk_their_censoring_and_greenwoods_variance(rows):
    time, event, counts = map(list, zip(*rows, strict=True))
    details, listed = root_details(time, event, counts=counts), copies(rows)
    at_risk = [sum(u >= t for u, _ in listed) for t in details["risk_times"]]
    np.testing.assert_allclose(details["at_risk"], at_risk)
    assert details["censored"].tolist() == sorted({t for t, seen in listed if not seen})
    falls = sorted({t for t, seen in listed if seen and kaplan_meier(listed, t)})
    assert details["variance_times"].tolist() == falls
    np.testing.assert_allclose(details["variance"], [greenwood(listed, t) for t in falls])


def test_a_large_node_keeps_little_for_its_band_and_loses_little():
    rng = np.random.default_rng(0)
    time, event = np.sort(rng.exponential(size=20_000)), rng.random(20_000) < 0.7
    event[-1] = False
    details = root_details(time, event)
    assert max(len(details["censored"]), len(details["variance"])) <= 100
    assert details["censored"][-1] == time[-1]
    at_risk = np.arange(20_000, 0, -1)[event]
    level = (1 - 1 / at_risk).cumprod()
    power = np.exp(1.96 * np.sqrt((1 / (at_risk * (at_risk - 1))).cumsum()) / -np.log(level))
    _, *band = survival_band(details)
    np.testing.assert_allclose(band, [level**power, level ** (1 / power)], atol=1e-3)


@pytest.mark.parametrize("design", ["plain", "weights", "groups"])
def test_the_band_covers_the_true_curve_at_a_point(design):
    rng = np.random.default_rng(0)
    size = 400 * 240
    group = np.arange(size) // (4 if design == "groups" else 1)
    lasted, followed = rng.exponential(size=size)[group], rng.uniform(0, 3, size)
    options = {"weights": {"weights": rng.lognormal(0, 0.8, size)}, "groups": {"groups": group}}
    data = {"x": np.zeros(size), "event": lasted < followed}
    recipe = ftree.cart(objective=SURVIVAL)
    time = np.minimum(lasted, followed)
    table = training_table(data, time, reads=["event"], **options.get(design, {}))
    table = recipe.growth(table).table
    covered = []
    for sample in np.arange(size, dtype=np.uint32).reshape(400, 240):
        details = Details(SURVIVAL.details(Rows(table, sample, table.weight[sample])))
        times, low, high = survival_band(details)
        at = times.searchsorted(1, "right") - 1
        covered.append(low[at] <= np.exp(-1) <= high[at])
    print("COVER", np.mean(covered))
    assert 0.92 <= np.mean(covered) <= 0.98
