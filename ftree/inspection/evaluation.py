"""How well a tree, a forest or a recipe predicts rows whose targets are known."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack, cast

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Mask
from ftree.criteria.numeric import median
from ftree.data import ColumnsOrValues, Data, Members, Rows, Table
from ftree.data.arguments import RowOptions
from ftree.data.dask_frames import is_dask
from ftree.data.matching import recoded
from ftree.families.curves_and_intervals import survival_at
from ftree.forests.bagging import places_of, training_rows, unseen_estimates
from ftree.inspection.curves import FollowUp
from ftree.inspection.scores import ByTarget, Measures, Scores
from ftree.inspection.tallies import ClassTally, NumberTally, TableTally, pooled
from ftree.objectives import Objective
from ftree.objectives.losses import AbsoluteError, ClassLoss, SquaredError
from ftree.objectives.recorded import check_same_objective
from ftree.objectives.summaries import slot_losses
from ftree.objectives.totals import RowLoss
from ftree.objectives.usual import NO_LOSS
from ftree.partitioned.labelled import WeightTotals, with_roles
from ftree.prediction import predictor_of
from ftree.prediction.held_out import held_out_table
from ftree.recipes.learner import Learner, objective_for
from ftree.tree import Classes, Forest, Model, Number, Values
from ftree.tree.answers import Choices, Line

NONE_OUT_OF_BAG = "every tree saw every row, so none is out of bag; grow more, or use new rows"


def evaluate(
    tree: Model,
    data: Data,
    target: ColumnsOrValues | None = None,
    recipe: Learner[Model] | None = None,
    *,
    weights: ColumnsOrValues | None = None,
    counts: ColumnsOrValues | None = None,
    out_of_bag: bool = False,
) -> Any:
    """Score a tree or a forest on rows whose targets are known.

    Args:
        tree: A `Tree` or a `Forest`.
        data: The rows, in any form that `fit` takes. A Dask frame is scored by partition, or
            collected if the loss or a measure may compare rows.
        target: The true answers, as in `fit`. By default they are in the column of `data` that has
            the name of the tree's target.
        recipe: The recipe that grew the tree. It is needed only for an objective of your own.
        weights: A column's name, or a weight for each row.
        counts: How many rows each row stands for, given likewise.
        out_of_bag: Score a forest's own training rows, in their order, each by the trees that did
            not see it. Rows that every tree saw are left out, and other rows are refused.

    Returns:
        Scores that print as a report, or a tuple of them for several targets. For classes they have
        `accuracy`, `confusion`, `auc`, `log_loss`, `brier`, `recall` and `precision`, and for
        numbers `rmse`, `mae` and `r2`. Other objectives have their own measures, such as a survival
        tree's `concordance` and `brier` or the `coverage` of quantiles. All have `loss`, the mean
        of the objective's loss, and `constant`, the scores of the one answer that suits these rows.
    """
    objective = objective_for(tree, recipe)
    if is_dask(data) and _adds_up_by_partition(objective) and not out_of_bag:
        whole = _tally_partitions(tree, objective, recipe, data, target, weights, counts)
        return _scores(tree, whole, _constant_of_totals(tree, objective, whole))
    table = read_rows(tree, objective, recipe, data, target, weights=weights, counts=counts)
    if not out_of_bag:
        curves = partial(survival_at, tree, as_read_by(tree, table))
        return score_groups(tree, objective, table, *_grouped(tree, table), curves)
    assert table.origin is not None
    forest = cast(Forest, tree)
    training_rows(forest, table.origin.data)  # which refuses a single tree, and other rows
    if (scores := score_out_of_bag(forest, table, recipe)) is None:
        raise ValueError(NONE_OUT_OF_BAG)
    return scores


def _adds_up_by_partition(objective: Objective) -> bool:
    """Measures compare rows with one another, and so does the loss of an effect."""
    loss = objective.loss
    by_row = isinstance(loss, RowLoss) or loss == NO_LOSS or objective.separable
    return by_row and not objective.measures


def read_rows(
    tree: Model,
    objective: Objective,
    recipe: Learner[Model] | None,
    data: Data,
    target: ColumnsOrValues | None,
    **rows: Unpack[RowOptions],
) -> Table:
    table = held_out_table(
        tree, data, target, objective, every_column=objective.loss_reads_columns, **rows
    )
    if recipe is not None:
        check_same_objective(tree, objective.record_for(table), "the recipe")
    return table


def as_read_by(tree: Model, table: Table) -> Floats:
    features = tree.schema.features  # to which the table may have added levels
    return table.x if table.schema.features == features else recoded(table, features)


def _grouped(tree: Model, table: Table) -> tuple[Members, Values]:
    return predictor_of(tree).grouped(as_read_by(tree, table), table.weight)


def _tally_partitions(
    tree: Model,
    objective: Objective,
    recipe: Learner[Model] | None,
    data: Any,
    target: Any,
    weights: Any,
    counts: Any,
) -> TableTally:
    """Read the frame only once, as another pass might give other rows."""
    target = tree.schema.targets if target is None else target
    source, roles = with_roles(data, target, weights, counts)

    def tally(partition: Any) -> tuple[WeightTotals, list[TableTally]]:
        some = roles.counted(partition)
        if not len(some.rows):
            return WeightTotals.of(some), []
        table = read_rows(tree, objective, recipe, some.rows, tuple(roles.targets))
        table = attrs.evolve(table, weight=some.weight, counts=some.counts)
        return WeightTotals.of(some), [_tally(tree, objective, table, *_grouped(tree, table))]

    def merge(
        parts: list[tuple[WeightTotals, list[TableTally]]],
    ) -> tuple[WeightTotals, list[TableTally]]:
        tallies = [tally for _, own in parts for tally in own]
        return WeightTotals.total([own for own, _ in parts]), [pooled(tallies)] if tallies else []

    found = source.partitions(data.columns).map(tally).reduce(merge, "scoring")
    assert found is not None
    weighing, tallies = found
    weighing.check(roles)
    return tallies[0].in_units_of(weighing.unit)


def score_out_of_bag(forest: Forest, table: Table, recipe: Learner[Model] | None) -> Any:
    """Score the table that a forest was fitted on by the trees that did not see each row.

    Rows that every tree saw are left out, and if that is all of them the result is None.
    """
    objective = objective_for(forest, recipe)
    table = attrs.evolve(table, constants=forest.objective.constants)
    x = as_read_by(forest, table)
    answered, values = unseen_values(forest, table, x)
    if not answered.any():
        return None
    places = places_of(table)[0][answered]

    def curves(times: Floats) -> Floats:
        assert forest.bagging
        unseen = list(forest.bagging.unseen(places))
        return survival_at(forest, x[answered], times, unseen)

    judged = table.take(answered)
    return score_groups(
        forest, objective, judged, Members.each_alone(judged.weight), values, curves
    )


def unseen_values(forest: Forest, table: Table, x: Floats) -> tuple[Mask, Values]:
    """Mark the training rows that some tree did not see, and return what those are answered."""
    estimates = unseen_estimates(forest, x, places_of(table)[0])
    answered = ~np.isnan(estimates[:, 0])
    return answered, Values.of(forest.answer, estimates[answered])


def score_groups(
    tree: Model,
    objective: Objective,
    table: Table,
    members: Members,
    values: Values,
    curves: Callable[[Floats], Floats],
) -> Any:
    """Score groups of a table's rows, each of which was given one of the values.

    For survival, `curves(times)` returns `[row, time]`, in the order of the table.
    """
    rows = Rows(table, members.rows, members.weight)
    own: Measures = tuple(
        (name, measure(_predictions(tree, values.choices[members.owners], rows), rows))
        for name, measure in objective.measures
    )
    of_constant: Measures = ()
    if followed := FollowUp.of(objective, table):
        own += (("brier", followed.brier(curves(followed.times))),)
        of_constant = (("brier", followed.brier(followed.own_curve)),)
    tally = _tally(tree, objective, table, members, values)
    constant_losses = _constant_of_totals(tree, objective, tally)
    if constant_losses is None:
        constant_losses = _constant_of_rows(tree, objective, table)
    return _scores(tree, tally, constant_losses, own, of_constant)


def _constant_of_totals(tree: Model, objective: Objective, tally: TableTally) -> Floats | None:
    """Return the mean losses if all rows got their own one estimate, where the tally tells that."""
    loss = objective.loss
    found = []
    for kind, part in zip(tree.answer.parts, tally.parts, strict=False):
        match kind, part:
            case Classes(), ClassTally() if isinstance(loss, ClassLoss):
                totals = part.counts.sum(0) / tally.weight
                shares, unseen = totals[None, : kind.width], totals[kind.width :].sum()
                by_class = loss.by_class(kind, kind.choose(shares), shares)[0]
                found.append(by_class @ np.append(shares, unseen))
            case _, NumberTally() if loss == SquaredError() or tree.objective.name == "linear":
                found.append(part.truth.squares.item() / tally.weight)
    return np.array(found) if found else None


def _constant_of_rows(tree: Model, objective: Objective, table: Table) -> Floats | None:
    """The same for any other loss, unless the rows allow no estimate."""
    answer = tree.answer
    rows = Rows.everyone(table)
    everyone = Members.everyone(table.weight)
    try:
        if tree.objective.gives != "targets":
            estimate = objective.checked_estimate(rows, tree.objective.shape)
        elif answer.classes:
            each = zip(answer.classes, table.y.T, strict=True)
            counts = [np.bincount(y, table.weight, part.width)[: part.width] for part, y in each]
            estimate = np.concatenate(counts) / table.weight.sum()
        elif objective.loss == AbsoluteError():
            estimate = np.asarray(median(rows), np.float64)
        else:
            estimate = np.average(table.y, 0, table.weight)
        if estimate is None:
            return None
        values = Values.of(answer, estimate.reshape(1, -1))
        losses = slot_losses(objective, table, everyone, values)
    except ValueError:  # the loss or the estimate is not at hand, or refuses these rows
        return None
    return np.asarray(np.average(losses, 0, table.weight))


def _tally(
    tree: Model, objective: Objective, table: Table, members: Members, values: Values
) -> TableTally:
    answer = tree.answer
    weight = members.weight
    group = members.owners
    losses = None
    parts: list[ClassTally | NumberTally] = []
    if objective.loss != NO_LOSS:
        losses = np.average(slot_losses(objective, table, members, values), 0, weight)
    if tree.objective.gives == "targets":
        each = zip(answer.parts, answer.split(values.estimates), values.choices.T, strict=True)
        for i, (part, estimates, choices) in enumerate(each):
            truth = table.y[members.rows, i]
            match part:
                case Classes():
                    counts = np.zeros((len(choices), len(table.classes[i])))
                    np.add.at(counts, (group, truth), weight)
                    parts.append(ClassTally(table.classes[i], counts, choices, estimates))
                case Number():
                    parts.append(NumberTally.of(truth, choices[group], weight))
    elif answer.regressors:
        rows = Rows(table, members.rows, weight)
        given = _predictions(tree, values.choices[group], rows)
        parts.append(NumberTally.of(rows.y, given, weight))
    return TableTally(float(table.weight.sum()), losses, parts)


def _scores(
    tree: Model,
    tally: TableTally,
    constant_losses: Floats | None,
    measures: Measures = (),
    constant_measures: Measures = (),
) -> Any:
    for_targets = tree.objective.gives == "targets"
    names = tree.answer.names if for_targets else (", ".join(tree.schema.targets),)

    def basic(i: int, losses: Floats | None, measures: Measures) -> Scores:
        return Scores(
            names[i],
            tally.weight,
            loss=None if losses is None else float(losses[i] if for_targets else losses.sum()),
            objective=tree.objective.name,
            model=type(tree).__name__.lower(),
            measures=measures,
        )

    scores = []
    for i in range(len(names)):
        own = basic(i, tally.losses, measures)
        if constant_losses is not None:
            own = attrs.evolve(own, constant=basic(i, constant_losses, constant_measures))
        scores.append(tally.parts[i].scores(own, tree.schema.costs) if tally.parts else own)
    return scores[0] if len(scores) == 1 else ByTarget(scores)


def _predictions(tree: Model, choices: Choices, rows: Rows) -> NDArray[Any]:
    """Return what `predict` gives some rows, from the choices of the nodes where they end."""
    if regressors := tree.answer.regressors:
        return Line.of(choices).at(np.column_stack([rows[name] for name in regressors]))
    return tree.answer.present(choices)
