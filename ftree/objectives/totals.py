"""What the targets at each node add up to, and the built-in functions that need no more.

Each of those also takes `Rows`, as a user's function does. Its other methods give the same results
for many nodes at once.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import Floats, Ints, Mask
from ftree.data import Members, Rows, Table
from ftree.kernels.members import centre, count_classes, have_more_classes
from ftree.tree import Answer, Summary, Values
from ftree.tree.answers import Choices
from ftree.tree.model import USUAL


class Totals(NamedTuple):
    """For each node, its weight and either its class counts or its means and sums of squares.

    The classes of all targets lie side by side. The arrays that do not apply have no columns.
    """

    weight: Floats
    counts: Floats
    means: Floats
    squares: Floats

    @classmethod
    def concatenate(cls, parts: Sequence["Totals"]) -> "Totals":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def of_counts(cls, counts: Floats, first_classes: int) -> "Totals":
        """Each node's weight is that in the first target's classes, of which there are so many."""
        none = np.empty((len(counts), 0))
        return cls(counts[:, :first_classes].sum(1), counts, means=none, squares=none)

    @classmethod
    def of_summaries(cls, summaries: Sequence[Summary], answer: Answer) -> "Totals":
        """Read them back from classes or means. All the squares go to the first target."""
        nodes = answer.arrays(summaries)
        none = np.empty((len(summaries), 0))
        if answer.classes:
            return cls(nodes.weight, nodes.counts, means=none, squares=none)
        shift = np.zeros(nodes.choices.shape) if nodes.shift is None else nodes.shift
        squares = np.zeros(shift.shape)
        squares[:, 0] = (nodes.risk - nodes.weight * (shift**2).sum(1)).clip(0)
        return cls(nodes.weight, none, nodes.choices - shift, squares)

    def take(self, nodes: Ints) -> "Totals":
        return Totals._make(array.take(nodes, 0) for array in self)

    def vary(self, targets: int) -> Mask:
        """Mark the nodes whose rows do not all have the same targets."""
        if self.counts.size:
            return have_more_classes(self.counts, targets)
        return np.asarray(self.squares.any(1))

    def pooled(self) -> "Totals":
        """Return the totals of one node that has the rows of all these."""
        weight = self.weight.sum(keepdims=True)
        means = (self.weight @ self.means / (weight.item() or 1))[None]
        squares = self.squares.sum(0) + self.weight @ (self.means - means) ** 2
        return Totals(weight, self.counts.sum(0)[None], means, squares[None])


class Moments(NamedTuple):
    """Totals of numbers, `[node, target]`, in a form that pools with no loss of digits.

    A mean is its `origin`, which is one of the values, plus a `shift`. So a constant target has an
    exact mean and no spread, however its rows were divided.
    """

    weight: Floats
    origin: Floats
    shift: Floats
    squares: Floats

    @classmethod
    def of(cls, members: Members, y: Floats) -> "Moments":
        y = y.take(members.rows, 0)
        sizes = members.sizes
        origin = np.zeros((len(sizes), y.shape[1]))
        origin[sizes > 0] = y[members.starts[:-1][sizes > 0]]
        slots = members._replace(rows=np.arange(len(y), dtype=np.uint32))
        weight, shift, squares, _ = centre(slots, y - origin.repeat(sizes, 0))
        return cls(weight[:, None], origin, shift, squares)

    def pooled_with(self, other: "Moments") -> "Moments":
        """The pairwise update of Chan, Golub and LeVeque (1979)."""
        weight = self.weight + other.weight
        origin = np.where(self.weight > 0, self.origin, other.origin)
        gap = np.where(other.weight > 0, other.origin - origin + other.shift - self.shift, 0)
        share = other.weight / np.where(weight > 0, weight, 1)
        squares = self.squares + other.squares + gap**2 * self.weight * share
        return Moments(weight, origin, self.shift + gap * share, squares)


def add_up(table: Table, members: Members) -> tuple[Totals, NDArray[Any]]:
    """Return each node's totals, and each slot's classes or centred targets."""
    none = np.empty((len(members.starts) - 1, 0))
    if table.classes:
        weight, counts, labels = count_classes(members, table.y, table.class_offsets)
        return Totals(weight, counts, means=none, squares=none), labels
    weight, means, squares, centred = centre(members, table.y)
    return Totals(weight, none, means, squares), centred


class TotalsEstimate(ABC):
    """An estimate that follows from a node's totals."""

    @abstractmethod
    def of_totals(self, totals: Totals, answer: Answer) -> Choices: ...

    def __call__(self, rows: Rows) -> Floats:
        members = Members(rows.positions, rows.weight, np.array([0, len(rows)]))
        totals, _ = add_up(rows.table, members)
        answer = rows.table.answer_for(USUAL)
        return answer.estimate(self.of_totals(totals, answer), totals.counts).squeeze()


class RowLoss(ABC):
    """A loss that needs only a row's targets."""

    @abstractmethod
    def of_rows(self, y: NDArray[Any], owner: Ints, values: Values) -> Floats:
        """Return `[row, target]`, where row i is given the value at `owner[i]`."""

    def __call__(self, value: Floats, rows: Rows) -> Floats:
        values = Values.of(rows.table.answer_for(USUAL), np.reshape(value, (1, -1)))
        owner = np.zeros(len(rows), np.int64)
        return np.asarray(self.of_rows(rows.table.y[rows.positions], owner, values).sum(1))


class TotalsLoss(RowLoss):
    """A loss whose weighted sum follows from a node's totals."""

    @abstractmethod
    def of_totals(self, totals: Totals, values: Values) -> Floats: ...
