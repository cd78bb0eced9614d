"""The one place where `objective=`, `leaf=`, `statistics=` and criteria become an `Objective`."""

from collections.abc import Iterable
from typing import NamedTuple

import attrs

from ftree import split
from ftree.conventions import Task
from ftree.criteria.contract import Criterion, for_task
from ftree.criteria.traits import Traits
from ftree.data import RowFunction
from ftree.objectives import Objective
from ftree.objectives.recorded import truly_recorded
from ftree.objectives.usual import BY_LOSS, BY_TASK, with_leaf
from ftree.split import Stage
from ftree.split.pipelines import stages_in

_SCORING = (split.thresholds, split.subsets, split.one_against_rest, split.score, split.lookahead)


class Aim(NamedTuple):
    """A recipe's `objective` for one task. If it `is_usual`, the nodes answer classes or means.

    Unless it was given, `weighed` holds the traits of the criteria that had a say in it.
    """

    objective: Objective
    is_usual: bool
    weighed: tuple[Traits, ...] | None


def criteria_in(stage: Stage) -> list[Criterion]:
    """Return those of the built-in stages. One that a user's stage hides is caught when it runs."""
    return [step.criterion for step in stages_in(stage) if isinstance(step, _SCORING)]


def settle(
    task: Task,
    given: Objective | None,
    criteria: Iterable[Criterion],
    leaf: RowFunction | None,
    statistics: RowFunction | None,
) -> Aim:
    """Take the given objective, or the criteria's. `leaf` and `statistics` replace its own."""
    weighed = None
    if given is None:
        weighed = tuple(Traits.of(for_task(criterion, task)) for criterion in criteria)
        objective = _of_criteria(task, weighed, leaf, statistics is not None)
    elif leaf and given.record.gives == "targets":
        objective = with_leaf(given, leaf, loss_applies=True)
    else:
        objective = truly_recorded(attrs.evolve(given, estimate=leaf) if leaf else given)
    is_usual = objective is BY_TASK[task]
    if statistics:  # which the objective's criterion was not written for
        objective = attrs.evolve(objective, statistics=statistics, criterion=None)
    return Aim(objective, is_usual, weighed)


def _of_criteria(
    task: Task, weighed: Iterable[Traits], leaf: RowFunction | None, has_statistics: bool
) -> Objective:
    """Return the objective of the first criterion that brings leaves or a loss."""
    traits = next((each for each in weighed if each.leaf or each.loss), None)
    if traits is None:
        return with_leaf(BY_TASK[task], leaf, not has_statistics) if leaf else BY_TASK[task]
    objective = BY_LOSS[traits.loss] if traits.loss else BY_TASK[task]
    leaf = leaf or traits.leaf
    if leaf is None or leaf is objective.estimate:
        return objective
    reads_target = not has_statistics and not callable(traits.statistics)
    return with_leaf(objective, leaf, loss_applies=bool(traits.loss) or reads_target)
