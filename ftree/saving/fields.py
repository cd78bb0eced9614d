"""The fields of each kind of saved object, with their JSON types. Constructors check the rest."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ftree.display.wording import printable

_LONGEST_MESSAGE = 400

_JSON_TYPES = {
    dict: "an object",
    list: "a list",
    str: "text",
    int: "a number",
    float: "a number",
    bool: "a boolean",
    type(None): "null",
}
_NUMBER, _LIST, _TEXT, _NULL = (int, float), (list,), (str,), (type(None),)
DOCUMENT = {
    "format": _TEXT,
    "version": _NUMBER,
    "targets": _LIST,
    "classes": _LIST,
    "costs": _LIST + _NULL,
    "objective": (dict,),
    "row_weight": _NUMBER,
    "features": _LIST,
    "forest": (dict,),
    "nodes": _LIST,
}
FOREST = {"untested": _LIST, "bagging": (dict,)}
BAGGING = {"rows": _NUMBER, "checksum": _NUMBER, "seen": _LIST}
LEVEL_ORDER = {"weight": _NUMBER, "positions": _LIST}
CENSUS = {"complete": (bool,), "by_frequency": _LIST}
FEATURE = {"name": _TEXT, "kind": _TEXT, "levels": _LIST, "zoned": (bool,)}
FEATURE |= {"read_from": _TEXT} | CENSUS
LEAF = {
    "weight": _NUMBER,
    "value": (*_TEXT, *_NUMBER, bool, *_LIST),
    "counts": _LIST,
    "risk": _NUMBER,
    "shift": _LIST,
    "details": _LIST,
}
OBJECTIVE = {
    "name": _TEXT,
    "settings": (dict,),
    "gives": _TEXT,
    "names": _LIST,
    "has_risks": (bool,),
    "constants": _LIST,
}
_SPLIT = LEAF | {"missing": (*_NUMBER, *_TEXT, dict), "children": _LIST}
CUT = {"feature": _TEXT, "threshold": _NUMBER}
GROUPS = {"feature": _TEXT, "groups": _LIST}
THRESHOLD_SPLIT = CUT | _SPLIT | {"neighbours": _LIST + _NULL}
NOMINAL_SPLIT = GROUPS | _SPLIT
THRESHOLD_SURROGATE = CUT | {"below": _NUMBER, "above": _NUMBER}
SURROGATES = {"tests": _LIST, "otherwise": _NUMBER + _NULL}
SPLIT_FIELDS = THRESHOLD_SPLIT | NOMINAL_SPLIT
_OPTIONAL = frozenset(
    {
        "objective",
        "constants",
        "zoned",
        "read_from",
        "shift",
        "details",
        "forest",
        "row_weight",
        *FOREST,
        *CENSUS,
    }
)
"""Fields that are written only where they apply, which is how the format grows."""
_OF_NUMBERS = frozenset({"counts", "costs", "neighbours", "shift", "details", "constants"})
REPEATED = [fields.keys() - _OPTIONAL for fields in (LEAF, FEATURE, GROUPS, CUT, SURROGATES)]


@contextmanager
def located(where: str) -> Iterator[None]:
    """Turn a complaint about the content into a ValueError of one line that starts with `where`."""
    try:
        yield
    except (TypeError, ValueError) as error:
        message = str(error)
        if len(message) > _LONGEST_MESSAGE:
            message = f"{message[: _LONGEST_MESSAGE - 100]} … {message[-100:]}"
        raise ValueError(printable(f"{where}: {message}")) from None


def where_they_apply(record: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if value or name not in _OPTIONAL}


def check_fields(record: Any, fields: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise TypeError(f"expected an object, got {reprlib.repr(record)}")
    for name, types in fields.items():
        if name not in record and name in _OPTIONAL:
            continue
        if name not in record:
            raise ValueError(f"the field {name!r} is missing")
        if type(record[name]) not in types:
            expected = " or ".join(dict.fromkeys(_JSON_TYPES[kind] for kind in types))
            raise TypeError(f"{name!r} must be {expected}, got {reprlib.repr(record[name])}")
        if name in _OF_NUMBERS and _holds_boolean(record[name]):
            raise TypeError(f"{name!r} must hold numbers, got {reprlib.repr(record[name])}")
    if unknown := record.keys() - fields.keys():
        raise ValueError(
            f"the field {min(unknown)!r} is unknown; expected {', '.join(fields)}; "
            "if a later ftree wrote it, upgrade"
        )
    return record


def _holds_boolean(value: Any) -> bool:
    """Find what the constructors let pass, since to Python a boolean is a number."""
    return any(map(_holds_boolean, value)) if isinstance(value, list) else isinstance(value, bool)
