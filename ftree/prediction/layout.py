"""A tree's questions, as the arrays that the kernels of `engine.traversal` read."""

from itertools import chain

import numpy as np

from ftree.conventions import read_only
from ftree.engine.members import SHARED
from ftree.engine.traversal import (
    ABOVE,
    BELOW,
    COLUMN,
    ELDEST,
    FROM,
    NEXT,
    OTHERWISE,
    STOP,
    TO,
    WIDTH,
    Layout,
)
from ftree.tree import Cut, FlatTree, Grouping, Leaf, Question, Schema

_ROUTES = {"fractional": SHARED, None: STOP}


def lay_out(flat: FlatTree, schema: Schema) -> Layout:
    """Give each split the row of its own number, and each surrogate one after all the nodes."""
    asked: dict[int, Question] = {}
    following: dict[int, int] = {}
    otherwise, count = [], len(flat)
    for row, node in enumerate(flat.nodes):
        if isinstance(node, Leaf):
            continue
        asked[row], *surrogates = node.questions
        for surrogate in surrogates:
            asked[count], following[row] = surrogate, count
            row, count = count, count + 1
        route = node.last_resort
        otherwise.append(route if isinstance(route, int) else _ROUTES[route])

    tests, thresholds = np.zeros((count, TO + 1), np.int64), np.full(count, np.nan)
    tests[:, COLUMN], tests[:, NEXT] = -1, -1
    tests[: len(flat), ELDEST], tests[: len(flat), WIDTH] = flat.eldest, flat.width
    tests[flat.width.nonzero()[0], OTHERWISE] = otherwise
    tests[list(following), NEXT] = list(following.values())
    tests[list(asked), COLUMN] = [schema.positions[q.feature] for q in asked.values()]

    cuts: dict[int, Cut] = {}
    levels: list[tuple[int, int]] = []
    for row, question in asked.items():
        match question:
            case Cut():
                cuts[row] = question
            case Grouping(feature, groups):
                codes, tests[row, FROM] = schema.by_name[feature].codes, len(levels)
                levels += sorted((codes[v], i) for i, group in enumerate(groups) for v in group)
                tests[row, TO] = len(levels)
    rows = np.array(list(cuts), np.int64)
    thresholds[rows] = [cut.threshold for cut in cuts.values()]
    tests[rows, BELOW] = [cut.below for cut in cuts.values()]
    tests[rows, ABOVE] = [cut.above for cut in cuts.values()]
    pairs = np.fromiter(chain.from_iterable(levels), np.int64).reshape(-1, 2)
    return Layout(read_only(tests), read_only(thresholds), read_only(pairs))
