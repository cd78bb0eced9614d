"""Recording the splits that the nodes of one depth have chosen."""

import numpy as np

from ftree.arrays import starts_of
from ftree.conventions import Ints
from ftree.kernels import branches
from ftree.kernels.cells import Cells
from ftree.search.decisions import Decisions
from ftree.search.entries import Entries
from ftree.tree.routes import Surrogate


def children_of(chosen: Entries) -> Ints:
    """Return where each node's children start among the nodes of the next depth."""
    widths = np.zeros(len(chosen.frontier.open), np.int64)
    widths[chosen.node] = chosen.branches
    return starts_of(widths)


def decisions(
    chosen: Entries, cells: Cells, children: Ints, surrogates: list[list[Surrogate]]
) -> Decisions:
    """Record some splits in the table's own terms."""
    growth = chosen.frontier.growth
    proposals = chosen.proposals_in(cells)
    terms = proposals.terms
    only_midpoints = chosen.own is None and not growth.any_nominal
    return Decisions(
        above=chosen.frontier.above,
        children=children,
        node=chosen.node,
        widths=chosen.branches,
        column=chosen.column if terms is None else terms.first_columns(chosen.column),
        neighbours=proposals.neighbours(),
        questions={} if only_midpoints else proposals.settled_questions(),
        levels={} if only_midpoints else proposals.multiway_levels(),
        missing=chosen.tests[:, branches.MISSING],
        surrogates=surrogates,
        p_value=chosen.p_value,
        terms=terms,
    )
