"""Conditional inference trees, and the tests behind them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ftree
from ftree import split
from ftree.kernels.gamma import log_chi_square_tail


def explained(values, groups):
    between = sum(
        (groups == g).sum() * (values[groups == g].mean() - values.mean()) ** 2 for g in set(groups)
    )
    return between / ((values - values.mean()) ** 2).sum()


def statistic_and_freedom(x, y):
    n, nominal_x, nominal_y = len(x), x.dtype.kind == "U", y.dtype.kind == "U"
    if len(set(x)) < 2 or len(set(y)) < 2:
        return 0, 0
    if nominal_x and nominal_y:
        test = stats.chi2_contingency(stats.contingency.crosstab(x, y).count, correction=False)
        return test.statistic * (n - 1) / n, test.dof
    if nominal_x or nominal_y:
        values, groups = (y, x) if nominal_x else (x, y)
        return (n - 1) * explained(values, groups), len(set(groups)) - 1
    return (n - 1) * np.corrcoef(x, y)[0, 1] ** 2, 1


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([0, 0.3, 1]))
def test_each_column_gets_the_permutation_statistic_of_its_known_rows(seed, classes, gaps):
    rng = np.random.default_rng(seed)
    columns = {"number": rng.normal(size=20) + 1e6, "level": rng.choice([*"abcd"], 20)}
    y = rng.choice([*"xyz"], 20) if classes else rng.normal(size=20)
    weight, known, seen = rng.integers(1, 3, 20), rng.random(20) >= gaps, []
    data = {name: np.where(known, values.astype(object), None) for name, values in columns.items()}
    look = ftree.Recipe(lambda c: seen.append(split.association(c)) or c.where(False))
    ftree.fit(data, y, look, counts=weight, nominal=["level"])
    rows = np.arange(20).repeat(weight * known)
    expected = [statistic_and_freedom(x[rows], y[rows]) for x in columns.values()]
    np.testing.assert_allclose(np.transpose(seen[0]), expected, atol=1e-7)


@given(st.floats(0, 1400), st.integers(1, 300))
def test_the_tail_is_scipys(statistic, freedom):
    (found,) = log_chi_square_tail(np.array([statistic]), np.array([float(freedom)]))
    assert found == pytest.approx(stats.chi2.logsf(statistic, freedom), abs=1e-9)


def test_the_tail_of_a_huge_statistic_does_not_underflow():
    (found,) = log_chi_square_tail(np.array([1e6]), np.ones(1))
    assert found == pytest.approx(np.log(2) + stats.norm.logsf(1000), rel=1e-12)


def test_each_split_keeps_and_shows_its_adjusted_p_value():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 60))
    data = {"x": x, "noise": noise, "constant": np.ones(60), "y": x / 2 + rng.normal(size=60)}
    tree = ftree.fit(data, "y", ftree.ctree(max_depth=1))
    p = 1 - (1 - stats.chi2.sf(*statistic_and_freedom(x, data["y"]))) ** 2
    assert tree.root.summary.details["p_value"] == pytest.approx(p)
    for shown in str(tree), ftree.to_svg(tree), ftree.to_dot(tree):
        assert f"p = {p:.2g}" in shown
    assert "p = " not in str(ftree.collapse_at(tree, ()))


def test_on_noise_it_splits_about_as_often_as_alpha_says_and_favours_no_column():
    rng, roots = np.random.default_rng(0), []
    for _ in range(400):
        data = {"fine": rng.random(100), "coarse": rng.integers(2, size=100)}
        roots.append(ftree.fit(data, rng.random(100), ftree.ctree(0.3, max_depth=1)).root)
    chosen = [root.feature for root in roots if root.children]
    assert len(chosen) / 400 == pytest.approx(0.3, abs=0.07)
    assert chosen.count("fine") / len(chosen) == pytest.approx(0.5, abs=0.14)


def test_it_finds_a_column_whose_gaps_say_it_all():
    y = np.arange(100) % 2
    data = {"x": np.where(y, np.nan, np.arange(100) % 7), "noise": np.arange(100) % 5}
    assert ftree.predict(ftree.fit(data, y, ftree.ctree()), data).tolist() == y.tolist()


def test_an_ordered_column_is_tested_as_its_levels_that_have_rows_numbered_in_turn():
    rng = np.random.default_rng(0)
    place = rng.integers(3, size=200)
    y, levels = place + 2 * rng.normal(size=200), np.array([*"abd"])[place]
    ordered = ftree.fit({"x": levels}, y, ftree.ctree(), ordered={"x": [*"abcd"]})
    numbered = ftree.fit({"x": place}, y, ftree.ctree())
    assert ordered.root.summary.details == numbered.root.summary.details != {}
