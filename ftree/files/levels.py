"""Columns of text, whose levels may look like a gap or like each other."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ftree.data.arrow import content, from_strings, to_numpy
from ftree.data.notices import listing
from ftree.data.spellings import MISSING
from ftree.files.cells import Cells
from ftree.files.request import Request
from ftree.files.sheet import clean

_ABBREVIATION = re.compile("(?!(TRUE|FALSE|YES|NO)$)[A-Z]{2,5}")


def as_levels(
    cells: Cells, request: Request, known: Sequence[str] | None = None
) -> NDArray[np.object_]:
    """Return the text, with None for gaps. A tree's `known` levels are never gaps."""
    levels = known or ()
    respelled = dict(zip(clean(from_strings(levels)).to_pylist(), levels, strict=True))
    respelled |= {level: level for level in levels}
    if known is None and request.missing is None and _na_is_a_level(cells):
        respelled["NA"] = "NA"
    cells = cells.without(request.marks.difference(respelled))
    if known is None:
        _warn_of_lookalikes(cells)
    texts = cells.spellings.to_pylist()
    texts = map(respelled.get, texts, texts) if respelled else texts
    return cells.spread(np.fromiter(texts, object, len(cells.spellings)), None)


def _na_is_a_level(cells: Cells) -> bool:
    """Among EU and APAC, NA may be a region, and to make it a gap would lose it."""
    others = sorted(set(cells.sample) - MISSING)
    abbreviations = list(filter(_ABBREVIATION.fullmatch, others))
    if is_level := 2 * len(abbreviations) > len(others) and bool(cells.among(["NA"]).any()):
        cells.notices.append(
            f"read 'NA' in the column {cells.name!r} as a level, like {listing(abbreviations, 2)}; "
            "pass missing=['NA'] if it is a gap, or missing=['?'] to confirm"
        )
    return is_level


def _warn_of_lookalikes(cells: Cells) -> None:
    is_ascii = content(cells.spellings).min(initial=0) >= 0
    folded = cells.spellings if is_ascii else pc.utf8_normalize(cells.spellings, "NFKD")
    folded = pc.utf8_rtrim(pc.utf8_lower(folded), ".。")
    if folded == cells.spellings:
        return
    # Each spelling is compared with the first that folds alike.
    firsts = cells.spellings.take(pc.index_in(folded, folded))
    if (unlike := to_numpy(pc.not_equal(cells.spellings, firsts))).any():
        line, text = cells.locate(unlike)
        first_line, first = cells.locate(cells.among([firsts[unlike.argmax()].as_py()]))
        cells.notices.append(
            f"line {line}: the column {cells.name!r} has the levels {listing([first, text])}, "
            f"the former from line {first_line}; they differ only in letter case, width or a "
            "final stop, and stay distinct"
        )
