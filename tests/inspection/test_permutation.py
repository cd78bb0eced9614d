import attrs
import numpy as np
import pytest

import ftree
from ftree import objectives
from tests.forest_samples import KINDS, data_of, fitted, recipe_of


def table(seed, rows=2000):
    rng = np.random.default_rng(seed)
    flag, noise = rng.integers(2, size=rows), rng.normal(size=rows)
    return {"flag": flag, "noise": noise, "y": 3.0 * flag + 0.5}


def test_the_rise_is_in_units_of_the_loss_and_an_untested_column_has_none():
    data = table(0)
    numbers = ftree.fit(data, "y", ftree.cart(), task="regression")
    classes = ftree.fit(data, "y", ftree.cart(), task="classification")
    # Half the rows get the other value, at a squared error of 9 or a Brier loss of 2.
    assert ftree.importances(numbers, data=data) == {"flag": pytest.approx(4.5, 0.04), "noise": 0}
    assert ftree.importances(classes, data=data) == {"flag": pytest.approx(1, 0.04), "noise": 0}


def test_weights_decide_both_the_rows_that_matter_and_the_values_that_they_get():
    tree = ftree.fit(data := table(0), "y", ftree.cart(), task="regression")
    found = ftree.importances(tree, data=data, weights=1 + 8 * data["flag"] + data["noise"] / 100)
    assert found["flag"] == pytest.approx(9 * 2 * 0.9 * 0.1, 0.1)


def test_counts_are_repeated_rows():
    tree = ftree.fit(data := table(0, 30), "y", ftree.cart(), task="regression")
    counts = 1 + 5 * data["flag"]
    repeated = {name: cells.repeat(counts) for name, cells in data.items()}
    found = ftree.importances(tree, data=data, counts=counts)
    assert found == pytest.approx(ftree.importances(tree, data=repeated))


def test_a_regressor_matters_though_no_split_tests_it():
    data = table(0) | {"y": 2 * table(0)["noise"]}
    line = ftree.fit(data, "y", ftree.cart(objective=objectives.linear("noise"), max_depth=0))
    assert ftree.importances(line, data=data) == {"flag": 0, "noise": pytest.approx(8, 0.1)}


def test_a_forests_own_rows_are_judged_out_of_bag_so_what_it_only_memorised_earns_nothing():
    rng = np.random.default_rng(0)
    data = table(0, 400)
    data["y"] = np.where(data["flag"] + rng.normal(size=400) > 0.5, "yes", "no")
    data["id"] = [f"row {i}" for i in range(400)]
    forest = ftree.fit(data, "y", ftree.forest(trees=30))
    unseen = ftree.importances(forest, data=data)
    seen = ftree.importances(ftree.Forest(forest.trees), data=data)
    assert unseen["id"] == 0
    assert abs(unseen["noise"]) < 0.07 < unseen["flag"]
    assert seen["noise"] > 0.25


@pytest.mark.parametrize("kind", KINDS)
def test_every_objective_is_served_and_the_seed_decides(kind):
    (data, _), tree = data_of(kind), fitted(kind).trees[0]
    for model, recipe in (fitted(kind), recipe_of(kind)), (tree, KINDS[kind][1]):
        first, again, other = (
            ftree.importances(model, data=data, recipe=recipe, seed=seed) for seed in (0, 0, 1)
        )
        assert list(first) == list(model.schema.by_name)
        assert np.isfinite(list(first.values())).all()
        assert first == again
        assert first != other or not any(first.values())


def test_what_cannot_be_judged_is_refused():
    forest, (data, _) = fitted("own"), data_of("own")
    with pytest.raises(ValueError, match="recipe="):
        ftree.importances(forest, data=data)
    with pytest.raises(TypeError, match="as data="):
        ftree.importances(forest, data)
    with pytest.raises(TypeError, match="as data="):
        ftree.importances(forest, weights="x")
    forest, (data, _) = fitted("means"), data_of("means")
    first = forest.bagging.seen[0]
    all_alike = attrs.evolve(forest, bagging=attrs.evolve(forest.bagging, seen=(first,) * 4))
    with pytest.raises(ValueError, match="none is out of bag"):
        ftree.importances(all_alike, data=data, weights=forest.bagging.seen_by(0) * 1.0)
