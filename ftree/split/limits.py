"""Stages that close nodes, or constrain the search to come."""

import attrs
import numpy as np

from ftree import criteria
from ftree.conventions import TIE, PrintsAsCode, Range, check_function
from ftree.criteria import Impurity
from ftree.split.candidates import Candidates


@attrs.frozen(repr=False)
class max_depth(PrintsAsCode):
    """Limit the depth of the tree.

    Args:
        depth: The depth at which nodes become leaves. The root has depth 0.
    """

    depth: int = attrs.field(validator=Range(0, whole=True))

    def __call__(self, c: Candidates) -> Candidates:
        return c.where(c.depth < self.depth)


@attrs.frozen(repr=False)
class min_split(PrintsAsCode):
    """Leave small nodes unsplit.

    Args:
        weight: The least weight that a node needs to be split. Without weights, a row weighs 1.
    """

    weight: float = attrs.field(validator=Range(0))

    def __call__(self, c: Candidates) -> Candidates:
        return c.where(c.weight >= self.weight * (1 - TIE))


@attrs.frozen(repr=False)
class min_impurity(PrintsAsCode):
    """Leave nearly pure nodes unsplit.

    Args:
        limit: The impurity that a node must exceed to be split. For a regression it is a variance.
        impurity: What measures the impurity of classes.
    """

    limit: float = attrs.field(validator=Range(0))
    impurity: Impurity = attrs.field(default=criteria.gini, validator=check_function)

    def __call__(self, c: Candidates) -> Candidates:
        return c.where(c.impurity(self.impurity) > self.limit * (1 + TIE))


@attrs.frozen(repr=False)
class min_leaf(PrintsAsCode):
    """Rule out splits with small branches. It must come before the search.

    Args:
        weight: The least weight in both branches of a split, or in two of a multiway split.
    """

    weight: float = attrs.field(validator=Range(0))

    def __call__(self, c: Candidates) -> Candidates:
        return c.with_min_weight(self.weight).where(c.weight >= 2 * self.weight * (1 - TIE))


@attrs.frozen(repr=False)
class min_rows(PrintsAsCode):
    """The limits of `min_leaf` and `min_split` in rows' worth of evidence, whatever rows weigh."""

    leaf: float = attrs.field(validator=Range(0))
    split: float = attrs.field(default=0, validator=Range(0))

    def __call__(self, c: Candidates) -> Candidates:
        row = c.row_weight
        enough = c.weight >= max(self.split, 2 * self.leaf) * row * (1 - TIE)
        return c.with_min_weight(self.leaf * row).where(enough)


@attrs.frozen(repr=False)
class rows_for_estimate(min_rows):
    """The limit that an objective brings. A forest that pools has no need of it."""


@attrs.frozen(repr=False)
class min_cut_share(PrintsAsCode):
    """Rule out lopsided thresholds, as C4.5 does. It must come before the search.

    Args:
        share: Each side needs this share of the node's known weight, divided by the number of
            classes. The known weight is that of the rows with a value in the column.
        cap: A weight that is always enough for a side, however large the node.
    """

    share: float = attrs.field(validator=Range(0, 1))
    cap: float = attrs.field(validator=Range(0))

    def __call__(self, c: Candidates) -> Candidates:
        classes = max(map(len, c.classes), default=1)
        least = np.minimum(self.share * c.known / classes, self.cap)
        return c.with_min_weight(np.where(c.nominal, 0, least))
