import os
import subprocess
import sys
from pathlib import Path

EVERY_KIND_OF_WORK = """
import numpy as np, ftree
from ftree import criteria, prune
rng = np.random.default_rng(0)
x = rng.normal(size=(150, 3)).round(1)
amount = x[:, 0] + x[:, 1] * x[:, 2]
label = np.digitize(amount, [-0.5, 0.5])
holed = {f"x{i}": np.where(rng.random(150) < 0.1, np.nan, x[:, i]) for i in range(3)}
holed["kind"] = rng.choice(list("abcde"), 150)
fits = [
    (holed, label, ftree.default()),
    (holed, label, ftree.c45()),
    (holed, label, ftree.cart(criteria.information_gain)),
    (holed, label, ftree.cart(missing="surrogate", prune=prune.cross_validated())),
    (holed, label, ftree.cart(criteria.mdl, max_depth=2)),
    (holed, amount, ftree.cart(max_depth=4)),
    (holed, amount, ftree.cart(criteria.absolute_error, max_depth=2)),
    (x[:40], label[:40], ftree.optimal(3)),
    (x[:40], (5 * amount[:40]).astype(int), ftree.optimal(2)),
]
for data, y, recipe in fits:
    tree = ftree.fit(data, y, recipe)
    print(tree, ftree.predict(tree, data).round(9), ftree.apply(tree, data))
"""


def printed_by(script, **settings):
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script],
        cwd=Path(__file__).parents[2],
        env=os.environ | settings,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_with_the_compiler_off_the_trees_are_the_same_and_with_it_on_the_cache_serves():
    compiled = printed_by(EVERY_KIND_OF_WORK)
    assert printed_by(EVERY_KIND_OF_WORK, NUMBA_DISABLE_JIT="1") == compiled
    cache_log = printed_by(EVERY_KIND_OF_WORK, NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in cache_log
    assert "data saved" not in cache_log


def test_a_textbooks_table_needs_no_compiler_and_a_larger_one_gets_it():
    script = """
import sys, numpy as np, ftree
from ftree.kernels import jit
jit._Patience.seconds = 60  # however busy the machine
for recipe in ftree.default(), ftree.id3(), ftree.cart():
    ftree.fit(*ftree.datasets.watermelon(), recipe)
print("numba" in sys.modules)
ftree.fit(np.arange(5000.0)[:, None], np.arange(5000) > 9, ftree.id3())
print("numba" in sys.modules)
"""
    assert printed_by(script).split() == ["False", "True"]


def test_uncompiled_kernels_find_what_brute_force_does():
    script = "import pytest, sys; sys.exit(pytest.main(['tests/grow', '-k', 'brute_force']))"
    assert "passed" in printed_by(script, NUMBA_DISABLE_JIT="1")
