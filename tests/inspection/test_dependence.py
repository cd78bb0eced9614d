import datetime as dt

import numpy as np
import pytest

import ftree
from tests.forest_samples import FEATURES, KINDS, ROWS, TRAINING, fitted


def check_against_predicting(model, data, feature):
    values, means = ftree.partial_dependence(model, data, feature)
    function = ftree.predict_proba if model.classes else ftree.predict
    for i in 0, len(values) // 2, -1:
        found = function(model, data | {feature: values[[i] * len(data[feature])]})
        pairs = zip(means, found, strict=True) if isinstance(found, tuple) else [(means, found)]
        for ours, theirs in pairs:
            assert len(ours) == len(values)
            np.testing.assert_allclose(ours[i], theirs.mean(0), strict=True)
    return values


@pytest.mark.parametrize("feature", ["x", "town", "day"])
@pytest.mark.parametrize("kind", KINDS)
def test_it_is_the_mean_prediction_with_every_row_given_the_value(kind, feature):
    data = {name: TRAINING[name] for name in FEATURES}
    for model in fitted(kind), fitted(kind).trees[0]:
        values = check_against_predicting(model, data, feature)
        assert values.tolist() == sorted(set(values.tolist()))
        assert len(values) == 3 if feature == "town" else 40 < len(values) <= 50


def test_dates_keep_their_zone_and_ordered_levels_their_order():
    zone = dt.timezone(dt.timedelta(hours=2))
    times = [dt.datetime(2024, 1, day, tzinfo=zone) for day in (1, 2, 3)]
    tree = ftree.fit({"at": times}, [1.5, 2.5, 4.5], ftree.cart())
    assert check_against_predicting(tree, {"at": times}, "at").tolist() == times
    sizes = {"size": ["S", "M", "L"]}
    tree = ftree.fit(sizes, [1.5, 2.5, 4.5], ftree.cart(), ordered=sizes)
    assert check_against_predicting(tree, sizes, "size").tolist() == sizes["size"]


def test_the_callers_array_is_left_alone():
    x = np.asfortranarray(np.arange(12.0).reshape(6, 2))
    values, means = ftree.partial_dependence(ftree.fit(x, x[:, 0] / 3, ftree.cart()), x, "x0")
    assert values.tolist() == x[:, 0].tolist() == [0, 2, 4, 6, 8, 10]
    assert means.shape == (6,)


def test_a_misspelt_or_empty_feature_is_refused():
    with pytest.raises(ValueError, match=r"got 'twon'.*'town'"):
        ftree.partial_dependence(fitted("means"), TRAINING, "twon")
    with pytest.raises(ValueError, match="'x' is missing in every row"):
        ftree.partial_dependence(fitted("means"), TRAINING | {"x": [None] * ROWS}, "x")
