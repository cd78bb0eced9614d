"""C4.5's pairs of files: declarations in NAME.names, and cases in NAME.data or NAME.test."""

import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from ftree.files.declared import Attribute, Case, read_cases
from ftree.files.inference import Values
from ftree.files.request import Request
from ftree.files.source import Source, load, to_utf8

_NAME = r"(?:\\.|[^\\,:])+"
_ENTRY = re.compile(rf"(?P<name>{_NAME}):(?P<values>{_NAME}(?:,{_NAME})*)")


def cases_of(source: Source) -> Source:
    """Return the .data file that a .names file stands for, and any other source as it is."""
    if not (names := _beside(source, ".names", given=(".names",))):
        return source
    if not (cases := _beside(source, ".data", given=(".names",))):
        raise ValueError(f"a .names file only describes columns; put '{names.stem}.data' beside it")
    return cases


def _beside(source: Source, suffix: str, given: tuple[str, ...]) -> Path | None:
    """Return the file with another suffix, if it exists and the source has a `given` one."""
    if not isinstance(source, str | PathLike) or Path(source).suffix.lower() not in given:
        return None
    path = Path(source).expanduser()
    other = path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)
    return other if other.is_file() else None


def names_beside(cases: Source, request: Request) -> Path | None:
    """Return the cases' .names file, unless the request is for plain delimited text."""
    if request.header is not None or request.separator:
        return None
    return _beside(cases, ".names", given=(".data", ".test"))


def attributes_in(names: Path, request: Request) -> list[Attribute] | None:
    """Return what a .names file declares, or None if it holds prose."""
    content = names.read_bytes()
    # Latin-1 reads any bytes, so prose is passed over whatever its encoding.
    if _attributes(content.decode("latin-1")) is None:
        return None
    return _attributes(str(to_utf8(content, request.encoding), "utf-8"))


def read(source: Source, attributes: list[Attribute], request: Request) -> dict[str, Values]:
    text = str(to_utf8(load(source), request.encoding), "utf-8")
    cases = [
        Case(number, [None if cell == "?" else cell for cell in _values(line)])
        for number, line in _lines(text)
    ]
    try:
        return read_cases(attributes, cases, request)
    except ValueError as error:
        raise ValueError(f"{error}; or pass header=False to do without the .names file") from None


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the lines that hold more than a comment, with their numbers."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if content := re.sub(r"(?<!\\)\|.*", "", line).strip():
            yield number, content


def _values(entry: str) -> list[str]:
    values = re.split(r"(?<!\\),", re.sub(r"(?<!\\)\.$", "", entry))
    return [re.sub(r"\\(.)", r"\1", " ".join(value.split())) for value in values]


def _attributes(text: str) -> list[Attribute] | None:
    """The classes come first, and then an entry for each attribute. Cases end with their class."""
    # An entry ends at a full stop, or at a line's end unless a comma or colon carries it on.
    joined = re.sub(r"(?<=[,:])\n|\n(?=,)", " ", "\n".join(line for _, line in _lines(text)))
    classes, *entries = re.split(r"(?<!\\)\.\s+|\n", joined)
    matches = [match for entry in entries if (match := _ENTRY.fullmatch(entry))]
    if not entries or len(matches) < len(entries) or _ENTRY.match(classes):
        return None
    attributes = [_attribute(match["name"], match["values"]) for match in matches]
    if 2 * sum(len(attribute.levels) == 1 for attribute in attributes) > len(attributes):
        return None  # headings, such as "Donor: Ann Lee"
    names = [attribute.name for attribute in attributes]
    if _values(classes) == names[-1:]:  # C5.0 names the attribute that holds the class
        return attributes
    target = "class_" if "class" in names else "class"
    return [*attributes, _attribute(target, classes)]


def _attribute(written_name: str, declaration: str) -> Attribute:
    (name,) = _values(written_name)
    values = _values(declaration)
    if values == ["continuous"]:
        return Attribute(name, "number")
    if values in (["ignore"], ["label"]):
        return Attribute(name, "ignored")
    any_level = re.fullmatch(r"discrete( \d+)?", ",".join(values))
    return Attribute(name, "nominal", () if any_level else values)
