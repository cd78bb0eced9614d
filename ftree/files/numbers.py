"""The numbers in a column of text, with their decimal mark and without their unit."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ftree.conventions import Floats
from ftree.data.arrow import Texts, content, from_strings, replaced, to_numpy
from ftree.data.columns import EXACT
from ftree.data.reading import read_column
from ftree.data.spellings import (
    NUMBER,
    SIGNS,
    THOUSANDS,
    any_number,
    find_unit,
    parse_number,
    to_ascii,
)
from ftree.files.cells import Cells
from ftree.files.request import Request


def read_numbers(cells: Cells, request: Request, expected: bool = False) -> NDArray[Any]:
    """Return each spelling's number, or NaN. A tree may say that numbers are `expected`."""
    texts = cells.spellings
    if content(texts).min(initial=0) < 0:
        texts = from_strings(map(to_ascii, texts.to_pylist()))
    texts = _without_unit(cells, texts, expected)
    decimal = request.decimal or "."
    numbers = _read(texts, decimal)
    # Where semicolons make room for decimal commas, even 1.234 is in doubt.
    doubted = not request.decimal and (request.separator == ";" or ord(",") in content(texts))
    if (numbers == numbers).all() and not doubted:
        return numbers
    rival = _read(texts, THOUSANDS[decimal])
    if (rival == rival).all() and (numbers == numbers).all() and (differ := rival != numbers).any():
        raise cells.refusal(
            differ,
            f"is ambiguous, {numbers[differ][0]:.15g} or {rival[differ][0]:.15g}; "
            'pass decimal="." for the first, or decimal="," for the second',
        )
    return max(numbers, rival, key=lambda values: (values == values).sum())


def _read(texts: Texts, decimal: str) -> NDArray[Any]:
    """Return integers if all are written so, and never round one."""
    floats = _floats(texts, decimal)
    if not len(floats) or np.isnan(floats).any():
        return floats
    if max(-floats.min(), floats.max()) >= EXACT:
        return read_column("", [parse_number(text, decimal) for text in texts.to_pylist()]).values
    return (
        floats if re.search(f"[{decimal}eE]".encode(), content(texts).data) else floats.astype(int)
    )


def _floats(texts: Texts, decimal: str) -> Floats:
    # Arrow takes what the pattern does, less thousands marks, and far sooner.
    if decimal == "." or ord(".") not in content(texts):
        with suppress(pa.ArrowInvalid):
            plain = texts if decimal == "." else replaced(texts, b",", b".")
            return to_numpy(plain.cast(pa.float64()))
    fits = pc.match_substring_regex(texts, f"^{NUMBER[decimal].pattern}$")
    plain = pc.replace_substring_regex(texts.filter(fits), f"[{THOUSANDS[decimal]} ']", "")
    floats = np.full(len(texts), np.nan)
    floats[to_numpy(fits)] = to_numpy(replaced(plain, b",", b".").cast(pa.float64()))
    return floats


def _without_unit(cells: Cells, texts: Texts, expected: bool) -> Texts:
    """Take off the currency, percent sign or unit that the texts share."""
    if not (unit := find_unit(list(map(to_ascii, cells.sample)))):
        return texts
    written = texts.to_pylist()
    is_word = not SIGNS.fullmatch(unit)
    marked = np.array([unit in text for text in written])
    if is_word and not expected and (marked.sum() < 3 or cells.are_few(marked)):
        return texts  # levels, such as 2WD and 4WD
    if is_word or unit == "%":
        # 0.5 among percentages or kilograms may be on another scale, so the fewer kind is odd.
        if 2 * marked.sum() < len(written):
            return texts
        written = [text if unit in text or any_number(text) == 0 else "" for text in written]
    amounts = [text.replace(unit, "", 1).strip() for text in written]
    if is_word and None not in map(any_number, amounts):
        cells.notices.append(f"read {cells.name!r} as numbers, without the unit {unit!r}")
    return from_strings(amounts)
