"""Keeping a growing tree's estimates rising or falling along some columns.

The method is that of scikit-learn and XGBoost. A split on such a column must have its children's
means in order, and all that grows below it keeps to its own side of the point halfway between them.
"""

import numpy as np

from ftree.arrays import ranges, starts_of
from ftree.conventions import NEGLIGIBLE, Floats, Ints
from ftree.kernels.cells import Cells
from ftree.kernels.jit import U1
from ftree.objectives.totals import Totals
from ftree.search.decisions import Decisions
from ftree.search.frontier import Frontier


def _means(totals: Totals) -> Floats:
    """Return each node's mean target, or its share of the last class."""
    return totals.counts[:, -1] / totals.weight if totals.counts.size else totals.means[:, 0]


def _bounds_of(frontier: Frontier) -> Floats:
    """Return `[node, (least, most)]`, within which each node's estimate must lie."""
    unbounded = np.broadcast_to([-np.inf, np.inf], (len(frontier.open), 2))
    return unbounded if frontier.bounds is None else frontier.bounds


def monotonic_keys(frontier: Frontier, entry: Ints, cells: Cells) -> U1:
    """Return the keys without the cuts whose known rows have means out of order or of bounds."""
    members = frontier.members
    node = frontier.entries.node[entry]
    keys = cells.keys.copy()
    directions = frontier.growth.directions
    means = _means(frontier.totals)
    assert directions is not None
    y = frontier.growth.table.y[members.rows, 0] - means[members.owners]
    slack = NEGLIGIBLE * np.abs(y).max()
    room = _bounds_of(frontier) - means[:, None]
    for column in directions.nonzero()[0]:
        own = cells.column == column
        begin, known, _ = cells.spans[own].T
        places = ranges(begin, known - begin)
        sizes = known - begin
        slots = keys[places] >> 1
        weight = members.weight[slots]
        with np.errstate(all="ignore"):  # nothing lies before a span's first key
            sides = _before_and_after(weight * y[slots], sizes) / _before_and_after(weight, sizes)
        low, high = sides[:: directions[column]]
        least, most = room[node[own]].repeat(sizes, 0).T
        wrong = (low > high + slack) | (low < least - slack) | (high > most + slack)
        keys[places[wrong]] &= ~np.uint32(1)
    return keys


def _before_and_after(amounts: Floats, sizes: Ints) -> Floats:
    """Return for each entry the sum of those before it in its run, and of the rest of the run."""
    running = np.append(0, amounts.cumsum())
    starts = starts_of(sizes)
    first, last = running[starts[:-1]].repeat(sizes), running[starts[1:]].repeat(sizes)
    return np.array([running[:-1] - first, last - running[:-1]])


def bounds_below(frontier: Frontier, made: Decisions, below: Totals) -> Floats | None:
    """Return the bounds of the children that some splits make."""
    if (directions := frontier.growth.directions) is None:
        return None
    direction = np.where(np.isfinite(made.neighbours[0]), directions[made.column], 0)
    eldest = made.children[made.node]
    binds = direction != 0
    inherited = _bounds_of(frontier)[made.parents]
    return child_bounds(inherited, _means(below), eldest[binds], direction[binds])


def child_bounds(bounds: Floats, estimates: Floats, eldest: Ints, direction: Ints) -> Floats:
    """Return `[child, (least, most)]`, given their parents' `bounds` and their own `estimates`.

    The pairs of children from `eldest` on are those of splits that have a `direction`.
    """
    clipped = estimates.clip(*bounds.T)
    bounds = bounds.copy()
    middle = clipped[eldest] / 2 + clipped[eldest + 1] / 2
    bounds[eldest + (direction < 0), 1] = bounds[eldest + (direction > 0), 0] = middle
    return bounds
