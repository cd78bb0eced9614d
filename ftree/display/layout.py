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
