"""HDF5 and netCDF files as labelled arrays, read in slices."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats.labelled import Array, attributes, unmasked

NETCDF_SUFFIXES = ".nc", ".nc4", ".cdf"
_ONLY_A_DIMENSION = "This is a netCDF dimension but not a netCDF variable"


def open_hdf5(path: Path, stack: ExitStack) -> Iterator[Array]:
    """Datasets and attributes. An axis is named by its label, or else by its dimension scale."""
    import h5py

    file = stack.enter_context(h5py.File(path, "r"))
    names = ["/"]
    file.visit(names.append)
    items = [(item, {k: _text(v) for k, v in item.attrs.items()}) for item in map(file.get, names)]
    coordinates = _coordinates(attrs for _, attrs in items)
    coordinates |= {_dotted(item) for item, _ in items if getattr(item, "is_scale", False)}
    for item, attrs in items:
        if isinstance(item, h5py.Group):
            yield from attributes(path, _dotted(item), attrs)
        elif getattr(item, "size", None) and _ONLY_A_DIMENSION not in str(attrs.get("NAME")):
            own = _dotted(item) if item.is_scale else ""
            dims = [axis.label or (_dotted(axis[0]) if len(axis) else own) for axis in item.dims]
            layout = item.shape, item.dtype, partial(_unpacked, item, attrs)
            named = tuple(dims) if any(dims) else ()
            yield Array(path, _dotted(item), *layout, named, attrs, _dotted(item) in coordinates)


def open_netcdf(path: Path, stack: ExitStack) -> Iterator[Array]:
    """Variables, and the attributes of groups."""
    import h5py
    import netCDF4

    # HDF5 crashes on the strings of a file that the caller has open too, unless it seems another.
    memory = np.memmap(path, mode="r").data if h5py.is_hdf5(path) else None
    file = stack.enter_context(netCDF4.Dataset(path.resolve(), memory=memory))
    if file.data_model.startswith("NETCDF3"):  # The library reads zeros past the end.
        stated = sum(v.size * v.dtype.itemsize for v in file.variables.values())
        if (size := path.stat().st_size) < stated:
            raise InputError(f"is cut short, at {size} of more than {stated} bytes")
    file.set_auto_chartostring(False)
    groups = [("", file)]
    for prefix, group in groups:
        groups += [(f"{prefix}{name}.", child) for name, child in group.groups.items()]
        yield from attributes(path, prefix[:-1], vars(group))
        coordinates = {*group.dimensions, *_coordinates(map(vars, group.variables.values()))}
        for name, variable in group.variables.items():
            layout = variable.shape, np.dtype(variable.dtype), partial(_filled, variable)
            labels = variable.dimensions, vars(variable), name in coordinates
            yield Array(path, prefix + name, *layout, *labels)


def _dotted(item: Any) -> str:
    """The name of a dataset or group: "run.x" for /run/x."""
    return item.name.strip("/").replace("/", ".")


def _unpacked(dataset: Any, attrs: Mapping[str, Any], key: tuple[Any, ...]) -> np.ndarray:
    """With the attributes of the CF conventions applied, as netCDF's library does."""
    values = np.asarray(dataset[key])
    for name in {"_FillValue", "missing_value"}.intersection(attrs):
        values = unmasked(np.ma.masked_where(np.isin(values, attrs[name]), values))
    if {"scale_factor", "add_offset"}.isdisjoint(attrs):
        return values
    scale, offset = attrs.get("scale_factor", 1), attrs.get("add_offset", 0)
    return values * np.float64(np.squeeze(scale)) + np.squeeze(offset)


def _coordinates(all_attrs: Iterable[Mapping[str, Any]]) -> set[str]:
    return {name for attrs in all_attrs for name in str(attrs.get("coordinates", "")).split()}


def _filled(variable: Any, key: tuple[Any, ...]) -> np.ndarray:
    return unmasked(variable[key])


def _text(value: Any) -> Any:
    """HDF5 has several kinds of string, each perhaps in an array of one."""
    if isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "OS":
        value = value.item()
    return value.decode(errors="replace") if isinstance(value, bytes) else value
