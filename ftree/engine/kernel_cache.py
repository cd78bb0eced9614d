"""Numba's cache on disk, made to notice any change or damage, and never to stop a run.

Numba watches only a kernel's own file, and loads whatever machine code it finds. It has no public
way to change either, so this extends its classes. Import it only when about to compile.
"""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, config, serialize


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """The cache of one kernel. `compilers` are the functions that say how it is compiled."""

    def __init__(self, kernel: Callable[..., Any], compilers: list[Callable[..., Any]]) -> None:
        super().__init__(kernel)
        options = [inspect.unwrap(compiler).__code__ for compiler in compilers]
        self._inputs = _digest(_inputs([kernel, *options]))
        self._cache_file = _SealedFiles(
            self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp()
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes may raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> str:
        versions = numba.__version__, llvmlite.__version__, np.__version__
        settings = config.BOUNDSCHECK, config.OPT, config.DEBUGINFO_DEFAULT
        return repr((signature, codegen.magic_tuple(), versions, settings, self._inputs))


class _SealedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Keeps a checksum with the machine code, since running damaged code would crash.

    It covers the key too: Numba writes the index first, so after a failed write a new entry may
    point at old code.
    """

    def save(self, key: str, compiled: Any) -> None:
        content = serialize.dumps(compiled)
        super().save(key, (_digest([key, content]), content))

    def load(self, key: str) -> Any:
        seal, content = super().load(key) or ("", b"")
        return pickle.loads(content) if seal == _digest([key, content]) else None


def _digest(parts: Iterable[str | bytes]) -> str:
    encoded = (part.encode() if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(b"\0".join(encoded)).hexdigest()


def _inputs(pending: list[Any]) -> Iterator[str | bytes]:
    """Yield some functions' code, and every constant and function that they reach."""
    seen = set()
    while pending:
        value = pending.pop()
        if inspect.isfunction(value):
            if value not in seen:
                seen.add(value)
                pending += [value.__code__, value.__defaults__, *_outside_values(value)]
        elif isinstance(value, CodeType):
            yield from (value.co_code, repr(value.co_names))
            pending += value.co_consts
        elif isinstance(value, tuple):
            yield f"tuple of {len(value)}"
            pending += value
        elif isinstance(value, np.ndarray):
            yield from (f"{value.dtype} {value.shape}", value.tobytes())
        else:
            yield repr(value)


def _outside_values(function: FunctionType) -> list[Any]:
    """Return what a function takes from outside itself, as `name` or as `module.name`."""
    names = _names(function.__code__)
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    scopes, opened = [function.__globals__], {"numpy"}  # its version stands for it
    for scope in scopes:
        for value in (scope[name] for name in names if name in scope):
            if not isinstance(value, ModuleType):
                values.append(value)
            elif value.__name__ not in opened:
                opened.add(value.__name__)
                scopes.append(vars(value))
    return values


def _names(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for nested in inner for name in _names(nested))]
