"""Intervals from what the nodes hold."""

import numpy as np
import pytest

import ftree
from ftree import objectives


@pytest.mark.parametrize("level", [0.5, 0.99, 0.999])
def test_an_interval_on_two_degrees_of_freedom_has_students_quantile(level):
    data = {"x": [0] * 6, "drug": [0, 0, 0, 1, 1, 1], "y": [1.0, 2.5, 3, 4, 7, 5.5]}
    tree = ftree.fit(data, "y", ftree.cart(objective=objectives.effect("drug")))
    low, high = ftree.predict_interval(tree, data, level)[0]
    quantile = level * np.sqrt(2 / (1 - level**2))  # which has a closed form for two
    error = tree.root.summary.details["standard_error"]
    assert (high - low) / 2 == pytest.approx(quantile * error)


def test_a_tree_of_prices_is_pointed_to_quantiles():
    tree = ftree.fit({"area": [40, 90]}, [1.5, 3.2], ftree.cart())
    with pytest.raises(ValueError, match=r"range .*objectives\.quantiles") as refusal:
        ftree.predict_interval(tree, {"area": [50]})
    assert "usual" not in str(refusal.value)
