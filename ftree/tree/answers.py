"""What kind of answer a tree gives. This is data: how answers are found is up to an objective.

Many nodes' answers are held as two arrays. `choices[node, part]` is what `predict` gives, with a
class as its position. `estimates[node, entry]` are the numbers that can be averaged: the shares of
the classes, or the numbers themselves.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise, repeat
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ftree.conventions import Floats, Ints, check_choice, first_best, read_only
from ftree.tree.details import NO_DETAILS, Details, as_details
from ftree.tree.nodes import Summary, trusted_summary
from ftree.tree.schema import Costs, Label, Schema, check_labels, check_name, plain

Choices: TypeAlias = NDArray[Any]
Gives: TypeAlias = Literal["targets", "number", "vector", "line"]

_MANY_CLASSES = 64


def _by_name(settings: Iterable[tuple[str, Any]]) -> tuple[tuple[str, Any], ...]:
    return tuple((name, plain(value)) for name, value in sorted(dict(settings).items()))


@attrs.frozen
class ObjectiveRecord:
    """What a tree keeps of its objective.

    `name` and `settings` identify a built-in one. It `gives` a label or a number for each of the
    "targets", one "number", a "vector" whose entries have `names`, or a "line" in the features so
    named. Without `has_risks`, the summaries' risks are not known, and are 0. `constants` are what
    the objective took from the training rows as a whole.
    """

    name: str = "usual"
    settings: tuple[tuple[str, Any], ...] = attrs.field(default=(), converter=_by_name)
    gives: Gives = "targets"
    names: tuple[str, ...] = attrs.field(default=(), converter=plain)
    has_risks: bool = True
    constants: Details = attrs.field(default=NO_DETAILS, converter=as_details, repr=False)

    def __attrs_post_init__(self) -> None:
        check_choice("what an objective gives", self.gives, get_args(Gives))
        check_labels("the names of a vector's entries", self.names)
        for name in self.names:
            check_name("the name of a vector's entry", name)
        if bool(self.names) != (self.gives in ("vector", "line")):
            raise ValueError(f"a vector or a line, and nothing else, has names, got {self}")

    @property
    def regressors(self) -> tuple[str, ...]:
        return self.names if self.gives == "line" else ()

    @property
    def entries(self) -> tuple[str, ...]:
        """The names of the entries of an estimate that is a vector or a line."""
        if not self.regressors:
            return self.names
        return ("intercept", *self.names, *(f"{name} missing" for name in self.names))

    @property
    def shape(self) -> tuple[int, ...]:
        """That of an estimate, unless it is for the targets."""
        return (len(self.entries),) if self.names else ()


class Line(NamedTuple):
    """The entries of a line, or of many: `when_missing` is what each regressor then adds."""

    intercept: Floats
    slopes: Floats
    when_missing: Floats

    @classmethod
    def of(cls, value: ArrayLike) -> "Line":
        entries = np.asarray(value, np.float64)
        return cls(entries[..., 0], *np.split(entries[..., 1:], 2, axis=-1))

    def at(self, x: Floats) -> Floats:
        """Return its value for each of `x[row, regressor]`."""
        terms = self.slopes * np.where(self.slopes == 0, 0, x)  # as 0 times an infinity is NaN
        return np.asarray(self.intercept + np.where(np.isnan(x), self.when_missing, terms).sum(1))


@attrs.frozen
class Classes:
    """One of the `labels`: the likeliest, or the cheapest under `costs[true][predicted]`."""

    labels: tuple[Label, ...]
    costs: Costs | None = None

    choice_type = np.int64

    @property
    def width(self) -> int:
        return len(self.labels)

    @cached_property
    def prices(self) -> Floats | None:
        return None if self.costs is None else read_only(np.array(self.costs, float))

    def merits(self, estimates: Floats) -> Floats:
        """Return how good it is to answer each class, given `[..., class]` shares or counts."""
        return estimates if self.prices is None else -(estimates @ self.prices)

    def choose(self, estimates: Floats) -> Choices:
        return first_best(self.merits(estimates))

    def encode(self, values: Iterable[Any]) -> Choices:
        positions = {label: i for i, label in enumerate(self.labels)}
        return np.fromiter(map(positions.__getitem__, values), self.choice_type)

    def as_points(self, choices: Choices) -> Floats:
        return np.asarray(choices[:, None] == np.arange(self.width), np.float64)

    def decode(self, choices: Choices) -> Iterable[Any]:
        return map(self.labels.__getitem__, choices.tolist())

    def accepts(self, value: Any) -> bool:
        return value in self.labels

    def holds(self, value: Any, counts: Any) -> bool:
        counted = isinstance(counts, tuple) and len(counts) == self.width > 0
        return counted and self.accepts(value) and not isinstance(counts[0], tuple)

    def describe_value(self) -> str:
        return f"one of the classes {self.labels}"

    def describe_summary(self) -> str:
        return f"{self.describe_value()} as its value, and a count for each"


@attrs.frozen
class Number:
    """A number, such as a mean."""

    labels = ()
    width = 1
    choice_type = np.float64

    def choose(self, estimates: Floats) -> Choices:
        return estimates[:, 0]

    def encode(self, values: Iterable[Any]) -> Choices:
        return np.fromiter(values, self.choice_type)

    def as_points(self, choices: Choices) -> Floats:
        return choices[:, None]

    def decode(self, choices: Choices) -> Iterable[Any]:
        return choices.tolist()  # type: ignore[no-any-return]

    def accepts(self, value: Any) -> bool:
        return isinstance(value, Real) and math.isfinite(value)

    def holds(self, value: Any, counts: Any) -> bool:
        return isinstance(value, int | float) and math.isfinite(value) and not counts

    def describe_value(self) -> str:
        return "a finite number"

    def describe_summary(self) -> str:
        return f"{self.describe_value()} as its value and no counts (for labels, pass classes=)"


Part: TypeAlias = Classes | Number


@attrs.frozen
class Answer:
    """The `parts` of an answer, with their `names`: one, one for each target, or a vector's.

    This is the one place that knows whether a node's value is bare or a tuple. With `regressors`,
    the vector is a line, and a row is answered with the line's value there.
    """

    parts: tuple[Part, ...]
    names: tuple[str, ...]
    is_vector: bool = False
    regressors: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, schema: Schema, classes: Sequence[tuple[Label, ...]], record: ObjectiveRecord
    ) -> "Answer":
        """Return the answer of a tree with these classes for each target, and this objective."""
        if names := record.entries:
            return cls((Number(),) * len(names), names, True, record.regressors)
        if record.gives == "number":
            return cls((Number(),), (", ".join(schema.targets),))
        parts = tuple(Classes(labels, schema.costs) for labels in classes)
        return cls(parts or (Number(),) * len(schema.targets), schema.targets)

    @property
    def is_bare(self) -> bool:
        return len(self.parts) == 1 and not self.is_vector

    @cached_property
    def classes(self) -> tuple[Classes, ...]:
        """The parts, if they are labels, and otherwise none."""
        return tuple(part for part in self.parts if isinstance(part, Classes))

    @cached_property
    def entries(self) -> tuple[slice, ...]:
        """Where each part lies among the estimates, and among the counts."""
        ends = accumulate((part.width for part in self.parts), initial=0)
        return tuple(slice(start, stop) for start, stop in pairwise(ends))

    @property
    def starts(self) -> Ints:
        return np.array([entries.start for entries in self.entries])

    @property
    def width(self) -> int:
        return int(self.entries[-1].stop)

    @property
    def class_count(self) -> int:
        """The number of counts that a node has."""
        return sum(part.width for part in self.classes)

    def pack(self, per_part: Iterable[Any]) -> Any:
        """Return something for each part, in the form that a summary's value has; or `()`."""
        packed = tuple(per_part)
        return packed[0] if packed and self.is_bare else packed

    def unpack(self, value: Any) -> tuple[Any, ...]:
        """Undo `pack`."""
        return (value,) if self.is_bare else value

    def counts_of(self, summary: Summary) -> tuple[tuple[float, ...], ...]:
        """Return a summary's counts for each part. A number has none."""
        return self.unpack(summary.counts) if summary.counts else ((),) * len(self.parts)

    def mistakes(self, summary: Summary) -> float:
        """Return the weight of the rows that a summary's labels get wrong, or what those cost."""
        total = 0.0
        each = zip(self.classes, self.unpack(summary.value), self.counts_of(summary), strict=True)
        for part, label, counts in each:
            chosen = part.labels.index(label)
            wrong = np.arange(part.width) != chosen
            total += float(np.dot(counts, wrong if part.prices is None else part.prices[:, chosen]))
        return total

    def split(self, estimates: Floats) -> list[Floats]:
        """Return each part's share of `[..., entry]`."""
        return [estimates[..., entries] for entries in self.entries]

    def by_class(self, entries: Floats) -> list[Floats]:
        """Return the share of `[..., entry]` for each of the parts that are `classes`."""
        return self.split(entries)[: len(self.classes)]

    def blank_choices(self, nodes: int) -> Choices:
        return np.zeros((nodes, len(self.parts)), self.parts[0].choice_type)

    def as_points(self, choices: Choices) -> Floats:
        """Return `[node, entry]`: the numbers, or 1 for each class chosen and 0 for the others."""
        each = zip(self.parts, choices.T, strict=True)
        return np.hstack([part.as_points(own) for part, own in each])

    def choose(self, estimates: Floats) -> Choices:
        choices = self.blank_choices(len(estimates))
        for i, (part, entries) in enumerate(zip(self.parts, self.entries, strict=True)):
            choices[:, i] = part.choose(estimates[:, entries])
        return choices

    def estimate(self, choices: Choices, counts: Floats, shift: Floats | None = None) -> Floats:
        """Return the estimates that go with some nodes' choices, counts and shift."""
        if not self.classes:
            return choices.copy()
        shares = np.concatenate([_shares(own) for own in self.split(counts)], axis=1)
        return shares if shift is None else shares + shift

    def encode(self, values: Sequence[Any]) -> Choices:
        """Return the choices that the values of some summaries stand for."""
        columns = [values] if self.is_bare else zip(*values, strict=True)
        each = zip(self.parts, columns, strict=True)
        return np.column_stack([part.encode(column) for part, column in each])

    def present(self, choices: Choices, labels: NDArray[Any] | None = None) -> NDArray[Any]:
        """Return choices as `predict` does, or with other `labels` for the classes of all parts."""
        shown = choices
        if self.classes:
            shown = (self._labels if labels is None else labels)[choices + self.starts]
        return shown[:, 0] if self.is_bare else shown

    @cached_property
    def _labels(self) -> NDArray[Any]:
        """The classes of all parts. Text is kept as objects, as NumPy's own strings are lossy."""
        labels = [label for part in self.parts for label in part.labels]
        typed = np.array(labels)
        same = typed.dtype.kind in "biuf" and repr(typed.tolist()) == repr(labels)
        return read_only(typed if same else np.array(labels, object))

    def summaries(self, nodes: "SummaryArrays") -> list[Summary]:
        """Return a summary for each of some nodes."""
        values = [part.decode(own) for part, own in zip(self.parts, nodes.choices.T, strict=True)]
        tallies = [_as_tuples(own) for own in self.by_class(nodes.counts)]
        counts = self._by_node(tallies) if tallies else repeat(())
        shifts = repeat(()) if nodes.shift is None else _unless_zero(nodes.shift)
        weights, risks = nodes.weight.tolist(), nodes.risk.tolist()
        details = nodes.details or repeat(NO_DETAILS)
        fields = weights, self._by_node(values), counts, risks, shifts, details
        return list(map(trusted_summary, *fields))

    def arrays(self, summaries: Sequence[Summary]) -> "SummaryArrays":
        """Undo `summaries`."""
        counts = [summary.counts for summary in summaries]
        shifts = [summary.shift for summary in summaries]
        zeros = (0.0,) * self.width
        return SummaryArrays(
            weight=np.array([summary.weight for summary in summaries]),
            choices=self.encode([summary.value for summary in summaries]),
            counts=np.array(counts if self.is_bare else [sum(own, ()) for own in counts], float),
            risk=np.array([summary.risk for summary in summaries]),
            shift=np.array([shift or zeros for shift in shifts]) if any(shifts) else None,
            details=[summary.details for summary in summaries],
        )

    def _by_node(self, per_part: Sequence[Iterable[Any]]) -> Iterable[Any]:
        return per_part[0] if self.is_bare else zip(*per_part, strict=True)

    def check(self, summary: Summary) -> None:
        """Refuse a summary that does not give this kind of answer."""
        values = self.unpack(summary.value)
        counts = self.counts_of(summary)
        size = len(self.parts)
        if not isinstance(values, tuple) or not len(values) == len(counts) == size:
            raise ValueError(f"a summary must have an entry for each of {self.names}: {summary}")
        for part, value, own in zip(self.parts, values, counts, strict=True):
            if not part.holds(value, own):
                raise ValueError(f"a summary needs {part.describe_summary()}, got {summary}")
        if len(summary.shift) not in (0, self.width):
            raise ValueError(f"a summary's shift must hold {self.width} numbers, got {summary}")


def _shares(counts: Floats) -> Floats:
    totals = counts.sum(1, keepdims=True)
    even = np.full(counts.shape, 1 / counts.shape[1])
    return np.asarray(np.divide(counts, totals, out=even, where=totals > 0))


def _as_tuples(counts: Floats) -> Iterator[tuple[float, ...]]:
    """Among many classes most counts are 0, and those share one float."""
    if counts.shape[1] < _MANY_CLASSES:
        yield from map(tuple, counts.tolist())
        return
    for own in counts:
        listed = [0.0] * len(own)
        (present,) = own.nonzero()
        for label, count in zip(present.tolist(), own[present].tolist(), strict=True):
            listed[label] = count
        yield tuple(listed)


def _unless_zero(shifts: Floats) -> Iterator[tuple[float, ...]]:
    return (tuple(shift) if any(shift) else () for shift in shifts.tolist())


class SummaryArrays(NamedTuple):
    """The fields of many summaries. The counts of all parts lie side by side."""

    weight: Floats
    choices: Choices
    counts: Floats
    risk: Floats
    shift: Floats | None = None
    details: Sequence[Details] | None = None

    def take(self, nodes: Ints) -> "SummaryArrays":
        return SummaryArrays(
            weight=self.weight[nodes],
            choices=self.choices[nodes],
            counts=self.counts[nodes],
            risk=self.risk[nodes],
            shift=None if self.shift is None else self.shift[nodes],
            details=self.details and [self.details[node] for node in nodes.tolist()],
        )


class Values(NamedTuple):
    """What some nodes answer, or some rows are answered."""

    answer: Answer
    choices: Choices
    estimates: Floats

    @classmethod
    def of(cls, answer: Answer, estimates: Floats) -> "Values":
        return cls(answer, answer.choose(estimates), estimates)

    def take(self, positions: NDArray[Any]) -> "Values":
        return Values(self.answer, self.choices[positions], self.estimates[positions])
