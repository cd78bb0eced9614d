"""What holds for all the stages beyond those of the presets."""

import pickle

import numpy as np
import pytest

import ftree
from ftree import criteria, split
from tests.split.stages import BEFORE_THE_SEARCH, STAGES, fit, messy, search, splits, tilted

POLICIES = ["best_side", "fractional", "surrogate"]


@pytest.mark.parametrize("stage", STAGES, ids=repr)
def test_a_stage_pickles_hashes_and_prints_as_code(stage):
    names = vars(split) | vars(criteria) | {"tilted": tilted}
    copies = pickle.loads(pickle.dumps(stage)), eval(repr(stage), names)
    assert {stage, *copies} == {stage}


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("stage", STAGES, ids=repr)
def test_a_stage_ignores_row_order_and_takes_a_count_as_copies(stage, missing):
    x, y = messy()
    copies = np.arange(len(y)) % 3 + 1
    rows = np.random.default_rng(0).permutation(np.arange(len(y)).repeat(copies))
    stages = (stage, search()) if stage in BEFORE_THE_SEARCH else (search(), stage)
    options = {"missing": missing, "nominal": ["x3"]}
    weighted = fit(x, y > 0.5, split.max_depth(3), *stages, counts=copies, **options)
    repeated = fit(x[rows], y[rows] > 0.5, split.max_depth(3), *stages, **options)
    assert splits(weighted)
    np.testing.assert_allclose(ftree.predict_proba(weighted, x), ftree.predict_proba(repeated, x))


@pytest.mark.parametrize("stage", STAGES, ids=repr)
def test_columns_that_cannot_split_give_a_leaf(stage):
    data = {"x0": [1.0] * 4, "x1": [np.nan] * 4, "x2": ["a"] * 4}
    stages = (stage, search()) if stage in BEFORE_THE_SEARCH else (search(), stage)
    assert not splits(fit(data, [0, 1, 0, 1], *stages))


@pytest.mark.parametrize(
    "call",
    [
        "sample_columns(0)",
        "sample_columns(1.5)",
        "sample_columns(True)",
        "sample_columns('half')",
        "random_cuts(seed=None)",
        "random_projections(0)",
        "combinations([])",
        "quantile_cuts(1)",
        "equal_width_cuts(2.5)",
        "force_column(0)",
        "force_column('x', path=1)",
        "force_column('x', path=(-1,))",
        "max_p_value(5)",
        "most_significant(0)",
        "lookahead(print, depth=9)",
        "lookahead(print, discount=1)",
    ],
)
def test_a_bad_setting_is_refused_by_name(call):
    with pytest.raises((TypeError, ValueError), match=f"^{call.partition('(')[0]}: .* must be"):
        eval(call, vars(split).copy())
