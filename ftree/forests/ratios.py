"""Forests of a ratio of two means, and with them what the features say of any column."""

from collections.abc import Mapping

import attrs
import numpy as np

from ftree.arrays import number_rows
from ftree.conventions import Floats
from ftree.data import Rows, Table
from ftree.data.evidence import listed
from ftree.forests.pooling import SUITED_COLUMNS, Pooler
from ftree.forests.sampling import Copies, Sampler, twins_in
from ftree.objectives.pooling import Guide, Judged, Neighbours, Pooling
from ftree.tree import Details
from ftree.tree.model import USUAL

_MOST_STRETCH = 2
_CHANCE = 2  # the square of a z-score that the best of several sizes often has on noise
_TREES, _SHARE = 60, 0.5


class Ratio(Pooling):
    """The neighbours' mean "numerator" over their mean "denominator", judged by squared error.

    Trees that disagree pull their pool towards the middle, and noise pushes it away. So the ratios
    are stretched or shrunk by the line that fits them best out of bag.
    """

    def guides(self, rows: Rows, outcomes: Details) -> list[Guide]:
        return [Guide(outcomes["numerator"] / outcomes["denominator"], outcomes["denominator"])]

    def estimate(self, near: Neighbours) -> Floats:
        line = near.pool.calibration
        return np.asarray(line.get("intercept", 0) + line.get("slope", 1) * ratios(near))[:, None]

    def losses(self, judged: Judged) -> Floats:
        line = self.calibration(judged)
        estimates = line["intercept"] + line["slope"] * ratios(judged.near)
        amounts = judged.outcome("denominator")
        return np.asarray(amounts * (judged.outcome("numerator") / amounts - estimates) ** 2)

    def calibration(self, judged: Judged) -> dict[str, float]:
        share = judged.weight * judged.outcome("denominator")
        share /= share.sum()
        seen = judged.outcome("numerator") / judged.outcome("denominator")
        found = ratios(judged.near)
        spread = found - share @ found
        agreement = share * spread * (seen - share @ seen)
        slope = 0.0
        if agreement.sum() > 0:  # less the part of it that chance would give
            luck = _CHANCE * (np.bincount(judged.unit, agreement / agreement.sum()) ** 2).sum()
            slope = np.clip((1 - luck) * agreement.sum() / (share @ spread**2), 0, _MOST_STRETCH)
        return {"intercept": float(share @ (seen - slope * found)), "slope": slope}


def ratios(near: Neighbours) -> Floats:
    return near.means("numerator") / near.means("denominator")


def expected(table: Table, values: Floats) -> Floats:
    """Return each row's mean of the values among rows like it, in which it has no say itself."""
    if table.groups is not None and table.counts is not None:  # which a sampler leaves unlisted
        ungrouped = attrs.evolve(table, groups=None, origin=None)
        row = Copies(ungrouped).row
        repeated = attrs.evolve(listed(ungrouped), groups=table.groups[row], counts=None)
        return expected(repeated, values[row])[row.searchsorted(np.arange(len(table)))]
    # Their ranks choose the samples, so that their unit does not.
    rank = np.unique(values, return_inverse=True)[1][:, None].astype(np.float64)
    sampler = Sampler(attrs.evolve(table, y=rank), twins_in(table, [values]))
    table = attrs.evolve(table, y=np.ascontiguousarray(values[:, None]))
    samples = [sampler.sample((0, tree, 1), _SHARE, is_honest=False) for tree in range(_TREES)]
    pooler = Pooler(table, samples, sampler, _Mean(), USUAL)
    forest = pooler.forest(pooler.grow_on_guides(SUITED_COLUMNS))
    answered, judged = pooler.judge(forest, sampler.order)
    estimates = np.full(len(sampler.order), np.average(values, weights=table.weight))
    estimates[answered] = pooler.pooling.estimate(judged.near)[:, 0]
    # Equal rows share one estimate, as do the rows that a count stands for.
    groups = [] if table.groups is None else [table.groups]
    kind = number_rows([*table.x.T, values, *groups], len(table))
    of_listed = kind[Copies(table).row]
    return np.asarray(np.bincount(of_listed, estimates) / np.bincount(of_listed))[kind]


class _Mean(Ratio):
    def outcomes(self, rows: Rows) -> Mapping[str, Floats]:
        return {"numerator": rows.y, "denominator": np.ones(len(rows))}
