"""Sums of columns: to every later stage, they are columns."""

import attrs
import numpy as np
import pytest

import ftree
from ftree import Linear, criteria, lab, objectives, prune, split
from ftree.criteria import gini_gain
from tests.split.stages import at_root, fit, search, splits

SUMS = Linear({"a": 1, "b": -0.7}), Linear({"c": 0.5, "a": 2, "b": 1})
BUILT_IN = split.discriminants(), split.random_projections(3)


def proposing(*linears):
    return split.combinations(lambda rows, rng: linears)


def after(stage, recipe):
    return attrs.evolve(recipe, split=split.pipeline(stage, recipe.split))


def sample(rows=200, gaps=0.08, seed=0):
    rng = np.random.default_rng(seed)
    data = {"a": rng.normal(size=rows), "b": rng.normal(size=rows)}
    data |= {"c": rng.integers(5, size=rows) * 1.0, "kind": rng.choice([*"pqr"], rows)}
    y = SUMS[0].of(data) + (SUMS[1].of(data) > 1) + (data["kind"] == "p") + rng.normal(0, 0.5, rows)
    for name in "bc":
        data[name][rng.random(rows) < gaps] = np.nan
    return data, y


def with_columns(data):
    with np.errstate(invalid="ignore"):
        return data | {str(linear): linear.of(data) for linear in SUMS}


def asked(tree):
    return {
        path: (str(node.feature), getattr(node, "threshold", None), round(node.summary.weight, 6))
        for path, node in splits(tree).items()
    }


def has_sums(tree):
    return any(isinstance(node.feature, Linear) for node in splits(tree).values())


def assert_as_columns(data, y, recipe, **options):
    """Proposing the sums grows what adding them to the table does."""
    wider = with_columns(data)
    ours = ftree.fit(data, y, after(proposing(*SUMS), recipe), **options)
    theirs = ftree.fit(wider, y, recipe, **options)
    assert has_sums(ours)
    assert asked(ours) == asked(theirs)
    answer = ftree.predict_proba if ours.classes else ftree.predict
    np.testing.assert_allclose(answer(ours, data), answer(theirs, wider), atol=1e-9)
    assert ftree.from_json(ftree.to_json(ours)) == ours


def around(*before, then=()):
    stages = split.max_depth(4), *before, search(), *then, split.best()
    return ftree.Recipe(split.pipeline(*stages))


def own_cut(c):
    return split.score(gini_gain)(c.with_threshold(0.1))


def never_twice(c):
    return c.where(
        [name not in above for name, above in zip(c.feature, c.tested_above, strict=True)]
    )


FOR_CLASSES = {
    "cart": ftree.cart(),
    "id3": ftree.id3(min_leaf=3),
    "c45": ftree.c45(),
    "ctree": ftree.ctree(),
    "max_leaves": ftree.cart(max_leaves=7),
    "cross_validated": ftree.cart(prune=prune.cross_validated(3)),
    "own_criterion": ftree.cart(criteria.hellinger, max_depth=4),
    "sample_columns": around(split.sample_columns(2)),
    "random_cuts": around(split.random_cuts(seed=1)),
    "quantile_cuts": around(split.quantile_cuts(4)),
    "equal_width_cuts": around(split.equal_width_cuts(4)),
    "most_significant": around(split.most_significant(0.5)),
    "max_p_value": around(then=[split.max_p_value(0.05)]),
    "mdl_stop": around(then=[split.mdl_stop()]),
    "tested_above": around(never_twice),
    "own_threshold": ftree.Recipe(split.pipeline(split.max_depth(3), own_cut, split.best())),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("missing", ["best_side", "fractional"])
@pytest.mark.parametrize("name", FOR_CLASSES)
def test_a_proposed_sum_is_a_column_to_the_later_stages(name, missing, weighted):
    data, y = sample()
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y)) if weighted else None
    recipe = attrs.evolve(FOR_CLASSES[name], missing=missing)
    assert_as_columns(data, y > 0.8, recipe, weights=weights)


@pytest.mark.parametrize(
    "recipe",
    [
        ftree.cart(max_depth=5),
        ftree.cart(criteria.absolute_error, max_depth=3),
        ftree.cart(max_depth=3, objective=objectives.quantiles([0.2, 0.8])),
        ftree.ctree(),
    ],
    ids=["means", "by_rows", "quantiles", "ctree"],
)
def test_a_proposed_sum_is_a_column_for_numbers(recipe):
    data, y = sample()
    assert_as_columns(data, y, recipe, counts=np.arange(len(y)) % 3 + 1)


def test_lookahead_tries_sums_now_and_through_its_search_below():
    data, y = sample()

    def looking(*first):
        ahead = split.lookahead(gini_gain, search=split.pipeline(*first, search()))
        return split.max_depth(2), *first, search(), ahead

    tree = fit(data, y > 0.8, *looking(proposing(*SUMS)))
    assert has_sums(tree)
    assert asked(tree) == asked(fit(with_columns(data), y > 0.8, *looking()))


@pytest.mark.parametrize("missing", ["best_side", "fractional"])
def test_a_sum_is_missing_where_infinities_cancel(missing):
    data, y = sample(gaps=0)
    data["a"][:20] = data["b"][10:30] = np.inf
    assert_as_columns(data, y > 0.8, ftree.cart(max_depth=4, missing=missing))


@pytest.mark.parametrize("recipe", [ftree.cart(), ftree.ctree(), around(split.most_significant())])
def test_sums_serve_equal_rows_that_share_a_slot(recipe):
    data, y = sample(rows=1500, gaps=0)
    data |= {name: data[name].round().clip(-1, 1) for name in "ab"}
    weights = np.arange(len(y)) % 2 + 0.5  # so that the tests read single rows
    assert_as_columns(data, y > 0.8, recipe, weights=weights)


@pytest.mark.parametrize("stage", [proposing(*SUMS), *BUILT_IN], ids=["own", "fitted", "random"])
def test_trees_that_grow_together_are_those_that_grow_alone(stage):
    data, y = sample()
    together = after(stage, ftree.cart(max_depth=4))
    alone = attrs.evolve(together, prune=lambda tree, training: tree)
    forests = (ftree.forest(one, 4) for one in (together, alone))
    ours, theirs = (ftree.fit(data, y > 0.8, one) for one in forests)
    assert all(map(has_sums, ours.trees))
    assert list(map(asked, ours.trees)) == list(map(asked, theirs.trees))


def test_surrogates_stand_in_for_a_sum_as_they_did_in_training():
    data, y = sample(gaps=0.2)
    tree = fit(data, y > 0.8, split.max_depth(3), proposing(*SUMS), search(), missing="surrogate")
    assert isinstance(tree.root.feature, Linear)
    assert tree.root.missing.tests
    weights = [node.summary.weight for _, node in ftree.walk(tree)]
    np.testing.assert_allclose(np.ravel(ftree.decision_path(tree, data).sum(0)), weights)


def test_sums_follow_their_nodes_columns_and_inherit_its_limit():
    data, y = sample()
    stages = split.min_leaf(9), proposing(SUMS[0]), lambda c: c.where(c.feature != "a")
    c = at_root(data, y > 0.8, *stages, proposing(SUMS[1]))
    assert c.feature.tolist() == ["b", "c", "kind", *SUMS]
    assert c.column.tolist() == [1, 2, 3, 4, 5]
    assert (set(c.min_weight), set(c.column_count)) == ({9}, {6})


def test_each_node_may_have_its_own_number_of_sums_from_several_stages():
    def some(rows, rng):
        return [Linear({"a": 1, "b": rng.normal()}) for _ in range(len(rows) % 3)]

    data, y = sample()
    one, other = split.combinations(some), split.combinations(some, seed=1)
    tree = fit(data, y > 0.8, one, other, search())
    assert has_sums(tree)
    weights = [node.summary.weight for _, node in ftree.walk(tree)]
    np.testing.assert_allclose(np.ravel(ftree.decision_path(tree, data).sum(0)), weights)


def test_the_generator_follows_from_the_seed_and_the_path():
    data, y = sample()

    def draws(*first, seed=0):
        found = {}

        def note(rows, rng):
            found[tuple(rows.index)] = rng.random()
            return []

        fit(
            data,
            y,
            split.max_depth(3),
            *first,
            split.combinations(note, seed),
            search(criteria.variance_gain),
        )
        return found

    every, fewer = draws(), draws(lambda c: c.where(~c.at((0,))))
    assert len(set(every.values())) == 7
    assert fewer.items() < every.items()
    assert not set(every.values()) & set(draws(seed=1).values())


def test_deviations_are_those_of_the_finite_values_by_weight():
    data, y = sample()
    data["a"][0] = np.inf
    weights = np.arange(len(y)) % 4 + 0.5
    (found,) = at_root(data, y > 0.8, weights=weights).deviations([0])
    for name, deviation in zip("abc", found, strict=True):
        known = np.isfinite(data[name])
        assert deviation**2 == pytest.approx(
            np.cov(data[name][known], aweights=weights[known], ddof=0)
        )


@pytest.mark.parametrize("stage", BUILT_IN, ids=repr)
@pytest.mark.parametrize("factor", [1e-6, 0.3048, 1000])
def test_a_change_of_unit_changes_only_the_rounding(stage, factor):
    data, y = sample()
    other = data | {"a": data["a"] * factor, "b": data["b"] + 100}
    ours, theirs = (at_root(x, y > 0.8, stage).feature[4:] for x in (data, other))
    assert len(ours)
    for linear, twin in zip(ours, theirs, strict=True):
        back = {name: own * (factor if name == "a" else 1) for name, own in twin.terms}
        lead = next(iter(back.values()))
        assert {name: own / lead for name, own in back.items()} == pytest.approx(
            dict(linear.terms), rel=0.01
        )


@pytest.mark.parametrize("stage", BUILT_IN, ids=repr)
def test_a_built_in_sum_starts_with_one_and_has_few_digits(stage):
    data, y = sample()
    tree = fit(data | {"a": data["a"] * 1e5}, y > 0.8, stage, search())
    sums = [node.feature for node in splits(tree).values() if isinstance(node.feature, Linear)]
    assert sums
    for linear in sums:
        assert linear.terms[0][1] == 1
        assert len(linear.terms) > 1
        assert all(float(f"{own:.3g}") == own for _, own in linear.terms)


@pytest.mark.parametrize("classes", [True, False])
def test_discriminants_find_the_true_sum_and_leave_out_noise(classes):
    x = np.random.default_rng(0).normal(size=(3000, 8)) * [1, 1, 1, 1, 50, 1, 1, 1]
    y = x[:, 2] - 0.01 * x[:, 4]
    (linear,) = at_root(x, y > 0 if classes else y, split.discriminants()).feature[8:]
    assert dict(linear.terms) == pytest.approx({"x2": 1, "x4": -0.01}, rel=0.06)


def test_a_forest_may_add_up_the_columns_that_a_node_did_not_draw():
    x = np.random.default_rng(0).random((200, 2))
    for stage in BUILT_IN:
        model = ftree.fit(x, x[:, 0] > x[:, 1], ftree.forest(after(stage, ftree.cart()), 3))
        assert all(map(has_sums, model.trees))


def test_why_lists_the_sums_beside_the_columns():
    data, y = sample()
    recipe = after(proposing(*SUMS), ftree.cart(max_depth=2))
    for path in (), (0,), (1,):
        ours = lab.why(data, y > 0.8, recipe, path)
        theirs = lab.why(with_columns(data), y > 0.8, ftree.cart(max_depth=2), path)
        assert [own.feature for own in ours.columns] == [*data, *SUMS]
        for own, twin in zip(ours.columns, theirs.columns, strict=True):
            assert (own.split, own.dropped_by) == (twin.split, twin.dropped_by)
            assert own.score == pytest.approx(twin.score)
        np.testing.assert_allclose(ours.curve(gini_gain), theirs.curve(gini_gain))
        assert ours[SUMS[0]].threshold == theirs[str(SUMS[0])].threshold
        assert "a − 0.7·b" in str(ours)
        assert "a − 0.7·b" in str(ours.plot(gini_gain, feature=SUMS[0]))


def adding(nodes, columns, coefficients):
    return lambda c: c.with_combinations(nodes, columns, coefficients)


@pytest.mark.parametrize(
    ("stages", "settings", "message"),
    [
        ([proposing(*SUMS)], {"monotonic": {"b": 1}}, "monotonic cannot keep an order along 'b'"),
        ([split.discriminants()], {"bins": 8}, "bins= fixes.*discriminants.*quantile_cuts"),
        ([proposing(Linear({"a": 1, "kind": 1}))], {}, "'kind'.*not among the numbers"),
        ([proposing(Linear({"A": 1}))], {}, "did you mean"),
        ([split.combinations(lambda rows, rng: SUMS[0])], {}, "must return a list of Linear"),
        ([proposing({"a": 1})], {}, "must return a list of Linear"),
        ([search(), proposing(*SUMS)], {}, "move it earlier"),
        ([split.random_cuts(), proposing(*SUMS)], {}, "move it later"),
        ([adding([1], [[0, 1]], [[1, 1]])], {}, "numbers from c.node"),
        ([adding([0], [0, 1], [1, 1])], {}, r"as \[sum, term\]"),
        ([adding([0], [[0, 3]], [[1, 1]])], {}, "c.combinable"),
        ([adding([0], [[0, 0]], [[1, 1]])], {}, "'a' twice"),
        ([adding([0], [[0, 1]], [[1, np.nan]])], {}, "finite coefficients"),
    ],
)
def test_what_cannot_be_right_is_refused(stages, settings, message):
    data, y = sample()
    recipe = ftree.Recipe(split.pipeline(*stages, search(), split.best()), **settings)
    with pytest.raises((TypeError, ValueError), match=message):
        ftree.fit(data, y > 0.8, recipe)


def test_monotonic_holds_along_a_column_that_no_sum_uses():
    data, y = sample(gaps=0)
    tree = ftree.fit(data, y, after(proposing(SUMS[0]), ftree.cart(monotonic={"c": 1})))
    assert has_sums(tree)
    along = [ftree.predict(tree, data | {"c": np.full(len(y), value)}) for value in range(5)]
    assert (np.diff(along, axis=0) >= 0).all()


GAP = Linear({"price": 1, "discount": -1, "rival": -1})


def prices():
    """Return a table in cents, whose equal gaps are rounded differently, and those gaps."""
    rng = np.random.default_rng(0)
    price, discount, gap = rng.integers([150, 0, -2], [250, 40, 3], (300, 3)).T
    cents = {"price": price, "discount": discount, "rival": price - discount - 10 * gap}
    return {name: column / 100 for name, column in cents.items()}, gap / 10


@pytest.mark.parametrize("name", [name for name in FOR_CLASSES if name != "own_threshold"])
def test_no_cut_parts_sums_that_differ_only_by_rounding(name):
    data, gap = prices()
    y = GAP.of(data) > 0.1  # which only a cut in the noise could learn
    assert 0 < y[gap == 0.1].mean() < 1
    tree = ftree.fit(data, y, after(proposing(GAP), FOR_CLASSES[name]))
    cuts = [node.threshold for node in splits(tree).values() if node.feature == GAP]
    assert cuts
    assert np.abs(np.subtract.outer(cuts, gap)).min() > 1e-6


def test_a_threshold_of_ones_own_sends_such_sums_left_together():
    data, gap = prices()
    tree = ftree.fit(data, gap > 0.1, after(proposing(GAP), FOR_CLASSES["own_threshold"]))
    assert tree.n_leaves == 2
    assert tree.root.threshold == pytest.approx(0.1, abs=1e-12)
    np.testing.assert_array_equal(ftree.predict(tree, data), gap > 0.1)


@pytest.mark.parametrize("high", [1e-30, np.inf])
def test_rounding_is_judged_by_the_size_of_a_rows_own_terms(high):
    data = {"a": np.array([0, high, -1e20]), "b": np.array([0.0, 0, 1])}
    total = Linear({"a": 1, "b": 1})
    only_sums = split.pipeline(proposing(total), lambda c: c.where([f == total for f in c.feature]))
    tree = ftree.fit(data, [*"pqp"], after(only_sums, ftree.cart()))
    assert ftree.predict(tree, data).tolist() == [*"pqp"]
