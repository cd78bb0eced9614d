"""The built-in stages have nothing that a user's stage lacks."""

import ast
import re
from pathlib import Path

import attrs
import dask
import dask.dataframe as dd
import pandas as pd
import pytest

import ftree
from ftree import split
from ftree.criteria import gini_gain
from ftree.split.pipelines import stages_in
from tests.split.stages import BEFORE_THE_SEARCH, STAGES, messy, search

PACKAGE = Path(ftree.__file__).parent
RUN_STAGES = ("grow/", "partitioned/", "lab/trace.py", "lab/working.py", "split/candidates.py")
MEMBERS = [name for name in dir(split.Candidates) if not name.startswith("_")]


def names_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute):
            yield node.attr


def test_no_file_of_stages_reaches_behind_the_candidates():
    sources = {
        path.relative_to(PACKAGE).as_posix(): path.read_text("utf-8")
        for path in PACKAGE.rglob("*.py")
    }
    of_stages = {
        file: source
        for file, source in sources.items()
        if ": Candidates" in source and not file.startswith(RUN_STAGES)
    }
    assert {"split/choice.py", "families/conditional.py", "auto/splits.py"} <= set(of_stages)
    behind = re.compile(r"ftree\.kernels|ftree\.search\.(?!growth\.Policy)|_entries$|.*entries_of")
    found = [(file, name) for file, text in of_stages.items() for name in names_in(text)]
    assert not [(file, name) for file, name in found if behind.match(name)]


@pytest.mark.parametrize("name", MEMBERS)
def test_a_member_is_described_and_in_the_manual(name):
    assert getattr(split.Candidates, name).__doc__
    assert re.search(rf"`{name}[`(]", (PACKAGE.parent / "docs/pipelines.md").read_text("utf-8"))


def around(stage):
    stages = (stage, search()) if stage in BEFORE_THE_SEARCH else (search(), stage)
    return ftree.Recipe(split.pipeline(split.max_depth(3), *stages, split.best()))


RECIPES = {
    **{type(stage).__name__: around(stage) for stage in STAGES},
    "cart": ftree.cart(max_depth=4, min_split=9, min_leaf=3, min_impurity=0.1),
    "c45": ftree.c45(prune=None),
    "ctree": ftree.ctree(),
    "subset_penalty": around(split.pipeline(split.score(gini_gain), split.subset_penalty())),
}
READ_ROWS = {"lookahead", "ctree", "combinations", "discriminants", "random_projections"}


def test_the_recipes_below_have_every_stage():
    used = {type(stage) for recipe in RECIPES.values() for stage in stages_in(recipe.split)}
    exported = {value for name in split.__all__ if isinstance(value := getattr(split, name), type)}
    assert exported - used == {split.Candidates, split.pipeline}


def hidden(stage):
    return lambda c: stage(c)


def both_ways(name, **settings):
    plain = attrs.evolve(RECIPES[name], **settings)
    wrapped = split.pipeline(*map(hidden, stages_in(plain.split)))
    return plain, attrs.evolve(plain, split=wrapped)


@pytest.fixture(scope="module")
def frame():
    x, y = messy(rows=300)
    return pd.DataFrame(x, columns=["x0", "x1", "x2", "x3"]).assign(y=y > 0.5)


def fit(data, recipe):
    return ftree.fit(data, "y", recipe, nominal=["x3"])


@pytest.mark.parametrize("missing", ["best_side", "fractional", "surrogate"])
@pytest.mark.parametrize("name", RECIPES)
def test_stages_in_lambdas_grow_the_same_tree(frame, name, missing):
    plain, wrapped = (fit(frame, recipe) for recipe in both_ways(name, missing=missing))
    assert plain.root.children
    assert plain.root == wrapped.root


@pytest.mark.parametrize("name", RECIPES)
def test_stages_in_lambdas_grow_the_same_forest(frame, name):
    recipes = both_ways(name, missing="best_side")
    plain, wrapped = (fit(frame, ftree.forest(recipe, 3)).trees for recipe in recipes)
    assert any(tree.root.children for tree in plain)
    assert [tree.root for tree in plain] == [tree.root for tree in wrapped]


@pytest.mark.parametrize("name", RECIPES)
def test_stages_in_lambdas_fare_the_same_on_dask(frame, name):
    parts = dd.from_pandas(frame, npartitions=2)
    recipes = both_ways(name, missing="best_side", bins=16)
    with dask.config.set(scheduler="synchronous"):
        if name in READ_ROWS:
            for recipe in recipes:
                with pytest.raises(ValueError, match=rf"{name}.* needs the rows.*\.compute\(\)"):
                    fit(parts, recipe)
        else:
            plain, wrapped = (fit(parts, recipe) for recipe in recipes)
            assert plain.root.children
            assert plain.root == wrapped.root
