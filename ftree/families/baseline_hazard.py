"""How the hazard changes with time for a given row, apart from which rows are left by then.

The table's plain hazard mixes the two: it falls when the frail have died, or are no longer
followed. So this is Breslow's baseline, under a small model of proportional hazards in the columns
that clearly matter. If none does, it is Nelson and Aalen's.
"""

import numpy as np

from ftree.arrays import sums_by
from ftree.conventions import Floats, Ints
from ftree.data import Rows
from ftree.tree import Details

_BANDS = 8  # of a column of numbers
_MOST_COLUMNS = 6
_ALPHA = 0.05  # the chance of choosing any, where none matters
_SWEEPS = 10  # over the chosen columns, after each is added


def cumulative_hazard(rows: Rows, rank: Ints, event: Floats) -> Floats:
    """Return it at each `rank` of time for all the rows, scaled to expect the events they have."""
    weight = rows.weight / rows.table.row_weight
    seen = weight * event
    events = np.bincount(rank, seen)
    risk = weight.copy()

    def baseline() -> Floats:
        return np.asarray((events / np.bincount(rank, risk)[::-1].cumsum()[::-1]).cumsum())

    columns = [
        _bands(values, weight, feature.kind == "nominal")
        for feature, values in zip(rows.table.schema.features, rows.table.x.T, strict=True)
    ]
    chosen: list[Ints] = []
    while columns and len(chosen) < _MOST_COLUMNS:
        expected = risk * baseline()[rank]
        evidence = [_evidence(band, seen, expected, _ALPHA / len(columns)) for band in columns]
        if max(evidence) <= 0:
            break
        chosen.append(columns.pop(int(np.argmax(evidence))))
        for _ in range(_SWEEPS):
            hazard = baseline()[rank]
            for band in chosen:
                found, due = (sums_by(band, own, band.max() + 1) for own in (seen, risk * hazard))
                risk *= hazard_ratio(found, due)[band]
    hazard = baseline()
    return np.asarray(hazard * seen.sum() / (weight @ hazard[rank]))


def baseline_at(constants: Details, times: Floats) -> Floats:
    """Return the cumulative hazard at any times, from the knots that a model keeps."""
    knots, hazard = np.append(0, constants["times"]), np.append(0, constants["hazard"])
    return np.asarray(np.interp(times, knots, hazard))


def hazard_ratio(events: Floats, expected: Floats) -> Floats:
    """One event is added to both, so that a few rows with none are not taken to be immortal."""
    return (events + 1) / (expected + 1)


def _bands(values: Floats, weight: Floats, nominal: bool) -> Ints:
    """Number each row's level, or its band of about equal weight. Missing values are one more."""
    distinct, position = np.unique(values, return_inverse=True)
    if nominal:
        return position
    share = np.bincount(position, weight) / weight.sum()
    band = np.floor((share.cumsum() - share / 2).round(9) * _BANDS)
    return np.unique(np.where(np.isnan(distinct), -1, band), return_inverse=True)[1][position]


def _evidence(band: Ints, seen: Floats, expected: Floats, alpha: float) -> float:
    """Return by how much the bands' chi-square exceeds its critical value."""
    from scipy.special import chdtri

    found, due = np.bincount(band, seen), np.bincount(band, expected)
    return float(((found - due) ** 2 / (due + 1)).sum() - chdtri(max(len(due) - 1, 1), alpha))
