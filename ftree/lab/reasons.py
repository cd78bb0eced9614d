"""What `why` found out about a node."""

import math
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.arrays import midpoints
from ftree.conventions import Floats, Ints, check_choice, name_of
from ftree.criteria import Criterion, by_rows
from ftree.data import Table
from ftree.display import wording
from ftree.display.wording import label, printable
from ftree.lab.pictures import Picture, score_curves
from ftree.lab.trace import Contender, NamedStage
from ftree.lab.working import Working, work_out
from ftree.search.frontier import Frontier
from ftree.search.row_scoring import cut_scores
from ftree.search.scoring import Scorer
from ftree.tree import Feature, Node, Path
from ftree.tree.linear import Linear, Tested, columns_of, feature_of

Reason: TypeAlias = Literal[
    "split",
    "pure",
    "dropped",
    "no room",
    "no split",
    "empty",
    "under one row",
    "pruned",
    "rewritten",
]

_VERDICTS: dict[Reason, str] = {
    "split": "splits on {feature}",
    "pure": "is a leaf: it {was} pure",
    "dropped": "is a leaf: {stage} left it no split",
    "no room": "is a leaf: max_leaves left no room for its split",
    "no split": "is a leaf: no column {varied} among its rows",
    "empty": "is a leaf: its branch {was} empty",
    "under one row": "is a leaf: its fractions of rows {added} up to less than one row",
    "pruned": "is a leaf: pruning removed its split on {feature}",
    "rewritten": "has a split that the pruner set",
}


class Place(NamedTuple):
    """Where a node was while it was grown."""

    frontier: Frontier
    node: int


@attrs.frozen(repr=False)
class Account:
    """The `reason` for the `node` at `path`, and how its `columns` fared in the `stages`.

    The reason and the columns are those of the node as it was grown. Pruning may have moved it
    since, and sent it more rows. `account[name]` gives one of the columns.

    Args:
        reason: Why it is a split or a leaf, such as "split", "pure", "dropped" or "pruned".
        path: Where the node is in the fitted tree.
        conditions: The tests on the way to it, in words.
        node: The node in the fitted tree.
        grown_path: Where it was before pruning.
        grown: The node before pruning.
        stages: The names of the pipeline's stages, in order.
        columns: Each column's best split, its scores, and the stage that dropped it.
        stage: If the reason is "dropped", the stage that left the node no split.
        place: The node's training rows, which `curve` and `plot` read.
        steps: The stages themselves, with their names.
    """

    reason: Reason
    path: Path
    conditions: tuple[str, ...]
    node: Node
    grown_path: Path
    grown: Node
    stages: tuple[str, ...]
    columns: tuple[Contender, ...] = ()
    stage: str | None = None
    _steps: tuple[NamedStage, ...] = attrs.field(default=(), eq=False, kw_only=True)
    _place: Place | None = attrs.field(default=None, eq=False, kw_only=True)

    @property
    def ties(self) -> tuple[Tested, ...]:
        """The columns that lost to the winner with an equal score."""
        return tuple(column.feature for column in self.columns if column.tied)

    def __getitem__(self, feature: Tested) -> Contender:
        for column in self.columns:
            if column.feature == feature:
                return column
        raise KeyError(f"{feature!r} is none of {[column.feature for column in self.columns]}")

    def curve(self, criterion: Criterion, feature: Tested | None = None) -> tuple[Floats, Floats]:
        """Return every threshold of a column at this node, and each one's score.

        No limit on the branches' size applies.

        Args:
            criterion: What scores the thresholds. It need not be the recipe's.
            feature: A column's name or a `Linear`; by default the best one with thresholds.
        """
        (frontier, node), tested = self._place_and_tested(feature)
        scorer = Scorer(criterion, frontier, chooses=False)
        held = frontier.holding(scorer.source)
        slots = np.arange(held.starts[node], held.starts[node + 1])
        x = _values(frontier.growth.table, held.rows[slots], tested)
        order = x.argsort(kind="stable")
        known = np.count_nonzero(x == x)
        x, slots = x[order], slots[order]
        cuts = np.flatnonzero(x[1:known] > x[: max(known - 1, 0)]) + 1
        if not len(cuts):
            raise ValueError(
                f"{tested!r} has one value at this node, so no threshold; name another"
            )
        if frontier.growth.missing == "best_side" and known < len(slots):
            ahead = len(slots) - known
            left = _scores(scorer, np.roll(slots, ahead), cuts + ahead)
            scores = np.maximum(left, _scores(scorer, slots, cuts))
        else:
            weight = held.weight[slots]
            scores = _scores(scorer, slots[:known], cuts) * (weight[:known].sum() / weight.sum())
        return midpoints(x[cuts - 1], x[cuts]), scores

    def plot(self, *criteria: Criterion, feature: Tested | None = None) -> Picture:
        """Return SVG text with the `curve` of each criterion.

        Args:
            *criteria: One or more criteria to draw.
            feature: A column's name or a `Linear`; by default the best one with thresholds.
        """
        if not criteria or not all(map(callable, criteria)):
            example = "plot(criteria.gini_gain, feature='age')"
            raise TypeError(f"plot takes one or more criteria, as in {example}, got {criteria}")
        (frontier, _), tested = self._place_and_tested(feature)
        found = [self.curve(criterion, feature) for criterion in criteria]
        cuts, _ = found[0]  # the same for every criterion
        curves = [(name_of(c), scores) for c, (_, scores) in zip(criteria, found, strict=True)]
        place = f"the node {self.path}" if 0 < len(self.path) < 9 else f"depth {len(self.path)}"
        rows = wording.rows(self.grown.summary.weight)
        title = f"Score against threshold at {place if self.path else 'the root'}, on {rows}"
        return score_curves(title, feature_of(tested, frontier.growth.table.schema), cuts, curves)

    @property
    def verdict(self) -> str:
        """Which node it is and what became of it, in words."""
        weight, grown_weight = self.node.summary.weight, self.grown.summary.weight
        moved = self.grown_path != self.path or not math.isclose(weight, grown_weight)
        verdict = _VERDICTS[self.reason].format(
            feature="".join(label(question.feature) for question in self.grown.questions[:1]),
            stage=printable(self.stage or ""),
            was="was" if moved else "is",
            varied="varied" if moved else "varies",
            added="added" if moved else "add",
        )
        where = self.conditions if len(self.path) <= 4 else ("…", *self.conditions[-3:])
        subject = f"The node where {' and '.join(where)}" if self.path else "The root"
        lines = [f"{subject} ({wording.rows(weight)}) {verdict}."]
        if moved:
            was_raised = self.grown_path != self.path
            place = f" at {self.grown_path} of the unpruned tree," if was_raised else ""
            lines.append(f"That was decided{place} on {wording.rows(grown_weight)}.")
        return "\n".join(lines)

    def working(self) -> Working:
        """Return the textbook's `table` and its `formulas`, as text. A pure node has neither."""
        if self._place is None or not self.columns:
            return Working("", ())
        # A limit that closed the node has the same to say of every column.
        fates = {column.entry or column.dropped_by for column in self.columns}
        return work_out(*self._place, self._steps, () if fates == {self.stage} else self.columns)

    def __repr__(self) -> str:
        table, formulas = self.working()
        return "\n".join(filter(None, [self.verdict, table, *formulas]))

    def _place_and_tested(self, feature: Tested | None) -> tuple[Place, Tested]:
        if self._place is None:
            raise ValueError("an empty branch has no thresholds to score; ask about its parent")
        frontier, _ = self._place
        features: tuple[Feature, ...] = frontier.growth.table.schema.features
        ordered = [f.name for f in features if f.kind != "nominal"]
        if not ordered:
            raise ValueError("thresholds need a column of numbers or dates, but all are nominal")
        if feature is None:
            cut = [column for column in self.columns if column.threshold is not None]
            best = max(cut, key=_progress, default=None)
            feature = best.feature if best else ordered[0]
        for name in columns_of(feature) if isinstance(feature, Linear) else [feature]:
            check_choice("feature, a column of numbers or dates,", name, ordered)
        return self._place, feature


def _values(table: Table, rows: NDArray[Any], tested: Tested) -> Floats:
    columns = {name: table.x[rows, table.schema.positions[name]] for name in columns_of(tested)}
    with np.errstate(all="ignore"):  # infinities may cancel
        return np.asarray(tested.of(columns) if isinstance(tested, Linear) else columns[tested])


def _progress(column: Contender) -> tuple[Any, ...]:
    """Order columns by how far they got."""
    reached = [(i, score) for i, score in enumerate(column.scores) if score is not None]
    return column.dropped_by is None, reached[-1:]


def _scores(scorer: Scorer, slots: Ints, cuts: Ints) -> Floats:
    """Score sending left the first so many of some slots."""
    if isinstance(scorer.criterion, by_rows):
        return cut_scores(scorer.criterion, scorer.frontier, slots.astype(np.uint32))[cuts - 1]
    vectors = scorer.stats.of_cells(slots).vectors()
    stats = scorer.stats
    block = cuts.searchsorted(np.arange(len(slots)), "right")
    sums = np.zeros((len(cuts) + 1, stats.width))
    np.add.at(sums, block, vectors)
    # Each side is added up from its own end, so that an absent class is exactly 0.
    return scorer(np.stack([sums.cumsum(0)[:-1], sums[::-1].cumsum(0)[-2::-1]], axis=1))
