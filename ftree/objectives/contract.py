"""An objective, and the checks on what its functions return."""

import reprlib
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import attrs
import numpy as np
from attrs.validators import optional
from numpy.typing import ArrayLike

from ftree.conventions import (
    Floats,
    PrintsAsCode,
    Range,
    Task,
    as_names,
    check_function,
    comparable,
    name_of,
)
from ftree.criteria import Criterion
from ftree.data import RowFunction, Rows, Table
from ftree.data.frames import column_name
from ftree.objectives.pooling import Pooling
from ftree.tree import Details, ObjectiveRecord
from ftree.tree.schema import check_labels, check_name

LossFunction: TypeAlias = Callable[[Floats, Rows], ArrayLike]
Measured: TypeAlias = float | tuple[float, ...] | None
Measure: TypeAlias = Callable[[Floats, Rows], Measured]

CUSTOM = ObjectiveRecord("custom", gives="number")
_IF_GIVEN = optional(check_function)


class TooFewRows(ValueError):
    """The root has too few rows for the objective to give an estimate."""


def column_names(names: str | Iterable[Hashable]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(column_name, names))


def _by_name(
    measures: Mapping[str, Measure] | Iterable[tuple[str, Measure]],
) -> tuple[tuple[str, Measure], ...]:
    return tuple((name, comparable(measure)) for name, measure in dict(measures).items())


@attrs.frozen(repr=False)
class Objective(PrintsAsCode):
    """What a node predicts, and what being wrong costs.

    Each of its functions gets a node's `Rows`.

    Args:
        estimate: `estimate(rows)` returns a finite number or a vector, which `predict` gives. If
            the rows are too few it may return None, and the node then answers as its parent does.
        loss: `loss(value, rows)` returns each row's unweighted loss under a value, which comes as
            an array. It must be finite, and may be negative. Pruning, importances and scores use
            it.
        statistics: `statistics(rows)` returns `[row, statistic]`, unweighted. Splits go by the fall
            in the variance of these, or of the target if there are none. A criterion given to the
            recipe sees their weighted sums instead.
        scores: `scores(rows)` returns `[row, score]`: how each row pulls at the node's estimate, as
            a residual does. Tests of significance, such as `ctree`'s, ask whether these depend on a
            column. By default they are the statistics, unless there is a `criterion` to read those.
        names: A name for each entry of a vector, for printing, pictures and exports.
        reads: Other columns that the functions need. They are never features, and prediction does
            not need them.
        criterion: The default criterion of a preset that is given this objective.
        min_leaf: The fewest rows that the estimate needs, whatever they weigh. A preset that is
            given no `min_leaf` of its own keeps so many in each leaf.
        task: "classification" or "regression", if it suits only one.
        details: `details(rows)` returns a dict of numbers and vectors for `summary.details`. The
            numbers print beside the leaves. Entries named `times` and `survival` make a curve,
            which pictures draw and `predict_survival` reads.
        constants: `constants(rows)` returns such a dict once, for all the training rows. The tree
            keeps it, so that new rows are judged on the same scale, and the other functions find it
            as `rows.constants`.
        nuisance: `nuisance(rows)` returns something for each of all the training rows, such as its
            estimated chance of treatment. The other functions read it as `rows.computed(nuisance)`,
            and a sample or a half of the rows keeps what the whole table gave.
        regressors: Features that make the estimate a line: an intercept, a slope for each, and then
            what each adds where it is missing. `predict` gives the line's value at each row.
        measures: Functions of `(predictions, rows)` by name, which `evaluate` reports.
        separable: Promise that a row's loss does not depend on the other rows, so that `evaluate`
            can score a Dask frame where it lies.
        pooling: How a forest estimates a built-in objective from a row's neighbours. Leave it out,
            and a forest takes the mean of its trees' estimates.
        record: How a built-in objective names itself in a saved tree. Leave it out.

    Examples:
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
    statistics: RowFunction | None = attrs.field(kw_only=True, default=None, validator=_IF_GIVEN)
    scores: RowFunction | None = attrs.field(kw_only=True, default=None, validator=_IF_GIVEN)
    names: tuple[str, ...] = attrs.field(kw_only=True, default=(), converter=as_names)
    reads: tuple[str, ...] = attrs.field(kw_only=True, default=(), converter=column_names)
    criterion: Criterion | None = attrs.field(kw_only=True, default=None, validator=_IF_GIVEN)
    min_leaf: float = attrs.field(kw_only=True, default=0, validator=Range(0))
    task: Task | None = attrs.field(kw_only=True, default=None)
    details: RowFunction | None = attrs.field(kw_only=True, default=None, validator=_IF_GIVEN)
    constants: RowFunction | None = attrs.field(kw_only=True, default=None, validator=_IF_GIVEN)
    nuisance: RowFunction | None = attrs.field(kw_only=True, default=None, validator=_IF_GIVEN)
    regressors: tuple[str, ...] = attrs.field(kw_only=True, default=(), converter=column_names)
    measures: tuple[tuple[str, Measure], ...] = attrs.field(
        kw_only=True, default=(), converter=_by_name
    )
    separable: bool = attrs.field(kw_only=True, default=False)
    pooling: Pooling | None = attrs.field(kw_only=True, default=None, repr=False)
    record: ObjectiveRecord = attrs.field(kw_only=True, default=CUSTOM, repr=False)

    def __attrs_post_init__(self) -> None:
        for role in "estimate", "loss", "statistics", "scores", "details", "constants":
            object.__setattr__(self, role, comparable(getattr(self, role)))
        for name in self.names:
            check_name("Objective: each of names", name)
        check_labels("Objective: names", self.names)
        check_labels("the regressors", self.regressors)

    def __repr__(self) -> str:
        if self.record.name == CUSTOM.name:
            return PrintsAsCode.__repr__(self)
        settings = ", ".join(f"{name}={value!r}" for name, value in self.record.settings)
        return f"{self.record.name}({settings})"

    def prepare(self, table: Table) -> Table:
        """Return the table with the nuisance, and the constants unless it has a tree's already."""
        for name in self.regressors:
            _check_regressor(table, name)
        if self.nuisance is not None and self.nuisance not in table.carried:
            found = Rows.everyone(table).computed(self.nuisance)
            table = attrs.evolve(table, carried={**table.carried, self.nuisance: found})
        if self.constants is None or table.constants:
            return table
        return attrs.evolve(table, constants=Details(self.constants(Rows.everyone(table))))

    def record_for(self, table: Table) -> ObjectiveRecord:
        """Return what a tree grown on a prepared table keeps of this."""
        record = self.record
        if table.constants:
            record = attrs.evolve(record, constants=table.constants)
        if self.regressors:
            return attrs.evolve(record, gives="line", names=self.regressors)
        if record.gives == "targets":
            return record
        value = self.checked_estimate(Rows.everyone(table))  # which shows its shape
        if value is None:
            raise self.too_few_rows(len(table))
        if self.names and len(self.names) != value.size:
            raise ValueError(
                f"the objective has {len(self.names)} names, {self.names}, but its estimate "
                f"{name_of(self.estimate)} returned {reprlib.repr(value.tolist())}; give one each"
            )
        if not value.ndim:
            return attrs.evolve(record, gives="number", names=())
        names = self.names or tuple(map(str, range(value.size)))
        return attrs.evolve(record, gives="vector", names=names)

    def too_few_rows(self, count: int) -> TooFewRows:
        if self.record.name != CUSTOM.name:
            return TooFewRows(f"{count} rows are too few for {self}; give it more")
        return TooFewRows(
            f"the estimate {name_of(self.estimate)} returned None for the root, of {count} rows, "
            "which has no parent to answer for it; give it more rows"
        )

    def checked_estimate(self, rows: Rows, shape: tuple[int, ...] | None = None) -> Floats | None:
        if (answer := self.estimate(rows)) is None:
            return None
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
    def tested_scores(self) -> RowFunction | None:
        """What a test of significance looks at, if not the target."""
        if self.record.gives == "targets":
            return self.scores
        if self.scores is None and self.statistics and self.criterion:
            raise ValueError(
                f"a test of significance cannot read the statistics that {name_of(self.criterion)} "
                "is meant for; give the objective scores=, such as each row's residual"
            )
        return self.scores or self.statistics

    @property
    def loss_reads_columns(self) -> bool:
        """Whether the loss may ask its rows for any feature, as a user's own may."""
        return self.record.name == CUSTOM.name or self.nuisance is not None

    @property
    def may_read_any_column(self) -> bool:
        """Whether the loss or the estimate may."""
        return self.loss_reads_columns or self.record.name == "leaf"


def _check_regressor(table: Table, name: str) -> None:
    feature = table.schema.by_name.get(name)
    if feature is None:
        raise ValueError(f"the regressor {name!r} is no feature; name a column besides the target")
    if feature.kind != "number":
        raise ValueError(
            f"the regressor {name!r} must hold numbers, but is {feature.kind}; convert it, to a "
            "column of 0 and 1 for each level if it has levels, or leave it to the splits"
        )
    if np.isinf(table.x[:, table.schema.positions[name]]).any():
        raise ValueError(f"the regressor {name!r} holds an infinity; make it finite, or missing")
