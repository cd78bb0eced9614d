import attrs
import numpy as np
import pytest

import ftree
from ftree import prune
from ftree.objectives import probabilities, quantiles

X = {"x": np.arange(40.0)}
Y = np.where(X["x"] < 25, 0, 10) + np.sin(X["x"])
BAND = quantiles([0.1, 0.5, 0.9])


def test_a_copy_with_another_loss_is_never_judged_by_pinball_loss():
    squared = attrs.evolve(BAND, loss=lambda value, rows: (rows.y - value[1]) ** 2)
    recipe = ftree.cart(objective=squared, max_depth=1)
    tree = ftree.fit(X, Y, recipe)
    with pytest.raises(ValueError, match="a loss that it does not hold"):
        ftree.evaluate(tree, X, Y)
    expected = np.mean((Y - ftree.predict(tree, X)[:, 1]) ** 2)
    assert ftree.evaluate(tree, X, Y, recipe).loss == pytest.approx(expected)


def test_a_copy_of_probabilities_with_another_loss_still_gives_labels():
    linear = attrs.evolve(probabilities(), loss=lambda shares, rows: 1 - shares[rows.y])
    recipe = ftree.cart(objective=linear, prune=prune.cross_validated(3))
    labels = np.where(Y > 5, "high", "low")
    tree = ftree.fit(X, labels, recipe)
    assert ftree.predict(tree, X).tolist() == labels.tolist()
    assert ftree.evaluate(tree, X, labels, recipe).loss == 0
    with pytest.raises(ValueError, match="a loss that it does not hold"):
        ftree.evaluate(ftree.from_json(ftree.to_json(tree)), X, labels)
