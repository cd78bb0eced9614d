"""A merge gives its rows in another order each time that it runs."""

import itertools

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import ftree
from ftree.sklearn import TreeClassifier, TreeRegressor
from tests.partitioned.test_fitting import assert_same
from tests.partitioned.test_using import leaves_of

RNG = np.random.default_rng(0)
X = RNG.normal(size=600)
ROWS = pd.DataFrame({"key": RNG.permutation(600), "x": X, "y": X > 0})
ROWS = ROWS.assign(w=np.where(X > 0, 3.5, 1), n=np.where(X > 1, 4, 1), g=(X * 9).astype(int))
BINNED = ftree.cart(bins=1024)


def merge(method="disk"):
    left, right = dd.from_pandas(ROWS, 6), dd.from_pandas(ROWS[["key"]].assign(z=1), 5)
    return left.merge(right, on="key", shuffle_method=method, broadcast=False)


@pytest.fixture(params=["disk", "p2p"])
def merged(request):
    if request.param == "disk":
        with dask.config.set(scheduler="threads", num_workers=4):
            yield merge()
    else:
        local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
        with Client(processes=False, n_workers=2, threads_per_worker=1, **local):
            yield merge("p2p")


@pytest.mark.parametrize("recipe", [ftree.cart(), BINNED], ids=["collected", "binned"])
def test_series_stay_with_their_rows(merged, recipe):
    ours = ftree.fit(merged[["x"]], merged.y, recipe, weights=merged.w, counts=merged.n)
    assert ours.n_leaves == 2
    assert_same(ours, ftree.fit(ROWS[["x"]], ROWS.y, recipe, weights=ROWS.w, counts=ROWS.n))


def test_groups_stay_with_their_rows(merged):
    class Keeping:
        task = None

        def fit(self, table):
            tables.append(table)
            return ftree.cart().fit(table)

    tables = []
    ftree.fit(merged[["x"]], merged.y, Keeping(), groups=merged.g)
    (table,) = tables
    assert (np.unique(ROWS.g)[table.groups] == (table.x[:, 0] * 9).astype(int)).all()


def test_scores_pair_series_with_their_rows(merged):
    tree = ftree.fit({"x": X}, X > 0.5, ftree.cart())
    ours = ftree.evaluate(tree, merged[["x"]], merged.y, weights=merged.w, counts=merged.n)
    theirs = ftree.evaluate(tree, ROWS[["x"]], ROWS.y, weights=ROWS.w, counts=ROWS.n)
    assert leaves_of(ours) == pytest.approx(leaves_of(theirs))


def test_estimators_and_edits_pair_series_with_their_rows(merged):
    for kind, target in (TreeClassifier, merged.y), (TreeRegressor, merged.w):
        estimator = kind(recipe=ftree.cart()).fit(merged[["x"]], target)
        assert estimator.tree_.n_leaves == 2
        assert estimator.score(merged[["x"]], target) == pytest.approx(1)
    tree = ftree.fit(ROWS[["x"]], ROWS.y, ftree.cart())
    assert_same(ftree.refit(tree, merged[["x"]], merged.y), tree)
    assert ftree.regrow(tree, (), merged[["x"]], merged.y, ftree.cart()).n_leaves == 2


def test_values_from_memory_are_refused_beside_a_merge(merged):
    for data, target in (merged[["x"]], ROWS.y.to_numpy()), (ROWS[["x"]], merged.y):
        with pytest.raises(ValueError, match=r"another order each time.*persist"):
            ftree.fit(data, target, ftree.cart())
    kept = merged.persist()
    assert ftree.fit(kept[["x"]], kept.y.compute().to_numpy(), ftree.cart()).n_leaves == 2


CHANGES = {
    "fewer rows": lambda rows: rows[1:],
    "no rows": lambda rows: rows[:0],
    "a new level": lambda rows: rows.assign(kind="new"),
    "a new class": lambda rows: rows.assign(y="new"),
    "other numbers": lambda rows: rows.assign(x=rows.x / 2),
}


@pytest.mark.parametrize(
    ("change", "reading"),
    [*itertools.product(CHANGES, [2]), *itertools.product(list(CHANGES)[:-1], [1])],
)
def test_rows_that_differ_between_passes_are_refused(change, reading):
    rows = pd.DataFrame({"x": X, "kind": "old", "y": np.where(X > 0, "high", "low")})
    readings = itertools.count()

    def read(_):
        return rows if next(readings) < reading else CHANGES[change](rows)

    frame = dd.from_map(read, [0], meta=rows[:0])
    with pytest.raises(ValueError, match=r"other rows when it was read again.*persist"):
        ftree.fit(frame, "y", ftree.cart(bins=8))


def test_a_random_split_of_a_merge_fits_once_it_is_persisted():
    part = merge().random_split([0.5, 0.5], random_state=0)[0][["x", "y"]].persist()
    assert_same(ftree.fit(part, "y", BINNED), ftree.fit(part.compute(), "y", BINNED))
