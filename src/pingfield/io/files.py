"""Reading text and YAML, and writing any file so that it is either whole or absent."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO
from uuid import uuid4

from pingfield.errors import InputError, PingfieldError
from pingfield.runtime.reads import note_read

MAX_TEXT_BYTES = 256 * 2**20
MAX_YAML_BYTES = 2**20


def read_text(path: str | Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The text of a UTF-8 file. Other bytes, as in a comment's degree sign, become U+FFFD."""
    with open_text(Path(path), max_bytes) as file:
        return file.read()


def read_lines(path: str | Path, max_bytes: int = MAX_TEXT_BYTES) -> Iterator[tuple[int, str]]:
    """As `read_text`, a line at a time with its number from 1, up to any Ctrl-Z."""
    with open_text(Path(path), max_bytes) as file:
        for number, line in enumerate(file, 1):
            if "\0" in line:
                raise InputError(f"{path}, line {number}: not UTF-8 text")
            yield number, line.partition("\x1a")[0]
            if "\x1a" in line:
                return


def open_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> TextIO:
    """As `read_text`, but open."""
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 2**20} MiB")
    return path.open(encoding="utf-8-sig", errors="replace")


def read_yaml(path: str | Path) -> dict[str, Any]:
    """The mapping in a YAML 1.2 file; an empty file gives an empty one."""
    from pingfield.io.formats.yaml import parse_yaml

    return parse_yaml(read_text(path, MAX_YAML_BYTES), str(path))


def depends_on(path: str | Path) -> Path:
    """Declare that a study's results depend on a file, or on all in a folder, and return its path.

    pingfield sees for itself what Python opens. Use this for a file that a C library or another
    program opens, as in `h5py.File(depends_on("weights.h5"))`.
    """
    path = Path(path)
    for each in [path, *path.rglob("*")]:
        note_read(each)
    return path


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a hidden file beside `path`, which takes its place once the block has succeeded."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file)
        partial.replace(path)
    except OSError as error:
        cause = "the disk is full" if disk_is_full(path.parent) else error.strerror or error
        raise PingfieldError(f"cannot write {path}: {cause}") from error
    finally:
        partial.unlink(missing_ok=True)


def disk_is_full(folder: Path, needed_bytes: int = 2**20) -> bool:
    """Libraries give a full disk many names; HDF5 even calls it "permission denied"."""
    return shutil.disk_usage(folder).free < needed_bytes


def write_text(text: str, path: str | Path) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")
