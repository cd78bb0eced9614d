"""What mistakes cost: a matrix, or what it costs to miss each class."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import attrs
from numpy.typing import ArrayLike

from ftree.tree import Label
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
