"""A sweep's points joined into one dataset with a dimension for each axis, and its tidy table."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pingfield.errors import InputError
from pingfield.settings import unknown
from pingfield.units import with_interval, with_units

MAX_VALUES = 50_000_000
"""Of all kept variables together."""


def join(
    points: Iterable[xr.Dataset], labels: dict[str, list[Any]], results: Sequence[str] | None
) -> xr.Dataset:
    """Join points given with the last axis fastest. Whatever a point lacks is NaN there."""
    shape = [len(values) for values in labels.values()]
    parts: list[xr.Dataset] = []
    for point in points:
        parts.append(_without_clashes(_kept(point, results), labels))
        _check_size(parts[-1], dict(parts[-1].sizes), prod(shape))
    dims = dict.fromkeys(dim for part in parts for dim in part.dims)
    coordinates = {dim: _union(parts, dim) for dim in dims}
    sizes = {dim: len(index) for dim, index in coordinates.items()}
    _check_size(max(parts, key=len), sizes, prod(shape))
    parts = [_padded(part, coordinates) for part in parts]
    names = dict.fromkeys(name for part in parts for name in (*part.data_vars, *part.coords))
    found = {name: variable for part in parts for name, variable in part.variables.items()}
    variables = {}
    for name in names:
        if name not in dims:
            like = found[name]
            absent = like.copy(data=np.full(like.shape, np.nan))
            values = np.stack([part.variables.get(name, absent).values for part in parts])
            variables[name] = (*labels, *like.dims), values.reshape(*shape, *like.shape), like.attrs
    inner = {dim: found[dim] for dim in dims if dim in found}
    return with_units(xr.Dataset(variables, coords=labels | inner))


def tidy(data: xr.Dataset) -> pd.DataFrame:
    """A row for each value of the first variable, with each other that has the same dimensions."""
    dims = next(iter(data.values())).dims
    columns = [name for name, variable in data.items() if variable.dims == dims]
    return data[columns].to_dataframe(dim_order=dims).reset_index()


def _kept(point: xr.Dataset, results: Sequence[str] | None) -> xr.Dataset:
    if results is None:
        return point
    for name in results:
        if name not in point.data_vars:
            raise InputError(f"results: {unknown('variable', name, list(point.data_vars))}")
    wanted = (key for name in results for key in with_interval(name))
    return point[[name for name in dict.fromkeys(wanted) if name in point]]


def _without_clashes(point: xr.Dataset, labels: dict[str, list[Any]]) -> xr.Dataset:
    """Where a point has a dimension or a variable named as an axis is, let the axis replace it."""
    for axis, values in labels.items():
        if axis in point.dims and not str(values[0]).startswith("[") and point.sizes[axis] == 1:
            point = point.isel({axis: 0}, drop=True)
        elif axis in point.variables or axis in point.dims:
            point = point.rename({axis: f"each_{axis}"})
    return point


def _union(parts: list[xr.Dataset], dim: Any) -> pd.Index:
    """Every value that a dimension takes; sorted where points differ in a numeric one."""
    first, *others = (part.get_index(dim) for part in parts if dim in part.dims)
    union = first.append(others).unique()
    return union.sort_values() if len(union) > len(first) and union.dtype.kind in "if" else union


def _padded(part: xr.Dataset, coordinates: dict[Any, pd.Index]) -> xr.Dataset:
    own = {dim: coordinates[dim] for dim in part.dims}
    if all(part.get_index(dim).equals(index) for dim, index in own.items()):
        return part
    return part.assign_coords({dim: part[dim] for dim in own}).reindex(own)


def _check_size(point: xr.Dataset, sizes: dict[Any, int], points: int) -> None:
    each = sum(prod(sizes[dim] for dim in point.variables[name].dims) for name in point.data_vars)
    if each * points > MAX_VALUES:
        raise InputError(
            f"the results hold {each * points:,} values, over the limit of {MAX_VALUES:,}; "
            "name fewer under 'results' (the finished points are kept)"
        )
