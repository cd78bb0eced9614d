"""Pruning by the loss on rows that a tree was not grown on."""

import logging
import math
from typing import ClassVar, NamedTuple

import attrs
import numpy as np
from attrs.validators import optional

from ftree.arrays import sums_by
from ftree.conventions import NEGLIGIBLE, TIE, Floats, Ints, PrintsAsCode, Range
from ftree.data import ColumnsOrValues, Data, Members, Table
from ftree.data.folds import Fold, Folds, check_folds, make_folds, most_folds
from ftree.objectives import Objective
from ftree.objectives.contract import TooFewRows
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
from ftree.prune.contract import Training, cheapest_cuts, required_to_regrow
from ftree.tree import Tree, flatten
from ftree.tree.flat import cut_back

_log = logging.getLogger("ftree")
_MANY_ROWS = 100_000  # from here a fold takes long enough to report


@attrs.frozen
class ValidatedStep:
    """One subtree on the cost-complexity path, with its cross-validated loss.

    Attributes:
        cp: The least `cp` that gives this subtree.
        leaves: Its number of leaves.
        risk: Its total loss on the training rows.
        error: The held-out loss, added over all rows.
        standard_error: The standard error of that sum.
    """

    cp: float
    leaves: int
    risk: float
    error: float
    standard_error: float


@attrs.frozen(repr=False)
class cross_validated(PrintsAsCode):
    """Choose `cp` for cost-complexity pruning by cross-validation, as CART does.

    It needs the training rows. Each step of the path is tried at the geometric mean of its range of
    `cp`, as in rpart. The pruner's `table(tree, training)` returns a `ValidatedStep` for each.

    Args:
        folds: The number of folds: by default 10, or one for each row of a smaller table. They are
            stratified by class, and keep each of `fit`'s `groups` together. Or a function from
            `(data, target)` to `(train, test)` pairs of row positions.
        seed: Decides which rows fall in which fold.
        one_se: Take the smallest tree whose loss is within a standard error of the best.
    """

    folds: Folds | None = None
    seed: int = attrs.field(default=0, validator=Range(0, whole=True))
    one_se: bool = attrs.field(default=False, kw_only=True)
    needs_rows: ClassVar[bool] = True

    def __attrs_post_init__(self) -> None:
        if self.folds is not None:
            check_folds("cross_validated: folds", self.folds)

    def __call__(self, tree: Tree, training: Training | None = None) -> Tree:
        steps = self.table(tree, training)
        best = min(steps, key=lambda step: step.error)
        bar = best.error + best.standard_error if self.one_se else best.error
        bar += TIE * abs(bar)
        return cost_complexity(max(step.cp for step in steps if step.error <= bar))(tree)

    def table(self, tree: Tree, training: Training | None = None) -> tuple[ValidatedStep, ...]:
        """Return the figures that the choice is made from: a `ValidatedStep` for each subtree.

        Args:
            tree: The unpruned tree.
            training: Its training rows, from `ftree.training`.
        """
        training = required_to_regrow(self, tree, training)
        table = training.table
        path = cost_complexity_path(tree)
        folds = _folds(table, self.folds, 10, self.seed)
        unit = _typical_loss(tree)
        # Each step stands for a range of cp, and is tried at the geometric middle of it.
        cps = np.array([step.cp for step in path])
        alphas = np.append(np.sqrt(cps[:-1] * cps[1:]) * unit_of_cp(known_risks(tree)), np.inf)
        by_fold = []
        for k, (train, test) in enumerate(folds):
            if len(table) >= _MANY_ROWS:
                _log.info("cross-validating: fold %d of %d", k + 1, len(folds))
            try:
                grown = training.regrow(train)
            except TooFewRows:  # then this fold cannot tell one size from another
                continue
            flat = flatten(grown)
            scaled = alphas * flat.weight[0] / table.weight.sum()
            points = breaking_points(flat, flat.risk)
            held_out = losses_as_leaves(grown, training.objective, table, test, unit)
            by_step = [over_leaves(flat, points, scaled, sums) for sums in held_out]
            by_fold.append((test, Losses(*by_step)))
        errors, spread = _total_and_error(table, by_fold) if by_fold else np.zeros((2, len(path)))
        figures = zip(path, (errors * unit).tolist(), (spread * unit).tolist(), strict=True)
        return tuple(
            ValidatedStep(step.cp, step.leaves, step.risk, error, standard_error)
            for step, error, standard_error in figures
        )


@attrs.frozen(repr=False)
class reduced_error(PrintsAsCode):
    """From the leaves up, remove each split that does not help on held-out rows (Quinlan, 1987).

    Args:
        data: The held-out rows. Without them, one part of the training rows is held out, and the
            tree is grown again on the rest.
        target: Their true answers, as in `fit`; by default the column named as the tree's target.
        weights: Their weights, as in `fit`.
        folds: Without `data`, the number of parts, of which one is held out; by default 3.
        seed: Decides which training rows are held out.
    """

    data: Data | None = attrs.field(default=None, eq=id, repr=False)
    target: ColumnsOrValues | None = attrs.field(default=None, eq=id, repr=False)
    weights: ColumnsOrValues | None = attrs.field(default=None, eq=id, repr=False, kw_only=True)
    folds: int | None = attrs.field(
        default=None, validator=optional(Range(2, whole=True)), kw_only=True
    )
    seed: int = attrs.field(default=0, validator=Range(0, whole=True), kw_only=True)

    def __attrs_post_init__(self) -> None:
        if self.data is None and not (self.target is None and self.weights is None):
            raise TypeError(
                "reduced_error: target and weights describe held-out rows, but data is None; "
                "pass the rows as data"
            )

    @property
    def needs_rows(self) -> bool:
        return self.data is None

    def __call__(self, tree: Tree, training: Training | None = None) -> Tree:
        objective = training.objective if training else objective_of(tree)
        if self.data is None:
            or_else = ", or give it held-out data and target"
            training = required_to_regrow(self, tree, training, or_else)
            table = training.table
            if not (folds := _folds(table, self.folds, 3, self.seed)):
                return tree
            tree = reader = training.regrow(folds[0].train)
            rows = folds[0].test
        else:
            if training:
                check_same_objective(tree, training.record, "the recipe of the training rows")
            reader, table = read_labelled(
                tree,
                self.data,
                self.target,
                objective,
                every_column=objective.loss_reads_columns,
                weights=self.weights,
            )
            if training and training.class_weights is not None:
                factors = np.append(training.class_weights, np.ones(len(table.classes[0])))
                table = attrs.evolve(table, weight=table.weight * factors[table.y[:, 0]])
            rows = np.arange(len(table))
        loss = losses_as_leaves(reader, objective, table, rows, _typical_loss(tree)).sums
        return cut_back(tree, cheapest_cuts(tree, loss, NEGLIGIBLE * np.abs(loss)))


def _folds(table: Table, asked: Folds | None, usual: int, seed: int) -> list[Fold]:
    """A table with too few rows for the usual number has fewer folds, or none."""
    folds = asked or min(usual, most_folds(table))
    return [] if folds == 1 else make_folds(table, folds, seed)


def _typical_loss(tree: Tree) -> float:
    """Return a power of two, which divides exactly, near the root's mean loss."""
    summary = tree.root.summary
    return 2.0 ** (math.frexp(summary.risk / (summary.weight or 1))[1] - 1)


class Losses(NamedTuple):
    """Weighted `sums` of loss. For their variance, the sums of loss and of squared loss in which
    each row's weight is squared."""

    sums: Floats
    linear: Floats
    squares: Floats


def _total_and_error(table: Table, by_fold: list[tuple[Ints, Losses]]) -> tuple[Floats, Floats]:
    """Add up the losses on each fold's rows, and give the standard errors of those totals."""
    weights = np.array([table.weight[rows].sum() for rows, _ in by_fold])
    sums, linear, squares = np.stack([losses for _, losses in by_fold], axis=1)
    mean = sums.sum(0) / weights.sum()
    if table.groups is not None and len(by_fold) > 1:  # rows err together, but folds do not
        variance = len(by_fold) * (sums - np.outer(weights, mean)).var(0, ddof=1)
    else:
        constant = sum(table.weight[rows] @ table.weight_each[rows] for rows, _ in by_fold)
        variance = squares.sum(0) - 2 * mean * linear.sum(0) + mean**2 * constant
    return sums.sum(0), np.sqrt(variance.clip(0))


def losses_as_leaves(
    tree: Tree, objective: Objective, table: Table, rows: Ints, unit: float
) -> Losses:
    """Return the losses that each node's own answer has on those of some rows that reach it.

    They are in multiples of `unit`: a typical one keeps their squares within a float's range.
    """
    predictor = predictor_of(tree)
    start = Members(rows.astype(np.uint32), table.weight[rows], np.array([0, len(rows)]))
    found = Losses(*np.zeros((3, len(predictor.flat))))
    for nodes, members in predictor.send(table.x, start, as_trained=True):
        values = predictor.flat.values.take(nodes)
        loss = slot_losses(objective, table, members, values).sum(1) / unit
        weighted = members.weight * loss
        each = table.weight_each[members.rows]
        found.sums[nodes] = sums_by(members.owners, weighted, len(nodes))
        found.linear[nodes] = sums_by(members.owners, weighted * each, len(nodes))
        found.squares[nodes] = sums_by(members.owners, weighted * each * loss, len(nodes))
    return found
