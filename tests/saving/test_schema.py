"""Run this file to write tree.schema.json again, after a change to the records."""

import json
from pathlib import Path

import jsonschema
import msgspec
import pytest

import ftree
from ftree.saving import records
from tests.handmade import every_feature

FILE = Path(records.__file__).with_name("tree.schema.json")
NUMBER = {"anyOf": [{"type": "number"}, {"enum": [{"float": "inf"}, {"float": "-inf"}]}]}


def json_schema():
    """Return the content of tree.schema.json."""
    kinds = [records.TreeFile, records.ForestFile, records.ColumnsFile, records.Leaf]
    kinds += [records.ThresholdSplit, records.NominalSplit]
    kinds += [records.ThresholdSurrogate, records.NominalSurrogate]
    files, definitions = msgspec.json.schema_components(kinds)
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A decision tree or a forest saved by ftree, format version 1, 2 or 3",
        "description": "Loading also checks that the nodes form trees and fit the features.",
        "oneOf": list(files[:3]),
        "$defs": definitions | {"Number": NUMBER},
    }

    def with_infinities(part):
        return {"$ref": "#/$defs/Number"} if part.get("title") == "Number" else part

    return json.loads(json.dumps(schema), object_hook=with_infinities)


def test_the_schema_file_is_current():
    assert json.loads(FILE.read_bytes()) == json_schema(), __doc__
    jsonschema.Draft202012Validator.check_schema(json_schema())


@pytest.mark.parametrize(
    "change",
    [
        {"threshold": "1"},
        {"threshold": {"float": "nan"}},
        {"groups": [["a"], ["b"]]},
        {"children": [1]},
        {"counts": [True]},
        {"missing": {"tests": [{"feature": "x"}], "otherwise": None}},
        {"colour": "red"},
    ],
    ids=str,
)
def test_the_schema_and_loading_refuse_the_same_node(change):
    schema = jsonschema.Draft202012Validator(json_schema())
    document = json.loads(ftree.to_json(every_feature()))
    schema.validate(document)
    document["nodes"][1] |= change
    assert not schema.is_valid(document)
    with pytest.raises(ValueError, match=r"nodes\[1\]"):
        ftree.from_json(json.dumps(document))


if __name__ == "__main__":
    FILE.write_text(json.dumps(json_schema(), indent=1) + "\n")
