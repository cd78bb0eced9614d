"""Writing results to files, and never over one that is in use."""

import os
from pathlib import Path

from ftree.saving.disk import write_atomically


def deliver(text: str, path: str | None) -> str:
    """Write the result to a file if one was named, and otherwise return it."""
    if path is None:
        return text
    write_atomically(path, text.encode())
    return ""


def check_outputs(inputs: list[str | None], outputs: list[str | None]) -> None:
    """Refuse, before any work, an output that has no folder or would replace a file in use."""
    used = [_identity(path) for path in inputs if path]
    for path in outputs:
        if path is None:
            continue
        full = Path(path).expanduser()
        if path == "-" or full.is_dir() or not full.parent.is_dir():
            raise ValueError(f"an output must be a file in a folder that exists, got {path!r}")
        if _identity(path) in used:
            raise ValueError(f"writing {path!r} would overwrite a file in use; choose another name")
        used.append(_identity(path))


def _identity(path: str) -> object:
    """Return something that all the names of a file share, links and standard input included."""
    path = os.path.expanduser(path)
    try:
        status = os.stat(0 if path == "-" else path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
