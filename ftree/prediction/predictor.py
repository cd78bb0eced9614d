"""A tree's answers for encoded rows."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import repeat
from typing import overload

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree import threads
from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints, Mask, read_only
from ftree.kernels import traversal
from ftree.kernels.members import SHARED, Members
from ftree.kernels.ties import first_best_in
from ftree.kernels.traversal import OTHERWISE, WIDTH, Layout, Track
from ftree.objectives.pooling import Digest
from ftree.objectives.recorded import objective_of
from ftree.prediction.layout import lay_out, track_of
from ftree.prediction.neighbours import NOT_ASKED, Near, Occupancy
from ftree.tree import Forest, Model, Tree, Values, flatten, trees_of
from ftree.tree.answers import Choices, Line
from ftree.tree.forest import Mean

_NONE = np.empty(0)
# This keeps a piece of rows in the cache while all of a forest's trees read it.
_STEPS_A_ROW = 16
_LEAVES_AT_ONCE = 2_000_000


@overload
def predictor_of(model: Tree) -> "Predictor": ...
@overload
def predictor_of(model: Forest) -> "ForestPredictor": ...
def predictor_of(model: Model) -> "Predictor | ForestPredictor":
    trees_of(model)
    if isinstance(model, Tree):
        return model.derived(Predictor)
    return model.derived(PoolPredictor if model.pool else ForestPredictor)


class Predictor:
    """Nodes are numbered as in the `flat` tree. Each array is made when first needed."""

    def __init__(self, tree: Tree) -> None:
        self.flat = flatten(tree)
        self.answer = tree.answer
        self._regressors = [tree.schema.positions[name] for name in self.answer.regressors]

    @property
    def needed(self) -> tuple[int, ...]:
        return self.flat.needed

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.flat)

    def choices(self, x: Floats) -> Choices:
        """Return `[row, part]` of the tree's `row_answer`: numbers, or the positions of classes."""
        nodes = self.last_nodes(x)
        choices = self.flat.choices.take(nodes, 0)
        if len(shared := self._shared(nodes)):
            blended = self._blend(x, shared, nodes, self.flat.estimates)
            choices[shared] = self.answer.choose(blended)
        return self.for_rows(choices, x)

    def for_rows(self, choices: Choices, x: Floats) -> Choices:
        """Return what rows are answered, given their nodes' choices, which may be lines."""
        return Line.of(choices).at(x[:, self._regressors])[:, None] if self._regressors else choices

    def estimates(self, x: Floats) -> Floats:
        """Return the probabilities of the classes of all targets, or the numbers."""
        estimates = np.zeros((len(x), self.answer.width))
        self.add_estimates(x, estimates)
        return estimates

    def add_estimates(self, x: Floats, total: Floats) -> None:
        nodes = self.last_nodes(x)
        if len(self._shared(nodes)):
            total += self._at_ends(x, nodes, self.flat.estimates)
            return
        amounts, divisors = self.flat.unscaled
        traversal.add_estimates(nodes, amounts, _NONE if divisors is None else divisors, total)

    def averaged(self, x: Floats, by_node: Floats) -> Floats:
        """Return `by_node[node, :]` where each row ends, or its mean if the row is shared out."""
        return self._at_ends(x, self.last_nodes(x), by_node)

    def grouped(self, x: Floats, weight: Floats) -> tuple[Members, Values]:
        """Return the rows in groups that get one answer, and those answers."""
        group = self.last_nodes(x)
        shared = self._shared(group)
        blended = self._blend(x, shared, group, self.flat.estimates)
        group[shared] = len(self.flat) + np.arange(len(shared))
        order = group.argsort(kind="stable")
        starts = starts_of(np.bincount(group, minlength=len(self.flat)))
        choices = np.concatenate([self.flat.choices, self.answer.choose(blended)])
        values = Values(self.answer, choices, np.concatenate([self.flat.estimates, blended]))
        return Members(order.astype(np.uint32), weight[order], starts), values

    def leaves(self, x: Floats) -> Ints:
        return self.flat.leaf_numbers[self.leaf_nodes(x)]

    def leaf_nodes(self, x: Floats) -> Ints:
        """Return each row's leaf. One that would stop or be shared takes the heaviest branch."""
        if self.flat.missing.min() >= 0:
            return self.last_nodes(x)
        return traversal.last_nodes(self._to_leaves, self._track, x)

    def last_nodes(self, x: Floats) -> Ints:
        """Return the node where each row ends, stops or is to be shared."""
        flat = self.flat
        needs_layout = flat.groupings or flat.surrogates or flat.terms
        layout = self.layout if needs_layout else traversal.NO_LAYOUT
        return traversal.last_nodes(layout, self._track, x)

    def values_at(self, x: Floats, rows: NDArray[np.uint32], node: int) -> Floats:
        """Return what a split reads of some rows."""
        return traversal.values_at(self.layout, x, rows, np.full(len(rows), node))

    def send(self, x: Floats, members: Members, as_trained: bool) -> Iterator[tuple[Ints, Members]]:
        """Yield the nodes at each depth, and those of the root's `members` that reach them.

        A row is shared out as the training rows divided, or else as these rows do.
        """
        nodes = np.zeros(1, np.int64)
        shares = self.flat.shares if as_trained else None
        while len(nodes):
            yield nodes, members
            widths = self.layout.tests[nodes, WIDTH]
            nodes, members = traversal.step_down(self.layout, x, members, nodes, widths, shares)

    def reach(self, x: Floats) -> Iterator[tuple[Ints, Members]]:
        """Yield the nodes at each depth, and the share of each row that `predict` takes there."""
        layout, shares = self.layout, self.flat.shares
        # Stepping down would take a row that stops to the first child, so find those beforehand.
        stops = self.flat.missing == traversal.STOP
        tests = layout.tests.copy()
        tests[np.flatnonzero(stops), OTHERWISE] = SHARED
        marking = layout._replace(tests=read_only(tests))
        nodes, members = np.zeros(1, np.int64), Members.everyone(np.ones(len(x)))
        while len(nodes):
            yield nodes, members
            if stops[nodes].any():
                is_unplaced = traversal.branches_of(marking, x, members, nodes) == SHARED
                owners = members.owners
                going = ~(is_unplaced & stops[nodes][owners])
                sizes = np.bincount(owners[going], minlength=len(nodes))
                members = Members(members.rows[going], members.weight[going], starts_of(sizes))
            widths = tests[nodes, WIDTH]
            nodes, members = traversal.step_down(layout, x, members, nodes, widths, shares)

    def _at_ends(self, x: Floats, nodes: Ints, by_node: Floats) -> Floats:
        found = by_node.take(nodes, 0)
        shared = self._shared(nodes)
        found[shared] = self._blend(x, shared, nodes, by_node)
        return found

    def _shared(self, nodes: Ints) -> Ints:
        """Return the rows that are to be shared out, given their last nodes."""
        if not self._shares_rows:
            return nodes[:0]
        return np.flatnonzero(self.flat.missing[nodes] == SHARED)

    def _blend(self, x: Floats, rows: Ints, nodes: Ints, by_node: Floats) -> Floats:
        if not len(rows):
            return by_node[:0]
        return traversal.blend(self.layout, x, rows, nodes[rows], self.flat.shares, by_node)

    @cached_property
    def _track(self) -> Track:
        return track_of(self.flat)

    @cached_property
    def _shares_rows(self) -> bool:
        return bool((self.flat.missing == SHARED).any())

    @cached_property
    def _to_leaves(self) -> Layout:
        """A layout that takes every row to one leaf."""
        flat = self.flat
        tests = self.layout.tests.copy()
        (splits,) = flat.width.nonzero()
        starts = starts_of(flat.width[splits])
        heaviest = first_best_in(flat.weight[1:], starts) - starts[:-1] if len(splits) else 0
        routes = tests[splits, OTHERWISE]
        tests[splits, OTHERWISE] = np.where(routes < 0, heaviest, routes)
        return self.layout._replace(tests=read_only(tests))


class ForestPredictor:
    """Gives the same as a `Predictor`, by the mean of the trees' estimates."""

    def __init__(self, forest: Forest) -> None:
        self.members = list(map(predictor_of, forest.trees))
        self.answer = forest.answer
        self._mean = Mean(len(self.members))
        self.needed = tuple(sorted({column for tree in self.members for column in tree.needed}))

    def choices(self, x: Floats) -> Choices:
        return self.members[0].for_rows(self.answer.choose(self.estimates(x)), x)

    def estimates(self, x: Floats) -> Floats:
        total = np.zeros((len(x), self.answer.width))

        def add_up(start: int, stop: int) -> None:
            for tree in self.members:
                tree.add_estimates(x[start:stop], total[start:stop])

        threads.run(add_up, len(x), _STEPS_A_ROW * len(x))
        return self._mean.of_total(total)

    def estimates_by_some(self, x: Floats, asked: Iterable[Mask]) -> Floats:
        """The same, where each tree answers only for the rows that it is `asked` about."""
        total = np.zeros((len(x), self.answer.width))
        voters = np.zeros((len(x), 1))
        for tree, rows in zip(self.members, map(np.flatnonzero, asked), strict=True):
            total[rows] += tree.estimates(x[rows])
            voters[rows] += 1
        return self._mean.of_total(total, voters)

    def grouped(self, x: Floats, weight: Floats) -> tuple[Members, Values]:
        return Members.each_alone(weight), Values.of(self.answer, self.estimates(x))

    def leaves(self, x: Floats) -> Ints:
        return np.column_stack([tree.leaves(x) for tree in self.members])

    def nodes_reached(
        self, x: Floats, occupancy: Occupancy, asked: Iterable[Mask] | None = None
    ) -> NDArray[np.int32]:
        """Return `[row, tree]`: each row's leaf in the occupancy, if that tree is `asked`."""
        nodes = np.full((len(self.members), len(x)), NOT_ASKED, np.int32)
        each: Iterable[Mask | slice] = repeat(slice(None)) if asked is None else asked
        for own, tree, root, rows in zip(nodes, self.members, occupancy.roots, each, strict=False):
            own[rows] = root + tree.leaf_nodes(x[rows])
        return np.ascontiguousarray(nodes.T)


class PoolPredictor(ForestPredictor):
    """The same for a forest that estimates once, from a row's neighbours in all its trees."""

    def __init__(self, forest: Forest) -> None:
        super().__init__(forest)
        pooling = objective_of(forest).pooling
        if not (forest.pool and forest.bagging and pooling):
            raise ValueError(f"a forest of {forest.objective.name!r} cannot pool; leave that out")
        self._pool = forest.pool
        self.pooling = pooling
        flats = [tree.flat for tree in self.members]
        self.occupancy = Occupancy(flats, forest.bagging, forest.pool.leaves)

    def neighbours(self, x: Floats, asked: Iterable[Mask] | None = None) -> Near:
        return Near(self.occupancy, self._pool, self.nodes_reached(x, self.occupancy, asked))

    def digest(self) -> tuple[Digest, list[Ints]]:
        """Return a digest with a row for each neighbourhood, and in each tree each node's row."""
        every_node = np.arange(len(self.occupancy.size), dtype=np.int32)
        stops = self.occupancy.stops(every_node, self._pool.least)
        is_leaf = np.concatenate([tree.flat.width == 0 for tree in self.members])
        used = np.unique(stops[is_leaf])
        rows = np.where(is_leaf, used.searchsorted(stops), 0)  # no row ends at a split
        near = Near(self.occupancy, self._pool, used[:, None])
        return self.pooling.digest(near), np.split(rows, self.occupancy.roots[1:])

    def from_neighbours(self, x: Floats, answer: Callable[[Near], Floats]) -> Floats:
        """Return what follows from each row's neighbours, taking a batch of rows at a time."""
        step = max(1, _LEAVES_AT_ONCE // len(self.members))
        starts = range(0, max(len(x), 1), step)
        return np.concatenate([answer(self.neighbours(x[at : at + step])) for at in starts])

    def estimates(self, x: Floats) -> Floats:
        return self.from_neighbours(x, self.pooling.estimate)

    def estimates_by_some(self, x: Floats, asked: Iterable[Mask]) -> Floats:
        near = self.neighbours(x, asked)
        answered = (near.leaves != NOT_ASKED).any(1)
        found = np.full((len(x), self.answer.width), np.nan)
        found[answered] = self.pooling.estimate(attrs.evolve(near, leaves=near.leaves[answered]))
        return found
