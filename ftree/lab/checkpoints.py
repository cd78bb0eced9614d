"""A file of finished fits, from which a run that was killed goes on.

It is a heading and then a line of JSON for each fit. Lines are only ever added, each by one write
that starts with a line break. So a line that is cut short spoils no other.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import attrs
import msgspec
import numpy as np

from ftree.data import Table
from ftree.data.frames import as_frame
from ftree.lab.fingerprints import fingerprint

_HEADING = b'{"ftree checkpoint": 1}'


class Outcome(NamedTuple):
    """One fit's score or error by each metric, its leaves and its seconds."""

    scores: tuple[float | str, ...]
    size: int | None = None
    time: float | None = None


class Identity(NamedTuple):
    """The fingerprints of a recipe with its table and fold, and of each metric."""

    fit: str
    metrics: Sequence[str]


class _Line(msgspec.Struct):
    fit: str
    scores: dict[str, float]
    size: int | None
    time: float | None


class Checkpoint:
    """The fits in a file, which is made if it is absent or empty."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f'checkpoint must be a path, such as "fits.jsonl", got {path!r}')
        self.path = Path(path).expanduser().absolute()
        self._lines: dict[str, list[_Line]] = defaultdict(list)
        if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
            self._append(_HEADING)
        if not self._has_heading():
            raise ValueError(
                f"{os.fspath(path)!r} exists and is not a checkpoint, so it is left as it is; "
                "give checkpoint the name of a new file"
            )
        self._append(b"")  # a file that cannot be written says so before any fit
        for text in self.path.read_bytes().splitlines():
            with suppress(msgspec.DecodeError, UnicodeError):  # cut short by a kill or a full disk
                line = msgspec.json.decode(text, type=_Line)
                self._lines[line.fit].append(line)

    def find(self, identity: Identity) -> Outcome | None:
        """Return what a fit gave, if one fit was scored by all the metrics."""
        for line in self._lines[identity.fit]:
            if all(metric in line.scores for metric in identity.metrics):
                return Outcome(
                    tuple(line.scores[m] for m in identity.metrics), line.size, line.time
                )
        return None

    def keep(self, identity: Identity, outcome: Outcome) -> None:
        """Write a fit's scores to disk. An error may not happen again, and so is not kept."""
        each = zip(identity.metrics, outcome.scores, strict=True)
        if scores := {metric: score for metric, score in each if isinstance(score, float)}:
            line = _Line(identity.fit, scores, outcome.size, outcome.time)
            self._append(b"\n" + msgspec.json.encode(line))

    def _has_heading(self) -> bool:
        if not self.path.is_file():
            return False
        with self.path.open("rb") as file:
            return file.read(len(_HEADING)) == _HEADING

    def _append(self, text: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())


def fingerprint_of(what: str, value: object) -> str:
    """Return a fingerprint, or refuse a value of which a change could go unnoticed."""
    try:
        return fingerprint(value)
    except Exception as error:  # an object's own __reduce__ may raise anything
        raise TypeError(
            f"a checkpoint could not tell whether {what} has changed, as it cannot read all that "
            f"it uses ({error}); take that out of it, or leave out checkpoint="
        ) from error


def contents(table: Table) -> list[object]:
    """Return all that a fit can see of a table. Baselines and inner folds see the caller's data."""
    fields = (field.name for field in attrs.fields(Table) if field.name != "origin")
    seen = [getattr(table, name) for name in fields]
    if origin := table.origin:
        frame = as_frame(origin.data)
        seen += [frame.names, origin.rows, np.asarray(frame.index)]
        seen += [frame.copy_of(i) for i in range(len(frame.names))]
        seen += map(str, getattr(origin.data, "dtypes", ()))
    return seen
