"""What scores are worked out from. The tallies of parts of a table add up to that of the whole."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import attrs
import numpy as np

from ftree.conventions import Floats, Ints
from ftree.data import Members
from ftree.inspection import measures
from ftree.inspection.scores import ClassificationScores, Outcome, RegressionScores, Scores
from ftree.objectives.totals import Moments
from ftree.tree import Classes, Label
from ftree.tree.schema import Costs


class ClassTally(NamedTuple):
    """Groups of rows: the `counts` of their true classes, and the choice and shares they got.

    The `classes` are the model's, which have shares, and then any that it never saw.
    """

    classes: tuple[Label, ...]
    counts: Floats
    choices: Ints
    shares: Floats

    def pooled_with(self, other: "ClassTally") -> "ClassTally":
        known = self.shares.shape[1]
        classes = (*self.classes[:known], *sorted({*self.classes[known:], *other.classes[known:]}))
        answers = np.vstack([np.column_stack([t.choices, t.shares]) for t in (self, other)])
        distinct, group = np.unique(answers, axis=0, return_inverse=True)
        group = group.ravel()  # NumPy 2.0.0 gives a column
        counts = np.zeros((len(distinct), len(classes)))
        column = {label: position for position, label in enumerate(classes)}
        for tally, own in zip((self, other), np.split(group, [len(self.counts)]), strict=True):
            columns = np.array([column[label] for label in tally.classes])
            np.add.at(counts, (own[:, None], columns), tally.counts)
        return ClassTally(classes, counts, distinct[:, 0].astype(np.int64), distinct[:, 1:])

    def in_units_of(self, unit: float) -> "ClassTally":
        return self._replace(counts=self.counts / unit)

    def scores(self, basic: Scores, costs: Costs | None) -> ClassificationScores:
        known = self.shares.shape[1]
        unseen = len(self.classes) - known  # the model gives them no chance
        totals = self.counts.sum(0, keepdims=True)
        cheapest = Classes(self.classes[:known], costs).choose(totals[:, :known])
        choice = totals.argmax(1) if costs is None else cheapest
        constant = ClassTally(self.classes, totals, choice, totals / totals.sum())
        own = self._replace(shares=np.pad(self.shares, [(0, 0), (0, unseen)]))
        baseline = constant._scores(basic.constant or attrs.evolve(basic, loss=None, measures=()))
        return attrs.evolve(own._scores(basic), constant=baseline, has_costs=costs is not None)

    def _scores(self, basic: Scores) -> ClassificationScores:
        classes, counts, choices, shares = self
        group, true = counts.nonzero()
        size = len(classes)
        pairs, pair = np.unique(true * size + choices[group], return_inverse=True)
        found = zip(pairs.tolist(), np.bincount(pair, counts[group, true]).tolist(), strict=True)
        return ClassificationScores(
            **attrs.asdict(basic, recurse=False),
            accuracy=float(np.average(true == choices[group], weights=counts[group, true])),
            classes=classes,
            outcomes=tuple(Outcome(classes[i // size], classes[i % size], n) for i, n in found),
            auc=measures.auc(shares, counts),
            log_loss=measures.log_loss(shares, counts),
            brier=measures.brier(shares, counts),
        )


class NumberTally(NamedTuple):
    """The moments of the `truth`, and the weighted sums of the errors."""

    truth: Moments
    squared: float
    absolute: float

    @classmethod
    def of(cls, truth: Floats, answer: Floats, weight: Floats) -> "NumberTally":
        moments = Moments.of(Members.everyone(weight), truth[:, None])
        errors = truth - answer
        return cls(moments, float((weight * errors**2).sum()), float((weight * abs(errors)).sum()))

    def pooled_with(self, other: "NumberTally") -> "NumberTally":
        truth = self.truth.pooled_with(other.truth)
        return NumberTally(truth, self.squared + other.squared, self.absolute + other.absolute)

    def in_units_of(self, unit: float) -> "NumberTally":
        truth = self.truth
        truth = truth._replace(weight=truth.weight / unit, squares=truth.squares / unit)
        return NumberTally(truth, self.squared / unit, self.absolute / unit)

    def scores(self, basic: Scores, costs: Costs | None) -> RegressionScores:
        weight, spread = self.truth.weight.item(), self.truth.squares.item()
        return RegressionScores(
            **attrs.asdict(basic, recurse=False),
            rmse=math.sqrt(self.squared / weight),
            mae=self.absolute / weight,
            r2=1 - self.squared / spread if spread else float(not self.squared),
        )


class TableTally(NamedTuple):
    """Some rows' weight, their mean `losses` if the loss is known, and a part for each target."""

    weight: float
    losses: Floats | None
    parts: list[ClassTally | NumberTally]

    def in_units_of(self, unit: float) -> "TableTally":
        """Return the tally that these rows would have, were their weights divided by `unit`."""
        parts = [part.in_units_of(unit) for part in self.parts]
        return TableTally(self.weight / unit, self.losses, parts)


def pooled(tallies: Sequence[TableTally]) -> TableTally:
    weights = [tally.weight for tally in tallies]
    losses = [tally.losses for tally in tallies if tally.losses is not None]
    by_target = zip(*(tally.parts for tally in tallies), strict=True)
    return TableTally(
        weight=sum(weights),
        losses=np.average(losses, 0, weights) if losses else None,
        parts=[reduce(type(own[0]).pooled_with, own) for own in by_target],
    )
