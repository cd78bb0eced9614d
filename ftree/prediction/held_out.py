"""Rows whose targets are known, read as a tree and its objective need them."""

from typing import NamedTuple, Unpack

import attrs

from ftree.data import ColumnsOrValues, Data, Orders, Table, labelled_table
from ftree.data.arguments import RowOptions
from ftree.data.dask_frames import collected
from ftree.data.frames import as_frame
from ftree.data.notices import listing
from ftree.objectives import Objective
from ftree.tree import Model, Tree
from ftree.tree.forest import check_tree


class Labelled(NamedTuple):
    """A table, and a tree that reads it: the given one, with any levels that the table adds."""

    tree: Tree
    table: Table


def read_labelled(
    tree: Tree,
    data: Data,
    target: ColumnsOrValues | None,
    objective: Objective,
    *,
    every_column: bool,
    ordered: Orders | None = None,
    **rows: Unpack[RowOptions],
) -> Labelled:
    """Return the table of `held_out_table`, with a tree that knows all its levels."""
    check_tree(tree)
    table = held_out_table(
        tree, data, target, objective, every_column=every_column, ordered=ordered, **rows
    )
    if table.schema.features != tree.schema.features:
        tree = attrs.evolve(tree, schema=attrs.evolve(tree.schema, features=table.schema.features))
    return Labelled(tree, table)


def held_out_table(
    tree: Model,
    data: Data,
    target: ColumnsOrValues | None,
    objective: Objective,
    *,
    every_column: bool,
    ordered: Orders | None = None,
    **rows: Unpack[RowOptions],
) -> Table:
    """Encode the columns that a tree tests, or `every_column`, which users' functions may read."""
    if hasattr(type(target), "fit"):
        raise TypeError("target must be a name or values, got a recipe; pass it as recipe=...")
    data, target, *given = collected(data, target, *rows.values())
    frame = as_frame(data)
    if objective.reads:  # an array holds more than the features, so match its x0, x1, ... by name
        frame = attrs.evolve(frame, named=True)
    table = labelled_table(
        tree,
        frame,
        target,
        reads=objective.reads,
        every_column=every_column,
        ordered=ordered,
        **dict(zip(rows, given, strict=True)),
    )
    if absent := [name for name in objective.reads if name not in table.side]:
        raise ValueError(
            f"the objective reads the column {listing(absent)}, which is missing; add it"
        )
    if objective.record.gives != "targets":
        refuse_new_classes(tree, table, 'if those are amounts, fit with task="regression"')
    return table


def refuse_new_classes(tree: Model, table: Table, remedy: str) -> None:
    for known, found in zip(tree.classes_by_target, table.classes, strict=True):
        if new := found[len(known) :]:
            raise ValueError(
                f"the tree's classes are {listing(known)}, but the data also has {listing(new)}; "
                f"{remedy}"
            )
