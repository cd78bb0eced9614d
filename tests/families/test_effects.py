import numpy as np
import pytest

import ftree
from ftree import objectives, prune

ROOT = ftree.cart(objective=objectives.effect("t"), max_depth=0)


def trial(size=600, seed=0):
    rng = np.random.default_rng(seed)
    data = {"a": rng.random(size), "t": rng.integers(2, size=size)}
    return data | {"y": 3 * data["t"] * (data["a"] > 0.5) + rng.normal(size=size)}


def test_an_interval_has_width_even_if_nobody_responds():
    covered = []
    for seed in range(60):
        data = trial(seed=seed) | {"y": np.random.default_rng([seed, 1]).random(600) < 0.003}
        ((low, high),) = ftree.predict_interval(ftree.fit(data, "y", ROOT), {"a": [0]})
        assert high - low > 0.005
        covered.append(low <= 0 <= high)
    assert np.mean(covered) >= 0.92


def test_an_outcome_of_yes_and_no_is_one_and_zero():
    data = trial()
    said = data | {"y": np.where(data["y"] > 1, "yes", "no")}
    counted = data | {"y": (data["y"] > 1).astype(float)}
    assert ftree.fit(said, "y", ftree.causal_tree("t")) == ftree.fit(
        counted, "y", ftree.causal_tree("t")
    )


def test_too_few_rows_are_named_as_the_cause():
    with pytest.raises(ValueError, match="an effect needs both arms"):
        ftree.fit({"a": [1, 2, 3], "t": [0, 1, 1]}, [1.5, 2, 4], ftree.causal_tree("t"))


def test_a_refit_needs_the_groups_that_the_intervals_were_made_with():
    data = {name: cells.repeat(10) for name, cells in trial(60).items()}
    who = np.arange(600) // 10
    tree = ftree.fit(data, "y", ROOT, groups=who)
    again = ftree.refit(tree, data, groups=who)
    np.testing.assert_allclose(*(ftree.predict_interval(own, data) for own in (tree, again)))
    with pytest.raises(ValueError, match="groups="):
        ftree.refit(tree, data)


@pytest.mark.parametrize(
    "recipe",
    [
        ftree.causal_tree("t", prune=prune.shrink(1e6)),
        ftree.cart(objective=objectives.effect("t"), min_leaf=50, prune=prune.shrink(10)),
    ],
)
def test_effects_are_not_shrunk_out_of_their_intervals(recipe):
    with pytest.raises(ValueError, match=r"shrink.*intervals"):
        ftree.fit(trial(), "y", recipe)
