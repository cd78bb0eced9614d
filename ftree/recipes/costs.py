"""What mistakes cost, as a matrix or by the class that is missed, and deciding by that."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias, overload

import attrs
from numpy.typing import ArrayLike

from ftree.objectives.losses import Mistakes
from ftree.objectives.recorded import counts_mistakes
from ftree.tree import Answer, Forest, Label, Model, SummaryArrays, Tree, flatten, trees_of
from ftree.tree.model import grown_tree
from ftree.tree.nodes import unchecked
from ftree.tree.schema import Costs, check_costs, plain

GivenCosts: TypeAlias = ArrayLike | Mapping[Any, float]


@attrs.frozen(repr=False)
class CostsOfMisses:
    """A dict of costs in a form that hashes. Bare pairs could pass for a matrix."""

    pairs: tuple[tuple[Label, float], ...]

    def __attrs_post_init__(self) -> None:
        for label, cost in self.pairs:
            if not (isinstance(cost, int | float) and 0 <= cost < math.inf):
                raise ValueError(
                    f"costs must be finite numbers of at least 0, got {cost!r} for {label!r}"
                )

    def __repr__(self) -> str:
        return repr(dict(self.pairs))


def as_costs(given: GivenCosts | CostsOfMisses | None) -> Costs | CostsOfMisses | None:
    if isinstance(given, Mapping):
        return CostsOfMisses(plain(list(given.items())))
    return plain(given)  # type: ignore[no-any-return]


def cost_matrix(costs: Costs | CostsOfMisses, classes: tuple[Label, ...]) -> Costs:
    """Return `[true][predicted]`. To miss a class that a dict leaves out costs 1."""
    if not isinstance(costs, CostsOfMisses):
        check_costs(costs, classes)
        return costs
    of_missing = dict(costs.pairs)
    if strange := [label for label in of_missing if label not in classes]:
        raise ValueError(f"costs names {strange[0]!r}, but the classes are {classes}")
    return tuple(
        tuple(0 if predicted == true else of_missing.get(true, 1) for predicted in classes)
        for true in classes
    )


@overload
def with_costs(model: Tree, costs: GivenCosts | CostsOfMisses | None) -> Tree: ...
@overload
def with_costs(model: Forest, costs: GivenCosts | CostsOfMisses | None) -> Forest: ...
def with_costs(model: Model, costs: GivenCosts | CostsOfMisses | None) -> Model:
    """Return a model with the same splits and probabilities, which answers the cheapest class.

    It keeps the costs, so it decides alike when it is scored, explained, drawn, exported or saved.
    To answer "bad" where its probability is over t, give `{"bad": 1 - t, "good": t}`. A tie goes to
    the first of the sorted classes. Labels that `leaf=` or an edit gave are replaced.

    Args:
        model: A `Tree` or a `Forest` with classes, for one target.
        costs: What it costs to miss each class, as a dict in which a class left out costs 1, or
            else `costs[true][predicted]` in the order of `model.classes`. None takes them off.
    """
    trees = trees_of(model)
    given = as_costs(costs)
    if given is None and model.schema.costs is None:
        return model
    if len(model.answer.classes) != 1:
        raise ValueError(
            "costs choose a label, so they need a model with classes for one target, got one of "
            + ("several targets; fit one for each" if model.answer.classes else "numbers")
        )
    matrix = None if given is None else cost_matrix(given, model.classes)
    decided = [_deciding_by(tree, matrix) for tree in trees]
    return attrs.evolve(model, trees=decided) if isinstance(model, Forest) else decided[0]


def _deciding_by(tree: Tree, costs: Costs | None) -> Tree:
    flat = flatten(tree)
    schema = attrs.evolve(tree.schema, costs=costs)
    answer = Answer.of(schema, tree.classes_by_target, tree.objective)
    if not isinstance(flat.rows, SummaryArrays) and flat.weight.all():  # labels are yet to be made
        grown = attrs.evolve(flat, schema=schema, answer=answer)
        return grown_tree(grown, tree.classes, tree.objective)
    choices = answer.choose(flat.estimates)
    risk = flat.risk
    if tree.objective.has_risks and counts_mistakes(tree):
        by_class = Mistakes().by_class(answer.classes[0], choices[:, 0], flat.estimates)
        risk = (flat.counts * by_class[:, :-1]).sum(1)
    summaries = answer.summaries(flat.summaries._replace(choices=choices, risk=risk))
    return unchecked(Tree)(flat.with_summaries(summaries), tree.classes, schema, tree.objective)
