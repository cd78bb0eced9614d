"""C4.5's pruning, by a pessimistic estimate of the errors (Quinlan, 1993)."""

from statistics import NormalDist

import attrs
import numpy as np

from ftree.conventions import PrintsAsCode, Range, read_only
from ftree.kernels import raising
from ftree.kernels.pessimism import SLACK, Pessimism, estimate_errors
from ftree.objectives.recorded import counts_mistakes
from ftree.objectives.summaries import closed_form
from ftree.objectives.totals import Totals
from ftree.prediction import predictor_of
from ftree.prediction.resummary import resummarise, with_findings
from ftree.prune.contract import Training, cheapest_cuts, required
from ftree.prune.simple import collapse
from ftree.tree import Answer, Tree, flatten
from ftree.tree.flat import breadth_first, cut_back, rearranged


@attrs.frozen(repr=False)
class error_based(PrintsAsCode):
    """C4.5's pruning (Quinlan, 1993), for trees that are judged by wrong labels.

    After `collapse`, it replaces a subtree by a leaf if a pessimistic estimate of the leaf's errors
    is no worse than the subtree's.

    Args:
        confidence: Above 0 and at most 0.5. A lower value prunes more.
        subtree_raising: Also try replacing a subtree by its largest branch. This needs the training
            rows.
    """

    confidence: float = attrs.field(default=0.25, validator=Range(0, 0.5, open_low=True))
    subtree_raising: bool = True

    @property
    def needs_rows(self) -> bool:
        return self.subtree_raising

    def __call__(self, tree: Tree, training: Training | None = None) -> Tree:
        tree = collapse()(tree)
        if not counts_mistakes(tree):
            raise ValueError(
                f"{self} needs classes that are judged by wrong labels, got a regression or "
                "another objective; use prune.cross_validated(), which goes by any loss"
            )
        rule = _pessimism(self.confidence, tree.answer)
        if self.subtree_raising:
            training = required(self, tree, training, ", or set subtree_raising=False")
            return _with_raising(tree, training, rule)
        flat = flatten(tree)
        as_leaf = np.empty(len(flat))
        estimate_errors(flat.counts, rule, as_leaf)
        return cut_back(tree, cheapest_cuts(tree, as_leaf, np.full(len(flat), SLACK)))


def _pessimism(confidence: float, answer: Answer) -> Pessimism:
    prices = answer.classes[0].prices
    if prices is None:
        prices = np.empty((0, 0))
    elif prices.any():
        # In units of an average mistake, so that the slack means the same at any scale.
        prices = prices / (prices.sum() / (prices.size - len(prices)))
    z = -NormalDist().inv_cdf(confidence)
    offsets = np.array([*answer.starts, answer.width])
    return Pessimism(float(confidence), z, read_only(offsets), read_only(prices))


def _with_raising(tree: Tree, training: Training, rule: Pessimism) -> Tree:
    table = training.table
    flat = flatten(tree)
    layout = predictor_of(tree).layout
    nodes = raising.prune(layout, len(flat), table.x, table.y, training.root(), rule)
    kept = breadth_first(flat.eldest[nodes.source], nodes.width)
    tree = rearranged(tree, nodes.source[kept], nodes.width[kept])
    if not (objective := closed_form(training.objective)):
        return resummarise(tree, table, training.objective)
    totals = Totals.of_counts(nodes.counts[kept], len(table.classes[0]))
    neighbours = np.column_stack([nodes.low[kept], nodes.high[kept]])
    found = objective.summarise(totals, tree.answer)
    return with_findings(tree, table, training.record, found, neighbours)
