"""No stage can tell whether a column is counted or sorted, or whether equal rows are merged."""

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ftree
from ftree import criteria, lab, objectives, prune, split
from ftree.data import training_table
from ftree.grow import merging
from ftree.kernels import counting, ranking

HOLDINGS = {
    "counted": {(counting, "SPARE_BINS"): 10**6, (ranking, "FEWEST_VALUES"): 1000},
    "sorted by rank": {(counting, "SPARE_BINS"): -(10**6), (ranking, "FEWEST_VALUES"): 1000},
    "dealt out": {(ranking, "MOST_VALUES"): 1},
    "merged": {(merging, "FEWEST_ROWS"): 0},
}
OWN = criteria.gain(lambda p: 1 - (p**1.5).sum(-1), concave=True)


def staged(*stages, **options):
    recipe = ftree.cart(max_depth=4, **options)
    return attrs.evolve(recipe, split=split.pipeline(lambda c: c, *stages, recipe.split))


RECIPES = {
    "cart": ("label", staged(min_leaf=3)),
    "own": ("label", ftree.cart(OWN)),
    "twoing": ("label", ftree.cart(criteria.twoing, max_depth=4, costs={0: 3})),
    "c45": ("label", ftree.c45()),
    "surrogates": ("label", staged(missing="surrogate")),
    "ctree": ("label", ftree.ctree(0.5)),
    "quantile_cuts": ("label", staged(split.quantile_cuts(3))),
    "validated": ("label", staged(prune=prune.cross_validated(3))),
    "extra trees": ("label", ftree.forest(staged(split.random_cuts()), 3)),
    "means": ("amount", staged()),
    "fractions": ("amount", staged(missing="fractional")),
    "medians": ("amount", ftree.cart(criteria.absolute_error, max_depth=3)),
    "statistics": ("amount", staged(objective=objectives.quantiles([0.2, 0.8]), min_leaf=10)),
}


def coarse(seed, gaps=0.0, size=400):
    rng = np.random.default_rng(seed)
    x = rng.integers([2, 3, 6], size=(size, 3)).astype(float)
    amount = x[:, 0] + x[:, 1] % 2 + x[:, 2] / 3 + rng.normal(size=size)
    x[rng.random(x.shape) < gaps] = np.nan
    targets = {"amount": amount, "label": np.digitize(amount, [1.5, 2.5][: 1 + seed % 2])}
    return x, targets, rng.choice([0.5, 1, 3], size) if seed % 3 else None


def held_as(holding, call):
    with pytest.MonkeyPatch.context() as patch:
        for (module, name), value in HOLDINGS[holding].items():
            patch.setattr(module, name, value)
        return call()


@pytest.mark.parametrize(("target", "recipe"), RECIPES.values(), ids=RECIPES)
@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.1]))
def test_a_tree_is_the_same_however_a_column_is_held(target, recipe, seed, gaps):
    x, targets, weights = coarse(seed, gaps)
    options = {"weights": weights, "nominal": ["x1"]}
    options["task"] = "classification" if target == "label" else "regression"

    def trees():
        model = ftree.fit(x, targets[target], recipe, **options)
        return getattr(model, "trees", [model])

    first, *others = (held_as(holding, trees) for holding in HOLDINGS)
    for own in others:
        assert not any(map(ftree.diff, first, own))


@pytest.mark.parametrize("as_forest", [False, True])
def test_a_stage_sees_equal_rows_one_by_one(as_forest):
    x, targets, weights = coarse(1)

    def seen():
        found = []

        def looking(c):
            found.extend(
                (rows.index.tolist(), rows.weight.tolist()) for rows in map(c.rows, c.node)
            )
            found.append((c.distinct.tolist(), c.cuts.tolist(), c.row_weight.round(9).tolist()))
            return c

        recipe = ftree.forest(staged(looking), 3) if as_forest else staged(looking)
        ftree.fit(x, targets["label"], recipe, weights=weights, task="classification")
        return found

    growth = ftree.cart().growth(training_table(x, targets["label"], task="classification"))
    assert len(held_as("merged", lambda: merging.find_equal_rows(growth)).first) <= 108
    assert held_as("merged", seen) == seen()


def test_the_kernel_and_a_curve_of_scores_are_the_same_for_merged_equal_rows():
    x, targets, _ = coarse(0)
    given = x, targets["label"], ftree.cart(OWN)

    def found():
        curve = lab.why(*given, (0,)).curve(criteria.twoing, "x2")
        return ftree.fit(x, targets["label"], ftree.cart()), np.array(curve).tolist()

    assert held_as("merged", found) == found()
