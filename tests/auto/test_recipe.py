"""The recipe that `fit` uses when given none."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ftree
from ftree import datasets
from ftree.lab.strategies import tables
from tests import oracle
from tests.oracle import shape


def noisy(rows, seed=0):
    rng = np.random.default_rng(seed)
    x, kind = rng.normal(size=(rows, 3)), rng.choice(list("abcd"), rows)
    y = x[:, 0] + x[:, 1] + (kind == "a") + 0.7 * rng.normal(size=rows) > 0
    x[rng.random(x.shape) < 0.05] = np.nan
    return {"u": x[:, 0], "v": x[:, 1], "noise": x[:, 2], "kind": kind}, y


@pytest.fixture(scope="module")
def distilled():
    return ftree.fit(*noisy(300))


@pytest.mark.parametrize("example", [datasets.weather, datasets.watermelon])
def test_a_teaching_table_shows_its_textbook_tree(example):
    tree = ftree.fit(*example())
    assert str(tree) == str(ftree.fit(*example(), ftree.c45()))
    assert ftree.predict_proba(tree, example()[0]).min() > 0
    assert tree.n_leaves >= 4


def test_it_is_smaller_and_more_accurate_than_a_full_tree():
    (data, y), sizes = noisy(5000, seed=9), []
    for seed in range(5):  # one table's size can double by chance
        trees = [ftree.fit(*noisy(300, seed), recipe) for recipe in (None, ftree.cart())]
        ours, theirs = ((ftree.predict(tree, data) == y).mean() for tree in trees)
        assert ours > theirs
        sizes.append([tree.n_leaves for tree in trees])
    distilled, full = np.mean(sizes, 0)
    assert distilled < full / 2


def test_it_is_an_ordinary_tree_of_the_tables_own_rows(distilled):
    data, y = noisy(300)
    for node, rows in oracle.visits(distilled, data, np.ones(300)):
        assert node.summary.counts == tuple(np.bincount(y[list(rows)], minlength=2))
        if isinstance(node, ftree.ThresholdSplit) and node.threshold < np.inf:
            x = data[node.feature][list(rows)]
            low, high = x[x <= node.threshold].max(), x[x > node.threshold].min()
            assert node.threshold == pytest.approx((low + high) / 2)
    assert ftree.from_json(ftree.to_json(distilled)) == distilled


def test_neither_row_order_nor_weights_for_copies_change_it():
    data, y = noisy(100)
    copies = np.random.default_rng(0).integers(1, 3, 100)
    rows = np.random.default_rng(0).permutation(np.arange(100).repeat(copies))
    repeated = ftree.fit({name: cells[rows] for name, cells in data.items()}, y[rows])
    assert ftree.fit(data, y, weights=copies) == repeated


def test_a_rule_without_noise_is_found_exactly():
    x = np.arange(200.0)
    assert shape(ftree.fit({"x": x}, x > 77)) == ("x", 77.5, (False, 78), (True, 122))


@pytest.mark.parametrize("rows", [400, 12_000])
def test_a_useless_column_of_many_levels_is_not_used(rows):
    data, y = noisy(rows)
    data["postcode"] = np.random.default_rng(5).integers(0, rows // 4, rows)
    tree = ftree.fit(data, y, nominal=["postcode"])
    assert "postcode" not in {getattr(node, "feature", None) for _, node in ftree.walk(tree)}
    assert tree.n_leaves > 2


@pytest.mark.parametrize("target", ["classes", "numbers", "two classes"])
def test_the_depth_can_be_limited(target):
    data, y = noisy(200)
    y = {"classes": y, "numbers": y + np.linspace(0, 0.1, 200), "two classes": np.c_[y, ~y]}[target]
    assert ftree.fit(data, y, ftree.default(max_depth=1)).n_leaves == 2


def test_odd_columns_and_labels_that_say_nothing_still_give_a_tree():
    rng = np.random.default_rng(0)
    data = {
        "empty": [None] * 60,
        "constant": [1] * 60,
        "wild": rng.choice([-np.inf, 0, np.inf], 60),
    }
    with pytest.warns(UserWarning, match="nothing was found"):
        tree = ftree.fit(data, ["a", "b"] * 29 + ["rare", "a"])
    assert tree.root.summary.counts == (30, 29, 1)


def test_regression_keeps_the_steps_and_drops_the_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 3, (600, 2))
    tree = ftree.fit(x, 5 * np.floor(x[:, 0]) + rng.normal(size=600))
    assert ftree.predict(tree, [[0.5, 1], [1.5, 1], [2.5, 1]]) == pytest.approx([0, 5, 10], abs=0.5)
    assert tree.n_leaves < 10


def continuous(rows, seed, numbers):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    y = 1.5 * (x[:, 0] > 0) + 0.5 * x[:, 1] + rng.normal(size=rows)
    return dict(zip("abcd", x.T, strict=True)), y if numbers else y > 0.75


def take(data, rows):
    return {name: cells[rows] for name, cells in data.items()}


def skill(tree, data, y):
    scores = ftree.evaluate(tree, data, y)
    return 1 - scores.log_loss / scores.constant.log_loss if tree.classes else scores.r2


def questions(tree):
    return [node.questions for _, node in ftree.walk(tree)]


@pytest.fixture(scope="module", params=[False, True], ids=["classes", "numbers"])
def plain(request):
    """A table, its tree, and a check that another tree is about as large and as good."""
    data, y = continuous(600, 0, request.param)
    tree, fresh = ftree.fit(data, y), continuous(5000, 1, request.param)

    def check(other, **more):
        assert other.n_leaves <= 3 * tree.n_leaves  # the seed alone can double it
        assert skill(other, fresh[0] | more, fresh[1]) > skill(tree, *fresh) - 0.04

    assert skill(tree, *fresh) > 0.2
    return data, y, tree, check


def test_scaled_weights_and_shuffled_copies_add_no_evidence(plain):
    data, y, tree, _ = plain
    for weight in 0.01, 3, 1e6:
        assert questions(ftree.fit(data, y, weights=np.full(600, weight))) == questions(tree)
    rows = np.random.default_rng(0).permutation(np.arange(600).repeat(2))
    assert questions(ftree.fit(take(data, rows), y[rows])) == questions(tree)


def test_survey_weights_add_no_evidence(plain):
    data, y, _, check = plain
    check(ftree.fit(data, y, weights=np.random.default_rng(0).integers(500, 3000, 600)))


def test_many_rows_of_one_subject_count_once_whether_alike_or_named(plain):
    data, y, _, check = plain
    rng, rows = np.random.default_rng(0), np.arange(600).repeat(5)
    slips = (
        y[rows] ^ (rng.random(3000) < 0.02)
        if y.dtype == bool
        else y[rows] + rng.normal(0, 0.2, 3000)
    )
    check(ftree.fit(take(data, rows), slips))
    visits = {name: cells[rows] + rng.normal(0, 0.01, 3000) for name, cells in data.items()}
    grouped = ftree.fit(visits | {"patient": rows}, slips, groups="patient")
    assert "patient" not in grouped.schema.by_name
    check(grouped)
    assert ftree.fit(visits, slips).n_leaves > 2 * grouped.n_leaves


def test_an_identifier_changes_nothing(plain):
    data, y, tree, _ = plain
    assert ftree.fit({"parcel": [f"p{i}" for i in range(600)]} | data, y).root == tree.root
    sorted_by_target = data | {"row_id": y.argsort(kind="stable").argsort()}
    with pytest.warns(UserWarning, match="left out 'row_id' as an identifier"):
        assert ftree.fit(sorted_by_target, y).root == tree.root
    assert ftree.fit(sorted_by_target, y, ftree.default(keep="row_id")).root.feature == "row_id"


@pytest.mark.parametrize("levels", [20, 150])
def test_a_useless_many_valued_column_changes_little(plain, levels):
    data, y, _, check = plain
    tree = ftree.fit(data | {"zip": np.arange(600) % levels}, y, nominal="zip")
    check(tree, zip=np.arange(5000) % levels)


def test_a_useful_many_valued_column_is_used():
    rng = np.random.default_rng(0)
    effect, shop = rng.normal(0, 1.5, 100), rng.integers(0, 100, 3000)
    data, y = {"shop": shop, "x": rng.normal(size=3000)}, effect[shop] + rng.normal(size=3000)
    tree = ftree.fit(take(data, slice(1500)), y[:1500], nominal="shop")
    assert skill(tree, take(data, slice(1500, None)), y[1500:]) > 0.55


def test_a_frequency_table_gives_the_tree_of_its_rows():
    columns = {"Deck": [*"abcd"], "Sex": [*"fm"], "Age": ["old", "young"], "Survived": [*"ny"]}
    table = pd.MultiIndex.from_product(columns.values(), names=columns).to_frame(index=False)
    table["Freq"] = np.append(1, np.random.default_rng(0).integers(0, 12, 31) ** 2)
    rows = (
        table.loc[table.index.repeat(table.Freq)]
        .drop(columns="Freq")
        .sample(frac=1, random_state=0)
    )
    tree = ftree.fit(table, "Survived", weights="Freq")
    assert tree == ftree.fit(rows, "Survived")
    assert tree.n_leaves > 4
    assert tree == ftree.fit(table, "Survived", counts="Freq")


@pytest.mark.parametrize("levels", [2, 40])
def test_a_lookup_table_with_equal_repeats_is_learnt_whole(levels):
    code = np.arange(levels).repeat(30)
    data, y = {"code": code, "name": [f"n{i}" for i in code]}, [f"c{i}" for i in code]
    assert ftree.predict(ftree.fit(data, y, nominal="code"), data).tolist() == y


def test_a_rare_event_is_ranked_and_never_ruled_out():
    rng = np.random.default_rng(0)
    x = rng.random((8000, 4))
    y = rng.random(8000) < np.where(x[:, 0] > 0.8, 0.25, 0.02)
    tree = ftree.fit(x[:4000], y[:4000])
    assert ftree.evaluate(tree, x[4000:], y[4000:]).auc > 0.75
    assert ftree.predict_proba(tree, [[0.9, 0.5, 0.5, 0.5]])[0, 1] == pytest.approx(0.25, abs=0.06)
    assert ftree.predict_proba(tree, x).min() > 0
    balanced = ftree.fit(x, y, ftree.default(class_weights="balanced"))
    assert ftree.predict(balanced, x)[x[:, 0] > 0.82].mean() > 0.95


@pytest.mark.parametrize("numbers", [False, True])
def test_noise_gives_a_leaf_that_says_so(numbers):
    (data, _), (_, y) = continuous(400, 0, numbers), continuous(400, 1, numbers)
    with pytest.warns(UserWarning, match="nothing was found that predicts 'y'"):
        assert ftree.fit(data, y).n_leaves == 1


def test_the_leaves_can_be_limited_in_number_and_in_size(plain):
    data, y, tree, _ = plain
    assert 2 <= ftree.fit(data, y, ftree.default(max_leaves=3)).n_leaves <= 3 < tree.n_leaves
    heavy = ftree.fit(data, y, ftree.default(min_leaf=100))
    assert heavy.n_leaves > 2
    assert min(node.summary.weight for _, node in ftree.walk(heavy)) >= 100
    assert ftree.fit(*datasets.weather(), ftree.default(max_leaves=4)).n_leaves <= 4


@pytest.mark.filterwarnings("ignore:nothing was found")
@settings(max_examples=25)
@given(
    st.sampled_from(["classification", "regression"]).flatmap(
        lambda task: tables(task=task, rows=(1, 60), missing=True)
    )
)
def test_any_table_gives_a_sound_tree_in_any_order(columns_and_y):
    data, y = columns_and_y
    tree = ftree.fit(data, y)
    assert ftree.from_json(ftree.to_json(tree)) == tree
    assert all(node.summary.weight for _, node in ftree.walk(tree)) or len(y) < 25
    backwards = ftree.fit({name: cells[::-1] for name, cells in data.items()}, y[::-1])
    assert questions(backwards) == questions(tree)


def test_steps_without_noise_get_their_exact_values():
    x = np.arange(300.0)
    tree = ftree.fit({"x": x}, x // 100 * 0.5)
    assert tree.n_leaves == 3
    assert (ftree.predict(tree, {"x": x}) == x // 100 * 0.5).all()


@pytest.mark.parametrize(("scale", "offset"), [(1e100, 0), (1e-100, 0), (1, 1e9)])
def test_the_targets_unit_does_not_matter(scale, offset):
    data, y = continuous(200, 0, numbers=True)
    ours, theirs = ftree.fit(data, y), ftree.fit(data, y * scale + offset)
    restored = (ftree.predict(theirs, data) - offset) / scale
    assert np.corrcoef(restored, ftree.predict(ours, data))[0, 1] > 0.95


def test_the_luck_of_a_very_rare_event_is_not_taken_for_structure():
    rng = np.random.default_rng(0)
    x = rng.random((60_000, 4))
    tree = ftree.fit(x, rng.random(60_000) < np.where(x[:, 0] > 0.97, 0.03, 0.0001))
    assert tree.root.feature == "x0"
    assert tree.n_leaves < 12


def test_very_many_classes_with_few_rows_each_are_still_told_apart():
    rng = np.random.default_rng(0)
    centres, y = rng.normal(0, 2, (400, 6)), np.arange(1200) % 400
    x, fresh = centres[y] + rng.normal(size=(2, 1200, 6))
    assert skill(ftree.fit(x, y, task="classification"), fresh, y) > 0.05


def test_one_row_is_a_leaf():
    with pytest.warns(UserWarning, match="nothing was found"):
        assert ftree.fit({"x": [1]}, [2.5]).root.summary.value == 2.5


def test_too_many_classes_are_refused_with_a_recipe_that_takes_them():
    data = {"size": np.arange(1002) // 2, "kind": [f"kind {n // 2}" for n in range(1002)]}
    with pytest.raises(ValueError, match=r"501 classes, and the default's limit is 500; .*cart"):
        ftree.fit(data, "kind")
    assert ftree.fit(data, "kind", ftree.cart()).n_leaves == 501
