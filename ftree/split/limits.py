"""Stages that close nodes, or constrain the search to come."""

from itertools import pairwise

import attrs
import numpy as np

from ftree import criteria
from ftree.conventions import TIE, PrintsAsCode, Range, check_function
from ftree.criteria import Impurity
from ftree.split.candidates import Candidates


@attrs.frozen(repr=False)
class max_depth(PrintsAsCode):
    """Split no node at this depth or below it. The root has depth 0."""

    depth: int = attrs.field(validator=Range(0, whole=True))

    def __call__(self, c: Candidates) -> Candidates:
        return c if c.frontier.depth < self.depth else c.where(False)


@attrs.frozen(repr=False)
class min_split(PrintsAsCode):
    """Split no node lighter than this."""

    weight: float = attrs.field(validator=Range(0))

    def __call__(self, c: Candidates) -> Candidates:
        return c.where(c.weight >= self.weight * (1 - TIE))


@attrs.frozen(repr=False)
class min_impurity(PrintsAsCode):
    """Split only nodes whose impurity exceeds `limit`. For regression it is the variance."""

    limit: float = attrs.field(validator=Range(0))
    impurity: Impurity = attrs.field(default=criteria.gini, validator=check_function)

    def __call__(self, c: Candidates) -> Candidates:
        totals, offsets = c.frontier.totals, c.frontier.growth.table.class_offsets
        impurity = totals.squares.sum(1) / totals.weight
        for start, stop in pairwise(offsets):
            impurity += criteria.gain(self.impurity).of(totals.counts[:, start:stop], totals.weight)
        return c.where(impurity[c.node] > self.limit * (1 + TIE))


@attrs.frozen(repr=False)
class min_leaf(PrintsAsCode):
    """Require this weight in both branches of a split, or in two branches of a multiway one."""

    weight: float = attrs.field(validator=Range(0))

    def __call__(self, c: Candidates) -> Candidates:
        return c.with_min_weight(self.weight).where(c.weight >= 2 * self.weight * (1 - TIE))


@attrs.frozen(repr=False)
class min_cut_share(PrintsAsCode):
    """C4.5's rule against lopsided thresholds.

    Each side needs `share` of the known weight per class, but never need have more than `cap`.
    """

    share: float = attrs.field(validator=Range(0, 1))
    cap: float = attrs.field(validator=Range(0))

    def __call__(self, c: Candidates) -> Candidates:
        classes = max(map(len, c.frontier.growth.table.classes), default=1)
        return c.with_min_weight(np.minimum(self.share * c.known / classes, self.cap) * ~c.nominal)
