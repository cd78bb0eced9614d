"""The targets, weights and counts of a Dask frame, and which of a partition's rows count."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ftree.conventions import Floats
from ftree.data.columns import Column
from ftree.data.dask_frames import is_dask, partitions_in_step, without_rows
from ftree.data.frames import as_frame, column_name
from ftree.data.notices import counted, listing, warn
from ftree.data.reading import read_column
from ftree.data.targets import MAX_WEIGHT, checked_counts, checked_weights
from ftree.partitioned.passes import Partitions


class Counted(NamedTuple):
    """The `rows` of a partition that have targets and weight, and how many were `unlabelled`.

    Each stands for its `counts` of rows, which all have its `weight_each`.
    """

    rows: Any
    weight_each: Floats
    counts: Floats
    unlabelled: int

    @property
    def weight(self) -> Floats:
        return self.weight_each * self.counts


class Roles(NamedTuple):
    """The labels of the columns that hold the targets, the weights and the counts.

    The `namesakes` are the columns that have the name of a series that was given for any of them.
    """

    targets: list[Hashable]
    weights: list[Hashable]
    counts: list[Hashable]
    namesakes: list[Hashable]

    @property
    def labels(self) -> list[Hashable]:
        return [*self.targets, *self.weights, *self.counts]

    def counted(self, partition: Any) -> Counted:
        def numbers(labels: list[Hashable], checked: Callable[[Column], Floats]) -> Floats:
            if not labels or not len(partition):
                return np.ones(len(partition))
            return checked(read_column(column_name(labels[0]), partition[labels[0]]))

        weight = numbers(self.weights, checked_weights)
        counts = numbers(self.counts, checked_counts)
        labelled = partition[self.targets].notna().all(axis=1).to_numpy(bool)
        kept = labelled & (weight * counts > 0)
        rows = partition if kept.all() else partition[kept]
        return Counted(rows, weight[kept], counts[kept], int((~labelled).sum()))


class WeightTotals(NamedTuple):
    """What some counted rows add up to.

    There are so many `lines`, which stand for so many `rows`. The `lightest` and the `heaviest` are
    weights of single rows, and they may all be `whole` numbers.
    """

    lines: int
    rows: float
    unlabelled: int
    weight: float
    lightest: float
    heaviest: float
    whole: bool

    @classmethod
    def of(cls, some: Counted) -> "WeightTotals":
        each = some.weight_each
        return cls(
            lines=len(each),
            rows=some.counts.sum(),
            unlabelled=some.unlabelled,
            weight=some.weight.sum(),
            lightest=each.min(initial=np.inf),
            heaviest=each.max(initial=0),
            whole=bool((each == np.rint(each)).all()),
        )

    @classmethod
    def total(cls, parts: Sequence["WeightTotals"]) -> "WeightTotals":
        return cls(
            lines=sum(part.lines for part in parts),
            rows=sum(part.rows for part in parts),
            unlabelled=sum(part.unlabelled for part in parts),
            weight=sum(part.weight for part in parts),
            lightest=min(part.lightest for part in parts),
            heaviest=max(part.heaviest for part in parts),
            whole=all(part.whole for part in parts),
        )

    @property
    def unit(self) -> float:
        """What to divide weights by. As in memory, those that average below 1 get a mean of 1."""
        equal = self.lightest == self.heaviest
        return min(1.0, self.heaviest if equal else self.weight / self.rows)

    def check(self, roles: Roles) -> None:
        """Refuse or warn of a whole frame as in memory."""
        if not self.lines:
            raise ValueError(
                "data has no row with a target and a weight above 0; give at least one"
            )
        if self.weight > MAX_WEIGHT:
            raise ValueError(f"weights must total at most {MAX_WEIGHT:g}; scale them down")
        if self.unlabelled:
            names = listing(list(map(column_name, roles.targets)))
            warn(f"left out {counted(self.unlabelled, 'row')} with a missing target {names}")


class Inputs(NamedTuple):
    """A Dask `frame`, and the Dask `series` that came with it, by the labels they were given."""

    frame: Any
    series: dict[str, Any]

    @property
    def outline(self) -> Any:
        """A pandas frame with the columns of both, and no rows."""
        return _paired(list(self.series), *map(without_rows, [self.frame, *self.series.values()]))

    def partitions(self, labels: Iterable[Hashable]) -> Partitions[Any]:
        """Return some of the frame's columns, with all the series."""
        from dask import delayed

        frame = self.frame[[label for label in dict.fromkeys(labels) if label not in self.series]]
        if not self.series:
            return Partitions(frame.to_delayed())
        # Dask's own `assign` would join on an index that repeats.
        pair = delayed(partial(_paired, list(self.series)))
        each = list(map(partitions_in_step, [frame, *self.series.values()]))
        if any(len(own) != len(each[0]) for own in each):
            raise _mismatch()
        return Partitions([pair(*parts) for parts in zip(*each, strict=True)])


def _paired(labels: list[str], partition: Any, *series: Any) -> Any:
    if not all(partition.index.equals(values.index) for values in series):
        raise _mismatch()
    return partition.assign(**{name: own.array for name, own in zip(labels, series, strict=True)})


def _mismatch() -> ValueError:
    return ValueError(
        "a series must have the partitions and the index of the Dask frame; "
        "join it to the frame, and pass its name"
    )


def with_roles(data: Any, target: Any, weights: Any, counts: Any) -> tuple[Inputs, Roles]:
    """Return the frame with any series that were given, and the labels of what was given."""
    source = Inputs(data, {})
    series = [given for given in (target, weights, counts) if _is_series(given)]
    namesakes = [own.name for own in series if own.name in data.columns]
    source, targets = _with_columns(source, target, "target", "y")
    source, weighted_by = _with_one_column(source, weights, "weights")
    source, counted_by = _with_one_column(source, counts, "counts")
    return source, Roles(targets, weighted_by, counted_by, namesakes)


def _is_series(given: Any) -> bool:
    return is_dask(given) and given.ndim == 1


def _with_one_column(source: Inputs, given: Any, argument: str) -> tuple[Inputs, list[Hashable]]:
    if given is None:
        return source, []
    source, labels = _with_columns(source, given, argument, argument)
    if len(labels) > 1:
        raise ValueError(f"{argument} must be one column, got {len(labels)}")
    return source, labels


def _with_columns(
    source: Inputs, given: Any, argument: str, unnamed: str
) -> tuple[Inputs, list[Hashable]]:
    data = source.frame
    outline = as_frame(without_rows(data))
    if _is_series(given):
        if given.name in data.columns and given.__dask_keys__() == data[given.name].__dask_keys__():
            return source, [given.name]
        name = unnamed if given.name is None else column_name(given.name)
        while outline.has(name) or name in source.series:
            name += "_"
        return Inputs(data, {**source.series, name: given}), [name]
    names = list(given) if isinstance(given, list | tuple) and not outline.has(given) else [given]
    if not 0 < len(names) <= len(outline.names) or not all(isinstance(n, Hashable) for n in names):
        raise TypeError(
            f"with a Dask frame, {argument} must name its columns or be a Dask series, got "
            f"{type(given).__name__}; add the values to the frame as a column"
        )
    return source, [data.columns[outline.find(name, argument)] for name in names]
