"""Columns of text, whose levels may look like a gap or like each other."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ftree.data.arrow import from_strings, is_ascii, to_numpy
from ftree.data.notices import counted, listing
from ftree.files.cells import MISSING, Cells, Dialect
from ftree.files.sheet import clean

_ABBREVIATION = re.compile("(?!(TRUE|FALSE|YES|NO)$)[A-Z]{2,5}")


def as_levels(
    cells: Cells, dialect: Dialect, known: Sequence[str] | None = None
) -> NDArray[np.object_]:
    """Return the text, with None for gaps. A tree's `known` levels are never gaps."""
    marks, respelled = dialect.marks, {}
    if known is None:
        if dialect.missing is None and _na_is_a_level(cells, dialect):
            marks -= {"NA"}
        _warn_of_lookalikes(cells.without(marks))
    else:
        respelled = dict(zip(clean(from_strings(known)).to_pylist(), known, strict=True))
        respelled |= {level: level for level in known}
    cells = cells.without(marks.difference(respelled))
    texts = cells.spellings.to_pylist()
    levels = map(respelled.get, texts, texts) if respelled else texts
    return cells.spread(np.fromiter(levels, object, len(texts)), None)


def writes_na(columns: Iterable[Collection[str]]) -> bool:
    """Tell whether some column holds an NA that can only be a gap."""
    others = (set(cells) - MISSING for cells in columns if "NA" in cells)
    return any(texts and not _are_abbreviations(texts) for texts in others)


def _are_abbreviations(texts: set[str]) -> bool:
    return 2 * sum(map(bool, map(_ABBREVIATION.fullmatch, texts))) > len(texts)


def _na_is_a_level(cells: Cells, dialect: Dialect) -> bool:
    """Among EU and APAC, NA is a region, unless the file shows that it writes its gaps so."""
    others = set(cells.sample) - MISSING
    if not _are_abbreviations(others) or not cells.among(frozenset({"NA"})).any():
        return False
    read = f"read 'NA' in the column {cells.name!r} as"
    cells.notices.append(
        f"{read} missing, as the file writes its gaps so; "
        "if it is a level, leave the gaps empty and pass missing=['?']"
        if dialect.na_is_gap
        else f"{read} a level, like {listing(sorted(others), 2)}; "
        "pass missing=['NA'] if it is a gap, or missing=['?'] to confirm"
    )
    return not dialect.na_is_gap


def _warn_of_lookalikes(cells: Cells) -> None:
    keys = cells.spellings
    if not is_ascii(keys):
        keys = pc.utf8_normalize(keys, "NFKD")
    keys = pc.utf8_rtrim(pc.utf8_lower(keys), ".。")
    if keys == cells.spellings:
        return
    groups = to_numpy(keys.dictionary_encode().indices)
    spellings = to_numpy(cells.spellings.dictionary_encode().indices)
    _, firsts = np.unique(spellings, return_index=True)
    if not (alike := np.flatnonzero(np.bincount(groups[firsts]) > 1)).size:
        return
    members = np.unique(spellings[groups == alike[0]])
    rarest = min(members, key=lambda member: cells.count(spellings == member))
    line, _ = cells.locate(spellings == rarest)
    levels = sorted(cells.spellings[first].as_py() for first in firsts[members])
    more = f" (and {counted(len(alike) - 1, 'more such group')})" if len(alike) > 1 else ""
    cells.notices.append(
        f"line {line}: the column {cells.name!r} has the levels {listing(levels)}{more}, "
        "which differ only in letter case, width or a final stop; they stay distinct"
    )
