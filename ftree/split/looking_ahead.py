"""Judging a split by the splits that it makes possible."""

import attrs
import numpy as np
from attrs.validators import optional

from ftree.arrays import sums_by
from ftree.conventions import Floats, PrintsAsCode, Range, Task, check_function
from ftree.criteria import Criterion
from ftree.criteria.contract import for_task
from ftree.criteria.traits import Traits
from ftree.split.candidates import Candidates, Stage
from ftree.split.choice import best, score
from ftree.split.pipelines import pipeline
from ftree.split.proposing import subsets, thresholds


@attrs.frozen(repr=False)
class lookahead(PrintsAsCode):
    """Rescore each node's best splits by adding what the splits below them would gain.

    Each depth of the tree costs up to `width` more searches at `depth=1`, and `width + width**2` at
    `depth=2`.

    Args:
        criterion: What scores the splits, now and below.
        depth: How many further depths to look at, up to 3.
        width: How many proposals to try at each node, by their score so far. The others drop out.
        discount: What a gain is worth one depth later. It is below 1, so that a gain now wins a
            tie.
        search: The stage that proposes the further splits; by default `thresholds` and `subsets`.
        until_depth: Nodes at this depth or deeper are not rescored.
        additive: Whether the scores of successive splits add up. By default the criterion says.
    """

    criterion: Criterion = attrs.field(validator=check_function)
    depth: int = attrs.field(default=1, validator=Range(1, 3, whole=True))
    width: int = attrs.field(default=10, validator=Range(1, whole=True))
    discount: float = attrs.field(
        default=0.9, kw_only=True, validator=Range(0, 1, open_low=True, open_high=True)
    )
    search: Stage | None = attrs.field(
        default=None, kw_only=True, validator=optional(check_function)
    )
    until_depth: int | None = attrs.field(
        default=None, kw_only=True, validator=optional(Range(0, whole=True))
    )
    additive: bool | None = attrs.field(default=None, kw_only=True)

    def __call__(self, c: Candidates) -> Candidates:
        c = c.where(c.proposed)
        now = c.evaluate(self.criterion)
        promise = now if np.isnan(c.score).any() else c.score
        if self.until_depth is not None and (c.depth >= self.until_depth).all():
            return c.with_score(promise)
        # `children` takes one split a node, so try every node's best, then its second best, ...
        tried = np.zeros(len(c), bool)
        later = np.zeros(len(c))
        for _ in range(self.width):
            if tried.all():
                break
            turn = ~tried
            turn[~tried] = c.where(~tried).is_best(promise[~tried])
            later[turn] = self._children_score(c.where(turn))
            tried |= turn
        now, later = now[tried], later[tried]
        if not self._adds_up(c):  # then a child's score is no further gain, but a rival to `now`
            later = np.maximum(later - np.where(np.isfinite(now), now, 0), 0)
        return c.where(tried).with_score(now + self.discount * later)

    def _children_score(self, chosen: Candidates) -> Floats:
        """Return for each split the weighted mean of its children's best scores, 0 for a leaf."""
        last = self.depth == 1
        search = self.search or pipeline(
            thresholds(self.criterion, node_best=last), subsets(self.criterion)
        )
        deeper = () if last else (attrs.evolve(self, depth=self.depth - 1, until_depth=None),)
        start = chosen.children().with_min_weight(chosen.min_weight.min())
        found = pipeline(search, score(self.criterion), *deeper, best())(start)
        parent = chosen.node.searchsorted(found.parent)
        gains = sums_by(parent, np.maximum(found.score, 0) * found.weight, len(chosen))
        return np.asarray(gains / chosen.weight)

    def _adds_up(self, c: Candidates) -> bool:
        if self.additive is not None:
            return self.additive
        task: Task = "classification" if c.classes else "regression"
        return Traits.of(for_task(self.criterion, task)).additive
