"""Growing a tree on each of many samples of one table, by the quickest route that serves."""

import logging
import time
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from ftree import threads
from ftree.conventions import Ints
from ftree.data import Table
from ftree.data.evidence import listed
from ftree.forests.sampling import Copies, Sample
from ftree.grow import grow, roots
from ftree.grow.merging import find_equal_rows
from ftree.prediction.resummary import resummarise
from ftree.recipes import Learner, Recipe, plan
from ftree.recipes.learner import needs_of
from ftree.search.growth import Draws, Growth
from ftree.split.narrowing import sample_size
from ftree.tree import Tree

Columns = int | float | str | None

_log = logging.getLogger("ftree")
_REPORT_EVERY = 5.0  # seconds
_NUMBERS_AT_ONCE = 500_000  # keys or class counts, at one depth of the trees that grow together


def grow_trees(
    recipe: Learner[Tree], table: Table, columns: Columns, samples: Sequence[Sample], order: Ints
) -> list[Tree]:
    """Grow a tree on each sample. The listed rows' `order` makes any folds repeatable."""
    drawn = _drawn(table, columns)
    if isinstance(recipe, Recipe):
        batches = _together(recipe, table, drawn)
        batches = batches or _one_by_one(_drawing_at_nodes, recipe, table, order, drawn)
    else:
        drawn = 0 if isinstance(columns, str) else drawn
        batches = _one_by_one(_drawing_once, recipe, table, order, drawn)
    trees: list[Tree] = []
    reported = time.monotonic()
    for start in range(0, len(samples), batches.size):
        trees += batches.grow(samples[start : start + batches.size])
        if time.monotonic() > reported + _REPORT_EVERY:
            _log.info("forest: %d of %d trees", len(trees), len(samples))
            reported = time.monotonic()
    return trees


def estimated_honestly(
    trees: Sequence[Tree], growth: Growth, samples: Sequence[Sample]
) -> list[Tree]:
    """Return the same tests, with summaries from the rows that had no say in them."""
    table = listed(growth.table)
    honest = []
    for tree, sample in zip(trees, samples, strict=True):
        weight = sample.estimates * table.weight
        rows = attrs.evolve(table, weight=weight).take(weight > 0)
        honest.append(resummarise(tree, rows, growth.objective))
    return honest


class _Batches(NamedTuple):
    """A way to `grow` a tree on each of some samples, and the most that it should be given."""

    size: int
    grow: Callable[[Sequence[Sample]], list[Tree]]


def _drawn(table: Table, columns: Columns) -> int:
    """Return how many columns are drawn, or 0 for all."""
    width = len(table.schema.features) - len(table.never_split)
    drawn = width if columns is None or not width else sample_size(columns, width)
    return drawn if drawn < width else 0


def _together(recipe: Recipe, table: Table, drawn: int) -> _Batches | None:
    """Grow many trees on one table, if possible: by the CART kernel, or as one frontier."""
    growth = recipe.growth(table, Draws(drawn))
    kernel = plan.kernel_for_forest(recipe, growth)
    if not kernel and not plan.grows_together(recipe, growth):
        return None
    copies = Copies(growth.table)  # only a pruner would tell them apart

    def grow_some(samples: Sequence[Sample]) -> list[Tree]:
        weights = [copies.total(sample.grows) * copies.weight_each for sample in samples]
        seeds = [sample.seed for sample in samples]
        if kernel:
            return kernel.grow_many(weights, seeds)
        return grow(roots(growth, weights, seeds), recipe.split)

    if kernel:  # which holds only the weights of the trees that wait
        return _Batches(threads.allowed() * max(4, _NUMBERS_AT_ONCE // len(table)), grow_some)
    return _Batches(_trees_at_once(growth), grow_some)


def _one_by_one(
    fitter: Callable[..., Callable[[Sample], Tree]],
    recipe: Learner[Tree],
    table: Table,
    order: Ints,
    drawn: int,
) -> _Batches:
    """Fit each sample as a table of its own."""
    fit = fitter(recipe, listed(table), order, drawn)
    return _Batches(1, lambda samples: list(map(fit, samples)))


def _trees_at_once(growth: Growth) -> int:
    table = growth.table
    equal_rows = growth.derived(find_equal_rows)
    slots = len(table) if equal_rows is None else max(len(equal_rows.first), len(table) // 8)
    numbers = slots * max(growth.drawn or len(growth.splittable), int(table.class_offsets[-1]), 1)
    return max(1, threads.allowed() * _NUMBERS_AT_ONCE // numbers)


def _rows_drawn(table: Table, sample: Sample, order: Ints) -> Table:
    """Return the rows that were drawn, each with the weight of all its draws."""
    weighted = attrs.evolve(table, weight=sample.grows * table.weight)
    return weighted.take(order[sample.grows[order] > 0])


def _drawing_at_nodes(
    recipe: Recipe, table: Table, order: Ints, columns: int
) -> Callable[[Sample], Tree]:
    table = recipe.growth(table).table  # bins, class weights and constants come from all the rows
    counts = np.ones(len(table)) if table.counts is None else table.counts
    unweighted = attrs.evolve(recipe, class_weights=None)

    def fit(sample: Sample) -> Tree:
        # A row that is drawn twice is two rows of evidence, as in trees that grow together.
        counted = attrs.evolve(table, counts=sample.grows * counts)
        return unweighted.fit(_rows_drawn(counted, sample, order), Draws(columns, sample.seed))

    return fit


def _drawing_once(
    recipe: Learner[Tree], table: Table, order: Ints, columns: int
) -> Callable[[Sample], Tree]:
    """Give each tree a random subspace (Ho, 1998), or with 0 all the `columns`."""
    kept = set(needs_of(recipe).keep)
    usable = [name for name in table.schema.by_name if name not in table.never_split]

    def fit(sample: Sample) -> Tree:
        shuffled = np.random.default_rng(sample.seed).permutation(len(usable))
        undrawn = {usable[i] for i in shuffled[columns or len(usable) :]} - kept
        rows = _rows_drawn(table, sample, order)
        with warnings.catch_warnings():  # one sample's single leaf says nothing of the forest
            warnings.filterwarnings("ignore", "nothing was found that predicts")
            tree = recipe.fit(rows.without(table.never_split | undrawn))
        return rows.tree(tree.root, tree.objective)

    return fit
