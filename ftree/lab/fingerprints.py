"""A digest of all that a value's behaviour depends on, which is the same in every process.

A pickle will not do: it holds only a function's name, and orders a set differently in each process.
Here a library's code counts by its release, and a user's by what it does and by all that it names.
"""

import copyreg
import dis
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, reduce
from pathlib import Path
from types import (
    CellType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_INSTALLED = {"site-packages", "dist-packages"}
_READ_ANY_NAME = {"eval", "exec", "globals", "__import__"}
_WRITTEN_IN_PYTHON = 1 << 9  # among a class's flags


def fingerprint(value: object) -> str:
    """Return a digest of a value. Raise TypeError if some part of it cannot be read."""
    return _Reader().digest((sys.implementation.cache_tag, np.__version__, _own_source(), value))


class _Reader:
    """Reads each object once, and ends a cycle where it comes back."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[object, str]] = {}  # kept alive, so that no id is used again
        self._depth = 0

    def digest(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"cycle to depth {self._depth}"
            self._depth += 1
            if type(value) in (set, frozenset):
                digests = sorted(map(self.digest, value))
            else:
                digests = list(map(self.digest, _parts(value)))
            self._depth -= 1
            self._seen[id(value)] = value, _hash(repr((type(value).__name__, digests)).encode())
        return self._seen[id(value)][1]


def _parts(value: Any) -> list[Any]:
    """Return the values that make up a value."""
    if type(value) in (tuple, list):
        return list(value)
    if type(value) in (dict, MappingProxyType):
        return list(value.items())
    if type(value) is np.ndarray:
        cells = value.tolist() if value.dtype.hasobject else _hash(value.tobytes())
        return [str(value.dtype), value.shape, cells]
    if isinstance(value, ModuleType):
        return [_release(value), {} if _is_library(value) else _members(value)]
    if callable(value) and (home := _library_of(value)):
        return [_release(home), value.__qualname__]
    match value:
        case FunctionType():
            defaults = value.__defaults__, value.__kwdefaults__
            return [value.__code__, defaults, value.__closure__, vars(value), _named_by(value)]
        case CodeType():
            names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
            signature = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            return [value.co_code, value.co_consts, value.co_exceptiontable, names, signature]
        case CellType():
            return [] if value == CellType() else [value.cell_contents]
        case type() if value.__flags__ & _WRITTEN_IN_PYTHON:
            return [value.__name__, value.__bases__, _members(value)]
        case type() | GetSetDescriptorType() | MemberDescriptorType():
            return [value.__qualname__]
        case MethodType():
            return [value.__func__, value.__self__]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget, value.fset]
        case cached_property():
            return [value.func]
    is_jitted = type(value).__module__.startswith("numba.") and hasattr(value, "py_func")
    return [value.py_func, value.targetoptions] if is_jitted else _state(value)


def _state(value: Any) -> list[Any]:
    """Return what pickle would keep of an object, and the attributes that it might leave out."""
    kind = type(value)
    reducer = copyreg.dispatch_table.get(kind)
    kept = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(kept, str):  # a global name, as of a compiled function
        home = sys.modules.get(getattr(value, "__module__", None) or "")
        kept = kept, home and _release(home)
    parts = [list(part) if isinstance(part, Iterator) else part for part in kept]
    may_hide_code = callable(value) or not _library_of(kind)
    return [kind, parts, getattr(value, "__dict__", None) if may_hide_code else None]


def _members(owner: type | ModuleType) -> dict[str, Any]:
    """Return what a class or a module defines, without the notes that Python adds as it runs."""
    return {
        name: member
        for name, member in sorted(vars(owner).items())
        if name not in ("_abc_impl", "__hash__", "__loader__", "__class__")
        and (callable(member) or not (name.startswith("__") and name.endswith("__")))
    }


def _named_by(function: FunctionType) -> list[Any]:
    """Return the globals that a user's function reads, and the modules that it imports."""
    scope = function.__globals__
    found = list[Any]()
    home = sys.modules.get(scope.get("__name__", ""))
    if home and vars(home) is scope and _is_library(home):
        return [_release(home)]
    codes = [function.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for i, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                if step.argval in scope:
                    found.append((step.argval, scope[step.argval]))
                elif step.argval in _READ_ANY_NAME:
                    raise TypeError(f"{function.__name__} calls {step.argval}")
            elif step.opname == "IMPORT_NAME":
                level, names = steps[i - 2].argval, steps[i - 1].argval
                with suppress(ImportError):
                    found.append(__import__(step.argval, scope, None, names, level))
    return found


def _library_of(value: Any) -> ModuleType | None:
    """Return the module of a library that has this very class or function under its name."""
    home = sys.modules.get(getattr(value, "__module__", None) or "")
    path = getattr(value, "__qualname__", "").split(".")
    found = reduce(lambda owner, name: getattr(owner, name, None), path, home)
    return home if home and found is value and _is_library(home) else None


def _is_library(module: ModuleType) -> bool:
    package = module.__name__.partition(".")[0]
    file = getattr(module, "__file__", None)
    if package in sys.stdlib_module_names:  # unless a user's file has taken the name
        return not file or Path(file).is_relative_to(Path(copyreg.__file__).parents[1])
    installed = bool(file and _INSTALLED.intersection(Path(file).parts))
    return package == "ftree" or (installed and package != "__main__")


def _release(module: ModuleType) -> tuple[str, str, str]:
    """Return a module's name and version, and a digest of its file unless its code is read."""
    package = sys.modules.get(module.__name__.partition(".")[0], module)
    file = getattr(module, "__file__", None) or ""
    unread = _is_library(module) or not file.endswith(".py")
    digest = _file_digest(file) if unread and Path(file).is_file() else ""
    return module.__name__, str(vars(package).get("__version__")), digest


@cache
def _own_source() -> str:
    """Return a digest of ftree's own source, which changes with edits that keep its version."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return _hash(b"".join(file.read_bytes() for file in files))


@cache
def _file_digest(file: str) -> str:
    return _hash(Path(file).read_bytes())


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
