"""A grid of text, as a delimited file or a workbook holds it."""

import unicodedata
from collections.abc import Callable, Sequence

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ftree.conventions import Ints, Mask
from ftree.data.arrow import Texts, content, from_numpy, from_strings, is_ascii, to_numpy

HEAD = 100
"""The rows that are searched for the separator and the header."""

_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\ufeff\u200b"


def clean(texts: Texts | pa.ChunkedArray) -> Texts:
    """Remove the differences that nobody can see: padding, and how accents are stored."""
    texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    if content(texts).min(initial=127) > ord(" "):
        return texts
    texts = pc.utf8_trim(texts, _PADDING)
    if is_ascii(texts) or unicodedata.is_normalized("NFC", content(texts).tobytes().decode()):
        return texts
    return from_strings(unicodedata.normalize("NFC", text) for text in texts.to_pylist())


def is_blank(texts: pa.ChunkedArray) -> Mask:
    blank: Mask = to_numpy(pc.binary_length(clean(texts))) == 0
    return blank


@attrs.frozen(eq=False)
class Sheet:
    """Columns of equal length, and the line of the file that each row begins on.

    `widths` counts the cells that each row was written with, if they differ. `bare_na` says
    that text is quoted and NA is not, as R writes its gaps.
    """

    columns: Sequence[pa.ChunkedArray]
    line_of: Callable[[int], int]
    widths: Ints | None = None
    separator: str = ""
    bare_na: bool = False

    def __len__(self) -> int:
        return len(self.columns[0])

    def rows(self, start: int, stop: int) -> list[tuple[str, ...]]:
        """Return some rows, cleaned."""
        cells = (clean(column[start:stop]).to_pylist() for column in self.columns)
        return list(zip(*cells, strict=True))

    def keep(self, rows: Ints) -> "Sheet":
        """Return the sheet with only these rows, which are in order."""
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
            columns = [column[rows[0] : rows[-1] + 1] for column in self.columns]
        else:
            columns = [column.take(from_numpy(rows)) for column in self.columns]
        widths = None if self.widths is None else self.widths[rows]
        line_of = self.line_of  # and not self, whose columns may then be freed
        return attrs.evolve(
            self, columns=columns, line_of=lambda row: line_of(int(rows[row])), widths=widths
        )

    def filled_rows(self) -> Ints:
        blank = np.ones(len(self), bool)
        for column in self.columns:
            blank &= is_blank(column)
            if not blank.any():
                break
        return np.flatnonzero(~blank)
