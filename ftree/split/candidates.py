"""The value that flows through a pipeline."""

import reprlib
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ftree.arrays import starts_of
from ftree.conventions import Floats, Ints, Mask, Range, name_of, read_only
from ftree.criteria import Criterion, Impurity, gain, gini
from ftree.data import Rows
from ftree.kernels import branches, fewer_cuts
from ftree.kernels.branches import KIND, MISSING
from ftree.kernels.cells import Cells, Statistics
from ftree.kernels.draws import mix, uniform
from ftree.kernels.jit import U1
from ftree.kernels.lanes import count_cuts
from ftree.kernels.linears import deviations
from ftree.kernels.ties import mark_first_best
from ftree.search import associations, own_splits, searches
from ftree.search.associations import Association as Association
from ftree.search.entries import Entries, Narrowing, Objects
from ftree.search.frontier import Frontier
from ftree.search.linears import checked_terms
from ftree.search.scoring import Scorer, least_weight
from ftree.tree import Grouping, Label, Schema

_KINDS = np.array(["none", "threshold", "multiway", "groups"])  # by a test's KIND
SEED = Range(0, whole=True)
_STREAM = Range(0, 2**16, whole=True)
_SOME_BINS = Range(1, 2**31, whole=True)


@attrs.frozen(eq=False, repr=False)
class Candidates:
    """The splits still in the running at one depth of a tree, as parallel read-only arrays.

    It starts with an entry for each column at each impure node, with no split proposed yet. In a
    forest, the nodes are those of many trees, and the columns are those drawn for each node.
    A sum of columns that a stage adds is one more column at its node.
    The built-in stages use these members and no others.
    """

    _entries: Entries

    def __len__(self) -> int:
        return self._entries.node.size

    def __repr__(self) -> str:
        nodes = len(np.unique(self.node))
        depth = self._entries.frontier.depth
        return f"<Candidates: {len(self)} entries for {nodes} nodes at depth {depth}>"

    # The table

    @property
    def schema(self) -> Schema:
        """The table's features and targets, as the tree will have them."""
        return self._entries.frontier.growth.table.schema

    @property
    def classes(self) -> tuple[tuple[Label, ...], ...]:
        """The classes of each target; empty for a regression."""
        return self._entries.frontier.growth.table.classes

    @property
    def combinable(self) -> Ints:
        """The positions of the features that a sum may use: the numbers that may be split on."""
        return read_only(self._for_sums().growth.combinable)

    # The column

    @property
    def column(self) -> Ints:
        """The column's position among the features. A node's sums are numbered on from those."""
        return read_only(self._entries.column)

    @property
    def feature(self) -> Objects:
        """The column's name, or for a sum its `Linear`."""
        return self._entries.frontier.growth.tested(self._entries.column, self._entries.terms)

    @property
    def nominal(self) -> Mask:
        """Whether the column is nominal."""
        return self._entries.nominal

    @property
    def levels(self) -> Ints:
        """The column's number of levels in the whole table; 0 if it is not nominal."""
        return self._entries.levels

    @property
    def known(self) -> Floats:
        """The weight of the node's rows that have a value in the column."""
        entries = self._entries
        weight = entries.weight
        if not entries.frontier.has_gaps:
            return weight
        cells = entries.cells()
        begin, known, _ = cells.spans.T
        return np.where(begin < known, np.maximum(weight - branches.missing_weight(cells), 0), 0)

    @property
    def places_missing(self) -> Mask:
        """Whether the column has missing values that a split must place, as under "best_side"."""
        entries = self._entries
        on_a_side = entries.frontier.growth.missing == "best_side"
        return np.asarray(entries.cells().lacking & on_a_side)

    @property
    def distinct(self) -> Ints:
        """How many different values the node's rows have in the column."""
        return branches.count_values(self._entries.cells())

    @property
    def min_weight(self) -> Floats:
        """The least weight that a branch may hold."""
        return read_only(self._entries.min_weight)

    @property
    def cuts(self) -> Ints:
        """How many thresholds leave `min_weight` known rows on both sides; 0 if nominal."""
        entries = self._entries
        cuts = count_cuts(entries.narrowed(entries.cells()), least_weight(entries.min_weight))
        cuts[entries.nominal] = 0
        return cuts

    @property
    def divisible(self) -> Mask:
        """Whether the column may yet yield a split, under the limits set so far."""
        entries = self._entries
        cells = entries.narrowed(entries.cells())
        # More than two levels can pool in any order.
        cuts = count_cuts(cells, least_weight(np.where(self.levels <= 2, entries.min_weight, 0)))
        if entries.frontier.growth.missing != "best_side":
            return cuts > 0
        begin, known, end = cells.spans.T
        return np.asarray((cuts > 0) | ((begin < known) & (known < end)))

    def association(self, bins: int | None = None) -> Association:
        """Test whether the target depends on each entry's column, before any cut is chosen.

        A nominal column is tested across its levels. Under "best_side" the missing values are one
        more group. An objective's `scores` are tested in place of the target. The test allows for
        uneven weights and for groups.

        Args:
            bins: Test other columns across so many quantile bins, or with None for a linear trend.

        Returns:
            Arrays of each entry's chi-square `statistic`, degrees of `freedom` and `log_p`.
        """
        if bins is not None:
            _SOME_BINS.check("association: bins", bins)
        return associations.of_columns(self._entries, bins)

    def random(self, seed: int = 0, stream: int = 0) -> Floats:
        """Return a number in [0, 1) for each entry, the same whichever other entries are left.

        Each node draws its own, in each tree of a forest, and the order of the rows has no say.

        Args:
            seed: Decides the numbers.
            stream: Parts the draws of stages that share a seed. `sample_columns` uses 0, and
                `random_cuts` 1.
        """
        SEED.check("random: seed", seed)
        _STREAM.check("random: stream", stream)
        node = self._entries.node
        column = self._entries.column
        frontier = self._entries.frontier
        if frontier.seeds is not None:
            own = mix(frontier.seeds, (2 + stream) << 8 ^ seed % 2**31 << 32)
            return uniform(mix(own[node], column))
        generator = np.random.default_rng([stream, frontier.depth, seed])
        width = int(frontier.column_counts.max())
        return generator.random(len(frontier.open) * width).take(node * width + column)

    # The node

    @property
    def node(self) -> Ints:
        """The node's number among those at this depth. It rises from entry to entry."""
        return read_only(self._entries.node)

    @property
    def parent(self) -> Ints:
        """The number of the node's parent among the nodes one depth up; -1 at the root."""
        above = self._entries.frontier.above
        return np.full(len(self), -1) if above is None else above.parents[self._entries.node]

    @property
    def depth(self) -> Ints:
        """The node's depth, 0 at the root."""
        return np.array(self._entries.frontier.depth).repeat(self._entries.node.size)

    @property
    def weight(self) -> Floats:
        """The weight of the node's rows."""
        return self._entries.weight

    @property
    def root_weight(self) -> Floats:
        """The weight of the rows at the root of the node's tree."""
        frontier = self._entries.frontier
        return frontier.root_weights[frontier.root[self._entries.node]]

    @property
    def row_weight(self) -> Floats:
        """The weight that is worth one of the node's rows as evidence; 1 without weights."""
        return self._entries.row_weight

    @property
    def row_count(self) -> Ints:
        """The node's number of rows, whatever they weigh or count for."""
        frontier = self._entries.frontier
        frontier.require_rows("Candidates.row_count")
        return frontier.members.sizes[self._entries.node]

    @property
    def column_count(self) -> Ints:
        """The number of the table's features, and of the sums that were added at the node."""
        return self._entries.frontier.column_counts[self._entries.node]

    @property
    def path(self) -> Objects:
        """The node's path, as `ftree.walk` gives it."""
        return _objects(self._entries.frontier.paths)[self.node]

    @property
    def tested_above(self) -> Objects:
        """The set of the features that the node's ancestors test."""
        return _objects(map(frozenset, self._entries.frontier.tested_above))[self.node]

    def impurity(self, measure: Impurity = gini) -> Floats:
        """Return the node's impurity, added up over the targets. For numbers it is the variance.

        Args:
            measure: What measures the impurity of classes.
        """
        frontier = self._entries.frontier
        totals = frontier.totals
        found: Floats = totals.squares.sum(1) / totals.weight
        for start, stop in pairwise(frontier.growth.table.class_offsets):
            found += gain(measure).of(totals.counts[:, start:stop], totals.weight)
        return found[self._entries.node]

    def is_best(self, values: ArrayLike) -> Mask:
        """Mark each node's entry of highest value; the first of those within rounding error.

        Args:
            values: A number for each entry, such as `score`.
        """
        best = mark_first_best(self._one_each("is_best", values), self._entries.node)
        if best is None:
            raise ValueError("is_best got NaN; drop such entries first, as by c.where(c.proposed)")
        return best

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
        frontier = self._entries.frontier
        frontier.require_rows("Candidates.rows")
        number = next(iter(self._nodes_at(node)), -1) if isinstance(node, Sequence) else node
        if not 0 <= number < len(frontier.open):
            raise ValueError(f"rows needs one of c.node or c.path, got {node!r}")
        return Rows.at(frontier.growth.table, frontier.members, number)

    def responses(self, node: int) -> Floats:
        """Return `[row, response]` for `rows(node)`: what `association` tests.

        That is an objective's `scores`, or else the numbers, or a 1 at each row's class.

        Args:
            node: Its number, as in `node`.
        """
        frontier = self._entries.frontier
        frontier.require_rows("Candidates.responses")
        (number,) = self._numbers("responses", [node])
        starts = frontier.members.starts
        return read_only(frontier.responses[starts[number] : starts[number + 1]])

    def deviations(self, nodes: ArrayLike) -> Floats:
        """Return `[node, column]`: the standard deviations of the `combinable` columns.

        They are those of the finite values, by weight, and 0 where there are none.

        Args:
            nodes: Some numbers from `node`.
        """
        frontier = self._for_sums()
        x, columns = frontier.growth.table.x, frontier.growth.combinable
        return deviations(x, frontier.slots, self._numbers("deviations", nodes), columns)

    def random_at(self, nodes: ArrayLike, count: int, seed: int = 0) -> Floats:
        """Return `[node, count]` numbers in [0, 1), which follow from the seed and a node's path.

        In a forest, each tree draws its own.

        Args:
            nodes: Some numbers from `node`.
            count: How many to draw for each.
            seed: Decides the numbers.
        """
        SEED.check("random_at: seed", seed)
        Range(0, whole=True).check("random_at: count", count)
        seeds = self._entries.frontier.path_seeds[self._numbers("random_at", nodes)]
        own = mix(seeds, 1 << 31 ^ seed % 2**31 << 32)  # no other draw sets that bit
        return uniform(mix(own[:, None], np.arange(count)))

    # The proposed split

    @property
    def proposed(self) -> Mask:
        """Whether a stage has proposed a split for the entry."""
        return self._entries.proposed.copy()

    @property
    def kind(self) -> NDArray[np.str_]:
        """The proposed split's kind: "threshold", "groups", "multiway" or "none"."""
        return _KINDS[self._entries.tests[:, KIND]]

    @property
    def score(self) -> Floats:
        """The running score, which is NaN until a stage sets it."""
        return read_only(self._entries.score)

    @property
    def p_value(self) -> Floats | None:
        """What `with_p_value` gave, or None."""
        return None if self._entries.p_value is None else read_only(self._entries.p_value)

    @property
    def threshold(self) -> Floats:
        """The proposed cut, or NaN. Dates are in seconds, and ordered levels count from 0."""
        return self._entries.proposals.thresholds()

    @property
    def groups(self) -> Objects:
        """The levels in each proposed branch, or None."""
        asked = self._entries.proposals.questions()
        return _objects(q.groups if isinstance(q, Grouping) else None for q in asked)

    @property
    def branches(self) -> Ints:
        """The proposed split's number of branches that hold rows; 0 if there is none."""
        return self._entries.branches.copy()

    @property
    def branch_weights(self) -> Floats:
        """The weight in each of those branches, one entry after another."""
        split = self._entries.where(self._entries.proposed)
        cells = split.cells()
        return _totals_by_branch(split, cells, cells.stats.weight)

    @property
    def branch_row_counts(self) -> Ints:
        """The number of rows in each of those branches, one entry after another."""
        split = self._entries.where(self._entries.proposed)
        split.frontier.require_rows("Candidates.branch_row_counts")
        cells = split.cells("rows")
        return _totals_by_branch(split, cells, np.ones(len(cells.rows))).astype(np.int64)

    @property
    def branch_sums(self) -> Objects:
        """The sums `[branch, statistic]` that a criterion would be given for the proposed split."""
        split = self._entries.where(self._entries.proposed)
        cells = split.cells(split.frontier.growth.source)
        sums = branches.branch_sums(cells, split.tests, split.pool)[:, :-1]
        return _objects(sums[start:stop] for start, stop in pairwise(starts_of(self.branches)))

    def branch_association(self) -> Association:
        """Test whether the target depends on the proposed split's branch, as `association` does."""
        return associations.of_branches(self._entries)

    def evaluate(self, criterion: Criterion) -> Floats:
        """Return each proposed split's score, or NaN for an entry with none.

        If the rows that lack the value are in no branch, the score is scaled by `known / weight`.

        Args:
            criterion: What scores the splits.
        """
        entries = self._entries
        scores = entries.scores_from(criterion)
        (due,) = (np.isnan(scores) & entries.proposed).nonzero()
        if due.size:
            scorer = Scorer(criterion, entries.frontier)
            some = entries.take(due)
            found, weight = scorer.of_tests(some.cells(scorer.source), some.tests, some.pool)
            scores[due] = found * (weight / some.weight)
        return scores

    def children(self) -> "Candidates":
        """Return the candidates that the proposed splits' children would start with.

        A node may have one proposal at most. Each child's `parent` is that node.
        """
        split = self._entries.where(self._entries.proposed)
        split.frontier.require_rows("lookahead, or any use of Candidates.children,")
        if not len(split):
            return Candidates(split)
        if np.count_nonzero(split.node[1:] == split.node[:-1]):
            raise ValueError(
                "children needs at most one proposed split for a node; choose among them first, "
                "as by c.where(c.is_best(c.score))"
            )
        return Candidates(Entries.starting(split.frontier.descend(split)))

    # Dropping and scoring

    def where(self, mask: ArrayLike) -> "Candidates":
        """Keep some of the entries.

        Args:
            mask: A boolean for each entry, or one for all.
        """
        keep = np.asarray(mask)
        entries = self._entries
        is_boolean = keep.dtype.kind == "b" or not keep.size  # an empty list gives floats
        if not is_boolean or keep.shape not in ((), entries.node.shape):
            raise ValueError(
                f"where needs a boolean for each of the {len(self)} entries, such as "
                f"c.depth < 3, got {keep.dtype} of shape {keep.shape}"
            )
        (kept,) = (keep if keep.ndim else keep.repeat(len(self))).nonzero()
        return self if kept.size == entries.node.size else Candidates(entries.take(kept))

    def with_score(self, scores: ArrayLike) -> "Candidates":
        """Replace the scores. Entries with no proposed split drop out.

        Args:
            scores: A number for each entry, or one for all.
        """
        entries = self._entries
        given = self._one_each("with_score", scores)
        proposed = entries.proposed
        if np.count_nonzero((given != entries.score) & proposed):
            if np.count_nonzero(wrong := np.isnan(given) & proposed):
                i = wrong.argmax()
                raise ValueError(
                    f"with_score got NaN for {self.feature[i]!r} at depth {self.depth[i]}, whose "
                    f"score was {self.score[i]}; put split.score first, and guard against 0/0"
                )
            entries = entries.changed(score=given, scored_by=None).observed()
        return Candidates(entries.where(proposed))

    def with_p_value(self, p_values: ArrayLike) -> "Candidates":
        """Give each entry a p-value, which the tree keeps and shows for the split that wins.

        Args:
            p_values: A p-value for each entry, or one for all.
        """
        return Candidates(self._entries.changed(p_value=self._one_each("with_p_value", p_values)))

    # Adding entries

    def with_combinations(
        self, nodes: ArrayLike, columns: ArrayLike, coefficients: ArrayLike
    ) -> "Candidates":
        """Add an entry for each of some sums of columns, before the search.

        It follows its node's other entries, and takes the highest of their `min_weight`.

        Args:
            nodes: Each sum's node, as a number from `node`.
            columns: `[sum, term]`, positions from `combinable`, in the order of adding.
            coefficients: `[sum, term]`. A term of 0 is left out, and so is a sum with no other.
        """
        entries = self._entries
        growth = self._for_sums().growth
        if np.count_nonzero(late := entries.proposed):
            raise ValueError(
                f"a stage adds sums of columns after the search on {self.feature[late][0]!r}, "
                "which should try them too; move it earlier in the pipeline"
            )
        numbers = self._numbers("with_combinations", nodes)
        if not len(numbers):
            return self
        node, terms = checked_terms(growth, numbers, columns, coefficients)
        return Candidates(entries.with_linears(node, terms)) if len(node) else self

    def _for_sums(self) -> Frontier:
        """Return the frontier, unless it cannot have sums of columns."""
        frontier = self._entries.frontier
        who = "a sum of columns, as from combinations, discriminants or random_projections,"
        frontier.require_rows(who)
        if frontier.growth.bins is not None:
            raise ValueError(
                f"bins= fixes its edges for the whole table, but {who} exists only at its node; "
                "leave bins= out, and put split.quantile_cuts after that stage"
            )
        return frontier

    # Limiting the searches to come

    def with_min_weight(self, weights: ArrayLike) -> "Candidates":
        """Raise `min_weight` for the searches still to come. It is never lowered.

        Args:
            weights: A weight for each entry, or one for all.
        """
        entries = self._entries
        raised = np.maximum(entries.min_weight, self._one_each("with_min_weight", weights))
        if np.count_nonzero(late := (raised > entries.min_weight) & entries.proposed):
            raise too_late(f"a minimum weight of {raised[late][0]:g}", self.feature[late][0])
        return Candidates(entries.changed(min_weight=raised).observed())

    def with_quantile_cuts(self, bins: int) -> "Candidates":
        """Allow only the thresholds nearest to the edges of equally heavy bins of the node's rows.

        Args:
            bins: The number of bins.
        """
        _SOME_BINS.check("with_quantile_cuts: bins", bins)
        return self._narrowed(lambda _, cells: fewer_cuts.by_weight(cells, bins))

    def with_equal_width_cuts(self, bins: int, shift: ArrayLike = 0) -> "Candidates":
        """Allow only the thresholds at the edges of equally wide bins of the node's range.

        Args:
            bins: The number of bins.
            shift: The share of a bin by which the edges lie lower, for each entry or for all.
        """
        _SOME_BINS.check("with_equal_width_cuts: bins", bins)
        shifts = self._one_each("with_equal_width_cuts", shift)
        numbers = self._entries.entry
        if np.count_nonzero((shifts >= 0) & (shifts <= 1)) < shifts.size:
            raise ValueError(f"with_equal_width_cuts: shift must be from 0 to 1, got {shifts}")

        def narrowing(entry: Ints, cells: Cells) -> U1:
            return fewer_cuts.by_width(cells, bins, shifts[numbers.searchsorted(entry)])

        return self._narrowed(narrowing)

    def _narrowed(self, narrowing: Narrowing) -> "Candidates":
        entries = self._entries
        if np.count_nonzero(late := entries.proposed & ~entries.nominal):
            raise too_late("a limit on the cuts", self.feature[late][0])
        return Candidates(entries.with_narrowing(narrowing))

    # Proposing splits

    def with_best_threshold(self, criterion: Criterion, *, node_best: bool = False) -> "Candidates":
        """Propose and score the best threshold of each entry that is not nominal.

        Args:
            criterion: What scores the thresholds.
            node_best: Skip columns that cannot be their node's best, as `thresholds` may.
        """
        return Candidates(searches.best_threshold(self._entries, criterion, node_best))

    def with_best_groups(self, criterion: Criterion, *, exhaustive: bool = False) -> "Candidates":
        """Propose and score each nominal entry's best two groups of levels, as `subsets` describes.

        Args:
            criterion: What scores the divisions.
            exhaustive: Try every division of up to 15 levels, even where sorting would do.
        """
        if not self._entries.frontier.growth.any_nominal:
            return self
        return Candidates(searches.best_groups(self._entries, criterion, exhaustive))

    def with_best_level(self, criterion: Criterion) -> "Candidates":
        """Propose and score each nominal entry's best split of one level from all the others.

        Args:
            criterion: What scores the splits.
        """
        if not self._entries.frontier.growth.any_nominal:
            return self
        return Candidates(searches.best_level(self._entries, criterion))

    def with_multiway(self) -> "Candidates":
        """Propose a branch for each level of each nominal entry, with no score yet."""
        if not self._entries.frontier.growth.any_nominal:
            return self
        return Candidates(searches.multiway(self._entries))

    def with_threshold(self, values: ArrayLike) -> "Candidates":
        """Propose `x <= value` for each entry, with no score yet. The tree keeps that very value.

        A cut that leaves a side empty, or lighter than `min_weight`, is not proposed.

        Args:
            values: A threshold for each entry, or one for all. Nominal entries, and those whose
                value is not finite, stay as they are.
        """
        given = self._one_each("with_threshold", values)
        (which,) = (np.isfinite(given) & ~self.nominal).nonzero()
        return Candidates(own_splits.propose_cuts(self._entries, which, given[which]))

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
        own = [given[i] for i in which]
        return Candidates(own_splits.propose_groups(self._entries, which, own))

    def with_missing_branch(self, branch: ArrayLike) -> "Candidates":
        """Say where a missing value will go, for the splits that met none. It needs "best_side".

        Args:
            branch: A position among the proposed `branches`, for each entry or for all.
        """
        entries = self._entries
        given = self._one_each("with_missing_branch", branch)
        if (policy := entries.frontier.growth.missing) != "best_side":
            raise ValueError(f"with_missing_branch needs missing='best_side', got {policy!r}")
        unsettled = entries.proposed & ~entries.cells().lacking
        exists = (given % 1 == 0) & (given >= 0) & (given < entries.branches)
        if np.count_nonzero(wrong := unsettled & ~exists):
            i = wrong.argmax()
            raise ValueError(
                f"with_missing_branch got {given[i]:g} for {self.feature[i]!r}; "
                f"give a whole number from 0 to {entries.branches[i] - 1}"
            )
        tests = entries.tests.copy()
        tests[unsettled, MISSING] = given[unsettled]
        return Candidates(entries.changed(tests=tests))

    def _nodes_at(self, path: Sequence[int]) -> list[int]:
        """Return the number of the node at a path in each tree that has one at this depth."""
        frontier = self._entries.frontier
        paths = frontier.paths if len(path) == frontier.depth else []
        return [node for node, own in enumerate(paths) if own == tuple(path)]

    def _numbers(self, method: str, nodes: ArrayLike) -> Ints:
        given, own = np.asarray(nodes), self._entries.node
        is_whole = given.ndim == 1 and (given.dtype.kind in "iu" or not given.size)
        if not is_whole or (own.searchsorted(given) == own.searchsorted(given, "right")).any():
            raise ValueError(f"{method} needs numbers from c.node, got {reprlib.repr(nodes)}")
        return given.astype(np.int64)

    def _one_each(self, method: str, values: ArrayLike) -> Floats:
        array = np.array(values, np.float64)
        if array.shape not in ((), self._entries.node.shape):
            raise ValueError(
                f"{method} needs a number for each of the {len(self)} entries, "
                f"got shape {array.shape}"
            )
        return array if array.ndim else array.repeat(self._entries.node.size)


def _totals_by_branch(split: Entries, cells: Cells, amounts: Floats) -> Floats:
    alone = cells._replace(stats=Statistics.of_weights(amounts))
    return branches.branch_sums(alone, split.tests, split.pool)[:, -1]


def _objects(values: Iterable[object]) -> Objects:
    return np.fromiter(values, object)


Stage: TypeAlias = Callable[[Candidates], Candidates]
"""A step of a pipeline: any function from `Candidates` to `Candidates`."""


def run_stage(stage: Stage, candidates: Candidates) -> Candidates:
    """Apply a stage, and see that it keeps its side of the contract."""
    if not candidates._entries.node.size:
        return candidates
    result = stage(candidates)
    if not isinstance(result, Candidates):
        raise TypeError(
            f"the stage {name_of(stage)} must return Candidates, as c.where(...) and "
            f"c.with_score(...) do, but for {candidates} it returned {type(result).__name__}"
        )
    if result._entries.frontier.totals is not candidates._entries.frontier.totals:
        raise ValueError(
            f"the stage {name_of(stage)} was given {candidates} but returned those of another "
            "depth or fit; derive the result from the argument"
        )
    return result


def entries_of(candidates: Candidates) -> Entries:
    """Open a stage's result, for the code that grows the tree. No stage needs this."""
    return candidates._entries


def too_late(limit: object, feature: str) -> ValueError:
    return ValueError(
        f"{limit} comes after the search on {feature!r} that it should limit; "
        "move it earlier in the pipeline"
    )
