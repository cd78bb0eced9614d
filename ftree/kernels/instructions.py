"""Processor instructions that Numba has no name for. Each is a plain function outside a kernel."""

import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

widened = cast(Callable[[Any], int], np.int64)
"""Widens an integer in a kernel, where `int` would leave it unsigned."""


def lowest_bit(bits: int) -> int:
    """Return the position of the lowest bit that is set."""
    return (int(bits) & -int(bits)).bit_length() - 1


def fetch_row(matrix: NDArray[Any], row: Any) -> None:
    """Start to read a row that will soon be needed."""


def add_pair(array: NDArray[np.float64], at: Any, first: float, second: float) -> None:
    """Add to two neighbouring entries at once."""
    array[at] += first
    array[at + np.uint64(1)] += second


@functools.cache
def teach_numba() -> None:
    from numba import types
    from numba.extending import intrinsic, overload

    trailing_zeros = intrinsic(lambda context, bits: (bits(bits), _trailing_zeros))
    prefetch = intrinsic(lambda context, address: (types.none(address), _prefetch))
    add = intrinsic(lambda context, address, a, b: (types.none(address, a, b), _add_pair))

    def compiled_fetch_row(matrix: Any, row: Any) -> None:
        prefetch(np.int64(matrix.ctypes.data) + np.int64(row) * matrix.strides[0])

    def compiled_add_pair(array: Any, at: Any, first: Any, second: Any) -> None:
        add(np.int64(array.ctypes.data) + 8 * np.int64(at), first, second)

    overload(lowest_bit)(lambda bits: lambda bits: trailing_zeros(bits) & 63)
    overload(fetch_row, strict=False)(lambda matrix, row: compiled_fetch_row)
    overload(add_pair, strict=False)(lambda array, at, first, second: compiled_add_pair)


def _trailing_zeros(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    from llvmlite import ir

    never_zero = ir.IntType(1)(1)
    return builder.cttz(*arguments, never_zero)


def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    from llvmlite import ir

    pointer = ir.IntType(8).as_pointer()
    integer = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer, integer, integer, integer])
    function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    for_reading = integer(0)
    keep_close = integer(3)
    as_data = integer(1)
    builder.call(
        function, [builder.inttoptr(*arguments, pointer), for_reading, keep_close, as_data]
    )


def _add_pair(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    from llvmlite import ir

    (address, *numbers) = arguments
    pair = ir.VectorType(ir.DoubleType(), 2)
    place = builder.inttoptr(address, pair.as_pointer())
    added = pair(None)
    for i, number in enumerate(numbers):
        added = builder.insert_element(added, number, ir.IntType(32)(i))
    builder.store(builder.fadd(builder.load(place, align=8), added), place, align=8)
