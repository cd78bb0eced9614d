"""How much worse a model does when one column is shuffled (Breiman, 2001)."""

import math

import attrs
import numpy as np

from ftree.conventions import Floats, Ints
from ftree.data import Members, Table
from ftree.data.evidence import listed
from ftree.forests.bagging import are_training_rows
from ftree.inspection.evaluation import NONE_OUT_OF_BAG, as_read_by, unseen_values
from ftree.objectives import Objective
from ftree.objectives.losses import Brier
from ftree.objectives.summaries import slot_losses
from ftree.prediction import predictor_of
from ftree.tree import Forest, Model

_ENOUGH_ROWS = 10_000  # a smaller table is shuffled again, to steady the mean
_MOST_SHUFFLES = 10


def rises_in_loss(model: Model, objective: Objective, table: Table, seed: int) -> Floats:
    """Return the rise in the mean loss for each feature. One that is never read has 0."""
    if model.answer.classes:  # wrong labels are too coarse, and log loss rests on a few rows
        objective = attrs.evolve(objective, loss=Brier())
    assert table.origin is not None
    is_own = isinstance(model, Forest) and are_training_rows(model, table.origin.data)
    table = listed(table)
    x = np.array(as_read_by(model, table), order="F")
    before = _losses(model, objective, table, x, is_own)
    if np.isnan(before).all():
        raise ValueError(NONE_OUT_OF_BAG)

    rng = np.random.default_rng(seed)
    count = min(_MOST_SHUFFLES, math.ceil(_ENOUGH_ROWS / len(table)))
    shuffles = [_shuffle(table.weight, rng) for _ in range(count)]
    rises = np.zeros(len(model.schema.features))
    for column in predictor_of(model).needed:
        kept = x[:, column].copy()
        for donors in shuffles:
            x[:, column] = kept[donors]
            rows = _with_regressor(model, table, column, x)
            rise = _losses(model, objective, rows, x, is_own) - before
            known = ~np.isnan(rise)
            rises[column] += np.average(rise[known], weights=table.weight[known]) / count
        x[:, column] = kept
    return rises


def _shuffle(weight: Floats, rng: np.random.Generator) -> Ints:
    """Return the row whose value each row takes. A row gives its own as often as it weighs."""
    steps = (np.arange(len(weight)) + 0.5) * weight.mean()
    order = rng.permutation(len(weight))
    return rng.permutation(order[weight[order].cumsum().searchsorted(steps)])


def _with_regressor(model: Model, table: Table, column: int, x: Floats) -> Table:
    """A line is worked out inside its loss. Any other loss sees the rows as they truly are."""
    if model.schema.features[column].name not in model.answer.regressors:
        return table
    shuffled = table.x.copy()
    shuffled[:, column] = x[:, column]
    return attrs.evolve(table, x=shuffled)


def _losses(
    model: Model, objective: Objective, table: Table, x: Floats, out_of_bag: bool
) -> Floats:
    """Return each row's loss under the answer for `x`. Out of bag, a row with none has NaN."""
    if out_of_bag:
        assert isinstance(model, Forest)
        answered, values = unseen_values(model, table, x)
        (rows,) = answered.nonzero()
        members = Members.each_alone(table.weight[rows])._replace(rows=rows.astype(np.uint32))
    else:
        members, values = predictor_of(model).grouped(x, table.weight)
    losses = np.full(len(table), np.nan)
    losses[members.rows] = slot_losses(objective, table, members, values).sum(1)
    return losses
