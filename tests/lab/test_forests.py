import numpy as np
import pytest

import ftree
from ftree import lab
from ftree.fitting import table_for
from ftree.lab.validation import cross_validate
from tests.forest_samples import KINDS, data_of, recipe_of

TRAIN, TEST = np.arange(80), np.arange(80, 120)


def part(data, rows):
    return {name: [column[i] for i in rows] for name, column in data.items()}


@pytest.mark.parametrize(
    ("kind", "metric"),
    [("classes", "accuracy"), ("classes", "brier"), ("lines", "r2")]
    + [(kind, "loss") for kind in ("medians", "quantiles", "survival", "own")],
)
def test_a_forests_record_is_what_fit_and_evaluate_give_on_that_fold(kind, metric):
    (data, target), recipe = data_of(kind), recipe_of(kind)
    result = lab.compare(
        {"forest": recipe}, {"t": (data, target)}, folds=lambda *_: [(TRAIN, TEST)], metric=metric
    )
    forest = ftree.fit(part(data, TRAIN), target, recipe)
    scores = ftree.evaluate(forest, part(data, TEST), recipe=recipe)
    assert result.trials[0].score == pytest.approx(getattr(scores, metric))
    assert result.trials[0].size == forest.n_leaves


@pytest.mark.parametrize("kind", KINDS)
def test_cross_validation_scores_every_row_once(kind):
    recipe = recipe_of(kind)
    scores = cross_validate(table_for([recipe], *data_of(kind)), recipe, 2, seed=0)
    for own in scores if isinstance(scores, tuple) else [scores]:
        assert own.weight == 120
        assert np.isfinite(own.loss)
