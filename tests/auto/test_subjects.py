"""Telling copies, subjects and counts apart."""

import numpy as np
import pytest

from ftree.auto.subjects import weigh_evidence, with_independent_rows
from ftree.data import training_table

RNG = np.random.default_rng(0)
FINE, COARSE = RNG.random((200, 3)), RNG.integers(0, 3, (200, 2))
LABELS, AMOUNTS, SURVEY = RNG.random(200) < 0.4, RNG.random(200), RNG.integers(500, 3000, 200)
THRICE = np.arange(200).repeat(3)


@pytest.mark.parametrize("x", [FINE, FINE[:, :1], COARSE], ids=["fine", "one column", "coarse"])
@pytest.mark.parametrize("y", [LABELS, AMOUNTS], ids=["classes", "numbers"])
def test_neither_weights_nor_copies_add_subjects(x, y):
    for weights in None, np.full(200, 3), SURVEY, SURVEY / 7:
        assert weigh_evidence(training_table(x, y, weights=weights)).subjects == 200
    assert weigh_evidence(training_table(x[THRICE], y[THRICE])).subjects == 200


def test_rows_that_agree_on_fine_columns_are_one_subject_whatever_their_targets():
    evidence = weigh_evidence(training_table(FINE[THRICE], np.arange(600.0) / 7))
    assert (len(evidence), evidence.subjects) == (600, 200)


def test_huge_counts_are_not_spelt_out():
    table = training_table({"sex": [*"ffmm"]}, [*"ynyn"], weights=[9e12, 2e12, 4e12 + 1, 7e12])
    assert len(weigh_evidence(table)) == pytest.approx(1e6, abs=4)


def test_draws_follow_the_weights():
    evidence = weigh_evidence(training_table(FINE, LABELS, weights=np.where(LABELS, 9, 1)))
    share = LABELS[evidence.draw(5000, np.random.default_rng(0))].mean()
    assert share == pytest.approx(9 * LABELS.sum() / (200 + 8 * LABELS.sum()), abs=0.01)


def test_validation_keeps_copies_together_and_parts_counts():
    copies = with_independent_rows(training_table(FINE[THRICE], LABELS[THRICE]))
    assert len(set(zip(copies.groups, THRICE, strict=True))) == len(set(copies.groups)) == 200
    counts = with_independent_rows(training_table([[0], [0], [1]], [*"yny"], weights=[9, 2, 4]))
    assert counts.weight.tolist() == [1] * 15
