"""Imports point only down the layers."""

import ast
import re
from pathlib import Path

import ftree

CORE = [
    "conventions",
    "arrays threads",
    "kernels",
    "tree criteria",
    "data",
    "objectives",
    "search prediction",
    "split",
    "grow prune",
    "recipes",
]
BUILT_ON_IT = [
    "saving display datasets",
    "files export forests families partitioned optimal_search",
    "auto",
    "fitting",
    "editing inspection",
    "lab sklearn",
    "cli __init__ __main__",
]
LAYERS = [*CORE, *BUILT_ON_IT]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer.split()}
PACKAGE = Path(ftree.__file__).parent


class _AtRunTime(ast.NodeTransformer):
    def visit_If(self, node):
        return None if ast.unparse(node.test) == "TYPE_CHECKING" else node


def imports():
    """Yield each file, the part of the package that holds it, and a dotted name that it imports."""
    for path in PACKAGE.rglob("*.py"):
        file = path.relative_to(PACKAGE)
        for node in ast.walk(_AtRunTime().visit(ast.parse(path.read_text("utf-8")))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield (
                        file.as_posix(),
                        Path(file.parts[0]).stem,
                        (prefix + alias.name).split("."),
                    )


IMPORTS = list(imports())
OWN = [(file, part, name[1:] or ["__init__"]) for file, part, name in IMPORTS if name[0] == "ftree"]


def test_only_a_tree_that_shows_itself_imports_from_a_higher_layer():
    upward = {(file, name[0]) for file, part, name in OWN if HEIGHT[name[0]] > HEIGHT[part]}
    assert upward == {("tree/model.py", "display")}


def test_only_the_kernels_import_numba():
    assert {part for _, part, name in IMPORTS if name[0] == "numba"} == {"kernels"}


def test_the_kernels_are_reached_only_by_the_engine_and_through_a_few_doors():
    engine = {"kernels", "data", "search", "grow", "prediction", "partitioned"}
    doors = {file for file, part, name in OWN if name[0] == "kernels" and part not in engine}
    assert doors == {
        "criteria/numeric.py",  # running medians
        "objectives/totals.py",  # class counts and means
        "split/candidates.py",  # all that a stage can do
        "prune/pessimistic.py",  # subtree raising
        "forests/sampling.py",  # hashes of rows
        # These hold a feature's own kernels.
        "families/least_squares.py",
        "families/pair_sums.py",
        "inspection/shapley.py",
        "optimal_search/depth_two.py",
    }


def test_the_architecture_page_names_real_files_and_every_package():
    root = PACKAGE.parent
    page = (root / "docs/architecture.md").read_text("utf-8")
    named = set(re.findall(r"`(\w[\w/]*(?:/|\.py))`", page))
    assert not [name for name in named if not ((PACKAGE / name).exists() or (root / name).exists())]
    assert {Path(name).parts[0].removesuffix(".py") for name in named} >= set(HEIGHT) - {"__main__"}


def test_no_module_imports_a_private_name_of_another():
    assert not [(file, name) for file, _, name in OWN if name[-1][0] == "_" != name[-1][-1]]
