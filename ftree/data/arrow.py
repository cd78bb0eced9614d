"""Between Arrow arrays and NumPy or Python.

Arrow's own conversions import pandas if it is installed, which takes longer than most files.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Texts: TypeAlias = pa.StringArray


def from_strings(strings: Iterable[str]) -> Texts:
    encoded = [string.encode(errors="backslashreplace") for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    content = pa.py_buffer(b"".join(encoded))
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), content)


def content(texts: Texts) -> NDArray[np.int8]:
    """View all the texts end to end. The bytes of characters outside ASCII are negative."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32)[texts.offset :]
    return np.frombuffer(data, np.int8)[bounds[0] : bounds[len(texts)]]


def is_ascii(texts: Texts) -> bool:
    return bool(content(texts).min(initial=0) >= 0)


def replaced(texts: Texts, old: bytes, new: bytes) -> Texts:
    """Replace one byte by another, several times as fast as Arrow's general function."""
    _, offsets, data = texts.buffers()
    data = pa.py_buffer(bytes(data).translate(bytes.maketrans(old, new)))
    return pa.StringArray.from_buffers(len(texts), offsets, data, offset=texts.offset)


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """Convert numbers or booleans."""
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """View numbers or booleans that have no nulls."""
    if array.type == pa.bool_():
        return to_numpy(array.cast(pa.uint8())).view(bool)
    return np.frombuffer(array.buffers()[1], str(array.type), array.offset + len(array))[
        array.offset :
    ]
