"""What reaches the terminal: notices, errors and CSV, in which a user's text stays text."""

import codecs
import io
import logging
import re
import shlex
import sys
import warnings
from ast import literal_eval
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from logging.handlers import MemoryHandler

from ftree.display.wording import printable

_log = logging.getLogger("ftree")
_notes = _log.getChild("cli")  # the library's own debugging is not for the terminal
_notes.setLevel(logging.DEBUG)
_PLAIN = {"├": "|", "└": "`", "│": "|", "─": "-", "→": "->", "…": "...", "†": "*", "·": "."}
_PLAIN |= {"≤": "<=", "≥": ">=", "≠": "!=", "±": "+-", "²": "^2"}
_KEYWORD = re.compile(
    r"\b(task|unseen|encoding|separator|decimal|missing|nominal|numeric|ignore|keep|header|day_first)="
    r"""(True|False|"[^"\\]*"|\['[^'\\]*'\])"""
)
_SWITCHES = {
    "header=True": "--header",
    "header=False": "--no-header",
    "day_first=True": "--day-first",
    "day_first=False": "--month-first",
}
_FORMULA = re.compile(r"\s*[-+=@－＋＝＠]")
_HARMLESS = re.compile(r"[-+]((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)?")


def prepare_streams() -> None:
    """Write files and pipes in UTF-8, and spell out what a terminal's encoding lacks."""
    codecs.register_error("ftree", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            redirected = stream is sys.stdout and not stream.isatty()
            stream.reconfigure(encoding="utf-8" if redirected else None, errors="ftree")


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_PLAIN.get(c) or ascii(c)[1:-1] for c in lacking), error.end


def note(message: object) -> None:
    """Say something on standard error, at the end or as soon as the run proves long."""
    _notes.debug("%s", message)


class _Wording(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"ftree: {_for_terminal(record.getMessage())}"


@contextmanager
def reporting() -> Iterator[None]:
    """Show warnings and progress. Notes wait for progress, so that a mistake gets only one line."""
    stream = logging.StreamHandler(sys.stderr)
    stream.setFormatter(_Wording())
    held = MemoryHandler(1000, logging.INFO, stream, flushOnClose=False)
    level = _log.level
    _log.addHandler(held)
    _log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            yield
        held.flush()
    finally:
        _log.removeHandler(held)
        _log.setLevel(level)
        held.close()


def explain(error: Exception) -> str:
    """Return an error as one line."""
    if isinstance(error, OSError) and error.filename:
        return printable(f"{error.filename}: {error.strerror}")
    if isinstance(error, MemoryError) and ";" not in str(error):  # it names no remedy of its own
        return "out of memory; try fewer rows, or --max-depth"
    return _for_terminal(str(error))


def _for_terminal(message: str) -> str:
    """Turn the keyword arguments that a message recommends into the command's options."""

    def option(match: re.Match[str]) -> str:
        value = literal_eval(match[2])
        text = str(value[0] if isinstance(value, list) else value)
        joint = "=" if text.startswith("-") else " "
        return _SWITCHES.get(match[0]) or f"--{match[1]}{joint}{shlex.quote(text)}"

    message = message.replace("as seen=...", "as --event COL=LEVEL")
    message = message.replace("as treated=...", "as --treatment COL=LEVEL")
    return _KEYWORD.sub(option, printable(message))


def to_csv(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    return "".join(",".join(map(_cell, row)) + "\n" for row in (header, *rows))


def _cell(value: object) -> str:
    if value is None:
        return '""'
    return _text_cell(value) if isinstance(value, str) else str(value)


@lru_cache(maxsize=1024)
def _text_cell(text: str) -> str:
    text = printable(text)
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = f"'{text}"
    # Some spreadsheets split at semicolons, after which a formula could begin.
    return text if re.fullmatch(r'[^,;"]+', text) else '"' + text.replace('"', '""') + '"'
