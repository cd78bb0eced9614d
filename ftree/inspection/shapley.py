"""Exact Shapley values of a tree's features, in the game of Lundberg and others (2020).

A leaf counts with a product over the features on its path. A feature that is `known` brings the
part of the row that passes all of its tests there, and one that is `unknown` brings the part of
the training rows. Shapley's weights are beta integrals, so a leaf gives feature i

    value * (known[i] - unknown[i]) * integral over t from 0 to 1 of the product of mix[j], j != i
    where mix[j] = t * known[j] + (1 - t) * unknown[j].

The integrand is a polynomial, which Gauss's rule integrates exactly from a few points. At each
point one walk multiplies the mixes on the way down, and adds up the leaves on the way back. Each
branch then earns its feature the change that it makes in `(known - unknown) / mix`, times the sum
below it; along a path these changes add up to the formula. No mix is negative, so the products
lose no digits however deep the tree is.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ftree import threads
from ftree.conventions import Floats, read_only
from ftree.kernels.jit import F1, F2, F3, I1, I2, Out, Strided, allocates_nothing, helper, kernel
from ftree.kernels.members import SHARED
from ftree.kernels.traversal import COLUMN, ELDEST, OTHERWISE, STOP, WIDTH, Layout, branch_at

_TOGETHER = 64  # rows that walk the tree side by side, so that the processor takes several at once
_ROOM = 1 << 21  # numbers that they may hold along a path
_BATCH = 20 * threads.PIECE
_NEGLIGIBLE = 1e-150  # a mix below this is not divided by; the square of its inverse is finite


class Game(NamedTuple):
    """A tree's `Layout`, with each node's share of its parent's rows, and `estimates[node, entry]`.

    Estimates are measured from an `origin`, which changes nothing but the rounding and the speed.
    No path has more than `depth` tests, or tests more than so many `features`.
    """

    tests: I2
    thresholds: F1
    levels: I2
    columns: I1
    coefficients: F1
    shares: F1
    estimates: F2
    origin: F1
    depth: int
    features: int


class _Rule(NamedTuple):
    points: F1
    weights: F1


class _Path(NamedTuple):
    """What the walk holds at each depth between the root and where it is.

    `known`, `unknown` and `inverse` are those of the feature tested just above that depth.
    """

    node: Out[I1]
    visited: Out[I1]  # how many of the node's branches
    earlier: Out[I1]  # the last depth before this that the same feature led to, or 0
    branch: Out[I2]  # [depth, row]: the one that the row takes from the node
    unknown: Out[F1]
    known: Out[F2]  # [depth, row]
    inverse: Out[F3]  # [depth, point, row]: 1 / mix
    product: Out[F3]  # [depth, point, row]: of the mixes of all features
    below: Out[F3]  # [depth, entry * points + point, row]: the leaves' values times their products
    occurs: Out[I2]  # [depth, entry]: whether any leaf has added to those; most classes have none
    latest: Out[I1]  # [feature]: the last depth that it led to, or 0
    integral: Out[F1]  # [row]


def add_values(games: Sequence[Game], x: Floats, values: Floats) -> None:
    """Add the Shapley values that each game gives the rows of `x` to `values[row, feature, entry]`.

    Small trees go in batches, which share their scratch space and their threads.
    """
    steps = np.array([len(game.shares) * game.features * values.shape[2] for game in games])
    for start, stop in threads.pieces(steps * len(x), _BATCH):
        _add_batch(games[start:stop], int(steps[start:stop].sum()) * len(x), x, values)


def _add_batch(games: Sequence[Game], steps: int, x: Floats, values: Floats) -> None:
    rules = [_exact_rule(game.features) for game in games]
    depths = 1 + max(game.depth for game in games)
    points = max(len(r.points) for r in rules)
    rows, features, entries = values.shape
    together = max(1, min(_TOGETHER, rows, _ROOM // (depths * points * (entries + 2))))

    def add_blocks(start: int, stop: int) -> None:
        path = _blank_path(depths, points, entries, features, together)
        ours = slice(start * together, stop * together)
        for game, rule in zip(games, rules, strict=True):
            _add_values(game, rule, path, x[ours], values[ours])

    threads.run(add_blocks, math.ceil(rows / together), steps)


@cache
def _exact_rule(features: int) -> _Rule:
    """Return a Gauss-Legendre rule from 0 to 1, exact for the mixes of all but one feature."""
    points, weights = np.polynomial.legendre.leggauss(max(1, math.ceil(features / 2)))
    return _Rule(read_only((points + 1) / 2), read_only(weights / 2))


def _blank_path(depths: int, points: int, entries: int, features: int, rows: int) -> _Path:
    """At the root no feature has been tested, so all that is multiplied starts at 1."""
    return _Path(
        node=np.zeros(depths, np.int64),
        visited=np.zeros(depths, np.int64),
        earlier=np.zeros(depths, np.int64),
        branch=np.zeros((depths, rows), np.int64),
        unknown=np.ones(depths),
        known=np.ones((depths, rows)),
        inverse=np.ones((depths, points, rows)),
        product=np.ones((depths, points, rows)),
        below=np.zeros((depths, entries * points, rows)),
        occurs=np.zeros((depths, entries), np.int64),
        latest=np.zeros(features, np.int64),
        integral=np.zeros(rows),
    )


@kernel
@allocates_nothing
def _add_values(game: Game, rule: _Rule, path: _Path, x: Strided, values: Out[F3]) -> None:
    layout = Layout(game.tests, game.thresholds, game.levels, game.columns, game.coefficients)
    together = len(path.integral)
    for first in range(0, len(x), together):
        rows = x[first : first + together]
        depth = 0
        path.visited[0] = 0
        while True:
            node, visited = path.node[depth], path.visited[depth]
            width = game.tests[node, WIDTH]
            if width and not visited:
                for row in range(len(rows)):
                    path.branch[depth, row] = branch_at(layout, rows, row, node)
            # Rows that stop at a split take one more branch, which no training row took.
            if width and visited < width + (game.tests[node, OTHERWISE] == STOP):
                path.visited[depth] += 1
                depth += 1
                _descend(game, rule, path, depth, len(rows))
            elif depth:
                _return(game, rule, path, depth, values[first : first + together])
                depth -= 1
            else:
                break


@helper
@allocates_nothing
def _descend(game: Game, rule: _Rule, path: _Path, depth: int, rows: int) -> None:
    """Take the next branch of the node above `depth`."""
    parent, branch = path.node[depth - 1], path.visited[depth - 1] - 1
    feature = game.tests[parent, COLUMN]
    width = game.tests[parent, WIDTH]
    if branch < width:
        node = game.tests[parent, ELDEST] + branch
        share = game.shares[node]
        is_end = game.tests[node, WIDTH] == 0
        path.node[depth], path.visited[depth] = node, 0
    else:  # the split stands for a leaf of its own, and has no branch left to visit
        node = parent
        branch = STOP
        share = 0.0
        is_end = True
        path.node[depth], path.visited[depth] = node, width + 1

    earlier = path.latest[feature]
    path.earlier[depth] = earlier
    path.latest[feature] = depth
    unknown = path.unknown[depth] = path.unknown[earlier] * share
    taken = path.branch[depth - 1]
    known = path.known[depth]
    known_before = path.known[earlier]
    for row in range(rows):
        passes = share if taken[row] == SHARED else 1.0 if taken[row] == branch else 0.0
        known[row] = known_before[row] * passes

    for point, t in enumerate(rule.points):
        inverse, inverse_before = path.inverse[depth, point], path.inverse[earlier, point]
        product, product_above = path.product[depth, point], path.product[depth - 1, point]
        for row in range(rows):
            mix = t * known[row] + (1 - t) * unknown
            inverse[row] = 1 / max(mix, _NEGLIGIBLE)
            product[row] = product_above[row] * (mix * inverse_before[row])
    if is_end:
        _start_sums(game, rule, path, depth, rows)


@helper
@allocates_nothing
def _start_sums(game: Game, rule: _Rule, path: _Path, depth: int, rows: int) -> None:
    for entry, origin in enumerate(game.origin):
        value = game.estimates[path.node[depth], entry] - origin
        if value != 0:
            path.occurs[depth, entry] = 1
            for point in range(len(rule.points)):
                below = path.below[depth, entry * len(rule.points) + point]
                product = path.product[depth, point]
                for row in range(rows):
                    below[row] = value * product[row]


@helper
@allocates_nothing
def _return(game: Game, rule: _Rule, path: _Path, depth: int, values: Out[F3]) -> None:
    """Credit the branch that led to `depth`, and move the sums below it to the node above."""
    feature = game.tests[path.node[depth - 1], COLUMN]
    earlier = path.earlier[depth]
    path.latest[feature] = earlier
    known, known_before = path.known[depth], path.known[earlier]
    unknown, unknown_before = path.unknown[depth], path.unknown[earlier]
    integral = path.integral
    for entry in range(len(game.origin)):
        if not path.occurs[depth, entry]:
            continue
        path.occurs[depth, entry] = 0
        path.occurs[depth - 1, entry] = 1
        for point, weight in enumerate(rule.weights):
            inverse, inverse_before = path.inverse[depth, point], path.inverse[earlier, point]
            at = entry * len(rule.points) + point
            below, below_parent = path.below[depth, at], path.below[depth - 1, at]
            for row in range(len(values)):
                integral[row] += weight * inverse[row] * inverse_before[row] * below[row]
                below_parent[row] += below[row]
                below[row] = 0.0
        for row in range(len(values)):
            # The change in (known - unknown) / mix is this over the two mixes, at every point.
            change = known[row] * unknown_before - unknown * known_before[row]
            values[row, feature, entry] += change * integral[row]
            integral[row] = 0.0
