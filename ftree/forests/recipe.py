"""Forests of any greedy recipe (Breiman, 2001)."""

import logging
import time
from collections.abc import Callable
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree import threads
from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints, PrintsAsCode, Range, Task, name_of
from ftree.data import Table
from ftree.data.evidence import copies_to_list, listed
from ftree.data.identifiers import never_splitting_identifiers
from ftree.forests.bagging import bagging_of
from ftree.forests.bootstrap import Bootstrap
from ftree.grow import grow, roots
from ftree.grow.merging import find_equal_rows
from ftree.objectives import Objective
from ftree.recipes.presets import cart
from ftree.recipes.recipe import Recipe
from ftree.search.growth import Draws, Growth
from ftree.split.narrowing import check_sample_size, count_or_share, sample_size
from ftree.tree import Forest, Tree

Sampler: TypeAlias = Callable[[int, np.random.Generator], Floats]
"""Returns each row's weight in the sample of the tree with some number."""

_log = logging.getLogger("ftree")
_REPORT_EVERY = 5.0  # seconds
_NUMBERS_AT_ONCE = 500_000  # keys or class counts, at one depth of the trees that grow together
_CART = cart()


def _member(recipe: Recipe | None) -> Recipe:
    if not isinstance(recipe, Recipe | None):
        raise TypeError(
            "a forest's recipe must be a greedy one, such as ftree.cart(), ftree.c45() or "
            f"ftree.Recipe(pipeline), got {name_of(recipe)}; give the number of trees as trees="
        )
    return recipe or _CART


@attrs.frozen(repr=False)
class forest(PrintsAsCode):
    """The recipe for a random forest (Breiman, 2001): many trees, each on a bootstrap sample.

    Like the default, it leaves out columns that only name the rows.

    Args:
        recipe: How to grow each tree: `cart()` by default, or any other `Recipe`. It cannot be
            `default()` or `optimal()`.
        trees: How many trees to grow.
        columns: How many columns are drawn at each node for it to choose from: a count, a share
            such as 1/3, "sqrt" or "log2" of their number, or None for all.
        seed: Decides which rows and columns are drawn.
    """

    recipe: Recipe = attrs.field(default=_CART, converter=_member)
    trees: int = attrs.field(default=100, validator=Range(1, whole=True))
    columns: int | float | str | None = attrs.field(default="sqrt", kw_only=True, eq=count_or_share)
    seed: int = attrs.field(default=0, kw_only=True, validator=Range(0, whole=True))

    def __attrs_post_init__(self) -> None:
        if self.columns is not None:
            check_sample_size("forest: columns", self.columns)

    @property
    def task(self) -> Task | None:
        return self.recipe.task

    @property
    def objective(self) -> Objective | None:
        return self.recipe.objective

    def fit(self, table: Table) -> Forest:
        table = never_splitting_identifiers(table)
        rows, seen = listed(table), dict[int, NDArray[np.uint8]]()
        bootstrap, first_copies = Bootstrap(rows), starts_of(copies_to_list(table))[:-1]
        stays_listed = rows is table or _needs_its_own_table(self.recipe, table)

        def sample(number: int, rng: np.random.Generator) -> Floats:
            weight = bootstrap.sample(rng)
            # Any one of the rows that a count stands for is as likely to be drawn as the others.
            seen[number] = np.packbits((weight if rows is table else weight[first_copies]) > 0)
            return weight if stays_listed else np.add.reduceat(weight, first_copies)

        trees = self.grow(rows if stays_listed else table, sample, bootstrap.order)
        masks = (np.unpackbits(seen[i], count=len(table)).view(bool) for i in range(self.trees))
        return Forest(trees, bagging=bagging_of(Forest(trees), table, masks))

    def grow(self, table: Table, sampler: Sampler, order: Ints | None = None) -> list[Tree]:
        """Grow the trees on samples of any kind. Pruners get the rows in the `order` given."""
        growth = self.recipe.growth(table)
        width = len(growth.splittable)
        drawn = width if self.columns is None or not width else sample_size(self.columns, width)
        growth = attrs.evolve(growth, draws=Draws(drawn if drawn < width else 0))
        order = np.arange(len(table)) if order is None else order
        members = _Members(self.recipe, growth, sampler, self.seed, order)
        if _needs_its_own_table(self.recipe, table):
            batch, grow_some = 1, members.one_by_one
        else:
            batch, grow_some = _trees_at_once(growth), members.together
        trees, reported = list[Tree](), time.monotonic()
        for start in range(0, self.trees, batch):
            trees += grow_some(range(start, min(start + batch, self.trees)))
            if time.monotonic() > reported + _REPORT_EVERY:
                _log.info("forest: %d of %d trees", len(trees), self.trees)
                reported = time.monotonic()
        return trees


def _trees_at_once(growth: Growth) -> int:
    table, equal_rows = growth.table, growth.derived(find_equal_rows)
    slots = len(table) if equal_rows is None else max(len(equal_rows.first), len(table) // 8)
    numbers = slots * max(growth.drawn or len(growth.splittable), int(table.class_offsets[-1]), 1)
    return max(1, threads.allowed() * _NUMBERS_AT_ONCE // numbers)


def _needs_its_own_table(recipe: Recipe, table: Table) -> bool:
    """Tell whether a pruner, a constraint, or a limit on leaves or fractions needs a whole tree."""
    shares_rows = recipe.missing == "fractional" and bool(np.isnan(table.x).any())
    return bool(recipe.prune or recipe.monotonic or recipe.max_leaves or shares_rows)


@attrs.frozen
class _Members:
    """Two ways to grow a forest's trees. Each tree follows from the seed and its number."""

    recipe: Recipe
    growth: Growth
    sampler: Sampler
    seed: int
    order: Ints

    def draw(self, number: int) -> tuple[Floats, int]:
        """Return a tree's weight for each row, with any class weights, and the seed of its root."""
        rng, factors = np.random.default_rng([self.seed, number]), self.growth.class_weights
        seed, weight = int(rng.integers(2**63)), self.sampler(number, rng)
        return weight if factors is None else weight * factors[self.growth.table.y[:, 0]], seed

    def together(self, numbers: range) -> list[Tree]:
        """Grow the trees as one frontier, so that they share Python's cost for each depth."""
        weights, seeds = zip(*map(self.draw, numbers), strict=True)
        return grow(roots(self.growth, weights, seeds), self.recipe.split)

    def one_by_one(self, numbers: range) -> list[Tree]:
        """Fit the recipe to each tree's sample, as a table of its own."""
        growth, trees = self.growth, []
        recipe = attrs.evolve(self.recipe, class_weights=None)
        for weight, seed in map(self.draw, numbers):
            drawn = self.order[weight[self.order] > 0]  # so that no fold depends on the rows' order
            sample = attrs.evolve(growth.table, weight=weight).take(drawn)
            trees.append(recipe.fit(sample, growth.draws and growth.draws._replace(seed=seed)))
        return trees
