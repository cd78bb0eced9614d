import numpy as np
import pytest

import ftree
from ftree import prune

Y = np.random.default_rng(0).normal(size=60)
DATA = {"x": np.arange(60.0), "y": Y}
WEIGHTS = (np.arange(60) % 3 > 0) * 1.0


def looked_up(rows):
    assert rows.index.tolist() == rows["x"].tolist()
    assert rows.table.y[rows.positions, 0].tolist() == rows.y.tolist()
    return Y[rows.index]


BY_INDEX = ftree.Objective(
    lambda rows: np.average(looked_up(rows), weights=rows.weight),
    lambda value, rows: (looked_up(rows) - value) ** 2,
)


@pytest.mark.parametrize("pruner", [None, prune.honest(), prune.cross_validated()])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_index_holds_the_callers_positions(pruner, weights):
    own, usual = (
        ftree.fit(DATA, "y", ftree.cart(objective=o, min_leaf=5, prune=pruner), weights=weights)
        for o in (BY_INDEX, None)
    )
    assert ftree.predict(own, DATA) == pytest.approx(ftree.predict(usual, DATA))
