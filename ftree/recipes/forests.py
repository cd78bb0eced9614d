"""Forests of any greedy recipe (Breiman, 2001)."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, PrintsAsCode, Range, Task, name_of
from ftree.data import Table
from ftree.data.bootstrap import Bootstrap
from ftree.data.evidence import copies_to_list, listed
from ftree.data.identifiers import never_splitting_identifiers
from ftree.engine import threads
from ftree.engine.ragged import starts_of, sums_by
from ftree.grow import grow
from ftree.grow.fusion import Fused, fuse
from ftree.grow.loop import roots
from ftree.objectives import Objective
from ftree.objectives.summaries import closed_form
from ftree.prediction.bagging import bagging_of
from ftree.recipes.presets import cart
from ftree.recipes.recipe import Recipe
from ftree.search.frontier import Draws, Growth
from ftree.split.narrowing import check_sample_size, count_or_share, sample_size
from ftree.split.pipelines import stages_in
from ftree.tree import Forest, Tree

Sampler: TypeAlias = Callable[[int, np.random.Generator], Floats]
"""Returns each row's weight in the sample of the tree with some number."""

_log = logging.getLogger("ftree")
_REPORT_EVERY = 5.0  # seconds
_KEYS_AT_ONCE = 500_000  # in the trees that grow together
_STEPS_A_KEY = 20  # in a whole tree
_FEWEST_KEYS_FOR_THREADS = 5_000  # a smaller tree's time goes to Python, under its one lock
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
        bootstrap = Bootstrap(rows)
        # Any one of the rows that a count stands for is as likely to be drawn as the others.
        stands_for_all = starts_of(copies_to_list(table))[:-1]

        def sample(number: int, rng: np.random.Generator) -> Floats:
            weight = bootstrap.sample(rng)
            seen[number] = np.packbits(weight[stands_for_all] > 0)
            return weight

        trees = self.grow(rows, sample, bootstrap)
        masks = (np.unpackbits(seen[i], count=len(table)).view(bool) for i in range(self.trees))
        return Forest(trees, bagging=bagging_of(Forest(trees), table, masks))

    def grow(
        self, table: Table, sampler: Sampler, bootstrap: Bootstrap | None = None
    ) -> list[Tree]:
        """Grow the trees on samples of any kind. A `bootstrap` knows the rows' order and copies."""
        growth = self.recipe.growth(table)
        width = len(growth.splittable)
        drawn = width if self.columns is None or not width else sample_size(self.columns, width)
        growth = attrs.evolve(growth, draws=Draws(drawn if drawn < width else 0))
        order = bootstrap.order if bootstrap else np.arange(len(table))
        merges = bootstrap and _sees_only_sums(self.recipe, growth)
        first = bootstrap.first_copies() if bootstrap and merges else None
        members = _Members(self.recipe, growth, sampler, self.seed, order, first)
        keys = len(table) * max(min(drawn, width), 1)
        if _needs_its_own_table(self.recipe, table):
            batch, grow_some = 1, members.one_by_one
        elif fused := fuse(growth, self.recipe.split):
            batch = threads.allowed() * max(4, _KEYS_AT_ONCE * 20 // keys)
            grow_some = partial(members.in_the_kernel, fused, keys)
        else:
            per_tree = max(keys, len(table) * int(table.class_offsets[-1]))
            batch, grow_some = max(1, _KEYS_AT_ONCE // per_tree), members.together
        trees, reported = list[Tree](), time.monotonic()
        for start in range(0, self.trees, batch):
            trees += grow_some(range(start, min(start + batch, self.trees)))
            if time.monotonic() > reported + _REPORT_EVERY:
                _log.info("forest: %d of %d trees", len(trees), self.trees)
                reported = time.monotonic()
        return trees


def _sees_only_sums(recipe: Recipe, growth: Growth) -> bool:
    """Tell whether no function of the user's could tell equal rows apart, nor a pruner's folds."""
    stages = (stage for stage in stages_in(recipe.split) if hasattr(stage, "criterion"))
    own = [growth.statistics, *(growth.traits(stage.criterion).statistics for stage in stages)]
    plain = closed_form(growth.objective) and not any(map(callable, own))
    return bool(plain and not growth.table.side and recipe.prune is None)


def _needs_its_own_table(recipe: Recipe, table: Table) -> bool:
    """Tell whether a pruner, a constraint, or a limit on leaves or fractions needs a whole tree."""
    shares_rows = recipe.missing == "fractional" and bool(np.isnan(table.x).any())
    return bool(recipe.prune or recipe.monotonic or recipe.max_leaves or shares_rows)


@attrs.frozen
class _Members:
    """Three ways to grow a forest's trees. Each tree follows from the seed and its number."""

    recipe: Recipe
    growth: Growth
    sampler: Sampler
    seed: int
    order: Ints
    first_copies: Ints | None

    def draw(self, number: int) -> tuple[Floats, int]:
        """Return a tree's weight for each row, with any class weights, and the seed of its root."""
        rng, factors = np.random.default_rng([self.seed, number]), self.growth.class_weights
        seed, weight = int(rng.integers(2**63)), self.sampler(number, rng)
        if self.first_copies is not None:
            weight = sums_by(self.first_copies, weight, len(weight))
        return weight if factors is None else weight * factors[self.growth.table.y[:, 0]], seed

    def in_the_kernel(self, fused: Fused, keys: int, numbers: range) -> list[Tree]:
        """Grow each tree in one kernel, which calls no user's function and so can use threads."""
        trees: dict[int, Tree] = {}

        def grow_some(start: int, stop: int) -> None:
            for number in numbers[start:stop]:
                trees[number] = fused.grow(*self.draw(number))

        self.growth.ranks  # noqa: B018 (made once, before the threads need it)
        steps = keys * _STEPS_A_KEY if keys >= _FEWEST_KEYS_FOR_THREADS else 0
        threads.run(grow_some, len(numbers), len(numbers) * steps)
        return [trees[number] for number in numbers]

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
