"""Which files a computation imports, opens or lists, as told by Python's audit events.

Libraries are left out. No event comes from a file that C code opens; see `io.files.depends_on`.
"""

import hashlib
import os
import sys
import sysconfig
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import Any, Self

from pingfield.errors import PingfieldError
from pingfield.runtime.caches import cache_folder
from pingfield.runtime.resources import PACKAGE, STATE

_LARGEST_HASHED_BYTES = 2**28
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_LISTING = {"os.listdir", "os.scandir"}
_EVENTS = {"open", *_LISTING, "os.remove", "os.rename", "tempfile.mkdtemp"}

_recording: list["Reads"] = []
_thread = threading.local()


class Reads:
    """Records, inside each `with` block, the digest that every file has when it is read.

    `files` holds them by absolute path. A file that the block writes or removes is not an input.
    """

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self._written: set[str] = set()
        self._scratch_folders: set[str] = set()

    def __enter__(self) -> Self:
        _listen()
        _recording.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _recording.remove(self)

    def add(self, path: str, digest: str) -> None:
        """Note a read. A file that has been read in two states matches neither."""
        folders = map(str, Path(path).parents) if self._scratch_folders else ()
        is_own = path in self._written or not self._scratch_folders.isdisjoint(folders)
        if not is_own and self.files.setdefault(path, digest) != digest:
            self.files[path] = ""

    def disown(self, path: str, whole_folder: bool) -> None:
        """Note a file that the computation has made itself, or a temporary folder."""
        self.files.pop(path, None)
        self._written.add(path)
        if whole_folder:
            self._scratch_folders.add(path)

    def beyond(self, known: Mapping[str, str]) -> dict[str, str]:
        """The reads that are not among the `known`. Stops if a file has changed meanwhile.

        Files in the current folder get relative names, since code may seek them from there.
        """
        # Code that has been imported stays as it was, but data may be read at any moment.
        data = {path: seen for path, seen in self.files.items() if not path.endswith(".py")}
        others = [p for p, seen in self.files.items() if seen != known.get(p, seen) or not seen]
        stop_if_any([*others, *changed(data)])
        here = f"{Path.cwd()}{os.sep}"
        return {p.removeprefix(here): seen for p, seen in self.files.items() if p not in known}


def note_read(path: str | Path) -> None:
    """Count a file as read now, wherever reads are being recorded."""
    for reads in _recording:
        reads.add(os.path.abspath(path), file_digest(path))  # noqa: PTH100


def read_so_far() -> dict[str, str]:
    """The digest of each file in the records that are being made."""
    return {path: seen for reads in _recording for path, seen in reads.files.items()}


def changed(files: Mapping[str, str]) -> list[str]:
    """Those of the files whose digests are no longer these."""
    return [path for path, digest in files.items() if file_digest(path) != digest]


def stop_if_any(changed_files: list[str]) -> None:
    for path in changed_files:
        raise PingfieldError(f"{path} changed while pingfield was running; start it again")


def file_digest(path: str | Path) -> str:
    """A digest of a file's content, or of the names in a folder."""
    try:
        status = Path(path).stat()
        _thread.busy = True
        if S_ISDIR(status.st_mode):
            found = (each for each in Path(path).iterdir() if not (each / STATE).exists())
            names = sorted(each.name for each in found if not each.name.startswith((".", "__")))
            return hashlib.sha256(ascii(names).encode()).hexdigest()
        if not S_ISREG(status.st_mode):
            return "not a file"
        if status.st_size > _LARGEST_HASHED_BYTES:
            return f"{status.st_size} bytes at {status.st_mtime_ns}"
        return _sha256(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except (OSError, ValueError):
        return "absent"
    finally:
        _thread.busy = False


def is_users(path: str) -> bool:
    """Whether an absolute path is in neither pingfield, a library, a cache nor the system."""
    return not (path + os.sep).startswith((*_library_folders(), f"{PACKAGE}{os.sep}"))


@cache
def _sha256(path: str | Path, *version: int) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _library_folders() -> tuple[str, ...]:
    installed = [each for each in sys.path if any(Path(each).glob("*.dist-info"))]
    python = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    caches = cache_folder(), cache_folder().with_name("matplotlib")
    system = "/proc", "/sys", "/etc", "/usr/lib", "/usr/share"
    folders = map(str, (*installed, *python, *caches, *system))
    return tuple(f"{Path(each).absolute()}{os.sep}" for each in folders)


@cache
def _listen() -> None:
    _library_folders()
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _recording or getattr(_thread, "busy", False):
        return
    name = arguments[event == "os.rename"] or "."
    if isinstance(name, int):
        return
    path = source = os.path.abspath(os.fsdecode(name))  # noqa: PTH100
    if STATE in path.split(os.sep):  # noqa: PTH206
        return
    if path.endswith(".pyc"):
        with suppress(ValueError):
            source = source_from_cache(path)
    is_code = source.startswith(f"{PACKAGE}{os.sep}") and source.endswith(".py")
    if not (is_code or is_users(source)) or path.endswith((".nbi", ".nbc")):  # numba's caches.
        return
    if source != path and not is_code:
        # Bytecode misses an edit made within the same second, so Python must read the source.
        raise FileNotFoundError(path)
    if event in _LISTING:
        if "importlib" not in sys._getframe(1).f_code.co_filename:
            note_read(path)
    elif event == "open" and not arguments[2] & _WRITING:
        if not Path(path).is_dir():
            note_read(source)
    else:
        for reads in _recording:
            reads.disown(path, whole_folder=event == "tempfile.mkdtemp")
