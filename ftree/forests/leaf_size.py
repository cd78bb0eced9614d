"""The size of leaves that suits an objective whose trees are averaged."""

import math
from collections.abc import Callable

import numpy as np

from ftree.conventions import Ints
from ftree.data import Members, Table
from ftree.forests.bagging import places_of, unseen_estimates
from ftree.forests.sampling import Copies, Sampler
from ftree.objectives import Objective
from ftree.objectives.summaries import slot_losses
from ftree.recipes import Recipe, cart
from ftree.tree import Forest, Values

TRIAL_TREES = 25
_MOST_JUDGED = 3000  # a loss is called once for each
_STEP = 3


def with_best_leaves(objective: Objective, table: Table, fit: Callable[[Recipe], Forest]) -> Recipe:
    """Try small forests with ever smaller leaves, until two in a row do worse out of bag."""
    order = Sampler(table).order
    rows = Copies(table).row[order[:_MOST_JUDGED]]
    best, least_loss, failures = cart(objective=objective), math.inf, 0
    least = max(objective.min_leaf, 1)
    for power in range(max(1, int(math.log(len(order) / 8 / least, _STEP))), -1, -1):
        recipe = cart(objective=objective, min_leaf=least * _STEP**power * table.row_weight)
        loss = _loss_out_of_bag(fit(recipe), objective, table, rows)
        if loss < least_loss:
            best, least_loss, failures = recipe, loss, 0
        elif (failures := failures + 1) == 2:
            break
    return best


def _loss_out_of_bag(forest: Forest, objective: Objective, table: Table, rows: Ints) -> float:
    estimates = unseen_estimates(forest, table.x[rows], places_of(table)[0][rows])
    judged = ~np.isnan(estimates[:, 0])
    rows = rows[judged]
    if not len(rows):
        return math.nan
    members = Members(
        rows.astype(np.uint32), Copies(table).weight_each[rows], np.arange(len(rows) + 1)
    )
    losses = slot_losses(objective, table, members, Values.of(forest.answer, estimates[judged]))
    return float(members.weight @ losses.sum(1))
