"""JSON that any parser accepts, read within stated limits."""

import json
import math
from collections import Counter
from collections.abc import Sequence, Set
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 512 * 2**20
MAX_NESTING = 32
MAX_DIGITS = 300  # so that every whole number fits a float

_MOST_STRAYS = 1000
_LEAST_CONTENT = 5  # characters for each pair of brackets; a saved tree has more
_INFINITIES = [[("float", "inf")], [("float", "-inf")]]
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = bytes.maketrans(b'"[{]}', b"\x00\x01\x01\xff\xff")
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def dumps(value: Any) -> str:
    """Return one line of JSON. An infinity is `{"float": "inf"}`, and control codes are escaped."""
    try:
        line = _ENCODER.encode(value)
    except ValueError:
        line = _ENCODER.encode(_tag_infinities(value))
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in line)


def loads(text: str, shapes: Sequence[Set[str]]) -> Any:
    """Parse a JSON object, refusing whatever is not strict, is ambiguous or is past the limits.

    All but a few of the objects in it must have the fields of one of `shapes`. So a large wrong
    file is given up early, while in a small one the caller can say where the fault is.
    """
    strays = 0

    def make_object(pairs: list[tuple[str, Any]]) -> Any:
        nonlocal strays
        fields = _object(pairs)
        strays += isinstance(fields, dict) and not any(shape <= fields.keys() for shape in shapes)
        if strays > _MOST_STRAYS:
            raise ValueError(f"over {_MOST_STRAYS:,} of its objects are no part of a tree")
        return fields

    check_size(len(text))
    check_start(text[: 2**16])
    _check_depth(brackets := _brackets(text))
    if np.count_nonzero(brackets) / 2 > _MOST_STRAYS + len(text) / _LEAST_CONTENT:
        raise ValueError("it is mostly empty brackets, and so no tree")
    del brackets
    try:
        return json.loads(
            text, object_pairs_hook=make_object, parse_int=_whole_number, parse_constant=_refuse
        )
    except json.JSONDecodeError as error:
        at_end = "\n" not in text[error.pos :].rstrip()
        fault = "cut off or malformed" if at_end else "malformed"
        where = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"it is {fault} at {where} ({error.msg.removesuffix(' at')})") from None


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB for a saved tree")


def check_start(start: str) -> None:
    """Refuse what its first characters already rule out, so that the rest need not be read."""
    if not start:
        raise ValueError("it is empty")
    if (first := start.lstrip()) and not first.startswith("{"):
        raise ValueError(f"expected a JSON object, as save writes, but it starts {first[:20]!r}")
    _check_depth(_brackets(start))


def _brackets(text: str) -> NDArray[np.int8]:
    """Return 1 for each bracket that opens and -1 for each that closes, among some zeros."""
    unescaped = text.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    steps = np.frombuffer(unescaped.translate(_STEPS, _NOT_STRUCTURE), np.int8)
    in_string = np.logical_xor.accumulate(steps == 0)
    return np.where(in_string, np.int8(0), steps)


def _check_depth(brackets: NDArray[np.int8]) -> None:
    # A byte suffices: the depth passes the limit before it wraps.
    if brackets.cumsum(dtype=np.int8).max(initial=0) > MAX_NESTING:
        raise ValueError(f"its brackets nest deeper than the limit of {MAX_NESTING}")


def _tag_infinities(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tag_infinities(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_tag_infinities(item) for item in value]
    return {"float": str(value)} if value in (math.inf, -math.inf) else value


def _object(pairs: list[tuple[str, Any]]) -> Any:
    if pairs in _INFINITIES:
        return float(pairs[0][1])
    fields = dict(pairs)
    if len(fields) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"an object has the field {repeated!r} more than once")
    return fields


def _whole_number(digits: str) -> int:
    if len(digits) > MAX_DIGITS:
        raise ValueError(f"the number {digits[:12]}… is past the limit of {MAX_DIGITS} digits")
    return int(digits)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f'{constant} is not JSON; an infinity is written {{"float": "inf"}}')
