"""Forests on real tables, beside scikit-learn's and YDF's.

With the path of the suite of 20 tables as an argument, it gives the accuracy on that instead.
With the argument "saving", it times saving, loading and a first prediction beside a pickle.
"""

import pickle
import runpy
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import ftree
from ftree import criteria
from tests.benchmarks.real_tables import SOURCES, as_numbers, label_of, load
from tests.benchmarks.speed import seconds, traced, tsallis

OWN = ftree.cart(criteria.gain(tsallis, concave=True))
COLUMNS = "Trees", "Fit", "Own criterion", "Predict", "Memory", "Against YDF", "Two cores"


def once(*functions):
    """Return each one's time, as the better of two calls taken in turn."""
    return seconds(*functions, budget=0, rounds=2)


def bytes_held(fit):
    """Return what a forest of scikit-learn's holds. Its nodes are hidden from tracemalloc."""
    model, objects, _ = traced(fit)
    states = [tree.tree_.__getstate__() for tree in model.estimators_]
    return objects + sum(state["nodes"].nbytes + state["values"].nbytes for state in states)


def figures(frame, y, task):
    """Return how many times as fast, or for memory as small, as the peer."""
    import ydf

    x, classes = np.column_stack([as_numbers(frame[name]) for name in frame]), task != "regression"
    trees = int(np.clip(1e6 // len(y), 8, 100))
    peer = partial(
        RandomForestClassifier if classes else RandomForestRegressor, trees, max_features="sqrt"
    )
    fit = partial(ftree.fit, x, y, task=task, n_jobs=1)
    table = {f"x{i}": column.copy() for i, column in enumerate(x.T)} | {
        "y": y.astype(int) if classes else y
    }
    rival = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if classes else ydf.Task.REGRESSION,
        num_trees=trees,
        max_depth=-1,
        min_examples=1,
        num_candidate_attributes=int(np.sqrt(x.shape[1])),
        compute_oob_performances=False,
        num_threads=1,
    )
    forest, model = partial(fit, ftree.forest(trees=trees)), peer()
    on_one, on_two = seconds(forest, partial(forest, n_jobs=2), budget=0, rounds=3)
    ours, theirs, in_ydf = once(
        forest, partial(model.fit, x, y), partial(rival.train, table, verbose=0)
    )
    own = np.nan
    if classes:
        mine, entropy = once(
            partial(fit, ftree.forest(OWN, trees)), partial(peer(criterion="entropy").fit, x, y)
        )
        own = entropy / mine

    def fitted_and_used():
        ftree.predict(fitted := forest(), x[:1])
        return fitted

    fitted_and_used()  # so that no compiling is counted
    fitted, held, _ = traced(fitted_and_used)
    predict, predict_theirs = seconds(
        partial(ftree.predict, fitted, x, n_jobs=1),
        partial(model.predict, x),
        budget=0.3,
        clock=time.process_time,
    )
    return trees, [
        theirs / ours,
        own,
        predict_theirs / predict,
        bytes_held(partial(peer().fit, x, y)) / held,
        in_ydf / ours,
        on_one / on_two,
    ]


def print_row(label, trees, ratios):
    cells = " | ".join("" if np.isnan(ratio) else f"{ratio:.1f}" for ratio in ratios)
    print(f"| {label} | {trees} | {cells} |", flush=True)


def speeds():
    print(f"| Table | {' | '.join(COLUMNS)} |\n|---|{'--:|' * len(COLUMNS)}")
    by_table = []
    for source in SOURCES:
        frame, y = load(source)
        if len(y) >= 500:
            trees, ratios = figures(frame, y, source.task)
            print_row(label_of(source), trees, ratios)
            by_table.append(ratios)
    known = [column[~np.isnan(column)] for column in np.transpose(by_table)]
    print_row("**Geometric mean**", "", map(geometric_mean, known))
    print_row("**Worst**", "", map(min, known))


def saving_figures(frame, y, task, file):
    """Return the time and the size as multiples of a pickle's, from an array and from the frame.

    In the array text is codes, as scikit-learn has it. From the frame ftree groups the levels.
    """
    x = np.column_stack([as_numbers(frame[name]) for name in frame])
    trees = int(np.clip(1e6 // len(y), 8, 100))
    peer = RandomForestRegressor if task == "regression" else RandomForestClassifier
    model = peer(trees, max_features="sqrt", random_state=0).fit(x, y)

    def pickled():
        with file.open("wb") as stream:
            pickle.dump(model, stream, pickle.HIGHEST_PROTOCOL)
        with file.open("rb") as stream:
            pickle.load(stream).predict(x[:1])

    def saved(unused, row):
        ftree.save(unused.pop(), file)
        ftree.predict(ftree.load(file), row, n_jobs=1)

    pickled()
    size, ratios = file.stat().st_size, []
    for data in x, frame:
        forest = ftree.fit(data, y, ftree.forest(trees=trees), task=task, n_jobs=1)
        unused = [pickle.loads(pickle.dumps(forest)) for _ in range(2)]  # with nothing cached
        theirs, ours = once(pickled, partial(saved, unused, data[:1]))
        ratios += [ours / theirs, file.stat().st_size / size]
    return trees, ratios


def saving(words):
    print("| Table | Trees | Time | Size | Time, with levels | Size, with levels |")
    print(f"|---|{'--:|' * 5}")
    with tempfile.TemporaryDirectory() as folder:
        for source in SOURCES:
            if not words or source.name in words:
                figures = saving_figures(*load(source), source.task, Path(folder, "forest"))
                print_row(label_of(source), *figures)
        frame, y = load(SOURCES[-1])  # the worst case: nearly every split groups many levels
        mostly_levels = frame[["carrier", "dest", "origin", "hour"]][::30]
        figures = saving_figures(mostly_levels, y[::30], "regression", Path(folder, "forest"))
        print_row("flights: airlines and airports", *figures)


def accuracy(suite):
    warnings.filterwarnings("ignore", "levels unseen")
    for seed in range(3):
        by_table = []
        for name in suite["NAMES"]:
            frame, target = suite["load"](name)
            fit = partial(
                ftree.fit, target=target, recipe=ftree.forest(seed=seed), task="classification"
            )
            folds = suite["folds"](frame, target)
            scores = [
                ftree.evaluate(fit(frame.iloc[train]), frame.iloc[test]) for train, test in folds
            ]
            by_table.append(np.mean([score.accuracy for score in scores]))
        print(f"seed {seed}: accuracy {np.mean(by_table):.2%}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["saving"]:
        saving(sys.argv[2:])
    elif sys.argv[1:]:
        accuracy(runpy.run_path(sys.argv[1]))
    else:
        speeds()
