"""Visiting a tree's nodes, and finding one by its path: a tuple of child positions."""

import reprlib
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import TypeVar

from ftree.tree.forest import check_tree
from ftree.tree.model import Tree
from ftree.tree.nodes import Node, Path, fold_nodes

T = TypeVar("T")


def walk(tree: Tree | Node) -> Iterator[tuple[Path, Node]]:
    """Yield `(path, node)` for every node, each before its children.

    A path is the tuple of the child positions that lead to the node, so the root's is `()`.

    Args:
        tree: A `Tree`, or the node to start from.
    """
    root = _root_of(tree)
    yield (), root
    # One list serves as every path in turn, so that memory grows only with the depth.
    path: list[int] = []
    families = [enumerate(root.children)]
    while families:
        step, node = next(families[-1], (0, None))
        if node is None:
            families.pop()
            continue
        path[len(families) - 1 :] = [step]
        yield tuple(path), node
        families.append(enumerate(node.children))


def fold(tree: Tree | Node, combine: Callable[[Node, list[T]], T]) -> T:
    """Reduce a tree to one result, from the leaves up, at any depth.

    Args:
        tree: A `Tree`, or the node to start from.
        combine: A function of a node and the list of its children's results.

    Examples:
        >>> import ftree
        >>> tree = ftree.fit(*ftree.datasets.weather())
        >>> fold(tree, lambda node, depths: 1 + max(depths, default=-1))
        2
    """
    return fold_nodes(_root_of(tree), combine)


def node_at(tree: Tree, path: Sequence[int]) -> Node:
    """Return the node at a path.

    Args:
        tree: A `Tree`.
        path: The child positions that lead to the node, as `walk` gives them; `()` for the root.
    """
    return lineage(tree, path)[-1]


def _root_of(tree: Tree | Node) -> Node:
    if isinstance(tree, Node):
        return tree
    check_tree(tree)
    return tree.root


def lineage(tree: Tree, path: Sequence[int]) -> list[Node]:
    """Return the nodes from the root to the end of a path."""
    check_tree(tree)
    if not isinstance(path, tuple | list) or not all(
        isinstance(step, Integral) and not isinstance(step, bool) for step in path
    ):
        raise TypeError(
            f"path must be a tuple of child positions, such as (0, 1), got {reprlib.repr(path)}; "
            "ftree.walk(tree) lists the paths"
        )
    nodes = [tree.root]
    for depth, step in enumerate(path):
        width = len(nodes[-1].children)
        if not 0 <= step < width:
            found = f"has the children 0 to {width - 1}" if width else "is a leaf"
            raise IndexError(
                f"the path {reprlib.repr(path)} asks for child {step} of the node at depth "
                f"{depth}, which {found}; ftree.walk(tree) lists the paths"
            )
        nodes.append(nodes[-1].children[step])
    return nodes
