"""A forest of treatment effects (Athey, Tibshirani and Wager, 2019).

It works on what the features leave unexplained of the treatment and of the outcome. The effect is
the slope of the one on the other among a row's neighbours (Robinson, 1988).
"""

from types import MappingProxyType

import attrs
import numpy as np

from ftree.conventions import Floats
from ftree.data import Rows
from ftree.families.centring import Centring
from ftree.forests.ratios import Ratio, ratios
from ftree.objectives.pooling import Digest, Neighbours, finer_size


@attrs.frozen
class PooledEffect(Ratio):
    centring: Centring

    is_honest = True
    settings = MappingProxyType({"adjusted": True})

    def outcomes(self, rows: Rows) -> dict[str, Floats]:
        treatment, outcome = self.centring.residuals(rows)
        moments = {"numerator": treatment * outcome, "denominator": treatment**2}
        if rows.groups is not None:
            return moments | {"group": rows.table.group_numbers.astype(np.float64)}
        counts = rows.table.counts
        return moments if counts is None else moments | {"count": counts}

    def digest(self, near: Neighbours) -> Digest:
        amounts = near.means("denominator")
        return Digest("ratio", np.column_stack([self.estimate(near)[:, 0] * amounts, amounts]))

    def interval(self, level: float, near: Neighbours) -> Floats:
        """Return `[row, (low, high)]`, around the estimate.

        The neighbourhoods that predict best are so wide as to be biased. So this takes the interval
        of finer ones, stretches it as the estimate was, and widens it until that is in its middle.
        """
        effect = self.estimate(near)
        fine = near.at_size(finer_size(near.pool.least))
        own = ratios(fine)
        stretch = max(near.pool.calibration.get("slope", 1), 1)
        margin = stretch * _margins(fine, own, level)[:, None] + np.abs(own[:, None] - effect)
        return np.asarray(effect + margin * [-1, 1])


def _margins(near: Neighbours, effects: Floats, level: float) -> Floats:
    """Return Student's margin from each neighbour's part in the error. A group's parts add up."""
    from scipy.sparse import csr_array
    from scipy.special import stdtrit

    outcomes = near.pool.outcomes
    rows = np.arange(len(outcomes["numerator"]))
    unit = np.unique(outcomes.get("group", rows), return_inverse=True)[1]
    copies = np.maximum(outcomes["count"], 1) if "count" in outcomes else np.ones(unit.max() + 1)
    numerator, denominator = (
        csr_array((outcomes[name], (rows, unit))) for name in ("numerator", "denominator")
    )
    margins = np.empty(len(effects))
    done = 0
    for shares in near.shares(rows):
        block = slice(done, done := done + shares.shape[0])
        sizes = shares @ denominator
        errors = shares @ numerator - sizes * effects[block, None]
        total = sizes.sum(1)
        units = np.maximum(total**2 / (sizes.power(2) @ (1 / copies)), 2)  # as Kish counts them
        variance = errors.power(2) @ (1 / copies) / total**2 * units / (units - 1)
        margins[block] = np.sqrt(variance) * stdtrit(units - 1, (1 + level) / 2)
    return margins
