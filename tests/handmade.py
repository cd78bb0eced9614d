"""Trees built by hand, for the tests of printing, saving and exporting."""

import math
import random

import numpy as np

from ftree.tree import (
    Feature,
    Leaf,
    NominalSplit,
    NominalSurrogate,
    Schema,
    Summary,
    Surrogates,
    ThresholdSplit,
    ThresholdSurrogate,
    Tree,
)

CLASSES = ("a", "b", "c")


def summary(*counts):
    return Summary(sum(counts), CLASSES[np.argmax(counts)], counts, sum(counts) - max(counts))


def leaf(*counts):
    return Leaf(summary(*counts))


def total(children):
    return summary(*map(sum, zip(*(child.summary.counts for child in children), strict=True)))


def cut(feature, threshold, left, right, missing="fractional", neighbours=None):
    both = total([left, right])
    return ThresholdSplit(feature, threshold, left, right, both, missing, neighbours=neighbours)


def branch(feature, groups, children, missing="fractional"):
    return NominalSplit(feature, groups, children, total(children), missing)


def tree_of(root, *features):
    classes = CLASSES[: len(root.summary.counts)]
    return Tree(root, classes, Schema(features)) if features else Tree(root, classes)


def stump(threshold, missing="fractional", neighbours=None, kind="number"):
    root = cut("x", threshold, leaf(2, 0), leaf(0, 1), missing, neighbours)
    return tree_of(root, Feature("x", kind))


def chain(depth, missing="fractional"):
    """Return the tree that learns `x % 2` for x from 0 to `depth`."""
    node = leaf(1 - depth % 2, depth % 2)
    for x in reversed(range(depth)):
        node = cut("x", x + 0.5, leaf(1 - x % 2, x % 2), node, missing, (x, x + 1))
    return tree_of(node)


def bushy(leaves, missing="fractional", features=20):
    """Return a tree of random shape on x0, x1, ..., with three classes in every leaf."""
    draw = random.Random(0)
    nodes = [leaf(*(draw.randint(1, 9) for _ in CLASSES)) for _ in range(leaves)]
    while len(nodes) > 1:
        i, feature = draw.randrange(len(nodes) - 1), f"x{draw.randrange(features)}"
        nodes[i : i + 2] = [cut(feature, draw.gauss(0, 1), *nodes[i : i + 2], missing)]
    return tree_of(nodes[0], *(Feature(f"x{i}") for i in range(features)))


def wide(levels):
    """Return one split with a leaf for each of many levels."""
    children = [leaf(1 + i % 3, 2) for i in range(levels)]
    return tree_of(branch("town", [(f"t{i}",) for i in range(levels)], children))


def every_feature():
    """Return a tree with each kind of node, feature and route."""
    tests = [ThresholdSurrogate("size", 0.1, 1, 0), NominalSurrogate("ripe", [(False,), (True,)])]
    dated = cut("picked", 1710158400, leaf(3, 0), leaf(1, 2.5), Surrogates(tests, None))
    sized = cut("size", 1 / 3, dated, leaf(0, 4), 0, (0.3, math.inf))
    known = cut("size", math.inf, leaf(2, 0), leaf(0, 1), 1)
    root = branch("色泽", [("it's", "青绿"), ("",), ("c:\n",)], [sized, known, leaf(0, 0)])
    features = [
        Feature("色泽", "nominal", ("", "c:\n", "it's", "青绿")),
        Feature("size"),
        Feature("picked", "date"),
        Feature("ripe", "nominal", (False, True)),
    ]
    return Tree(root, ("a", "b"), Schema(features, ["grade"], ((0, 1), (1.1, 0))))


def two_means():
    """Return a regression tree with two targets."""
    children = [Leaf(Summary(1, (0.1, 1e9), risk=0)), Leaf(Summary(1, (0.3, 3e9), risk=0))]
    both = Summary(2, (0.2, 2e9), (), 2e18)
    return Tree(NominalSplit("code", [(1, 10), (2,)], children, both, 1))


WEATHER = tree_of(
    branch(
        "sky",
        [("rain",), ("sun", "haze")],
        [leaf(0, 2), cut("wind", 5, leaf(4, 1), leaf(0, 1))],
    ),
    Feature("sky", "nominal", ("fog", "haze", "rain", "sun")),
    Feature("wind"),
)
