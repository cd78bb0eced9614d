"""Folds that keep groups together, and folds from a user's function."""

import numpy as np
import pytest

import ftree
from ftree import lab, prune
from ftree.data import training_table
from ftree.data.folds import make_folds

RNG = np.random.default_rng(0)
WHO = np.arange(60).repeat(6)
DATA = {"x": RNG.random(60)[WHO], "who": WHO, "y": RNG.normal(size=60)[WHO]}


def in_time(data, target):
    rows = np.arange(len(data[target]))
    return [(rows[:end], rows[end : end + 60]) for end in range(120, len(rows), 60)]


def test_folds_part_no_group_and_test_every_row_once():
    folds = make_folds(training_table(DATA, "y", groups="who"), 7, seed=0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(360))
    assert not any(set(WHO[train]) & set(WHO[test]) for train, test in folds)


@pytest.mark.parametrize("pruner", [prune.cross_validated(), prune.reduced_error()])
def test_groups_stop_a_pruner_from_learning_subjects_by_heart(pruner):
    recipe = ftree.cart(prune=pruner)
    by_name = ftree.fit(DATA, "y", recipe, groups="who")
    assert by_name.n_leaves < ftree.fit(DATA, "y", recipe, ignore="who").n_leaves / 2
    assert by_name == ftree.fit(DATA, "y", recipe, ignore="who", groups=WHO)


def test_a_function_gives_a_pruner_its_folds_even_inside_a_comparison():
    recipe = ftree.cart(prune=prune.cross_validated(folds=in_time, one_se=True))
    assert ftree.fit(DATA, "y", recipe, ignore="who").n_leaves < 5
    result = lab.compare({"cart": recipe}, {"d": (DATA, "y", {"ignore": "who"})}, folds=3)
    assert not result.failures


def test_a_functions_positions_count_the_rows_that_were_left_out():
    table = training_table({"x": [1, 2, 3, 4]}, [*"abab"], weights=[0, 1, 1, 1])
    ((train, test),) = make_folds(table, lambda *_: [([0, 1, 2], [3])], seed=0)
    assert (table.x[train, 0].tolist(), table.x[test, 0].tolist()) == ([2, 3], [4])


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([1] * 360, "all rows in one group"),
        ([None, *WHO[1:]], "missing in some rows"),
        (WHO % 2, "at most 2, the number of groups"),
    ],
)
def test_groups_that_cannot_be_validated_on_are_refused(groups, message):
    with pytest.raises(ValueError, match=message):
        ftree.fit(DATA, "y", ftree.cart(prune=prune.cross_validated(5)), groups=groups)
