"""One survival curve from the events and the rows at risk among a row's neighbours."""

from collections.abc import Iterator

import attrs
import numpy as np

from ftree.conventions import Floats, Ints
from ftree.data import RowFunction, Rows
from ftree.families.baseline_hazard import baseline_at
from ftree.families.survival_scores import brier_by_row, usual_times
from ftree.objectives.pooling import Digest, Guide, Judged, Neighbours, Pooling
from ftree.tree import Details

_MOST_STEPS = 200  # in a curve
_ROWS_AT_ONCE = 2000
_PROFILE = slice(4, None, 9)  # of the times that a curve is judged at
_STAGES = 1 / 3, 2 / 3, 1  # of the events


@attrs.frozen
class PooledSurvival(Pooling):
    """`time` and `event` read those of some rows."""

    time: RowFunction
    event: RowFunction

    sizes = (3, 6, 12, 25, 50, 100)
    most_judged = 5000

    def outcomes(self, rows: Rows) -> dict[str, Floats]:
        return {"time": rows.computed(self.time), "event": rows.computed(self.event)}

    def guides(self, rows: Rows, outcomes: Details) -> list[Guide]:
        """Return the events less those expected, up to several times, as hazards may cross."""
        time, event = outcomes["time"], outcomes["event"]
        ends = np.quantile(time, _STAGES, weights=rows.weight * event, method="inverted_cdf")
        return [
            Guide(event * (time <= end) - baseline_at(rows.constants, np.minimum(time, end)))
            for end in ends
        ]

    def estimate(self, near: Neighbours) -> Floats:
        widths = _widths(near)
        return np.concatenate([[], *(curves @ widths for curves in _curves(near))])[:, None]

    def digest(self, near: Neighbours) -> Digest:
        from scipy.sparse import hstack, vstack

        shares = vstack(list(near.shares(_columns(near))))
        one_row = 1 / near.sizes()[:, None]
        return Digest("mean_survival", hstack([one_row, shares]), (_rises(near), _widths(near)))

    def survival_at(self, times: Floats, near: Neighbours) -> Floats:
        falls = _steps(near).searchsorted(times, "right")
        found = [curves[:, falls] for curves in _curves(near)]
        return np.concatenate([np.empty((0, len(times))), *found])

    def profile(self, near: Neighbours) -> Floats:
        time = near.pool.outcomes["time"]
        times = usual_times(time, np.ones(len(time)))
        return self.survival_at(times[_PROFILE], near)

    def losses(self, judged: Judged) -> Floats:
        time, event = judged.outcome("time"), judged.outcome("event")
        times = usual_times(time, judged.weight)
        return brier_by_row(self.survival_at(times, judged.near), times, time, event, judged.weight)


def _steps(near: Neighbours) -> Floats:
    """Return the times at which the curves may fall: those of the events, or evenly among them."""
    outcomes = near.pool.outcomes
    times = np.unique(outcomes["time"][outcomes["event"] > 0])
    count = min(len(times), _MOST_STEPS)
    return np.asarray(times[-(-np.arange(1, count + 1) * len(times) // count) - 1])


def _widths(near: Neighbours) -> Floats:
    """Return how long a curve stays at each of its levels, up to the horizon."""
    horizon = near.pool.objective.constants["horizon"]
    return np.asarray(np.diff(np.minimum(_steps(near), horizon), prepend=0, append=horizon))


def _rises(near: Neighbours) -> Floats:
    hazard = baseline_at(near.pool.objective.constants, _steps(near))
    return np.asarray(np.diff(hazard, prepend=0))


def _columns(near: Neighbours) -> Ints:
    """Return 2k for a training row censored after step k - 1, and 2k + 1 for an event at step k."""
    steps = _steps(near)
    time, event = near.pool.outcomes["time"], near.pool.outcomes["event"] > 0
    step = np.where(event, steps.searchsorted(time), steps.searchsorted(time, "right"))
    return np.asarray(2 * step + event)


def _curves(near: Neighbours) -> Iterator[Floats]:
    """Yield `[row, 1 + step]` in blocks of rows: 1, and then the level after each step.

    It is Kaplan-Meier's curve with one more row at risk throughout, whose hazard is the multiple of
    the baseline that suits the neighbours. That row takes over where they were not followed.
    """
    rise = _rises(near)
    one_row = 1 / near.sizes()[:, None]
    done = 0
    for block in near.shares(_columns(near)):
        for start in range(0, block.shape[0], _ROWS_AT_ONCE):
            shares = block[start : start + _ROWS_AT_ONCE].toarray()
            events = shares[:, 1::2]
            at_risk = shares[:, ::-1].cumsum(1)[:, ::-1][:, 1::2]
            extra = one_row[done : done + len(shares)]
            done += len(shares)
            ratio = events.sum(1, keepdims=True) / np.maximum(at_risk @ rise, 1e-300)[:, None]
            hazard = (events - extra * np.expm1(-ratio * rise)) / (at_risk + extra)
            yield np.column_stack([np.ones(len(shares)), (1 - hazard).clip(0).cumprod(1)])
