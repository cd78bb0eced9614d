"""A split on a `Linear` does what a split on a column of its values does."""

import base64
import json
import math
import pickle

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import ftree
from ftree import Feature, Linear, Schema, Surrogates, ThresholdSurrogate, Tree, prune
from ftree.lab.strategies import trees
from ftree.tree import Terms, flatten, fold, preorder, with_children
from ftree.tree.model import grown_tree, questions_in
from tests.handmade import cut, leaf, tree_of
from tests.probes import probed, rows_of, value_of

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")

BURDEN = Linear({"debt": 1, "income": -0.4})


def loans(missing=0):
    high = cut(BURDEN, 30, leaf(1, 3), leaf(0, 4), missing)
    return tree_of(cut(BURDEN, 12, cut("age", 25, leaf(1, 2), leaf(9, 0), 1), high, missing))


def with_features(tree, rename, features):
    def renamed(node, children):
        node = with_children(node, children)
        return attrs.evolve(node, feature=rename(node.feature)) if children else node

    schema = attrs.evolve(tree.schema, features=features)
    return Tree(fold(tree, renamed), tree.classes, schema)


def as_columns(tree, data):
    """Return a tree that tests a new column in place of each sum, and the data with those."""
    tested = [question.feature for question in questions_in(tree.root)]
    names = {own: repr(own) for own in tested if isinstance(own, Linear)}
    sums = {name: [value_of(own, row) for row in rows_of(data)] for own, name in names.items()}
    features = [*tree.schema.features, *map(Feature, sums)]
    return with_features(tree, lambda own: names.get(own, own), features), data | sums


def as_arrays(tree):
    """Return an equal tree whose nodes are not built, as growing leaves one."""
    flat = attrs.evolve(flatten(tree))
    return grown_tree(flat, tree.classes, tree.objective)


def described(tree):
    nodes = preorder(tree.root)
    return [(n.summary, getattr(n, "threshold", 0), getattr(n, "neighbours", 0)) for n in nodes]


def test_it_is_a_value_whose_order_counts():
    same = [Linear(BURDEN.terms), Linear(pd.Series({"debt": 1, "income": -0.4}))]
    same += [eval(repr(BURDEN)), pickle.loads(pickle.dumps(BURDEN)), attrs.evolve(BURDEN)]
    assert {BURDEN, *same} == {BURDEN}
    assert Linear(BURDEN.terms[::-1]) != BURDEN
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        BURDEN.terms = ()


@pytest.mark.parametrize(
    ("terms", "error", "message"),
    [
        ({}, ValueError, "one or more columns"),
        ("debt", ValueError, "one or more columns"),
        (None, ValueError, "one or more columns"),
        ({0: 1}, TypeError, "name as text"),
        ({"x": "1"}, TypeError, "'x' must be a number"),
        ({"x": 0}, ValueError, "'x' must be finite and not 0"),
        ({"x": math.nan}, ValueError, "'x' must be finite"),
        ({"x": -math.inf}, ValueError, "'x' must be finite"),
        ([("x", 1), ("x", 2)], ValueError, "'x' more than once"),
    ],
)
def test_bad_terms_are_refused(terms, error, message):
    with pytest.raises(error, match=message):
        Linear(terms)


@pytest.mark.parametrize("kind", ["date", "nominal", "ordered"])
def test_its_columns_must_be_numbers_in_the_schema(kind):
    root = cut(BURDEN, 0, leaf(1, 0), leaf(0, 1))
    assert tree_of(root).schema.features == (Feature("debt"), Feature("income"))
    with pytest.raises(ValueError, match=f"adds up numbers, but 'income' is of the kind '{kind}'"):
        tree_of(root, Feature("debt"), Feature("income", kind))
    with pytest.raises(ValueError, match="'income', which is not in the schema"):
        tree_of(root, Feature("debt"))


def test_what_cannot_be_right_is_refused_by_name():
    with pytest.raises(TypeError, match="a surrogate's feature must be a column's name"):
        ThresholdSurrogate(BURDEN, 0)
    data = {"debt": [1, 50], "income": [1, 2], "age": [20, 30], "y": ["a", "b"]}
    with pytest.raises(ValueError, match=r"SHAP values need .* Linear\({'debt'"):
        ftree.shap_values(loans(), data)
    with pytest.raises(ValueError, match="monotonic cannot keep an order along 'income'"):
        ftree.refit(loans(), data, recipe=ftree.cart(monotonic={"income": -1}))
    assert ftree.refit(loans(), data, recipe=ftree.cart(monotonic={"age": 1})).n_leaves == 4


@given(probed(trees((1, 8), kinds=["number", "number", "nominal"], linear=True)))
def test_rows_go_where_a_column_of_the_sums_would_send_them(case):
    tree, data = case
    plain, more = as_columns(tree, data)
    for own in tree, as_arrays(tree):
        np.testing.assert_equal(ftree.predict(own, data), ftree.predict(plain, more))
        np.testing.assert_equal(ftree.apply(own, data), ftree.apply(plain, more))
        assert not (ftree.decision_path(own, data) != ftree.decision_path(plain, more)).nnz
    for row, wider in zip(rows_of(data)[:12], rows_of(more), strict=False):
        assert ftree.predict_one(tree, row) == ftree.predict_one(plain, wider)
        assert ftree.explain(tree, row).path == ftree.explain(plain, wider).path
    assert pickle.loads(pickle.dumps(as_arrays(tree))) == tree


@pytest.mark.parametrize("built", [True, False])
@pytest.mark.parametrize("missing", ["fractional", "surrogate", "best_side"])
@pytest.mark.parametrize(
    "pruner", [prune.error_based(0.05), prune.cost_complexity(0.01), prune.shrink(5)], ids=repr
)
def test_refitting_and_pruning_are_as_on_a_column_of_the_sums(pruner, missing, built):
    rng = np.random.default_rng(0)
    x = np.where(rng.random((3, 300)) < 0.05, np.nan, rng.normal(size=(3, 300)))
    data = dict(zip(["debt", "income", "age"], x, strict=True))
    y = np.where(x[0] - 0.4 * x[1] + rng.normal(size=300) > 0, "a", "b")
    more = data | {"burden": BURDEN.of(data)}
    recipe = ftree.cart(missing=missing)
    plain = ftree.fit(more, y, recipe)

    def without_surrogates_on_it(node, children):
        node = with_children(node, children)
        if not children or not isinstance(node.missing, Surrogates):
            return node
        tests = [test for test in node.missing.tests if test.feature != "burden"]
        return attrs.evolve(node, missing=Surrogates(tests, node.missing.otherwise))

    plain = attrs.evolve(plain, root=fold(plain, without_surrogates_on_it))
    features = plain.schema.features[:3]
    tree = with_features(plain, lambda own: BURDEN if own == "burden" else own, features)
    if not built:
        tree = as_arrays(tree)
    pruned = pruner(ftree.refit(tree, data, y), ftree.training(data, y, recipe))
    expected = pruner(ftree.refit(plain, more, y), ftree.training(more, y, recipe))
    assert described(pruned) == described(expected)
    assert pruned.root.feature == BURDEN
    np.testing.assert_equal(ftree.predict_proba(pruned, data), ftree.predict_proba(expected, more))


def test_terms_are_taken_by_position():
    schema = Schema([Feature("income"), Feature("debt")])
    terms = Terms.of([None, BURDEN, Linear({"income": 2})], schema).take(np.array([2, -1, 0, 1]))
    assert [own.tolist() for own in terms] == [[0, 1, 1, 1, 3], [0, 1, 0], [2, 1, -0.4]]


@pytest.mark.parametrize(
    ("terms", "text"),
    [
        ({"a": -1, "b": 1}, "−a + b"),
        ({"a": -2.5, "mean size": 1e-7, "c": -3}, "−2.5·a + 1e-07·mean size − 3·c"),
        ({"a - b": 1, "1": -1, "c+d": 2, "": 1}, '"a - b" − "1" + 2·"c+d" + ""'),
    ],
)
def test_it_is_written_as_a_person_would(terms, text):
    assert str(Linear(terms)) == text


def test_a_tree_prints_its_sums():
    tree = loans()
    assert "├─ debt − 0.4·income <= 12 *\n" in str(tree)
    assert str(ftree.rules(tree)[2]) == "if 12 < debt − 0.4·income <= 30 then b (3 of 4)"
    assert list(ftree.to_dict(tree)) == ["debt − 0.4·income"]
    for draw in ftree.to_svg, ftree.to_dot, ftree.to_html:
        assert "debt − 0.4·income" in draw(tree)
    (change,) = ftree.diff(tree, attrs.evolve(tree, root=attrs.evolve(tree.root, threshold=13)))
    assert str(change) == "() threshold: debt − 0.4·income <= 12 ⇒ debt − 0.4·income <= 13"


def test_a_picture_counts_the_terms_that_it_has_no_room_for():
    linear = Linear({f"measurement {i}": 0.125 for i in range(30)})
    dot = ftree.to_dot(tree_of(cut(linear, 0, leaf(1, 0), leaf(0, 1))))
    assert r"+ 0.125·measurement 4\n… 25 more terms" in dot


@pytest.mark.parametrize(
    ("debt", "income", "reading"),
    [
        (0.1, 3, "it is -1.1\n"),
        (12 + 1e-12, 0, "it is 12.000000000001\n"),
        (1, None, "missing (no income), so"),
        (math.inf, math.inf, "missing (infinities cancel), so"),
    ],
)
def test_an_explanation_gives_the_sum(debt, income, reading):
    assert reading in str(ftree.explain(loans(), {"debt": debt, "income": income, "age": 30}))


def test_its_columns_share_its_importance_whatever_their_units():
    shares = ftree.importances(loans())
    assert shares["debt"] == shares["income"] > 0
    assert sum(shares.values()) == pytest.approx(1)


def test_each_of_its_columns_is_read(tmp_path):
    tree = tree_of(cut(BURDEN, 12, leaf(2, 0), leaf(0, 2), 0))
    (path := tmp_path / "new.csv").write_text("income,debt,y\n10,20,b\n30,20,a\n10,5,a\n")
    data = ftree.read_csv(path, tree=tree)
    assert ftree.predict(tree, data).tolist() == ["b", "a", "a"]
    assert min(ftree.importances(tree, data=data).values()) > 0
    values, shares = ftree.partial_dependence(tree, data, "income")
    assert (values.tolist(), shares[:, 1].tolist()) == ([10, 30], [2 / 3, 0])
    frame = pytest.importorskip("dask.dataframe").from_pandas(pd.read_csv(path), 2)
    assert ftree.predict(tree, frame).compute().tolist() == ["b", "a", "a"]


def test_only_a_split_on_a_sum_is_saved_with_terms():
    root, on_age, *_ = json.loads(ftree.to_json(loans()))["nodes"]
    assert (root["feature"], root["terms"]) == (str(BURDEN), [["debt", 1], ["income", -0.4]])
    assert "terms" not in on_age


def test_stability_counts_each_of_its_columns():
    class Fixed:
        task = None

        def fit(self, table):
            return tree_of(cut(BURDEN, 12, leaf(2, 0), leaf(0, 2), 0))

    data = {"debt": range(20), "income": [1, 2] * 10}
    found = ftree.lab.stability(data, ["a", "b"] * 10, Fixed())
    assert found.root == found.used == {"debt": 1, "income": 1}
    assert not found.thresholds


def test_a_forest_predicts_and_saves_without_making_a_linear():
    forest = ftree.from_json(text := ftree.to_json(ftree.Forest([loans(), loans(1)])))
    data = {"debt": [1, 50], "income": [1, 2], "age": [30, 30]}
    assert ftree.predict(forest, data).tolist() == ["a", "b"]
    assert ftree.to_json(forest) == text
    assert not any("linears" in vars(flatten(tree)) for tree in forest.trees)


@pytest.mark.parametrize(
    ("field", "numbers", "fault"),
    [
        ("count", [2, 0, -1], "count must be from 0"),
        ("count", [2, 0, 1], "terms.feature: 'data' must hold"),
        ("feature", [0, 3, 0, 1], "one of the 3 features"),
        ("feature", [0, 0, 0, 1], "more than once"),
        ("feature", [1, 0, 0, 1], "that of its first term"),
        ("coefficient", [1, 0, 1, 1], "finite and not 0"),
    ],
)
def test_a_forests_bad_terms_are_refused(field, numbers, fault):
    document = json.loads(ftree.to_json(ftree.Forest([loans()])))
    data = base64.b64encode(np.int8(numbers).tobytes()).decode()
    document["splits"]["terms"][field] = {"type": "int8", "data": data}
    with pytest.raises(ValueError, match=fault):
        ftree.from_json(json.dumps(document))
