"""The setting `monotonic`, and making a finished tree keep to it.

The search only favours splits that fit. Clipping the estimates is what guarantees the order,
whatever the stages, the missing values and the pruner did.
"""

from collections.abc import Iterable, Mapping
from typing import TypeAlias, assert_never

import numpy as np

from ftree.conventions import Ints
from ftree.data import Table
from ftree.data.frames import column_name
from ftree.data.notices import listing, suggestion
from ftree.objectives import Objective
from ftree.prune.shrinkage import with_estimates, with_risks
from ftree.search.monotonic import child_bounds
from ftree.tree import Cut, Grouping, Linear, Node, Schema, Tree, flatten

Directions: TypeAlias = tuple[tuple[str, int], ...]


def as_directions(given: Mapping[str, int] | Iterable[tuple[str, int]] | None) -> Directions:
    """Check them, and hold them as pairs, so that a recipe hashes."""
    try:
        pairs = dict(given or ()).items()
    except (TypeError, ValueError):
        raise TypeError(
            f"monotonic must map names to 1 or -1, as in {{'age': 1}}, got {given!r}"
        ) from None
    for name, direction in pairs:
        if direction not in (1, 0, -1):
            raise ValueError(
                f"monotonic must give {name!r} 1 to rise along it or -1 to fall, got {direction!r}"
            )
    return tuple(sorted((column_name(name), int(sign)) for name, sign in pairs if sign))


def directions_in(table: Table, objective: Objective, monotonic: Directions) -> Ints | None:
    """Return the direction of each of a table's features, and refuse what can have none."""
    if not monotonic:
        return None
    schema = table.schema
    classes = sum(map(len, table.classes))
    if objective.record.gives != "targets":
        raise ValueError(f"monotonic is for numbers and two classes, not {objective}; leave it out")
    if len(schema.targets) > 1 or classes > 2:
        got = listing(schema.targets) + (f" with {classes} classes" if classes else "")
        raise ValueError(
            f"monotonic needs one target, of numbers or two classes, got {got}; "
            "fit one target, or one class against the rest"
        )
    directions = np.zeros(len(schema.features), np.int64)
    for name, direction in monotonic:
        if name not in schema.by_name:
            hint = suggestion(name, list(schema.by_name))
            raise ValueError(f"monotonic names {name!r}, which is no feature{hint}; name one")
        if schema.by_name[name].kind == "nominal":
            raise ValueError(
                f"monotonic names {name!r}, which is nominal and so has no order; give it one "
                f"with ordered={{{name!r}: [low, ..., high]}}, or leave it out"
            )
        directions[schema.positions[name]] = direction
    return directions


def made_monotonic(
    tree: Tree, monotonic: Directions, objective: Objective, table: Table, rows: Ints | None = None
) -> Tree:
    """Clip the estimates of a tree that was grown on a table or some `rows`, from the root down."""
    if (directions := directions_in(table, objective, monotonic)) is None:
        return tree
    flat = flatten(tree)
    direction = np.array([_direction(node, tree.schema, directions) for node in flat.nodes])
    own = flat.estimates[:, -1]
    bounds = np.full((len(flat), 2), (-np.inf, np.inf))
    for nodes in flat.by_depth():
        above = np.unique(flat.parent[nodes])
        above = above[direction[above] != 0]
        eldest = flat.eldest[above] - nodes.start
        bounds[nodes] = child_bounds(
            bounds[flat.parent[nodes]], own[nodes], eldest, direction[above]
        )
    if ((clipped := own.clip(*bounds.T)) == own).all():
        return tree
    estimates = np.column_stack([1 - clipped, clipped] if tree.classes else [clipped])
    moved = with_estimates(tree, np.where((clipped != own)[:, None], estimates, flat.estimates))
    if moved.objective.has_risks or not tree.objective.has_risks:
        return moved
    return with_risks(moved, objective, table, np.arange(len(table)) if rows is None else rows)


def _direction(node: Node, schema: Schema, directions: Ints) -> int:
    """Return that of a split's column, or 0 if it has none or only asks whether it is missing."""
    if not node.questions:
        return 0
    question = node.questions[0]
    if isinstance(question.feature, Linear):
        for name, _ in question.feature.terms:
            if directions[schema.positions[name]]:
                raise ValueError(
                    f"monotonic cannot keep an order along {name!r}, which a split adds to other "
                    f"columns in {question.feature!r}; leave it out of one of the two"
                )
        return 0
    direction = int(directions[schema.positions[question.feature]])
    match question:
        case Cut(threshold=threshold):
            return direction if threshold < np.inf else 0
        case Grouping(name, groups):
            if direction and groups != schema.by_name[name].groups_at(len(groups[0]) - 1):
                raise ValueError(
                    f"monotonic needs {name!r} to be cut between neighbouring levels, but a "
                    f"stage grouped it as {groups}; leave one of the two out"
                )
            return direction if groups[1] else 0
        case _:
            assert_never(question)
