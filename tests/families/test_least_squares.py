"""The batched elimination, against NumPy's least squares."""

import numpy as np
import pytest

from ftree.families.least_squares import squared_errors


@pytest.mark.parametrize("size", [3, 6, 30])
def test_each_problem_leaves_the_error_of_its_own_line(size):
    terms = np.random.default_rng(size).normal(size=(45, 2, 40, size))
    terms[::3, :, :, 1] = 2 * terms[::3, :, :, 0]  # which adds nothing
    first, second = np.triu_indices(size)
    found = squared_errors((terms[..., first] * terms[..., second]).sum(-2), size)
    for problem in np.ndindex(found.shape):
        x, y = terms[problem][:, :-1], terms[problem][:, -1]
        assert found[problem] == pytest.approx(((y - x @ np.linalg.lstsq(x, y)[0]) ** 2).sum())
