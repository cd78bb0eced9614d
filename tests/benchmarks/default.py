"""The default recipe's scores, size and time, beside scikit-learn's tuned tree and its forest.

    python -m tests.benchmarks.default CLASSES.py RISK.py

Both files have `load(name)` and `folds(frame, target)`. The first lists its tables as `NAMES`, and
the second as `RARE` and `NUMERIC`. With no arguments it shows how time grows with the rows.
"""

import runpy
import sys
import time
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import ensemble, metrics
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import ftree
from tests.benchmarks.speed import synthetic


class Fit(NamedTuple):
    estimates: np.ndarray
    leaves: float
    seconds: float


def ours(recipe, features, y, train, test):
    start = time.perf_counter()
    task = "regression" if y.dtype.kind == "f" else "classification"
    tree = ftree.fit(features.iloc[train], y[train], recipe, task=task, n_jobs=1)
    seconds = time.perf_counter() - start
    predict = ftree.predict_proba if tree.classes else ftree.predict
    return Fit(widened(predict(tree, features.iloc[test]), tree.classes, y), tree.n_leaves, seconds)


def tuned_tree(x, y):
    """Try 20 values of `ccp_alpha` on 5 inner folds."""
    kind = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    path = kind(random_state=0).cost_complexity_pruning_path(x, y).ccp_alphas.clip(0)
    alphas = np.quantile(np.unique(path), np.linspace(0, 1, 20))
    best = GridSearchCV(kind(random_state=0), {"ccp_alpha": alphas}).fit(x, y).best_estimator_
    return best, best.get_n_leaves()


def forest(x, y):
    kind = (
        ensemble.RandomForestRegressor if y.dtype.kind == "f" else ensemble.RandomForestClassifier
    )
    return kind(random_state=0).fit(x, y), np.nan


def theirs(learn, features, y, train, test):
    x, start = pd.get_dummies(features).to_numpy(float), time.perf_counter()
    model, leaves = learn(x[train], y[train])
    seconds = time.perf_counter() - start
    if y.dtype.kind == "f":
        return Fit(model.predict(x[test]), leaves, seconds)
    return Fit(widened(model.predict_proba(x[test]), tuple(model.classes_), y), leaves, seconds)


def widened(estimates, classes, y):
    """Add the classes that a fold lacks."""
    return estimates @ np.eye(y.max() + 1)[list(classes)] if classes else estimates


def figures(learner, frame, target, folds):
    """Return a table's scores over all its held-out rows, its mean leaves and seconds."""
    features, y = frame.drop(columns=target), frame[target].to_numpy()
    y = y if y.dtype.kind == "f" else np.unique(y, return_inverse=True)[1]
    fits = [learner(features, y, train, test) for train, test in folds]
    y = np.concatenate([y[test] for _, test in folds])
    given = np.concatenate([fit.estimates for fit in fits])
    found = {name: np.mean([getattr(fit, name) for fit in fits]) for name in ("leaves", "seconds")}
    if given.ndim == 1:
        return {"R²": metrics.r2_score(y, given), **found}
    log_loss = -np.log(given[np.arange(len(y)), y].clip(1e-6)).mean()
    skill = 1 + log_loss / np.log(np.bincount(y)[y] / len(y)).mean()
    auc = {"AUC": metrics.roc_auc_score(y, given[:, 1])} if given.shape[1] == 2 else {}
    return {"accuracy": (given.argmax(1) == y).mean(), **auc, "skill": skill, **found}


LEARNERS = {
    **{f"default(seed={seed})": partial(ours, ftree.default(seed=seed)) for seed in range(3)},
    "cart, cross-validated": partial(ours, ftree.cart(prune=ftree.prune.cross_validated())),
    "scikit-learn, pruning tuned": partial(theirs, tuned_tree),
    "scikit-learn, random forest": partial(theirs, forest),
}


def run_suite(suite, names, learners=LEARNERS):
    """Yield each learner's name, and its figures for each table."""
    sets = {name: suite["load"](name) for name in names}
    ftree.fit(*next(iter(sets.values())))  # load the kernels
    for name, learner in learners.items():
        each = {key: figures(learner, *pair, suite["folds"](*pair)) for key, pair in sets.items()}
        yield name, pd.DataFrame(each).T


def summary(by_table):
    overall = by_table.mean(skipna=False)
    overall["leaves"] = np.exp(np.log(by_table["leaves"]).mean())
    overall["seconds"] = by_table["seconds"].sum()
    return "  ".join(f"{name} {figure:.4g}" for name, figure in overall.dropna().items())


def scaling():
    for task, classes in ("two classes", 2), ("numbers", 0):
        ftree.fit(*synthetic(1000, classes))
        for rows in 100, 1_000, 10_000, 10_001, 50_000, 50_001, 200_000, 1_000_000:
            data, seconds = synthetic(rows, classes), []
            for recipe in ftree.cart(), ftree.default():
                start = time.perf_counter()
                tree = ftree.fit(*data, recipe, n_jobs=1)
                seconds.append(time.perf_counter() - start)
            ratio = f"{seconds[1] / seconds[0]:.1f} times cart()"
            print(f"{task}, {rows:,} rows: {seconds[1]:.2f} s, {ratio}, {tree.n_leaves} leaves")


def main(classes, risk):
    classes, risk = runpy.run_path(classes), runpy.run_path(risk)
    for suite, part in (classes, "NAMES"), (risk, "RARE"), (risk, "NUMERIC"):
        print(f"\n{part}: {len(suite[part])} tables")
        for name, by_table in run_suite(suite, suite[part]):
            print(f"{name:30} {summary(by_table)}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:]) if sys.argv[1:] else scaling()
