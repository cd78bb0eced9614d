"""The committee for any objective but classes and means: its forest, judged by its own loss."""

from collections.abc import Sequence
from functools import partial

import attrs
import numpy as np

from ftree.arrays import number_rows, starts_of, sums_by
from ftree.auto.subjects import Evidence
from ftree.auto.verdict import Verdict, means_of, standard_errors_above_0
from ftree.conventions import Floats, Ints
from ftree.data import Members, Rows, Table
from ftree.forests import forest
from ftree.forests.bagging import places_of, unseen_estimates
from ftree.objectives import Objective
from ftree.objectives.summaries import slot_losses
from ftree.prediction.predictor import PoolPredictor, predictor_of
from ftree.tree import Answer, Forest, Values
from ftree.tree.answers import Line

_MOST_CHECKED = 50_000  # rows
_GRAIN = 64  # estimates that differ by less than this part of their spread are judged together
_SMALL_STEP = 1 / 8
_PARTITIONS, _CELLS = 5, 8
_BENEFIT = 2  # on what beliefs explain; smaller trees ranked and covered less well on real tables
_ROWS_POOLED = 100  # of those in a set


def consult_forest(
    objective: Objective,
    table: Table,
    evidence: Evidence,
    x: Floats,
    size: int,
    rng: np.random.Generator,
) -> Verdict:
    """Return what a forest of `size` trees, grown on the evidence, believes about the rows `x`."""
    rows = evidence.as_table(table)
    if objective.pooling:  # which has no use for the caller's rows, and so may tell copies apart
        rows = attrs.evolve(rows, origin=None)
    share = None if evidence.largeness == 1 else evidence.share_for_a_tree(0.5)
    committee = forest(trees=size, objective=objective, rows=share, seed=int(rng.integers(2**31)))
    grown = committee.grow(rows)
    predictor = predictor_of(grown)
    if isinstance(predictor, PoolPredictor):
        beliefs = predictor.from_neighbours(x, predictor.pooling.profile)
        pooled = partial(_pooled, predictor, x)
    else:
        beliefs = predictor.estimates(x)
        pooled = partial(means_of, beliefs)

    picked = np.sort(rng.permutation(len(rows))[:_MOST_CHECKED])
    unseen = unseen_estimates(grown, rows.x[picked], places_of(rows)[0][picked])
    judged = ~np.isnan(unseen[:, 0])
    checked, unseen = rows.take(picked[judged]), unseen[judged]
    subject = evidence.take(picked[judged]).subject
    constant = np.atleast_1d(_estimate(objective, Rows.everyone(rows)))
    losses = partial(_losses, objective, grown.answer, checked)
    of_constant = losses(np.broadcast_to(constant, unseen.shape))
    baseline = float(np.average(of_constant, weights=checked.weight))
    noise = float(np.average(losses(unseen), weights=checked.weight))
    # A small step towards the estimates lowers the loss if they go with the targets at all.
    agreement = of_constant - losses(constant + _SMALL_STEP * (unseen - constant))
    unexplained = noise / baseline if 0 < noise < baseline else 1
    weight = np.bincount(evidence.subject, evidence.weight)
    scale = (_BENEFIT * max(baseline - noise, 0)) ** 0.5
    return Verdict(
        beliefs=_on_one_scale(beliefs, grown, table) * scale,
        pooled=pooled,
        noise=noise,
        explained=baseline - noise,
        luck=unexplained * _luck(objective, rows, evidence.subject, rng),
        independent_rows=weight.sum() ** 2 / (weight @ weight),
        certainty=standard_errors_above_0(
            sums_by(subject, checked.weight * agreement, subject[-1] + 1)
        ),
    )


def _estimate(objective: Objective, rows: Rows) -> Floats:
    if (value := objective.checked_estimate(rows)) is None:
        raise objective.too_few_rows(len(rows))
    return value


def _losses(objective: Objective, answer: Answer, table: Table, estimates: Floats) -> Floats:
    """Return each row's loss. Rows with nearly one estimate share it, and one call of the loss."""
    centred = estimates - estimates[0]
    grains = np.rint(_GRAIN * centred / np.where(centred.any(0), centred.std(0), 1))
    group = number_rows(grains.T, len(table))
    order, sizes = group.argsort(kind="stable"), np.bincount(group)
    members = Members(order.astype(np.uint32), table.weight[order], starts_of(sizes))
    shared = np.add.reduceat(estimates[order], members.starts[:-1]) / sizes[:, None]
    losses = np.empty(len(table))
    losses[order] = slot_losses(objective, table, members, Values.of(answer, shared)).sum(1)
    return losses


def _luck(objective: Objective, table: Table, subject: Ints, rng: np.random.Generator) -> float:
    """Return the mean loss that each further leaf saves when the subjects are dealt at random."""
    constant = _estimate(objective, Rows.everyone(table))
    cells = int(np.clip((subject[-1] + 1) // 20, 2, _CELLS))
    saved = 0.0
    for _ in range(_PARTITIONS):
        cell = (rng.permutation(subject[-1] + 1) % cells)[subject]
        for positions in (np.flatnonzero(cell == own).astype(np.uint32) for own in range(cells)):
            rows = Rows(table, positions, table.weight[positions])
            if (value := objective.checked_estimate(rows)) is not None:
                fall = objective.checked_loss(constant, rows) - objective.checked_loss(value, rows)
                saved += float(rows.weight @ fall)
    return max(saved, 0) / float(table.weight.sum()) / (_PARTITIONS * (cells - 1))


def _on_one_scale(estimates: Floats, grown: Forest, table: Table) -> Floats:
    """Return the estimates with variances that add up to 1, whatever their entries' units."""
    answer = grown.answer
    if answer.regressors:  # a line is as good as its value in the middle, and its rise from there
        line = Line.of(estimates)
        x = table.x[:, [table.schema.positions[name] for name in answer.regressors]]
        middle = line.intercept + line.slopes @ np.nanmean(x, 0)
        points = np.column_stack([middle, line.slopes * np.nanstd(x, 0)])
        points -= points[0]
    else:
        points = estimates - estimates[0]
        if not grown.pool:  # a pool's entries share a unit, and one may hold only noise
            points /= np.where(points.any(0), points.std(0), 1)
    return np.asarray(points / (np.sqrt(points.var(0).sum()) or 1))


def _pooled(predictor: PoolPredictor, x: Floats, sets: Sequence[Ints]) -> Floats:
    """Estimate once from the neighbours of all of a set's rows, as if from more trees."""
    picked = [own[np.arange(_ROWS_POOLED) * len(own) // _ROWS_POOLED] for own in sets]
    near = predictor.neighbours(x[np.concatenate(picked)])
    plain = attrs.evolve(near.pool, calibration={})  # as that corrects a single row's estimate
    together = attrs.evolve(near, pool=plain, leaves=near.leaves.reshape(len(sets), -1))
    return predictor.pooling.estimate(together)
