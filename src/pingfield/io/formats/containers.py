"""NumPy, MATLAB, netCDF and HDF5 files as named arrays of numbers. Nothing is ever unpickled."""

import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from pingfield.errors import InputError, PingfieldError
from pingfield.settings import unknown

MAX_BYTES = 2 * 2**30
"""The most that is held in memory at once. Only arrays that are read in slices can be larger."""

_MAP_ABOVE = 2**24  # Smaller members of a .npz file are loaded, which checks their checksum.
_MATLAB_NUMBERS = {"double", "single"} | {f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)}


@dataclass(frozen=True, eq=False)
class Array:
    """An array in a file that is open. Slicing reads it; values marked as missing become NaN."""

    path: Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    fetch: Callable[[Any], Any]
    dims: tuple[str, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, key: Any) -> np.ndarray:
        with reading(self.path):
            return np.asarray(self.fetch(key if isinstance(key, tuple) else (key,)))

    def read(self, max_bytes: int = MAX_BYTES) -> np.ndarray:
        """The whole array, unless it is larger than `max_bytes`."""
        _check_size(self.path, self.name, self.size * self.dtype.itemsize, max_bytes)
        return self[...]


@contextmanager
def open_arrays(path: str | Path) -> Iterator[dict[str, Array]]:
    """The numeric arrays in a file, by name. That of a .npy file is called "array".

    Axes are in the order that the writing program shows. The field x of a MATLAB struct s is
    "s.x", and the numeric global attributes of a netCDF file count as arrays.
    """
    path = Path(path)
    if path.suffix.lower() not in _OPENERS:
        raise InputError(f"{path}: the name must end in one of {', '.join(ARRAY_SUFFIXES)}")
    with ExitStack() as stack:
        with reading(path):
            path.open("rb").close()
            found = list(_OPENERS[path.suffix.lower()](path, stack))
        yield {array.name: array for array in found if array.dtype.kind in "iufc"}


def pick(arrays: Mapping[str, Array], name: str, path: str | Path) -> Array:
    """The array called `name`, in any letter case."""
    for candidate in (name, *(known for known in arrays if known.lower() == name.lower())):
        if candidate in arrays:
            return arrays[candidate]
    raise InputError(f"{path}: {unknown('variable', name, arrays)}")


def in_memory(path: str | Path, name: str, values: Any) -> Array:
    """Values that are already loaded, as an `Array`."""
    values = np.asarray(values)
    return Array(Path(path), name, values.shape, values.dtype, values.__getitem__)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever error a format's library raises on damaged input."""
    try:
        yield
    except PingfieldError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except Exception as error:
        raise InputError(f"{path}: not a readable {path.suffix} file ({error})") from None


def _check_size(path: Path, name: str, size: int, max_bytes: int = MAX_BYTES) -> None:
    if size > max_bytes:
        raise InputError(
            f"{path}: {name!r} takes {size / 2**20:.0f} MiB, more than the "
            f"{max_bytes / 2**20:.0f} MiB that can be read at once"
        )


def _npy_header(file: Any) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def _open_npy(path: Path, stack: ExitStack) -> Iterator[Array]:
    with path.open("rb") as file:
        shape, _, dtype = _npy_header(file)
    if dtype.hasobject:
        raise InputError(f"{path}: holds pickled objects, which are never loaded; save numbers")
    yield Array(path, "array", shape, dtype, partial(_copy_slice, partial(np.load, path, "r")))


def _open_npz(path: Path, stack: ExitStack) -> Iterator[Array]:
    archive = stack.enter_context(zipfile.ZipFile(path))

    @cache
    def load(member: str, size: int) -> np.ndarray:
        _check_size(path, member.removesuffix(".npy"), size)
        with archive.open(member) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    for member in archive.infolist():
        name = member.filename.removesuffix(".npy")
        if name == member.filename:
            continue
        with archive.open(member) as file:
            shape, by_column, dtype = _npy_header(file)
            header_size = file.tell()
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


def _open_mat(path: Path, stack: ExitStack) -> Iterator[Array]:
    from scipy.io import matlab

    if matlab.matfile_version(path)[0] == 2:
        yield from _open_hdf5(path, stack)
        return
    # Only loading tells whether a variable is complex, and these versions load only as a whole.
    listed = [entry for entry in matlab.whosmat(path) if entry[2] in {*_MATLAB_NUMBERS, "struct"}]
    size = sum(
        math.prod(shape) * np.dtype(kind).itemsize for _, shape, kind in listed if kind != "struct"
    )
    _check_size(path, "its variables", max(size, path.stat().st_size))
    content = matlab.loadmat(path, variable_names=[name for name, *_ in listed])
    pending = [(name, content[name]) for name, *_ in listed]
    for name, values in pending:
        if not isinstance(values, np.ndarray):
            continue
        if values.dtype.names and values.size == 1:
            pending += [(f"{name}.{key}", values[key].item()) for key in values.dtype.names]
        else:
            yield in_memory(path, name, values)


def _open_hdf5(path: Path, stack: ExitStack) -> Iterator[Array]:
    import h5py

    from_matlab = path.suffix.lower() == ".mat"  # MATLAB stores the axes in reverse.

    def fetch(dataset: Any, key: tuple[Any, ...]) -> np.ndarray:
        if from_matlab:
            key = (key if ... in key else (*key, ...))[::-1]
        values = np.asarray(dataset[key])
        if values.dtype.names:
            values = values["real"] + 1j * values["imag"]
        return values.T if from_matlab else values

    file = stack.enter_context(h5py.File(path, "r"))
    names: list[str] = []
    file.visit(names.append)
    for name in names:
        item = file[name]
        if not isinstance(item, h5py.Dataset) or item.shape is None or name.startswith("#"):
            continue
        kind = np.bytes_(item.attrs.get("MATLAB_class", "double")).decode()
        if kind in _MATLAB_NUMBERS and not item.attrs.get("MATLAB_empty"):
            dtype = np.dtype(complex) if item.dtype.names == ("real", "imag") else item.dtype
            shape = item.shape[::-1] if from_matlab else item.shape
            yield Array(path, name.replace("/", "."), shape, dtype, partial(fetch, item))


def _open_netcdf(path: Path, stack: ExitStack) -> Iterator[Array]:
    import netCDF4

    def fetch(variable: Any, key: tuple[Any, ...]) -> np.ndarray:
        values = variable[key]
        if np.ma.is_masked(values):
            return values.astype(np.result_type(values, np.float32)).filled(np.nan)
        return np.ma.getdata(values)

    file = stack.enter_context(netCDF4.Dataset(path.resolve(), auto_complex=True))
    yield from (in_memory(path, name, file.getncattr(name)) for name in file.ncattrs())
    groups = [("", file)]
    for prefix, group in groups:
        groups += [(f"{prefix}{name}.", child) for name, child in group.groups.items()]
        for name, variable in group.variables.items():
            if isinstance(variable.dtype, np.dtype):
                attrs = {key: variable.getncattr(key) for key in variable.ncattrs()}
                layout = variable.shape, variable.dtype, partial(fetch, variable)
                yield Array(path, prefix + name, *layout, variable.dimensions, attrs)


_OPENERS = {
    ".npy": _open_npy,
    ".npz": _open_npz,
    ".mat": _open_mat,
    ".nc": _open_netcdf,
    ".nc4": _open_netcdf,
    ".cdf": _open_netcdf,
    ".h5": _open_hdf5,
    ".hdf5": _open_hdf5,
}
ARRAY_SUFFIXES = tuple(_OPENERS)
