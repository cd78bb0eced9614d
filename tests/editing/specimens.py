"""Trees and paths to edit, and a check on the result."""

import numpy as np
import pytest
from hypothesis import strategies as st
from sklearn.datasets import load_iris

import ftree

X, Y = load_iris(return_X_y=True)
IRIS = ftree.fit(X, Y, ftree.cart(max_depth=3))


def any_path(data, tree):
    return data.draw(st.sampled_from([path for path, _ in ftree.walk(tree)]))


def assert_adds_up(tree):
    for _, node in ftree.walk(tree):
        whole, parts = node.summary, [child.summary for child in node.children]
        if parts:
            assert whole.weight == pytest.approx(sum(part.weight for part in parts))
        if parts and tree.classes:
            assert np.hstack(whole.counts) == pytest.approx(sum(np.hstack(p.counts) for p in parts))
        elif parts:
            total = sum(np.multiply(part.value, part.weight) for part in parts)
            assert np.multiply(whole.value, whole.weight) == pytest.approx(total, abs=1e-6)
