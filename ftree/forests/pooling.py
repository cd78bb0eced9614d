"""Making a forest that pools. The size of its neighbourhoods is chosen out of bag."""

import math
from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import TIE, Ints
from ftree.data import Rows, Table
from ftree.forests.bagging import bagging_of, by_place, places_of
from ftree.forests.growing import Columns, grow_trees
from ftree.forests.many_levels import guarded
from ftree.forests.sampling import Copies, Sample, Sampler
from ftree.objectives.pooling import Judged, Pooling, finer_size
from ftree.prediction.neighbours import Near, Occupancy
from ftree.prediction.predictor import ForestPredictor, predictor_of
from ftree.recipes import cart
from ftree.tree import Details, Forest, ObjectiveRecord, Tree, flatten
from ftree.tree.details import NO_DETAILS
from ftree.tree.flat import cut_back
from ftree.tree.samples import Pool

SUITED_COLUMNS = 0.5
"""A few columns drawn at random seldom hold the one or two that change a spread or an effect."""

_MOST_LEAVES = 20_000  # about, in a tree; finer ones would only be pooled again


@attrs.frozen(eq=False, slots=False)
class Pooler:
    """The steps from a table and its trees' `samples` to a forest that pools them."""

    table: Table
    samples: Sequence[Sample]
    sampler: Sampler
    pooling: Pooling
    record: ObjectiveRecord

    @cached_property
    def outcomes(self) -> Details:
        return Details(self.pooling.outcomes(Rows.everyone(self.table)))

    def grow_on_guides(self, columns: Columns) -> list[Tree]:
        """Grow plain regression trees on the scores that stand in for the objective, in turn."""
        table = self.table
        name = f"score of {table.schema.targets[0]}"
        while name in table.schema.by_name:
            name += "'"
        rows = len(self.sampler.order)
        recipe = cart(min_leaf=max(self.pooling.sizes[0], rows // _MOST_LEAVES))
        recipe = guarded(recipe, table, self.samples[0])
        guides = self.pooling.guides(Rows.everyone(table), self.outcomes)[: len(self.samples)]
        trees = []
        for guide, numbers in zip(
            guides, np.array_split(range(len(self.samples)), len(guides)), strict=True
        ):
            weight = table.weight * guide.factor
            scored = attrs.evolve(
                table,
                schema=attrs.evolve(table.schema, targets=(name,)),
                y=np.ascontiguousarray(guide.score[:, None]),
                weight=weight * (rows / weight.sum()),
                constants=NO_DETAILS,
            )
            samples = [self.samples[number] for number in numbers]
            trees += grow_trees(recipe, scored, columns, samples, self.sampler.order)
        return trees

    def forest(self, trees: Sequence[Tree]) -> Forest:
        """Return the trees with a pool, whose neighbourhoods have the least loss out of bag."""
        pool = Pool(
            objective=self.record,
            targets=self.table.schema.targets,
            outcomes={name: by_place(self.table, own) for name, own in self.outcomes.items()},
            leaves=self._leaves(trees),
            least=self.pooling.sizes[0],
        )
        bagging = bagging_of(Forest(trees), self.table, self.samples)
        forest = Forest(trees, bagging=bagging, pool=pool)
        _, judged = self.judge(forest, self.sampler.order[: self.pooling.most_judged])
        if not len(judged.places):  # every tree saw every row
            pool = attrs.evolve(pool, least=max(pool.least, math.isqrt(len(self.sampler.order))))
            return attrs.evolve(forest, pool=pool)
        judged = self._at_best_size(judged)
        pool = attrs.evolve(judged.near.pool, calibration=self.pooling.calibration(judged))
        return attrs.evolve(forest, pool=pool)

    def judge(self, forest: Forest, listed: Ints) -> tuple[Ints, Judged]:
        """Return those of some `listed` rows that a tree did not see, and their neighbours."""
        assert forest.bagging
        assert forest.pool
        table = self.table
        copies = Copies(table)
        unseen = [(sample.grows | sample.estimates)[listed] == 0 for sample in self.samples]
        kept = np.any(unseen, 0)
        listed = listed[kept]
        rows = copies.row[listed]
        occupancy = Occupancy(list(map(flatten, forest.trees)), forest.bagging, forest.pool.leaves)
        asked = (own[kept] for own in unseen)
        leaves = ForestPredictor(forest).nodes_reached(table.x[rows], occupancy, asked)
        return listed, Judged(
            near=Near(occupancy, forest.pool, leaves),
            places=places_of(table)[0][rows],
            weight=copies.weight_each[rows],
            unit=self.sampler.units_of(listed),
        )

    def trimmed(self, forest: Forest) -> Forest:
        """Cut the splits whose branches all have too few rows to be anyone's neighbourhood."""
        assert forest.bagging
        assert forest.pool
        flats = list(map(flatten, forest.trees))
        occupancy = Occupancy(flats, forest.bagging, forest.pool.leaves)
        is_used = occupancy.size >= finer_size(forest.pool.least)
        trees = []
        for tree, flat, root in zip(forest.trees, flats, occupancy.roots, strict=True):
            used = np.bincount(flat.parent[1:], is_used[root + 1 : root + len(flat)], len(flat))
            trees.append(cut_back(tree, used == 0))
        bagging = bagging_of(Forest(trees), self.table, self.samples)  # for its new checksum
        pool = attrs.evolve(forest.pool, leaves=self._leaves(trees))
        return Forest(trees, bagging=bagging, pool=pool)

    def _at_best_size(self, judged: Judged) -> Judged:
        """Try ever larger sizes, until two in a row do worse or one holds a whole tree."""
        best, least_loss, failures = judged, math.inf, 0
        for size in self.pooling.sizes:
            trial = judged._replace(near=judged.near.at_size(size))
            loss = float(judged.weight @ self.pooling.losses(trial))
            if loss <= least_loss * (1 + TIE):
                best, least_loss, failures = trial, loss, 0
            else:
                failures += 1
            if failures == 2 or 2 * size > self.samples[0].estimates.sum():
                break
        return best

    def _leaves(self, trees: Sequence[Tree]) -> NDArray[np.uint32]:
        places, size = places_of(self.table)
        copies = Copies(self.table)
        leaves = np.zeros((len(trees), size), np.uint32)
        for own, tree, sample in zip(leaves, trees, self.samples, strict=True):
            is_drawn = copies.total(sample.estimates) > 0
            own[places[is_drawn]] = predictor_of(tree).leaf_nodes(self.table.x)[is_drawn]
        return leaves
