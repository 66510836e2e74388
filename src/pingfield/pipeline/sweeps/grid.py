"""A sweep's points joined into one dataset with a dimension for each axis, and its tidy table."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from pingfield.errors import InputError
from pingfield.runtime.units import with_interval, with_units
from pingfield.settings import unknown

MAX_VALUES = 50_000_000
"""Of all kept variables together."""


class Column(NamedTuple):
    """One variable of one point. A dataset would take longer to build than a cheap point."""

    dims: tuple[str, ...]
    values: np.ndarray
    attrs: dict[str, Any]
    is_coord: bool = False


Point = dict[str, Column]


def join(
    points: Iterable[Point], labels: dict[str, list[Any]], results: Sequence[str] | None
) -> xr.Dataset:
    """Join points given with the last axis fastest. Whatever a point lacks is NaN there."""
    shape = [len(values) for values in labels.values()]
    parts: list[Point] = []
    for point in points:
        parts.append(_without_clashes(_kept(point, results), labels))
        _check_size(prod(shape) * sum(c.values.size for c in parts[-1].values() if not c.is_coord))
    ticks = [_ticks(part) for part in parts]
    dims = dict.fromkeys(dim for each in ticks for dim in each)
    union = {dim: _union([each[dim] for each in ticks if dim in each]) for dim in dims}
    found = {name: column for part in parts for name, column in part.items()}
    kept = sorted((name for name in found if name not in dims), key=lambda n: found[n].is_coord)
    sizes = {name: [len(union[dim]) for dim in found[name].dims] for name in kept}
    _check_size(prod(shape) * sum(map(prod, sizes.values())))
    variables = {}
    for name in kept:
        like = found[name]
        wanted = [union[dim] for dim in like.dims]
        values = [_padded(p.get(name), t, wanted) for p, t in zip(parts, ticks, strict=True)]
        stacked = np.stack(values).reshape(*shape, *sizes[name])
        variables[name] = (*labels, *like.dims), stacked, like.attrs
    inner = {dim: (dim, union[dim], found[dim].attrs) for dim in dims if dim in found}
    return with_units(xr.Dataset(variables, coords=labels | inner))


def tidy(data: xr.Dataset) -> pd.DataFrame:
    """A row for each value of the first variable, with each other that has the same dimensions."""
    first = next(iter(data.values()))
    dims, note = first.dims, {"note": first.comment} if "comment" in first.attrs else {}
    columns = [name for name, variable in data.items() if variable.dims == dims]
    return data[columns].to_dataframe(dim_order=dims).reset_index().assign(**note)


def _kept(point: Point, results: Sequence[str] | None) -> Point:
    if results is None:
        return point
    variables = [name for name, column in point.items() if not column.is_coord]
    for name in set(results) - set(variables):
        raise InputError(f"results: {unknown('variable', name, variables)}")
    kept = {key: point[key] for name in results for key in with_interval(name) if key in point}
    dims = {dim for column in kept.values() for dim in column.dims}
    return kept | {name: c for name, c in point.items() if c.is_coord and dims >= set(c.dims)}


def _without_clashes(point: Point, labels: dict[str, list[Any]]) -> Point:
    """Where a point has a dimension or a variable named as an axis is, let the axis replace it."""
    ticks = _ticks(point)
    for axis, values in labels.items():
        if len(ticks.get(axis, ())) == 1 and not str(values[0]).startswith("["):
            point = {name: _squeezed(c, axis) for name, c in point.items() if name != axis}
        elif axis in point or axis in ticks:
            new = {axis: f"each_{axis}"}
            point = {
                new.get(name, name): c._replace(dims=tuple(new.get(dim, dim) for dim in c.dims))
                for name, c in point.items()
            }
    return point


def _squeezed(column: Column, dim: str) -> Column:
    if dim not in column.dims:
        return column
    dims = tuple(each for each in column.dims if each != dim)
    return column._replace(dims=dims, values=column.values.squeeze(column.dims.index(dim)))


def _ticks(point: Point) -> dict[str, list[Any]]:
    """The values along each dimension, which are positions where it has no coordinate."""
    sizes = {d: n for c in point.values() for d, n in zip(c.dims, c.values.shape, strict=True)}
    return {d: point[d].values.tolist() if d in point else [*range(n)] for d, n in sizes.items()}


def _union(ticks: list[list[Any]]) -> list[Any]:
    """Every value that a dimension takes; sorted where points differ in a numeric one."""
    if all(each == ticks[0] for each in ticks):
        return ticks[0]
    union = list(dict.fromkeys(value for each in ticks for value in each))
    return sorted(union) if len(union) > len(ticks[0]) and not isinstance(union[0], str) else union


def _padded(
    column: Column | None, ticks: dict[str, list[Any]], wanted: list[list[Any]]
) -> np.ndarray:
    if column is None:
        return np.full([*map(len, wanted)], np.nan)
    own = [ticks[dim] for dim in column.dims]
    if own == wanted:
        return column.values
    labelled = xr.DataArray(column.values, own, column.dims)
    return labelled.reindex(dict(zip(column.dims, wanted, strict=True))).to_numpy()


def _check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(
            f"the results hold {values:,} values, over the limit of {MAX_VALUES:,}; "
            "name fewer under 'results' (the finished points are kept)"
        )
