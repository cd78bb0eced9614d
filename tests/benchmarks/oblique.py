"""Oblique trees and forests, beside CART and YDF's sparse oblique forest, on one core.

Its argument is the path of the suite of 20 tables, of which it takes those with six or more
columns, all numbers. Accuracy is over the suite's five folds, and time is that of all five fits.
"""

import runpy
import sys
import time
from statistics import geometric_mean

import numpy as np
import ydf

import ftree
from ftree import split


def after(stage, preset):
    return ftree.Recipe(split.pipeline(stage, preset.split), "best_side")


def by_ftree(recipe):
    def fit(frame, target):
        model = ftree.fit(frame, target, recipe, task="classification", n_jobs=1)
        return lambda new: ftree.predict(model, new)

    return fit


def by_ydf(frame, target):
    """Fully grown, with a projection for each column: its default, their square, is far slower."""
    learner = ydf.RandomForestLearner(
        label=target,
        num_trees=100,
        split_axis="SPARSE_OBLIQUE",
        sparse_oblique_normalization="STANDARD_DEVIATION",
        sparse_oblique_num_projections_exponent=1.0,
        max_depth=-1,
        min_examples=1,
        compute_oob_performances=False,
        num_threads=1,
    )
    model = learner.train(as_arrays(frame), verbose=0)
    return lambda new: model.predict_class(as_arrays(new))


def as_arrays(frame):
    return {name: np.array(frame[name].tolist()) for name in frame}


LEARNERS = {
    "CART, depth 3": by_ftree(ftree.cart(max_depth=3)),
    "Discriminants, depth 3": by_ftree(after(split.discriminants(), ftree.cart(max_depth=3))),
    "Forest": by_ftree(ftree.forest()),
    "Projections": by_ftree(ftree.forest(after(split.random_projections(), ftree.cart()))),
    "YDF": by_ydf,
}


def accuracy_and_seconds(fit, frame, target, folds):
    fit(frame[::10], target)  # so that no compiling is counted
    scores, seconds = [], 0.0
    for train, test in folds:
        began = time.process_time()
        predict = fit(frame.iloc[train], target)
        seconds += time.process_time() - began
        scores.append(np.mean(predict(frame.iloc[test]) == frame[target].iloc[test]))
    return np.mean(scores), seconds


def print_row(label, accuracies, ratio):
    print(
        f"| {label} | {' | '.join(f'{own:.1%}' for own in accuracies)} | {ratio:.1f} |", flush=True
    )


def main(suite):
    print(f"| Table | {' | '.join(LEARNERS)} | Times as fast as YDF |")
    print(f"|---|{'--:|' * (len(LEARNERS) + 1)}")
    accuracies, ratios = [], []
    for name in suite["NAMES"]:
        frame, target = suite["load"](name)
        kinds = frame.drop(columns=target).dtypes
        if len(kinds) < 6 or (kinds != "float64").any():
            continue
        folds = suite["folds"](frame, target)
        found = [accuracy_and_seconds(fit, frame, target, folds) for fit in LEARNERS.values()]
        scores, (*_, ours, theirs) = zip(*found, strict=True)
        accuracies.append(scores)
        ratios.append(theirs / ours)
        print_row(name, scores, ratios[-1])
    print_row("**Mean**", np.mean(accuracies, 0), geometric_mean(ratios))


if __name__ == "__main__":
    main(runpy.run_path(sys.argv[1]))
