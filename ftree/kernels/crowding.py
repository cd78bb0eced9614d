"""A bound on the fractions of rows, which would otherwise multiply with the depth."""

import numpy as np

from ftree.conventions import TIE, Floats, Ints
from ftree.kernels.draws import fingerprints, mix, uniform
from ftree.kernels.jit import F1, I1, U1, Out, Small1, kernel
from ftree.kernels.members import SHARED, Members

SLOTS_PER_ROW = 8
SLOTS_ALWAYS_ALLOWED = 100_000
LIGHT = 0.05
"""The part of its row below which a fraction is not divided at a crowded depth."""


def is_crowded(members: Members, branch: Small1, children: Ints, rows: int) -> bool:
    """Say whether one tree's splits would make too many slots for its rows."""
    most = max(SLOTS_PER_ROW * rows, SLOTS_ALWAYS_ALLOWED)
    widths = np.diff(children)
    if members.sizes @ widths <= most:
        return False
    shared = np.add.reduceat(branch == SHARED, members.starts[:-1], dtype=np.int64)
    return bool((members.sizes + shared * (widths - 1))[widths > 0].sum() > most)


def place_light_fractions(
    members: Members, branch: Small1, children: Ints, x: Floats, row_weight: Floats, depth: int
) -> Floats:
    """Draw one branch for each light SHARED slot, with the odds of the branches' known weights.

    Return those weights, by which `spread` should divide the other SHARED slots. Always taking
    the heaviest branch would be simpler, but skews the nodes' estimates and costs accuracy.
    """
    known = np.zeros(children[-1])
    light = LIGHT * (1 - TIE) * row_weight
    draws = uniform(mix(fingerprints(x.T), depth))  # which owe nothing to the order of the rows
    _place(*members, children, light, draws, branch, known)
    return known


@kernel
def _place(
    rows: U1,
    weight: F1,
    starts: I1,
    children: I1,
    light: F1,
    draws: F1,
    branch: Out[Small1],
    known: Out[F1],
) -> None:
    for node in range(len(children) - 1):
        eldest, end = children[node], children[node + 1]
        if eldest == end:
            continue
        total = 0.0
        for slot in range(starts[node], starts[node + 1]):
            if branch[slot] != SHARED:
                known[eldest + branch[slot]] += weight[slot]
                total += weight[slot]
        for slot in range(starts[node], starts[node + 1]):
            if branch[slot] == SHARED and weight[slot] < light[rows[slot]]:
                child = eldest
                beyond = draws[rows[slot]] * total
                while child < end - 1 and beyond >= known[child]:
                    beyond = beyond - known[child]
                    child = child + 1
                branch[slot] = child - eldest
