"""Applying an objective to the rows at many nodes."""

from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from ftree.arrays import sums_by
from ftree.conventions import Floats, Ints, Mask, name_of
from ftree.data import Members, Rows, Table
from ftree.objectives.contract import Objective
from ftree.objectives.totals import RowLoss, Totals, TotalsEstimate, TotalsLoss
from ftree.tree import Answer, Details, ObjectiveRecord, SummaryArrays, Values
from ftree.tree.answers import Choices
from ftree.tree.details import NO_DETAILS
from ftree.tree.schema import plain

_COUNTS_AT_ONCE = 250_000


@runtime_checkable
class NodesEstimate(Protocol):
    """An estimate of numeric targets that needs the rows, but takes many nodes at once."""

    def of_nodes(self, members: Members, y: Floats) -> Floats:
        """Return `[node, target]`, given `y[slot, target]`."""


class Summariser:
    """Collects the summaries of a tree's nodes, given their rows one depth at a time.

    What follows from totals is put off and done once, which spares each depth its cost.
    """

    def __init__(self, table: Table, objective: Objective, record: ObjectiveRecord) -> None:
        self.table = table
        self.objective = objective
        self.record = record
        self.answer = table.answer_for(record)
        self._closed_form = closed_form(objective)
        self._totals: list[Totals] = []
        self._depths: list[SummaryArrays] = []
        self._details: list[list[Details]] = []

    def add(self, members: Members, totals: Totals, parents: Callable[[], Ints]) -> None:
        """Take the next depth. `parents()` are its nodes' parents among those of the last."""
        self._totals.append(totals)
        if self._closed_form:
            return
        counts = totals.counts[:, : self.answer.class_count]  # an objective's numbers have none
        choices, found = self._choices(members, totals)
        details = self._own_details(members, found)
        if not found.all():
            if not self._depths:
                raise self.objective.too_few_rows(len(members.rows))
            (lacking,) = (~found).nonzero()
            above = parents()[lacking]
            choices[lacking] = self._depths[-1].choices[above]
            for node, parent in zip(lacking.tolist(), above.tolist(), strict=True):
                details[node] = self._details[-1][parent]
        risk = np.zeros(len(choices))
        if self.record.has_risks:
            values = Values(self.answer, choices, self.answer.estimate(choices, counts))
            risk = risks(self.objective, self.table, members, values)
        self._depths.append(SummaryArrays(totals.weight, choices, counts, risk))
        self._details.append(details)

    def totals(self) -> Totals:
        """Return those of the nodes, in the order that they came."""
        if len(self._totals) > 1:
            self._totals = [Totals.concatenate(self._totals)]
        return self._totals[0]

    def finish(self) -> SummaryArrays:
        """Return the nodes in the order that they came. One with no rows has no real choice."""
        if self._closed_form:
            return self._closed_form.summarise(self.totals(), self.answer)
        return SummaryArrays(
            weight=np.concatenate([depth.weight for depth in self._depths]),
            choices=np.concatenate([depth.choices for depth in self._depths]),
            counts=np.concatenate([depth.counts for depth in self._depths]),
            risk=np.concatenate([depth.risk for depth in self._depths]),
            details=list(chain.from_iterable(self._details)),
        )

    def _choices(self, members: Members, totals: Totals) -> tuple[Choices, Mask]:
        """Return each node's choice, and mark those that have enough rows for one."""
        estimate = self.objective.estimate
        for_targets = self.record.gives == "targets"
        found = members.sizes > 0
        if for_targets and isinstance(estimate, TotalsEstimate):
            return estimate.of_totals(totals, self.answer), found
        if for_targets and isinstance(estimate, NodesEstimate) and not self.table.classes:
            return estimate.of_nodes(members, self.table.y[members.rows]), found
        choose = self._leaf_choices if for_targets else self._own_numbers
        choices = self.answer.blank_choices(len(found))
        for node in found.nonzero()[0].tolist():
            if (choice := choose(Rows.at(self.table, members, node))) is None:
                found[node] = False
            else:
                choices[node] = choice
        return choices, found

    def _own_details(self, members: Members, found: Mask) -> list[Details]:
        details = [NO_DETAILS] * len(found)
        if (describe := self.objective.details) is not None:
            for node in found.nonzero()[0].tolist():
                details[node] = Details(describe(Rows.at(self.table, members, node)))
        return details

    def _own_numbers(self, rows: Rows) -> Floats | None:
        return self.objective.checked_estimate(rows, self.record.shape)

    def _leaf_choices(self, rows: Rows) -> list[Any]:
        """Return a `leaf` function's answer for each target: a number, or a class's position."""
        leaf = self.objective.estimate
        parts = self.answer.parts
        given = plain(leaf(rows))
        values = given if isinstance(given, tuple) else (given,)
        each = list(zip(parts, values, strict=False))
        if len(values) != len(parts) or not all(part.accepts(value) for part, value in each):
            wanted = ", then ".join(part.describe_value() for part in parts)
            raise ValueError(
                f"the leaf function {name_of(leaf)} must return {wanted}, "
                f"but returned {given!r} for a node of {len(rows)} rows"
            )
        return [part.encode([value]).item() for part, value in each]


class ClosedForm(NamedTuple):
    """An objective that needs no rows, only their totals."""

    estimate: TotalsEstimate
    loss: TotalsLoss

    def summarise(self, totals: Totals, answer: Answer) -> SummaryArrays:
        """Return the nodes' summaries, made in batches because a loss copies the counts often."""
        choices = answer.blank_choices(len(totals.weight))
        risk = np.empty(len(totals.weight))
        step = max(1, _COUNTS_AT_ONCE // answer.width)
        for start in range(0, len(risk), step):
            nodes = slice(start, start + step)
            some = Totals._make(array[nodes] for array in totals)
            choices[nodes] = self.estimate.of_totals(some, answer)
            values = Values(answer, choices[nodes], answer.estimate(choices[nodes], some.counts))
            risk[nodes] = self.loss.of_totals(some, values)
        return SummaryArrays(totals.weight, choices, totals.counts, risk)


def closed_form(objective: Objective) -> ClosedForm | None:
    match objective.estimate, objective.loss, objective.record.gives, objective.details:
        case TotalsEstimate() as estimate, TotalsLoss() as loss, "targets", None:
            return ClosedForm(estimate, loss)
    return None


def slot_losses(objective: Objective, table: Table, members: Members, values: Values) -> Floats:
    """Return each slot's loss under its node's value: `[slot, target]`, or a column for all."""
    if objective.record.gives == "targets" and isinstance(objective.loss, RowLoss):
        return objective.loss.of_rows(table.y[members.rows], members.owners, values)
    losses = np.empty((len(members.rows), 1))
    for node in np.flatnonzero(members.sizes).tolist():
        value = values.estimates[node]
        value = value.reshape(()) if values.answer.is_bare and len(value) == 1 else value
        slots = slice(members.starts[node], members.starts[node + 1])
        losses[slots, 0] = objective.checked_loss(value, Rows.at(table, members, node))
    return losses


def risks(objective: Objective, table: Table, members: Members, values: Values) -> Floats:
    """Return each node's weighted sum of losses."""
    losses = slot_losses(objective, table, members, values).sum(1)
    return sums_by(members.owners, members.weight * losses, len(members.sizes))
