"""Rate trees."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import objectives

RATE = objectives.poisson("years")
policies = st.lists(
    st.tuples(st.sampled_from("abcde"), st.integers(0, 4), st.sampled_from([0.5, 1, 3])), min_size=2
).filter(lambda rows: any(claims for _, claims, _ in rows))


def likelihood(rows):
    claims, years = (sum(row[i] for row in rows) for i in (1, 2))
    return claims * np.log(claims / years) if claims else 0


@given(policies)
def test_a_stump_takes_the_best_groups_and_shrinks_their_rates_to_the_tables(rows):
    area, claims, years = map(list, zip(*rows, strict=True))
    data = {"area": area, "years": years, "claims": claims}
    tree = ftree.fit(data, "claims", ftree.cart(objective=RATE, max_depth=1, min_leaf=0))

    def sides(group):
        return [[row for row in rows if (row[0] in group) == side] for side in (True, False)]

    groups = tree.root.groups if tree.root.children else [set(area)]
    best = max(
        sum(map(likelihood, sides(g))) for n in (1, 2) for g in itertools.combinations("abcde", n)
    )
    assert sum(map(likelihood, sides(groups[0]))) == pytest.approx(best)
    for group in groups:
        _, own_claims, own_years = zip(*sides(group)[0], strict=True)
        rate = (sum(own_claims) + 1) / (sum(own_years) + sum(years) / sum(claims))
        assert ftree.predict_one(tree, {"area": min(group)}) == pytest.approx(rate)


def test_the_risk_is_the_deviance_and_exposure_is_one_unless_named():
    claims = np.array([0, 1, 5])
    tree = ftree.fit([[0]] * 3, claims, ftree.cart(objective=objectives.poisson()))
    assert tree.root.summary.value == pytest.approx(2)
    assert tree.root.summary.risk == pytest.approx(2 * (np.log(1 / 2) + 5 * np.log(5 / 2)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"years": [1, 0, 2]},
            r"exposure 'years' must be a number above 0.* got 0; .*leave it out",
        ),
        ({"years": [1, np.inf, 2]}, r"exposure 'years' .* got inf"),
        ({"claims": [1, -1, 2]}, r"count 'claims' must be a number of at least 0"),
        ({"claims": [0, 0, 0]}, r"count 'claims' is 0 in every row"),
    ],
)
def test_bad_input_is_refused_by_name(change, message):
    data = {"x": [1, 2, 3], "years": [1, 1, 2], "claims": [0, 1, 2]} | change
    with pytest.raises(ValueError, match=message):
        ftree.fit(data, "claims", ftree.cart(objective=RATE))
