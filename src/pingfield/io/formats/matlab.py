"""MATLAB's files as labelled arrays, with the axes in the order that MATLAB shows.

The field x of a struct s is "s.x". A cell array of numbers, or a field of a struct array, is one
array with a row for each cell. Any other cell array c gives "c.1", "c.2" and so on. Text and
objects, such as a string, a datetime, a table or a function handle, are passed over.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from pingfield.io.formats.labelled import Array, check_size, in_memory, numeric, unreadable

_NUMBERS = {"double", "single"} | {f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)}
_READABLE = {*_NUMBERS, "struct", "cell", "sparse", "canonical empty"}
_SPARSE = "is sparse; save full() of it"


def open_matlab(path: Path, stack: ExitStack) -> Iterator[Array]:
    """Version 7.3 is read in slices. Earlier ones load only as a whole."""
    from scipy.io import matlab

    if (version := matlab.matfile_version(path)[0]) == 2:
        import h5py

        for name, item in stack.enter_context(h5py.File(path, "r")).items():
            if not name.startswith("#"):
                yield from _stored(path, name, item)
        return
    check_size("its variables", path.stat().st_size)
    listed = []
    with path.open("rb") as file:
        for _, alone in matlab.varmats_from_mat(file) if version else [("", file)]:
            with suppress(TypeError):  # SciPy cannot list an object, or anything after it.
                listed += matlab.whosmat(alone)
    size = sum(math.prod(n) * np.dtype(kind).itemsize for _, n, kind in listed if kind in _NUMBERS)
    check_size("its variables", size)
    names = [name for name, _, kind in listed if kind in _READABLE and not name.startswith("__")]
    content = matlab.loadmat(path, variable_names=names)
    for name in names:
        yield from _loaded(path, name, content[name])


def _loaded(path: Path, name: str, values: Any) -> list[Array]:
    if type(values) is not np.ndarray:  # SciPy gives objects as subclasses of it.
        return [unreadable(path, name, values.shape, _SPARSE)] if hasattr(values, "nnz") else []
    if fields := values.dtype.names:
        return [array for key in fields for array in _loaded(path, f"{name}.{key}", values[key])]
    if values.dtype.hasobject:
        return _cells(name, [_loaded(path, name, cell) for cell in values.ravel("F")])
    return [in_memory(path, name, values)] if values.dtype.kind in "iufc" else []


def _stored(path: Path, name: str, item: Any) -> list[Array]:
    if "MATLAB_sparse" in item.attrs:
        return [unreadable(path, name, (int(item.attrs["MATLAB_sparse"]), 2), _SPARSE)]
    if np.bytes_(item.attrs.get("MATLAB_class", "double")).decode() not in _READABLE:
        return []
    if not hasattr(item, "dtype"):
        return [array for key in item for array in _stored(path, f"{name}.{key}", item[key])]
    if item.dtype.hasobject:
        return _cells(name, [_stored(path, name, item.file[cell]) for cell in item[()].flat])
    if item.attrs.get("MATLAB_empty"):
        return [in_memory(path, name, np.empty((0, 0)))]
    array = Array(path, name, item.shape[::-1], item.dtype, lambda key: item[key[::-1]].T)
    return [*numeric([array]).values()]


def _cells(name: str, cells: list[list[Array]]) -> list[Array]:
    """From the arrays in each cell. Vectors may differ in length, and are padded with NaN."""
    if len(cells) < 2:
        return cells[0] if cells else []
    rows = [cell[0] for cell in cells if len(cell) == 1 and cell[0].name == name]
    vectors = all(row.size in (0, *row.shape) for row in rows)
    if len(rows) < len(cells) or not (vectors or len({row.shape for row in rows}) == 1):
        return [
            replace(array, name=f"{name}.{number}{array.name.removeprefix(name)}")
            for number, cell in enumerate(cells, 1)
            for array in cell
        ]
    longest = max(row.size for row in rows)
    shape = len(rows), *((longest,) if vectors else rows[0].shape)
    dtype = np.result_type(np.float32, *{row.dtype for row in rows})

    @cache
    def whole() -> np.ndarray:
        check_size(name, math.prod(shape) * dtype.itemsize)
        values = np.full((len(rows), longest), np.nan, dtype)
        for padded, row in zip(values, rows, strict=True):
            padded[: row.size] = row.read().ravel()
        return values.reshape(shape)

    # A number in each cell, such as each ping's own rate, describes the data.
    layout = shape, dtype, lambda key: whole()[key]
    return [Array(rows[0].path, name, *layout, auxiliary=longest == 1)]
