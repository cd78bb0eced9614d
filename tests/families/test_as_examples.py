"""The built-in objectives use only what a user's own may use."""

import ast
import re
from pathlib import Path

import attrs
import pytest

import ftree
from ftree import families, objectives
from ftree.objectives.contract import CUSTOM
from tests.families.test_every_family import fit

BUILT_IN = [
    objectives.survival("flag"),
    objectives.poisson("years"),
    objectives.linear(["b", "years"]),
    objectives.effect("flag"),
    objectives.quantiles([0.1, 0.9]),
]


def members_read_from(owner):
    files = Path(families.__file__).parent.glob("*.py")
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8"))))
    return {n.attr for n in nodes if isinstance(n, ast.Attribute) and ast.unparse(n.value) == owner}


def test_they_read_only_the_members_of_rows_that_are_documented():
    documented = {name for name, member in vars(ftree.Rows).items() if member.__doc__}
    assert {"y"} < members_read_from("rows") <= documented | {"table", "weight"}
    (of_table,) = re.findall(r"`rows\.table` has(.*?)\n\n", ftree.Rows.__doc__, re.S)
    assert {"schema"} < members_read_from("rows.table") <= set(re.findall(r"`(\w+)", of_table))


@pytest.mark.parametrize("objective", BUILT_IN, ids=lambda objective: objective.record.name)
def test_without_its_name_each_grows_the_same_tree(objective):
    named, unnamed = (
        fit(ftree.cart(objective=own, max_depth=2, min_leaf=30))
        for own in (objective, attrs.evolve(objective, record=CUSTOM))
    )
    assert named.n_leaves > 2
    assert unnamed.root == named.root
