"""Delimited text to a sheet. pyarrow splits every file, once its rows are regular."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ftree.data.arrow import from_numpy
from ftree.data.notices import counted, listing, quote
from ftree.files.sheet import HEAD, Sheet
from ftree.files.source import Content

UNIT_SEPARATOR = "\x1f"
"""A separator that no text holds."""

# Bytes that UTF-8 never uses stand in for the quotes, separators and line ends in quoted cells.
_QUOTE, _SEPARATOR, _LINE_END = b"\xfd", b"\xfe", b"\xff"


@attrs.frozen
class _Record:
    """A row as written, with what its quotes protect hidden."""

    line: int
    text: bytes
    width: int
    well_quoted: bool


def split(text: Content, separator: str | None) -> Sheet:
    """Split UTF-8 text into cells. Empty lines are rows only in a file of one column."""
    head = _head(text)
    separator = separator or _detect_separator(head)
    widths = [record.width for record in _records(head, separator) if record.text.strip()]
    if not widths:
        raise ValueError("the file is empty; give one with a header and at least one row")
    bare_na = head.startswith(b'"') and text.find(b'"NA"') < 0
    return attrs.evolve(_split(text, separator, max(widths)), bare_na=bare_na)


def _split(text: Content, separator: str, width: int) -> Sheet:
    if width > 1 and separator.isascii() and separator != " " and _plainly_quoted(text, separator):
        with suppress(pa.ArrowInvalid):  # rows of several widths
            columns = _parse(text, separator, width, multiline=False)
            lines = cache(lambda: [n for n, line in enumerate(bytes(text).splitlines(), 1) if line])
            return Sheet(columns, lambda row: lines()[row], separator=separator)
    return _split_irregular(bytes(text), separator, width)


def _head(text: Content) -> bytes:
    line_ends = islice(re.finditer(rb"[\r\n]+|\Z", text), HEAD)
    return text[: max(match.end() for match in line_ends)]


def _detect_separator(head: bytes) -> str:
    """Choose the mark that splits the most lines into the same number of cells."""
    lines = [line.strip() for line in head.splitlines() if line.strip()]
    agreeing = {}
    for mark in "\t;|, ":
        records = [record for record in _records(head, mark) if record.text.strip()]
        widths = Counter(record.width for record in records if record.well_quoted)
        widths.pop(1, None)
        if widths and 2 * widths.total() >= sum(record.well_quoted for record in records):
            agreeing[mark] = max(widths.values())
    # Spaces occur in any text, and commas in numbers, so both give way to rarer marks.
    if re.search(rb"\d,\d", head) and not re.search(rb"\D,|,\D", head):
        others = [count for mark, count in agreeing.items() if mark != ","]
        if others and max(others) >= agreeing.get(",", 0):
            agreeing.pop(",", None)
    if " " in agreeing and (len(agreeing) > 1 or len(lines[0].split()) == 1):
        del agreeing[" "]
    best = [mark for mark, count in agreeing.items() if count == max(agreeing.values())]
    if len(best) > 1 and "\t" not in best:
        raise ValueError(
            f"the cells of {quote(lines[0].decode())} may be separated by any of {listing(best)}; "
            f'pass the right one, such as separator="{best[0]}"'
        )
    return best[0] if best else ","


def _plainly_quoted(text: Content, separator: str) -> bool:
    """Tell whether each quoted cell is whole, unpadded and on one line, as pyarrow needs."""
    if text.find(b'"') < 0:
        return True
    ends = rf"\x{ord(separator):02x}\r\n"
    cell = rf'(?:(?:"[^"\r\n]*")+| *(?:[^" {ends}][^{ends}]*)?)'
    offsets = from_numpy(np.array([0, len(text)], np.int64)).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(text)])
    return bool(pc.match_substring_regex(whole, rf"^{cell}(?:[{ends}]{cell})*$")[0].as_py())


def _records(text: bytes, separator: str) -> Iterator[_Record]:
    mark = separator.encode()
    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    gap, padding = (rb"[ \t]", b"") if separator == " " else (re.escape(mark), b" *")

    def hide(match: re.Match[bytes]) -> bytes:
        cell = match["cell"].replace(b'"', _QUOTE).replace(b"\n", _LINE_END)
        return cell.replace(mark, _SEPARATOR)

    opening = rb"(?:^|(?<=%b))%b" % (gap, padding)
    if b'"' in text:
        quoted = rb'(?m)%b(?P<cell>(?:"[^"]*")+)%b(?=%b|$)' % (opening, padding, gap)
        text = re.sub(quoted, hide, text)
    stray_quote, line = re.compile(opening + b'"'), 1
    for written in text.rstrip(b"\n").split(b"\n"):
        row = b" ".join(written.split()) if separator == " " else written
        well_quoted = b'"' not in row or not stray_quote.search(row)
        yield _Record(line, row, row.count(mark) + 1, well_quoted)
        line += 1 + row.count(_LINE_END)


def _split_irregular(text: bytes, separator: str, width: int) -> Sheet:
    """Give every row `width` cells and plain quotes and line ends, and then split the text."""
    mark = separator.encode()
    rows, lines, widths = [], [], []
    for record in _records(text, separator):
        if not record.well_quoted:
            raise ValueError(
                f"line {record.line} has an open quote, or text after a closing one; put the "
                "whole cell in quotes, and double the quotes inside it"
            )
        if record.width == 1 < width and not record.text.strip():
            continue
        row = record.text + mark * (width - record.width)
        if record.width > width:
            cells = row.split(mark)
            if b"".join(cells[width:]).strip():
                raise ValueError(ragged(record.line, record.width, width, separator))
            row = mark.join(cells[:width])
        rows.append(row or b'""')
        lines.append(record.line)
        widths.append(record.width)
    plain = separator if separator.isascii() else UNIT_SEPARATOR
    text = b"\n".join(rows).replace(mark, plain.encode()).replace(_SEPARATOR, mark)
    text = text.replace(_QUOTE, b'"').replace(_LINE_END, b"\n")
    columns = _parse(text, plain, width, multiline=True, longest=max(map(len, rows)))
    return Sheet(columns, lines.__getitem__, np.array(widths), separator)


def ragged(line: int, cells: int, width: int, separator: str) -> str:
    return (
        f"line {line} has {counted(cells, 'cell')}, but the table has {counted(width, 'column')} "
        f"separated by {separator!r}; mend or delete the line, or pass another separator, "
        'such as separator=";"'
    )


def _parse(
    text: Content, separator: str, width: int, multiline: bool, longest: int = 0
) -> list[pa.ChunkedArray]:
    names = [str(i) for i in range(width)]
    block_size = max(2**20, 2**11 * width, 4 * longest)  # a block must hold a whole row
    columns = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=multiline),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
        pa.system_memory_pool(),  # the default asks for huge pages, which can be slow to come
    ).columns
    return list(columns)
