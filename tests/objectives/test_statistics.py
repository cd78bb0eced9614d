import numpy as np
import pytest
from sklearn.datasets import load_iris

import ftree
from ftree import criteria, prune, split

POLICIES = ["best_side", "fractional", "surrogate"]
SMALL = {"x": [1, 2, 3, 4], "kind": ["a", None, "b", "b"], "y": [0.5, 1.5, 4.5, 9.5]}


def messy(rows=120):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=rows), rng.integers(6, size=(rows, 2))])
    y = x[:, 0] + x[:, 2] % 2 + rng.normal(size=rows)
    x[rng.random(x.shape) < 0.1] = np.nan
    return x, y, {"nominal": ["x2"], "weights": rng.uniform(1, 3, rows)}


def moments(rows):
    y = rows.y - np.average(rows.y, weights=rows.weight)
    return np.column_stack([np.ones(len(rows)), y, y * y])


def variance_by_rows(y, weight):
    left, total = weight.cumsum()[:-1], weight.sum()
    sums = (weight * (y - np.average(y, weights=weight))).cumsum()[:-1]
    return sums**2 / (left * (total - left))


@pytest.mark.parametrize("missing", POLICIES)
def test_restating_the_built_in_statistics_grows_the_same_tree(missing):
    x, y, options = messy()
    for target, vectors in (y, moments), (y > 0, lambda rows: np.eye(2)[rows.y]):
        built_in = ftree.fit(x, target, ftree.cart(max_depth=4, missing=missing), **options)
        own = ftree.cart(max_depth=4, missing=missing, statistics=vectors)
        assert ftree.fit(x, target, own, **options) == built_in


@pytest.mark.parametrize("missing", POLICIES)
def test_variance_by_rows_grows_the_same_tree(missing):
    x, y, options = messy()
    ours, theirs = (
        ftree.fit(x, y, ftree.cart(criterion, max_depth=3, min_leaf=9, missing=missing), **options)
        for criterion in (criteria.by_rows(variance_by_rows), criteria.variance_gain)
    )
    assert ours == theirs


@pytest.mark.parametrize("missing", POLICIES)
def test_by_rows_scores_the_splits_that_another_criterion_proposed(missing):
    x, y, options = messy()
    gain, pairs = criteria.variance_gain, []

    def note(c):
        pairs.append((c.evaluate(criteria.by_rows(variance_by_rows)), c.evaluate(gain)))
        return c

    stages = split.max_depth(3), split.thresholds(gain), split.subsets(gain), note, split.best()
    ftree.fit(x, y, ftree.Recipe(split.pipeline(*stages), missing), **options)
    np.testing.assert_allclose(*np.concatenate(pairs, 1))


def test_statistics_are_worked_out_once_for_each_node():
    seen = []

    def vectors(rows):
        seen.append(rows["x"].tolist())
        return moments(rows)

    ftree.fit(SMALL, "y", ftree.cart(max_depth=1, statistics=vectors))
    assert seen == [[1, 2, 3, 4], [1, 2, 3], [4]]


def test_rows_offer_features_side_columns_targets_and_weights_in_step():
    seen = []
    data = SMALL | {"tag": ["p", "q", "r", "s"]}
    recipe = ftree.cart(max_depth=0, leaf=lambda rows: seen.append(rows) or 0)
    tree = ftree.fit(data, "y", recipe, ignore=["tag"], weights=[1, 2, 0, 3])
    (rows,) = seen
    assert [feature.name for feature in tree.schema.features] == ["x", "kind"]
    assert (rows["tag"].tolist(), rows["kind"].tolist()) == (["p", "q", "s"], ["a", None, "b"])
    assert (rows.y.tolist(), rows.weight.tolist()) == ([0.5, 1.5, 9.5], [1, 2, 3])
    with pytest.raises(KeyError, match=r"no column 'tga'.*\['tag'\]"):
        rows["tga"]


def test_a_node_stays_open_while_its_statistics_vary_even_if_its_target_does_not():
    data = {"x": [1, 2, 3, 4], "side": [0, 0, 1, 1], "y": ["same"] * 4}
    recipe = ftree.cart(statistics=lambda rows: np.eye(2)[rows["side"]])
    tree = ftree.fit(data, "y", recipe, ignore=["side"])
    assert [getattr(node, "threshold", None) for _, node in ftree.walk(tree)] == [2.5, None, None]


def test_vectors_for_each_target_are_scored_apart_and_added():
    x, y = load_iris(return_X_y=True)
    both = np.column_stack([y, np.arange(150) % 3])
    own = ftree.cart(criteria.information_gain, max_depth=3, statistics=lambda r: np.eye(3)[r.y])
    built_in = ftree.cart(criteria.information_gain, max_depth=3)
    assert ftree.fit(x, both, own) == ftree.fit(x, both, built_in)


def test_a_leaf_function_sets_every_value_and_the_risk_follows():
    tree = ftree.fit(SMALL, "y", ftree.cart(max_depth=1, leaf=lambda rows: rows.y.max()))
    assert [node.summary.value for _, node in ftree.walk(tree)] == [9.5, 4.5, 9.5]
    assert tree.root.left.summary.risk == pytest.approx(4**2 + 3**2)
    assert ftree.predict(ftree.from_json(ftree.to_json(tree)), SMALL).tolist() == [4.5] * 3 + [9.5]


def test_a_leaf_function_may_choose_the_class():
    cautious = ftree.cart(max_depth=0, leaf=lambda rows: rows.table.classes[0][rows.y.max()])
    tree = ftree.fit([[1], [2], [3]], ["fine", "fine", "ill"], cautious)
    assert (ftree.predict_one(tree, [1]), tree.root.summary.risk) == ("ill", 2)


def test_side_columns_and_leaf_values_survive_cross_validated_pruning():
    x, y, _ = messy()
    data = {"x": np.nan_to_num(x[:, 0]), "copy": y, "y": y}

    def leaf(rows):
        assert rows["copy"].tolist() == rows.y.tolist()
        return np.median(rows["copy"])

    recipe = ftree.cart(max_depth=3, leaf=leaf, prune=prune.cross_validated())
    tree = ftree.fit(data, "y", recipe, ignore=["copy"])
    leaves, predicted = ftree.apply(tree, data), ftree.predict(tree, data)
    assert leaves.any()
    assert predicted.tolist() == [np.median(y[leaves == leaf]) for leaf in leaves]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"statistics": lambda rows: rows.y}, r"shape \(4, statistics\).*returned shape \(4,\)"),
        ({"statistics": lambda rows: moments(rows).T}, r"returned shape \(3, 4\)"),
        ({"statistics": lambda rows: moments(rows) * np.nan}, "finite numbers.*for row 0"),
        ({"statistics": lambda rows: None}, r"returned shape \(\)"),
        (
            {"statistics": lambda r: np.eye(len(r)), "criterion": criteria.gini_gain},
            r"shape \(3, 1\).*returned shape \(3, 3\)",
        ),
        ({"leaf": lambda rows: np.nan}, "must return a finite number"),
        ({"leaf": lambda rows: rows.y}, "must return a finite number"),
        ({"criterion": criteria.by_rows(lambda y, w: y)}, "must return 3 scores"),
        ({"criterion": criteria.by_rows(lambda y, w: y[1:] * np.nan)}, "none NaN"),
    ],
)
def test_a_wrong_answer_from_a_users_function_is_named(settings, message):
    with pytest.raises(ValueError, match=f"<lambda>.*{message}"):
        ftree.fit(SMALL, "y", ftree.cart(**settings), task="regression")


def test_a_leaf_function_must_return_a_class():
    with pytest.raises(ValueError, match="one of the classes"):
        ftree.fit([[1], [2]], ["no", "yes"], ftree.cart(leaf=lambda rows: 0))


def test_by_rows_refuses_more_than_two_branches():
    with pytest.raises(ValueError, match=r"absolute_error scores cuts into two.*split\.subsets"):
        ftree.fit({"x": list("abc")}, [0.5, 1.5, 2.5], ftree.id3(criteria.absolute_error))


@pytest.mark.parametrize("array", ["x", "y", "weight", "side"])
def test_a_function_cannot_write_to_the_table(array):
    def vandal(rows):
        held = getattr(rows.table, array)
        (held["x1"] if array == "side" else held)[0] = 0

    x = np.arange(1.0, 7).reshape(3, 2)
    with pytest.raises(ValueError, match="read-only"):
        ftree.fit(x, [0.5, 1, 2], ftree.cart(leaf=vandal), ignore=["x1"] * (array == "side"))
    assert x.flags.writeable


def reusing_one_buffer(function):
    buffer = np.empty(10**6)

    def into_buffer(given):
        result = function(given)
        view = buffer[: result.size].reshape(result.shape)
        view[...] = result
        return view

    return into_buffer


@pytest.mark.parametrize(
    "recipe",
    [
        lambda wrap: ftree.cart(criteria.gain(wrap(criteria.gini))),
        lambda wrap: ftree.cart(criteria.gain(wrap(criteria.gini), concave=True)),
        lambda wrap: ftree.id3(wrap(criteria.gain_ratio)),
        lambda wrap: ftree.cart(criteria.gini_gain, statistics=wrap(lambda r: np.eye(2)[r.y])),
    ],
)
def test_a_function_may_return_its_own_buffer_each_time(recipe):
    x = np.random.default_rng(0).normal(size=(300, 3))
    y = x.prod(1) > 0.1
    assert ftree.fit(x, y, recipe(reusing_one_buffer)) == ftree.fit(x, y, recipe(lambda f: f))
