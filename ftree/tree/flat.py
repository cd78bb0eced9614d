"""A tree as arrays, for whatever works on all of its nodes at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Protocol, TypeVar, assert_never

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.arrays import midpoints
from ftree.conventions import Floats, Ints, Mask, collector_paused, read_only
from ftree.tree.answers import Answer, Choices, SummaryArrays, Values
from ftree.tree.details import NO_DETAILS, Details
from ftree.tree.forest import Model, check_tree, trees_of
from ftree.tree.linear import Linear, Terms
from ftree.tree.model import Tree, grown_tree, with_root
from ftree.tree.nodes import (
    Leaf,
    Node,
    NominalSplit,
    Summary,
    ThresholdSplit,
    link,
    split_on,
    trusted_leaf,
    trusted_linear,
    trusted_threshold_split,
    with_summary,
)
from ftree.tree.questions import Grouping, Question, question_at
from ftree.tree.routes import MissingRoute, Surrogate, Surrogates
from ftree.tree.schema import Census, Feature, LevelOrder, Schema

T = TypeVar("T")

FRACTIONAL, STOPS = -1, -2
"""In place of the child that takes missing values: every child does, or none.

The kernels read the same numbers as `SHARED` and `STOP`.
"""


class NodeTotals(Protocol):
    """All that a forest needs of its nodes: their weights, and their class counts or means."""

    @property
    def weight(self) -> Floats: ...
    @property
    def counts(self) -> Floats: ...
    @property
    def means(self) -> Floats: ...
    def take(self, nodes: Ints) -> "NodeTotals": ...


@attrs.frozen(eq=False, repr=False, slots=False)
class FlatTree:
    """A tree's nodes in breadth-first order, where siblings are adjacent, as read-only arrays.

    Growing makes one, from which the `nodes` are built when first wanted; `flatten` makes one from
    nodes. All else is worked out on demand, since most of a forest is never looked at.

    Attributes:
        width: How many children each node has, from `eldest[node]` on. Its type may be narrow.
        column: The position of the feature that a split tests, or of its first term. A leaf has 0.
        missing: The child for a row that no question can place, or `FRACTIONAL`, or `STOPS`.
        neighbours: `[node, (low, high)]`, the values around the threshold, known if low < high.
        questions: What those splits ask that do not simply cut their column.
        surrogates: Those of the splits that have any.
        rows: What is known of each node's training rows: the summaries, or only their totals.
        summarise: What turns such totals into summaries.
        stated: The thresholds, unless they lie halfway between the neighbours.
        terms: For each node, those of the `Linear` that it tests. None if no node tests one.
    """

    answer: Answer
    schema: Schema
    width: NDArray[Any] = attrs.field(converter=read_only)
    column: NDArray[np.uint32] = attrs.field(converter=read_only)
    missing: NDArray[np.int32] = attrs.field(converter=read_only)
    neighbours: Floats
    questions: Mapping[int, Question]
    surrogates: Mapping[int, tuple[Surrogate, ...]]
    rows: SummaryArrays | NodeTotals
    summarise: Callable[[Any, Answer], SummaryArrays] | None = None
    stated: Floats | None = None
    terms: Terms | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return FlatTree, attrs.astuple(self, recurse=False)  # and nothing that was worked out

    def __len__(self) -> int:
        return len(self.width)

    # Its shape

    @cached_property
    def eldest(self) -> Ints:
        return read_only(self.width.cumsum() - self.width + 1)

    @cached_property
    def parent(self) -> Ints:
        """The root is its own."""
        return read_only(np.append(0, np.arange(len(self)).repeat(self.width)))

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

    # What its splits ask

    @cached_property
    def threshold(self) -> Floats:
        """It is infinite for a leaf and for the test "is missing", and NaN for a grouping."""
        threshold = midpoints(*self.neighbours.T) if self.stated is None else self.stated.copy()
        threshold[list(self.groupings)] = np.nan
        for node, question in self.questions.items():
            if not isinstance(question, Grouping):
                threshold[node] = question.threshold
        return read_only(threshold)

    @cached_property
    def groupings(self) -> Mapping[int, Grouping]:
        return {at: asked for at, asked in self.questions.items() if isinstance(asked, Grouping)}

    @cached_property
    def linears(self) -> Mapping[int, Linear]:
        """What the splits with `terms` test. Predicting and saving a forest do without these."""
        return linears_in(self.terms, self.schema)

    def reads(self) -> tuple[Ints, NDArray[Any]]:
        """Return the splits and the columns that they test. One with terms is listed for each."""
        if self.terms is None:
            (splits,) = self.width.nonzero()
            return splits, self.column[splits]
        sizes = self.terms.sizes
        (plain,) = ((self.width > 0) & (sizes == 0)).nonzero()
        splits = np.append(plain, np.arange(len(self)).repeat(sizes))
        return splits, np.append(self.column[plain], self.terms.columns)

    @cached_property
    def needed(self) -> tuple[int, ...]:
        """The positions of the features that its splits, surrogates and lines read."""
        names = [test.feature for tests in self.surrogates.values() for test in tests]
        others = map(self.schema.positions.__getitem__, [*names, *self.answer.regressors])
        tested = np.bincount(self.reads()[1]).nonzero()[0]
        return tuple(sorted({*tested.tolist(), *others}))

    # What its nodes answer

    @cached_property
    def summaries(self) -> SummaryArrays:
        if isinstance(self.rows, SummaryArrays):
            return self.rows
        assert self.summarise is not None
        return self.summarise(self.rows, self.answer)

    @cached_property
    def weight(self) -> Floats:
        return read_only(self.rows.weight)

    @cached_property
    def counts(self) -> Floats:
        """`[node, class]`, with the classes of all targets side by side."""
        return read_only(self.rows.counts)

    @cached_property
    def risk(self) -> Floats:
        return read_only(self.summaries.risk)

    @cached_property
    def shift(self) -> Floats:
        shift = self.summaries.shift
        return np.broadcast_to(0.0 if shift is None else shift, (len(self), self.answer.width))

    @cached_property
    def details(self) -> Sequence[Details]:
        return self.summaries.details or (NO_DETAILS,) * len(self)

    @cached_property
    def choices(self) -> Choices:
        choice_type = self.answer.parts[0].choice_type
        return read_only(self.summaries.choices.astype(choice_type, copy=False))

    @cached_property
    def estimates(self) -> Floats:
        """A node with classes but no rows has its parent's."""
        estimates = self.answer.estimate(self.choices, self.counts, self.summaries.shift)
        for node in np.flatnonzero(~self.counts.any(1)) if self.counts.size else ():
            estimates[node] = estimates[self.parent[node]]
        return read_only(estimates)

    @cached_property
    def unscaled(self) -> tuple[Floats, Floats | None]:
        """The estimates as amounts and what to divide those by, if that spares a copy of them."""
        rows = self.rows
        is_summarised = isinstance(rows, SummaryArrays)
        if not self.answer.classes:
            return self.choices if isinstance(rows, SummaryArrays) else rows.means, None
        if self.answer.is_bare and not (is_summarised and self.shift.any()):
            # Counts that were written by hand need not add up to the weight.
            total = self.counts.sum(1) if is_summarised else self.weight
            if total.all():
                return self.counts, total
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

    # Nodes, and other trees

    @property
    def is_built(self) -> bool:
        return "nodes" in vars(self)

    @cached_property
    @collector_paused()
    def nodes(self) -> tuple[Node, ...]:
        features = self.schema.features
        questions = self.questions
        linears = self.linears
        summaries = self.answer.summaries(self.summaries)
        nodes: list[Node] = [None] * len(self)  # type: ignore[list-item]
        for at in (self.width == 0).nonzero()[0].tolist():
            nodes[at] = trusted_leaf(summaries[at])
        order = self.width.nonzero()[0][::-1]
        arrays = self.eldest, self.width, self.column, self.missing, self.threshold
        fields = [array[order].tolist() for array in (*arrays, *self.neighbours.T)]
        for at, eldest, width, column, missing, cut, low, high in zip(
            order.tolist(), *fields, strict=True
        ):
            feature = features[column]
            route = _route(missing, self.surrogates.get(at))
            if at in questions or feature.levels:
                question = questions.get(at) or question_at(feature, cut)
                nodes[at] = split_on(question, nodes[eldest : eldest + width], summaries[at], route)
            else:  # by far the commonest, and so made without a question in between
                left, right = nodes[eldest], nodes[eldest + 1]
                gap = (low, high) if low < high else None
                nodes[at] = trusted_threshold_split(
                    linears.get(at, feature.name), cut, left, right, summaries[at], route, gap
                )
        return tuple(nodes)

    def with_summaries(self, summaries: Sequence[Summary]) -> Node:
        """Return the root of the same tests with other summaries, sharing unchanged subtrees."""
        return link(list(map(with_summary, self.nodes, summaries)), self.children.__getitem__)

    def with_terms(self, terms: Terms) -> "FlatTree":
        """Return the tree in which each node that has some of these terms cuts their sum."""
        column = terms.first_columns(self.column)
        return attrs.evolve(self, column=column, terms=terms if len(terms.columns) else None)

    def take(self, source: Ints, width: Ints, rows: SummaryArrays | NodeTotals) -> "FlatTree":
        """Return a tree whose node i asks what node `source[i]` does, unless its `width` is 0."""
        column = self.column[source]
        missing = self.missing[source]
        neighbours = self.neighbours.take(source, 0)
        (cut,) = (width != self.width[source]).nonzero()
        column[cut], missing[cut], neighbours[cut] = 0, 0, np.inf
        (splits,) = width.nonzero()

        def renumbered(by_node: Mapping[int, T]) -> dict[int, T]:
            pairs = zip(splits.tolist(), source[splits].tolist(), strict=True) if by_node else ()
            return {new: by_node[old] for new, old in pairs if old in by_node}

        terms = self.terms and self.terms.take(np.where(width, source, -1))
        return attrs.evolve(
            self,
            width=width,
            column=column,
            missing=missing,
            neighbours=neighbours,
            questions=renumbered(self.questions),
            surrogates=renumbered(self.surrogates),
            rows=rows,
            stated=None if self.stated is None else np.where(width, self.stated[source], np.inf),
            terms=terms if terms and len(terms.columns) else None,
        )

    def with_only_needed_levels(self) -> "FlatTree":
        """Return it without the levels of the features that it does not read, as every tree is."""
        if not self.schema.has_levels:
            return self
        schema = self.schema.with_levels_only_for(
            {self.schema.features[i].name for i in self.needed}
        )
        return self if schema is self.schema else attrs.evolve(self, schema=schema)


def linears_in(terms: Terms | None, schema: Schema) -> dict[int, Linear]:
    """Return, by position, the sums that have any terms."""
    if terms is None:
        return {}
    starts, columns, coefficients = (array.tolist() for array in terms)
    names = list(schema.by_name)
    pairs = tuple(zip(map(names.__getitem__, columns), coefficients, strict=True))
    runs = enumerate(pairwise(starts))
    return {at: trusted_linear(pairs[start:stop]) for at, (start, stop) in runs if start < stop}


def flatten(tree: Tree) -> FlatTree:
    check_tree(tree)
    return tree.as_grown or tree.derived(_from_nodes)


def _from_nodes(tree: Tree) -> FlatTree:
    nodes = [tree.root]
    for node in nodes:
        nodes += node.children
    size = len(nodes)
    positions = tree.schema.positions
    column = [0] * size
    missing = [0] * size
    threshold = [np.inf] * size
    questions: dict[int, Question] = {}
    linears: dict[int, Linear] = {}
    surrogates = {}
    for at, node in enumerate(nodes):
        match node:
            case Leaf():
                continue
            case ThresholdSplit():
                threshold[at] = node.threshold
            case NominalSplit():
                questions[at] = node.question
            case _:
                assert_never(node)
        if isinstance(node.feature, Linear):
            linears[at] = node.feature
        else:
            column[at] = positions[node.feature]
        missing[at] = _route_number(node.last_resort)
        if isinstance(node.missing, Surrogates):
            surrogates[at] = node.missing.tests
    flat = FlatTree(
        answer=tree.answer,
        schema=tree.schema,
        width=np.array([len(node.children) for node in nodes]),
        column=np.array(column, np.uint32),
        missing=np.array(missing, np.int32),
        neighbours=np.broadcast_to(np.inf, (size, 2)),  # only building nodes needs them
        stated=np.array(threshold),
        questions=questions,
        surrogates=surrogates,
        rows=tree.answer.arrays([node.summary for node in nodes]),
    )
    if linears:
        flat = flat.with_terms(Terms.of(list(map(linears.get, range(size))), tree.schema))
    vars(flat)["nodes"] = tuple(nodes)  # so that trees made from it share them
    return flat


def _route_number(last_resort: int | Literal["fractional"] | None) -> int:
    if last_resort == "fractional":
        return FRACTIONAL
    return STOPS if last_resort is None else last_resort


def _route(missing: int, surrogates: tuple[Surrogate, ...] | None) -> MissingRoute:
    if surrogates is not None:
        return Surrogates(surrogates, None if missing == STOPS else missing)
    return "fractional" if missing == FRACTIONAL else missing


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
    order = [0]
    begins, ends = eldest.tolist(), (eldest + width).tolist()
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
    if not flat.is_built:
        smaller = flat.take(source, width, flat.rows.take(source))
        return grown_tree(smaller.with_only_needed_levels(), tree.classes, tree.objective)
    nodes = [flat.nodes[i] for i in source.tolist()]
    starts = [1, *(width.cumsum() + 1).tolist()]
    return with_root(tree, link(nodes, lambda i: range(starts[i], starts[i + 1])))
