import numpy as np
import pytest

import ftree
from ftree import Surrogates, ThresholdSurrogate
from tests.forest_samples import LATER, fitted
from tests.handmade import cut, leaf, tree_of

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")


@pytest.mark.parametrize("kind", ["classes", "fractional", "surrogates"])
def test_the_ends_of_the_paths_give_the_probabilities(kind):
    tree = fitted(kind).trees[0]
    reached = ftree.decision_path(tree, LATER).toarray()
    numbers = {path: i for i, (path, _) in enumerate(ftree.walk(tree))}
    ended = reached.copy()
    for path, number in numbers.items():
        if path:
            ended[:, numbers[path[:-1]]] -= reached[:, number]
    counts = np.array([node.summary.counts for _, node in ftree.walk(tree)])
    shares = counts / counts.sum(1, keepdims=True).clip(1e-300)
    has_rows = ended[:, counts.sum(1) == 0].sum(1) == 0
    assert has_rows.mean() > 0.9
    assert ended.min() > -1e-12
    expected = ftree.predict_proba(tree, LATER)
    np.testing.assert_allclose((ended @ shares)[has_rows], expected[has_rows], atol=1e-12)


def test_a_part_of_a_row_may_stop_at_a_split():
    stops = Surrogates([ThresholdSurrogate("w", 0, 1, 0)], None)
    tree = tree_of(cut("x", 0, cut("z", 0, leaf(2, 0), leaf(0, 1), stops), leaf(0, 1)))
    rows = {"x": [None, -1, 1], "z": [None, None, 0], "w": [None, -1, 0]}
    path = ftree.decision_path(tree, rows)
    assert path.toarray().tolist() == [[1, 0.75, 0, 0, 0.25], [1, 1, 0, 1, 0], [1, 0, 0, 0, 1]]
    assert path.nnz == 8
    assert ftree.decision_path(tree, {name: [] for name in rows}).shape == (0, 5)
    assert ftree.decision_path(tree_of(leaf(1, 0)), rows).toarray().tolist() == [[1]] * 3


def test_a_forest_is_refused():
    with pytest.raises(TypeError, match=r"forest.trees\[0\]"):
        ftree.decision_path(fitted("classes"), LATER)
