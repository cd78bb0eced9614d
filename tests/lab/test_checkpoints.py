import pickle
import runpy
import signal
import subprocess
import sys
import threading

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ftree
from ftree import criteria, lab
from ftree.cli import main
from ftree.lab import checkpoints, experiment
from tests.lab.test_compare import noisy, thirds

DATA = noisy().assign(w=1.0)
OPTIONS = {"ignore": "amount", "weights": "w"}
PLAN = {
    "recipes": {"r": ftree.cart(criteria.gain(lambda p: 1 - (p**3).sum(-1)), max_depth=2)},
    "datasets": {"d": (DATA, "label", OPTIONS)},
    "folds": 3,
    "metric": ["auc", "f1"],
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fits.jsonl"


@pytest.fixture
def run(path, monkeypatch):
    """Return a comparison under a checkpoint, and how many fits it took."""
    attempt = experiment._attempt

    def run(**changes):
        fits = []
        with monkeypatch.context() as patch:
            patch.setattr(experiment, "_attempt", lambda *job: fits.append(1) or attempt(*job))
            return lab.compare(**PLAN | changes, checkpoint=path), len(fits)

    return run


def with_cell(column, value):
    data = DATA.copy()
    data.loc[7, column] = value
    return {"datasets": {"d": (data, "label", OPTIONS)}}


def test_a_second_run_fits_only_what_is_new(run):
    first, fits = run()
    assert (first, fits) == (lab.compare(**PLAN), 3)
    again, fits = run(datasets={"d": (DATA.copy(), "label", OPTIONS)})
    assert (again.records, fits) == (first.records, 0)
    assert run(metric="f1") == (first.by_metric("f1"), 0)
    assert run(recipes={"renamed": PLAN["recipes"]["r"], "new": ftree.c45()})[1] == 3
    assert run(repeats=2)[1] == 3


@pytest.mark.parametrize(
    "changes",
    [
        {"recipes": {"r": ftree.cart(criteria.gain(lambda p: 1 - (p**2).sum(-1)), max_depth=2)}},
        with_cell("x", 0.125),
        with_cell("shop", "q"),
        with_cell("w", 2),
        with_cell("amount", 9),
        with_cell("label", "hi" if DATA["label"][7] == "lo" else "lo"),
        {"datasets": {"d": (DATA, "label", {"weights": "w"})}},
        {"seed": 1},
        {"folds": thirds},
        {"metric": ["auc", "brier"]},
        {"metric": {"auc": "brier", "f1": "recall"}},
    ],
)
def test_nothing_is_reused_after_a_change(run, changes):
    run()
    assert run(**changes) == (lab.compare(**PLAN | changes), 3)


def test_a_baseline_is_known_by_its_parameters(run):
    def baseline(c):
        return {"b": make_pipeline(StandardScaler(), LogisticRegression(C=c))}

    assert [run(recipes=baseline(c))[1] for c in (1.0, 1.0, 2.0)] == [3, 0, 3]


def test_a_failed_fit_is_tried_again(run):
    recipes = {"r": ftree.cart(task="regression"), "s": ftree.c45()}
    assert [run(recipes=recipes)[1] for _ in range(2)] == [6, 3]


def test_a_file_cut_at_any_byte_keeps_its_whole_lines_and_takes_more(path):
    keys = [checkpoints.Identity(name, ["m"]) for name in "abc"]
    outcome = checkpoints.Outcome((0.1 + 0.2,), 12, 0.5)
    ends = []
    for key in keys[:2]:
        checkpoints.Checkpoint(path).keep(key, outcome)
        ends.append(path.stat().st_size)
    whole = path.read_bytes()
    for size in 0, *range(whole.index(b"\n"), len(whole) + 1):
        path.write_bytes(whole[:size])
        checkpoints.Checkpoint(path).keep(keys[2], outcome)
        found = list(map(checkpoints.Checkpoint(path).find, keys))
        assert found == [outcome if size >= end else None for end in (*ends, 0)]


STOPPED = """
import signal, sys, ftree
from ftree import lab
class Fatal:
    task = None
    def fit(self, table):
        if len(sys.argv) > 2:
            signal.raise_signal(signal.SIGKILL)
        return ftree.c45().fit(table)
recipes = {"a": ftree.id3(), "b": ftree.cart(), "c": Fatal()}
lab.compare(recipes, {"d": ftree.datasets.weather()}, folds=2, checkpoint=sys.argv[1])
"""


def test_a_killed_run_resumes_in_another_process(path, monkeypatch, caplog):
    (script := path.with_suffix(".py")).write_text(STOPPED)
    killed = subprocess.run([sys.executable, "-c", STOPPED, path, "die"])
    assert killed.returncode == -signal.SIGKILL
    monkeypatch.setattr(sys, "argv", [str(script), str(path)])
    runpy.run_path(script, run_name="__main__")
    assert "2 of 6 fits are in the checkpoint" in caplog.text
    assert "4 of 4 fits" in caplog.text


def test_ctrl_c_loses_no_finished_fit(run, path, monkeypatch):
    attempt = experiment._attempt

    def interrupted(number, *job):
        if number == 2:
            raise KeyboardInterrupt
        return attempt(number, *job)

    monkeypatch.setattr(experiment, "_attempt", interrupted)
    with pytest.raises(KeyboardInterrupt):
        lab.compare(**PLAN, checkpoint=path)
    monkeypatch.undo()
    assert run() == (lab.compare(**PLAN), 1)


def test_a_slow_fit_does_not_hold_back_those_that_end_before_it(path, monkeypatch):
    attempt, keep = experiment._attempt, checkpoints.Checkpoint.keep
    kept = threading.Semaphore(0)

    def first_is_last(number, *job):
        assert number or all(kept.acquire(timeout=60) for _ in range(2))
        return attempt(number, *job)

    monkeypatch.setattr(experiment, "_attempt", first_is_last)
    monkeypatch.setattr(checkpoints.Checkpoint, "keep", lambda *a: keep(*a) or kept.release())
    with joblib.parallel_config(backend="threading"):
        result = lab.compare(**PLAN, checkpoint=path, n_jobs=2)
    monkeypatch.undo()
    assert result == lab.compare(**PLAN) == lab.compare(**PLAN, checkpoint=path)


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", b"{}", b"\n", pickle.dumps(np.ones(2))])
def test_another_file_is_left_alone(run, path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a checkpoint"):
        run()
    assert path.read_bytes() == content


def test_what_cannot_be_kept_is_refused(run, path):
    lock = threading.Lock()
    with pytest.raises(TypeError, match=r"whether the recipe 'r' has changed.*lock"):
        run(recipes={"r": ftree.cart(criteria.gain(lambda p: lock and p[..., 0]))})
    with pytest.raises(ValueError, match="not a checkpoint"):
        lab.compare(**PLAN, checkpoint=path.parent)
    with pytest.raises(TypeError, match="must be a path"):
        lab.compare(**PLAN, checkpoint=True)
    with joblib.parallel_config(backend="multiprocessing"), pytest.raises(ValueError, match="loky"):
        run(n_jobs=2)


def test_the_command_resumes_and_takes_several_metrics(path, capsys):
    DATA[["x", "shop", "label"]].to_csv(table := path.with_suffix(".csv"), index=False)
    options = ["--folds", "2", "--metric", "auc", "--metric", "f1", "--checkpoint", str(path)]
    main(["compare", str(table), *options])
    printed, kept = capsys.readouterr().out, path.read_bytes()
    main(["compare", str(table), *options])
    assert (capsys.readouterr().out, path.read_bytes()) == (printed, kept)
    assert "Mean auc" in printed
    assert "Mean f1" in printed
