"""What the formats ask of a tree."""

from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

from ftree.tree import Feature, Node, Split, Surrogates, Tree, preorder
from ftree.tree.model import check_tree

Estimate: TypeAlias = tuple[tuple[float, ...], ...]
"""For each target, the probability of each class, or else the mean alone."""


def features_of(tree: Tree) -> dict[str, Feature]:
    """Return a tree's features by name."""
    check_tree(tree)
    return {feature.name: feature for feature in tree.schema.features}


def last_resort(split: Split) -> int | Literal["fractional"] | None:
    """Return where a row goes that no test at a split can place. With None it stops there."""
    return split.missing.otherwise if isinstance(split.missing, Surrogates) else split.missing


def child_positions(root: Node) -> list[list[int]]:
    """Return where in pre-order each node's children are."""
    positions: list[list[int]] = []
    parents: list[int] = []
    for i, node in enumerate(preorder(root)):
        if parents:
            positions[parents.pop()].append(i)
        positions.append([])
        parents += [i] * len(node.children)
    return positions


def estimates(tree: Tree) -> Iterator[Estimate]:
    """Yield each node's estimate in pre-order. A node without rows has its parent's classes."""
    inherited = [tuple(_normalised([0] * len(classes)) for classes in tree.classes_by_target)]
    for node in preorder(tree.root):
        summary, estimate = node.summary, inherited.pop()
        several = isinstance(summary.value, tuple)
        if not tree.classes:
            estimate = tuple((float(v),) for v in (summary.value if several else [summary.value]))
        elif any((counts := summary.counts if several else (summary.counts,))[0]):
            estimate = tuple(map(_normalised, counts))
        inherited += [estimate] * len(node.children)
        yield estimate


def shares(node: Node) -> tuple[float, ...]:
    """Return the part of a row that a fractional route sends to each child."""
    return _normalised([child.summary.weight for child in node.children])


def _normalised(weights: Sequence[float]) -> tuple[float, ...]:
    total = sum(weights)
    return tuple(weight / total if total else 1 / len(weights) for weight in weights)
