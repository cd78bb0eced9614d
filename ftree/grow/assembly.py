"""Turning the decisions of a finished growth into trees."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple, TypeVar

import numpy as np

from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints
from ftree.kernels.ties import first_best_in, last_best_in
from ftree.objectives.summaries import Summariser, closed_form
from ftree.search.decisions import Decisions
from ftree.search.growth import Growth, Policy
from ftree.tree import Details, Question, SummaryArrays, Tree
from ftree.tree.details import NO_DETAILS
from ftree.tree.flat import FRACTIONAL, STOPS
from ftree.tree.grown import Tests, Unsummarised
from ftree.tree.nodes import trusted_grouping
from ftree.tree.routes import Surrogate, surrogate_of

T = TypeVar("T")


def assemble(growth: Growth, last: Decisions | None, summariser: Summariser) -> list[Tree]:
    """Return a tree for each root, given a summariser that has seen every depth."""
    steps, totals = list(last.upwards())[::-1] if last else [], summariser.totals()
    roots = len(steps[0].children) - 1 if steps else len(totals.weight)
    tests, has_empty_branches = _tests(growth, steps, totals.weight), any(s.levels for s in steps)
    form, answer = closed_form(growth.objective), summariser.answer
    summaries = None
    if form is None or has_empty_branches or any(step.p_value is not None for step in steps):
        summaries = _with_p_values(summariser.finish(), steps)

    def tree(tests: Tests, own: _Sources | None) -> Tree:
        if summaries is not None:
            return growth.table.grown(tests, _summaries_of(own, summaries), growth.record)
        assert form is not None
        some = totals if own is None else totals.take(own.node)
        later = partial(form.summarise, some, answer)  # most of a forest's nodes are never read
        return growth.table.grown(tests, Unsummarised(*some[:3], later), growth.record)

    if roots == 1 and not has_empty_branches:
        return [tree(tests, None)]
    return [tree(_take(tests, own), own) for own in _by_tree(steps, tests.width, roots)]


def _with_offsets(steps: list[Decisions]) -> Iterator[tuple[Decisions, int]]:
    """Yield each depth's decisions, with the number of the nodes above it."""
    above = 0
    for step in steps:
        yield step, above
        above += len(step.children) - 1


def _tests(growth: Growth, steps: list[Decisions], weight: Floats) -> Tests:
    """Return every node's test. A multiway split gets a branch for each level, even if empty."""
    features, size = growth.table.schema.features, len(weight)

    @cache
    def multiway(column: int) -> Question:
        feature = features[column]
        return trusted_grouping(feature.name, tuple((level,) for level in feature.levels))

    width, missing = np.zeros((2, size), np.int32)
    column, neighbours = np.zeros(size, np.uint32), np.full((size, 2), np.inf)
    questions, surrogates = dict[int, Question](), dict[int, tuple[Surrogate, ...]]()
    if steps:
        at = np.concatenate([above + step.node for step, above in _with_offsets(steps)])
        widths = np.concatenate([step.widths for step in steps])
        learnt = np.concatenate([step.missing for step in steps])
        width[at], missing[at] = widths, _routes(growth.missing, learnt, widths, weight)
        column[at] = np.concatenate([step.column for step in steps])
        neighbours[at] = np.concatenate([step.neighbours for step in steps], axis=1).T
    for step, above in _with_offsets(steps):
        if not (step.questions or step.levels or step.surrogates):
            continue
        numbers = (above + step.node).tolist()
        questions |= {numbers[split]: asked for split, asked in step.questions.items()}
        surrogates |= {numbers[split]: tuple(own) for split, own in enumerate(step.surrogates)}
        for split, levels in step.levels.items():
            node = numbers[split]
            questions[node], width[node] = multiway(column[node]), growth.level_counts[column[node]]
            missing[node] = levels[missing[node]] if missing[node] >= 0 else missing[node]
            if node in surrogates:
                renumbered = (surrogate_of(test, levels, width[node]) for test in surrogates[node])
                surrogates[node] = tuple(renumbered)
    narrow = np.min_scalar_type(-int(width.max()) - 1)
    return Tests(width.astype(narrow), column, missing, neighbours, questions, surrogates)


def _routes(policy: Policy, learnt: Ints, widths: Ints, weight: Floats) -> Ints:
    """Return where each split sends the rows that it cannot place. Their children come last."""
    if policy == "fractional":
        return np.full(len(widths), FRACTIONAL)
    starts = starts_of(widths)
    children = weight[len(weight) - starts[-1] :]
    last = last_best_in(children, starts) - starts[:-1]
    if policy == "best_side":
        # With no missing row to learn from: the last of the heaviest, as in scikit-learn.
        return np.where(learnt >= 0, learnt, last)
    return np.where(first_best_in(children, starts) - starts[:-1] == last, last, STOPS)


def _with_p_values(summaries: SummaryArrays, steps: list[Decisions]) -> SummaryArrays:
    tested = [(step, above) for step, above in _with_offsets(steps) if step.p_value is not None]
    if not tested:
        return summaries
    details = list(summaries.details or [NO_DETAILS] * len(summaries.weight))
    for step, above in tested:
        for node, p_value in zip(above + step.node, np.asarray(step.p_value), strict=True):
            details[node] = Details({**details[node], "p_value": p_value})
    return summaries._replace(details=details)


class _Sources(NamedTuple):
    """The grown node that each node of a tree comes from. An `empty` branch has its parent's."""

    node: Ints
    empty: np.ndarray


def _by_tree(steps: list[Decisions], width: np.ndarray, roots: int) -> Iterator[_Sources]:
    """Yield each root's nodes, breadth first."""
    tree = np.arange(roots)  # of each grown node at a depth
    nodes, trees, empty = [tree], [tree], [np.zeros(roots, bool)]
    for step, above in _with_offsets(steps):
        widths = width[above + step.node].astype(np.int64)
        places = starts_of(widths)[step.split_of_child] + step.step_to_child
        nodes.append((above + step.node).repeat(widths))
        nodes[-1][places] = above + len(tree) + np.arange(len(places))
        empty.append(nodes[-1] < above + len(tree))
        trees.append(tree[step.node].repeat(widths))
        tree = trees[-1][places]
    node, owner, is_empty = map(np.concatenate, (nodes, trees, empty))
    order = owner.astype(np.min_scalar_type(roots)).argsort(kind="stable")  # by counting, if short
    for own in np.split(order, np.bincount(owner).cumsum()[:-1]):
        yield _Sources(node[own], is_empty[own])


def _take(tests: Tests, own: _Sources) -> Tests:
    width, column = tests.width[own.node], tests.column[own.node]
    missing, neighbours = tests.missing[own.node], tests.neighbours.take(own.node, 0)
    (empty,) = own.empty.nonzero()
    width[empty], column[empty], missing[empty], neighbours[empty] = 0, 0, 0, np.inf
    (splits,) = width.nonzero()

    def renumbered(by_node: Mapping[int, T]) -> dict[int, T]:
        pairs = zip(splits.tolist(), own.node[splits].tolist(), strict=True) if by_node else ()
        return {new: by_node[old] for new, old in pairs if old in by_node}

    questions, surrogates = renumbered(tests.questions), renumbered(tests.surrogates)
    return Tests(width, column, missing, neighbours, questions, surrogates)


def _summaries_of(own: _Sources | None, summaries: SummaryArrays) -> SummaryArrays:
    if own is None:
        return summaries
    real = ~own.empty
    return SummaryArrays(
        weight=summaries.weight[own.node] * real,
        choices=summaries.choices[own.node],
        counts=summaries.counts[own.node] * real[:, None],
        risk=np.where(real, summaries.risk[own.node], 0),
        details=summaries.details and [summaries.details[node] for node in own.node.tolist()],
    )
