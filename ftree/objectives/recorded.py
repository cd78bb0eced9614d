"""From what a tree keeps of its objective back to the objective, as far as that is possible."""

import attrs

from ftree import objectives
from ftree.conventions import Floats
from ftree.objectives.contract import CUSTOM, Objective
from ftree.objectives.losses import Mistakes
from ftree.objectives.usual import BY_LOSS, BY_TASK, NO_LOSS, Unavailable, with_leaf
from ftree.tree import Model, ObjectiveRecord, Tree, flatten
from ftree.tree.model import USUAL

_BUILT_IN = frozenset(objectives.__all__) - {"Objective"}
_AGAIN = (
    "pass the recipe that grew it as recipe=, "
    "or to a pruner as ftree.training(data, target, recipe)"
)


def objective_of(tree: Model) -> Objective:
    """Return a tree's objective. A user's function, which no tree holds, refuses when called."""
    name = tree.objective.name
    simple = BY_LOSS | {USUAL.name: BY_TASK[tree.task]}
    if name in simple:
        return simple[name]
    if name in _BUILT_IN:
        return _made_again(tree.objective)
    estimate = Unavailable(
        f"the tree's values come from a function that it does not hold; {_AGAIN}"
    )
    if name == "leaf":
        loss = dict(tree.objective.settings).get("loss")
        return with_leaf(
            simple.get(str(loss), simple[USUAL.name]), estimate, loss_applies=loss in simple
        )
    loss = Unavailable(f"the tree is judged by a loss that it does not hold; {_AGAIN}")
    record = attrs.evolve(tree.objective, has_risks=True)
    return Objective(estimate, loss, regressors=record.regressors, record=record)


def _made_again(record: ObjectiveRecord) -> Objective:
    objective: Objective = getattr(objectives, record.name)(**dict(record.settings))
    return objective


def for_forest(objective: Objective) -> Objective:
    """Return a built-in objective with the settings that its pooling asks for."""
    record = objective.record
    if not (objective.pooling and objective.pooling.settings and objective == _made_again(record)):
        return objective
    settings = dict(record.settings) | dict(objective.pooling.settings)
    return _made_again(attrs.evolve(record, settings=settings.items()))


def truly_recorded(objective: Objective) -> Objective:
    """Record as "custom" a copy of a built-in objective that has another estimate or loss.

    Otherwise its trees would be judged, once loaded, by the functions that it replaced.
    """
    record = objective.record
    if record.name not in _BUILT_IN:
        return objective
    original = _made_again(record)
    if objective.estimate == original.estimate and objective.loss == original.loss:
        return objective
    gives = record.gives if objective.estimate == original.estimate else CUSTOM.gives
    separable = objective.separable and objective.loss == original.loss
    custom = attrs.evolve(CUSTOM, gives=gives)
    return attrs.evolve(objective, separable=separable, pooling=None, record=custom)


def same_kind(one: ObjectiveRecord, other: ObjectiveRecord) -> bool:
    """Tell whether two records are of one objective, whatever rows it was applied to."""
    return attrs.evolve(one, has_risks=other.has_risks, constants=other.constants) == other


def check_same_objective(tree: Model, record: ObjectiveRecord, what: str) -> None:
    """Refuse to mix the values or the losses of two objectives in one tree."""
    ours, theirs = tree.objective, record
    if not same_kind(ours, theirs):
        raise ValueError(
            f"the tree has the objective {_describe(ours)}, but {what} has {_describe(theirs)}; "
            "use the recipe that grew it, or first give it the other objective with refit"
        )


def _describe(record: ObjectiveRecord) -> str:
    details = [*(f"{name}={value!r}" for name, value in record.settings), *record.names]
    return f"{record.name!r}" + (f" ({', '.join(details)})" if details else "")


def known_risks(tree: Tree) -> Floats:
    """Return the risk of each node of the flat tree, for whatever cannot do without."""
    risks = flatten(tree).risk
    if tree.objective.has_risks:
        return risks
    if objective_of(tree).loss == NO_LOSS:
        raise ValueError(NO_LOSS.reason)
    raise ValueError(
        "the tree was shrunk or edited without its rows, or built with no risk in a summary, so "
        "its nodes' losses are not known; prune and rank before that, give each Summary its risk, "
        "or work them out again with refit"
    )


def counts_mistakes(tree: Model) -> bool:
    """Say whether a tree is judged by its wrong labels, a loss too coarse to measure gains by."""
    return objective_of(tree).loss == Mistakes()
