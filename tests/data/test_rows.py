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


def test_so_it_does_in_rows_that_are_scored_or_refitted():
    recipe = ftree.cart(objective=BY_INDEX, max_depth=2)
    tree, usual = ftree.fit(DATA, "y", recipe), ftree.fit(DATA, "y", ftree.cart(max_depth=2))
    loss = np.average((ftree.predict(usual, DATA) - Y) ** 2, weights=WEIGHTS)
    assert ftree.evaluate(tree, DATA, weights=WEIGHTS, recipe=recipe).loss == pytest.approx(loss)
    refitted = ftree.refit(tree, DATA, weights=WEIGHTS, recipe=recipe)
    assert refitted.root.summary.value == pytest.approx(np.average(Y, weights=WEIGHTS))
