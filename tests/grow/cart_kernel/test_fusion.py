"""The kernel that grows a whole tree makes the decisions that the stages make."""

import copy
import pickle
from functools import partial

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ftree
from ftree import criteria, split
from ftree.data import training_table
from ftree.grow import limits
from ftree.grow.cart_kernel import whole_tree
from ftree.grow.cart_kernel.fusion import fuse


def by_stages(recipe):
    """The same recipe, with a stage that the kernel does not know."""
    return attrs.evolve(recipe, split=split.pipeline(lambda c: c, recipe.split))


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows, classes = rng.choice([3, 20, 150, 700]), rng.choice([0, 0, 2, 3, 9])
    x = rng.normal(size=(rows, 4))
    y = x[:, 0] + rng.choice([0, 0.3, 3]) * rng.normal(size=rows)
    y = np.digitize(y, np.linspace(-1, 1, classes - 1)) if classes else y.round(rng.choice([0, 9]))
    x = x.round(rng.choice([0, 1, 2, 9]))
    sortable = classes <= 2
    x[:, 3] = rng.integers(rng.choice([2, 6, 40 if sortable else 9]), size=rows)
    x[rng.random(x.shape) < rng.choice([0, 0.2])] = np.nan
    x = np.column_stack([x, -x[:, 0]])  # a column that ties at every node
    options = {
        "weights": [None, rng.integers(1, 4, rows), rng.uniform(0.5, 4, rows)][rng.integers(3)],
        "task": "classification" if classes else "regression",
        "nominal": ["x3"] * rng.integers(2),
    }
    recipe = ftree.cart(
        criteria.information_gain if classes and rng.integers(2) else None,
        min_leaf=rng.choice([None, None, 2, 7]),
        min_gain=rng.choice([None, None, 0, 0.02]),
        max_depth=rng.choice([None, 3]),
    )
    return x, y, recipe, options


@settings(max_examples=250)
@given(problems())
def test_the_kernel_grows_the_tree_of_the_stages(problem):
    x, y, recipe, options = problem
    assert fuse(recipe.growth(training_table(x, y, **options)), recipe.split)
    assert ftree.fit(x, y, recipe, **options) == ftree.fit(x, y, by_stages(recipe), **options)


@settings(max_examples=100)
@given(problems(), st.sampled_from([1, 2, None]))
def test_the_kernel_grows_the_forest_of_the_stages(problem, columns):
    x, y, recipe, options = problem
    ours, staged = (ftree.forest(own, 3, columns=columns) for own in (recipe, by_stages(recipe)))
    assert ftree.fit(x, y, ours, **options) == ftree.fit(x, y, staged, **options)


def test_its_forest_is_the_same_on_two_threads():
    rng = np.random.default_rng(0)
    x, y = rng.integers(9, size=(8000, 9)).astype(float), rng.integers(3, size=8000)
    recipe = ftree.cart(max_depth=6)
    staged = ftree.fit(x, y, ftree.forest(by_stages(recipe), 6), n_jobs=1)
    assert ftree.fit(x, y, ftree.forest(recipe, 6), n_jobs=2) == staged


def test_it_takes_up_its_work_where_it_paused():
    rng = np.random.default_rng(0)
    x, y = rng.integers(30, size=(60_000, 12)).astype(float), rng.integers(2, size=60_000)
    recipe, nominal = ftree.cart(min_leaf=20), ["x0", "x1", "x2"]
    assert 8 * x.size > whole_tree._STINT
    assert ftree.fit(x, y, recipe, nominal=nominal) == ftree.fit(
        x, y, by_stages(recipe), nominal=nominal
    )


def test_a_subclass_of_a_stage_keeps_its_own_behaviour():
    class never(split.max_depth):
        def __call__(self, c):
            return c.where(False)

    recipe = ftree.Recipe(split.pipeline(never(9), ftree.cart().split), "best_side")
    assert ftree.fit([[1], [2]], [0, 1], recipe).n_leaves == 1


@pytest.mark.parametrize("recipe", [ftree.cart(), ftree.id3(), ftree.cart(missing="surrogate")])
def test_a_tree_whose_nodes_are_not_built_yet_is_like_any_other(recipe):
    data, target = ftree.datasets.watermelon()
    fitted = ftree.fit(data, target, recipe)
    rebuilt = ftree.Tree(fitted.root, fitted.classes, fitted.schema)
    uses = [
        *(hash, repr, attrs.asdict, attrs.evolve, copy.copy, copy.deepcopy, ftree.importances),
        lambda tree: pickle.loads(pickle.dumps(tree)),
        lambda tree: (tree.n_leaves, ftree.predict_proba(tree, data).tolist()),
    ]
    for use in uses:
        assert use(ftree.fit(data, target, recipe)) == use(rebuilt)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        ftree.fit(data, target, recipe).root = rebuilt.root


@pytest.mark.parametrize("recipe", [ftree.cart(), ftree.id3()])
def test_too_many_nodes_for_so_many_classes_are_refused(recipe, monkeypatch):
    monkeypatch.setattr(limits, "MOST_COUNTS", 1000)
    with pytest.raises(ValueError, match=r"with 50 classes a tree may have 20 nodes.* max_depth"):
        ftree.fit(np.arange(50.0)[:, None], np.arange(50).astype(str), recipe)


GINI = criteria.gini_gain


@pytest.mark.parametrize(
    "stages",
    [
        [split.thresholds(GINI), split.score(GINI)],
        [split.thresholds(GINI), split.subsets(criteria.information_gain), split.best()],
        [split.thresholds(GINI), split.score(criteria.information_gain), split.best()],
    ],
)
def test_a_pipeline_that_is_only_like_carts_is_left_to_the_stages(stages):
    recipe = ftree.Recipe(split.pipeline(*stages), "best_side")
    assert not fuse(recipe.growth(training_table(np.eye(3), [*"aab"])), recipe.split)


def test_the_ways_of_saving_memory_on_large_tables_change_no_tree(monkeypatch):
    rng = np.random.default_rng(0)
    x, y = rng.integers(60, size=(900, 3)), rng.integers(70, size=900).astype(str)
    expected = ftree.fit(x, y, ftree.cart())
    monkeypatch.setattr("ftree.grow.cart_kernel.workspace._LARGE", 0)
    monkeypatch.setattr("ftree.kernels.sorting._WORTH_REUSING", 1)
    assert ftree.fit(x, y, ftree.cart()) == expected
    assert ftree.fit(x, y, by_stages(ftree.cart())) == expected


def test_a_deep_tree_of_nominal_splits_outgrows_its_first_list_of_levels():
    rng = np.random.default_rng(0)
    x, y = rng.integers(30, size=(2000, 4)), rng.normal(size=2000)
    fit = partial(ftree.fit, x, y, nominal=range(4))
    assert fit(ftree.cart()) == fit(by_stages(ftree.cart()))
