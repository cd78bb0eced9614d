import json
import logging
import os
import pickle
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import attrs
import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.datasets import load_iris

import ftree
from ftree import criteria, lab, threads
from ftree.lab.comparison import Trial
from ftree.lab.hypothesis_tests import friedman, holm
from ftree.lab.pictures import runs_alike

IRIS = load_iris(return_X_y=True)
RECIPES = {
    "stump": ftree.cart(max_depth=1),
    "own": ftree.cart(criteria.gain(lambda p: 1 - (p**3).sum(-1))),
}


def noisy(rows=90, seed=0):
    rng = np.random.default_rng(seed)
    x, shop = rng.normal(size=rows), rng.choice(list("abc"), rows).astype(object)
    shop[:6] = list("uvwxyz")  # levels that some training folds lack
    amount = x + (shop == "a") + rng.normal(size=rows) / 2
    label = np.where(amount > 0.5, "hi", "lo")
    return pd.DataFrame({"x": x, "shop": shop, "amount": amount, "label": label})


def thirds(data, target):
    fold = np.arange(len(data)) % 3
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(3)]


def made_up(scores, **settings):
    """A comparison with `scores[data set, recipe, fold]`, where NaN is a failure."""
    trials = [
        Trial(f"d{d}", "abcde"[r], 0, k, 80, 20, *((s, 3, 0.1) if s == s else [None] * 3 + ["no"]))
        for (d, r, k), s in np.ndenumerate(np.array(scores, float))
    ]
    return lab.Comparison(tuple(trials), "accuracy", **settings)


@attrs.frozen
class Spy:
    """A recipe that notes the tables that it is given."""

    seen: list = attrs.field(factory=list)
    task = None

    def fit(self, table):
        self.seen.append((table, threads.allowed()))
        return ftree.cart(max_depth=1).fit(table)


@pytest.mark.filterwarnings("ignore:.*(seen|training)")
@pytest.mark.parametrize(
    ("target", "metric", "oracle"),
    [
        ("label", None, metrics.accuracy_score),
        ("label", "balanced_accuracy", metrics.balanced_accuracy_score),
        ("label", metrics.matthews_corrcoef, metrics.matthews_corrcoef),
        ("label", "log_loss", metrics.log_loss),
        ("label", "brier", lambda y, p, **w: 2 * metrics.brier_score_loss(y == "lo", p[:, 1], **w)),
        ("amount", None, metrics.r2_score),
        ("amount", "rmse", metrics.root_mean_squared_error),
        ("amount", "mae", metrics.mean_absolute_error),
    ],
)
def test_each_record_is_what_fit_and_predict_give_on_that_fold(target, metric, oracle):
    data = noisy()[["x", "shop", target]].assign(w=np.arange(90) % 4 + 1)
    recipe = ftree.c45() if target == "label" else ftree.cart(min_leaf=9)
    datasets = {"d": (data, target, {"weights": "w"})}
    records = lab.compare({"r": recipe}, datasets, folds=thirds, metric=metric).records
    answer = ftree.predict_proba if metric in ("log_loss", "brier") else ftree.predict
    for record, (train, test) in zip(records, thirds(data, target), strict=True):
        tree, held = ftree.fit(data.iloc[train], target, recipe, weights="w"), data.iloc[test]
        expected = oracle(held[target], answer(tree, held), sample_weight=held["w"])
        assert record["score"] == pytest.approx(expected)
        assert record["size"] == tree.n_leaves
        assert record["time"] > 0
    assert json.loads(json.dumps(records)) == records


def test_several_targets_get_the_mean_of_their_scores():
    data = noisy().assign(big=lambda d: d["x"] > 1).drop(columns="amount")
    datasets, recipes = {"d": (data, ("label", "big"))}, {"r": ftree.cart(max_depth=2)}
    named = lab.compare(recipes, datasets)
    own = lab.compare(recipes, datasets, metric=lambda y, p: (y == p).mean(), higher_is_better=True)
    assert [r["score"] for r in named.records] == pytest.approx([r["score"] for r in own.records])
    assert named.records[0]["score"] > 0.6


def test_all_recipes_get_the_same_stratified_folds_and_each_repeat_new_ones():
    one, other = Spy(), Spy()
    data = {"row": np.arange(50) + 0.5, "y": ["a"] * 40 + ["b"] * 10}
    lab.compare({"one": one, "other": other}, {"d": (data, "y")}, repeats=2)
    rows = [tuple(table.x[:, 0]) for table, _ in one.seen]
    assert rows == [tuple(table.x[:, 0]) for table, _ in other.seen]
    assert len(set(rows)) == 10
    assert all(np.bincount(table.y[:, 0]).tolist() == [32, 8] for table, _ in one.seen)
    assert set(np.unique_counts(rows[:5]).counts) == {4}


def test_the_seed_alone_decides_the_result():
    first, again, other = (lab.compare(RECIPES, {"iris": IRIS}, seed=s) for s in (0, 0, 1))
    assert first == again == pickle.loads(pickle.dumps(first)) != other
    assert hash(first) == hash(again)
    first.records[0].clear()
    assert first.records[0]["recipe"] == "stump"


def test_given_folds_count_the_rows_that_lack_a_target():
    data, spy = {"row": np.arange(6) + 0.5, "y": [None, "a", "b", None, "a", "b"]}, Spy()
    with pytest.warns(UserWarning, match="left out 2 rows") as caught:
        result = lab.compare({"s": spy}, {"d": (data, "y")}, folds=lambda *_: [([3, 4, 5], [0, 1])])
    assert len(caught) == 1
    assert spy.seen[0][0].x[:, 0].tolist() == [4.5, 5.5]
    assert result.records[0]["test_rows"] == 1


@pytest.mark.parametrize("metric", ["rmse", "r2", metrics.mean_squared_error, metrics.r2_score])
def test_a_loss_ranks_the_same_way_round_as_a_score(metric):
    recipes = {"mean": ftree.cart(max_depth=0), "tree": ftree.cart(max_depth=2)}
    result = lab.compare(recipes, {"d": (noisy()[["x", "amount"]], "amount")}, metric=metric)
    assert result.mean_rank == {"mean": 2, "tree": 1}
    assert result.differences[0].wins > result.differences[0].losses
    assert result.by_size().mean_rank == {"mean": 1, "tree": 2}


def test_a_failing_fit_is_reported_and_loses_no_other(caplog):
    datasets = {"iris": IRIS, "two": (IRIS[0][50:], IRIS[1][50:])}
    result = lab.compare({"needs two": ftree.cart(criteria.hellinger), **RECIPES}, datasets)
    assert [r for r in result.trials if r.recipe in RECIPES] == [
        *lab.compare(RECIPES, datasets).trials
    ]
    assert {(r["dataset"], r["score"]) for r in result.records if r["error"]} == {("iris", None)}
    message = "needs two failed on iris in 5 of 5 fits: ValueError: hellinger needs two classes"
    assert all(message in text for text in (caplog.text, str(result), result.to_latex()))
    assert [{d.first, d.second} for d in result.differences] == [set(RECIPES)]


def test_a_failure_ranks_last_and_a_data_set_that_all_fail_counts_for_nothing():
    result = made_up([[[0.1], [0.1], [np.nan]], [[np.nan]] * 3, [[0.5], [0.6], [0.7]]])
    assert result.mean_rank == {"a": 2.25, "b": 1.75, "c": 2}
    assert "c (2.00, failed)" in result.to_svg()
    hopeless = made_up([[[np.nan]] * 2])
    assert hopeless.differences == ()
    assert "failed" in hopeless.to_markdown()
    assert "failed" in hopeless.to_svg()


def test_one_data_set_gets_the_corrected_resampled_t_test():
    a, b = [0.9, 0.8, 0.85, 0.95, 0.9], [0.8, 0.8, 0.7, 0.9, 0.75]
    (found,) = made_up([[b, a]]).differences
    t = stats.ttest_rel(a, b).statistic * np.sqrt((1 / 5) / (1 / 5 + 20 / 80))
    assert (found.first, found.wins, found.ties, found.losses) == ("b", 4, 1, 0)
    assert found.p_value == pytest.approx(2 * stats.t.sf(t, 4))
    assert stats.ttest_rel(a, b).pvalue < 0.05
    assert not found.significant


def test_several_data_sets_get_friedman_then_wilcoxon_with_holm():
    means = np.random.default_rng(0).normal([0, 0.1, 3], 1, (15, 3))
    result = made_up(means[..., None])
    assert result.friedman_p == friedman(means) < 0.001
    assert list(result.mean_rank.values()) == pytest.approx(stats.rankdata(-means, axis=1).mean(0))
    for found in result.differences:
        pair = (means[:, "abc".index(name)] for name in (found.first, found.second))
        assert found.p_value == pytest.approx(stats.wilcoxon(*pair).pvalue)
        assert found.significant == (found.first == "c")
    least = min(result.differences, key=lambda found: found.p_value)
    assert least.adjusted_p == pytest.approx(3 * least.p_value)


def test_four_wins_and_sixteen_ties_are_not_significant():
    (found,) = made_up([[[0.9], [0.8]]] * 4 + [[[0.7], [0.7]]] * 16).differences
    assert (found.wins, found.ties, found.p_value, found.significant) == (4, 16, 0.125, False)


def test_no_pair_is_significant_unless_friedman_is():
    result = made_up([[[0.5], [0.51], [i % 2]] for i in range(8)])
    assert result.friedman_p > 0.05 > min(found.adjusted_p for found in result.differences)
    assert not any(found.significant for found in result.differences)


def test_holm_steps_down():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("sets", [1, 4])
def test_scores_that_differ_by_rounding_error_are_tied(sets):
    result = made_up([[[0.1 + 0.2] * 3, [0.3] * 3, [0.3] * 3]] * sets)
    assert set(result.mean_rank.values()) == {2}
    assert {(found.p_value, found.wins) for found in result.differences} == {(1, 0)}


@given(st.sets(st.sampled_from(list(combinations("abcde", 2)))))
def test_bars_are_the_longest_runs_in_which_no_pair_differs(alike):
    runs = ["abcde"[i:j] for i, j in combinations(range(6), 2) if j - i > 1]
    runs = [run for run in runs if alike.issuperset(combinations(run, 2))]
    assert runs_alike("abcde", alike) == [r for r in runs if sum(r in other for other in runs) == 1]


def test_names_stay_text_in_every_format():
    name = "<b>a|b_c & 5%\n\x1b"
    result = lab.compare({name: RECIPES["stump"], "own": RECIPES["own"]}, {"[x]": IRIS})
    assert r"\<b\>a\|b_c \& 5%\\n\\x1b" in result.to_markdown()
    assert r"\textless{}b\textgreater{}a\textbar{}b\_c \& 5\%" in result.to_latex()
    assert "\n{[}x] & " in result.to_latex()
    texts = ElementTree.fromstring(result._repr_svg_()).itertext()
    assert r"<b>a|b_c & 5%\n\x1b (2.00)" in texts


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"recipes": [ftree.cart()]}, "recipes must be a dict"),
        ({"recipes": {"a": ftree.cart}}, "recipe must be a value"),
        ({"datasets": {}}, "datasets must be a dict"),
        ({"datasets": {"d": IRIS[0]}}, r"'d': expected \(data, target\)"),
        ({"datasets": {"d": (IRIS[0], "z")}}, "'d': target must name a column"),
        ({"folds": 1}, "folds, unless a function, must be a whole number of at least 2"),
        ({"folds": 151}, "at most 150"),
        ({"folds": thirds, "repeats": 2}, "repeats must be 1"),
        ({"folds": lambda *_: [([0, 1], [1, 2])]}, "1 in both"),
        ({"folds": lambda *_: [([0], [150])]}, "positions among 150 rows"),
        ({"folds": lambda *_: []}, "got none"),
        ({"metric": "rmse"}, "for classification, .* 'accuracy'"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments_are_refused_before_any_fit(arguments, message):
    spy = Spy()
    with pytest.raises((TypeError, ValueError), match=message):
        lab.compare(**{"recipes": {"s": spy}, "datasets": {"iris": IRIS}} | arguments)
    assert not spy.seen


def test_importing_is_light():
    script = """
import sys, ftree.lab
assert not {"hypothesis", "scipy", "joblib"} & set(sys.modules)
ftree.lab.strategies.counts()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_progress_shows_with_no_logging_set_up(capsys, monkeypatch):
    monkeypatch.setattr(logging.getLogger("ftree"), "propagate", False)  # past pytest's handlers
    monkeypatch.setattr(logging.getLogger("ftree"), "handlers", [])
    lab.compare(RECIPES, {"iris": IRIS})
    printed = capsys.readouterr()
    assert not printed.out
    assert "compare: 10 of 10 fits" in printed.err


def test_a_level_on_the_logger_silences_progress(caplog):
    lab.compare(RECIPES, {"iris": IRIS})
    assert "10 of 10 fits" in caplog.text
    assert logging.getLogger("ftree").level == logging.NOTSET
    caplog.clear()
    caplog.set_level(logging.WARNING, "ftree")
    caplog.handler.setLevel(logging.INFO)
    lab.compare(RECIPES, {"iris": IRIS})
    assert not caplog.text


def test_parallel_fits_take_one_thread_each():
    spy = Spy()
    with joblib.parallel_config(backend="threading", n_jobs=2):
        lab.compare({"s": spy}, {"iris": IRIS})
    assert {count for _, count in spy.seen} == {1}


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_processes_give_the_serial_result_even_with_lambdas(backend):
    with joblib.parallel_config(backend=backend):
        result = lab.compare(RECIPES, {"iris": IRIS}, n_jobs=2)
        stability = lab.stability(*IRIS, RECIPES["own"], samples=4, n_jobs=2)
    assert result == lab.compare(RECIPES, {"iris": IRIS})
    assert stability == lab.stability(*IRIS, RECIPES["own"], samples=4)


@pytest.mark.parametrize("n_jobs", [-2, -1000])
def test_negative_n_jobs_are_as_in_joblib(n_jobs):
    with joblib.parallel_config(backend="threading"):
        result = lab.compare(RECIPES, {"iris": IRIS}, n_jobs=n_jobs)
    assert result == lab.compare(RECIPES, {"iris": IRIS})


def test_dask_gives_the_serial_result_and_sends_each_table_to_a_worker_once(tmp_path):
    from distributed import Client, LocalCluster

    class Stamp:
        """A cell that notes each process in which it is unpickled."""

        def __init__(self, path):
            self.path = path

        def __setstate__(self, state):
            vars(self).update(state)
            with open(self.path, "a") as arrivals:
                print(os.getpid(), file=arrivals)

    datasets = {}
    for name in "ab":
        data = noisy(200, ord(name)).assign(stamp=[Stamp(str(tmp_path / name))] * 200)
        datasets[name] = data, "label", {"ignore": ["stamp", "amount"]}
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    local["worker_dashboard_address"] = "127.0.0.1:0"
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        result = lab.compare(RECIPES, datasets, folds=3, checkpoint=tmp_path / "fits")
        kept = client.run(lambda dask_worker: list(dask_worker.plugins))
        workers = {str(pid) for pid in client.run(os.getpid).values()}
    assert result == lab.compare(RECIPES, datasets, folds=3)
    assert not result.failures
    assert "ftree" not in str(kept)
    for name in datasets:
        arrivals = [pid for pid in (tmp_path / name).read_text().split() if pid in workers]
        assert sorted(arrivals) == sorted(workers)
