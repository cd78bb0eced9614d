"""Taking out of a treatment and its outcome what the features say of them (Robinson, 1988).

Who is treated then no longer biases an effect, as far as the features explain it. And in a trial,
the outcome has less noise.
"""

import attrs
import numpy as np

from ftree.conventions import Floats, Range
from ftree.data import Rows
from ftree.data.notices import warn
from ftree.families.column_readers import Amounts, Flags
from ftree.forests.ratios import expected

OUTCOME = Amounts(None, "outcome")
CHANCE = Range(0, 1, open_low=True, open_high=True)

_FEWEST_UNITS = 50  # from fewer, a forest learns nothing
_SURE = 0.01  # an estimated chance stays this far from 0 and 1
_NEARLY_SURE, _TOLERATED = 0.05, 0.2  # a chance, and the share of the rows that may have it


@attrs.frozen
class Centring:
    """Gives `[row, (chance of treatment, expected outcome, that without treatment)]`.

    The chance is estimated, unless `propensity` is a number or a column's name.
    """

    treated: Flags
    propensity: str | float | None

    def __call__(self, rows: Rows) -> Floats:
        treated, outcome = rows.computed(self.treated), rows.computed(OUTCOME)
        chance = self.known_chances(rows)
        if chance is None:
            chance = _expected(rows, treated).clip(_SURE, 1 - _SURE)
            self._check_overlap(rows, chance)
        middle = _expected(rows, outcome)
        surprise = rows.weight * (treated - chance)
        effect = surprise @ (outcome - middle) / (surprise @ (treated - chance))
        return np.column_stack([chance, middle, middle - effect * chance])

    def known_chances(self, rows: Rows) -> Floats | None:
        if not isinstance(self.propensity, str):
            return None if self.propensity is None else np.full(len(rows), self.propensity)
        remedy = "a row that was sure to get its arm has no counterpart, so leave it out"
        return rows.computed(Amounts(self.propensity, "propensity", CHANCE, remedy))

    def residuals(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return what is left of each row's treatment, and of its outcome."""
        chance, middle, _ = rows.computed(self).T
        return rows.computed(self.treated) - chance, rows.computed(OUTCOME) - middle

    def chances_and_outcomes(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return chances that are safe to divide by, and the outcomes less what was expected."""
        chance, _, untreated = rows.computed(self).T
        if self.propensity is None:
            chance = chance.clip(_NEARLY_SURE, 1 - _NEARLY_SURE)
        return chance, rows.computed(OUTCOME) - untreated

    def _check_overlap(self, rows: Rows, chance: Floats) -> None:
        usual = np.average(chance, weights=rows.weight)  # a treatment may be rare everywhere
        is_sure = np.minimum(chance / usual, (1 - chance) / (1 - usual)) < 2 * _NEARLY_SURE
        if (share := np.average(is_sure, weights=rows.weight)) > _TOLERATED:
            warn(
                f"treated and untreated rows hardly overlap: the features all but decide "
                f"{self.treated.column!r} in {share:.0%} of the rows, whose effects are guesses; "
                "leave out those rows, or any column that records the treatment or follows from it"
            )


def _expected(rows: Rows, values: Floats) -> Floats:
    table = rows.table
    units = table.group_numbers.max() + 1
    if table.counts is not None and table.groups is None:
        units = table.counts.sum()
    if units < _FEWEST_UNITS or not np.ptp(values):
        return np.full(len(rows), np.average(values, weights=rows.weight))
    least = values.min()  # so that a large offset costs no digits
    return np.asarray(least + expected(table, values - least))
