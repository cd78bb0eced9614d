"""A tree's questions, as the arrays that `kernels.traversal` reads."""

from itertools import chain
from typing import assert_never

import numpy as np

from ftree.conventions import read_only
from ftree.kernels.traversal import (
    ABOVE,
    BELOW,
    COLUMN,
    ELDEST,
    FROM,
    NEXT,
    OTHERWISE,
    TO,
    WIDTH,
    Layout,
    Track,
)
from ftree.tree import Cut, FlatTree, Grouping, Question


def lay_out(flat: FlatTree) -> Layout:
    """Give each split the row of its own number, and each surrogate one after all the nodes."""
    schema = flat.schema
    size = len(flat)
    asked: dict[int, Question] = dict(flat.groupings)
    following: dict[int, int] = {}
    for row, surrogates in flat.surrogates.items():
        for surrogate in surrogates:
            own = size + len(following)
            following[row] = own
            asked[own] = surrogate
            row = own

    count = size + len(following)
    tests = np.zeros((count, TO + 1), np.int64)
    thresholds = np.full(count, np.nan)
    tests[:, NEXT] = -1
    tests[:, ABOVE] = 1
    tests[:size, ELDEST], tests[:size, WIDTH] = flat.eldest, flat.width
    tests[:size, COLUMN] = flat.column
    tests[:size, OTHERWISE] = flat.missing
    thresholds[:size] = np.where(flat.width > 0, flat.threshold, np.nan)
    tests[list(following), NEXT] = list(following.values())
    tests[list(asked), COLUMN] = [schema.positions[q.feature] for q in asked.values()]

    levels: list[tuple[int, int]] = []
    listed: dict[tuple[str, int], tuple[int, int]] = {}  # multiway splits share their groups
    for row, question in asked.items():
        match question:
            case Cut():
                thresholds[row] = question.threshold
                tests[row, BELOW], tests[row, ABOVE] = question.below, question.above
            case Grouping(feature, groups):
                if (which := (feature, id(groups))) not in listed:
                    start = len(levels)
                    codes = schema.by_name[feature].codes
                    levels += sorted((codes[v], i) for i, group in enumerate(groups) for v in group)
                    listed[which] = start, len(levels)
                tests[row, FROM], tests[row, TO] = listed[which]
            case _:
                assert_never(question)
    pairs = np.fromiter(chain.from_iterable(levels), np.int64).reshape(-1, 2)
    return Layout(read_only(tests), read_only(thresholds), read_only(pairs))


def track_of(flat: FlatTree) -> Track:
    eldest = np.where(flat.width, flat.width.cumsum() - flat.width + 1, np.arange(len(flat)))
    return Track(flat.column, flat.threshold, read_only(eldest.astype(np.uint32)), flat.missing)
