import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble

import ftree
from ftree.sklearn import from_sklearn

RNG = np.random.default_rng(0)
X, NEW = (pd.DataFrame(RNG.uniform(size=(200, 3)), columns=list("abc")) for _ in range(2))
AMOUNTS = 3 * X["a"].to_numpy() + RNG.normal(size=200) / 2
CODES = AMOUNTS.clip(0, 2).astype(int)
NAMES = np.array(["low", "mid", "high"])[CODES]


@pytest.mark.parametrize("kind", [ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier])
@pytest.mark.parametrize("y", [CODES + 1, NAMES, np.c_[CODES + 1, 7 * (CODES > 0)]])
def test_a_forest_keeps_its_labels_and_columns(kind, y):
    theirs = kind(8, min_samples_leaf=3, class_weight="balanced", random_state=0).fit(X, y)
    forest = from_sklearn(theirs)
    assert ftree.predict(forest, NEW[["c", "b", "a"]]).tolist() == theirs.predict(NEW).tolist()
    if y.ndim == 1:
        assert ftree.predict_proba(forest, NEW) == pytest.approx(theirs.predict_proba(NEW))


@pytest.mark.parametrize("kind", [ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor])
def test_a_forest_of_numbers_predicts_and_ranks_alike(kind):
    theirs = kind(8, random_state=0).fit(X, AMOUNTS)
    forest = from_sklearn(theirs)
    assert ftree.predict(forest, NEW) == pytest.approx(theirs.predict(NEW))
    assert list(ftree.importances(forest).values()) == pytest.approx(theirs.feature_importances_)


def test_an_ensemble_that_is_no_mean_is_refused():
    with pytest.raises(TypeError, match="got GradientBoostingRegressor"):
        from_sklearn(ensemble.GradientBoostingRegressor())
