"""numba compilation, cached per user so that nothing is written into the installation.

numba's own cache misses a change to an imported constant, or to a callee in another file. So each
kernel is kept in a folder named after all that goes into it: its code, and the code or value of
each global that it reads, directly or through a callee. No other edit makes it compile again.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.extending import is_jitted, register_jitable

from pingfield.runtime.caches import before_compiling, cache_folder

_CORRUPT_FILE = EOFError, pickle.UnpicklingError
_LIBRARIES = {"llvmlite", "numba", "numpy", "scipy", *sys.stdlib_module_names}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, as `@kernel` or `@kernel(fastmath=True)`. Division by zero follows NumPy."""
    if function is None:
        return partial(kernel, **options)
    if numba.config.DISABLE_JIT:
        return _interpreted(function)
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    compiled._cache = _Cache(compiled)
    return compiled


def inner(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """As `kernel`, for a function that only kernels call. From Python, it runs as plain Python.

    It compiles in about half the time: with no wrapper, and not once for each constant argument.
    """
    if function is None:
        return partial(inner, **options)
    vars(function)["options"] = sorted(options.items())  # For the cache's key.
    return register_jitable(error_model="numpy", no_cfunc_wrapper=True, **options)(function)


def _interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """As in numba, a record's fields are its attributes, and arithmetic never warns."""

    def as_records(value: Any) -> Any:
        structured = isinstance(value, np.ndarray) and value.dtype.names
        return value.view(np.recarray) if structured else value

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*map(as_records, arguments), **keywords)

    return call


class _Cache(NullCache):
    """Finds its folder at the first call, when all that the kernel reads has been defined."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError, *_CORRUPT_FILE):
            if found := self._store(signature).load_overload(signature, context):
                return found
        while before_compiling:
            before_compiling.pop()("compiling for this computer; later runs start sooner")
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # A full disk costs only the next run's time.
            store = self._store(signature)
            try:
                store.save_overload(signature, result)
            except _CORRUPT_FILE:  # Only then, since the index may list other processors' code too.
                store.flush()
                store.save_overload(signature, result)

    def _store(self, signature: Any) -> Any:
        fingerprint = "\n".join(_fingerprint((self._compiled, signature), set()))
        users_folder = numba.config.CACHE_DIR
        root = Path(users_folder or cache_folder()) / "kernels"
        folder = root / hashlib.sha256(fingerprint.encode()).hexdigest()[:20]
        folder.mkdir(parents=True, exist_ok=True)
        numba.config.CACHE_DIR = str(folder)
        try:
            return FunctionCache(self._compiled.py_func)
        except RuntimeError:  # Its source is in no file, as at a prompt.
            return NullCache()
        finally:
            numba.config.CACHE_DIR = users_folder


def _fingerprint(value: Any, seen: set[Any]) -> Iterator[str]:
    """Text that changes with whatever numba would compile in for `value`, and with nothing else."""
    parts: Any = ()
    yield f"{type(value).__name__} {getattr(value, '_fields', '')}"
    if is_jitted(value):
        parts = sorted(value.targetoptions.items()), value.py_func
    elif isinstance(value, FunctionType) and value not in seen and _is_ours(value.__module__):
        seen.add(value)
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        read = _referenced(value.__globals__, _names(value.__code__))
        parts = value.__code__, value.__defaults__, cells, read, *vars(value).values()
    elif isinstance(value, CodeType):
        parts = value.co_code, value.co_names, value.co_varnames, value.co_consts
    elif isinstance(value, tuple | list):
        parts = value
    elif isinstance(value, set | frozenset):
        parts = sorted(value, key=repr)
    elif isinstance(value, np.ndarray):
        parts = str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, numba.types.BaseNamedTuple):
        parts = value.fields, value.types
    elif isinstance(value, numba.types.Type):
        parts = [value.name]
    elif hasattr(value, "__wrapped__"):  # Such as an intrinsic.
        parts = [value.__wrapped__]
    else:
        yield getattr(value, "__name__", None) or repr(value)
    for part in parts:
        yield from _fingerprint(part, seen)


def _names(code: CodeType) -> list[str]:
    """The globals and attributes that the code names, in its inner functions too."""
    nested = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return sorted(set(code.co_names).union(*nested))


def _referenced(namespace: dict[str, Any], names: list[str]) -> list[Any]:
    """The values of `names` in a namespace, and in those of our modules that they lead to."""
    values, spaces = [], [namespace]
    for space in spaces:
        for value in (space[name] for name in names if name in space):
            values.append(value)
            ours = isinstance(value, ModuleType) and _is_ours(value.__name__)
            if ours and not any(vars(value) is known for known in spaces):
                spaces.append(vars(value))
    return values


def _is_ours(module_name: str) -> bool:
    return module_name.partition(".")[0] not in _LIBRARIES
