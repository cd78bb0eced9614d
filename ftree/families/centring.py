"""Taking out of a treatment and its outcome what the features say of them (Robinson, 1988).

Who is treated then no longer biases an effect, as far as the features explain it. And in a trial,
the outcome has less noise.
"""

import attrs
import numpy as np

from ftree.conventions import Floats, Mask, Range
from ftree.data import Rows
from ftree.data.notices import quote, warn
from ftree.families.column_readers import OUTCOME, Amounts, Flags
from ftree.forests.ratios import expected
from ftree.recipes import cart

CHANCE = Range(0, 1, open_low=True, open_high=True)

_FEWEST_UNITS = 50  # from fewer, a forest learns nothing
_SURE = 0.01  # an estimated chance stays this far from 0 and 1
_NEARLY_SURE, _TOLERATED = 0.05, 0.2  # a chance, and the share of the rows that may have it


@attrs.frozen
class Centring:
    """Gives each row's chance of treatment, its expected outcome, that without treatment, and
    whether its arm was all but sure.

    The chance is estimated, unless `propensity` is a number or a column's name.
    """

    treated: Flags
    propensity: str | float | None

    def __call__(self, rows: Rows) -> Floats:
        treated, outcome = rows.computed(self.treated), rows.computed(OUTCOME)
        is_sure = np.zeros(len(rows), bool)
        if (chance := self.known_chances(rows)) is not None:
            # The mean effect goes first, or a column that gives the arm away would absorb it.
            effect = _slope(
                rows.weight, treated - chance, outcome - np.average(outcome, weights=rows.weight)
            )
            middle = _expected(rows, outcome - effect * (treated - chance))
        else:
            chance = _expected(rows, treated).clip(_SURE, 1 - _SURE)
            middle = _expected(rows, outcome)
            is_sure = _are_sure(rows, chance)
        if (share := float(np.average(is_sure, weights=rows.weight))) > _TOLERATED:
            self._warn_of_little_overlap(rows, share)
        if share > 1 - _TOLERATED:  # only the plain difference is left
            effect = _slope(
                rows.weight, treated - np.average(treated, weights=rows.weight), outcome
            )
        else:
            effect = _slope(rows.weight, treated - chance, outcome - middle)
        return np.column_stack([chance, middle, middle - effect * chance, is_sure])

    def known_chances(self, rows: Rows) -> Floats | None:
        if not isinstance(self.propensity, str):
            return None if self.propensity is None else np.full(len(rows), self.propensity)
        remedy = "a row that was sure to get its arm has no counterpart, so leave it out"
        return rows.computed(Amounts(self.propensity, "propensity", CHANCE, remedy))

    def residuals(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return what is left of each row's treatment, and of its outcome."""
        chance, middle, _, _ = rows.computed(self).T
        return rows.computed(self.treated) - chance, rows.computed(OUTCOME) - middle

    def chances_and_outcomes(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return chances that are safe to divide by, and the outcomes less what was expected."""
        chance, _, untreated, _ = rows.computed(self).T
        if self.propensity is None:
            chance = chance.clip(_NEARLY_SURE, 1 - _NEARLY_SURE)
        return chance, rows.computed(OUTCOME) - untreated

    def doubt(self, rows: Rows) -> float:
        """Return the error to allow for, if many rows have no counterpart in the other arm."""
        share = float(np.average(rows.computed(self)[:, 3], weights=rows.weight))
        return share * float(rows.computed(OUTCOME).std()) if share > _TOLERATED else 0

    def _warn_of_little_overlap(self, rows: Rows, share: float) -> None:
        table = attrs.evolve(rows.table, y=rows.computed(self.treated)[:, None])
        stump = cart(max_depth=1).fit(table).root
        chiefly = f", chiefly {quote(stump.questions[0].feature)}," if stump.questions else ""
        warn(
            f"treated and untreated rows hardly overlap: the features{chiefly} all but decide "
            f"{self.treated.column!r} in {share:.0%} of the rows, whose effects are guesses; "
            "leave out those rows, or any column that records the treatment or follows from it"
        )


def _are_sure(rows: Rows, chance: Floats) -> Mask:
    usual = np.average(chance, weights=rows.weight)  # a treatment may be rare everywhere
    return np.asarray(np.minimum(chance / usual, (1 - chance) / (1 - usual)) < 2 * _NEARLY_SURE)


def _slope(weight: Floats, treatment: Floats, outcome: Floats) -> float:
    return float(weight * treatment @ outcome / (weight @ treatment**2))


def _expected(rows: Rows, values: Floats) -> Floats:
    table = rows.table
    units = table.group_numbers.max() + 1
    if table.counts is not None and table.groups is None:
        units = table.counts.sum()
    if units < _FEWEST_UNITS or not np.ptp(values):
        return np.full(len(rows), np.average(values, weights=rows.weight))
    least = values.min()  # so that a large offset costs no digits
    return np.asarray(least + expected(table, values - least))
