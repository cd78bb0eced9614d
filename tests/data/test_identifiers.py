"""A column that names the rows is never published in silence."""

import warnings

import numpy as np
import pytest

import ftree


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 70, 300)
    addresses = [f"person{i % 295}@example.org" for i in range(300)]  # a few were entered twice
    data = {"address": addresses, "age": age, "tenure": age + rng.normal(size=300)}
    return data | {"left": age + 10 * rng.normal(size=300) > 45}


def test_names_are_never_a_surrogate(customers):
    tree = ftree.fit(customers, "left", ftree.ctree(missing="surrogate"))
    assert {test.feature for test in tree.root.missing.tests} <= {"age", "tenure"}
    assert tree.root.missing.tests
    for written in ftree.to_json, ftree.to_sql, ftree.to_text, ftree.to_svg:
        assert "example.org" not in written(tree)


def test_a_forest_leaves_names_out(customers):
    forest = ftree.fit(customers, "left", ftree.forest(trees=5))
    assert "example.org" not in ftree.to_json(forest)
    assert ftree.importances(forest)["address"] == 0


def test_a_forest_says_that_it_leaves_out_row_numbers(customers):
    with pytest.warns(UserWarning, match="left out 'id' as an identifier"):
        forest = ftree.fit(customers | {"id": np.arange(300)}, "left", ftree.forest(trees=5))
    assert ftree.importances(forest)["id"] == 0


def test_a_preset_that_splits_on_names_says_so(customers):
    with pytest.warns(UserWarning, match=r"splits on 'address'.*ignore=\['address'\]"):
        assert ftree.fit(customers, "left", ftree.cart()).root.feature == "address"


@pytest.mark.parametrize(("known", "warns"), [(7, False), (9, False), (10, True)])
def test_only_known_values_count_towards_calling_a_column_names(known, warns):
    names = [f"n{i}" if i < known else None for i in range(12)]
    with warnings.catch_warnings(record=True, action="always") as caught:
        tree = ftree.fit({"name": names}, [*"ab"] * 6, ftree.id3())
    assert tree.root.feature == "name"
    assert ["differs in every row" in str(w.message) for w in caught] == [True] * warns


SORTED = {"rownames": np.arange(60), "x": np.arange(60) % 7, "y": np.arange(60) < 25}


def test_a_preset_says_so_only_if_it_splits_on_row_numbers():
    with pytest.warns(UserWarning, match=r"splits on 'rownames'.*new rows; to leave it out"):
        assert ftree.fit(SORTED, "y", ftree.cart()).root.feature == "rownames"
    with warnings.catch_warnings(action="error"):
        assert ftree.fit(SORTED | {"y": SORTED["x"] > 3}, "y", ftree.cart()).n_leaves == 2


def test_a_comparison_leaves_them_out_for_all_and_says_so_once(caplog):
    from sklearn.tree import DecisionTreeClassifier

    recipes = {"cart": ftree.cart(), "default": ftree.default(), "theirs": DecisionTreeClassifier()}

    def scores(**options):
        result = ftree.lab.compare(recipes, {"sorted": (SORTED, "y", options)}, folds=2)
        return [record["score"] for record in result.records]

    assert scores() == scores(ignore=["rownames"])
    assert caplog.text.count("left out 'rownames'") == 1


@pytest.mark.parametrize(
    "other", [ftree.default(keep=["rownames"]), ftree.cart(monotonic={"rownames": -1})]
)
def test_a_comparison_keeps_one_that_a_recipe_names(other):
    result = ftree.lab.compare(
        {"cart": ftree.cart(), "other": other}, {"t": (SORTED, "y")}, folds=2
    )
    assert min(record["score"] for record in result.records) > 0.8
