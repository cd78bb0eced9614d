"""A Dask frame gives the tree that its rows give in memory."""

import logging

import attrs
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st

import ftree
from ftree import criteria, objectives, prune, split
from ftree.partitioned import growing, passes
from tests.partitioned.frames import in_parts, shop

pytestmark = pytest.mark.filterwarnings("ignore:left out")


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_same(ours, theirs):
    assert (ours.schema, ours.classes, ours.objective) == (
        theirs.schema,
        theirs.classes,
        theirs.objective,
    )
    assert ours.schema.census.complete == theirs.schema.census.complete
    assert ours.schema.census.row_weight == pytest.approx(theirs.schema.census.row_weight)
    for (path, a), (other_path, b) in zip(ftree.walk(ours), ftree.walk(theirs), strict=True):
        assert (path, type(a)) == (other_path, type(b))
        if not isinstance(a, ftree.Leaf):
            assert (a.question, a.missing) == (b.question, b.missing)
        a, b = a.summary, b.summary
        assert a.value == (b.value if ours.classes else pytest.approx(b.value, rel=1e-12))
        assert (a.weight, a.risk) == pytest.approx((b.weight, b.risk), rel=1e-9)
        assert np.hstack([0, *a.counts]) == pytest.approx(np.hstack([0, *b.counts]), rel=1e-9)


def sine(p):
    return np.sin(np.pi * p).sum(-1)


FOR_BOTH = [
    ftree.cart(),
    ftree.cart(max_depth=3, min_leaf=4),
    ftree.cart(max_leaves=7),
    ftree.cart(min_split=9, min_impurity=0.05, prune=prune.cost_complexity(0.01)),
    ftree.cart(prune=prune.pipeline(prune.to_size(5), prune.shrink(3))),
    ftree.Recipe(
        split.pipeline(split.sample_columns(3), split.random_cuts(), ftree.cart().split),
        "best_side",
    ),
]
FOR_CLASSES = [
    ftree.cart(criteria.gain(sine, concave=True), max_depth=4),
    ftree.cart(criteria.gain(sine), max_depth=4),
    ftree.id3(missing="best_side"),
    ftree.c45(missing="best_side", prune=prune.error_based(subtree_raising=False)),
    ftree.cart(objective=objectives.probabilities(), class_weights="balanced"),
]
PROBLEMS = [
    *((t, r) for t in ("returned", "rating", "spent", ("spent", "age")) for r in FOR_BOTH),
    *((t, r) for t in ("returned", "rating") for r in FOR_CLASSES),
    (("returned", "rating"), ftree.cart()),
    ("returned", ftree.cart(costs=[[0, 1], [4, 0]])),
]


@settings(max_examples=50)
@given(st.sampled_from(PROBLEMS), st.integers(0, 10**6))
def test_any_order_and_partitioning_gives_the_tree_in_memory(problem, seed):
    (target, recipe), rng = problem, np.random.default_rng(seed)
    frame = shop(rng, rows=rng.choice([30, 150]))
    recipe = attrs.evolve(recipe, bins=int(rng.choice([3, 16, 256])))
    weights = rng.choice([None, "visits", "share"])
    options = {"weights": weights, "nominal": ["store"], "ordered": {"tier": ["low", "mid", "top"]}}
    if rng.random() < 0.5:
        frame, options["counts"] = frame.assign(times=rng.integers(4, size=len(frame))), "times"
    ours = ftree.fit(in_parts(frame, rng), target, recipe, **options)
    assert_same(ours, ftree.fit(frame, target, recipe, **options))


@pytest.mark.parametrize("target", ["returned", "spent"])
def test_counts_are_repeated_rows(target):
    rng = np.random.default_rng(0)
    frame, recipe = shop(rng, 120), ftree.cart(bins=256, max_depth=3, prune=prune.shrink(9))
    repeated = frame.loc[frame.index.repeat(frame.visits)].drop(columns="visits")
    ours = ftree.fit(in_parts(frame, rng), target, recipe, weights="share", counts="visits")
    assert_same(ours, ftree.fit(repeated, target, recipe, weights="share"))


@pytest.mark.parametrize("class_weights", [None, "balanced"])
@pytest.mark.parametrize("scale", [1e-200, 1, 1000])
def test_a_row_is_worth_as_much_evidence_as_in_memory(scale, class_weights):
    rng = np.random.default_rng(0)
    frame = shop(rng, 120).assign(share=scale * rng.lognormal(size=120))
    recipe = ftree.cart(bins=16, max_depth=3, class_weights=class_weights, prune=prune.shrink(9))
    ours = ftree.fit(in_parts(frame, rng), "rating", recipe, weights="share")
    assert_same(ours, ftree.fit(frame, "rating", recipe, weights="share"))


def test_the_weights_of_a_frequency_table_are_counts():
    rng, recipe = np.random.default_rng(0), ftree.cart(bins=8, prune=prune.shrink(9))
    cells = pd.MultiIndex.from_product([list("abcde"), list("pqr"), ["no", "yes"]])
    frame = cells.to_frame(False, ["deck", "fare", "lived"]).assign(n=rng.integers(1, 90, 30))
    ours = ftree.fit(in_parts(frame, rng), "lived", recipe, weights="n")
    assert_same(ours, ftree.fit(frame, "lived", recipe, counts="n"))


def test_a_target_offset_by_1e9_splits_as_in_memory():
    rng = np.random.default_rng(0)
    frame = shop(rng, 400).assign(spent=lambda f: f.spent + 1e9)
    recipe = ftree.cart(bins=32)
    assert_same(ftree.fit(in_parts(frame, rng), "spent", recipe), ftree.fit(frame, "spent", recipe))


@pytest.mark.parametrize("target", ["rating", "spent"])
def test_a_wide_depth_goes_in_batches(target, monkeypatch):
    rng, sizes = np.random.default_rng(1), []
    frame, recipe = shop(rng, 200), ftree.cart(bins=8, max_leaves=25)
    histograms = growing.BinnedTable.histograms

    def measured(*arguments):
        sizes.append((sums := histograms(*arguments)).nbytes)
        return sums

    monkeypatch.setattr(growing.BinnedTable, "histograms", measured)
    monkeypatch.setattr(growing, "HISTOGRAM_BYTES", 4000)
    assert_same(ftree.fit(in_parts(frame, rng), target, recipe), ftree.fit(frame, target, recipe))
    assert 2000 < max(sizes) <= 4000
    monkeypatch.setattr(growing, "HISTOGRAM_BYTES", 400)
    with pytest.raises(ValueError, match=r"one node's histogram .* lower bins="):
        ftree.fit(in_parts(frame, rng), target, recipe)


def test_a_level_or_class_in_one_partition_is_kept():
    usual = pd.DataFrame({"sky": pd.Categorical(["sun"] * 4), "go": ["yes"] * 4})
    rare = pd.DataFrame({"sky": pd.Categorical(["hail"]), "go": ["no"]})
    frame = dd.from_map(lambda part: part, [usual, usual[:0], rare])
    frame = frame.assign(sky=frame.sky.cat.as_unknown())
    tree = ftree.fit(frame, "go", ftree.cart(bins=4))
    assert ftree.predict(tree, {"sky": ["sun", "hail"]}).tolist() == ["yes", "no"]


def test_long_lists_of_levels_are_in_the_same_order_as_in_memory():
    rng = np.random.default_rng(0)
    code = rng.geometric(0.1, 500)
    frame = pd.DataFrame({"town": [f"town {99 - n}" for n in code], "go": code % 2 == 0})
    recipe = ftree.cart(bins=8, class_weights="balanced")
    ours, theirs = (
        [order.levels for order in ftree.fit(data, "go", recipe).schema.census.by_frequency]
        for data in (in_parts(frame, rng), frame)
    )
    assert ours
    assert ours == theirs


def test_the_target_may_be_a_series_and_codes_are_classes_as_in_memory():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=90), "code": np.arange(90) % 3})
    parts, recipe = in_parts(frame, rng), ftree.cart(bins=8)
    assert_same(ftree.fit(parts[["a"]], parts.code, recipe), ftree.fit(frame, "code", recipe))
    with pytest.raises(ValueError, match="may be classes or amounts"):
        ftree.fit(parts.assign(code=parts.code * 5), "code", recipe)


def test_a_series_is_paired_by_position_and_replaces_no_column():
    rng, recipe = np.random.default_rng(0), ftree.cart(bins=8)
    frame = shop(rng, 90)[["age", "share", "spent"]].set_axis(np.arange(90) % 30)
    parts, apart = (
        dd.from_map(lambda first, f=f: f.iloc[first : first + 30], [0, 30, 60])
        for f in (frame, frame.spent)
    )
    expected = ftree.fit(frame, "spent", recipe)
    assert_same(ftree.fit(parts[["age", "share"]], apart, recipe), expected)
    assert_same(ftree.fit(parts, parts.spent, recipe), expected)
    assert ftree.fit(parts, parts.spent, ftree.cart()) == ftree.fit(frame, "spent", ftree.cart())
    weighted = ftree.fit(frame, "spent", recipe, weights=frame.spent.abs().to_numpy() + 1)
    assert_same(ftree.fit(parts, "spent", recipe, weights=parts.spent.abs() + 1), weighted)
    with pytest.raises(ValueError, match="name of the feature 'age'"):
        ftree.fit(parts, parts.age > 40, recipe)
    with pytest.raises(ValueError, match="the partitions and the index"):
        ftree.fit(parts[["age"]], apart[apart > 0], recipe)


def test_a_narrow_cluster_is_divided_as_in_memory():
    rng = np.random.default_rng(0)
    seconds = np.append(rng.uniform(0, 1.7e9, 10_000), 1.7e9 + rng.uniform(0, 86_400, 20_000))
    frame = pd.DataFrame({"at": seconds, "late": seconds > 1.7e9 + 40_000})
    tree = ftree.fit(in_parts(frame, rng), "late", ftree.cart(bins=256))
    assert_same(tree, ftree.fit(frame, "late", ftree.cart(bins=256)))
    assert ftree.evaluate(tree, frame).accuracy > 0.99


def test_integers_that_floats_would_merge_are_refused():
    frame = dd.from_dict({"id": 2**60 + np.arange(8), "y": np.arange(8) > 3}, npartitions=2)
    with pytest.raises(ValueError, match="cannot tell apart"):
        ftree.fit(frame, "y", ftree.cart(bins=8))


def untouchable(partitions=3):
    def fail(_):
        raise AssertionError("a partition was read")

    return dd.from_map(fail, range(partitions), meta=shop(np.random.default_rng(0), 9)[:0])


@pytest.mark.parametrize(
    ("recipe", "name"),
    [
        (ftree.c45(bins=8), "fractional"),
        (ftree.cart(bins=8, missing="surrogate"), "surrogate"),
        (ftree.cart(bins=8, prune=prune.cross_validated()), "cross_validated"),
        (ftree.cart(bins=8, prune=prune.pipeline(prune.error_based())), "error_based"),
        (ftree.cart(criteria.absolute_error, bins=8), "absolute_error"),
        (ftree.cart(criteria.poisson_gain, bins=8), "poisson_gain"),
        (ftree.cart(objective=objectives.quantiles([0.5]), bins=8), "quantiles"),
        (ftree.cart(bins=8, monotonic={"age": 1}), "monotonic"),
        (ftree.forest(ftree.cart(bins=8)), "forest"),
    ],
)
def test_what_needs_rows_is_refused_by_name_before_any_work(recipe, name):
    with pytest.raises(ValueError, match=f"{name}.* needs the rows"):
        ftree.fit(untouchable(), "spent", recipe)


def test_a_stage_that_asks_for_rows_is_told_why_there_are_none():
    rng = np.random.default_rng(0)
    recipe = ftree.Recipe(lambda c: c.where(len(c.rows(0)) > 5), "best_side", bins=8)
    with pytest.raises(ValueError, match=r"Candidates\.rows needs the rows"):
        ftree.fit(in_parts(shop(rng, 30), rng), "spent", recipe)


def test_without_bins_a_frame_is_collected_if_it_fits(monkeypatch):
    frame = shop(np.random.default_rng(0), 60)
    parts = dd.from_pandas(frame, npartitions=9)
    assert ftree.fit(parts, "spent", ftree.cart()) == ftree.fit(frame, "spent", ftree.cart())
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 10_000)
    with pytest.raises(MemoryError, match="bins="):
        ftree.fit(parts, "spent")


def test_a_long_fit_shows_progress_with_no_set_up(monkeypatch, capsys):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(passes, "_LONG", 0)
    monkeypatch.setattr(passes._log, "propagate", False)  # past pytest's own handlers
    ftree.fit(in_parts(shop(rng, 30), rng), "spent", ftree.cart(bins=8, max_depth=2))
    assert "depth 1" in capsys.readouterr().err


def test_the_tree_is_the_same_when_a_worker_is_lost_in_the_middle(tmp_path):
    frame = shop(np.random.default_rng(0), 4000).drop(columns="size")
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), 8)):
        frame.iloc[rows].to_parquet(tmp_path / f"{number}.parquet")
    recipe, lost = ftree.cart(bins=32, max_depth=4), []

    def lose_a_worker(c):
        if c.depth[0] == 2 and not lost:
            worker, held = max(client.has_what().items(), key=lambda pair: len(pair[1]))
            nanny = next(n for n in cluster.workers.values() if n.worker_address == worker)
            cluster.sync(nanny.close)  # unlike retiring it, this hands nothing over
            lost.append((worker, len(held)))
        return c

    troubled = attrs.evolve(recipe, split=split.pipeline(recipe.split, lose_a_worker))
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        dask.config.set(scheduler=None),
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        tree = ftree.fit(dd.read_parquet(tmp_path), "spent", troubled)
        ((worker, partitions),) = lost
        assert partitions
        assert worker not in client.nthreads()
    assert_same(tree, ftree.fit(frame, "spent", recipe))
