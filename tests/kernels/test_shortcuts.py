"""Compiled scans, class boundaries, the bound on blocks and threads change no tree."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftree
from ftree import criteria, split, threads
from ftree.criteria.traits import Traits
from ftree.kernels import search

SHORTCUTS = {
    "gini": criteria.gini_gain,
    "entropy": criteria.information_gain,
    "variance": criteria.variance_gain,
    "smooth": criteria.gain(lambda p: (1 - (p**1.5).sum(-1)) / 0.5, concave=True),
    "flat": criteria.gain(lambda p: 1 - p.max(-1), concave=True),
    "negative": criteria.gain(lambda p: -(p * p).sum(-1), concave=True),
}


@pytest.fixture(autouse=True, scope="module")
def _blocks_are_skipped_in_small_tables_too():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "WORTH_SKIPPING", 0)
        yield


def plain(criterion):
    """The same scores, from a function that the engine knows nothing about."""
    return lambda stats: criterion(stats)


@st.composite
def problems(draw, task):
    """Tables long enough to have many blocks, which drawing cell by cell would make slow."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows, targets = draw(st.sampled_from([20, 150, 700])), draw(st.sampled_from([1, 1, 1, 2]))
    x = rng.normal(size=(rows, 3)).round(draw(st.sampled_from([0, 1, 2, 9])))
    y = x[:, :targets] + draw(st.sampled_from([0, 0.3, 3])) * rng.normal(size=(rows, targets))
    if task == "classification":
        y = np.digitize(y, np.linspace(-1, 1, draw(st.integers(1, 4))))
    x[rng.random(x.shape) < draw(st.sampled_from([0, 0.2]))] = np.nan
    x = np.column_stack([x, -x[:, 0]])  # a column that ties at every node
    weights = draw(st.sampled_from([None, rng.integers(1, 4, rows), rng.uniform(0.5, 4, rows)]))
    return x, y[:, 0] if targets == 1 else y, weights


@pytest.mark.parametrize("name", SHORTCUTS)
@given(
    st.data(),
    st.sampled_from(["fractional", "best_side"]),
    st.sampled_from([0, 0, 2, 17]),
    st.booleans(),
)
def test_shortcuts_equal_the_plain_search(name, data, missing, min_leaf, node_best):
    criterion = SHORTCUTS[name]
    x, y, weights = data.draw(problems(Traits.of(criterion).task))

    def grown(criterion):
        stages = split.pipeline(
            split.max_depth(4),
            split.min_leaf(min_leaf),
            split.thresholds(criterion, node_best=node_best),
            split.best(),
        )
        return ftree.fit(x, y, ftree.Recipe(stages, missing), weights=weights, task=task)

    task = Traits.of(criterion).task
    assert grown(criterion) == grown(plain(criterion))


def test_rounding_error_in_one_columns_gain_does_not_knock_out_another():
    # No cut gains anything, so the first column wins. Its known rows are pure, and have no loss.
    y = np.arange(60) != 30
    x = np.column_stack([np.where(y, np.arange(60), np.nan), np.arange(60)])
    stages = split.pipeline(
        split.max_depth(1), split.thresholds(SHORTCUTS["flat"], node_best=True), split.best()
    )
    assert ftree.fit(x, y, ftree.Recipe(stages, "fractional")).root.feature == "x0"


@pytest.mark.parametrize("value", [0.1, 0.3, 0.7])
def test_a_column_whose_known_targets_are_equal_does_not_lose_to_its_own_rounding_error(value):
    x = np.append(np.arange(59), np.nan)[:, None]
    y, weights = np.append(np.full(59, value), 1), np.linspace(1, 2, 60)

    def grown(criterion):
        recipe = ftree.cart(criterion, max_depth=1, missing="fractional")
        return ftree.fit(x, y, recipe, weights=weights)

    assert grown(criteria.variance_gain) == grown(plain(criteria.variance_gain))


def test_the_bound_skips_most_cuts_only_when_declared():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 5))
    y, seen = x[:, 0] + rng.normal(size=len(x)) > 0, []

    def impurity(p):
        seen.append(p[..., 0].size)
        return criteria.gini(p)

    ftree.fit(x, y, ftree.cart(criteria.gain(impurity), max_depth=1))
    assert sum(seen) >= 2 * x.size - 10
    seen.clear()
    ftree.fit(x, y, ftree.cart(criteria.gain(impurity, concave=True), max_depth=1))
    assert sum(seen) < x.size / 5


@pytest.fixture
def mixed():
    rng = np.random.default_rng(1)
    x = np.where(rng.random((900, 4)) < 0.1, np.nan, rng.normal(size=(900, 4)))
    data = {f"x{i}": x[:, i] for i in range(4)} | {"kind": rng.choice(list("abcde"), 900)}
    return data, np.nansum(x, 1) + (data["kind"] == "a") + rng.normal(size=900)


@pytest.mark.parametrize("recipe", [ftree.cart(), ftree.c45(), ftree.cart(missing="surrogate")])
def test_neither_threads_nor_batch_sizes_change_a_tree(recipe, mixed, monkeypatch):
    data, y = mixed[0], mixed[1] > 0
    expected = ftree.fit(data, y, recipe, n_jobs=1)
    answers = ftree.predict_proba(expected, data, n_jobs=1)
    monkeypatch.setattr(threads, "PIECE", 300)
    monkeypatch.setattr(search, "CHUNK", 300)
    assert ftree.fit(data, y, recipe, n_jobs=3) == expected
    assert (ftree.predict_proba(expected, data, n_jobs=3) == answers).all()


def test_several_threads_may_fit_at_once(mixed):
    with ThreadPoolExecutor(4) as pool:
        trees = list(pool.map(lambda _: ftree.fit(*mixed, ftree.cart(max_depth=6)), range(8)))
    assert set(trees) == {ftree.fit(*mixed, ftree.cart(max_depth=6))}


def run(*arguments, **environment):
    root = Path(__file__).parents[2]
    result = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        cwd=root,
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_may_fit_with_threads():
    script = """
import os, numpy as np, ftree
x = np.random.default_rng(0).normal(size=(50_000, 12))
fit = lambda: ftree.fit(x, x[:, 0] > x[:, 1], ftree.cart(max_depth=3), n_jobs=2)
tree = fit()
if not (child := os.fork()):
    os._exit(fit() != tree)
print(os.waitpid(child, 0)[1])
"""
    assert run("-c", script).strip() == "0"


def test_importing_and_loading_need_no_heavy_library(tmp_path):
    ftree.save(ftree.fit([[0], [1]], ["a", "b"], ftree.cart()), tmp_path / "tree.json")
    script = (
        "import sys, ftree; str(ftree.load(sys.argv[1])); "
        "print(*{'numba', 'pandas', 'scipy', 'sklearn', 'hypothesis'} & set(sys.modules))"
    )
    assert run("-c", script, tmp_path / "tree.json").strip() == ""


def test_ftree_runs_where_no_cache_folder_is_writable():
    # Numba raises the same error when it may look only in a folder that nobody has named.
    script = (
        "import numpy as np; from ftree.kernels import members as m; "
        "y = np.tile([[1.0], [3.0]], (5000, 1)); "
        "print(m.centre(m.Members.everyone(np.ones(len(y))), y)[1].item())"
    )
    locator = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    assert run("-c", script, **locator).strip() == "2.0"


def test_the_kernels_stay_inside_their_arrays(tmp_path):
    files = ["tests/grow", "tests/prune", "tests/prediction", __file__]
    chosen = "brute_force or is_held or equal_rows or add_up or plain_search or batch_sizes"
    chosen += " or levels or raising or oracle"
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert "passed" in run("-m", "pytest", *files, "-k", chosen, **checked)
