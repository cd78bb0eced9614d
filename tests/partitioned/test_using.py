"""Predictions on a Dask frame are lazy, and its scores are those of its rows."""

import attrs
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import ftree
from ftree import objectives
from tests.partitioned.frames import in_parts, shop

pytestmark = pytest.mark.filterwarnings("ignore:left out")
RNG = np.random.default_rng(0)
TRAIN, NEW = shop(RNG, 200), shop(RNG, 120)
SMALL = ftree.cart(max_depth=3)
MODELS = [
    ("rating", SMALL),
    ("rating", ftree.c45()),
    ("returned", ftree.forest(SMALL, 3)),
    ("spent", SMALL),
    ("spent", ftree.cart(max_depth=0)),
    (("spent", "age"), SMALL),
    (("rating", "returned"), SMALL),
    ("spent", ftree.cart(objective=objectives.quantiles([0.1, 0.9]), max_depth=2)),
    ("spent", ftree.cart(objective=objectives.linear(["age"]), max_depth=1)),
]


@pytest.mark.parametrize(("target", "recipe"), MODELS)
def test_predictions_keep_the_index(target, recipe):
    model, parts = ftree.fit(TRAIN, target, recipe), in_parts(NEW, np.random.default_rng(1))
    for function in ftree.predict, ftree.apply, *[ftree.predict_proba] * bool(model.classes):
        lazy, expected = function(model, parts), function(model, NEW)
        if not isinstance(expected, tuple):
            lazy, expected = [lazy], [expected]
        for ours, theirs in zip(lazy, expected, strict=True):
            assert dask.is_dask_collection(ours)
            assert ours.compute().sort_index().to_numpy().tolist() == theirs.tolist()


def test_predicting_reads_nothing_until_asked_but_checks_the_columns():
    tree = ftree.fit(TRAIN, "rating", SMALL)
    frame = dd.from_map(lambda _: 1 / 0, range(2), meta=NEW[:0])
    assert ftree.predict_proba(tree, frame).columns.tolist() == list(tree.classes)
    with pytest.raises(ValueError, match="needs the column"):
        ftree.predict(tree, frame.drop(columns=tree.root.feature))


def test_text_predictions_can_be_written(tmp_path):
    tree, frame = ftree.fit(TRAIN, "rating", SMALL), dd.from_pandas(NEW, npartitions=2)
    frame.assign(guess=ftree.predict(tree, frame)).to_parquet(tmp_path)
    assert dd.read_parquet(tmp_path).guess.compute().tolist() == ftree.predict(tree, NEW).tolist()


def leaves_of(scores):
    if attrs.has(type(scores)):
        scores = attrs.astuple(scores, recurse=False)
    return [x for own in scores for x in leaves_of(own)] if isinstance(scores, tuple) else [scores]


@pytest.mark.parametrize("weights", [None, "share"])
@pytest.mark.parametrize(("target", "recipe"), MODELS)
def test_scores_are_those_in_memory(target, recipe, weights):
    model = ftree.fit(TRAIN, target, recipe)
    new = NEW.assign(rating=NEW.rating.mask(NEW.index == 3, "new").mask(NEW.index == 99, "b"))
    ours = ftree.evaluate(model, in_parts(new, np.random.default_rng(2)), weights=weights)
    assert leaves_of(ours) == pytest.approx(leaves_of(ftree.evaluate(model, new, weights=weights)))


@pytest.mark.parametrize("weights", [None, "share"])
@pytest.mark.parametrize("target", ["rating", "spent"])
def test_counts_score_as_repeated_rows(target, weights):
    tree = ftree.fit(TRAIN, target, SMALL)
    repeated = NEW.loc[NEW.index.repeat(NEW.visits)]
    expected = leaves_of(ftree.evaluate(tree, repeated, weights=weights))
    for data in NEW, in_parts(NEW, np.random.default_rng(2)):
        ours = ftree.evaluate(tree, data, weights=weights, counts="visits")
        assert leaves_of(ours) == pytest.approx(expected)


def test_an_effect_is_scored_on_all_the_rows_together():
    rng = np.random.default_rng(0)
    a, treated = rng.random(800), rng.integers(2, size=800)
    trial = pd.DataFrame({"a": a, "t": treated, "y": 4 * treated * (a > 0.5) + rng.random(800)})
    tree = ftree.fit(trial, "y", ftree.causal_tree("t"))
    by_outcome = dd.from_pandas(trial.sort_values("y", ignore_index=True), npartitions=8)
    loss = ftree.evaluate(tree, trial).loss
    assert loss < -1
    assert ftree.evaluate(tree, by_outcome).loss == pytest.approx(loss)
