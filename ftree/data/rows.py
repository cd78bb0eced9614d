"""The rows at a node, as users' functions see them."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, read_only
from ftree.data.frames import column_name
from ftree.data.table import Table
from ftree.kernels.members import Members
from ftree.tree import Details


@attrs.frozen(eq=False)
class Rows:
    """The rows at a node, as an objective's functions get them.

    `rows["name"]` gives the values of a feature, or of a column named in the objective's `reads` or
    in `fit`'s `ignore`.

    `rows.table` has the whole table's `schema`, `classes`, `x[row, feature]`, `counts`,
    `group_numbers` and `row_weight`, the weight that is worth one independent row, and says whether
    its target was `dated` or held `durations`.

    Attributes:
        table: The training table, which may hold only some of the caller's rows.
        positions: These rows' positions in that table.
        weight: Each row's weight at this node.
    """

    table: Table
    positions: NDArray[np.uint32] = attrs.field(converter=read_only)
    weight: Floats = attrs.field(converter=np.array)

    @classmethod
    def everyone(cls, table: Table) -> "Rows":
        return cls(table, np.arange(len(table), dtype=np.uint32), table.weight)

    @classmethod
    def at(cls, table: Table, members: Members, node: int) -> "Rows":
        slots = slice(members.starts[node], members.starts[node + 1])
        return cls(table, members.rows[slots], members.weight[slots])

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def index(self) -> NDArray[np.integer]:
        """These rows' positions in the caller's data, whichever rows were left out or held out."""
        origin = self.table.origin
        return self.positions if origin is None else read_only(origin.rows[self.positions])

    @property
    def y(self) -> NDArray[Any]:
        """The targets: numbers, or positions in the classes; `[row, target]` for several."""
        y = self.table.targets_of(self.positions)
        return y[:, 0] if y.shape[1] == 1 else y

    @property
    def weight_each(self) -> Floats:
        """The weight of one copy of each row. A row with a count stands for several copies."""
        return self.table.weight_each[self.positions]

    @property
    def groups(self) -> Ints | None:
        """A number for each row's group, if `fit` was given `groups`."""
        return None if self.table.groups is None else self.table.groups[self.positions]

    @property
    def constants(self) -> Details:
        """What the objective's `constants` returned for the whole table."""
        return self.table.constants

    def computed(self, function: "RowFunction") -> NDArray[Any]:
        """Return these rows' part of `function(rows)`, which is called once for the whole table.

        Args:
            function: A function from `Rows` to an array with an entry for each row.
        """
        table = self.table
        if function not in table.computed:
            table.computed[function] = np.asarray(function(Rows.everyone(table)))
        return table.computed[function].take(self.positions, 0)

    def __getitem__(self, column: Hashable) -> NDArray[Any]:
        table = self.table
        name = column_name(column)
        if name in table.side:
            return table.side[name].take(self.positions, 0)
        if name not in table.schema.positions:
            raise KeyError(
                f"rows has no column {name!r}; it has the features and the side columns "
                f"{list(table.side)}, and the target is rows.y"
            )
        feature = table.schema.by_name[name]
        values = table.x[self.positions, table.schema.positions[name]]
        if not feature.is_categorical:
            return np.asarray(values)
        levels = np.array([*feature.levels, None], object)
        return np.asarray(levels[np.nan_to_num(values, nan=-1).astype(np.int64)])


RowFunction: TypeAlias = Callable[[Rows], Any]


def rows_by_node(table: Table, members: Members) -> Iterator[Rows]:
    return (Rows.at(table, members, node) for node in range(len(members.starts) - 1))
