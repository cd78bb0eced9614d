"""Forests of any learner of one tree (Breiman, 2001)."""

import logging
import time
import warnings
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree import threads
from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints, PrintsAsCode, Range
from ftree.data import Table
from ftree.data.evidence import copies_to_list, listed
from ftree.data.identifiers import identifiers_in, warn_of_leaving_out
from ftree.forests.bagging import bagging_of
from ftree.forests.bootstrap import Bootstrap
from ftree.grow import grow, roots
from ftree.grow.merging import find_equal_rows
from ftree.recipes import Learner, Needs, Recipe, cart, plan
from ftree.recipes.learner import check_one_tree, needs_of
from ftree.search.growth import Draws, Growth
from ftree.split.narrowing import check_sample_size, count_or_share, sample_size
from ftree.tree import Forest, Tree

Sampler: TypeAlias = Callable[[int, np.random.Generator], Floats]
"""Returns each row's weight in the sample of the tree with some number."""

_log = logging.getLogger("ftree")
_REPORT_EVERY = 5.0  # seconds
_NUMBERS_AT_ONCE = 500_000  # keys or class counts, at one depth of the trees that grow together
_CART = cart()


def _member(recipe: Learner[Tree] | None) -> Learner[Tree]:
    if recipe is None:
        return _CART
    if isinstance(recipe, int):
        raise TypeError(
            f"a forest's recipe is that of each tree, such as ftree.cart(), got {recipe}; "
            "give the number of trees as trees="
        )
    check_one_tree(recipe, "a forest is made of single trees")
    return recipe


@attrs.frozen(repr=False)
class forest(PrintsAsCode):
    """The recipe for a random forest (Breiman, 2001): many trees, each on a bootstrap sample.

    Like the default, it leaves out columns that only name the rows.

    Args:
        recipe: How to grow each tree: `cart()` by default, or any other recipe for one tree.
        trees: How many trees to grow.
        columns: How many columns are drawn at each node for it to choose from: a count, a share
            such as 1/3, "sqrt" or "log2" of their number, or None for all. `default()` and
            `optimal()` choose a whole tree at once. For them a count or a share is drawn once for
            each tree, and "sqrt" and "log2", which are rules for nodes, leave them all.
        seed: Decides which rows and columns are drawn.
    """

    recipe: Learner[Tree] = attrs.field(default=_CART, converter=_member)
    trees: int = attrs.field(default=100, validator=Range(1, whole=True))
    columns: int | float | str | None = attrs.field(default="sqrt", kw_only=True, eq=count_or_share)
    seed: int = attrs.field(default=0, kw_only=True, validator=Range(0, whole=True))

    def __attrs_post_init__(self) -> None:
        if self.columns is not None:
            check_sample_size("forest: columns", self.columns)

    @property
    def needs(self) -> Needs:
        return needs_of(self.recipe)._replace(one_tree=False)

    def fit(self, table: Table) -> Forest:
        if identifiers := identifiers_in(table, self.needs.keep):
            warn_of_leaving_out(identifiers, table, "rename it")
            table = attrs.evolve(table, never_split=table.never_split | identifiers)
        rows = listed(table)
        bootstrap = Bootstrap(rows)
        first_copies = starts_of(copies_to_list(table))[:-1]
        seen: dict[int, NDArray[np.uint8]] = {}
        together = self._together(table)

        def sample(number: int, rng: np.random.Generator) -> Floats:
            weight = bootstrap.sample(rng)
            # Any one of the rows that a count stands for is as likely to be drawn as the others.
            seen[number] = np.packbits((weight if rows is table else weight[first_copies]) > 0)
            if together and rows is not table:  # only a pruner would tell the copies apart
                return np.add.reduceat(weight, first_copies)
            return weight

        trees = self._grow(together or self._one_by_one(rows, bootstrap.order), sample)
        masks = (np.unpackbits(seen[i], count=len(table)).view(bool) for i in range(self.trees))
        return Forest(trees, bagging=bagging_of(Forest(trees), table, masks))

    def grow(self, table: Table, sampler: Sampler) -> list[Tree]:
        """Grow the trees on samples of any kind."""
        batches = self._together(table) or self._one_by_one(table, np.arange(len(table)))
        return self._grow(batches, sampler)

    def _grow(self, batches: "_Batches", sampler: Sampler) -> list[Tree]:
        def draw(number: int) -> _Sample:
            rng = np.random.default_rng([self.seed, number])
            seed = int(rng.integers(2**63))
            return _Sample(sampler(number, rng), seed)

        trees: list[Tree] = []
        reported = time.monotonic()
        for start in range(0, self.trees, batches.size):
            numbers = range(start, min(start + batches.size, self.trees))
            trees += batches.grow([draw(number) for number in numbers])
            if time.monotonic() > reported + _REPORT_EVERY:
                _log.info("forest: %d of %d trees", len(trees), self.trees)
                reported = time.monotonic()
        return trees

    def _together(self, table: Table) -> "_Batches | None":
        """Grow many trees on one table, if possible: by the CART kernel, or as one frontier."""
        recipe = self.recipe
        if not isinstance(recipe, Recipe):
            return None
        growth = recipe.growth(table, Draws(self._drawn(table)))
        kernel = plan.kernel_for_forest(recipe, growth)
        if not kernel and not plan.grows_together(recipe, growth):
            return None

        def grow_some(samples: list[_Sample]) -> list[Tree]:
            weights = [_with_class_weights(sample.weight, growth) for sample in samples]
            seeds = [sample.seed for sample in samples]
            if kernel:
                return kernel.grow_many(weights, seeds)
            return grow(roots(growth, weights, seeds), recipe.split)

        if kernel:  # which holds only the weights of the trees that wait
            return _Batches(threads.allowed() * max(4, _NUMBERS_AT_ONCE // len(table)), grow_some)
        return _Batches(_trees_at_once(growth), grow_some)

    def _one_by_one(self, table: Table, order: Ints) -> "_Batches":
        """Fit each sample as a table of its own, in an `order` that makes its folds repeatable."""
        recipe = self.recipe
        drawn = self._drawn(table)
        if isinstance(recipe, Recipe):
            fit = _drawing_at_nodes(recipe, table, order, drawn)
        else:
            fit = _drawing_once(recipe, table, order, 0 if isinstance(self.columns, str) else drawn)
        return _Batches(1, lambda samples: [fit(sample) for sample in samples])

    def _drawn(self, table: Table) -> int:
        """Return how many columns are drawn, or 0 for all."""
        width = len(table.schema.features) - len(table.never_split)
        drawn = width if self.columns is None or not width else sample_size(self.columns, width)
        return drawn if drawn < width else 0


class _Sample(NamedTuple):
    """A tree's `weight` for each row, and the `seed` of its other draws."""

    weight: Floats
    seed: int


class _Batches(NamedTuple):
    """A way to `grow` a tree on each of some samples, and the most that it should be given."""

    size: int
    grow: Callable[[list[_Sample]], list[Tree]]


def _trees_at_once(growth: Growth) -> int:
    table = growth.table
    equal_rows = growth.derived(find_equal_rows)
    slots = len(table) if equal_rows is None else max(len(equal_rows.first), len(table) // 8)
    numbers = slots * max(growth.drawn or len(growth.splittable), int(table.class_offsets[-1]), 1)
    return max(1, threads.allowed() * _NUMBERS_AT_ONCE // numbers)


def _with_class_weights(weight: Floats, growth: Growth) -> Floats:
    factors = growth.class_weights
    return weight if factors is None else weight * factors[growth.table.y[:, 0]]


def _rows_drawn(table: Table, weight: Floats, order: Ints) -> Table:
    return attrs.evolve(table, weight=weight).take(order[weight[order] > 0])


def _drawing_at_nodes(
    recipe: Recipe, table: Table, order: Ints, columns: int
) -> Callable[[_Sample], Tree]:
    growth = recipe.growth(table)  # bins, class weights and constants come from all the rows
    unweighted = attrs.evolve(recipe, class_weights=None)

    def fit(sample: _Sample) -> Tree:
        rows = _rows_drawn(growth.table, _with_class_weights(sample.weight, growth), order)
        return unweighted.fit(rows, Draws(columns, sample.seed))

    return fit


def _drawing_once(
    recipe: Learner[Tree], table: Table, order: Ints, columns: int
) -> Callable[[_Sample], Tree]:
    """Give each tree a random subspace (Ho, 1998), or with 0 all the `columns`."""
    kept = set(needs_of(recipe).keep)
    usable = [name for name in table.schema.by_name if name not in table.never_split]

    def fit(sample: _Sample) -> Tree:
        shuffled = np.random.default_rng(sample.seed).permutation(len(usable))
        undrawn = {usable[i] for i in shuffled[columns or len(usable) :]} - kept
        rows = _rows_drawn(table, sample.weight, order)
        with warnings.catch_warnings():  # one sample's single leaf says nothing of the forest
            warnings.filterwarnings("ignore", "nothing was found that predicts")
            tree = recipe.fit(rows.without(table.never_split | undrawn))
        return rows.tree(tree.root, tree.objective)

    return fit
