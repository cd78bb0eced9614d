"""Delimited text to a sheet. pyarrow splits every file, once its rows are regular."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ftree.data.arrow import from_bytes
from ftree.data.notices import listing
from ftree.files.sheet import HEAD, Sheet, ragged
from ftree.files.source import Content

_MARK = "\x1f"
"""The separator of evened rows, which few cells hold."""

_SPACED_NUMBERS = re.compile(rb"(?<!\S)[-+]?[\d.,]*\d\.? +[-+]?[\d.,]*\d\.?(?!\S)")


@attrs.frozen
class _Record:
    """A row's cells, still in their quotes, and the line and the byte where it begins."""

    line: int
    start: int
    cells: list[bytes]


def split(text: Content, separator: str, predicting: bool = False) -> Sheet:
    """Split UTF-8 text into as many columns as most of its first rows have."""
    head = list(islice((row for row in _records(text, separator) if row.cells), HEAD))
    if not (widths := Counter(len(row.cells) for row in head)):
        raise ValueError("the file is empty; give one with a header and at least one row")
    width = max(widths, key=lambda width: (widths[width], width))
    top = list(takewhile(lambda row: len(row.cells) != width, head))  # perhaps titles
    first = head[len(top)]
    top_widths = [len(row.cells) for row in top]
    # Under a short header, 1,5 is as likely to be one number as a row's name and a cell.
    may_name_rows = separator != "," or first.cells[0].startswith(b'"')
    if _is_plain(text, separator):
        with suppress(pa.ArrowInvalid):  # rows of several widths
            rest = _parse(memoryview(text)[first.start :], separator, width)
            titles = [_parse(_evened(row, width), _MARK, width) for row in top]
            lines = np.insert(first.line + np.arange(len(rest)), 0, [row.line for row in top])
            sheet = Sheet(pa.concat_tables([*titles, rest]), lines, top_widths, may_name_rows)
            # pyarrow takes an empty line for a row of empty cells, which would get an answer.
            if not predicting or len(sheet.filled_rows()) == len(lines):
                return sheet
    rows = {}
    for row in _records(bytes(text).rstrip(b"\r\n"), separator):
        if row.line > first.line and len(row.cells) < width and b"".join(row.cells).strip():
            raise ragged(row.line, len(row.cells), width)
        if row.cells or (width == 1 and row.line > first.line):  # there, an empty cell
            rows[row.line] = _evened(row, width)
    table = _parse(b"".join(rows.values()), _MARK, width)
    return Sheet(table, np.array([*rows]), top_widths, may_name_rows)


def find_separator(text: Content) -> str:
    """Choose the mark that splits the most of the first rows into the same number of cells."""
    head = text[: 2**18]
    agreeing: dict[str, int] = {}
    for mark in "\t;|, ":
        widths = []
        with suppress(ValueError):  # quotes look stray beside the wrong mark
            for row in islice((row for row in _records(head, mark) if row.cells), HEAD):
                widths.append(len(row.cells))
        if 2 * widths.count(1) <= len(widths) > 0 and not (mark == " " and 1 in widths[:2]):
            agreeing[mark] = max(widths.count(width) for width in widths if width > 1)
    # Any text has spaces, so they come last, and are a rival only where they part numbers.
    by_spaces = agreeing.pop(" ", 0)
    if not agreeing:
        return " " if by_spaces else ","
    most = max(agreeing.values())
    best = [mark for mark in agreeing if agreeing[mark] == most]
    if by_spaces >= most and _SPACED_NUMBERS.search(re.sub(rb'"[^"]*"', b'""', head)):
        raise ValueError(
            f"the cells may be separated by spaces or by {listing(best)}; "
            'pass separator=" " for spaces and tabs alike, or else the other mark'
        )
    decimal_commas = best[1:] == [","] and not re.search(rb"\D,|,\D", head)
    if len(best) > 1 and "\t" not in best and not decimal_commas:
        raise ValueError(
            f"the cells may be separated by any of {listing(best)}; "
            f'pass the right one, such as separator="{best[0]}"'
        )
    return best[0]


def _is_plain(text: Content, separator: str) -> bool:
    """Tell whether each quoted cell is whole, unpadded and on one line, as pyarrow needs."""
    if separator == " " or not separator.isascii():
        return False
    ends = rf"\x{ord(separator):02x}\r\n"
    cell = rf'(?:(?:"[^"\r\n]*")+| *(?:[^" {ends}][^{ends}]*)?)'
    whole = from_bytes(text, [len(text)])
    plain = rf"^{cell}(?:[{ends}]{cell})*$"
    return text.find(b'"') < 0 or pc.match_substring_regex(whole, plain)[0].as_py()


def _records(text: Content, separator: str) -> Iterator[_Record]:
    """Yield the rows as they are written. An empty line has no cells."""
    mark = None if separator == " " else separator.encode()
    gap, padding = (re.escape(mark), b" *") if mark else (rb"[ \t]+", b"")
    cell = rb'(?:%b((?:"[^"]*")+)%b|([^\r\n]*?))(?=%b|[\r\n]|\Z)' % (padding, padding, gap)
    record = rb'(?!\Z)(?P<cells>[^"\r\n]*+|%b(?:%b%b)*)(?:\r\n?|\n|\Z)' % (cell, gap, cell)
    line = 1
    for row in re.finditer(record, text):
        written = row["cells"].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        cells = written.split(mark) if written.strip(b" ") else []
        if b'"' in written:
            pairs = re.findall(gap + cell, mark + written if mark else b" " + written.strip())
            if any(bare.lstrip(b" ").startswith(b'"') for _, bare in pairs):
                raise ValueError(
                    f"line {line} has an open quote, or text after a closing one; put the "
                    "whole cell in quotes, and double the quotes inside it"
                )
            cells = [quoted or bare for quoted, bare in pairs]
        yield _Record(line, row.start(), cells)
        line += 1 + written.count(b"\n")


def _evened(row: _Record, width: int) -> bytes:
    """Write a row with `width` cells, by adding or dropping empty ones."""
    if b"".join(row.cells[width:]).strip():
        raise ragged(row.line, len(row.cells), width)
    cells = row.cells[:width] + [b""] * (width - len(row.cells))
    mark = _MARK.encode()
    if mark in b"".join(cells):
        cells = [c if c.startswith(b'"') else b'"%b"' % c.replace(b'"', b'""') for c in cells]
    return mark.join(cells) + b"\n"


def _parse(text: bytes | memoryview, separator: str, width: int) -> pa.Table:
    names = [str(i) for i in range(width)]
    evened = separator == _MARK
    # A block must hold a whole row, and an evened row may be of any length.
    block_size = min(len(text), 2**30) if evened else max(2**20, 2**11 * width)
    return pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=evened, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
        pa.system_memory_pool(),  # the default asks for huge pages, which can be slow to come
    )
