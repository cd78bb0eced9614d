"""Rows that probe a tree where exports go wrong."""

import datetime as dt
import math

import attrs
from hypothesis import strategies as st

from ftree.tree import Linear, columns_of, fold, model, with_children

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
    linears = [test.feature for test in model.questions_in(tree.root)]
    summed = {name for own in linears if isinstance(own, Linear) for name in columns_of(own)}
    data = {}
    for feature in tree.schema.features:
        values = random.choices(cells(tree, feature), k=40)
        if feature.name in summed:
            values[10:] = (round(random.gauss(0, 5), 3) for _ in values[10:])
        data[feature.name] = [None if random.random() < missing else value for value in values]
    return on_the_edge(tree, data, random) if summed else tree, data


def value_of(feature, row):
    """Return what a split reads of a row, or None if that is missing."""
    if isinstance(feature, str):
        return row[feature]
    total = 0.0
    for name, coefficient in feature.terms:
        total += coefficient * (math.nan if row[name] is None else row[name])
    return None if math.isnan(total) else total


def on_the_edge(tree, data, random):
    """Move the threshold of each `Linear` to the sum of some row, or to the double below that."""
    rows = rows_of(data)

    def moved(node, children):
        node = with_children(node, children)
        if not children or not isinstance(node.feature, Linear):
            return node
        if (total := value_of(node.feature, random.choice(rows))) is None:
            return node
        threshold = math.nextafter(total, random.choice([total, -math.inf]))
        return attrs.evolve(node, threshold=threshold, neighbours=None)

    return attrs.evolve(tree, root=fold(tree, moved))


def rows_of(data):
    return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
