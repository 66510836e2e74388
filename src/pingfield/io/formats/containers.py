"""The one way in for arrays: NumPy, MATLAB, netCDF and HDF5 files, and Python's own objects."""

import math
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats.hdf5 import NETCDF_SUFFIXES, open_hdf5, open_netcdf
from pingfield.io.formats.labelled import MAX_BYTES as MAX_BYTES
from pingfield.io.formats.labelled import (
    Array,
    check_size,
    from_object,
    numeric,
    reading,
    unreadable,
)
from pingfield.io.formats.matlab import open_matlab

_MAP_ABOVE = 2**24  # Smaller members of a .npz file are loaded, which checks their checksum.
_PICKLED = "holds pickled objects, which are never loaded; save numbers"


@contextmanager
def open_arrays(source: Any, name: str = "the data") -> Iterator[dict[str, Array]]:
    """The arrays of numbers in a file, or in an object that messages will call `name`.

    Axes are in the order that the writing program shows. That of a .npy file is called "array",
    x in a group or struct s is "s.x", and the numeric attributes of groups count as arrays.
    Nothing is ever unpickled.
    """
    if not isinstance(source, str | os.PathLike):
        yield numeric(from_object(source, name))
        return
    path = Path(source)
    if path.suffix.lower() not in _OPENERS:
        raise InputError(f"{path}: the name must end in one of {', '.join(ARRAY_SUFFIXES)}")
    with ExitStack() as stack:
        with reading(path):
            path.open("rb").close()
            arrays = numeric(_OPENERS[path.suffix.lower()](path, stack))
        yield arrays


def _npy_header(file: Any) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def _open_npy(path: Path, stack: ExitStack) -> Iterator[Array]:
    with path.open("rb") as file:
        shape, _, dtype = _npy_header(file)
    if dtype.hasobject:
        raise InputError(f"{path}: {_PICKLED}")
    yield Array(path, "array", shape, dtype, partial(_copy_slice, partial(np.load, path, "r")))


def _open_npz(path: Path, stack: ExitStack) -> Iterator[Array]:
    archive = stack.enter_context(zipfile.ZipFile(path))

    @cache
    def load(member: str, size: int) -> np.ndarray:
        check_size(path, member.removesuffix(".npy"), size)
        with archive.open(member) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    for member in archive.infolist():
        name = member.filename.removesuffix(".npy")
        if name == member.filename:
            continue
        with archive.open(member) as file:
            shape, by_column, dtype = _npy_header(file)
            header_size = file.tell()
        if dtype.hasobject:
            yield unreadable(path, name, shape, _PICKLED)
            continue
        size = math.prod(shape) * dtype.itemsize
        whole = partial(load, member.filename, size)
        if member.compress_type == zipfile.ZIP_STORED and _MAP_ABOVE < size < member.file_size:
            # The data follow a header of 30 bytes, which ends in the lengths of two more fields.
            fields = np.fromfile(path, "<u2", 2, offset=member.header_offset + 26)
            offset = member.header_offset + 30 + int(fields.sum()) + header_size
            whole = partial(np.memmap, path, dtype, "r", offset, shape, "F" if by_column else "C")
        yield Array(path, name, shape, dtype, partial(_copy_slice, whole))


def _copy_slice(whole: Callable[[], np.ndarray], key: Any) -> np.ndarray:
    """A file is mapped anew for each slice, so that its pages do not pile up in this process."""
    return np.array(whole()[key])


_OPENERS = {
    ".npy": _open_npy,
    ".npz": _open_npz,
    ".mat": open_matlab,
    **dict.fromkeys(NETCDF_SUFFIXES, open_netcdf),
    ".h5": open_hdf5,
    ".hdf5": open_hdf5,
}
ARRAY_SUFFIXES = tuple(_OPENERS)
