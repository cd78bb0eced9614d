"""Stages that search each column for a split, and propose it."""

import attrs

from ftree.conventions import PrintsAsCode, check_function
from ftree.criteria import Criterion
from ftree.split.candidates import Candidates


@attrs.frozen(repr=False)
class thresholds(PrintsAsCode):
    """Propose the best threshold of each number, date or ordered column; the lowest on a tie.

    Args:
        criterion: What scores the thresholds.
        node_best: Promise that only each node's best split matters, so that a column which cannot
            win may get no proposal. Leave it off if a later stage rescores or filters.
    """

    criterion: Criterion = attrs.field(validator=check_function)
    node_best: bool = attrs.field(default=False, kw_only=True)

    def __call__(self, c: Candidates) -> Candidates:
        return c.with_best_threshold(self.criterion, node_best=self.node_best)


@attrs.frozen(repr=False)
class multiway(PrintsAsCode):
    """Propose a branch for each level of a nominal column. Follow it with `score`.

    At least two branches must hold `min_weight`. Under "best_side" the missing rows join the level
    whose targets are most like theirs, or get their own branch if there is only one level.
    """

    def __call__(self, c: Candidates) -> Candidates:
        return c.with_multiway()


@attrs.frozen(repr=False)
class subsets(PrintsAsCode):
    """Propose each nominal column's best division of its levels into two groups.

    With a concave criterion, and two classes or one numeric target, it sorts the levels and cuts
    them once. That is exact for any number of levels, but as in rpart it may miss the best division
    that `min_leaf` allows. In other cases it tries every division of up to 15 levels, and a few
    orderings of more.

    Args:
        criterion: What scores the divisions.
        exhaustive: Try every division of up to 15 levels, even where sorting would do.
    """

    criterion: Criterion = attrs.field(validator=check_function)
    exhaustive: bool = attrs.field(default=False, kw_only=True)

    def __call__(self, c: Candidates) -> Candidates:
        return c.with_best_groups(self.criterion, exhaustive=self.exhaustive)


@attrs.frozen(repr=False)
class one_against_rest(PrintsAsCode):
    """Propose each nominal column's best split of one level from all the others.

    Under "best_side" the missing rows may join either side, or be split off on their own.

    Args:
        criterion: What scores the splits.
    """

    criterion: Criterion = attrs.field(validator=check_function)

    def __call__(self, c: Candidates) -> Candidates:
        return c.with_best_level(self.criterion)
