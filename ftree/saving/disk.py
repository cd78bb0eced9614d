"""Saved trees and forests on disk."""

import codecs
import errno
import json
import os
import stat
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from ftree.saving import strict_json
from ftree.saving.document import parse, to_json
from ftree.saving.records import located
from ftree.tree import Forest, Model

FilePath: TypeAlias = str | os.PathLike[str]

_CHUNK = 2**20


def save(tree: Model, path: FilePath) -> None:
    """Write a tree or a forest to a file, as the JSON of `to_json`.

    An existing file keeps its permissions, and a symbolic link stays a link. A save that is killed
    may leave a `.ftree-*.tmp` file beside it, which can be deleted.

    Args:
        tree: A `Tree` or a `Forest`.
        path: The file to write, in a folder that exists. A file already there is replaced in one
            step, so it stays whole if saving fails or is killed.
    """
    content = to_json(tree).encode()
    until = (
        "forest until it has fewer or smaller trees"
        if isinstance(tree, Forest)
        else "tree until it is pruned"
    )
    with located(f"cannot save the {until}"):
        strict_json.check_size(len(content))
    write_atomically(path, content)


def load(path: FilePath) -> Any:
    """Return the `Tree` or `Forest` that `save` wrote. No code from the file runs.

    The file may be reformatted, or in UTF-16. The limits are 512 MiB, brackets 32 deep, whole
    numbers of 300 digits, and 1,000 objects that are no part of a tree.

    Args:
        path: The file to read, from this version of ftree or an earlier one.

    Raises:
        ValueError: If the file is not a saved model. The message says where the fault is.
    """
    with Path(path).expanduser().open("rb") as file, located(f"cannot load {path}"):
        return parse(_read(file))


def write_atomically(path: FilePath, content: bytes) -> None:
    """Replace a file in one step. It keeps its permissions, and a link to it stays a link."""
    given = Path(path).expanduser()
    try:
        if given.exists() and not given.is_file():
            given.write_bytes(content)  # a pipe or a device must not be replaced
        else:
            _replace(Path(os.path.realpath(given)), content)
    except OSError as error:  # name the user's file, not the temporary one
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


def _replace(target: Path, content: bytes) -> None:
    old = target.stat() if target.exists() else None
    if old and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    mode = stat.S_IMODE(old.st_mode) if old else 0o666
    draft = target.with_name(f".ftree-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if old:
            draft.chmod(mode)  # the umask may have narrowed it
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _read(file: BinaryIO) -> str:
    """Read in pieces, so that a wrong file or an endless stream is refused early."""
    strict_json.check_size(os.fstat(file.fileno()).st_size)
    content = bytearray(file.read(_CHUNK))
    encoding = json.detect_encoding(content)
    strict_json.check_start(codecs.decode(content, encoding, "replace"))
    while chunk := file.read(_CHUNK):
        content += chunk
        strict_json.check_size(len(content))
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        raise ValueError(f"it is cut off or not {encoding} at byte {error.start}") from None
