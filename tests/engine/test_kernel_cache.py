"""Each run is a process with a small kernel of its own, and a cache in a scratch folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import ftree

PARTS = """
from ftree.engine.jit import helper
NAMED, DOTTED, HIDDEN = 1, 20, 300
@helper
def part():
    return HIDDEN + 4000
"""
PROGRAM = """
import parts
from numba.core import event
from ftree.engine.jit import kernel
from parts import NAMED, part
@kernel
def total(start: int) -> int:
    return start + NAMED + parts.DOTTED + part()
with event.install_recorder("numba:compile") as compilations:
    print(total(0), "compiled" if compilations.buffer else "loaded")
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); "


@pytest.fixture
def run(tmp_path):
    (tmp_path / "parts.py").write_text(PARTS)
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(before="", **settings):
        root, cache = Path(ftree.__file__).parents[1], tmp_path / "cache"
        settings = {"PYTHONPATH": str(root), "NUMBA_CACHE_DIR": str(cache)} | settings
        command = [sys.executable, "-B", "-c", before + "import program"]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    assert run() == "4321 compiled"
    return run


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_change_to_anything_that_a_kernel_reaches_recompiles_it(run, tmp_path):
    assert run() == "4321 loaded"
    changes = [("= 1", "= 2", 4322), ("20", "30", 4332), ("300", "400", 4432), ("+", "*", 1600032)]
    for old, new, total in changes:
        edit(tmp_path / "parts.py", old, new)
        assert run() == f"{total} compiled"
    assert run(NUMBA_BOUNDSCHECK="1") == "1600032 compiled"


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"], ids=["index", "data"])
def test_a_cut_off_file_is_replaced(run, tmp_path, pattern):
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:100])
    assert [run(), run()] == ["4321 compiled", "4321 loaded"]


def test_damaged_machine_code_is_never_run(run, tmp_path):
    (file,) = tmp_path.rglob("*.nbc")
    content = bytearray(file.read_bytes())
    content[1000:1100] = bytes(range(100))
    file.write_bytes(content)
    assert [run(), run()] == ["4321 compiled", "4321 loaded"]


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_write_that_fails_half_way_neither_stops_a_run_nor_revives_old_code(run, tmp_path):
    edit(tmp_path / "program.py", "start +", "start + 50000 +")
    assert [run(FULL_DISK), run(), run()] == ["54321 compiled", "54321 compiled", "54321 loaded"]
