"""Scoring a survival model by its whole curves, which its predictions only sum up."""

from typing import NamedTuple

import numpy as np

from ftree.conventions import Floats
from ftree.data import Rows, Table
from ftree.families.curves_and_intervals import curve_at
from ftree.families.survival_forest import PooledSurvival
from ftree.families.survival_scores import brier_by_row, usual_times
from ftree.objectives import Objective
from ftree.tree import Details


class FollowUp(NamedTuple):
    """What became of a table's rows, and their `own_curve` at the `times` that are scored."""

    time: Floats
    event: Floats
    weight: Floats
    times: Floats
    own_curve: Floats

    @classmethod
    def of(cls, objective: Objective, table: Table) -> "FollowUp | None":
        """Return None for an objective other than survival."""
        if not (isinstance(objective.pooling, PooledSurvival) and objective.details):
            return None
        rows = Rows.everyone(table)
        outcomes = objective.pooling.outcomes(rows)
        times = usual_times(outcomes["time"], table.weight)
        if (curve := Details(objective.details(rows)).curve) is None:
            return None
        return cls(outcomes["time"], outcomes["event"], table.weight, times, curve_at(curve, times))

    def brier(self, curves: Floats) -> float:
        """Return the mean Brier score of `curves[row, time]`, or of one curve for all the rows."""
        errors = brier_by_row(curves, self.times, self.time, self.event, self.weight)
        return float(np.average(errors, weights=self.weight))
