"""Pruning by the loss on rows that a tree was not grown on."""

import logging
import math
from typing import NamedTuple

import attrs
import numpy as np
from attrs.validators import optional

from ftree.conventions import NEGLIGIBLE, TIE, Floats, Ints, PrintsAsCode, Range
from ftree.data import ColumnsOrValues, Data, Table
from ftree.engine.members import Members
from ftree.engine.ragged import sums_by
from ftree.objectives import Objective
from ftree.objectives.recorded import check_same_objective, known_risks, objective_of
from ftree.objectives.summaries import slot_losses
from ftree.prediction import predictor_of
from ftree.prediction.held_out import read_labelled
from ftree.prune.complexity import (
    breaking_points,
    cost_complexity,
    cost_complexity_path,
    over_leaves,
    unit_of_cp,
)
from ftree.prune.contract import Training, cheapest_cuts, cut_back, required
from ftree.tree import Tree, flatten

_log = logging.getLogger("ftree")
_FOLDS = optional(Range(2, whole=True))
_MANY_ROWS = 100_000  # from here a fold takes long enough to report


@attrs.frozen
class ValidatedStep:
    """A step of the cost-complexity path, with all rows' held-out loss and its standard error."""

    cp: float
    leaves: int
    risk: float
    error: float
    standard_error: float


@attrs.frozen(repr=False)
class cross_validated(PrintsAsCode):
    """Choose `cp` for cost-complexity pruning by cross-validation, as CART does.

    There are 10 folds by default, or one a row on a smaller table. `one_se` takes the smallest
    tree within a standard error of the best.
    """

    folds: int | None = attrs.field(default=None, validator=_FOLDS)
    seed: int = attrs.field(default=0, validator=Range(0, whole=True))
    one_se: bool = attrs.field(default=False, kw_only=True)

    def __call__(self, tree: Tree, training: Training | None = None) -> Tree:
        steps = self.table(tree, training)
        best = min(steps, key=lambda step: step.error)
        bar = best.error + self.one_se * best.standard_error
        bar += TIE * abs(bar)
        return cost_complexity(max(step.cp for step in steps if step.error <= bar))(tree)

    def table(self, tree: Tree, training: Training | None = None) -> tuple[ValidatedStep, ...]:
        """Return the figures that the choice is made from."""
        training = required(self, tree, training)
        table, path = training.table, cost_complexity_path(tree)
        folds, unit = _count_folds(self.folds, 10, table), _typical_loss(tree)
        # Each step stands for a range of cp, and is tried at the geometric middle of it.
        cps = np.array([step.cp for step in path])
        alphas = np.append(np.sqrt(cps[:-1] * cps[1:]) * unit_of_cp(known_risks(tree)), np.inf)
        fold, total = deal_folds(table, folds, self.seed), table.weight.sum()
        errors, squares = np.zeros((2, len(path)))
        for k in range(folds if folds > 1 else 0):
            if len(table) >= _MANY_ROWS:
                _log.info("cross-validating: fold %d of %d", k + 1, folds)
            grown = training.regrow((fold != k).nonzero()[0])
            flat, scaled = flatten(grown), alphas * grown.root.summary.weight / total
            points = breaking_points(flat, flat.risk)
            held_out = losses_as_leaves(
                grown, training.objective, table, (fold == k).nonzero()[0], unit
            )
            errors += over_leaves(flat, points, scaled, held_out.sums)
            squares += over_leaves(flat, points, scaled, held_out.squares)
        spread = np.sqrt((squares - errors**2 / total).clip(0))
        figures = zip(path, (errors * unit).tolist(), (spread * unit).tolist(), strict=True)
        return tuple(
            ValidatedStep(step.cp, step.leaves, step.risk, error, standard_error)
            for step, error, standard_error in figures
        )


@attrs.frozen(repr=False)
class reduced_error(PrintsAsCode):
    """From the leaves up, remove each split that does not help on held-out rows (Quinlan, 1987).

    Those are `data` and `target`. Without them, the tree is grown again on the training rows less
    one of `folds` parts, 3 by default, and pruned on that part.
    """

    data: Data | None = attrs.field(default=None, eq=id, repr=False)
    target: ColumnsOrValues | None = attrs.field(default=None, eq=id, repr=False)
    weights: ColumnsOrValues | None = attrs.field(default=None, eq=id, repr=False, kw_only=True)
    folds: int | None = attrs.field(default=None, validator=_FOLDS, kw_only=True)
    seed: int = attrs.field(default=0, validator=Range(0, whole=True), kw_only=True)

    def __attrs_post_init__(self) -> None:
        if self.data is None and not (self.target is None and self.weights is None):
            raise TypeError(
                "reduced_error: target and weights describe held-out rows, but data is None; "
                "pass the rows as data"
            )

    def __call__(self, tree: Tree, training: Training | None = None) -> Tree:
        objective = training.objective if training else objective_of(tree)
        if self.data is None:
            training = required(self, tree, training, ", or give it held-out data and target")
            table = training.table
            fold = deal_folds(table, _count_folds(self.folds, 3, table), self.seed)
            if len(table) < 2:
                return tree
            tree = reader = training.regrow(fold.nonzero()[0])
            rows = (fold == 0).nonzero()[0]
        else:
            if training:
                check_same_objective(tree, training.record, "the recipe of the training rows")
            reader, table = read_labelled(
                tree,
                self.data,
                self.target,
                self.weights,
                objective,
                every_column=objective.loss_reads_columns,
            )
            if training and training.class_weights is not None:
                factors = np.append(training.class_weights, np.ones(len(table.classes[0])))
                table = attrs.evolve(table, weight=table.weight * factors[table.y[:, 0]])
            rows = np.arange(len(table))
        loss = losses_as_leaves(reader, objective, table, rows, _typical_loss(tree)).sums
        return cut_back(tree, cheapest_cuts(tree, loss, NEGLIGIBLE * np.abs(loss)))


def _count_folds(asked: int | None, default: int, table: Table) -> int:
    if asked is not None and asked > len(table):
        raise ValueError(
            f"folds must be a whole number in [2, {len(table)}], the number of rows, got {asked}"
        )
    return asked or min(default, len(table))


def _typical_loss(tree: Tree) -> float:
    """Return a power of two, which divides exactly, near the root's mean loss."""
    summary = tree.root.summary
    return 2.0 ** (math.frexp(summary.risk / (summary.weight or 1))[1] - 1)


def deal_folds(table: Table, folds: int, seed: int) -> Ints:
    """Give each row a fold at random, with every class spread evenly."""
    order = np.random.default_rng(seed).permutation(len(table))
    if table.task == "classification":
        order = order[table.y[order, 0].argsort(kind="stable")]
    fold = np.empty(len(table), np.int64)
    fold[order] = np.arange(len(table)) % folds
    return fold


class NodeLosses(NamedTuple):
    """Each node's weighted sums of loss, and of squared loss."""

    sums: Floats
    squares: Floats


def losses_as_leaves(
    tree: Tree, objective: Objective, table: Table, rows: Ints, unit: float
) -> NodeLosses:
    """Return the losses that each node's own answer has on those of some rows that reach it.

    They are in multiples of `unit`: a typical one keeps their squares within a float's range.
    """
    predictor = predictor_of(tree)
    start = Members(rows.astype(np.uint32), table.weight[rows], np.array([0, len(rows)]))
    sums, squares = np.zeros((2, len(predictor.flat)))
    for nodes, members in predictor.send(table.x, start, as_trained=True):
        loss = (
            slot_losses(objective, table, members, predictor.flat.values.take(nodes)).sum(1) / unit
        )
        sums[nodes] = sums_by(members.owners, members.weight * loss, len(nodes))
        squares[nodes] = sums_by(members.owners, members.weight * loss**2, len(nodes))
    return NodeLosses(sums, squares)
