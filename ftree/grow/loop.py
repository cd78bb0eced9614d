"""The loop over depths."""

import logging
import time
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ftree.conventions import name_of
from ftree.grow.assembly import assemble
from ftree.grow.best_first import LeafBudget
from ftree.grow.limits import most_nodes, too_many_nodes
from ftree.objectives.summaries import Summariser
from ftree.search.entries import Entries
from ftree.search.frontier import Frontier
from ftree.split import Stage
from ftree.split.candidates import Candidates, entries_of, run_stage
from ftree.tree import Tree

Observer: TypeAlias = Callable[[Entries], None]
"""Is shown the splits chosen at each depth, and through them its nodes."""

_log = logging.getLogger("ftree")
_REPORT_EVERY = 2.0  # seconds


def choose_splits(start: Entries, stage: Stage) -> Entries:
    chosen = entries_of(run_stage(stage, Candidates(start)))
    chosen = chosen.where(chosen.proposed)
    if np.count_nonzero(again := chosen.node[1:] == chosen.node[:-1]):
        rivals = Candidates(chosen).feature[chosen.node == chosen.node[again.argmax()]]
        raise ValueError(
            f"{name_of(stage)} must leave at most one split for a node, but at depth "
            f"{start.frontier.depth} it left {len(rivals)}, on {rivals[:5].tolist()}; "
            "end it with split.best()"
        )
    return chosen


def grow(
    frontier: Frontier,
    stage: Stage,
    observer: Observer | None = None,
    choose: Callable[[Entries, Stage], Entries] = choose_splits,
) -> list[Tree]:
    """Split depth after depth, until the stage proposes nothing. Return a tree for each root."""
    growth = frontier.growth
    reported = time.monotonic()
    summariser = Summariser(growth.table, growth.objective, growth.record)
    budget = LeafBudget(growth.max_leaves) if growth.max_leaves else None
    room = len(frontier.open) * (most_nodes(growth.table) - 1)
    while True:
        chosen = choose(Entries.starting(frontier), stage)
        summariser.add(frontier.slots, frontier.totals, frontier.parents)
        if observer:
            observer(chosen)
        chosen = budget.admit(chosen) if budget else chosen
        if not len(chosen):
            trees = assemble(growth, frontier.above, summariser)
            return list(map(budget.settle, trees)) if budget else trees
        if (room := room - int(np.add.reduce(chosen.branches))) < 0:
            raise too_many_nodes(growth.table)
        frontier = chosen.frontier.descend(chosen)
        del chosen  # it holds the frontier above, which can now be freed
        if time.monotonic() > reported + _REPORT_EVERY and frontier.open.any():
            _log.info("growing: depth %d, %d nodes open", frontier.depth, frontier.open.sum())
            reported = time.monotonic()
