"""The figure of a sweep: its first result against one dimension, as curves in panels."""

import json
from collections.abc import Mapping
from itertools import product
from textwrap import fill
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pingfield.errors import InputError
from pingfield.figures import style
from pingfield.figures.cells import heading
from pingfield.runtime.units import with_interval
from pingfield.settings import unknown

_MAX_CURVES = 9
_MAX_PANELS = 6
_PANELS_IN_A_ROW = 3
_ROW_IN = 0.17
_ROLES = ("x", "curves", "panels")
_METHODS = ("processor", "processors", "detector", "detectors")


@style.journal
def draw_sweep(data: xr.Dataset) -> Figure:
    """Draw the first variable over three dimensions at most: the sweep's axes before any other.

    The longest numeric one runs along x. The methods, or else the next, give curves, or an image
    if it is long; the third gives panels. The rest are fixed where the result varies most, as
    titled. Labels too many for curves go down the side instead, each on its own row.

    The attribute `figure` holds, as JSON, the choices of a sweep file's `figure`, which come first.
    """
    name = str(next(iter(data)))
    data = data[[key for key in with_interval(name) if key in data]]
    chosen, dims = json.loads(data.attrs.get("figure", "{}")), data[name].dims
    data = data.isel(_places(data[name], chosen.get("at", {})))
    x, series, panel = _roles(data[name], data.attrs.get("axes", "").split(), chosen)
    data = data.isel(_most_varied(data[name], [dim for dim in (x, series, panel) if dim]))
    data = data.sortby([dim for dim in (x, series) if dim and _numeric(data[dim])])
    fixed = [dim for dim in dims if dim not in data.dims]
    title = ", ".join(_setting(data[dim]) for dim in fixed if dim in data.coords)
    views = _slices(data, panel, _MAX_PANELS)

    columns = min(len(views), _PANELS_IN_A_ROW)
    rows = -(-len(views) // columns)
    listed = _many_labels(data[x])
    height_in = 0.6 + rows * max(2.3, 0.6 + _ROW_IN * data.sizes[x] if listed else 0)
    wide = listed or len(views) > 1
    figure, grid = style.panels(
        rows, columns, wide=wide, height_in=height_in, sharex=listed, sharey=True, squeeze=False
    )
    figure.suptitle("\n".join(filter(None, [title, data[name].attrs.get("comment")])), wrap=True)
    image = not listed and series and data.sizes[series] > _MAX_CURVES and _numeric(data[series])
    for axes, view in zip(grid.flat, views, strict=False):
        if listed:
            _rows(axes, view, name, x, series)
        elif series and image:
            mesh = _image(axes, view[name].transpose(series, x), data[name])
        else:
            _curves(axes, view, name, x, series)
        axes.set_xlabel(heading(name if listed else x))
        if _numeric(data[x]):
            axes.set_xscale(_scale(data[x]))
        if data[x].dtype.kind == "i" and axes.get_xscale() == "linear":
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        axes.set_title(fill(_setting(view[panel]), 36) if panel else "")
    for row, column in product(range(rows), range(columns)):
        grid[row, column].set_visible(row * columns + column < len(views))
        grid[row, 0].set_ylabel(heading(x if listed else series if series and image else name))
    if image:
        figure.colorbar(mesh, ax=grid, label=heading(name))
    elif series:
        entries = grid[0, 0].get_legend_handles_labels()
        figure.legend(
            *entries, title=heading(series), loc="outside lower center", ncols=3 * columns
        )
    return figure


def check_figure(data: xr.Dataset, chosen: Mapping[str, Any]) -> None:
    """Refuse a sweep file's `figure` if the first result lacks what it names."""
    values = next(iter(data.values()))
    for dim in {*chosen.get("at", ()), *(chosen[r] for r in _ROLES if r in chosen)} - {
        *values.dims
    }:
        raise InputError(f"figure: {unknown('dimension', dim, [*map(str, values.dims)])}")
    for dim in chosen.get("at", {}).keys() - _places(values, chosen.get("at", {})).keys():
        known = [_text(label) for label in values[dim]]
        raise InputError(f"figure.at.{dim}: choose from {', '.join(known)}")
    if len(chosen.get("at", ())) == values.ndim:
        raise InputError("figure.at: fixes every dimension, which leaves nothing to draw")


def _places(values: xr.DataArray, at: Mapping[str, Any]) -> dict[str, int]:
    """The position of each of these labels that `values` have."""
    return {
        dim: place
        for dim in at.keys() & values.dims
        for place, label in enumerate(values[dim].to_numpy().tolist())
        if at[dim] == label or json.dumps(at[dim]) == label
    }


def _roles(
    values: xr.DataArray, swept: list[str], chosen: Mapping[str, Any]
) -> tuple[str, str | None, str | None]:
    """The dimensions for x, for the curves and for the panels."""
    sizes = {str(dim): size for dim, size in values.sizes.items()}
    given = {role: chosen[role] for role in _ROLES if chosen.get(role) in sizes}
    varied = [dim for dim, size in sizes.items() if size > 1] or list(sizes)[:1]
    ranked = sorted(varied, key=lambda dim: (dim not in _METHODS, dim not in swept, -sizes[dim]))
    shown = [dim for dim in ranked if dim not in given.values()][: 3 - len(given)]
    if "x" not in given and not shown:
        given = {"x": given.popitem()[1], **given}
    elif "x" not in given:
        x = max(shown, key=lambda dim: (_numeric(values[dim]), dim not in _METHODS, sizes[dim]))
        listed = [dim for dim in shown if _many_labels(values[dim])]
        given["x"] = max(listed or [x], key=sizes.__getitem__)
    rest = sorted(set(shown) - {given["x"]}, key=lambda d: (d not in _METHODS, -sizes[d], d))
    roles = dict(zip([role for role in _ROLES if role not in given], rest, strict=False)) | given
    return roles["x"], roles.get("curves"), roles.get("panels")


def _most_varied(values: xr.DataArray, shown: list[str]) -> dict[Any, Any]:
    """The positions along the other dimensions at which the shown values vary most."""
    if _scale(values, factor=50) == "log" and not _is_chance_of_success(values):
        values = xr.apply_ufunc(np.log, values)
    finite = values.where(np.isfinite(values)).astype(float)
    spread = abs(finite - finite.mean(shown)).sum(shown)
    return dict(
        zip(spread.dims, np.unravel_index(spread.values.argmax(), spread.shape), strict=True)
    )


def _is_chance_of_success(values: xr.DataArray) -> bool:
    return str(values.name).startswith(("pd", "pcl"))


def _many_labels(values: xr.DataArray) -> bool:
    return not _numeric(values) and values.size > _MAX_CURVES


def _rows(axes: Axes, view: xr.Dataset, name: str, labels: str, series: str | None) -> None:
    """A row for each of `labels`, with the series side by side in it."""
    places, curves = np.arange(view.sizes[labels]), _slices(view, series, _MAX_CURVES)
    for number, curve in enumerate(curves):
        value, *ends = (curve[key].values for key in with_interval(name) if key in curve)
        axes.errorbar(
            value,
            places + 0.7 * ((number + 0.5) / len(curves) - 0.5),
            xerr=abs(np.array(ends) - value) if ends else None,
            label=_text(curve[series]) if series else None,
            elinewidth=0.7,
            **style.marker(number),
        )
    axes.set_yticks(places, [_text(label) for label in view[labels]])
    axes.set_yticks(places + 0.5, minor=True)
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(False, axis="y")
    axes.grid(axis="y", which="minor", color="0.9", linewidth=0.5)
    axes.set(ylim=(len(places) - 0.5, -0.5), xscale=_scale(view[name], factor=50))


def _curves(axes: Axes, view: xr.Dataset, name: str, x: str, series: str | None) -> None:
    positions = view[x].values if _numeric(view[x]) else [_text(value) for value in view[x]]
    for number, curve in enumerate(_slices(view, series, _MAX_CURVES)):
        look = style.marker(number)
        look["label"] = _text(curve[series]) if series else None
        if _numeric(view[x]):
            look |= style.line(number) | {"markevery": max(1, view.sizes[x] // 15)}
        if f"{name}_low" in curve:
            style.points(axes, positions, curve, name, **look)
        else:
            axes.plot(positions, curve[name], **look)
    axes.set_yscale(_scale(view[name], factor=50))


def _image(axes: Axes, values: xr.DataArray, everything: xr.DataArray) -> QuadMesh:
    y, x = (values[dim] for dim in values.dims)
    limits = float(everything.min()), float(everything.max())
    logarithmic = _scale(everything, factor=50) == "log" and not _is_chance_of_success(everything)
    norm = (LogNorm if logarithmic else Normalize)(*limits)
    axes.set_yscale(_scale(y))
    return axes.pcolormesh(x, y, values, norm=norm, shading="nearest", rasterized=True)


def _numeric(values: xr.DataArray) -> bool:
    return values.dtype.kind in "iuf"


def _scale(values: xr.DataArray, factor: float = 8) -> str:
    """Logarithmic for positive values that span `factor` and crowd towards the low end."""
    if values.isnull().all():
        return "linear"
    low, middle, high = np.nanquantile(values, [0, 0.5, 1])
    return "log" if low > 0 and high >= factor * low and middle < 0.3 * high else "linear"


def _slices(data: xr.Dataset, dim: str | None, most: int) -> list[xr.Dataset]:
    """A slice for each label along `dim`; of numbers, at most `most`, from first to last."""
    if dim is None:
        return [data]
    count = min(data.sizes[dim], most) if _numeric(data[dim]) else data.sizes[dim]
    positions = np.linspace(0, data.sizes[dim] - 1, count)
    return [data.isel({dim: round(position)}) for position in positions]


def _text(value: xr.DataArray) -> str:
    return f"{value.item():.5g}" if _numeric(value) else str(value.item()).replace("$", r"\$")


def _setting(value: xr.DataArray) -> str:
    return f"{heading(str(value.name))}: {_text(value)}"
