"""The one way in for arrays: NumPy, MATLAB, netCDF, HDF5 and sound files, and Python objects."""

import math
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats import labelled
from pingfield.io.formats.audio import AUDIO_SUFFIXES, open_audio
from pingfield.io.formats.hdf5 import NETCDF_SUFFIXES, open_hdf5, open_netcdf
from pingfield.io.formats.labelled import Array, check_size, numeric, reading, unreadable
from pingfield.io.formats.matlab import open_matlab

_MAP_ABOVE = 2**24  # Smaller members of a .npz file are loaded, which checks their checksum.
_PICKLED = "holds pickled objects, which are never loaded; save numbers"


def source_name(source: Any, otherwise: str = "the data") -> str:
    """What messages call a file or an object."""
    return str(Path(source)) if isinstance(source, str | os.PathLike) else otherwise


@contextmanager
def open_arrays(source: Any, name: str = "the data") -> Iterator[dict[str, Array]]:
    """The arrays of numbers in a file, or in an object that messages will call `name`.

    Axes are in the order that the writing program shows. That of a .npy file is called "array",
    x in a group or struct s is "s.x", and the numeric attributes of groups count as arrays.
    Nothing is ever unpickled.
    """
    with ExitStack() as stack:
        with reading(source_name(source, name)):
            if isinstance(source, str | os.PathLike):
                (path := Path(source)).open("rb").close()
                arrays = numeric(_OPENERS[path.suffix.lower()](path, stack))
            else:
                arrays = numeric(_in_object(source, name))
        yield arrays


def _in_object(source: Any, path: str) -> Iterator[Array]:
    """A mapping, an object of xarray's, a table with a MultiIndex, or else one "array"."""
    source = source.to_xarray() if hasattr(source, "to_xarray") else source
    if hasattr(source, "coords"):
        yield from labelled.attributes(path, "", source.attrs)
        for name, coordinate in source.coords.items():
            yield replace(_from_value(path, str(name), coordinate), auxiliary=True)
    if not isinstance(source, Mapping):
        source = {getattr(source, "name", None) or "array": source}
    for name, value in source.items():
        yield _from_value(path, str(name), value)


def _from_value(path: str, name: str, value: Any) -> Array:
    if hasattr(value, "dims") and hasattr(value, "attrs"):  # Of xarray's, perhaps still on disk.
        fetch, dims = getattr(value, "variable", value).__getitem__, tuple(map(str, value.dims))
        return Array(path, name, value.shape, value.dtype, fetch, dims, value.attrs)
    try:
        return labelled.in_memory(path, name, value)
    except ValueError:
        raise InputError(f"the rows of {name} must be equally long; pad them with NaN") from None


def _npy_header(file: Any) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def _open_npy(path: Path, stack: ExitStack) -> Iterator[Array]:
    with path.open("rb") as file:
        shape, _, dtype = _npy_header(file)
    if dtype.hasobject:
        raise InputError(_PICKLED)
    yield Array(path, "array", shape, dtype, partial(_copy_slice, partial(np.load, path, "r")))


def _open_npz(path: Path, stack: ExitStack) -> Iterator[Array]:
    archive = stack.enter_context(zipfile.ZipFile(path))

    @cache
    def load(member: str, size: int) -> np.ndarray:
        check_size(member.removesuffix(".npy"), size)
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
    **dict.fromkeys((".h5", ".hdf5"), open_hdf5),
    **dict.fromkeys(AUDIO_SUFFIXES, open_audio),
}
SUFFIXES = tuple(_OPENERS)
