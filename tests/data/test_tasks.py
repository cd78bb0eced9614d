"""Whole numbers are classes only where they look like labels."""

import numpy as np
import pytest
from sklearn import datasets

import ftree
from ftree.data import training_table


def task_of(y, **options):
    try:
        return training_table(np.zeros((len(y), 1)), y, **options).task
    except ValueError as error:
        assert 'pass task="classification"' in str(error)  # noqa: PT017
        return "asks"


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer"])
@pytest.mark.parametrize("kind", [int, float])
def test_the_usual_labels_need_no_task(name, kind):
    assert task_of(getattr(datasets, f"load_{name}")().target.astype(kind)) == "classification"


@pytest.mark.parametrize(
    ("y", "task"),
    [
        ([2, 4, 4], "classification"),
        ([-1.0, 1.0], "classification"),
        ([1, 2, 3], "classification"),
        ([0.5, 1.0], "regression"),
        (range(2, 35), "regression"),
        (np.arange(0.0, 80, 2), "regression"),
        (range(100_000, 300_000, 10_000), "regression"),
        ([3, 70, 500], "asks"),
        ([200, 404, 500] * 50, "asks"),
        (range(32), "asks"),
    ],
)
def test_the_target_decides_the_task(y, task):
    assert task_of(y) == task


QUANTITIES = {
    "visits": lambda rng, n: rng.negative_binomial(1, 0.5, n).clip(max=9),
    "children": lambda rng, n: rng.poisson(1.6, n),
    "stars": lambda rng, n: rng.integers(1, 6, n),
    "quality": lambda rng, n: 3 + rng.binomial(6, 0.5, n),
    "years": lambda rng, n: rng.integers(1995, 2020, n),
    "hours": lambda rng, n: rng.integers(24, size=n),
    "prices": lambda rng, n: 1000 * rng.integers(80, 400, n),
}


@pytest.mark.parametrize("name", QUANTITIES)
@pytest.mark.parametrize("rows", [30, 100, 1000, 20_000])
def test_quantities_never_become_classes(name, rows):
    samples = (QUANTITIES[name](np.random.default_rng(seed), rows) for seed in range(10))
    assert "classification" not in set(map(task_of, samples))


def test_a_frequency_table_of_counts_is_judged_by_its_weights():
    assert task_of(range(5), weights=[900, 300, 80, 20, 3]) == "asks"


FOR_CLASSES = [
    ftree.id3(),
    ftree.c45(),
    ftree.optimal(1),
    ftree.cart(ftree.criteria.gini_gain),
    ftree.forest(ftree.c45(), trees=2),
]
PRICES = np.random.default_rng(0).uniform(0, 9000, 80)


@pytest.mark.parametrize("recipe", FOR_CLASSES, ids=range(len(FOR_CLASSES)))
@pytest.mark.parametrize("y", [PRICES, PRICES.round()], ids=["fractions", "whole"])
def test_a_recipe_for_classes_refuses_amounts_unless_classes_are_asked_for(recipe, y):
    x = {"x": np.arange(80) % 4}
    with pytest.raises(ValueError, match=r"different numbers .* use cart\(\)"):
        ftree.fit(x, y, recipe)
    assert ftree.fit(x, y, recipe, task="classification").classes == tuple(np.unique(y))


def test_a_preset_may_ask_for_classes_and_a_few_fractions_are_classes():
    x = {"x": np.arange(80) % 4}
    assert len(ftree.fit(x, PRICES, ftree.c45(task="classification")).classes) == 80
    assert len(ftree.fit(x | {"y": PRICES}, "y", ftree.c45(), nominal=["y"]).classes) == 80
    assert ftree.fit(x, x["x"] / 2, ftree.c45()).classes == (0, 0.5, 1, 1.5)
