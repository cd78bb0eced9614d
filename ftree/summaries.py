"""What the training rows at a node add up to."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise, repeat
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, name_of
from ftree.data import Table
from ftree.engine.members import Members, centre, count_classes
from ftree.engine.ragged import starts_of
from ftree.tree import Label, Node, Summary, Tree
from ftree.tree.model import trusted_tree
from ftree.tree.nodes import unchecked
from ftree.tree.schema import choose_class, plain


@attrs.frozen(eq=False)
class Rows:
    """The rows at one node, as a recipe's `statistics` and `leaf` functions see them.

    `y` holds numbers, or positions in `table.classes`; it is `[row, target]` if there are several.
    `rows["name"]` is a column that `fit` was told to ignore, or a feature.
    """

    table: Table
    index: NDArray[np.uint32]
    weight: Floats

    def __len__(self) -> int:
        return len(self.index)

    @property
    def y(self) -> NDArray[Any]:
        y = self.table.y[self.index].astype(np.int64 if self.table.classes else np.float64)
        return y[:, 0] if y.shape[1] == 1 else y

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name in self.table.side:
            return self.table.side[name].take(self.index, 0)
        for position, feature in enumerate(self.table.schema.features):
            if feature.name == name:
                values = self.table.x[self.index, position]
                if not feature.is_categorical:
                    return np.asarray(values)
                levels = np.array([*feature.levels, None], object)
                return np.asarray(levels[np.nan_to_num(values, nan=-1).astype(np.int64)])
        raise KeyError(
            f"rows has no column {name!r}; it has the features and the ignored columns "
            f"{list(self.table.side)}, and the target is rows.y"
        )


RowFunction: TypeAlias = Callable[[Rows], Any]


def rows_by_node(table: Table, members: Members) -> Iterator[Rows]:
    for begin, end in pairwise(members.starts.tolist()):
        yield Rows(table, members.rows[begin:end].copy(), members.weight[begin:end].copy())


class Totals(NamedTuple):
    """For each node, its weight and either its class counts or its means and sums of squares.

    The classes of all targets lie side by side. `values` come from a `leaf` function, if any.
    """

    weight: Floats
    counts: Floats
    means: Floats
    squares: Floats
    values: tuple[Any, ...] = ()

    @classmethod
    def concatenate(cls, parts: Sequence["Totals"]) -> "Totals":
        *arrays, values = zip(*parts, strict=True)
        weight, counts, means, squares = map(np.concatenate, arrays)
        return cls(weight, counts, means, squares, tuple(chain.from_iterable(values)))


def class_offsets(classes: Sequence[Sequence[Label]]) -> Ints:
    """Return where each target's classes start among those of all targets, and the total."""
    return starts_of(np.array(list(map(len, classes)), np.int64))


def add_up(
    table: Table, members: Members, offsets: Ints, leaf: RowFunction | None = None
) -> tuple[Totals, NDArray[Any]]:
    """Return each node's totals, and each slot's class or centred target."""
    values: tuple[Any, ...] = ()
    if leaf is not None:
        values = tuple(_own_value(leaf, rows) for rows in rows_by_node(table, members))
    none = np.empty((len(members.starts) - 1, 0))
    if table.classes:
        counts, labels = count_classes(members, table.y, offsets)
        return Totals(np.add.reduce(counts[:, : offsets[1]], 1), counts, none, none, values), labels
    weight, means, squares, centred = centre(members, table.y)
    return Totals(weight, none, means, squares, values), centred


def _own_value(leaf: RowFunction, rows: Rows) -> list[Any] | None:
    """Return a `leaf` function's answer for each target: a number, or a class's position."""
    if not len(rows):
        return None
    table, value = rows.table, plain(leaf(rows))
    targets = len(table.schema.targets)
    values = value if targets > 1 and isinstance(value, tuple) else (value,)
    if len(values) == targets:
        if not table.classes and all(isinstance(v, Real) and math.isfinite(v) for v in values):
            return list(values)
        if table.classes and all(map(tuple.__contains__, table.classes, values)):
            return list(map(tuple.index, table.classes, values))
    wanted = f"one of the classes {table.classes}" if table.classes else "a finite number"
    raise ValueError(
        f"the leaf function {name_of(leaf)} must return {wanted} for each target, "
        f"but returned {value!r} for a node of {len(rows)} rows"
    )


def summarise(table: Table, totals: Totals) -> list[Summary]:
    """Turn totals into summaries. The value of a node with no rows is left to the caller."""
    own = np.array([value or [0] * table.y.shape[1] for value in totals.values], table.y.dtype)
    values: list[Iterable[Any]]
    if table.classes:
        costs, risk = table.schema.costs, np.zeros(len(totals.weight))
        values, tallies = [], []
        for target, (begin, end) in enumerate(pairwise(class_offsets(table.classes))):
            counts = totals.counts[:, begin:end]
            label = own[:, target] if len(own) else choose_class(counts, costs)
            price = np.array(costs).T[label] if costs else np.arange(end - begin) != label[:, None]
            risk += (counts * price).sum(1)
            values.append(map(table.classes[target].__getitem__, label.tolist()))
            tallies.append(map(tuple, counts.tolist()))
        count = _by_node(tallies)
    else:
        means = own if len(own) else totals.means
        risk = (totals.squares + totals.weight[:, None] * (means - totals.means) ** 2).sum(1)
        values, count = means.T.tolist(), repeat(())
    fields = totals.weight.tolist(), _by_node(values), count, risk.tolist()
    return list(map(unchecked(Summary), *fields))


def _by_node(targets: Sequence[Iterable[Any]]) -> Iterable[Any]:
    return targets[0] if len(targets) == 1 else zip(*targets, strict=True)


def tree_for(table: Table, root: Node) -> Tree:
    """Return the tree of a root whose tests and summaries were made from this table."""
    classes = table.classes[0] if len(table.classes) == 1 else table.classes
    return trusted_tree(root, classes, table.schema)
