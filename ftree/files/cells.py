"""A column of a sheet, held as its spellings so that each is read once."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ftree.conventions import Ints, Mask
from ftree.data.arrow import Texts, from_numpy, from_strings, to_numpy
from ftree.data.notices import quote
from ftree.files.sheet import clean

FEW_CODES = 12
_SAMPLE = 1000


@attrs.frozen(eq=False)
class Cells:
    """`codes` gives each row's position in `spellings`, or -1 for a gap.

    Columns are read in threads, so warnings wait in `notices` to be given in order.
    """

    name: str
    lines: Ints
    spellings: Texts
    codes: NDArray[np.int32]
    notices: list[str] = attrs.field(factory=list)

    @classmethod
    def of(cls, name: str, column: pa.ChunkedArray, lines: Ints) -> "Cells":
        texts = column.combine_chunks()
        if len(pc.unique(texts[:10_000])) > 5_000:  # so few repeat that merging would not pay
            return cls(name, lines, clean(texts), np.arange(len(texts), dtype=np.int32))
        encoded = texts.dictionary_encode()
        return cls(name, lines, clean(encoded.dictionary), to_numpy(encoded.indices))

    def without(self, marks: Iterable[str]) -> "Cells":
        """Return the column with these spellings made gaps."""
        if (kept := ~self.among(marks)).all():
            return self
        codes = self.spread(np.where(kept, kept.cumsum(dtype=np.int32) - 1, -1), -1)
        return attrs.evolve(self, spellings=self.spellings.filter(from_numpy(kept)), codes=codes)

    def among(self, texts: Iterable[str]) -> Mask:
        wanted = from_strings(texts)
        longest = to_numpy(pc.binary_length(wanted)).max(initial=0)
        # Only the short ones need hashing.
        found: Mask = to_numpy(pc.binary_length(self.spellings)) <= longest
        found[found] = to_numpy(pc.is_in(self.spellings.filter(from_numpy(found)), wanted))
        return found

    def spread(self, values: NDArray[Any], gap: object) -> NDArray[Any]:
        """Given a value for each spelling, return one for each row."""
        if len(values) == len(self.codes):  # then each row has a spelling of its own, in order
            return values.copy()
        return np.append(values, np.array(gap, values.dtype))[self.codes]

    def count(self, spellings: Mask) -> int:
        """Count the rows that hold these spellings."""
        return int(self.spread(spellings, False).sum())

    @cached_property
    def sample(self) -> list[str]:
        """Spellings enough to show what a column with many more is not."""
        chosen = np.arange(0, len(self.spellings), len(self.spellings) // _SAMPLE + 1)
        return list(self.spellings.take(from_numpy(chosen)).to_pylist())

    def are_few(self, spellings: Mask) -> bool:
        """Tell whether these spellings are few and repeat, as codes do."""
        return bool(spellings.sum() <= min(FEW_CODES, self.count(spellings) / 2))

    def locate(self, spellings: Mask) -> tuple[int, str]:
        """Return the line and the text of the first cell that has one of these spellings."""
        row = self.spread(spellings, False).argmax()
        return self.lines[row], self.spellings[self.codes[row]].as_py()

    def refusal(self, spellings: Mask, problem: str) -> ValueError:
        line, text = self.locate(spellings)
        return ValueError(f"line {line}: {quote(text)} in the column {self.name!r} {problem}")
