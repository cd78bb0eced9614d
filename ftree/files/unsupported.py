"""Formats that are not read, but that could pass for delimited text."""

import re

from ftree.files.source import Content

_JSON = re.compile(rb'\s*(\[\s*(\[|\{|\]\s*$)|\{\s*"[^"]*"\s*:)')
_ORANGE_TYPE = re.compile(rb"d|discrete|c|continuous|s|string|text|t|time")
_ORANGE_ROLES = re.compile(rb"(\s|(class|meta|ignore|weight|[cmiw])\b)*")


def refuse(text: Content) -> None:
    if _JSON.match(text):
        raise ValueError("the file is JSON; save it as CSV, or give its parsed records to fit")
    if _is_orange(text[: 2**20].splitlines()):
        raise ValueError(
            "lines 2 and 3 give Orange's types and roles; delete them, "
            "or pass header=True if they are data"
        )


def _is_orange(lines: list[bytes]) -> bool:
    """Line 2 gives each column a type or lists its levels, and line 3 gives some a role."""
    if len(lines) < 4:
        return False
    types, roles = lines[1].split(b"\t") if b"\t" in lines[1] else lines[1].split(), lines[2]
    typed = list(filter(_ORANGE_TYPE.fullmatch, types))
    declared = typed and all(cell in typed or b" " in cell or not cell for cell in types)
    letters = list(map(len, roles.split())) == [1] * len(types)  # such as c and m, may be data
    return bool(declared and _ORANGE_ROLES.fullmatch(roles) and not letters)
