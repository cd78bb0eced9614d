"""A count is so many rows, and a weight is no evidence."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ftree
from ftree import lab, objectives, prune, split
from ftree.data import training_table
from ftree.data.evidence import MOST_LISTED, listed


def after_cart(stage, **options):
    *search, best = ftree.cart(max_depth=3).split.stages
    return ftree.Recipe(split.pipeline(*search, stage, best), "best_side", **options)


def staged(stage):
    return ftree.Recipe(split.pipeline(stage, ftree.cart(max_depth=3).split), "best_side")


def shallow(**options):
    return ftree.cart(max_depth=3, **options)


MEASURING = {
    "ctree": ("amount", ftree.ctree()),
    "ctree of classes": ("label", ftree.ctree(class_weights="balanced")),
    "ctree of rates": ("events", ftree.ctree(objective=objectives.poisson("years"))),
    "max_p_value": ("amount", after_cart(split.max_p_value(0.05))),
    "most_significant": ("label", staged(split.most_significant(0.05))),
    "mdl_stop": ("label", after_cart(split.mdl_stop())),
    "one_se": ("amount", shallow(prune=prune.cross_validated(3, one_se=True))),
    "reduced_error": ("label", shallow(prune=prune.reduced_error())),
    "honest": ("amount", shallow(prune=prune.honest())),
    "shrink": ("amount", shallow(prune=prune.shrink(30))),
    "prior events": ("events", shallow(objective=objectives.poisson("years"))),
    "survival": ("years", shallow(objective=objectives.survival("t"))),
    "causal_tree": ("amount", ftree.causal_tree("t", min_arm=8)),
    "forest": ("amount", ftree.forest(shallow(), 3)),
    "default": ("amount", ftree.default(min_leaf=12)),
}
each_recipe = pytest.mark.parametrize(("target", "recipe"), MEASURING.values(), ids=MEASURING)
seeds = st.integers(0, 2**32)


def sample(rng, target, size=150):
    data = {"a": rng.random(size), "b": rng.random(size), "kind": rng.choice([*"pqr"], size)}
    data["t"], years = rng.integers(2, size=size), rng.uniform(0.5, 2, size)
    signal = (data["a"] > 0.5) * (1 + 2 * data["t"]) + (data["kind"] == "p")
    amount = signal + rng.normal(size=size)
    targets = {"amount": amount, "label": amount > 1, "events": rng.poisson(years * (1 + signal))}
    if target == "years":
        return data | {"y": years / (1 + signal)}
    return data | {"years": years, "y": targets[target]}


def said(model, data):
    """Return all the numbers that a model gives some rows, with its p-values."""
    found = [(ftree.predict_proba if model.classes else ftree.predict)(model, data)]
    if model.objective.name == "effect":
        found.append(ftree.predict_interval(model, data))
    if isinstance(model, ftree.Tree):
        found.append([node.summary.details.get("p_value", 1) for _, node in ftree.walk(model)])
    return np.concatenate([np.ravel(part) for part in found])


@each_recipe
@settings(max_examples=3, deadline=None)
@given(seeds, st.booleans(), st.booleans())
@example(seed=0, weighted=True, grouped=True)
def test_a_count_is_so_many_repeated_rows(target, recipe, seed, weighted, grouped):
    rng = np.random.default_rng(seed)
    data, counts = sample(rng, target), rng.integers(0, 4, 150)
    data |= {"w": rng.lognormal(size=150)} if weighted else {}
    data |= {"who": np.arange(150) // 2} if grouped else {}
    options = {"weights": "w" if weighted else None, "groups": "who" if grouped else None}
    counted = ftree.fit(data, "y", recipe, counts=counts, **options)
    repeated = ftree.fit({k: v.repeat(counts) for k, v in data.items()}, "y", recipe, **options)
    np.testing.assert_allclose(said(counted, data), said(repeated, data), rtol=1e-6, atol=1e-12)


@each_recipe
@settings(max_examples=3, deadline=None)
@given(seeds, st.sampled_from([1e-6, 1000, 1e12]), st.booleans())
def test_the_scale_of_the_weights_changes_nothing(target, recipe, seed, scale, even):
    rng = np.random.default_rng(seed)
    data, weights = sample(rng, target), np.ones(150) if even else rng.lognormal(size=150)
    one, other = (ftree.fit(data, "y", recipe, weights=weights * by) for by in (1, scale))
    np.testing.assert_allclose(said(one, data), said(other, data), rtol=1e-6, atol=1e-12)


def test_a_saved_tree_still_knows_what_a_row_weighs():
    data = sample(np.random.default_rng(0), "amount")
    heavy = ftree.from_json(ftree.to_json(ftree.fit(data, "y", shallow(), weights=[1000] * 150)))
    expected = ftree.fit(data, "y", shallow(prune=prune.shrink(30)))
    np.testing.assert_allclose(said(prune.shrink(30)(heavy), data), said(expected, data))


def test_refit_regrow_and_compare_take_counts():
    rng = np.random.default_rng(0)
    data, counts = sample(rng, "amount"), rng.integers(1, 4, 150)
    repeated = {name: cells.repeat(counts) for name, cells in data.items()}
    tree = ftree.fit(data, "y", shallow(objective=objectives.effect("t"), min_leaf=30))
    for edit in ftree.refit, lambda tree, *given, **how: ftree.regrow(tree, (0,), *given, **how):
        counted, listed_out = edit(tree, data, counts=counts), edit(tree, repeated)
        np.testing.assert_allclose(said(counted, data), said(listed_out, data))
    tables = {"counted": (data, "y", {"counts": counts}), "repeated": (repeated, "y")}
    trials = lab.compare({"cart": shallow(), "stump": ftree.cart(max_depth=1)}, tables).trials
    scores = [[trial.score for trial in trials if trial.dataset == name] for name in tables]
    np.testing.assert_allclose(*scores)


def test_a_function_for_folds_keeps_every_row_of_a_count():
    def halves(data, target):
        return [(np.arange(75), np.arange(75, 150))]

    data, pruner = sample(np.random.default_rng(0), "amount"), prune.cross_validated(halves)
    errors = []
    for counts in None, [3] * 150:
        tree = ftree.fit(data, "y", shallow(), counts=counts)
        steps = pruner.table(tree, ftree.training(data, "y", shallow(), counts=counts))
        errors.append(np.array([step.error for step in steps]))
    np.testing.assert_allclose(3 * errors[0], errors[1])


CELLS = np.array(np.meshgrid(range(4), range(3), range(3), range(2))).reshape(4, -1)
CROSSED = dict(zip("abcy", CELLS, strict=True))
WHOLE = np.random.default_rng(0).integers(50, 900, 72)


@pytest.mark.parametrize(
    ("data", "options", "are_counts"),
    [
        (CROSSED, {}, True),
        (CROSSED, {"ignore": "c"}, True),
        (CROSSED | {"row": np.arange(72)}, {"ignore": "row"}, True),
        (CROSSED, {"weights": WHOLE + 0.5}, False),
        (CROSSED | {"c": np.zeros(72)}, {}, False),
        (CROSSED | {"income": np.arange(72) * 7}, {}, False),
        (CROSSED | {"c": CELLS[2] * 2 + CELLS[3], "y": np.arange(72) / 7}, {}, False),
        (
            {f"q{i}": np.random.default_rng(i).integers(4, size=72) for i in range(9)} | CROSSED,
            {},
            False,
        ),
    ],
    ids=["plain", "ignored", "row names", "fractions", "repeats", "fine", "means", "a survey"],
)
def test_only_the_whole_weights_of_a_frequency_table_are_counts(data, options, are_counts):
    table = training_table(data, "y", **{"weights": WHOLE, **options})
    assert (table.counts is not None) == are_counts


def test_a_few_measurements_are_no_frequency_table():
    x = np.random.default_rng(0).random((20, 2))
    assert ftree.fit(x, x[::-1, 0], ftree.ctree(), weights=[1000] * 20).n_leaves == 1


def test_huge_counts_keep_their_weight_and_their_evidence_when_listed():
    counts = np.array([9e12, 2e12, 4e12 + 1, 1])
    table = listed(training_table({"sex": [*"ffmm"]}, [*"ynyn"], counts=counts))
    assert len(table) == pytest.approx(MOST_LISTED, abs=4)
    assert table.weight.sum() == pytest.approx(counts.sum())
    assert table.row_weight == pytest.approx(1)


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([1, 2.5], "whole numbers.*pass them as weights"),
        ([1, -1], "counts must be finite and not negative"),
        ([0, 0], "counts are 0 in every row"),
    ],
)
def test_bad_counts_are_refused(counts, message):
    with pytest.raises(ValueError, match=message):
        ftree.fit({"x": [1, 2]}, [*"ab"], ftree.cart(), counts=counts)


def test_looking_for_counts_among_weights_needs_no_column_that_the_tree_does_not_test():
    data = {"x": [1, 2, 3, 4], "untested": [*"uuuu"], "y": [*"aabb"]}
    tree = ftree.fit(data, "y", ftree.cart())
    mixed = data | {"untested": ["u", 1, "u", "u"]}
    weights = [1, 2, 1, 2]
    assert str(ftree.evaluate(tree, mixed, weights=weights)) == str(
        ftree.evaluate(tree, data, weights=weights)
    )
