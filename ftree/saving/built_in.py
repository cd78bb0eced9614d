"""What a tree of each built-in objective must hold, beyond what every tree must.

Only what the code cannot do without is required, so that files from before an entry was added open.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict

from ftree.conventions import TIE, Floats
from ftree.saving import records
from ftree.saving.records import located
from ftree.tree import Details, Node, ObjectiveRecord
from ftree.tree.samples import Pool


class _Names(NamedTuple):
    """The names of some constants or details: numbers of at least 0, and lists of one length."""

    numbers: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()


class _Form(NamedTuple):
    gives: str = "targets"
    settings: tuple[str, ...] = ()
    constants: _Names = _Names()
    details: _Names = _Names()
    is_signed: bool = False  # its risks, and the entries of its lists, may be negative
    optional: tuple[str, ...] = ()  # settings
    pooled: tuple[str, ...] = ()  # the outcomes that a pool must have, if it may have one


_FORMS = {
    "usual": _Form(),
    "absolute_error": _Form(),
    "poisson_deviance": _Form(),
    "probabilities": _Form(settings=("loss",)),
    "quantiles": _Form("vector", ("levels",), pooled=("target",)),
    "linear": _Form("line", ("regressors",)),
    "poisson": _Form(
        "number", ("exposure", "prior_events"), _Names(("rate",)), pooled=("events", "exposure")
    ),
    "survival": _Form(
        "number",
        ("event", "horizon"),
        constants=_Names(("horizon",), ("times", "hazard")),
        details=_Names(lists=("times", "survival")),
        optional=("seen",),
        pooled=("time", "event"),
    ),
    "effect": _Form(
        "number",
        ("treatment", "propensity"),
        constants=_Names(lists=("means", "shares")),
        details=_Names(("standard_error", "treated", "controls")),
        is_signed=True,
        optional=("treated", "adjusted"),
        pooled=("numerator", "denominator"),
    ),
}
_SIGNED_IN_A_POOL = "target", "numerator", "intercept"


def objective_record(own: ObjectiveRecord) -> records.Objective:
    constants = tuple(own.constants.pairs())
    return records.Objective(
        own.name, dict(own.settings), own.gives, own.names, own.has_risks, constants
    )


def read_objective(record: records.Objective) -> ObjectiveRecord:
    with located("objective"):
        objective = ObjectiveRecord(**asdict(record))
        hash(objective)  # refuses an object among the settings
    check_objective(objective)
    return objective


def check_objective(record: ObjectiveRecord) -> None:
    if (form := _FORMS.get(record.name)) is None:
        return
    with located(f"the objective {record.name!r}"):
        if record.gives != form.gives:
            raise ValueError(f"'gives' must be {form.gives!r}, got {record.gives!r}")
        names = dict(record.settings)
        if names.keys() - form.optional != set(form.settings):
            raise ValueError(
                f"its settings must be {list(form.settings)}, got {list(names)}; "
                "if a later ftree wrote it, upgrade"
            )
        _check(record.constants, form.constants, form.is_signed)


def check_pool(pool: Pool) -> None:
    """Refuse a pool from which its objective could not estimate."""
    record = pool.objective
    wanted = _FORMS.get(record.name, _Form()).pooled
    if not wanted or not pool.outcomes.keys() >= set(wanted):
        raise ValueError(
            f"the objective {record.name!r} cannot pool the outcomes {list(pool.outcomes)}; "
            "if a later ftree wrote it, upgrade"
        )
    if any(np.size(own) != (len(record.names) or 1) for own in pool.calibration.values()):
        raise ValueError("'calibration' must have a number for each entry of the estimate")
    for name, values in (*pool.outcomes.items(), *pool.calibration.items()):
        if name not in _SIGNED_IN_A_POOL and np.min(values) < 0:
            raise ValueError(f"{name!r} must be at least 0, got {np.min(values):g}")


def check_nodes(record: ObjectiveRecord, nodes: Iterable[Node], where: str) -> None:
    """Do `check_summaries` for a tree's nodes, in the order of the file."""
    summaries = [node.summary for node in nodes]
    risk = np.array([summary.risk for summary in summaries])
    details = [summary.details for summary in summaries]
    check_summaries(record, summaries[0].weight, risk, details, where)


def check_summaries(
    record: ObjectiveRecord, weight: float, risk: Floats, details: Iterable[Details], where: str
) -> None:
    """Refuse a tree of some `weight` whose nodes its objective could not have made."""
    if (form := _FORMS.get(record.name)) is None:
        return
    (negative,) = (risk < -TIE * max(weight, risk[0])).nonzero()
    if len(negative) and record.has_risks and not form.is_signed:
        i = negative[0]
        raise ValueError(f"{where}[{i}]: 'risk' must be at least 0, got {risk[i]:g}")
    wanted = {*form.details.numbers, *form.details.lists}
    for i, own in enumerate(details if wanted else ()):
        if not wanted.isdisjoint(own):  # a leaf made by hand has none
            with located(f"{where}[{i}]"):
                _check(own, form.details, form.is_signed)


def _check(given: Details, wanted: _Names, is_signed: bool) -> None:
    for name in (*wanted.numbers, *wanted.lists):
        is_list = name in wanted.lists
        if name not in given:
            raise ValueError(f"{name!r} is missing")
        if np.ndim(given[name]) != is_list:
            raise ValueError(f"{name!r} must be {'a list of numbers' if is_list else 'a number'}")
        if np.any(given[name] < 0) and not (is_list and is_signed):
            raise ValueError(f"{name!r} must be at least 0, got {np.min(given[name]):g}")
    if len({np.size(given[name]) for name in wanted.lists}) > 1:
        raise ValueError(f"{' and '.join(map(repr, wanted.lists))} must be of one length")
