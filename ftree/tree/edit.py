"""Edits that need no data. Each returns a new tree that shares every subtree it left alone."""

import math
import reprlib
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from numbers import Integral
from typing import Any

import attrs
import numpy as np

from ftree.conventions import TIE, Floats
from ftree.tree.model import Tree, tests_of, trusted_tree
from ftree.tree.nodes import Leaf, Node, Summary, fold, preorder, with_children
from ftree.tree.schema import Label, Schema, choose_class


def node_at(tree: Tree, path: Sequence[int]) -> Node:
    """Return the node at a path: a tuple of child positions, which for the root is `()`."""
    return _lineage(tree, path)[-1]


def collapse_at(tree: Tree, path: Sequence[int]) -> Tree:
    """Make a leaf of the node at a path."""
    node = node_at(tree, path)
    return replace_at(tree, path, Leaf(node.summary)) if node.children else tree


def replace_at(tree: Tree, path: Sequence[int], new: Node | Tree) -> Tree:
    """Put a node, or another tree, at a path, and add up its ancestors' summaries again.

    A node's counts are in the order of `tree.classes`. A tree's are matched by class, and the
    features and levels that it brings join the schema.
    """
    *ancestors, old = _lineage(tree, path)
    if isinstance(new, Tree):
        schema, node = _merged(tree, new), _recounted(new, tree.classes_by_target)
    elif isinstance(new, Node):
        schema = _with_levels_of(new, tree.schema)
        node = attrs.evolve(tree, root=new, schema=schema).root  # checks that it fits
    else:
        raise TypeError(
            f"the replacement must be a Leaf, a split or a Tree, got {reprlib.repr(new)}"
        )
    node = fold(node, lambda part, children: _made_consistent(tree, with_children(part, children)))
    same_rows = _same_amounts(old.summary, [node.summary])
    if not tree.classes:  # a label is no part of its ancestors' totals, but a mean is
        same_rows &= _close(*(_flat(n.summary.value, n.summary.risk) for n in (old, node)))
    for parent, step in zip(reversed(ancestors), reversed(path), strict=True):
        node = with_children(parent, [*parent.children[:step], node, *parent.children[step + 1 :]])
        node = node if same_rows else _added_up(tree, node, spare=step)
    edited = Tree(node, tree.classes, schema)
    return trusted_tree(edited.root, edited.classes, edited.schema)


def _lineage(tree: Tree, path: Sequence[int]) -> list[Node]:
    """Return the nodes from the root to the end of a path."""
    if not isinstance(tree, Tree):
        raise TypeError(f"tree must be a Tree, as fit returns, got {reprlib.repr(tree)}")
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


def _made_consistent(tree: Tree, node: Node) -> Node:
    parts = [child.summary for child in node.children]
    return node if not parts or _same_amounts(node.summary, parts) else _added_up(tree, node)


def _same_amounts(whole: Summary, parts: Sequence[Summary]) -> bool:
    """Say whether the weights and counts of `parts` add up to those of `whole`."""
    amounts = [_flat(part.weight, *part.counts) for part in parts]
    return _close(_flat(whole.weight, *whole.counts), map(sum, zip(*amounts, strict=True)))


def _flat(*entries: Any) -> list[float]:
    """Spread out the entries that hold a number for each target or class."""
    return [n for entry in entries for n in (entry if isinstance(entry, tuple) else (entry,))]


def _close(one: Iterable[float], other: Iterable[float]) -> bool:
    return all(math.isclose(a, b, rel_tol=TIE) for a, b in zip(one, other, strict=True))


def _added_up(tree: Tree, split: Node, spare: int | None = None) -> Node:
    """Give a split its children's total. Those without rows, but `spare`, follow its answer."""
    before, total = split.summary, _total(tree, [child.summary for child in split.children])
    if not total.weight:
        total = attrs.evolve(total, value=before.value)

    def follow(summary: Summary) -> Summary:
        inherited = not summary.weight and summary.value == before.value != total.value
        return attrs.evolve(summary, value=total.value) if inherited else summary

    children = [
        child if child.summary.weight or i == spare else _with_summaries(child, follow)
        for i, child in enumerate(split.children)
    ]
    return attrs.evolve(with_children(split, children), summary=total)


def _total(tree: Tree, parts: Sequence[Summary]) -> Summary:
    weights, several = np.array([part.weight for part in parts]), len(tree.schema.targets) > 1
    if not tree.classes:
        means = np.array([part.value for part in parts], float)
        mean = weights @ means / (weights.sum() or 1)
        risk = sum(part.risk for part in parts) + (weights @ (means - mean) ** 2).sum()
        return Summary(weights.sum(), mean, (), risk)
    each = zip(*(part.counts if several else [part.counts] for part in parts), strict=True)
    counts: list[Floats] = [np.sum(target, axis=0) for target in each]
    labels, risk, costs = [], 0.0, tree.schema.costs
    for classes, tally in zip(tree.classes_by_target, counts, strict=True):
        labels.append(classes[chosen := int(choose_class(tally, costs))])
        risk += tally @ (np.array(costs)[:, chosen] if costs else np.arange(len(tally)) != chosen)
    if several:
        return Summary(weights.sum(), labels, counts, risk)
    return Summary(weights.sum(), labels[0], counts[0], risk)


def _with_summaries(root: Node, change: Callable[[Summary], Summary]) -> Node:
    def rebuild(node: Node, children: list[Node]) -> Node:
        node, summary = with_children(node, children), change(node.summary)
        return node if summary is node.summary else attrs.evolve(node, summary=summary)

    return fold(root, rebuild)


def _with_levels_of(root: Node, schema: Schema) -> Schema:
    """Give the features that a tree did not test, and so has no levels for, those in a subtree."""
    found: dict[str, dict[Label, None]] = {}
    for test in chain.from_iterable(map(tests_of, preorder(root))):
        levels = chain.from_iterable(getattr(test, "groups", ()))
        found.setdefault(test.feature, {}).update(dict.fromkeys(levels))
    features = [
        f.with_levels(found.get(f.name, ())) if f.is_categorical and not f.levels else f
        for f in schema.features
    ]
    return attrs.evolve(schema, features=features)


def _merged(tree: Tree, graft: Tree) -> Schema:
    """Return a tree's schema with the features and levels of another that predicts the same."""
    ours, theirs = ((t.task, len(t.schema.targets)) for t in (tree, graft))
    if ours != theirs or graft.schema.costs not in (None, tree.schema.costs):
        raise ValueError(
            "the new subtree must have the tree's task, number of targets and costs, which are "
            f"{(*ours, tree.schema.costs)}, got {(*theirs, graft.schema.costs)}"
        )
    features = {feature.name: feature for feature in tree.schema.features}
    for feature in graft.schema.features:
        known = features.setdefault(feature.name, feature)
        if known.kind != feature.kind:
            raise ValueError(
                f"the kind of {feature.name!r} must be {known.kind!r}, as in the tree, but in the "
                f"new subtree it is {feature.kind!r}; convert the column before fitting"
            )
        if {known.zoned, feature.zoned} == {True, False}:
            raise ValueError(
                f"{feature.name!r} has a time zone in only one of the tree and the new subtree; "
                "fit both on the same kind of times"
            )
        features[feature.name] = known.with_levels(feature.levels)
    return attrs.evolve(tree.schema, features=features.values())


def _recounted(graft: Tree, classes: tuple[tuple[Label, ...], ...]) -> Node:
    """Return a tree's root, with counts for each of `classes`."""
    if graft.classes_by_target == classes:
        return graft.root
    for ours, theirs in zip(classes, graft.classes_by_target, strict=True):
        if strange := [label for label in theirs if label not in ours]:
            raise ValueError(
                f"the new subtree has the class {strange[0]!r}, but the tree's are "
                f"{reprlib.repr(ours)}; first refit the tree on data that has it"
            )

    def recount(summary: Summary) -> Summary:
        each = summary.counts if len(classes) > 1 else [summary.counts]
        found = map(dict, map(zip, graft.classes_by_target, each))
        counts = [[n.get(c, 0.0) for c in ours] for n, ours in zip(found, classes, strict=True)]
        return attrs.evolve(summary, counts=counts if len(classes) > 1 else counts[0])

    return _with_summaries(graft.root, recount)
