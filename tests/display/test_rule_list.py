import math

import pytest
from hypothesis import given

import ftree
from ftree.lab.strategies import trees
from ftree.tree import Feature, Leaf
from tests.handmade import branch, chain, cut, every_feature, leaf, tree_of
from tests.probes import probed, rows_of, value_of

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")


def share(rule, row, levels):
    """Return how much of a row a rule takes."""
    taken = 1.0
    for c in rule.conditions:
        value = value_of(c.feature, row)
        if value is None or (c.levels is not None and value not in levels[c.feature]):
            taken *= c.missing
        elif c.levels is not None:
            taken *= value in c.levels
        else:
            taken *= (c.low is None or c.low < value) and (c.high is None or value <= c.high)
    return taken


@given(probed(trees(routes=["child"], kinds=["number", "nominal"], linear=True)))
def test_a_row_meets_the_rule_of_its_leaf_and_no_other(case):
    tree, data = case
    rules, levels = ftree.rules(tree), {f.name: f.levels for f in tree.schema.features}
    for row, position in zip(rows_of(data), ftree.apply(tree, data), strict=True):
        assert [i for i, rule in enumerate(rules) if share(rule, row, levels)] == [position]


@given(
    probed(trees(routes=["child", "fractional"], kinds=["number"], task="regression", targets=1))
)
def test_the_shares_of_missing_values_are_those_that_predict_uses(case):
    tree, data = case
    rules = ftree.rules(tree)
    means = [sum(share(rule, row, {}) * rule.value for rule in rules) for row in rows_of(data)]
    assert means == pytest.approx(ftree.predict(tree, data))


@given(trees(linear=True))
def test_there_is_a_hashable_rule_for_each_leaf_in_order(tree):
    leaves = [node.summary for _, node in ftree.walk(tree) if isinstance(node, Leaf)]
    rules = ftree.rules(tree)
    assert hash(rules) == hash(ftree.rules(tree))
    assert [(r.value, r.support, r.counts) for r in rules] == [
        (s.value, s.weight, s.counts) for s in leaves
    ]


def test_intervals_merge_however_deep():
    rule = ftree.rules(chain(3000, 1))[2000]
    assert str(rule) == "if 1999.5 < x <= 2000.5 then a (1)"
    assert rule.conditions == (ftree.Condition("x", 1999.5, 2000.5, missing=0),)


def test_rules_list_only_levels_that_can_reach_the_leaf():
    inner = branch("x", [("p", "s"), ("q",)], [leaf(1, 0), leaf(0, 1)], 1)
    root = branch("x", [("p", "q", "r"), ("s",)], [inner, leaf(3, 1)], 1)
    assert list(map(str, ftree.rules(tree_of(root, Feature("x", "nominal", tuple("pqrs")))))) == [
        "if x = p then a (1)",
        "if x in {q, r} then b (1)",
        "if (x = s or missing) then a (3 of 4)",
    ]


def test_rules_state_every_kind_of_route():
    assert list(map(str, ftree.rules(every_feature())))[1:5] == [
        "if 色泽 in {it's, 青绿} and (size <= 0.3333 or missing) and picked > 2024-03-11 12:00 "
        "then b (2.5 of 3.5) [missing: 色泽 77.8%, picked by surrogate]",
        "if 色泽 in {it's, 青绿} and size > 0.3333 then b (4) [missing: 色泽 77.8%]",
        'if 色泽 = "" and size is not missing then a (2) [missing: 色泽 22.2%]',
        'if 色泽 = "" and size is missing then b (1) [missing: 色泽 22.2%]',
    ]
    assert str(*ftree.rules(tree_of(leaf(1, 2)))) == "always b (2 of 3)"


def test_a_test_for_missing_values_leaves_no_infinite_bound_in_the_text():
    root = cut("x", 1, leaf(1, 0), cut("x", math.inf, leaf(1, 0), leaf(0, 1), 1), 1)
    texts = [str(rule.conditions[0]) for rule in ftree.rules(tree_of(root))]
    assert texts == ["x <= 1", "x > 1", "x is missing"]
