import pytest
from hypothesis import given

import ftree
from ftree import Feature
from ftree.lab.strategies import trees
from tests.handmade import WEATHER, leaf, tree_of
from tests.probes import probed, rows_of

unseen_levels = pytest.mark.filterwarnings("ignore:levels unseen")


@unseen_levels
@given(probed(trees(routes=["child"])))
def test_apply_gives_the_rule_that_answers(case):
    tree, data = case
    rules = ftree.rules(tree)
    answers = [ftree.predict_one(tree, row) for row in rows_of(data)]
    assert [rules[i].value for i in ftree.apply(tree, data)] == answers


def test_apply_follows_the_heaviest_branch_and_can_abstain():
    rows = [["rain", 0], ["sun", 9], [None, None], ["hail", 9]]
    assert ftree.apply(WEATHER, rows, unseen="abstain").tolist() == [0, 2, 1, None]
    assert ftree.apply(tree_of(leaf(1, 1), Feature("x")), [[1], [2]]).tolist() == [0, 0]
