"""A tree laid out as arrays, for whatever works on all of its nodes at once."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, Mask, read_only
from ftree.tree.answers import Choices, Values
from ftree.tree.details import Details
from ftree.tree.forest import Model, trees_of
from ftree.tree.model import Tree, check_tree, grown_tree, with_root
from ftree.tree.nodes import Leaf, Node, NominalSplit, Summary, ThresholdSplit, link, with_summary
from ftree.tree.questions import Grouping
from ftree.tree.routes import Surrogate, Surrogates
from ftree.tree.schema import Census, Feature, LevelOrder

if TYPE_CHECKING:
    from ftree.tree.grown import Tests

FRACTIONAL, STOPS = -1, -2
"""In place of the child that takes missing values: every child does, or none."""


def flatten(tree: Tree) -> "FlatTree":
    check_tree(tree)
    return tree.as_grown or tree.derived(FlatTree)


def needed_features(model: Model) -> dict[int, Feature]:
    """Return the features that its splits, surrogates and lines read, by their position."""
    read = {column for tree in trees_of(model) for column in flatten(tree).needed}
    return {i: feature for i, feature in enumerate(model.schema.features) if i in read}


def joint_census(trees: Sequence[Tree]) -> Census:
    """Return what some trees know of the features that they read, and nothing of the others."""
    read, with_gaps = set[str](), set[str]()
    by_frequency: list[LevelOrder] = []
    for tree in trees:
        census = tree.schema.census
        names = {feature.name for feature in needed_features(tree).values()}
        read |= names
        with_gaps |= names - census.complete
        by_frequency += census.with_levels_only_for(names).by_frequency
    orders = tuple(dict.fromkeys(by_frequency))
    return Census(frozenset(read - with_gaps), orders, trees[0].schema.census.row_weight)


def cut_back(tree: Tree, cut: Mask) -> Tree:
    """Turn into leaves the nodes that `cut` marks, numbered as in the flat tree."""
    flat = flatten(tree)
    width = np.where(cut, 0, flat.width)
    kept = breadth_first(flat.eldest, width)
    return rearranged(tree, kept, width[kept])


def breadth_first(eldest: Ints, width: Ints) -> Ints:
    """Return the nodes that can be reached from node 0, where each has `width` children."""
    order, begins, ends = [0], eldest.tolist(), (eldest + width).tolist()
    for node in order:
        if ends[node] > begins[node]:
            order += range(begins[node], ends[node])
    return np.array(order)


def rearranged(tree: Tree, source: Ints, width: Ints) -> Tree:
    """Return the smaller tree whose node i is the node `source[i]`, or with no `width` its leaf.

    Nodes that are not built yet stay so, and those that are built are shared.
    """
    flat = flatten(tree)
    if len(source) == len(flat):
        return tree
    if tree.as_grown and not tree.as_grown.is_built:
        smaller = tree.as_grown.take(source, width, tree.schema)
        return grown_tree(smaller, tree.classes, smaller.schema, tree.objective)
    nodes, starts = [flat.nodes[i] for i in source.tolist()], [1, *(width.cumsum() + 1).tolist()]
    return with_root(tree, link(nodes, lambda i: range(starts[i], starts[i + 1])))


def route_number(last_resort: int | Literal["fractional"] | None) -> int:
    return (
        FRACTIONAL if last_resort == "fractional" else STOPS if last_resort is None else last_resort
    )


class Splits(NamedTuple):
    """What each node asks: a `threshold` on its `column`, or with NaN one of the `groupings`.

    A leaf has a `width` of 0, and an infinite threshold on column 0. A row that neither a split nor
    its `surrogates` can place goes to the child `missing`, is `FRACTIONAL`, or `STOPS`.
    """

    width: NDArray[np.integer]
    column: NDArray[np.uint32]
    threshold: Floats
    missing: NDArray[np.int32]
    groupings: Mapping[int, Grouping]
    surrogates: Mapping[int, tuple[Surrogate, ...]]


class FlatTree:
    """The nodes in breadth-first order, where siblings are adjacent, and read-only arrays on them.

    Node i has `width[i]` children, from `eldest[i]` on. The root is its own `parent`.
    """

    def __init__(self, tree: Tree) -> None:
        self.answer, self.schema, self._root = tree.answer, tree.schema, tree.root

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        nodes = [self._root]
        for node in nodes:
            nodes += node.children
        return tuple(nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def width(self) -> Ints:
        return read_only(np.array([len(node.children) for node in self.nodes]))

    @cached_property
    def eldest(self) -> Ints:
        return read_only(self.width.cumsum() - self.width + 1)

    @cached_property
    def parent(self) -> Ints:
        return read_only(np.append(0, np.arange(len(self)).repeat(self.width)))

    @cached_property
    def splits(self) -> Splits:
        size, positions = len(self), self.schema.positions
        column, threshold, missing = [0] * size, [np.inf] * size, [0] * size
        groupings, surrogates = {}, {}
        for i, node in enumerate(self.nodes):
            match node:
                case Leaf():
                    continue
                case ThresholdSplit():
                    threshold[i] = node.threshold
                case NominalSplit():
                    threshold[i], groupings[i] = np.nan, node.question
            column[i], missing[i] = positions[node.feature], route_number(node.last_resort)
            if isinstance(node.missing, Surrogates):
                surrogates[i] = node.missing.tests
        return Splits(
            width=self.width,
            column=read_only(np.array(column, np.uint32)),
            threshold=read_only(np.array(threshold)),
            missing=read_only(np.array(missing, np.int32)),
            groupings=groupings,
            surrogates=surrogates,
        )

    @property
    def _columns_asked(self) -> "Splits | Tests":
        return self.splits

    @cached_property
    def needed(self) -> tuple[int, ...]:
        """The positions of the features that its splits, surrogates and lines read."""
        splits = self._columns_asked
        names = [test.feature for tests in splits.surrogates.values() for test in tests]
        others = map(self.schema.positions.__getitem__, [*names, *self.answer.regressors])
        tested = np.bincount(splits.column[splits.width > 0]).nonzero()[0]
        return tuple(sorted({*tested.tolist(), *others}))

    @cached_property
    def children(self) -> tuple[range, ...]:
        return tuple(map(range, self.eldest.tolist(), (self.eldest + self.width).tolist()))

    def families(self) -> list[tuple[int, slice]]:
        """Return each split's number and those of its children, deepest first."""
        splits = self.width.nonzero()[0][::-1]
        eldest = self.eldest[splits]
        children = map(slice, eldest.tolist(), (eldest + self.width[splits]).tolist())
        return list(zip(splits.tolist(), children, strict=True))

    def by_depth(self) -> Iterator[slice]:
        """Yield the nodes at each depth below the root."""
        start = 1
        while start < len(self):
            yield slice(start, int(self.eldest[start]))
            start = int(self.eldest[start])

    def preorder(self) -> Iterator[int]:
        pending = [0]
        while pending:
            yield (node := pending.pop())
            pending += reversed(self.children[node])

    @cached_property
    def leaf_numbers(self) -> Ints:
        """Each leaf's position among the leaves in pre-order. A split has 0."""
        leaves = [node for node in self.preorder() if not self.children[node]]
        numbers = np.zeros(len(self), np.int64)
        numbers[leaves] = np.arange(len(leaves))
        return read_only(numbers)

    def with_summaries(self, summaries: Sequence[Summary]) -> Node:
        """Return the root of the same tests with other summaries, sharing unchanged subtrees."""
        return link(list(map(with_summary, self.nodes, summaries)), self.children.__getitem__)

    @cached_property
    def weight(self) -> Floats:
        return read_only(np.array(self._each("weight")))

    @cached_property
    def risk(self) -> Floats:
        return read_only(np.array(self._each("risk")))

    @cached_property
    def counts(self) -> Floats:
        """`[node, class]`, with the classes of all targets side by side."""
        counts = self._each("counts")
        side_by_side = counts if self.answer.is_bare else [sum(each, ()) for each in counts]
        return read_only(np.array(side_by_side, float))

    @cached_property
    def shift(self) -> Floats:
        shifts, zeros = self._each("shift"), (0.0,) * self.answer.width
        if not any(shifts):
            return np.broadcast_to(0.0, (len(self), len(zeros)))
        return read_only(np.array([shift or zeros for shift in shifts]))

    @cached_property
    def details(self) -> Sequence[Details]:
        return tuple(self._each("details"))

    @cached_property
    def choices(self) -> Choices:
        return read_only(self.answer.encode(self._each("value")))

    @cached_property
    def estimates(self) -> Floats:
        """A node with classes but no rows has its parent's."""
        estimates = self.answer.estimate(self.choices, self.counts, self.shift)
        for node in np.flatnonzero(~self.counts.any(1)) if self.counts.size else ():
            estimates[node] = estimates[self.parent[node]]
        return read_only(estimates)

    @property
    def unscaled(self) -> tuple[Floats, Floats | None]:
        """The estimates as amounts and what to divide those by, if that spares a copy of them."""
        return self.estimates, None

    @property
    def values(self) -> Values:
        return Values(self.answer, self.choices, self.estimates)

    @cached_property
    def shares(self) -> Floats:
        """Each node's part of a row that its parent shares out."""
        family = np.bincount(self.parent[1:], self.weight[1:], len(self))[self.parent]
        equal = 1 / np.maximum(self.width[self.parent], 1)
        return read_only(np.divide(self.weight, family, out=equal, where=family > 0))

    def _each(self, field: str) -> list[Any]:
        return list(map(attrgetter(f"summary.{field}"), self.nodes))
