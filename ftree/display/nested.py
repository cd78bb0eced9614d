"""A tree as the nested dict of the textbooks."""

from typing import Any

from ftree.display.conditions import phrases_of
from ftree.tree import Leaf, Node, NominalSplit, Tree, fold
from ftree.tree.forest import check_tree


def to_dict(tree: Tree) -> dict[str, Any] | Any:
    """Return `{feature: {branch: subtree}}`, with each leaf as its value.

    A nominal branch is its level, a tuple of several, or None for "is missing". A cut is its
    condition, such as `"<= 2.45"`. This is for reading; `to_json` keeps everything.

    Args:
        tree: The tree to convert. For a forest, pass one of its `trees`.

    Returns:
        The nested dict, or the bare value if the tree is a single leaf.
    """
    check_tree(tree)

    def nest(node: Node, subtrees: list[Any]) -> Any:
        if isinstance(node, Leaf):
            return node.summary.value
        asked = phrases_of(node, tree.schema)
        branches: list[Any] = [phrase.marked("or missing") for phrase in asked]
        if not isinstance(node, NominalSplit):  # a program may read the numbers back
            branches = [text.replace(",", "") for text in branches]
        elif not asked[0].bound:
            branches = [group[0] if len(group) == 1 else group or None for group in node.groups]
        return {str(node.feature): dict(zip(branches, subtrees, strict=True))}

    return fold(tree, nest)
