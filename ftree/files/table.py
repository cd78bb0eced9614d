"""From a sheet to named columns of values."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np

from ftree.data.frames import numbered
from ftree.data.levels import match_levels
from ftree.data.matching import match_names
from ftree.data.notices import counted, listing, warn
from ftree.data.spellings import MISSING, decimal_mark
from ftree.files.cells import Cells
from ftree.files.inference import Values, as_codes, as_feature, infer
from ftree.files.layout import find_table
from ftree.files.levels import as_levels
from ftree.files.request import Request
from ftree.files.sheet import HEAD, UNCOMPUTED, Sheet, is_blank
from ftree.files.total_rows import without_totals
from ftree.tree import Feature


def read_sheet(sheet: Sheet, request: Request) -> dict[str, Values]:
    header, body = find_table(sheet, request)
    decimal = request.decimal or decimal_mark(zip(*body.rows(0, HEAD), strict=True))
    request = attrs.evolve(request, decimal=decimal)
    if not request.tree:  # which needs an answer for every row
        body = without_totals(body.keep(body.filled_rows()), decimal or ".")
    columns = body.table.columns
    if header is None:
        if is_blank(columns[-1]).all() and not request.tree:  # a trailing separator
            columns.pop()
        names = _names_by_position(len(columns), body, request)
    else:
        kept = [i for i, name in enumerate(header) if name or not is_blank(columns[i]).all()]
        names = [header[i] or f"x{i}" for i in kept]
        columns = [columns[i] for i in kept]
        renamed = {found: name for name, found in match_names(names, request.known_names).items()}
        names = [renamed.get(name, name) for name in names]
    nominal = request.find("nominal", names)
    ignored = request.find("ignore", names)
    numeric = request.find("numeric", names)
    if both := [names[i] for i in sorted(numeric) if i in nominal or names[i] in request.levels]:
        raise ValueError(f"{listing(both)} cannot be both numeric and levels; drop one option")
    needed = {*request.features, *request.verbatim, *request.side}

    def read(i: int) -> tuple[Values, list[str]]:
        cells = Cells.of(names[i], columns[i], body.lines)
        unused = request.tree and cells.name not in needed
        if unused:
            cells = cells.without([UNCOMPUTED])
        else:
            _check_computed(cells)
        if feature := request.features.get(cells.name):
            return as_feature(cells, request, feature), cells.notices
        if cells.name in request.verbatim:
            return np.array(columns[i].to_pylist(), object), []
        if i in numeric:
            return as_feature(cells, request, Feature(cells.name, "number")), cells.notices
        if unused:
            return as_levels(cells, request, known=()), cells.notices
        return (as_codes if i in nominal else infer)(cells, request), cells.notices

    wanted = [i for i in range(len(names)) if i not in ignored]
    table = {}
    with ThreadPoolExecutor(2) as pool:  # more would wait for the interpreter, and take memory
        for i, (values, notices) in zip(wanted, pool.map(read, wanted), strict=True):
            table[names[i]] = values
            for notice in notices:
                warn(notice)
    return table


def _check_computed(cells: Cells) -> None:
    if cells.name == UNCOMPUTED:
        where = "the header"
    elif (found := cells.among([UNCOMPUTED])).any():
        where = f"line {cells.locate(found)[0]}: the column {cells.name!r}"
    else:
        return
    raise ValueError(
        f"{where} has a formula with no stored value; "
        "open the workbook in a spreadsheet program and save it, which computes the formulas"
    )


def _names_by_position(count: int, body: Sheet, request: Request) -> Sequence[str]:
    """Name the columns of a file that has no header."""
    names = numbered(count)
    tree = request.tree
    features = [feature.name for feature in tree.schema.features] if tree else []
    if set(features) <= set(names):
        if request.header is None:
            warn(
                f"line {body.lines[0]} is data, so the columns are called x0 to {names[-1]}; "
                "pass header=False to confirm, or header=True if it holds their names"
            )
        return names
    if request.header is None:
        raise ValueError(
            f"line {body.lines[0]} names none of the tree's columns; add a header, or pass "
            "header=False if the columns are its features in order"
        )
    if count == len(features):
        return features
    if tree and tree.classes and count == len(request.known_names):
        # The extra column may as well be an identifier in front, which would shift all the others.
        last = sorted({row[-1] for row in body.rows(0, HEAD)} - MISSING)
        if (match_levels(last, tree.classes_by_target[-1]) >= 0).all():
            return request.known_names
    raise ValueError(
        f"a file without a header must hold {listing(features)} in order, "
        f"got {counted(count, 'column')}; add a header"
    )
