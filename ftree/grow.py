"""The one way that greedy trees are grown: a pipeline applied to each level in turn."""

import logging
import time

import attrs
import numpy as np

from ftree.assembly import assemble
from ftree.conventions import Ints, name_of
from ftree.engine.members import Members, spread
from ftree.engine.sorting import Columns, partition, presort
from ftree.split import Candidates, Stage
from ftree.split.descent import descend
from ftree.split.level import Level, Problem
from ftree.split.pipelines import run_stage
from ftree.tree import Tree

_log = logging.getLogger("ftree")
_REPORT_EVERY = 2.0  # seconds


def root_level(problem: Problem, columns: Columns | None = None, rows: Ints | None = None) -> Level:
    """Return the level that holds the table, or only some `rows` of it, which may repeat.

    Pass the table's sorted `columns` to grow several trees for the price of one sort.
    """
    table = problem.table
    if rows is None:
        return Level(problem, Members.everyone(table.weight), lambda _: columns or presort(table.x))
    copies = np.bincount(np.arange(len(table))[rows], minlength=len(table))
    if copies.max() > 1:
        table = attrs.evolve(table, weight=table.weight * np.maximum(copies, 1))
        problem = Problem(
            table, problem.missing, problem.statistics, problem.leaf, problem.class_weights
        )
    # Choosing rows is a split whose second branch nobody wants.
    left_out = (copies == 0).astype(np.int32)
    both, moves = spread(Members.everyone(table.weight), left_out, np.array([0, 2]))
    count = both.starts[1]

    def sort(_: object) -> Columns:
        kept = partition(columns or presort(table.x), moves, both.starts, np.array([True, False]))
        return kept._replace(spans=kept.spans[:1])

    return Level(problem, Members(both.rows[:count], both.weight[:count], both.starts[:2]), sort)


def grow(level: Level, stage: Stage) -> Tree:
    """Split level after level, until the stage proposes nothing."""
    reported = time.monotonic()
    while len(chosen := _choose(level, stage)):
        level = descend(chosen)
        del chosen  # it holds the level above, which can now be freed
        if time.monotonic() > reported + _REPORT_EVERY and level.open.any():
            _log.info("growing: depth %d, %d nodes open", level.depth, level.open.sum())
            reported = time.monotonic()
    return assemble(level)


def _choose(level: Level, stage: Stage) -> Candidates:
    chosen = run_stage(stage, Candidates.at_level(level))
    chosen = chosen.where(chosen.proposed)
    if np.count_nonzero(again := chosen.node[1:] == chosen.node[:-1]):
        rivals = chosen.feature[chosen.node == chosen.node[again.argmax()]]
        raise ValueError(
            f"{name_of(stage)} must leave at most one split for a node, but at depth {level.depth} "
            f"it left {len(rivals)}, on {rivals[:5].tolist()}; end it with split.best()"
        )
    return chosen
