"""Each run is a process with a copy of the engine, a small kernel in it, and a scratch cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ftree
from tests.test_layers import OWN

PARTS = """
from ftree.conventions import SHARED
from ftree.kernels.jit import allocates_nothing, helper
@helper
@allocates_nothing
def part():
    return SHARED + 4000
"""
PROGRAM = """
from numba.core import event
from ftree.kernels import jit
from ftree.kernels.jit import kernel
from ftree.kernels.parts import part
jit._Patience.seconds = 0
@kernel
def total(start: int) -> int:
    return start + 21 + part()
with event.install_recorder("numba:compile") as compilations:
    result = total(0)
names = [seen.data["dispatcher"].py_func.__name__ for _, seen in compilations.buffer]
print(result, "compiled" if "total" in names else "loaded")
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); "


@pytest.fixture
def run(tmp_path):
    package = tmp_path / "ftree"
    shutil.copytree(Path(ftree.__file__).parent, package, ignore=shutil.ignore_patterns("__pyc*"))
    (package / "kernels/parts.py").write_text(PARTS)
    (package / "kernels/program.py").write_text(PROGRAM)
    with open(package / "conventions.py", "a") as conventions:
        conventions.write("SHARED = 300")

    def run(before="", **settings):
        settings = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | settings
        command = [sys.executable, "-B", "-c", before + "import ftree.kernels.program"]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    assert run() == "4321 compiled"
    return run


def edit(path, old, new):
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def test_a_change_to_anything_that_a_kernel_reaches_recompiles_it(run, tmp_path):
    assert run() == "4321 loaded"
    edit(tmp_path / "ftree/kernels/parts.py", "4000", "5000")
    assert run() == "5321 compiled"
    edit(tmp_path / "ftree/conventions.py", "SHARED = 300", "SHARED = 400")
    assert run() == "5421 compiled"
    assert run(NUMBA_BOUNDSCHECK="1") == "5421 compiled"


def test_kernels_reach_only_the_source_that_is_hashed():
    reached = {name[0] for _, part, name in OWN if part == "kernels"}
    assert reached == {"kernels", "conventions", "arrays", "threads"}  # the last two, from Python


def test_a_numba_that_rejects_the_private_options_still_compiles_and_caches(run, tmp_path):
    for option in '"_nrt"', '"no_cfunc_wrapper"':
        assert option in (tmp_path / "ftree/kernels/jit.py").read_text("utf-8")
        edit(tmp_path / "ftree/kernels/jit.py", option, '"unknown_to_numba"')
    assert [run(), run()] == ["4321 compiled", "4321 loaded"]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"], ids=["index", "data"])
def test_a_cut_off_file_is_replaced(run, tmp_path, pattern):
    (file,) = tmp_path.rglob(f"program.total{pattern}")
    file.write_bytes(file.read_bytes()[:100])
    assert [run(), run()] == ["4321 compiled", "4321 loaded"]


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_write_that_fails_half_way_neither_stops_a_run_nor_revives_old_code(run, tmp_path):
    edit(tmp_path / "ftree/kernels/program.py", "start +", "start + 50000 +")
    assert [run(FULL_DISK), run(), run()] == ["54321 compiled", "54321 compiled", "54321 loaded"]
