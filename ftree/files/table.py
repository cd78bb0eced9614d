"""From a sheet to named columns of values."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from ftree.data.frames import numbered
from ftree.data.levels import match_levels
from ftree.data.matching import match_names
from ftree.data.notices import counted, listing, warn
from ftree.data.spellings import decimal_mark
from ftree.files.cells import MISSING, Cells, Dialect
from ftree.files.inference import Values, as_codes, as_feature, infer
from ftree.files.layout import Layout, find_table
from ftree.files.levels import as_levels, writes_na
from ftree.files.request import Request
from ftree.files.sheet import HEAD, Sheet, is_blank
from ftree.files.totals import without_totals
from ftree.tree import Tree


def read_sheet(sheet: Sheet, request: Request) -> dict[str, Values]:
    features, tree = request.features, request.tree
    levels = {str(level) for feature in features.values() for level in feature.levels}
    layout = find_table(sheet, request.header, request.known_names, levels)
    body, filled = layout.body, layout.body.filled_rows()
    if not len(body if tree else filled):
        raise ValueError(
            f"the file has a header ({listing(layout.names or ())}) but no rows; add some"
        )
    head = list(zip(*body.rows(0, HEAD), strict=True))
    decimal = request.decimal or decimal_mark(head)
    na_is_gap = sheet.bare_na or writes_na(head)
    dialect = Dialect(request.missing, decimal, request.day_first, sheet.separator, na_is_gap)
    if not tree:  # which needs an answer for every row
        body = without_totals(body.keep(filled), dialect)

    written = layout.names or [""] * len(body.columns)
    positions = [i for i, name in enumerate(written) if name or _is_column(layout, i, request)]
    names = _names(layout, positions, request)
    nominal, ignored = request.find("nominal", names), request.find("ignore", names)

    def read(i: int) -> tuple[Values, list[str]]:
        cells = Cells.of(names[i], body.columns[positions[i]], body.line_of)
        if feature := features.get(cells.name):
            values = as_feature(cells, dialect, feature, request.thresholds[cells.name])
        elif tree:
            values = as_levels(cells, dialect, known=())
        else:
            values = as_codes(cells, dialect) if i in nominal else infer(cells, dialect)
        return values, cells.notices

    wanted, table = [i for i in range(len(names)) if i not in ignored], {}
    with ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        for i, (values, notices) in zip(wanted, pool.map(read, wanted), strict=True):
            table[names[i]] = values
            for notice in notices:
                warn(notice)
    return table


def _is_column(layout: Layout, position: int, request: Request) -> bool:
    """An empty column without a name is only a trailing separator, unless its place matters."""
    if layout.names is None and (request.tree or position < len(layout.body.columns) - 1):
        return True
    return not is_blank(layout.body.columns[position]).all()


def _names(layout: Layout, positions: list[int], request: Request) -> Sequence[str]:
    tree = request.tree
    if layout.names is not None:
        names = [layout.names[i] or f"x{i}" for i in positions]
        renamed = {found: name for name, found in match_names(names, request.known_names).items()}
        return [renamed.get(name, name) for name in names]
    names = list(numbered(len(positions)))
    if request.header is None:
        first = f"line {layout.body.line_of(int(layout.body.filled_rows()[0]))}"
        if tree and not all(re.fullmatch(r"x\d+", f.name) for f in tree.schema.features):
            raise ValueError(
                f"{first} names none of the tree's columns; add a header, or pass header=False "
                "if the columns are its features in order"
            )
        warn(
            f"{first} is data, so the columns are called x0 to {names[-1]}; "
            "pass header=False to confirm, or header=True if it holds their names"
        )
    return _by_position(names, layout.body, tree) if tree else names


def _by_position(names: list[str], body: Sheet, tree: Tree) -> list[str]:
    """Name the columns of a file to predict that has no header."""
    features = [feature.name for feature in tree.schema.features]
    if len(names) == len(features):
        return features
    if set(features) <= set(names):
        return names
    everything = [*features, *tree.schema.targets]
    if len(names) == len(everything) and _ends_in_target(body, tree):
        return everything
    raise ValueError(
        f"a file without a header must hold {listing(features)} in order, "
        f"got {counted(len(names), 'column')}; add a header"
    )


def _ends_in_target(body: Sheet, tree: Tree) -> bool:
    """An extra column may as well be an identifier in front, which would shift all the others."""
    if not tree.classes:
        return False
    cells = sorted({row[-1] for row in body.rows(0, HEAD)} - MISSING)
    return bool((match_levels(cells, tree.classes_by_target[-1]) >= 0).all())
