"""Rows that probe a tree where exports go wrong."""

import datetime as dt
import math

from hypothesis import strategies as st

from ftree.tree import model

EPOCH = dt.datetime(1970, 1, 1)


def cells(tree, feature):
    """Return values on and next to each threshold, or each level with an unseen one."""
    if feature.is_categorical:
        unseen = {str: ["unseen"], int: [99], float: [99.5], bool: []}[type(feature.levels[0])]
        return [*feature.levels, *unseen]
    tests = model.questions_in(tree.root)
    cuts = [0.0, *(test.threshold for test in tests if test.feature == feature.name)]
    if feature.kind == "date":
        steps = (-1, 0, 1)
        return [EPOCH + dt.timedelta(seconds=t, microseconds=step) for t in cuts for step in steps]
    return [math.nextafter(t, way) for t in cuts for way in (-math.inf, t, math.inf)]


@st.composite
def probed(draw, trees, missing=0.25):
    """Draw a tree, and a dict of columns for it in which None is missing."""
    tree, random = draw(trees), draw(st.randoms(use_true_random=True))
    data = {}
    for feature in tree.schema.features:
        values = random.choices(cells(tree, feature), k=40)
        data[feature.name] = [None if random.random() < missing else value for value in values]
    return tree, data


def rows_of(data):
    return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
