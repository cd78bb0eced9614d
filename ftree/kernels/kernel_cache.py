"""Numba's public cache on disk, made to notice any change, and never to stop a run."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

_SETTINGS = "NUMBA_BOUNDSCHECK", "NUMBA_DEBUGINFO", "NUMBA_OPT"


@cache
def source_digest(package: str) -> str:
    """Hash all that a package's kernels may use: its files, the shared kernels and constants."""
    folders = map(resources.files, dict.fromkeys([package, "ftree.kernels"]))
    files = [own for folder in folders for own in sorted(folder.iterdir(), key=str)]
    files.append(resources.files("ftree") / "conventions.py")
    code = (own.read_bytes() for own in files if own.name.endswith(".py"))
    return hashlib.sha256(b"\0".join(code)).hexdigest()


def package_of(function: Callable[..., Any]) -> str:
    return function.__module__.rpartition(".")[0]


def compile_cached(function: Callable[..., Any], signature: tuple[Any, ...], **options: Any) -> Any:
    """Return a function compiled for one signature, from the cache if that can serve."""
    import llvmlite
    import numba

    # Numba watches only the function's own file. But it names the cached files after the function,
    # so the name stands for everything else.
    versions = numba.__version__, llvmlite.__version__, np.__version__
    source = source_digest(package_of(function))
    inputs = source, versions, list(map(os.environ.get, _SETTINGS)), signature, options
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
    function.__qualname__ = f"{function.__name__}_{digest[:16]}"
    try:
        compiled = numba.njit(cache=True, **options)(function)
        with suppress(Exception):  # a full disk; or a damaged file, which may raise anything
            compiled.compile(signature)
        if not compiled.signatures:
            compiled.recompile()  # forgets what was cached
            compiled.compile(signature)
    except Exception:  # no folder is writable. A fault of the function itself is raised again here
        compiled = numba.njit(**options)(function)
        compiled.compile(signature)
    return compiled
