"""Orange's tables, whose header is followed by a row of types and a row of roles."""

import datetime as dt
import re
from pathlib import Path

from ftree.data.notices import listing, warn
from ftree.files.declared import Attribute, Case, read_cases
from ftree.files.inference import Values
from ftree.files.request import Request
from ftree.files.sheet import Sheet

_TYPE = re.compile("d|discrete|c|continuous|s|string|text|t|time")
_ROLES = re.compile(r"((class|meta|ignore|weight|[cmiw]|\S+=\S*)( |$))*")
_GAPS = "", "?", "~", "nan"


def is_declared(sheet: Sheet, path: Path | None) -> bool:
    """A row of d and c could be data, so the roles or the file's name must confirm it."""
    if len(sheet) < 3:
        return False
    types, roles = sheet.rows(1, 3)
    typed = [cell for cell in types if _TYPE.fullmatch(cell)]
    if not typed or not all(cell in typed or " " in cell or not cell for cell in types):
        return False
    if _roles_are_blank(sheet) or not any(roles):
        return sheet.separator == "\t"
    named_tab = path is not None and ".tab" in map(str.lower, path.suffixes)
    spelled_out = bool({"class", "meta", "ignore"} & set(roles))
    return all(map(_ROLES.fullmatch, roles)) and (spelled_out or named_tab)


def _roles_are_blank(sheet: Sheet) -> bool:
    """An empty line is no row of the sheet."""
    return sheet.line_of(2) > sheet.line_of(1) + 1


def read(sheet: Sheet, request: Request) -> dict[str, Values]:
    """Return the features and then the classes, without the columns that are neither."""
    if sheet.separator == " ":
        raise ValueError(
            f"lines {sheet.line_of(1)} and {sheet.line_of(2)} give Orange's types and roles, "
            "which need tabs between the cells; use tabs, or delete the two lines"
        )
    names, types, *rows = sheet.rows(0, len(sheet))
    roles = [""] * len(names) if _roles_are_blank(sheet) else rows.pop(0)
    flags = {
        name: {word[0] for word in role.split() if "=" not in word}
        for name, role in zip(names, roles, strict=True)
    }
    aside = [name for name in names if flags[name] & set("miw") and name not in request.features]
    if aside:
        warn(f"left out {listing(aside)}, which the file marks as no features")
    attributes = [
        Attribute(name, "ignored") if name in aside else _attribute(name, declaration)
        for name, declaration in zip(names, types, strict=True)
    ]
    first = len(sheet) - len(rows)
    cases = [
        Case(sheet.line_of(first + i), [None if cell in _GAPS else cell for cell in row])
        for i, row in enumerate(rows)
        if any(row)
    ]
    table = read_cases(attributes, cases, request)
    return {name: table[name] for name in sorted(table, key=lambda name: "c" in flags[name])}


def _attribute(name: str, declaration: str) -> Attribute:
    if declaration in ("c", "continuous"):
        return Attribute(name, "number")
    if declaration in ("t", "time"):
        return Attribute(name, "date", convert=dt.datetime.fromisoformat)
    if not declaration:
        raise ValueError(f"line 2 gives no type for {name!r}; write c for numbers, or d for levels")
    return Attribute(name, "nominal")
