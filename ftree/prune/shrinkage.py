"""Pulling estimates towards their ancestors', which leaves the tests as they are."""

import attrs
import numpy as np

from ftree.conventions import Floats, Ints, PrintsAsCode, Range
from ftree.data import Table
from ftree.objectives import Objective
from ftree.objectives.recorded import objective_of
from ftree.objectives.summaries import closed_form
from ftree.objectives.totals import Totals
from ftree.prune.contract import Training, required
from ftree.prune.validated import losses_as_leaves
from ftree.tree import SummaryArrays, Tree, Values, flatten
from ftree.tree.model import trusted_tree


@attrs.frozen(repr=False)
class shrink(PrintsAsCode):
    """Pull each node's estimate towards its ancestors' (Agarwal, Tan, Ronen, Singh and Yu, 2022).

    The tests, counts and details stay as they are, and values and risks follow the new estimates.
    It refuses trees of survival and of effects, whose curves and intervals could not follow.

    Args:
        strength: A split of n rows keeps n / (n + `strength`) of the change that it makes to the
            estimate.

    Examples:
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
        at_root = flat.details[0]
        if at_root.curve or "standard_error" in at_root:
            raise ValueError(
                f"{self} would move the estimates away from the tree's "
                f"{'curves' if at_root.curve else 'intervals'}; "
                "use a pruner that removes splits, such as cross_validated()"
            )
        strength = self.strength * tree.schema.census.row_weight
        estimates = shrunk_estimates(flat.estimates, flat.parent, flat.weight, strength)
        shrunk = with_estimates(tree, estimates)
        if shrunk.objective.has_risks or training is None or not training.record.has_risks:
            return shrunk
        table = required(self, tree, training).table
        return with_risks(shrunk, training.objective, table, np.arange(len(table)))


def shrunk_estimates(estimates: Floats, parent: Ints, weight: Floats, strength: float) -> Floats:
    """Shrink the estimates of nodes that are numbered as in a flat tree."""
    if not strength:
        return estimates
    shrunk = (estimates - estimates[parent]) * (weight / (weight + strength))[parent, None]
    shrunk[0] = estimates[0]
    start = 1
    while start < len(parent):  # a depth at a time
        stop = int(parent.searchsorted(start))
        shrunk[start:stop] += shrunk[parent[start:stop]]
        start = stop
    return np.asarray(shrunk)


def with_estimates(tree: Tree, estimates: Floats) -> Tree:
    """Give the nodes other estimates, and the risks of those if they follow from the totals."""
    values = Values.of(tree.answer, estimates)
    form = closed_form(objective_of(tree))
    if not (form and tree.objective.has_risks):
        return _with_values(tree, values, None)
    totals = Totals.of_summaries([node.summary for node in flatten(tree).nodes], tree.answer)
    return _with_values(tree, values, form.loss.of_totals(totals, values))


def with_risks(tree: Tree, objective: Objective, table: Table, rows: Ints) -> Tree:
    """Give the nodes the losses that their answers have on some rows of a table."""
    risks = losses_as_leaves(tree, objective, table, rows, 1).sums
    return _with_values(tree, flatten(tree).values, risks)


def _with_values(tree: Tree, values: Values, risks: Floats | None) -> Tree:
    flat = flatten(tree)
    shift = flat.shift + (values.estimates - flat.estimates)
    arrays = SummaryArrays(
        weight=flat.weight,
        choices=values.choices,
        counts=flat.counts,
        risk=np.zeros(len(flat)) if risks is None else risks,
        shift=np.where(flat.weight[:, None] > 0, shift, 0),
        details=flat.details,
    )
    root = flat.with_summaries(tree.answer.summaries(arrays))
    record = attrs.evolve(tree.objective, has_risks=risks is not None)
    return trusted_tree(root, tree.classes, tree.schema, record)
