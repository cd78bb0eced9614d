"""The bound on the fractions of rows at one depth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree.grow import frontier
from ftree.kernels import crowding
from ftree.kernels.members import SHARED, Members, spread
from tests.oracle import shape


def holed(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 6))
    y = x.sum(1) + rng.normal(size=rows) > 0
    return np.where(rng.random(x.shape) < 0.5, np.nan, x), y


def fit_and_count(x, y, slots_per_row):
    """Return a full tree, and the most slots that a depth held."""
    counts = []

    def counting(*arguments):
        members, moves = spread(*arguments)
        counts.append(len(members.rows))
        return members, moves

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frontier, "spread", counting)
        patch.setattr(crowding, "SLOTS_ALWAYS_ALLOWED", 0)
        patch.setattr(crowding, "SLOTS_PER_ROW", slots_per_row)
        return ftree.fit(x, y, ftree.id3()), max(counts)


@given(st.integers(0, 2**32), st.integers(2, 5))
def test_light_fractions_go_whole_and_the_others_divide_as_the_known_rows_do(seed, width):
    rng = np.random.default_rng(seed)
    row_weight, part = rng.uniform(0.01, 9, 30), rng.choice([0.001, 0.049, 0.05, 1], 30)
    members = Members.everyone(row_weight * part)
    given = np.append(np.arange(width), rng.integers(SHARED, width, 30 - width)).astype(np.int32)
    branch, children, x = given.copy(), np.array([0, width]), rng.random((30, 2))
    shares = crowding.place_light_fractions(members, branch, children, x, row_weight, 3)
    below, _ = spread(members, branch, children, shares)
    known = np.array([members.weight[given == child].sum() for child in range(width)])
    for row, weight in enumerate(members.weight):
        divided = given[row] == SHARED and part[row] >= 0.05
        expected = weight * known / known.sum() if divided else [weight]
        assert below.weight[below.rows == row] == pytest.approx(expected)


def test_the_draws_follow_the_known_weights_afresh_at_each_depth():
    size = 20_000
    members = Members.everyone(np.append([1.0, 3.0], np.full(size, 0.01)))
    x = np.column_stack([np.arange(size + 2) % 200, np.arange(size + 2) // 200]).astype(float)
    drawn = np.tile(np.append([0, 1], np.full(size, SHARED)).astype(np.int32), (2, 1))
    for depth, branch in enumerate(drawn):
        crowding.place_light_fractions(members, branch, np.array([0, 2]), x, np.ones(len(x)), depth)
    assert drawn.mean(1) == pytest.approx(0.75, abs=0.015)
    assert drawn.all(0).mean() == pytest.approx(0.75**2, abs=0.015)


def test_a_tree_changes_only_if_a_depth_would_pass_the_limit():
    x, y = holed(512)
    free, most = fit_and_count(x, y, np.inf)
    assert fit_and_count(x, y, most / 512)[0] == free == ftree.fit(x, y, ftree.id3())
    assert fit_and_count(x, y, (most - 1) / 512)[0] != free
    assert fit_and_count(x, y, 8)[1] < most / 2


def test_a_bounded_tree_keeps_its_weight_and_ignores_the_order_of_the_rows():
    x, y = holed(512)
    order = np.random.default_rng(1).permutation(len(y))
    tree, shuffled = (fit_and_count(x[rows], y[rows], 2)[0] for rows in (slice(None), order))
    assert shape(tree.root) == shape(shuffled.root)
    leaves = [node for _, node in ftree.walk(tree) if not node.children]
    assert sum(leaf.summary.weight for leaf in leaves) == pytest.approx(len(y))
