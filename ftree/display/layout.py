"""Where each node of a left-to-right picture goes, from top to bottom."""

from collections.abc import Sequence

import numpy as np

from ftree.conventions import Floats


def stack(parents: Sequence[int | None], heights: Sequence[float], gap: float) -> list[float]:
    """Return the middle of each node, given in pre-order, so that none in one column overlap.

    Sibling subtrees slide together until their outlines are `gap` apart at some depth, and a
    parent sits midway between its first and last child. The topmost edge is at 0.
    """
    children: list[list[int]] = [[] for _ in parents]
    for i, parent in enumerate(parents):
        if parent is not None:
            children[parent].append(i)
    offsets = [0.0] * len(parents)  # from the parent's middle
    outlines: dict[int, tuple[Floats, Floats]] = {}  # a subtree's top and bottom at each depth
    for i in reversed(range(len(parents))):
        top = bottom = np.empty(0)
        for child in children[i]:
            upper, lower = outlines.pop(child)
            if shared := min(len(bottom), len(upper)):
                offsets[child] = float((bottom[:shared] - upper[:shared]).max()) + gap
            top = np.concatenate([top, upper[shared:] + offsets[child]])
            bottom = np.concatenate([lower + offsets[child], bottom[shared:]])
        middle = offsets[children[i][-1]] // 2 if children[i] else 0
        for child in children[i]:
            offsets[child] -= middle
        half = heights[i] / 2
        outlines[i] = (
            np.concatenate([[-half], top - middle]),
            np.concatenate([[half], bottom - middle]),
        )
    middles = [-float(outlines[0][0].min())]
    for offset, parent in zip(offsets, parents, strict=True):
        if parent is not None:
            middles.append(middles[parent] + offset)
    return middles


def line_up(parents: Sequence[int | None], heights: Sequence[float], gap: float) -> list[float]:
    """Do as `stack` does, for a picture whose childless nodes all lie in one last column."""
    depths: list[int] = []
    for parent in parents:
        depths.append(0 if parent is None else depths[parent] + 1)
    deepest, have_children = max(depths), set(parents)
    # Each childless node is drawn out into a chain, which keeps its row clear in every column.
    long_parents, long_heights, places = list[int | None](), list[float](), list[int]()
    for i, parent in enumerate(parents):
        above = None if parent is None else places[parent]
        for _ in range(1 if i in have_children else 1 + deepest - depths[i]):
            long_parents.append(above)
            long_heights.append(heights[i])
            above = len(long_parents) - 1
        places.append(len(long_parents) - 1)
    middles = stack(long_parents, long_heights, gap)
    return [middles[place] for place in places]
