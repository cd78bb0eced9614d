"""From a file's bytes to named columns of text."""

import csv
import io
import logging
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import attrs

from ftree.data.notices import counted, listing, quote, warn

HEAD = 100
"""The lines that are searched for the separator and the header."""


def clean(cell: str) -> str:
    """Remove the differences that nobody can see: padding, and how accents are stored."""
    return unicodedata.normalize("NFC", cell.strip().strip("\0\ufeff\u200b"))


def clean_all(cells: list[str]) -> list[str]:
    """Clean many cells. Plain ASCII can only have padding."""
    text = "".join(cells)
    return list(map(str.strip if text.isascii() and "\0" not in text else clean, cells))


def open_source(source: Path | bytes) -> BinaryIO:
    """A file on disk is read again when needed, which is quicker than finding memory for it."""
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


@attrs.frozen
class Sheet:
    """A table in a text file, whose rows begin after line `start`."""

    source: Path | bytes = attrs.field(repr=False)
    encoding: str
    separator: str
    names: tuple[str, ...] = ()
    start: int = 0

    def lines(self) -> Iterator[str]:
        try:
            with io.TextIOWrapper(open_source(self.source), self.encoding) as file:
                yield file.readline().removeprefix("\ufeff")
                yield from file
        except UnicodeError:
            raise ValueError(
                f'the file is not {self.encoding} text; pass its own, such as encoding="gbk"'
            ) from None

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the cells of every record after `start`, with the line that it begins on."""
        lines: Iterator[str] = islice(self.lines(), self.start, None)
        if self.separator == " ":
            lines = map(str.strip, lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = self.start + 1
        try:
            for cells in reader:
                yield line, cells
                line = self.start + reader.line_num + 1
        except csv.Error as error:
            raise ValueError(
                f"line {line} cannot be split into cells ({error}); close any open quote, "
                "and double the quotes inside a quoted cell"
            ) from None

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the records that are rows of the table, with a cell for each name."""
        width = len(self.names)
        for line, cells in self.records():
            if len(cells) == width:
                yield line, cells
            elif _filled(cells) or width == 1:  # in a lone column, an empty line is an empty cell
                if 0 < len(cells) < _extent(self.names) or _extent(cells) > width:
                    raise ValueError(
                        f"line {line} has {counted(len(cells), 'cell')} ({listing(cells, 3)}), "
                        f"but the table has {counted(width, 'column')} separated by "
                        f"{self.separator!r}; mend or delete the line, or pass another "
                        'separator, such as separator=";"'
                    )
                yield line, (cells + [""] * width)[:width]

    def line_of(self, row: int) -> int:
        return next(islice(self.rows(), row, None))[0]


def open_sheet(
    source: Path | bytes,
    encoding: str | None,
    separator: str | None,
    header: bool,
    known_names: Sequence[str] = (),
) -> Sheet:
    """Find where the table is in a file. Columns without a name are called ""."""
    sheet = Sheet(source, encoding or _detect_encoding(source), ",")
    lines = list(islice(sheet.lines(), HEAD))
    if not any(map(clean, lines)):
        raise ValueError("the file is empty; give one with a header and at least one row")
    # The lone name "petal length" is not two.
    if clean(lines[0]).casefold() not in map(str.casefold, known_names):
        separator = separator or _detect_separator(lines)
    sheet = attrs.evolve(sheet, separator=separator or ",")
    head = [(line, list(map(clean, cells))) for line, cells in islice(sheet.records(), HEAD)]
    if not (filled := [cells for _, cells in head if any(cells)]):
        raise ValueError("the file holds only separators; give one with at least one row")
    if not header:
        return attrs.evolve(sheet, names=("",) * len(filled[0]))

    position = _header_position([cells for _, cells in head])
    if titles := [line for line, cells in head[:position] if any(cells)]:
        warn(f"skipped line {listing(titles)}, above the header on line {head[position][0]}")
    start = head[position + 1][0] - 1 if position + 1 < len(head) else len(lines)
    return attrs.evolve(sheet, names=tuple(head[position][1]), start=start)


def _detect_encoding(source: Path | bytes) -> str:
    import chardet

    with open_source(source) as file:
        content = file.read(2**24)
    # A few accents in a short table can pass for any of the DOS, Mac and mainframe code pages.
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(content, encoding_era=era, max_bytes=2**24, compat_names=False)
    encoding = found["encoding"]
    if encoding is None:
        raise ValueError(
            "the file does not look like text or Parquet; unpack it or save it as CSV, "
            'or if it is text pass encoding="utf-8"'
        )
    if not encoding.startswith(("ascii", "utf")):
        logging.getLogger("ftree").debug(
            'decoded as %s; if the text looks wrong, try one such as encoding="cp1252"', encoding
        )
    return encoding


def _detect_separator(lines: list[str]) -> str:
    from clevercsv import Detector

    sample = "".join(line[:1000].rstrip("\n").replace("\0", "") + "\n" for line in lines[:25])
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|", " "])
    if dialect is None:
        raise ValueError(
            f"cannot tell what separates the cells in {quote(sample)}; "
            'pass it, such as separator=","'
        )
    return dialect.delimiter or ""


def _header_position(head: list[list[str]]) -> int:
    """Pass over titles, which fill half a row at most, or else stand above a clear header."""
    extents = Counter(_extent(cells) for cells in head if any(cells))
    width = max(extents, key=lambda extent: (extents[extent], extent))
    # pandas leaves the first column unnamed.
    named = [_filled(cells) + (not cells[0] and any(cells[1:2])) if cells else 0 for cells in head]
    first = next((i for i, count in enumerate(named) if 2 * count > width), None)
    if first is None:
        return next(i for i, count in enumerate(named) if count)
    full = next((i for i, count in enumerate(named) if count >= width), first)
    if full == first:
        return first
    words = all(cell[:1].isalpha() and cell != "NA" for cell in head[full] if cell)
    numbers = any(cell[:1].isdigit() for cells in head[full + 1 : full + 2] for cell in cells)
    return full if not named[full - 1] or (words and numbers) else first


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(clean(cell)) for cell in cells)


def _extent(cells: Sequence[str]) -> int:
    """Return the number of cells up to the last that is not empty."""
    return next((i for i in range(len(cells), 0, -1) if clean(cells[i - 1])), 0)
