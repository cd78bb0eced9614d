import numpy as np
import pytest

import ftree
from ftree import prune
from ftree.prune import pessimistic
from ftree.prune.pessimistic import extra_errors
from tests.oracle import shape


@pytest.mark.parametrize(
    ("weight", "errors", "estimate"),
    [(6, 0, 1.237797), (1, 0, 0.75), (16, 1, 2.475715), (2.5, 0.5, 1.503868), (0, 0, 0)],
)
def test_estimated_errors_are_j48s(weight, errors, estimate):
    extra = extra_errors(np.array([weight]), np.array([errors]), 0.25)
    assert errors + extra[0] == pytest.approx(estimate, abs=1e-6)


def test_raising_puts_the_largest_branch_in_its_parents_place():
    data = {"noise": [0] * 18 + [1] * 2, "signal": [0, 1] * 10}
    y = data["signal"]
    noise_first = ftree.split.pipeline(
        lambda c: c.where((c.feature == "noise") | (c.depth > 0)), ftree.cart().split
    )
    kept = ftree.fit(data, y, ftree.Recipe(noise_first, prune=prune.error_based(0.25, False)))
    raised = ftree.fit(data, y, ftree.Recipe(noise_first, prune=prune.error_based(0.25)))
    assert kept.root.feature == "noise"
    assert shape(raised) == ("signal", 0.5, (0, 10), (1, 10))


def test_raising_sends_rows_no_further_than_they_change_anything(monkeypatch):
    steps, step_down = [], pessimistic.step_down
    monkeypatch.setattr(pessimistic, "step_down", lambda *a: steps.append(1) or step_down(*a))
    x = np.arange(200)
    tree = ftree.fit({"x": x}, x % 2, ftree.cart(prune=prune.error_based()), weights=x * 0 + 10)
    assert tree.n_leaves == 200
    assert len(steps) < 5 * 200
