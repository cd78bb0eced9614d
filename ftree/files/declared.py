"""Tables whose file declares what each column holds, so that nothing is inferred."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Literal

import attrs
import numpy as np
import pyarrow as pa

from ftree.data.arrow import from_strings
from ftree.data.notices import counted, listing, quote
from ftree.data.spellings import parse_number
from ftree.files.inference import Values
from ftree.files.request import Request


@attrs.frozen
class Attribute:
    """A declared column. A nominal one with no `levels` may hold any.

    `convert` turns a date's text into a datetime.
    """

    name: str
    kind: Literal["number", "date", "nominal", "ignored"]
    levels: Sequence[str] = ()
    convert: Callable[[str], object] = str


@attrs.frozen
class Case:
    """A row's cells, with None for those that are missing, and its line in the file."""

    line: int
    cells: Sequence[str | None]


def read_cases(
    attributes: Sequence[Attribute], cases: Sequence[Case], request: Request
) -> dict[str, Values]:
    if not cases:
        raise ValueError("the file declares its columns but has no rows; add some")
    for case in cases:
        if len(case.cells) != len(attributes):
            raise ValueError(
                f"line {case.line} has {counted(len(case.cells), 'value')}, but "
                f"{counted(len(attributes), 'attribute')} are declared; mend or delete the line"
            )
    ignored = request.find("ignore", [attribute.name for attribute in attributes])
    return {
        attribute.name: _column(attribute, [case.cells[i] for case in cases], cases, request)
        for i, attribute in enumerate(attributes)
        if i not in ignored and attribute.kind != "ignored"
    }


def _column(
    attribute: Attribute, cells: list[str | None], cases: Sequence[Case], request: Request
) -> Values:
    marks = request.missing or frozenset()
    texts = [text for text in dict.fromkeys(cells) if text is not None and text not in marks]

    def refusal(text: str, expected: str) -> ValueError:
        return ValueError(
            f"line {cases[cells.index(text)].line}: {attribute.name!r} is declared to hold "
            f"{expected}, but has {quote(text)}; correct the cell or the declaration, "
            f"or pass missing=[{quote(text)}] if that means no value"
        )

    if attribute.kind == "nominal":
        levels = list(dict.fromkeys(attribute.levels or texts))
        positions = {level: i for i, level in enumerate(levels) if level not in marks}
        if undeclared := [text for text in texts if text not in positions]:
            raise refusal(undeclared[0], listing(levels))
        codes = pa.array([None if c is None else positions.get(c) for c in cells], pa.int32())
        return pa.DictionaryArray.from_arrays(codes, from_strings(levels))

    values: dict[str | None, object] = {}
    for text in texts:
        try:
            values[text] = _number(text) if attribute.kind == "number" else attribute.convert(text)
        except (ValueError, re.error):  # the latter for a date format that repeats a field
            raise refusal(text, f"{attribute.kind}s") from None
    column = list(map(values.get, cells))
    if attribute.kind == "number":
        return np.array(column, object if int in map(type, values.values()) else float)
    if any(getattr(value, "tzinfo", None) for value in values.values()):
        if bare := [text for text in texts if not getattr(values[text], "tzinfo", None)]:
            raise refusal(bare[0], "times with a zone")
        return pa.array(column, pa.timestamp("us", "UTC"))
    return np.array(column, "M8[us]")


def _number(text: str) -> float:
    """Return a float, since the column is no set of labels, unless that rounds an integer."""
    number = math.nan if text.lower() == "nan" else parse_number(text, ".")
    if number is None or "," in text:
        raise ValueError(text)
    return float(text) if float(text) == number else number
