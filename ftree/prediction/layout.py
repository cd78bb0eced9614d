"""A tree's questions, as the arrays that `kernels.traversal` reads."""

from typing import assert_never

import numpy as np

from ftree.arrays import starts_of
from ftree.conventions import Ints, read_only
from ftree.kernels.traversal import (
    ABOVE,
    BELOW,
    COLUMN,
    ELDEST,
    FROM,
    NEXT,
    NO_LAYOUT,
    OTHERWISE,
    SUM,
    TO,
    WIDTH,
    Layout,
    Track,
)
from ftree.tree import Cut, FlatTree, Grouping, Schema
from ftree.tree.questions import coded_groups
from ftree.tree.routes import Surrogate


def lay_out(flat: FlatTree) -> Layout:
    """Give each split the row of its own number, and each surrogate one after all the nodes."""
    schema = flat.schema
    size = len(flat)
    asked: dict[int, Grouping | Surrogate] = dict(flat.groupings)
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

    groupings = {}
    for row, question in asked.items():
        if isinstance(question, Grouping):
            groupings[row] = question
        elif isinstance(question, Cut):
            thresholds[row] = question.threshold
            tests[row, BELOW], tests[row, ABOVE] = question.below, question.above
        else:
            assert_never(question)
    pairs, begins, ends = _levels(list(groupings.values()), schema)
    rows = np.fromiter(groupings, np.int64)
    tests[rows, FROM], tests[rows, TO] = begins, ends
    columns, coefficients = NO_LAYOUT.columns, NO_LAYOUT.coefficients
    if flat.terms:
        starts, columns, coefficients = flat.terms
        (rows,) = flat.terms.sizes.nonzero()
        tests[rows, COLUMN] = SUM
        tests[rows, FROM], tests[rows, TO] = starts[rows], starts[rows + 1]
    return Layout(*map(read_only, (tests, thresholds, pairs, columns, coefficients)))


def _levels(groupings: list[Grouping], schema: Schema) -> tuple[Ints, Ints, Ints]:
    """Return pairs of level and branch, and where each grouping's sorted ones begin and end."""
    # Multiway splits share one question, whose levels are listed once.
    ids = np.fromiter(map(id, groupings), np.uint64)
    _, firsts, number = np.unique(ids, return_index=True, return_inverse=True)
    listed = coded_groups([groupings[i] for i in firsts.tolist()], schema)
    owner = np.arange(len(firsts)).repeat(listed.width)
    branch = np.arange(len(owner)) - starts_of(listed.width)[owner]
    by_level = owner.repeat(listed.size) * (listed.codes.max(initial=0) + 1) + listed.codes
    pairs = np.column_stack([listed.codes, branch.repeat(listed.size)])
    starts = starts_of(listed.size)[starts_of(listed.width)]
    return pairs.take(by_level.argsort(kind="stable"), 0), starts[number], starts[number + 1]


def track_of(flat: FlatTree) -> Track:
    eldest = np.where(flat.width, flat.width.cumsum() - flat.width + 1, np.arange(len(flat)))
    limit = np.where(flat.terms.sizes, np.nan, flat.threshold) if flat.terms else flat.threshold
    return Track(flat.column, read_only(limit), read_only(eldest.astype(np.uint32)), flat.missing)
