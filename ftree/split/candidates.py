"""The value that flows through a pipeline."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints, Mask
from ftree.criteria import Criterion
from ftree.data import Rows
from ftree.data.evidence import effective_rows
from ftree.kernels import branches
from ftree.kernels.branches import BRANCHES, KIND, NOTHING
from ftree.kernels.cells import Statistics
from ftree.kernels.lanes import count_cuts
from ftree.search.entries import Entries, Objects
from ftree.search.own_splits import Translation, cuts_to_tests, groups_to_tests
from ftree.search.proposals import Proposals
from ftree.search.scoring import Scorer, least_weight
from ftree.tree import Grouping, Label


@attrs.frozen(eq=False, repr=False, slots=False, kw_only=True)
class Candidates(Entries):
    """The splits still in the running at one depth of a tree, as parallel read-only arrays.

    It starts with an entry for each column at each impure node, with no split proposed yet. In a
    forest, the nodes are those of many trees, and the columns are those drawn for each node.

    Attributes:
        node: The node's number among those at this depth.
        column: The column's position among the features.
        score: The running score, which is NaN until a stage sets it.
        min_weight: The least weight that a branch may hold.
        p_value: What `with_p_value` gave, or None.
    """

    def __repr__(self) -> str:
        nodes = len(np.unique(self.node))
        return f"<Candidates: {len(self)} entries for {nodes} nodes at depth {self.frontier.depth}>"

    # The column

    @property
    def feature(self) -> Objects:
        """The column's name."""
        return self.frontier.growth.names[self.column]

    @property
    def nominal(self) -> Mask:
        """Whether the column is nominal."""
        return self.frontier.growth.nominal[self.column]

    @property
    def levels(self) -> Ints:
        """The column's number of levels in the whole table; 0 if it is not nominal."""
        return self.frontier.growth.level_counts[self.column]

    @property
    def known(self) -> Floats:
        """The weight of the node's rows that have a value in the column."""
        cells = self.cells()
        if not np.count_nonzero(cells.lacking):
            return self.weight
        begin, known, _ = cells.spans.T
        return np.where(
            begin < known, np.maximum(self.weight - branches.missing_weight(cells), 0), 0
        )

    @property
    def distinct(self) -> Ints:
        """How many different values the node's rows have in the column."""
        return branches.count_values(self.cells())

    @property
    def cuts(self) -> Ints:
        """How many thresholds leave `min_weight` known rows on both sides; 0 if nominal."""
        cuts = count_cuts(self.narrowed(self.cells()), least_weight(self.min_weight))
        return np.where(self.nominal, 0, cuts)

    # The node

    @property
    def depth(self) -> Ints:
        """The node's depth, 0 at the root."""
        return np.full(len(self), self.frontier.depth)

    @property
    def weight(self) -> Floats:
        """The weight of the node's rows."""
        return self.frontier.totals.weight[self.node]

    @property
    def row_weight(self) -> Floats:
        """The weight that is worth one of the node's rows as evidence; 1 without weights."""
        table = self.frontier.growth.table
        if table.weighs_evenly:
            return np.full(len(self), table.row_weight)
        self.frontier.require_rows("Candidates.row_weight of uneven weights")
        members = self.frontier.members
        each, starts = table.weight_each[members.rows], members.starts[:-1]
        return self.weight / effective_rows(members.weight, each, starts)[self.node]

    @property
    def path(self) -> Objects:
        """The node's path, as `ftree.walk` gives it."""
        return _objects(self.frontier.paths)[self.node]

    @property
    def tested_above(self) -> Objects:
        """The set of the features that the node's ancestors test."""
        names = self.frontier.growth.names.tolist()
        sets = (frozenset(names[i] for i in columns) for columns in self.frontier.tested_above)
        return _objects(sets)[self.node]

    def at(self, path: Sequence[int]) -> Mask:
        """Return a mask of the entries of one node.

        Args:
            path: The node's path, as `ftree.walk` gives it.
        """
        return np.isin(self.node, self._nodes_at(path))

    def rows(self, node: int | Sequence[int]) -> Rows:
        """Return the `Rows` at a node.

        Args:
            node: Its number, as in `node`, or its path.
        """
        frontier = self.frontier
        frontier.require_rows("Candidates.rows")
        number = next(iter(self._nodes_at(node)), -1) if isinstance(node, Sequence) else node
        if not 0 <= number < len(frontier.open):
            raise ValueError(f"rows needs one of c.node or c.path, got {node!r}")
        return Rows.at(frontier.growth.table, frontier.members, number)

    # The proposed split

    @property
    def proposed(self) -> Mask:
        """Whether a stage has proposed a split for the entry."""
        proposed: Mask = self.tests[:, KIND] != NOTHING
        return proposed

    @property
    def threshold(self) -> Floats:
        """The proposed cut, or NaN. Dates are in seconds, and ordered levels count from 0."""
        return self.proposals.thresholds()

    @property
    def groups(self) -> Objects:
        """The levels in each proposed branch, or None."""
        asked = self.proposals.questions()
        return _objects(q.groups if isinstance(q, Grouping) else None for q in asked)

    @property
    def branches(self) -> Ints:
        """The proposed split's number of branches that hold rows; 0 if there is none."""
        return self.tests[:, BRANCHES]

    @property
    def branch_weights(self) -> Floats:
        """The weight in each of those branches, one entry after another."""
        c = self.where(self.proposed)
        cells = c.cells()
        weights_alone = cells._replace(stats=Statistics.of_weights(cells.stats.weight))
        return branches.branch_sums(weights_alone, c.tests, c.pool)[:, -1]

    @property
    def branch_sums(self) -> Objects:
        """The sums `[branch, statistic]` that a criterion would be given for the proposed split."""
        c = self.where(self.proposed)
        sums = branches.branch_sums(c.cells(c.frontier.growth.source), c.tests, c.pool)[:, :-1]
        return _objects(sums[start:stop] for start, stop in pairwise(starts_of(self.branches)))

    def evaluate(self, criterion: Criterion) -> Floats:
        """Return each proposed split's score, or NaN for an entry with none.

        If the rows that lack the value are in no branch, the score is scaled by `known / weight`.

        Args:
            criterion: What scores the splits.
        """
        scores = self._scores_from(criterion)
        scorer = Scorer(criterion, self.frontier)
        (due,) = (np.isnan(scores) & self.proposed).nonzero()
        if len(due):
            c = self.take(due)
            found, weight = scorer.of_tests(c.cells(scorer.source), c.tests, c.pool)
            scores[due] = found * (weight / c.weight)
        return scores

    # What a stage returns

    def where(self, mask: ArrayLike) -> "Candidates":
        """Keep some of the entries.

        Args:
            mask: A boolean for each entry, or one for all.
        """
        keep = np.asarray(mask)  # of floats, if it was an empty list
        if (keep.dtype != bool and keep.size) or keep.shape not in ((), self.node.shape):
            raise ValueError(
                f"where needs a boolean for each of the {len(self)} entries, such as "
                f"c.depth < 3, got {keep.dtype} of shape {keep.shape}"
            )
        (kept,) = (keep if keep.ndim else keep.repeat(len(self))).nonzero()
        return self if len(kept) == len(self.node) else self.take(kept)

    def with_score(self, scores: ArrayLike) -> "Candidates":
        """Replace the scores. Entries with no proposed split drop out.

        Args:
            scores: A number for each entry, or one for all.
        """
        given = self._one_each("with_score", scores)
        proposed = self.proposed
        if np.count_nonzero(wrong := np.isnan(given) & proposed):
            i = wrong.argmax()
            raise ValueError(
                f"with_score got NaN for {self.feature[i]!r} at depth {self.frontier.depth}, whose "
                f"score was {self.score[i]}; put split.score first, and guard against 0/0"
            )
        return self.changed(score=given, scored_by=None)._observed().where(proposed)

    def with_min_weight(self, weights: ArrayLike) -> "Candidates":
        """Raise `min_weight` for the searches still to come. It is never lowered.

        Args:
            weights: A weight for each entry, or one for all.
        """
        raised = np.maximum(self.min_weight, self._one_each("with_min_weight", weights))
        if np.count_nonzero(late := (raised > self.min_weight) & self.proposed):
            raise ValueError(
                f"a minimum weight of {raised[late][0]:g} comes after the search on "
                f"{self.feature[late][0]!r} that it should limit; move it earlier in the pipeline"
            )
        return self.changed(min_weight=raised)._observed()

    def with_p_value(self, p_values: ArrayLike) -> "Candidates":
        """Give each entry a p-value, which the tree keeps and shows for the split that wins.

        Args:
            p_values: A p-value for each entry, or one for all.
        """
        return self.changed(p_value=self._one_each("with_p_value", p_values))

    def with_threshold(self, values: ArrayLike) -> "Candidates":
        """Propose `x <= value` for each entry, with no score yet. The tree keeps that very value.

        A cut that leaves a side empty, or lighter than `min_weight`, is not proposed.

        Args:
            values: A threshold for each entry, or one for all. Nominal entries, and those whose
                value is not finite, stay as they are.
        """
        given = self._one_each("with_threshold", values)
        (which,) = (np.isfinite(given) & ~self.nominal).nonzero()
        c = self.take(which)
        return self._propose_own(which, cuts_to_tests(c._with_sums(), given[which], c.min_weight))

    def with_groups(self, groups: Iterable[Iterable[Iterable[Label]] | None]) -> "Candidates":
        """Propose splits with a branch for each group of levels, with no score yet.

        A group with no rows at the node gets no branch. A split is proposed only if two of its
        branches hold `min_weight`.

        Args:
            groups: For each entry, groups that cover the node's levels, or None to leave it be.
        """
        given = list(groups)
        if len(given) != len(self):
            raise ValueError(
                f"with_groups needs groups or None for each of the {len(self)} entries, "
                f"got {len(given)}"
            )
        which = np.flatnonzero([entry is not None for entry in given])
        c, own = self.take(which), [given[i] for i in which]
        return self._propose_own(which, groups_to_tests(c._with_sums(), own, c.min_weight))

    def _with_sums(self) -> Proposals:
        return self.proposals_in(self.cells(self.frontier.growth.source))

    def _propose_own(self, which: Ints, made: Translation) -> "Candidates":
        return self.propose(which, made.tests, pool=made.pool, own=_objects(made.own))

    def _nodes_at(self, path: Sequence[int]) -> list[int]:
        """Return the number of the node at a path in each tree that has one at this depth."""
        paths = self.frontier.paths if len(path) == self.frontier.depth else []
        return [node for node, own in enumerate(paths) if own == tuple(path)]

    def _one_each(self, method: str, values: ArrayLike) -> Floats:
        array = np.array(values, np.float64)
        if array.shape not in ((), self.node.shape):
            raise ValueError(
                f"{method} needs a number for each of the {len(self)} entries, "
                f"got shape {array.shape}"
            )
        return array if array.ndim else array.repeat(len(self))


def _objects(values: Iterable[object]) -> Objects:
    return np.fromiter(values, object)


Stage: TypeAlias = Callable[[Candidates], Candidates]
"""A step of a pipeline: any function from `Candidates` to `Candidates`."""
