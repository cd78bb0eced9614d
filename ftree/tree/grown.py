"""A tree as it comes from growing: arrays, from which the nodes are built when first wanted."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ftree.arrays import midpoints
from ftree.conventions import Floats, Ints, collector_paused, read_only
from ftree.tree.answers import Answer, Choices, SummaryArrays
from ftree.tree.details import NO_DETAILS, Details
from ftree.tree.flat import FRACTIONAL, STOPS, FlatTree, Splits
from ftree.tree.nodes import Leaf, Node, ThresholdSplit, split_on, unchecked
from ftree.tree.questions import Cut, Grouping, Question, question_at
from ftree.tree.routes import Route, Surrogate, Surrogates
from ftree.tree.schema import Schema


class Tests(NamedTuple):
    """Each node's test, breadth first, with `width`, `column` and `missing` as `Splits` has them.

    A split asks its one of the `questions`, if it has one, and otherwise cuts its column halfway
    between its `neighbours[node]`. Those of a leaf, or of the test "is missing", are infinite.
    """

    width: NDArray[np.integer]
    column: NDArray[np.uint32]
    missing: NDArray[np.int32]
    neighbours: Floats
    questions: Mapping[int, Question]
    surrogates: Mapping[int, tuple[Surrogate, ...]]


class Unsummarised(NamedTuple):
    """All that a forest needs of its nodes, the `counts` or the `means`, and a way to the rest."""

    weight: Floats
    counts: Floats
    means: Floats
    summarise: Callable[[], SummaryArrays]


NodeRows: TypeAlias = SummaryArrays | Unsummarised


class GrownTree(FlatTree):
    """A flat tree that has its arrays first. Most of a forest's nodes are never looked at."""

    def __init__(self, answer: Answer, schema: Schema, tests: Tests, rows: NodeRows) -> None:
        self.answer, self.schema, self._tests, self._rows = answer, schema, tests, rows

    def __reduce__(self) -> tuple[object, ...]:
        return GrownTree, (self.answer, self.schema, self._tests, self._rows)

    @cached_property
    def _summaries(self) -> SummaryArrays:
        rows = self._rows
        return rows if isinstance(rows, SummaryArrays) else rows.summarise()

    def __len__(self) -> int:
        return len(self._tests.width)

    @property
    def n_leaves(self) -> int:
        return len(self) - int(np.count_nonzero(self._tests.width))

    @property
    def is_built(self) -> bool:
        return "nodes" in vars(self)

    def take(self, source: Ints, width: Ints, schema: Schema) -> "GrownTree":
        """Return the arrays of `flat.rearranged`, with only the levels that they need."""
        old, rows, is_split = self._tests, self._summaries, width > 0
        splits = is_split.nonzero()[0] if old.questions or old.surrogates else source[:0]
        places = list(zip(splits.tolist(), source[splits].tolist(), strict=True))
        tests = Tests(
            width=width,
            column=old.column[source] * is_split,
            missing=old.missing[source] * is_split,
            neighbours=np.where(is_split[:, None], old.neighbours[source], np.inf),
            questions={new: old.questions[at] for new, at in places if at in old.questions},
            surrogates={new: old.surrogates[at] for new, at in places if at in old.surrogates},
        )
        tested = {schema.features[i].name for i in set(tests.column[is_split].tolist())}
        tested |= {test.feature for own in tests.surrogates.values() for test in own}
        taken = SummaryArrays(
            weight=rows.weight[source],
            choices=rows.choices[source],
            counts=rows.counts[source],
            risk=rows.risk[source],
            details=rows.details and [rows.details[at] for at in source.tolist()],
        )
        return GrownTree(self.answer, schema.with_levels_only_for(tested), tests, taken)

    def tests_between(self, neighbours: Floats) -> Tests:
        """Return the same tests, with other values on either side of the thresholds, or NaN."""
        tests, features = self._tests, self.schema.features
        moved = (tests.width > 0) & (neighbours != tests.neighbours).any(1)
        moved[list(tests.questions)] = True
        moved &= np.array([not feature.levels for feature in features] or [False])[tests.column]
        questions, cut = dict(tests.questions), unchecked(Cut)
        if moved.any():  # their thresholds are no longer halfway, and so are spelt out
            arrays: list[np.ndarray] = [tests.column, self.splits.threshold, *neighbours.T]
            places, fields = moved.nonzero()[0].tolist(), [own[moved].tolist() for own in arrays]
            for at, column, threshold, low, high in zip(places, *fields, strict=True):
                gap = (low, high) if low < high else None
                questions[at] = cut(features[column].name, threshold, 0, 1, gap)
        return tests._replace(questions=questions)

    @cached_property
    def width(self) -> Ints:
        return read_only(self._tests.width.astype(np.int64))

    @property
    def _columns_asked(self) -> Tests:
        return self._tests  # which spares working out the thresholds

    @cached_property
    def splits(self) -> Splits:
        tests, groupings = self._tests, {}
        threshold = midpoints(*tests.neighbours.T)
        for node, question in tests.questions.items():
            match question:
                case Cut():
                    threshold[node] = question.threshold
                case Grouping():
                    threshold[node], groupings[node] = np.nan, question
        return Splits(
            width=read_only(tests.width),
            column=read_only(tests.column),
            threshold=read_only(threshold),
            missing=read_only(tests.missing),
            groupings=groupings,
            surrogates=tests.surrogates,
        )

    @cached_property
    @collector_paused()
    def nodes(self) -> tuple[Node, ...]:
        tests, features = self._tests, self.schema.features
        summaries = self.answer.summaries(self._summaries)
        nodes: list[Node] = [None] * len(self)  # type: ignore[list-item]
        leaf, threshold_split = unchecked(Leaf), unchecked(ThresholdSplit)
        for at in (tests.width == 0).nonzero()[0].tolist():
            nodes[at] = leaf(summaries[at])
        order = tests.width.nonzero()[0][::-1]
        arrays = self.eldest, tests.width, tests.column, tests.missing, self.splits.threshold
        fields = [array[order].tolist() for array in (*arrays, *tests.neighbours.T)]
        for at, eldest, width, column, missing, cut, low, high in zip(
            order.tolist(), *fields, strict=True
        ):
            feature, route = features[column], _route(missing, tests.surrogates.get(at))
            if at in tests.questions or feature.levels:
                question = tests.questions.get(at) or question_at(feature, cut)
                nodes[at] = split_on(question, nodes[eldest : eldest + width], summaries[at], route)
            else:  # by far the commonest, and so made without a question in between
                left, right = nodes[eldest], nodes[eldest + 1]
                gap = (low, high) if low < high else None
                nodes[at] = threshold_split(
                    feature.name, cut, left, right, summaries[at], route, gap
                )
        return tuple(nodes)

    @cached_property
    def weight(self) -> Floats:
        return read_only(self._rows.weight)

    @cached_property
    def risk(self) -> Floats:
        return read_only(self._summaries.risk)

    @cached_property
    def counts(self) -> Floats:
        return read_only(self._rows.counts)

    @cached_property
    def shift(self) -> Floats:
        return np.broadcast_to(0.0, (len(self), self.answer.width))

    @cached_property
    def details(self) -> Sequence[Details]:
        return self._summaries.details or (NO_DETAILS,) * len(self)

    @cached_property
    def choices(self) -> Choices:
        return read_only(
            self._summaries.choices.astype(self.answer.parts[0].choice_type, copy=False)
        )

    @property
    def unscaled(self) -> tuple[Floats, Floats | None]:
        if not self.answer.classes:
            return self._rows.means if isinstance(self._rows, Unsummarised) else self.choices, None
        one_target_and_no_empty_node = self.answer.is_bare and self.weight.all()
        return (
            (self.counts, self.weight) if one_target_and_no_empty_node else (self.estimates, None)
        )


def _route(missing: int, surrogates: tuple[Surrogate, ...] | None) -> Route:
    if surrogates is not None:
        return Surrogates(surrogates, None if missing == STOPS else missing)
    return "fractional" if missing == FRACTIONAL else missing
