"""A Kaplan-Meier curve in each node, with splits by the log-rank test (Segal, 1988)."""

from datetime import timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import attrs
import numpy as np

from ftree.conventions import NEGLIGIBLE, TIE, Floats, Ints, Range
from ftree.criteria import by_rows
from ftree.data import Rows
from ftree.data.frames import column_name
from ftree.display.ticks import TimeUnit
from ftree.families.baseline_hazard import baseline_at, cumulative_hazard, hazard_ratio
from ftree.families.column_readers import Amounts, Flags
from ftree.families.pair_sums import earlier_and_lower
from ftree.families.rates import poisson_deviance
from ftree.families.survival_forest import PooledSurvival
from ftree.objectives.contract import Objective
from ftree.tree import Details, Label, ObjectiveRecord
from ftree.tree.schema import plain

_TIMES = Amounts(None, "time", Range(0), "measure it from each row's start, or leave those out")
_KNOTS = 32  # of the baseline hazard: so many evenly among the events, and as many in time
_MOST_KEPT = 100  # of a node's censoring times, and of its curve's variances
_LOG_RATIOS = np.linspace(np.log(30), -np.log(30), 281)  # to the baseline, that the loss allows


def survival(
    event: str, *, seen: Label | None = None, horizon: float | timedelta | None = None
) -> Objective:
    """A survival curve in each node. The target is the time of the event, or of censoring.

    `predict_survival` reads the curves, and `predict` gives the mean time survived.

    Past a node's follow-up, its curve goes on at up to 64 times, by the baseline hazard times the
    ratio to it that the node's rows had. The baseline is Breslow's, under proportional hazards in
    up to six columns that clearly matter. The loss takes a node's hazard as the multiple of the
    baseline, from 1/30 to 30, that has the node's mean survival time. Levels are sorted by their
    excess of events and cut once. A target of durations is taken in seconds.

    For its picture, a node's details keep the weight `at_risk` at a few round `risk_times`, the
    times at which rows were `censored`, and Greenwood's `variance` of the curve's logarithm at
    `variance_times`, which allows for weights and groups. The last two are thinned to about 100.

    Args:
        event: The name of a column that says where the event was seen. Other rows are censored.
        seen: The level of that column that means so, unless that is 1, True or "yes".
        horizon: The time up to which that mean is taken; by default the last time in training.

    Examples:
        >>> import ftree
        >>> trial = {"stage": [1, 1, 1, 4, 4, 4], "died": [0, 1, 0, 1, 1, 1]}
        >>> recipe = ftree.cart(objective=survival("died"), min_leaf=1)
        >>> print(ftree.fit(trial, [9, 12, 20, 2, 3, 7], recipe))
        y (6 rows, 2 leaves)
        ├─ stage <= 2.5 → restricted mean 16 (3), events 1, median 12
        └─ stage > 2.5 → restricted mean 4 (3), events 3, median 3
        restricted mean: the mean time survived up to 20
    """
    horizon_is_duration = isinstance(horizon, timedelta)
    if isinstance(horizon, timedelta):
        horizon = horizon.total_seconds()  # as a target of durations is
    if horizon is not None:
        Range(0, open_low=True, open_high=True).check("survival: horizon", horizon)
    flags = Flags(column_name(event), "event", "that the event was seen", "seen", plain(seen))
    own = _Survival(flags, horizon, horizon_is_duration)
    settings = {"event": flags.column, "horizon": horizon}
    settings |= {} if seen is None else {"seen": flags.level}
    return Objective(
        own.restricted_mean,
        own.deviance,
        statistics=own.log_rank_scores,
        scores=own.log_rank_scores,
        criterion=by_rows(log_rank, statistics=own.ranked, additive=True, name="log_rank"),
        details=own.details,
        constants=own.constants,
        measures={"concordance": own.concordance},
        reads=flags.column,
        min_leaf=40,
        task="regression",
        pooling=PooledSurvival(_TIMES, own.flags),
        record=ObjectiveRecord("survival", settings.items(), gives="number"),
    )


class _RiskSets(NamedTuple):
    """At each time in turn, the weight of the events, and of the rows that last so long."""

    events: Floats
    at_risk: Floats

    @classmethod
    def of(cls, rank: Ints, event: Floats, weight: Floats) -> "_RiskSets":
        at_risk = np.bincount(rank, weight)[::-1].cumsum()[::-1]
        return cls(np.asarray(np.bincount(rank, weight * event), np.float64), at_risk)

    @property
    def hazard(self) -> Floats:
        return self.events / self.at_risk


@attrs.frozen
class _Survival:
    flags: Flags
    horizon: float | None
    horizon_is_duration: bool = attrs.field(eq=False)  # a tree keeps only its seconds

    def times_and_events(self, rows: Rows) -> tuple[Floats, Floats]:
        return rows.computed(_TIMES), rows.computed(self.flags)

    def life_table(self, rows: Rows) -> tuple[Floats, Ints, _RiskSets]:
        """Return the distinct times, each row's rank among them, and the risk sets."""
        time, event = self.times_and_events(rows)
        times, rank = np.unique(time, return_inverse=True)
        return times, rank, _RiskSets.of(rank, event, rows.weight)

    def details(self, rows: Rows) -> dict[str, Any]:
        """Return the curve, and what a picture shows with it."""
        seen, rank, sets = self.life_table(rows)
        event = rows.computed(self.flags)
        last = rows.constants["times"][-1]
        ticks = TimeUnit.of(last, bool(rows.constants.get("durations"))).ticks(last)
        censored = seen[np.unique(rank[event == 0])]
        falls, variance = _greenwood(rows, rank, event, sets)
        return self.curve(rows, seen, sets) | {
            "risk_times": ticks,
            "at_risk": np.append(sets.at_risk, 0)[seen.searchsorted(ticks)],
            "censored": censored[_spread_along(censored)],
            "variance_times": seen[falls],
            "variance": variance,
        }

    def curve(self, rows: Rows, seen: Floats, sets: _RiskSets) -> dict[str, Any]:
        """Return the curve, with the times at which it falls.

        It is Kaplan-Meier's as far as the rows were followed, and only that part gives a median.
        """
        falls = sets.events > 0
        times, curve = seen[falls], (1 - sets.hazard[falls]).clip(0).cumprod()
        details = {"events": sets.events.sum()}
        if len(past_half := times[curve <= (1 + TIE) / 2]):
            details["median"] = past_half[0]
        later, lasting = _tail(seen, sets, rows.constants, rows.table.row_weight)
        if len(later) and (last := curve.min(initial=1)) > NEGLIGIBLE:
            details["followed_to"] = seen[-1]
            times, curve = np.append(times, later), np.append(curve, last * lasting)
        return details | {"times": times, "survival": curve}

    def restricted_mean(self, rows: Rows) -> float:
        seen, _, sets = self.life_table(rows)
        curve = self.curve(rows, seen, sets)
        horizon = rows.constants["horizon"]
        widths = np.diff(np.minimum(curve["times"], horizon), prepend=0, append=horizon)
        return float(widths @ np.append(1, curve["survival"]))

    def constants(self, rows: Rows) -> dict[str, Any]:
        """Return the horizon, the cumulative baseline hazard at some times, and their kind."""
        times, rank, sets = self.life_table(rows)
        if not sets.events.any():
            raise ValueError(
                f"the event {self.flags.column!r} is 0 in every row, so all are censored; "
                "give rows with some events, coded as 1"
            )
        if self.horizon_is_duration and not rows.table.durations:
            raise ValueError(
                f"the horizon is a duration, but the time {rows.table.schema.targets[0]!r} holds "
                "plain numbers; give the horizon as a number in the same unit"
            )
        events = sets.events.cumsum()
        shares = np.linspace(0, 1 - TIE, _KNOTS)
        knots = np.union1d(
            events.searchsorted((shares + TIE / 2) * events[-1]),
            times.searchsorted(np.linspace(0, times[-1], _KNOTS)),
        )
        return {
            "horizon": self.horizon or times[-1],
            "times": times[knots],
            "hazard": cumulative_hazard(rows, rank, rows.computed(self.flags))[knots],
            "durations": float(rows.table.durations),
        }

    def deviance(self, mean: Floats, rows: Rows) -> Floats:
        """LeBlanc and Crowley's (1992), for the multiple of the baseline that has this mean."""
        time, event = self.times_and_events(rows)
        ratio = np.exp(np.interp(mean, _restricted_means(rows.constants), _LOG_RATIOS))
        expected = ratio * baseline_at(rows.constants, time)
        return poisson_deviance(event, np.maximum(expected, NEGLIGIBLE))

    def log_rank_scores(self, rows: Rows) -> Floats:
        """Return each row's event less the node's cumulative hazard at its time."""
        return self.ranked(rows)[:, :1]

    def ranked(self, rows: Rows) -> Floats:
        """Return `(log-rank score, rank of time, event, the weight that is worth one row)`."""
        event = rows.computed(self.flags)
        _, rank, sets = self.life_table(rows)
        one_row = np.full(len(rows), rows.table.row_weight)
        return np.column_stack([event - sets.hazard.cumsum()[rank], rank, event, one_row])

    def concordance(self, means: Floats, rows: Rows) -> float | None:
        """Harrell's C: of the pairs in which one row is known to end first, the share ranked so."""
        time, event = self.times_and_events(rows)
        weight = rows.weight
        _, rank, sets = self.life_table(rows)
        pairs = (weight * event) @ (sets.at_risk - sets.events)[rank]
        if pairs <= NEGLIGIBLE * weight.sum() ** 2 / len(rows):
            return None

        def outlived_by_lower(key: Floats) -> float:
            order = np.lexsort((-key, event, -time))  # so events at one time form no pair
            key_rank = np.unique(key, return_inverse=True)[1]
            lower = earlier_and_lower(key_rank[order], weight[order, None])[:, 0]
            return float((weight * event)[order] @ lower)

        return float(1 + (outlived_by_lower(-means) - outlived_by_lower(means)) / pairs) / 2


def _greenwood(rows: Rows, rank: Ints, event: Floats, sets: _RiskSets) -> tuple[Ints, Floats]:
    """Return the ranks of some times at which the curve falls, and the variance of its log there.

    That is the sum of each row's or group's squared influence, which for plain rows is Greenwood's.
    Groups never lower it, as a few of them would say too little of their own spread.
    """
    outlasting = sets.at_risk - sets.events
    is_above_zero = outlasting > NEGLIGIBLE * sets.at_risk
    per_event = np.divide(1, outlasting, out=np.zeros(len(outlasting)), where=is_above_zero)
    while_at_risk = (sets.hazard * per_event).cumsum()  # a row's influence, for each unit of weight
    once_ended = while_at_risk[rank] - event * per_event[rank]

    squares = rows.weight * rows.weight_each
    later = np.append(np.bincount(rank, squares)[:0:-1].cumsum()[::-1], 0)
    variance = np.bincount(rank, squares * once_ended**2).cumsum() + later * while_at_risk**2
    (falls,) = (is_above_zero & (variance > 0) & (sets.events > 0)).nonzero()
    falls = falls[_spread_along(np.log(variance[falls]))]
    if rows.groups is not None:
        group = np.unique(rows.groups, return_inverse=True)[1]
        for fall in falls.tolist():
            influence = rows.weight * np.where(rank <= fall, once_ended, while_at_risk[fall])
            variance[fall] = max(variance[fall], (np.bincount(group, influence) ** 2).sum())
    return falls, variance[falls]


def _spread_along(values: Floats) -> Ints:
    """Return the positions of all of some rising values, or of the ends and enough in between."""
    if len(values) <= _MOST_KEPT:
        return np.arange(len(values))
    wanted = np.linspace(values[0], values[-1], _MOST_KEPT)[:-1]
    return np.union1d(np.maximum.accumulate(values).searchsorted(wanted), [len(values) - 1])


def _tail(
    seen: Floats, sets: _RiskSets, constants: Details, row_weight: float
) -> tuple[Floats, Floats]:
    """Return the times of the falls after the last one `seen`, and the share that outlasts each.

    The rows keep the ratio to the baseline hazard that they had while they were followed.
    """
    expected = sets.at_risk @ np.diff(baseline_at(constants, seen), prepend=0)
    ratio = hazard_ratio(sets.events.sum() / row_weight, expected / row_weight)
    knots = np.append(seen[-1], constants["times"][constants["times"] > seen[-1]])
    rise = np.diff(baseline_at(constants, knots))
    midway = (knots[:-1] + knots[1:]) / 2  # so that the steps have the area of the smooth curve
    return midway[rise > 0], np.exp(-ratio * rise[rise > 0].cumsum())


@lru_cache(16)
def _restricted_means(constants: Details) -> Floats:
    """Return the mean time survived up to the horizon, for each multiple of the baseline."""
    knots = np.append(0, np.append(constants["times"], np.inf)).clip(max=constants["horizon"])
    hazard = np.exp(_LOG_RATIOS)[:, None] * baseline_at(constants, knots)
    rise = np.maximum(np.diff(hazard), 1e-300)  # between knots, survival falls exponentially
    return np.asarray((np.exp(-hazard[:, :-1]) * -np.expm1(-rise) / rise) @ np.diff(knots))


def log_rank(ranked: Floats, weight: Floats) -> Floats:
    """Return the log-rank chi-square of each cut, divided by the rows; -inf where it has none.

    The variance is Σ a p (1 - p) over the times, where p is the left's share of those at risk. Its
    part in p² is a sum over pairs of rows on the left, of a term for the earlier of their times.
    """
    _, rank, event, one_row = ranked.T
    rank = rank.astype(np.int64)
    weight = weight / one_row
    sets = _RiskSets.of(rank, event, weight)  # afresh, as rows with a missing value may be left out
    tie_factor = ((sets.at_risk - sets.events) / np.maximum(sets.at_risk - 1, TIE)).clip(0, 1)
    linear = (sets.hazard * tie_factor).cumsum()[rank]
    quadratic = (sets.hazard * tie_factor / sets.at_risk).cumsum()[rank]

    earlier = earlier_and_lower(rank, np.column_stack([weight * quadratic, weight]))
    lasting = weight.cumsum() - weight - earlier[:, 1]  # those on the left that last as long
    with_pairs = weight * (weight * quadratic + 2 * (earlier[:, 0] + quadratic * lasting))
    scale = (weight * linear).cumsum()[:-1]
    variance = scale - with_pairs.cumsum()[:-1]
    excess = (weight * (event - sets.hazard.cumsum()[rank])).cumsum()[:-1]
    scores = np.full(len(variance), -np.inf)
    np.divide(excess**2 / weight.sum(), variance, out=scores, where=variance > NEGLIGIBLE * scale)
    return scores
