"""JSON records: an array of objects, or one object on each line."""

import json
import re

import numpy as np

from ftree.data.notices import quote
from ftree.files.inference import Values
from ftree.files.numbers import number_array
from ftree.files.request import Request

OPENING = re.compile(rb'\s*(\[\s*(\[|\{|\]\s*$)|\{\s*"[^"]*"\s*:)')


def read(text: str, request: Request) -> dict[str, Values]:
    """Return the values with the types that JSON gives them, as a frame would hold them."""
    records = _records(text)
    names = list(dict.fromkeys(name for record in records for name in record))
    ignored = request.find("ignore", names)
    return {
        name: _column(name, [record.get(name) for record in records], request)
        for i, name in enumerate(names)
        if i not in ignored
    }


def _records(text: str) -> list[dict[str, object]]:
    is_array = text.lstrip().startswith("[")
    # Commas before the line ends keep the line numbers in a message right.
    array = text if is_array else "[" + re.sub(r"(?<=})(?=\s*\n\s*{)", ",", text) + "]"
    try:
        records = json.loads(array)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"the file is not valid JSON ({error}); save it again") from None
    if not records or not all(isinstance(record, dict) for record in records):
        raise ValueError('a JSON file must hold records, as in [{"x": 1, "y": "a"}]; save it so')
    return list(records)


def _column(name: str, cells: list[object], request: Request) -> Values:
    nested = next((cell for cell in cells if isinstance(cell, list | dict)), None)
    if nested is not None and (not request.tree or name in request.features):
        raise ValueError(
            f"JSON records must be flat, but {name!r} holds {quote(nested)}; save one object "
            f"for each row, or pass ignore=[{name!r}]"
        )
    marks = request.missing or ()
    cells = [None if str(cell) in marks else cell for cell in cells] if marks else cells
    if set(map(type, cells)) <= {int, float, type(None)}:
        return number_array(name, [c if isinstance(c, int | float) else None for c in cells])
    return np.fromiter(cells, object, len(cells))
