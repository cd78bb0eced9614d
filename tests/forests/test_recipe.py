"""How a forest's trees are grown."""

import numpy as np
import pytest
from sklearn.datasets import make_classification

import ftree
from ftree import criteria, prune, split
from ftree.forests import growing as forests
from ftree.recipes import plan
from ftree.tree import flatten

X, Y = make_classification(300, 9, n_informative=4, random_state=0)
X = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X.round(1))
OWN = criteria.gain(lambda p: 1 - (p**1.5).sum(-1), concave=True)
MEMBERS = {
    "built in": ftree.cart(),
    "own criterion": ftree.cart(OWN),
    "extra trees": ftree.Recipe(
        split.pipeline(split.random_cuts(), ftree.cart().split), "best_side"
    ),
    "with surrogates": ftree.cart(missing="surrogate", max_depth=4),
    "one by one": ftree.c45(),
}
each_member = pytest.mark.parametrize("member", MEMBERS.values(), ids=MEMBERS)


@each_member
def test_a_forest_depends_on_its_seed_and_not_on_threads_batches_or_row_order(member, monkeypatch):
    recipe, order = ftree.forest(member, 6), np.random.default_rng(1).permutation(len(Y))
    forest = ftree.fit(X, Y, recipe, n_jobs=1)
    assert len(set(forest.trees)) == 6
    assert forest != ftree.fit(X, Y, ftree.forest(member, 6, seed=1))
    assert ftree.fit(X, Y, ftree.forest(member, 2)).trees == forest.trees[:2]
    shuffled = ftree.fit(X[order], Y[order], recipe)
    assert not any(map(ftree.diff, forest.trees, shuffled.trees))
    np.testing.assert_allclose(
        ftree.out_of_bag(shuffled, X[order]), ftree.out_of_bag(forest, X)[order]
    )
    monkeypatch.setattr(forests, "_NUMBERS_AT_ONCE", 1)
    monkeypatch.setattr("ftree.threads.PIECE", 200)
    assert ftree.fit(X, Y, recipe, n_jobs=3) == forest


@each_member
def test_a_count_is_so_many_copies(member):
    counts, recipe = np.arange(len(Y)) % 3, ftree.forest(member, 3)
    counted = ftree.fit(X, Y, recipe, counts=counts)
    copied = ftree.fit(X.repeat(counts, 0), Y.repeat(counts), recipe)
    assert not any(map(ftree.diff, counted.trees, copied.trees))


def test_an_honest_tree_has_the_evidence_of_the_copies_that_it_drew():
    counts = 1 + np.arange(len(Y)) % 3
    recipe = ftree.forest(ftree.cart(max_depth=2, prune=prune.honest()), 2, rows=0.5)
    forest = ftree.fit(X, Y, recipe, counts=counts)
    assert [tree.schema.census.row_weight for tree in forest.trees] == [1, 1]


def test_weights_on_any_scale_leave_the_samples_as_they_are():
    survey = np.random.default_rng(2).integers(500, 1500, len(Y))
    plain = ftree.fit(X, Y, ftree.forest(trees=20))
    for weights in survey, survey / 1e6, np.where(np.arange(len(Y)) < 15, 19, 1):
        forest = ftree.fit(X, Y, ftree.forest(trees=20), weights=weights)
        assert forest.bagging.seen == plain.bagging.seen
        assert not np.isnan(ftree.out_of_bag(forest, X)).any()
    seen = plain.bagging.seen_by(0)  # and each row keeps its weight
    assert forest.trees[0].root.summary.weight >= weights[seen].sum()


def test_every_line_of_a_frequency_table_has_an_answer_out_of_bag():
    lines = {"sex": [*"ffmm"], "lived": [*"ynyn"], "people": [340, 130, 370, 1360]}
    forest = ftree.fit(lines, "lived", ftree.forest(trees=30), weights="people")
    assert len(set(forest.trees)) == 30
    expected = np.repeat([340 / 470, 370 / 1730], 2)
    np.testing.assert_allclose(ftree.out_of_bag(forest, lines)[:, 1], expected, atol=0.03)


@pytest.mark.parametrize(
    "member", [ftree.causal_tree("t", min_arm=5), ftree.cart(prune=prune.cross_validated(3))]
)
def test_members_that_hold_rows_out_do_so_in_any_row_order(member):
    rng = np.random.default_rng(3)
    data = {"a": rng.random(400).round(1), "b": rng.random(400), "t": rng.integers(2, size=400)}
    data["y"] = 3 * data["t"] * (data["a"] > 0.5) + rng.normal(size=400)
    backwards = {name: cells[::-1] for name, cells in data.items()}
    one, other = (ftree.fit(rows, "y", ftree.forest(member, 4)) for rows in (data, backwards))
    assert one.n_leaves > 4
    np.testing.assert_allclose(ftree.predict(one, data), ftree.predict(other, data))


@each_member
def test_it_averages_its_trees_and_beats_one(member):
    forest = ftree.fit(X[:200], Y[:200], ftree.forest(member, 40))
    each = [ftree.predict_proba(tree, X[200:]) for tree in forest.trees]
    np.testing.assert_allclose(ftree.predict_proba(forest, X[200:]), np.mean(each, 0))
    alone = np.mean([shares.argmax(1) == Y[200:] for shares in each])
    assert ftree.evaluate(forest, X[200:], Y[200:]).accuracy > alone + 0.04


def test_a_row_is_out_of_bag_just_where_its_tree_never_saw_it():
    x = np.arange(200.0)[:, None]  # a full tree gives back exactly the rows that it saw
    forest = ftree.fit(x, x[:, 0] + 0.5, ftree.forest(trees=5))
    answers = np.array([ftree.predict(tree, x) for tree in forest.trees])
    unseen = np.ma.masked_array(answers, answers == x[:, 0] + 0.5)
    np.testing.assert_allclose(ftree.out_of_bag(forest, x), unseen.mean(0).filled(np.nan))
    assert unseen.count() / answers.size == pytest.approx(np.exp(-1), abs=0.04)
    with pytest.raises(ValueError, match="in their order"):
        ftree.out_of_bag(forest, x[::-1])


def test_groups_are_drawn_whole():
    groups = np.arange(len(Y)) // 10
    bagging = ftree.fit(X, Y, ftree.forest(trees=4), groups=groups).bagging
    for tree in range(4):
        assert set(bagging.seen_by(tree).reshape(-1, 10).sum(1)) == {0, 10}


def test_huge_counts_are_not_spelt_out():
    forest = ftree.fit(X, Y, ftree.forest(trees=2), counts=np.full(len(Y), 1e20))
    assert forest.trees[0].root.summary.weight == pytest.approx(len(Y) * 1e20)


def test_every_column_is_as_likely_to_be_drawn_and_constant_ones_close_no_node():
    x = np.tile(np.arange(50.0)[:, None], 8) * (np.arange(8) >= 4)
    forest = ftree.fit(x, np.arange(50) >= 25, ftree.forest(trees=400, columns=2))
    roots = np.bincount([flatten(tree).column[0] for tree in forest.trees])
    np.testing.assert_allclose(roots, [0] * 4 + [100] * 4, atol=30)


def test_a_stage_finds_the_root_of_every_tree():
    forced = split.pipeline(split.force_column("x7"), ftree.cart(max_depth=2).split)
    forest = ftree.fit(X, Y, ftree.forest(ftree.Recipe(forced, "best_side"), 5, columns=None))
    assert {tree.root.feature for tree in forest.trees} == {"x7"}


def test_multiway_trees_that_grow_together_are_those_that_grow_alone(monkeypatch):
    data, target = ftree.datasets.watermelon()
    together = ftree.fit(data, target, ftree.forest(ftree.id3(), 8))
    monkeypatch.setitem(plan.ACCEPTS, plan.Route.MANY_ROOTS, set())
    assert ftree.fit(data, target, ftree.forest(ftree.id3(), 8)) == together


@pytest.mark.parametrize("weights", [None, 1.5 + np.arange(len(Y)) % 2], ids=["even", "uneven"])
def test_a_row_drawn_twice_is_as_much_evidence_alone_as_together(weights, monkeypatch):
    recipe = ftree.forest(ftree.ctree(), 3, columns=None)
    together = ftree.fit(X, Y, recipe, weights=weights)
    monkeypatch.setitem(plan.ACCEPTS, plan.Route.MANY_ROOTS, set())
    alone = ftree.fit(X, Y, recipe, weights=weights)
    assert not any(map(ftree.diff, together.trees, alone.trees))


def test_a_pruner_cannot_part_the_draws_of_one_row():
    seen = []

    def pruner(tree, training):
        seen.append(training.listed().table.x)
        return tree

    rows = np.arange(len(Y))[:, None]
    ftree.fit(rows / 7, Y, ftree.forest(ftree.cart(max_depth=1, prune=pruner), 1))
    assert len(np.unique(seen[0])) == len(seen[0]) < len(Y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recipe": ftree.forest()}, "made of single trees"),
        ({"recipe": 50}, "number of trees as trees="),
        ({"columns": 1.5}, "forest: columns"),
        ({"trees": 0}, "forest: trees"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ftree.forest(**settings)
