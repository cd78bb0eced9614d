"""What every recipe is: a function from a table to a model, and what it needs of that table."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, TypeVar

from ftree.conventions import Task, name_of
from ftree.data import Table
from ftree.objectives import Objective
from ftree.objectives.recorded import for_forest, objective_of
from ftree.tree import Model, combination_of, trees_of
from ftree.tree.samples import Pool

Fitted = TypeVar("Fitted", bound=Model, covariant=True)


class Needs(NamedTuple):
    """All that is asked of a learner before it has a table.

    Attributes:
        task: The only one that it serves, if there is one.
        task_is_implied: Nobody asked for that task, so plain amounts are not taken for classes.
        objective: The one that it was given. The table must hold the columns that it reads.
        own_objectives: By task, the one that it pursues, if that is not classes or means.
        class_weights: The factors that it puts on the classes' rows.
        keep: Columns that it uses even if they look like identifiers.
        binned: It reads only bins, so a Dask frame need not be collected.
        one_tree: Its model is a single tree.
    """

    task: Task | None = None
    task_is_implied: bool = False
    objective: Objective | None = None
    own_objectives: Mapping[Task, Objective] = MappingProxyType({})
    class_weights: Any = None
    keep: tuple[str, ...] = ()
    binned: bool = False
    one_tree: bool = True


class Learner(Protocol[Fitted]):
    """`Recipe`, `default`, `optimal`, `forest` and a user's own are all of this one kind.

    Each also states its `needs`. One that needs nothing but a task may give just that, as `task`.
    """

    def fit(self, table: Table) -> Fitted: ...


def needs_of(recipe: Any, task: Task | None = None) -> Needs:
    """Return what a recipe needs. Refuse what is no recipe, or is not one for the `task`."""
    has_needs = hasattr(recipe, "needs")
    is_learner = hasattr(recipe, "fit") and (has_needs or hasattr(recipe, "task"))
    if isinstance(recipe, type) or not is_learner:
        raise TypeError(
            "recipe must be a value such as ftree.cart(), ftree.cart(criterion) or "
            f"ftree.Recipe(split=pipeline), got {recipe!r}"
        )
    needs: Needs = recipe.needs if has_needs else Needs(recipe.task, task_is_implied=True)
    if task and needs.task not in (None, task):
        raise ValueError(f"recipe must be one for {task}, got one for {needs.task}: {recipe!r}")
    return needs


def check_one_tree(recipe: Learner[Model], why: str, remedy: str = "") -> None:
    if not needs_of(recipe).one_tree:
        remedy = remedy or "pass that of the forest's trees, such as ftree.cart()"
        raise TypeError(f"{why}, so its recipe cannot be a forest, got {name_of(recipe)}; {remedy}")


def objective_for(model: Model, recipe: Learner[Model] | None) -> Objective:
    """Return the objective that a recipe brings, if any, and otherwise the model's own."""
    trees_of(model)
    own = {} if recipe is None else needs_of(recipe, model.task).own_objectives
    objective = own.get(model.task) or objective_of(model)
    return for_forest(objective) if isinstance(combination_of(model), Pool) else objective
