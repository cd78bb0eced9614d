import math

import pytest
from hypothesis import Phase, find, given, settings

import ftree
from ftree.lab.strategies import counts, tables, trees
from ftree.tree import NominalSplit, Surrogates, preorder


@given(counts(classes=3, branches=(2, 4), whole=True))
def test_counts_have_the_shape_asked_for_and_no_empty_branch(drawn):
    assert drawn.shape in [(2, 3), (3, 3), (4, 3)]
    assert (drawn.sum(-1) > 0).all()
    assert (drawn == abs(drawn.round())).all()


@given(tables(nominal=False, ties=False, task="regression"))
def test_a_table_without_ties_is_learnt_by_heart(table):
    data, target = table
    assert all(len(set(column)) == len(target) for column in data.values())
    tree = ftree.fit(data, target, ftree.cart(), task="regression")
    assert ftree.predict(tree, data) == pytest.approx(target)


@given(trees(splits=(1, 6)))
def test_the_summaries_of_a_drawn_tree_add_up(tree):
    splits = [node for node in preorder(tree.root) if node.children]
    assert 1 <= len(splits) <= 6
    for node in splits:
        assert node.summary.weight == pytest.approx(sum(c.summary.weight for c in node.children))


def any_node(holds):
    return lambda tree: any(map(holds, preorder(tree.root)))


@pytest.mark.parametrize(
    ("strategy", "holds"),
    [
        (tables(missing=True), lambda table: None in table[0]["x0"]),
        (tables(missing=True), lambda table: math.nan in table[0]["x0"]),
        (trees(), lambda tree: tree.schema.costs),
        (trees(), lambda tree: len(tree.classes_by_target) == 2),
        (trees(), any_node(lambda node: node.summary.weight == 0)),
        (trees(), any_node(lambda node: len(node.children) > 2)),
        (trees(), any_node(lambda node: isinstance(node, NominalSplit) and () in node.groups)),
        (trees(), any_node(lambda node: isinstance(getattr(node, "missing", 0), Surrogates))),
    ],
    ids=range(8),
)
def test_the_strategies_reach_the_rare_cases(strategy, holds):
    assert holds(
        find(strategy, holds, settings=settings(max_examples=300, phases=[Phase.generate]))
    )
