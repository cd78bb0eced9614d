"""The `$ ftree` examples of each page run in order, in an empty folder, and print what is shown.

`$ cat FILE` creates the file from the text shown, unless an earlier command wrote it.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ftree.cli import main

ROOT = Path(__file__).parents[2]


def examples(page):
    fences = re.findall(r"^```console\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    found = (re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", fence, re.M) for fence in fences)
    return [pair for pairs in found for pair in pairs if re.match("(ftree|cat|printf) ", pair[0])]


def run(command, capsys):
    """Return the status, output and errors; in this process unless it takes a shell."""
    if command.startswith("ftree") and not re.search("[|<>&]", command):
        return main(shlex.split(command, comments=True)[1:]), *capsys.readouterr()
    script = f'ftree() {{ {shlex.quote(sys.executable)} -m ftree "$@"; }}; {command}'
    env = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "utf-8"}
    done = subprocess.run(["sh", "-c", script], capture_output=True, encoding="utf-8", env=env)
    return done.returncode, done.stdout, done.stderr


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if examples(page)
]


def test_the_examples_are_found():
    assert ROOT / "docs" / "command.md" in PAGES


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").mkdir()  # where the documented pictures are written
    for command, shown in examples(page):
        if (name := re.fullmatch(r"cat (\S+)", command)) and not Path(name[1]).exists():
            Path(name[1]).write_text(shown, "utf-8")
            continue
        status, out, err = run(command, capsys)
        assert bool(status) == ("ftree: error" in shown), (command, err)
        printed = err + out if shown.startswith("ftree: ") else out
        matches = doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
        assert matches or not shown, f"{command}\n{printed}"
