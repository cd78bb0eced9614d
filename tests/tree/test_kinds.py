"""A new kind of question or node cannot be passed over in silence."""

import ast
from pathlib import Path
from typing import get_args

import pytest

import ftree
from ftree.tree import Node, Question
from ftree.tree.forest import Combination
from ftree.tree.routes import Surrogate

UNIONS = Node, Question, Surrogate, Combination
KINDS = {kind.__name__ for union in UNIONS for kind in get_args(union) or [union]}
PACKAGE = Path(ftree.__file__).parent


def open_matches(source):
    """Return the lines of the matches on a kind that do not end in `case _: assert_never(...)`."""
    lines = []
    for match in ast.walk(ast.parse(source)):
        if isinstance(match, ast.Match):
            patterns = [part for case in match.cases for part in ast.walk(case.pattern)]
            classes = {ast.unparse(p.cls) for p in patterns if isinstance(p, ast.MatchClass)}
            last = " ".join(ast.unparse(match.cases[-1]).split())
            on_a_kind = {name.rpartition(".")[-1] for name in classes} & KINDS
            if on_a_kind and not last.startswith("case _: assert_never("):
                lines.append(match.lineno)
    return lines


def test_every_match_on_a_kind_ends_in_assert_never():
    found = {path: open_matches(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}
    assert not {path: lines for path, lines in found.items() if lines}


@pytest.mark.parametrize(
    ("ending", "lines"),
    [("", [1]), ("  case _: pass", [1]), ("  case _: assert_never(q)", [])],
)
def test_a_match_that_is_left_open_is_found(ending, lines):
    assert open_matches(f"match q:\n  case Cut(): pass\n{ending}") == lines
