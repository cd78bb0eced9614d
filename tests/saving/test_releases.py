"""Files that a release saved open whole, and answer as they did under that release."""

import json
from importlib import resources

import jsonschema
import numpy as np
import pytest

import ftree
from tests.saving.release import SAVED, answer

FOLDER = SAVED / "0.2.0"
KEPT = json.loads((FOLDER / "answers.json").read_bytes())
SCHEMA = jsonschema.Draft202012Validator(
    json.loads(resources.files("ftree.saving").joinpath("tree.schema.json").read_text())
)


@pytest.mark.parametrize("name", KEPT["answers"])
def test_a_released_file_opens_whole(name):
    as_saved = json.loads((FOLDER / f"{name}.json").read_bytes())
    SCHEMA.validate(as_saved)
    model = ftree.load(FOLDER / f"{name}.json")
    again = json.loads(text := ftree.to_json(model))
    if isinstance(model, ftree.Forest):  # which is now saved as columns, and must lose nothing
        trees = ftree.from_json(text).trees
        nodes = [json.loads(ftree.to_json(tree))["nodes"] for tree in trees]
        again |= {"version": 2, "nodes": nodes}
        del again["splits"]
    assert again == as_saved


@pytest.mark.parametrize(
    ("name", "function"),
    [(name, function) for name, answers in KEPT["answers"].items() for function in answers],
)
def test_a_released_file_answers_as_it_did(name, function):
    found = answer(ftree.load(FOLDER / f"{name}.json"), function, KEPT["tables"])
    expected = KEPT["answers"][name][function]
    if np.array(expected).dtype.kind != "f":
        assert repr(found) == repr(expected)
    else:
        # 0.2.0 took Student's quantile from a series, which is a little short.
        tolerance = 3e-3 if function == "predict_interval" else 1e-12
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
