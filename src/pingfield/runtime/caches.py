"""Where compiled kernels and downloads are kept, even if the home folder cannot be written."""

import atexit
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

before_compiling: list[Callable[[str], None]] = []
"""Callbacks, each called once with a message when a kernel first has to be compiled."""


def cache_folder() -> Path:
    """pingfield's folder in the user's cache, or else in a private temporary folder."""
    with suppress(OSError, RuntimeError):  # The second: there is no home folder at all.
        folder = user_cache_path("pingfield", ensure_exists=True)
        if os.access(folder, os.W_OK):
            return folder
    return _private_folder() / "pingfield"


def share_cache_folder() -> None:
    """If the user's cache cannot be written, send Snakemake and Matplotlib where ours is."""
    with suppress(OSError, RuntimeError):
        if cache_folder() == user_cache_path("pingfield"):
            return
    os.environ["XDG_CACHE_HOME"] = str(_private_folder())
    os.environ.setdefault("MPLCONFIGDIR", str(_private_folder() / "matplotlib"))


@cache
def _private_folder() -> Path:
    """The same for each run if it can be. A cache holds code, so no other user may write there."""
    with suppress(OSError, AttributeError):  # Windows has no `getuid`.
        folder = Path(tempfile.gettempdir(), f"pingfield-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        if (status.st_uid, status.st_mode & ~stat.S_ISGID) == (os.getuid(), stat.S_IFDIR | 0o700):
            return folder
    folder = Path(tempfile.mkdtemp(prefix="pingfield-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
