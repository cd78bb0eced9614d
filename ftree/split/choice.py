"""Stages that score, filter and choose among proposed splits."""

import attrs
import numpy as np
from attrs.validators import optional

from ftree import criteria
from ftree.conventions import (
    TIE,
    Floats,
    Mask,
    PrintsAsCode,
    Range,
    check_function,
    clearly_above,
    tied_with,
)
from ftree.split.candidates import Candidates


def scored(stage: object, c: Candidates) -> Candidates:
    """Return the entries that have a split, for a stage that needs every split to have a score."""
    if not np.count_nonzero(np.isnan(c.score)):
        return c
    c = c.where(c.proposed)
    if (lacking := np.isnan(c.score)).any():
        raise ValueError(
            f"{stage} needs scores, but the split on {c.feature[lacking][0]!r} has none; "
            "put split.score(criterion) before it"
        )
    return c


@attrs.frozen(repr=False)
class score(PrintsAsCode):
    """Score each proposed split with a criterion. Entries with no split drop out.

    Args:
        criterion: What scores the splits.
    """

    criterion: criteria.Criterion = attrs.field(validator=check_function)

    def __call__(self, c: Candidates) -> Candidates:
        return c.with_score(c.evaluate(self.criterion))


@attrs.frozen(repr=False)
class threshold_penalty(PrintsAsCode):
    """Subtract log2(cuts) / weight from each threshold's score, as C4.5 does (Quinlan, 1996).

    This offsets the luck of choosing among many cuts. A split with no score left drops out.
    """

    def __call__(self, c: Candidates) -> Candidates:
        c = scored(self, c)
        penalty = np.log2(np.maximum(c.cuts, 1)) / c.weight
        return _charge(c, penalty, c.kind == "threshold")


@attrs.frozen(repr=False)
class subset_penalty(PrintsAsCode):
    """Subtract log2(ways to group the column's levels) / weight from each subset split's score.

    This offsets the luck of choosing among many groupings. A split with no score left drops out.

    Args:
        scale: A factor on the penalty.
    """

    scale: float = attrs.field(default=1, validator=Range(0))

    def __call__(self, c: Candidates) -> Candidates:
        c = scored(self, c)
        free = np.maximum(c.levels - 1, 1)  # the levels after the first may each take either side
        bits = free + np.log2(1 - 0.5**free)  # log2(2**free - 1), which could overflow
        return _charge(c, self.scale * bits / c.weight, c.kind == "groups")


def _charge(c: Candidates, penalty: Floats, liable: Mask) -> Candidates:
    """Take a penalty off some scores, and drop those of them that it uses up."""
    score = c.score
    pays = ~liable | (score > penalty * (1 + TIE))
    return c.with_score(np.where(liable, score - penalty, score)).where(pays)


@attrs.frozen(repr=False)
class per_split_information(PrintsAsCode):
    """Divide each score by the entropy of the branch sizes, which turns a gain into a gain ratio.

    Rows that are in no branch count as one more branch.
    """

    def __call__(self, c: Candidates) -> Candidates:
        c = scored(self, c)
        branches = c.branches
        shares = c.branch_weights / c.weight.repeat(branches)
        starts = branches.cumsum() - branches
        unplaced = np.maximum(1 - np.add.reduceat(shares, starts), 0)
        nats = -np.add.reduceat(criteria.xlogx(shares), starts) - criteria.xlogx(unplaced)
        return c.with_score(c.score / (nats / np.log(2)))


@attrs.frozen(repr=False)
class above_average(PrintsAsCode):
    """Keep the splits that score at least the average at their node, as C4.5 does.

    Args:
        slack: How far below the average a score may be.
        many_valued: Leave a nominal column out of the average if its number of levels is at least
            this share of the table's weight, unless that is true of every column. Its split can
            still be kept, provided that the node has an average.
    """

    slack: float = attrs.field(default=0, validator=Range(0))
    many_valued: float | None = attrs.field(default=None, validator=optional(Range(0)))

    def __call__(self, c: Candidates) -> Candidates:
        c = scored(self, c)
        node = c.node
        score = c.score
        counted = self.counted(c)
        count = np.bincount(node, counted)[node]
        average = np.bincount(node, np.where(counted, score, 0))[node] / np.maximum(count, 1)
        # Infinite scores of both signs have no average.
        enough = (score >= tied_with(average) - self.slack) | (score == np.inf)
        return c.where((count > 0) & enough)

    def counted(self, c: Candidates) -> Mask:
        """Mark the entries that count towards the average.

        Args:
            c: The candidates.
        """
        nominal = c.nominal
        if self.many_valued is None or not np.count_nonzero(nominal):
            return np.ones(nominal.size, bool)
        most = self.many_valued * c.root_weight * (1 - TIE)
        counted = ~nominal | (c.levels < most)
        features = c.schema.features
        if not counted.all() and all(feature.kind == "nominal" for feature in features):
            counted |= min(len(feature.levels) for feature in features) >= most
        return counted


@attrs.frozen(repr=False)
class min_score(PrintsAsCode):
    """Keep the splits that score well enough.

    Args:
        limit: The score that a split must exceed.
    """

    limit: float = attrs.field(validator=Range())

    def __call__(self, c: Candidates) -> Candidates:
        c = scored(self, c)
        return c.where(c.score > clearly_above(self.limit))


@attrs.frozen(repr=False)
class best(PrintsAsCode):
    """Keep each node's highest-scoring split, that of the first column on a tie."""

    def __call__(self, c: Candidates) -> Candidates:
        c = scored(self, c)
        return c.where(c.is_best(c.score))
