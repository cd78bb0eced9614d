"""A rate of events in each node, as rpart's method "poisson" has it (Therneau and Atkinson)."""

from typing import Any

import attrs
import numpy as np

from ftree.arrays import sums_by
from ftree.conventions import NEGLIGIBLE, TIE, Floats, Range, drop_rounding_error
from ftree.criteria import declare, xlogx
from ftree.data import Rows
from ftree.data.frames import column_name
from ftree.families.column_readers import Amounts
from ftree.objectives.contract import Objective
from ftree.objectives.pooling import Digest, Guide, Judged, Neighbours, Pooling
from ftree.tree import Details, ObjectiveRecord

_COUNTS = Amounts(None, "count", Range(0))
_NEIGHBOURS_PER_NODE = 10  # a forest finds about so many times as many as one tree does


def poisson(exposure: str | None = None, *, prior_events: float = 1) -> Objective:
    """The rate at which the target's events occur, judged by the Poisson deviance.

    Args:
        exposure: The name of a column with each row's time at risk, which is otherwise 1. `predict`
            gives the rate for one unit of it.
        prior_events: Each node gets this many extra events, with the exposure that they would take
            at the whole table's rate. So a node with no events does not predict a rate of 0.

    Examples:
        >>> import ftree
        >>> policies = {"age": [20, 22, 50, 60], "years": [1, 2, 4, 5], "claims": [2, 4, 0, 0]}
        >>> print(ftree.fit(policies, "claims", ftree.cart(objective=poisson("years"), min_leaf=1)))
        claims (4 rows, 2 leaves)
        ├─ age <= 36 → rate 1.4 (2), 95% CI 0.734 to 4.353, events 6, exposure 3
        └─ age > 36 → rate 0.09091 (2), 95% CI 0 to 0.4099, events 0, exposure 9
    """
    Range(0, open_low=True, open_high=True).check("poisson: prior_events", prior_events)
    rate = _Rate(None if exposure is None else column_name(exposure), prior_events)
    return Objective(
        rate.estimate,
        rate.deviance,
        statistics=rate.statistics,
        scores=rate.residuals,
        criterion=rate_gain,
        details=rate.details,
        constants=rate.constants,
        reads=() if rate.exposure is None else rate.exposure,
        min_leaf=50,
        task="regression",
        separable=True,
        pooling=_PooledRate(rate),
        record=ObjectiveRecord("poisson", attrs.asdict(rate).items(), gives="number"),
    )


@attrs.frozen
class _Rate:
    exposure: str | None
    prior_events: float

    def events_and_exposures(self, rows: Rows) -> tuple[Floats, Floats]:
        if self.exposure is None:
            return rows.computed(_COUNTS), np.ones(len(rows))
        remedy = "a row that was never exposed says nothing of the rate, so leave it out"
        exposures = Amounts(self.exposure, "exposure", Range(0, open_low=True), remedy)
        return rows.computed(_COUNTS), rows.computed(exposures)

    def details(self, rows: Rows) -> dict[str, Any]:
        """Add, as "evidence", the totals that would be as telling if events were independent."""
        totals = self.totals(rows)
        dispersion = self._dispersion(rows)
        if np.isclose(dispersion, rows.table.row_weight, rtol=TIE):
            return totals
        return totals | {"evidence": np.divide([*totals.values()], dispersion)}

    def _dispersion(self, rows: Rows) -> float:
        """Return the variance of the weighted events over their sum. A group's errors add up."""
        events, exposure = self.events_and_exposures(rows)
        row = np.average(rows.weight_each, weights=rows.weight * exposure)
        if not (total := rows.weight @ events):
            return float(row)
        share = rows.weight * exposure / (rows.weight @ exposure)
        errors = rows.weight * events - share * total
        copies = rows.weight / rows.weight_each
        if (groups := rows.groups) is not None:
            group = np.unique(groups, return_inverse=True)[1]
            errors, share = (sums_by(group, own, group.max() + 1) for own in (errors, share))
            copies = np.ones(len(share))
        visible = np.maximum(1 - share / copies, NEGLIGIBLE)  # as a unit pulls the rate its way
        return max(float(row), float((errors**2 / copies / visible).sum() / total))

    def totals(self, rows: Rows) -> dict[str, float]:
        events, exposure = self.events_and_exposures(rows)
        return {"events": float(rows.weight @ events), "exposure": float(rows.weight @ exposure)}

    def constants(self, rows: Rows) -> dict[str, float]:
        totals = self.totals(rows)
        if not totals["events"]:
            name = rows.table.schema.targets[0]
            raise ValueError(f"the count {name!r} is 0 in every row; give rows with some events")
        return {"rate": totals["events"] / totals["exposure"]}

    def estimate(self, rows: Rows) -> float:
        totals = self.totals(rows)
        prior = self.prior_events * rows.table.row_weight
        prior_exposure = prior / float(rows.constants["rate"])
        return (totals["events"] + prior) / (totals["exposure"] + prior_exposure)

    def residuals(self, rows: Rows) -> Floats:
        events, exposure = self.events_and_exposures(rows)
        rate = (rows.weight @ events) / (rows.weight @ exposure)
        return np.asarray(events - rate * exposure)[:, None]

    def deviance(self, rate: Floats, rows: Rows) -> Floats:
        events, exposure = self.events_and_exposures(rows)
        return poisson_deviance(events, rate * exposure)

    def statistics(self, rows: Rows) -> Floats:
        """Return `(1, exposure, events)`. Where all rows have one rate, they are all alike."""
        events, exposure = self.events_and_exposures(rows)
        if not np.ptp(events / exposure):
            return np.zeros((len(rows), 3))
        return np.column_stack([np.ones(len(rows)), exposure, events])


@attrs.frozen
class _PooledRate(Pooling):
    """The neighbours' events over their exposure, scaled to expect the events seen out of bag."""

    rate: _Rate

    def outcomes(self, rows: Rows) -> dict[str, Floats]:
        events, exposure = self.rate.events_and_exposures(rows)
        return {"events": events, "exposure": exposure}

    def guides(self, rows: Rows, outcomes: Details) -> list[Guide]:
        return [Guide(outcomes["events"] / outcomes["exposure"], outcomes["exposure"])]

    def estimate(self, near: Neighbours) -> Floats:
        events, exposure = self.digest(near).amounts.T
        return np.asarray(events / exposure)[:, None]

    def digest(self, near: Neighbours) -> Digest:
        prior = self.rate.prior_events / (_NEIGHBOURS_PER_NODE * near.sizes())
        events = (near.means("events") + prior) * near.pool.calibration.get("scale", 1)
        exposure = near.means("exposure") + prior / near.pool.objective.constants["rate"]
        return Digest("ratio", np.column_stack([events, exposure]))

    def losses(self, judged: Judged) -> Floats:
        expected = self._expected(judged) * self.calibration(judged)["scale"]
        return poisson_deviance(judged.outcome("events"), expected)

    def calibration(self, judged: Judged) -> dict[str, float]:
        seen = judged.weight @ judged.outcome("events")
        return {"scale": float(seen / (judged.weight @ self._expected(judged))) or 1.0}

    def _expected(self, judged: Judged) -> Floats:
        return self.estimate(judged.near)[:, 0] * judged.outcome("exposure")


def poisson_deviance(events: Floats, expected: Floats) -> Floats:
    ratio = events / expected
    return np.asarray(2 * expected * (xlogx(ratio) + (1 - ratio)))


def _highest_rate_first(sums: Floats) -> Floats:
    return np.asarray(-sums[..., 2] / sums[..., 1])


@declare(additive=True, level_key=_highest_rate_first)
def rate_gain(sums: Floats) -> Floats:
    """The fall in mean deviance, from the sums of `(1, exposure, events)`. Nothing is shrunk."""
    weight, exposure, events = np.moveaxis(sums, -1, 0)
    total = events.sum(-1, keepdims=True)  # is 0 if only rows with a missing value have events
    expected = np.where(total > 0, total, 1) * exposure / exposure.sum(-1, keepdims=True)
    fall = np.where(total[..., 0] > 0, poisson_deviance(events, expected).sum(-1), 0)
    return np.asarray(drop_rounding_error(fall, total[..., 0]) / weight.sum(-1))
