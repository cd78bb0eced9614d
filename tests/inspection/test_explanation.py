import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given

import ftree
from ftree import Surrogates, ThresholdSurrogate, inspection
from ftree.lab.strategies import trees
from tests.handmade import WEATHER, bushy, chain, cut, every_feature, leaf, stump, tree_of
from tests.probes import probed, rows_of

unseen_levels = pytest.mark.filterwarnings("ignore:levels unseen")


@unseen_levels
@given(probed(trees(linear=True)))
def test_an_explanation_agrees_with_predict_apply_and_the_picture(case):
    tree, data = case
    leaves = [path for path, node in ftree.walk(tree) if not node.children]
    for row in rows_of(data)[:6]:
        found = ftree.explain(tree, row)
        assert found.prediction == ftree.predict_one(tree, row)
        if tree.classes:
            expected = np.hstack(ftree.predict_proba(tree, [row])).ravel()
            assert np.hstack(found.probabilities).tolist() == expected.tolist()
        reached = leaves[ftree.apply(tree, [row])[0]]
        assert reached[: len(found.path)] == found.path
        assert reached == found.path or any(step.branch is None for step in found.steps)
        assert str(found).replace("\n", "").isprintable()
    assert ftree.to_svg(tree, highlight=found.path).startswith("<svg")


@given(probed(trees(task="regression", targets=1)))
def test_the_steps_account_for_the_whole_prediction(case):
    tree, data = case
    for row in rows_of(data)[:6]:
        found, nodes, total = ftree.explain(tree, row), [tree.root], 0
        for step in found.steps:
            split = nodes[step.depth]
            nodes[step.depth + 1 :] = [
                split if step.branch is None else split.children[step.branch]
            ]
            if step.branch is None or not nodes[-1].children:
                total += step.share * nodes[-1].summary.value
        assert not found.steps or total == pytest.approx(found.prediction)


def test_an_explanation_prints_the_path_beside_the_values():
    found = ftree.explain(WEATHER, {"sky": "sun", "wind": 3})
    assert str(found).splitlines() == [
        "y → a (80%)",
        "  sky in {sun, haze}: it is sun",
        "  wind <= 5: it is 3 → a (4 of 5)",
    ]
    assert found.path == (1, 0)
    assert found.steps[1] == inspection.Step(1, "wind", 3, "known", 0)
    assert len({found, ftree.explain(WEATHER, ["sun", 3.0])}) == 1


@pytest.mark.parametrize(
    ("sky", "status", "words"),
    [
        (None, "missing", "missing"),
        ("hail", "unseen", "it is hail, unseen in training"),
        ("fog", "ungrouped", "it is fog, which no branch lists"),
    ],
)
def test_an_explanation_marks_what_a_split_could_not_place(sky, status, words):
    found = ftree.explain(WEATHER, {"sky": sky, "wind": 9})
    assert [(s.value, s.status, s.share) for s in found.steps] == [
        (sky, status, 0.25),
        (sky, status, 0.75),
        (9, "known", 0.75),
    ]
    assert f"  sky = rain: {words}, so 25% goes here → b (2)" in str(found).splitlines()


def test_an_explanation_names_the_surrogate_or_says_that_the_row_stopped():
    route = Surrogates([ThresholdSurrogate("z", 7, 1, 0)], None)
    tree = tree_of(cut("x", 1, leaf(2, 0), leaf(0, 1), route))
    placed, stopped = (ftree.explain(tree, {"x": None, "z": z}) for z in (3, None))
    assert (placed.steps[0].surrogate, placed.path, stopped.path) == ("z", (1,), ())
    assert "x > 1: missing, so by the surrogate z <= 7: it is 3 → b (1)" in str(placed)
    assert "x: missing, so it stops here → a (2 of 3)" in str(stopped)


def test_a_rounded_threshold_never_contradicts_the_value_beside_it():
    tree = stump(1.234567891, neighbours=(1, 2))
    assert "x <= 1.234: it is 1 " in str(ftree.explain(tree, [1]))
    assert "x > 1.234567891: it is 1.2346 " in str(ftree.explain(tree, [1.2346]))


def test_a_date_is_explained_as_a_date():
    row = {"色泽": "青绿", "size": 0.2, "picked": dt.date(2024, 3, 1), "ripe": True}
    assert "it is 2024-03-01 →" in str(ftree.explain(every_feature(), row))


def test_a_row_may_come_from_a_data_frame():
    data = {"wind": [3, 9], "sky": ["sun", "rain"]}
    for row in pd.DataFrame(data).iloc[0], pd.DataFrame(data).head(1), pl.DataFrame(data)[0]:
        assert ftree.explain(WEATHER, row).path == (1, 0)
    with pytest.raises(ValueError, match="one row, got a table of 2"):
        ftree.explain(WEATHER, pd.DataFrame(data))


def test_a_long_explanation_is_folded_in_print_only():
    deep, shared = ftree.explain(chain(5000), [5000]), ftree.explain(bushy(500), [None] * 20)
    assert (len(deep.path), len(shared.steps)) == (5000, 998)
    assert len(str(deep).splitlines()) == len(str(shared).splitlines()) == 102
    assert "… 4,900 more steps" in str(deep)


def test_a_row_may_be_a_slice_of_an_array():
    x = np.array([[1.0, 5], [2, 5], [3, 6]])
    tree = ftree.fit(x, list("abb"), ftree.cart())
    assert ftree.explain(tree, x[1:2]) == ftree.explain(tree, x[1])
