import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ftree.kernels import ranking
from ftree.kernels.ranking import UNRANKED, number_equal_rows, rank_columns


@given(st.integers(0, 10**6), st.sampled_from([(5, 3), (300, 70), (20_000, 3)]), st.booleans())
def test_ranks_are_numpys(seed, shape, every):
    rng = np.random.default_rng(seed)
    x = np.column_stack([own.round(rng.choice([0, 2, 12])) for own in rng.normal(size=shape).T])
    x[rng.random(shape) < 0.1] = rng.choice([np.nan, np.inf, -np.inf, -0.0])
    ranks = rank_columns(x, every)
    for place, cells in zip(ranks.place, x.T, strict=True):
        values, rank = np.unique(cells, return_inverse=True)
        if place == UNRANKED:
            assert not every
            assert len(values) > ranking.FEWEST_VALUES
            continue
        np.testing.assert_array_equal(ranks.of[:, place], rank)
        np.testing.assert_array_equal(ranks.values[slice(*ranks.starts[place : place + 2])], values)


@given(st.integers(0, 10**6))
def test_equal_rows_and_no_others_get_one_number(seed):
    rows = np.random.default_rng(seed).integers(4, size=(300, 4))
    ranks, labels = rank_columns(rows[:, 1:] / 3, False), rows[:, 0].astype(np.uint16)
    number, first = number_equal_rows(ranks, labels, 300)
    assert (rows[first[number]] == rows).all()
    assert sorted(np.unique(rows, axis=0, return_index=True)[1]) == first.tolist()
    assert number_equal_rows(ranks, labels, len(first) - 1) is None
