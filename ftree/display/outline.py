"""The part of a tree that text or a picture has room for."""

import heapq
import math
from itertools import count
from typing import Literal, TypeAlias

import attrs

from ftree.conventions import Range
from ftree.tree import Node, Path, preorder

Depth: TypeAlias = int | Literal["auto"] | None
"""How deep to show a tree: to a depth, as far as reads well, or all of it."""


@attrs.frozen
class Room:
    """How much reads well: the depth, the lines that end in a leaf or a fold, and the branches."""

    depth: float
    tips: float = math.inf
    branches: int | None = None


@attrs.define(eq=False, repr=False)
class Shown:
    """A node in view, which is child number `branch` of its parent, with its children in view."""

    node: Node
    branch: int = 0
    depth: int = 0
    on_path: bool = False
    children: list["Shown"] = attrs.field(factory=list)

    def hidden_leaves(self) -> int:
        """Count the leaves below the branches that are not in view."""
        shown = {child.branch for child in self.children}
        folded = (child for i, child in enumerate(self.node.children) if i not in shown)
        return sum(not node.children for child in folded for node in preorder(child))


def outline(root: Node, max_depth: Depth, room: Room, path: Path | None = None) -> list[Shown]:
    """Return the nodes in view, in pre-order. The heaviest open first, and `path` always does."""
    if max_depth is None:
        room = Room(math.inf)
    elif max_depth != "auto":
        Range(0, whole=True).check("max_depth, unless 'auto' or None,", max_depth)
        room = Room(max_depth)
    top = Shown(root, on_path=path is not None)
    order = count()
    tips = 1
    closed = [(False, 0.0, next(order), top)]
    while closed:
        shown = heapq.heappop(closed)[-1]
        step = path[shown.depth] if shown.on_path and path and shown.depth < len(path) else None
        children = shown.node.children
        heaviest = sorted(range(len(children)), key=lambda i: -children[i].summary.weight)
        branches = {*heaviest[: room.branches], *([] if step is None else [step])}
        fits = shown.depth < room.depth and tips + len(branches) - 1 <= room.tips
        if not children or (not fits and step is None):
            continue
        tips += len(branches) - 1
        for i in sorted(branches):
            child = Shown(children[i], i, shown.depth + 1, on_path=i == step)
            shown.children.append(child)
            heapq.heappush(closed, (i != step, -child.node.summary.weight, next(order), child))
    listed = []
    pending = [top]
    while pending:
        listed.append(pending.pop())
        pending += listed[-1].children[::-1]
    return listed
