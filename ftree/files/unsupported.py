"""Formats that are not read, but that could pass for delimited text."""

import re
from itertools import islice

from ftree.files.request import Request
from ftree.files.sheet import HEAD
from ftree.files.source import Content

_JSON = re.compile(rb'\s*(\[\s*(\[|\{|\]\s*$)|\{\s*"[^"]*"\s*:)')
_ORANGE_TYPE = re.compile(rb"d|discrete|c|continuous|s|string|text|t|time")
_ORANGE_ROLES = re.compile(rb"(\s|(class|meta|ignore|weight|[cmiw])\b)*")
_LIBSVM_ROW = re.compile(
    rb"\s*+[-+.,\deE]*(\s+qid:\d+)?(?P<pairs>(\s+(0|[1-9]\d*):[-+.\deE]+)*)\s*(#.*)?"
)


def refuse(text: Content, request: Request) -> None:
    if not request.separator and _is_libsvm(text):
        raise ValueError(
            "the file is in LIBSVM's format, of index:value pairs; save it as CSV, "
            'or pass separator=" " if those are plain cells'
        )
    if request.header is not None:
        return
    if _JSON.match(text):
        raise ValueError("the file is JSON; save it as CSV, or give its parsed records to fit")
    if _is_orange(text[: 2**20].splitlines()):
        raise ValueError(
            "lines 2 and 3 give Orange's types and roles; delete them, "
            "or pass header=True if they are data"
        )


def _is_libsvm(text: Content) -> bool:
    """Each of the first lines is a label and its pairs, or a comment."""
    lines = islice(re.finditer(rb"[^\r\n]+", text), HEAD)
    rows = [_LIBSVM_ROW.fullmatch(line[0]) for line in lines]
    return all(rows) and any(row and row["pairs"] for row in rows)


def _is_orange(lines: list[bytes]) -> bool:
    """Line 2 gives each column a type or lists its levels, and line 3 gives some a role."""
    if len(lines) < 4:
        return False
    types = lines[1].split(b"\t") if b"\t" in lines[1] else lines[1].split()
    roles = lines[2]
    typed = list(filter(_ORANGE_TYPE.fullmatch, types))
    declared = typed and all(cell in typed or b" " in cell or not cell for cell in types)
    letters = list(map(len, roles.split())) == [1] * len(types)  # such as c and m, may be data
    return bool(declared and _ORANGE_ROLES.fullmatch(roles) and not letters)
