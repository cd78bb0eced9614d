"""Pairs of a node and a column, with their cells and their tests."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Self, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints, Mask
from ftree.criteria import Criterion
from ftree.data.evidence import effective_rows
from ftree.kernels.branches import BRANCHES, CUT, KIND, MISSING, NO_POOL, NOTHING, SUBSET
from ftree.kernels.cells import Cells
from ftree.kernels.jit import U1
from ftree.search.frontier import Frontier, Pairs
from ftree.search.growth import Source
from ftree.search.linears import Linears
from ftree.search.monotonic import monotonic_keys
from ftree.search.proposals import Proposals
from ftree.search.tallies import Tally, tally_levels
from ftree.tree.linear import Terms

Objects: TypeAlias = NDArray[np.object_]
Narrowing: TypeAlias = Callable[[Ints, Cells], U1]
"""Given some entries' numbers and cells, returns the keys with no mark at the cuts ruled out."""


@attrs.frozen(eq=False, repr=False, slots=False, kw_only=True)
class Entries:
    """What lies behind `Candidates`, which describes the fields that are not listed here.

    - `frontier`: the nodes' rows.
    - `entry`: each entry's number among those that the frontier started with.
    - `tests`: each entry's test, with the `pool` that subsets refer to.
    - `own`: each threshold or grouping that a user proposed, if there are any.
    - `scored_by`: the criterion that gave the scores, if nothing has changed them since.
    - `narrowings`: what rules out some cuts of the columns that are not nominal.
    - `observer`: is shown every proposal, score and limit as it is set.
    """

    node: Ints
    column: Ints
    score: Floats
    min_weight: Floats
    frontier: Frontier
    entry: Ints
    tests: Ints
    proposed: Mask
    pool: Ints = NO_POOL
    own: Objects | None = None
    p_value: Floats | None = None
    scored_by: Criterion | None = None
    narrowings: tuple[Narrowing, ...] = ()
    observer: Callable[["Entries"], None] | None = None

    def changed(self, **fields: Any) -> Self:
        """Do as `attrs.evolve` does, in a tenth of the time: every stage calls this."""
        new = object.__new__(type(self))
        object.__setattr__(new, "__dict__", self.__dict__ | fields)
        return new

    @classmethod
    def starting(cls, frontier: Frontier) -> Self:
        node, column = frontier.entries
        score = np.empty(len(node))
        score.fill(np.nan)
        is_monotonic = frontier.growth.directions is not None
        return cls(
            node=node,
            column=column,
            score=score,
            min_weight=np.zeros(len(node)),
            frontier=frontier,
            entry=np.arange(len(node)),
            tests=np.zeros((len(node), 4), np.int64),
            proposed=np.zeros(len(node), bool),
            narrowings=(partial(monotonic_keys, frontier),) if is_monotonic else (),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join the entries of different nodes, with their pools end to end."""

        def joined(field: str, filler: float | None = None) -> NDArray[Any] | None:
            arrays = [getattr(part, field) for part in parts]
            if all(array is None for array in arrays):
                return None
            each = zip(parts, arrays, strict=True)
            return np.concatenate([np.full(len(p), filler) if a is None else a for p, a in each])

        tests = np.concatenate([part.tests for part in parts])
        pool_starts = starts_of(np.array([len(part.pool) for part in parts]))[:-1]
        shift = pool_starts.repeat(list(map(len, parts)))
        tests[:, CUT] += np.where(tests[:, KIND] == SUBSET, shift, 0)
        plain = "node", "column", "score", "min_weight", "entry", "proposed", "pool", "own"
        fields = {field: joined(field) for field in plain}
        return parts[0].changed(**fields, tests=tests, p_value=joined("p_value", np.nan))

    def __len__(self) -> int:
        return len(self.node)

    @property
    def nominal(self) -> Mask:
        return self.frontier.of_columns(self.frontier.growth.nominal, self.column)

    @property
    def levels(self) -> Ints:
        return self.frontier.of_columns(self.frontier.growth.level_counts, self.column)

    @property
    def terms(self) -> Terms | None:
        """Those of each entry that is a sum, if any may be."""
        linears = self.frontier.linears
        return None if linears is None else linears.terms_of(self.node, self.column)

    @property
    def weight(self) -> Floats:
        return self.frontier.totals.weight[self.node]

    @property
    def row_weight(self) -> Floats:
        frontier = self.frontier
        table = frontier.growth.table
        if table.weighs_evenly:
            return np.full(len(self), table.row_weight)
        frontier.require_rows("Candidates.row_weight of uneven weights")
        members = frontier.members
        each = table.weight_each[members.rows]
        starts = members.starts[:-1]
        return self.weight / effective_rows(members.weight, each, starts)[self.node]

    @property
    def branches(self) -> Ints:
        return self.tests[:, BRANCHES]

    @property
    def missing_branch(self) -> Ints:
        return self.tests[:, MISSING]

    def cells(self, source: Source | None = None) -> Cells:
        """Return the entries' cells, with the statistics of a source, or else with any."""
        return self.frontier.cells(self.entry, source)

    def narrowed(self, cells: Cells) -> Cells:
        """Return the entries' cells, in which values with no cut allowed between them are one."""
        if self.narrowings:
            (ordered,) = (~self.nominal).nonzero()
            for narrow in self.narrowings:
                cells = cells._replace(keys=narrow(self.entry[ordered], cells.take(ordered)))
        return cells

    def with_narrowing(self, narrowing: Narrowing) -> Self:
        return self.changed(narrowings=(*self.narrowings, narrowing))

    def with_linears(self, node: Ints, terms: Terms) -> Self:
        """Add an entry for each sum, at a `node` that rises. None of these may have a test yet."""
        frontier = self.frontier
        linears = frontier.linears or Linears.none(frontier.growth.table.schema, len(frontier.open))
        linears, column = linears.extended(node, terms)
        order = np.append(self.node, node).argsort(kind="stable")

        def merged(old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
            return np.append(old, new)[order]

        pairs = Pairs(merged(self.node, node), merged(self.column, column))
        wider = self.starting(frontier.with_linears(linears, pairs))
        if len(self.narrowings) > len(wider.narrowings):
            raise ValueError(
                "a limit on the cuts comes before the sums of columns that it should limit; "
                "move it later in the pipeline"
            )
        strictest = np.zeros(len(frontier.open))
        np.maximum.at(strictest, self.node, self.min_weight)
        untested = np.full(len(node), np.nan)
        return wider.changed(
            min_weight=merged(self.min_weight, strictest[node]),
            p_value=None if self.p_value is None else merged(self.p_value, untested),
            observer=self.observer,
        ).observed()

    @property
    def proposals(self) -> Proposals:
        return self.proposals_in(self.cells())

    def proposals_in(self, cells: Cells) -> Proposals:
        return Proposals(self.frontier.growth, cells, self.tests, self.pool, self.own, self.terms)

    def tallies(self, cells: Cells, place_missing: bool = True) -> Iterator[Tally]:
        """Add up the nominal entries' levels, and their missing rows if those need a side."""
        (which,) = self.nominal.nonzero()
        place_missing &= self.frontier.growth.missing == "best_side"
        return tally_levels(which, cells.take(which), place_missing)

    def where(self, keep: Mask) -> Self:
        (kept,) = keep.nonzero()
        return self if kept.size == keep.size else self.take(kept)

    def take(self, kept: Ints) -> Self:
        """Keep the entries at these positions, which must rise."""
        return self.changed(
            node=self.node[kept],
            column=self.column[kept],
            score=self.score[kept],
            min_weight=self.min_weight[kept],
            entry=self.entry[kept],
            tests=self.tests.take(kept, 0),
            proposed=self.proposed[kept],
            own=None if self.own is None else self.own[kept],
            p_value=None if self.p_value is None else self.p_value[kept],
        )

    def propose(
        self,
        which: Ints | slice,
        tests: Ints,
        scores: Floats | float = np.nan,
        criterion: Criterion | None = None,
        pool: Ints = NO_POOL,
        own: Objects | None = None,
    ) -> Self:
        """Give some entries new tests, with the scores that `criterion` found, if any."""
        criterion = self.scored_by if criterion is None else criterion
        if len(tests) == self.node.size and isinstance(scores, np.ndarray):  # nothing old is left
            all_scores, all_tests = scores, tests
        else:
            all_scores = self.scores_from(criterion)
            all_tests = self.tests.copy()
            all_scores[which] = scores
            all_tests[which] = tests
        proposed = all_tests[:, KIND] != NOTHING
        all_own = None
        if own is not None or self.own is not None:
            all_own = np.full(len(self), None) if self.own is None else self.own.copy()
            all_own[which] = own
            all_own[~proposed] = None
        pool = np.concatenate([self.pool, pool]) if len(pool) else self.pool
        return self.changed(
            score=all_scores,
            tests=all_tests,
            pool=pool,
            own=all_own,
            scored_by=criterion,
            proposed=proposed,
        ).observed()

    def scores_from(self, criterion: Criterion | None) -> Floats:
        """Return a copy of the scores if this criterion gave them, and otherwise NaN."""
        return self.score.copy() if criterion is self.scored_by else np.full(len(self), np.nan)

    def observed(self) -> Self:
        """Show these entries to the observer, if there is one, and return them."""
        if self.observer is not None:
            self.observer(self)
        return self
