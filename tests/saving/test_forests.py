import json
from importlib import resources

import attrs
import jsonschema
import numpy as np
import pytest

import ftree
from ftree.saving import strict_json
from tests.forest_samples import KINDS, data_of, fitted, forest_of

SCHEMA = jsonschema.Draft202012Validator(
    json.loads(resources.files("ftree.saving").joinpath("tree.schema.json").read_text())
)


@pytest.mark.parametrize("kind", KINDS)
def test_a_forest_comes_back_equal_with_its_bagging(kind, tmp_path):
    forest, (data, _) = fitted(kind), data_of(kind)
    ftree.save(forest, tmp_path / "forest.json")
    loaded = ftree.load(tmp_path / "forest.json")
    assert loaded == forest
    assert hash(loaded) == hash(forest)
    np.testing.assert_equal(ftree.out_of_bag(loaded, data), ftree.out_of_bag(forest, data))


def test_the_file_fits_the_schema_with_a_line_for_each_node_and_the_features_once():
    forest = fitted("surrogates")
    text = ftree.to_json(forest)
    SCHEMA.validate(document := json.loads(text))
    nodes = sum(len(list(ftree.walk(tree))) for tree in forest.trees)
    assert sum('"weight"' in line for line in text.splitlines()) == nodes
    assert text.count('"name": "town"') == 1
    assert not SCHEMA.is_valid(document | {"nodes": document["nodes"][0]})


def test_a_forest_of_one_tree_stays_a_forest():
    forest = forest_of((1, 2))
    assert ftree.from_json(ftree.to_json(forest)) == forest != forest.trees[0]


def test_each_tree_keeps_the_levels_that_it_had():
    data = {"town": ["a", "b"], "y": ["p", "q"]}
    tests, without = (ftree.fit(data, "y", ftree.cart(max_depth=depth)) for depth in (1, 0))
    forest = ftree.Forest([without, tests, attrs.evolve(without, schema=tests.schema)])
    SCHEMA.validate(json.loads(text := ftree.to_json(forest)))
    assert ftree.from_json(text) == forest


@pytest.mark.parametrize(
    ("where", "value", "message"),
    [
        (["nodes"], [], "nodes: Expected `array` of length >= 1"),
        (["nodes", 1], [], r"nodes\[1\]: Expected `array` of length >= 1"),
        (["nodes", 1], 3, r"nodes\[1\]: Expected `array`, got `int`"),
        (["nodes", 2, 0, "children"], [1, 1], r"nodes\[2\]\[0\]: it shares the child nodes\[2\]"),
        (["nodes", 2, 0, "feature"], "mass", r"nodes\[2\]\[0\].*'mass'.*not in the schema"),
        (["nodes", 3, 1, "value"], "z", r"nodes\[3\]\[1\].*one of the classes"),
        (["forest", "weights"], [], "forest: .*unknown field `weights`.*upgrade"),
        (["forest", "untested"], [[{}]] * 4, r"forest.untested\[0\]\[0\]: Expected `str`"),
        (["forest", "untested"], [["town"]], "forest.untested must hold"),
        (["forest", "bagging", "rows"], 7, "forest.bagging: each tree must have a bit for each"),
        (["forest", "bagging", "checksum"], 0.5, "forest.bagging.checksum: Expected `int`"),
        (["forest", "bagging", "seen"], [], "'seen' has 0 entries, for 4 trees"),
        (["forest", "bagging", "seen", 1], "?", r"seen\[1\]: Invalid base64"),
        (["forest", "bagging", "seen", 1], 5, r"seen\[1\]: Expected `bytes`"),
    ],
)
def test_a_bad_file_gets_an_error_that_says_where(where, value, message):
    document = inner = json.loads(ftree.to_json(fitted("costs")))
    for key in where[:-1]:
        inner = inner[key]
    inner[where[-1]] = value
    with pytest.raises(ValueError, match=f"^cannot read the JSON.*{message}"):
        ftree.from_json(json.dumps(document))


def test_a_forest_too_large_to_load_is_not_saved(monkeypatch, tmp_path):
    monkeypatch.setattr(strict_json, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="fewer or smaller trees"):
        ftree.save(forest_of((1, 2)), tmp_path / "forest.json")
