import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ftree import criteria, split
from ftree.conventions import name_of
from ftree.criteria import information_gain
from tests.split.stages import at_root


@pytest.mark.parametrize("missing", ["best_side", "fractional"])
@pytest.mark.parametrize("criterion", [information_gain, criteria.absolute_error], ids=name_of)
@given(
    rows=st.lists(st.tuples(st.sampled_from([*"abcd", None]), st.integers(0, 2)), max_size=20),
    least=st.integers(1, 3),
)
def test_one_against_rest_finds_the_best_single_level(criterion, missing, rows, least):
    rows = [("a", 0), ("a", 1), *rows]
    placed = [row for row in rows if row[0] or missing == "best_side"]

    def worth(chosen):
        sides = [[y for x, y in placed if (x in chosen) == side] for side in (True, False)]
        if min(map(len, sides)) < least:
            return -math.inf
        if criterion is information_gain:
            return criterion([np.bincount(side, minlength=3) for side in sides])
        return criterion(np.concatenate(sides), np.ones(len(placed)))[len(sides[0]) - 1]

    choices = [{x, extra or None} for x, _ in placed for extra in (x, None)]
    expected = max(map(worth, choices)) * len(placed) / len(rows)
    x, y = map(list, zip(*rows, strict=True))
    stages = split.min_leaf(least), split.one_against_rest(criterion)
    c = at_root({"x": x}, y, *stages, missing=missing, criterion=criterion)
    assert max(c.score[c.proposed], default=-math.inf) == pytest.approx(expected)
    again = c.with_score(0).evaluate(criterion)
    assert max(again, default=-math.inf) == pytest.approx(expected)
