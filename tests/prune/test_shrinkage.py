from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import prune
from ftree.lab.strategies import trees
from tests.probes import probed

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen")
STRENGTHS = st.sampled_from([0, 0.5, 10, 1e9])


@given(probed(trees(task="classification")), STRENGTHS)
def test_shrinking_changes_no_counts_and_its_probabilities_sum_to_1(probe, strength):
    tree, data = probe
    shrunk = prune.shrink(strength)(tree)
    for (_, before), (_, after) in zip(ftree.walk(tree), ftree.walk(shrunk), strict=True):
        assert (before.questions, before.summary.counts) == (after.questions, after.summary.counts)
    found = ftree.predict_proba(shrunk, data)
    for probabilities in found if isinstance(found, tuple) else [found]:
        np.testing.assert_allclose(probabilities.sum(1), 1)
        assert (probabilities >= 0).all()
    assert ftree.from_json(ftree.to_json(shrunk)) == shrunk
    exec(ftree.to_python(shrunk), module := {})
    row = {name: cells[0] for name, cells in data.items()}
    assert module["predict"](row) == ftree.predict_one(shrunk, row)


@given(trees(task="regression", targets=1), STRENGTHS)
def test_a_value_is_the_published_sum_along_its_path(tree, strength):
    for path, node in ftree.walk(prune.shrink(strength)(tree)):
        line = [ftree.node_at(tree, path[:depth]).summary for depth in range(len(path) + 1)]
        steps = ((b.value - a.value) / (1 + strength / a.weight) for a, b in pairwise(line))
        assert node.summary.value == pytest.approx(line[0].value + sum(steps), abs=1e-9)


DATA = {"x": range(30), "y": np.arange(30.0) ** 1.5}


def test_means_keep_their_true_risks_through_further_edits():
    tree = ftree.fit(DATA, "y", ftree.cart(max_depth=2))
    twice = prune.shrink(5)(prune.shrink(5)(tree))
    total = sum(node.summary.risk for _, node in ftree.walk(twice) if not node.children)
    assert total == pytest.approx(30 * ftree.evaluate(twice, DATA).rmse ** 2)
    restored = ftree.replace_at(twice, (0, 0), ftree.node_at(tree, (0, 0)))
    assert restored.root.summary.risk == pytest.approx(tree.root.summary.risk)


def test_another_loss_needs_the_rows_to_stay_known():
    recipe = ftree.cart(objective=ftree.objectives.quantiles([0.2, 0.8]), max_depth=2, min_leaf=1)
    tree = ftree.fit(DATA, "y", recipe)
    with_rows, without = (
        prune.shrink(5)(tree, rows) for rows in (ftree.training(DATA, "y", recipe), None)
    )
    np.testing.assert_array_equal(ftree.predict(with_rows, DATA), ftree.predict(without, DATA))
    assert prune.to_size(2)(with_rows).n_leaves == 2
    with pytest.raises(ValueError, match="shrunk or edited without its rows"):
        prune.to_size(2)(without)


@pytest.mark.parametrize(
    "pruner",
    [
        prune.honest(prune.shrink(5)),
        prune.pipeline(prune.shrink(5), prune.honest()),
        prune.pipeline(prune.shrink(5), prune.cross_validated()),
        prune.pipeline(prune.shrink(5), prune.reduced_error()),
    ],
)
def test_a_pruner_that_would_undo_the_shrinking_says_so(pruner):
    x = np.random.default_rng(0).random((60, 2))
    with pytest.raises(ValueError, match="undo the shrinking; put that last"):
        ftree.fit(x, x.sum(1), ftree.cart(prune=pruner))
