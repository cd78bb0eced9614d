"""The Newton step of the manual, where leaves compete."""

import doctest
from pathlib import Path

import numpy as np

import ftree

PAGE = Path(__file__).parents[2] / "docs" / "objectives.md"


def test_the_leaf_with_the_greatest_total_gain_is_split():
    names = {"np": np, "ftree": ftree}
    for example in doctest.DocTestParser().get_examples(PAGE.read_text("utf-8")):
        if example.source.startswith(
            ("def slopes", "def step", "def newton", "logistic", "newton")
        ):
            exec(example.source, names)
    # The node of 400 rows gains 14, and that of 160 gains 22. Times their weights, the first wins.
    cells = [(0, 0, 180), (0, 1, 140), (1, 0, 5), (1, 1, 35)]
    rows = [
        (group, side, 1.0 if i < positive else -1.0)
        for group, side, positive in cells
        for i in range(80 if group else 200)
    ]
    group, side, sign = np.array(rows).T
    data = {"group": group, "side": side, "margin": np.zeros(len(sign))}
    recipe = ftree.cart(names["newton_gain"], objective=names["newton"], max_leaves=3)
    root = ftree.fit(data, sign, recipe).root
    assert (root.feature, [len(child.children) for child in root.children]) == ("group", [0, 2])
