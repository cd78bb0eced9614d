"""From what the caller names to bytes, and from bytes to UTF-8."""

import bz2
import gzip
import io
import logging
import lzma
import re
import sys
import zipfile
import zlib
from mmap import ACCESS_READ, mmap
from os import PathLike
from pathlib import Path
from typing import IO, TypeAlias

import chardet

from ftree.data.notices import listing, quote, warn

Source: TypeAlias = str | PathLike[str] | IO[str] | IO[bytes]

Content: TypeAlias = bytes | mmap
"""A file on disk is mapped, since finding fresh memory for it takes longer than splitting it."""

_SAMPLE = 2**17
_UNPACKING_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    lzma.LZMAError,
    zipfile.error,
    zlib.error,
)


def load(source: Source) -> Content | str:
    """Return a file's content, unpacked."""
    content: Content | str
    if not isinstance(source, str | PathLike):
        content = source.read()
    elif source == "-":
        content = getattr(sys.stdin, "buffer", sys.stdin).read()
    else:
        with Path(source).expanduser().open("rb") as file:
            try:
                content = mmap(file.fileno(), 0, access=ACCESS_READ)
            except (ValueError, OSError):  # an empty file, or a pipe
                content = file.read()
    if isinstance(content, str):
        return content
    for signature, unpack in _ARCHIVES.items():
        if re.match(signature, content):
            try:
                return unpack(bytes(content))
            except _UNPACKING_ERRORS as error:
                raise ValueError(
                    f"the file cannot be unpacked ({error}); unpack it first"
                ) from None
    return content


def _unzip(content: bytes) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(content))
    names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
    if "[Content_Types].xml" in names or "mimetype" in names:  # a workbook
        return content
    if len(names) != 1:
        raise ValueError(f"it holds {listing(names)}, and not one file")
    return archive.read(names[0])


_ARCHIVES = {
    rb"\x1f\x8b": gzip.decompress,
    rb"BZh\d1AY": bz2.decompress,
    rb"\xfd7zXZ": lzma.decompress,
    rb"PK\x03\x04": _unzip,
}


def to_utf8(content: Content, encoding: str | None) -> Content:
    starts = range(0, len(content), _SAMPLE)
    ascii_end = next((i for i in starts if not content[i : i + _SAMPLE].isascii()), None)
    start = ascii_end or 0  # the part that tells, however late it comes
    sample = content[start : start + 2 * _SAMPLE]
    if ascii_end is None and not encoding and b"\0" not in sample:  # as UTF-16 would have
        return content
    encoding = encoding or _detect_encoding(sample)
    try:
        return str(content, encoding).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        line = content[: getattr(error, "start", 0)].count(b"\n") + 1
        raise ValueError(
            f'line {line} is not {encoding} text; pass the encoding, such as encoding="cp1252"'
        ) from None


def _detect_encoding(sample: bytes) -> str:
    best, *rivals = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(sample),
        compat_names=False,
    )
    if (encoding := best["encoding"]) is None:
        raise ValueError(
            "the file is neither text nor a table in a known format; save it as CSV, "
            'or if it is text pass encoding="utf-8"'
        )
    if not encoding.startswith(("ascii", "utf")):
        close = [rival for rival in rivals if 2 * rival["confidence"] >= best["confidence"]]
        _check_unambiguous(sample, encoding, [str(rival["encoding"]) for rival in close])
        logging.getLogger("ftree").debug("decoded as %s", encoding)
    return encoding


def _check_unambiguous(sample: bytes, encoding: str, rivals: list[str]) -> None:
    """Any bytes fit a code page of one byte a letter, so a near tie between two is a guess.

    It stands only if it falls on the Western one, which most such files are in.
    """

    def words(code_page: str) -> list[str]:
        return re.split("[\0-@]", sample.decode(code_page, "replace"))

    rival = next((rival for rival in rivals if words(rival) != words(encoding)), None)
    if rival is None or len(sample.decode(encoding, "replace")) < len(sample):
        return
    pairs = zip(words(encoding), words(rival), strict=False)
    word, other = next((word, other) for word, other in pairs if word != other)
    choice = (
        f'pass encoding="{encoding}" if it says {quote(word)}, '
        f'or encoding="{rival}" if {quote(other)}, or save it as UTF-8'
    )
    if words(encoding) != words("cp1252"):
        raise ValueError(f"the file's encoding is unclear; {choice}")
    warn(f"read the file as Western European text; to be sure, {choice}")
