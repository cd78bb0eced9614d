"""Edits that need no data."""

import math
import reprlib
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import attrs
import numpy as np

from ftree.conventions import TIE, Floats
from ftree.objectives.recorded import check_same_objective, objective_of
from ftree.objectives.summaries import closed_form
from ftree.objectives.totals import Totals
from ftree.tree import (
    Answer,
    Forest,
    Leaf,
    Node,
    Schema,
    Summary,
    Tree,
    fold,
    node_at,
    with_children,
    with_summary,
)
from ftree.tree.flat import joint_census
from ftree.tree.model import levels_asked, trusted_tree
from ftree.tree.paths import lineage


def collapse_at(tree: Tree, path: Sequence[int]) -> Tree:
    """Return the tree with the node at a path made a leaf, which keeps the node's summary.

    Args:
        tree: The tree to edit. It is not changed.
        path: The child positions that lead from the root to the node, as `walk` lists them.
    """
    node = node_at(tree, path)
    return replace_at(tree, path, Leaf(node.summary)) if node.children else tree


def replace_at(tree: Tree, path: Sequence[int], new: Node | Tree) -> Tree:
    """Return the tree with a new subtree at a path, and its ancestors' summaries added up again.

    Values that are not sums, such as medians, stay as they are. If their weight changes, the
    tree's risks are unknown until it is refitted.

    Args:
        tree: The tree to edit. It is not changed.
        path: The child positions that lead from the root to the node, as `walk` lists them.
        new: A node, whose counts are in the order of `tree.classes`. Or a whole tree, whose counts
            are matched by class, and whose features and levels join the schema.
    """
    *ancestors, old = lineage(tree, path)
    adder = _Adder(tree)
    if isinstance(new, Tree):
        schema = _merged(tree, new)
        node = _recounted(new, tree.answer)
        adder.knows_risks &= new.objective.has_risks
    elif isinstance(new, Node):
        schema = _with_levels_of(new, tree.schema)
        graft = attrs.evolve(tree, root=new, schema=schema)  # checks it, and settles its risks
        node = graft.root
        adder.knows_risks &= graft.objective.has_risks
    elif isinstance(new, Forest):
        raise TypeError("the replacement cannot be a Forest; pick a tree, such as forest.trees[0]")
    else:
        raise TypeError(
            f"the replacement must be a Leaf, a split or a Tree, got {reprlib.repr(new)}"
        )
    node = fold(node, lambda part, children: adder.consistent(with_children(part, children)))
    same_rows = adder.same_rows(old.summary, node.summary)
    for parent, step in zip(reversed(ancestors), reversed(path), strict=True):
        node = with_children(parent, [*parent.children[:step], node, *parent.children[step + 1 :]])
        node = node if same_rows else adder.added_up(node, spare=step)
    record = attrs.evolve(tree.objective, has_risks=adder.knows_risks)
    Tree(node, tree.classes, schema, objective=record)  # checks that the schema serves both
    return trusted_tree(node, tree.classes, schema, record)


class _Adder:
    """Adds up summaries as far as a tree's objective allows, noting if it `knows_risks` still."""

    def __init__(self, tree: Tree) -> None:
        self.answer = tree.answer
        self.knows_risks = tree.objective.has_risks
        self._form = closed_form(objective_of(tree))

    def consistent(self, node: Node) -> Node:
        parts = [_amounts(child.summary, self.answer) for child in node.children]
        adds_up = not parts or _close(_amounts(node.summary, self.answer), np.sum(parts, axis=0))
        return node if adds_up else self.added_up(node)

    def same_rows(self, one: Summary, other: Summary) -> bool:
        """Say whether two summaries bring the same to their ancestors. A mean is part of that."""
        same = _close(_amounts(one, self.answer), _amounts(other, self.answer))
        if not same or self._form is None:
            return same
        totals = Totals.of_summaries([one, other], self.answer)
        ours, theirs = np.hstack([totals.means, totals.squares])
        return _close(ours, theirs)

    def added_up(self, split: Node, spare: int | None = None) -> Node:
        """Give a split its children's total. Those without rows, but `spare`, follow its answer."""
        before = split.summary
        total = self._total(split)
        if not total.weight:
            total = attrs.evolve(total, value=before.value)

        def follow(summary: Summary) -> Summary:
            inherited = not summary.weight and summary.value == before.value
            return attrs.evolve(summary, value=total.value) if inherited else summary

        children = [
            child if child.summary.weight or i == spare else _with_summaries(child, follow)
            for i, child in enumerate(split.children)
        ]
        return with_summary(with_children(split, children), total)

    def _total(self, split: Node) -> Summary:
        answer = self.answer
        parts = [child.summary for child in split.children]
        totals = Totals.of_summaries(parts, answer).pooled()
        if self._form:
            (total,) = answer.summaries(self._form.summarise(totals, answer))
            return total
        self.knows_risks = False
        counts = answer.pack(answer.by_class(totals.counts[0]))
        return attrs.evolve(split.summary, weight=totals.weight[0], counts=counts)


def _amounts(summary: Summary, answer: Answer) -> list[float]:
    return [summary.weight, *chain.from_iterable(answer.counts_of(summary))]


def _close(one: Iterable[float], other: Iterable[float]) -> bool:
    return all(math.isclose(a, b, rel_tol=TIE) for a, b in zip(one, other, strict=True))


def _with_summaries(root: Node, change: Callable[[Summary], Summary]) -> Node:
    return fold(
        root,
        lambda node, children: with_summary(with_children(node, children), change(node.summary)),
    )


def _with_levels_of(root: Node, schema: Schema) -> Schema:
    """Give the features that a tree did not test, and so has no levels for, those in a subtree."""
    asked = levels_asked(root)
    features = [
        f.with_levels(asked.get(f.name) or ()) if f.is_categorical and not f.levels else f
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
    check_same_objective(tree, graft.objective, "the new subtree")
    if graft.objective.constants != tree.objective.constants:
        raise ValueError(
            f"the new subtree's values rest on the {', '.join(tree.objective.constants)} of other "
            "rows than the tree's do; grow it with regrow, or graft its root and then refit"
        )
    features = dict(tree.schema.by_name)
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
        known = attrs.evolve(known, read_from=known.read_from or feature.read_from)
        features[feature.name] = known.with_levels(feature.levels)
    return attrs.evolve(tree.schema, features=features.values(), census=joint_census([tree, graft]))


def _recounted(graft: Tree, answer: Answer) -> Node:
    """Return a tree's root, with counts for each of another answer's classes."""
    pairs = list(zip(answer.classes, graft.answer.classes, strict=True))
    if all(ours.labels == theirs.labels for ours, theirs in pairs):
        return graft.root
    for ours, theirs in pairs:
        if strange := [label for label in theirs.labels if label not in ours.labels]:
            raise ValueError(
                f"the new subtree has the class {strange[0]!r}, but the tree's are "
                f"{reprlib.repr(ours.labels)}; first refit the tree on data that has it"
            )
    each = zip(pairs, answer.entries, strict=True)
    places = np.concatenate([ours.encode(theirs.labels) + at.start for (ours, theirs), at in each])

    def moved(numbers: Iterable[float]) -> Floats:
        spread = np.zeros(answer.width)
        spread[places] = list(numbers)
        return spread

    def recount(summary: Summary) -> Summary:
        counts = moved(chain.from_iterable(answer.counts_of(summary)))
        shift = moved(summary.shift) if summary.shift else ()
        return attrs.evolve(summary, counts=answer.pack(answer.split(counts)), shift=shift)

    return _with_summaries(graft.root, recount)
