"""Pulling estimates towards their ancestors', which leaves the tests as they are."""

import attrs
import numpy as np

from ftree.conventions import Floats, PrintsAsCode, Range
from ftree.objectives.recorded import objective_of
from ftree.objectives.summaries import closed_form
from ftree.objectives.totals import Totals
from ftree.prune.contract import Training, required
from ftree.prune.validated import losses_as_leaves
from ftree.tree import FlatTree, SummaryArrays, Tree, Values, flatten
from ftree.tree.model import trusted_tree


@attrs.frozen(repr=False)
class shrink(PrintsAsCode):
    """Hierarchical shrinkage (Agarwal, Tan, Ronen, Singh and Yu, 2022).

    A split of n rows keeps n / (n + `strength`) of the change that it makes to the estimate. The
    counts stay as they are, and the values and risks follow the new estimates.

    >>> import ftree
    >>> tree = ftree.fit({"x": [1, 2, 3, 4]}, ["a", "a", "b", "b"], ftree.cart(prune=shrink(4)))
    >>> ftree.predict_proba(tree, {"x": [1]})
    array([[0.75, 0.25]])
    """

    strength: float = attrs.field(validator=Range(0, open_high=True))

    def __call__(self, tree: Tree, training: Training | None = None) -> Tree:
        flat = flatten(tree)
        if not self.strength:
            return tree
        values = Values.of(tree.answer, self._estimates(flat))
        form = closed_form(objective_of(tree))
        if form and tree.objective.has_risks:
            totals = Totals.of_summaries([node.summary for node in flat.nodes], tree.answer)
            return _with_values(tree, values, form.loss.of_totals(totals, values))
        if training is None or not training.record.has_risks:
            return _with_values(tree, values, None)
        table, objective = required(self, tree, training).table, training.objective
        shrunk, everyone = _with_values(tree, values, None), np.arange(len(table))
        return _with_values(
            tree, values, losses_as_leaves(shrunk, objective, table, everyone, 1).sums
        )

    def _estimates(self, flat: FlatTree) -> Floats:
        kept = (flat.weight / (flat.weight + self.strength))[:, None]
        shrunk = flat.estimates.copy()
        for nodes in flat.by_depth():
            parents = flat.parent[nodes]
            change = flat.estimates[nodes] - flat.estimates[parents]
            shrunk[nodes] = shrunk[parents] + kept[parents] * change
        return shrunk


def _with_values(tree: Tree, values: Values, risks: Floats | None) -> Tree:
    flat = flatten(tree)
    arrays = SummaryArrays(
        weight=flat.weight,
        choices=values.choices,
        counts=flat.counts,
        risk=np.zeros(len(flat)) if risks is None else risks,
        shift=(flat.shift + (values.estimates - flat.estimates)) * (flat.weight > 0)[:, None],
    )
    root = flat.with_summaries(tree.answer.summaries(arrays))
    record = attrs.evolve(tree.objective, has_risks=risks is not None)
    return trusted_tree(root, tree.classes, tree.schema, record)
