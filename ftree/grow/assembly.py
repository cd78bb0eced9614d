"""Turning the decisions of a finished growth into trees."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints, Mask
from ftree.kernels.ties import first_best_in, last_best_in
from ftree.objectives.summaries import Summariser, closed_form
from ftree.objectives.totals import Totals
from ftree.search.decisions import Decisions
from ftree.search.growth import Growth, Policy
from ftree.tree import Details, FlatTree, Question, SummaryArrays, Tree
from ftree.tree.details import NO_DETAILS
from ftree.tree.flat import FRACTIONAL, STOPS
from ftree.tree.linear import Terms
from ftree.tree.nodes import trusted_grouping
from ftree.tree.routes import Surrogate, surrogate_of


def assemble(growth: Growth, last: Decisions | None, summariser: Summariser) -> list[Tree]:
    """Return a tree for each root, given a summariser that has seen every depth."""
    steps = list(last.upwards())[::-1] if last else []
    totals = summariser.totals()
    form = closed_form(growth.objective)
    roots = len(steps[0].children) - 1 if steps else len(totals.weight)
    has_empty_branches = any(step.levels for step in steps)
    rows: SummaryArrays | Totals = totals  # most of a forest's nodes are never summarised
    if form is None or has_empty_branches or any(step.p_value is not None for step in steps):
        rows = _with_p_values(summariser.finish(), steps)
    grown = _with_terms(_all_nodes(growth, steps, rows), steps)
    if roots == 1 and not has_empty_branches:
        return [growth.table.grown(grown, growth.record)]
    trees = []
    for source, is_empty in _by_tree(steps, grown.width, roots):
        width = grown.width[source]
        own = rows.take(source)
        width[is_empty] = 0
        if isinstance(own, SummaryArrays):
            own.weight[is_empty] = own.counts[is_empty] = own.risk[is_empty] = 0
        trees.append(growth.table.grown(grown.take(source, width, own), growth.record))
    return trees


def _with_offsets(steps: list[Decisions]) -> Iterator[tuple[Decisions, int]]:
    """Yield each depth's decisions, with the number of the nodes above it."""
    above = 0
    for step in steps:
        yield step, above
        above += len(step.children) - 1


def _all_nodes(growth: Growth, steps: list[Decisions], rows: SummaryArrays | Totals) -> FlatTree:
    """Return the nodes of all roots. A multiway split has a branch for every level."""
    features = growth.table.schema.features
    size = len(rows.weight)

    @cache
    def multiway(column: int) -> Question:
        feature = features[column]
        return trusted_grouping(feature.name, tuple((level,) for level in feature.levels))

    width, missing = np.zeros((2, size), np.int32)
    column = np.zeros(size, np.uint32)
    neighbours = np.full((size, 2), np.inf)
    questions: dict[int, Question] = {}
    surrogates: dict[int, tuple[Surrogate, ...]] = {}
    if steps:
        at = np.concatenate([above + step.node for step, above in _with_offsets(steps)])
        widths = np.concatenate([step.widths for step in steps])
        learnt = np.concatenate([step.missing for step in steps])
        width[at] = widths
        missing[at] = _routes(growth.missing, learnt, widths, rows.weight)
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
            questions[node] = multiway(column[node])
            width[node] = growth.level_counts[column[node]]
            missing[node] = levels[missing[node]] if missing[node] >= 0 else missing[node]
            if node in surrogates:
                renumbered = (surrogate_of(test, levels, width[node]) for test in surrogates[node])
                surrogates[node] = tuple(renumbered)
    form = closed_form(growth.objective)
    return FlatTree(
        answer=growth.table.answer_for(growth.record),
        schema=growth.table.schema,
        width=width.astype(np.min_scalar_type(-int(width.max()) - 1)),
        column=column,
        missing=missing,
        neighbours=neighbours,
        questions=questions,
        surrogates=surrogates,
        rows=rows,
        summarise=form.summarise if form else None,
    )


def _with_terms(flat: FlatTree, steps: list[Decisions]) -> FlatTree:
    """Give the splits that cut a sum its terms."""
    found = [(above + step.node, step.terms) for step, above in _with_offsets(steps) if step.terms]
    if not found:
        return flat
    nodes = np.concatenate([nodes for nodes, _ in found])
    number = np.full(len(flat), -1)
    number[nodes] = np.arange(len(nodes))
    return flat.with_terms(Terms.joined([terms for _, terms in found]).take(number))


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


def _by_tree(steps: list[Decisions], width: Ints, roots: int) -> Iterator[tuple[Ints, Mask]]:
    """Yield each root's nodes, breadth first, and which are empty branches.

    Those were never grown, and have their parent's number.
    """
    tree = np.arange(roots)  # of each grown node at a depth
    nodes = [tree]
    trees = [tree]
    empty = [np.zeros(roots, bool)]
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
        yield node[own], is_empty[own]
