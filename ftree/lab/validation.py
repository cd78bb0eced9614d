"""The scores that a recipe can be expected to get on new rows."""

import warnings
from functools import partial
from typing import Any

import numpy as np

from ftree.arrays import starts_of
from ftree.auto.subjects import with_independent_rows
from ftree.conventions import Floats
from ftree.data import Members, Table
from ftree.data.folds import make_folds
from ftree.data.matching import recoded
from ftree.families.curves_and_intervals import survival_at
from ftree.inspection.evaluation import score_groups
from ftree.lab.jobs import fit_part
from ftree.prediction import predictor_of
from ftree.recipes.learner import Learner, needs_of, objective_for
from ftree.tree import Model, Values


def cross_validate(table: Table, recipe: Learner[Model], folds: int, seed: int) -> Any:
    """Score each row by what a recipe grows without it, and without its subject."""
    table = with_independent_rows(table)
    held_out = []
    answers = []
    fitted = []
    if objective := needs_of(recipe).objective:  # so that all folds' answers are on one scale
        table = objective.prepare(table)
    for train, test in make_folds(table, folds, seed):
        with warnings.catch_warnings(action="ignore"):  # what holds of a part may not of the whole
            tree = fit_part(recipe, table.take(train))
        x = recoded(table.take(test), tree.schema.features)
        members, values = predictor_of(tree).grouped(x, table.weight[test])
        held_out.append(members._replace(rows=test[members.rows].astype(np.uint32)))
        answers.append(values)
        if tree.objective.name == "survival":
            fitted.append((test, partial(survival_at, tree, x)))

    def curves(times: Floats) -> Floats:
        found = np.empty((len(table), len(times)))
        for test, curves_of_fold in fitted:
            found[test] = curves_of_fold(times)
        return found

    members = Members(
        rows=np.concatenate([part.rows for part in held_out]),
        weight=np.concatenate([part.weight for part in held_out]),
        starts=starts_of(np.concatenate([part.sizes for part in held_out])),
    )
    values = Values(
        tree.answer,
        choices=np.concatenate([part.choices for part in answers]),
        estimates=np.concatenate([part.estimates for part in answers]),
    )
    return score_groups(tree, objective_for(tree, recipe), table, members, values, curves)
