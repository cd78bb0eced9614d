from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ftree.lab.hypothesis_tests import corrected_t, friedman, wilcoxon


@given(st.lists(st.integers(-4, 4), max_size=11))
def test_wilcoxon_is_the_share_of_all_signs_that_are_as_lopsided(differences):
    decided = np.array([difference for difference in differences if difference])
    ranks = stats.rankdata(abs(decided))
    every = np.array([np.dot(signs, ranks) for signs in product([-1, 1], repeat=len(ranks))])
    expected = np.mean(abs(every) >= abs(np.dot(np.sign(decided), ranks)))
    assert wilcoxon(np.array(differences + [0] * 16, float)) == pytest.approx(expected)


def test_wilcoxon_on_differences_of_one_size_is_the_sign_test():
    differences = np.array([1.0] * 40 + [-1.0] * 24)
    assert wilcoxon(differences) == pytest.approx(stats.binomtest(40, 64).pvalue)


def test_wilcoxon_past_the_exact_limit_is_close_to_exact():
    differences = np.random.default_rng(0).normal(0.1, 1, 501)
    exact = stats.wilcoxon(differences, method="exact").pvalue
    assert wilcoxon(differences) == pytest.approx(exact, abs=1e-3)


@given(st.lists(st.lists(st.integers(0, 2), min_size=3, max_size=3), min_size=2, max_size=4))
def test_friedman_is_the_share_of_all_shuffles_that_are_as_uneven(scores):
    ranks = stats.rankdata(scores, axis=1)
    every = np.array(list(product(*map(permutations, ranks))))
    expected = np.mean((every.sum(1) ** 2).sum(1) >= (ranks.sum(0) ** 2).sum())
    assert friedman(np.array(scores, float)) == pytest.approx(expected)


def test_three_wins_among_many_ties_do_not_pass_friedman():
    assert friedman(np.array([[1.0, 0, 0]] * 3 + [[0, 0, 0]] * 17)) == pytest.approx(1 / 9)


def test_friedman_on_a_large_table_is_the_chi_squared_approximation():
    scores = np.random.default_rng(0).normal(size=(20, 6))
    assert friedman(scores) == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)


@pytest.mark.parametrize(("folds", "p"), [(2, 0.5), (5, 0.0625)])
def test_folds_that_all_differ_alike_are_no_certainty(folds, p):
    assert corrected_t(np.full(folds, 1 / 30), 0.25) == p
