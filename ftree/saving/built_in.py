"""What a tree of each built-in objective must hold, beyond what every tree must.

Only what the code cannot do without is required, so that files from before an entry was added open.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ftree.conventions import TIE
from ftree.saving.records import located
from ftree.tree import Details, Node, Tree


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


_FORMS = {
    "usual": _Form(),
    "absolute_error": _Form(),
    "poisson_deviance": _Form(),
    "probabilities": _Form(settings=("loss",)),
    "quantiles": _Form("vector", ("levels",)),
    "linear": _Form("line", ("regressors",)),
    "poisson": _Form("number", ("exposure", "prior_events"), _Names(("rate",))),
    "survival": _Form(
        "number",
        ("event", "horizon"),
        constants=_Names(("horizon",), ("times", "hazard")),
        details=_Names(lists=("times", "survival")),
    ),
    "effect": _Form(
        "number",
        ("treatment", "propensity"),
        constants=_Names(lists=("means", "shares")),
        details=_Names(("standard_error", "treated", "controls")),
        is_signed=True,
    ),
}


def check_built_in(tree: Tree, nodes: Iterable[tuple[int, Node]], where: str) -> None:
    """Refuse a tree that its objective could not have made. `nodes` are numbered as in the file."""
    record = tree.objective
    if (form := _FORMS.get(record.name)) is None:
        return
    with located(f"the objective {record.name!r}"):
        if record.gives != form.gives:
            raise ValueError(f"'gives' must be {form.gives!r}, got {record.gives!r}")
        if sorted(names := dict(record.settings)) != sorted(form.settings):
            raise ValueError(
                f"its settings must be {list(form.settings)}, got {list(names)}; "
                "if a later ftree wrote it, upgrade"
            )
        _check(record.constants, form.constants, form.is_signed)
    details = {*form.details.numbers, *form.details.lists}
    rounding = TIE * max(tree.root.summary.weight, tree.root.summary.risk)
    for i, node in nodes:
        summary = node.summary
        if summary.risk < -rounding and record.has_risks and not form.is_signed:
            raise ValueError(f"{where}[{i}]: 'risk' must be at least 0, got {summary.risk:g}")
        if details and not details.isdisjoint(summary.details):  # a leaf made by hand has none
            with located(f"{where}[{i}]"):
                _check(summary.details, form.details, form.is_signed)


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
