"""Compiling kernels with Numba: on first use, for one signature, and cached on disk.

A kernel's annotations are its signature. Arrays that it only reads may be read-only; those that
it writes are marked `Out`. All are C-contiguous except a `Strided` matrix. A named tuple of such
fields may be an argument too, and then each array must be exactly as writable as it is marked.
"""

import functools
import inspect
import os
import sys
import threading
import time
from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any, TypeAlias, TypeVar, cast, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from ftree.conventions import collector_paused
from ftree.kernels.instructions import teach_numba
from ftree.kernels.kernel_cache import compile_cached, package_of, source_digest

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])

Out: TypeAlias = Annotated[T, "written"]
F1: TypeAlias = Annotated[NDArray[np.float64], "float64", 1]
F2: TypeAlias = Annotated[NDArray[np.float64], "float64", 2]
F3: TypeAlias = Annotated[NDArray[np.float64], "float64", 3]
I1: TypeAlias = Annotated[NDArray[np.int64], "int64", 1]
I2: TypeAlias = Annotated[NDArray[np.int64], "int64", 2]
I3: TypeAlias = Annotated[NDArray[np.int64], "int64", 3]
Small2: TypeAlias = Annotated[NDArray[np.int32], "int32", 2]
Small1: TypeAlias = Annotated[NDArray[np.int32], "int32", 1]
U1: TypeAlias = Annotated[NDArray[np.uint32], "uint32", 1]
U2: TypeAlias = Annotated[NDArray[np.uint32], "uint32", 2]
Codes1: TypeAlias = Annotated[NDArray[np.uint16], "uint16", 1]
Codes: TypeAlias = Annotated[NDArray[np.uint16], "uint16", 2]
Marks: TypeAlias = Annotated[NDArray[np.bool_], "boolean", 1]
Strided: TypeAlias = Annotated[NDArray[np.float64], "float64", 2, "strided"]

_unregistered: list[Callable[..., Any]] = []
_lock = threading.RLock()

# A child forked during a compilation would inherit locks that no thread of its own can release.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class _Patience:
    """Compiling takes seconds, and a textbook's table milliseconds. So kernels run as Python until
    one is given a large array, or they have taken so many `seconds` together."""

    seconds = 0.2
    largest_array = 2048

    @classmethod
    def allows(cls, arguments: tuple[Any, ...]) -> bool:
        fields = (own if isinstance(own, tuple) else (own,) for own in arguments)
        if cls.seconds > 0 and max(map(np.size, chain(*fields))) > cls.largest_array:
            cls.seconds = 0
        return cls.seconds > 0

    @classmethod
    def run(cls, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        began = time.process_time()
        with np.errstate(all="ignore"):  # as silent as compiled arithmetic
            result = function(*arguments)
        cls.seconds -= time.process_time() - began
        return result


def kernel(function: Function) -> Function:
    """Compile a function when it first has real work. It then runs without the GIL."""
    compiled: Any = None
    source_digest(package_of(function))  # now, as an upgrade may replace the files while we run

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            if _Patience.allows(arguments):
                return _Patience.run(function, arguments)
            with _lock:
                compiled = compiled or _compile(function)
        return compiled(*arguments)

    return cast(Function, call)


def helper(function: Function) -> Function:
    """Let kernels call a function."""
    _unregistered.append(function)
    return function


def allocates_nothing(function: Function) -> Function:
    """Spare a kernel or a helper from counting references, which would dominate at tiny nodes."""
    vars(function)["allocates"] = False
    return function


def adds_in_any_order(function: Function) -> Function:
    """Let a helper add up several terms at once, where the rounding of its sums decides nothing."""
    vars(function)["reorders"] = True
    return function


@collector_paused()
def _compile(function: Callable[..., Any]) -> Any:
    import numba
    from numba.core import event
    from numba.extending import register_jitable

    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # as silent as compiled arithmetic
    teach_numba()
    while _unregistered:
        waiting = _unregistered.pop()
        register_jitable(forceinline=True, **_options(waiting))(waiting)
    signature = tuple(
        _numba_type(p.annotation) for p in inspect.signature(function).parameters.values()
    )
    options = _options(function) | _if_accepted("no_cfunc_wrapper", True)
    with event.install_listener("numba:compile", _announcer()):
        compiled = compile_cached(function, signature, nogil=True, **options)
    compiled.disable_compile()
    return compiled


def _options(function: Callable[..., Any]) -> dict[str, Any]:
    options = {"error_model": "numpy", "fastmath": {"reassoc": hasattr(function, "reorders")}}
    return options | _if_accepted("_nrt", getattr(function, "allocates", True))


def _if_accepted(option: str, value: bool) -> dict[str, bool]:
    """Return a private option of Numba's, unless it has been dropped. They only save time."""
    return {option: value} if _accepts(option) else {}


@functools.cache
def _accepts(option: str) -> bool:
    try:
        compile_cached(lambda: None, (), **{option: False})
    except Exception:
        return False
    return True


def _numba_type(annotation: Any) -> Any:
    from numba import types

    if isinstance(annotation, type) and issubclass(annotation, tuple):
        fields = list(map(_numba_type, annotation.__annotations__.values()))
        return types.BaseTuple.from_types(fields, annotation)
    if get_origin(annotation) is not Annotated:
        return {int: types.int64, float: types.float64, bool: types.boolean}[annotation]
    _, dtype, dimensions, *marks = get_args(annotation)
    layout = "A" if "strided" in marks else "C"
    return types.Array(getattr(types, dtype), dimensions, layout, readonly="written" not in marks)


@functools.cache
def _announcer() -> Any:
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _: object) -> None:
            if not self.said and sys.stderr is not None and sys.stderr.isatty():
                print("ftree: compiling for this machine; later runs skip this", file=sys.stderr)
            self.said = True

        def on_end(self, _: object) -> None:
            pass

    return Announcer()
