"""A model that is given costs decides alike wherever it is read."""

import attrs
import numpy as np
import pytest

import ftree
from ftree import objectives, prune
from tests.export import engines
from tests.probes import rows_of

COSTS = {"bad": 4, "good": 1}
LEARNERS = {
    "cart": ftree.cart(max_depth=3),
    "c45": ftree.c45(max_depth=3, prune=None),
    "id3": ftree.id3(max_depth=3),
    "shrunk": ftree.cart(max_depth=3, prune=prune.shrink(100)),
    "monotonic": ftree.cart(max_depth=3, monotonic={"debt": -1}),
    "probabilities": ftree.cart(max_depth=3, objective=objectives.probabilities()),
    "other costs": ftree.cart(max_depth=3, costs={"good": 3}),
    "default": ftree.default(),
    "forest": ftree.forest(ftree.cart(max_depth=3), 4),
    "shrunk forest": ftree.forest(ftree.cart(max_depth=3, prune=prune.shrink(100)), 4),
}


def applicants(rows=300):
    rng = np.random.default_rng(0)
    debt, job = rng.uniform(size=rows), rng.choice(["none", "some", "steady"], rows)
    is_bad = rng.random(rows) < 0.7 * debt**2 + 0.2 * (job == "none")
    with_gaps = [None if i % 10 == 0 else own for i, own in enumerate(debt.tolist())]
    return {"debt": with_gaps, "job": job.tolist()}, np.where(is_bad, "bad", "good").tolist()


def check_every_reader(model, data, truth, expected):
    assert ftree.predict(model, data).tolist() == expected
    rows = list(rows_of(data))
    assert [ftree.predict_one(model, row) for row in rows[:40]] == expected[:40]
    assert ftree.evaluate(model, data, truth).accuracy == pytest.approx(
        np.mean(np.equal(expected, truth))
    )
    loaded = ftree.from_json(ftree.to_json(model))
    assert loaded == model
    assert ftree.predict(loaded, data).tolist() == expected
    assert engines.in_python(model, data) == expected
    engines.check(engines.in_onnx, ftree.route_missing_one_way(model), data)
    if isinstance(model, ftree.Forest):
        return
    assert engines.in_sqlite(model, data) == engines.in_duckdb(model, data) == expected
    rules = ftree.rules(model)
    for row, leaf, label in zip(rows[:40], ftree.apply(model, data), expected, strict=False):
        assert str(ftree.explain(model, row)).startswith(f"y → {label} (")
        if None not in row.values():
            assert rules[leaf].value == label
    printed = [line.split("→ ")[1].split()[0] for line in str(model).splitlines() if "→" in line]
    assert printed == [rule.value for rule in rules]


@pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
def test_a_threshold_on_the_same_probabilities_decides_everywhere(learner):
    data, truth = applicants()
    plain = ftree.fit(data, truth, learner)
    model = ftree.with_costs(plain, COSTS)
    chances = ftree.predict_proba(plain, data)
    np.testing.assert_array_equal(ftree.predict_proba(model, data), chances)
    np.testing.assert_array_equal(ftree.apply(model, data), ftree.apply(plain, data))
    expected = np.where(chances[:, 0] >= 0.2 - 1e-12, "bad", "good").tolist()
    assert expected != ftree.predict(plain, data).tolist()
    check_every_reader(model, data, truth, expected)
    assert ftree.with_costs(model, plain.schema.costs) == plain


@pytest.mark.parametrize("as_forest", [False, True])
@pytest.mark.parametrize("rare", ["a", "z"])
def test_a_tie_goes_to_the_first_class_everywhere(rare, as_forest):
    """Three rows in ten are rare, in each leaf and so in their blend, and 0.3 is no float."""
    data = {"x": [0.0] * 10 + [1.0] * 20}
    truth = ([rare] * 3 + ["m"] * 7) * 3
    tree = ftree.fit(data, truth, ftree.cart(missing="fractional"))
    assert tree.n_leaves == 2
    model = ftree.with_costs(ftree.Forest([tree] * 3) if as_forest else tree, {rare: 0.7, "m": 0.3})
    check_every_reader(model, {"x": [0.0, 1.0, None]}, ["m"] * 3, [min(rare, "m")] * 3)


def test_the_risks_are_what_the_new_labels_cost():
    data, truth = applicants()
    for learner in LEARNERS["cart"], LEARNERS["shrunk"]:
        tree = ftree.with_costs(ftree.fit(data, truth, learner), COSTS)
        risk = sum(node.summary.risk for _, node in ftree.walk(tree) if not node.children)
        assert risk / len(truth) == pytest.approx(ftree.evaluate(tree, data, truth).loss)


def test_a_forest_keeps_its_estimates_out_of_bag():
    data, truth = applicants()
    plain = ftree.fit(data, truth, LEARNERS["forest"])
    model = ftree.with_costs(plain, COSTS)
    np.testing.assert_array_equal(ftree.out_of_bag(model, data), ftree.out_of_bag(plain, data))
    recalls = [ftree.evaluate(m, data, truth, out_of_bag=True).recall for m in (plain, model)]
    assert recalls[1]["bad"] > recalls[0]["bad"]


def test_a_label_that_is_not_the_commonest_says_why():
    summary = ftree.Summary(27, "bad", (14, 13))
    plain = ftree.Tree(ftree.Leaf(summary), ("bad", "good"))
    shifted = attrs.evolve(summary, value="good", shift=(-0.1, 0.1))
    unlikely = attrs.evolve(plain, root=ftree.Leaf(shifted))
    cases = {
        "bad (14 of 27)": plain,
        "bad (14 of 27), probability 41.9%, costs least": ftree.with_costs(unlikely, {"bad": 2}),
        "good (13 of 27), probability 58.1%": unlikely,
        "good (13 of 27), probability 48.1%, costs least": ftree.with_costs(plain, {"good": 2}),
    }
    for line, tree in cases.items():
        assert str(tree).endswith(f"→ {line}")
        assert str(*ftree.rules(tree)) == f"always {line}"
        for note in line.split(", ")[1:]:
            assert note in ftree.to_svg(tree)
            assert note in ftree.to_dot(tree)
    assert str(ftree.explain(tree, {})) == "y → good (48.1%, costs least)"


def test_costs_that_do_not_fit_the_model_are_refused():
    numbers = ftree.fit({"x": [1, 2]}, [0.5, 1.5], ftree.cart())
    assert ftree.with_costs(numbers, None) is numbers
    with pytest.raises(ValueError, match="need a model with classes"):
        ftree.with_costs(numbers, COSTS)
    tree = ftree.fit({"x": [1, 2]}, ["no", "yes"], ftree.cart())
    with pytest.raises(ValueError, match="names 'bad', but the classes are"):
        ftree.with_costs(tree, COSTS)
    with pytest.raises(ValueError, match=r"costs\[true\]\[predicted\] must be"):
        ftree.with_costs(tree, [1, 2])
