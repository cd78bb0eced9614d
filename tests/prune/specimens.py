"""Trees to prune."""

from hypothesis import strategies as st

import ftree
from ftree.lab.strategies import tables


@st.composite
def small_trees(draw):
    task = draw(st.sampled_from(["classification", "regression"]))
    multiway = task == "classification" and draw(st.booleans())
    recipe = ftree.id3(max_depth=2) if multiway else ftree.cart(max_depth=4)
    return ftree.fit(*draw(tables(task=task, missing=True)), recipe, task=task)
