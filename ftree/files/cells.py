"""A column of a sheet, and how its file writes values."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ftree.conventions import Mask
from ftree.data.arrow import Texts, from_numpy, from_strings, to_numpy
from ftree.data.dates import Doubt
from ftree.data.notices import quote
from ftree.files.sheet import clean

MISSING = frozenset({"", "?", "NA"})
NO_NUMBER = re.compile(r"(?i)n/?a|-?nan|nat|null|#n/?[a-z]|#\S+[!?]|err:\d+")
"""Missing among numbers and dates, and ordinary levels elsewhere."""

FEW_CODES = 12
ODD_SHARE = 0.2
"""With more odd cells than this, a column is not one of numbers or dates with a few slips."""

_SAMPLE = 1000


@attrs.frozen
class Dialect:
    """How a file writes its values, as far as is known. `missing` is None for the usual marks."""

    missing: frozenset[str] | None = None
    decimal: str | None = None
    day_first: bool | None = None
    separator: str = ""
    na_is_gap: bool = False

    @property
    def marks(self) -> frozenset[str]:
        return MISSING if self.missing is None else self.missing


@attrs.frozen(eq=False)
class Cells:
    """The texts of a column's rows that are `known` (None for all).

    Each spelling is held and read once, and `codes` gives each row's. But where most rows differ,
    merging them would cost more than it saves: then there is a spelling for each, and no codes.
    Columns are read in threads, so warnings wait in `notices` to be given in order.
    """

    name: str
    line_of: Callable[[int], int]
    spellings: Texts
    codes: NDArray[np.int32] | None = None
    known: Mask | None = None
    notices: list[str] = attrs.field(factory=list)

    @classmethod
    def of(cls, name: str, texts: pa.ChunkedArray, line_of: Callable[[int], int]) -> "Cells":
        if len(pc.unique(texts[: 10 * _SAMPLE])) > 5 * _SAMPLE:
            return cls(name, line_of, clean(texts))
        encoded = texts.combine_chunks().dictionary_encode()
        return cls(name, line_of, clean(encoded.dictionary), to_numpy(encoded.indices))

    def without(self, marks: frozenset[str]) -> "Cells":
        """Return the column with these spellings made missing."""
        kept = ~self.among(marks)
        if kept.all():
            return self
        codes = self.codes
        if codes is not None:
            codes = (kept.cumsum(dtype=np.int32) - 1)[codes[kept[codes]]]
        spellings = self.spellings.filter(from_numpy(kept))
        return attrs.evolve(self, spellings=spellings, codes=codes, known=self.spread(kept, False))

    def among(self, texts: frozenset[str]) -> Mask:
        return to_numpy(pc.is_in(self.spellings, from_strings(texts)))

    def matching(self, pattern: str) -> Mask:
        return to_numpy(pc.match_substring_regex(self.spellings, f"^(?:{pattern})$"))

    def spread(self, values: NDArray[Any], missing: object) -> NDArray[Any]:
        """Given a value for each spelling, return one for each row."""
        values = values if self.codes is None else values.take(self.codes)
        if self.known is None:
            return values
        rows = np.full(len(self.known), missing, values.dtype)
        rows[self.known] = values
        return rows

    def count(self, spellings: Mask) -> int:
        """Count the rows that hold these spellings."""
        return int(self.spread(spellings, False).sum())

    @cached_property
    def sample(self) -> list[str]:
        """Spellings enough to show what a column with many more is not."""
        chosen = np.arange(0, len(self.spellings), len(self.spellings) // _SAMPLE + 1)
        return list(self.spellings.take(from_numpy(chosen)).to_pylist())

    def are_few(self) -> bool:
        """Tell whether the spellings are few and repeat, as codes do."""
        return self.codes is not None and len(self.spellings) <= min(FEW_CODES, len(self.codes) / 2)

    def locate(self, spellings: Mask) -> tuple[int, str]:
        """Return the line and the text of the first cell that has one of these spellings."""
        row = int(self.spread(spellings, False).argmax())
        position = self.spread(np.arange(len(spellings)), 0)[row]
        return self.line_of(row), self.spellings[position].as_py()

    def refusal(self, doubt: Doubt) -> ValueError:
        line, text = self.locate(self.among(frozenset({doubt.text})))
        where = f"line {line}: {quote(text)} in the column {self.name!r}"
        return ValueError(f"{where} {doubt.reason}; {doubt.remedy}")
