import pickle

import attrs
import numpy as np
import pytest

import ftree

RNG = np.random.default_rng(0)
X = RNG.uniform(size=(200, 2))
GRADE = np.array(["bad", "fair", "good"])[
    (3 * X[:, 0] + RNG.normal(size=200)).clip(0, 2).astype(int)
]


@pytest.mark.parametrize("preset", [ftree.id3, ftree.c45, ftree.cart])
def test_a_dict_says_what_it_costs_to_miss_each_class(preset):
    tree = ftree.fit(X, GRADE, preset(max_depth=2, costs={"good": 2, "bad": 5}))
    matrix = [[0, 5, 5], [1, 0, 1], [2, 2, 0]]
    assert tree == ftree.fit(X, GRADE, preset(max_depth=2, costs=matrix))


def test_a_dict_of_codes_is_not_taken_for_a_matrix():
    recipe = attrs.evolve(ftree.cart(costs={0: 5, 1: 2}), missing="fractional")
    assert ftree.fit(X, (GRADE == "bad") * 1, recipe).schema.costs == ((0, 5), (2, 0))
    assert "costs={0: 5, 1: 2}" in repr(recipe)
    assert {pickle.loads(pickle.dumps(recipe))} == {recipe}


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"Bad": 5}, "costs names 'Bad', but the classes are"),
        ({"bad": -1}, "at least 0, got -1 for 'bad'"),
        ({"bad": {"good": 5}}, "must be finite numbers"),
    ],
)
def test_a_wrong_dict_is_refused(costs, message):
    with pytest.raises(ValueError, match=message):
        ftree.fit(X, GRADE, ftree.cart(costs=costs))
