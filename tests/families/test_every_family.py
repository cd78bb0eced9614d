"""What every family of tree gets from the one engine."""

import json
import pickle
from importlib.resources import files
from xml.etree import ElementTree

import attrs
import jsonschema
import numpy as np
import pytest

import ftree
from ftree import lab, objectives, prune
from tests.export import engines

SMALL = {"max_depth": 2, "min_leaf": 30}
FAMILIES = {
    "ctree": ftree.ctree(**SMALL),
    "survival": ftree.cart(objective=objectives.survival("flag"), **SMALL),
    "poisson": ftree.cart(objective=objectives.poisson("years"), **SMALL),
    "linear": ftree.cart(objective=objectives.linear(["b", "years"]), **SMALL),
    "effect": ftree.cart(objective=objectives.effect("flag"), **SMALL),
    "causal": ftree.causal_tree("flag", prune=None, **SMALL),
}
SCHEMA = json.loads(files("ftree.saving").joinpath("tree.schema.json").read_text("utf-8"))
pytestmark = pytest.mark.parametrize("recipe", FAMILIES.values(), ids=FAMILIES)


def table(seed=0, size=400):
    rng = np.random.default_rng(seed)
    a, b, kind = rng.normal(size=size), rng.normal(size=size), rng.choice([*"pqr"], size)
    flag, years = rng.integers(2, size=size), rng.uniform(1, 2, size)
    y = rng.poisson(years * np.exp(a / 2 + b / 4 + (kind == "q") * flag)) + 0.0
    gaps = {
        name: np.where(rng.random(size) < 0.1, None, x).tolist()
        for name, x in (("a", a), ("b", b), ("kind", kind))
    }
    return gaps | {"flag": flag.tolist(), "years": years.tolist(), "y": y.tolist()}


def fit(recipe, data=None, **options):
    return ftree.fit(data or table(), "y", recipe, task="regression", **options)


def test_it_saves_whole_and_needs_no_recipe_afterwards(recipe):
    tree, fresh = fit(recipe), table(1)
    jsonschema.validate(json.loads(ftree.to_json(tree)), SCHEMA)
    loaded = ftree.from_json(ftree.to_json(tree))
    assert tree.n_leaves > 1
    assert len({tree, loaded, pickle.loads(pickle.dumps(tree))}) == 1
    assert pickle.loads(pickle.dumps(recipe)).objective == recipe.objective
    assert ftree.evaluate(loaded, fresh) == ftree.evaluate(tree, fresh, recipe=recipe)
    assert ftree.refit(loaded, fresh) == ftree.refit(tree, fresh, recipe=recipe) != tree
    assert ftree.regrow(loaded, (0,), fresh).objective.settings == tree.objective.settings


@pytest.mark.parametrize("missing", ["best_side", "fractional", "surrogate"])
def test_every_export_predicts_as_it_does(recipe, missing):
    tree, fresh = fit(attrs.evolve(recipe, missing=missing)), table(1, 60)
    for engine in engines.ENGINES:
        engines.check(engine, tree, fresh)
    engines.check(engines.in_onnx, ftree.route_missing_one_way(tree), fresh)
    row = {name: cells[0] for name, cells in fresh.items()}
    assert ftree.predict_one(tree, row) == ftree.explain(tree, row).prediction
    assert ftree.predict_one(tree, row) == ftree.predict(tree, fresh)[0]


def test_a_count_is_so_many_copies(recipe):
    recipe, data, counts = attrs.evolve(recipe, prune=None), table(), np.arange(400) % 3 + 1
    copied = {
        name: np.repeat(np.array(cells, object), counts).tolist() for name, cells in data.items()
    }
    assert not ftree.diff(fit(recipe, data, counts=counts), fit(recipe, copied))


def test_its_risks_are_its_loss_on_the_training_rows(recipe):
    shrinks = recipe.objective is None or recipe.objective.record.name not in ("survival", "effect")
    tree = fit(attrs.evolve(recipe, prune=prune.shrink(20) if shrinks else None))
    risk = sum(node.summary.risk for _, node in ftree.walk(tree) if not node.children)
    assert ftree.evaluate(tree, table()).loss == pytest.approx(risk / 400)
    assert tree.root.summary.details == fit(attrs.evolve(recipe, prune=None)).root.summary.details


def test_it_is_drawn_ranked_and_studied(recipe):
    tree = fit(recipe)
    curves = ElementTree.fromstring(ftree.to_svg(tree)).findall(".//*[@class='curve']")
    assert len(curves) == tree.n_leaves * (tree.objective.name == "survival")
    page = ftree.to_html(tree, table())
    assert page.count('class="curve"') == len(curves)
    assert page.count('class="chart"') == page.count("<summary") > 0
    assert len(ftree.rules(tree)) == tree.n_leaves
    assert sum(ftree.importances(tree).values()) == pytest.approx(1)
    assert lab.why(table(), "y", recipe, task="regression").node == tree.root
    recipes = {"tree": recipe, "root": attrs.evolve(recipe, max_leaves=1)}
    compared = lab.compare(recipes, {"table": (table(), "y", {"task": "regression"})}, folds=2)
    assert "nan" not in compared.to_markdown()
