"""The textbook's table for one node: each column's branches, their impurities, and its scores."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ftree import criteria, split
from ftree.conventions import TIE, Floats, name_of
from ftree.criteria import Criterion, Impurity
from ftree.criteria.contract import for_task
from ftree.criteria.traits import Traits
from ftree.display import tables
from ftree.display.conditions import phrases
from ftree.display.wording import figure, label, printable
from ftree.lab.trace import ONE_VALUE, Contender, NamedStage
from ftree.recipes.aims import criteria_in
from ftree.search.entries import Entries
from ftree.search.frontier import Frontier
from ftree.split import Candidates, Stage

_MOST_BRANCHES = 30  # that are listed for one column
_MOST_LEVELS = 6  # that are listed for one branch

Figures: TypeAlias = dict[int, float]
"""A number for some of the contenders, by their positions."""


class Working(NamedTuple):
    """A node's table with its remarks, and the `formulas` behind it, which many nodes share."""

    table: str
    formulas: tuple[str, ...]


class _Part(NamedTuple):
    """Some of a node's rows. `sums` holds their classes' counts, or the powers of their target."""

    name: str
    weight: float
    sums: Floats


class _Division(NamedTuple):
    """A split's `branches`, the rows that are `known` to be in one, and any that are `missing`."""

    branches: list[_Part]
    known: _Part
    missing: _Part | None


class _Measures:
    """What the table says of any of a node's rows: how many, what they hold, and how impure."""

    def __init__(self, frontier: Frontier, node: int, criterion: Criterion | None) -> None:
        growth, totals = frontier.growth, frontier.totals
        table = growth.table
        weight = float(totals.weight[node])
        self._present = np.flatnonzero(totals.counts[node])
        self._mean: float | None = None
        self._of_shares: Impurity | None = None
        self.headings = ["rows"]
        self.impurity_name: str | None = None
        self.gain_name = "gain"
        if growth.statistics is not None or table.y.shape[1] > 1:
            sums = np.empty(0)
        elif table.classes:
            factors = frontier.statistics("target").factors
            sums = totals.counts[node] * (1 if factors is None else factors)
            self.headings += [label(table.classes[0][i]) for i in self._present]
            self._of_shares = Traits.of(criterion).impurity
            if self._of_shares is criteria.gini:
                self.impurity_name, self.gain_name = "Gini", "Gini gain"
            elif self._of_shares:
                self.impurity_name = name_of(self._of_shares).replace("<lambda>", "impurity")
        else:
            sums = np.array([weight, 0, totals.squares[node, 0]])  # about the node's mean
            self._mean = float(totals.means[node, 0])
            self.headings.append("mean")
            if criterion is criteria.variance_gain:
                self.impurity_name, self.gain_name = "variance", "variance reduction"
        self.whole = _Part("", weight, sums)

    def divide(self, entry: Entries) -> _Division:
        """Add up the rows in each branch of a proposed split."""
        c = Candidates(entry)
        whole = self.whole
        weights = c.branch_weights
        sums = c.branch_sums[0] if whole.sums.size else np.empty((len(weights), 0))
        branches = list(map(_Part, _branch_names(entry), weights.tolist(), sums))
        known = _Part("(known)", float(weights.sum()), sums.sum(0))
        if math.isclose(known.weight, whole.weight, rel_tol=TIE):
            return _Division(branches, known, None)
        left_over = np.where(np.isclose(whole.sums, known.sums, TIE, 0), 0, whole.sums - known.sums)
        return _Division(
            branches, known, _Part("(missing)", whole.weight - known.weight, left_over)
        )

    def contents(self, part: _Part) -> list[str]:
        """Return the cells under the `headings`."""
        cells = [figure(part.weight)]
        if self._mean is not None:
            return [*cells, figure(self._mean + part.sums[1] / part.weight, 5)]
        return cells + (list(map(figure, part.sums[self._present])) if part.sums.size else [])

    def impurity(self, part: _Part) -> float:
        if self._of_shares:
            return float(np.asarray(self._of_shares(part.sums[None] / part.sums.sum())).item())
        _, mean, mean_square = part.sums / part.weight
        return max(float(mean_square - mean**2), 0)

    def gain(self, division: _Division) -> float:
        """Return the fall in impurity among the known rows, times their share of all."""
        branches, known, _ = division
        sizes = [part.sums.sum() if self._of_shares else part.weight for part in branches]
        after = np.average(list(map(self.impurity, branches)), weights=sizes)
        return float(self.impurity(known) - after) * known.weight / self.whole.weight


class _Sheet:
    """The figures of each split, filled in stage by stage. The `running` ones are its score."""

    def __init__(self, columns: Sequence[Contender], measures: _Measures) -> None:
        self.columns = columns
        self.measures = measures
        self.splits = {i: Candidates(c.entry) for i, c in enumerate(columns) if c.entry}
        self.divisions = {i: measures.divide(c.entry) for i, c in enumerate(columns) if c.entry}
        self.figures: list[tuple[str, Figures]] = []
        self.remarks: list[str] = []
        self.formulas: list[str] = []
        self.running: Figures = {}
        self.running_name = "score"
        self._size = 0.0  # of the figures that matter, which decides their decimals

    def fill(self, steps: Sequence[NamedStage], criterion: Criterion | None) -> None:
        scores = [
            {i: score for i in self.splits if (score := self.columns[i].scores[at]) is not None}
            for at in range(len(steps))
        ]
        first = {i: score for some in reversed(scores) for i, score in some.items()}
        self._start(first, criterion)
        for (name, stage), after in zip(steps, scores, strict=True):
            if isinstance(stage, split.threshold_penalty):
                self._charge_thresholds()
            elif isinstance(stage, split.per_split_information):
                self._per_split_information()
            elif isinstance(stage, split.above_average):
                self._state_average(stage, after)
            elif not self._is_running(after):
                self._advance(printable(name).removesuffix("()"), after)
        least = {c.min_weight[0] for c in self.splits.values() if c.kind[0] == "threshold"} - {0}
        if least:
            needed = " to ".join(dict.fromkeys(map(figure, (min(least), max(least)))))
            noun = "row" if needed == "1" else "rows"
            self.remarks.append(f"A threshold must leave at least {needed} {noun} on each side.")
        if any(column.dropped_by is None for column in self.columns) and self.running:
            (winner,) = (i for i, column in enumerate(self.columns) if column.dropped_by is None)
            if self.columns[winner].score is not None and isinstance(steps[-1].stage, split.best):
                self.formulas.append(
                    f"Of the splits that are left, the highest {self.running_name} wins, "
                    "and the earlier column on a tie."
                )

    def number(self, value: float) -> str:
        """Give three decimals as textbooks do, or as many as the best score needs for 3 digits."""
        if not 1e-6 < self._size < 1e12:
            return figure(value)
        decimals = 0 if self._size >= 1000 else max(3, 2 - math.floor(math.log10(self._size)))
        return f"{value:z,.{decimals}f}"

    def _start(self, first: Figures, criterion: Criterion | None) -> None:
        """Show the gain if there is an impurity, and the criterion's score if that is another."""
        measures = self.measures
        self._size = max((abs(s) for s in first.values() if math.isfinite(s)), default=0)
        if (impurity := measures.impurity_name) and self.splits:
            self._advance(
                measures.gain_name, {i: measures.gain(d) for i, d in self.divisions.items()}
            )
            self.formulas.append(
                f"{measures.gain_name} = {impurity} of all rows - sum of (branch's share of the "
                f"rows * its {impurity})"
            )
            if any(division.missing for division in self.divisions.values()):
                self.formulas.append(
                    f"With missing values, {measures.gain_name} = known rows' share * "
                    f"{measures.gain_name} among the known rows"
                )
        if impurity and self._size < TIE * measures.impurity(measures.whole) + 1e-300:
            self._size = measures.impurity(measures.whole)
        if criterion is criteria.gain_ratio and impurity:
            self._show_ratio({i: _bits(d.branches) for i, d in self.divisions.items()})
        if not self._is_running(first):
            self._advance("score", first)

    def _charge_thresholds(self) -> None:
        liable = {i: c for i, c in self.splits.items() if c.kind[0] == "threshold"}
        cuts = {i: int(c.cuts[0]) for i, c in liable.items() if i in self.running}
        if not cuts:
            return
        penalty = {i: math.log2(max(n, 1)) / self.measures.whole.weight for i, n in cuts.items()}
        net = {i: score - penalty.get(i, 0) for i, score in self.running.items()}
        name = self.running_name
        self.figures += [("cuts", dict(cuts)), ("penalty", penalty)]
        self.formulas.append(
            f"net {name} = {name} - penalty, where penalty = log2(cuts) / rows, and cuts counts "
            "the thresholds allowed"
        )
        self._advance(f"net {name}", net)
        self.running = {i: score for i, score in net.items() if score > 0 or i not in cuts}

    def _per_split_information(self) -> None:
        if self.running:
            parts = {
                i: [*d.branches, *filter(None, [d.missing])] for i, d in self.divisions.items()
            }
            self._show_ratio({i: _bits(some) for i, some in parts.items()})
            if any(division.missing for division in self.divisions.values()):
                self.formulas.append("In split information, the missing rows are one more branch.")

    def _show_ratio(self, information: Figures) -> None:
        ratio = "gain ratio" if self.running_name.endswith("gain") else "ratio"
        self.figures.append(("split information", information))
        self.formulas.append("split information = entropy of the branches' shares of the rows")
        self.formulas.append(f"{ratio} = {self.running_name} / split information")
        self._advance(ratio, {i: score / information[i] for i, score in self.running.items()})

    def _state_average(self, stage: split.above_average, scores: Figures) -> None:
        counted = [score for i, score in scores.items() if stage.counted(self.splits[i])[0]]
        if counted:
            average = self.number(sum(counted) / len(counted))
            slack = f", less {stage.slack:g}" if stage.slack else ""
            over = "1 split" if len(counted) == 1 else f"{len(counted)} splits"
            self.remarks.append(
                f"A split needs at least the average {self.running_name}{slack}. "
                f"Over {over}, that average is {average}."
            )
        if others := [i for i in scores if not stage.counted(self.splits[i])[0]]:
            assert stage.many_valued is not None
            names = ", ".join(label(self.columns[i].feature) for i in others)
            self.remarks.append(
                f"The average leaves out columns with many levels, at least "
                f"{100 * stage.many_valued:g}% as many as the table has rows: {names}."
                f"{'' if counted else ' So no split passes.'}"
            )

    def _advance(self, name: str, scores: Figures) -> None:
        self.figures.append((name, scores))
        self.running_name, self.running = name, scores

    def _is_running(self, scores: Figures) -> bool:
        """Tell whether some scores are those that the table already shows."""
        noise = 1e-6 * self._size
        shown = self.figures[-1][1] if self.figures else {}
        return all(
            i in shown and math.isclose(score, shown[i], abs_tol=noise)
            for i, score in scores.items()
        )


def work_out(
    frontier: Frontier, node: int, steps: Sequence[NamedStage], columns: Sequence[Contender]
) -> Working:
    """Return the working for a node, whose `columns` went through the `steps`."""
    table = frontier.growth.table
    used = [for_task(c, table.task) for step in steps for c in criteria_in(step.stage)]
    criterion = used[0] if used and all(other is used[0] for other in used) else None
    measures = _Measures(frontier, node, criterion)
    sheet = _Sheet(columns, measures)
    sheet.fill(steps, criterion)
    if table.schema.costs is not None and measures.whole.sums.size:
        sheet.formulas.append("Each class's count is scaled by what it costs to miss that class.")
    rows = list(_rows(sheet, dict(steps)))
    text = tables.plain(rows, numbers=range(2, len(rows[0]) - 1))
    return Working("\n".join([text, *sheet.remarks]), tuple(map(printable, sheet.formulas)))


def _rows(sheet: _Sheet, stages: dict[str, Stage]) -> Iterator[list[str]]:
    measures = sheet.measures
    impurity = [printable(measures.impurity_name)] if measures.impurity_name else []
    of_parts = [*measures.headings, *impurity]
    of_splits = [heading for heading, _ in sheet.figures]
    blank = [""] * (len(of_splits) + 1)

    def cells(part: _Part, counts_only: bool = False) -> list[str]:
        own = ["" if counts_only else sheet.number(measures.impurity(part)) for _ in impurity]
        return [part.name, *measures.contents(part), *own]

    yield ["feature", "branch", *of_parts, *of_splits, "outcome"]
    yield ["(all rows)", *cells(measures.whole), *blank]
    for i, column in enumerate(sheet.columns):
        name, outcome = label(column.feature), _outcome(column, stages)
        if i not in sheet.divisions:
            yield [name, "", *[""] * (len(of_parts) + len(of_splits)), outcome]
            continue
        branches, known, missing = sheet.divisions[i]
        lines = list(map(cells, branches[:_MOST_BRANCHES]))
        if (unlisted := len(branches) - _MOST_BRANCHES) > 0:
            lines.append([f"… {unlisted:,} more", *[""] * len(of_parts)])
        if missing:
            lines += [cells(known), cells(missing, counts_only=True)]
        values = (figures.get(i, "") for _, figures in sheet.figures)
        scores = [sheet.number(v) if isinstance(v, float) else str(v) for v in values]
        yield [name, *lines[0], *scores, outcome]
        yield from (["", *line, *blank] for line in lines[1:])


def _outcome(column: Contender, stages: dict[str, Stage]) -> str:
    """Say what became of a column, unless it merely scored less than the winner."""
    if column.dropped_by is None:
        return "best"
    if column.split == ONE_VALUE:
        return "one value only"
    match stages.get(column.dropped_by):
        case split.best():
            return "tied" if column.tied else ""
        case split.above_average():
            return "below average"
        case split.threshold_penalty():
            return "net gain not above 0"
        case split.min_score(limit=limit):
            return f"not above {limit:g}"
        case split.min_leaf(weight=weight):
            return f"no two branches of {figure(weight)} rows"
    return f"dropped by {printable(column.dropped_by)}" + (", tied" if column.tied else "")


def _branch_names(entry: Entries) -> list[str]:
    proposals = entry.proposals
    (question,) = proposals.questions()
    assert question is not None
    takes_missing = int(entry.missing_branch[0]) if Candidates(entry).places_missing[0] else None
    asked = phrases(question, proposals.feature(0), int(entry.branches[0]), takes_missing)
    return [phrase.marked("or missing", _MOST_LEVELS) for phrase in asked]


def _bits(parts: Sequence[_Part]) -> float:
    """Return the entropy of some parts' sizes."""
    sizes = np.array([part.weight for part in parts])
    return float(criteria.entropy(sizes / sizes.sum()))
