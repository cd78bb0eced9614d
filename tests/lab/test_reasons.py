from itertools import count
from xml.etree import ElementTree

import attrs
import numpy as np
import pytest
import toolz
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_wine

import ftree
from ftree import criteria, lab, prune, split
from ftree.criteria import gini_gain
from ftree.datasets import weather
from ftree.lab.strategies import tables

WINE = load_wine(return_X_y=True)
STAGES = split.thresholds(gini_gain, node_best=True), split.score(gini_gain), split.best()


def noise(seed, rows=120, missing=0.0):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 4, (rows, 4)).astype(float)
    y = x[:, 0] + x[:, 1] + rng.normal(0, 1.5, rows) > 3
    return np.where(rng.random(x.shape) < missing, np.nan, x), y


def accounts(data, target, recipe, **options):
    tree = ftree.fit(data, target, recipe, **options)
    return [(n, lab.why(data, target, recipe, p, **options)) for p, n in ftree.walk(tree)]


def test_the_scores_are_quinlans_own():
    account = lab.why(*weather(), ftree.c45())
    at = account.stages.index("score(information_gain)")
    gains = [column.scores[at] for column in account.columns]
    assert gains == pytest.approx([0.247, 0.029, 0.152, 0.048], abs=5e-4)
    assert account["outlook"].score == pytest.approx(0.156, abs=5e-4)
    assert account["outlook"].groups == (("overcast",), ("rainy",), ("sunny",))
    fates = [
        column.dropped_by and column.dropped_by.partition("(")[0] for column in account.columns
    ]
    assert fates == [None, "above_average", "best", "above_average"]


def all_at_once(c):
    return toolz.pipe(c, *STAGES)


@pytest.mark.parametrize(
    "stage",
    [
        split.pipeline(*STAGES),
        split.pipeline(split.pipeline(STAGES[0]), split.pipeline(*STAGES[1:])),
        toolz.compose_left(*STAGES),
        toolz.compose_left(lambda c: [c], toolz.first, *STAGES),
        all_at_once,
    ],
)
def test_every_column_shows_its_best_split_however_the_pipeline_is_built(stage):
    x, y = WINE
    account = lab.why(x, y, ftree.Recipe(stage), (1,))
    root = ftree.fit(x, y, ftree.Recipe(stage)).root
    rows = x[:, int(root.feature[1:])] > root.threshold
    for i, column in enumerate(account.columns):
        alone = ftree.fit(
            x[rows][:, [i]], y[rows], ftree.cart(max_depth=1), task="classification"
        ).root
        assert column.threshold == alone.threshold
        assert column.score == pytest.approx(gini_gain([c.summary.counts for c in alone.children]))
        last = "all_at_once" if stage is all_at_once else "best()"
        assert column.dropped_by == (None if column.feature == root.right.feature else last)


def test_a_broken_promise_of_node_best_is_replayed_as_it_happened():
    def worst(c):
        return c.with_score(-c.score)

    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 5))
    recipe = ftree.Recipe(split.pipeline(split.max_depth(1), *STAGES[:2], worst, split.best()))
    options = {"weights": rng.integers(1, 4, 3000)}
    account = lab.why(x, x[:, 0] > 0, recipe, **options)
    (winner,) = (column.feature for column in account.columns if column.dropped_by is None)
    assert winner == ftree.fit(x, x[:, 0] > 0, recipe, **options).root.feature
    assert all(column.threshold is not None for column in account.columns)


@settings(max_examples=25)
@given(
    tables(rows=(2, 14), missing=True),
    st.sampled_from(
        [
            ftree.c45(),
            ftree.id3(max_depth=2),
            ftree.cart(min_leaf=2),
            ftree.cart(missing="surrogate", class_weights="balanced"),
            ftree.id3(prune=prune.reduced_error()),
            ftree.cart(prune=prune.cross_validated(2)),
        ]
    ),
)
def test_every_node_gets_an_account_that_agrees_with_the_tree(table, recipe):
    for node, account in accounts(*table, recipe):
        assert account.node == node
        assert (account.reason == "split") == bool(node.children)
        winners = [column for column in account.columns if column.dropped_by is None]
        assert [w.feature for w in winners] == ([account.grown.feature] if winners else [])
        assert bool(winners) == (account.reason in ("split", "pruned"))
        if account.reason == "pure":
            assert np.count_nonzero(account.grown.summary.counts) == 1
        assert account.reason == "split" or "is a leaf" in str(account)


def test_a_tie_is_named():
    data = {"a": [1, 2, 3, 4], "b": [1, 3, 2, 4], "c": [8, 7, 6, 5], "y": list("nnyy")}
    account = lab.why(data, "y", ftree.cart())
    assert account.ties == ("c",)
    assert "0.500  tied" in str(account)


@pytest.mark.parametrize(
    ("x", "y", "recipe", "reason", "stage"),
    [
        ([1, 2], "aa", ftree.cart(), "pure", None),
        ([1, 1], "ab", ftree.cart(), "no split", None),
        ([1, 2], "ab", ftree.cart(max_depth=0), "dropped", "max_depth(0)"),
        ([1, 1, 2, 2], "abab", ftree.id3(), "dropped", "min_score(0)"),
        ([1, 1, 1, 2], "aaab", ftree.cart(min_leaf=2), "dropped", "min_leaf(2)"),
        ([*"ppp", "q"], "aaab", ftree.c45(), "dropped", "min_leaf(2)"),
        ([1] * 97 + [2] * 3, "a" * 97 + "bbb", ftree.c45(), "dropped", "min_cut_share(0.1, 25)"),
        (range(8), "abababab", ftree.c45(), "dropped", "threshold_penalty()"),
        ([1, 2], "ab", ftree.Recipe(lambda c: c.where(False)), "dropped", "lambda at step 1"),
        ([1, 2], "ab", ftree.cart(prune=prune.to_size(1)), "pruned", None),
    ],
)
def test_a_leaf_says_why_it_stopped(x, y, recipe, reason, stage):
    account = lab.why({"x": x}, list(y), recipe)
    assert (account.reason, account.stage) == (reason, stage)


def test_an_empty_branch_and_its_siblings_are_told_apart():
    data = {"a": list("ppppqqqq"), "b": list("vvwwuvww"), "y": list("nnyyzzzz")}
    found = [lab.why(data, "y", ftree.id3(), (0, i)) for i in range(3)]
    assert [account.reason for account in found] == ["empty", "pure", "pure"]
    with pytest.raises(ValueError, match="empty branch"):
        found[0].plot(gini_gain)


def test_fractions_of_less_than_one_row_are_a_reason():
    found = [a for _, a in accounts(*noise(0, 20, 0.4), ftree.id3()) if a.reason == "under one row"]
    assert found
    for account in found:
        assert account.node.summary.weight < 1 < np.count_nonzero(account.node.summary.counts)


def test_a_raised_node_is_explained_where_it_was_grown():
    x, y = noise(3)
    grown = dict(ftree.walk(ftree.fit(x, y, ftree.c45(prune=None))))
    found = {account.path: account for _, account in accounts(x, y, ftree.c45())}
    moved = [account for account in found.values() if account.grown_path != account.path]
    assert {bool(account.node.children) for account in moved} == {True, False}
    for account in moved:
        assert account.grown == grown[account.grown_path]
        assert account.node.summary.weight >= account.grown.summary.weight
        assert f"decided at {account.grown_path}" in str(account)
        if account.node.children:
            assert account[account.node.feature].threshold == account.node.threshold
        if account.path:
            slot = (*found[account.path[:-1]].grown_path, account.path[-1])
            assert account.grown_path[: len(slot)] == slot


def test_a_split_that_the_pruner_set_is_not_passed_off_as_grown():
    def shift(tree, training=None):
        return attrs.evolve(tree, root=attrs.evolve(tree.root, threshold=0))

    assert lab.why(*WINE, ftree.cart(prune=shift)).reason == "rewritten"
    with pytest.raises(ValueError, match="never grown"):
        lab.why(*WINE, ftree.cart(max_depth=1, prune=shift), (0,))


def test_seeded_stages_replay_and_stateful_ones_are_refused():
    sampled = ftree.Recipe(split.pipeline(split.max_depth(2), split.sample_columns(3), *STAGES))
    account = lab.why(*WINE, sampled, (1,))
    assert [column.dropped_by for column in account.columns].count("sample_columns(3)") == 10
    calls = count()
    fickle = split.pipeline(split.max_depth(1), lambda c: c.where(c.column == next(calls)), *STAGES)
    with pytest.raises(ValueError, match="chose differently"):
        lab.why(*WINE, ftree.Recipe(fickle))


def test_a_deep_node_is_reached():
    x, y = np.arange(1100.0)[:, None], np.arange(1100) % 2
    account = lab.why(x, y, ftree.cart(), (1,) * 1050)
    assert account.reason == "split"
    assert len(account.verdict) < 200


@pytest.mark.parametrize("missing", ["fractional", "best_side"])
@pytest.mark.parametrize(
    "criterion", [criteria.twoing, criteria.poisson_gain, criteria.absolute_error]
)
def test_a_curve_peaks_at_the_split_that_the_search_found(criterion, missing):
    x, y = noise(1, missing=0.1)
    y = y if criterion is criteria.twoing else y + np.nan_to_num(x[:, 2]) + np.arange(120) / 99 + 1
    account = lab.why(x, y, ftree.cart(criterion, missing=missing, max_depth=2), (1,))
    cut = [c for c in account.columns if c.threshold is not None and c.threshold < np.inf]
    assert cut
    for column in cut:
        thresholds, scores = account.curve(criterion, column.feature)
        assert scores.max() == pytest.approx(column.score)
        assert scores[thresholds == column.threshold] == pytest.approx(column.score)


@pytest.mark.parametrize(
    ("values", "peak"),
    [
        ([1, 2, 3, 4], "2.5"),
        ([1, 1, 3, 3], "2"),
        ([-np.inf, 1, 2, np.inf], "1.5"),
        ([-1e308, 0, 2, 1.7e308], "1"),
        (np.array(["2020-01-01", "2020-02-01", "2020-02-03", "2021-01-01"], "M8[D]"), "2020-02-02"),
    ],
)
def test_the_plot_names_each_criterion_and_its_peak(values, peak):
    account = lab.why({"<a & b>": values}, list("nnyy"), ftree.cart())
    picture = account.plot(gini_gain, criteria.information_gain)
    texts = set(ElementTree.fromstring(picture._repr_svg_()).itertext())
    assert {"<a & b>", "gini_gain", f"best 0.5 at {peak}", f"best 1 at {peak}"} <= texts
    assert "nan" not in picture


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lab.why(*WINE, ftree.cart), "must be a Recipe"),
        (lambda: lab.why(*WINE, ftree.default()), r"got default\(\); pass ftree.cart\(\)"),
        (lambda: lab.why(ftree.fit(*WINE, ftree.cart()), *WINE), "arguments of fit and not a tree"),
        (lambda: lab.why(*WINE, ftree.cart(), (0, 2)), "depth 1, which has the children 0 to 1"),
        (lambda: lab.why(*WINE, ftree.cart(), 1), "path must be a tuple"),
        (lambda: lab.why(*WINE, ftree.cart()).plot(gini_gain, feature="z"), "must be one of"),
        (lambda: lab.why(*WINE, ftree.cart()).plot(), "one or more criteria"),
        (lambda: lab.why(*weather(), ftree.cart()).plot(gini_gain), "all are nominal"),
    ],
)
def test_bad_questions_are_refused(call, message):
    with pytest.raises((IndexError, TypeError, ValueError), match=message):
        call()
