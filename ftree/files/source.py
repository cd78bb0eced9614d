"""From what the caller names to bytes, and from bytes to UTF-8."""

import gzip
import os
import sys
import zlib
from functools import partial
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import IO, TypeAlias

import chardet
import numpy as np

from ftree.data.notices import quote, warn

Source: TypeAlias = str | os.PathLike[str] | IO[str] | IO[bytes]
Content: TypeAlias = bytes | mmap
"""A file on disk is mapped, since finding fresh memory for it takes longer than splitting it."""


def load(source: Source) -> Content | str:
    """Return a file's content, unpacked."""
    content: Content | str
    if not isinstance(source, str | os.PathLike):
        content = source.read()
    elif source == "-":
        content = getattr(sys.stdin, "buffer", sys.stdin).read()
    else:
        with Path(source).expanduser().open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            content = mmap(file.fileno(), 0, access=ACCESS_READ) if size else file.read()
    if isinstance(content, str) or content[:2] != b"\x1f\x8b":
        return content
    try:
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"the file cannot be unpacked ({error}); pack it again") from None


def to_utf8(content: Content | str, encoding: str | None) -> Content:
    if not isinstance(content, str):
        if not encoding and _is_plain_ascii(content):  # so a mapped file needs no copy
            return content
        content = _decode(bytes(content), encoding)
    return content.removeprefix("\ufeff").encode(errors="backslashreplace")


def _is_plain_ascii(content: Content) -> bool:
    """UTF-16 may have only 7-bit bytes too, but with zeros, and ISO 2022 has them with escapes."""
    return bool(np.frombuffer(content, np.int8).min(initial=1) > 0) and content.find(b"\x1b") < 0


def _decode(content: bytes, given: str | None) -> str:
    detect = partial(
        chardet.detect, encoding_era=chardet.EncodingEra.MODERN_WEB, compat_names=False
    )
    if not (encoding := given or detect(content, max_bytes=len(content))["encoding"]):
        raise ValueError(
            "the file is neither text nor a known table; unpack it, save it as CSV, "
            "or pass its encoding"
        )
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not {encoding} text; pass the right encoding") from None
    if not given and not encoding.startswith(("ascii", "utf")):  # any other is only the likeliest
        letters = "".join(sorted(letter for letter in set(text) if not letter.isascii()))
        warn(
            f"read the file as {encoding}, with the characters {quote(letters)}; "
            f'pass encoding="{encoding}" to confirm, or another if they are wrong'
        )
    return text
