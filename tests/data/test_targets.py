"""The target and the weights never stay among the features."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ftree
from ftree.data import training_table


def frame_with(labels):
    rng = np.random.default_rng(0)
    columns = [rng.normal(size=40), rng.integers(2, size=40), rng.integers(1, 9, 40)]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(labels, axis=1)


def features(*arguments, **options):
    return [feature.name for feature in training_table(*arguments, **options).schema.features]


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index(["x", "y", "w"]),
        pd.RangeIndex(3),
        pd.Index([10, 2, 0]),
        pd.MultiIndex.from_tuples([("in", 1), ("out", 1), ("in", 2)]),
    ],
)
def test_a_series_and_its_label_mean_the_same(labels):
    frame, (x, y, w) = frame_with(labels), labels.tolist()
    by_label = ftree.fit(frame, y, ftree.cart(), weights=w)
    assert [feature.name for feature in by_label.schema.features] == [str(x)]
    assert ftree.fit(frame, frame[y], ftree.cart(), weights=frame[w]) == by_label
    assert ftree.fit(frame, frame[[y]], ftree.cart(), weights=frame[w]) == by_label
    assert ftree.evaluate(by_label, frame).accuracy == 1
    assert features(frame, y, ignore=w) == [str(x)]
    assert features(frame, [y, w], task="regression") == [str(x)]


@pytest.mark.parametrize("make", [pd.DataFrame, lambda frame: pl.DataFrame(frame.to_dict("list"))])
def test_values_that_have_lost_their_name_are_still_recognised(make):
    frame = make(frame_with(["x", "y", "w"]))
    with pytest.warns(UserWarning, match="left out the column '[yw]'"):
        assert features(frame, frame["y"].to_list(), weights=frame["w"].to_numpy()) == ["x"]


def test_labels_taken_from_a_dict_are_no_feature():
    data, target = ftree.datasets.weather()
    with pytest.warns(UserWarning, match="left out the column 'play'"):
        assert target not in features(data, data[target])


def test_a_planted_column_of_integers_stays_with_a_warning():
    data = {"noise": [0] * 20, "signal": [0, 1] * 10}
    with pytest.warns(UserWarning, match="'signal' equals the target"):
        assert features(data, data["signal"]) == ["noise", "signal"]


@pytest.mark.parametrize(
    "recode", [lambda f: np.exp(f["x"]), lambda f: f["y"].map({0: "yes", 1: "no"})]
)
def test_a_recoded_target_leaves_its_column_out(recode):
    frame = frame_with(["x", "y", "w"])
    with pytest.warns(UserWarning, match="is that column recoded"):
        assert recode(frame).name not in features(frame, recode(frame))


def test_a_target_that_only_shares_a_feature_s_name_is_renamed_with_a_warning():
    frame = frame_with(["x", "y", "w"])
    with pytest.warns(UserWarning, match=r"ignore=\['x'\]"):
        assert training_table(frame, frame["x"] > 0).schema.targets == ("x_",)
