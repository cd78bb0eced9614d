"""A tree as the nested dict of the textbooks."""

from typing import Any

from ftree.display.wording import marked_conditions
from ftree.tree import Leaf, Node, NominalSplit, Tree, fold
from ftree.tree.queries import features_of


def to_dict(tree: Tree) -> Any:
    """Return `{feature: {branch: subtree}}`, with each leaf as its label or mean.

    A nominal branch is its level, a tuple of several, or None for "is missing". An ordered one is
    its condition as printed, such as `"<= 2.45"`. This is for reading; `to_json` keeps everything.
    """
    features = features_of(tree)

    def nest(node: Node, subtrees: list[Any]) -> Any:
        if isinstance(node, Leaf):
            return node.summary.value
        branches: list[Any]
        if isinstance(node, NominalSplit):
            branches = [group[0] if len(group) == 1 else group or None for group in node.groups]
        else:
            branches = marked_conditions(node, features[node.feature], "or missing")
        return {node.feature: dict(zip(branches, subtrees, strict=True))}

    return fold(tree.root, nest)
