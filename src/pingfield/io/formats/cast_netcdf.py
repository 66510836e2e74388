"""Casts in netCDF: Argo's profile files, and profiles or small grids under the CF conventions."""

import math
import warnings
from collections.abc import Hashable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from pingfield.errors import InputError
from pingfield.io.formats.cast_columns import BAD_FLAGS, Column, Log, Quantity, quantity_named
from pingfield.io.formats.hdf5 import open_netcdf
from pingfield.io.formats.labelled import check_size, reading
from pingfield.io.formats.quantities import name_and_unit

MAX_ROWS, MAX_BYTES = 5_000_000, 256 * 2**20
_STANDARD_NAMES: dict[str, Quantity] = {
    "depth": "depth",
    "sea_water_pressure": "pressure",
    "sea_water_pressure_due_to_sea_water": "pressure",
    "speed_of_sound_in_sea_water": "sound_speed",
    "sea_water_temperature": "temperature",
    "sea_water_potential_temperature": "potential_temperature",
    "sea_water_salinity": "salinity",
    "sea_water_practical_salinity": "salinity",
    "sea_water_electrical_conductivity": "conductivity",
    "latitude": "latitude",
}


def read_cast_netcdf(path: Path, named: dict[Quantity, str]) -> Log:
    """Every profile in the file, end to end. `named` gives the variables that the user chose."""
    with reading(path):
        data = _primary_profiles(_load(path))
        quantities = {name: _quantity(str(name), data[name]) for name in data.variables}
        quantities |= {name: quantity for quantity, name in named.items() if name in quantities}
        heights = [name for name, q in quantities.items() if q in ("depth", "pressure")]
        if not heights:
            return Log([Column(str(name), np.zeros(1)) for name in data.variables])
        height = max((data[name] for name in heights), key=np.size)
        if height.attrs.get("positive") == "up" and height.min() >= 0:
            raise InputError(f"{path}: {height.name} counts upwards, not down from the surface")
        vertical = _vertical(data, height)
        used = [name for name, q in quantities.items() if q and vertical in data[name].dims]
        sizes = {d: n for name in used for d, n in data[name].sizes.items() if d != vertical}
        sizes[vertical] = data.sizes[vertical]
        if math.prod(sizes.values()) > MAX_ROWS:
            raise InputError(f"{path}: over {MAX_ROWS:,} points; save the profile that you want")
        owners = _owners(data, vertical)

        def rows(values: xr.DataArray) -> np.ndarray:
            spread = values.variable.isel(owners, missing_dims="ignore")
            return spread.set_dims(sizes).values.ravel()

        used += [
            name
            for name, quantity in quantities.items()
            if quantity in ("latitude", "station")
            and name not in used
            and set(data[name].dims) <= {*sizes, *owners}
        ]
        columns = [
            Column(str(name), rows(_best(data, name)), quantities[name], _unit(data[name]))
            for name in used
        ]
        if not any(column.quantity == "station" for column in columns):
            order = np.arange(len(columns[0].values)) // sizes[vertical]
            stations = next((owner.values for owner in owners.values()), order)
            columns.append(Column("profile", stations + 1, "station"))
        return Log(columns)


def _load(path: Path) -> xr.Dataset:
    """The variables of the root group, with characters joined into words."""
    # The library warns of odd attributes, also of the many variables that have no part in a cast.
    with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        arrays = [
            a for a in open_netcdf(path, stack) if a.ndim == len(a.dims) and "." not in a.name
        ]
        check_size(path, "its variables", sum(a.size * a.dtype.itemsize for a in arrays), MAX_BYTES)
        data = xr.Dataset({array.name: (array.dims, array.read(), array.attrs) for array in arrays})
    return xr.decode_cf(
        data, mask_and_scale=False, decode_times=False, decode_timedelta=False, decode_coords=False
    )


def _quantity(name: str, variable: xr.DataArray) -> Quantity | None:
    """Models call their potential temperature "temp", so the attributes go before the name."""
    if variable.attrs.get("cf_role") == "profile_id":
        return "station"
    if name.endswith("_ADJUSTED") or variable.dtype.kind not in "iuf":
        return None
    if standard_name := variable.attrs.get("standard_name"):
        return _STANDARD_NAMES.get(standard_name)
    quantity, described = quantity_named(name), str(variable.attrs.get("long_name")).lower()
    if quantity == "temperature" and "potential" in described:
        return "potential_temperature"
    return None if "conservative" in described else quantity


def _unit(variable: xr.DataArray) -> str | None:
    stated = str(variable.attrs.get("units", ""))
    return stated or name_and_unit(str(variable.name))[1]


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


def _owners(data: xr.Dataset, vertical: Hashable) -> dict[Hashable, xr.Variable]:
    """In CF's ragged arrays, the profile to which each row belongs."""
    for variable in data.variables.values():
        if variable.attrs.get("sample_dimension") == vertical:
            counts = variable.values.astype(int)
            if counts.sum() != data.sizes[vertical]:
                raise ValueError("the lengths of its profiles do not add up")
            return {variable.dims[0]: xr.Variable(vertical, np.arange(len(counts)).repeat(counts))}
        if variable.dims == (vertical,) and "instance_dimension" in variable.attrs:
            return {variable.attrs["instance_dimension"]: variable.astype(int)}
    return {}


def _primary_profiles(data: xr.Dataset) -> xr.Dataset:
    """An Argo cycle may come with extra profiles, such as one taken near the surface."""
    if "VERTICAL_SAMPLING_SCHEME" in data and "N_PROF" in data.dims:
        schemes = data["VERTICAL_SAMPLING_SCHEME"].values.astype(str)
        if (primary := np.char.startswith(schemes, "Primary")).any():
            return data.isel(N_PROF=primary)
    return data


def _best(data: xr.Dataset, name: Hashable) -> xr.DataArray:
    """Argo's adjusted values, in the profiles that have been adjusted, and else the raw ones."""
    if (adjusted := f"{name}_ADJUSTED") not in data:
        return _unflagged(data, name)
    if "DATA_MODE" in data:
        use = data["DATA_MODE"].astype(str).isin(["A", "D"])
    else:
        use = data[adjusted].notnull().any(data[adjusted].dims[-1:])
    return _unflagged(data, adjusted).where(use, _unflagged(data, name))


def _unflagged(data: xr.Dataset, name: Hashable) -> xr.DataArray:
    values = data[name]
    listed = values.attrs.get("ancillary_variables", "").split()
    for flags in (data[n] for n in {f"{name}_QC", f"{name}_qc", *listed} if n in data):
        if "flag_values" in flags.attrs and "flag_meanings" in flags.attrs:
            codes = np.ravel(flags.flag_values)
            pairs = zip(codes, flags.flag_meanings.lower().split(), strict=False)
            bad = [c for c, m in pairs if any(w in m for w in ("bad", "fail", "suspect"))]
        else:
            bad = list(BAD_FLAGS) if str(flags.name).upper().endswith("_QC") else []
        if bad and set(flags.dims) <= set(values.dims):
            numbers = pd.to_numeric(flags.values.astype(str).ravel(), errors="coerce")
            values = values.where(~flags.copy(data=np.isin(numbers, bad).reshape(flags.shape)))
    return values
