"""The words for what a node answers."""

import numpy as np
import pytest

import ftree


def stump(events_on_the_right, prune=None):
    y = ["Yes"] * 1 + ["No"] * (199 - events_on_the_right) + ["Yes"] * events_on_the_right
    return ftree.fit({"x": np.arange(200) // 100}, y, ftree.cart(prune=prune))


@pytest.mark.parametrize("show", [str, ftree.to_svg, ftree.to_dot])
def test_a_rare_class_has_its_rate_on_every_leaf(show):
    shown = show(stump(25))
    assert "Yes 1%" in shown
    assert "Yes 25%" in shown


def test_the_rate_is_the_probability_that_is_predicted():
    assert str(stump(25, ftree.prune.shrink(200))).count("Yes 19%") == 1


def test_balanced_classes_show_no_rates():
    assert "%" not in str(stump(90))
