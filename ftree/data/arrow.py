"""Between Arrow and NumPy or Python. Arrow's own conversions take long, as they import pandas."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Texts: TypeAlias = pa.StringArray


def from_bytes(data: object, lengths: Iterable[int]) -> pa.LargeBinaryArray:
    """View a buffer as cells of these lengths."""
    offsets = np.cumsum([0, *lengths])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def from_strings(strings: Iterable[str]) -> Texts:
    cells = [text.encode(errors="backslashreplace") for text in strings]
    return from_bytes(b"".join(cells), map(len, cells)).cast(pa.string())


def content(texts: Texts) -> NDArray[np.int8]:
    """View all the texts end to end. The bytes of characters outside ASCII are negative."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32)[texts.offset :]
    return np.frombuffer(data, np.int8)[bounds[0] : bounds[len(texts)]]


def replaced(texts: Texts, old: bytes, new: bytes) -> Texts:
    """Replace one byte by another, several times as fast as Arrow's general function."""
    _, offsets, data = texts.buffers()
    data = pa.py_buffer(bytes(data).translate(bytes.maketrans(old, new)))
    return pa.StringArray.from_buffers(len(texts), offsets, data, offset=texts.offset)


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """Convert numbers or booleans."""
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """View numbers or booleans that have no nulls."""
    is_mask = array.type == pa.bool_()
    return np.from_dlpack(array.cast("uint8")).view(bool) if is_mask else np.from_dlpack(array)
