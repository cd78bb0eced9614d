import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import prune
from tests.oracle import leaves_and_risk, prunings
from tests.prune.specimens import small_trees


@given(small_trees(), st.integers(1, 8))
def test_to_size_equals_the_oracle(tree, most):
    leaves, risk = leaves_and_risk(prune.to_size(most)(tree))
    assert leaves <= most
    assert risk == pytest.approx(min(r for n, r in prunings(tree.root) if n <= most))


def test_merge_leaves_works_up_from_the_bottom():
    tree = ftree.fit({"x": range(8)}, list("aaaabbab"), ftree.id3())
    sizes = [prune.merge_leaves(gain)(tree).n_leaves for gain in (0, 0.99, 1.01)]
    assert sizes == [4, 4, 1]  # the lowest split gains 1 bit, and shields those above
