"""Run this file to write tree.schema.json again, after a change to the records."""

import json
from pathlib import Path

import jsonschema
import pytest

import ftree
from ftree.saving import records
from tests.handmade import every_feature

FILE = Path(records.__file__).with_name("tree.schema.json")


def test_the_schema_file_is_current():
    assert json.loads(FILE.read_bytes()) == records.json_schema(), __doc__
    jsonschema.Draft202012Validator.check_schema(records.json_schema())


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
    schema = jsonschema.Draft202012Validator(records.json_schema())
    document = json.loads(ftree.to_json(every_feature()))
    schema.validate(document)
    document["nodes"][1] |= change
    assert not schema.is_valid(document)
    with pytest.raises(ValueError, match=r"nodes\[1\]"):
        ftree.from_json(json.dumps(document))


if __name__ == "__main__":
    FILE.write_text(json.dumps(records.json_schema(), indent=1) + "\n")
