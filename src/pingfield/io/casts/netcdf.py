"""Casts in netCDF: Argo's profile files, and profiles or small grids under the CF conventions."""

import math
import warnings
from collections.abc import Hashable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr

from pingfield.errors import InputError
from pingfield.io.casts.columns import Log, quantity_of
from pingfield.io.formats.hdf5 import open_netcdf
from pingfield.io.formats.labelled import Array, check_size, reading

MAX_ROWS, MAX_BYTES = 5_000_000, 256 * 2**20


def read_netcdf(path: Path, chosen: dict[str, str]) -> Log:
    """Every profile in the file, end to end. `chosen` gives the variables that the user named."""
    with reading(path):
        data, arrays = _load(path)
        quantities = {name: quantity_of(array) for name, array in arrays.items()}
        quantities |= {name: quantity for quantity, name in chosen.items() if name in arrays}
        heights = [data[name] for name, q in quantities.items() if q in ("depth", "pressure")]
        vertical = _vertical(data, max(heights or data.values(), key=np.size))
        data, indexers = _ragged(data, vertical)
        dims = {
            name: [vertical if dim in indexers else dim for dim in data[name].dims]
            for name in arrays
        }
        measured = [name for name in arrays if quantities[name] and vertical in dims[name]]
        sizes = {d: data.sizes[d] for name in measured for d in dims[name] if d != vertical}
        profiles, sizes[vertical] = math.prod(sizes.values()), data.sizes[vertical]
        if (rows := math.prod(sizes.values())) > MAX_ROWS:
            raise InputError(f"over {MAX_ROWS:,} points; save the profile that you want")

    def column(array: Array, values: xr.Variable) -> Array:
        def fetch(key: slice) -> np.ndarray:
            plain = values.astype(str) if values.dtype.hasobject else values
            return plain.isel(indexers, missing_dims="ignore").set_dims(sizes).values.ravel()[key]

        return replace(array, shape=(rows,), dtype=values.dtype, fetch=fetch)

    # A lone depth or temperature is that of the seabed or the air, say, and no part of a profile.
    columns = [
        column(array, data.variables[name])
        for name, array in arrays.items()
        if set(dims[name]) <= set(sizes)
        and (name in measured or quantities[name] in (None, "latitude", "station"))
    ]
    numbers = np.arange(profiles).repeat(sizes[vertical])
    numbers = 1 + next((index.values for index in indexers.values()), numbers)
    return Log(
        [*columns, Array(path, "profile_number", (rows,), numbers.dtype, numbers.__getitem__)]
    )


def _load(path: Path) -> tuple[xr.Dataset, dict[str, Array]]:
    """The variables of the root group, with characters joined into words, and their labels."""
    # The library warns of odd attributes, also of the many variables that have no part in a cast.
    with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        arrays = {a.name: a for a in open_netcdf(path, stack) if a.ndim == len(a.dims)}
        arrays = {name: array for name, array in arrays.items() if "." not in name}
        size = sum(array.size * array.dtype.itemsize for array in arrays.values())
        check_size("its variables", size, MAX_BYTES)
        data = xr.Dataset({name: (a.dims, a.read(), a.attrs) for name, a in arrays.items()})
    data = xr.decode_cf(
        data, mask_and_scale=False, decode_times=False, decode_timedelta=False, decode_coords=False
    )
    # An Argo cycle may come with extra profiles, such as one taken near the surface.
    for schemes in (data[name] for name in arrays if name.lower() == "vertical_sampling_scheme"):
        primary = schemes.astype(str).str.match(r"Primary|\s*$").values
        if schemes.ndim == 1 and primary.any():
            data = data.isel({schemes.dims[0]: primary})
    return data, arrays


def _vertical(data: xr.Dataset, height: xr.DataArray) -> Hashable:
    """The dimension along which depth varies, but not the time or place of a profile."""
    of_profiles = {
        dim
        for variable in data.variables.values()
        if variable.attrs.get("standard_name") in ("time", "latitude", "longitude")
        or "cf_role" in variable.attrs
        for dim in variable.dims
    }
    return max(height.dims[::-1], key=lambda dim: (height.sizes[dim] > 1, dim not in of_profiles))


def _ragged(data: xr.Dataset, vertical: Hashable) -> tuple[xr.Dataset, dict[Hashable, xr.Variable]]:
    """For CF's ragged arrays, each row's index among the profiles, and along other dimensions.

    The World Ocean Database gives each quantity its own, and leaves out profiles that lack it.
    """
    counts = {}
    for variable in data.variables.values():
        if variable.dims == (vertical,) and "instance_dimension" in variable.attrs:
            return data, {variable.attrs["instance_dimension"]: variable.astype(int)}
        if (dim := variable.attrs.get("sample_dimension")) in data.sizes:
            counts[dim] = variable.fillna(0).astype(int)
    if (own := counts.pop(vertical, None)) is None:
        return data, {}
    if own.sum() != data.sizes[vertical]:
        raise ValueError("the lengths of its profiles do not add up")
    profile = xr.Variable(vertical, np.arange(own.size).repeat(own.values))
    level = np.arange(profile.size) - (own.cumsum() - own)[profile]
    indexers = {own.dims[0]: profile}
    for dim, count in counts.items():
        if count.dims == own.dims:  # The index −1 is that of a NaN at the end.
            start = (count.cumsum() - count)[profile]
            indexers[dim] = (start + level).where(count[profile] == own[profile], -1)
            data = data.pad({dim: (0, 1)})
    return data, indexers
