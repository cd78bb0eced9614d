"""An objective, and the checks on what its functions return."""

import reprlib
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeAlias

import attrs
import numpy as np
from attrs.validators import optional
from numpy.typing import ArrayLike

from ftree.conventions import Floats, PrintsAsCode, Task, as_names, check_function, name_of
from ftree.criteria import Criterion
from ftree.data import RowFunction, Rows, Table
from ftree.data.frames import column_name
from ftree.tree import ObjectiveRecord
from ftree.tree.schema import check_labels, check_name

LossFunction: TypeAlias = Callable[[Floats, Rows], ArrayLike]

CUSTOM = ObjectiveRecord("custom", gives="number")


def _columns(names: str | Iterable[Hashable]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(column_name, names))


@attrs.frozen(repr=False)
class Objective(PrintsAsCode):
    """What a node predicts, and what being wrong costs.

    - `estimate(rows)` returns a number or a vector: the node's value, which `predict` gives.
    - `loss(value, rows)` returns each row's loss under a value, unweighted. It may be negative.
      Pruning, importances and scores all go by it.
    - `statistics(rows)` returns `[row, statistic]`. Unless a recipe is given a criterion, splits
      go by the fall in the variance of these, or of the target if there are none.
    - `names` label the entries of a vector.
    - `reads` names the side columns that the functions need. They are never features.
    - `criterion` and `task` are the defaults of the recipes that take this objective.

    >>> import ftree
    >>> midrange = Objective(
    ...     estimate=lambda rows: (rows.y.min() + rows.y.max()) / 2,
    ...     loss=lambda value, rows: (rows.y - value) ** 4,
    ... )
    >>> stump = ftree.cart(objective=midrange, max_depth=1)
    >>> tree = ftree.fit({"x": [1, 2, 3, 9]}, [0, 0, 3, 20], stump)
    >>> ftree.predict(tree, {"x": [2]})
    array([1.5])
    """

    estimate: RowFunction = attrs.field(validator=check_function)
    loss: LossFunction = attrs.field(validator=check_function)
    statistics: RowFunction | None = attrs.field(
        kw_only=True, default=None, validator=optional(check_function)
    )
    names: tuple[str, ...] = attrs.field(kw_only=True, default=(), converter=as_names)
    reads: tuple[str, ...] = attrs.field(kw_only=True, default=(), converter=_columns)
    criterion: Criterion | None = attrs.field(
        kw_only=True, default=None, validator=optional(check_function)
    )
    task: Task | None = attrs.field(kw_only=True, default=None)
    record: ObjectiveRecord = attrs.field(kw_only=True, default=CUSTOM, repr=False)

    def __attrs_post_init__(self) -> None:
        for name in self.names:
            check_name("Objective: each of names", name)
        check_labels("Objective: names", self.names)

    def __repr__(self) -> str:
        if self.record.name == CUSTOM.name:
            return PrintsAsCode.__repr__(self)
        settings = ", ".join(f"{name}={value!r}" for name, value in self.record.settings)
        return f"{self.record.name}({settings})"

    def record_for(self, table: Table) -> ObjectiveRecord:
        """Return what a tree grown on a table keeps of this. One estimate shows its shape."""
        if self.record.gives == "targets":
            return self.record
        value = self.checked_estimate(Rows.everyone(table))
        if self.names and len(self.names) != value.size:
            raise ValueError(
                f"the objective has {len(self.names)} names, {self.names}, but its estimate "
                f"{name_of(self.estimate)} returned {reprlib.repr(value.tolist())}; give one each"
            )
        if not value.ndim:
            return attrs.evolve(self.record, gives="number", names=())
        names = self.names or tuple(map(str, range(value.size)))
        return attrs.evolve(self.record, gives="vector", names=names)

    def checked_estimate(self, rows: Rows, shape: tuple[int, ...] | None = None) -> Floats:
        answer = self.estimate(rows)
        value = np.array(answer)
        numeric = value.dtype.kind in "fiub" and value.ndim <= 1 and value.size > 0
        if not numeric or not np.isfinite(value).all() or shape not in (None, value.shape):
            wanted = "a finite number or a vector of them"
            if shape is not None:
                wanted = f"{shape[0]} finite numbers" if shape else "a finite number"
            raise ValueError(
                f"the estimate {name_of(self.estimate)} must return {wanted}, but returned "
                f"{reprlib.repr(answer)} for a node of {len(rows)} rows; handle small nodes in "
                "it or set min_leaf, and give a class as its position"
            )
        return value.astype(np.float64)

    def checked_loss(self, value: Floats, rows: Rows) -> Floats:
        answer: Any = self.loss(value.copy(), rows)
        losses = np.array(answer)
        if losses.dtype.kind not in "fiub" or losses.shape != (len(rows),):
            got = f"shape {losses.shape}" if losses.dtype.kind in "fiub" else reprlib.repr(answer)
            raise ValueError(
                f"the loss {name_of(self.loss)} must return a number for each of {len(rows)} "
                f"rows, but returned {got}; add up over a vector's entries, and not over the rows"
            )
        if not (finite := np.isfinite(losses)).all():
            raise ValueError(
                f"the loss {name_of(self.loss)} returned {losses[~finite][0]} for row "
                f"{rows.index[~finite][0]} under the value {value.tolist()}; keep it finite, for "
                "example by clipping before a logarithm"
            )
        return losses.astype(np.float64)

    @property
    def loss_reads_columns(self) -> bool:
        """Whether the loss may ask its rows for more than their targets."""
        return self.record.name == CUSTOM.name or bool(self.reads)
