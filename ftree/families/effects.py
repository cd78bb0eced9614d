"""The effect of a treatment in each node (Athey and Imbens, 2016)."""

import math
from numbers import Real
from typing import NamedTuple

import attrs
import numpy as np

from ftree.arrays import sums_by
from ftree.conventions import NEGLIGIBLE, TIE, Floats, Ints, PrintsAsCode, Range
from ftree.data import Rows
from ftree.data.frames import column_name
from ftree.families.centring import CHANCE, Centring
from ftree.families.column_readers import OUTCOME, Flags
from ftree.families.effect_forest import PooledEffect
from ftree.objectives.contract import Objective
from ftree.tree import Label, ObjectiveRecord
from ftree.tree.schema import plain

FEWEST = 2
"""The rows, or the groups, that an arm needs for its variance."""


def effect(
    treatment: str,
    propensity: str | float | None = None,
    *,
    treated: Label | None = None,
    adjusted: bool = False,
) -> Objective:
    """What a treatment adds to the target (Athey and Imbens, 2016).

    Effects are exaggerated when they are estimated on the rows that chose the splits. So give this
    to `ftree.default` or `ftree.forest`, or use `ftree.causal_tree`. All three adjust it.

    An adjusted effect is the difference of the arms' mean residuals, each row weighted by the
    inverse of its chance. An estimated chance is kept between 5% and 95%, and under 50 rows nothing
    is estimated. Intervals use Welch's standard error, and Student's t with the smaller arm's
    degrees of freedom. Both allow for weights and groups (Bell and McCaffrey, 2002). An arm whose
    outcomes are all alike is given the spread of one that differs.

    Args:
        treatment: The name of a column that says which rows were treated.
        propensity: The chance of being treated, if it is known: a number, or a column's name.
        treated: The level of that column that means treated, unless that is 1, True or "yes". Rows
            with any other level are controls.
        adjusted: Allow for what the features say of each row's outcome, and of its chance of being
            treated unless that is known. Forests estimate both, out of bag. Without it, an effect
            is the plain difference of a node's two means, as in a randomised trial.
    """
    if isinstance(propensity, Real):
        CHANCE.check("effect: propensity, unless a column's name,", propensity)
        propensity = float(propensity)
    elif propensity is not None:
        propensity = column_name(propensity)
    flags = Flags(column_name(treatment), "treatment", "treated", "treated", plain(treated))
    centring = Centring(flags, propensity)
    own = _Effect(centring, adjusted)
    settings: dict[str, object] = {"treatment": flags.column, "propensity": propensity}
    settings |= {"adjusted": True} if adjusted else {}
    settings |= {} if treated is None else {"treated": flags.level}
    return Objective(
        own.estimate,
        own.squared_error,
        statistics=own.statistics,
        scores=own.scores,
        criterion=effect_gain(),
        details=own.details,
        constants=own.constants,
        nuisance=centring if adjusted else None,
        reads=[name for name in (flags.column, propensity) if isinstance(name, str)],
        min_leaf=40,
        task="regression",
        pooling=PooledEffect(centring),
        record=ObjectiveRecord("effect", settings.items(), gives="number"),
    )


class _Arms(NamedTuple):
    """Each row's `arm`, 1 if treated, and `factor`, which is 1 over its chance of being there.

    For each arm: its weight, its `total` weight times factor, the mean outcome under that, and its
    independent `units`, which are rows or else groups, however much they weigh.
    """

    arm: Ints
    factor: Floats
    residuals: Floats
    weight: Floats
    total: Floats
    mean: Floats
    units: Floats

    @property
    def effect(self) -> float:
        return float(self.mean[1] - self.mean[0])

    @property
    def influence(self) -> Floats:
        """What each row adds to the error of the effect."""
        return np.asarray((2 * self.arm - 1) * self.factor * self.residuals / self.total[self.arm])


@attrs.frozen
class _Effect:
    centring: Centring
    adjusted: bool

    def arms(self, rows: Rows) -> _Arms:
        arm = rows.computed(self.centring.treated).astype(np.int64)
        chance: Floats | None
        if self.adjusted:
            chance, outcome = self.centring.chances_and_outcomes(rows)
        else:
            chance, outcome = self.centring.known_chances(rows), rows.computed(OUTCOME)
        factor = np.ones(len(rows)) if chance is None else 1 / np.where(arm, chance, 1 - chance)
        weight, total = sums_by(arm, rows.weight, 2), sums_by(arm, rows.weight * factor, 2)
        y = outcome - outcome[0]  # so that a large offset costs no digits
        mean = sums_by(arm, rows.weight * factor * y, 2) / np.where(total > 0, total, 1)
        units = sums_by(arm, rows.weight / rows.weight_each, 2)
        if (groups := rows.groups) is not None:
            groups_in_arms = np.unique(2 * groups + arm)
            units = np.bincount(groups_in_arms % 2, minlength=2).astype(float)
        return _Arms(arm, factor, y - mean[arm], weight, total, outcome[0] + mean, units)

    def constants(self, rows: Rows) -> dict[str, Floats]:
        arms = self.arms(rows)
        if arms.units.min() < FEWEST * (1 - TIE):
            name = self.centring.treated.column
            unit = "rows" if rows.groups is None else "groups"
            raise ValueError(
                f"the treatment {name!r} has {arms.units[1]:g} treated {unit} and "
                f"{arms.units[0]:g} controls; an effect needs both arms, so give at least "
                f"{FEWEST} of each, and for an honest tree that many in each half"
            )
        constants = {"means": arms.mean, "shares": arms.total / rows.weight.sum()}
        return constants if rows.groups is None else constants | {"groups": arms.units}

    def estimate(self, rows: Rows) -> float | None:
        arms = self.arms(rows)
        return arms.effect if arms.units.min() >= FEWEST * (1 - TIE) else None

    def details(self, rows: Rows) -> dict[str, float]:
        arms = self.arms(rows)
        error, freedom = _standard_error(arms, rows)
        if self.adjusted:
            error = math.hypot(error, self.centring.doubt(rows))
        details = {"standard_error": error, "treated": arms.weight[1], "controls": arms.weight[0]}
        is_usual = np.isclose(freedom, arms.weight.min() - 1, rtol=TIE)
        return details if is_usual else details | {"freedom": freedom}

    def scores(self, rows: Rows) -> Floats:
        arms = self.arms(rows)
        return arms.influence[:, None] if arms.weight.all() else np.zeros((len(rows), 1))

    def squared_error(self, effect: Floats, rows: Rows) -> Floats:
        """Estimate the effect's squared error, less that of one effect for all rows.

        A row's own effect is never seen, so a number with the same mean stands in for it.
        """
        arms = self.arms(rows)
        means = rows.constants["means"]
        overall = means[1] - means[0]
        if arms.weight.all():
            seen = arms.effect - overall + arms.influence * rows.weight.sum()
        else:  # compare the rows with the whole table's
            excess = arms.residuals + (arms.mean - means)[arms.arm]
            seen = (2 * arms.arm - 1) * arms.factor * excess / rows.constants["shares"][arms.arm]
        return np.asarray((effect - overall) * (effect - overall - 2 * seen))

    def statistics(self, rows: Rows) -> Floats:
        """Return for each arm `(1, f, f y, v, v y, v y²)`, scaled so that the first counts rows.

        f is the row's factor, and v is what the row adds to the variance of their sum.
        """
        arms = self.arms(rows)
        f, y = arms.factor, arms.residuals
        if np.ptp(y) <= NEGLIGIBLE * abs(arms.effect):  # all alike, which makes the node pure
            return np.zeros((len(rows), 12))
        row = float(np.average(rows.weight_each, weights=rows.weight))
        v = f * f * (rows.weight_each / row)
        own = np.column_stack([np.ones(len(rows)), f, f * y, v, v * y, v * y * y]) / row
        return np.hstack([np.where(arms.arm[:, None] == arm, own, 0) for arm in (0, 1)])


def _standard_error(arms: _Arms, rows: Rows) -> tuple[float, float]:
    """Return the effect's standard error, and its degrees of freedom (Bell and McCaffrey, 2002).

    The rows of a group err together, so their errors are added before they are squared.
    """
    share = rows.weight * arms.factor / arms.total[arms.arm]
    if (groups := rows.groups) is None:
        copies = rows.weight / rows.weight_each
        unit_share = share / copies
    else:
        group = np.unique(groups, return_inverse=True)[1]
        unit_share = np.bincount(2 * group + arms.arm, share)[2 * group + arms.arm]
    squares = sums_by(arms.arm, share * unit_share, 2)
    # A unit pulls its arm's mean towards itself, which leaves this much of its error to be seen.
    visible = np.maximum(1 - 2 * unit_share + squares[arms.arm], NEGLIGIBLE)
    errors = rows.weight * arms.influence / np.sqrt(visible)
    variance = (errors**2 / copies if groups is None else np.bincount(group, errors) ** 2).sum()

    # Outcomes that are all alike, as rare ones often are, get the spread of one that differs.
    outcomes = rows.computed(OUTCOME)
    alike = np.array([not np.ptp(outcomes[arms.arm == arm]) for arm in (0, 1)])
    if groups is not None and variance <= NEGLIGIBLE * (errors**2).sum():  # each group's cancel
        alike[:] = True
    if alike.any():
        variance += ((rows.computed(_typical_difference)[0] * squares[alike]) ** 2).sum()
    freedom = squares**2 / sums_by(arms.arm, share * unit_share**3, 2) - 1
    return math.sqrt(variance), max(float(freedom.min()), 1)


def _typical_difference(rows: Rows) -> Floats:
    """Return, for every row, how far the outcomes that are not the median lie from it."""
    y = rows.computed(OUTCOME)
    gaps = y - np.quantile(y, 0.5, weights=rows.weight, method="inverted_cdf")
    differ = rows.weight[gaps != 0].sum()
    return np.full(len(rows), np.sqrt(rows.weight @ gaps**2 / differ) if differ else 1)


@attrs.frozen(repr=False)
class effect_gain(PrintsAsCode):
    """The spread of the branches' effects, less twice the variance that the split adds to them.

    Chance puts that variance into the spread once, and estimating the effects costs it again. Each
    branch needs `min_arm` treated rows, and as many controls.
    """

    min_arm: float = attrs.field(default=FEWEST, validator=Range(FEWEST))

    def __call__(self, sums: Floats) -> Floats:
        by_arm = sums.reshape(*sums.shape[:-1], 2, 6)
        enough = (by_arm[..., 0] >= self.min_arm * (1 - TIE)).all((-2, -1))
        by_arm = by_arm[enough]
        weight = by_arm[..., 0].sum(-1)
        share = weight / weight.sum(-1, keepdims=True)
        effects, variances = _effects_and_variances(by_arm)
        _, whole_variance = _effects_and_variances(by_arm.sum(1))
        deviations = effects - (share * effects).sum(-1, keepdims=True)
        gains = np.full(enough.shape, -np.inf)
        gains[enough] = (share * (deviations**2 - 2 * variances)).sum(-1) + 2 * whole_variance
        return gains


def _effects_and_variances(by_arm: Floats) -> tuple[Floats, Floats]:
    count, f, fy, v, vy, vyy = np.moveaxis(by_arm, -1, 0)
    mean = fy / f
    variance = (vyy - 2 * mean * vy + mean**2 * v) / f**2 * count / (count - 1)
    return mean[..., 1] - mean[..., 0], variance.sum(-1)
