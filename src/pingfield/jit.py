"""numba compilation, cached per user so that nothing is written into the installation."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted
from platformdirs import user_cache_path


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, as `@kernel` or `@kernel(fastmath=True)`. Division by zero follows NumPy.

    numba's own cache misses edits to a callee in another file, so the cache folder is named after
    the source of the kernel's module and of each module from which that imports kernels by name.
    """
    if function is None:
        return partial(kernel, **options)
    users_folder = numba.config.CACHE_DIR
    root = Path(users_folder or user_cache_path("pingfield")) / "kernels"
    numba.config.CACHE_DIR = str(root / _source_digest(function.__module__))
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy", **options)
    finally:
        numba.config.CACHE_DIR = users_folder


@cache
def _source_digest(module_name: str) -> str:
    module = sys.modules[module_name]
    callees = {value.__module__ for value in vars(module).values() if is_jitted(value)}
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
    for callee in sorted(callees - {module_name}):
        digest.update(_source_digest(callee).encode())
    return digest.hexdigest()[:16]
