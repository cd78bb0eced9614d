"""Weka's ARFF, dense or sparse."""

import datetime as dt
import re
from collections.abc import Callable, Sequence

from ftree.data.notices import quote
from ftree.files.declared import Attribute, Case, read_cases
from ftree.files.inference import Values
from ftree.files.request import Request
from ftree.files.source import Content

_KEYWORD = rb"(?im)^[ \t]*@%b\b"

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}},]|[^\s{{}},%]+""")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+(?P<name>{_QUOTED}|[^\s{{]+)\s*(?P<type>.*)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

# Java's letters for the parts of a date, and Python's.
_DATE_FIELDS = {
    "yyyy": "%Y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d",
    "EEEE": "%A", "EEE": "%a", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "a": "%p",
    "mm": "%M", "ss": "%S", "SSS": "%f", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z",
}  # fmt: skip


def is_arff(text: Content) -> bool:
    head = text[: 2**17].replace(b"\r", b"\n")
    return all(re.search(_KEYWORD % word, head) for word in (b"relation", b"attribute"))


def read(text: str, request: Request) -> dict[str, Values]:
    lines = enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), start=1)
    attributes = []
    for number, line in lines:
        if match := _ATTRIBUTE.match(line):
            attributes.append(_attribute(_unquote(match["name"]), match["type"], number))
        elif line.lower().startswith("@data"):
            break
        elif re.match("(?i)@(?!relation)", line):
            raise ValueError(f"line {number} is no ARFF attribute with a type; mend or delete it")
    rows = ((number, _tokens(line)) for number, line in lines)
    cases = [_case(tokens, number, attributes) for number, tokens in rows if tokens]
    return read_cases(attributes, cases, request)


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if not token.startswith("%")]


def _values(tokens: Sequence[str]) -> list[str]:
    """Return the values, still quoted. If commas part them, spaces do not."""
    if "," not in tokens:
        return list(tokens)
    values: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            values.append([])
        else:
            values[-1].append(token)
    return [" ".join(words) for words in values if words]


def _unquote(value: str) -> str:
    if value[0] not in "'\"" or not re.fullmatch(_QUOTED, value):
        return value
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1])


def _attribute(name: str, declaration: str, line: int) -> Attribute:
    word, *rest = _tokens(declaration) or [""]
    if word == "{" and rest[-1:] == ["}"]:
        return Attribute(name, "nominal", list(map(_unquote, _values(rest[:-1]))))
    if re.match(r"(?i)(numeric|real|integer)\b", word):
        return Attribute(name, "number")
    if word.lower() == "string":
        return Attribute(name, "nominal")
    if word.lower() == "date":
        convert = (
            _date_reader(_unquote(" ".join(rest)), line) if rest else dt.datetime.fromisoformat
        )
        return Attribute(name, "date", convert=convert)
    raise ValueError(
        f"line {line}: the ARFF attribute {name!r} is {quote(declaration)}; "
        "make it numeric, string, date, or a list of levels in braces"
    )


def _date_reader(pattern: str, line: int) -> Callable[[str], dt.datetime]:
    def translate(match: re.Match[str]) -> str:
        if match["literal"] is not None:
            return match["literal"]
        if match[0] not in _DATE_FIELDS:
            raise ValueError(
                f"line {line}: the date format {pattern!r} has {match[0]!r}, which is ambiguous "
                "or unknown; write the dates in a format such as yyyy-MM-dd HH:mm:ss"
            )
        return _DATE_FIELDS[match[0]]

    form = re.sub(r"'(?P<literal>[^']*)'|(?P<letter>[A-Za-z])(?P=letter)*", translate, pattern)
    return lambda text: dt.datetime.strptime(text, form)


def _case(tokens: list[str], line: int, attributes: Sequence[Attribute]) -> Case:
    if "{" in tokens[1:]:
        raise ValueError(
            f"line {line} gives its row a weight in braces; make the weights an attribute, "
            "and name it as the weights"
        )
    if tokens[0] == "{":
        return _sparse_case([t for t in tokens[1:] if t not in (",", "}")], line, attributes)
    return Case(line, list(map(_cell, _values(tokens))))


def _sparse_case(tokens: list[str], line: int, attributes: Sequence[Attribute]) -> Case:
    """What a sparse row leaves out is 0, or a nominal attribute's first level."""
    cells = ["0" if a.kind == "number" else next(iter(a.levels), None) for a in attributes]
    positions, values = tokens[::2], tokens[1::2]
    in_range = all(text.isdecimal() and int(text) < len(cells) for text in positions)
    if len(positions) != len(values) or not in_range:
        raise ValueError(
            f"line {line} must pair positions below {len(cells)} with values, "
            "as in {0 1.5, 3 yes}; mend or delete the line"
        )
    for position, value in zip(positions, values, strict=True):
        cells[int(position)] = _cell(value)
    return Case(line, cells)


def _cell(value: str) -> str | None:
    return None if value == "?" else _unquote(value)
