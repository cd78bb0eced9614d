"""Running a whole pipeline as one kernel, where its stages allow that. The tree is the same."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from ftree import split, threads
from ftree.conventions import TIE, Floats, clearly_above, read_only
from ftree.grow.cart_kernel import whole_tree
from ftree.grow.cart_kernel.workspace import Nodes, Rules, Sample
from ftree.grow.limits import most_nodes, too_many_nodes
from ftree.grow.merging import find_equal_rows
from ftree.kernels.members import Members, Weighing
from ftree.objectives.summaries import closed_form
from ftree.objectives.totals import Totals
from ftree.search.grouping import MOST_LEVELS
from ftree.search.growth import Growth
from ftree.split import Stage
from ftree.split.pipelines import stages_in
from ftree.tree import FlatTree, Question, Tree
from ftree.tree.nodes import trusted_grouping

_LARGE = 200_000  # values, from which sorting continuous columns once pays
_STEPS_A_VALUE = 20  # in a whole tree
_FEWEST_FOR_THREADS = 5_000  # values, as a smaller tree's time goes to Python, under its one lock


def fuse(growth: Growth, stage: Stage) -> "Fused | None":
    """Return the kernel's form of a pipeline, if it is CART's and the kernel would be quicker.

    `recipes/plan.py` has seen that the rest of the growth is what the kernel accepts.
    """
    table = growth.table
    rules = _rules(growth, list(stages_in(stage)))
    if rules is None or _is_large_and_continuous(growth):
        return None
    if rules.classes > 2 and growth.any_nominal and growth.level_counts.max() > MOST_LEVELS:
        return None
    if not growth.unweighted:
        root = Members.everyone(table.weight)
        if not Weighing.of(root, table.weight.sum(keepdims=True)).subtractable:
            return None
    return Fused(attrs.evolve(growth, ranks_every_column=True), rules)


def _is_large_and_continuous(growth: Growth) -> bool:
    x = growth.table.x
    if growth.bins or growth.drawn or x.size < _LARGE:
        return False
    probe = np.sort(x[:: len(x) // 500 + 1, :: x.shape[1] // 50 + 1], axis=0)
    continuous = (probe[1:] > probe[:-1]).mean(0) > 0.98
    return bool(continuous.mean() >= 0.5)


def _rules(growth: Growth, stages: list[Stage]) -> Rules | None:
    """Read limits, then a search by one criterion, then `best`. Anything else is left alone."""
    if any(type(stage) not in _KNOWN for stage in stages):  # a subclass may do anything
        return None
    depth = 2**31
    min_split = min_leaf = 0.0
    min_score = -math.inf
    while stages:
        match stages[0]:
            case split.max_depth(deepest):
                depth = min(depth, deepest)
            case split.min_split(weight):
                min_split = max(min_split, weight)
            case split.min_leaf(weight):
                min_split = max(min_split, 2 * weight)
                min_leaf = max(min_leaf, weight)
            case _:
                break
        del stages[0]
    match stages:
        case [*search, split.min_score(limit), split.best()]:
            min_score = clearly_above(limit)
        case [*search, split.best()]:
            pass
        case _:
            return None
    match search:
        case [split.thresholds(criterion), split.subsets(other, exhaustive=False), *scoring] if (
            other is criterion
        ):
            pass
        case [split.thresholds(criterion), *scoring] if not growth.any_nominal:
            pass
        case _:
            return None
    traits = growth.traits(criterion)
    classes = int(growth.table.class_offsets[-1])
    if not all(
        isinstance(stage, split.score) and stage.criterion is criterion for stage in scoring
    ):
        return None
    if traits.kernel not in (("gini", "entropy") if classes else ("variance",)):
        return None
    if traits.statistics not in ("recipe", "target") or traits.branch_loss is None:
        return None
    return Rules(
        classes=classes,
        by_entropy=traits.kernel == "entropy",
        max_depth=int(depth),
        min_split=float(min_split * (1 - TIE)),
        least=float(min_leaf * (1 - TIE)),
        min_score=float(min_score),
        drawn=growth.drawn,
    )


_KNOWN = (
    *(split.max_depth, split.min_split, split.min_leaf),
    *(split.thresholds, split.subsets, split.score, split.min_score, split.best),
)


@attrs.frozen(eq=False)
class Fused:
    """Grows any number of trees on one table, whose columns it ranks once."""

    growth: Growth
    rules: Rules

    def grow_many(self, weights: Sequence[Floats], seeds: Sequence[int]) -> list[Tree]:
        """Grow a tree for each of some weights, on several threads if that pays."""
        self.growth.derived(find_equal_rows)  # which the threads share, as they do the ranks
        values = len(self.growth.ranks.of) * (self.rules.drawn or len(self.growth.nominal))
        trees: dict[int, Tree] = {}

        def grow_some(start: int, stop: int) -> None:
            for number in range(start, stop):
                trees[number] = self.grow(weights[number], seeds[number])

        steps = values * _STEPS_A_VALUE if values >= _FEWEST_FOR_THREADS else 0
        threads.run(grow_some, len(weights), len(weights) * steps)
        return [trees[number] for number in range(len(weights))]

    def grow(self, weight: Floats, seed: int) -> Tree:
        """Grow a tree on the rows that are given some weight. It calls no user's function."""
        growth = self.growth
        table = self.growth.table
        if equal_rows := growth.derived(find_equal_rows):
            merged = equal_rows.merged(weight)
            weight = np.zeros(len(table))
            weight[equal_rows.first] = merged
        sample = Sample(
            weight=read_only(np.ascontiguousarray(weight)),
            labels=table.y if table.classes else _NO_LABELS,
            targets=_NO_TARGETS if table.classes else table.y,
            nominal=read_only(growth.nominal.astype(np.int64)),
            seed=seed,
        )
        nodes = whole_tree.grow(growth.ranks, sample, self.rules, most_nodes(table))
        if nodes is None:
            raise too_many_nodes(table)
        form = closed_form(growth.objective)
        assert form is not None
        neighbours = nodes.neighbours
        if growth.bins:
            neighbours = growth.bins.across_edges(nodes.column.astype(np.int64), neighbours.T).T
        flat = FlatTree(
            answer=table.answer_for(growth.record),
            schema=table.schema,
            width=nodes.width.astype(np.int8),
            column=nodes.column,
            missing=nodes.missing,
            neighbours=neighbours,
            questions=self._questions(nodes),
            surrogates={},
            rows=Totals(nodes.weight, nodes.counts, nodes.means, nodes.squares),
            summarise=form.summarise,
        )
        return table.grown(flat, growth.record)

    def _questions(self, nodes: Nodes) -> dict[int, Question]:
        features = self.growth.table.schema.features
        questions: dict[int, Question] = {}
        if not len(nodes.groups):
            return questions
        node, _, branch = nodes.groups.T
        node, codes, branch = nodes.groups[np.lexsort((branch, node))].T
        level = codes.tolist()
        splits, begins = np.unique(node, return_index=True)
        ends = np.append(begins[1:], len(node))
        middles = ends - np.add.reduceat(branch, begins)
        spans = (array.tolist() for array in (splits, nodes.column[splits], begins, middles, ends))
        for at, column, begin, middle, end in zip(*spans, strict=True):
            feature = features[column]
            levels = tuple(map(feature.levels.__getitem__, level[begin:end]))
            groups = levels[: middle - begin], levels[middle - begin :]
            questions[at] = trusted_grouping(feature.name, groups)
        return questions


_NO_LABELS = read_only(np.empty((0, 0), np.uint16))
_NO_TARGETS = read_only(np.empty((0, 0)))
