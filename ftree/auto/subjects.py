"""The independent subjects that the default sizes its tree by. docs/default.md gives the rules."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from ftree.arrays import number_rows, sums_by
from ftree.conventions import Floats, Ints
from ftree.data.evidence import FEW_ROWS, ROOM, at_most_listed, chance_of_agreeing, listed
from ftree.data.identifiers import identifiers_in
from ftree.data.table import Table
from ftree.forests.sampling import as_numbers

LARGE = 5_000
"""Beyond this many rows, the default spends less and less on each."""

_SAMPLES_SHRINK = 0.3  # as this power of a table's largeness
_SAMPLE = 20_000  # rows that show how many values each column has


def _relative(weight: Floats) -> Floats:
    return weight / float(weight.mean())


@attrs.frozen(eq=False)
class Evidence:
    """A table's `rows` in an order that their values alone decide, with one `subject`'s together.

    Subjects are independent of each other. Copies are merged into one row's `weight`, and a row of
    a coarse table is listed as often as it counts. The weights have a mean of 1.
    """

    rows: Ints
    weight: Floats = attrs.field(converter=_relative)
    subject: Ints

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def subjects(self) -> int:
        return int(self.subject[-1]) + 1

    @property
    def largeness(self) -> float:
        return max(1, len(self) / LARGE)

    def share_for_a_tree(self, usual: float) -> float:
        """The larger the table, the smaller the share of its subjects that each tree sees."""
        return float(usual / self.largeness**_SAMPLES_SHRINK)

    def as_table(self, table: Table) -> Table:
        """Return its rows of a table, with each subject as a group if any has several."""
        groups = self.subject if self.subjects < len(self) else None
        return attrs.evolve(table.take(self.rows), weight=self.weight, counts=None, groups=groups)

    def take(self, kept: NDArray[Any]) -> "Evidence":
        subject = self.subject[kept]
        renumbered = np.append(0, np.diff(subject) > 0).cumsum()
        return Evidence(self.rows[kept], self.weight[kept], renumbered)

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        """Return rows in proportion to their weights, as evenly as that allows."""
        order = rng.permutation(len(self))
        ends = self.weight[order].cumsum()
        marks = (np.arange(count) + rng.random()) * (ends[-1] / count)
        return np.asarray(self.rows[order.take(ends.searchsorted(marks), mode="clip")])


def weigh_evidence(table: Table, reads: Sequence[str] = ()) -> Evidence:
    """Find the rows that are copies, or of one subject. An objective `reads` some side columns.

    >>> from ftree.data import training_table
    >>> x = np.random.default_rng(0).random((100, 2)).repeat(3, 0)
    >>> weigh_evidence(training_table(x, x[:, 0] > 0.5)).subjects
    100
    >>> weigh_evidence(training_table({"sex": [*"ffmm"]}, [*"ynyn"], counts=[9, 2, 4, 7])).subjects
    22
    """
    lines = _lines(table, reads)
    if (subject := _subjects(table, lines)) is None:
        counts = _counts(table, lines)
        subject = np.arange(counts.sum())
    else:  # within a group that was named, repeats may be chance
        repeats = np.ones(len(subject)) if table.groups is None else lines.repeats
        counts = at_most_listed(repeats, len(table))
        subject = subject.repeat(counts)
    return Evidence(lines.rows.repeat(counts), (lines.weight / counts).repeat(counts), subject)


def with_independent_rows(table: Table) -> Table:
    """Return a table that is fair to validate on: its subjects as groups, its counts as rows."""
    useful = table.without(identifiers_in(table))
    lines = _lines(useful)
    subject = _subjects(useful, lines)
    return listed(table) if subject is None else attrs.evolve(table, groups=subject[lines.of_row])


class _Lines(NamedTuple):
    """The distinct rows: one of the `rows` of each, its `repeats`, and their total `weight`.

    Those with one `pattern` differ only in their targets.
    """

    rows: Ints
    repeats: Floats
    weight: Floats
    pattern: Ints
    of_row: Ints


def _lines(table: Table, reads: Sequence[str] = ()) -> _Lines:
    keys = [] if table.groups is None else [table.groups]
    pattern = number_rows([*keys, *table.x.T], len(table))
    sides = [as_numbers(table.side[name]) for name in reads]
    line = number_rows([pattern, *table.y.T, *sides], len(table))
    rows = _one_of_each(line)
    rising = table.weight.argsort()  # so that not even rounding depends on the order of the rows
    weight = sums_by(line[rising], table.weight[rising], len(rows))
    repeats = np.bincount(line, table.counts).astype(np.float64)
    return _Lines(rows, repeats, weight, pattern[rows], of_row=line)


def _subjects(table: Table, lines: _Lines) -> Ints | None:
    """Return each line's subject, unless the table is so coarse that rows agree by chance."""
    if table.groups is not None:
        return table.group_numbers[lines.rows]
    features = _features(table)
    patterns = lines.rows[_one_of_each(lines.pattern)]
    repeats_agree = len(patterns) == len(lines.rows)
    if (repeats_agree and _measures(features, patterns)) or _too_alike(features, patterns):
        return lines.pattern
    amounts = [_Column(values, nominal=False) for values in table.y.T]
    if not table.classes and _too_alike(features + amounts, lines.rows):
        return np.arange(len(lines.rows))
    return None


def _counts(table: Table, lines: _Lines) -> Ints:
    """Return how many independent rows each line of a coarse table stands for."""
    counts = lines.repeats
    if counts.max() < 2**53:  # a factor that all share makes it copies of a smaller table
        copies = np.gcd.reduce(np.ceil(counts).astype(np.int64))
        if counts.sum() >= FEW_ROWS * copies and not _is_lookup(_features(table), lines.rows):
            counts = counts / copies
    return at_most_listed(counts, len(table))


class _Column(NamedTuple):
    values: NDArray[Any]
    nominal: bool

    def distinct_in(self, rows: Ints) -> int:
        return len(np.unique(self.values[rows]))


def _features(table: Table) -> list[_Column]:
    each = zip(table.x.T, table.schema.features, strict=True)
    return [_Column(values, feature.kind == "nominal") for values, feature in each]


def _one_of_each(number: Ints) -> Ints:
    rows = np.empty(number.max() + 1, np.int64)
    rows[number] = np.arange(len(number))
    return rows


def _too_alike(columns: list[_Column], distinct: Ints) -> bool:
    """Tell whether equal rows must be copies, as the columns allow far more rows than occur."""
    if len(distinct) < FEW_ROWS:
        return False
    if _is_lookup(columns, distinct):  # then the other nominal columns only restate that one
        columns = [column for column in columns if not column.nominal]
    sample = distinct[:: len(distinct) // _SAMPLE + 1]
    agreement = np.prod([chance_of_agreeing(column.values[sample]) for column in columns])
    return bool(agreement * ROOM * len(distinct) < 1)


def _is_lookup(columns: list[_Column], distinct: Ints) -> bool:
    """Tell whether one nominal column tells the rows apart. Its levels are meant to recur."""
    return any(c.nominal and c.distinct_in(distinct) == len(distinct) for c in columns)


def _measures(columns: list[_Column], rows: Ints) -> bool:
    """Tell whether some column is a measurement, with many values."""
    return any(not c.nominal and c.distinct_in(rows) >= FEW_ROWS for c in columns)
