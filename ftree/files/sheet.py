"""A grid of text, as a delimited file or a workbook holds it."""

import unicodedata
from collections.abc import Sequence

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ftree.conventions import Ints, Mask
from ftree.data.arrow import Texts, content, from_numpy, from_strings, to_numpy
from ftree.data.notices import counted

HEAD = 100
"""The rows that are searched for the header and the decimal mark."""

UNCOMPUTED = "=\0="
"""Stands in a workbook's cell whose formula has no stored value. XML cannot hold such a text."""

_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\ufeff\u200b"


@attrs.frozen(eq=False)
class Sheet:
    """Columns of text, and the line of the file that each row begins on.

    If the first rows were written with other numbers of cells, `top_widths` holds those, and
    `may_name_rows` says whether a header that is one cell short can stand over row names.
    """

    table: pa.Table
    lines: Ints
    top_widths: Sequence[int] = ()
    may_name_rows: bool = False

    def rows(self, start: int, stop: int) -> list[tuple[str, ...]]:
        columns = self.table[start:stop].columns
        cells = (clean(column.combine_chunks()).to_pylist() for column in columns)
        return list(zip(*cells, strict=True))

    def keep(self, rows: Ints) -> "Sheet":
        """Return the sheet with only these rows, which are in order."""
        table = self.table[rows[0] : rows[-1] + 1]
        table = table if len(table) == len(rows) else table.take(from_numpy(rows - rows[0]))
        return Sheet(table, self.lines[rows])

    def filled_rows(self) -> Ints:
        blank = np.ones(len(self.lines), bool)
        for column in self.table.columns:
            if blank.any():
                blank &= is_blank(column)
        return np.flatnonzero(~blank)


def clean(texts: Texts) -> Texts:
    """Remove the differences that nobody can see: padding, and how accents are stored."""
    if (lowest := content(texts).min(initial=127)) <= ord(" "):
        texts = pc.utf8_trim(texts, _PADDING)
    if lowest >= 0 or unicodedata.is_normalized("NFC", content(texts).tobytes().decode()):
        return texts
    return from_strings(unicodedata.normalize("NFC", text) for text in texts.to_pylist())


def is_blank(column: pa.ChunkedArray) -> Mask:
    return ~to_numpy(pc.binary_length(clean(column.combine_chunks()))).astype(bool)


def ragged(line: int, cells: int, width: int) -> ValueError:
    return ValueError(
        f"line {line} has {counted(cells, 'cell')}, but the table has {counted(width, 'column')}; "
        'mend or delete the line, or pass the right separator, such as separator=";"'
    )
