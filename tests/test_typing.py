"""A type checker accepts the documented calls, and catches a misspelt name or setting."""

from pathlib import Path

from mypy import api

RIGHT = """
import numpy as np
import ftree
from ftree import criteria, lab, objectives, prune

recipe = ftree.cart(max_depth=3, costs=[[0, 1], [2, 0]], class_weights={"a": 2})
tree = ftree.fit({"x": [1, 2]}, ["a", "b"], recipe, weights="w", ordered={"s": ["S", "M"]})
band = ftree.id3(objective=objectives.quantiles([0.5]), prune=prune.pipeline(prune.shrink(1)))
ftree.predict(tree, np.zeros((2, 1))).tolist()
depth: int = ftree.fold(tree, lambda node, below: 1 + max(below, default=0))
criteria.declare(task="regression")
lab.why([[1]], "y", recipe, nominal=["x"])
"""
WRONG = [
    "ftree.cart(max_dept=3)",
    'ftree.c45(missing="best")',
    'criteria.declare(tsk="regression")',
    'ftree.training([[1]], "y", recipe, wieghts="w")',
    'lab.stability([[1]], "y", task="regresion")',
    "ftree.predict(tree, 3)",
    "ftree.fitt",
]


def test_only_the_wrong_lines_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    (tmp_path / "program.py").write_text(RIGHT + "\n".join(WRONG))
    report, _, _ = api.run([str(tmp_path / "program.py"), "--follow-imports=silent"])
    refused = {int(line.split(":")[1]) for line in report.splitlines() if ": error:" in line}
    first = RIGHT.count("\n") + 1
    assert refused == set(range(first, first + len(WRONG))), report
